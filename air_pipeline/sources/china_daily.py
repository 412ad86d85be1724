"""The Chinese archive: a file a day, a column per station, a row per hour and pollutant."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path, PurePosixPath

import pandas as pd

from air_pipeline.atomic import write_bytes
from air_pipeline.errors import UserError
from air_pipeline.files.account import Account
from air_pipeline.files.containers import Member
from air_pipeline.files.formats import CHINA_TIME
from air_pipeline.files.headers import NoTable
from air_pipeline.files.pieces import read_pieces
from air_pipeline.files.sheets import sheets_of
from air_pipeline.files.times import place_in_time
from air_pipeline.networks.files import TableLayout
from air_pipeline.networks.sources import ChinaDailyConfig
from air_pipeline.sources import snapshots
from air_pipeline.sources.base import Gap, Source
from air_pipeline.sources.marks import files_mark, hour_mark
from air_pipeline.sources.raw_files import download_missing, open_zip
from air_pipeline.variables import POLLUTANTS

PUBLISHED_WITHIN = pd.Timedelta(days=7)  # assumed, of the last day's file
KEYS = ["date", "hour", "type"]
# Matched exactly: the files also hold AQI and running means such as PM2.5_24h and O3_8h.
TYPES = ("PM2.5", "PM10", "NO2", "CO", "O3", "SO2")
ROW = re.compile(rf"^\d{{8}},\d\d?,(?:{'|'.join(map(re.escape, TYPES))}),[^\r\n]*", re.MULTILINE)


class ChinaDaily(Source[ChinaDailyConfig]):
    def fetch(self, mirror: Path | None) -> list[Gap]:
        if mirror:
            return self._unpack(mirror)
        urls = {name: f"{self.config.url}/{name}" for name in self._names()}
        return download_missing(urls, self.folder, lambda path: fault(path.read_bytes()))

    def arrival_mark(self, mirror: Path | None) -> str:
        if mirror:
            return files_mark(mirror.glob("*.zip"))
        return hour_mark() if snapshots.now() < self.config.end + PUBLISHED_WITHIN else "complete"

    def readings(self) -> pd.DataFrame:
        stations = self.stations()
        # The national files label a column with the station's id, and Beijing's with its name.
        ids = dict(zip(stations["name"], stations["station"], strict=True))
        ids |= {station: station for station in stations["station"]}
        paths = (self.folder / name for name in self._names())
        rows = read_daily_files((path.read_bytes() for path in paths if path.exists()), ids)
        span = pd.to_datetime([self.config.start, self.config.end], utc=True)
        # Empty rows at both ends keep the declared span, even where its files are missing.
        ends = pd.DataFrame({"station": stations["station"].iloc[0], "time": span})
        return pd.concat([rows[rows["time"].between(*span)], ends], ignore_index=True)

    def _names(self) -> list[str]:
        first, last = (
            pd.Timestamp(time).tz_convert(CHINA_TIME).date()
            for time in (self.config.start, self.config.end)
        )
        days = pd.date_range(first, last).strftime("%Y%m%d")
        return [f"{prefix}_{day}.csv" for day in days for prefix in self.config.files]

    def _unpack(self, mirror: Path) -> list[Gap]:
        """Take the missing days from the mirror's zip files."""
        names, gaps = self._names(), []
        with ExitStack() as opened:
            archives = [opened.enter_context(open_zip(z)) for z in mirror.glob("*.zip")]
            members = {Path(m).name: (zipped, m) for zipped in archives for m in zipped.namelist()}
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


def fault(content: bytes) -> str | None:
    """Why a daily file holds no data, or None if it does."""
    text = content.decode("utf-8-sig", errors="replace").strip()
    header = text.partition("\n")[0]
    if not text:
        return "empty file"
    if text.startswith("<"):
        return "error page"
    if header.split(",")[:3] != KEYS or "\N{REPLACEMENT CHARACTER}" in header:
        return "damaged header"
    return None if ROW.search(text) else "no rows"


def read_daily_files(contents: Iterable[bytes], ids: Mapping[str, str]) -> pd.DataFrame:
    """Tidy rows for the columns that `ids` maps to a station. Damaged lines are passed over."""
    by_header: dict[str, list[str]] = defaultdict(list)  # files of one header are parsed as one
    for content in contents:
        text = content.decode("utf-8-sig", errors="replace")
        header = text.partition("\n")[0].strip()
        by_header[header] += [
            line
            for line in ROW.findall(text)
            if line.count(",") == header.count(",") and _is_a_day(line[:8])
        ]
    tables = (_tidy(header, lines, ids) for header, lines in by_header.items())
    return pd.concat([rows for table in tables for rows in table], ignore_index=True)


@cache
def _is_a_day(text: str) -> bool:
    return pd.notna(pd.to_datetime(text, format="%Y%m%d", errors="coerce"))


def _tidy(header: str, lines: list[str], ids: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    layout = TableLayout(only=tuple(ids), timezone=CHINA_TIME, hour_ending=False, decimal=".")
    with tempfile.TemporaryDirectory() as scratch, suppress(NoTable):
        member = Member(PurePosixPath("the daily files"), Path(scratch, "days"))
        with member.path.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in (header, *lines))
        (sheet,) = sheets_of(member, layout.encoding, len)
        pieces = read_pieces(sheet, layout, POLLUTANTS, Account())
        for piece, times in zip(pieces, place_in_time(pieces, None, Account()), strict=True):
            stations = pd.Index([ids[label] for label in piece.station.texts], dtype="str")
            time = pd.to_datetime(times["time"], unit="s", utc=True).as_unit("us")
            keys = {"station": stations[piece.station.codes], "time": time}
            yield pd.DataFrame(keys | piece.values, copy=False)
