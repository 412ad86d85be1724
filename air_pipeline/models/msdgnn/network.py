"""Blocks, the branches that stack them, and the fusion of the branches."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from einops import rearrange
from torch import Tensor, nn

from air_pipeline.models.layers.adjacency import row_normalised
from air_pipeline.models.layers.chebyshev import (
    ChebyshevConvolution,
    chebyshev_terms,
    scaled_laplacian,
)
from air_pipeline.models.layers.time_convolution import TimeConvolution
from air_pipeline.models.msdgnn.attention import SpatioTemporalAttention, StationAttention
from air_pipeline.models.msdgnn.graph import HybridGraph
from air_pipeline.models.msdgnn.grouping import Assignment, StationGrouping
from air_pipeline.models.msdgnn.settings import MsdgnnSettings
from air_pipeline.windows.inputs import Inputs, Segment


@dataclass(frozen=True)
class Structure:
    """How the stations relate. Every block of every branch shares it."""

    terms: Tensor  # (term, station, station) Chebyshev polynomials of the graph
    neighbours: Tensor  # (station, station) averages over geographical neighbours
    assignment: Tensor | None  # (station, group)


class Block(nn.Module):
    def __init__(self, settings: MsdgnnSettings, stations: int, steps: int, channels: int) -> None:
        super().__init__()
        hidden, filters = settings.hidden, settings.filters
        self.across_stations = (
            StationAttention(channels, hidden, settings.heads)
            if settings.multi_head_attention
            else nn.Identity()
        )
        self.attention = SpatioTemporalAttention(stations, steps, channels)
        self.grouping = (
            StationGrouping(channels, hidden, settings.layers, settings.calendar)
            if settings.grouping
            else None
        )
        self.over_graph = ChebyshevConvolution(
            hidden if settings.grouping else channels, filters, settings.chebyshev_terms
        )
        self.over_time = TimeConvolution(filters, filters)
        self.residual = nn.Linear(channels, filters, bias=False)
        self.norm = nn.LayerNorm(filters)

    def forward(self, x: Tensor, calendar: Tensor, structure: Structure) -> Tensor:
        z = self.across_stations(x.transpose(0, 1).contiguous())
        modulated = structure.terms * self.attention(z)[:, None]  # T_k ⊙ S_att
        if self.grouping is not None:
            z = self.grouping(z, calendar, structure.assignment, structure.neighbours)
        z = self.over_graph(z.transpose(0, 1), modulated).relu()
        return self.norm((self.over_time(z) + self.residual(x)).relu_())


class Branch(nn.Module):
    """From one segment to a (batch, station, lead) forecast."""

    def __init__(self, settings: MsdgnnSettings, stations: int, steps: int, horizon: int) -> None:
        super().__init__()
        widths = [settings.channels] + [settings.filters] * (settings.blocks - 1)
        self.blocks = nn.ModuleList(Block(settings, stations, steps, width) for width in widths)
        self.projection = nn.Linear(steps * settings.filters, horizon)

    def forward(self, segment: Segment[Tensor], structure: Structure) -> Tensor:
        x = rearrange(segment.readings, "b t n c -> b n t c").contiguous()
        for block in self.blocks:
            x = block(x, segment.calendar, structure)
        return self.projection(x.flatten(2))


class MsdgnnNetwork(nn.Module):
    geographical: Tensor

    def __init__(
        self,
        settings: MsdgnnSettings,
        geographical: np.ndarray,
        segment_steps: Mapping[str, int],
        horizon: int,
    ) -> None:
        super().__init__()
        stations = len(geographical)
        self.terms = settings.chebyshev_terms
        self.register_buffer("geographical", torch.tensor(geographical), persistent=False)
        self.graph = (
            HybridGraph(stations, settings.embedding) if settings.adaptive_graph else nn.Identity()
        )
        self.assignment = (
            Assignment(stations, settings.groups, settings.assignment_rate)
            if settings.grouping
            else None
        )
        self.branches = nn.ModuleDict(
            {name: Branch(settings, stations, n, horizon) for name, n in segment_steps.items()}
        )
        weights = [1.0 if name == "recent" else settings.periodic_start for name in self.branches]
        self.fusion = nn.Parameter(
            torch.tensor(weights).view(-1, 1, 1, 1).repeat(1, 1, stations, horizon)
        )

    def forward(self, inputs: Inputs[Tensor]) -> Tensor:
        structure = self.structure()
        forecasts = [branch(inputs.past[name], structure) for name, branch in self.branches.items()]
        fused = (self.fusion * torch.stack(forecasts)).sum(dim=0)  # Σ W ⊙ Ŷ
        return rearrange(fused, "b n lead -> b lead n")

    def structure(self) -> Structure:
        return Structure(
            terms=chebyshev_terms(scaled_laplacian(self.graph(self.geographical)), self.terms),
            neighbours=row_normalised(self.geographical),
            assignment=None if self.assignment is None else self.assignment(),
        )
