"""dagster-dask's executor, with each step submitted once it is ready.

The stock executor submits a whole plan at once, under task names that ignore the run. So it cannot
map over dynamic outputs, runs steps whose inputs failed, repeats the finished steps of a lost
worker, and hands one run the results of another run of the same job. It also fails on a pool.
"""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial

import dagster as dg
from dagster._core.errors import DagsterAssetCheckFailedError
from dagster._core.execution.context.system import PlanOrchestrationContext
from dagster._core.execution.plan.active import ActiveExecution
from dagster._core.execution.plan.objects import StepFailureData
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.plan.step import ExecutionStep
from dagster._utils.error import serializable_error_info_from_exc_info
from dagster_dask.executor import DaskExecutor, get_dask_resource_requirements
from distributed import Client, Future, KilledWorker

from air_pipeline import __version__
from air_pipeline.defs.environment import shared_environment
from air_pipeline.defs.execution import GPU_RESOURCE
from air_pipeline.defs.workers import Finished, Launcher, run_step
from air_pipeline.errors import UserError
from air_pipeline.progress import console
from air_pipeline.registry.location import require_server
from air_pipeline.store.cluster import ANSWER_WITHIN_S, FILE, Cluster
from air_pipeline.store.home import Home

POLL_S = 0.05


class ClusterExecutor(DaskExecutor):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__("existing", {"address": cluster.scheduler})
        self._cluster = cluster

    def execute(
        self, plan_context: PlanOrchestrationContext, execution_plan: ExecutionPlan
    ) -> Iterator[dg.DagsterEvent]:
        home = Home.locate()
        require_server(home, self._cluster)
        launcher = Launcher(__version__, shared_environment(home), f"console-{plan_context.run_id}")
        running: dict[str, Future] = {}
        # Closing the client cancels whatever is still running.
        with self._connect() as client, execution_plan.start(self.retries) as plan:
            client.subscribe_topic(launcher.topic, lambda event: console.print(event[1], end=""))
            while not plan.is_complete:
                if plan.check_for_interrupts():
                    raise dg.DagsterExecutionInterruptedError
                for step in plan.get_steps_to_execute():
                    running[step.key] = _submit(client, launcher, plan_context, plan, step)
                time.sleep(POLL_S)
                for key in [key for key, future in running.items() if future.done()]:
                    yield from _collect(plan_context, plan, key, running.pop(key))
                yield from plan.plan_events_iterator(plan_context)

    def _connect(self) -> Client:
        address = self._cluster.scheduler
        try:
            client = Client(address, timeout=ANSWER_WITHIN_S, set_as_default=False)
        except (OSError, ValueError):
            raise UserError(
                f"No Dask scheduler answers at {address}. Start it, or correct {FILE}."
            ) from None
        with suppress(TimeoutError):
            client.wait_for_workers(1, timeout=ANSWER_WITHIN_S)
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        if any(GPU_RESOURCE in w["resources"] or not self._cluster.gpus for w in workers):
            return client
        client.close()
        kind = f" with --resources {GPU_RESOURCE}=1" * self._cluster.gpus
        raise UserError(f"The Dask scheduler at {address} has no worker{kind}. Start one.")


def _submit(
    client: Client,
    launcher: Launcher,
    context: PlanOrchestrationContext,
    plan: ActiveExecution,
    step: ExecutionStep,
) -> Future:
    """If its worker is lost, Dask gives the step to another."""
    task = partial(  # Dask would look inside the arguments, which Dagster's records forbid
        run_step,
        launcher,
        recon_job=context.reconstructable_job,
        dagster_run=context.dagster_run,
        run_config=context.run_config,
        step_keys=[step.key],
        instance_ref=context.instance.get_ref(),
        known_state=plan.get_known_state(),
    )
    resources = get_dask_resource_requirements(step.tags or {})
    return client.submit(task, key=f"{step.key}-{context.run_id}", resources=resources)


def _collect(
    context: PlanOrchestrationContext, plan: ActiveExecution, key: str, future: Future
) -> Iterator[dg.DagsterEvent]:
    try:
        finished = future.result()
    except Exception as error:
        data = StepFailureData(serializable_error_info_from_exc_info(sys.exc_info()), None)
        step = context.for_step(plan.get_step_by_key(key))
        finished = Finished([dg.DagsterEvent.step_failure_event(step, data)], _mistake(error, key))
    future.release()  # Dask would run the step again to replace a result lost with its worker
    for event in finished.events:
        yield event
        plan.handle_event(event)
        if event.is_step_failure and context.raise_on_error:
            raise _as_exception(event, finished.mistake)
    plan.verify_complete(context, key)


def _mistake(error: Exception, key: str) -> str | None:
    if isinstance(error, KilledWorker):
        return f"Every worker that took {key} died. See their logs: they may need more memory."
    if isinstance(error, CancelledError):
        return "The Dask scheduler was lost. Start it, and run the same command to continue."
    return str(error) if isinstance(error, UserError) else None


def _as_exception(failure: dg.DagsterEvent, mistake: str | None) -> Exception:
    """What the step would have raised in the launcher's own process."""
    error = failure.step_failure_data.error
    if mistake:
        return UserError(mistake)
    if error and error.cls_name == DagsterAssetCheckFailedError.__name__:
        return DagsterAssetCheckFailedError(error.message)
    return RuntimeError(f"{failure.step_key} failed on a worker:\n{error}")
