"""Whether a network is being served as it should be. The asset checks and `status` share this."""

from collections.abc import Callable

import pandas as pd

from air_pipeline.evaluation.verification import RECENT, Verification
from air_pipeline.forecasting.known import Known
from air_pipeline.store.decisions import decisions

OVERDUE_AFTER = pd.Timedelta(hours=26)  # a day, a change of the clocks, and a night's work
MIN_SCORED_DAYS = 7


def stale_readings(known: Known) -> str:
    if not known.is_stale:
        return ""
    return f"the newest readings are from {known.last_hour:%Y-%m-%d %H:%M} UTC"


def overdue_forecast(known: Known) -> str:
    """The newest forecast must have been made in the last day, and its readings be fresh."""
    forecasts = known.forecasts()
    if not forecasts:
        return "there is no forecast"
    newest = forecasts[-1]
    row = newest.read("steps").iloc[0]
    as_of = min(row["made"], row.get("as_of", newest.issued))  # release 0.1 did not record it
    if known.is_stale or row.get("stale", False) or known.now - as_of > OVERDUE_AFTER:
        return f"the newest forecast is from {newest.issued:%Y-%m-%d %H:%M} UTC"
    return ""


def lost_skill(known: Known) -> str:
    verification = Verification.load(known.home, known.network.name)
    if verification is None:
        return ""
    recent = verification.lately(known.now)
    if recent.steps["issued"].dt.floor("D").nunique() < MIN_SCORED_DAYS:
        return ""
    score = recent.scores().iloc[0]
    if score["mae"] <= score["persistence_mae"]:
        return ""
    return (
        f"over {RECENT.days} days the MAE is {score['mae']:.1f}, and that of persistence "
        f"{score['persistence_mae']:.1f}"
    )


def failed_training(known: Known) -> str:
    history = decisions(known.home, known.network.name)
    nights = [night for night in history if night.decided_by == "night"]
    return nights[-1].fault if nights else ""


# Each says what is wrong, or nothing.
FINDINGS: dict[str, Callable[[Known], str]] = {
    "fresh_readings": stale_readings,
    "fresh_forecast": overdue_forecast,
    "skill": lost_skill,
    "training": failed_training,
}
