"""What has been parsed from raw files, kept as Parquet. Any of it may be deleted at any time."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from air_pipeline import __version__
from air_pipeline.atomic import replacing
from air_pipeline.store.stamps import fingerprint

CACHE = ".parsed"  # the folder's name, beside the raw files
SMALL = 20_000  # rows, up to which a dictionary costs time and saves little room


def version_of(path: Path | os.DirEntry[str]) -> str:
    """Changes when the file is written."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


@dataclass(frozen=True)
class Cached:
    """A table with notes in JSON, which is good only for this release and these settings."""

    path: Path
    settings: Any = None

    def load(self) -> tuple[pa.Table, Any] | None:
        try:
            with pq.ParquetFile(self.path, page_checksum_verification=True) as file:
                said = json.loads(file.metadata.metadata[b"notes"])
                if said["settings"] != self._settings:
                    return None
                return file.read(use_threads=False).replace_schema_metadata(), said["notes"]
        except (OSError, ValueError, LookupError, TypeError, pa.ArrowException):
            return None

    def save(self, table: pa.Table, notes: Any) -> None:
        with replacing(self.path) as scratch:
            self.write_to(scratch, table, notes)

    def write_to(self, path: Path, table: pa.Table, notes: Any) -> None:
        """Without waiting for the disk: `load` passes over a file that a crash has damaged."""
        options = {"write_statistics": False, "write_page_checksum": True}
        options["use_dictionary"] = len(table) > SMALL
        with pq.ParquetWriter(path, table.schema, compression="lz4", **options) as writer:
            writer.write_table(table)
            said = json.dumps({"settings": self._settings, "notes": notes})
            writer.add_key_value_metadata({"notes": said})

    @property
    def _settings(self) -> str:
        return fingerprint(__version__, self.settings)
