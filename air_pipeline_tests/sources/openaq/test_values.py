"""From OpenAQ's values to hours, with their revisions."""

import shutil

import pandas as pd
import pytest

from air_pipeline.files.cache import CACHE
from air_pipeline.quality.cleaning import clean
from air_pipeline.sources.openaq import api
from air_pipeline.steps.fetch import fetch_sources
from air_pipeline.steps.tables import build_readings
from air_pipeline.store.tables import read_table
from air_pipeline_tests.sources.fake_openaq import HEADER, Sensor
from air_pipeline_tests.sources.openaq.delhi import UG, T, current, local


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
