"""`nightly`, `forecast`, `models` and `status`, and what release 0.1 stored."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from air_pipeline.cli import app
from air_pipeline.defs.instance import open_instance
from air_pipeline.operation.reign import load_version
from air_pipeline.registry.serving import _load_pyfunc
from air_pipeline.store.home import Home
from air_pipeline_tests.operation.village import NAME, STATIONS, Village, day, record

FIRST, SECOND = STATIONS["station"][:2]
ZONES = [
    {"name": "=worst", "stations": [FIRST, SECOND]},
    {"name": "mean", "stations": [FIRST, SECOND], "by": "mean"},
]


def invoke(village, *arguments):
    """For the commands that launch no job, which can then run in this process."""
    environment = {"AIR_PIPELINE_HOME": str(village.root)}
    return CliRunner().invoke(app, list(map(str, arguments)), env=environment)


def test_a_night_runs_its_checks_and_its_forecast_is_written_in_every_format(village, tmp_path):
    village.configure(zones=ZONES)
    night = village.run("nightly", NAME, "--at", day(135).isoformat())
    assert "It is not current" in night.stdout
    with open_instance(village.home) as instance:
        (run,) = instance.get_runs()
        events = (entry.dagster_event for entry in instance.all_logs(run.run_id))
        results = [
            e.event_specific_data for e in events if e and "CHECK_EVALUATION" in e.event_type_value
        ]
    failed = {result.check_name for result in results if not getattr(result, "passed", True)}
    assert failed == {"fresh_readings", "fresh_forecast"}

    village.run("forecast", NAME, "--table", "days", "--index", "us", "-o", tmp_path / "d.geojson")
    features = json.loads((tmp_path / "d.geojson").read_text())["features"]
    days = pd.DataFrame(feature["properties"] for feature in features)
    assert (
        features[0]["geometry"]["coordinates"]
        == STATIONS.loc[0, ["longitude", "latitude"]].tolist()
    )
    assert set(days["aqi_scheme"]) == {"US EPA AQI, 2024"}

    for suffix in ("csv", "json", "parquet"):
        invoke(village, "export", NAME, "zone-forecasts", "-o", tmp_path / f"z.{suffix}")
    zones = pd.read_parquet(tmp_path / "z.parquet")
    both = days[days["station"].isin([FIRST, SECOND])].groupby("day")["pm25"]
    assert zones["pm25"].tolist() == pytest.approx([*both.max(), *both.mean()])
    assert pd.read_json(tmp_path / "z.json")["pm25"].tolist() == pytest.approx(
        zones["pm25"].tolist()
    )
    assert pd.read_csv(tmp_path / "z.csv")["zone"][0] == "'=worst"
    assert set(zones["aqi_scheme"]) == {"China HJ 633-2012"}


def test_a_zone_goes_on_without_a_station_that_is_gone_and_says_so(village, capsys):
    village.configure(zones=[{"name": "north", "stations": [FIRST, "gone"]}])
    village.refresh()
    assert set(village.forecasts[-1].read("zones")["stations"]) == {1}
    assert "without 'gone'" in capsys.readouterr().err


def test_status_fails_once_a_forecast_is_overdue(village):
    results = [invoke(village, "status", "--at", at.isoformat()) for at in (day(81), day(82))]
    assert [result.exit_code for result in results] == [0, 1]
    assert "current" in results[0].stdout and "OVERDUE" in results[1].stdout
    assert invoke(village, "status", NAME).exit_code == 1


def test_models_lists_compares_and_promotes(village):
    village.night(day(81))
    listed = invoke(village, "models", NAME, "--promote", 2, "--pin").stdout
    assert "was champion" in listed and "version 2 (ridge). It is pinned" in listed

    compared = invoke(village, "models", NAME, "--compare", "1,2").stdout.splitlines()[-3:]
    assert [line.split()[0] for line in compared] == ["1", "2", "persistence"]
    assert "has no version 9" in str(invoke(village, "models", NAME, "--promote", 9).exception)


def test_run_does_not_unseat_a_champion_that_a_night_chose(village):
    assert "version 1 stays" in village.run("run", NAME, "--budget", "quick").stderr
    assert village.roster.champion.number == 1


def test_a_home_of_release_0_1_opens_whole_and_goes_on(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "format_1/home.tar.xz", tmp_path, filter="data")
    village = Village(tmp_path)
    (stored,) = village.forecasts
    for version in village.roster.versions.values():
        assert load_version(village.home, NAME, version).context.stations
    assert invoke(village, "status", "--at", stored.issued.isoformat()).exit_code == 0

    village.refresh()
    assert village.forecasts[0].read("steps")["pm25"].tolist() == pytest.approx(
        stored.read("steps")["pm25"].tolist()
    )
    village.run("nightly", NAME, "--budget", "quick")
    assert list(village.roster.versions)[:4] == [1, 2, 3, 4]
    assert stored.path("steps").exists()


def test_a_home_of_a_later_release_is_refused_untouched(tmp_path):
    (tmp_path / "home.json").write_text('{"format": 99}')
    for command in (["nightly", "demo"], ["status"], ["schedule", "demo"], ["models", "demo"]):
        assert "Upgrade" in str(invoke(Village(tmp_path), *command).exception)
    assert list(Home(tmp_path).root.iterdir()) == [tmp_path / "home.json"]


def test_a_served_model_knows_ids_that_csv_has_turned_into_numbers(tmp_path):
    ids = dict(zip(STATIONS["station"], ["007", "012", "101", "102"], strict=True))
    rows = record().replace({"station": ids})
    village = Village.create(tmp_path, rows)
    STATIONS.replace({"station": ids}).to_csv(tmp_path / "stations.csv", index=False)
    village.night(day(80))

    served = _load_pyfunc(village.home.mlflow / village.roster.champion.folder)
    forecast = served.predict(rows[rows["time"] < day(80)].astype({"station": int}))
    expected = village.forecasts[0].read("steps")
    assert forecast["pm25"].tolist() == pytest.approx(expected["pm25"].tolist())
