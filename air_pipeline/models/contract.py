"""The one contract behind which every model stands."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar, runtime_checkable

import numpy as np
import pandas as pd
from pydantic import ValidationError

from air_pipeline.errors import UserError, explain
from air_pipeline.networks.strict import Strict
from air_pipeline.networks.task import Budget
from air_pipeline.training.recipe import Monitor
from air_pipeline.windows.build import Layout
from air_pipeline.windows.inputs import Inputs, Needs
from air_pipeline.windows.scaling import Scaler
from air_pipeline.windows.windows import Windows

QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
# In CRPS, each quantile stands for the levels that are nearest to it.
QUANTILE_WIDTHS = np.diff([0, *np.convolve(QUANTILES, [0.5, 0.5], "valid"), 1])


class Settings(Strict):
    """A model's settings. Subclasses add fields, whose defaults are the `standard` budget."""


S = TypeVar("S", bound=Settings)
Overrides = Mapping[str, Any]


@dataclass(frozen=True)
class Context(Layout):
    """All that a model may know of its network before it sees an example."""

    scaler: Scaler
    trained_until: pd.Timestamp | None = None  # the end of the training period
    is_loaded: bool = False  # from disk, to forecast, so the memory to train is not asked for


@dataclass(frozen=True)
class Forecast:
    """PM2.5 in µg/m³. Quantile axes follow `QUANTILES`."""

    pm25: np.ndarray  # (batch, lead, station)
    quantiles: np.ndarray | None = None  # (batch, lead, station, quantile)
    daily: np.ndarray | None = (
        None  # (batch, day, station, quantile) means of local days; 0 is today
    )


class Forecaster(ABC, Generic[S]):
    """A model. Its constructor raises `Unsupported` if the network lacks something it needs."""

    settings_type: ClassVar[type[Settings]] = Settings
    budgets: ClassVar[Mapping[Budget, Overrides]] = {}  # each budget's departures from the defaults
    is_random: ClassVar[bool] = False  # whether another seed gives another fit
    takes_new_stations: ClassVar[bool] = False  # whether its state suits any set of stations
    wants_calibration: ClassVar[bool] = False  # of its `quantiles` and `daily` by recent errors

    def __init__(self, settings: S, context: Context, seed: int) -> None:
        self.settings = settings
        self.context = context
        self.seed = seed

    @classmethod
    def configure(cls, budget: Budget, *overrides: Overrides) -> Settings:
        """The defaults, then the budget's departures, then each of `overrides` in turn."""
        values = cls.settings_type().model_dump()
        for layer in (*cls.budget_layers(budget), *overrides):
            values = _merged(values, layer)
        try:
            return cls.settings_type.model_validate(values)
        except ValidationError as error:
            raise UserError(f"Settings of {cls.__name__}: {explain(error)}") from error

    @classmethod
    def budget_layers(cls, budget: Budget) -> list[Overrides]:
        return [cls.budgets.get(budget, {})]

    @property
    def needs(self) -> Needs:
        """The inputs that this model takes. By default, the task's history of PM2.5."""
        return Needs.recent(self.context.task)

    @abstractmethod
    def fit(
        self, training: Windows[np.ndarray], validation: Windows[np.ndarray], monitor: Monitor
    ) -> None:
        """Learn from the training windows. The validation windows are for choices only."""

    @abstractmethod
    def predict(self, inputs: Inputs[np.ndarray]) -> Forecast:
        """Forecast one chunk of issue times, each independently of the others."""

    @abstractmethod
    def state(self) -> dict[str, np.ndarray]:
        """Everything that was learned, as plain arrays."""

    @abstractmethod
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Take back what `state` returned."""


@runtime_checkable
class LearnsGroups(Protocol):
    """A model whose study shows its grouping of the stations."""

    def station_groups(self) -> np.ndarray | None:
        """(station, group) weights that sum to one over the groups."""


def _merged(base: Overrides, layer: Overrides) -> dict[str, Any]:
    merged = dict(base)
    for key, value in layer.items():
        is_table = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if is_table else value
    return merged
