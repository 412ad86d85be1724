"""Keeping a folder of raw files complete, and remembering which could not be had."""

import json
import os
import shutil
import time
import zipfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from air_pipeline.atomic import replacing, write_json
from air_pipeline.errors import UserError
from air_pipeline.files.cache import version_of
from air_pipeline.progress import progress
from air_pipeline.sources.base import Gap
from air_pipeline.sources.download import Downloader, Refused, Unreachable

RETRY_GAPS_AFTER_S = 6 * 3600

Fault = Callable[[Path], str | None]  # why a downloaded file is not data, or None if it is


class Incomplete(UserError):
    """The download stopped before it had what it came for."""


def download_missing(
    urls: Mapping[str, str],
    folder: Path,
    fault: Fault,
    cost: float = 1,
    lanes: int = 1,
    advice: str = ", or set AIR_PIPELINE_MIRROR to a folder that has the files",
) -> list[Gap]:
    """Download each file, by name, that the folder lacks, `lanes` at a time.

    Gaps are tried again after some hours. An unreachable server is an error while some file has
    never been asked for, so that nothing is trained on half a download.
    """
    ledger = folder / ".gaps.json"
    known = json.loads(ledger.read_bytes()) if ledger.exists() else {}
    missing = [name for name in urls if not (folder / name).exists()]
    wanted = [name for name in missing if name not in known] + [
        name
        for name in missing
        if name in known and time.time() - known[name]["tried"] >= RETRY_GAPS_AFTER_S
    ]

    def obtain(downloader: Downloader, name: str) -> str | None:
        path = folder / name
        partial = path.with_name(f".{path.name}.partial")
        try:
            downloader.download(urls[name], partial, cost)
        except Refused as refusal:
            return str(refusal)
        except Unreachable as error:
            if name in known:
                raise
            raise Incomplete(
                f"Could not download {name}: {error}. Run again to continue from here{advice}."
            ) from None
        if reason := fault(partial):
            partial.unlink()
        else:
            partial.replace(path)
        return reason

    downloaders = [Downloader() for _ in range(lanes)]
    with (
        progress("downloading", len(wanted)) as advance,
        ThreadPoolExecutor(lanes) as pool,
        suppress(Unreachable),
    ):
        each = pool.map if lanes > 1 else map  # only the main thread stops at Ctrl-C
        for done in range(0, len(wanted), lanes):
            names = wanted[done : done + lanes]
            for name, reason in zip(names, each(obtain, downloaders, names), strict=True):
                if reason:
                    known[name] = {"reason": reason, "tried": time.time()}
                    write_json(ledger, known)
            advance(done + len(names), names[-1])

    gaps = [Gap(name, known[name]["reason"]) for name in missing if not (folder / name).exists()]
    if urls and len(gaps) == len(urls):
        ledger.unlink()
        raise Incomplete(
            f"No file could be downloaded ({gaps[0].file}: {gaps[0].reason}). Check the source's "
            f"url{advice}."
        )
    return gaps


def copy_if_changed(original: Path, copy: Path) -> None:
    if not original.is_file():
        raise UserError(f"The mirror lacks {original}. Add it, or unset AIR_PIPELINE_MIRROR.")
    if copy.exists() and version_of(copy) == version_of(original):
        return
    status = original.stat()
    with replacing(copy) as scratch:
        shutil.copyfile(original, scratch)
        os.utime(scratch, ns=(status.st_atime_ns, status.st_mtime_ns))


def open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise UserError(f"{path} is damaged. Get a whole copy of it and run again.") from None
