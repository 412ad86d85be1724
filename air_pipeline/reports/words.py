"""Dates, chances and lists, as people say them."""

import re
from collections.abc import Sequence
from datetime import date

import pandas as pd

NOTHING = "–"


def weekday(day: date) -> str:
    return f"{day:%a} {day.day}"


def short_day(day: date) -> str:
    return f"{weekday(day)} {day:%b}"


def long_day(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B}"


def dated(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def moment(time: pd.Timestamp) -> str:
    return f"{short_day(time)} {time:%Y, %H:%M}"


def chance(share: float) -> str:
    """No forecast is certain, so rounding never makes it so."""
    return "under 1%" if share < 0.005 else "over 99%" if share >= 0.995 else f"{share:.0%}"


def unbroken(text: str) -> str:
    """So that no line ends between a number and its unit."""
    return re.sub(r"(?<=\d) (?=µg/m³|h\b)", "\N{NO-BREAK SPACE}", text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def station_names(stations: pd.DataFrame) -> pd.Series:
    """By id, each station's name. One that is missing or shared is completed with the id."""
    ids = stations["station"]
    names = stations["name"].mask(stations["name"].fillna("") == "", ids)
    return names.mask(names.duplicated(keep=False), names + " (" + ids + ")").set_axis(ids)
