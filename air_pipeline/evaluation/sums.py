"""A backtest boiled down, in DuckDB, to sums from which every score follows.

Sums add up exactly across stations, leads and folds, so no grouping can change a score.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import pandas as pd

from air_pipeline.atomic import replacing
from air_pipeline.forecasting.daily import WARN_FROM
from air_pipeline.forecasting.rows import COLUMN_OF_LEVEL
from air_pipeline.models.contract import QUANTILE_WIDTHS, QUANTILES
from air_pipeline.networks.task import Task
from air_pipeline.store.views import connect, exactly

PAPER_BATCH = 32


def _crps() -> str:
    """SQL for CRPS: twice the quantile loss, summed over the levels."""
    excess = {q: f"(observed - {name})" for q, name in COLUMN_OF_LEVEL.items()} | {0.5: "-error"}
    return " + ".join(
        f"{width:e} * abs({excess[q]}) + {width * (2 * q - 1):e} * {excess[q]}"
        for q, width in zip(QUANTILES, QUANTILE_WIDTHS, strict=True)
    )


PAIRS = """
WITH pairs AS NOT MATERIALIZED (
    SELECT b.* EXCLUDE (pm25), b.pm25::DOUBLE AS forecast, t.pm25::DOUBLE AS observed,
           t.pm25_filled::DOUBLE AS filled
    FROM read_parquet($backtest, hive_partitioning = false) b
    JOIN read_parquet($targets, hive_partitioning = false) t USING (station, time)
),
scored AS (SELECT *, forecast - observed AS error FROM pairs WHERE observed IS NOT NULL)
"""

BY_STATION = f"""
SELECT lead_h, station, count(*) AS n, sum(abs(error)) AS abs_error, sum(error * error) AS sq_error,
       sum(forecast) AS forecast, sum(forecast * forecast) AS sq_forecast,
       sum(observed) AS observed, sum(observed * observed) AS sq_observed,
       sum(coalesce({_crps()}, abs(error))) AS crps, count(pm25_q10) AS banded,
       count(*) FILTER (observed BETWEEN pm25_q10 AND pm25_q90) AS covered,
       count(*) FILTER (has_weather) AS with_weather
FROM scored GROUP BY ALL ORDER BY ALL
"""

BY_ISSUE_DAY = """
SELECT epoch_ms(issued) // 86400000 AS issue_day, lead_h, count(*) AS n,
       sum(abs(error)) AS abs_error, count(*) FILTER (has_weather) AS with_weather
FROM scored GROUP BY ALL ORDER BY ALL
"""

PAIRED_DAYS = """
WITH paired AS (
    SELECT b.*, t.pm25 AS observed FROM read_parquet($backtest, hive_partitioning = false) b
    JOIN read_parquet($targets, hive_partitioning = false) t USING (station, day)
),
"""

EXCEEDANCES = f"""
days AS (
    SELECT lead_day, p_exceed, p_exceed >= {WARN_FROM} AS warned, observed > threshold AS happened,
           observed BETWEEN pm25_q10 AND pm25_q90 AS inside
    FROM paired
)
SELECT lead_day, count(*) AS n, count(*) FILTER (warned AND happened) AS hits,
       count(*) FILTER (happened AND NOT warned) AS misses,
       count(*) FILTER (warned AND NOT happened) AS false_alarms,
       sum((p_exceed - happened::INT) ** 2) AS brier,
       count(inside) AS banded, count(*) FILTER (inside) AS covered
FROM days GROUP BY ALL ORDER BY ALL
"""

PAPER_PROTOCOL = """
, batches AS (
    SELECT lead_h, avg(abs(forecast - filled)) AS mae, sqrt(avg((forecast - filled) ** 2)) AS rmse
    FROM (
        SELECT *, (dense_rank() OVER (ORDER BY issued) - 1) // $batch AS batch
        FROM pairs WHERE lead_h IN $leads
    )
    GROUP BY lead_h, batch
)
SELECT lead_h, count(mae) AS batches, sum(mae) AS mae, sum(rmse) AS rmse
FROM batches GROUP BY ALL ORDER BY ALL
"""


def count_exceedances(days: pd.DataFrame) -> pd.DataFrame:
    """`Sums.exceedances`, of daily forecasts that have the column `observed`."""
    with connect() as connection:
        return connection.register("paired", days).execute("WITH" + EXCEEDANCES).df()


@dataclass(frozen=True)
class Sums:
    by_station: pd.DataFrame  # per lead and station
    by_issue_day: pd.DataFrame  # per UTC day of issue and lead
    exceedances: pd.DataFrame  # per local day of lead
    paper_protocol: pd.DataFrame  # per scored lead: filled targets, scores summed over batches

    @classmethod
    def of_backtest(
        cls, steps: Path, days: Path, targets: Path, daily_readings: Path, *, task: Task
    ) -> Self:
        of_steps = {"backtest": exactly(steps), "targets": exactly(targets)}
        of_days = {"backtest": exactly(days), "targets": exactly(daily_readings)}
        queries: list[tuple[str, Mapping[str, object]]] = [
            (PAIRS + BY_STATION, of_steps),
            (PAIRS + BY_ISSUE_DAY, of_steps),
            (PAIRED_DAYS + EXCEEDANCES, of_days),
            (
                PAIRS + PAPER_PROTOCOL,
                {**of_steps, "batch": PAPER_BATCH, "leads": list(task.scored)},
            ),
        ]
        with connect() as connection:
            return cls(*(connection.execute(*query).df() for query in queries))

    @classmethod
    def stacked(cls, parts: list[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(pd.concat([getattr(p, n) for p in parts], ignore_index=True) for n in names))

    def labelled(self, **labels: object) -> Self:
        return type(self)(*(table.assign(**labels) for table in vars(self).values()))

    def save(self, folder: Path) -> None:
        for name, table in vars(self).items():
            with replacing(folder / f"{name}.parquet") as scratch:
                table.to_parquet(scratch)

    @classmethod
    def files(cls, folder: Path) -> list[Path]:
        return [folder / f"{field.name}.parquet" for field in fields(cls)]

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*map(pd.read_parquet, cls.files(folder)))
