"""A network of a user's own files, and its nights, run in this process without Dagster."""

from dataclasses import dataclass
from functools import cache

import pandas as pd
import tomlkit

from air_pipeline.forecasting.known import Known
from air_pipeline.operation.forecast import build_forecast
from air_pipeline.operation.night import Night
from air_pipeline.operation.verification import build_verification
from air_pipeline.registry.roster import roster
from air_pipeline.sources.simulation import simulate, simulated_stations
from air_pipeline.steps import fetch, tables
from air_pipeline.store.forecasts import standing_forecasts
from air_pipeline_tests.project import Project

NAME, START, DAYS = "village", pd.Timestamp("2024-01-01", tz="UTC"), 130
STATIONS = simulated_stations(4, seed=3)
USELESS = {"ridge": {"penalty": 1e12}}  # it forecasts the training mean
NETWORK = {
    "timezone": "Asia/Shanghai",
    "exceedance_ugm3": 40,
    "models": ["ridge"],
    "readings": {"source": "files", "paths": ["inbox"], "stations": "stations.csv"},
    "task": {"step_h": 3, "history_h": 24, "horizon_h": 48},
}


def day(number, hour=21):
    return START + pd.Timedelta(days=number, hours=hour)


@cache
def record():
    rows = simulate(STATIONS, START, day(DAYS, 0), seed=3).readings[["station", "time", "pm25"]]
    return rows[rows["pm25"] >= 0]


@dataclass
class Village(Project):
    @classmethod
    def create(cls, root, rows=None, **keys):
        village = cls(root)
        village.home.open()
        STATIONS.to_csv(root / "stations.csv", index=False)
        village.configure(**keys)
        village.deliver(record() if rows is None else rows)
        return village

    def configure(self, **keys):
        (self.home.networks / f"{NAME}.toml").write_text(tomlkit.dumps(NETWORK | keys))

    def deliver(self, rows, file="readings.csv"):
        (self.root / "inbox").mkdir(exist_ok=True)
        rows.to_csv(self.root / "inbox" / file, index=False)

    def known(self, at=None):
        return Known(self.home, self.home.network(NAME), at)

    def take_in(self):
        steps = (tables.build_stations, tables.build_readings, tables.build_weather)
        for step in (fetch.fetch_sources, *steps):
            step(self.home, self.home.network(NAME))

    def night(self, at=None):
        """Returns the decision."""
        self.take_in()
        _, decision = Night(self.known(at), "quick", {}).run()
        self.refresh(at)
        return decision.facts

    def refresh(self, at=None):
        outcome = build_forecast(self.known(at))
        build_verification(self.known(at))
        return outcome

    @property
    def roster(self):
        return roster(self.home, NAME)

    @property
    def forecasts(self):
        return standing_forecasts(self.home, NAME)
