"""Filling in whole past days. A file is named `<feed>_<first day>_<last day>.json`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from air_pipeline.atomic import write_bytes
from air_pipeline.sources import snapshots
from air_pipeline.sources.download import Refused
from air_pipeline.sources.open_meteo.cells import Batch
from air_pipeline.sources.open_meteo.client import CALLS_PER_REQUEST, Client
from air_pipeline.sources.open_meteo.feeds import Feed
from air_pipeline.sources.open_meteo.replies import by_issue, read_reply

DAY = pd.Timedelta(days=1)
LONGEST_LAG = pd.Timedelta(days=10)  # an empty day older than this will stay empty
MAX_DAYS = 366

Days = tuple[pd.Timestamp, pd.Timestamp]  # the first and the last, at midnight UTC


def missing(feed: Feed, batch: Batch, wanted: Days) -> Iterator[Days]:
    """The runs of days that no file holds, newest first, each small enough for one request."""
    days = pd.date_range(max(wanted[0], pd.Timestamp(feed.since, tz="UTC")), wanted[1])
    names, is_missing = np.array(days.strftime("%Y%m%d"), str), np.ones(len(days), bool)
    for path in batch.folder.glob(f"{feed.name}_*.json"):
        _, first, last = path.stem.split("_")
        is_missing[names.searchsorted(first) : names.searchsorted(last, "right")] = False
    days = days[is_missing]
    fortnights = max(1, CALLS_PER_REQUEST / feed.calls(len(batch.cells), 14))
    longest = min(MAX_DAYS, int(14 * fortnights) - 1)
    newest_first = days[::-1].to_series()
    for _, run in newest_first.groupby((newest_first.diff() != -DAY).cumsum()):
        for at in range(0, len(run), longest):
            yield run.iloc[min(at + longest, len(run)) - 1], run.iloc[at]


def fetch_days(client: Client, feed: Feed, batch: Batch, days: Days) -> None:
    """Recent days that the feed does not have yet stay missing."""
    first, last = days
    content = client.ask_past(feed, batch, first, last + DAY)  # the last hour's rain is in the next
    rows = read_reply(content, batch)
    settled = (snapshots.now() - LONGEST_LAG).floor("D")
    filled = settled if rows.empty else max(settled, rows["time"].max().floor("D") - DAY)
    last = min(last, filled)
    if last < first:
        raise Refused(f"nothing yet from {first:%Y-%m-%d} on")
    write_bytes(batch.folder / f"{feed.name}_{first:%Y%m%d}_{last:%Y%m%d}.json", content)


def saved(batch: Batch) -> list[Path]:
    patterns = ("history_*.json", "cams_*.json", "previous?_*.json")
    return [path for pattern in patterns for path in sorted(batch.folder.glob(pattern))]


def read_days(path: Path, batch: Batch) -> pd.DataFrame:
    """A file's rows. Those of previous runs have `issued`."""
    rows = read_reply(path.read_bytes(), batch)
    rows = rows[rows["time"] < pd.Timestamp(path.stem.rpartition("_")[2], tz="UTC") + DAY]
    return by_issue(rows) if path.name.startswith("previous") else rows
