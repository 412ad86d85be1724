"""Everything that a set of files holds, as one table with its stations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from air_pipeline.errors import UserError
from air_pipeline.files.account import Account, quote, some
from air_pipeline.files.containers import SPLIT, Member
from air_pipeline.files.contents import Parser
from air_pipeline.files.headers import NoTable
from air_pipeline.files.identity import identify
from air_pipeline.files.limits import require_within
from air_pipeline.files.pieces import Piece
from air_pipeline.files.station_lists import StationList
from air_pipeline.files.stations import Place, Register, stations_table
from air_pipeline.files.strays import drop_strays
from air_pipeline.files.times import NEVER, place_in_time
from air_pipeline.quality import flags
from air_pipeline.variables import POLLUTANTS

MOST_CLASHING = 0.25


@dataclass(frozen=True)
class Record:
    rows: pd.DataFrame  # station, time, perhaps issued, and the variables that were found
    places: dict[str, Place]
    unplaced: dict[str, str]  # stations without coordinates, and where each was met
    zone: str  # that of the first file's times

    def stations(self) -> pd.DataFrame:
        return stations_table(self.places)

    def placed(self, skip_unplaced: bool, account: Account) -> "Record":
        """The record without its unplaced stations, if those may be left out."""
        if not self.unplaced:
            return self
        if not (skip_unplaced and self.places):
            station, where = next(iter(self.unplaced.items()))
            more = f", nor do {len(self.unplaced) - 1:,} more" * (len(self.unplaced) > 1)
            leave = ", or leave such stations out with --skip-unplaced" * bool(self.places)
            raise UserError(
                f"{where}: station {quote(station)} has no coordinates{more}. Give them in the "
                f"file of stations (columns station, latitude, longitude){leave}."
            )
        account.drop("station without coordinates", len(self.unplaced), some(self.unplaced))
        return replace(self, rows=self.rows[self.rows["station"].isin(self.places)], unplaced={})


def read_register(members: Iterable[Member], parser: Parser) -> Register:
    """Of a station that several lists give, the last one counts."""
    register = Register()
    for member in members:
        for entry in parser.station_list(member).entries:
            register.add(entry.station, entry.place, entry.where, entry.names)
    return register


def read_record(
    members: Iterable[Member], parser: Parser, zone: str | None, register: Register | None = None
) -> Record:
    """Read the files in order. `zone` is for times whose file does not give one."""
    register, account = register or Register(), parser.account
    pieces = _pieces(members, parser, register)
    pa.default_memory_pool().release_unused()
    times = place_in_time(pieces, zone, account)
    ids = identify(pieces, [t["time"] for t in times], register)
    kept = [p.filled() & (t["time"] != NEVER) for p, t in zip(pieces, times, strict=True)]
    if not any(rows.any() for rows in kept):
        raise UserError(f"{pieces[0].sheet} has times, but no valid value at any of them.")
    for piece, moments, rows in zip(pieces, times, kept, strict=True):
        _require_one_series(piece, moments, rows)
    drop_strays(pieces, times, kept, account)

    places: dict[str, Place] = {}
    met: dict[str, str] = {}
    for piece, names, rows in zip(pieces, ids, kept, strict=True):
        places |= {names[label]: place for label, place in piece.places.items() if label in names}
        first = np.flatnonzero(rows)[~pd.Index(piece.station.codes[rows]).duplicated()]
        for row in first:
            if (station := names[piece.station[row]]) not in met:
                met[station] = register.listed_at.get(station) or piece.at(row)
    require_within("stations", len(met), pieces[0].sheet, SPLIT)
    places |= {station: place for station, place in register.places.items() if place}
    stations = sorted(met)
    rows = _table(pieces, times, kept, ids, stations, parser.wanted, account)
    pa.default_memory_pool().release_unused()
    return Record(
        rows,
        {station: places[station] for station in stations if station in places},
        {station: where for station, where in met.items() if station not in places},
        pieces[0].layout.timezone or zone or pieces[0].usual_zone or "UTC",
    )


def _pieces(members: Iterable[Member], parser: Parser, register: Register) -> list[Piece]:
    """Lists of stations among the files fill a register that is empty."""
    files = [parser.table(member) for member in members]
    if not register.places:
        for entry in (entry for file in files for entry in file.entries):
            register.add(entry.station, entry.place, entry.where, entry.names)
    if not (pieces := [piece for file in files for piece in file.pieces]):
        if lists := [sheet for file in files for sheet in file.lists]:
            raise StationList(f"{lists[-1]} lists stations, not readings.")
        if reasons := [reason for file in files for reason in file.passed_over]:
            raise NoTable(reasons[0])
        raise UserError("There is no CSV, text, Excel or Parquet file among the paths given.")
    given = parser.layout.columns
    met = {role for piece in pieces for role in piece.columns_met}
    for role in sorted(set(given) - met - {"station", "latitude", "longitude"}):
        raise UserError(f"No file has the column {quote(given[role][0])}, given for {role}.")
    return pieces


def _require_one_series(piece: Piece, times: dict[str, np.ndarray], kept: np.ndarray) -> None:
    """Many values for one time mean that some column which tells them apart went unread."""
    is_vague = piece.named_by_path or piece.assumed
    if not (is_vague or piece.unread):
        return
    rows = np.flatnonzero(kept)[:200_000]
    keys = {"station": piece.station.codes, "instrument": piece.instrument.codes} | times
    distinct = pd.DataFrame(
        {k: v[rows] for k, v in (keys | piece.values).items()}
    ).drop_duplicates()
    clashes = distinct.index[distinct.duplicated(list(keys))]
    if len(clashes) > max(1 if is_vague else 24, MOST_CLASHING * len(rows)):
        raise UserError(
            f"{piece.at(rows[clashes[0]])} has the time of an earlier row and another value, as "
            "do many. Name the column that tells them apart: --column station=NAME, or "
            "variable=NAME, or instrument=NAME."
        )


def _table(
    pieces: Sequence[Piece],
    times: Sequence[dict[str, np.ndarray]],
    kept: Sequence[np.ndarray],
    ids: Sequence[dict[str, str]],
    stations: list[str],
    wanted: Sequence[str],
    account: Account,
) -> pd.DataFrame:
    """Join the pieces, emptying each as it goes, so that no value is held twice."""
    edges = np.cumsum([0, *(rows.sum() for rows in kept)])

    def gather(parts: Iterable[np.ndarray | None], blank: float, dtype: type) -> np.ndarray:
        whole = np.full(edges[-1], blank, dtype)
        for part, rows, start, end in zip(parts, kept, edges, edges[1:], strict=False):
            if part is not None:
                np.compress(rows, part, out=whole[start:end])
        return whole

    code = {station: index for index, station in enumerate(stations)}
    codes = (
        np.array([code.get(names.get(t, ""), -1) for t in p.station.texts], np.int32)[
            p.station.codes
        ]
        for p, names in zip(pieces, ids, strict=True)
    )
    station = gather(codes, -1, np.int32)
    moments = {
        role: gather((t.pop(role, None) for t in times), NEVER, np.int64)
        for role in ("time", "issued")
        if any(role in t for t in times)
    }
    values = {
        name: gather((piece.values.pop(name, None) for piece in pieces), np.nan, float)
        for name in wanted
        if any(name in piece.values for piece in pieces)
    }
    if any(piece.assumed for piece in pieces) and len({piece.sheet for piece in pieces}) > 1:
        _require_one_pollutant(
            pieces, edges, moments["time"] * len(stations) + station, values["pm25"]
        )
    labels = {text: None for piece in pieces for text in piece.instrument.texts}
    if len(labels) > 1 and wanted[0] in POLLUTANTS:
        number = {text: index for index, text in enumerate(labels)}
        instrument = gather(
            (p.instrument.each(number.__getitem__, np.int32) for p in pieces), 0, np.int32
        )
        _average_instruments(moments["time"] * len(stations) + station, instrument, values, account)
    columns = {
        role: pd.DatetimeIndex(seconds.view("datetime64[s]"), tz="UTC").as_unit("us")
        for role, seconds in moments.items()
    }
    named = pd.Categorical.from_codes(station, pd.Index(stations, dtype="str"))
    return pd.DataFrame({"station": named} | columns | values, copy=False)


def _require_one_pollutant(
    pieces: Sequence[Piece], edges: np.ndarray, cell: np.ndarray, pm25: np.ndarray
) -> None:
    """A file that was only taken for PM2.5, and disagrees with another, holds something else."""
    rows = np.flatnonzero(~np.isnan(pm25))
    rows = rows[pd.Index(cell[rows]).duplicated(keep=False)]
    rows = rows[np.argsort(cell[rows], kind="stable")]
    clash = (np.diff(cell[rows]) == 0) & (np.diff(pm25[rows]) != 0)
    owner = np.searchsorted(edges, rows, side="right") - 1
    pairs = pd.Series(owner[:-1][clash] * len(pieces) + owner[1:][clash]).value_counts()
    sizes = np.diff(edges)
    for pair, count in pairs.items():
        both = list(divmod(pair, len(pieces)))
        one, other = (pieces[index] for index in both)
        is_doubtful = one.sheet != other.sheet and (one.assumed or other.assumed)
        if is_doubtful and count > sizes[both].min() / 2:
            raise UserError(
                f"{one.sheet} and {other.sheet} differ at the same stations and times. Put each "
                "file's pollutant in its name, or add --pollutant pm25 if one revises the other."
            )


def _average_instruments(
    cell: np.ndarray, instrument: np.ndarray, values: dict[str, np.ndarray], account: Account
) -> None:
    """Where a station's instruments report at one time, give each of their rows the mean."""
    shared = np.flatnonzero(pd.Index(cell).duplicated(keep=False))
    for name, column in values.items():
        is_wrong = np.logical_or.reduce([*flags.invalid(column[shared], name).values()])
        rows = shared[~is_wrong & ~np.isnan(column[shared])]
        keys = [cell[rows], instrument[rows]]
        by_cell = pd.Series(column[rows]).groupby(keys).last().groupby(level=0)
        several = by_cell.mean()[by_cell.size() > 1]
        if len(several):
            account.note("instruments", "averaged where a station has several")
            means = several.reindex(cell[rows]).to_numpy()
            column[rows] = np.where(np.isnan(means), column[rows], means)
