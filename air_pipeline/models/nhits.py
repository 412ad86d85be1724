"""neuralforecast's NHITS network in this project's training loop. See docs/models/nhits.md."""

import logging
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import torch
from einops import rearrange, repeat
from pydantic import PositiveInt
from torch import Tensor, nn

from air_pipeline.models.contract import Context, Overrides
from air_pipeline.models.extras import import_extra
from air_pipeline.models.neural import NeuralForecaster, NeuralSettings
from air_pipeline.models.weather_mix import with_mixed_weather
from air_pipeline.networks.task import Budget
from air_pipeline.training.recipe import Recipe
from air_pipeline.variables import POLLUTANTS, WEATHER_CHANNELS
from air_pipeline.windows.inputs import Inputs, Needs
from air_pipeline.windows.windows import Windows

CLOCK = 4  # calendar columns of the hour and the weekday


class NhitsSettings(NeuralSettings):
    """The defaults are the library's: 1,000 steps of 1,024 station-windows, never cut short."""

    width: PositiveInt = 512
    sampled_stations: PositiveInt = 8  # per training window
    training: Recipe = Recipe(batch_size=128, rounds=10, steps_per_round=100, patience=10)


class NhitsNetwork(nn.Module):
    """Lays each station's inputs out as the library's window of one series."""

    channels: Tensor

    def __init__(self, width: int, context: Context, seed: int) -> None:
        super().__init__()
        weather = context.scaler.weather_channels
        channels = torch.tensor([WEATHER_CHANNELS.index(name) for name in weather])
        self.register_buffer("channels", channels, persistent=False)
        flags = ["has_weather"] if weather else []
        models = import_extra("neuralforecast.models", "nhits")
        logging.getLogger("lightning_fabric.utilities.seed").setLevel(logging.WARNING)
        self.nhits = models.NHITS(
            h=context.task.horizon,
            input_size=context.task.history,
            hist_exog_list=[*POLLUTANTS[1:], "observed"],
            futr_exog_list=[*(f"clock_{i}" for i in range(CLOCK)), *weather, *flags],
            stat_exog_list=["latest", *(["weather_is_forecast"] if weather else [])],
            mlp_units=3 * [[width, width]],
            random_seed=seed,
        )

    def forward(self, inputs: Inputs[Tensor]) -> Tensor:
        recent, (batch, stations) = inputs.past["recent"], inputs.latest.shape
        clock = torch.cat([recent.calendar, inputs.calendar], dim=1)[..., :CLOCK]
        known, static = [repeat(clock, "b t c -> b t n c", n=stations)], [inputs.latest]
        if len(self.channels):
            assert recent.weather is not None and inputs.weather is not None
            assert inputs.weather_is_forecast is not None
            weather = torch.cat([recent.weather, inputs.weather], dim=1)[..., self.channels]
            known += [weather.nan_to_num(), ~weather.isnan().all(dim=-1, keepdim=True)]
            has_weather = known[-1][:, -self.nhits.h :, :, 0].any(dim=1)
            static.append(inputs.weather_is_forecast[:, None] * has_weather)

        def by_station(*parts: Tensor) -> Tensor:
            return rearrange(torch.cat(parts, dim=-1), "b t n c -> (b n) t c")

        pm25 = by_station(recent.readings[..., :1])
        window = {
            "insample_y": pm25,
            "insample_mask": torch.ones_like(pm25),
            "hist_exog": by_station(recent.readings[..., 1:], recent.observed[..., :1]),
            "futr_exog": by_station(*known),
            "stat_exog": torch.stack(static, dim=-1).flatten(0, 1),
        }
        return rearrange(self.nhits(window), "(b n) lead 1 -> b lead n", b=batch)


class Nhits(NeuralForecaster[NhitsSettings]):
    """Challu et al., "NHITS: Neural Hierarchical Interpolation for Time Series Forecasting",
    AAAI 2023.
    """

    settings_type = NhitsSettings
    takes_new_stations = True
    suits_mixed_precision = True
    has_large_products = True
    budgets: ClassVar[Mapping[Budget, Overrides]] = {
        "quick": {"width": 64},
        "paper": NhitsSettings().model_dump(),
    }

    def build(self) -> nn.Module:
        return NhitsNetwork(self.settings.width, self.context, self.seed)

    @property
    def needs(self) -> Needs:
        weather = bool(self.context.scaler.weather_channels)
        return Needs.recent(
            self.context.task, co_pollutants=True, past_weather=weather, future_weather=weather
        )

    def batch_loss(self, examples: Windows[Tensor], issues: np.ndarray, done: float) -> Tensor:
        """Stations are drawn at random, so a step costs the same on any network."""
        rng = self.batch_rng(issues, done)
        shape = (len(issues), self.settings.sampled_stations)
        stations = rng.integers(len(self.context.stations), size=shape)
        inputs = examples.inputs(issues, stations)
        if self.needs.future_weather:
            inputs = with_mixed_weather(inputs, self.context, rng)
        return self.loss(inputs, examples.targets(issues, stations), done)
