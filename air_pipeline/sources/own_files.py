"""The user's own files, of readings or of weather, read from the home's copies."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from air_pipeline import __version__
from air_pipeline.atomic import write_json
from air_pipeline.errors import UserError
from air_pipeline.files.account import Account
from air_pipeline.files.cached_contents import CachingParser, StagingParser
from air_pipeline.files.containers import Member, files_at
from air_pipeline.files.contents import Parser
from air_pipeline.files.copies import Copies
from air_pipeline.files.record import Record, read_record, read_register
from air_pipeline.files.stations import Place, Register
from air_pipeline.networks.files import OwnFiles, WeatherFilesConfig
from air_pipeline.networks.schema import Station
from air_pipeline.quality import flags
from air_pipeline.sources.base import Gap, Source, weather_table
from air_pipeline.sources.marks import files_mark, listing
from air_pipeline.store.stamps import fingerprint
from air_pipeline.variables import POLLUTANTS, WEATHER_COLUMNS

KEYS = ["station", "time", "issued"]


def variables_of(config: OwnFiles) -> Sequence[str]:
    return WEATHER_COLUMNS if isinstance(config, WeatherFilesConfig) else POLLUTANTS


def read_own_files(
    config: OwnFiles,
    tables: Sequence[Member],
    lists: Sequence[Member],
    zone: str | None,
    parser: Parser,
    chosen: Sequence[Station] = (),
) -> Record:
    """The record of the stations that have coordinates, or only of the `chosen` ones."""
    register = Register() if chosen else read_register(lists, parser)
    for s in chosen:
        register.add(s.id, Place(s.latitude, s.longitude, s.name, ""), "", [s.name])
    record = read_record(tables, parser, zone, register)
    return record.placed(config.skip_unplaced or bool(chosen), parser.account)


class Files(Source[OwnFiles]):
    def fetch(self, mirror: Path | None) -> list[Gap]:
        """New and changed files are kept only if they can be read together with the others."""
        paths, lists = self._originals()
        try:
            with self._tables.updated(paths) as added, self._lists.updated(lists) as listed:
                if not (added or self._tables.members()):
                    raise UserError(f"There is no file or folder {paths[0]} with a table in it.")
                record = self._read(added, listed) if added or listed else None
        except UserError as error:
            table = "weather" if self._is_weather else "readings"
            raise UserError(
                f"{error}\nIn the network file, options are keys of [{table}] or [{table}.layout]."
            ) from None
        if added:
            self._tables.prune(self._covers)
        if record:
            self._remember(record)
            self._parser().keep_only([*self._tables.members(), *self._lists.members()])
        return [Gap(str(path), "gone; its copy is used") for path in paths if not path.exists()]

    def arrival_mark(self, mirror: Path | None) -> str:
        given = (path for paths in self._originals() for path in paths if path.exists())
        return files_mark(member.path for path in given for member in files_at(path, Account()))

    def adopt(self, record: Record, staged: StagingParser) -> None:
        """Copy files that have just been read where they are, as `record`, and keep the parsing."""
        paths, lists = self._originals()
        with self._tables.updated(paths) as added, self._lists.updated(lists) as listed:
            self._parser().take_over(staged.tables, added)
            self._parser().take_over(staged.lists, listed)
        self._remember(record)

    def readings(self) -> pd.DataFrame:
        return self._read().rows

    def weather(self) -> pd.DataFrame:
        record = self._read()
        rows = record.rows.astype({"station": "str"}).merge(record.stations(), on="station")
        return weather_table(rows.rename(columns={"station": "location"}), "files")

    def stations(self) -> pd.DataFrame:
        if self.network.stations:
            return super().stations()
        known = json.loads(self._memo.read_bytes()) if self._memo.exists() else {}
        if known.get("of") == self._state():
            return pd.DataFrame(known["stations"])
        return self._remember(self._read())

    @property
    def _tables(self) -> Copies:
        return Copies(self.folder / "tables")

    @property
    def _lists(self) -> Copies:
        return Copies(self.folder / "stations")

    @property
    def _memo(self) -> Path:
        """The stations, which it takes a reading of every file to find."""
        return self.folder / ".stations.json"

    @property
    def _is_weather(self) -> bool:
        return isinstance(self.config, WeatherFilesConfig)

    def _originals(self) -> tuple[list[Path], list[Path]]:
        home = self.folder.parents[2]
        lists = [self.config.stations] if self.config.stations else []
        return (
            [home / Path(path).expanduser() for path in self.config.paths],
            [home / Path(path).expanduser() for path in lists],
        )

    def _parser(self) -> CachingParser:
        return CachingParser(self.config.layout, variables_of(self.config), self.folder)

    def _read(self, added: Iterable[Member] = (), listed: Iterable[Member] = ()) -> Record:
        """The copies, with any that are still to be accepted."""
        tables, lists = [*self._tables.members(), *added], [*self._lists.members(), *listed]
        chosen = () if self._is_weather else self.network.stations
        zone = self.network.timezone
        return read_own_files(self.config, tables, lists, zone, self._parser(), chosen)

    def _state(self) -> str:
        return fingerprint(__version__, self.config, self.network.timezone, listing(self.folder))

    def _remember(self, record: Record) -> pd.DataFrame:
        stations = record.stations()
        if not self.network.stations:
            write_json(self._memo, {"of": self._state(), "stations": stations.to_dict("list")})
        return stations

    def _covers(self, new: Member, old: Member) -> bool:
        """Whether `new` has a usable value wherever `old` has one, whatever the station."""
        parser, zone = self._parser(), self.network.timezone
        try:
            before, after = (read_record([member], parser, zone) for member in (old, new))
        except UserError:
            return False
        return set(before.places) <= set(after.places) and all(
            name in after.rows and _cells(before.rows, name).isin(_cells(after.rows, name)).all()
            for name in parser.wanted
            if name in before.rows
        )


def _cells(rows: pd.DataFrame, name: str) -> pd.Series:
    """A hash of the station and times of each usable value."""
    usable = rows[name].notna().to_numpy(copy=True)
    if name in POLLUTANTS:
        for wrong in flags.invalid(rows[name].to_numpy(), name).values():
            usable &= ~wrong
    return pd.util.hash_pandas_object(
        rows.loc[usable, rows.columns.intersection(KEYS)], index=False
    )
