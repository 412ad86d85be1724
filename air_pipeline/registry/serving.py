"""A registered version as an MLflow python_function: plain readings in, forecast rows out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.forecasting.issue import (
    history_span,
    issue_forecast,
    last_common_hour,
    newest_issue_time,
)
from air_pipeline.forecasting.known import Known
from air_pipeline.models.contract import Forecaster
from air_pipeline.models.saving import load_model
from air_pipeline.quality.cleaning import clean
from air_pipeline.store.home import Home

REQUIRED = ("station", "time", "pm25")
MAX_ROWS = 5_000_000


@dataclass(frozen=True)
class ServedModel:
    """While it lies in its home, the weather and any earlier readings come from there."""

    model: Forecaster
    home: Home | None
    network: str

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """Forecast on from the newest of the readings. Times without an offset are UTC."""
        known = self.home and Known(self.home, self.home.network(self.network))
        ids = {*self.model.context.stations, *(known.stations["station"] if known else ())}
        rows = _tidy(pd.DataFrame(model_input), ids)
        model = known.adapt(self.model, rows["station"].unique()) if known else self.model
        context = model.context
        readings = clean(
            rows, context.stations, context.graphs.neighbours, context.timezone
        ).readings
        valid = readings[readings["pm25"].notna()]
        if valid.empty:
            raise UserError("The readings hold no valid PM2.5 value.")
        last = last_common_hour(valid.groupby("station")["time"].max())
        issued, weather = newest_issue_time(last, context.task), None
        start, end = history_span(model, issued)
        readings = readings[readings["time"] < end]
        if known:
            earlier = known.readings(start, min(end, readings["time"].min()))
            readings, weather = pd.concat([earlier, readings]), known.newest_weather(start, issued)
        forecast = issue_forecast(model, readings, weather, issued, 0, {}).steps.to_pandas()
        return forecast.astype({"station": "str", "weather_mode": "str"})


def _tidy(rows: pd.DataFrame, ids: set[str]) -> pd.DataFrame:
    if missing := [column for column in REQUIRED if column not in rows]:
        raise UserError(f"The readings lack these columns: {', '.join(missing)}.")
    if len(rows) > MAX_ROWS:
        raise UserError(f"Send at most {MAX_ROWS:,} readings. The last few days are enough.")
    time = pd.to_datetime(rows["time"], utc=True, format="ISO8601")
    return rows.assign(station=_as_ids(rows["station"], ids), time=time)


def _as_ids(stations: pd.Series, ids: set[str]) -> pd.Series:
    """MLflow reads a CSV column of ids such as 007 as numbers."""
    if not pd.api.types.is_numeric_dtype(stations):
        return stations.astype("str")
    by_number = pd.Series(sorted(ids), pd.to_numeric(sorted(ids), errors="coerce"))
    by_number = by_number[by_number.index.isin(stations.dropna())]
    if not by_number.index.is_unique:
        raise UserError("As numbers, two station ids are the same. Send the readings as JSON.")
    return stations.map(by_number).fillna(stations.astype("str")).astype("str")


def _load_pyfunc(data_path: str) -> ServedModel:
    """MLflow calls this by name, with HOME/mlflow/artifacts/NETWORK/... unless it was copied."""
    folder = Path(data_path).resolve()
    for place in folder.parents:
        home = Home(place.parent.parent.parent)
        if place.parent == home.mlflow / "artifacts" and home.table(place.name, "weather").exists():
            return ServedModel(load_model(folder), home.open(), place.name)
    return ServedModel(load_model(folder), None, "")
