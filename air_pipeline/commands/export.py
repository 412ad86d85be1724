"""`export`."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.models.catalog import require_known
from air_pipeline.networks.operation import Scheme
from air_pipeline.networks.schema import Network
from air_pipeline.networks.task import WeatherMode
from air_pipeline.progress import console
from air_pipeline.store.export import export, require_format
from air_pipeline.store.fits import BacktestFiles
from air_pipeline.store.forecasts import Part, StoredForecast, standing_forecasts
from air_pipeline.store.home import Home
from air_pipeline.store.places import with_geometry
from air_pipeline.store.stamps import Stamp
from air_pipeline.store.tables import table_path
from air_pipeline.store.views import connect, exactly

PARTS: dict[str, Part] = {
    "forecasts": "steps",
    "daily-forecasts": "days",
    "zone-forecasts": "zones",
}


def export_table(
    home: Home,
    network: Network,
    table: str,
    file: Path,
    model: str | None,
    weather: WeatherMode | None,
    folds: bool,
) -> None:
    require_format(file)
    if model:
        require_known(model)
    with connect() as connection:
        if table in PARTS:
            forecasts = standing_forecasts(home, network.name)
            if not forecasts:
                raise UserError(f"There is no forecast yet. Run `air-pipeline run {network.name}`.")
            rows = forecast_rows(connection, network, forecasts, PARTS[table])
            rows = (
                rows.filter(duckdb.ColumnExpression("model") == duckdb.ConstantExpression(model))
                if model
                else rows
            )
        elif table.endswith("backtest"):
            backtests = _backtests(home, network, model, weather, folds)
            rows = _read(
                connection, [b.steps if table == "backtest" else b.days for b in backtests]
            )
        elif table == "promotions":
            if not any(home.promotions(network.name).glob("*.json")):
                raise UserError(f"{network.name} has no promotion history yet.")
            pattern = exactly(home.promotions(network.name)) + "/*.json"
            rows = connection.read_json(pattern, union_by_name=True).order("made")
        else:
            rows = _read(connection, [table_path(home, network.name, table.replace("-", "_"))])
        write_rows(connection, rows, home, network, file)
    console.print(f"Wrote the {table} of {network.label} to {file}")


def forecast_rows(
    connection: duckdb.DuckDBPyConnection,
    network: Network,
    forecasts: Sequence[StoredForecast],
    part: Part,
    scheme: Scheme | None = None,
) -> duckdb.DuckDBPyRelation:
    """With `scheme`, they are rated again by that index."""
    forecasts = [forecast for forecast in forecasts if forecast.path(part).exists()]
    if not forecasts:
        raise UserError(f"No forecast of {network.name} has zones. List some in its network file.")
    if scheme is None:
        return _read(connection, [forecast.path(part) for forecast in forecasts])
    from air_pipeline.evaluation.indices import with_index

    rated = [with_index(forecast.tables(), network, scheme)[part] for forecast in forecasts]
    return connection.from_df(pd.concat(rated))


def write_rows(
    connection: duckdb.DuckDBPyConnection,
    rows: duckdb.DuckDBPyRelation,
    home: Home,
    network: Network,
    file: Path,
) -> None:
    """Without the column `network`. Simulated rows say so in a last column."""
    rows = rows.project("* EXCLUDE (network)" + ", 'simulated' AS data" * network.is_simulated)
    if file.suffix.lower() == ".geojson":
        rows = with_geometry(connection, rows, home, network)
    export(rows, file)


def _read(connection: duckdb.DuckDBPyConnection, paths: Sequence[Path]) -> duckdb.DuckDBPyRelation:
    files = list(map(exactly, paths))
    return connection.read_parquet(files, union_by_name=True, hive_partitioning=False)


def _backtests(
    home: Home, network: Network, model: str | None, weather: WeatherMode | None, folds: bool
) -> list[BacktestFiles]:
    """The first seed's backtests of the model, by default the one that `run` found best."""
    from air_pipeline.steps.backtests import stored_backtests

    model = model or Stamp(home, network.name, "champion").facts()["model"]
    return stored_backtests(home, network, model, weather, folds)
