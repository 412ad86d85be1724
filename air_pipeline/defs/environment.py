"""What other processes must see as this one does, wherever they start."""

import os
from pathlib import Path

from air_pipeline.addresses import DEFAULT_PORTS, MLFLOW_SERVER_VARIABLE, port, port_variable
from air_pipeline.store.cluster import cluster_of
from air_pipeline.store.home import HOME_VARIABLE, Home


def shared_environment(home: Home) -> dict[str, str]:
    """It is sent to a cluster's workers, so it holds no password or key."""
    mirror, cluster = os.environ.get("AIR_PIPELINE_MIRROR"), cluster_of(home)
    return {
        HOME_VARIABLE: str(home.root),
        "AIR_PIPELINE_MIRROR": str(Path(mirror).expanduser().resolve()) if mirror else "",
        MLFLOW_SERVER_VARIABLE: cluster.mlflow if cluster else "",
        **{port_variable(service): str(port(service)) for service in DEFAULT_PORTS},
    }
