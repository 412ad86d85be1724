"""One token per time step, holding every station, as Informer and Autoformer read a network."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import pad

from air_pipeline.models.contract import Context
from air_pipeline.models.layers.sized import WEIGHT_COPIES
from air_pipeline.models.layers.time_convolution import TimeConvolution
from air_pipeline.models.layers.transformer import TransformerSettings
from air_pipeline.networks.task import Task
from air_pipeline.windows.inputs import Inputs


class StepTokenSettings(TransformerSettings):
    encoder_layers: PositiveInt = 2
    decoder_layers: PositiveInt = 1


class StepEmbedding(nn.Module):
    """A convolution of the values, plus the calendar, plus the position if `positions` is given."""

    position: Tensor

    def __init__(
        self, variables: int, settings: TransformerSettings, positions: int | None
    ) -> None:
        super().__init__()
        self.values = TimeConvolution(variables, settings.width, circular=True, bias=False)
        self.calendar = nn.Linear(6, settings.width, bias=False)
        self.dropout = nn.Dropout(settings.dropout)
        position = _sinusoids(positions, settings.width) if positions else torch.zeros(())
        self.register_buffer("position", position, persistent=False)

    def forward(self, values: Tensor, calendar: Tensor) -> Tensor:
        """From (batch, time, variable) to (batch, time, width)."""
        return self.dropout(self.values(values) + self.calendar(calendar) + self.position)


def decoder_steps(task: Task) -> int:
    """The decoder starts with the later half of the history, and goes on to the horizon."""
    return (task.history + 1) // 2 + task.horizon


class StepTokens(nn.Module):
    """The embeddings of the encoder's sequence and of the decoder's."""

    def __init__(self, settings: StepTokenSettings, context: Context, positional: bool) -> None:
        super().__init__()
        variables = len(context.stations) * settings.channels
        history, decoded = context.task.history, decoder_steps(context.task)
        self.past = StepEmbedding(variables, settings, history if positional else None)
        self.start = StepEmbedding(variables, settings, decoded if positional else None)
        self.start_steps = decoded - context.task.horizon

    def for_encoder(self, inputs: Inputs[Tensor]) -> Tensor:
        past = inputs.past["recent"]
        return self.past(past.readings.flatten(2), past.calendar)

    def for_decoder(self, inputs: Inputs[Tensor], values: Tensor) -> Tensor:
        """The latest of the (batch, time, variable) `values`, then a zero for every lead."""
        start = slice(-self.start_steps, None)
        calendar = torch.cat([inputs.past["recent"].calendar[:, start], inputs.calendar], dim=1)
        return self.start(pad(values[:, start], (0, 0, 0, inputs.calendar.shape[1])), calendar)


def token_values(settings: StepTokenSettings, context: Context) -> float:
    """About how many numbers one training window keeps for the backward pass."""
    history, decoded = context.task.history, decoder_steps(context.task)
    tokens = settings.encoder_layers * history + settings.decoder_layers * decoded
    embedded = 3 * (history + decoded) * len(context.stations) * settings.channels
    return embedded + tokens * (16 * settings.width + 3 * settings.feed_forward)


def token_weights(settings: StepTokenSettings, context: Context) -> float:
    """The weights that read or write each station, with the copies that training keeps."""
    per_station = settings.width * (6 * settings.channels + 1 + 3 * settings.decoder_layers)
    return WEIGHT_COPIES * per_station * len(context.stations)


def _sinusoids(steps: int, width: int) -> Tensor:
    channel = torch.arange(width)
    angle = torch.arange(steps)[:, None] / 10_000 ** (channel // 2 * 2 / width)
    return torch.where(channel % 2 == 0, angle.sin(), angle.cos())
