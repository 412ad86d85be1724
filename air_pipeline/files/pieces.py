"""A table as a piece: a row per station and time label, with a column per variable."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.files.account import Account, quote, some
from air_pipeline.files.cells import Cells, joined
from air_pipeline.files.dates import day_of, time_cells
from air_pipeline.files.headers import NoTable
from air_pipeline.files.limits import require_within
from air_pipeline.files.plan import Measure, Plan
from air_pipeline.files.sheets import NOT_THIS_ENCODING
from air_pipeline.files.stations import Place, as_id, place_of
from air_pipeline.files.values import Table, read_values
from air_pipeline.files.vocabulary import fold, mentioned, role_of
from air_pipeline.networks.files import TableLayout


@dataclass
class Piece:
    sheet: str
    layout: TableLayout
    family: tuple[str, ...]  # pieces of one family are exports of one kind
    time_names: list[str]
    usual_zone: str | None
    numbers: np.ndarray  # each row's number in the file
    station: Cells
    instrument: Cells
    times: dict[str, Cells]  # "time", and "end" and "issued" if the table has them
    values: dict[str, np.ndarray]
    places: dict[str, Place]  # coordinates that the table itself gives
    named_by_path: bool
    assumed: bool
    unread: list[str]  # the names of the columns that were left out
    columns_met: list[str]  # the keys of the layout's `columns` that the table has

    def at(self, index: int) -> str:
        return f"{self.sheet}, row {self.numbers[index % len(self.numbers)]:,}"

    def filled(self) -> np.ndarray:
        """The rows that have a value."""
        filled = np.zeros(len(self.station.codes), bool)
        for values in self.values.values():
            filled |= ~np.isnan(values)
        return filled


def piece_of(table: Table, time: Cells, account: Account) -> Piece:
    plan, sheet = table.plan, table.sheet
    variables = None
    if "variable" in plan.roles:
        named = table.cells(plan.roles["variable"][0])
        variables = named.rewrite(plan.variable_in)
        known = variables.each(bool, bool)
        others = [text for text in named.used() if not plan.variable_in(text)]
        if not known.any():
            raise NoTable(
                f"{sheet} holds only {some(map(quote, others))}. If one of them is "
                f"{plan.wanted[0]}, say so with --code NAME={plan.wanted[0]}."
            )
        account.note("not read", *filter(None, others))
        table, time, variables = table.only(known), time.take(known), variables.take(known)

    path = str(sheet.member.name.with_suffix("") / sheet.tab.replace("/", " "))
    keys = {"time": time, "station": _ids(table, "station", path)}
    keys["instrument"] = _ids(table, "instrument", "")
    for role in ("end", "issued"):
        if plan.roles.get(role):
            keys[role] = time_cells([table.cells(position) for position in plan.roles[role]])
    places = _places(table, keys["station"])

    slices, slice_of = _slices(plan.measures)
    slot, first = _slots(keys, variables)
    numbers = table.numbers[first]
    require_within("cells in a table", len(slices) * len(numbers), str(sheet), "Split the file.")
    values: dict[str, np.ndarray] = {}
    for variable in dict.fromkeys(measure.variable for measure in plan.measures):
        chosen = [i for i, measure in enumerate(plan.measures) if measure.variable == variable]
        kinds = variables or Cells.constant(variable, 1)
        block = read_values(table, [plan.measures[i] for i in chosen], kinds, account)
        if variables is None and len(chosen) == len(slices):
            values[variable] = (
                block[np.argsort(slice_of[chosen])] if len(chosen) > 1 else block
            ).ravel()
            continue
        for name in kinds.used():
            rows = np.flatnonzero(variables.each(name.__eq__, bool)) if variables else slot
            grid = np.full((len(slices), len(numbers)), np.nan)
            grid[np.ix_(slice_of[chosen], slot[rows])] = block[:, rows]
            values[name] = grid.ravel()

    keys = _spread({role: cells.take(first) for role, cells in keys.items()}, slices)
    by_column = plan.shape == "a column per station"
    piece = Piece(
        sheet=str(sheet),
        layout=plan.layout,
        family=tuple(map(fold, plan.time_names() if by_column else plan.heading.names)),
        time_names=plan.time_names(),
        usual_zone=plan.format.usual_zone if plan.format else None,
        numbers=numbers,
        station=keys.pop("station"),
        instrument=keys.pop("instrument"),
        times=keys,
        values=values,
        places=places,
        named_by_path="station" not in plan.roles and not plan.measures[0].station,
        assumed=plan.assumed,
        unread=_unread(plan),
        columns_met=[role for role, n in plan.layout.columns.items() if plan.heading.named(n)],
    )
    _require_ids(piece)
    _describe(plan, account)
    return piece


def _ids(table: Table, role: str, otherwise: str) -> Cells:
    parts = [table.cells(position).rewrite(as_id) for position in table.plan.roles.get(role, [])]
    widths = table.plan.layout.id_widths if role == "station" else ()
    for index, width in enumerate(widths[: len(parts)]):
        parts[index] = parts[index].rewrite(partial(_padded, width=width))
    return joined(parts, "-") if parts else Cells.constant(otherwise, len(table.numbers))


def _padded(text: str, width: int) -> str:
    return text and text.zfill(width)


def _require_ids(piece: Piece) -> None:
    faults = {"names no station. Fill it in.": lambda text: not text}
    faults[f"has garbled letters. {NOT_THIS_ENCODING}"] = lambda text: "\ufffd" in text
    for fault, test in faults.items():
        if any(map(test, piece.station.used())):
            rows = piece.station.each(test, bool) & piece.filled()
            if rows.any():
                raise UserError(f"{piece.at(int(rows.argmax()))} {fault}")


def _slices(measures: Sequence[Measure]) -> tuple[list[tuple[str, str, int]], np.ndarray]:
    """The (station, hour, instrument) groups that the columns fall in, and each column's group."""
    slices: dict[tuple[str, str, int], int] = {}
    seen: dict[tuple[str, str, str], int] = {}
    groups = []
    for measure in measures:
        key = (measure.station, measure.hour, measure.variable)
        seen[key] = seen.get(key, -1) + 1
        groups.append(slices.setdefault((*key[:2], seen[key]), len(slices)))
    return list(slices), np.array(groups)


def _slots(keys: dict[str, Cells], variables: Cells | None) -> tuple[np.ndarray, np.ndarray]:
    """Rows that differ only in their variable share a slot. Also each slot's first row."""
    if variables is None:
        rows = np.arange(len(keys["time"].codes), dtype=np.int32)
        return rows, rows
    slot = np.zeros(len(variables.codes), np.int64)
    for cells in keys.values():
        if len(cells.texts) > 1:
            slot = pd.factorize(slot * len(cells.texts) + cells.codes)[0]
    cell = slot * len(variables.texts) + variables.codes
    if len(shared := np.flatnonzero(pd.Index(cell).duplicated(keep=False))):
        repeat = np.zeros(len(slot), np.int64)
        repeat[shared] = pd.Series(shared).groupby(cell[shared]).cumcount()
        slot = pd.factorize(repeat * len(slot) + slot)[0]
    return slot, np.flatnonzero(np.diff(np.maximum.accumulate(slot), prepend=-1))


def _spread(keys: dict[str, Cells], slices: list[tuple[str, str, int]]) -> dict[str, Cells]:
    """Repeat the keys for each slice, and add what its columns' names say."""
    rows = len(keys["time"].codes)
    if len(slices) > 1:
        keys = {role: Cells(np.tile(c.codes, len(slices)), c.texts) for role, c in keys.items()}

    def labels(part: int) -> Cells:
        each = Cells(np.arange(len(slices)), [str(key[part]) for key in slices]).rewrite(str)
        return Cells(each.codes.repeat(rows), each.texts)

    if any(station for station, _, _ in slices):
        keys["station"] = labels(0)
    if any(hour for _, hour, _ in slices):
        keys["time"] = joined([keys["time"].rewrite(day_of), labels(1)], " ")
    if any(repeat for _, _, repeat in slices):
        keys["instrument"] = joined([keys["instrument"], labels(2)], " ")
    return keys


def _places(table: Table, station: Cells) -> dict[str, Place]:
    plan, places = table.plan, {}
    for measure in plan.measures if plan.heading.title else []:
        north, east = (plan.titled(measure.position, role) for role in ("latitude", "longitude"))
        if place := place_of(north, east, "", str(table.sheet)):
            places[measure.station or station[0]] = place
    if "latitude" in plan.roles and "longitude" in plan.roles:
        latitude, longitude = (table.cells(plan.roles[r][0]) for r in ("latitude", "longitude"))
        names = _ids(table, "name", "")
        rows = np.flatnonzero(latitude.each(bool, bool) & longitude.each(bool, bool))
        for row in rows[~pd.Index(station.codes[rows]).duplicated(keep="last")]:
            if place := place_of(latitude[row], longitude[row], names[row], table.at(row)):
                places[station[row]] = place
    return places


def _describe(plan: Plan, account: Account) -> None:
    account.note("layout", f"{plan.format.name}, {plan.shape}" if plan.format else plan.shape)
    if plan.assumed:
        account.note("pollutant", "not named, so taken as PM2.5 (see --pollutant)")
    account.note("not read", *_unread(plan))


def _unread(plan: Plan) -> list[str]:
    used, names = set(plan.positions()), plan.heading.names
    unread = [n for p, n in enumerate(names) if n and p not in used and not role_of(n)[0]]
    return sorted(unread, key=lambda name: not mentioned(name))
