"""The UCI Beijing Multi-Site data set: one CSV per station, with its weather, in a zip."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.files.units import DEGREES
from air_pipeline.networks.sources import UciConfig
from air_pipeline.sources.base import Gap, Source, weather_table
from air_pipeline.sources.marks import files_mark
from air_pipeline.sources.raw_files import copy_if_changed, download_missing, open_zip

ARCHIVE = "multi-site.zip"
MIRRORED = "PRSA2017_Data_20130301-20170228.zip"
TIMEZONE = "Etc/GMT-8"  # Beijing time
POLLUTANTS = {"PM2.5": "pm25", "PM10": "pm10", "NO2": "no2", "O3": "o3", "SO2": "so2"}
WEATHER = {"TEMP": "temperature", "PRES": "pressure", "WSPM": "wind_speed", "RAIN": "precipitation"}


class Uci(Source[UciConfig]):
    def fetch(self, mirror: Path | None) -> list[Gap]:
        if mirror:
            copy_if_changed(mirror / MIRRORED, self.folder / ARCHIVE)
            return []
        return download_missing(
            {ARCHIVE: self.config.url},
            self.folder,
            lambda path: None if zipfile.is_zipfile(path) else "not a zip file",
        )

    def arrival_mark(self, mirror: Path | None) -> str:
        return files_mark([mirror / MIRRORED] if mirror else [])

    def readings(self) -> pd.DataFrame:
        rows = self._rows().rename(columns=POLLUTANTS)
        return rows[["station", "time", *POLLUTANTS.values()]].assign(co=rows["CO"] / 1000)

    def weather(self) -> pd.DataFrame:
        rows = self._rows().merge(self.stations(), on="station")
        rows = rows.assign(
            location=rows["station"],
            wind_direction=rows["wd"].map(DEGREES),
            humidity=(100 * _vapour_pressure(rows["DEWP"]) / _vapour_pressure(rows["TEMP"])).clip(
                upper=100
            ),
        )
        return weather_table(rows.rename(columns=WEATHER), "uci")

    def _rows(self) -> pd.DataFrame:
        with open_zip(self.folder / ARCHIVE) as archive:
            files = dict(_station_files(archive, nested=True))
        if not files:
            raise UserError(f"{self.folder / ARCHIVE} holds no station file. Delete it and rerun.")
        rows = pd.concat(
            [pd.read_csv(io.BytesIO(content), engine="pyarrow") for content in files.values()],
            ignore_index=True,
        )
        local = pd.to_datetime(rows[["year", "month", "day", "hour"]])
        return rows.assign(time=local.dt.tz_localize(TIMEZONE).dt.tz_convert("UTC"))


def _station_files(archive: zipfile.ZipFile, nested: bool) -> Iterator[tuple[str, bytes]]:
    """The published zip wraps the one that holds the files, so look one level down too."""
    for member in map(PurePosixPath, archive.namelist()):
        if member.match("PRSA_Data_*.csv"):
            yield member.name, archive.read(str(member))
        elif nested and member.match("PRSA*.zip"):
            with zipfile.ZipFile(io.BytesIO(archive.read(str(member)))) as inner:
                yield from _station_files(inner, nested=False)


def _vapour_pressure(celsius: pd.Series) -> pd.Series:
    """Saturation vapour pressure in hPa, by the Magnus formula."""
    return 6.1094 * np.exp(17.625 * celsius / (celsius + 243.04))
