"""Which readings cannot be right. Every rule looks at the present hour and the past only."""

from dataclasses import dataclass

import numpy as np

SENTINELS = (-99.0, -999.0, -9999.0, -99999.0, 9999.0, 99999.0, 999999.0, 65535.0)


@dataclass(frozen=True)
class Limits:
    ceiling: float  # above any concentration measured in outdoor air
    stuck_above: float  # clean air does repeat itself, within an instrument's resolution
    stuck_after_h: int


LIMITS = {
    "pm25": Limits(5_000, 15, 8),
    "pm10": Limits(20_000, 25, 8),
    "no2": Limits(2_000, 15, 12),
    "co": Limits(100, 1.5, 24),
    "o3": Limits(1_500, 15, 12),
    "so2": Limits(10_000, 15, 24),
}
FLAT_AFTER_H = 72  # particles never hold one value this long, however clean the air

SPIKE_FLOOR = 300.0
SPIKE_FACTOR = 10.0
SPIKE_MEMORY_H = 3


def invalid(values: np.ndarray, pollutant: str) -> dict[str, np.ndarray]:
    """Masks, by reason, of the values that are wrong whatever surrounds them."""
    sentinel = np.zeros(values.shape, bool)
    odd = (values < 0) | (values >= min(code for code in SENTINELS if code > 0))
    sentinel[odd] = np.isin(values[odd], SENTINELS)
    return {
        "sentinel": sentinel,
        "negative": (values < 0) & ~sentinel,
        "impossible": (values > LIMITS[pollutant].ceiling) & ~sentinel,
    }


def stuck(grid: np.ndarray, pollutant: str) -> np.ndarray:
    """The readings of a (time, station) grid that prolong an implausible run of one value.

    The start of a run stays, since at that hour nobody could have known. Gaps do not end a run.
    """
    present = ~np.isnan(grid.T)
    values = grid.T[present]  # each station's readings, one station after another
    is_edge = np.ones(len(values) + 1, bool)
    is_edge[1:-1] = values[1:] != values[:-1]
    is_edge[present.sum(axis=1).cumsum()] = True

    limits = LIMITS[pollutant]
    flat_after = FLAT_AFTER_H if pollutant in ("pm25", "pm10") else len(grid)
    edges = np.flatnonzero(is_edge)
    long = np.flatnonzero(np.diff(edges) > limits.stuck_after_h)
    starts, ends = edges[long], edges[long + 1]
    allowed = np.where(values[starts] > limits.stuck_above, limits.stuck_after_h, flat_after)
    is_stuck = np.zeros(len(values), bool)
    for first, end in zip((starts + allowed).tolist(), ends.tolist(), strict=True):
        is_stuck[first:end] = True
    mask = np.zeros(present.shape, bool)
    mask[present] = is_stuck
    return mask.T


def spikes(pm25: np.ndarray, pm10: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The PM2.5 readings of a (time, station) grid that leap up with nothing to bear them out.

    A reading is kept if the station's last hours, a neighbour or the station's own PM10 is high
    too. It is also kept if neither a neighbour nor PM10 reports, as nothing then speaks against it.
    """
    hour, station = np.nonzero(pm25 > SPIKE_FLOOR)
    value = pm25[hour, station]
    earlier = hour[:, None] - np.arange(1, SPIKE_MEMORY_H + 1)
    own = np.where(earlier >= 0, pm25[earlier.clip(0), station[:, None]], np.nan)
    around = pm25[hour[:, None], neighbours[station]]
    coarse = pm10[hour, station]

    highest = np.fmax.reduce(np.hstack([own, around]), axis=1)
    borne_out = (highest * SPIKE_FACTOR >= value) | (coarse * 2 >= value)
    witnessed = ~np.isnan(around).all(axis=1) | ~np.isnan(coarse)
    mask = np.zeros(pm25.shape, bool)
    mask[hour, station] = witnessed & ~borne_out & ~np.isnan(own).all(axis=1)
    return mask
