"""The pages of a network in operation. Each shows only what was known at the run's time."""

from collections.abc import Callable

import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.evaluation.indices import with_index
from air_pipeline.evaluation.verification import Verification
from air_pipeline.forecasting.known import Known
from air_pipeline.operation.health import OVERDUE_AFTER
from air_pipeline.reports.explorer import PAST_H
from air_pipeline.reports.forecast import Bulletin
from air_pipeline.reports.page import Page
from air_pipeline.reports.quality import quality_page
from air_pipeline.reports.site import page_path, publish
from air_pipeline.reports.survey import Survey
from air_pipeline.reports.verification import verification_page
from air_pipeline.store.decisions import decisions
from air_pipeline.store.forecasts import StoredForecast
from air_pipeline.store.stamps import Outcome, Stamp
from air_pipeline.windows.build import HOUR


def build_forecast_page(known: Known) -> Outcome:
    network = known.network
    forecasts = known.forecasts()
    if not forecasts:
        raise UserError(f"There is no forecast yet. Run `air-pipeline run {network.name}`.")
    forecast = forecasts[-1]
    until = _current_until(forecast, known)
    is_over = known.is_stale or until < pd.Timestamp.now("UTC")  # the real clock, even in a replay

    def make() -> Page:
        tables = with_index(forecast.tables(), network, network.scheme)
        readings = known.readings(forecast.issued - PAST_H * HOUR, forecast.issued)
        readings = readings[["station", "time", "pm25"]].dropna()
        if "newest_reading" not in tables["steps"]:  # release 0.1 did not record it
            newest = readings.groupby("station")["time"].max()
            tables["steps"]["newest_reading"] = newest.reindex(tables["steps"]["station"]).array
        record = _record(known)
        lately = record and record.lately(forecast.issued)
        lately = lately if lately and len(lately.steps) else None
        return Bulletin(network, tables, _stations(known), readings, lately, until, is_over).page()

    return _refresh(known, "forecast", ["stations", "verification"], [forecast.name, is_over], make)


def build_verification_page(known: Known) -> Outcome:
    history = decisions(known.home, known.network.name)
    history = sorted((d for d in history if d.time <= known.now), key=lambda d: d.time)

    def make() -> Page:
        return verification_page(known.network, _record(known), history, known.issue_time)

    return _refresh(known, "verification", ["verification"], history, make)


def build_quality_page(known: Known) -> Outcome:
    def make() -> Page:
        stations = _stations(known)
        return quality_page(known.network, Survey.of(known, stations), stations)

    return _refresh(known, "data-quality", ["stations", "readings", "weather"], None, make)


def _refresh(
    known: Known, name: str, steps: list[str], inputs: object, make: Callable[[], Page]
) -> Outcome:
    """The page is written again when the inputs, or what the steps last made, have changed."""
    home, network = known.home, known.network
    stamps = [Stamp(home, network.name, step) for step in steps]
    made = [stamp.facts() for stamp in stamps if stamp.path.exists()]
    path = page_path(home, network, name)
    return Stamp(home, network.name, f"pages/{name}").refresh(
        (network, known.at, made, inputs), [path], lambda: publish(home, make(), path)
    )


def _current_until(forecast: StoredForecast, known: Known) -> pd.Timestamp:
    """Until its successor is overdue or its last step ends. Never, if its readings were stale."""
    first = forecast.read("steps").iloc[0]
    if first.get("stale", False):
        return forecast.issued
    due = first.get("as_of", forecast.issued) + OVERDUE_AFTER
    return min(due, forecast.issued + known.network.task.horizon_h * HOUR)


def _stations(known: Known) -> pd.DataFrame:
    """A replay does not know of the stations that began later."""
    stations = known.stations
    return stations[stations["station"].isin(known.last_readings.index)] if known.at else stations


def _record(known: Known) -> Verification | None:
    record = Verification.load(known.home, known.network.name)
    if record is None or known.at is None:
        return record
    steps, days = record.steps, record.days
    steps = steps[steps["issued"] + steps["lead_h"] * HOUR <= known.at]
    days = days[days["day"] < known.at.tz_convert(known.network.timezone).date()]
    return Verification(steps, days) if len(steps) else None
