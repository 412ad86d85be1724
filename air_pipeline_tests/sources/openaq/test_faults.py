"""Outages, rate limits and the key."""

import logging
import zipfile

import pytest

from air_pipeline.errors import UserError
from air_pipeline.sources import download
from air_pipeline.sources.openaq import api, archive
from air_pipeline.steps.fetch import fetch_sources
from air_pipeline_tests.sources.fake_openaq import KEY
from air_pipeline_tests.sources.loopback import Reply
from air_pipeline_tests.sources.openaq.delhi import UG, current, local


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
