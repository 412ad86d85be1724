"""AGCRN, the adaptive graph convolutional recurrent network. See docs/models/agcrn.md.

Activations are (station, batch, channel), so each station's own weights apply in one product.
"""

from collections.abc import Mapping
from typing import ClassVar

import torch
from einops import einsum, rearrange
from pydantic import PositiveInt
from torch import Tensor, nn

from air_pipeline.models.contract import Overrides
from air_pipeline.models.layers.adjacency import adaptive_adjacency
from air_pipeline.models.layers.graph_gru import Convolution, graph_gru_step
from air_pipeline.models.layers.pollutants import PollutantForecaster, PollutantSettings
from air_pipeline.networks.task import Budget
from air_pipeline.training.recipe import Recipe
from air_pipeline.windows.inputs import Inputs


class AgcrnSettings(PollutantSettings):
    hidden: PositiveInt = 48
    layers: PositiveInt = 2
    embedding: PositiveInt = 10
    training: Recipe = Recipe(learning_rate=3e-3)


class NodeAdaptiveConvolution(nn.Module):
    """NAPL: Z = [X, A·X]·(E·W) + E·b. A station's embedding draws its weights from a pool."""

    def __init__(self, channels: int, filters: int, embedding: int) -> None:
        super().__init__()
        weights = torch.randn(embedding, 2 * channels, filters) / (2 * channels * embedding) ** 0.5
        self.weight_pool = nn.Parameter(weights)
        self.bias_pool = nn.Parameter(torch.zeros(embedding, filters))

    def forward(self, embeddings: Tensor, adjacency: Tensor) -> Convolution:
        """The convolution with the weights drawn, which then serves every time step."""
        weights = einsum(embeddings, self.weight_pool, "n e, e c f -> n c f")
        bias = (embeddings @ self.bias_pool)[:, None]

        def convolve(x: Tensor) -> Tensor:
            spread = (adjacency @ x.flatten(1)).view_as(x)
            return torch.baddbmm(bias, torch.cat([x, spread], dim=-1), weights)

        return convolve


class RecurrentLayer(nn.Module):
    def __init__(self, channels: int, hidden: int, embedding: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.gates = NodeAdaptiveConvolution(channels + hidden, 2 * hidden, embedding)
        self.candidate = NodeAdaptiveConvolution(channels + hidden, hidden, embedding)

    def forward(self, steps: list[Tensor], embeddings: Tensor, adjacency: Tensor) -> list[Tensor]:
        gates, candidate = self.gates(embeddings, adjacency), self.candidate(embeddings, adjacency)
        states = [steps[0].new_zeros(*steps[0].shape[:2], self.hidden)]
        for x in steps:
            states.append(graph_gru_step(x, states[-1], gates, candidate))
        return states[1:]


class AgcrnNetwork(nn.Module):
    def __init__(self, settings: AgcrnSettings, stations: int, horizon: int) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(torch.randn(stations, settings.embedding) / 2)
        widths = [settings.channels] + [settings.hidden] * (settings.layers - 1)
        self.layers = nn.ModuleList(
            RecurrentLayer(width, settings.hidden, settings.embedding) for width in widths
        )
        self.head = nn.Linear(settings.hidden, horizon)

    def forward(self, inputs: Inputs[Tensor]) -> Tensor:
        adjacency = adaptive_adjacency(self.embeddings, self.embeddings)  # DAGG
        steps = list(rearrange(inputs.past["recent"].readings, "b t n c -> t n b c"))
        for layer in self.layers:
            steps = layer(steps, self.embeddings, adjacency)
        return rearrange(self.head(steps[-1]), "n b lead -> b lead n")


class Agcrn(PollutantForecaster[AgcrnSettings]):
    """Bai et al., "Adaptive Graph Convolutional Recurrent Network for Traffic Forecasting",
    NeurIPS 2020.
    """

    settings_type = AgcrnSettings
    is_launch_bound = True
    budgets: ClassVar[Mapping[Budget, Overrides]] = {
        "quick": {"hidden": 8},
        "paper": {"hidden": 64, "training": {"batch_size": 64, "patience": 15}},
    }

    def build(self) -> nn.Module:
        return AgcrnNetwork(self.settings, len(self.context.stations), self.context.task.horizon)

    def values_per_window(self) -> float:
        settings, stations = self.settings, len(self.context.stations)
        states = stations * self.context.task.history * settings.layers * settings.hidden
        return 14 * states

    def fixed_values(self) -> float:
        settings, stations = self.settings, len(self.context.stations)
        drawn = 12 * settings.layers * settings.hidden**2  # each station's own weights
        return stations * (3 * drawn + 5 * stations)
