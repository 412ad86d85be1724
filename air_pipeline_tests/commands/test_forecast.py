"""`forecast`, and the same numbers from a registered version."""

import subprocess
import sys

import pandas as pd
import pytest

from air_pipeline.errors import UserError
from air_pipeline.forecasting.known import Known, parse_time
from air_pipeline.operation.forecast import build_forecast
from air_pipeline.registry.client import tracking_uri
from air_pipeline.steps.selection import current_model_fits
from air_pipeline.store.fits import files_of

AT = pd.Timestamp("2024-05-10 06:00", tz="UTC")
KEYS = ["station", "time"]
SERVE = """
import sys, mlflow, pandas as pd
mlflow.set_tracking_uri(sys.argv[1])
model = mlflow.pyfunc.load_model(sys.argv[2])
model.predict(pd.read_csv(sys.argv[3])).to_parquet(sys.argv[4])
"""


def forecast_at(project, at):
    time = parse_time(at)
    return build_forecast(Known(project.home, project.home.network("town"), time), time)


def backtest_at(project, model):
    (fit,) = current_model_fits(project.home, "town", folds=False)[model]
    rows = pd.read_parquet(files_of(project.home, fit).backtest("none", 50).steps).query(
        "issued == @AT"
    )
    return fit, rows.set_index(KEYS)["pm25"].to_dict()


def test_a_past_forecast_equals_the_backtest_and_is_stored_once(finished, tmp_path):
    project = finished.copied(tmp_path)
    project.run("forecast", "town", "--at", "2024-05-10T14:30+08:00", "-o", tmp_path / "f.parquet")

    forecast = pd.read_parquet(tmp_path / "f.parquet")
    _, expected = backtest_at(project, forecast["model"][0])
    assert forecast.set_index(KEYS)["pm25"].to_dict() == pytest.approx(expected, rel=1e-4)
    assert forecast_at(project, AT.isoformat()).reused


def test_a_version_loads_without_pickle_in_a_fresh_process_from_a_moved_home(finished, tmp_path):
    project = finished.copied(tmp_path)
    fit, expected = backtest_at(project, "stff")
    raw = pd.read_parquet(project.mirror / "town/readings.parquet").query("time < @AT")
    raw.to_csv(tmp_path / "raw.csv", index=False)
    hidden = finished.root.rename(finished.root.with_name("elsewhere"))
    try:
        arguments = [tracking_uri(project.home), f"models:/town/{fit.version}", "raw.csv", "out"]
        subprocess.run(
            [sys.executable, "-c", SERVE, *arguments],
            cwd=tmp_path,
            env=finished.environment | {"MLFLOW_ALLOW_PICKLE_DESERIALIZATION": "false"},
            check=True,
        )
        assert "2024-05-31" in project.run("forecast", "town").stdout
    finally:
        hidden.rename(finished.root)

    served = pd.read_parquet(tmp_path / "out").set_index(KEYS)["pm25"].to_dict()
    assert served == pytest.approx(expected, rel=1e-4)
    assert not [*project.root.rglob("*.pkl"), *project.root.rglob("*.pt")]


@pytest.mark.parametrize(
    ("at", "cause"),
    [
        ("01/05/2024", "is not a time"),
        ("2024-02-01", "would know the answer"),
        ("2030-01-01", "no PM2.5 reading in the 24 h before"),
    ],
)
def test_a_time_that_cannot_be_forecast_from_is_refused(finished, at, cause):
    with pytest.raises(UserError, match=cause):
        forecast_at(finished, at)
