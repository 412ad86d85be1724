"""The home: one folder that holds everything, and can be moved or copied as a whole."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock

from air_pipeline.atomic import write_json
from air_pipeline.errors import UserError
from air_pipeline.networks.catalog import load_network, network_files
from air_pipeline.networks.schema import Network

HOME_VARIABLE = "AIR_PIPELINE_HOME"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def locate(cls) -> Self:
        """`AIR_PIPELINE_HOME`, else `./data`. Nothing is created."""
        return cls(Path(os.environ.get(HOME_VARIABLE) or "data").expanduser().resolve())

    def open(self) -> Self:
        """Create the home if it is new. One from a newer release is refused, untouched."""
        marker = self.root / "home.json"
        if not marker.exists():
            self.networks.mkdir(parents=True, exist_ok=True)
            write_json(marker, {"format": FORMAT_VERSION})
        try:
            version = int(json.loads(marker.read_bytes())["format"])
        except (ValueError, KeyError, TypeError):
            raise UserError(
                f"{marker} is not an air-pipeline home's. Set {HOME_VARIABLE} to another folder."
            ) from None
        if version > FORMAT_VERSION:
            raise UserError(
                f"The home {self.root} has format {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade air-pipeline."
            )
        return self

    def network(self, name: str) -> Network:
        return load_network(name, self.networks)

    def network_names(self) -> list[str]:
        return list(network_files(self.networks))

    def lock(self, name: str) -> BaseFileLock:
        """A lock between processes, which a killed process lets go of."""
        return FileLock(self.root / "locks" / f"{name}.lock")

    @property
    def networks(self) -> Path:
        return self.root / "networks"

    @property
    def database(self) -> Path:
        return self.root / "air.duckdb"

    @property
    def mlflow(self) -> Path:
        return self.root / "mlflow"

    @property
    def dagster(self) -> Path:
        return self.root / "dagster"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def raw(self, network: str) -> Path:
        return self.root / "raw" / network

    def table(self, network: str, table: str) -> Path:
        return self.root / "tables" / network / f"{table}.parquet"

    def windows(self, network: str) -> Path:
        return self.root / "windows" / network

    def fits(self, network: str) -> Path:
        return self.root / "fits" / network

    def forecasts(self, network: str) -> Path:
        return self.root / "forecasts" / network

    def promotions(self, network: str) -> Path:
        return self.root / "promotions" / network

    def alerts(self, network: str) -> Path:
        return self.root / "alerts" / network

    def switch(self, network: str) -> Path:
        """It exists while the network's schedule is on."""
        return self.root / "schedules" / network

    def stamp(self, network: str, step: str) -> Path:
        return self.root / "stamps" / network / f"{step}.json"
