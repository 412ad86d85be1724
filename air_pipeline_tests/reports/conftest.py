import pandas as pd
import pytest

from air_pipeline.forecasting.known import Known
from air_pipeline.operation.forecast import build_forecast
from air_pipeline.operation.pages import (
    build_forecast_page,
    build_quality_page,
    build_verification_page,
)
from air_pipeline.operation.verification import build_verification
from air_pipeline_tests.project import AWKWARD_ID, Project

FIRST_NIGHT = pd.Timestamp("2024-05-10 21:00", tz="UTC")
NOW = FIRST_NIGHT + pd.Timedelta(days=6)
OPERATION = f"""
[operation]
models = ["plume"]

[[zones]]
name = "<b>centre</b>"
stations = ["{AWKWARD_ID}"]
"""


def known_at(project, time):
    return Known(project.home, project.home.network("town"), time)


def write_pages(known):
    steps = build_forecast_page, build_verification_page, build_quality_page
    return [step(known) for step in steps]


@pytest.fixture(scope="session")
def operated(tmp_path_factory):
    """`town` after a night and six daily forecasts. Its last station fell silent a day ago."""
    project = Project.create(tmp_path_factory.mktemp("operated") / "home")
    with (project.home.networks / "town.toml").open("a", encoding="utf-8") as file:
        file.write(OPERATION)
    rows = pd.read_parquet(file := project.mirror / "town/readings.parquet")
    project.silent = rows["station"].max()
    lost = (rows["station"] == project.silent) & (rows["time"] > NOW - pd.Timedelta(days=1))
    rows[~lost].to_parquet(file)

    project.run("nightly", "town", "--at", FIRST_NIGHT.isoformat(), "--budget", "quick")
    project.first_pages = sorted(path.name for path in project.root.glob("reports/**/*.html"))
    for time in pd.date_range(FIRST_NIGHT, NOW)[1:]:
        build_forecast(known_at(project, time))
    build_verification(known_at(project, NOW))
    write_pages(known_at(project, NOW))
    return project
