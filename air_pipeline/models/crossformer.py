"""Crossformer, with each station as one dimension. See docs/models/crossformer.md.

Activations are (batch, station, segment, width).
"""

import math
from collections.abc import Mapping
from typing import ClassVar

import torch
from einops import rearrange, repeat
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from air_pipeline.models.contract import Overrides
from air_pipeline.models.layers.attention import attention_to
from air_pipeline.models.layers.pollutants import PollutantForecaster
from air_pipeline.models.layers.sized import WEIGHT_COPIES
from air_pipeline.models.layers.transformer import AttentionBlock, MultiHeadSettings
from air_pipeline.networks.task import Budget
from air_pipeline.windows.inputs import Inputs


class CrossformerSettings(MultiHeadSettings):
    width: PositiveInt = 32
    feed_forward: PositiveInt = 64
    dropout: float = Field(default=0.0, ge=0, lt=1)
    segment: PositiveInt = 6  # steps
    routers: int = Field(default=10, ge=2)
    layers: PositiveInt = 3  # of the encoder; the decoder has one more


def _attention_to(items: int, settings: CrossformerSettings) -> nn.Module:
    return attention_to(items, settings.width, settings.heads, settings.dropout)


class SegmentEmbedding(nn.Module):
    """DSW: a vector for each segment of each station. The first step pads the first segment."""

    def __init__(self, stations: int, segments: int, settings: CrossformerSettings) -> None:
        super().__init__()
        self.segment = settings.segment
        self.linear = nn.Linear(settings.segment * settings.channels, settings.width)
        self.position = nn.Parameter(torch.randn(stations, segments, settings.width))
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, readings: Tensor) -> Tensor:
        padding = readings[:, :1].expand(-1, -readings.shape[1] % self.segment, -1, -1)
        padded = torch.cat([padding, readings], dim=1)
        segments = rearrange(padded, "b (s t) n c -> b n s (t c)", t=self.segment)
        return self.norm(self.linear(segments) + self.position)


class TwoStageAttention(nn.Module):
    """Across each station's segments, then across stations by way of a few routers."""

    def __init__(self, stations: int, segments: int, settings: CrossformerSettings) -> None:
        super().__init__()
        self.across_time = AttentionBlock(_attention_to(segments, settings), settings)
        self.routers = nn.Parameter(torch.randn(segments, settings.routers, settings.width))
        self.gather = _attention_to(stations, settings)
        self.hand_out = AttentionBlock(_attention_to(settings.routers, settings), settings)

    def forward(self, x: Tensor) -> Tensor:
        batch, series = len(x), x.flatten(0, 1)
        x = rearrange(self.across_time(series, series), "(b n) s d -> (b s) n d", b=batch)
        gathered = self.gather(repeat(self.routers, "s r d -> (b s) r d", b=batch), x)
        return rearrange(self.hand_out(x, gathered), "(b s) n d -> b n s d", b=batch)


class SegmentMerging(nn.Module):
    """Joins neighbouring segments in pairs. An odd last one is paired with itself."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.merge = nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2] % 2:
            x = torch.cat([x, x[:, :, -1:]], dim=2)
        return self.merge(rearrange(x, "b n (s two) d -> b n s (two d)", two=2))


class DecoderLayer(nn.Module):
    """Reads one scale of the encoder, and returns its new state and that scale's forecast."""

    def __init__(
        self, stations: int, segments: int, encoded_segments: int, settings: CrossformerSettings
    ) -> None:
        super().__init__()
        self.within = TwoStageAttention(stations, segments, settings)
        across = _attention_to(encoded_segments, settings)
        self.across = AttentionBlock(across, settings, inner=settings.width)
        self.head = nn.Linear(settings.width, settings.segment)

    def forward(self, x: Tensor, encoded: Tensor) -> tuple[Tensor, Tensor]:
        x = self.across(self.within(x).flatten(0, 1), encoded.flatten(0, 1)).reshape(x.shape)
        return x, rearrange(self.head(x), "b n s t -> b (s t) n")


class CrossformerNetwork(nn.Module):
    def __init__(
        self, settings: CrossformerSettings, stations: int, history: int, horizon: int
    ) -> None:
        super().__init__()
        self.horizon = horizon
        past, ahead = (math.ceil(steps / settings.segment) for steps in (history, horizon))
        scales = [math.ceil(past / 2**layer) for layer in range(settings.layers)]
        self.embed = SegmentEmbedding(stations, past, settings)
        self.encoder = nn.ModuleList(
            nn.Sequential(
                SegmentMerging(settings.width) if layer else nn.Identity(),
                TwoStageAttention(stations, segments, settings),
            )
            for layer, segments in enumerate(scales)
        )
        self.queries = nn.Parameter(torch.randn(stations, ahead, settings.width))
        self.decoder = nn.ModuleList(
            DecoderLayer(stations, ahead, segments, settings) for segments in [past, *scales]
        )

    def forward(self, inputs: Inputs[Tensor]) -> Tensor:
        scales = [self.embed(inputs.past["recent"].readings)]
        for layer in self.encoder:
            scales.append(layer(scales[-1]))
        x, forecasts = self.queries.expand(len(scales[0]), -1, -1, -1), []
        for layer, encoded in zip(self.decoder, scales, strict=True):
            x, forecast = layer(x, encoded)
            forecasts.append(forecast)
        return torch.stack(forecasts).sum(dim=0)[:, : self.horizon]


class Crossformer(PollutantForecaster[CrossformerSettings]):
    """Zhang and Yan, "Crossformer: Transformer Utilizing Cross-Dimension Dependency for
    Multivariate Time Series Forecasting", ICLR 2023.
    """

    settings_type = CrossformerSettings
    suits_mixed_precision = True
    budgets: ClassVar[Mapping[Budget, Overrides]] = {
        "quick": {"width": 16, "feed_forward": 32},
        "paper": {
            "width": 256,
            "feed_forward": 512,
            "dropout": 0.2,
            "training": {
                "loss": "mse",
                "learning_rate": 1e-4,
                "rounds": 20,
                "patience": 3,
            },
        },
    }

    def build(self) -> nn.Module:
        task, stations = self.context.task, len(self.context.stations)
        return CrossformerNetwork(self.settings, stations, task.history, task.horizon)

    def values_per_window(self) -> float:
        settings, task = self.settings, self.context.task
        segments = (
            2 * task.history + 1.5 * (settings.layers + 1) * task.horizon
        ) / settings.segment
        tokens = segments * (len(self.context.stations) + settings.routers / 4)
        return tokens * (18 * settings.width + 4 * settings.feed_forward)

    def fixed_values(self) -> float:
        settings, task = self.settings, self.context.task
        positions = len(self.context.stations) * (task.history + task.horizon) / settings.segment
        return WEIGHT_COPIES * positions * settings.width
