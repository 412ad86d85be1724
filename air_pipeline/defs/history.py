"""Keeping Dagster's history from growing for ever."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from air_pipeline.networks.schema import Network
from air_pipeline.store.home import Home

UNATTENDED_JOBS = ("nightly", "refresh")
PARTITION_TAG = "dagster/partition"


def forget_runs(instance: dg.DagsterInstance, home: Home, network: Network) -> None:
    """Delete the network's unattended runs that are over `keep_days` old, with their logs."""
    oldest = datetime.now(UTC) - timedelta(days=network.operation.keep_days)
    for job in UNATTENDED_JOBS:
        old = dg.RunsFilter(job_name=job, tags={PARTITION_TAG: network.name}, created_before=oldest)
        for run_id in instance.get_run_ids(old):
            instance.delete_run(run_id)
            instance.compute_log_manager.delete_logs(prefix=[run_id])
            # Dagster empties a run's own SQLite file, but leaves it.
            for shard in (home.dagster / "history" / "runs").glob(f"{run_id}.db*"):
                shard.unlink()
