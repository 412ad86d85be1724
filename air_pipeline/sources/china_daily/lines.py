"""From the daily files to their lines of pollutants, and from those to tidy rows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from air_pipeline.files.cells import tidy
from air_pipeline.files.numbers import parse_numbers
from air_pipeline.sources.digests import FILE
from air_pipeline.variables import POLLUTANTS

AHEAD_OF_UTC = np.timedelta64(8, "h")
KEYS = "date,hour,type,"
# Matched exactly: the files also hold AQI and running means such as PM2.5_24h and O3_8h.
TYPES = ("PM2.5", "PM10", "NO2", "CO", "O3", "SO2")
LINE = re.compile(rf"\n(\d{{8}},\d\d?,(?:{'|'.join(map(re.escape, TYPES))}),.*)".encode())
BYTES_AT_ONCE = 16 * 2**20

Batch = dict[str, dict[int, list[bytes]]]  # whole lines by header, then by file


def fault(content: bytes) -> str | None:
    """Why a daily file holds no data, or None if it does."""
    header = _header(content)
    if not header:
        return "empty file"
    if header.startswith("<"):
        return "error page"
    if not header.startswith(KEYS) or "\N{REPLACEMENT CHARACTER}" in header:
        return "damaged header"
    return None if LINE.search(content) else "no rows"


def read_lines(
    contents: Iterable[bytes], stations: Sequence[str], ids: Mapping[str, str]
) -> pa.Table:
    """A row for each whole line: `FILE`, `time`, `pollutant`, then a column for each station.

    `ids` maps a column's label to a station. Files with one header are parsed together.
    """
    place = {station: number for number, station in enumerate(stations)}
    columns = {label: place[station] for label, station in ids.items()}
    nothing = np.zeros(0, np.int32)
    tables = [_table(nothing, nothing, nothing, np.zeros((len(stations), 0)))]

    @cache
    def wanted_in(header: str) -> dict[int, int]:
        labels = map(tidy, header.split(","))
        return {at: columns[label] for at, label in enumerate(labels) if label in columns}

    def parse(batch: Batch) -> list[pa.Table]:
        return [
            _parse(files, header.count(",") + 1, wanted_in(header), len(stations))
            for header, files in batch.items()
        ]

    with ThreadPoolExecutor(1) as parser:  # Arrow parses one batch while the next is picked out
        parsing = parser.submit(parse, {})
        for batch in _batches(contents):
            tables += parsing.result()
            parsing = parser.submit(parse, batch)
        return pa.concat_tables(tables + parsing.result())


def tidy_rows(lines: pa.Table, stations: Sequence[str]) -> pd.DataFrame:
    """Every station at each time. A line that repeats another gets a later row."""
    time, pollutant = lines["time"].to_numpy(), lines["pollutant"].to_numpy()
    slot, times = pd.factorize(time)
    cell = slot * len(TYPES) + pollutant
    if pd.Index(cell).has_duplicates:
        repeat = pd.Series(cell).groupby(cell).cumcount().to_numpy()
        slot, both = pd.factorize(repeat * len(times) + slot, sort=True)
        times = times[both % len(times)]
    grids = np.full((len(TYPES), len(stations), len(times)), np.nan)
    for station in range(len(stations)):
        grids[pollutant, station, slot] = lines[str(station)].to_numpy()
    codes = np.arange(len(stations)).repeat(len(times))
    keys = {
        "station": pd.Categorical.from_codes(codes, pd.Index(stations, dtype="str")),
        "time": pd.DatetimeIndex(np.tile(times, len(stations)), tz="UTC"),
    }
    values = dict(zip(POLLUTANTS, grids.reshape(len(TYPES), -1), strict=True))
    return pd.DataFrame(keys | values, copy=False)


def _batches(contents: Iterable[bytes]) -> Iterator[Batch]:
    batch: Batch = defaultdict(dict)
    size = 0
    for number, content in enumerate(contents):
        header = _header(content)
        commas = header.count(",")
        lines = [line for line in LINE.findall(content) if line.count(b",") == commas]
        if lines and header.startswith(KEYS):
            batch[header][number] = lines
        if (size := size + len(content)) > BYTES_AT_ONCE:
            yield batch
            batch, size = defaultdict(dict), 0
    yield batch


def _header(content: bytes) -> str:
    first = re.search(rb"[^\s].*", content)
    return first[0].decode("utf-8-sig", errors="replace").strip() if first else ""


def _parse(
    files: Mapping[int, list[bytes]], width: int, wanted: Mapping[int, int], stations: int
) -> pa.Table:
    """`wanted` maps a column's position to its station's number."""
    text = b"\n".join(line for lines in files.values() for line in lines)
    file = np.fromiter(files, np.int32).repeat([len(lines) for lines in files.values()])
    try:
        cells = _cells(text, width, wanted, pa.float64())
    except pa.ArrowInvalid:  # some cell is not a plain number
        text = text.replace(b"\r", b"").decode(errors="replace").encode()
        cells = _cells(text, width, wanted, pa.string())
    values = np.full((stations, len(cells)), np.nan)
    for position, station in wanted.items():
        values[station] = parse_numbers([cells[str(position)]], lambda _: ".").values

    code, dates = pd.factorize(cells["0"].to_numpy())
    days = pd.to_datetime(dates.astype(str), format="%Y%m%d", errors="coerce").as_unit("us")
    hour = cells["1"].to_numpy()
    time = days.to_numpy()[code] + hour.astype("timedelta64[h]") - AHEAD_OF_UTC
    pollutant = pc.index_in(cells["2"], pa.array(TYPES)).to_numpy()
    table, is_dated = _table(file, time, pollutant, values), ~np.isnat(time) & (hour <= 24)
    return table if is_dated.all() else table.filter(is_dated)


def _cells(text: bytes, width: int, wanted: Iterable[int], kind: pa.DataType) -> pa.Table:
    types = {str(position): kind for position in wanted}
    types |= {"0": pa.int32(), "1": pa.int32(), "2": pa.string()}
    names = list(map(str, range(width)))
    return csv.read_csv(
        pa.py_buffer(text),
        csv.ReadOptions(column_names=names, block_size=max(len(text), 2**20), use_threads=False),
        csv.ParseOptions(quote_char=False),
        csv.ConvertOptions(include_columns=list(types), column_types=types),
    )


def _table(
    file: np.ndarray, time: np.ndarray, pollutant: np.ndarray, values: np.ndarray
) -> pa.Table:
    keys = {FILE: file, "time": time.astype("datetime64[us]"), "pollutant": pollutant}
    return pa.table(keys | {str(station): column for station, column in enumerate(values)})
