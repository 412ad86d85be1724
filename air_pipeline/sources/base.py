"""What every source does: fetch raw files into its folder, then read them as tidy rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.networks.schema import Network
from air_pipeline.networks.strict import Strict
from air_pipeline.sources.marks import hour_mark
from air_pipeline.variables import WEATHER_COLUMNS

Config = TypeVar("Config", bound=Strict)


@dataclass(frozen=True)
class Gap:
    """A raw file that could not be had."""

    file: str
    reason: str


@dataclass(frozen=True)
class Extent:
    """Where and when a network has readings."""

    coordinates: list[list[float]]  # latitude and longitude of each station
    first: pd.Timestamp
    last: pd.Timestamp


@dataclass(frozen=True)
class Source(ABC, Generic[Config]):
    """What is read lies in `folder`. Names in it that start with a dot are not data."""

    is_live: ClassVar[bool] = False  # whether its readings say when they became available

    config: Config
    network: Network
    folder: Path
    # Set while weather is fetched, for a source that has to be told what to cover.
    to_cover: Callable[[], Extent] | None = field(default=None, compare=False, kw_only=True)

    @abstractmethod
    def fetch(self, mirror: Path | None) -> list[Gap]:
        """Bring the raw files up to date, leaving alone those that already are."""

    def arrival_mark(self, mirror: Path | None) -> str:
        """Changes when `fetch` may find something new. It opens no file and asks no server."""
        return hour_mark()

    def readings(self) -> pd.DataFrame:
        """Rows of `station`, `time` (UTC, start of the interval) and pollutants, uncleaned.

        A live source adds `available` and `withdrawn`, and its rows are in the order of
        `available`, so that a revision comes after what it replaces.
        """
        raise NotImplementedError

    def weather(self) -> pd.DataFrame:
        """Rows as `weather_table` returns them."""
        raise NotImplementedError

    def stations(self) -> pd.DataFrame:
        """Rows of `station`, `latitude`, `longitude` and `name`."""
        if not self.network.stations:
            raise UserError(f"The network file of {self.network.name} must list its stations.")
        rows = [station.model_dump() for station in self.network.stations]
        return pd.DataFrame(rows).rename(columns={"id": "station"})

    def span(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The times of the first and the last reading."""
        times = self.readings()["time"]
        return times.min(), times.max()


def weather_table(rows: pd.DataFrame, provider: str) -> pd.DataFrame:
    """Give weather rows every column of the table. `issued` is null for an observation."""
    numbers = dict.fromkeys(["latitude", "longitude", *WEATHER_COLUMNS], "float64")
    table = rows.assign(provider=provider).reindex(
        columns=["location", "time", "issued", "provider", *numbers]
    )
    for column in ("time", "issued"):
        table[column] = pd.to_datetime(table[column], utc=True).dt.as_unit("us")
    return table.astype(numbers | {"location": "str", "provider": "str"}).reset_index(drop=True)
