"""Axes: a range, and few enough ticks to fit a phone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MOST_TICKS = 6


@dataclass(frozen=True)
class Axis:
    low: float  # at the left, or at the bottom
    high: float
    labels: Mapping[float, str] = field(default_factory=dict)
    title: str = ""
    lines: Sequence[float] | None = None  # of the grid; by default, one at each label

    def share(self, values: ArrayLike) -> np.ndarray:
        return (np.asarray(values, float) - self.low) / (self.high - self.low)


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10 and so on, at any scale, that is at least this."""
    power = 10 ** np.floor(np.log10(least))
    return float(next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least))


def numbers(values: ArrayLike, title: str = "", form: str = ",g", zero: bool = True) -> Axis:
    """It ends on round numbers that hold the values."""
    known = np.asarray(values, float).ravel()
    known = np.append(known[np.isfinite(known)], [0] * (zero or not np.isfinite(known).any()))
    step = round_step((np.ptp(known) or 1) / MOST_TICKS)
    first = np.floor(known.min() / step)
    ticks = step * np.arange(first, max(first + 1, np.ceil(known.max() / step)) + 1)
    labels = {t: format(round(t, 9), form).replace("-", "−") if t else "0" for t in ticks}
    return Axis(ticks[0], ticks[-1], labels, title)


def shares(title: str = "", low: float = 0) -> Axis:
    return numbers([low, 1], title, ".0%", zero=False)


def leads(last_h: int) -> Axis:
    step = next(h for h in (1, 2, 4, 6, 12, 24, 48, 72) if last_h / h <= MOST_TICKS)
    return Axis(0, last_h, {h: str(h) for h in range(0, last_h + 1, step)}, "Hours ahead")


def places(labels: Sequence[str], title: str = "") -> Axis:
    """A place for each label, at 0, 1, 2 and so on."""
    return Axis(-0.5, len(labels) - 0.5, dict(enumerate(labels)), title, lines=())


def rows(labels: Sequence[str]) -> Axis:
    """Like `places`, from the top down."""
    return Axis(len(labels) - 0.5, -0.5, dict(enumerate(labels)), lines=())


def room_for(labels: Iterable[str]) -> int:
    """About how many pixels the longest needs, with a gap. Chinese characters are wider."""
    return 10 + max(sum(7 if letter.isascii() else 12 for letter in label) for label in labels)


def day_numbers(times: ArrayLike) -> np.ndarray:
    """Where times lie on an axis of `dates`. Zoned times keep their clock's reading."""
    clock = pd.DatetimeIndex(times).tz_localize(None)
    return np.asarray((clock - pd.Timestamp(0)) / pd.Timedelta(days=1))


def dates(days: np.ndarray) -> Axis:
    """From the `day_numbers` that it must hold."""
    low, high = days.min(), max(days.max(), days.min() + 1)
    every = pd.to_datetime(np.arange(np.ceil(low), np.floor(high) + 1), unit="D")
    if high - low < 100:
        ticks, labels = every, [f"{day.day} {day:%b}" for day in every]
    elif high - low < 1100:
        ticks = every[every.day == 1]
        labels = list(ticks.strftime("%b ’%y"))
    else:
        ticks = every[every.dayofyear == 1]
        labels = list(ticks.strftime("%Y"))
    stride = -(-len(ticks) // MOST_TICKS)
    return Axis(low, high, dict(zip(day_numbers(ticks)[::stride], labels[::stride], strict=True)))
