"""DuckDB views over the Parquet files.

Even a reader of a database file blocks its writer. So the pipeline queries in memory, and the
home's database file, which is for other programs, holds only views and is replaced whole.
"""

import glob
from pathlib import Path

import duckdb

from air_pipeline.atomic import replacing
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Stamp

TABLES = (
    *("readings", "removed", "revisions", "stations", "weather", "adjacency", "targets"),
    *("daily_readings", "verification", "daily_verification"),
)
VIEWS = {table: f"tables/*/{table}.parquet" for table in TABLES} | {
    "backtests": "fits/*/*/backtest-*.parquet",
    "daily_backtests": "fits/*/*/daily-*.parquet",
    "forecasts": "forecasts/*/*.parquet",
    "daily_forecasts": "forecasts/*/daily/*.parquet",
    "zone_forecasts": "forecasts/*/zones/*.parquet",
    "promotions": "promotions/*/*.json",
    "fits": "fits/*/*/fit.json",
}


def connect() -> duckdb.DuckDBPyConnection:
    """An in-memory connection that shows times in UTC and never downloads an extension."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def quoted(text: str) -> str:
    """An SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def exactly(path: Path) -> str:
    """A path for DuckDB's readers, which would take brackets and stars in it for a pattern."""
    return glob.escape(str(path))


def connect_with_views(home: Home) -> duckdb.DuckDBPyConnection:
    connection = connect()
    for statement in _definitions(home):
        connection.execute(statement)
    return connection


def refresh_database(home: Home) -> None:
    """Rewrite the database file if a view has gained its first file, or the home has moved."""
    definitions = _definitions(home)

    def write() -> dict[str, int]:
        with replacing(home.database) as scratch, duckdb.connect(scratch) as connection:
            for statement in definitions:
                connection.execute(statement)
        return {"views": len(definitions)}

    Stamp(home, ".home", "database").refresh(definitions, [home.database], write)


def _definitions(home: Home) -> list[str]:
    """A view on an empty glob cannot be created, so only those with a file are."""
    statements = []
    for name, pattern in VIEWS.items():
        if any(home.root.glob(pattern)):
            files = quoted(f"{exactly(home.root)}/{pattern}")
            reader = "read_json" if pattern.endswith(".json") else "read_parquet"
            options = "union_by_name = true, hive_partitioning = false"
            statements.append(f"CREATE VIEW {name} AS FROM {reader}({files}, {options})")
    return statements
