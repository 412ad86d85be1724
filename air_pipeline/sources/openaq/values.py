"""From a site's raw files to its sensors' values, with every version that each has had."""

import gzip
import io
import zlib
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from air_pipeline.files.cache import CACHE, Cached
from air_pipeline.sources import snapshots
from air_pipeline.sources.digests import folded, one_by_one, rows_by_file
from air_pipeline.sources.openaq.api import measured
from air_pipeline.variables import POLLUTANTS

TIME = pa.timestamp("us", "UTC")
REPORTED = pa.schema(
    {
        "sensor": pa.int64(),
        "end": TIME,
        "pollutant": pa.string(),
        "unit": pa.string(),
        "value": pa.float64(),
    }
)
# Only the API tells of flags and of how long a period is.
SCHEMA = pa.schema(
    [*REPORTED, ("flagged", pa.bool_()), ("hours", pa.float64()), ("available", TIME)]
)
# The archive's documentation spells two of its columns in two ways.
ARCHIVE_COLUMNS = {
    "sensors_id": "sensor",
    "sensor_id": "sensor",
    "datetime": "end",
    "parameter": "pollutant",
    "units": "unit",
    "unit": "unit",
    "value": "value",
}
KEY = ["sensor", "end"]


def site_values(folder: Path) -> pd.DataFrame:
    """Rows of `SCHEMA` in the order of `available`."""
    archived = rows_by_file(
        Cached(folder / CACHE / "archive.parquet"),
        sorted(folder.glob("[0-9]*.csv.gz"), key=str),
        one_by_one(_read_archived, SCHEMA),
    )
    cached = Cached(folder / CACHE / "replies.parquet")
    replied = folded(cached, snapshots.saved(folder), SCHEMA.empty_table(), _with_replies)
    return _without_repeats(pa.concat_tables([archived, replied]).sort_by("available").to_pandas())


def archive_fault(path: Path) -> str | None:
    try:
        _reported(path.read_bytes())
    except (OSError, EOFError, zlib.error, KeyError, pa.ArrowException):
        return "not an archive file"
    return None


def _reported(content: bytes) -> pa.Table:
    # A server that declares the compression has it undone on the way.
    text = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    types = {label: REPORTED.field(name).type for label, name in ARCHIVE_COLUMNS.items()}
    table = csv.read_csv(
        io.BytesIO(text),
        csv.ReadOptions(use_threads=False),
        convert_options=csv.ConvertOptions(column_types=types),
    )
    names = [ARCHIVE_COLUMNS.get(label, label) for label in table.column_names]
    return table.rename_columns(names).select(REPORTED.names)


def _read_archived(path: Path) -> pa.Table:
    table = _reported(path.read_bytes())
    written = pd.Timestamp(path.name.removesuffix(".csv.gz").partition("_")[2])
    unknown = [pa.nulls(len(table), kind) for kind in (pa.bool_(), pa.float64())]
    available = pa.repeat(pa.scalar(written, TIME), len(table))
    return _usable(pa.table([*table.columns, *unknown, available], schema=SCHEMA))


def _with_replies(held: pa.Table, paths: Iterable[Path]) -> pa.Table:
    rows = pa.concat_tables([held, *map(_read_snapshot, paths)])
    return rows.take(_without_repeats(rows.to_pandas()).index.to_numpy())


def _read_snapshot(path: Path) -> pa.Table:
    """Its members are named `<sensor>_<page>.json`."""
    available = snapshots.arrival(path)
    rows = [
        row | {"sensor": int(name.partition("_")[0]), "available": available}
        for name, page in snapshots.replies(path).items()
        for row in measured(page)
    ]
    return _usable(pa.Table.from_pylist(rows, SCHEMA))


def _usable(rows: pa.Table) -> pa.Table:
    whole = pc.and_(pc.is_valid(rows["sensor"]), pc.is_valid(rows["end"]))
    known = pc.and_(pc.is_in(rows["pollutant"], pa.array(POLLUTANTS)), pc.is_finite(rows["value"]))
    return rows.filter(pc.and_(whole, known))


def _without_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """Replies overlap, and the archive repeats them all. Keep the rows that changed something."""
    keys = [rows[name] for name in KEY]
    flagged = rows["flagged"].astype(float).groupby(keys).ffill().fillna(-1)
    state = rows[["value"]].assign(flagged=flagged)
    return rows[(state != state.groupby(keys).shift()).any(axis=1)]
