import pandas as pd
import pytest

from air_pipeline.networks.schema import Network
from air_pipeline.sources.china_daily import ChinaDaily
from air_pipeline.steps.fetch import arrival_mark, fetch_sources, fetched_source
from air_pipeline.steps.tables import build_weather
from air_pipeline.store.tables import read_table
from air_pipeline_tests.sources.fake_open_meteo import FakeOpenMeteo
from air_pipeline_tests.sources.fake_openaq import KEY, FakeOpenAq
from air_pipeline_tests.sources.loopback import Reply


@pytest.fixture
def meteo(serve, clock):
    return FakeOpenMeteo(serve(), clock)


@pytest.fixture
def network(server, meteo):
    """Two hours of readings from daily files, with Open-Meteo's weather."""
    server.answer = lambda request: Reply(b"date,hour,type,A\n20250305,9,PM2.5,40\n")
    span = {"start": "2025-03-05T01:00:00Z", "end": "2025-03-05T02:00:00Z"}
    return Network(
        name="town",
        timezone="Asia/Shanghai",
        stations=[{"id": "A", "latitude": 40, "longitude": 116}],
        readings={"source": "china-daily", "url": server.url} | span,
        weather={"source": "open-meteo", "url": meteo.server.url},
    )


def weather_of(home, network):
    gaps = fetch_sources(home, network).facts["gaps"]
    build_weather(home, network)
    return read_table(home, network.name, "weather"), gaps


def test_weather_follows_the_stations_and_span_of_a_live_source(
    serve, clock, meteo, empty_home, monkeypatch
):
    monkeypatch.setenv("OPENAQ_API_KEY", KEY)
    openaq = FakeOpenAq(serve(), serve(), clock)
    openaq.site(1)
    urls = {"url": f"{openaq.api.url}/v3", "archive_url": openaq.bucket.url}
    network = Network(
        name="delhi",
        timezone="Asia/Kolkata",
        readings={"source": "openaq", "bbox": [77, 28, 78, 29], "start": "2025-03-04"} | urls,
        weather={"source": "open-meteo", "url": meteo.server.url},
    )

    rows, gaps = weather_of(empty_home, network)

    assert (set(rows["location"]), gaps) == ({"28.50,77.25"}, [])
    times = pd.DatetimeIndex(rows.loc[rows["issued"].isna(), "time"])
    assert times.equals(pd.date_range("2025-03-04 00:00Z", clock.now, freq="h"))


def test_unchanged_readings_are_not_read_again_for_their_span(network, empty_home, monkeypatch):
    rows, _ = weather_of(empty_home, network)
    assert rows["time"].min() == pd.Timestamp("2025-03-05 00:00Z")
    monkeypatch.setattr(ChinaDaily, "readings", lambda self: pytest.fail("read again"))
    assert fetch_sources(empty_home, network).reused


def test_a_weather_feed_that_is_dead_from_the_start_gives_an_empty_table(
    network, meteo, empty_home
):
    meteo.server.stop()
    rows, gaps = weather_of(empty_home, network)
    assert rows.empty
    assert all("cannot be reached" in gap["reason"] for gap in gaps)
    assert len(gaps) == 3


def test_a_weather_feed_that_dies_leaves_what_was_fetched(network, meteo, clock, empty_home):
    before, _ = weather_of(empty_home, network)
    meteo.server.stop()
    clock.advance(days=1)
    after, gaps = weather_of(empty_home, network)
    pd.testing.assert_frame_equal(after, before)
    assert gaps[0]["file"] == "Open-Meteo forecast"


def test_a_mistake_in_the_weather_source_is_a_gap(network, empty_home, monkeypatch):
    monkeypatch.setenv("OPEN_METEO_API_KEY", "two words")
    rows, [gap] = weather_of(empty_home, network)
    assert rows.empty
    assert "OPEN_METEO_API_KEY" in gap["reason"]


def test_a_mirrors_stand_in_is_still_read_once_the_mirror_is_unset(
    network, server, empty_home, tmp_path, monkeypatch
):
    (tmp_path / "town").mkdir()
    pd.DataFrame({"station": ["A"], "pm25": [7.0]}).to_parquet(tmp_path / "town" / "tidy.parquet")
    mirror = {"readings": {"source": "mirror-table", "file": "tidy.parquet"}}
    network = Network.model_validate(network.model_dump() | {"weather": None, "mirror": mirror})
    monkeypatch.setenv("AIR_PIPELINE_MIRROR", str(tmp_path))
    fetch_sources(empty_home, network)
    monkeypatch.delenv("AIR_PIPELINE_MIRROR")

    assert fetched_source(empty_home, network, "readings").readings()["pm25"].tolist() == [7]
    assert not server.requests


def test_the_arrival_mark_follows_the_hour_until_the_span_is_over(network, clock, empty_home):
    def mark(**later):
        clock.advance(**later)
        return arrival_mark(empty_home, network)

    assert mark(minutes=0) == mark(minutes=10) != mark(hours=1)
    assert mark(days=10) == mark(days=10)
    assert not empty_home.raw("town").exists()


def test_the_arrival_mark_follows_the_users_files(empty_home, tmp_path):
    folder = tmp_path / "days"
    network = Network(
        name="own", timezone="UTC", readings={"source": "files", "paths": str(folder)}
    )
    folder.mkdir()
    marks = [arrival_mark(empty_home, network)]
    for name, text in [("1.csv", "a"), ("2.csv", "a"), ("1.csv", "ab"), ("photo.jpg", "a")]:
        (folder / name).write_text(text)
        marks.append(arrival_mark(empty_home, network))
    assert len(set(marks)) == 4
    assert marks[-1] == marks[-2]
