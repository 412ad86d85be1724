import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from air_pipeline.definitions import defs
from air_pipeline.defs.instance import open_instance
from air_pipeline.models.catalog import catalog
from air_pipeline.models.studies import STUDIES
from air_pipeline_tests.project import AWKWARD_NAME, Project

ROOT = Path(__file__).parents[2]


def test_the_lineage():
    models = {f"models/{name}" for name in catalog()}
    studies = {f"studies/{name}" for name in STUDIES}
    specs = defs.resolve_all_asset_specs()

    parents = {
        spec.key.to_user_string(): {dep.asset_key.to_user_string() for dep in spec.deps}
        for spec in specs
    }
    assert parents == {
        "sources": set(),
        "readings": {"sources"},
        "stations": {"sources"},
        "weather": {"sources"},
        "adjacency": {"stations"},
        "windows": {"readings", "weather", "adjacency"},
        **{name: {"windows"} for name in models | studies},
        "backtests": models,
        "evaluation_report": {"backtests"},
        "ablation_report": {"backtests", *studies},
        "champion": models,
        "challenger": {"readings", "stations", "weather"},
        "promotion": {"challenger"},
        "forecast": {"champion", "promotion", "readings", "stations", "weather"},
        "verification": {"forecast"},
        "alerts": {"forecast"},
        "pruning": {"verification"},
        "forecast_page": {"forecast", "verification"},
        "verification_page": {"verification"},
        "quality_page": {"readings", "stations", "weather"},
    }
    assert all(spec.description and spec.kinds and spec.group_name != "default" for spec in specs)


def test_the_jobs_and_checks():
    checks = defs.resolve_asset_graph().asset_check_keys
    assert {job.name for job in defs.jobs} == {
        "short_list",
        "comparison",
        "ablation",
        "forecast_only",
        "nightly",
        "refresh",
    }
    assert {key.name for key in checks} == {
        "schema",
        "coverage",
        "coordinates",
        "fresh_readings",
        "fresh_forecast",
        "skill",
        "training",
    }


def test_new_homes_get_the_top_level_settings_with_telemetry_off():
    packaged = files("air_pipeline.defs").joinpath("dagster.yaml").read_text()
    assert packaged == (ROOT / "dagster.yaml").read_text()
    assert yaml.safe_load(packaged)["telemetry"] == {"enabled": False}


def test_dagsters_own_command_materialises_an_asset(tmp_path):
    project = Project(tmp_path)
    location = yaml.safe_load((ROOT / "workspace.yaml").read_text())["load_from"][0]
    selection = ["--select", "sources,readings", "--partition", "demo"]
    module = ["-m", location["python_module"]["module_name"]]
    subprocess.run(
        [sys.executable, "-m", "dagster", "asset", "materialize", *module, *selection],
        env=project.environment | {"DAGSTER_DISABLE_TELEMETRY": "true"},
        cwd=tmp_path,
        check=True,
    )
    assert project.home.table("demo", "readings").exists()


def test_each_asset_of_a_run_links_to_a_page_and_each_table_is_previewed(finished):
    with open_instance(finished.home) as instance:
        events = instance.get_latest_materialization_events(instance.all_asset_keys())
    made = {k.to_user_string(): e.asset_materialization.metadata for k, e in events.items() if e}

    for metadata in made.values():
        assert (finished.home.reports / urlsplit(metadata["page_url"].url).path[1:]).exists()
    for table in ("stations", "readings", "adjacency", "windows", "backtests", "forecast"):
        columns = [column.name for column in made[table]["dagster/column_schema"].schema.columns]
        assert "station" in columns and set(made[table]["preview"].records[0].data) == set(columns)
    assert made["readings"]["dagster/partition_row_count"].value == 4 * 150 * 24
    assert made["stations"]["preview"].records[0].data["name"] == AWKWARD_NAME
    assert "/runs/" in made["models/ridge"]["mlflow_url"].url
    assert "/models/town/versions/" in made["forecast"]["version_url"].url
    for page in ("evaluation_report", "forecast_page", "quality_page"):
        assert re.fullmatch(
            r"!\[[\w ]+\]\(data:image/svg\+xml;base64,[\w+/=]+\)", made[page]["plot"].value
        )
