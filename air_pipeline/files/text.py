"""Delimited text as a sheet."""

import csv
import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from air_pipeline.errors import UserError
from air_pipeline.files.cells import tidied
from air_pipeline.files.containers import Member
from air_pipeline.files.limits import LIMITS, require_within
from air_pipeline.files.sheets import (
    NOT_THIS_ENCODING,
    TEXT,
    TOP_ROWS,
    Body,
    Grid,
    Rows,
    Sheet,
    as_columns,
)

TOP_BYTES = 4 * 10**6
SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Decoded:
    """A file's text in UTF-8, for Arrow to read."""

    source: Path | pa.BufferReader
    quotes: int = 0
    lines: int = 0
    ending: bytes = b""

    def counting(self, block: bytes) -> "Decoded":
        quotes, lines = self.quotes + block.count(b'"'), self.lines + block.count(b"\n")
        return Decoded(self.source, quotes, lines, block[-1:])


class Text(Sheet):
    def __init__(self, member: Member, encoding: str, merit: Callable[[Rows], int]) -> None:
        """Of the separators, take the one whose rows have most `merit`, then most cells."""
        self.member, self.encoding = member, encoding
        with self._refusals(), self._open() as file:
            self._head = head = file.read(TOP_BYTES)
        if head.count("\0") > len(head) / 4:
            raise UserError(f"{self} is not {encoding} text. {NOT_THIS_ENCODING}")
        lines = list(islice(io.StringIO(head, newline=""), TOP_ROWS))
        longest = max(map(len, lines), default=0)
        require_within("bytes in a line", longest, str(member), "Is it a table?")
        present = [mark for mark in SEPARATORS if any(mark in line for line in lines)] or [","]
        with self._refusals():
            splits = {mark: _split(lines, mark) for mark in present}
        self.separator = present[0]
        if len(present) > 1:
            self.separator = max(splits, key=lambda m: (merit(splits[m]), sum(map(len, splits[m]))))
        self.top = splits[self.separator]
        # Arrow takes a quote after a space for text, and would split what it encloses.
        self.spaced_quotes = any(f'{self.separator} "' in line for line in lines)

    def body(self, start: int, width: int, wanted: Sequence[int]) -> Body:
        if self.spaced_quotes:
            return self.grid().body(start, width, wanted)
        widths = [len(row) for row in self.top[start:] if any(row)]
        usual = max([*widths[len(widths) // 2 :][:1], max(wanted) + 1])
        # Cells beyond the header are read too, to make sure that they are empty.
        even, uneven = self._parse(start, usual, [*wanted, *range(width, usual)])
        rows = len(even) + len(uneven)
        require_within("cells in a table", rows * even.num_columns, str(self), "Split the file.")
        late = {row: cells for row, cells in uneven.items() if row >= start}
        even = even[start - (len(uneven) - len(late)) :]
        columns = dict(zip(map(int, even.column_names), even.columns, strict=True))
        if late:
            is_late = np.zeros(rows - start, bool)
            is_late[np.fromiter(late, int) - start] = True
            order = np.argsort(np.argsort(is_late, kind="stable"))
            for position, more in as_columns(list(late.values()), list(columns)).items():
                chunks = [*columns[position].chunks, *more.chunks]
                columns[position] = pa.chunked_array(chunks).take(order)
        overfull = [np.array([r - start for r, cells in late.items() if any(cells[width:])], int)]
        for position in range(width, usual):
            filled = pc.utf8_trim_whitespace(columns.pop(position).cast(pa.string()))
            overfull.append(np.flatnonzero(pc.not_equal(filled, "")))
        numbers = np.arange(start + 1, rows + 1, dtype=np.int32)
        return Body(columns, numbers, np.concatenate(overfull))

    def _parse(
        self, start: int, width: int, wanted: list[int]
    ) -> tuple[pa.Table, dict[int, list[str]]]:
        """The rows that have `width` cells, and the others by their place in the file."""
        names, uneven = list(map(str, wanted)), {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            uneven[row.number - 1] = row.text
            return "skip"

        with self._refusals(), self._decoded() as decoded:
            table = arrow_csv.read_csv(
                decoded.source,
                arrow_csv.ReadOptions(
                    column_names=list(map(str, range(width))),
                    use_threads=False,  # only then do rows have numbers
                    block_size=8 * LIMITS["bytes in a line"],
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                arrow_csv.ConvertOptions(
                    include_columns=names, column_types=dict.fromkeys(names, TEXT)
                ),
            )
            rows = len(table) + len(uneven)
            if decoded.quotes % 2 and decoded.lines > rows:
                raise UserError(f"{self.at(rows)} opens a quote that is never closed. Remove it.")
            others = {row: _cells(text, self.separator) for row, text in uneven.items()}
        short = [row for row, cells in others.items() if row >= start and len(cells) < width]
        if short == [rows - 1] and not decoded.ending.endswith((b"\n", b"\r")):
            others[rows - 1][-1:] = ["cut off"]  # 12 may be what is left of 123
        return table, others

    @contextmanager
    def _decoded(self) -> Iterator[Decoded]:
        """A small file is in memory already. A large one goes through the temporary folder."""
        if len(self._head) < TOP_BYTES:
            whole = self._head.encode()
            yield Decoded(pa.BufferReader(whole)).counting(whole)
            return
        with self._open() as file, tempfile.TemporaryDirectory() as scratch:
            decoded = Decoded(path := Path(scratch, "utf-8"))
            with path.open("wb") as copy:
                while block := file.read(TOP_BYTES).encode():
                    copy.write(block)
                    decoded = decoded.counting(block)
            yield decoded

    def grid(self) -> Grid:
        size = self.member.path.stat().st_size
        require_within("bytes in an unpacked workbook", size, str(self), "Split the file.")
        with self._refusals(), self._open() as file:
            rows = list(csv.reader(file, delimiter=self.separator, skipinitialspace=True))
        return Grid(self.member, "", rows, range(1, len(rows) + 1))

    def _open(self) -> io.TextIOWrapper:
        return self.member.path.open(encoding=self.encoding, errors="replace", newline="")

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise UserError(f"{self} is not {self.encoding} text. {NOT_THIS_ENCODING}") from None
        except (csv.Error, pa.ArrowInvalid):
            raise UserError(
                f"{self} has an overlong line or cell. Look for a quote that is never closed."
            ) from None


def _split(lines: list[str], separator: str) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return list(map(tidied, reader)) or [[]]


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
