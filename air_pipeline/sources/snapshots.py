"""A live service's replies, kept untouched in a zip file named after when they arrived."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from air_pipeline.atomic import replacing

TIME_FORMAT = "%Y%m%dT%H%M%SZ"


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def save(folder: Path, replies: Mapping[str, bytes]) -> None:
    """Add a snapshot. Its time is rounded up, and it never takes the place of another."""
    time = now().ceil("s")
    while (path := folder / f"{time:{TIME_FORMAT}}.zip").exists():
        time += pd.Timedelta(seconds=1)
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in replies.items():
            zipped.writestr(name, content)


def saved(folder: Path) -> list[Path]:
    """The folder's snapshots, oldest first."""
    return sorted(folder.glob("[0-9]*Z.zip"), key=str)


def arrival(path: Path) -> pd.Timestamp:
    return pd.Timestamp(path.stem)


def replies(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}
