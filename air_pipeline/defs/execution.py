"""Where the steps of a run are carried out."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

import dagster as dg
from dagster._core.definitions.executor_definition import IN_PROC_CONFIG
from dagster._core.execution.context.system import PlanOrchestrationContext
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.retries import RetryMode
from dagster._core.execution.step_dependency_config import StepDependencyConfig

from air_pipeline.defs.attendance import attending
from air_pipeline.defs.instance import require_extra
from air_pipeline.store.cluster import cluster_of
from air_pipeline.store.home import Home

CLUSTER = cluster_of(Home.locate())
DEVICES = Path("/dev")  # cards are counted there, as importing torch takes seconds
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
    return _on_dask if CLUSTER else _in_process


@dg.executor(name="in_process", config_schema=IN_PROC_CONFIG)
def _in_process(context: dg.InitExecutorContext) -> dg.Executor:
    """One step already uses every core, and a process per step would import torch each time."""
    limit_pool(context.instance)
    create = dg.in_process_executor.executor_creation_fn
    assert create
    return _Attended(create(context))


@dg.executor(name="dask", requirements=dg.multiple_process_executor_requirements())
def _on_dask(context: dg.InitExecutorContext) -> dg.Executor:
    """The workers' GPU resource takes the place of the pool's limit, across all runs."""
    assert CLUSTER
    require_extra()
    from air_pipeline.defs.dask_executor import ClusterExecutor

    return _Attended(ClusterExecutor(CLUSTER))


def limit_pool(instance: dg.DagsterInstance) -> None:
    """As many training steps at once as this machine has cards. Without any, there is no limit."""
    cards, storage = len(list(DEVICES.glob("nvidia[0-9]*"))), instance.event_log_storage
    if cards and storage.supports_global_concurrency_limits:
        storage.set_concurrency_slots(GPU_POOL, cards)


class _Attended(dg.Executor):
    def __init__(self, inner: dg.Executor) -> None:
        self._inner = inner

    @property
    def retries(self) -> RetryMode:
        return self._inner.retries

    @property
    def step_dependency_config(self) -> StepDependencyConfig:
        return self._inner.step_dependency_config

    def execute(
        self, plan_context: PlanOrchestrationContext, execution_plan: ExecutionPlan
    ) -> Iterator[dg.DagsterEvent]:
        with attending(plan_context.instance, plan_context.run_id):
            yield from self._inner.execute(plan_context, execution_plan)
