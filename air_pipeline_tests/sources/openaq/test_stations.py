"""Which of OpenAQ's sites become a network's stations."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from air_pipeline.cli import app
from air_pipeline.commands import add
from air_pipeline.errors import UserError
from air_pipeline.sources.openaq import discover
from air_pipeline_tests.sources.fake_openaq import KEY
from air_pipeline_tests.sources.openaq.delhi import T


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
