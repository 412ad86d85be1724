"""Local days, laid over the steps around an issue time."""

from functools import cache
from typing import Any

import numpy as np

from air_pipeline.networks.task import Task
from air_pipeline.windows.panel import Array, Panel

MIN_DAY_SHARE = 0.75


@cache
def day_weights(task: Task) -> np.ndarray:
    """(local hour of issue, day, step) weights that turn steps into the means of local days.

    The steps are the last 24 hours of inputs, then the forecast. Day 0 is the day of issue, and
    only days that every issue time sees to their end are included. Hours of today that have
    passed but not yet arrived take the newest input.
    """
    days, past = task.horizon_h // 24, task.steps_per_day
    weights = np.zeros((24, days, past + task.horizon), np.float32)
    issued, day, hour = np.indices((24, days, 24)).reshape(3, -1)
    ahead = 24 * day + hour - issued
    step = np.where(ahead >= 0, ahead, np.minimum(ahead + task.delay_h, -1)) // task.step_h
    np.add.at(weights, (issued, day, past + step), 1 / 24)
    return weights


def weighted_days(weights: Array, steps: Array) -> Array:
    """(batch, day, station) means. NaN for a day of which under three quarters is known."""
    is_known = steps == steps  # NaN differs from itself, in NumPy and in torch
    values = _where(is_known, steps, 0)
    share = weights @ (values * 0 + is_known)
    return weights @ values / _where(share >= MIN_DAY_SHARE - 1e-3, share, np.nan)


def _where(keep: Array, values: Array, other: float) -> Any:
    if isinstance(values, np.ndarray):
        return np.where(keep, values, other)
    return values.where(keep, other)


def day_means(
    panel: Panel[np.ndarray], task: Task, issues: np.ndarray, ahead: np.ndarray
) -> np.ndarray:
    """Local days' means of what has arrived so far and of (batch, lead, station) values ahead."""
    steps = issues[:, None] + np.arange(-task.steps_per_day, 0)
    steps = np.concatenate([panel.readings[steps.clip(0), :, 0], ahead], axis=1)
    return weighted_days(day_weights(task)[panel.hour[issues]], steps)
