import logging
import shutil
import zipfile

import pandas as pd
import pytest
from typer.testing import CliRunner

from air_pipeline.cli import app
from air_pipeline.commands import add
from air_pipeline.errors import UserError
from air_pipeline.files.cache import CACHE
from air_pipeline.networks.schema import Network
from air_pipeline.quality.cleaning import clean
from air_pipeline.sources import download
from air_pipeline.sources.catalog import open_source
from air_pipeline.sources.openaq import api, archive, discover
from air_pipeline.steps.fetch import fetch_sources
from air_pipeline.steps.tables import build_readings
from air_pipeline.store.tables import read_table
from air_pipeline_tests.sources.fake_openaq import HEADER, KEY, FakeOpenAq, Sensor
from air_pipeline_tests.sources.loopback import Reply

T = pd.Timestamp
UG = "µg/m³"


def local(time):
    """A time of March 2025 in Delhi, where the clock shows 14:40 on the 10th."""
    return f"2025-03-{time}:00+05:30"


@pytest.fixture
def openaq(serve, clock, monkeypatch):
    monkeypatch.setenv("OPENAQ_API_KEY", KEY)
    fake = FakeOpenAq(serve(), serve(), clock)
    fake.site(1)
    fake.report(10, local("10T13:00"), 30, 40)
    return fake


@pytest.fixture
def make(openaq, empty_home):
    def make(stations=(), **keys):
        readings = {
            "source": "openaq",
            "bbox": [77, 28, 78, 29],
            "url": f"{openaq.api.url}/v3",
            "archive_url": openaq.bucket.url,
        } | keys
        network = Network(
            name="delhi", timezone="Asia/Kolkata", readings=readings, stations=stations
        )
        return open_source(network.readings, network, empty_home.raw("delhi"))

    return make


@pytest.fixture
def source(make):
    return make()


def current(source, pollutant="pm25", station="1"):
    """The latest value of each hour, by its local start."""
    rows = source.readings().query("station == @station").dropna(subset=pollutant)
    rows = rows.drop_duplicates("time", keep="last").query("not withdrawn")
    starts = rows["time"].dt.tz_convert("Asia/Kolkata").dt.strftime("%dT%H:%M")
    return dict(zip(starts, rows[pollutant], strict=True))


def test_discovery_finds_fixed_active_pm25_monitors_and_their_zone(openaq, make, empty_home):
    openaq.site(2)
    openaq.site(3, timezone="Asia/Kathmandu")
    openaq.site(4, isMobile=True)
    openaq.site(5, isMonitor=False)
    openaq.site(6, datetimeLast={"utc": "2019-01-01T00:00:00Z"})
    openaq.site(7, datetimeLast=None)
    openaq.site(8, coordinates={"latitude": 19.0, "longitude": 72.8})
    openaq.site(9)
    openaq.sensors[90].pollutant = "no2"

    found = discover(make().config)

    assert found.stations["station"].tolist() == ["1", "2", "3"]
    assert found.stations.iloc[0].tolist() == ["1", 28.51, 77.2, "Site 1"]
    assert (found.timezone, found.start) == ("Asia/Kolkata", T("2024-03-10 00:00Z"))
    assert "5" in discover(make(monitors_only=False).config).stations["station"].tolist()
    assert not empty_home.raw("delhi").exists()


def test_add_finds_the_stations_or_leaves_nothing(openaq, empty_home, monkeypatch):
    urls = {"url": f"{openaq.api.url}/v3", "archive_url": openaq.bucket.url}
    parse = add._openaq
    monkeypatch.setattr(add, "_openaq", lambda bbox: parse(bbox).model_copy(update=urls))
    monkeypatch.setenv("AIR_PIPELINE_HOME", str(empty_home.root))

    def run(name, bbox):
        arguments = ["add", name, "--openaq", "--bbox", bbox, "--weather", "open-meteo"]
        CliRunner().invoke(app, arguments, catch_exceptions=False)

    with pytest.raises(UserError, match="longitudes first"):
        run("quito", "-78.6,-0.4,-78.3,0.1")
    run("delhi", "77,28,78,29")

    network = empty_home.network("delhi")
    assert (network.timezone, network.weather.source) == ("Asia/Kolkata", "open-meteo")
    assert [file.name for file in empty_home.networks.iterdir()] == ["delhi.toml"]
    assert KEY not in (empty_home.networks / "delhi.toml").read_text()


def test_an_empty_box_and_a_crowded_one_are_refused_before_any_download(openaq, make):
    openaq.site(2)
    with pytest.raises(UserError, match="longitudes first"):
        make(bbox=[28, 77, 29, 78]).fetch(None)
    with pytest.raises(UserError, match=r"2 stations, past the limit of 1: up to 730 files"):
        make(max_stations=1).fetch(None)
    assert not openaq.bucket.requests
    with pytest.raises(ValueError, match="west, south, east and north"):
        make(bbox=[78, 28, 77, 29])


@pytest.mark.parametrize(
    "header", [HEADER, HEADER.replace("sensors", "sensor").replace("ts,", "t,")]
)
def test_archive_and_api_join_up_with_period_ends_made_starts(openaq, source, clock, header):
    lines = [(10, local("05T01:00"), "pm25", UG, 11), (10, local("06T00:00"), "pm25", UG, 12)]
    openaq.publish(1, "20250305", [*lines, (19, local("05T01:00"), "bc", UG, 3)], header=header)

    assert source.fetch(None) == []

    assert current(source) == {"05T00:00": 11, "05T23:00": 12, "10T12:00": 30, "10T13:00": 40}
    backfilled = [T(local("05T03:00")), T(local("06T02:00"))]
    assert source.readings()["available"].tolist() == backfilled + [clock.now] * 2
    [asked] = openaq.api.asked("measurements")
    assert T(asked.query["datetime_from"]) == T(local("05T18:00"))


def test_paging_goes_on_until_a_short_or_empty_page(openaq, source, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 2)
    openaq.keys_per_page = 2
    for site in (2, 3):
        openaq.site(site)
    openaq.report(10, local("10T11:00"), 10, 20)
    for day in range(1, 6):
        openaq.publish(1, f"2025030{day}", [(10, local(f"0{day}T01:00"), "pm25", UG, day)])
    openaq.publish(1, "20240301", [(10, "2024-03-01T01:00:00+05:30", "pm25", UG, 99)])

    source.fetch(None)

    assert len(source.stations()) == 3
    assert list(current(source).values()) == [1, 2, 3, 4, 5, 10, 20, 30, 40]
    assert [r.query["page"] for r in openaq.api.asked("measurements")] == ["1", "2", "3"]
    assert not openaq.bucket.asked("20240301")


def test_units_become_the_projects(openaq, source):
    units = {"no2": "ppb", "co": UG, "o3": "ppm", "so2": "particles/cm³"}
    for number, (pollutant, value) in enumerate(zip(units, [10, 900, 0.05, 5], strict=True), 11):
        openaq.sensors[number] = Sensor(1, pollutant, units[pollutant])
        openaq.report(number, local("10T14:00"), value)
    source.fetch(None)

    row = source.readings().iloc[-1]

    assert row[["no2", "co", "o3"]].tolist() == pytest.approx([18.8, 0.9, 98.2], rel=0.02)
    assert pd.isna(row["so2"])


def test_sensors_weigh_alike_and_an_unfinished_hour_waits(openaq, source, clock):
    openaq.sensors[11] = Sensor(1, minutes=15)
    openaq.report(11, local("10T13:15"), 10, 20, -999, 30, 50, 60)
    source.fetch(None)
    assert current(source) == {"10T12:00": 30, "10T13:00": (40 + 20) / 2}

    clock.advance(hours=1)
    openaq.report(11, local("10T14:45"), 70, 80)
    source.fetch(None)
    assert current(source)["10T14:00"] == 65


def test_daily_means_are_not_taken_for_hourly_ones(openaq, source):
    openaq.sensors[11] = Sensor(1, minutes=24 * 60)
    openaq.report(11, local("10T00:00"), 500)
    for day in (1, 2):
        openaq.publish(1, f"2025030{day}", [(12, local(f"0{day}T23:00"), "pm25", UG, 400)])
    source.fetch(None)
    assert current(source) == {"10T12:00": 30, "10T13:00": 40}


def test_a_revision_is_a_later_row_and_a_repeat_is_none(openaq, source, clock):
    source.fetch(None)
    first = clock.now
    clock.advance(hours=1)
    openaq.report(10, local("10T12:00"), 20, 30, 44, 50)
    source.fetch(None)

    rows = source.readings()

    assert rows["pm25"].tolist() == [30, 40, 20, 44, 50]
    assert rows["available"].tolist() == [first] * 2 + [clock.now] * 3


def test_a_flag_withdraws_a_value_even_from_the_archive(openaq, source, clock):
    source.fetch(None)
    clock.advance(hours=1)
    openaq.report(10, local("10T15:00"), 50)
    openaq.sensors[10].flagged.add(T(local("10T14:00")))
    source.fetch(None)
    clock.advance(days=4)
    lines = [(10, local("10T14:00"), "pm25", UG, 40)]
    openaq.publish(1, "20250310", lines, written="2025-03-14T00:00:00.000Z")
    source.fetch(None)

    assert current(source) == {"10T12:00": 30, "10T14:00": 50}


def test_late_and_patched_files_are_picked_up_and_both_versions_kept(openaq, source, clock):
    openaq.publish(1, "20250305", [(10, local("05T01:00"), "pm25", UG, 11)])
    source.fetch(None)
    clock.advance(days=1)
    written = "2025-03-11T00:00:00.000Z"
    openaq.publish(1, "20250305", [(10, local("05T01:00"), "pm25", UG, 15)], written)
    openaq.publish(1, "20250201", [(10, "2025-02-01T01:00:00+05:30", "pm25", UG, 7)], written)
    source.fetch(None)

    rows = source.readings()
    assert rows["pm25"].tolist() == [11, 30, 40, 7, 15]
    assert rows["available"].iloc[-1] == T(written)
    assert len(list(source.folder.rglob("20250305_*.csv.gz"))) == 2

    shutil.rmtree(source.folder / "sites" / "1" / CACHE)
    pd.testing.assert_frame_equal(source.readings(), rows)


def test_a_second_fetch_with_nothing_new_reads_no_values(openaq, source, clock, empty_home):
    openaq.publish(1, "20250305", [(10, local("05T01:00"), "pm25", UG, 11)])
    fetch_sources(empty_home, source.network)
    build_readings(empty_home, source.network)
    openaq.api.requests.clear()
    openaq.bucket.requests.clear()
    clock.advance(minutes=10)

    assert fetch_sources(empty_home, source.network).reused
    assert build_readings(empty_home, source.network).reused
    assert [r.path for r in openaq.api.requests] == ["/v3/locations", "/v3/locations/1/latest"]
    assert not openaq.bucket.requests


def test_cleaning_takes_the_revision_and_records_the_sentinel(openaq, source, clock, empty_home):
    fetch_sources(empty_home, source.network)
    clock.advance(hours=2)
    openaq.report(10, local("10T14:00"), 44, -999, 50)
    fetch_sources(empty_home, source.network)
    build_readings(empty_home, source.network)

    readings = read_table(empty_home, "delhi", "readings")
    assert readings["time"].iloc[0] == T(local("10T12:00"))
    assert readings["pm25"].fillna(-1).tolist() == [30, 44, -1, 50]
    removed = read_table(empty_home, "delhi", "removed")
    assert removed[["value", "reason"]].values.tolist() == [[40, "duplicate"], [-999, "sentinel"]]


def test_the_revisions_give_the_readings_as_they_were_known(openaq, source, clock, empty_home):
    def take_in():
        fetch_sources(empty_home, source.network)
        build_readings(empty_home, source.network)
        known[clock.now + pd.Timedelta(minutes=1)] = read_table(empty_home, "delhi", "readings")
        clock.advance(hours=1)

    known = {}
    openaq.sensors[11] = Sensor(1)
    openaq.report(11, local("10T14:00"), 60)
    take_in()
    openaq.report(10, local("10T13:00"), -999, 40, 50)
    take_in()
    openaq.sensors[10].flagged |= {T(local("10T14:00")), T(local("10T15:00"))}
    openaq.report(10, local("10T16:00"), 70)
    take_in()

    revisions = read_table(empty_home, "delhi", "revisions")
    assert revisions["available"].is_monotonic_increasing
    for time, readings in known.items():
        rows = revisions[revisions["available"] < time]
        pd.testing.assert_frame_equal(clean(rows, ["1"], None, "Asia/Kolkata").readings, readings)
    history = [readings["pm25"].fillna(-1).tolist() for readings in known.values()]
    assert history == [[30, 50], [-1, 50, 50], [-1, 60, -1, 70]]
    removed = read_table(empty_home, "delhi", "removed")
    assert removed.query("reason == 'flagged'")["value"].tolist() == [40, 50]


def test_stations_come_and_go_without_losing_readings(openaq, make, clock):
    source = make(max_stations=2)
    source.fetch(None)
    clock.advance(days=400)
    del openaq.sites[1]
    for site in (2, 3):
        openaq.site(site)
    openaq.report(20, clock.now.floor("h") - pd.Timedelta(minutes=30), 8)

    [gap] = source.fetch(None)

    assert (gap.file, gap.reason) == ("station 3", "past the limit of max_stations")
    assert source.stations()["station"].tolist() == ["1", "2"]
    assert source.readings()["pm25"].tolist() == [30, 40, 8]


def test_listed_stations_are_the_only_ones_fetched(openaq, make):
    openaq.site(2)
    make(stations=[{"id": "1", "latitude": 28.5, "longitude": 77.2}]).fetch(None)
    assert [r.path for r in openaq.api.asked("latest")] == ["/v3/locations/1/latest"]


@pytest.mark.parametrize(
    "trouble",
    [
        Reply(status=408),
        Reply(status=500),
        Reply(status=503),
        Reply(status=429),
        Reply({"results": []}, cut_at=5),
    ],
)
def test_passing_trouble_is_ridden_out(openaq, source, trouble):
    openaq.api.script("measurements", trouble)
    openaq.bucket.script("/", trouble)
    assert source.fetch(None) == []
    assert current(source) == {"10T12:00": 30, "10T13:00": 40}


@pytest.mark.parametrize(
    "replies",
    [[Reply(status=408)] * 5, [Reply(b"<html>")], [Reply({"results": [{"value": 1}]})]],
)
def test_a_failing_sensor_is_a_gap_that_the_next_fetch_fills(openaq, source, replies):
    openaq.site(2)
    openaq.report(20, local("10T14:00"), 8)
    openaq.api.script("sensors/10/", *replies)

    assert [gap.file for gap in source.fetch(None)] == ["sensor 10 of station 1"]
    assert source.readings()["pm25"].tolist() == [8]
    assert source.fetch(None) == []
    assert current(source) == {"10T12:00": 30, "10T13:00": 40}


def test_a_spent_rate_limit_is_waited_out_before_the_next_request(openaq, source):
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 0.2}
    openaq.api.script("latest", Reply(status=429, headers=spent))
    source.fetch(None)
    refused, accepted = openaq.api.asked("latest")
    assert accepted.at - refused.at >= 0.2


def test_the_pauses_keep_within_the_documented_limits():
    seconds = api.PAUSES * download.PAUSE_S
    assert 60 / seconds < 60
    assert 3600 / seconds < 2000


def test_an_interrupted_first_fetch_is_an_error_and_then_continues(openaq, source, monkeypatch):
    monkeypatch.setattr(archive, "LANES", 2)
    for day in range(1, 5):
        openaq.publish(1, f"2025030{day}", [(10, local(f"0{day}T01:00"), "pm25", UG, day)])
    openaq.bucket.script("20250303", *[Reply(status=429)] * 2)
    with pytest.raises(UserError, match="Run again to continue"):
        source.fetch(None)
    openaq.api.script("latest", *[Reply(status=429)] * 2)
    with pytest.raises(UserError, match=r"too many requests\. Run again"):
        source.fetch(None)

    assert source.fetch(None) == []
    assert list(current(source).values()) == [1, 2, 3, 4, 30, 40]
    assert len(openaq.bucket.asked("20250301")) == 1


def test_a_damaged_archive_file_is_a_gap(openaq, source):
    for day in (1, 2):
        openaq.publish(1, f"2025030{day}", [(10, local(f"0{day}T01:00"), "pm25", UG, day)])
    openaq.bucket.script("20250302", Reply(next(iter(openaq.files.values()))[1][:-12]))
    assert [gap.reason for gap in source.fetch(None)] == ["not an archive file"]
    assert list(current(source).values()) == [1, 30, 40]


def test_a_later_outage_is_a_gap(openaq, source, clock):
    source.fetch(None)
    clock.advance(days=1)
    openaq.bucket.stop()
    openaq.report(10, local("10T15:00"), 50)
    assert [gap.file for gap in source.fetch(None)] == ["OpenAQ's archive"]

    openaq.api.stop()
    assert len(source.fetch(None)) == 3
    assert list(current(source).values()) == [30, 40, 50]


def test_stations_without_any_value_are_explained(openaq, source):
    openaq.sensors[10].values.clear()
    source.fetch(None)
    with pytest.raises(UserError, match="no hourly values for delhi since 2024-03-10"):
        source.readings()


@pytest.mark.parametrize(
    ("key", "cause"),
    [("", "needs a key"), ("wrong-key", r"not accept the key \(HTTP 401\)"), ("a\nb", "odd char")],
)
def test_a_bad_key_is_explained_and_not_tried_twice(openaq, source, monkeypatch, key, cause):
    monkeypatch.setenv("OPENAQ_API_KEY", key)
    with pytest.raises(UserError, match=cause) as error:
        source.fetch(None)
    assert "OPENAQ_API_KEY" in str(error.value)
    assert not key or key not in str(error.value)
    assert len(openaq.api.requests) <= 1


def test_the_key_reaches_the_api_and_nothing_else(openaq, source, empty_home, caplog, capsys):
    caplog.set_level(logging.DEBUG)
    openaq.publish(1, "20250305", [(10, local("05T01:00"), "pm25", UG, 11)])
    openaq.site(2)
    openaq.api.script("2/latest", Reply(status=302, headers={"Location": f"{openaq.bucket.url}/x"}))

    facts = fetch_sources(empty_home, source.network).facts

    assert facts["gaps"] == [{"file": "station 2", "reason": "HTTP 302"}]
    assert not openaq.bucket.asked("/x")
    seen = [caplog.text, *capsys.readouterr(), openaq.bucket.requests]
    for path in filter(lambda path: path.is_file(), empty_home.root.rglob("*")):
        seen.append(path.read_bytes())
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as zipped:
                seen += map(zipped.read, zipped.namelist())
    assert KEY not in str(seen)
