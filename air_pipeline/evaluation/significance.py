"""Whether a difference between two models is more than luck."""

from dataclasses import dataclass

import numpy as np
import scipy

ALPHA = 0.05
BLOCK_DAYS = 7  # longer than a pollution episode, so that blocks are nearly independent
MIN_BLOCKS = 3
RESAMPLES = 2000


@dataclass(frozen=True)
class Difference:
    """A difference in MAE with its interval, whose ends are NaN if there are too few days."""

    estimate: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        if np.isnan(self.low):
            return "too few days to tell"
        if self.low > 0:
            return "worse"
        return "better" if self.high < 0 else "within noise"


def block_bootstrap(
    excess: np.ndarray,
    count: np.ndarray,
    comparisons: int,
    block_days: int = BLOCK_DAYS,
    alpha: float = ALPHA,
) -> Difference:
    """The difference in MAE, from (seed, issue day) excess absolute error and each day's targets.

    Blocks of consecutive days are resampled, around a circle, for the standard error, to which
    that of the seeds is added. A test period holds few blocks, so the interval is Student's: the
    resamples' percentiles would be too narrow. Bonferroni's correction makes all `comparisons`
    hold at once.
    """
    by_seed, excess = excess.sum(axis=1) / count.sum(), excess.mean(axis=0)
    seed_variance = by_seed.var(ddof=1) / len(by_seed) if len(by_seed) > 1 else 0
    days, estimate = len(count), float(excess.sum() / count.sum())
    blocks = days / block_days
    if blocks < MIN_BLOCKS:
        return Difference(estimate, np.nan, np.nan)
    starts = np.random.default_rng(0).integers(days, size=(RESAMPLES, int(np.ceil(blocks)), 1))
    chosen = (starts + np.arange(block_days)).reshape(RESAMPLES, -1)[:, :days] % days
    resampled = excess[chosen].sum(axis=1) / count[chosen].sum(axis=1)
    error = np.sqrt(resampled.var() * blocks / (blocks - 1) + seed_variance)
    reach = float(scipy.special.stdtrit(blocks - 1, 1 - alpha / (2 * comparisons)) * error)
    return Difference(estimate, estimate - reach, estimate + reach)


def paired_t_test(differences: np.ndarray) -> float:
    """The uncorrected p-value of the MSDGNN paper's test, over differences paired by seed."""
    if len(differences) < 2 or np.ptp(differences) == 0:
        return np.nan
    t = differences.mean() / differences.std(ddof=1) * np.sqrt(len(differences))
    return float(2 * scipy.special.stdtr(len(differences) - 1, -abs(t)))
