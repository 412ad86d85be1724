"""`run`, with real Dagster, MLflow and DuckDB, and what it leaves in the home."""

import subprocess
import time

import pandas as pd
import pytest

from air_pipeline.defs.instance import open_instance
from air_pipeline.registry.client import client
from air_pipeline.steps.selection import current_model_fits
from air_pipeline_tests.project import AWKWARD_ID, Project

MODELS = ["climatology", "persistence", "ridge", "stff"]


def fits(project, folds=False):
    return current_model_fits(project.home, "town", folds)


def results(project):
    """When each file that holds a result was written."""
    folders = ("raw", "tables", "windows", "fits", "forecasts", "reports", "mlflow/artifacts")
    files = (path for folder in folders for path in (project.root / folder).rglob("*"))
    return {path: path.stat().st_mtime_ns for path in files if path.is_file()}


def test_it_prints_the_leaderboard_and_the_path_of_the_report(finished):
    lines = finished.first_run.stdout.splitlines()

    assert sorted(line.split()[0] for line in lines if line.endswith("quick")) == MODELS
    assert lines[-1] == f"Report: {finished.root}/reports/town/evaluation.html"
    assert lines[-2] == f"Pages: {finished.root}/reports/index.html"
    assert "It is not current" in lines[-3]
    assert "Traceback" not in finished.first_run.stderr


def test_the_report_agrees_with_scores_from_the_exported_tables(finished, tmp_path):
    finished.run("export", "town", "readings", "--output", tmp_path / "readings.parquet")
    finished.run("export", "town", "backtest", "--model", "stff", "-o", tmp_path / "stff.parquet")
    readings, backtest = (pd.read_parquet(tmp_path / f"{n}.parquet") for n in ("readings", "stff"))

    assert list(readings) == ["station", "time", "pm25", "pm10", "no2", "co", "o3", "so2"]
    assert list(backtest)[:7] == [
        "station",
        "issued",
        "time",
        "lead_h",
        "pm25",
        "pm25_q10",
        "pm25_q90",
    ]
    assert (backtest.query("lead_h == 3").eval("time == issued")).all()
    truth = readings.groupby(["station", readings["time"].dt.floor("3h")])["pm25"].mean()
    rows = backtest.join(truth.rename("observed"), on=["station", "time"]).query("lead_h <= 24")
    scores = pd.read_csv(finished.root / "reports/town/evaluation/scores.csv")
    reported = scores.query("label == 'stff' and hours == 24").iloc[0]
    assert reported["mae"] == pytest.approx((rows["pm25"] - rows["observed"]).abs().mean())
    assert set(scores.query("hours == 24")["targets"]) == {rows["observed"].count()}


def test_station_names_stay_text_in_the_page(finished):
    page = (finished.root / "reports/town/evaluation.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert finished.sql("SELECT min(station) AS id FROM stations")["id"][0] == f"'{AWKWARD_ID}"


def test_each_fit_has_one_mlflow_run_linked_both_ways_with_dagster(finished):
    fit = fits(finished)["stff"][0]
    mlflow = client(finished.home)
    run = mlflow.get_run(fit.run_id)

    assert run.info.status == "FINISHED"
    assert len(mlflow.search_runs([fit.experiment_id])) == len(MODELS)
    assert (run.data.params["data"], run.data.params["settings.order"]) == (fit.data, "2")
    assert len(mlflow.get_metric_history(fit.run_id, "curve/validation_mae")) == 2
    assert run.data.metrics["test/weather_none/mae_48h"] > 0
    with open_instance(finished.home) as instance:
        dagster_run = instance.get_run_by_id(run.data.tags["dagster.run_id"])
    assert dagster_run.is_success
    assert dagster_run.tags["mlflow/models.stff"] == fit.run_id


def test_the_champion_is_chosen_on_validation_data(finished):
    best = min((fit for (fit,) in fits(finished).values()), key=lambda fit: fit.validation_crps)
    version = client(finished.home).get_model_version_by_alias("town", "champion")
    assert version.run_id == best.run_id


def test_a_second_run_redoes_nothing_even_in_a_copy_of_the_home(finished, tmp_path):
    project = finished.copied(tmp_path)
    before = results(project)

    again = project.run("run", "town", "--budget", "quick")

    assert results(project) == before
    assert "done" not in again.stderr
    assert again.stdout.splitlines()[:-2] == finished.first_run.stdout.splitlines()[:-2]


def test_new_readings_retrain_and_a_model_that_cannot_run_says_why(finished, tmp_path):
    project = finished.copied(tmp_path)
    file = project.mirror / "town/readings.parquet"
    pd.read_parquet(file).iloc[:-960].to_parquet(file)

    result = project.run("run", "town", "--models", "ridge,airphynet", "--budget", "quick")

    assert sorted(fits(project)) == ["climatology", "persistence", "ridge"]
    assert fits(project)["ridge"][0].data != fits(finished)["ridge"][0].data
    assert "airphynet did not run: it needs wind" in result.stdout
    assert len(project.sql("SELECT DISTINCT issued FROM forecasts")) == 2


def test_rolling_folds_leave_the_test_period_and_the_champion_alone(finished, tmp_path):
    project = finished.copied(tmp_path)
    project.run("run", "town", "--folds", "--models", "ridge")
    project.run(
        "export", "town", "backtest", "--folds", "--model", "ridge", "-o", tmp_path / "b.csv"
    )

    backtest = pd.read_csv(tmp_path / "b.csv", parse_dates=["time"])
    assert backtest["fit"].nunique() == 2
    assert backtest["time"].max() < pd.Timestamp(fits(project)["ridge"][0].learned_until)
    assert (project.root / "reports/town/evaluation-folds/folds.tex").exists()
    assert len(client(project.home).search_model_versions()) == len(MODELS)


def test_a_killed_study_continues_and_reports(finished, tmp_path):
    project = finished.copied(tmp_path)
    arguments = ("ablate", "town", "--models", "stff", "--budget", "quick")

    def records():
        return {path: path.stat().st_mtime_ns for path in project.root.glob("fits/*/*/fit.json")}

    with subprocess.Popen(project.command(*arguments), env=project.environment) as study:
        while len(records()) < len(MODELS) + 3 and study.poll() is None:
            time.sleep(0.05)
        study.kill()
    done = records()
    result = project.run(*arguments)

    assert done.items() < records().items()
    mlflow, experiment = client(project.home), fits(project)["stff"][0].experiment_id
    (parent,) = mlflow.search_runs([experiment], "attributes.run_name LIKE 'study of stff%'")
    children = mlflow.search_runs([experiment], f"tags.mlflow.parentRunId = '{parent.info.run_id}'")
    assert len(children) == 4 * 2 + 9  # two seeds of four variants, and the sweeps' other values
    assert {child.info.status for child in children} == {"FINISHED"}
    differences = pd.read_csv(project.root / "reports/town/ablation/stff-differences.csv")
    assert differences["label"].nunique() == 3
    assert (differences["low"] < differences["high"]).all()
    assert "Report:" in result.stdout


def test_the_demo_needs_nothing_and_says_that_it_is_simulated(tmp_path):
    project = Project(tmp_path / "home")
    result = project.run("run", "--models", "plume", "--budget", "quick")
    project.run("export", "demo", "forecasts", "-o", tmp_path / "forecasts.csv")

    assert "demo (simulated)" in result.stdout
    assert "not current" not in result.stdout
    assert "(simulated)" in (project.root / "reports/demo/evaluation.html").read_text("utf-8")
    assert set(pd.read_csv(tmp_path / "forecasts.csv")["data"]) == {"simulated"}
    assert "future weather: issued" in result.stdout
    assert "by plume" in result.stdout
    modes = project.sql("SELECT DISTINCT weather_mode FROM backtests WHERE model = 'plume'")
    assert set(modes["weather_mode"]) == {"none", "issued", "degraded", "observed"}
