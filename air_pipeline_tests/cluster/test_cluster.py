"""A study on PostgreSQL, an MLflow server and two Dask workers, through the command line."""

import json
import re
import signal
import subprocess
from collections import Counter
from dataclasses import dataclass

import dagster as dg
import pandas as pd
import pytest
from dagster_graphql import DagsterGraphQLClient
from distributed import Client

from air_pipeline.defs.instance import open_instance
from air_pipeline.registry.client import client
from air_pipeline_tests.cluster.services import (
    HOST,
    PASSWORD,
    Services,
    free_port,
    running,
    wait_for,
)
from air_pipeline_tests.project import Project

pytestmark = pytest.mark.cluster
STUDY = ("ablate", "town", "--models", "stff", "--budget", "quick")
FITS = 4 * 2 + 9  # two seeds of four variants, and the sweeps' other values
OF_A_RUN = ("run_id", "seconds")
GPU = ("--resources", "GPU=1")


@dataclass
class OnCluster(Project):
    services: Services | None = None

    @property
    def environment(self):
        postgres = self.services.environment["AIR_PIPELINE_POSTGRES"]
        return super().environment | {"AIR_PIPELINE_POSTGRES": postgres}

    def configure(self, **changes):
        found = {"scheduler": self.services.scheduler, "mlflow": self.services.mlflow, "gpus": True}
        lines = (f"{key} = {json.dumps(value)}" for key, value in (found | changes).items())
        (self.root / "cluster.toml").write_text("\n".join(lines))

    def records(self):
        return {path: path.stat().st_mtime_ns for path in self.root.glob("fits/*/*/fit.json")}

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen(self.command(*arguments), env=self.environment, **pipes)
        self.services.stack.callback(process.kill)
        return process


@dataclass
class Study:
    stdout: str
    stderr: str
    finished_before_the_kill: dict
    events: list


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    project = OnCluster.create(folder / "home")
    with (
        running(folder, Project.environment.fget(project)) as project.services,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("AIR_PIPELINE_POSTGRES", project.environment["AIR_PIPELINE_POSTGRES"])
        project.configure()
        project.services.start_worker("doomed", *GPU, "--no-nanny")  # nothing brings it back
        project.services.start_worker("survivor", *GPU)
        yield project


@pytest.fixture(scope="module")
def study(project):
    """One worker is killed during a fit, once each has finished some."""
    process = project.start(*STUDY)

    def is_mid_fit():
        assert process.poll() is None, process.stderr.read()
        steps = dask.run(lambda dask_worker: [t.key for t in dask_worker.state.executing])
        doomed = next(a for a, name in names.items() if name == "doomed")
        busy = all(len(_fits_logged(project, name)) >= 3 for name in names.values())
        return busy and any(".fit_stff[" in key for key in steps[doomed])

    with Client(project.services.scheduler) as dask:
        names = dask.run(lambda dask_worker: dask_worker.name)
        wait_for(is_mid_fit)
        project.services.processes["doomed"].kill()
    finished = project.records()
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    with open_instance(project.home) as instance:
        (run,) = instance.get_runs()
        assert run.is_success
        return Study(stdout, stderr, finished, instance.all_logs(run.run_id))


def _fits_logged(project, worker):
    """The fit steps that this worker has begun, from its own log."""
    log = (project.services.folder / f"{worker}.log").read_text()
    return set(re.findall(r"Started (\S+\.fit_stff\[\w+\])", log))


def _steps(study, kind):
    return Counter(event.step_key for event in study.events if event.dagster_event_type == kind)


def test_the_scores_and_the_output_are_those_of_one_machine(project, study, tmp_path):
    alone = Project.create(tmp_path / "home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")  # as on the workers: threads change the rounding
        expected = alone.run(*STUDY)

    tables = sorted((alone.root / "reports/town/ablation").glob("*.csv"))
    assert len(tables) > 1
    for table in tables:
        pair = (table, project.root / table.relative_to(alone.root))
        rows = (pd.read_csv(file, usecols=lambda name: name not in OF_A_RUN) for file in pair)
        pd.testing.assert_frame_equal(*rows, rtol=1e-9)
    assert study.stdout == expected.stdout.replace(str(alone.root), str(project.root))
    for line in ("windows: done", "stff: no temporal module, seed 123", "studies/stff: done"):
        assert line in study.stderr


def test_both_workers_fit_and_a_killed_one_costs_no_finished_work(project, study):
    assert all(len(_fits_logged(project, name)) >= 3 for name in ("doomed", "survivor"))
    assert 4 <= len(study.finished_before_the_kill) < FITS
    assert study.finished_before_the_kill.items() < project.records().items()
    started = _steps(study, dg.DagsterEventType.STEP_START)
    assert sum(".fit_stff[" in step for step in started) == FITS
    assert sum(started.values()) <= len(started) + 1  # only the step that was cut short
    assert _steps(study, dg.DagsterEventType.STEP_SUCCESS).keys() == started.keys()
    assert set(_steps(study, dg.DagsterEventType.ASSET_MATERIALIZATION).values()) == {1}


def test_the_server_has_one_finished_run_for_each_fit(project, study):
    mlflow = client(project.home)
    experiment = [mlflow.get_experiment_by_name("town").experiment_id]
    runs = mlflow.search_runs(experiment)
    (parent,) = (run for run in runs if run.info.run_name.startswith("study of stff"))
    parents = Counter(run.data.tags.get("mlflow.parentRunId") for run in runs)

    assert parents == {parent.info.run_id: FITS, None: 3}  # the study and the two baselines
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert not list(project.root.rglob("*.db"))


def test_a_network_added_later_runs_and_forecasts_and_its_mistakes_are_plain(project, study):
    town = (project.home.networks / "town.toml").read_text(encoding="utf-8")
    (project.home.networks / "later.toml").write_text(town, encoding="utf-8")
    arguments = ("run", "later", "--models", "ridge", "--budget", "quick")

    failed = project.attempt(*arguments)
    assert failed.returncode == 1
    assert failed.stderr.splitlines()[-1].startswith("Error: The mirror lacks")
    assert "Traceback" not in failed.stderr
    with open_instance(project.home) as instance:
        steps = instance.get_run_step_stats(instance.get_runs(limit=1)[0].run_id)
    assert [step.step_key for step in steps] == ["sources"]

    (project.mirror / "later").symlink_to("town")
    assert "Forecast for later from" in project.run(*arguments).stdout
    version = client(project.home).get_model_version_by_alias("later", "champion")
    assert (project.home.mlflow / "artifacts/later" / version.run_id).is_dir()
    night = project.run("nightly", "later", "--at", "2024-05-30", "--budget", "quick")
    assert "champion:" in night.stdout


def test_the_ui_launches_on_the_cluster_and_starts_no_mlflow(project, study, monkeypatch):
    ports = {name: free_port() for name in ("DAGSTER", "MLFLOW", "REPORTS")}
    for name, port in ports.items():
        monkeypatch.setenv(f"AIR_PIPELINE_{name}_PORT", str(port))
    ui = project.start("ui")
    try:
        announced = "".join(ui.stdout.readline() for _ in range(4))
        assert f"mlflow   {project.services.mlflow}/" in announced
        graphql = DagsterGraphQLClient(HOST, ports["DAGSTER"])
        run_id = graphql.submit_job_execution(
            "ablation",
            run_config={"resources": {"experiment": {"config": {"budget": "quick"}}}},
            tags={"dagster/partition": "town"},
            asset_selection=[["studies", "stff"]],
        )
        with open_instance(project.home) as instance:
            wait_for(lambda: instance.get_run_by_id(run_id).is_finished)
            assert instance.get_run_by_id(run_id).is_success
            made = instance.get_latest_materialization_event(dg.AssetKey(["studies", "stff"]))
    finally:
        ui.send_signal(signal.SIGINT)
        ui.communicate()

    facts = made.asset_materialization.metadata
    assert (made.run_id, made.asset_materialization.partition) == (run_id, "town")
    assert facts["reused"].value
    assert facts["mlflow_url"].value.startswith(project.services.mlflow)
    assert not (project.root / "logs/mlflow.log").exists()


def test_everything_is_on_loopback_and_the_password_is_written_nowhere(project, study):
    assert project.services.listening() == {HOST}
    files = [*project.root.rglob("*"), *project.services.folder.glob("*.log")]
    assert not [f for f in files if f.is_file() and PASSWORD.encode() in f.read_bytes()]
    with open_instance(project.home) as instance:
        stored = [instance.info_str(), instance.get_runs(), study]
    assert PASSWORD not in repr(stored)
