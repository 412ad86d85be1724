"""The simulation as a source. Its only raw file says up to which hour it runs."""

from pathlib import Path

import pandas as pd

from air_pipeline.atomic import write_bytes
from air_pipeline.networks.sources import SimulatedConfig
from air_pipeline.sources.base import Gap, Source, weather_table
from air_pipeline.sources.marks import hour_mark
from air_pipeline.sources.simulation import Simulation, simulate, simulated_stations


class Simulated(Source[SimulatedConfig]):
    def fetch(self, mirror: Path | None) -> list[Gap]:
        now = hour_mark()
        if not (self._end.exists() and self._end.read_text() == now):
            write_bytes(self._end, now.encode())
        return []

    def stations(self) -> pd.DataFrame:
        if self.network.stations:
            return super().stations()
        return simulated_stations(self.config.stations, self.config.seed)

    def readings(self) -> pd.DataFrame:
        return self._simulate().readings

    def weather(self) -> pd.DataFrame:
        simulation = self._simulate()
        rows = pd.concat([simulation.weather, simulation.weather_forecasts])
        return weather_table(rows, "simulated")

    @property
    def _end(self) -> Path:
        return self.folder / "end.txt"

    def _simulate(self) -> Simulation:
        end = pd.Timestamp(self._end.read_text())
        start = end.floor("D") - pd.Timedelta(days=self.config.days)
        return simulate(self.stations(), start, end, self.config.seed)
