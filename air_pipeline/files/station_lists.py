"""Reading a list of stations and their coordinates."""

from dataclasses import dataclass

import numpy as np

from air_pipeline.errors import UserError
from air_pipeline.files.account import quote
from air_pipeline.files.cells import Cells
from air_pipeline.files.containers import Member
from air_pipeline.files.dates import parse_stamp
from air_pipeline.files.headers import GLANCE, Heading, NoTable, heading_at
from air_pipeline.files.limits import require_within
from air_pipeline.files.sheets import NOT_THIS_ENCODING, Sheet
from air_pipeline.files.stations import Place, as_id, place_of
from air_pipeline.files.vocabulary import WEAK_IDS, fold
from air_pipeline.networks.files import TableLayout


@dataclass(frozen=True)
class Entry:
    """A row of a list."""

    station: str
    place: Place | None
    where: str
    names: list[str]  # what else the station is called


class StationList(NoTable):
    """Where readings were expected."""


def is_station_list(sheet: Sheet, layout: TableLayout) -> bool:
    """It has coordinates, and perhaps the days on which stations opened, but no hours."""
    heading = _heading(sheet, layout)
    if heading is None or heading.with_role("value", "datetime", "clock"):
        return False
    cells = (cell for row in heading.below for cell in row[:GLANCE] if ":" in cell)
    return not any(parse_stamp(cell)[4] > 0 for cell in cells)


def _heading(sheet: Sheet, layout: TableLayout) -> Heading | None:
    for number, row in enumerate(sheet.top):
        heading = heading_at(sheet, number, row)
        if _column(heading, layout, "latitude") and _column(heading, layout, "longitude"):
            return heading
    return None


def not_a_list(member: Member, sheet: Sheet) -> UserError:
    first = next((",".join(row) for row in sheet.top if any(row)), "")
    fix = "Name them with --column latitude=NAME --column longitude=NAME."
    return UserError(
        f"{member} has no header with a latitude and a longitude; it starts "
        f"{quote(first)}. {NOT_THIS_ENCODING if chr(0xFFFD) in first else fix}"
    )


def entries_in(sheet: Sheet, layout: TableLayout) -> list[Entry] | None:
    """The sheet's stations, or None if it has no columns of coordinates."""
    if (heading := _heading(sheet, layout)) is None:
        return None
    row = heading.names
    north, east = (_column(heading, layout, role) for role in ("latitude", "longitude"))
    weak = [position for name in WEAK_IDS for position in heading.named((name,))]
    named = heading.with_role("name") + [p for p, name in enumerate(row) if "name" in fold(name)]
    ids = [*_column(heading, layout, "station"), *heading.with_role("instrument")]
    ids += [*(p for p in weak if fold(row[p]) != "city"), *named, *weak]
    if not ids:
        raise UserError(
            f"{sheet.at(heading.start)}: no column is known to hold the stations' ids. Call it "
            "'station', or name it with --column station=NAME."
        )
    body = sheet.body(heading.start, len(row), sorted({north[0], east[0], *ids}))
    cells = {position: Cells.of(column) for position, column in body.columns.items()}
    rows = np.flatnonzero(cells[ids[0]].each(bool, bool))
    require_within("rows in a station list", len(rows), str(sheet), "Is it the right file?")
    if len(body.overfull):
        raise UserError(
            f"{sheet.at(body.numbers[body.overfull.min()])} has more cells than the header. Put "
            f"quotes around any cell that holds {sheet.separator!r}."
        )
    entries = []
    seen: dict[str, Place] = {}
    for index in rows.tolist():
        station, where = as_id(cells[ids[0]][index]), sheet.at(body.numbers[index])
        name = cells[named[0]][index] if named else ""
        if "\ufffd" in station + name:
            raise UserError(f"{where} has garbled letters. {NOT_THIS_ENCODING}")
        if fold(station) in ("total", "sum", "mean", "average"):
            continue
        if place := place_of(cells[north[0]][index], cells[east[0]][index], name, where):
            _require_one_place(station, seen.setdefault(station, place), place)
        entries.append(Entry(station, place, where, [cells[p][index] for p in ids[1:]]))
    return entries


def _column(heading: Heading, layout: TableLayout, role: str) -> list[int]:
    return heading.named(layout.columns.get(role, ())[:1]) or heading.with_role(role)


def _require_one_place(station: str, first: Place, second: Place) -> None:
    if max(abs(first.latitude - second.latitude), abs(first.longitude - second.longitude)) > 0.01:
        raise UserError(
            f"{second.where}: {quote(station)} is also listed elsewhere, in {first.where}. "
            "Keep one of the rows."
        )
