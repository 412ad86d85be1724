"""Several models forecasting the same recent period, with the same inputs, for the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from air_pipeline.errors import Unsupported
from air_pipeline.evaluation.gate import Errors
from air_pipeline.forecasting.daily import local_days
from air_pipeline.forecasting.issue import FILL_MARGIN, windows_over
from air_pipeline.forecasting.known import Known
from air_pipeline.models.contract import Forecaster
from air_pipeline.models.persistence import Persistence
from air_pipeline.models.prediction import crps_of, predict_chunks
from air_pipeline.networks.task import WeatherMode
from air_pipeline.windows.build import HOUR
from air_pipeline.windows.windows import Windows

ISSUE_EVERY_H = 3


@dataclass(frozen=True)
class Trial:
    errors: list[Errors]  # in the order of the models
    persistence: Errors
    weather_mode: WeatherMode

    @classmethod
    def of(
        cls, models: Sequence[Forecaster], known: Known, start: pd.Timestamp, end: pd.Timestamp
    ) -> Self:
        """Forecasts that lie wholly between the two times, at the stations that all models have.

        They get real weather forecasts if those cover the period, and otherwise none.
        """
        task = known.network.task
        every = max(1, ISSUE_EVERY_H // task.step_h) * task.step_h * HOUR
        issues = pd.date_range(start, end - task.horizon_h * HOUR, freq=every)
        shared = sorted(set.intersection(*(set(model.context.stations) for model in models)))
        if issues.empty or not shared:
            raise Unsupported("the models have no recent period and stations to be compared on")
        reach_h = max(model.needs.reach for model in models) * task.step_h + task.delay_h
        span = start - reach_h * HOUR - FILL_MARGIN, end
        readings, weather = known.readings(*span), known.weather(span[0], end)

        everyone = [*models, Persistence(Persistence.configure("quick"), models[0].context, 0)]
        windows = [windows_over(model, readings, weather, span, issues) for model in everyone]
        defaults = {part.weather_modes()[0] for part in windows}
        mode: WeatherMode = "issued" if "issued" in defaults else "none"
        *errors, persistence = (
            _errors(model, replace(part, weather_mode=mode), shared, known)
            for model, part in zip(everyone, windows, strict=True)
        )
        if not persistence.targets.size:
            raise Unsupported("the recent period has no PM2.5 reading to judge by")
        return cls(errors, persistence, mode)


def _errors(
    model: Forecaster, windows: Windows[np.ndarray], stations: Sequence[str], known: Known
) -> Errors:
    panel, network = windows.panel, known.network
    columns = pd.Index(model.context.stations).get_indexer(stations)
    days = local_days(pd.Series(panel.times(np.arange(len(panel)))), network.timezone)
    means = pd.DataFrame(panel.targets[:, columns]).groupby(days).transform("mean")
    is_polluted = means.to_numpy() > network.exceedance_ugm3

    sums = []
    for issues, forecast in predict_chunks(model, windows):
        targets = windows.targets(issues)
        absolute = np.abs(forecast.pm25 - targets)[..., columns]
        seen = ~np.isnan(absolute)
        polluted = seen & is_polluted[issues[:, None] + np.arange(windows.horizon)]
        parts = [seen, crps_of(forecast, targets)[..., columns], absolute, polluted]
        sums.append([np.nansum(p, axis=(1, 2), dtype=float) for p in (*parts, absolute * polluted)])
    issue_day = (windows.issues - windows.issues[0]) // network.task.steps_per_day
    daily = pd.DataFrame(np.concatenate(sums, axis=1).T).groupby(issue_day).sum()
    return Errors(*daily[daily[0] > 0].to_numpy().T)
