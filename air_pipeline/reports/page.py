"""What a page is made of. Each kind of part has a macro of its name in templates/parts.html."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import pandas as pd

from air_pipeline.networks.schema import Network
from air_pipeline.reports.figures.chart import Chart
from air_pipeline.reports.figures.figure import Figure
from air_pipeline.reports.figures.style import Category


@dataclass(frozen=True)
class Rated:
    """A concentration in its category's colour, as a table's cell."""

    value: str
    category: Category
    details: Sequence[str] = ()
    warning: str = ""


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    shown: pd.DataFrame  # cells under a header of one or two rows; the index heads each row
    numbers: pd.DataFrame  # what the CSV file holds, unrounded
    links: Sequence[str] = ()  # an address for each row
    title: str = ""
    prose: Collection[str] = ()  # the columns that hold sentences
    unfolded: int = 20  # rows that show until the reader asks for all

    @property
    def header(self) -> list[list[tuple[str, int]]]:
        """Each header row as cells of text and the number of columns that they span."""
        columns = self.shown.columns
        last = [(name, 1) for name in columns.get_level_values(-1)]
        groups = [(name, len(list(run))) for name, run in groupby(columns.get_level_values(0))]
        return [groups, last] if columns.nlevels > 1 else [last]


@dataclass(frozen=True)
class Picture:
    name: str  # of its file
    caption: str
    figure: Figure
    title: str = ""


@dataclass(frozen=True)
class Tile:
    title: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Tiles:
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Day:
    title: str
    typical: Rated
    shares: Sequence[tuple[Category, int]]  # the stations in each category


@dataclass(frozen=True)
class Days:
    days: Sequence[Day]


@dataclass(frozen=True)
class Explorer:
    """The map, the slider and the station's chart, which explorer.js brings to life."""

    caption: str
    map: Figure
    strip: Chart
    frames: Figure  # a panel for each height that some station's chart needs
    stations: Mapping[int, str]  # by position in `data`, in the order of the picker
    data: Mapping[str, Any]


Part = str | Table | Picture | Tiles | Days | Explorer


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Currency:
    """How long a forecast holds. The reader's browser compares it with the reader's clock."""

    newest_reading: pd.Timestamp  # the end of its hour, in local time
    until: pd.Timestamp
    is_over: bool  # already, when the page is written


@dataclass(frozen=True)
class Page:
    network: Network
    title: str
    subtitle: str
    verdict: Sequence[str]  # the first sentence is its headline
    sections: Sequence[Section] = field(default_factory=tuple)
    summary: Sequence[Part] = ()  # above the sections
    notices: Sequence[str] = ()
    currency: Currency | None = None
    plot: Figure | None = None  # that stands for it in Dagster
    is_for_papers: bool = False  # so its tables are also written as LaTeX

    @property
    def parts(self) -> list[Part]:
        return [*self.summary, *(part for section in self.sections for part in section.parts)]
