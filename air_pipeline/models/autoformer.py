"""Autoformer: series decomposition and auto-correlation. See docs/models/autoformer.md.

A bias is constant in time, so a decomposition or a softmax over delays would remove it. Only the
output layer has one.
"""

import math
from collections.abc import Mapping
from typing import ClassVar

import torch
from pydantic import PositiveInt, field_validator
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from air_pipeline.models.contract import Context, Overrides
from air_pipeline.models.layers.pollutants import PollutantForecaster
from air_pipeline.models.layers.step_tokens import (
    StepTokens,
    StepTokenSettings,
    decoder_steps,
    token_values,
    token_weights,
)
from air_pipeline.models.layers.time_convolution import TimeConvolution
from air_pipeline.models.layers.transformer import feed_forward
from air_pipeline.networks.task import Budget
from air_pipeline.training.precision import mixed_precision, widened
from air_pipeline.windows.inputs import Inputs


class AutoformerSettings(StepTokenSettings):
    factor: PositiveInt = 3  # c: of L delays, ⌊c·ln L⌋ are kept
    moving_average: PositiveInt = 25  # steps

    @field_validator("moving_average")
    @classmethod
    def _is_centred(cls, steps: int) -> int:
        if steps < 3 or steps % 2 == 0:
            raise ValueError("must be odd and at least 3")
        return steps


class Decomposition(nn.Module):
    """Splits (batch, time, channel) into its seasonal part and its trend, a moving average."""

    average: Tensor  # (time, time), with the first and last step repeated as padding

    def __init__(self, steps: int, window: int) -> None:
        super().__init__()
        read = torch.arange(steps)[:, None] + torch.arange(window) - window // 2
        average = one_hot(read.clamp(0, steps - 1), steps).sum(dim=1) / window
        self.register_buffer("average", average, persistent=False)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        with mixed_precision(x.device, enabled=False):  # rounded weights would not sum to one
            trend = torch.bmm(self.average.expand(len(x), -1, -1), widened(x))
        return x - trend, trend


class AutoCorrelation(nn.Module):
    """Sums the values rolled by the delays at which queries and keys agree most.

    Each window chooses its own delays, from the correlation averaged over channels.
    """

    def __init__(self, width: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.query = nn.Linear(width, width, bias=False)
        self.key_and_value = nn.Linear(width, 2 * width, bias=False)
        self.output = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, source: Tensor) -> Tensor:
        steps = x.shape[1]
        resized = pad(self.key_and_value(source), (0, 0, 0, steps - source.shape[1]))
        q, (k, v) = widened(self.query(x)), widened(resized).chunk(2, dim=-1)
        spectrum = torch.fft.rfft(q, dim=1) * torch.fft.rfft(k, dim=1).conj()
        correlation = torch.fft.irfft(spectrum.mean(dim=-1), n=steps)  # (batch, delay)

        best = correlation.topk(max(1, min(steps, int(self.factor * math.log(steps)))))
        weights = torch.zeros_like(correlation).scatter(1, best.indices, best.values.softmax(dim=1))
        time = torch.arange(steps, device=x.device)
        rolls = weights[:, (time - time[:, None]) % steps]  # all the rolls, as one circulant matrix
        return self.output(rolls @ v)


class AddAndDecompose(nn.Module):
    """The seasonal part and the trend of x + sublayer(x, ...)."""

    def __init__(self, sublayer: nn.Module, steps: int, settings: AutoformerSettings) -> None:
        super().__init__()
        self.sublayer = sublayer
        self.dropout = nn.Dropout(settings.dropout)
        self.decompose = Decomposition(steps, settings.moving_average)

    def forward(self, x: Tensor, *others: Tensor) -> tuple[Tensor, Tensor]:
        return self.decompose(x + self.dropout(self.sublayer(x, *others)))


def _correlating(steps: int, settings: AutoformerSettings) -> AddAndDecompose:
    return AddAndDecompose(AutoCorrelation(settings.width, settings.factor), steps, settings)


def _feeding_forward(steps: int, settings: AutoformerSettings) -> AddAndDecompose:
    mlp = feed_forward(settings.width, settings.feed_forward, settings.dropout, bias=False)
    return AddAndDecompose(mlp, steps, settings)


class SeasonalNorm(nn.LayerNorm):
    """Layer norm, less its mean over time, so that a seasonal part stays one."""

    def __init__(self, width: int) -> None:
        super().__init__(width, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        normalised = super().forward(input)
        return normalised - normalised.mean(dim=1, keepdim=True)


class EncoderLayer(nn.Module):
    """Keeps the seasonal part and drops the trend."""

    def __init__(self, steps: int, settings: AutoformerSettings) -> None:
        super().__init__()
        self.within = _correlating(steps, settings)
        self.feed_forward = _feeding_forward(steps, settings)

    def forward(self, x: Tensor) -> Tensor:
        x, _ = self.within(x, x)
        return self.feed_forward(x)[0]


class DecoderLayer(nn.Module):
    """Returns the seasonal part, and what it adds to each station's trend."""

    def __init__(self, steps: int, stations: int, settings: AutoformerSettings) -> None:
        super().__init__()
        self.within = _correlating(steps, settings)
        self.across = _correlating(steps, settings)
        self.feed_forward = _feeding_forward(steps, settings)
        self.to_trend = TimeConvolution(settings.width, stations, circular=True, bias=False)

    def forward(self, x: Tensor, encoded: Tensor) -> tuple[Tensor, Tensor]:
        x, first = self.within(x, x)
        x, second = self.across(x, encoded)
        x, third = self.feed_forward(x)
        return x, self.to_trend(first + second + third)


class AutoformerNetwork(nn.Module):
    def __init__(self, settings: AutoformerSettings, context: Context) -> None:
        super().__init__()
        self.horizon, history = context.task.horizon, context.task.history
        stations, decoded = len(context.stations), decoder_steps(context.task)
        self.tokens = StepTokens(settings, context, positional=False)
        self.decompose = Decomposition(history, settings.moving_average)
        self.encoder = nn.Sequential(
            *(EncoderLayer(history, settings) for _ in range(settings.encoder_layers)),
            SeasonalNorm(settings.width),
        )
        self.decoder = nn.ModuleList(
            DecoderLayer(decoded, stations, settings) for _ in range(settings.decoder_layers)
        )
        self.head = nn.Sequential(SeasonalNorm(settings.width), nn.Linear(settings.width, stations))

    def forward(self, inputs: Inputs[Tensor]) -> Tensor:
        readings = inputs.past["recent"].readings
        encoded = self.encoder(self.tokens.for_encoder(inputs))
        seasonal, _ = self.decompose(readings.flatten(2))
        x = self.tokens.for_decoder(inputs, seasonal)
        trend = readings[..., 0].mean(dim=1, keepdim=True)  # where every lead's trend starts
        for layer in self.decoder:
            x, more = layer(x, encoded)
            trend = trend + more
        return (self.head(x) + trend)[:, -self.horizon :]


class Autoformer(PollutantForecaster[AutoformerSettings]):
    """Wu et al., "Autoformer: Decomposition Transformers with Auto-Correlation for Long-Term
    Series Forecasting", NeurIPS 2021.
    """

    settings_type = AutoformerSettings
    suits_mixed_precision = True
    budgets: ClassVar[Mapping[Budget, Overrides]] = {
        "quick": {"width": 16, "feed_forward": 32},
        "paper": {
            "width": 512,
            "feed_forward": 2048,
            "factor": 1,
            "training": {"loss": "mse", "learning_rate": 1e-4, "rounds": 10, "patience": 3},
        },
    }

    def build(self) -> nn.Module:
        return AutoformerNetwork(self.settings, self.context)

    def values_per_window(self) -> float:
        return token_values(self.settings, self.context)

    def fixed_values(self) -> float:
        return token_weights(self.settings, self.context)
