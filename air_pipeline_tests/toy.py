"""A small simulated network, taken from raw rows to a fitted model without a home."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from air_pipeline.graphs.adjacency import Graphs
from air_pipeline.models.catalog import model_class
from air_pipeline.models.contract import Context
from air_pipeline.models.prediction import mae_and_crps, predict_chunks
from air_pipeline.networks.task import GraphSettings, Task
from air_pipeline.quality.cleaning import clean
from air_pipeline.sources.base import weather_table
from air_pipeline.sources.simulation import simulate, simulated_stations
from air_pipeline.training.recipe import Monitor
from air_pipeline.windows.build import Layout, build_panel
from air_pipeline.windows.issued import IssuedWeather
from air_pipeline.windows.outlook import Outlook
from air_pipeline.windows.scaling import Scaler
from air_pipeline.windows.splits import backtest_issues, main_split
from air_pipeline.windows.windows import Windows, learning_windows
from air_pipeline_tests.models.tiny_chronos import tiny_chronos

START = pd.Timestamp("2024-01-01", tz="UTC")
TASK = Task(step_h=3, history_h=36, horizon_h=24, scored_h=(12, 24))
FEW_STEPS = {"training": {"rounds": 1, "steps_per_round": 3, "batch_size": 4}}


@dataclass(frozen=True)
class Toy:
    """Change `rows`, `weather` or `task` with `dataclasses.replace`; the rest follows."""

    stations: pd.DataFrame
    rows: pd.DataFrame
    weather: pd.DataFrame | None
    task: Task = TASK

    @cached_property
    def layout(self):
        coordinates = self.stations[["latitude", "longitude"]].to_numpy()
        graphs = Graphs.build(coordinates, GraphSettings(neighbours=3))
        return Layout(self.task, "UTC", tuple(self.stations["station"]), graphs)

    @cached_property
    def readings(self):
        return clean(self.rows, self.layout.stations, self.layout.graphs.neighbours, "UTC").readings

    @cached_property
    def panel(self):
        return build_panel(self.readings, self.weather, self.layout)

    @cached_property
    def split(self):
        return main_split(self.panel, self.task)

    @cached_property
    def context(self):
        scaler = Scaler.fit(self.panel.before(self.split.validation))
        return Context(**vars(self.layout), scaler=scaler)

    @cached_property
    def outlook(self):
        rows = weather_table(pd.DataFrame() if self.weather is None else self.weather, "toy")
        return Outlook(
            self.context.scaler.weather_std, IssuedWeather(rows, self.panel, self.layout)
        )

    def model(self, name, overrides=None, seed=0, budget="quick"):
        """An unfitted model whose training takes a few steps, unless `overrides` says more."""
        kind = model_class(name)
        few = FEW_STEPS if "training" in kind.settings_type.model_fields else {}
        if name == "chronos":
            few = {"weights": tiny_chronos().name}
        return kind(kind.configure(budget, few, overrides or {}), self.context, seed)

    def learning(self, model):
        return learning_windows(self.panel, self.split, self.task, model.needs, self.outlook)

    def fitted(self, name, overrides=None, seed=0, monitor=None):
        model = self.model(name, overrides, seed)
        model.fit(*self.learning(model), monitor or Monitor())
        return model

    def test_windows(self, model, issues=None, weather_mode="none"):
        if issues is None:
            issues = backtest_issues(self.panel, self.split, self.task)
        return Windows(
            self.panel,
            model.needs,
            self.task.horizon,
            np.asarray(issues),
            weather_mode,
            self.outlook,
        )

    def forecast(self, model, issues=None, weather_mode="none"):
        chunks = predict_chunks(model, self.test_windows(model, issues, weather_mode))
        return np.concatenate([forecast.pm25 for _, forecast in chunks])

    def without_weather(self):
        return replace(self, weather=None)


@cache
def toy(stations=6, days=30):
    places = simulated_stations(stations, seed=1)
    simulation = simulate(places, START, START + pd.Timedelta(days=days), seed=1)
    # A stand-in for CAMS that tells a model nothing beyond the wind.
    cams_pm25 = 120 / (1 + simulation.weather["wind_speed"])
    weather = simulation.weather.assign(issued=pd.NaT, cams_pm25=cams_pm25)
    return Toy(places, simulation.readings, weather)


def mean_absolute_error(model, windows):
    return mae_and_crps(model, windows)[0]
