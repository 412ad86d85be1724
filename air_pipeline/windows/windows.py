"""Windows onto a panel. None is stored: a batch is gathered when it is asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np

from air_pipeline.errors import Unsupported
from air_pipeline.networks.task import Task, WeatherMode
from air_pipeline.windows.inputs import Inputs, Needs, Segment
from air_pipeline.windows.outlook import Outlook
from air_pipeline.windows.panel import Array, Panel
from air_pipeline.windows.splits import Split, days_needed

CHUNK_TARGETS = 60_000


@dataclass(frozen=True)
class Windows(Generic[Array]):
    """A model's examples. `issues` are the panel steps at which their forecasts start."""

    panel: Panel[Array]
    needs: Needs
    horizon: int
    issues: np.ndarray
    weather_mode: WeatherMode = "none"
    outlook: Outlook | None = None  # for the modes `degraded` and `issued`
    convert: Callable[[np.ndarray], Any] = np.asarray  # makes an array like the panel's

    def __len__(self) -> int:
        return len(self.issues)

    def inputs(self, issues: np.ndarray, stations: np.ndarray | None = None) -> Inputs[Array]:
        """A batch, for all stations or for each window's own (batch, station) choice of them."""
        panel, ahead = self.panel, self._ahead(issues)
        if issues.min() < self.needs.reach:
            raise ValueError("a window starts before the panel does")
        chosen = self._chosen(stations)
        is_forecast = np.full(len(issues), self.weather_mode != "observed", np.float32)
        return Inputs(
            past={
                name: self._segment(self._steps(issues, offsets), chosen)
                for name, offsets in self.needs.segments.items()
            },
            latest=_gather(panel.latest, self._steps(issues, [-1]), chosen)[:, 0],
            calendar=panel.calendar[ahead],
            hour=panel.hour[ahead],
            weather=self._future_weather(issues, chosen) if self.needs.future_weather else None,
            weather_is_forecast=self.convert(is_forecast) if self.needs.future_weather else None,
        )

    def targets(self, issues: np.ndarray, stations: np.ndarray | None = None) -> Array:
        """(batch, lead, station) PM2.5, NaN where it was not observed."""
        return _gather(self.panel.targets, self._ahead(issues), self._chosen(stations))

    def weather_modes(self) -> list[WeatherMode]:
        """The modes that give this model different inputs here. The first is the default."""
        if self.outlook is None or not self.needs.future_weather:
            return ["none"]
        return self.outlook.modes(self.issues)

    def chunks(self) -> Iterator[np.ndarray]:
        """The issues in order, in runs small enough to predict at once."""
        steps = max([self.horizon, *map(len, self.needs.segments.values())])
        size = max(
            1, CHUNK_TARGETS * self.needs.chunk_factor // (steps * self.panel.targets.shape[1])
        )
        for first in range(0, len(self), size):
            yield self.issues[first : first + size]

    def thinned(self, count: int | None) -> "Windows[Array]":
        """At most `count` of the windows, evenly spread."""
        if count is None or count >= len(self):
            return self
        return replace(self, issues=self.issues[np.linspace(0, len(self) - 1, count).astype(int)])

    def map(self, convert: Callable[[Any], Any]) -> "Windows[Any]":
        return replace(self, panel=self.panel.map(convert), convert=convert)

    def _steps(self, issues: np.ndarray, offsets: Sequence[int]) -> Array:
        """Indices are converted like any array, as a GPU would stop to fetch NumPy's."""
        return self.convert(issues[:, None] + np.asarray(offsets))

    def _ahead(self, issues: np.ndarray) -> Array:
        return self._steps(issues, range(self.horizon))

    def _chosen(self, stations: np.ndarray | None) -> Array | None:
        return None if stations is None else self.convert(stations)

    def _segment(self, steps: Array, stations: Array | None) -> Segment[Array]:
        panel, pollutants = self.panel, slice(None if self.needs.co_pollutants else 1)
        return Segment(
            readings=_gather(panel.readings[..., pollutants], steps, stations),
            observed=_gather(panel.observed[..., pollutants], steps, stations),
            calendar=panel.calendar[steps],
            weather=_gather(panel.past_weather, steps, stations)
            if self.needs.past_weather
            else None,
        )

    def _future_weather(self, issues: np.ndarray, stations: Array | None) -> Array:
        if self.weather_mode in ("none", "observed"):
            weather = _gather(self.panel.weather, self._ahead(issues), stations)
            return weather if self.weather_mode == "observed" else weather * np.nan
        assert self.outlook is not None and stations is None
        return self.convert(self.outlook.forecasts(self.weather_mode, issues))


def _gather(array: Array, steps: Array, stations: Array | None) -> Array:
    return array[steps] if stations is None else array[steps[:, :, None], stations[:, None]]


def learning_windows(
    panel: Panel[np.ndarray], split: Split, task: Task, needs: Needs, outlook: Outlook | None = None
) -> tuple[Windows[np.ndarray], Windows[np.ndarray]]:
    """Training and validation windows, each on a panel that ends with its own period.

    Training windows carry the observed future weather; validation windows carry real
    forecasts where those cover the period, and otherwise none.
    """
    if split.validation < needs.reach + task.horizon:
        raise Unsupported(
            f"it looks {needs.reach * task.step_h} h back, so it needs at least "
            f"{days_needed(task, needs.reach)} days of readings, and this split has "
            f"{split.end / task.steps_per_day:.0f}"
        )

    def period(name: str, first: int, end: int, mode: WeatherMode) -> Windows[np.ndarray]:
        part = panel.before(end)
        seen = np.concatenate([[0], np.cumsum(~np.isnan(part.targets).all(axis=1))])
        issues = np.arange(first, end - task.horizon + 1)
        issues = issues[seen[issues + task.horizon] > seen[issues]]
        if not issues.size:
            raise Unsupported(
                f"the {name} period ({panel.time(first):%Y-%m-%d} to {panel.time(end):%Y-%m-%d}) "
                "has no PM2.5 reading; change the split in the network file"
            )
        return Windows(part, needs, task.horizon, issues, mode, outlook)

    training = period("training", needs.reach, split.validation, "observed")
    validation = period("validation", split.validation, split.test, "none")
    return training, replace(validation, weather_mode=validation.weather_modes()[0])
