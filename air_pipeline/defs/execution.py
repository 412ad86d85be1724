"""Where the steps of a run are carried out."""

import json
from typing import TypedDict

import dagster as dg

from air_pipeline.store.cluster import cluster_of
from air_pipeline.store.home import Home

CLUSTER = cluster_of(Home.locate())
GPU_POOL = "gpu"
GPU_RESOURCE = "GPU"
CPU_LIBRARIES = ("numpy", "lightgbm")


class Placement(TypedDict):
    pool: str | None
    op_tags: dict[str, str]


def training_step(library: str = "pytorch") -> Placement:
    """Arguments for `dg.asset` that give a training step a card of its own, where there are any."""
    if library in CPU_LIBRARIES:
        return {"pool": None, "op_tags": {}}
    request = {"dagster-dask/resource_requirements": json.dumps({GPU_RESOURCE: 1})}
    return {"pool": GPU_POOL, "op_tags": request if CLUSTER and CLUSTER.gpus else {}}


def executor() -> dg.ExecutorDefinition:
    """One step already uses every core, and a process per step would import torch each time."""
    return dg.in_process_executor
