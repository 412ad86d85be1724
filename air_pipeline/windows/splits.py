"""Training, validation and test periods, as steps of a panel."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.networks.task import Task
from air_pipeline.windows.panel import Panel

TEST, NIGHTLY = "test", "nightly"


@dataclass(frozen=True)
class Split:
    """Training is [0, validation), validation is [validation, test), and test is [test, end)."""

    name: str
    validation: int
    test: int
    end: int

    def holds(self, task: Task) -> bool:
        """Whether every period is long enough for one whole forecast."""
        return (
            self.validation >= task.history + task.horizon
            and self.test - self.validation >= task.horizon
            and self.end - self.test >= task.horizon + task.issue_every - 1
        )


def main_split(panel: Panel[np.ndarray], task: Task) -> Split:
    """The task's own split, by its dates if it gives them and otherwise by its ratio."""
    if task.validation_from and task.test_from:
        validation, test = (
            panel.step_at(pd.Timestamp(time)) for time in (task.validation_from, task.test_from)
        )
        fix = "Move validation_from and test_from in the network file."
    else:
        shares = np.cumsum(task.split) / sum(task.split)
        validation, test = (round(share * len(panel)) for share in shares[:2])
        fix = (
            f"This task needs {days_needed(task, task.history)} days: add readings, or shorten "
            "horizon_h and history_h in the network file."
        )
    split = Split(TEST, validation, test, len(panel))
    if not split.holds(task):
        raise UserError(
            f"The readings span {len(panel) / task.steps_per_day:.1f} days from "
            f"{panel.start:%Y-%m-%d}, too few for a {task.horizon_h} h forecast in each of the "
            f"training, validation and test periods. {fix}"
        )
    return split


def rolling_folds(main: Split, task: Task) -> list[Split]:
    """Folds whose test blocks tile the second half of the time before the main test period.

    Each fold learns from everything before its block, and holds the end of that out for
    validation. The result is empty if the record is too short for that.
    """
    edges = np.linspace(main.test / 2, main.test, task.folds + 1).round().astype(int).tolist()
    held_out = (main.test - main.validation) / main.test
    folds = [
        Split(f"fold-{number}", start - max(round(start * held_out), task.horizon), start, end)
        for number, (start, end) in enumerate(pairwise(edges), start=1)
    ]
    return folds if all(fold.holds(task) for fold in folds) else []


def backtest_issues(panel: Panel[np.ndarray], split: Split, task: Task) -> np.ndarray:
    """The test period's issue steps. They keep to the clock: daily ones fall at 00:00 UTC."""
    steps = np.arange(split.test, split.end - task.horizon + 1)
    since_epoch = (panel.start - pd.Timestamp(0, tz="UTC")) // pd.Timedelta(hours=task.step_h)
    return steps[(steps + since_epoch) % task.issue_every == 0]


def days_needed(task: Task, reach: int) -> int:
    """Days of readings that the task's ratio needs for a model that looks `reach` steps back."""
    periods = np.array([reach + task.horizon, task.horizon, task.horizon + task.issue_every - 1])
    steps = ((periods + 1) * sum(task.split) / np.array(task.split)).max()
    return math.ceil(steps / task.steps_per_day)
