"""One look for every figure and page."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import cycle
from typing import Self

import numpy as np

from air_pipeline.evaluation.indices import Edition, edition_on
from air_pipeline.networks.operation import Scheme

INK, MUTED, GRID, PAPER = "#1c2430", "#5b6577", "#e4e7ec", "#ffffff"
COLOURS = ("#0067a3", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b")
BLUE, ORANGE = COLOURS[:2]
PALE_BLUE = "#c5dded"

CIRCLE = "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"
STAR = "M0-8 2-2.5 8-2.5 3 1 5 7 0 3.5-5 7-3 1-8-2.5-2-2.5z"
MARKERS = (
    CIRCLE,
    "M-3.5-3.5h7v7h-7z",
    "M0-5 4.5 3.5h-9z",
    "M0-5 5 0 0 5-5 0z",
    "M0 5 4.5-3.5h-9z",
    "M5 0-3.5 4.5v-9z",
    "M-5 0 3.5 4.5v-9z",
)

# Each index keeps the order of its own hues, softened, and darker as the air gets worse.
_GREEN_TO_MAROON = ("#a9dcae", "#f6e27f", "#f4a85e", "#cf4a3e", "#83429a", "#571a31")
CATEGORY_COLOURS: dict[Scheme, tuple[str, ...]] = {
    "us": _GREEN_TO_MAROON,
    "china": _GREEN_TO_MAROON,
    "eu": ("#b5ece8", "#8fd3b0", "#f6e27f", "#cf4a3e", "#8f1d3c", "#4f2160"),
    "india": ("#7cc68d", "#c6e5a0", "#f6e27f", "#f4a85e", "#cf4a3e", "#7a1626"),
}


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str = ""  # a path around the origin, in pixels
    dash: str = ""
    width: float = 2  # of its line


OBSERVED, FORECAST = Look(INK, width=1.2), Look(BLUE, width=2.4)
BASELINE_LOOKS = {
    "persistence": Look(INK, "M-3.5-3.5l7 7m0-7-7 7", "2 4", 1.5),
    "climatology": Look(MUTED, "M-4.5 0h9M0-4.5v9", "7 4", 1.5),
}
Looks = dict[str, Look]


def looks_of(labels: Iterable[str]) -> Looks:
    """A colour and a marker for each label, so that colour is never the only signal."""
    spare = map(Look, cycle(COLOURS), cycle(MARKERS))
    return {label: BASELINE_LOOKS.get(label) or next(spare) for label in labels}


@dataclass(frozen=True)
class Category:
    name: str
    low: float
    high: float  # infinite for the last
    colour: str

    @property
    def ink(self) -> str:
        """The colour of text on it."""
        brightness = np.dot(list(bytes.fromhex(self.colour[1:])), (0.3, 0.59, 0.11))
        return INK if brightness > 130 else PAPER

    @property
    def span(self) -> str:
        if np.isinf(self.high):
            return f"over {self.low:g}"
        return f"{self.low:g}–{self.high:g}"


@dataclass(frozen=True)
class Scale:
    """An air-quality index as colours."""

    edition: Edition
    categories: tuple[Category, ...]

    @classmethod
    def on(cls, scheme: Scheme, day: date) -> Self:
        edition = edition_on(scheme, day)
        names = list(dict.fromkeys(edition.categories))
        edges = [0, *edition.tops[: len(names) - 1], np.inf]
        return cls(edition, tuple(map(Category, names, edges, edges[1:], CATEGORY_COLOURS[scheme])))

    def levels(self, pm25: np.ndarray) -> np.ndarray:
        """The position in `categories` of each concentration."""
        return np.minimum(self.edition.band(np.nan_to_num(pm25)), len(self.categories) - 1)

    def named(self, name: str) -> Category:
        return next(category for category in self.categories if category.name == name)
