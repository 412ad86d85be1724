"""From time labels to the UTC start of each interval, in seconds since 1970."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone, tzinfo

import numpy as np
import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.files.account import Account, quote
from air_pipeline.files.cells import Cells
from air_pipeline.files.dates import DOTTED, UNREADABLE, YEAR_FIRST, parse_stamp
from air_pipeline.files.pieces import Piece
from air_pipeline.files.vocabulary import words
from air_pipeline.networks.files import zone_named

HOUR, DAY = 3600, 86400
NEVER = np.iinfo(np.int64).min
ORDERS = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2)}  # where year, month and day stand
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass
class Habits:
    """What the labels of one family of files show, taken together."""

    orders: set[str] = field(default_factory=set)
    clocks: set[float] = field(default_factory=set)  # of 00:00 and 24:00, those that occur

    @property
    def counts_hours_from_one(self) -> bool:
        return self.clocks == {DAY}


class Labels:
    """The distinct labels of a time column, taken apart."""

    def __init__(self, piece: Piece, role: str) -> None:
        self.piece = piece
        codes, used = pd.factorize(piece.times[role].codes)
        self.cells = Cells(codes.astype(np.int32), [piece.times[role].texts[c] for c in used])
        stamps = np.array(list(map(parse_stamp, self.cells.texts)), float)
        self.certainty, self.date = stamps[:, 0], stamps[:, 1:4].astype(np.int64)
        self.clock, self.offset = stamps[:, 4], stamps[:, 5]
        self.unsettled = self.certainty >= DOTTED

    def fault(self, labels: np.ndarray, cause: str) -> UserError:
        row = int(labels[self.cells.codes].argmax())
        return UserError(f"{self.piece.at(row)}: {quote(self.cells[row])} {cause}")

    def orders_shown(self) -> set[str]:
        first, second, third = self.date[self.unsettled].T
        if len(third) and third.max() < 100 and len(set(third)) > len(set(first)) + 1:
            return {"dmy", "ymd"}  # 24-03-01, 24-03-02, 24-03-03
        return {order for order, part in (("dmy", first), ("mdy", second)) if (part > 12).any()}

    def order(self, family: Habits) -> str:
        if self.piece.layout.date_order or not self.unsettled.any():
            return self.piece.layout.date_order or "ymd"
        shown = self.orders_shown()
        if not shown and (self.certainty[self.unsettled] == DOTTED).all():
            return "dmy"
        if not shown and (self.date[self.unsettled, 0] == self.date[self.unsettled, 1]).all():
            return "dmy"
        if len(shown := shown or family.orders) == 1:
            return next(iter(shown))
        choices = " or ".join(f"--date-order {order}" for order in sorted(shown or ("dmy", "mdy")))
        raise self.fault(self.unsettled, f"leaves the order of day and month open. Give {choices}.")

    def naive(self, order: str) -> np.ndarray:
        """Seconds on the file's own clock, or NEVER for a label that is no date."""
        year, month, day = np.where(
            self.unsettled[:, None], self.date[:, ORDERS[order]], self.date
        ).T
        year = np.where(self.unsettled & (year < 100), year + 2000 - 100 * (year >= 70), year)
        months = ((year.clip(1800, 2200) - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
        readable = self.certainty != UNREADABLE
        wrong = readable & ((month < 1) | (month > 12) | (days.astype("datetime64[M]") != months))
        if wrong.any():
            fix = " or give --date-order" * bool(self.unsettled[wrong].any())
            raise self.fault(wrong, f"is not a day of the calendar. Correct it{fix}.")
        typed = self.certainty == YEAR_FIRST
        # A spreadsheet that expects the other order converts the dates it can, and wrongly.
        if (
            typed.any()
            and self.unsettled.any()
            and day[typed].max() <= 12 < day[self.unsettled].min()
            and len(set(month[typed])) > len(set(day[typed]))
        ):
            raise self.fault(typed, "has had day and month swapped. Use the original export.")
        seconds = days.astype(np.int64) * DAY + np.nan_to_num(self.clock).astype(np.int64)
        return np.where(readable, seconds, NEVER)


def place_in_time(
    pieces: Sequence[Piece], zone: str | None, account: Account
) -> list[dict[str, np.ndarray]]:
    """For each piece, `time` and perhaps `issued`. A row that is to be left out has NEVER."""
    labels = [{role: Labels(piece, role) for role in piece.times} for piece in pieces]
    families: dict[tuple[str, ...], Habits] = defaultdict(Habits)
    for piece, columns in zip(pieces, labels, strict=True):
        piece.times.clear()
        habits = families[piece.family]
        habits.orders.update(*(column.orders_shown() for column in columns.values()))
        habits.clocks |= {clock for clock in (0, DAY) if clock in columns["time"].clock}
    return [
        _times(piece, columns, families[piece.family], zone, account)
        for piece, columns in zip(pieces, labels, strict=True)
    ]


def _times(
    piece: Piece, columns: dict[str, Labels], habits: Habits, zone: str | None, account: Account
) -> dict[str, np.ndarray]:
    time = columns["time"]
    order = time.order(habits)
    if time.unsettled.any():
        account.note("dates", ORDER_NAMES[order])
    distinct = time.naive(order)
    is_daily = len(distinct) > 2 and len(set(distinct % DAY)) == 1
    if is_daily or np.isnan(time.clock).all():
        raise time.fault(
            np.ones(len(distinct), bool),
            "starts one value a day, and forecasts need hourly ones. Export those, or name the "
            "hour's column too: --column time=DATE --column time=HOUR.",
        )
    naive = distinct[time.cells.codes]

    ending = piece.layout.hour_ending
    ending = habits.counts_hours_from_one if ending is None else ending
    step = _step(piece, naive, distinct) if ending else 0
    account.note("labels", "the end of each interval" if ending else "the start of each interval")
    # Hours numbered 1 to 24 count the day's slots, while any other label is a moment on the clock.
    before, after = (step, 0) if habits.counts_hours_from_one else (0, step)
    times = {"time": _utc(time, naive - before, zone, account) - after}
    times["time"][times["time"] == NEVER - after] = NEVER

    if end := columns.get("end"):
        ends = end.naive(order)[end.cells.codes]
        # Two hours can be one across a change of the clocks.
        _drop_long(time, times["time"], (ends != NEVER) & (ends - naive > 2 * HOUR), account)
    if issued := columns.get("issued"):
        moments = issued.naive(issued.order(habits))[issued.cells.codes]
        unreadable = (issued.certainty == UNREADABLE) & np.array(
            list(map(bool, issued.cells.texts))
        )
        if unreadable.any():
            raise issued.fault(unreadable, "is not an issue time. Correct it.")
        times["issued"] = _utc(issued, moments, zone, account)
    return times


def _drop_long(labels: Labels, times: np.ndarray, is_long: np.ndarray, account: Account) -> None:
    if is_long.all():
        raise UserError(
            f"{labels.piece.at(0)}: each value covers more than an hour, and forecasts need "
            "hourly ones. Export those."
        )
    account.drop("mean over several hours", is_long.sum(), labels.piece.at(int(is_long.argmax())))
    times[is_long] = NEVER


def _series(piece: Piece) -> np.ndarray:
    return (
        piece.station.codes.astype(np.int64) * len(piece.instrument.texts) + piece.instrument.codes
    )


def _step(piece: Piece, naive: np.ndarray, distinct: np.ndarray) -> np.ndarray | int:
    """The length of each row's interval: its instrument's usual one, and at most an hour."""
    if len(set(distinct % HOUR)) == 1:
        return HOUR
    series = _series(piece)
    order = np.lexsort((naive, series))
    gaps = np.diff(naive[order])
    within = (np.diff(series[order]) == 0) & (gaps > 0)
    usual = pd.Series(gaps[within]).groupby(series[order][1:][within]).quantile(0.5, "lower")
    return usual.reindex(series, fill_value=HOUR).to_numpy(np.int64).clip(max=HOUR)


def _utc(labels: Labels, naive: np.ndarray, name: str | None, account: Account) -> np.ndarray:
    piece, codes = labels.piece, labels.cells.codes
    stated = ~np.isnan(labels.offset)
    times = naive - np.nan_to_num(labels.offset).astype(np.int64)[codes]
    if stated.any():
        account.note("times", "with their own offset from UTC")
    bare = ~stated & (labels.certainty != UNREADABLE)
    if not bare.any():
        if stated.any():  # sub-hourly readings are averaged over the hours of this clock
            piece.usual_zone = str(timezone(timedelta(seconds=labels.offset[stated][0])))
        return times
    if not (name := piece.layout.timezone or name or piece.usual_zone):
        raise labels.fault(
            bare,
            "has no time zone. Give it, as in --timezone Asia/Kolkata; for UTC times add "
            "--file-timezone UTC.",
        )
    zone = zone_named(name)
    if {"lst", "standard"} & {word for header in piece.time_names for word in words(header)}:
        zone = _standard(zone)
    account.note("times", f"in {zone}")

    slot, moments = pd.factorize(naive)
    early, late = _both_ways(moments, zone)
    local = early[slot]
    if ((early == NEVER) & (moments != NEVER)).any():
        skipped = (local == NEVER) & bare[codes] & piece.filled()
        if skipped.any():
            row = int(skipped.argmax())
            raise UserError(
                f"{piece.at(row)}: {quote(labels.cells[row])} is skipped by the clocks in {name}. "
                f"If the file ignores daylight saving, add --file-timezone {_standard(zone)}."
            )
    if (early != late).any():
        rows = np.flatnonzero((early != late)[slot])
        second = rows[_is_second_pass(piece, rows, naive)]
        local[second] = late[slot[second]]
    return np.where(bare[codes], local, times) if stated.any() else local


def _both_ways(moments: np.ndarray, zone: tzinfo) -> tuple[np.ndarray, np.ndarray]:
    """The earlier and the later UTC time of each moment on the zone's clock."""
    if (ahead := zone.utcoffset(None)) is not None:  # the offset is fixed
        times = np.where(moments == NEVER, NEVER, moments - int(ahead.total_seconds()))
        return times, times
    clock = pd.DatetimeIndex(moments.astype("datetime64[s]"))
    summer, winter = (
        clock.tz_localize(zone, ambiguous=np.full(len(clock), choice), nonexistent="NaT").asi8
        for choice in (True, False)
    )
    return np.minimum(summer, winter), np.maximum(summer, winter)


def _is_second_pass(piece: Piece, rows: np.ndarray, naive: np.ndarray) -> np.ndarray:
    """When the clocks go back an hour comes twice, and only the order of the rows tells which."""
    steps = np.sign(np.diff(naive[:10_000]))
    direction = -1 if (steps < 0).sum() > (steps > 0).sum() else 1
    rows = rows[::direction]
    clock, night = pd.Series(naive[rows]), [_series(piece)[rows], naive[rows] // DAY]
    repeated = clock.groupby([*night, clock]).cumcount() % 2 == 1
    stepped_back = (clock.groupby(night).diff() < 0).groupby(night).cummax()
    second = repeated.where(repeated.groupby(night).transform("any"), stepped_back)
    return second.to_numpy(bool)[::direction]


def _standard(zone: tzinfo) -> timezone:
    """The zone without daylight saving."""
    year = datetime.now(UTC).year
    offsets = (zone.utcoffset(datetime(year, month, 1)) or timedelta() for month in (1, 7))
    return timezone(min(offsets))
