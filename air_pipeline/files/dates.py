"""Dates and clock times as they are written, taken apart but not yet placed in time."""

import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from functools import lru_cache

from air_pipeline.files.cells import Cells, joined
from air_pipeline.networks.files import OFFSET, zone_named

NAN = math.nan
# How sure the order of a date's three numbers is.
UNREADABLE, YEAR_FIRST, DOTTED, UNSETTLED = range(4)
# Certainty, the three numbers as written, seconds into the day, and seconds ahead of UTC.
Stamp = tuple[int, int, int, int, float, float]
NO_STAMP: Stamp = (UNREADABLE, 0, 0, 0, NAN, NAN)

# Only the abbreviations that have one meaning. IST, CST and BST each have several.
ABBREVIATIONS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "mez": 1}
ABBREVIATIONS |= {"mesz": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}
ABBREVIATIONS |= {"est": -5, "edt": -4, "mdt": -6, "pdt": -7}
MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
CLOCK = re.compile(
    r"(?<![\d:+])(?P<hour>\d\d?)(?:[:h时](?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"|(?= ?[ap]\.?m))(?: ?(?P<half>[ap])\.?m\.?)?(?: - \d\d?:\d\d)? ?(?P<zone>[a-z]*[+-]?[\d:]*)$"
)
COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[t _]?(\d\d)(\d\d)?(\d\d)?(z)?)?")
SPREADSHEET_EPOCH = datetime(1899, 12, 30)


@lru_cache(maxsize=2**17)
def parse_stamp(text: str) -> Stamp:
    text = WEEKDAY.sub("", unicodedata.normalize("NFKC", text).lower())
    if compact := COMPACT.fullmatch(text):
        year, month, day, hour, minute, second = (int(part or 0) for part in compact.groups()[:6])
        seconds = _seconds(hour, minute, second) if compact[4] else NAN
        return (YEAR_FIRST, year, month, day, seconds, 0 if compact[7] else NAN)
    if re.fullmatch(r"1\d{9}(?:\d{3}|\.\d+)?", text):
        return _of(datetime(1970, 1, 1) + timedelta(seconds=int(text[:10])), offset=0)
    if re.fullmatch(r"[2-7]\d{4}(?:[.,]\d+)?", text):
        # Such numbers are often saved with five decimals, which is about a second.
        minutes = round(float(text.replace(",", ".")) * 1440)
        return _of(SPREADSHEET_EPOCH + timedelta(minutes=minutes), offset=NAN)

    clock = CLOCK.search(text)
    if clock is None:
        if bare := re.fullmatch(r"(\S+[-/.]\d+)[ t](\d\d?)(?:\.(\d\d))?", text):
            return parse_stamp(f"{bare[1]} {bare[2]}:{bare[3] or '00'}")
        return (*_date(text), NAN, NAN)
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    seconds = _seconds(hour, int(clock["minute"] or 0), int(clock["second"] or 0))
    offset = _offset(clock["zone"])
    if math.isnan(seconds) or (clock["zone"] and math.isnan(offset)):
        return NO_STAMP
    return (*_date(text[: clock.start()].rstrip(" ,_-").removesuffix("t")), seconds, offset)


def is_dated(text: str) -> bool:
    return parse_stamp(text)[0] != UNREADABLE


def zone_in(cell: str) -> str:
    """The zone that a cell of a zone column gives, or '' if it is not one that can be told."""
    hours: float | None = ABBREVIATIONS.get(cell.lower())
    if re.fullmatch(r"[+-]?1?\d(?:\.\d+)?", cell):
        hours = float(cell)
    name = cell if hours is None else timezone(timedelta(hours=hours)).tzname(None)
    try:
        zone_named(name)
    except ValueError:
        return ""
    return name


def time_cells(parts: Sequence[Cells]) -> Cells:
    """One text a row, from a date and a clock or from year, month, day, hour and minute."""
    if len(parts) == 1:
        return parts[0]
    if len(parts) == 2 or any(map(is_dated, parts[0].texts[:20])):
        date, clock = parts[0].rewrite(day_of), parts[1:]
    else:
        year, month, day, *rest = (part.rewrite(_whole) for part in parts)
        year = year.rewrite(lambda text: "20" + text if len(text) == 2 else text)
        date, clock = joined([year, month, day], "-"), rest
    if len(clock) > 1:
        padded = [part.rewrite(lambda text: _whole(text).zfill(2)) for part in clock]
        return joined([date, joined(padded, ":")], " ")
    if not clock:
        return date
    hhmm = any(re.fullmatch(r"\d{3,4}", text) for text in clock[0].texts)
    return joined([date, clock[0].rewrite(lambda text: clock_of(text, hhmm))], " ")


def day_of(text: str) -> str:
    """A date without the midnight that spreadsheets add to it."""
    if re.fullmatch(r"[2-7]\d{4}(?:\.0+)?", text):
        return "{1}-{2}-{3}".format(*parse_stamp(text))
    return re.sub(r"[ T]0?0:00(?::00(?:\.0+)?)?Z?$", "", _whole(text))


@lru_cache(maxsize=2**16)
def clock_of(text: str, hhmm: bool = False) -> str:
    """A cell that holds only the time of day, as hours and minutes."""
    text = re.sub(r"^\S+[-/]\d+[ T](?=\d\d?:)", "", text)  # spreadsheets add a date
    if span := re.fullmatch(r"(\d\d?:\d\d) ?[-–] ?\d\d?:\d\d", text):
        return span[1]
    if hhmm and text.isdigit():
        return f"{text.zfill(4)[:2]}:{text.zfill(4)[2:]}"
    if re.fullmatch(r"0[.,]\d+", text):
        return "{}:{:02}".format(*divmod(round(float(text.replace(",", ".")) * 1440), 60))
    hour = re.fullmatch(r"(?:h(?:ou)?r?|he)?[ _]?(\d\d?)(?:\.0+)? ?[h时時]?", text, re.IGNORECASE)
    return f"{hour[1]}:00" if hour else text or "?"


def _whole(text: str) -> str:
    return text.removesuffix(".0")


@lru_cache(maxsize=2**16)
def _date(text: str) -> tuple[int, int, int, int]:
    parts = re.findall(
        r"\d{1,8}|[^\W\d_]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|[年月日]", " ", text)
    )
    if compact := COMPACT.fullmatch(text):
        parts = list(compact.groups()[:3])
    numbers = [part for part in parts if part.isdecimal()]
    if len(parts) != 3 or len(numbers) < 2:
        return NO_STAMP[:4]
    if len(numbers) == 2:
        name = next(part for part in parts if not part.isdecimal())
        months = [i for i, m in enumerate(MONTH_NAMES.split(), 1) if m.startswith(name)]
        if len(name) < 3 or not months:
            return NO_STAMP[:4]
        year, day = map(int, numbers if len(numbers[0]) == 4 else numbers[::-1])
        return (YEAR_FIRST, year + 2000 * (year < 100), months[0], day)
    first, second, third = map(int, numbers)
    if len(numbers[0]) == 4:
        return (YEAR_FIRST, first, second, third)
    if len(numbers[2]) not in (2, 4) or not (0 < first < 100 and 0 < second < 32):
        return NO_STAMP[:4]
    return (DOTTED if text.count(".") >= 2 else UNSETTLED, first, second, third)


def _seconds(hour: int, minute: int, second: int) -> float:
    seconds = hour * 3600 + minute * 60 + second
    return seconds if minute < 60 and second < 61 and seconds <= 86400 else NAN


@lru_cache(maxsize=256)
def _offset(zone: str) -> float:
    if OFFSET.fullmatch(zone):
        return (zone_named(zone).utcoffset(None) or timedelta()).total_seconds()
    return ABBREVIATIONS.get(zone, NAN) * 3600


def _of(time: datetime, offset: float) -> Stamp:
    return (YEAR_FIRST, time.year, time.month, time.day, _seconds(*time.timetuple()[3:6]), offset)
