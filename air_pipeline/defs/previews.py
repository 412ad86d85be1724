"""What an asset has stored, and where to look at it, as Dagster metadata.

Only the footers and the first rows of files are read, so it costs milliseconds at any size.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from air_pipeline import addresses
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Facts

PREVIEW_ROWS = 5
TABLES = {  # by asset
    **{name: name for name in ("stations", "readings", "weather", "adjacency", "verification")},
    "windows": "targets",
}
PAGES = {  # by asset, or by the first part of its key
    **dict.fromkeys(["sources", "stations", "readings", "weather"], "data-quality"),
    **dict.fromkeys(["adjacency", "windows", "models", "backtests", "champion"], "evaluation"),
    **dict.fromkeys(["challenger", "promotion", "verification", "pruning"], "verification"),
    **dict.fromkeys(["forecast", "alerts"], "forecast"),
    "studies": "ablation",
}


def links(home: Home, network: str, asset: str, facts: Facts, folds: bool) -> Facts:
    """To the page that shows the asset, and to its version in MLflow."""
    found = {}
    if name := PAGES.get(asset):
        suffix = "-folds" * (folds and name in ("evaluation", "ablation"))
        found["page_url"] = addresses.address("reports", f"{network}/{name}{suffix}.html")
    elif facts.get("file", "").endswith(".html"):
        path = (home.root / facts["file"]).relative_to(home.reports)
        found["page_url"] = addresses.address("reports", path.as_posix())
    if version := facts.get("champion_stays") or facts.get("version") or facts.get("champion"):
        found["version_url"] = addresses.address("mlflow", f"#/models/{network}/versions/{version}")
    return found


def contents(home: Home, network: str, asset: str, facts: Facts) -> Facts:
    """The row count, the columns and the first rows of an asset that is a table."""
    files = [path for path in _files(home, network, asset, facts) if path.exists()]
    if not files:
        return {}
    import pyarrow.parquet as pq

    with pq.ParquetFile(files[0]) as file:
        columns = {field.name: str(field.type) for field in file.schema_arrow}
        del columns["network"]
        first = next(file.iter_batches(PREVIEW_ROWS, columns=list(columns)), None)
    rows = first.to_pylist() if first else []
    return {
        "rows": sum(pq.read_metadata(path).num_rows for path in files),
        "columns": columns,
        "preview": [{name: _cell(value) for name, value in row.items()} for row in rows],
    }


def table(records: Sequence[Mapping[str, Any]]) -> dg.TableMetadataValue:
    """Unlike Markdown, it shows a user's text as it is."""
    schema = dg.TableSchema.from_name_type_dict(dict.fromkeys(records[0], "string"))
    return dg.MetadataValue.table([dg.TableRecord(dict(row)) for row in records], schema)


def _files(home: Home, network: str, asset: str, facts: Facts) -> list[Path]:
    if asset in TABLES:
        return [home.table(network, TABLES[asset])]
    if asset == "backtests":  # all that its view holds
        return sorted(home.fits(network).glob("*/backtest-*.parquet"))
    return [home.root / facts["file"]] if asset == "forecast" else []


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
