"""`forecast`."""

from pathlib import Path
from typing import Any

import pandas as pd

from air_pipeline.commands.export import forecast_rows, write_rows
from air_pipeline.commands.launch import launch
from air_pipeline.commands.output import output, print_table
from air_pipeline.networks.operation import Scheme
from air_pipeline.networks.schema import Network
from air_pipeline.reports.words import chance
from air_pipeline.store.export import require_format
from air_pipeline.store.forecasts import Part, StoredForecast
from air_pipeline.store.home import Home
from air_pipeline.store.views import connect

MAX_PLACES_SHOWN = 40


def forecast(
    home: Home,
    network: Network,
    at: str | None,
    file: Path | None,
    part: Part,
    scheme: Scheme | None,
) -> None:
    if file:
        require_format(file)
    config = {"ops": {"forecast": {"config": {"at": at}}}}
    facts = launch(home, network, "forecast_only", config)["forecast"]
    stored = [StoredForecast(home.forecasts(network.name), Path(facts["file"]).stem)]
    with connect() as connection:
        if file:
            rows = forecast_rows(connection, network, stored, part, scheme)
            rows = rows.project(f"* REPLACE ({bool(facts['stale'])} AS stale)")  # as it is by now
            write_rows(connection, rows, home, network, file)
        elif network.task.horizon_h >= 24:
            _print_days(forecast_rows(connection, network, stored, "days", scheme).df(), "station")
            if network.zones:
                _print_days(
                    forecast_rows(connection, network, stored, "zones", scheme).df(), "zone"
                )
    output.print(describe_forecast(network, facts))


def describe_forecast(network: Network, facts: dict[str, Any]) -> str:
    issued, newest = pd.Timestamp(facts["issued"]), pd.Timestamp(facts["newest_reading"])
    text = (
        f"Forecast for {network.label} from {issued:%Y-%m-%d %H:%M} UTC, by {facts['model']} "
        f"(version {facts['version']})."
    )
    if (share := facts.get("share_with_weather", 1)) < 1:
        text += f" A weather forecast was missing for {1 - share:.0%} of it."
    if facts["stale"]:
        text += f" It is not current: its newest reading is from {newest:%Y-%m-%d %H:%M} UTC."
    return text


def _print_days(days: pd.DataFrame, place: str) -> None:
    if days.empty:
        return
    has_odds = bool(days["pm25_q10"].notna().any())
    cell = "{aqi_category}: {pm25:.0f}" + " ({pm25_q10:.0f}–{pm25_q90:.0f}) {chance}" * has_odds
    highest = days.groupby(place)["pm25"].max().nlargest(MAX_PLACES_SHOWN).index
    shown = days[days[place].isin(highest)].assign(chance=lambda rows: rows["p_exceed"].map(chance))
    shown = shown.assign(cell=[cell.format(**row) for row in shown.to_dict("records")])
    table = shown.pivot(index=place, columns="day", values="cell").loc[highest]
    table.columns = table.columns.strftime("%a %Y-%m-%d")
    odds = f" (10–90% range), and its chance of passing {days['threshold'].iloc[0]:g}"
    count = days[place].nunique()
    some = f", at the {len(highest)} highest of {count} {place}s" * (len(highest) < count)
    print_table(
        f"Each local day's category by {days['aqi_scheme'].iloc[-1]}, its mean PM2.5 in "
        f"µg/m³{odds * has_odds}{some}",
        table.rename_axis(place.title()).reset_index().to_dict("records"),
    )
