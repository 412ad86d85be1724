"""What a model asks for, and what it is then given for a batch of issue times."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Generic, Self

import numpy as np
from einops import rearrange

from air_pipeline.networks.task import Task
from air_pipeline.windows.panel import Array


@dataclass(frozen=True)
class Needs:
    """The inputs that a model takes."""

    segments: Mapping[str, Sequence[int]]  # steps relative to the issue time; -1 is the latest
    co_pollutants: bool = False
    past_weather: bool = False
    future_weather: bool = False
    chunk_factor: int = 1  # how many times the usual number of windows it can predict at once

    def __post_init__(self) -> None:
        for name, offsets in self.segments.items():
            if max(offsets) >= 0:
                raise ValueError(f"segment {name!r} reaches the issue time, which is the future")

    @classmethod
    def recent(cls, task: Task, **others: Any) -> Self:
        """One segment, named "recent", as long as the task's history."""
        return cls({"recent": range(-task.history, 0)}, **others)

    @property
    def reach(self) -> int:
        """How many steps back the oldest input lies."""
        return max((-min(offsets) for offsets in self.segments.values()), default=1)


@dataclass(frozen=True)
class Segment(Generic[Array]):
    """A stretch of the past. The pollutant axis holds PM2.5 alone, or all of `POLLUTANTS`."""

    readings: Array  # (batch, time, station, pollutant) filled; NaN if there was nothing to use
    observed: Array  # (batch, time, station, pollutant) False where filled
    calendar: Array  # (batch, time, 6) sine and cosine of the local hour, weekday and month
    weather: Array | None  # (batch, time, station, channel) `WEATHER_CHANNELS`; NaN if missing


@dataclass(frozen=True)
class Inputs(Generic[Array]):
    """The past, kept apart from what is known of the future: the calendar and the weather."""

    past: Mapping[str, Segment[Array]]
    latest: Array  # (batch, station) the newest hourly PM2.5 reading
    calendar: Array  # (batch, lead, 6)
    hour: Array  # (batch, lead) local hour
    weather: Array | None  # (batch, lead, station, channel) NaN where unknown
    weather_is_forecast: Array | None = None  # (batch,) 1 if that weather has forecast error, or 0

    def by_region(self, table: np.ndarray) -> "Inputs[Array]":
        """Each row of a (region, station) table as a network of its own, along the batch axis."""
        window = np.arange(len(self.latest)).repeat(len(table))

        def split(array: Any) -> Any:
            if array is None:
                return None
            if isinstance(array, np.ndarray):
                chosen = array.take(table.ravel(), axis=2)
            else:  # three times as quick as indexing a tensor
                chosen = array.index_select(2, self.hour.new_tensor(table.ravel()))
            return rearrange(chosen, "b t (r n) f -> (b r) t n f", r=len(table))

        past = {
            name: Segment(
                split(s.readings), split(s.observed), s.calendar[window], split(s.weather)
            )
            for name, s in self.past.items()
        }
        flag = self.weather_is_forecast
        return Inputs(
            past=past,
            latest=self.latest[:, table].reshape(-1, table.shape[1]),
            calendar=self.calendar[window],
            hour=self.hour[window],
            weather=split(self.weather),
            weather_is_forecast=None if flag is None else flag[window],
        )

    def map(self, convert: Callable[[Array], Any]) -> "Inputs[Any]":
        def converted(record: Any) -> Any:
            arrays = {field.name: getattr(record, field.name) for field in fields(record)}
            arrays.pop("past", None)
            return replace(record, **{k: convert(v) for k, v in arrays.items() if v is not None})

        past = {name: converted(segment) for name, segment in self.past.items()}
        return replace(converted(self), past=past)
