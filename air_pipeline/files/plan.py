"""What each column of a table holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from air_pipeline.files.formats import Format
from air_pipeline.files.headers import (
    Heading,
)
from air_pipeline.files.vocabulary import (
    role_of,
    variable_of,
)
from air_pipeline.networks.files import TableLayout


@dataclass(frozen=True)
class Measure:
    """A column of values."""

    position: int
    variable: str = ""  # or the table's `variable` column says
    station: str = ""  # or the table's `station` column says
    hour: str = ""  # where there is a column per hour
    unit: str = ""
    unit_column: int | None = None
    flag_column: int | None = None


@dataclass
class Plan:
    heading: Heading
    layout: TableLayout
    wanted: Sequence[str]  # the variables to read
    format: Format | None
    roles: dict[str, list[int]] = field(default_factory=dict)
    measures: list[Measure] = field(default_factory=list)
    shape: str = "a row per time"
    assumed: bool = False  # nothing says that the values are PM2.5

    def variable_in(self, cell: str) -> str:
        variable = self.layout.codes.get(cell.removesuffix(".0")) or variable_of(cell)
        return variable if variable in self.wanted else ""

    def positions(self) -> list[int]:
        extras = (p for m in self.measures for p in (m.position, m.unit_column, m.flag_column))
        roles = (position for positions in self.roles.values() for position in positions)
        return sorted({position for position in (*extras, *roles) if position is not None})

    def time_names(self) -> list[str]:
        return [self.heading.names[position] for position in self.roles["time"]]

    def titled(self, position: int, *roles: str) -> str:
        """What a title row such as "Site Name,,Leeds,,York" says of the column."""
        for row in reversed(self.heading.title):
            key, _, inline = (row[0] if row else "").lstrip("# ").partition(":")
            if role_of(key)[0] in roles:
                values = {at: cell for at, cell in enumerate([inline.strip(), *row[1:]]) if cell}
                if values:
                    return values[max((at for at in values if at <= position), default=min(values))]
        return ""
