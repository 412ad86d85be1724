"""How the issued forecasts fared, once their observations had arrived."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from air_pipeline.evaluation import metrics
from air_pipeline.evaluation.sums import count_exceedances
from air_pipeline.forecasting.daily import daily_means
from air_pipeline.networks.schema import Network
from air_pipeline.store.forecasts import StoredForecast
from air_pipeline.store.home import Home
from air_pipeline.store.tables import DATES, read_table, write_table
from air_pipeline.store.views import connect, exactly

TABLES = ("verification", "daily_verification")
RECENT = pd.Timedelta(days=14)  # of issues, by which a forecast has done well or badly "lately"
RELIABILITY_EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)

# Times are joined as minutes since 1970, as arithmetic on zoned times is slow.
STEPS = """
WITH issued AS NOT MATERIALIZED (
    SELECT *, epoch_ms(time) // 60000 AS start, epoch_ms(issued) // 60000 AS origin,
           origin + 60 * lead_h AS stop
    FROM read_parquet($files, union_by_name = true, hive_partitioning = false)
),
seen AS (SELECT station, epoch_ms(time) // 60000 AS hour, pm25 FROM readings WHERE pm25 NOT NULL),
hours AS (
    SELECT *, unnest(range(start, stop, 60)) AS hour
    FROM (SELECT DISTINCT start, stop FROM issued WHERE stop <= $end)
),
truth AS (
    SELECT station, start, stop, avg(pm25) AS observed
    FROM hours JOIN seen USING (hour) GROUP BY ALL
),
persistence AS (
    SELECT i.station, origin, seen.pm25 AS latest
    FROM (SELECT DISTINCT station, origin FROM issued) i
    ASOF JOIN seen ON i.station = seen.station AND origin - 60 * $delay_h > hour
)
SELECT issued, lead_h, version, weather_mode, count(*) AS n,
       sum(abs(pm25 - observed)) AS abs_error, sum(abs(latest - observed)) AS persistence_error,
       sum(pm25) AS forecast, sum(observed) AS observed, count(pm25_q10) AS banded,
       count(*) FILTER (observed BETWEEN pm25_q10 AND pm25_q90) AS covered
FROM issued JOIN truth USING (station, start, stop) JOIN persistence USING (station, origin)
GROUP BY ALL ORDER BY ALL
"""

DAYS = """
SELECT f.station, issued, f.day, lead_day, version, f.pm25, pm25_q10, pm25_q90, threshold,
       p_exceed, happened.pm25 AS observed, eve.pm25 AS persistence
FROM read_parquet($files, union_by_name = true, hive_partitioning = false) f
JOIN days happened USING (station, day)
LEFT JOIN days eve ON eve.station = f.station AND eve.day = f.day - lead_day::INT
ORDER BY issued, f.day, f.station
"""


@dataclass(frozen=True)
class Verification:
    steps: pd.DataFrame  # sums over the stations, per issue time and lead
    days: pd.DataFrame  # per station and local day, of each local day's first forecast

    @classmethod
    def of(
        cls,
        forecasts: Sequence[StoredForecast],
        readings: pd.DataFrame,
        end: pd.Timestamp,
        network: Network,
    ) -> Self:
        """Score the steps and the local days that were over by `end`.

        Days come from each day's first forecast only: a refresh late in the day has seen most
        of it. Their persistence is the mean of the day before the day of issue.
        """
        zone = network.timezone
        days = daily_means(readings, zone)
        days = days[days["day"] < end.tz_convert(zone).date()]
        first = {f.issued.tz_convert(zone).date(): f for f in reversed(forecasts)}.values()
        of_steps = {"end": int(end.timestamp()) // 60, "delay_h": network.task.delay_h}
        with connect() as connection:
            connection.register("readings", readings[["station", "time", "pm25"]])
            connection.register("days", days)
            tables = (
                connection.sql(
                    STEPS, params=_files([f.path("steps") for f in forecasts]) | of_steps
                ),
                connection.sql(DAYS, params=_files([f.path("days") for f in first])),
            )
            return cls(
                *(table.to_arrow_table().to_pandas(types_mapper=DATES.get) for table in tables)
            )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        tables = zip(*((part.steps, part.days) for part in parts), strict=True)
        return cls(*(pd.concat(rows).sort_values("issued", kind="stable") for rows in tables))

    @classmethod
    def load(cls, home: Home, network: str) -> Self | None:
        """None until a forecast has been scored."""
        if not all(home.table(network, table).exists() for table in TABLES):
            return None
        loaded = cls(*(read_table(home, network, table) for table in TABLES))
        return None if loaded.steps.empty else loaded

    def save(self, home: Home, network: str) -> None:
        for table, rows in zip(TABLES, (self.steps, self.days), strict=True):
            write_table(home, network, table, rows)

    def between(self, start: pd.Timestamp, end: pd.Timestamp) -> Self:
        """The forecasts that were issued from `start` and before `end`."""
        tables = (self.steps, self.days)
        return type(self)(*(rows[rows["issued"].between(start, end, "left")] for rows in tables))

    def lately(self, now: pd.Timestamp) -> Self:
        return self.between(now - RECENT, now)

    def scores(self, by: Sequence[str] = ()) -> pd.DataFrame:
        """Pooled scores, in one row or by columns of `steps`."""
        groups = self.steps.groupby(list(by) or np.zeros(len(self.steps)))
        total = groups.sum(numeric_only=True)
        table = {
            "forecasts": groups["issued"].nunique(),
            "targets": total["n"],
            "mae": total["abs_error"] / total["n"],
            "persistence_mae": total["persistence_error"] / total["n"],
            "skill": 1 - metrics.share(total["abs_error"], total["persistence_error"]),
            "bias": (total["forecast"] - total["observed"]) / total["n"],
            "coverage": metrics.share(total["covered"], total["banded"]),
        }
        return pd.DataFrame(table).reset_index(drop=not by)

    def exceedances(self) -> pd.DataFrame:
        """By `lead_day`, the warnings' counts and scores, and those of persistence beside them."""
        days = self.days.dropna(subset="persistence")
        as_before = (days["persistence"] > days["threshold"]).astype(float)
        repeated = days.assign(p_exceed=as_before, pm25_q10=np.nan, pm25_q90=np.nan)
        counts = pd.concat(
            count_exceedances(rows).assign(label=label)
            for label, rows in {"forecast": days, "persistence": repeated}.items()
        )
        keys = ["label", "lead_day"]
        shown = counts[[*keys, "n", "hits", "misses", "false_alarms"]]
        return shown.merge(metrics.exceedance_scores(counts, keys), on=keys)

    def fairmode(self) -> pd.DataFrame:
        """FAIRMODE's forecast indicator by station and `lead_day`. Up to 1 meets its objective.

        Persistence itself scores below 1, as the denominator allows for measuring error.
        """
        days = self.days.dropna(subset="persistence")
        uncertainty = 0.36 * np.sqrt(0.75 * days["persistence"] ** 2 + 0.25 * 25**2)
        missed = (days["observed"] - days["persistence"]).abs()
        squares = days[["station", "lead_day"]].assign(
            mqi=(days["pm25"] - days["observed"]) ** 2,
            persistence_mqi=missed**2,
            allowed=(missed + uncertainty) ** 2,
        )
        groups = squares.groupby(["station", "lead_day"])
        total = groups.sum()
        allowed = total.pop("allowed")
        return np.sqrt(total.div(allowed, axis=0)).assign(days=groups.size()).reset_index()

    def reliability(self) -> pd.DataFrame:
        """By class of forecast chance: station-days, their mean chance, and how often it came."""
        classes = pd.cut(self.days["p_exceed"], RELIABILITY_EDGES, include_lowest=True)
        days = self.days.assign(happened=self.days["observed"] > self.days["threshold"])
        table = days.groupby(classes).agg(
            days=("happened", "size"), chance=("p_exceed", "mean"), happened=("happened", "mean")
        )
        return table.reset_index(drop=True)


def _files(paths: Sequence[Path]) -> dict[str, object]:
    return {"files": list(map(exactly, paths))}
