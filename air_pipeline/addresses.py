"""Where `air-pipeline ui` serves each interface. Links between them are built from these."""

import os

from air_pipeline.errors import UserError

HOST = "127.0.0.1"
DEFAULT_PORTS = {"dagster": 3000, "mlflow": 5000, "reports": 8000}
MLFLOW_SERVER_VARIABLE = "AIR_PIPELINE_MLFLOW_SERVER"  # a cluster's workers are given it


def port_variable(service: str) -> str:
    return f"AIR_PIPELINE_{service.upper()}_PORT"


def port(service: str) -> int:
    text = os.environ.get(port_variable(service)) or str(DEFAULT_PORTS[service])
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise UserError(f"{port_variable(service)} is {text!r}. Set it to a port number.")
    return int(text)


def address(service: str, path: str = "") -> str:
    return f"http://{HOST}:{port(service)}/{path}"


def mlflow_run(experiment_id: str, run_id: str) -> str:
    path = f"#/experiments/{experiment_id}/runs/{run_id}"
    server = os.environ.get(MLFLOW_SERVER_VARIABLE)
    return f"{server}/{path}" if server else address("mlflow", path)
