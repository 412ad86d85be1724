"""Where stations are, and telling which listed station a label in the readings means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.files.account import quote
from air_pipeline.files.vocabulary import words

NUMBER = r"\d+(?:[.,]\d*)?"
ANGLE = re.compile(
    rf"(?P<before>[-+−NSEW]?) ?(?P<degrees>{NUMBER}(?:E[-+]?\d+)?|[.,]\d+) ?°?"
    rf"(?: ?(?<=[° ])(?P<minutes>{NUMBER}) ?['′’]?"
    rf"(?: ?(?<=['′’ ])(?P<seconds>{NUMBER}) ?[\"′”']*)?)?"
    r" ?(?P<after>[NSEW]?)"
)
MOST_WORDS = 40
SWAP = (
    "They look swapped: correct the file, or name the columns with --column latitude=NAME "
    "--column longitude=NAME."
)


@dataclass(frozen=True)
class Place:
    latitude: float
    longitude: float
    name: str
    where: str  # the file and row that give it


def place_of(latitude: str, longitude: str, name: str, where: str) -> Place | None:
    """None if the coordinates are left blank, or at the 0, 0 that stands for blank."""
    if not all(re.search(r"\d", text) and text[0] != "#" for text in (latitude, longitude)):
        return None
    north, east = _degrees(latitude, where), _degrees(longitude, where)
    if abs(north) > 90 or abs(east) > 180:
        is_swapped = abs(east) <= 90 and abs(north) <= 180
        fix = SWAP if is_swapped else "Give degrees (WGS 84), not metres on a national grid."
        raise UserError(f"{where}: latitude {north:g}, longitude {east:g} is not on Earth. {fix}")
    return Place(north, east, name, where) if north or east else None


def stations_table(places: Mapping[str, Place]) -> pd.DataFrame:
    rows = [(key, p.latitude, p.longitude, p.name) for key, p in sorted(places.items())]
    return pd.DataFrame(rows, columns=["station", "latitude", "longitude", "name"])


def _degrees(text: str, where: str) -> float:
    angle = ANGLE.fullmatch(unicodedata.normalize("NFKC", text.replace("º", "°")).upper())
    if angle is None:
        raise UserError(f"{where}: {quote(text)} is not a coordinate such as 51.52. Correct it.")
    parts = [float((angle[p] or "0").replace(",", ".")) for p in ("degrees", "minutes", "seconds")]
    is_negative = {angle["before"], angle["after"]} & set("-−SW")
    return (parts[0] + parts[1] / 60 + parts[2] / 3600) * (-1 if is_negative else 1)


@dataclass
class Register:
    """The listed stations. Some are listed without coordinates."""

    places: dict[str, Place | None] = field(default_factory=dict)
    listed_at: dict[str, str] = field(default_factory=dict)
    # From a loose spelling of an id, and then of a name, to the stations that have it.
    by_id: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    by_name: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, station: str, place: Place | None, where: str, names: Iterable[str] = ()) -> None:
        self.places[station] = place or self.places.get(station)
        self.listed_at[station] = where
        self.by_id[_loosely(station)].add(station)
        for name in filter(None, map(_loosely, names)):
            self.by_name[name].add(station)

    def match(self, label: str) -> str | None:
        """The station that has this id, but for case and leading zeros, or else this name."""
        if label in self.places:
            return label
        found = self.by_id.get(_loosely(label)) or self.by_name.get(_loosely(label), set())
        return next(iter(found)) if len(found) == 1 else None

    def match_within(self, label: str) -> str | None:
        """The one station that a path or a longer label mentions, its last part first."""
        for part in reversed(label.split("/")):
            if station := self.match(part):
                return station
            said = words(part)[:MOST_WORDS]
            for length in range(len(said), 0, -1):
                phrases = (" ".join(said[at : at + length]) for at in range(len(said) - length + 1))
                # A bare number must be spelled as the id is, or every date would mention one.
                found = {
                    station
                    for phrase in phrases
                    if (station := self.match(phrase))
                    and (not phrase.isdigit() or phrase == station)
                }
                if found:
                    return found.pop() if len(found) == 1 else None
        return None


def as_id(cell: str) -> str:
    """Some programs save the id 12 as 12.0."""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdigit() else cell


@lru_cache(maxsize=2**16)
def _loosely(label: str) -> str:
    """Without case, punctuation or leading zeros. Only numbers stay apart: 1-12 is not 11-2."""
    spaced = re.sub(r"(?<!\d)0+(?=\d)", "", " ".join(words(as_id(label))))
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)
