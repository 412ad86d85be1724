"""A fitted model on disk: one JSON file and one safetensors file, and no pickle."""

import json
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save

from air_pipeline.atomic import write_bytes, write_json
from air_pipeline.errors import UserError
from air_pipeline.graphs.adjacency import Graphs
from air_pipeline.models.catalog import model_class
from air_pipeline.models.contract import Context, Forecaster, Overrides
from air_pipeline.networks.task import Task
from air_pipeline.windows.panel import Panel
from air_pipeline.windows.scaling import Scaler
from air_pipeline.windows.windows import Windows

MODEL_FORMAT = 2
# The settings that each format added to a model, with the values that mean "as before".
ADDED_SETTINGS: dict[int, dict[str, Overrides]] = {
    2: {
        "plume": {
            "regression": False,
            "emissions": False,
            "smoothing": False,
            "exact_weather": False,
            "onset_h": 0.0,
        }
    },
}
TOLERANCE = 0.01  # leaves room for another device's arithmetic


def save_model(name: str, model: Forecaster, folder: Path) -> None:
    context = model.context
    groups = {
        "state": model.state(),
        "graphs": asdict(context.graphs),
        "scaler": asdict(context.scaler),
        "reference": {"pm25": _reference_forecast(model)},
    }
    arrays = {
        f"{group}/{key}": np.asarray(array, order="C")
        for group, values in groups.items()
        for key, array in values.items()
    }
    write_bytes(folder / "arrays.safetensors", save(arrays))
    header = {
        "format": MODEL_FORMAT,
        "model": name,
        "settings": model.settings.model_dump(mode="json"),
        "seed": model.seed,
        "task": context.task.model_dump(mode="json"),
        "timezone": context.timezone,
        "stations": context.stations,
        "trained_until": context.trained_until and context.trained_until.isoformat(),
    }
    write_json(folder / "model.json", header)


def load_model(folder: Path) -> Forecaster:
    """Load a model, and check that today's code still makes it forecast as it did."""
    header = json.loads((folder / "model.json").read_bytes())
    if header["format"] > MODEL_FORMAT:
        raise UserError(
            f"The model in {folder} was saved by a newer air-pipeline. Upgrade to load it."
        )
    groups: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for key, array in load_file(folder / "arrays.safetensors").items():
        group, name = key.split("/", 1)
        groups[group][name] = array
    context = Context(
        task=Task.model_validate(header["task"]),
        timezone=header["timezone"],
        stations=tuple(header["stations"]),
        graphs=Graphs(**groups["graphs"]),
        scaler=Scaler(**groups["scaler"]),
        trained_until=header["trained_until"] and pd.Timestamp(header["trained_until"]),
        is_loaded=True,
    )
    kind = model_class(header["model"])
    settings = header["settings"]
    for later in range(header["format"] + 1, MODEL_FORMAT + 1):
        settings |= ADDED_SETTINGS[later].get(header["model"], {})
    model = kind(kind.settings_type.model_validate(settings), context, header["seed"])
    model.restore(groups["state"])

    saved = groups["reference"]["pm25"]
    if not np.abs(_reference_forecast(model) - saved).mean() <= TOLERANCE * np.abs(saved).mean():
        raise UserError(
            f"The saved {header['model']} model no longer gives the forecast that it was saved "
            "with: its code or its files have changed. Train it again."
        )
    return model


def on_stations(model: Forecaster, stations: tuple[str, ...], graphs: Graphs) -> Forecaster:
    """The model for today's stations if it takes new ones, and otherwise the model as it is."""
    if not model.takes_new_stations or stations == model.context.stations:
        return model
    context = replace(model.context, stations=stations, graphs=graphs)
    moved = type(model)(model.settings, context, model.seed)
    moved.restore(model.state())
    return moved


def _reference_forecast(model: Forecaster) -> np.ndarray:
    """The forecast for made-up waves around the training means, so no reading is stored."""
    context, needs = model.context, model.needs
    scaler, steps = context.scaler, np.arange(needs.reach + context.task.horizon)
    wave = np.sin(steps[:, None, None] / 5 + np.arange(len(context.stations))[:, None] / 3)
    readings = (scaler.mean * (1 + wave / 2)).astype(np.float32)
    weather = (scaler.weather_mean + scaler.weather_std * wave).astype(np.float32)
    panel = Panel(
        start=pd.Timestamp(0, tz="UTC"),
        step_h=context.task.step_h,
        readings=readings,
        observed=~np.isnan(readings),
        latest=readings[..., 0],
        past_weather=weather,
        targets=readings[..., 0],
        weather=weather,
        calendar=np.cos(steps[:, None] / np.arange(1, 7)).astype(np.float32),
        hour=steps * context.task.step_h % 24,
    )
    windows = Windows(panel, needs, context.task.horizon, np.array([needs.reach]), "observed")
    return model.predict(windows.inputs(windows.issues)).pm25
