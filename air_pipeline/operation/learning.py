"""What a night learns from: everything up to a short validation period and a recent holdout."""

from dataclasses import replace

import numpy as np
import pandas as pd

from air_pipeline.errors import Unsupported
from air_pipeline.forecasting.known import Known
from air_pipeline.steps.dataset import Dataset
from air_pipeline.windows.build import HOUR, build_panel, step_start
from air_pipeline.windows.splits import NIGHTLY, Split


def holdout_end(known: Known) -> pd.Timestamp:
    """The end of the last whole step whose readings had arrived by the issue time."""
    task = known.network.task
    return step_start(known.issue_time - task.delay_h * HOUR, task.step_h, grid=known.last_hour)


def nightly_dataset(known: Known) -> Dataset:
    """Its one split's test period is the holdout, which a short record shortens."""
    task, operation, end = known.network.task, known.network.operation, holdout_end(known)
    earliest = end - pd.Timedelta(days=operation.training_days)
    readings = known.readings(earliest, end)
    first = readings["time"][readings["pm25"].notna()].min()
    steps = 0 if pd.isna(first) else -((first - end) // (task.step_h * HOUR))

    shortest = task.horizon + task.steps_per_day
    holdout = max(shortest, min(operation.holdout_days * task.steps_per_day, steps // 4))
    split = Split(NIGHTLY, steps - holdout - max(shortest, holdout // 2), steps - holdout, steps)
    if not split.holds(task):
        needed = (task.history + task.horizon + 2 * shortest) / task.steps_per_day
        raise Unsupported(
            f"the readings span {steps / task.steps_per_day:.0f} days, and a night needs "
            f"at least {needed:.0f}"
        )
    measuring = readings["station"][readings["pm25"].notna()].unique()
    layout, weather = known.layout(measuring), known.weather(first, end)
    panel = build_panel(readings, weather, layout, (first, end))
    # Validation reaches back past any outage, to have as many steps with readings.
    with_readings = np.flatnonzero(~np.isnan(panel.targets[: split.test]).all(axis=1))
    earlier = replace(split, validation=int(with_readings[split.validation - split.test :][0]))
    split = earlier if earlier.holds(task) else split
    return Dataset.of(panel, layout, [split], weather)
