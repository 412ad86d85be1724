"""The command line. Each command imports its work late, so that help is instant."""

import atexit
import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from air_pipeline import __version__

if TYPE_CHECKING:
    from air_pipeline.networks.schema import Network
    from air_pipeline.store.home import Home

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

NetworkName = Annotated[str, typer.Argument(metavar="NETWORK", help="A built-in network or yours.")]
Models = Annotated[str | None, typer.Option(help="Names with commas between them, or 'all'.")]
Budget = Annotated[
    Literal["quick", "standard", "paper"],
    typer.Option(help="quick: seconds. standard: minutes. paper: published settings, five seeds."),
]
Seeds = Annotated[int | None, typer.Option(min=1, max=5, help="By default the budget decides.")]
Folds = Annotated[
    bool, typer.Option("--folds", help="Use rolling folds before the test period, and not that.")
]
OUTPUT = typer.Option(
    "--output", "-o", dir_okay=False, help="A .csv, .parquet, .json or .geojson file."
)
AsOf = Annotated[
    str | None, typer.Option(metavar="TIME", help="ISO 8601, UTC without an offset. Default: now.")
]


@app.callback(invoke_without_command=True, no_args_is_help=True)
def root(version: Annotated[bool, typer.Option("--version", help="Print it.")] = False) -> None:
    """PM2.5 forecasts for a network of monitoring stations.

    Everything is kept in the home: AIR_PIPELINE_HOME, else ./data.
    """
    if version:
        typer.echo(f"air-pipeline {__version__}")
        raise typer.Exit


@app.command()
def run(
    network: NetworkName = "demo",
    models: Models = None,
    budget: Budget = "standard",
    seeds: Seeds = None,
    folds: Folds = False,
) -> None:
    """Fetch, train, evaluate and forecast. Finished work is reused."""
    opened = _open(network)
    from air_pipeline.commands.run import run

    run(*opened, models, budget, seeds, folds)


@app.command()
def ablate(
    network: NetworkName,
    models: Models = None,
    budget: Budget = "standard",
    seeds: Seeds = None,
    folds: Folds = False,
) -> None:
    """Measure what each part of a model is worth."""
    opened = _open(network)
    from air_pipeline.commands.run import ablate

    ablate(*opened, models, budget, seeds, folds)


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


Zone = Annotated[str | None, _text("ZONE", "Local time, as in Asia/Kolkata.")]
FileZone = Annotated[str | None, _text("ZONE", "The files' zone if it is another, as in UTC+1.")]
DateOrder = Annotated[Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="For 01/02/2024.")]
HourEnding = Annotated[
    bool | None, typer.Option("--hour-ending/--hour-starting", help="What a time labels.")
]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")]
Encoding = Annotated[str | None, _text("NAME", "Of text files that are not UTF-8.")]
Header = Annotated[str | None, _text("NAMES", "Column names for files that have none.")]
Columns = Annotated[list[str] | None, _text("ROLE=NAME", "As in pm25=Dust or station=Place.")]
Units = Annotated[list[str] | None, _text("VARIABLE=UNIT", "As in no2=ppb, if files do not say.")]
Codes = Annotated[list[str] | None, _text("CELL=VARIABLE", "As in 9=pm25, in a pollutant column.")]
Pollutant = Annotated[str | None, _text("NAME", "What files hold that do not say; else pm25.")]
ValidFlags = Annotated[str | None, _text("FLAGS", "The flags of valid readings, as in 0,A.")]


class _SeveralPaths(TyperCommand):
    """Lets `--readings a b` mean `--readings a --readings b`, as a shell's wildcard needs."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread, option = args[:1], None
        for argument in args[1:]:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in ("--readings", "--weather") and spread[-1] != option:
                spread += [option] * (not args[0].startswith("-"))
            spread.append(argument)
        return super().parse_args(ctx, spread)


@app.command(cls=_SeveralPaths)
def add(
    context: typer.Context,
    network: Annotated[str, typer.Argument(metavar="NETWORK", help="A name for it.")],
    readings: Annotated[list[Path] | None, _text("PATH...", "Files, folders, zip or gzip.")] = None,
    stations: Annotated[Path | None, _text("FILE", "Coordinates, if readings lack them.")] = None,
    openaq: Annotated[bool, typer.Option("--openaq", help="Take readings from OpenAQ.")] = False,
    bbox: Annotated[str | None, _text("W,S,E,N", "minLon,minLat,maxLon,maxLat.")] = None,
    weather: Annotated[list[str] | None, _text("PATH...", "Files, or 'open-meteo'.")] = None,
    weather_stations: Annotated[Path | None, _text("FILE", "The weather's coordinates.")] = None,
    timezone: Zone = None,
    file_timezone: FileZone = None,
    weather_timezone: Annotated[str | None, _text("ZONE", "The same for weather files.")] = None,
    skip_unplaced: Annotated[
        bool, typer.Option("--skip-unplaced", help="Leave out stations without coordinates.")
    ] = False,
    keep_coordinates: Annotated[
        bool, typer.Option("--keep-coordinates", help="Even if they look swapped.")
    ] = False,
    date_order: DateOrder = None,
    hour_ending: HourEnding = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    header: Header = None,
    column: Columns = None,
    unit: Units = None,
    code: Codes = None,
    pollutant: Pollutant = None,
    valid_flags: ValidFlags = None,
) -> None:
    """Make a network of your own files, or of OpenAQ's stations in a box."""
    from air_pipeline.commands.add import Request, add
    from air_pipeline.commands.layout_options import layouts_from
    from air_pipeline.store.home import Home

    request = Request(
        name=network,
        readings=readings or [],
        stations=stations,
        openaq=openaq,
        bbox=bbox,
        weather=weather or [],
        weather_stations=weather_stations,
        timezone=timezone,
        layouts=layouts_from(context.params),
        skip_unplaced=skip_unplaced,
        keep_coordinates=keep_coordinates,
    )
    add(Home.locate(), request)


@app.command()
def inspect(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Readings, weather or stations.")],
    timezone: Zone = None,
    file_timezone: FileZone = None,
    date_order: DateOrder = None,
    hour_ending: HourEnding = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    header: Header = None,
    column: Columns = None,
    unit: Units = None,
    code: Codes = None,
    pollutant: Pollutant = None,
    valid_flags: ValidFlags = None,
) -> None:
    """Print a file as tidy CSV, and on standard error how it was read."""
    from air_pipeline.commands.inspect import inspect
    from air_pipeline.commands.layout_options import layouts_from

    inspect(file, timezone, layouts_from(context.params))


@app.command()
def nightly(network: NetworkName, at: AsOf = None, budget: Budget = "standard") -> None:
    """Take in what is new, retrain, judge, forecast and verify. Nothing from --at on is seen."""
    opened = _open(network)
    from air_pipeline.commands.nightly import nightly

    nightly(*opened, at, budget)


@app.command()
def schedule(network: NetworkName, state: Literal["on", "off"] = typer.Argument("on")) -> None:
    """Switch a network's nightly run, and its refreshes in between, on or off."""
    opened = _open(network)
    from air_pipeline.commands.schedule import schedule

    schedule(*opened, state == "on")


@app.command()
def status(
    network: Annotated[
        str | None, typer.Argument(metavar="[NETWORK]", help="By default, all in operation.")
    ] = None,
    at: AsOf = None,
) -> None:
    """Say whether the forecasts are current, and exit with 1 if one is overdue."""
    from air_pipeline.commands.status import status

    raise typer.Exit(0 if status(_home(), network, at) else 1)


@app.command()
def models(
    network: NetworkName,
    compare: Annotated[
        str | None, _text("VERSIONS", "Score these on recent days, as in 3,7.")
    ] = None,
    promote: Annotated[int | None, _text("VERSION", "Make this one the champion.")] = None,
    roll_back: Annotated[bool, typer.Option("--roll-back", help="To the champion before.")] = False,
    pin: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="No night replaces a pinned champion.")
    ] = None,
) -> None:
    """List and compare the registered versions, or choose the champion yourself."""
    opened = _open(network)
    from air_pipeline.commands.models import change_champion, compare_versions, list_versions

    change_champion(*opened, promote, roll_back, pin)
    if compare:
        compare_versions(*opened, compare)
    else:
        list_versions(*opened)


@app.command()
def forecast(
    network: NetworkName,
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Issue time: ISO 8601, UTC without an offset."),
    ] = None,
    output: Annotated[Path | None, OUTPUT] = None,
    table: Annotated[
        Literal["steps", "days", "zones"], typer.Option(help="What the file holds.")
    ] = "steps",
    index: Annotated[
        Literal["us", "china", "eu", "india"] | None, typer.Option(help="Default: the network's.")
    ] = None,
) -> None:
    """Forecast with the champion, from the stored readings."""
    opened = _open(network)
    from air_pipeline.commands.forecast import forecast

    forecast(*opened, at, output, table, index)


@app.command()
def export(
    network: NetworkName,
    table: Literal[
        "readings",
        "removed",
        "stations",
        "weather",
        "backtest",
        "daily-backtest",
        "forecasts",
        "daily-forecasts",
        "zone-forecasts",
        "verification",
        "daily-verification",
        "promotions",
    ],
    output: Annotated[Path, OUTPUT],
    model: Annotated[
        str | None, typer.Option(help="For a backtest, by default the best of `run`.")
    ] = None,
    weather: Annotated[
        Literal["none", "issued", "degraded", "observed"] | None,
        typer.Option(help="The future weather that a backtest had."),
    ] = None,
    folds: Folds = False,
) -> None:
    """Write a table to a file."""
    opened = _open(network)
    from air_pipeline.commands.export import export_table

    export_table(*opened, table, output, model, weather, folds)


@app.command()
def sql(query: str) -> None:
    """Query the tables with DuckDB. Try "SHOW TABLES"."""
    from air_pipeline.commands.sql import sql

    sql(_home(), query)


@app.command()
def ui() -> None:
    """Serve Dagster with its daemon, MLflow and the reports on this machine."""
    from air_pipeline.commands.ui import ui

    ui(_home())


def _home() -> "Home":
    from air_pipeline.store.home import Home
    from air_pipeline.store.views import refresh_database

    home = Home.locate().open()
    refresh_database(home)
    return home


def _open(name: str) -> "tuple[Home, Network]":
    home = _home()
    return home, home.network(name)


def main() -> None:
    # Importing makes millions of objects that never die, and the collector need not keep looking.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    try:
        app()
    except Exception as error:
        from air_pipeline.errors import UserError, is_disk_full

        if is_disk_full(error):
            sys.exit("Error: The disk is full. Free some space, and run the same command again.")
        if not isinstance(error, UserError | OSError):
            raise
        sys.exit(f"Error: {error}")
