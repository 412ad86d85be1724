"""One MLflow run per fit, in one experiment per network."""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
from mlflow.entities import Metric, Param, RunTag

from air_pipeline.registry.artifacts import ROOT
from air_pipeline.registry.client import client
from air_pipeline.store.home import Home

KEY_TAG = "key"
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # the UI's training view
PARENT_TAG = "mlflow.parentRunId"


@dataclass(frozen=True)
class Run:
    home: Home
    experiment_id: str
    run_id: str

    def log_parameters(self, parameters: Mapping[str, Any]) -> None:
        """Nested tables become dotted names."""
        flat = pd.json_normalize(dict(parameters)).to_dict("records")[0]
        client(self.home).log_batch(self.run_id, params=[Param(k, str(v)) for k, v in flat.items()])

    def log_metrics(self, values: Mapping[str, float], step: int = 0) -> None:
        now = int(time.time() * 1000)
        metrics = [Metric(k, float(v), now, step) for k, v in values.items() if pd.notna(v)]
        client(self.home).log_batch(self.run_id, metrics=metrics)

    def tag(self, tags: Mapping[str, str]) -> None:
        client(self.home).log_batch(self.run_id, tags=[RunTag(k, v) for k, v in tags.items()])


@contextmanager
def keyed_run(
    home: Home, network: str, key: str, name: str, tags: Mapping[str, str]
) -> Iterator[Run]:
    """The run with this key. Work that was interrupted continues in the run that it began."""
    mlflow = client(home)
    with home.lock("mlflow-experiments"):
        experiment = mlflow.get_experiment_by_name(network)
        if experiment and experiment.lifecycle_stage == "deleted":
            mlflow.restore_experiment(experiment.experiment_id)
        experiment_id = (
            experiment.experiment_id
            if experiment
            else mlflow.create_experiment(network, f"{ROOT}/{network}", EXPERIMENT_TAGS)
        )
        found = mlflow.search_runs([experiment_id], f"tags.{KEY_TAG} = '{key}'")
        begun = found[0] if found else mlflow.create_run(experiment_id, None, {KEY_TAG: key}, name)

    run = Run(home, experiment_id, begun.info.run_id)
    mlflow.update_run(run.run_id, "RUNNING")
    run.tag(tags)
    try:
        yield run
    except BaseException as error:
        mlflow.set_terminated(run.run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    mlflow.set_terminated(run.run_id)


def existing_run(home: Home, experiment_id: str, run_id: str) -> Run | None:
    """The run, unless someone has deleted it in MLflow."""
    found = client(home).search_runs([experiment_id], f"attributes.run_id = '{run_id}'")
    return Run(home, experiment_id, run_id) if found else None


def delete_run(home: Home, network: str, experiment_id: str, run_id: str) -> None:
    """With its artifacts, so delete any version of it first."""
    if existing_run(home, experiment_id, run_id):
        client(home).delete_run(run_id)
    shutil.rmtree(home.mlflow / "artifacts" / network / run_id, ignore_errors=True)
