"""What plume reads from one region's standardised inputs. Nothing here is learned.

A station is described by its place and its recent behaviour, never by its identity, so a station
that was added after training is forecast like any other.
"""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import pad

from air_pipeline.models.contract import Context
from air_pipeline.models.plume.settings import PlumeSettings
from air_pipeline.networks.task import Task
from air_pipeline.training.devices import constant
from air_pipeline.variables import POLLUTANTS, WEATHER_CHANNELS
from air_pipeline.windows.inputs import Inputs

BLOCK_EDGES_H = (0, 3, 6, 12, 24, 48)  # the past is read as means between these ages
WEEK_H = 168
PLACE_KM = 50.0
NEIGHBOURHOOD_KM = 20.0
# These vary far more over a year than over a few days. Their level would only tell the date, which
# a year of training data overfits, so only their changes are read, magnified.
SEASONAL = {"temperature": 3.0, "pressure": 2.0}
CLIP = 5.0
SMOOTHING_H = ((12.0, 0.0), (0.0, 12.0), (4.0, 4.0))  # how far each running mean looks back and on


@dataclass(frozen=True)
class Features:
    state: Tensor  # (batch, feature) the region at the issue time
    background: Tensor  # (batch, feature) its PM2.5 over the last days, and the weather that it had
    forcing: Tensor  # (batch, lead, feature) its weather and clock to come
    stations: Tensor  # (batch, station, feature)

    @property
    def has_weather(self) -> Tensor:
        """(batch, lead, 1) 1 where the weather to come is known, or 0."""
        return self.forcing[..., -2:-1]


def segments(task: Task, every_6_h: bool = False) -> dict[str, range]:
    """Up to two days in full, and up to a week at a stride that goes round the clock."""
    recent_h = min(max(task.history_h, 24), BLOCK_EDGES_H[-1])
    week = max(min(WEEK_H, 3 * task.history_h) // task.step_h, 1)
    stride = 7 if task.step_h == 1 else 3 if task.steps_per_day % 3 else 5
    if every_6_h:
        stride = max(1, 6 // task.step_h)
    return {
        "recent": range(-(recent_h // task.step_h), 0),
        "week": range(-1, -week - 1, -stride)[::-1],
    }


class FeatureReader:
    def __init__(self, settings: PlumeSettings, context: Context) -> None:
        self.settings, self.task = settings, context.task
        known = context.scaler.weather_channels if settings.weather else ()
        self.channels = [WEATHER_CHANNELS.index(name) for name in known]
        self.magnify = [SEASONAL.get(name, 1.0) for name in known]
        self.levels = [index for index, name in enumerate(known) if name not in SEASONAL]
        steps = len(segments(self.task)["recent"])
        ages = sorted({min(-(-hours // self.task.step_h), steps) for hours in BLOCK_EDGES_H})
        self.blocks = [slice(steps - old, steps - new) for new, old in pairwise(ages)]

    @property
    def widths(self) -> tuple[int, int, int, int]:
        """The number of features in each field of `Features`."""
        pollutants = len(POLLUTANTS) if self.settings.co_pollutants else 1
        weather, week, graph = len(self.channels), self.settings.week, self.settings.graph
        state = len(self.blocks) * (pollutants + weather) + 3 + week * pollutants + 2 * graph
        return (
            state + self.settings.regression * 2 * weather,
            2 + week + self.settings.emissions * 2 * len(self.levels),
            (3 + self.settings.smoothing * len(SMOOTHING_H)) * weather + len(self.levels) + 4,
            7 + pollutants + week + 3 * graph,
        )

    def __call__(self, inputs: Inputs[Tensor], places_km: Tensor) -> Features:
        recent, day = inputs.past["recent"], slice(-self.task.steps_per_day, None)
        region = recent.readings.mean(dim=2)  # (batch, time, pollutant)
        departure = recent.readings - region[:, :, None]
        latest = inputs.latest.mean(dim=1, keepdim=True)
        latest_departure = inputs.latest - latest
        observed = recent.observed[..., 0].float()
        past_weather, forcing, trends, means = self._weather(inputs)

        history = torch.cat([region, past_weather], dim=-1)
        state = [history[:, block].mean(dim=1) for block in self.blocks]
        background = [block[:, 0] for block in state[-2:]]
        state += [latest, 3 * (latest - region[:, -1, :1]), observed[:, -1].mean(1, keepdim=True)]
        own = [latest_departure, departure[:, -1, :, 0], departure[:, self.blocks[1], :, 0].mean(1)]
        own += [observed[:, -1], observed[:, day].mean(dim=1), *(places_km / PLACE_KM).unbind(-1)]
        own += departure[:, day].mean(dim=1).unbind(-1)
        if self.settings.week:
            week = inputs.past["week"].readings.mean(dim=1)
            state.append(week.mean(dim=1))
            background.append(state[-1][:, 0])
            own.append(2 * (week[..., 0] - week[..., 0].mean(dim=1, keepdim=True)))
        if self.settings.graph:
            state.append((latest_departure[..., None] * places_km / PLACE_KM).mean(dim=1) * 4)
            own += _neighbourhood(latest_departure, places_km)
        if self.settings.regression:
            state.append(trends)
        if self.settings.emissions:
            background += means.unbind(-1)
        return Features(
            torch.cat(state, dim=-1),
            torch.stack(background, dim=-1),
            forcing,
            torch.stack(own, dim=-1),
        )

    def _weather(self, inputs: Inputs[Tensor]) -> list[Tensor]:
        """The region's past weather, the forcing, and the past's trends and means.

        A missing value is 0, and the forcing flags it.
        """
        recent = inputs.past["recent"]
        clock, leads = inputs.calendar[..., :2], inputs.calendar.shape[1]
        if not self.channels:
            past = recent.calendar[..., :0]
            return [past, torch.cat([clock, 0 * clock], dim=-1), past[:, 0], past[:, 0]]

        assert inputs.weather_is_forecast is not None
        past, future = self._regional(recent.weather), self._regional(inputs.weather)
        week = self._regional(inputs.past.get("week", recent).weather).nanmean(dim=1)
        day, magnify = self.task.steps_per_day, constant(tuple(self.magnify), past.device)
        usual = past[:, -day:].nanmean(dim=1, keepdim=True)
        day_before = torch.cat([past[:, -day:], future], dim=1)[:, :leads]
        soon = max(1, 6 // self.task.step_h)
        later = pad(future, (0, 0, 0, soon), value=torch.nan)[:, soon:]
        changes = [(future - other) * magnify for other in (usual, day_before, later)]
        if self.settings.smoothing:
            whole = torch.cat([past, future], dim=1)
            whole = (whole - (magnify > 1) * whole.nanmean(dim=1, keepdim=True)) * magnify
            changes += _running_means(whole, leads, self.task.step_h)

        present = ~future.isnan().all(dim=-1, keepdim=True)
        flags = [present, present * inputs.weather_is_forecast[:, None, None]]
        forcing = torch.cat([_columns(future, self.levels), *changes, clock, *flags], dim=-1)
        trends = [usual[:, 0] - week, past[:, -1] - past[:, -1 - day :][:, 0]]
        parts = (
            torch.where(magnify > 1, (past - usual) * magnify, past),
            forcing,
            torch.cat([trend * magnify for trend in trends], dim=-1),
            torch.cat(
                [_columns(week, self.levels), _columns(past.nanmean(dim=1), self.levels)], dim=-1
            ),
        )
        return [part.nan_to_num().clamp(-CLIP, CLIP) for part in parts]

    def _regional(self, weather: Tensor | None) -> Tensor:
        assert weather is not None
        return _columns(weather.nanmean(dim=2), self.channels)


def _running_means(series: Tensor, leads: int, step_h: int) -> list[Tensor]:
    """Exponential means of (batch, time, channel) at its last `leads` steps. Gaps stay gaps.

    They average out forecast error, and tell the cell of a front before it arrives.
    """
    hours = step_h * torch.arange(series.shape[1], device=series.device)
    ahead_h = hours - hours[-leads:, None]
    known, values = (~series.isnan()).float(), series.nan_to_num()
    means = []
    for back_h, on_h in SMOOTHING_H:
        weights = (-ahead_h.abs() / torch.where(ahead_h < 0, back_h, on_h).clamp(min=1e-3)).exp()
        means.append((weights @ values) / (weights @ known) + 0 * series[:, -leads:])
    return means


def _columns(values: Tensor, chosen: list[int]) -> Tensor:
    return values[..., constant(tuple(chosen), values.device)] if chosen else values[..., :0]


def _neighbourhood(field: Tensor, places_km: Tensor) -> list[Tensor]:
    """How much higher the field is around each station, and its slopes east and north.

    The network multiplies these by terms of the coming wind, which is advection, -u·∇c.
    """
    towards = (places_km[:, None] - places_km[:, :, None]) / NEIGHBOURHOOD_KM  # (batch, i, j, 2)
    weights = torch.softmax(-towards.norm(dim=-1), dim=-1)
    rise = weights * (field[:, None] - field[:, :, None])
    return [rise.sum(dim=-1), *(2 * rise[..., None] * towards).sum(dim=2).unbind(-1)]
