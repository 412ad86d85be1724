"""Switching a cluster on, and the mistakes that can be made in doing so. No service runs."""

import json
import subprocess
import sys
import traceback

import pytest

from air_pipeline.defs.instance import open_instance
from air_pipeline.errors import UserError
from air_pipeline.registry.client import tracking_uri
from air_pipeline.registry.location import local_database
from air_pipeline.store.cluster import cluster_of
from air_pipeline.store.home import Home
from air_pipeline_tests.cluster.services import HOST, PASSWORD, free_port
from air_pipeline_tests.project import Project

DESCRIBE = """
import json, sys
from air_pipeline.definitions import defs
assets = defs.resolve_all_asset_specs()
steps = defs.resolve_job_def("ablation").graph.iterate_op_defs()
print(json.dumps({
    "lineage": {str(a.key): sorted(str(d.asset_key) for d in a.deps) for a in assets},
    "pooled": {step.name: step.tags for step in steps if step.pool == "gpu"},
    "imported": sorted({"torch", "mlflow", "distributed"} & set(sys.modules)),
}))
"""


@pytest.fixture
def home(tmp_path):
    """Nothing listens where it points."""
    nowhere = f"{HOST}:{free_port()}"
    settings = f'scheduler = "tcp://{nowhere}"\nmlflow = "http://{nowhere}"\ngpus = true\n'
    (tmp_path / "cluster.toml").write_text(settings)
    return Home(tmp_path).open()


def describe(home):
    command, environment = [sys.executable, "-c", DESCRIBE], Project(home.root).environment
    return json.loads(subprocess.check_output(command, env=environment))


def test_the_lineage_is_the_same_and_only_training_steps_ask_for_a_gpu(home):
    on_cluster = describe(home)
    assert local_database(home) is None
    (home.root / "cluster.toml").unlink()
    alone = describe(home)

    assert local_database(home) == home.mlflow / "mlflow.db"
    assert on_cluster["lineage"] == alone["lineage"]
    assert on_cluster["imported"] == alone["imported"] == []
    request = {"dagster-dask/resource_requirements": '{"GPU": 1}'}
    assert on_cluster["pooled"] == {f"fit_{m}": request for m in ("stff", "msdgnn", "plume")}
    assert alone["pooled"] == {f"studies__{m}": {} for m in ("stff", "msdgnn", "plume")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scheduler = ", "is not TOML"),
        (f'scheduler = "{HOST}"', "scheduler: must start with tcp:// or tls://; mlflow: Field"),
        (f'mlflow = "http://me:{PASSWORD}@{HOST}"', "must not hold a user or password"),
        (f'postgres = "postgresql://me:{PASSWORD}@{HOST}"', "postgres: unknown key"),
    ],
)
def test_a_wrong_file_is_explained(home, text, message):
    (home.root / "cluster.toml").write_text(text)
    with pytest.raises(UserError, match=message) as raised:
        cluster_of(home)
    assert PASSWORD not in str(raised.value)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("", "Set AIR_PIPELINE_POSTGRES"),
        (f"postgresql://me:{PASSWORD}@{HOST}:{{port}}/db", "does not accept"),
        (f"postgresql://{HOST}:{PASSWORD}/db", "does not accept"),
    ],
)
def test_a_wrong_database_address_is_not_repeated(home, monkeypatch, address, message):
    monkeypatch.setenv("AIR_PIPELINE_POSTGRES", address.format(port=free_port()))
    with pytest.raises(UserError, match=message) as raised:
        open_instance(home)
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))


def test_a_missing_extra_is_named(home, monkeypatch):
    monkeypatch.setitem(sys.modules, "dagster_dask", None)
    with pytest.raises(UserError, match=r"\.\[cluster\]"):
        open_instance(home)


def test_a_silent_mlflow_server_and_a_home_with_its_own_registry_are_refused(home):
    with pytest.raises(UserError, match="No MLflow server answers"):
        tracking_uri(home)
    home.mlflow.mkdir()
    (home.mlflow / "mlflow.db").touch()
    with pytest.raises(UserError, match="to a new home"):
        tracking_uri(home)
