"""`add` and `inspect`, and the copies that the home keeps."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from typer.testing import CliRunner

from air_pipeline.cli import app
from air_pipeline.errors import UserError
from air_pipeline.sources.own_files import Files
from air_pipeline.steps.fetch import fetch_sources
from air_pipeline.steps.tables import build_readings, build_stations, build_weather
from air_pipeline.store.home import Home
from air_pipeline.store.tables import read_table
from air_pipeline_tests.files.reading import hourly_csv, write
from air_pipeline_tests.sources.test_incremental import assert_as_from_scratch, take_in

TOWN = "town --readings exports --stations stations.csv --timezone Asia/Kolkata"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Not yet created, in a working folder that holds 35 days of two stations."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AIR_PIPELINE_HOME", str(tmp_path / "home"))
    hourly_csv(tmp_path / "exports/january.csv", days=35)
    write(tmp_path / "stations.csv", "station,lat,lon\na,28.6,77.2\nb,28.7,77.1\nc,28.5,77.3")
    return Home.locate()


def add(line, *more):
    result = CliRunner().invoke(app, ["add", *line.split(), *more], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def table(home, name="readings"):
    network = home.network("town")
    for step in (fetch_sources, build_stations, build_readings, build_weather):
        step(home, network)
    return read_table(home, "town", name)


def copies(home):
    return sorted(path.name for path in home.raw("town").rglob("*.csv"))


def test_add_says_what_it_understood_and_writes_a_short_file(home):
    said = add(TOWN)
    for line in ("stations: 2 (a, b)", "span: 2023-12-31 18:30 to", "pm25 100.0%", "72 h ahead"):
        assert line in said
    text = (home.networks / "town.toml").read_text()
    assert "exceedance_ugm3 = 35.0 # " in text
    assert len(text.splitlines()) < 20
    assert table(home)["pm25"].notna().sum() == 35 * 48
    assert table(home, "stations")["station"].tolist() == ["a", "b"]


def test_the_first_run_parses_nothing_that_add_has_parsed(home, tmp_path):
    """Two files have one name, size and time, and the list is given as readings too."""
    for folder, station in (("exports", "a"), ("more/exports", "b")):
        path = hourly_csv(tmp_path / folder / "march.csv", 2, [station], start="2024-03-01")
        os.utime(path, (1.7e9, 1.7e9))
    (tmp_path / "stations.csv").rename(tmp_path / "exports/stations.csv")
    add(
        "town --readings exports --readings more/exports --readings exports/march.csv "
        "--stations exports/stations.csv --timezone UTC"
    )
    assert take_in(home, home.network("town")) == set()
    assert table(home)["pm25"].notna().sum() == 37 * 48
    assert_as_from_scratch(home, home.network("town"))


def test_a_file_written_while_add_runs_is_parsed_anew(home, tmp_path, monkeypatch):
    def adopt_late(*arguments, adopt=Files.adopt):
        hourly_csv(tmp_path / "exports/january.csv", days=36)
        adopt(*arguments)

    monkeypatch.setattr(Files, "adopt", adopt_late)
    add(TOWN)
    assert table(home)["pm25"].notna().sum() == 36 * 48


def test_the_home_runs_after_it_moved_and_the_originals_went(home, tmp_path):
    add(TOWN)
    (copy,) = home.raw("town").rglob("january.csv")
    assert copy.read_bytes() == (tmp_path / "exports/january.csv").read_bytes()
    shutil.rmtree(tmp_path / "exports")
    (tmp_path / "stations.csv").unlink()
    assert table(Home(home.root.rename(tmp_path / "moved")))["pm25"].notna().sum() == 35 * 48


def test_a_run_takes_new_and_changed_files_and_loses_nothing(home, tmp_path):
    add(TOWN)
    table(home)
    assert fetch_sources(home, home.network("town")).reused

    hourly_csv(tmp_path / "exports/january.csv", days=36)
    assert table(home)["pm25"].notna().sum() == 36 * 48
    assert copies(home) == ["january.csv", "stations.csv"]

    write(tmp_path / "exports/january.csv", "station,time,pm25\na,2024-01-01 00:00,99")
    hourly_csv(tmp_path / "exports/new.csv", days=1, stations="c")
    readings = table(home)
    assert readings["pm25"].notna().sum() == 36 * 48 + 24
    assert readings["pm25"].iloc[0] == 99
    assert table(home, "stations")["station"].tolist() == ["a", "b", "c"]


def test_a_file_that_cannot_be_read_is_not_kept(home, tmp_path):
    add(TOWN)
    broken = write(tmp_path / "exports/new.csv", "station,time,pm25\na,soon 1,5")
    with pytest.raises(UserError, match=r"new\.csv, row 2"):
        table(home)
    broken.unlink()
    assert copies(home) == ["january.csv", "stations.csv"]
    assert len(table(home)) == 35 * 48


def test_the_home_is_not_read_as_part_of_the_folder_that_holds_it(home):
    add(TOWN.replace("exports", "."))
    table(home)
    assert copies(home) == ["january.csv", "stations.csv", "stations.csv"]


def test_listing_stations_in_the_network_file_chooses_among_them(home):
    add(TOWN)
    file = home.networks / "town.toml"
    file.write_text('stations = [{id="b", latitude=28, longitude=77}]\n' + file.read_text())
    assert set(table(home)["station"]) == {"b"}


def test_awkward_paths_and_options_stay_text_in_the_network_file(home, tmp_path):
    name = 'it\'s "[a]*" \\ #1.csv'
    text = (tmp_path / "exports/january.csv").read_text().replace("pm25", "Staub ]'")
    write(tmp_path / name, text)
    hourly_csv(tmp_path / "more.csv", days=1, stations="c")
    add(
        "town --stations stations.csv --timezone UTC --column",
        "pm25=Staub ]'",
        "--readings",
        name,
        "more.csv",
    )
    keys = tomllib.loads((home.networks / "town.toml").read_text())["readings"]
    assert keys["paths"] == [str(tmp_path / name), str(tmp_path / "more.csv")]
    assert table(home)["pm25"].notna().sum() == 35 * 48 + 24


def test_a_typo_in_the_layout_names_the_key(home):
    add(TOWN, "--date-order", "dmy")
    file = home.networks / "town.toml"
    file.write_text(file.read_text().replace("date_order", "date_ordre"))
    with pytest.raises(UserError, match=r"layout\.date_ordre: unknown key"):
        home.network("town")


def test_times_with_offsets_need_no_zone(home, tmp_path):
    file = tmp_path / "exports/january.csv"
    file.write_text(file.read_text().replace(":00,", ":00Z,"))
    assert "Asia/Kolkata, from the coordinates" in add(TOWN.partition(" --timezone")[0])


def test_a_short_record_gets_a_task_that_fits(home, tmp_path):
    hourly_csv(tmp_path / "exports/january.csv", days=14)
    assert "24 h ahead, as there are 14.0 days" in add(TOWN)
    assert home.network("town").task.horizon_h == 24


def test_weather_files_give_observations_and_forecasts(home, tmp_path):
    write(tmp_path / "seen.csv", "station,time,Temp (°F),wd\nw,2024-01-02 05:30,50,NW")
    write(tmp_path / "told.csv", "station,issued,time,temp\nw,2024-01-01 05:30,2024-01-02 05:30,9")
    write(tmp_path / "masts.csv", "station,latitude,longitude\nw,28.6,77.1")
    add(f"{TOWN} --weather seen.csv told.csv --weather-stations masts.csv")
    seen, told = table(home, "weather").itertuples()
    assert (seen.location, seen.latitude, seen.temperature, seen.wind_direction) == (
        "w",
        28.6,
        10,
        315,
    )
    assert [str(time) for time in (seen.issued, told.issued, told.time)] == [
        "NaT",
        "2024-01-01 00:00:00+00:00",
        "2024-01-02 00:00:00+00:00",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (TOWN.replace("town", "beijing"), "built-in"),
        (TOWN.replace("town", "../Town"), "cannot name a network"),
        (TOWN.replace("exports", "nowhere"), "no file or folder"),
        (TOWN.replace("exports", "short.csv"), r"3\.0 days .* needs 6 days"),
        (TOWN.replace("stations.csv", "swapped.csv"), "swapped.csv, row 2"),
        (TOWN.replace("Kolkata", "Dehli"), "not a time zone"),
        (TOWN.partition(" --timezone")[0], "no time zone"),
        (TOWN.replace("--stations stations.csv", ""), "row 2: station 'a' has no coordinates"),
        (f"{TOWN} --weather far.csv", "within 150 km"),
        (f"{TOWN} --weather short.csv", "temperature"),
        (f"{TOWN} --unit no2", "two names"),
        (f"{TOWN} --column place=x", "'place' is not one of"),
        ("town", "either --readings"),
        ("town --openaq", "--bbox"),
        ("town --openaq --bbox 77,28,76,29", "--bbox takes"),
    ],
)
def test_a_failed_add_leaves_nothing_behind(home, tmp_path, line, message):
    hourly_csv(tmp_path / "short.csv", days=3)
    write(tmp_path / "swapped.csv", "station,lon,lat\na,28.6,77.2\nb,28.7,77.1")
    write(tmp_path / "far.csv", "station,lat,lon,time,temp\nw,19.1,72.9,2024-01-02 00:00,9")
    with pytest.raises(UserError, match=message):
        add(line)
    assert not home.root.exists()


def test_a_failed_write_leaves_no_copies(home, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("air_pipeline.commands.add.write_bytes", full)
    with pytest.raises(OSError, match="No space"):
        add(TOWN)
    assert not home.raw("town").exists()


def test_a_name_is_never_taken_twice(home):
    add(TOWN)
    with pytest.raises(UserError, match="exists already"):
        add(TOWN)
    (home.networks / "town.toml").unlink()
    with pytest.raises(UserError, match="files of an earlier town"):
        add(TOWN)


def test_inspect_prints_safe_csv_and_imports_nothing_heavy(home, tmp_path):
    write(tmp_path / "a.csv", "station;time;PM2.5\n=1+1;14.03.2024 09:00;1,5")
    command = [sys.executable, "-X", "importtime", "-m", "air_pipeline", "inspect", "a.csv"]
    result = subprocess.run([*command, "--timezone", "Asia/Tokyo"], capture_output=True, text=True)
    assert result.stdout.splitlines() == [
        "station,time,pm25,pm10,no2,co,o3,so2",
        "'=1+1,2024-03-14 00:00:00+00,1.5,,,,,",
    ]
    assert "times: in Asia/Tokyo" in result.stderr
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert not imported & {"dagster", "mlflow", "torch"}
    assert not home.root.exists()
