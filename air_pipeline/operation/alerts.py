"""The optional webhook. Each event is written down, and is posted until it has been taken."""

import json
import os
from typing import Any

import pandas as pd
import requests

from air_pipeline.atomic import write_json
from air_pipeline.errors import describe_error
from air_pipeline.forecasting.known import Known
from air_pipeline.networks.schema import Network
from air_pipeline.operation.health import failed_training, overdue_forecast, stale_readings
from air_pipeline.progress import console
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Outcome, fingerprint

URL_VARIABLE = "AIR_PIPELINE_WEBHOOK_URL"  # often a secret, so it is never shown or stored
TIMEOUT_S = 10
GIVE_UP_AFTER = pd.Timedelta(days=2)
NAMED_STATIONS = 20


def send_alerts(known: Known) -> Outcome:
    """The alerts asset: likely exceedances, a failed training and stale readings."""
    home, network = known.home, known.network
    if not os.environ.get(URL_VARIABLE):
        return Outcome({"webhook": "not set"}, reused=True)
    if fault := failed_training(known):
        text = f"training failed, and the champion stays: {fault}"
        _note(home, network, "training_failed", (fault, known.now.date()), text)
    if fault := stale_readings(known):
        _note(home, network, "stale_readings", fault, f"no current forecast, as {fault}")
    elif not overdue_forecast(known):
        _note_exceedances(known)
    return _deliver(home, network.name)


def report_failure(home: Home, network: str, error: BaseException | None) -> None:
    """A failure that repeats is reported once a day."""
    if os.environ.get(URL_VARIABLE):
        cause = describe_error(error).rstrip(".") if error else "see Dagster"
        subject = (cause, pd.Timestamp.now("UTC").date())
        _note(home, network, "run_failed", subject, f"a run failed: {cause}")
        _deliver(home, network)


def _note_exceedances(known: Known) -> None:
    network = known.network
    forecast = known.forecasts()[-1]
    days = forecast.read("days").sort_values("p_exceed", ascending=False)
    today = known.now.tz_convert(network.timezone).date()
    likely = days[(days["p_exceed"] >= network.operation.alert_from) & (days["day"] >= today)]
    for day, rows in likely.groupby("day"):
        worst = rows.iloc[0]
        text = (
            f"PM2.5 is likely to pass {worst['threshold']:g} µg/m³ on {day:%A %Y-%m-%d} at "
            f"{len(rows)} of {days['station'].nunique()} stations "
            f"(up to a {worst['p_exceed']:.0%} chance)"
        )
        details = {
            "day": f"{day:%Y-%m-%d}",
            "issued": forecast.issued.isoformat(),
            "p_exceed": round(float(worst["p_exceed"]), 3),
            "stations": rows["station"].head(NAMED_STATIONS).tolist(),
        }
        text += ", by a replay of the past" * bool(known.at)
        _note(known.home, network, "exceedance", details["day"], text, **details)


def _note(
    home: Home, network: Network | str, event: str, subject: Any, text: str, **details: Any
) -> None:
    name, label = (network, network) if isinstance(network, str) else (network.name, network.label)
    path = home.alerts(name) / f"{event}-{fingerprint(subject)}.json"
    with home.lock(f"{name}/alerts"):
        if not (path.exists() or path.with_suffix(".sent").exists()):
            noted = pd.Timestamp.now("UTC").isoformat(timespec="seconds")
            body = {"event": event, "network": name, "noted": noted, "text": f"{label}: {text}."}
            write_json(path, body | details | {"id": path.stem})


def _deliver(home: Home, network: str) -> Outcome:
    sent = 0
    with home.lock(f"{network}/alerts"):
        waiting = {
            path: json.loads(path.read_bytes()) for path in home.alerts(network).glob("*.json")
        }
        for path, body in sorted(
            waiting.items(), key=lambda item: (item[1]["noted"], item[1].get("day", ""))
        ):
            if pd.Timestamp.now("UTC") - pd.Timestamp(body["noted"]) > GIVE_UP_AFTER:
                path.unlink()
            elif cause := _post(body):
                console.print(f"The webhook did not take an alert ({cause}). The next run retries.")
                return Outcome({"sent": sent, "webhook": cause})
            else:
                path.replace(path.with_suffix(".sent"))
                sent += 1
    return Outcome({"sent": sent}, reused=not sent)


def _post(body: dict[str, Any]) -> str:
    """Why it failed, in words that do not hold the address."""
    try:
        url = os.environ[URL_VARIABLE]
        with requests.post(
            url, json=body, timeout=TIMEOUT_S, allow_redirects=False, stream=True
        ) as reply:
            return "" if 200 <= reply.status_code < 300 else f"HTTP {reply.status_code}"
    except (requests.RequestException, ValueError) as error:
        return type(error).__name__
