"""Local days: their observed means, and the chance that one passes a threshold."""

import numpy as np
import pandas as pd
import scipy

from air_pipeline.models.contract import QUANTILES
from air_pipeline.windows.days import MIN_DAY_SHARE

# Warning at even odds misses most episodes. CSI is highest near CSI / (1 + CSI), about a third.
WARN_FROM = 1 / 3


def exceedance_probability(quantiles: np.ndarray, threshold: float) -> np.ndarray:
    """From (..., quantile) concentrations. Between and beyond them, the tails are log-normal."""
    logs, wanted, scores = np.log1p(quantiles), np.log1p(threshold), scipy.special.ndtri(QUANTILES)
    upper = (logs < wanted).sum(axis=-1, keepdims=True).clip(1, len(QUANTILES) - 1)
    low, high = (np.take_along_axis(logs, index, axis=-1) for index in (upper - 1, upper))
    share = (wanted - low) / np.maximum(high - low, 1e-6)
    return scipy.special.ndtr(-scores[upper - 1] - share * np.diff(scores)[upper - 1])[..., 0]


def local_days(times: pd.Series, timezone: str) -> pd.Series:
    return times.dt.tz_convert(timezone).dt.tz_localize(None).dt.floor("D").rename("day")


def daily_means(readings: pd.DataFrame, timezone: str) -> pd.DataFrame:
    """Mean PM2.5 of the local days that are observed well enough to judge a warning by."""
    groups = readings.groupby(["station", local_days(readings["time"], timezone)])
    days = groups["pm25"].agg(pm25="mean", hours="count").reset_index()
    return days[days["hours"] >= MIN_DAY_SHARE * 24].astype({"day": "date32[pyarrow]"})
