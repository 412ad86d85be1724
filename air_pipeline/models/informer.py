"""Informer: ProbSparse attention, distilling, a one-pass decoder. See docs/models/informer.md."""

import math
from collections.abc import Mapping
from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import elu, max_pool1d, scaled_dot_product_attention

from air_pipeline.models.contract import Context, Overrides
from air_pipeline.models.layers.attention import Attention, attention_to
from air_pipeline.models.layers.pollutants import PollutantForecaster
from air_pipeline.models.layers.step_tokens import (
    StepTokens,
    StepTokenSettings,
    decoder_steps,
    token_values,
    token_weights,
)
from air_pipeline.models.layers.time_convolution import TimeConvolution
from air_pipeline.models.layers.transformer import AddAndNorm, AttentionBlock, MultiHeadSettings
from air_pipeline.networks.task import Budget
from air_pipeline.training.precision import widened
from air_pipeline.windows.inputs import Inputs


class InformerSettings(StepTokenSettings, MultiHeadSettings):
    factor: PositiveInt = 5  # c: of L steps, c·⌈ln L⌉ keys are sampled and as many queries attend


class ProbSparseAttention(Attention):
    """Self-attention in which only the queries furthest from uniform attend.

    Training draws the keys that measure this anew each time. Forecasting uses one saved draw.
    """

    sample: Tensor  # (query, sampled key)

    def __init__(self, steps: int, settings: InformerSettings, causal: bool = False) -> None:
        super().__init__(settings.width, settings.heads)
        self.causal = causal
        self.active = max(1, min(steps, settings.factor * math.ceil(math.log(steps))))
        self.register_buffer("sample", torch.randint(steps, (steps, self.active)))

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        top = self.sparsity(q, k).topk(self.active).indices[..., None]
        visible = torch.arange(k.shape[2], device=k.device) <= top if self.causal else None
        rows = top.expand(-1, -1, -1, q.shape[-1])
        attended = scaled_dot_product_attention(q.gather(2, rows), k, v, visible)
        v = widened(v)
        lazy = v.cumsum(dim=2) if self.causal else v.mean(dim=2, keepdim=True).expand_as(v)
        return lazy.scatter(2, rows, widened(attended))

    @torch.no_grad()
    def sparsity(self, q: Tensor, k: Tensor) -> Tensor:
        """M(q, K): the largest score less the mean, counting keys outside the sample as 0."""
        steps = k.shape[2]
        sample = torch.randint_like(self.sample, steps) if self.training else self.sample
        scores = (q @ k.mT).gather(-1, sample.expand(*q.shape[:2], -1, -1))
        return scores.amax(dim=-1) - scores.sum(dim=-1) / steps


class Distilling(nn.Module):
    """MaxPool(ELU(Conv(x))), which halves the steps."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = TimeConvolution(width, width, circular=True)

    def forward(self, x: Tensor) -> Tensor:
        return max_pool1d(elu(self.convolution(x).mT), 3, stride=2, padding=1).mT


class EncoderLayer(nn.Module):
    def __init__(self, steps: int, settings: InformerSettings, distil: bool) -> None:
        super().__init__()
        self.block = AttentionBlock(ProbSparseAttention(steps, settings), settings)
        self.distil = Distilling(settings.width) if distil else nn.Identity()
        self.steps_out = math.ceil(steps / 2) if distil else steps

    def forward(self, x: Tensor) -> Tensor:
        return self.distil(self.block(x, x))


class DecoderLayer(nn.Module):
    def __init__(self, steps: int, encoded_steps: int, settings: InformerSettings) -> None:
        super().__init__()
        across = attention_to(encoded_steps, settings.width, settings.heads, settings.dropout)
        self.within = AddAndNorm(ProbSparseAttention(steps, settings, causal=True), settings)
        self.across = AttentionBlock(across, settings)

    def forward(self, x: Tensor, encoded: Tensor) -> Tensor:
        return self.across(self.within(x, x), encoded)


class InformerNetwork(nn.Module):
    def __init__(self, settings: InformerSettings, context: Context) -> None:
        super().__init__()
        self.horizon, history = context.task.horizon, context.task.history
        stations, decoded = len(context.stations), decoder_steps(context.task)
        self.tokens = StepTokens(settings, context, positional=True)
        self.encoder, steps = nn.Sequential(), history
        for remaining in reversed(range(settings.encoder_layers)):
            layer = EncoderLayer(steps, settings, distil=remaining > 0 and steps > 1)
            self.encoder.append(layer)
            steps = layer.steps_out
        self.encoder.append(nn.LayerNorm(settings.width))
        self.decoder = nn.ModuleList(
            DecoderLayer(decoded, steps, settings) for _ in range(settings.decoder_layers)
        )
        self.head = nn.Sequential(nn.LayerNorm(settings.width), nn.Linear(settings.width, stations))

    def forward(self, inputs: Inputs[Tensor]) -> Tensor:
        encoded = self.encoder(self.tokens.for_encoder(inputs))
        x = self.tokens.for_decoder(inputs, inputs.past["recent"].readings.flatten(2))
        for layer in self.decoder:
            x = layer(x, encoded)
        return self.head(x[:, -self.horizon :])


class Informer(PollutantForecaster[InformerSettings]):
    """Zhou et al., "Informer: Beyond Efficient Transformer for Long Sequence Time-Series
    Forecasting", AAAI 2021.
    """

    settings_type = InformerSettings
    suits_mixed_precision = True
    budgets: ClassVar[Mapping[Budget, Overrides]] = {
        "quick": {"width": 16, "feed_forward": 32},
        "paper": {
            "width": 512,
            "feed_forward": 2048,
            "heads": 8,
            "training": {"loss": "mse", "learning_rate": 1e-4, "rounds": 6, "patience": 3},
        },
    }

    def build(self) -> nn.Module:
        return InformerNetwork(self.settings, self.context)

    def values_per_window(self) -> float:
        return token_values(self.settings, self.context)

    def fixed_values(self) -> float:
        return token_weights(self.settings, self.context)
