"""The promotion gate: whether a challenger replaces the champion."""

from dataclasses import dataclass

import numpy as np

from air_pipeline.evaluation.significance import block_bootstrap

CLEARLY_BETTER = 0.02  # the least share of the champion's CRPS that counts as a gain
NO_WORSE = 0.02  # the largest share of it that counts as no loss
CLEARLY_WORSE_WHEN_POLLUTED = 0.10  # of the champion's MAE on polluted days
MIN_POLLUTED_DAYS = 2  # issue days that look ahead to one; fewer say nothing
BLOCK_DAYS = 2
ALPHA = 0.2  # on both sides together, so each claim is made with 90% confidence


@dataclass(frozen=True)
class Errors:
    """One model's errors over the holdout. Every array holds a sum per day of issue."""

    targets: np.ndarray
    crps: np.ndarray
    absolute: np.ndarray
    polluted_targets: np.ndarray  # those on a station's polluted days
    polluted_absolute: np.ndarray

    @property
    def scores(self) -> dict[str, float | None]:
        polluted = self.polluted_targets.sum()
        return {
            "crps": self.crps.sum() / self.targets.sum(),
            "mae": self.absolute.sum() / self.targets.sum(),
            "polluted_mae": self.polluted_absolute.sum() / polluted if polluted else None,
        }


@dataclass(frozen=True)
class Verdict:
    promote: bool
    reason: str


def judge(challenger: Errors, champion: Errors | None, persistence: Errors, aged: bool) -> Verdict:
    """All three have forecast the same targets. `aged` is said of the champion."""
    if challenger.absolute.sum() > persistence.absolute.sum():
        return Verdict(False, "the challenger loses to persistence")
    if champion is None:
        return Verdict(True, "the challenger beats persistence, and no champion can compete")

    days = challenger.polluted_targets > 0
    if days.sum() >= MIN_POLLUTED_DAYS:
        ours, theirs = challenger.polluted_absolute[days], champion.polluted_absolute[days]
        loss = _change(ours, theirs)
        if loss > CLEARLY_WORSE_WHEN_POLLUTED:
            return Verdict(False, f"the challenger is {loss:.0%} worse on polluted days")

    change = _change(challenger.crps, champion.crps)
    excess = (challenger.crps - champion.crps)[None]
    interval = block_bootstrap(excess, challenger.targets, 1, BLOCK_DAYS, ALPHA)
    if change < -CLEARLY_BETTER and interval.high < 0:
        return Verdict(True, f"the challenger is clearly better (CRPS {change:+z.1%})")
    if change > NO_WORSE:
        return Verdict(False, f"the challenger is worse (CRPS {change:+z.1%})")
    if aged:
        return Verdict(
            True, f"the champion has aged, and the challenger is no worse (CRPS {change:+z.1%})"
        )
    return Verdict(False, f"the challenger is not clearly better (CRPS {change:+z.1%})")


def _change(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float((ours.sum() - theirs.sum()) / max(theirs.sum(), 1e-9))
