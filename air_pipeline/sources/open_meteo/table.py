"""A batch's files as rows of the weather table."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from air_pipeline.files.cache import CACHE, Cached
from air_pipeline.sources import snapshots
from air_pipeline.sources.digests import folded, one_by_one, rows_by_file
from air_pipeline.sources.open_meteo import past
from air_pipeline.sources.open_meteo.cells import Batch
from air_pipeline.sources.open_meteo.feeds import COLUMNS
from air_pipeline.sources.open_meteo.replies import KEY, read_reply

TIME = pa.timestamp("us", "UTC")
SCHEMA = pa.schema(
    {"location": pa.string(), "time": TIME, "issued": TIME} | dict.fromkeys(COLUMNS, pa.float64())
)
IS_HISTORY = pc.field("issued").is_null()


def batch_rows(batch: Batch) -> pd.DataFrame:
    days = rows_by_file(
        Cached(batch.folder / CACHE / "past.parquet", batch.ids),
        past.saved(batch),
        one_by_one(lambda path: _table(past.read_days(path, batch)), SCHEMA),
    )
    live = folded(
        Cached(batch.folder / CACHE / "live.parquet", batch.ids),
        snapshots.saved(batch.folder),
        SCHEMA.empty_table(),
        partial(_with_snapshots, batch),
    )
    # The past hours of the live replies carry the history from the archive's end to the present.
    history = _latest([live.filter(IS_HISTORY), days.filter(IS_HISTORY)])
    previous = days.filter(~IS_HISTORY).to_pandas().drop_duplicates([*KEY, "issued"], keep="last")
    forecasts = live.filter(~IS_HISTORY).to_pandas()
    rows = pd.concat([history, _unless_live(previous, forecasts), forecasts], ignore_index=True)

    # Replies name the model's own grid point, which differs between feeds.
    places = pd.DataFrame(batch.cells, batch.ids, ["latitude", "longitude"])
    return rows.rename(columns=COLUMNS).join(places, on="location")


def _with_snapshots(batch: Batch, held: pa.Table, paths: Iterable[Path]) -> pa.Table:
    """The live replies' past hours, then their forecasts.

    The model runs a few times a day and is asked every hour, so most replies only repeat the
    forecast before. Those are no new issue.
    """
    recent, issues = [held.filter(IS_HISTORY)], [held.filter(~IS_HISTORY)]
    newest = issues[0].filter(pc.equal(issues[0]["issued"], pc.max(issues[0]["issued"])))
    for path in paths:
        feeds = [read_reply(content, batch) for content in snapshots.replies(path).values()]
        rows = pd.concat([feed.set_index(KEY) for feed in feeds], axis=1).reset_index()
        issued = snapshots.arrival(path)
        table, ahead = _table(rows.assign(issued=issued)), pc.field("time") >= issued.floor("h")
        recent.append(table.filter(pc.field("time") <= issued))
        issue = table.filter(ahead)
        if not issue.drop_columns("issued").equals(newest.filter(ahead).drop_columns("issued")):
            issues.append(newest := issue)
    return pa.concat_tables([_table(_latest(recent)), *issues])


def _latest(tables: list[pa.Table]) -> pd.DataFrame:
    """The last value that the tables give for each place, hour and variable."""
    rows = pa.concat_tables(tables).drop_columns("issued").to_pandas()
    return rows.groupby(KEY, as_index=False).last()


def _table(rows: pd.DataFrame) -> pa.Table:
    columns = [
        pa.array(rows[field.name], field.type)
        if field.name in rows
        else pa.nulls(len(rows), field.type)
        for field in SCHEMA
    ]
    return pa.table(columns, schema=SCHEMA)


def _unless_live(previous: pd.DataFrame, live: pd.DataFrame) -> pd.DataFrame:
    """Previous runs give way to a live forecast for the same hour from the day before them.

    Otherwise they would pass for newer than the forecast that this installation really had.
    """
    if previous.empty or live.empty:
        return previous
    had = live[[*KEY, "issued"]].assign(had=True).sort_values("issued")
    rows = pd.merge_asof(
        previous.sort_values("issued"), had, on="issued", by=KEY, tolerance=past.DAY
    )
    return rows[rows["had"].isna()].drop(columns="had")
