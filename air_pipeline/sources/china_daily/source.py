"""The archive as a source. Its folder holds the daily files under their published names."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa

from air_pipeline.atomic import write_bytes, write_json
from air_pipeline.errors import UserError
from air_pipeline.files.cache import CACHE, Cached
from air_pipeline.networks.sources import ChinaDailyConfig
from air_pipeline.sources import snapshots
from air_pipeline.sources.base import Gap, Source
from air_pipeline.sources.china_daily.lines import AHEAD_OF_UTC, fault, read_lines, tidy_rows
from air_pipeline.sources.digests import rows_by_file
from air_pipeline.sources.download import Downloader, Refused, Unreachable
from air_pipeline.sources.marks import files_mark, hour_mark
from air_pipeline.sources.raw_files import download_missing, open_zip

# Both are assumed, as the archive documents neither.
SETTLED_AFTER = pd.Timedelta(days=1)  # from the end of a day until its file stops changing
PUBLISHED_WITHIN = pd.Timedelta(days=7)


class ChinaDaily(Source[ChinaDailyConfig]):
    def fetch(self, mirror: Path | None) -> list[Gap]:
        if mirror:
            return self._unpack(mirror)
        now, ledger = snapshots.now(), self.folder / ".unsettled.json"
        names = self._names(until=now)
        before = json.loads(ledger.read_bytes()) if ledger.exists() else []
        stale = [name for name in names if name in before and (self.folder / name).exists()]
        unsettled = set(names) - set(self._names(now - SETTLED_AFTER - pd.Timedelta(days=1)))
        if unsettled:  # noted first, so that a part of a day never passes for the whole
            write_json(ledger, sorted({*before, *unsettled}))
        urls = {name: f"{self.config.url}/{name}" for name in names}
        gaps = download_missing(urls, self.folder, lambda path: fault(path.read_bytes()))
        failed = self._download_again({name: urls[name] for name in stale})
        if before:
            write_json(ledger, sorted({*unsettled, *(gap.file for gap in failed)}))
        return gaps + failed

    def arrival_mark(self, mirror: Path | None) -> str:
        if mirror:
            return files_mark(mirror.glob("*.zip"))
        return hour_mark() if snapshots.now() < self.config.end + PUBLISHED_WITHIN else "complete"

    def readings(self) -> pd.DataFrame:
        listed = self.stations()
        stations = listed["station"].tolist()
        # The national files label a column with the station's id, and Beijing's with its name.
        ids = dict(zip(listed["name"], stations, strict=True)) | {key: key for key in stations}

        def read(paths: Sequence[Path]) -> pa.Table:
            return read_lines((path.read_bytes() for path in paths), stations, ids)

        held = {path.name for path in self.folder.iterdir()}
        paths = [self.folder / name for name in self._names() if name in held]
        cached = Cached(self.folder / CACHE / "lines.parquet", [stations, ids])
        lines = rows_by_file(cached, paths, read)
        span = pd.to_datetime([self.config.start, self.config.end], utc=True).tz_localize(None)
        # Empty rows at both ends keep a past span whole, even where its files are missing.
        ends = span[: 1 + (self.config.end <= snapshots.now())].as_unit("us")
        time = lines["time"].to_numpy()
        inside = (time >= span[0].to_numpy()) & (time <= span[1].to_numpy())
        lines = lines if inside.all() else lines.filter(inside)
        empty = pa.table({"time": ends, "pollutant": pa.array([0] * len(ends), pa.int32())})
        empty = empty.filter(~ends.isin(time))
        return tidy_rows(pa.concat_tables([lines, empty], promote_options="default"), stations)

    def _names(self, until: pd.Timestamp | None = None) -> list[str]:
        """The files of the declared span, up to the one that holds `until`."""
        end = min(self.config.end, until or self.config.end)
        first, last = (
            (pd.Timestamp(time).tz_convert("UTC") + AHEAD_OF_UTC).date()
            for time in (self.config.start, end)
        )
        days = pd.date_range(first, last).strftime("%Y%m%d")
        return [f"{prefix}_{day}.csv" for day in days for prefix in self.config.files]

    def _download_again(self, urls: dict[str, str]) -> list[Gap]:
        """A file that cannot be had again stays as it is."""
        downloader, gaps = Downloader(), []
        for name, url in urls.items():
            try:
                reason = fault(content := downloader.read(url))
            except (Refused, Unreachable) as error:
                reason = str(error)
            if reason:
                gaps.append(Gap(name, f"{reason}; its earlier copy is used"))
            elif content != (self.folder / name).read_bytes():
                write_bytes(self.folder / name, content)
        return gaps

    def _unpack(self, mirror: Path) -> list[Gap]:
        """Take the missing days from the mirror's zip files."""
        names, gaps = self._names(), []
        with ExitStack() as opened:
            archives = [opened.enter_context(open_zip(z)) for z in mirror.glob("*.zip")]
            members = {m.rpartition("/")[2]: (z, m) for z in archives for m in z.namelist()}
            for name in (name for name in names if not (self.folder / name).exists()):
                if name not in members:
                    gaps.append(Gap(name, "not in the mirror"))
                    continue
                archive, member = members[name]
                if reason := fault(content := archive.read(member)):
                    gaps.append(Gap(name, reason))
                else:
                    write_bytes(self.folder / name, content)
        if len(gaps) == len(names):
            raise UserError(f"No zip file in {mirror} holds daily files such as {names[0]}.")
        return gaps
