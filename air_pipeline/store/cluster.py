"""`cluster.toml` in the home. With it, steps run on Dask and MLflow is a server."""

import tomllib

from pydantic import ValidationError, field_validator

from air_pipeline.errors import UserError, explain
from air_pipeline.networks.strict import Strict
from air_pipeline.store.home import Home

FILE = "cluster.toml"
POSTGRES_VARIABLE = "AIR_PIPELINE_POSTGRES"  # holds a password, so it stays out of the file
ANSWER_WITHIN_S = 10  # for each of the services


class Cluster(Strict):
    scheduler: str  # Dask's address
    mlflow: str  # the server's address
    gpus: bool = False  # whether workers declare the Dask resource GPU

    @field_validator("scheduler")
    @classmethod
    def _of_dask(cls, address: str) -> str:
        return _plain(address, "tcp", "tls")

    @field_validator("mlflow")
    @classmethod
    def _of_mlflow(cls, address: str) -> str:
        return _plain(address, "http", "https")


def cluster_of(home: Home) -> Cluster | None:
    """None for a home that works on one machine."""
    file = home.root / FILE
    if not file.exists():
        return None
    try:
        return Cluster.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise UserError(f"{file}: {explain(error)}.") from None
    except ValueError as error:
        raise UserError(f"{file} is not TOML: {error}.") from None


def _plain(address: str, *schemes: str) -> str:
    starts = tuple(f"{scheme}://" for scheme in schemes)
    if not address.startswith(starts):
        raise ValueError(f"must start with {' or '.join(starts)}")
    if "@" in address:
        raise ValueError("must not hold a user or password, as it is shown in links and logs")
    return address.rstrip("/")
