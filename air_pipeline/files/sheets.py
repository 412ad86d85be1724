"""Text files, workbooks and Parquet behind one interface: a look at the top, then the columns."""

import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError

from air_pipeline.errors import UserError
from air_pipeline.files.account import printable
from air_pipeline.files.cells import tidied, tidy
from air_pipeline.files.containers import Member

Rows = list[list[str]]

TOP_ROWS = 100
TEXT = pa.dictionary(pa.int32(), pa.string())
NOT_THIS_ENCODING = "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or utf-16."


@dataclass(frozen=True)
class Body:
    columns: dict[int, pa.ChunkedArray]  # by position
    numbers: np.ndarray  # each row's number in the file
    overfull: np.ndarray  # the rows that have more cells than the header


class Sheet(ABC):
    member: Member
    top: Rows
    tab: str = ""  # a workbook's name for the sheet
    separator: str = ""

    def __str__(self) -> str:
        return f"{self.member} [{printable(self.tab)}]" if self.tab else str(self.member)

    def at(self, row: int) -> str:
        return f"{self}, row {row:,}"

    @abstractmethod
    def body(self, start: int, width: int, wanted: Sequence[int]) -> Body:
        """Some of the first `width` columns, from row `start` of `top` to the end."""

    def grid(self) -> "Grid":
        """The whole sheet, cell by cell."""
        raise UserError(f"{self} holds more than one table. Save each as a file of its own.")


class Grid(Sheet):
    def __init__(self, member: Member, tab: str, rows: Rows, numbers: Sequence[int]) -> None:
        self.member, self.tab, self.rows, self.numbers = member, tab, rows, numbers
        self.top = list(map(tidied, rows[:TOP_ROWS]))

    def body(self, start: int, width: int, wanted: Sequence[int]) -> Body:
        columns = as_columns(self.rows[start:], wanted)
        return Body(columns, np.array(self.numbers[start:], np.int32), np.zeros(0, int))

    def grid(self) -> "Grid":
        return self


def as_columns(rows: Rows, wanted: Sequence[int]) -> dict[int, pa.ChunkedArray]:
    texts = {p: [row[p] if p < len(row) else "" for row in rows] for p in wanted}
    return {p: pa.chunked_array([pa.array(cells, TEXT)]) for p, cells in texts.items()}


@contextmanager
def refusing_damage(member: Member) -> Iterator[None]:
    try:
        yield
    except (CalamineError, zipfile.BadZipFile, pa.ArrowException, OSError) as error:
        raise UserError(
            f"{member} is damaged, or not what its name says: {tidy(str(error))[:100]}"
        ) from None
