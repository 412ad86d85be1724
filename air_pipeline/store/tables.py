"""Parquet tables. Each carries its network's name, so that one view can span them all."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from air_pipeline.atomic import replacing
from air_pipeline.errors import UserError
from air_pipeline.store.home import Home

DATES = {pa.date32(): pd.ArrowDtype(pa.date32())}  # pandas would make them Python objects


def constant(text: str, rows: int) -> pa.Array:
    """A column that repeats one text, at a byte a row."""
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [text])


def write_chunks(path: Path, network: str, chunks: Iterable[pa.Table]) -> int:
    """Write the chunks as one file, atomically, and return the number of rows."""
    tables = (chunk.add_column(0, "network", constant(network, len(chunk))) for chunk in chunks)
    first = next(tables)
    rows = len(first)
    # Forecast values never repeat, and trying a dictionary on them takes five times as long.
    forecasts = [field.name for field in first.schema if field.type == pa.float32()]
    options = {
        "use_dictionary": [name for name in first.column_names if name not in forecasts],
        "use_byte_stream_split": forecasts,
        "compression": "zstd",
        "store_schema": False,
    }
    with replacing(path) as scratch, pq.ParquetWriter(scratch, first.schema, **options) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
            rows += len(table)
    return rows


def write_table(home: Home, network: str, table: str, rows: pd.DataFrame) -> Path:
    path = home.table(network, table)
    write_chunks(path, network, [pa.Table.from_pandas(rows, preserve_index=False)])
    return path


def table_path(home: Home, network: str, table: str) -> Path:
    """The path of a table that must exist."""
    path = home.table(network, table)
    if not path.exists():
        raise UserError(f"{network} has no {table} yet. Run `air-pipeline run {network}` first.")
    return path


def read_table(
    home: Home, network: str, table: str, span: tuple[pd.Timestamp, pd.Timestamp] | None = None
) -> pd.DataFrame:
    """The whole table, or its rows with a `time` in the span (start, exclusive end)."""
    path = table_path(home, network, table)
    columns = pq.read_schema(path).names[1:]
    filters = span and [("time", ">=", span[0]), ("time", "<", span[1])]
    return pq.read_table(path, columns=columns, filters=filters).to_pandas(types_mapper=DATES.get)
