"""The home's MLflow database or a cluster's server, for both tracking and the registry."""

import logging
from functools import cache
from pathlib import Path
from urllib.parse import quote

from mlflow import MlflowClient
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from air_pipeline.atomic import replacing
from air_pipeline.registry.artifacts import ROOT, SQLITE
from air_pipeline.registry.location import DATABASE, require_server
from air_pipeline.store.cluster import cluster_of
from air_pipeline.store.home import Home

logging.getLogger("mlflow").setLevel(logging.WARNING)


def tracking_uri(home: Home) -> str:
    if cluster := cluster_of(home):
        require_server(home, cluster)
        return cluster.mlflow
    database = home.mlflow / DATABASE
    with home.lock("mlflow"):  # creating it is not safe in parallel or half way
        if not database.exists():
            with replacing(database) as scratch:
                SqlAlchemyStore(_uri(scratch), ROOT).engine.dispose()
    return _uri(database)


@cache
def client(home: Home) -> MlflowClient:
    uri = tracking_uri(home)
    return MlflowClient(uri, uri)


def _uri(database: Path) -> str:
    return SQLITE + quote(database.as_posix(), safe="/:")
