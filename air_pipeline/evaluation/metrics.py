"""Scores from sums. A score with nothing observed behind it is NaN, never 0."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

# The three things that "at 24 h" can mean: all leads up to it, the leads since the previous
# scored horizon, or the one step that ends there.
Rule = Literal["cumulative", "block", "at-lead"]


def scores(sums: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Pooled scores of `Sums.by_station`, one row per group."""
    total = sums.groupby(list(by), sort=False).sum(numeric_only=True)
    mean = total.div(total["n"], axis=0)
    forecast_var = (mean["sq_forecast"] - mean["forecast"] ** 2).clip(lower=0)
    observed_var = (mean["sq_observed"] - mean["observed"] ** 2).clip(lower=0)
    product = (mean["sq_forecast"] + mean["sq_observed"] - mean["sq_error"]) / 2
    covariance = product - mean["forecast"] * mean["observed"]
    varies = (forecast_var > 1e-9) & (observed_var > 1e-9)
    table = {
        "targets": total["n"],
        "mae": mean["abs_error"],
        "rmse": np.sqrt(mean["sq_error"]),
        "wape": share(total["abs_error"], total["observed"]),
        "correlation": (covariance / np.sqrt(forecast_var * observed_var)).where(varies),
        "bias": mean["forecast"] - mean["observed"],
        "forecast_std": np.sqrt(forecast_var),
        "observed_std": np.sqrt(observed_var),
        "coverage": share(total["covered"], total["banded"]),
        "crps": mean["crps"],
        "with_weather": mean["with_weather"],
    }
    return pd.DataFrame(table).reset_index()


def at_horizons(sums: pd.DataFrame, scored_h: Sequence[int], rule: Rule) -> pd.DataFrame:
    """The rows that count at each scored horizon, with that horizon as `hours`."""
    lead, parts = sums["lead_h"], []
    for previous, hours in zip([0, *scored_h], scored_h, strict=False):
        after = {"cumulative": 0, "block": previous, "at-lead": hours - 1}[rule]
        parts.append(sums[(lead > after) & (lead <= hours)].assign(hours=hours))
    return pd.concat(parts, ignore_index=True)


def exceedance_scores(counts: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Probability of detection, false alarm ratio, critical success index and Brier score."""
    total = counts.groupby(list(by), sort=False).sum(numeric_only=True)
    hits, misses, false_alarms = total["hits"], total["misses"], total["false_alarms"]
    table = {
        "events": hits + misses,
        "pod": share(hits, hits + misses),
        "far": share(false_alarms, hits + false_alarms),
        "csi": share(hits, hits + misses + false_alarms),
        "brier": total["brier"] / total["n"],
        "coverage": share(total["covered"], total["banded"]),
    }
    return pd.DataFrame(table).reset_index()


def paper_scores(sums: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """MAE and RMSE averaged over batches, as AirPhyNet's released code computes them."""
    total = sums.groupby(list(by), sort=False).sum(numeric_only=True)
    return total[["mae", "rmse"]].div(total["batches"], axis=0).reset_index()


def share(part: pd.Series, whole: pd.Series) -> pd.Series:
    return part / whole.where(whole > 0)
