"""Where the registry is. This module does not import MLflow, which takes seconds."""

from pathlib import Path

from air_pipeline.store.cluster import cluster_of
from air_pipeline.store.home import Home


def local_database(home: Home) -> Path | None:
    """The home's own SQLite file, which may not exist yet. None if the registry is a server."""
    return None if cluster_of(home) else home.mlflow / "mlflow.db"
