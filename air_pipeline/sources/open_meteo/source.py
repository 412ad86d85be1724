"""Open-Meteo as a source. Its folder holds `<model>/<batch of cells>/`."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.networks.open_meteo import OpenMeteoConfig
from air_pipeline.progress import progress
from air_pipeline.sources import snapshots
from air_pipeline.sources.base import Extent, Gap, Source, weather_table
from air_pipeline.sources.download import Refused, Throttled, Unreachable
from air_pipeline.sources.open_meteo import feeds, past
from air_pipeline.sources.open_meteo.cells import Batch, batches, cover
from air_pipeline.sources.open_meteo.client import FREE_CELLS, KEY_VARIABLE, Client
from air_pipeline.sources.open_meteo.replies import read_reply
from air_pipeline.sources.open_meteo.table import batch_rows

RECENT_DAYS = 2  # the past days that come with each live forecast
AFTER_READINGS = pd.Timedelta(days=30)  # how far history runs past readings that have stopped

Errand = tuple[str, Callable[[], list[Gap] | None]]  # a feed's name, and one thing to fetch of it


class OpenMeteo(Source[OpenMeteoConfig]):
    def fetch(self, mirror: Path | None) -> list[Gap]:
        """The live forecast comes first, as only it cannot be had later."""
        assert self.to_cover is not None
        extent, client = self.to_cover(), Client(self.config.url, self.folder / ".calls.json")
        if self.config.max_cells > FREE_CELLS and client.is_free:
            raise UserError(
                f"Open-Meteo's free tier has room for {FREE_CELLS} cells. Lower max_cells, or set "
                f"{KEY_VARIABLE}."
            )
        cover(self._model_folder, np.array(extent.coordinates), self.config.max_cells)
        errands = [*self._live_errands(client), *self._past_errands(client, extent)]

        gaps: list[Gap] = []
        dead = set()
        with progress("fetching weather", len(errands)) as advance:
            for done, (feed, errand) in enumerate(errands, start=1):
                try:
                    gaps += (errand() or []) if feed not in dead else []
                except (Refused, Unreachable) as error:
                    gaps.append(_gap(feed, error, client))
                    if isinstance(error, Throttled):
                        break
                    if isinstance(error, Unreachable) or error.status:
                        dead.add(feed)
                advance(done, feed)
        return gaps

    def weather(self) -> pd.DataFrame:
        parts = [batch_rows(batch) for batch in batches(self._model_folder)]
        provider = f"open-meteo/{self.config.model}"
        rows = weather_table(pd.concat(parts) if parts else pd.DataFrame(), provider)
        if not self.config.cams:
            rows["cams_pm25"] = np.nan
        if self.config.start:
            rows = rows[rows["time"] >= self.config.start]
        if self.config.end:
            rows = rows[rows["issued"].fillna(rows["time"]) <= self.config.end]
        return rows.reset_index(drop=True)

    @property
    def _model_folder(self) -> Path:
        return self.folder / self.config.model

    def _live_errands(self, client: Client) -> Iterator[Errand]:
        now = snapshots.now()
        if self.config.end and self.config.end < now:
            return
        for batch in batches(self._model_folder):
            saved = snapshots.saved(batch.folder)
            if not saved or snapshots.arrival(saved[-1]) < now.floor("h"):
                yield "forecast", partial(self._fetch_live, client, batch)

    def _fetch_live(self, client: Client, batch: Batch) -> list[Gap]:
        """Weather and CAMS make one issue. Without CAMS, the weather is still kept."""

        def ask(feed: feeds.Feed) -> bytes:
            # Today counts as a day, and one more keeps the forecast of use until tomorrow's.
            days = min(feed.days_ahead, math.ceil(self.network.task.horizon_h / 24) + 2)
            span = {"past_days": RECENT_DAYS, "forecast_days": days}
            content = client.ask(feed, batch, span, RECENT_DAYS + days)
            if read_reply(content, batch).empty:
                raise Refused("the reply holds no values")
            return content

        replies, gaps = {"forecast.json": ask(feeds.forecast(self.config.model))}, []
        if self.config.cams:
            try:
                replies["cams.json"] = ask(feeds.CAMS)
            except (Refused, Unreachable) as error:
                gaps.append(_gap("cams forecast", error, client))
        snapshots.save(batch.folder, replies)
        return gaps

    def _past_errands(self, client: Client, extent: Extent) -> Iterator[Errand]:
        config, today = self.config, snapshots.now().floor("D")
        first = pd.Timestamp(config.start or extent.first).floor("D")
        last = pd.Timestamp(config.end or min(extent.last, today) + AFTER_READINGS).floor("D")
        # History is revised while it is fresh, and live replies stand in for it until then.
        wanted = [(feeds.history(config.model), RECENT_DAYS)]
        if config.cams:
            wanted.append((feeds.CAMS, RECENT_DAYS))
        if config.previous_runs:
            wanted.append((feeds.previous_runs(config.model, self.network.task.horizon_h), 1))
        for feed, lag in wanted:
            span = first, min(last, today - lag * past.DAY)
            runs = [
                (days, batch)
                for batch in batches(self._model_folder)
                for days in past.missing(feed, batch, span)
            ]
            for days, batch in sorted(runs, key=lambda run: run[0][1], reverse=True):
                yield feed.name, partial(past.fetch_days, client, feed, batch, days)


def _gap(feed: str, error: Exception, client: Client) -> Gap:
    refused_key = isinstance(error, Refused) and error.status in (401, 403) and not client.is_free
    return Gap(
        f"Open-Meteo {feed}", f"{error}; check {KEY_VARIABLE}" if refused_key else str(error)
    )
