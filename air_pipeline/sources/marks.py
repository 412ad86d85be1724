"""Marks that change when a source may have something new, and cost no reading to make."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from air_pipeline.sources import snapshots
from air_pipeline.store.stamps import fingerprint


def hour_mark() -> str:
    return snapshots.now().floor("h").isoformat()


def files_mark(paths: Iterable[Path]) -> str:
    """Of the names, sizes and times of writing. A file that is not there counts for nothing."""
    listing = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            listing.append((str(path), status.st_size, status.st_mtime_ns))
    return fingerprint(sorted(listing))
