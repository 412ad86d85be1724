"""plume's network, for a batch of regions.

A recurrent cell follows a region's air through the coming weather, and sets the terms of each
station's mass balance: `c[t] = exp(-loss[t]) * c[t - 1] + gain[t]`. Concentrations here are
relative: (µg/m³ + offset) over its geometric mean in the training period.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu, pad, softplus

from air_pipeline.models.contract import QUANTILES, Context
from air_pipeline.models.plume.features import FeatureReader, Features
from air_pipeline.models.plume.members import MemberGru, MemberLinear, MemberReader
from air_pipeline.models.plume.settings import PlumeSettings
from air_pipeline.training.devices import constant
from air_pipeline.windows.days import day_weights
from air_pipeline.windows.inputs import Inputs

CELL_H = 3  # the cell's time step on hourly tasks
USUAL_LOSS_PER_H = 0.06
MAX_TOTAL_LOSS = 60.0  # over the horizon, which keeps exp() within single precision
MAX_LOG = 6.0
FADE_H = 8.0
PAST_SCALE = 0.25  # the past has many features and few episodes, so it is learned slowly
REGRESSION_FADES_H = (4.0, 16.0, 48.0)
EMISSION_FADES_H = (24.0, math.inf)
GAPS = len(QUANTILES) - 1
MEDIAN = QUANTILES.index(0.5)


@dataclass(frozen=True)
class Distribution:
    """Logs of relative concentration. A quantile is the median plus its spread."""

    median: Tensor  # (member, batch, lead or day, station)
    spreads: Tensor  # (member, batch, lead or day, quantile), rising through 0 at the median


class PlumeNetwork(nn.Module):
    days: Tensor
    age_h: Tensor

    def __init__(self, settings: PlumeSettings, context: Context) -> None:
        super().__init__()
        self.settings, self.task = settings, context.task
        self.log_std = float(context.scaler.log_std[0])
        self.read = FeatureReader(settings, context)
        self.register_buffer("days", torch.tensor(day_weights(self.task)), persistent=False)
        age_h = (torch.arange(self.task.horizon)[:, None] + 0.5) * self.task.step_h
        self.register_buffer("age_h", age_h, persistent=False)
        self.substeps = max(1, CELL_H // self.task.step_h)

        members, width, rank = settings.members, settings.width, settings.rank
        state, background, forcing, station = self.read.widths
        self.present = MemberReader(members, state, width, blind=0.3)
        self.background = MemberLinear(members, background, width)
        self.force = MemberReader(members, forcing, width, blind=0.25, spared=4)  # clock and flags
        self.cell = MemberGru(members, width)
        self.describe = nn.Sequential(
            MemberLinear(members, station, 2 * rank, gain=2),
            nn.GELU(),
            MemberLinear(members, 2 * rank, rank),
        )
        # Per step: loss, gain, mixing, the stations' shares of the last two, and the spreads.
        self.sizes = [1, 1, 1, rank, rank, GAPS, 1, GAPS]
        self.terms = MemberLinear(members, width, self.substeps * sum(self.sizes), gain=0.3)
        if settings.exact_weather:
            self.force_exact = MemberLinear(members, forcing, width, gain=0)
        if settings.regression:
            fades = len(REGRESSION_FADES_H) + 1
            self.regression = MemberReader(members, state, fades, blind=0.3, gain=0)
        if settings.emissions:
            self.emissions = MemberLinear(members, background, len(EMISSION_FADES_H), gain=0)

    def prior(self) -> Tensor:
        """A penalty on the weights that read the present, which a short record cannot support."""
        if not self.settings.regression:
            return self.age_h.new_zeros(())
        squares = self.regression.weight.square().sum() + 0.03 * self.present.weight.square().sum()
        return squares / self.settings.members

    def forward(
        self, inputs: Inputs[Tensor], places_km: Tensor
    ) -> tuple[Distribution, Distribution]:
        """The distribution of each step, and of each local day's mean."""
        features = self.read(inputs, places_km)
        terms = self._follow(features)
        loss, gain, mixing, gain_share, mixing_share, gaps, day_shift, day_gaps = terms
        if self.settings.emissions:
            gain = gain + self._emissions(features)
        if self.settings.regression:
            mixing = mixing + self._regression(features)

        stations = self.describe(features.stations[None]).transpose(-1, -2)
        median = self._balance(inputs.latest * self.log_std, loss, gain + gain_share @ stations)
        onset = -torch.expm1(-(self.age_h + self.task.step_h / 2) / self.settings.onset_h)
        mixed = 0.3 * onset * (mixing + mixing_share @ stations)
        median = (median + mixed).clamp(-MAX_LOG, MAX_LOG)

        today = inputs.past["recent"].readings[:, -self.task.steps_per_day :, :, 0] * self.log_std
        passed, coming = self.days[inputs.hour[:, 0]].split([today.shape[1], median.shape[2]], -1)
        day_mean = passed @ today.exp() + coming @ median.detach().exp()
        return (
            Distribution(median, _spreads(softplus(gaps - 1))),
            Distribution(
                day_mean.log() + coming @ day_shift, _spreads(coming @ softplus(day_gaps - 1))
            ),
        )

    def _follow(self, features: Features) -> tuple[Tensor, ...]:
        """Run the cell through the forcing. Each term is (member, batch, lead, size).

        The details of the present are added outside the cell and fade. Given to the cell, they
        identify each training episode, and it learns their outcomes by heart.
        """
        leads = features.forcing.shape[1]
        forcing = pad(features.forcing.mT, (0, -leads % self.substeps), mode="replicate")
        forcing = forcing.unflatten(-1, (-1, self.substeps)).mean(dim=-1).permute(2, 0, 1)
        states = self.cell(self._drive(forcing[None], features.background[None]))

        state = PAST_SCALE * features.state.expand(self.settings.members, -1, -1)
        present = self.present(dropout(state, self.settings.dropout, self.training)).tanh()
        age_h = torch.arange(len(forcing), device=state.device) * self.substeps * self.task.step_h
        states = states + torch.exp(-age_h / FADE_H)[:, None] * present[:, :, None]
        terms = self.terms(states).unflatten(-1, (self.substeps, -1)).flatten(2, 3)
        return terms[:, :, :leads].split(self.sizes, dim=-1)

    def _drive(self, forcing: Tensor, background: Tensor) -> Tensor:
        """The cell's input, (member, time, batch, width)."""
        known, is_forecast = forcing[..., -2:].split(1, dim=-1)
        drive = self.force(forcing)
        if self.settings.exact_weather:  # which deserves more trust than a forecast
            drive = drive + self.force_exact(forcing * (known - is_forecast) / 2)
        background = self.background(PAST_SCALE * background)[:, None]
        if self.settings.emissions:
            # Past weather also tells the season, which can mislead, so odd members go without.
            told = torch.arange(len(drive), device=drive.device) % 2 == 0
            background = background * (told[:, None, None, None] * known)
        return gelu(drive + background)

    def _emissions(self, features: Features) -> Tensor:
        """How much dirtier the last days were than their weather explains, as a log gain."""
        weights = self.emissions(2 * PAST_SCALE * features.background[None])
        return features.has_weather * (self._fades(EMISSION_FADES_H) @ weights[..., None])

    def _regression(self, features: Features) -> Tensor:
        """A log factor that is linear in the present, which foretells the weather a little.

        Where the weather is known there is nothing to foretell, and only a quick fade is left.
        """
        fades, known = self._fades(REGRESSION_FADES_H), features.has_weather
        fades = torch.cat([fades * (1 - known), fades[:, :1] * known], dim=-1)
        return fades @ self.regression(PAST_SCALE * features.state[None])[..., None]

    def _fades(self, times_h: tuple[float, ...]) -> Tensor:
        return torch.exp(-self.age_h / constant(times_h, self.age_h.device))

    def _balance(self, latest: Tensor, loss: Tensor, log_gain: Tensor) -> Tensor:
        """The log of the mass balance at every lead, from the log of the latest reading."""
        step_h = self.task.step_h
        limit = MAX_TOTAL_LOSS / max(self.task.horizon_h, 72)
        start = math.log(USUAL_LOSS_PER_H / (limit - USUAL_LOSS_PER_H))
        lost = (step_h * limit * torch.sigmoid(2 * loss + start)).cumsum(dim=2)
        if not self.settings.mass_balance:  # a level, which the latest reading fades into
            return torch.lerp(2 * log_gain, latest[None, :, None], (-lost).exp())
        gain = -math.expm1(-USUAL_LOSS_PER_H * step_h) * (log_gain.clamp(max=MAX_LOG) + lost).exp()
        return (latest.exp()[None, :, None] + gain.cumsum(dim=2)).log() - lost


def _spreads(gaps: Tensor) -> Tensor:
    """From positive gaps between neighbouring quantiles, so that quantiles cannot cross."""
    spreads = pad(gaps.cumsum(dim=-1), (1, 0))
    return spreads - spreads[..., MEDIAN : MEDIAN + 1]
