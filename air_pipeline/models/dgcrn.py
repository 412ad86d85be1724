"""DGCRN, the dynamic graph convolutional recurrent network. See docs/models/dgcrn.md.

Activations are (batch, station, channel). Graphs come in pairs, one for each direction.
"""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import torch
from einops import repeat
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from air_pipeline.models.contract import Overrides
from air_pipeline.models.layers.adjacency import row_normalised
from air_pipeline.models.layers.graph_gru import graph_gru_step
from air_pipeline.models.layers.pollutants import PollutantForecaster, PollutantSettings
from air_pipeline.networks.task import Budget
from air_pipeline.training.recipe import Recipe
from air_pipeline.windows.inputs import Inputs

RETAINED, PROPAGATED = 0.05, 0.95  # mix-hop's weight on the input, and on each graph
SATURATION = 3.0  # α, inside each tanh of the dynamic graph
HYPER_BOTTLENECK = 2
HOUR_FEATURES = 2  # the calendar's first two: sine and cosine of the hour
SAMPLING_STEEPNESS = 8.0  # the authors' k / (k + exp(step / k)) has ln k here, for k near 3,000


class DgcrnSettings(PollutantSettings):
    hidden: PositiveInt = 32
    hops: PositiveInt = 2
    embedding: PositiveInt = 16
    hyper_hidden: PositiveInt = 16
    sigma_km: PositiveFloat = 25.0  # of the static graph
    # Shares of training: until every lead is trained, and until half the decoder's inputs are
    # its own forecasts. 0 turns either off.
    curriculum: float = Field(default=0.3, ge=0, le=1)
    teacher_forcing: float = Field(default=0.2, ge=0, le=1)
    training: Recipe = Recipe(learning_rate=3e-3, batch_size=16)


def mix_hop(x: Tensor, graph: Tensor, hops: int) -> list[Tensor]:
    """H₁ … H_hops, where H_k = α·X + graph·H_(k−1) and H₀ = X."""
    states = [x]
    for _ in range(hops):
        states.append(torch.baddbmm(x, graph, states[-1], beta=RETAINED))
    return states[1:]


class MixHopConvolution(nn.Module):
    """A linear map of the input and of its hops along both directions of a graph."""

    def __init__(self, channels: int, filters: int, hops: int) -> None:
        super().__init__()
        self.hops = hops
        self.linear = nn.Linear((1 + 2 * hops) * channels, filters)

    def forward(self, x: Tensor, graphs: list[Tensor]) -> Tensor:
        hops = [state for graph in graphs for state in mix_hop(x, graph, self.hops)]
        return self.linear(torch.cat([x, *hops], dim=-1))


class HyperNetwork(nn.Module):
    """For one direction of the static graph, its part of the two dynamic filters."""

    def __init__(self, channels: int, settings: DgcrnSettings) -> None:
        super().__init__()
        self.hops = settings.hops
        self.first = nn.Linear((1 + settings.hops) * channels, 2 * settings.hyper_hidden)
        self.rest = nn.ModuleList(
            nn.Sequential(
                nn.Linear(settings.hyper_hidden, HYPER_BOTTLENECK),
                nn.Sigmoid(),
                nn.Linear(HYPER_BOTTLENECK, settings.embedding),
            )
            for _ in range(2)
        )

    def forward(self, x: Tensor, graph: Tensor) -> Tensor:
        """(filter, batch, station, embedding)."""
        hidden = self.first(torch.cat([x, *mix_hop(x, graph, self.hops)], dim=-1)).sigmoid()
        halves = hidden.chunk(2, dim=-1)
        return torch.stack([rest(half) for rest, half in zip(self.rest, halves, strict=True)])


def dynamic_adjacency(embeddings: Tensor, filters: Tensor) -> Tensor:
    """ReLU(tanh(α·(DE₁·DE₂ᵀ − DE₂·DE₁ᵀ))) + I, where DE = tanh(α·filter ⊙ E)."""
    first, second = (SATURATION * filters * embeddings[:, None]).tanh()
    similarity = first @ second.mT
    identity = torch.eye(similarity.shape[-1], device=similarity.device)
    return (SATURATION * (similarity - similarity.mT)).tanh().relu() + identity


class Cell(nn.Module):
    """Generates a graph from the input and the state, then takes one GRU step on it."""

    def __init__(self, channels: int, settings: DgcrnSettings) -> None:
        super().__init__()
        width = channels + HOUR_FEATURES + settings.hidden
        self.hyper = nn.ModuleList(HyperNetwork(width, settings) for _ in range(2))
        self.gates = MixHopConvolution(width, 2 * settings.hidden, settings.hops)
        self.candidate = MixHopConvolution(width, settings.hidden, settings.hops)

    def forward(
        self, values: Tensor, calendar: Tensor, h: Tensor, embeddings: Tensor, static: Tensor
    ) -> Tensor:
        hour = repeat(calendar[:, :HOUR_FEATURES], "b c -> b n c", n=h.shape[1])
        x = torch.cat([values, hour], dim=-1)
        seen = torch.cat([x, h], dim=-1)
        filters = self.hyper[0](seen, static[0]) + self.hyper[1](seen, static[1])
        dynamic = dynamic_adjacency(embeddings, filters)
        graphs = [
            fixed.add(row_normalised(moving), alpha=PROPAGATED)
            for fixed, moving in zip(static, (dynamic, dynamic.mT), strict=True)
        ]
        return graph_gru_step(
            x, h, lambda z: self.gates(z, graphs), lambda z: self.candidate(z, graphs)
        )


class DgcrnNetwork(nn.Module):
    static: Tensor

    def __init__(self, settings: DgcrnSettings, adjacency: np.ndarray) -> None:
        super().__init__()
        self.hidden = settings.hidden
        directions = row_normalised(torch.tensor(np.stack([adjacency, adjacency.T])))
        self.register_buffer("static", PROPAGATED * directions, persistent=False)
        self.embeddings = nn.Parameter(torch.randn(2, len(adjacency), settings.embedding))
        self.encoder = Cell(settings.channels, settings)
        self.decoder = Cell(1, settings)
        self.head = nn.Linear(settings.hidden, 1)

    def forward(self, inputs: Inputs[Tensor], taught: Tensor | None = None) -> Tensor:
        """`taught` is (batch, lead, station) truth to feed back, NaN where the forecast is fed.

        Only as many leads as it holds are forecast.
        """
        past = inputs.past["recent"]
        batch, _, stations, _ = past.readings.shape
        static = self.static[:, None].expand(-1, batch, -1, -1).contiguous()
        h = past.readings.new_zeros(batch, stations, self.hidden)
        for values, calendar in zip(past.readings.unbind(1), past.calendar.unbind(1), strict=True):
            h = self.encoder(values, calendar, h, self.embeddings, static)

        fed, forecasts = h.new_zeros(batch, stations), []
        for lead in range((inputs.calendar if taught is None else taught).shape[1]):
            h = self.decoder(fed[..., None], inputs.calendar[:, lead], h, self.embeddings, static)
            fed = self.head(h)[..., 0]
            forecasts.append(fed)
            if taught is not None:
                fed = torch.where(taught[:, lead].isnan(), fed, taught[:, lead])
        return torch.stack(forecasts, dim=1)


class Dgcrn(PollutantForecaster[DgcrnSettings]):
    """Li et al., "Dynamic Graph Convolutional Recurrent Network for Traffic Prediction: Benchmark
    and Solution", ACM Transactions on Knowledge Discovery from Data 17(1), 2023.
    """

    settings_type = DgcrnSettings
    is_launch_bound = True
    budgets: ClassVar[Mapping[Budget, Overrides]] = {
        "quick": {"hidden": 8, "embedding": 8, "training": {"batch_size": 8}},
        "paper": {
            "hidden": 64,
            "embedding": 40,
            "curriculum": 0.8,
            "teacher_forcing": 0.4,
            "training": {
                "learning_rate": 1e-3,
                "weight_decay": 1e-4,
                "clip_norm": 5.0,
                "batch_size": 64,
                "patience": 100,
            },
        },
    }

    def build(self) -> nn.Module:
        adjacency = self.context.graphs.directed_matrix(self.settings.sigma_km)
        return DgcrnNetwork(self.settings, adjacency)

    def values_per_window(self) -> float:
        settings, task, stations = self.settings, self.context.task, len(self.context.stations)
        per_station = (10 + 10 * settings.hops) * (settings.hidden + 4) + 6 * settings.embedding
        return (task.history + task.horizon) * stations * (per_station + 5 * stations)

    def fixed_values(self) -> float:
        return 7 * len(self.context.stations) ** 2

    def loss(self, inputs: Inputs[Tensor], targets: Tensor, done: float) -> Tensor:
        """The loss over the leads that the curriculum has reached, with scheduled sampling."""
        targets = targets[:, : self.leads_trained(done)]
        is_taught = torch.rand(targets.shape[1], 1, device=targets.device) < self.share_taught(done)
        truth = self.module.to_standard(targets[..., None])[..., 0]
        taught = torch.where(is_taught & ~targets.isnan(), truth, torch.nan)
        return self.replay(self.forecast_loss, inputs, targets, taught)

    def leads_trained(self, done: float) -> int:
        horizon, until = self.context.task.horizon, self.settings.curriculum
        return horizon if done >= until else 1 + int((horizon - 1) * done / until)

    def share_taught(self, done: float) -> float:
        """The chance that a lead's truth is fed back: an inverse sigmoid, from near 1 to 0."""
        if not self.settings.teacher_forcing:
            return 0.0
        return (
            1 - math.tanh(SAMPLING_STEEPNESS * (done / self.settings.teacher_forcing - 1) / 2)
        ) / 2
