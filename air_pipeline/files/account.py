"""What the reader understood and what it left out, to be told to the user."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import SupportsInt

SHOWN = 8
TOPICS = (
    *("layout", "pollutant", "stations", "coordinates", "instruments", "span", "forecasts"),
    *(
        "time zone",
        "times",
        "labels",
        "dates",
        "units",
        "detection limit",
        "coverage",
        "task",
        "not read",
    ),
)


@dataclass
class Account:
    understood: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    dropped: Counter[str] = field(default_factory=Counter)  # by reason
    first: dict[str, str] = field(default_factory=dict)  # where each reason was first met

    def note(self, topic: str, *findings: str) -> None:
        for finding in findings:
            self.understood[topic][finding] = None

    def drop(self, reason: str, count: SupportsInt, where: str = "") -> None:
        if count:
            self.dropped[reason] += int(count)
            self.first.setdefault(reason, where)

    def lines(self) -> list[str]:
        topics = sorted(filter(self.understood.get, self.understood), key=TOPICS.index)
        lines = [f"{topic}: {some(self.understood[topic], '; ')}" for topic in topics]
        for reason, count in self.dropped.items():
            where = f" (first: {self.first[reason]})" if self.first[reason] else ""
            lines.append(f"dropped: {count:,} × {reason}{where}")
        return [printable(line) for line in lines]


def some(items: Iterable[str], separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    listed = list(items)
    more = f" and {len(listed) - SHOWN:,} more" * (len(listed) > SHOWN)
    return separator.join(listed[:SHOWN]) + more


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else " " for letter in text)


def quote(cell: str) -> str:
    """A cell as a message shows it."""
    return repr(cell if len(cell) <= 60 else cell[:60] + "…")
