"""The forecast asset."""

import pandas as pd
import pyarrow as pa

from air_pipeline.errors import UserError
from air_pipeline.evaluation.indices import with_index
from air_pipeline.forecasting.issue import history_span, issue_forecast, newest_issue_time
from air_pipeline.forecasting.known import Known
from air_pipeline.forecasting.rows import Rows
from air_pipeline.forecasting.zones import zone_days
from air_pipeline.networks.schema import Network
from air_pipeline.operation.reign import champion_at, load_version
from air_pipeline.progress import console
from air_pipeline.registry.roster import Version, roster
from air_pipeline.store.forecasts import Part, StoredForecast, find_forecast, store_forecast
from air_pipeline.store.stamps import Facts, Outcome, Stamp, fingerprint
from air_pipeline.store.tables import DATES
from air_pipeline.windows.build import step_start


def build_forecast(known: Known, issued: pd.Timestamp | None = None) -> Outcome:
    """Issue the champion's forecast, by default as late as the readings allow."""
    home, network = known.home, known.network
    registered = roster(home, network.name)
    time = issued or known.issue_time
    version = champion_at(home, registered, time) if known.at else registered.champion
    if version is None or pd.Timestamp(version.learned_until) > time:
        raise UserError(
            f"The champion learned from readings up to {registered.champion.learned_until}, so a "
            "forecast from before then would know the answer. Choose a later time."
        )

    stamp = Stamp(home, network.name, "forecast")
    tables = [Stamp(home, network.name, table).facts() for table in ("readings", "weather")]
    inputs = (
        network,
        tables,
        known.stations.to_csv(),
        version.number,
        known.at,
        known.last_hour,
        issued,
    )
    outputs = [home.root / stamp.facts()["file"]] if stamp.path.exists() else []
    outcome = stamp.refresh(inputs, outputs, lambda: _issue(known, version, issued))
    facts = dict(outcome.facts)
    was_stored = facts.pop("was_stored")
    return Outcome(facts | {"stale": known.is_stale}, outcome.reused or was_stored)


def _issue(known: Known, version: Version, at: pd.Timestamp | None) -> Facts:
    home, network = known.home, known.network
    model = known.adapt(load_version(home, network.name, version))
    task, last = model.context.task, known.last_hour
    issued = step_start(at, task.step_h, last) if at else newest_issue_time(last, task)
    start, end = history_span(model, issued)
    readings, weather = known.readings(start, end), known.newest_weather(start, issued)

    seen = [int(pd.util.hash_pandas_object(t, index=False).sum()) for t in (readings, weather)]
    inputs = fingerprint(seen, network.exceedance_ugm3, network.scheme, network.zones)
    stored = find_forecast(home, network.name, issued, version.number, inputs)
    if not (was_stored := stored.path("steps").exists()):
        labels = {"model": version.model, "fit": version.fit}
        rows = issue_forecast(model, readings, weather, issued, network.exceedance_ugm3, labels)
        record = {
            "version": version.number,
            "made": pd.Timestamp.now("UTC"),
            "as_of": known.now.as_unit("us"),
            "stale": known.is_stale,
            "inputs": inputs,
        }
        store_forecast(stored, network.name, _tables(rows, readings, known, record))
    facts = _describe(stored, known, version) | {"was_stored": was_stored}
    if model.needs.future_weather:
        facts["share_with_weather"] = stored.read("steps", ["has_weather"]).iloc[:, 0].mean().item()
    return facts


def _tables(
    rows: Rows, readings: pd.DataFrame, known: Known, record: Facts
) -> dict[Part, pa.Table]:
    """The rows of the stations that report, with their index and what they were made from."""
    network = known.network
    steps, days = (table.to_pandas(types_mapper=DATES.get) for table in (rows.steps, rows.days))
    steps, days = (
        table[table["station"].isin(known.reporting)].astype({"station": "str"}).assign(**record)
        for table in (steps, days)
    )
    newest = readings[readings["pm25"].notna()].groupby("station")["time"].max()
    steps["newest_reading"] = newest.reindex(steps["station"]).array
    tables: dict[Part, pd.DataFrame] = {"steps": steps, "days": days}
    if network.zones and len(days):
        _check_zones(network, known.stations["station"])
        tables["zones"] = zone_days(days, network.zones)
    return {
        part: pa.Table.from_pandas(table, preserve_index=False)
        for part, table in with_index(tables, network, network.scheme).items()
    }


def _check_zones(network: Network, stations: pd.Series) -> None:
    for zone in network.zones:
        if unknown := sorted(set(zone.stations) - set(stations)):
            console.print(
                f"The zone {zone.name} goes without {unknown[0]!r}, which is not a station of "
                f"{network.name}. Mend it in the network file."
            )


def _describe(stored: StoredForecast, known: Known, version: Version) -> Facts:
    steps = stored.read("steps")
    return {
        "issued": stored.issued.isoformat(),
        "model": version.model,
        "version": version.number,
        "newest_reading": steps["newest_reading"].max().isoformat(),
        "rows": len(steps),
        "columns": steps.dtypes.astype(str).to_dict(),
        "file": stored.path("steps").relative_to(known.home.root).as_posix(),
        "daily_file": stored.path("days").relative_to(known.home.root).as_posix(),
    }
