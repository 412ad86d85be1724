"""Checks on the stored tables. Each returns what offends, by station or column, and why.

They read a Parquet file's statistics, and only the columns that those do not settle.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from air_pipeline.graphs.distances import distance_km, nearest
from air_pipeline.quality.flags import LIMITS

MIN_COVERAGE = 0.5
MAX_ISOLATION_KM = 2000
KEYS = {"network": pa.string(), "station": pa.string(), "time": pa.timestamp("us", "UTC")}
READINGS = KEYS | dict.fromkeys(LIMITS, pa.float64())


def schema_faults(readings: Path) -> dict[str, str]:
    metadata = pq.read_metadata(readings)
    found = {field.name: field.type for field in metadata.schema.to_arrow_schema()}
    faults = {name: "not a column of this table" for name in found if name not in READINGS}
    for name, kind in READINGS.items():
        if found.get(name) != kind:
            faults[name] = f"must be there, as {kind}"
            continue
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            stats = group.column(list(found).index(name)).statistics
            if name in KEYS:
                if stats.null_count:
                    faults[name] = "has gaps"
            elif stats.has_min_max and not 0 <= stats.min <= stats.max <= LIMITS[name].ceiling:
                faults[name] = f"not between 0 and {LIMITS[name].ceiling:,}"
    if not faults.keys() & KEYS.keys():
        station, _, time = _by_station(readings, "time")
        if _has_repeats(station, time.to_numpy()):
            faults["station"] = "has several rows for one time"
    return faults


def coverage_faults(readings: Path) -> dict[str, str]:
    station, names, pm25 = _by_station(readings, "pm25")
    shares = np.bincount(station, ~np.isnan(pm25.to_numpy())) / np.bincount(station)
    return {
        name: f"PM2.5 in {share:.0%} of hours"
        for name, share in sorted(zip(names, shares, strict=True))
        if share < MIN_COVERAGE
    }


def coordinate_faults(path: Path) -> dict[str, str]:
    stations = pd.read_parquet(path)
    places = stations[["latitude", "longitude"]].to_numpy(float)
    on_earth = (np.abs(places) <= [90, 180]).all(axis=1)
    reasons = np.where(on_earth, "", "missing or impossible coordinates").astype(object)
    if on_earth.sum() > 2:
        known = places[on_earth]
        km = distance_km(known, known[nearest(known, known, 2)[:, 1]])
        far = np.flatnonzero(on_earth)[km > MAX_ISOLATION_KM]
        reasons[far] = f"over {MAX_ISOLATION_KM} km from every other station"
    reasons[(places == 0).all(axis=1)] = "at latitude 0, longitude 0"
    return {s: reason for s, reason in zip(stations["station"], reasons, strict=True) if reason}


def _by_station(readings: Path, column: str) -> tuple[np.ndarray, list[str], pa.ChunkedArray]:
    """Each row's station as a code, the ids that the codes stand for, and the column."""
    with pq.ParquetFile(readings, read_dictionary=["station"]) as file:
        table = file.read(["station", column])
    station = table["station"].combine_chunks()
    return station.indices.to_numpy(), station.dictionary.to_pylist(), table[column]


def _has_repeats(station: np.ndarray, time: np.ndarray) -> bool:
    """Rows that are in order, as stored ones are, need no search."""
    step = np.diff(station)
    if ((step > 0) | ((step == 0) & (time[1:] > time[:-1]))).all():
        return False
    return bool(pd.DataFrame({"station": station, "time": time}).duplicated().any())
