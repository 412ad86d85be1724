"""Dates that are typing errors or unset clocks, and would stretch the record over decades."""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.files.account import Account
from air_pipeline.files.limits import require_within
from air_pipeline.files.pieces import Piece
from air_pipeline.files.times import DAY, HOUR

EARLIEST = pd.Timestamp("1971-01-01").timestamp()  # an unset clock shows 1970
HOURS_A_YEAR = 8766


def drop_strays(
    pieces: Sequence[Piece],
    times: Sequence[dict[str, np.ndarray]],
    kept: Sequence[np.ndarray],
    account: Account,
) -> None:
    """Leave out dates that cannot be, and specks that lie far from all the other readings."""
    counts = [
        np.stack(np.unique(t["time"][k] // HOUR, return_counts=True))
        for t, k in zip(times, kept, strict=True)
    ]
    hours, rows_then = np.hstack(counts)
    by_hour = pd.Series(rows_then).groupby(hours).sum()
    latest = time.time() + (31 if any("issued" in t for t in times) else 2) * DAY
    possible = by_hour[(by_hour.index >= EARLIEST / HOUR) & (by_hour.index <= latest / HOUR)]
    first, last = _main_span(possible) if len(possible) else (0, -1)
    for piece, moments, rows in zip(pieces, times, kept, strict=True):
        if by_hour.index[0] < first or by_hour.index[-1] > last:
            stray = rows & (
                (moments["time"] < first * HOUR) | (moments["time"] >= (last + 1) * HOUR)
            )
            row = int(stray.argmax())
            where = f"{moments['time'][row].astype('datetime64[s]')} in {piece.at(row)}"
            if possible.empty and stray.any():
                raise UserError(f"Every time lies before 1971 or in the future, as {where}.")
            account.drop("row with a stray date", stray.sum(), where)
            rows &= ~stray
    require_within(
        "years", (last - first) / HOURS_A_YEAR, pieces[0].sheet, "Leave the oldest files out."
    )


def _main_span(by_hour: pd.Series) -> tuple[int, int]:
    hours, counts = by_hour.index.to_numpy(), by_hour.to_numpy()
    runs = np.split(np.arange(len(hours)), np.flatnonzero(np.diff(hours) > 90 * 24) + 1)
    most = max(counts[run].sum() for run in runs)

    def is_speck(run: np.ndarray, neighbour: np.ndarray) -> bool:
        share = counts[run].sum() / most
        years_away = (
            np.abs(hours[run][[0, -1], None] - hours[neighbour][[0, -1]]).min() / HOURS_A_YEAR
        )
        return (len(run) <= 3 and share < 0.05) or (
            years_away > 5 and len(run) <= 168 and share < 0.5
        )

    while len(runs) > 1 and is_speck(runs[0], runs[1]):
        runs.pop(0)
    while len(runs) > 1 and is_speck(runs[-1], runs[-2]):
        runs.pop()
    return hours[runs[0][0]], hours[runs[-1][-1]]
