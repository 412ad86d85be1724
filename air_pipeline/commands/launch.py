"""Launching a job on the home's Dagster instance, so that the run shows in the UI."""

from collections.abc import Collection
from typing import Any

from dagster._core.definitions.job_base import IJob, InMemoryJob
from dagster._core.definitions.reconstruct import ReconstructableRepository
from dagster._core.errors import DagsterAssetCheckFailedError, DagsterExecutionInterruptedError
from dagster._core.execution.execute_in_process import core_execute_in_process

from air_pipeline.definitions import defs
from air_pipeline.defs.execution import CLUSTER
from air_pipeline.defs.history import PARTITION_TAG
from air_pipeline.defs.instance import open_instance
from air_pipeline.errors import UserError
from air_pipeline.networks.schema import Network
from air_pipeline.store.home import Home
from air_pipeline.store.views import refresh_database

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(
    home: Home, network: Network, job: str, config: dict[str, Any], leave_out: Collection[str] = ()
) -> dict[str, dict[str, Any]]:
    """Run the job without the assets named in `leave_out`. Returns each asset's metadata."""
    narrowed = _narrowed(job, leave_out)
    try:
        with open_instance(home) as instance:
            # Unlike the public `execute_in_process`, this keeps the job's executor.
            result = core_execute_in_process(
                config | QUIET,
                narrowed,
                instance,
                output_capturing_enabled=False,
                raise_on_error=True,
                run_tags={PARTITION_TAG: network.name},
                asset_selection=frozenset(narrowed.asset_selection or ()) or None,
            )
    except DagsterAssetCheckFailedError as error:
        raise UserError(f"The data of {network.name} failed the check above.") from error
    except (DagsterExecutionInterruptedError, KeyboardInterrupt):
        raise UserError("Interrupted. Run the same command to continue.") from None
    finally:
        refresh_database(home)
    made = [event.materialization for event in result.get_asset_materialization_events()]
    return {
        asset.asset_key.to_user_string(): {k: v.value for k, v in asset.metadata.items()}
        for asset in made
    }


def _narrowed(name: str, leave_out: Collection[str]) -> IJob:
    """Narrowing a job by its assets alone would bring back the checks that it leaves out."""
    whole = defs.resolve_job_def(name)
    job: IJob = InMemoryJob(whole)
    if CLUSTER:  # workers load it by name
        code = ReconstructableRepository.for_module("air_pipeline.definitions", "defs")
        job = code.get_reconstructable_job(name)
    if not leave_out:
        return job
    layer = whole.asset_layer
    assets = {key for key in layer.executable_asset_keys if key.to_user_string() not in leave_out}
    checks = {check for check in layer.asset_graph.asset_check_keys if check.asset_key in assets}
    return job.get_subset(asset_selection=assets, asset_check_selection=checks)
