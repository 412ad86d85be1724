"""plume behind the model contract: how it is trained, and how its members are combined."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from air_pipeline.models.contract import QUANTILES, Context, Forecast, Overrides
from air_pipeline.models.neural import NeuralForecaster
from air_pipeline.models.plume.features import segments
from air_pipeline.models.plume.network import Distribution, PlumeNetwork
from air_pipeline.models.plume.regions import Regions
from air_pipeline.models.plume.settings import PlumeSettings
from air_pipeline.models.weather_mix import with_mixed_weather
from air_pipeline.networks.task import Budget
from air_pipeline.training.losses import masked_mae, masked_pinball
from air_pipeline.training.recipe import Recipe
from air_pipeline.windows.days import weighted_days
from air_pipeline.windows.inputs import Inputs, Needs
from air_pipeline.windows.windows import Windows

SPREAD_STATIONS = 3  # of each window's stations that the outer quantiles are learned from
SPREAD_WEIGHT = 0.3
FEWEST_STEPS = 40


class Plume(NeuralForecaster[PlumeSettings]):
    """This project's own model. docs/models/plume.md describes it."""

    settings_type = PlumeSettings
    takes_new_stations = True
    wants_calibration = True
    is_launch_bound = True
    budgets: ClassVar[Mapping[Budget, Overrides]] = {
        "quick": {"members": 2, "training": {"steps_per_round": 40}},
        "paper": PlumeSettings().model_dump(),  # it has no published settings but its defaults
    }

    def __init__(self, settings: PlumeSettings, context: Context, seed: int) -> None:
        super().__init__(settings, context, seed)
        self.regions = Regions.of(context.graphs.coordinates)
        self.places_km = self.to_device(self.regions.places_km)
        self.levels = self.to_device(np.array(QUANTILES, np.float32))

    def build(self) -> nn.Module:
        self.network = PlumeNetwork(self.settings, self.context)
        return self.network

    @property
    def needs(self) -> Needs:
        weather = bool(self.network.read.channels)
        # The emission level needs the week's means to be close.
        wanted = segments(self.context.task, every_6_h=self.settings.emissions)
        if not self.settings.week:
            del wanted["week"]
        return Needs(wanted, self.settings.co_pollutants, weather, weather, chunk_factor=6)

    def recipe_for(self, training: Windows[np.ndarray]) -> Recipe:
        """Fewer steps on a short record, whose few episodes would be learned by heart.

        Further regions add episodes, but fewer than as many further days would.
        """
        recipe, regions = self.settings.training, len(self.regions.members)
        days = len(training) / self.context.task.steps_per_day * regions**0.5
        most = max(round(self.settings.training_steps_per_day * days), FEWEST_STEPS)
        steps = min(recipe.steps_in_round(len(training)), most)
        return recipe.model_copy(update={"steps_per_round": steps})

    def batch_loss(self, examples: Windows[Tensor], issues: np.ndarray, done: float) -> Tensor:
        """Each window brings a few stations of one region, so a step costs the same anywhere."""
        rng = self.batch_rng(issues, done)
        stations = self.regions.sample(rng, len(issues), self.settings.sampled_stations)
        inputs, targets = examples.inputs(issues, stations), examples.targets(issues, stations)
        if self.settings.level_jitter:
            inputs, targets = _rescaled(inputs, targets, self.settings.level_jitter)
        if self.needs.future_weather:
            inputs = with_mixed_weather(inputs, self.context, rng, self.settings.degraded_training)
        prior = self.network.prior() * self.context.task.steps_per_day / len(examples)
        places_km = self.places_km[self.to_device(stations)]
        return self.replay(self._region_loss, inputs, targets, places_km) + prior

    def _region_loss(self, inputs: Inputs[Tensor], targets: Tensor, places_km: Tensor) -> Tensor:
        steps, days = self.network(self.module.standardise(inputs), places_km)

        today = inputs.past["recent"].readings[:, -self.context.task.steps_per_day :, :, 0]
        day_targets = weighted_days(
            self.network.days[inputs.hour[:, 0]], torch.cat([today, targets], 1)
        )
        power = self.settings.loss_power
        median = masked_mae(
            (power * steps.median).exp(), self._logs(targets).mul(power).exp()[None]
        )
        few = slice(SPREAD_STATIONS)
        spread = self._pinball(steps.median[..., few].detach(), steps.spreads, targets[..., few])
        daily = self._pinball(days.median, days.spreads, day_targets)
        return median / power + SPREAD_WEIGHT * (spread + daily)

    def point_forecast(self, inputs: Inputs[Tensor]) -> Tensor:
        return self._quantiles(inputs)[0][..., QUANTILES.index(0.5)]

    @torch.no_grad()
    def predict(self, inputs: Inputs[np.ndarray]) -> Forecast:
        self.module.eval()
        steps, days = (q.cpu().numpy() for q in self._quantiles(inputs.map(self.to_device)))
        return Forecast(steps[..., QUANTILES.index(0.5)], steps, days)

    def _quantiles(self, inputs: Inputs[Tensor]) -> list[Tensor]:
        """(batch, lead, station, quantile) and (batch, day, station, quantile), in µg/m³."""
        inputs = self.module.standardise(inputs)
        batch, count = inputs.latest.shape
        lengths = (self.context.task.horizon, self.network.days.shape[1])
        logs = [inputs.latest.new_empty(batch, length, count, len(QUANTILES)) for length in lengths]
        for table in self.regions.by_size():
            places = self.places_km[table].repeat(batch, 1, 1)
            for result, part in zip(
                logs, self.network(inputs.by_region(table), places), strict=True
            ):
                mean = _ensemble(part).unflatten(0, (batch, len(table)))
                result[:, :, table] = mean.transpose(1, 2)
        return [self.module.to_concentration(result / self.network.log_std) for result in logs]

    def _logs(self, pm25: Tensor) -> Tensor:
        return (pm25 + self.module.log_offset[0]).log() - self.module.log_mean[0]

    def _pinball(self, median: Tensor, spreads: Tensor, targets: Tensor) -> Tensor:
        quantiles = median[..., None] + spreads[..., None, :]
        return masked_pinball(quantiles, self._logs(targets)[None, ..., None], self.levels)


def _ensemble(members: Distribution) -> Tensor:
    return members.median.mean(dim=0)[..., None] + members.spreads.mean(dim=0)[..., None, :]


def _rescaled(
    inputs: Inputs[Tensor], targets: Tensor, jitter: float
) -> tuple[Inputs[Tensor], Tensor]:
    """The same windows in a dirtier or a cleaner year."""
    factor = (jitter * torch.randn(len(targets), 1, 1, device=targets.device)).exp()
    past = {
        name: replace(segment, readings=segment.readings * factor[..., None])
        for name, segment in inputs.past.items()
    }
    return replace(inputs, past=past, latest=inputs.latest * factor[:, 0]), targets * factor
