"""A network's record, boiled down in DuckDB to what the data-quality page shows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd
from duckdb import DuckDBPyConnection

from air_pipeline.forecasting.daily import local_days
from air_pipeline.forecasting.known import Known
from air_pipeline.graphs.distances import distance_km, nearest
from air_pipeline.store.tables import table_path
from air_pipeline.store.views import connect, exactly
from air_pipeline.variables import POLLUTANTS
from air_pipeline.windows.build import HOUR
from air_pipeline.windows.days import MIN_DAY_SHARE

SECTORS = 16
CALM_MS = 0.5
WIND_WITHIN_KM = 50

BY_TIME = f"""
SELECT time, avg(pm25) AS mean, {", ".join(f"count({p}) AS {p}" for p in POLLUTANTS)}
FROM readings GROUP BY time ORDER BY time
"""
BY_DAY = """
SELECT station, day, count(*) AS hours, sum(pm25) AS total, max(time) AS newest
FROM readings JOIN days USING (time) WHERE pm25 NOT NULL GROUP BY ALL
"""
REMOVED = """
SELECT station, pollutant, reason, count(*) AS "values"
FROM removed WHERE time <= $last GROUP BY ALL
"""
WIND = """
CREATE VIEW wind AS FROM weather
WHERE issued IS NULL AND wind_speed NOT NULL AND wind_direction NOT NULL
"""
MASTS = "SELECT location, avg(latitude), avg(longitude) FROM wind GROUP BY ALL ORDER BY ALL"
# Hours are joined by number, as a network in a half-hour zone has its own grid.
WINDS = f"""
SELECT round(wind_direction * {SECTORS} / 360)::INT % {SECTORS} AS sector,
       wind_speed < {CALM_MS} AS is_calm, round(pm25, 1) AS pm25, count(*) AS hours
FROM readings r JOIN pairs USING (station) JOIN wind w
  ON w.location = pairs.location AND epoch_ms(w.time) // 3600000 = epoch_ms(r.time) // 3600000
WHERE pm25 NOT NULL GROUP BY ALL ORDER BY ALL
"""


@dataclass(frozen=True)
class Survey:
    hourly: pd.Series  # the stations' mean PM2.5, at every hour
    days: pd.Series  # the local day of each of those hours
    counts: pd.Series  # of readings, by pollutant
    hours: pd.DataFrame  # with PM2.5, by station and local day
    stations: pd.DataFrame  # the `mean` and the `newest` hour of those with PM2.5
    removed: pd.DataFrame  # `values` by station, pollutant and reason
    winds: pd.DataFrame  # `hours` by `sector`, `is_calm` and `pm25`

    @classmethod
    def of(cls, known: Known, stations: pd.DataFrame) -> Self:
        with connect() as connection:
            for table in ("readings", "removed", "weather"):
                path = exactly(table_path(known.home, known.network.name, table))
                connection.read_parquet(path, hive_partitioning=False).create_view(table)
            if known.at:
                connection.execute("DROP VIEW readings")
                connection.register("readings", known.readings(pd.Timestamp(0, tz="UTC"), known.at))

            by_time = connection.execute(BY_TIME).df().set_index("time").asfreq(HOUR)
            times = by_time.index.to_series()
            days = local_days(times, known.network.timezone)
            connection.register("days", days.reset_index())
            by_day = connection.execute(BY_DAY).df()
            removed = connection.execute(REMOVED, {"last": times.iloc[-1]}).df()
            winds = _winds(connection, stations)

        hours = by_day.pivot(index="station", columns="day", values="hours")
        groups = by_day.groupby("station")
        means = groups["total"].sum() / groups["hours"].sum()
        return cls(
            by_time["mean"],
            days,
            by_time[list(POLLUTANTS)].sum(),
            hours.reindex(index=stations["station"], columns=days.unique()).fillna(0),
            pd.DataFrame({"mean": means, "newest": groups["newest"].max()}),
            removed,
            winds,
        )

    @cached_property
    def hours_in_day(self) -> pd.Series:
        """Fewer than 24 at the two ends of the record."""
        return self.days.value_counts().sort_index()

    @cached_property
    def daily(self) -> pd.Series:
        """The mean of `hourly` on each local day that has enough of it."""
        groups = self.hourly.groupby(self.days)
        return groups.mean().where(groups.count() >= MIN_DAY_SHARE * 24)


def _winds(connection: DuckDBPyConnection, stations: pd.DataFrame) -> pd.DataFrame:
    masts = connection.execute(WIND).execute(MASTS).df().set_index("location")
    if masts.empty:
        return pd.DataFrame({"is_calm": []}, dtype=bool)
    here, there = stations[["latitude", "longitude"]].to_numpy(), masts.to_numpy()
    closest = nearest(here, there, 1)[:, 0]
    pairs = stations[["station"]].assign(location=masts.index[closest])
    connection.register("pairs", pairs[distance_km(here, there[closest]) <= WIND_WITHIN_KM])
    return connection.execute(WINDS).df()
