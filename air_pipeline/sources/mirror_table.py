"""A table that the mirror holds already tidy: UTC, hourly and in this project's units."""

from pathlib import Path

import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.networks.sources import MirrorTableConfig
from air_pipeline.sources.base import Gap, Source, weather_table
from air_pipeline.sources.marks import files_mark
from air_pipeline.sources.raw_files import copy_if_changed


class MirrorTable(Source[MirrorTableConfig]):
    def fetch(self, mirror: Path | None) -> list[Gap]:
        if mirror is None:
            raise UserError(f"{self.network.name} reads a mirror. Set AIR_PIPELINE_MIRROR.")
        for name in self._names():
            copy_if_changed(mirror / name, self.folder / name)
        return []

    def arrival_mark(self, mirror: Path | None) -> str:
        return files_mark([mirror / name for name in self._names()] if mirror else [])

    def readings(self) -> pd.DataFrame:
        rows = pd.read_parquet(self.folder / self.config.file)
        if self.config.only:
            rows = rows[rows["station"].isin(self.config.only)]
        # Single precision would turn 0.9 into 0.89999998 in every export.
        return rows.assign(**rows.select_dtypes("float32").astype(float).round(3))

    def weather(self) -> pd.DataFrame:
        if self.config.locations is None:
            raise UserError("A mirror-table of weather needs `locations` in the network file.")
        places = pd.read_csv(self.folder / self.config.locations, dtype={"station": "str"})
        rows = self.readings().merge(places[["station", "latitude", "longitude"]], on="station")
        tables = [weather_table(rows.rename(columns={"station": "location"}), "stations")]
        if self.config.forecasts:
            by_source = pd.read_parquet(self.folder / self.config.forecasts).groupby("source")
            tables += [weather_table(forecasts, source) for source, forecasts in by_source]
        return pd.concat(tables, ignore_index=True)

    def _names(self) -> list[str]:
        return list(filter(None, [self.config.file, self.config.locations, self.config.forecasts]))
