"""How a network is run from night to night, and how its forecasts are summed up."""

from datetime import time
from typing import Literal

from pydantic import Field, PositiveInt, field_validator

from air_pipeline.networks.strict import Strict

Scheme = Literal["us", "china", "eu", "india"]


class Operation(Strict):
    at: time = time(5)  # local time of the nightly run
    models: tuple[str, ...] = ()  # to retrain; by default `plume`, or a short list that lacks it
    training_days: int = Field(default=1095, ge=30)
    holdout_days: int = Field(default=14, ge=7, le=365)
    max_age_days: PositiveInt = 7
    stale_after_h: PositiveInt = 24
    keep_days: PositiveInt = 30
    alert_from: float = Field(default=0.5, gt=0, le=1)  # chance of an exceedance

    @field_validator("at")
    @classmethod
    def _is_local(cls, at: time) -> time:
        if at.tzinfo:
            raise ValueError("it is in the network's time zone, so leave out the offset")
        return at


class Zone(Strict):
    """A named group of stations, whose days are forecast as one."""

    name: str = Field(min_length=1)
    stations: tuple[str, ...] = Field(min_length=1)
    by: Literal["worst", "mean"] = "worst"


def usual_scheme(timezone: str) -> Scheme:
    if timezone in ("Asia/Shanghai", "Asia/Urumqi"):
        return "china"
    if timezone in ("Asia/Kolkata", "Asia/Calcutta"):
        return "india"
    return "eu" if timezone.startswith("Europe/") else "us"
