"""Timing rivals in turn, so that a drift in the machine's speed hits them alike."""

import importlib
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Row:
    """One line of the speed table. Work that has no rival has no `against` and no `theirs_s`."""

    work: str
    against: str
    ours_s: float
    theirs_s: float | None
    target: str  # as it is printed: "8 times faster", "under 5 s"
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return None if self.theirs_s is None else self.theirs_s / self.ours_s


def race(rivals: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Median seconds of each rival."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(repeats):
        for name, work in rivals.items():
            start = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - start)
    return {name: median(times) for name, times in seconds.items()}


def rows_of(benchmark: str) -> list[Row]:
    return list(importlib.import_module(f"benchmarks.{benchmark}").measure())


def print_table(rows: Iterable[Row]) -> None:
    """Print the rows as a Markdown table, each as soon as it is measured."""
    print("| Work | Against | Ours, s | Theirs, s | Times faster | Target | Note |")
    print("|---|---|--:|--:|--:|---|---|")
    for row in rows:
        theirs = "" if row.theirs_s is None else _figure(row.theirs_s)
        ratio = "" if row.ratio is None else f"{row.ratio:.1f}"
        cells = (row.work, row.against, _figure(row.ours_s), theirs, ratio, row.target, row.note)
        print(f"| {' | '.join(cells)} |", flush=True)


def _figure(seconds: float) -> str:
    return f"{seconds:.3g}" if seconds < 100 else f"{seconds:.0f}"
