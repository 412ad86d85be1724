"""The schedule and the sensor under Dagster's daemon, and the champion under MLflow's server."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pandas as pd
import pytest
import requests
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler.instigation import (
    InstigatorState,
    InstigatorStatus,
    ScheduleInstigatorData,
)

from air_pipeline.defs.instance import open_instance
from air_pipeline.registry.client import tracking_uri
from air_pipeline.store.decisions import decisions
from air_pipeline_tests.operation.village import NAME, Village, day, record

pytestmark = pytest.mark.unattended
MODULE = "air_pipeline.definitions"
PATIENCE_S = 300


@contextmanager
def running(*command, env):
    process = subprocess.Popen([sys.executable, "-m", *command], env=env, start_new_session=True)
    try:
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return result


def on_since_yesterday(instance):
    """So that the daemon finds a night due, and the test need not wait for one."""
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(MODULE), "__repository__")
    state = InstigatorState(
        RemoteInstigatorOrigin(repository, f"nightly_{NAME}"),
        InstigatorType.SCHEDULE,
        InstigatorStatus.DECLARED_IN_CODE,
        ScheduleInstigatorData("0 5 * * *", time.time() - 86_400),
    )
    instance.add_instigator_state(state)


def test_the_daemon_runs_the_night_and_refreshes_when_readings_arrive(tmp_path):
    rows = record()
    village = Village.create(tmp_path / "home", rows[rows["time"] < day(80)])
    village.run("schedule", NAME, "on")
    settings = {"DAGSTER_HOME": str(village.home.dagster), "AIR_PIPELINE_POLL_S": "5"}
    daemon = ("dagster._daemon", "run", "--module-name", MODULE)

    with open_instance(village.home) as instance:
        on_since_yesterday(instance)
        with running(*daemon, env=village.environment | settings):
            wait_for(lambda: village.forecasts)
            village.deliver(rows[rows["time"].between(day(80), day(81), "left")], "next.csv")
            wait_for(lambda: village.forecasts[-1].issued == day(81))
            wait_for(lambda: all(run.is_finished for run in instance.get_runs()))
        night, *refreshes = runs = instance.get_runs(ascending=True)

    assert all(run.is_success for run in runs)
    fired = pd.Timestamp(night.tags[".dagster/scheduled_execution_time"])
    assert f"{fired.tz_convert('Asia/Shanghai'):%H:%M}" == "05:00"
    assert {run.tags["dagster/sensor_name"] for run in refreshes} == {f"refresh_{NAME}"}
    assert len(decisions(village.home, NAME)) == len(village.roster.versions) == 1


def test_the_served_champion_gives_the_numbers_of_the_command_line(tmp_path):
    (tmp_path / "old" / "networks").mkdir(parents=True)
    simulated = {"source": "simulated", "stations": 3, "days": 60}
    Village(tmp_path / "old").configure(readings=simulated, weather=simulated, models=["plume"])
    Village(tmp_path / "old").night()
    village = Village((tmp_path / "old").rename(tmp_path / "moved"))
    village.run("models", NAME, "--promote", 1)
    village.run("forecast", NAME, "--output", tmp_path / "forecast.parquet")
    expected = pd.read_parquet(tmp_path / "forecast.parquet")
    readings = pd.read_parquet(village.home.table(NAME, "readings")).drop(columns="network")
    readings = readings[readings["time"] > readings["time"].max() - pd.Timedelta(days=3)]

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    serve = (
        "mlflow",
        "models",
        "serve",
        "-m",
        f"models:/{NAME}@champion",
        "--env-manager",
        "local",
    )
    environment = os.environ | {
        "MLFLOW_TRACKING_URI": tracking_uri(village.home),
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "PATH": os.pathsep.join([sys.prefix + "/bin", os.environ["PATH"]]),
    }

    def ask():
        with suppress(requests.ConnectionError), requests.Session() as session:
            session.trust_env = False
            url, body = f"http://127.0.0.1:{port}/invocations", readings.to_csv(index=False)
            return session.post(url, body, headers={"Content-Type": "text/csv"}).json()

    with running(*serve, "--port", port, env=environment):
        served = pd.DataFrame(wait_for(ask)["predictions"])
    assert set(expected["weather_mode"]) == set(served["weather_mode"]) == {"issued"}
    for column in ("pm25", "pm25_q10", "pm25_q90"):
        assert served[column].tolist() == pytest.approx(expected[column].tolist(), rel=1e-5)
