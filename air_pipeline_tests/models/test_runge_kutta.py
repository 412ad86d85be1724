import pytest
import torch
from torchdiffeq import odeint

from air_pipeline.models.layers.runge_kutta import RungeKutta


@pytest.mark.parametrize(("steps", "leads"), [(6, 72), (6, 32), (2, 1), (7, 3), (1, 5)])
def test_it_equals_torchdiffeq(steps, leads):
    start, times = torch.linspace(-2, 2, 9), torch.linspace(0, 1, leads + 1)
    expected = odeint(
        lambda _, z: z.cos(), start, times, method="rk4", options={"step_size": 1 / steps}
    )

    assert torch.equal(RungeKutta(steps, leads).solve(torch.cos, start), expected[1:])
