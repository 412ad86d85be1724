"""The sheets of Excel and OpenDocument workbooks."""

import datetime as dt
import re
import zipfile
from collections.abc import Iterator

from python_calamine import load_workbook

from air_pipeline.files.containers import Member
from air_pipeline.files.limits import require_within
from air_pipeline.files.sheets import Grid, Sheet

FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')


def workbook_sheets(member: Member) -> Iterator[Sheet]:
    if zipfile.is_zipfile(member.path):
        _require_workbook_fits(member)
    can_merge = member.name.suffix.lower() != ".ods"
    with member.path.open("rb") as file, load_workbook(file) as book:
        for tab in book.sheet_names:
            sheet = book.get_sheet_by_name(tab, load_merged_cells=can_merge)
            rows = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
                for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards holds for each row
                    row[left : left + 1] = rows[top][left : left + 1]
            yield Grid(member, tab * (len(book.sheet_names) > 1), rows, range(1, len(rows) + 1))


def _require_workbook_fits(member: Member) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could take all the memory."""
    with zipfile.ZipFile(member.path) as book:
        size = sum(entry.file_size for entry in book.infolist())
        require_within("bytes in an unpacked workbook", size, str(member), "Save it as CSV.")
        for name in (name for name in book.namelist() if "worksheets/" in name):
            letters, height = set(), 0
            for cell in FILLED_CELL.finditer(book.read(name)):
                letters.add(cell[1])
                height = max(height, int(cell[2]))
            width = max(
                (sum((c - 64) * 26**i for i, c in enumerate(word[::-1])) for word in letters),
                default=0,
            )
            fix = "Delete any cell far from the table, or save it as CSV."
            require_within("cells in a sheet", width * height, str(member), fix)


def _as_text(cell: object) -> str:
    """Spreadsheets hold times as fractions of a day, so 01:00 can come back as 00:59:59.999."""
    half = dt.timedelta(seconds=0.5)
    match cell:
        case float():
            return repr(cell).removesuffix(".0")
        case dt.datetime():
            return (cell + half).isoformat(" ", "seconds")
        case dt.time():
            return _as_text(dt.datetime.combine(dt.date.min, cell) - dt.datetime.min)
        case dt.timedelta():
            minutes, seconds = divmod(round(cell.total_seconds()), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
