"""Where the registry is. This module does not import MLflow, which takes seconds."""

from pathlib import Path

from air_pipeline.errors import UserError
from air_pipeline.store.cluster import ANSWER_WITHIN_S, FILE, Cluster, cluster_of
from air_pipeline.store.home import Home

DATABASE = "mlflow.db"


def local_database(home: Home) -> Path | None:
    """The home's own SQLite file, which may not exist yet. None if the registry is a server."""
    return None if cluster_of(home) else home.mlflow / DATABASE


def require_server(home: Home, cluster: Cluster) -> None:
    """MLflow's client would go on trying a silent server for minutes."""
    import requests

    if (home.mlflow / DATABASE).exists():
        raise UserError(
            f"The fits of {home.root} are in its own MLflow database, unknown to the server. "
            f"Move {FILE} to a new home, with copies of networks/ and raw/."
        )
    try:
        requests.get(f"{cluster.mlflow}/health", timeout=ANSWER_WITHIN_S).raise_for_status()
    except requests.RequestException:
        raise UserError(
            f"No MLflow server answers at {cluster.mlflow}. Start it, or correct {FILE}."
        ) from None
