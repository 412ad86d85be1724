"""A zone's days, from those of its stations."""

from collections.abc import Sequence

import pandas as pd

from air_pipeline.forecasting.daily import exceedance_probability
from air_pipeline.forecasting.rows import COLUMN_OF_LEVEL
from air_pipeline.models.contract import QUANTILES
from air_pipeline.networks.operation import Zone


def zone_days(days: pd.DataFrame, zones: Sequence[Zone]) -> pd.DataFrame:
    """Each quantile is the highest or the mean of the stations' that were forecast.

    That is exact if a zone's stations rise and fall together, as those of one town nearly do.
    """
    values = [COLUMN_OF_LEVEL[level] for level in QUANTILES]
    others = [name for name in days.columns if name not in ("station", "day", *values)]
    parts = []
    for zone in zones:
        groups = days[days["station"].isin(zone.stations)].groupby("day", as_index=False)
        rule = "max" if zone.by == "worst" else "mean"
        rows = groups.agg(dict.fromkeys(others, "first") | dict.fromkeys(values, rule))
        parts.append(rows.assign(zone=zone.name, by=zone.by, stations=groups.size()["size"]))
    rows = pd.concat(parts, ignore_index=True)

    threshold = days["threshold"].iloc[0]
    if rows[values].isna().any(axis=None):
        rows["p_exceed"] = (rows["pm25"] > threshold).astype("float32")
    else:
        rows["p_exceed"] = exceedance_probability(rows[values].to_numpy(), threshold).astype("f4")
    return rows[["zone", *days.columns.drop("station"), "by", "stations"]]
