"""From tidy rows to the hourly grid, with a record of every value that was removed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.quality import flags
from air_pipeline.variables import POLLUTANTS
from air_pipeline.windows.build import HOUR

MAX_STATION_HOURS = 500_000_000


@dataclass(frozen=True)
class Cleaned:
    readings: pd.DataFrame  # station, time and the pollutants: every station at every hour
    removed: pd.DataFrame  # station, time, pollutant, value, reason


def clean(
    rows: pd.DataFrame,
    stations: Sequence[str],
    neighbours: np.ndarray | None,
    timezone: str | tzinfo,
) -> Cleaned:
    """Clean rows of `station`, `time` (UTC, start of the interval) and any of the pollutants.

    Readings within an hour are averaged. Of two readings with one time, the later row counts, as
    it is taken for a revision. If that row is `withdrawn`, neither counts.
    Rows of stations that are not in `stations` are ignored.
    Without `neighbours`, each value is judged alone: stuck sensors and spikes stay.
    """
    code, names = pd.factorize(rows["station"])
    station = pd.Index(stations).get_indexer(names)[code]
    if (station < 0).any():
        rows, station = rows[station >= 0], station[station >= 0]
    if rows.empty:
        raise UserError("No reading belongs to one of the network's stations. Check the ids.")
    times = pd.DatetimeIndex(rows["time"]).tz_convert("UTC").as_unit("us")
    hours = _hourly_grid(times, len(stations), timezone)
    cell = station * len(hours) + ((times - hours[0]) // HOUR).to_numpy()
    shape = (len(stations), len(hours))
    removed = _Removed(stations)

    # Only rows that share a station and an hour can be duplicates, and usually none do.
    crowded = np.flatnonzero(np.bincount(cell)[cell] > 1)
    withdrawn = rows["withdrawn"].to_numpy() if "withdrawn" in rows else np.zeros(len(rows), bool)
    grids = {}
    for name in POLLUTANTS:
        values = (
            rows[name].to_numpy(float, copy=True) if name in rows else np.full(len(rows), np.nan)
        )
        wrong = flags.invalid(values, name)
        wrong["flagged"] = withdrawn & ~np.logical_or.reduce([np.isnan(values), *wrong.values()])
        for reason, mask in wrong.items():
            bad = np.flatnonzero(mask)
            removed.add(station[bad], times[bad], name, values[bad], reason)
            values[bad[~withdrawn[bad]]] = np.nan
        shared = crowded[~np.isnan(values[crowded])]
        shared = shared[np.bincount(cell[shared])[cell[shared]] > 1]  # in this pollutant too
        repeats, differs = _repeats(shared, station, times, values)
        lost = repeats[differs & ~withdrawn[repeats]]
        removed.add(station[lost], times[lost], name, values[lost], "duplicate")
        values[repeats] = values[withdrawn] = np.nan
        grids[name] = _hourly_means(cell, values, crowded, shape).T
    del code, station, times, cell, values  # 40 bytes a row, which the grids now need

    def remove(name: str, mask: np.ndarray, reason: str) -> None:
        where, hour = np.divmod(np.flatnonzero(mask.T), len(hours))
        removed.add(where, hours[hour], name, grids[name][hour, where], reason)
        grids[name][hour, where] = np.nan

    if neighbours is not None:
        for name in POLLUTANTS:
            remove(name, flags.stuck(grids[name], name), "stuck")
        remove("pm25", flags.spikes(grids["pm25"], grids["pm10"], neighbours), "spike")

    readings = {
        "station": pd.Index(stations, dtype="str").repeat(len(hours)),
        "time": hours[np.tile(np.arange(len(hours)), len(stations))],
    } | {name: grids.pop(name).T.ravel() for name in POLLUTANTS}
    return Cleaned(pd.DataFrame(readings, copy=False), removed.table())


def _hourly_grid(
    times: pd.DatetimeIndex, stations: int, timezone: str | tzinfo
) -> pd.DatetimeIndex:
    """Hourly readings keep their own minutes. Others go on the local clock's whole hours."""
    first, last = times.min(), times.max()
    is_hourly = not ((times.asi8 - times.asi8[0]) % (HOUR // pd.Timedelta(microseconds=1))).any()
    if not is_hourly:
        local = first.tz_convert(timezone).tz_localize(None)
        first -= local - local.floor("h")
    if ((last - first) // HOUR + 1) * stations > MAX_STATION_HOURS:
        raise UserError(
            f"{stations:,} stations from {first:%Y-%m-%d} to {last:%Y-%m-%d} pass the limit of "
            f"{MAX_STATION_HOURS:,} station-hours. Look for a stray date, or split the network."
        )
    return pd.date_range(first, last, freq="h", unit="us")


def _repeats(
    rows: np.ndarray, station: np.ndarray, times: pd.DatetimeIndex, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that a later row replaces, and for each whether its value was different."""
    if not len(rows):
        return rows, np.zeros(0, bool)
    groups = pd.Series(values[rows]).groupby([station[rows], times.asi8[rows]], sort=False)
    replaced = groups.cumcount(ascending=False).to_numpy() > 0
    return rows[replaced], (values[rows] != groups.transform("last").to_numpy())[replaced]


def _hourly_means(
    cell: np.ndarray, values: np.ndarray, crowded: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    grid = np.full(shape[0] * shape[1], np.nan)
    grid[cell] = values
    if len(rows := crowded[~np.isnan(values[crowded])]):
        count, total = np.bincount(cell[rows]), np.bincount(cell[rows], values[rows])
        np.divide(total, count, out=grid[: len(count)], where=count > 0)
    return grid.reshape(shape)


class _Removed:
    def __init__(self, stations: Sequence[str]) -> None:
        self.stations = pd.Index(stations, dtype="str")
        self.parts: list[pd.DataFrame] = []

    def add(
        self,
        station: np.ndarray,
        times: pd.DatetimeIndex,
        pollutant: str,
        values: np.ndarray,
        reason: str,
    ) -> None:
        if self.parts and not len(values):  # one empty part gives the table its types
            return
        columns = {"station": self.stations[station], "time": times, "pollutant": pollutant}
        self.parts.append(pd.DataFrame(columns | {"value": values, "reason": reason}))

    def table(self) -> pd.DataFrame:
        return pd.concat(self.parts).sort_values(["station", "time"], ignore_index=True)
