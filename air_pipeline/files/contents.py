"""What one file holds, as far as that can be told without the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from air_pipeline.errors import UserError
from air_pipeline.files.account import Account
from air_pipeline.files.blocks import read_pieces
from air_pipeline.files.containers import PARQUET, WORKBOOKS, Member, Unpacker
from air_pipeline.files.headers import NoTable, merit
from air_pipeline.files.parquet import Parquet
from air_pipeline.files.pieces import Piece
from air_pipeline.files.sheets import Grid, Sheet, refusing_damage
from air_pipeline.files.station_lists import Entry, entries_in, is_station_list, not_a_list
from air_pipeline.files.text import Text
from air_pipeline.files.workbooks import workbook_sheets
from air_pipeline.networks.files import TableLayout
from air_pipeline.variables import POLLUTANTS


@dataclass
class Contents:
    pieces: list[Piece] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    lists: list[str] = field(default_factory=list)  # the sheets that the entries are from
    passed_over: list[str] = field(default_factory=list)  # why other sheets hold no readings


class Parser:
    """Reads files one by one. An archive counts as one file."""

    def __init__(
        self, layout: TableLayout, account: Account, wanted: Sequence[str] = POLLUTANTS
    ) -> None:
        self.layout, self.account, self.wanted = layout, account, wanted
        self._unpacker = Unpacker(account)

    def table(self, member: Member) -> Contents:
        """A file that was given for its readings."""
        found = Contents()
        for plain in self._unpacker.plain([member]):
            for sheet in self._sheets(plain):
                try:
                    found.pieces += read_pieces(sheet, self.layout, self.wanted, self.account)
                except UserError as error:
                    if is_station_list(sheet, self.layout):
                        found.entries += entries_in(sheet, self.layout) or []
                        found.lists.append(str(sheet))
                    elif isinstance(error, NoTable):
                        self.account.drop("file without readings", 1, str(error))
                        found.passed_over.append(str(error))
                    else:
                        raise
        return found

    def station_list(self, member: Member) -> Contents:
        """A file that was given for its stations."""
        found = Contents()
        for plain in self._unpacker.plain([member]):
            sheets = self._sheets(plain)
            lists = [entries_in(sheet, self.layout) for sheet in sheets]
            if all(entries is None for entries in lists):
                raise not_a_list(plain, sheets[0])
            found.entries += [entry for entries in lists for entry in entries or []]
        return found

    def _sheets(self, member: Member) -> list[Sheet]:
        suffix = member.name.suffix.lower()
        if not member.path.stat().st_size:
            return [Grid(member, "", [], [])]
        if suffix not in (*WORKBOOKS, *PARQUET):
            return [Text(member, self.layout.encoding, lambda rows: merit(rows, self.layout))]
        with refusing_damage(member):
            return [Parquet(member)] if suffix in PARQUET else list(workbook_sheets(member))
