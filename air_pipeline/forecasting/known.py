"""What a network's tables held at some time. All of operation reads through this."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from air_pipeline.errors import UserError
from air_pipeline.forecasting.issue import last_common_hour, newest_issue_time
from air_pipeline.graphs.adjacency import Graphs
from air_pipeline.models.contract import Forecaster
from air_pipeline.models.saving import on_stations
from air_pipeline.networks.schema import Network
from air_pipeline.store.forecasts import StoredForecast, standing_forecasts
from air_pipeline.store.home import Home
from air_pipeline.store.tables import read_table, table_path
from air_pipeline.variables import POLLUTANTS, WEATHER_KEY
from air_pipeline.windows.build import HOUR, Layout

RETIRED_AFTER = pd.Timedelta(days=90)  # without PM2.5, after which a station is not forecast


def parse_time(text: str | None) -> pd.Timestamp | None:
    try:
        return None if text is None else pd.to_datetime(datetime.fromisoformat(text), utc=True)
    except ValueError:
        raise UserError(f"{text!r} is not a time. Write it like 2018-03-01T06:00 (UTC).") from None


@dataclass(frozen=True)
class Known:
    """With `at`, nothing that arrived from then on can be seen. Without it, all up to now."""

    home: Home
    network: Network
    at: pd.Timestamp | None = None

    @cached_property
    def now(self) -> pd.Timestamp:
        return self.at or pd.Timestamp.now("UTC")

    @cached_property
    def last_readings(self) -> pd.Series:
        """By station, the start of its newest hour with PM2.5. Others are left out."""
        wanted = self._arrived & ds.field("pm25").is_valid()
        rows = self._readings.to_table(["station", "time"], wanted)
        if not len(rows):
            when = f"{self.now:%Y-%m-%d %H:%M} UTC"
            raise UserError(f"{self.network.name} has no PM2.5 reading before {when}.")
        last = rows.group_by("station").aggregate([("time", "max")]).to_pandas()
        return last.set_index("station")["time_max"]

    @cached_property
    def last_hour(self) -> pd.Timestamp:
        return last_common_hour(self.last_readings)

    @property
    def issue_time(self) -> pd.Timestamp:
        """As late as the readings allow."""
        return newest_issue_time(self.last_hour, self.network.task)

    @property
    def is_stale(self) -> bool:
        late = self.now - (self.last_hour + (1 + self.network.task.delay_h) * HOUR)
        return late > self.network.operation.stale_after_h * HOUR

    @property
    def reporting(self) -> pd.Index:
        """The stations that have begun to report, and have not retired."""
        return self.last_readings.index[self.last_readings > self.last_hour - RETIRED_AFTER]

    def forecasts(self, which: Literal["first", "last"] = "last") -> list[StoredForecast]:
        """One for each issue time. Readings that come early put that ahead of the clock."""
        until = self.at or self.now + (1 + self.network.task.delay_h) * HOUR
        return standing_forecasts(self.home, self.network.name, until, which)

    @cached_property
    def stations(self) -> pd.DataFrame:
        return read_table(self.home, self.network.name, "stations")

    def layout(self, stations: Iterable[str]) -> Layout:
        rows, network = self.stations[self.stations["station"].isin(stations)], self.network
        graphs = Graphs.build(rows[["latitude", "longitude"]].to_numpy(), network.graph)
        return Layout(network.task, network.timezone, tuple(rows["station"]), graphs)

    def adapt(self, model: Forecaster, others: Iterable[str] = ()) -> Forecaster:
        """The model for today's stations if it takes new ones, and otherwise as it is."""
        stations = self.stations["station"]
        wanted = stations[stations.isin({*model.context.stations, *self.reporting, *others})]
        if not model.takes_new_stations or tuple(wanted) == model.context.stations:
            return model
        layout = self.layout(wanted)
        return on_stations(model, layout.stations, layout.graphs)

    def readings(self, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
        """The hours of the span in which a station measured anything."""
        wanted = self._arrived & (ds.field("time") >= start) & (ds.field("time") < end)
        rows = self._readings.to_table(["station", "time", *POLLUTANTS], wanted).to_pandas()
        return rows.dropna(how="all", subset=list(POLLUTANTS), ignore_index=True)

    def weather(self, start: pd.Timestamp, issued: pd.Timestamp) -> pd.DataFrame:
        """What had arrived by that issue time: observations from `start`, and forecasts."""
        return self._arrived_by(issued, self._weather(start, issued))

    def newest_weather(self, start: pd.Timestamp, issued: pd.Timestamp) -> pd.DataFrame:
        """`weather`, and the forecasts that have come since, dated to the issue time.

        A forecast starts where the readings end, which is before the run fetches its weather.
        """
        rows = self._weather(start, issued)
        earlier, rows = self._arrived_by(issued, rows), rows[rows["time"] >= issued]
        late = rows[(rows["issued"] > issued) & (rows["issued"] <= self.now)]
        if late.empty or self.now - issued > self.network.operation.stale_after_h * HOUR:
            return earlier
        # The hours that passed before a first forecast was fetched come as observations.
        passed = rows[
            rows["issued"].isna()
            & (rows["time"] <= self.now - (1 + self.network.task.delay_h) * HOUR)
            & rows["location"].isin(late["location"])
            & ~rows["time"].isin(rows["time"][rows["issued"] <= self.now])
        ]
        newest = pd.concat([earlier, passed.assign(issued=issued), late.sort_values("issued")])
        newest["issued"] = newest["issued"].clip(upper=issued)
        return newest.drop_duplicates(WEATHER_KEY, keep="last", ignore_index=True)

    def _weather(self, start: pd.Timestamp, issued: pd.Timestamp) -> pd.DataFrame:
        span = start, issued + self.network.task.horizon_h * HOUR
        rows = read_table(self.home, self.network.name, "weather", span)
        return rows[~(rows["issued"] >= self.at)] if self.at else rows

    def _arrived_by(self, issued: pd.Timestamp, weather: pd.DataFrame) -> pd.DataFrame:
        observed_until = issued - self.network.task.delay_h * HOUR
        observed = weather["issued"].isna() & (weather["time"] < observed_until)
        return weather[observed | (weather["issued"] <= issued)].reset_index(drop=True)

    @property
    def _arrived(self) -> ds.Expression:
        if self.at is None:
            return ds.field("time") < self.now  # a later time is a mistake in the file
        return ds.field("time") <= self.at - (1 + self.network.task.delay_h) * HOUR

    @cached_property
    def _readings(self) -> ds.Dataset:
        """A live source's values are cleaned again if some came or were revised after `at`."""
        name = self.network.name
        if self.at and (path := self.home.table(name, "revisions")).exists():
            from air_pipeline.quality.cleaning import clean

            revisions, in_time = ds.dataset(path), ds.field("available") < self.at
            if revisions.count_rows(~in_time):
                rows = revisions.to_table(filter=in_time).to_pandas()
                if rows.empty:
                    raise UserError(f"No reading of {name} had arrived by {self.at}.")
                layout = self.layout(rows["station"].unique())
                cleaned = clean(rows, layout.stations, layout.graphs.neighbours, layout.timezone)
                return ds.dataset(pa.Table.from_pandas(cleaned.readings))
        return ds.dataset(table_path(self.home, name, "readings"))
