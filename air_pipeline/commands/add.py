"""`add`."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit
from pydantic import ValidationError

from air_pipeline.atomic import write_bytes
from air_pipeline.commands.layout_options import in_weather_terms
from air_pipeline.errors import UserError, explain
from air_pipeline.files.account import Account, some
from air_pipeline.files.cached_contents import StagingParser
from air_pipeline.files.containers import files_at
from air_pipeline.files.geography import commonest_zone, require_unswapped
from air_pipeline.files.record import Record
from air_pipeline.files.summary import describe_weather, hourly_readings
from air_pipeline.graphs.distances import distance_km, nearest
from air_pipeline.networks.catalog import BUILT_IN, network_files
from air_pipeline.networks.files import FilesConfig, OwnFiles, TableLayout, WeatherFilesConfig
from air_pipeline.networks.openaq import OpenAqConfig
from air_pipeline.networks.schema import DEFAULT_MODELS, NAME_PATTERN, Network
from air_pipeline.networks.task import Task
from air_pipeline.progress import console
from air_pipeline.sources.openaq import discover
from air_pipeline.sources.own_files import Files, read_own_files, variables_of
from air_pipeline.store.home import Home
from air_pipeline.windows.splits import days_needed
from air_pipeline.windows.weather import MAX_DISTANCE_KM

OPEN_METEO = "open-meteo"
TASKS = [Task(history_h=hours, horizon_h=hours) for hours in (72, 48, 24, 12)]
COMMENTS = {
    "timezone": "sets local days, and is that of times whose file gives none",
    "exceedance_ugm3": "a daily mean of PM2.5 above this is a polluted day",
    "models": "what `run` trains without --models",
    "paths": "read again at each run; the home keeps copies",
    "bbox": "west, south, east, north",
    "history_h": "hours that a model looks back",
    "horizon_h": "hours that it forecasts",
}


@dataclass(frozen=True)
class Request:
    name: str
    readings: Sequence[Path]
    stations: Path | None
    openaq: bool
    bbox: str | None
    weather: Sequence[str]
    weather_stations: Path | None
    timezone: str | None
    layouts: tuple[TableLayout, TableLayout]
    skip_unplaced: bool
    keep_coordinates: bool

    def __post_init__(self) -> None:
        if bool(self.readings) == self.openaq:
            raise UserError("Give either --readings PATH, or --openaq with --bbox.")
        if self.openaq != (self.bbox is not None) or (self.openaq and self.stations):
            raise UserError(
                "--openaq goes with --bbox minLon,minLat,maxLon,maxLat, not with files."
            )
        has_files = any(path != OPEN_METEO for path in self.weather)
        if has_files and OPEN_METEO in self.weather:
            raise UserError(f"--weather takes either files or {OPEN_METEO}.")
        if self.weather_stations and not has_files:
            raise UserError("--weather-stations goes with --weather FILE.")


@dataclass(frozen=True)
class Read:
    """Files that have been read where they are."""

    record: Record
    parser: StagingParser


def add(home: Home, request: Request) -> None:
    """Everything is read and checked before anything is written to the home."""
    with tempfile.TemporaryDirectory() as scratch:
        _add(home, request, Path(scratch))


def _add(home: Home, request: Request, scratch: Path) -> None:
    _require_free(home, request.name)
    account, weather_account = Account(), Account()
    read: dict[str, Read] = {}
    record = None
    readings: FilesConfig | OpenAqConfig
    if request.bbox is not None:
        readings = _openaq(request.bbox)
        found = discover(readings)
        zone = request.timezone or found.timezone
        account.note("stations", f"{len(found.stations)} from OpenAQ, from {found.start:%Y-%m-%d}")
        task = TASKS[0]
    else:
        keys = _own(request, request.readings, request.stations, request.layouts[0])
        readings = FilesConfig(source="files", **keys)
        read["readings"] = _read(readings, request, account, scratch)
        record = read["readings"].record
        zone = request.timezone or commonest_zone(_coordinates(record))
        _require_valid(request.name, {"timezone": zone, "readings": readings})
        task = _fitting_task(hourly_readings(record, zone, account), account)
    account.note("time zone", zone if request.timezone else f"{zone}, from the coordinates")

    weather: dict[str, Any] | None = None
    if OPEN_METEO in request.weather:
        weather = {"source": OPEN_METEO}
    elif request.weather:
        paths = list(map(Path, request.weather))
        keys = _own(request, paths, request.weather_stations, request.layouts[1])
        config = WeatherFilesConfig(source="weather-files", **keys)
        try:
            read["weather"] = _read(config, request, weather_account, scratch)
        except UserError as error:
            raise UserError(in_weather_terms(str(error))) from None
        _require_overlap(read["weather"].record, record)
        describe_weather(read["weather"].record, weather_account)
        weather = _stated(config)

    settings = {
        "timezone": zone,
        "exceedance_ugm3": Network.model_fields["exceedance_ugm3"].default,
        "models": DEFAULT_MODELS,
        "readings": _stated(readings),
        **({"weather": weather} if weather else {}),
        "task": task.model_dump(include={"history_h", "horizon_h"}),
    }
    file = _write(home, _require_valid(request.name, settings), settings, read)
    for line in [*account.lines(), *(f"weather {line}" for line in weather_account.lines())]:
        console.print(line)
    console.print(f"Wrote {file}\nNext: air-pipeline run {shlex.quote(request.name)}")


def _require_free(home: Home, name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise UserError(
            f"{name!r} cannot name a network. Use up to 63 lower-case letters, digits, - and _."
        )
    file = network_files(home.networks).get(name)
    if file and file.parent == BUILT_IN:
        raise UserError(f"{name} is a built-in network. Choose another name.")
    if file:
        raise UserError(f"{name} exists already. Edit {file}, or choose another name.")
    if home.raw(name).exists():
        raise UserError(
            f"{home.raw(name)} holds the files of an earlier {name}. Move or delete that folder, "
            "or choose another name."
        )


def _openaq(bbox: str) -> OpenAqConfig:
    try:
        return OpenAqConfig.model_validate({"source": "openaq", "bbox": bbox.split(",")})
    except ValidationError as error:
        raise UserError(f"--bbox takes minLon,minLat,maxLon,maxLat. {explain(error)}") from None


def _own(
    request: Request, paths: Sequence[Path], stations: Path | None, layout: TableLayout
) -> dict[str, Any]:
    def absolute(path: Path) -> str:
        return os.path.normpath(path.expanduser().absolute())

    return {
        "paths": list(dict.fromkeys(map(absolute, paths))),
        "stations": stations and absolute(stations),
        "skip_unplaced": request.skip_unplaced,
        "layout": layout,
    }


def _read(config: OwnFiles, request: Request, account: Account, scratch: Path) -> Read:
    tables = [member for path in config.paths for member in files_at(Path(path), account)]
    lists = files_at(Path(config.stations), account) if config.stations else []
    parser = StagingParser(config.layout, account, variables_of(config), scratch)
    record = read_own_files(config, tables, lists, request.timezone, parser)
    if not request.keep_coordinates:
        require_unswapped(record.places, request.timezone)
    return Read(record, parser)


def _coordinates(record: Record) -> Any:
    return record.stations()[["latitude", "longitude"]].to_numpy()


def _fitting_task(readings: pd.DataFrame, account: Account) -> Task:
    """The longest forecast that the record can train, validate and test."""
    times = readings["time"][readings["pm25"].notna()]
    if times.empty:
        unread = account.understood.get("not read")
        raise UserError(
            f"The files hold no PM2.5{f' (not read: {some(unread)})' if unread else ''}. If a "
            "column does, name it with --column pm25=NAME; if all do, add --pollutant pm25."
        )
    days = (times.max() - times.min() + pd.Timedelta(hours=1)) / pd.Timedelta(days=1)
    needed = [days_needed(task, task.history) for task in TASKS]
    task = next((task for task, need in zip(TASKS, needed, strict=True) if need <= days), None)
    usual = f"the usual {TASKS[0].horizon_h} h need {needed[0]}"
    if task is None:
        raise UserError(
            f"The files hold {days:.1f} days of PM2.5. A {TASKS[-1].horizon_h} h forecast needs "
            f"{needed[-1]} days, and {usual}: add more readings."
        )
    why = f", as there are {days:.1f} days of PM2.5 and {usual}" * (task != TASKS[0])
    account.note("task", f"{task.horizon_h} h ahead{why}")
    return task


def _require_overlap(weather: Record, readings: Record | None) -> None:
    """Weather for another place or time would be ignored without a word."""
    if readings is None:
        return
    here, there = _coordinates(readings), _coordinates(weather)
    if distance_km(here, there[nearest(here, there, 1)[:, 0]]).min() > MAX_DISTANCE_KM:
        raise UserError(
            f"No weather station lies within {MAX_DISTANCE_KM} km of the network. Check the "
            "coordinates in --weather-stations."
        )
    ours, theirs = readings.rows["time"], weather.rows["time"]
    if theirs.max() < ours.min():
        raise UserError(
            f"The weather ends on {theirs.max():%Y-%m-%d}, before the readings begin on "
            f"{ours.min():%Y-%m-%d}. Give weather for the same period."
        )


def _stated(config: OwnFiles | OpenAqConfig) -> dict[str, Any]:
    keys = config.model_dump(mode="json", exclude_defaults=True)
    return {"source": keys.pop("source")} | keys


def _require_valid(name: str, settings: dict[str, Any]) -> Network:
    try:
        return Network.model_validate(settings | {"name": name})
    except ValidationError as error:
        raise UserError(explain(error)) from None


def _write(home: Home, network: Network, settings: dict[str, Any], read: dict[str, Read]) -> Path:
    text = _commented(settings).encode()
    file, raw = home.open().networks / f"{network.name}.toml", home.raw(network.name)
    with home.lock(f"{network.name}/sources"):
        _require_free(home, network.name)
        try:
            for role, files in read.items():
                config = getattr(network, role)
                Files(config, network, raw / config.source).adopt(files.record, files.parser)
            write_bytes(file, text)
        except BaseException:
            shutil.rmtree(raw, ignore_errors=True)
            raise
    return file


def _commented(settings: dict[str, Any]) -> str:
    document = tomlkit.parse(tomlkit.dumps(settings))
    tables: list[Any] = [document, *(v for v in document.values() if isinstance(v, dict))]
    for table in tables:
        for key in COMMENTS.keys() & table.keys():
            table.item(key).comment(COMMENTS[key])
    return tomlkit.dumps(document)
