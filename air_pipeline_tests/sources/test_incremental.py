"""Only what changed is read, and the tables are those of a home that reads everything."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from air_pipeline.errors import UserError
from air_pipeline.files.cache import CACHE
from air_pipeline.networks.schema import Network
from air_pipeline.steps.fetch import fetch_sources
from air_pipeline.steps.tables import build_readings, build_stations, build_weather
from air_pipeline.store.home import Home
from air_pipeline.store.tables import read_table
from air_pipeline_tests.files.reading import write
from air_pipeline_tests.sources.fake_open_meteo import FakeOpenMeteo
from air_pipeline_tests.sources.fake_openaq import KEY, FakeOpenAq
from air_pipeline_tests.sources.loopback import Reply

RAW = (".csv", ".gz", ".zip")
STATION = {"id": "A", "latitude": 40, "longitude": 116}
watchers = []


def note_reading(event, arguments):
    """An audit hook, which cannot be removed. Every reader of raw text opens it through Python."""
    if event == "open" and watchers and not isinstance(arguments[0], int):
        path, _, flags = arguments
        name = (path := Path(os.fsdecode(path))).name
        is_reply = name.endswith(".json") and name[-6:-5].isdigit()
        if (name.endswith(RAW) or is_reply) and not flags & (os.O_WRONLY | os.O_RDWR):
            watchers[-1].append(path)


sys.addaudithook(note_reading)


def build(home, network):
    for step in (build_stations, build_readings, build_weather):
        step(home, network)


def take_in(home, network):
    """The names of the raw files that a run opens."""
    watchers.append(opened := [])
    try:
        fetch_sources(home, network)
        build(home, network)
    finally:
        watchers.pop()
    return {path.name for path in opened if path.is_relative_to(home.root.parent)}


def assert_as_from_scratch(home, network):
    """Compare with a copy of the home that has only the raw files."""
    fresh = Home(home.root.with_name("fresh"))
    shutil.rmtree(fresh.root, ignore_errors=True)
    shutil.copytree(home.root, fresh.root, ignore=shutil.ignore_patterns(CACHE, ".stations.json"))
    shutil.rmtree(fresh.root / "tables")
    build(fresh, network)
    for path in (home.root / "tables" / network.name).iterdir():
        ours, theirs = (read_table(h, network.name, path.stem) for h in (home, fresh))
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def pm25(home, network):
    return read_table(home, network.name, "readings")["pm25"].dropna().tolist()


@pytest.fixture
def own(tmp_path):
    write(tmp_path / "list.csv", "station,latitude,longitude\nA,40,116\nB,40.1,116\n")
    paths = {"paths": str(tmp_path / "days"), "stations": str(tmp_path / "list.csv")}
    return Network(name="own", timezone="Europe/Berlin", readings={"source": "files"} | paths)


def write_day(network, day, values, station="A"):
    """The times of writing differ, however coarse the file system's clock."""
    lines = [f"{station},{day}/03/2024 {hour}:00,{v}" for hour, v in enumerate(values, start=5)]
    path = Path(network.readings.paths[0], f"{day}.csv")
    written = path.stat().st_mtime + 1 if path.exists() else 1.7e9
    write(path, "\n".join(["station,time,pm25", *lines, ""]))
    os.utime(path, (written, written))


def test_only_the_users_new_or_changed_file_is_opened(own, empty_home):
    for day in (13, 14, 15):
        write_day(own, day, [day, 1])
    assert take_in(empty_home, own) == {"list.csv", "13.csv", "14.csv", "15.csv"}
    assert take_in(empty_home, own) == set()

    write_day(own, 2, [2, 1])  # only the others show that its day comes first
    assert take_in(empty_home, own) == {"2.csv"}
    write_day(own, 14, [99, 1, 5])
    assert take_in(empty_home, own) == {"14.csv"}

    assert pm25(empty_home, own) == [2, 1, 13, 1, 99, 1, 5, 15, 1]
    assert read_table(empty_home, "own", "readings")["time"][0] == pd.Timestamp("2024-03-02 04:00Z")
    assert len(list(empty_home.raw("own").rglob("*.parquet"))) == 5


def test_a_file_that_was_only_touched_is_compared_once(own, empty_home):
    write_day(own, 13, [1, 2])
    take_in(empty_home, own)
    write_day(own, 13, [1, 2])
    assert fetch_sources(empty_home, own).reused
    assert take_in(empty_home, own) == set()


def test_a_refused_file_leaves_nothing_for_its_successor_to_inherit(own, empty_home):
    write_day(own, 13, [1, 2])
    take_in(empty_home, own)
    write_day(own, 14, [3, 4], station="C")
    with pytest.raises(UserError, match="'C' has no coordinates"):
        take_in(empty_home, own)
    write_day(own, 14, [5, 6])
    take_in(empty_home, own)
    assert pm25(empty_home, own) == [1, 2, 5, 6]


def test_a_moved_home_reads_nothing_again_and_a_damaged_cache_is_made_anew(own, empty_home):
    write_day(own, 13, [1, 2])
    take_in(empty_home, own)
    moved = Home(empty_home.root.rename(empty_home.root.with_name("moved")))
    write_day(own, 14, [3, 4])
    assert take_in(moved, own) == {"14.csv"}

    for path in moved.raw("own").rglob("*.parquet"):
        path.write_bytes(path.read_bytes()[:-20])
    write_day(own, 15, [5, 6])
    assert len(take_in(moved, own)) == 4
    assert pm25(moved, own) == [1, 2, 3, 4, 5, 6]


def test_a_changed_layout_is_applied_to_files_already_parsed(own, empty_home):
    write_day(own, 13, [1, 2])
    take_in(empty_home, own)
    keys = own.model_dump()
    keys["readings"]["layout"] = {"units": {"pm25": "mg/m3"}}
    take_in(empty_home, Network.model_validate(keys))
    assert pm25(empty_home, own) == [1000, 2000]


@pytest.mark.parametrize("seed", range(2))
def test_any_changes_to_the_users_files_give_the_tables_of_a_fresh_home(own, empty_home, seed):
    random = np.random.default_rng(seed)
    write_day(own, 13, [1, 2])
    wide = "date,hour,type,A,B\n20240320,1,PM2.5,1,2\n20240320,1,NO2,,4\n20240320,2,PM2.5,5,6\n"
    write(Path(own.readings.paths[0], "wide.csv"), wide)
    for _ in range(4):
        for day in random.choice([2, 3, 14, 31], 2, replace=False):
            values = [7, *random.choice(["", "-999", "8", "9.5", "<2"], random.integers(1, 5))]
            write_day(own, day, values, station=random.choice(["A", "a", "B"]))
        take_in(empty_home, own)
        assert_as_from_scratch(empty_home, own)


@pytest.fixture
def days(server):
    """The archive's files, by day of March 2025, each with a value an hour."""
    days = {}

    def answer(request):
        day = int(request.path[-6:-4])
        lines = [f"202503{day:02},{h},PM2.5,{v}" for h, v in enumerate(days.get(day, []))]
        return Reply("\n".join(["date,hour,type,A", *lines]).encode(), 200 if lines else 404)

    server.answer = answer
    return days


@pytest.fixture
def china(server, clock):
    span = {"start": "2025-03-06T00:00:00+08:00", "end": "2025-03-31T00:00:00+08:00"}
    readings = {"source": "china-daily", "url": server.url} | span
    return Network(name="town", timezone="Asia/Shanghai", stations=[STATION], readings=readings)


def test_a_daily_file_is_fetched_until_it_has_settled(china, days, server, clock, empty_home):
    def opened_after(**span):
        clock.advance(**span)
        server.requests.clear()
        return {int(name[-6:-4]) for name in take_in(empty_home, china)}

    days |= {day: [day] for day in range(6, 11)}
    assert opened_after(hours=0) == {6, 7, 8, 9, 10}
    assert read_table(empty_home, "town", "readings")["time"].max() < clock.now

    days |= {10: [20, 21], 11: [11]}
    assert opened_after(days=1) == {9, 10, 11}
    del days[11]
    assert opened_after(hours=1) == {10}
    assert [request.path[-6:-4] for request in server.requests] == ["10", "11"]
    assert pm25(empty_home, china) == [6, 7, 8, 9, 20, 21, 11]


@pytest.mark.parametrize("seed", range(2))
def test_any_changes_to_the_daily_files_give_the_tables_of_a_fresh_home(
    china, days, clock, empty_home, seed
):
    random = np.random.default_rng(seed)
    clock.advance(days=40)
    days |= {day: [day, 1] for day in range(6, 32)}
    take_in(empty_home, china)
    paths = sorted(empty_home.raw("town").rglob("*.csv"))
    for _ in range(3):
        changed = random.choice(paths, 2, replace=False)
        for path in changed:
            date, value = path.stem[-8:], random.choice(["5", "x", "-999", "1,2"])
            path.write_text(f"{path.read_text()}\n{date},{random.integers(3)},PM2.5,{value}")
        assert take_in(empty_home, china) == {path.name for path in changed}
        assert_as_from_scratch(empty_home, china)


@pytest.mark.parametrize("seed", range(2))
def test_live_feeds_open_only_their_new_files_and_give_the_tables_of_a_fresh_home(
    serve, clock, empty_home, monkeypatch, seed
):
    monkeypatch.setenv("OPENAQ_API_KEY", KEY)
    random = np.random.default_rng(seed)
    openaq, meteo = FakeOpenAq(serve(), serve(), clock), FakeOpenMeteo(serve(), clock)
    openaq.site(1)
    urls = {"url": f"{openaq.api.url}/v3", "archive_url": openaq.bucket.url}
    network = Network(
        name="delhi",
        timezone="UTC",
        readings={"source": "openaq", "bbox": [77, 28, 78, 29], "start": "2025-03-07"} | urls,
        weather={"source": "open-meteo", "url": meteo.server.url},
    )
    for hours in random.permutation([1, 1, 1, 22, 30]):
        clock.advance(hours=hours)
        first = clock.now.floor("h") - pd.Timedelta(hours=3)
        openaq.report(10, first, *random.choice([10, 10, 20, -999], 4).tolist())
        openaq.sensors[10].flagged ^= {first}
        # Written before the last reply, but listed only later.
        written = f"{clock.now - pd.Timedelta(minutes=90):%Y-%m-%dT%H:%M:%SZ}"
        openaq.publish(1, f"{first:%Y%m%d}", [(10, first.isoformat(), "pm25", "µg/m³", 7)], written)
        meteo.live = int(random.integers(20, 22))

        before = set(empty_home.root.rglob("*"))
        opened = take_in(empty_home, network)
        new = {path.name for path in set(empty_home.root.rglob("*")) - before}
        assert set() < opened <= new
    assert_as_from_scratch(empty_home, network)
