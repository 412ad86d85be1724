"""Runge and Kutta's 3/8 rule on a fixed grid.

It gives what torchdiffeq's `rk4` gives, but keeps its times on the host, so a GPU is never asked
which step a lead falls in.
"""

from collections.abc import Callable

import torch
from torch import Tensor


class RungeKutta:
    """Solves dz/dt = f(z) from 0 to 1 in `steps` steps, and interpolates at `leads` even times."""

    def __init__(self, steps: int, leads: int) -> None:
        grid, times = torch.arange(steps + 1) * (1 / steps), torch.linspace(0, 1, leads + 1)[1:]
        grid[-1] = 1
        lengths, within = grid.diff(), torch.searchsorted(grid, times) - 1
        shares = (times - grid[within]) / lengths[within]
        self.steps = [(dt, shares[within == i].tolist()) for i, dt in enumerate(lengths.tolist())]

    def solve(self, f: Callable[[Tensor], Tensor], z: Tensor) -> Tensor:
        """The state at each lead, along a new first axis."""
        states = []
        for dt, shares in self.steps:
            k1 = f(z)
            k2 = f(z + dt * k1 * (1 / 3))
            k3 = f(z + dt * (k2 - k1 * (1 / 3)))
            k4 = f(z + dt * (k1 - k2 + k3))
            before, z = z, z + (k1 + 3 * (k2 + k3) + k4) * dt * 0.125
            states += [z if share == 1 else before + share * (z - before) for share in shares]
        return torch.stack(states)
