"""Each network's nightly schedule, and the sensor that refreshes its forecast in between."""

import os
from contextlib import suppress

import dagster as dg

from air_pipeline.defs import jobs
from air_pipeline.errors import UserError
from air_pipeline.networks.schema import Network
from air_pipeline.store.home import Home

POLL_VARIABLE = "AIR_PIPELINE_POLL_S"
DEFAULT_POLL_S = 300


def instigator_names(network: str) -> tuple[str, str]:
    """Of its schedule and its sensor. Dagster allows no hyphen, and no network has a capital."""
    name = network.replace("-", "H")
    return f"nightly_{name}", f"refresh_{name}"


def operated_networks(home: Home) -> list[Network]:
    """A network file with a mistake in it must not keep the others from running."""
    networks = []
    for name in home.network_names():
        with suppress(UserError):
            networks.append(home.network(name))
    return [network for network in networks if not network.benchmark]


def nightly_schedule(home: Home, network: Network) -> dg.ScheduleDefinition:
    at, is_on = network.operation.at, home.switch(network.name).exists()
    return dg.ScheduleDefinition(
        name=instigator_names(network.name)[0],
        description=f"Retrain, judge, forecast and verify {network.name}.",
        job=jobs.nightly,
        cron_schedule=f"{at.minute} {at.hour} * * *",
        execution_timezone=network.timezone,
        execution_fn=lambda _: dg.RunRequest(partition_key=network.name),
        default_status=dg.DefaultScheduleStatus["RUNNING" if is_on else "STOPPED"],
    )


def refresh_sensor(home: Home, network: Network) -> dg.SensorDefinition:
    def look(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        from air_pipeline.steps.fetch import arrival_mark

        if not any(home.forecasts(network.name).glob("*.parquet")):
            return dg.SkipReason("There is no champion's forecast to refresh yet.")
        if (mark := arrival_mark(home, home.network(network.name))) == context.cursor:
            return dg.SkipReason("No new readings.")
        context.update_cursor(mark)
        return dg.RunRequest(partition_key=network.name)

    is_on = home.switch(network.name).exists()
    return dg.SensorDefinition(
        name=instigator_names(network.name)[1],
        description=f"Forecast {network.name} with its champion when new readings arrive.",
        job=jobs.refresh,
        evaluation_fn=look,
        minimum_interval_seconds=int(os.environ.get(POLL_VARIABLE) or DEFAULT_POLL_S),
        default_status=dg.DefaultSensorStatus["RUNNING" if is_on else "STOPPED"],
    )
