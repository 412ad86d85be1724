"""OpenAQ as a source. Its folder holds `locations/`, and `sites/<id>/` with each site's files."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from air_pipeline.errors import UserError
from air_pipeline.files.cache import CACHE, Cached
from air_pipeline.networks.openaq import OpenAqConfig
from air_pipeline.progress import progress
from air_pipeline.sources import snapshots
from air_pipeline.sources.base import Gap, Source
from air_pipeline.sources.digests import one_by_one, rows_by_file
from air_pipeline.sources.download import Downloader, Refused, Unreachable
from air_pipeline.sources.openaq import archive
from air_pipeline.sources.openaq.api import Api
from air_pipeline.sources.openaq.hourly import hourly_rows
from air_pipeline.sources.openaq.sites import SITES, Site, read_sites, station_table
from air_pipeline.sources.openaq.values import site_values
from air_pipeline.sources.raw_files import Incomplete

BACKFILL = pd.Timedelta(days=365)
API_REACH = pd.Timedelta(days=30)  # older values come from the archive alone
FIRST_FETCH_TAKES = pd.Timedelta(days=1)  # at most
OVERLAP = pd.Timedelta(hours=6)  # asked for again, to find late and revised values


@dataclass(frozen=True)
class Discovery:
    stations: pd.DataFrame  # station, latitude, longitude, name
    timezone: str  # that of most stations
    start: pd.Timestamp  # where the backfill begins


def discover(config: OpenAqConfig) -> Discovery:
    """Ask OpenAQ what a network of this box would hold. Nothing is written."""
    start = _start(config, snapshots.now())
    try:
        sites = read_sites(Api(config).locations(), config, start)
    except (Refused, Unreachable) as error:
        raise UserError(f"Could not list OpenAQ's stations: {error}. Try again later.") from None
    _check_count(sites, config, start)
    zones = Counter(site.timezone for site in sites)
    return Discovery(station_table(sites), zones.most_common(1)[0][0], start)


class OpenAq(Source[OpenAqConfig]):
    is_live = True

    def fetch(self, mirror: Path | None) -> list[Gap]:
        """An outage is an error until one fetch has got through, and a gap from then on."""
        api, finished = Api(self.config), self.folder / ".backfilled"
        stages: dict[str, Callable[[], list[Gap]]] = {
            "stations": lambda: self._fetch_sites(api),
            "archive": self._fetch_archive,
            "recent values": lambda: self._fetch_recent(api),
        }
        gaps = []
        for name, stage in stages.items():
            try:
                gaps += stage()
            except Incomplete as error:
                if not finished.exists():
                    raise
                gaps.append(Gap(f"OpenAQ's {name}", str(error)))
            except (Refused, Unreachable) as error:
                if not finished.exists():
                    raise UserError(
                        f"Could not fetch OpenAQ's {name}: {error}. Run again to continue."
                    ) from None
                gaps.append(Gap(f"OpenAQ's {name}", str(error)))
        finished.touch()
        return gaps

    def stations(self) -> pd.DataFrame:
        return super().stations() if self.network.stations else station_table(self._sites())

    def span(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        return self._start(), snapshots.now()

    def readings(self) -> pd.DataFrame:
        parts, start = [], self._start()
        for site in self._sites():
            if not (values := site_values(self._folder_of(site))).empty:
                rows = hourly_rows(values, self.network.timezone, self._watched_from(site))
                rows.insert(0, "station", str(site.id))
                parts.append(rows[rows["time"] >= start])
        if not any(map(len, parts)):
            raise UserError(
                f"OpenAQ has no hourly values for {self.network.name} since {start:%Y-%m-%d}. "
                "Widen `bbox`, or set an earlier `start`."
            )
        return pd.concat(parts).sort_values("available", kind="stable", ignore_index=True)

    def _fetch_sites(self, api: Api) -> list[Gap]:
        """Keep the list of sites if it has news."""
        pages, start = api.locations(), self._start()
        found, known = self._chosen(read_sites(pages, self.config, start)), self._known()
        if not known:
            _check_count(found, self.config, start)
        if any(known.get(site.id) != site for site in found):
            named = {f"{number}.json": page for number, page in enumerate(pages, start=1)}
            snapshots.save(self.folder / "locations", named)
        admitted = {site.id for site in self._sites()}
        left_out = [site for site in found if site.id not in admitted]
        return [Gap(f"station {site.id}", "past the limit of max_stations") for site in left_out]

    def _fetch_archive(self) -> list[Gap]:
        sites, start, folder = self._sites(), self._start(), self.folder / "sites"
        urls: dict[str, str] = {}
        downloader = Downloader()
        with progress("listing the archive", len(sites)) as advance:
            for done, site in enumerate(sites, start=1):
                urls |= archive.listed_files(
                    downloader, self.config.archive_url, site.id, start, folder
                )
                advance(done, site.name)
        return archive.download(urls, folder)

    def _fetch_recent(self, api: Api) -> list[Gap]:
        gaps, sites, start = [], self._sites(), self._start()
        with progress("asking OpenAQ for recent values", len(sites)) as advance:
            for done, site in enumerate(sites, start=1):
                try:
                    gaps += self._fetch_site(api, site, start)
                except Refused as refusal:
                    if refusal.status != 404:  # a site that has been taken down
                        gaps.append(Gap(f"station {site.id}", str(refusal)))
                advance(done, site.name)
        return gaps

    def _fetch_site(self, api: Api, site: Site, start: pd.Timestamp) -> list[Gap]:
        """Ask only the sensors that have something newer than what is held."""
        now = snapshots.now()
        oldest = max(start, now - API_REACH)
        values = site_values(self._folder_of(site))
        newest = values[values["end"] <= values["available"]].groupby("sensor")["end"].max()
        replies: dict[str, bytes] = {}
        gaps = []
        for sensor, latest in api.latest(site.id).items():
            held = max(newest.get(sensor, oldest), oldest)
            if sensor in site.sensors and held < min(latest, now):
                try:
                    pages = api.measurements(sensor, max(held - OVERLAP, oldest), now)
                except Refused as refusal:
                    gaps.append(Gap(f"sensor {sensor} of station {site.id}", str(refusal)))
                else:
                    replies |= {f"{sensor}_{n}.json": page for n, page in enumerate(pages, start=1)}
        if replies:
            snapshots.save(self._folder_of(site), replies)
        return gaps

    def _sites(self) -> list[Site]:
        """Past the limit, those that were found first keep their places."""
        return list(self._known().values())[: self.config.max_stations]

    def _known(self) -> dict[int, Site]:
        """Every site that has ever been listed, as it last was."""
        folder, start = self.folder / "locations", self._start()

        def read(path: Path) -> pa.Table:
            sites = read_sites(snapshots.replies(path).values(), self.config, start)
            return pa.Table.from_pylist(list(map(vars, sites)), SITES)

        cached = Cached(folder / CACHE / "sites.parquet", [self.config, start])
        rows = rows_by_file(cached, snapshots.saved(folder), one_by_one(read, SITES))
        return {site.id: site for site in self._chosen([Site(**row) for row in rows.to_pylist()])}

    def _chosen(self, sites: list[Site]) -> list[Site]:
        """A network file that lists stations wants only those."""
        listed = {station.id for station in self.network.stations}
        return [site for site in sites if not listed or str(site.id) in listed]

    def _start(self) -> pd.Timestamp:
        return _start(self.config, self._first_fetch())

    def _first_fetch(self) -> pd.Timestamp:
        paths = snapshots.saved(self.folder / "locations")
        return snapshots.arrival(paths[0]) if paths else snapshots.now()

    def _watched_from(self, site: Site) -> pd.Timestamp:
        """When the first fetch got to the site. What it found there is the backfill."""
        began = self._first_fetch()
        first = map(snapshots.arrival, snapshots.saved(self._folder_of(site))[:1])
        return next((time for time in first if time < began + FIRST_FETCH_TAKES), began)

    def _folder_of(self, site: Site) -> Path:
        return self.folder / "sites" / str(site.id)


def _start(config: OpenAqConfig, first_fetch: pd.Timestamp) -> pd.Timestamp:
    return pd.Timestamp(config.start or (first_fetch - BACKFILL).floor("D"))


def _check_count(sites: list[Site], config: OpenAqConfig, start: pd.Timestamp) -> None:
    if not sites:
        also = ", or set monitors_only = false for low-cost sensors" * config.monitors_only
        raise UserError(
            f"OpenAQ has no PM2.5 station in this box with values since {start:%Y-%m-%d}. Check "
            f"that the box is west,south,east,north with longitudes first{also}."
        )
    if len(sites) > config.max_stations:
        files = len(sites) * (snapshots.now() - start).days
        raise UserError(
            f"The box holds {len(sites):,} stations, past the limit of {config.max_stations:,}: "
            f"up to {files:,} files, or about {files / archive.FILES_PER_MINUTE / 60:,.1f} h of "
            "downloading. Choose a smaller box, or raise max_stations under [readings]."
        )
