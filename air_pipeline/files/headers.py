"""Finding a table's header among title rows, and the columns that give its times."""

import re
from dataclasses import dataclass
from functools import cached_property

from air_pipeline.errors import UserError
from air_pipeline.files.account import quote
from air_pipeline.files.dates import clock_of, is_dated, parse_stamp
from air_pipeline.files.formats import Format, headless_format_of
from air_pipeline.files.sheets import NOT_THIS_ENCODING, Rows, Sheet
from air_pipeline.files.vocabulary import TIME_ROLES, fold, role_of, variable_of
from air_pipeline.networks.files import TableLayout

GLANCE = 40  # cells of a row that are enough to tell what kind of row it is
LETTER = re.compile(r"[^\W\d]")
UTC_NAME = re.compile(r"utc|gmt", re.IGNORECASE)


class NoTable(UserError):
    """The sheet holds nothing that could be readings. Among other files it is passed over."""


@dataclass(frozen=True)
class Heading:
    title: Rows
    names: list[str]
    start: int  # the first row below the header
    below: Rows  # the first rows that are not blank

    def cells(self, position: int) -> list[str]:
        return [row[position] for row in self.below if position < len(row) and row[position]]

    def with_role(self, *roles: str) -> list[int]:
        """Columns whose names suggest one of the roles, the likeliest first."""
        return [position for role in roles for position in self._by_role.get(role, ())]

    @cached_property
    def _by_role(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for (role, _), at in sorted((role_of(name), at) for at, name in enumerate(self.names)):
            positions.setdefault(role, []).append(at)
        return positions

    def named(self, names: tuple[str, ...]) -> list[int]:
        """The positions of the names, or nothing if one of them is missing."""
        for spell in (str, fold) if names else ():
            spelled = list(map(spell, self.names))
            if all(spell(name) in spelled for name in names):
                return [spelled.index(spell(name)) for name in names]
        return []


def familiarity(row: list[str], layout: TableLayout) -> int:
    """How many of the row's cells are column names that are known."""
    given = {fold(name) for names in layout.columns.values() for name in names}
    short = (cell for cell in row[:GLANCE] if len(cell) < 80 and LETTER.search(cell))
    return sum(bool(role_of(c)[0] or variable_of(c) or fold(c) in given) for c in short)


def merit(rows: Rows, layout: TableLayout) -> int:
    """Split at the wrong separator, a header is one unknown name."""
    return max((familiarity(row, layout) for row in rows if len(row) > 1), default=0)


def heading_at(sheet: Sheet, row: int, names: list[str]) -> Heading:
    below = [cells for cells in sheet.top[row + 1 :] if any(cells)]
    return Heading(sheet.top[: max(row, 0)], names, row + 1, below)


def find_heading(sheet: Sheet, layout: TableLayout) -> tuple[Heading, Format | None]:
    """The header is the most familiar row above the first dated one. Some formats have none."""
    if layout.header:
        return heading_at(sheet, -1, list(layout.header)), None
    given = {fold(name) for name in layout.columns.get("time", ())}
    best, best_score = -1, 0
    clocks: list[int] = []
    for number, row in enumerate(sheet.top):
        if any(p < len(row) and is_dated(row[p]) for p in clocks) or (
            best_score >= 3 and row and all(p < len(row) and row[p].isdigit() for p in clocks)
        ):
            break
        if best < 0 and (known := headless_format_of(row)):
            return heading_at(sheet, number - 1, list(known.layout.header)), known
        timed = [p for p, c in enumerate(row) if role_of(c)[0] in TIME_ROLES or fold(c) in given]
        score = familiarity(row, layout)
        if timed and sum(map(bool, row)) > 1 and not _has_date(row) and score >= best_score:
            best, best_score, clocks = number, score, timed
    if best < 0:
        best = _above_first_date(sheet, layout)
    return heading_at(sheet, best, sheet.top[best]), None


def _above_first_date(sheet: Sheet, layout: TableLayout) -> int:
    """The header of a table whose time column has no name that is known."""
    filled = [number for number, row in enumerate(sheet.top) if sum(map(bool, row)) > 1]
    dated = [number for number in filled if _has_date(sheet.top[number])]
    # A date in the title is not followed by more.
    runs = [number for number in dated if number + 1 in dated] or dated[-1:]
    above = [n for n in range(runs[0] if runs else 0) if any(sheet.top[n]) and n not in dated]
    above = [n for n in above if len(sheet.top[n]) > 1]
    if above:
        return max(above[-3:], key=lambda n: (familiarity(sheet.top[n], layout), n))
    text = "".join(cell for row in sheet.top for cell in row[:GLANCE])
    if runs:
        raise UserError(
            f"{sheet.at(runs[0] + 1)}: the data start without a header. Add one, or give the "
            "names, as in --header station,time,pm25."
        )
    if "\ufffd" in text[:20]:
        raise UserError(f"{sheet} is not text in {layout.encoding}. {NOT_THIS_ENCODING}")
    if not text:
        raise NoTable(f"{sheet} is empty.")
    is_data = any(map(variable_of, (c for row in sheet.top[:3] for c in row[:GLANCE])))
    is_data |= len(sheet.top) > 20 and bool(re.search(r"\d[-/.]\d\d?[-/.]\d+ +\d\d?:", text))
    first = next(",".join(row) for row in sheet.top if any(row))
    raise (UserError if is_data and not text.startswith("<") else NoTable)(
        f"{sheet} has no header with a time column; it starts {quote(first)}. Separate the "
        "columns with commas, semicolons or tabs, and name it with --column time=NAME."
    )


def _has_date(row: list[str]) -> bool:
    """A bare number does not count, as it may be a station's id."""
    spelled = (cell for cell in row[:GLANCE] if not re.fullmatch(r"[\d.,]{0,7}|\d+[.,]?\d*", cell))
    return any(map(is_dated, spelled))


def time_columns(heading: Heading) -> tuple[list[int], list[int]]:
    """The columns that give the start of each reading, and those that give its end."""
    ends = heading.with_role("end")
    starts = heading.with_role("start", "datetime", "date", "clock", "day")
    start = _date_and_clock(heading, starts, starts)
    end = _date_and_clock(heading, ends + starts, ends) if ends else []
    if not set(end) & set(ends):
        end = []
    if end and (not start or (not has_clock(heading, start) and has_clock(heading, end))):
        return [], end
    if not start:
        dated = (p for p in range(len(heading.names)) if _has_date(heading.cells(p)[:5]))
        start = _date_and_clock(heading, list(dated)[:1], starts) or starts[:1]
    return start, end


def has_clock(heading: Heading, columns: list[int]) -> bool:
    """Whether the columns give a time of day other than midnight."""
    if len(columns) != 1:
        return len(columns) in (2, 4, 5) or role_of(heading.names[columns[-1]])[0] == "minute"
    return any(parse_stamp(cell)[4] > 0 for cell in heading.cells(columns[0]))


def _date_and_clock(heading: Heading, dates: list[int], clocks: list[int]) -> list[int]:
    def in_utc(position: int) -> bool:
        return bool(UTC_NAME.search(heading.names[position]))

    def holds_dates(position: int) -> bool:
        stamps = map(parse_stamp, heading.cells(position)[:10])
        return any(stamp[0] and stamp[1] not in (1899, 1900) for stamp in stamps)

    def holds_clocks(position: int) -> bool:
        is_day = role_of(heading.names[position])[0] == "day"
        cells = heading.cells(position)[:10]
        return not is_day and any(re.match(r"\d", clock_of(cell)) for cell in cells)

    dates = [position for position in dates if holds_dates(position)]
    clocks = [p for p in clocks if p not in dates and holds_clocks(p)]
    if dates:
        date = [max(dates, key=lambda p: (in_utc(p), has_clock(heading, [p])))]
        if has_clock(heading, date):
            return date
    else:
        date = [p for role in ("year", "month", "day") for p in heading.with_role(role)[:1]]
        if len(date) < 3:
            return []
    if not clocks:
        return date
    clock = max(clocks, key=lambda position: in_utc(position) == in_utc(date[0]))
    is_minimum = "max" in map(fold, heading.names)
    is_whole = is_minimum or any(":" in cell for cell in heading.cells(clock))
    return [*date, clock, *([] if is_whole else heading.with_role("minute")[:1])]
