"""STFF, from "Air Quality Prediction Based on Spatio-Temporal Feature Fusion over Graphs".

Equation numbers are the paper's. docs/models/stff.md lists where and why this departs from it.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import torch
from einops import einsum, rearrange
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import pad

from air_pipeline.models.contract import Overrides
from air_pipeline.models.layers.sized import SizedForecaster
from air_pipeline.models.neural import NeuralSettings
from air_pipeline.models.stff_rollout import Weights, roll_out
from air_pipeline.networks.task import Budget
from air_pipeline.training.recipe import Recipe
from air_pipeline.windows.inputs import Inputs


class StffSettings(NeuralSettings):
    order: NonNegativeInt = 2  # L
    feature_length: PositiveInt = 256  # R
    sigma_km: PositiveFloat = 400.0
    hidden: int = Field(default=64, ge=2)
    # Training starts from a forecast that keeps this share of the last anomaly each hour.
    initial_persistence: float | None = Field(default=0.96, gt=0, le=1)
    # The paper's ablations. Without spatial features, a unit sees only x in place of g.
    spatial_in_output: bool = True
    spatial_in_temporal: bool = True
    temporal: bool = True
    # Chosen on rolling folds of beijing, where longer or faster training only overfitted.
    training: Recipe = Recipe(learning_rate=3e-5, batch_size=16, steps_per_round=30)


class StffNetwork(nn.Module):
    """The paper's parameters, evaluated without ever forming its long feature vector g.

    g is linear in the (L + 1)·M values of A^i X, so H is folded into the matrices that read g,
    once per batch. `roll_out` then slides that window of values along instead of recomputing it.
    """

    powers: Tensor

    def __init__(
        self, settings: StffSettings, adjacency: np.ndarray, history: int, horizon: int
    ) -> None:
        super().__init__()
        self.settings, self.history, self.horizon = settings, history, horizon
        powers = [np.linalg.matrix_power(adjacency, i) for i in range(settings.order + 1)]
        self.register_buffer("powers", torch.tensor(np.stack(powers)), persistent=False)

        hidden, spatial = settings.hidden, len(powers) * settings.feature_length
        self.H = nn.Linear(history, settings.feature_length, bias=False)  # eq. 10
        if settings.temporal:  # eq. 12, 13 and 15, stacked in the order q, p, h̃
            self.S = nn.Linear(spatial * settings.spatial_in_temporal + 1, 3 * hidden, bias=False)
            self.U = nn.Linear(hidden, 3 * hidden, bias=False)
            self.V = nn.Linear(1, 3 * hidden)  # its bias is d
            nn.init.constant_(self.V.bias[: 2 * hidden], 0.5)  # gates start between their clamps
            nn.init.normal_(self.V.weight, std=0.1)
        fused = hidden * settings.temporal + spatial * settings.spatial_in_output + 1
        self.C = nn.Linear(fused, hidden, bias=False)  # eq. 18
        self.mlp = nn.Linear(hidden, 1)  # eq. 17

    @torch.no_grad()
    def start_as_persistence(self, kept: float) -> None:
        """Initialise the output unit to `kept * x`, using relu(x) - relu(-x) = x.

        x is one among hundreds of entries of g, and from a random start the rollout settles on
        climatology before it finds x.
        """
        signs = torch.tensor([1.0, -1.0])
        self.C.weight[:2] = 0
        self.C.weight[:2, -1] = signs
        self.mlp.weight.mul_(0.1)[0, :2] = kept * signs
        self.mlp.bias.zero_()

    def forward(self, inputs: Inputs[Tensor]) -> Tensor:
        past = rearrange(inputs.past["recent"].readings, "b t n 1 -> t n b")
        window = einsum(self.powers, past, "i n m, t m b -> t i n b")  # eq. 8, 9
        window = rearrange(window, "t i n b -> (t i) (n b)").contiguous()
        forecasts = roll_out(window, self.powers.flatten(0, 1), self._weights(), self.horizon)
        return rearrange(forecasts, "lead (n b) -> b lead n", n=past.shape[1])

    def _weights(self) -> Weights:
        hidden = self.settings.hidden
        state = hidden * self.settings.temporal
        C_h, C_g = self.C.weight[:, :state], self.C.weight[:, state:]
        on_z, U = self._fold(C_g), C_g.new_zeros(0, 0)
        if self.settings.temporal:
            on_z, U = torch.cat([self._fold(self.S.weight, self.V), on_z]), self.U.weight
        return Weights(on_z, U, C_h, self.mlp.weight, self.mlp.bias)

    def _fold(self, on_g: Tensor, on_x: nn.Linear | None = None) -> Tensor:
        """The matrix that does to z what `on_g` does to g and `on_x` to the latest x."""
        orders = len(self.powers)
        latest, bias = on_g[:, -1:], torch.zeros_like(on_g[:, -1:])
        if on_x is not None:
            latest, bias = latest + on_x.weight, on_x.bias[:, None]
        folded = pad(latest, ((self.history - 1) * orders, orders - 1))
        if on_g.shape[1] > 1:
            blocks = rearrange(on_g[:, :-1], "out (i r) -> out i r", i=orders)
            folded = folded + einsum(blocks, self.H.weight, "out i r, r t -> out t i").flatten(1)
        return torch.cat([folded, bias], dim=1)


class Stff(SizedForecaster[StffSettings]):
    settings_type = StffSettings
    is_launch_bound = True
    has_large_products = True
    budgets: ClassVar[Mapping[Budget, Overrides]] = {
        "paper": {
            "initial_persistence": None,
            "training": {
                "learning_rate": 4e-5,
                "batch_size": 32,
                "weight_decay": 0.005,
                "patience": 100,
            },
        },
    }

    def build(self) -> nn.Module:
        task = self.context.task
        adjacency = self.context.graphs.directed_matrix(self.settings.sigma_km)
        network = StffNetwork(self.settings, adjacency, task.history, task.horizon)
        if self.settings.initial_persistence:
            network.start_as_persistence(self.settings.initial_persistence**task.step_h)
        return network

    def values_per_window(self) -> float:
        settings, task = self.settings, self.context.task
        units = task.horizon * (settings.hidden * (1 + 5 * settings.temporal) + 8)
        series = 2 * (task.history + task.horizon) * (settings.order + 1)
        return len(self.context.stations) * (units + series)

    def fixed_values(self) -> float:
        return (3 * self.settings.order + 3) * len(self.context.stations) ** 2
