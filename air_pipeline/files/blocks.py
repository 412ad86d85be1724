"""A sheet's blocks of dated rows, without the notes, totals and headers between them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from air_pipeline.errors import UserError
from air_pipeline.files.account import Account, quote
from air_pipeline.files.cells import Cells
from air_pipeline.files.dates import is_dated, time_cells, zone_in
from air_pipeline.files.headers import NoTable
from air_pipeline.files.numbers import parse_numbers
from air_pipeline.files.pieces import (
    Piece,
    piece_of,
)
from air_pipeline.files.planning import plan_for
from air_pipeline.files.sheets import Grid, Sheet
from air_pipeline.files.values import Table
from air_pipeline.files.vocabulary import fold
from air_pipeline.networks.files import TableLayout

MOST_UNDATED = 0.001
WORTH_RELEASING = 1_000_000  # cells. After a small table, the next would only ask the memory back.
SUMMARY = re.compile(r"\b(?:total|sum|mean|av(?:era)?ge?|min|max|count|std|median|num|data)", re.I)


def read_pieces(
    sheet: Sheet, layout: TableLayout, wanted: Sequence[str], account: Account
) -> list[Piece]:
    """One piece, or several where tables stand one below the other."""
    plan = plan_for(sheet, layout, wanted)
    heading = plan.heading
    body = sheet.body(heading.start, len(heading.names), plan.positions())
    table = Table(sheet, plan, body.columns, body.numbers)
    time = time_cells([table.cells(position) for position in plan.roles["time"]])
    dated = time.each(is_dated, bool)

    first = table.cells(plan.roles["time"][0]) if not dated.all() else Cells.constant("", 1)
    is_header = first.each(lambda text: fold(text) == fold(plan.time_names()[0]) != "", bool)
    if is_header.any():
        blocks = _blocks(
            sheet.grid(), heading.start, table.numbers[is_header], table.numbers[dated]
        )
        return [piece for block in blocks for piece in _read_block(block, layout, wanted, account)]
    if len(overfull := body.overfull[dated[body.overfull]]):
        raise UserError(
            f"{table.at(overfull.min())} has more cells than the header. Put quotes around any "
            f"cell that holds {sheet.separator!r}, or save the file with another separator."
        )
    _pass_over_undated(table, time, dated, account)
    table, time = table.only(dated), time.take(dated)
    del body, first
    if len(dated) * len(table.columns) > WORTH_RELEASING:
        pa.default_memory_pool().release_unused()
    if "zone" not in plan.roles or plan.layout.timezone:
        return [piece_of(table, time, account)]
    zones, pieces = table.cells(plan.roles["zone"][0]).rewrite(zone_in), []
    for zone in zones.used():
        rows = zones.each(zone.__eq__, bool)
        with suppress(NoTable):
            piece = piece_of(table.only(rows), time.take(rows), account)
            pieces.append(
                replace(piece, layout=plan.layout.model_copy(update={"timezone": zone or None}))
            )
    return pieces or [piece_of(table, time, account)]


def _read_block(
    block: Sheet, layout: TableLayout, wanted: Sequence[str], account: Account
) -> list[Piece]:
    try:
        return read_pieces(block, layout, wanted, account)
    except NoTable as reason:
        account.drop("table without readings", 1, str(reason))
        return []


def _blocks(grid: Grid, start: int, headers: np.ndarray, dated: np.ndarray) -> Iterator[Grid]:
    """Cut before the titles of each further header. Each block keeps the sheet's own title."""
    index = {number: row for row, number in enumerate(grid.numbers)}
    above = np.searchsorted(dated, headers) - 1
    cuts = [index[dated[a] if a >= 0 else h - 1] + 1 for a, h in zip(above, headers, strict=True)]
    # Headers with no data between them cannot share a cut.
    for at, header in enumerate(headers[:-1], start=1):
        cuts[at] = max(cuts[at], index[header] + 1)
    for begin, end in pairwise([start - 1, *cuts, len(grid.rows)]):
        rows = [*range(start - 1), *range(begin, end)]
        numbers = [grid.numbers[row] for row in rows]
        yield Grid(grid.member, grid.tab, [grid.rows[row] for row in rows], numbers)


def _pass_over_undated(table: Table, time: Cells, dated: np.ndarray, account: Account) -> None:
    """Blank rows, notes and totals are no loss. A reading without a readable time is."""
    if dated.all():
        return
    rest, rows = table.only(~dated), np.flatnonzero(~dated)
    columns = [rest.columns[measure.position] for measure in table.plan.measures]
    values = parse_numbers(columns, lambda _: ".").values.reshape(len(columns), -1)
    rows = rows[~np.isnan(values).all(axis=0)]
    below = rows > (np.flatnonzero(dated)[-1] if dated.any() else len(dated))
    labels = time.take(rows)
    is_summary = labels.each(lambda text: bool(SUMMARY.search(text)), bool)
    is_summary |= below & labels.each(lambda text: not any(map(str.isdigit, text)), bool)
    if is_summary.any():
        account.drop("row of totals", is_summary.sum(), table.at(rows[is_summary][0]))
    if len(lost := rows[~is_summary]):
        cell = quote(time[lost[0]].strip(" ?"))
        if len(lost) > MOST_UNDATED * len(dated):
            raise UserError(
                f"{table.at(lost[0])}: {cell} is not a date and time such as 2024-03-31 14:00. "
                "Correct it, or name the right columns with --column time=NAME."
            )
        account.drop("row without a readable time", len(lost), f"{cell} in {table.at(lost[0])}")
    if not dated.any():
        raise NoTable(f"{table.sheet} has no row with a time and a reading.")
