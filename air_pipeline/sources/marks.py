"""Marks that change when a source may have something new, and cost no reading to make."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from air_pipeline.files.cache import version_of
from air_pipeline.sources import snapshots
from air_pipeline.store.stamps import fingerprint


def hour_mark() -> str:
    return snapshots.now().floor("h").isoformat()


def files_mark(paths: Iterable[Path]) -> str:
    """Of the names, sizes and times of writing. A file that is not there counts for nothing."""
    versions = []
    for path in paths:
        with suppress(OSError):
            versions.append((str(path), version_of(path)))
    return fingerprint(sorted(versions))


def listing(folder: Path | str, prefix: str = "") -> list[str]:
    """A line for each visible file under the folder, which changes when the file is written."""
    lines = []
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in (entry for entry in entries if not entry.name.startswith(".")):
            name = prefix + entry.name
            if entry.is_dir():
                lines += listing(entry.path, f"{name}/")
            else:
                lines.append(f"{name} {version_of(entry)}")
    return sorted(lines)
