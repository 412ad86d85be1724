"""The issued forecasts. Each is a few files, none of which is ever rewritten."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from air_pipeline.store.home import Home
from air_pipeline.store.tables import DATES, write_chunks

Part = Literal["steps", "days", "zones"]
FOLDERS: dict[Part, str] = {"days": "daily", "zones": "zones", "steps": ""}
TIME_FORMAT = "%Y%m%dT%H%M"


@dataclass(frozen=True)
class StoredForecast:
    """Its name is the issue time, the version and a fingerprint of the inputs."""

    folder: Path
    name: str

    @property
    def issued(self) -> pd.Timestamp:
        return pd.Timestamp(self.name.split("-")[0], tz="UTC")

    @property
    def version(self) -> int:
        return int(self.name.split("-")[1].removeprefix("v"))

    @property
    def made(self) -> pd.Timestamp:
        return self.read("steps", ["made"])["made"].iloc[0]

    def path(self, part: Part) -> Path:
        """A network without zones has no file of them."""
        return self.folder / FOLDERS[part] / f"{self.name}.parquet"

    def read(self, part: Part, columns: list[str] | None = None) -> pd.DataFrame:
        with pq.ParquetFile(self.path(part)) as file:
            return file.read(columns).to_pandas(types_mapper=DATES.get)

    def tables(self) -> dict[Part, pd.DataFrame]:
        return {part: self.read(part) for part in FOLDERS if self.path(part).exists()}


def all_forecasts(home: Home, network: str, prefix: str = "") -> list[StoredForecast]:
    folder = home.forecasts(network)
    return [StoredForecast(folder, path.stem) for path in sorted(folder.glob(f"{prefix}*.parquet"))]


def standing_forecasts(
    home: Home,
    network: str,
    until: pd.Timestamp | None = None,
    which: Literal["first", "last"] = "last",
) -> list[StoredForecast]:
    """In order of issue, the last or the first that was made for each issue time up to `until`."""
    by_issue = defaultdict(list)
    for forecast in all_forecasts(home, network):
        by_issue[forecast.issued].append(forecast)
    return [
        _as_made(forecasts)[0 if which == "first" else -1]
        for issued, forecasts in by_issue.items()
        if not until or issued <= until
    ]


def find_forecast(
    home: Home, network: str, issued: pd.Timestamp, version: int, inputs: str
) -> StoredForecast:
    """The standing forecast of that time if it is this one, else a name to store this one by."""
    earlier = all_forecasts(home, network, f"{issued:{TIME_FORMAT}}")
    name = f"{issued:{TIME_FORMAT}}-v{version}-{inputs}"
    if earlier and (standing := _as_made(earlier)[-1]).name.startswith(name):
        return standing
    return StoredForecast(home.forecasts(network), name + f"-{len(earlier) + 1}" * bool(earlier))


def store_forecast(forecast: StoredForecast, network: str, tables: Mapping[Part, pa.Table]) -> None:
    """The steps go last, and a forecast exists once they do. Call it under the network's lock."""
    whole = {path.name for path in forecast.folder.glob("*.parquet")}
    for path in forecast.folder.glob("*/*.parquet"):
        if path.name not in whole:  # left by a process that was killed here
            path.unlink()
    for part in FOLDERS:
        if part in tables:
            write_chunks(forecast.path(part), network, [tables[part]])


def _as_made(forecasts: list[StoredForecast]) -> list[StoredForecast]:
    return forecasts if len(forecasts) == 1 else sorted(forecasts, key=lambda f: f.made)
