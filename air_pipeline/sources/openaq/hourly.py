"""From a site's values to hourly means, as they stood each time that something arrived."""

import numpy as np
import pandas as pd

from air_pipeline.files.units import FACTORS, split_unit
from air_pipeline.quality import flags
from air_pipeline.sources.openaq.values import KEY
from air_pipeline.variables import POLLUTANTS
from air_pipeline.windows.build import HOUR

DAILY = pd.Timedelta(hours=23)  # a sensor never heard from more often reports daily means
ASSUMED_LAG = pd.Timedelta(hours=2)  # from the end of a backfilled hour until it could be had
CELL = ["time", "pollutant"]


def hourly_rows(values: pd.DataFrame, timezone: str, watched_from: pd.Timestamp) -> pd.DataFrame:
    """Rows of `time`, `available`, the pollutants and `withdrawn`. Each holds what changed.

    Nobody saw the values arrive that were there at `watched_from`, so their arrival is assumed.
    """
    rows = values[~values["sensor"].isin(_coarse_sensors(values))]
    rows = rows.assign(time=_hour_start(rows["end"], timezone), reported=rows["value"])
    assumed = (rows["time"] + HOUR + ASSUMED_LAG).where(rows["available"] <= watched_from)
    rows["available"] = rows["available"].mask(assumed < rows["available"], assumed)
    rows["value"] = rows["value"] * _factors(rows)
    rows = rows[rows["value"].notna()].sort_values("available", kind="stable")

    # The archive has no flags, so the API's last word on a value holds.
    flagged = rows["flagged"].astype(float).groupby([rows[name] for name in KEY]).ffill() == 1
    rows["wrong"] = flagged | _is_invalid(rows)
    state = ["reported", "wrong"]
    rows = rows[(rows[state] != rows.groupby(KEY)[state].shift()).any(axis=1)]

    # A wrong value leaves the means. Cleaning gets it alone, to record, and then any mean left.
    sentinel = rows["reported"].isin(flags.SENTINELS)
    rejects = rows.assign(value=rows["value"].mask(sentinel, rows["reported"]))[rows["wrong"]]
    rows["value"] = rows["value"].mask(rows["wrong"])
    means = _running_mean(_running_mean(rows, [*CELL, "sensor"], "end"), CELL, "sensor")
    means["wrong"] = means.groupby([*CELL, "available"])["wrong"].transform("any")
    means = means[_is_over(means)].drop_duplicates([*CELL, "available"], keep="last")
    means["value"] = means["value"].round(4)
    means = means[means["wrong"] | (means["value"] != means.groupby(CELL)["value"].shift())]

    withdrawn = _wide(rejects[_is_over(rejects)]).assign(withdrawn=True)
    current = _wide(means.dropna(subset="value")).assign(withdrawn=False)
    return pd.concat([withdrawn, current]).reset_index()


def _is_over(rows: pd.DataFrame) -> pd.Series:
    return rows["available"] >= rows["time"] + HOUR


def _coarse_sensors(values: pd.DataFrame) -> pd.Index:
    """Those that report means of more than an hour."""
    ends = values[KEY].drop_duplicates().sort_values(KEY)
    step = ends.groupby("sensor")["end"].diff().groupby(ends["sensor"]).min()
    hours = values.groupby("sensor")["hours"].last()
    return hours.index[(hours > 1) | (hours.isna() & (step >= DAILY))]


def _hour_start(ends: pd.Series, timezone: str) -> pd.Series:
    """The start of the hour on the local clock in which each period ended."""
    inside = ends - pd.Timedelta(seconds=1)
    local = inside.dt.tz_convert(timezone).dt.tz_localize(None)
    return inside - (local - local.dt.floor("h"))


def _factors(rows: pd.DataFrame) -> pd.Series:
    """To this project's units. NaN for a unit that is not a concentration."""
    factors = pd.Series(np.nan, rows.index)
    for (pollutant, unit), group in rows.groupby(["pollutant", "unit"]):
        factors[group.index] = FACTORS[pollutant].get(split_unit(unit)[1], np.nan)
    return factors


def _is_invalid(rows: pd.DataFrame) -> pd.Series:
    wrong = rows["reported"].isin(flags.SENTINELS)
    for pollutant, group in rows.groupby("pollutant"):
        masks = flags.invalid(group["value"].to_numpy(), pollutant)
        wrong[group.index] |= np.logical_or.reduce(list(masks.values()))
    return wrong


def _running_mean(rows: pd.DataFrame, group: list[str], member: str) -> pd.DataFrame:
    """Give each row its group's mean so far, over the latest value of each member that has one."""
    replaced = rows.groupby([*group, member])["value"].shift()
    changes = rows.assign(
        total=rows["value"].fillna(0) - replaced.fillna(0),
        members=rows["value"].notna().astype(int) - replaced.notna(),
    )
    sums = changes.groupby(group)[["total", "members"]].cumsum()
    means = sums["total"] / sums["members"].where(sums["members"] > 0)
    return rows.assign(value=means.clip(lower=0))


def _wide(rows: pd.DataFrame) -> pd.DataFrame:
    values = rows.groupby(["time", "available", "pollutant"])["value"].last()
    return values.unstack().reindex(columns=list(POLLUTANTS)).rename_axis(columns=None)
