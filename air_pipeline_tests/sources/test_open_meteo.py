import json
import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from air_pipeline.errors import UserError
from air_pipeline.graphs.distances import distance_km
from air_pipeline.networks.catalog import BUILT_IN, load_network
from air_pipeline.networks.schema import Network
from air_pipeline.sources import download
from air_pipeline.sources.base import Extent
from air_pipeline.sources.catalog import open_source
from air_pipeline.sources.open_meteo import client, feeds
from air_pipeline.sources.open_meteo.cells import Batch, batches, cover
from air_pipeline.sources.open_meteo.replies import read_reply
from air_pipeline_tests.sources.loopback import Reply

HOUR = pd.Timedelta(hours=1)
STATIONS = [[28.51, 77.2], [28.52, 77.21], [28.8, 77.0]]
KEY = "meteo-test-key"


def utc(text):
    return pd.Timestamp(text, tz="UTC")


@pytest.fixture
def make(meteo, clock, tmp_path):
    def make(stations=STATIONS, first="2025-03-01", last=None, **keys):
        weather = {"source": "open-meteo", "url": meteo.server.url} | keys
        network = Network(
            name="town", timezone="UTC", readings={"source": "simulated"}, weather=weather
        )
        return replace(
            open_source(network.weather, network, tmp_path),
            to_cover=lambda: Extent(stations, utc(first), utc(last) if last else clock.now),
        )

    return make


def fetched(source):
    assert source.fetch(None) == []
    return source.weather()


def at_one_place(rows):
    return rows[rows["location"] == "28.50,77.25"]


def history(rows):
    return at_one_place(rows[rows["issued"].isna()]).set_index("time")


def test_history_runs_from_the_first_reading_to_the_present_hour(make):
    rows = history(fetched(make()))

    assert rows.index.equals(pd.date_range(utc("2025-03-01"), utc("2025-03-10 09:00"), freq="h"))
    assert set(rows.loc[: utc("2025-03-08 23:00"), "temperature"]) == {10}
    assert set(rows.loc[utc("2025-03-09") :, "temperature"]) == {20}
    constant = rows[["pressure", "wind_speed", "wind_direction", "boundary_layer_height"]]
    assert constant.drop_duplicates().values.tolist() == [[990, 2, 270, 800]]


def test_every_kind_has_one_model_the_same_places_and_rain_by_its_starting_hour(make, meteo):
    rows = fetched(make(cams=True))

    places = rows[["provider", "location", "latitude", "longitude", "humidity"]].drop_duplicates()
    assert places.sort_values("location").values.tolist() == [
        ["open-meteo/ecmwf_ifs", "28.50,77.25", 28.5, 77.25, 28.5],
        ["open-meteo/ecmwf_ifs", "28.75,77.00", 28.75, 77.0, 28.75],
    ]
    assert {r.query["models"] for r in meteo.server.requests if "air" not in r.path} == {
        "ecmwf_ifs"
    }
    rows = rows[rows["time"] < rows["time"].max()]
    assert (rows["precipitation"] == (rows["time"].dt.hour + 1) % 24).all()
    assert not rows.duplicated(["location", "time", "issued"]).any()


def test_previous_runs_count_as_issued_well_after_their_run_and_reach_the_horizon(make):
    rows = at_one_place(fetched(make())).query("temperature > 30")

    lead_h = (rows["time"] - rows["issued"]) / HOUR
    assert lead_h.groupby(rows["temperature"]).unique().map(list).to_dict() == {
        31: [12],
        32: [36],
        33: [60],
        34: [84],
    }
    assert rows["time"].agg(["min", "max"]).tolist() == [utc("2025-03-01"), utc("2025-03-09 23:00")]
    assert rows["boundary_layer_height"].isna().all()


def test_live_forecasts_are_archived_once_an_hour_and_never_change(make, meteo, clock):
    source = make(previous_runs=False)
    clock.advance(milliseconds=300)
    first = fetched(source).dropna(subset="issued")
    assert set(first["issued"]) == {utc("2025-03-10 09:10:01")}
    assert first["time"].min() == utc("2025-03-10 09:00")
    assert first["time"].max() >= clock.now + (72 + 24) * HOUR

    requests = len(meteo.server.requests)
    clock.advance(minutes=45)
    source.fetch(None)
    assert len(meteo.server.requests) == requests

    clock.advance(minutes=10)
    meteo.live = 21
    later = fetched(source).dropna(subset="issued")
    assert len(meteo.server.requests) == requests + 1
    assert later["issued"].nunique() == 2
    pd.testing.assert_frame_equal(
        later.iloc[: len(first)].reset_index(drop=True), first.reset_index(drop=True)
    )


def test_a_reply_that_repeats_the_forecast_before_is_no_new_issue(make, meteo, clock):
    source = make(previous_runs=False)
    for temperature in (20, 20, 21, 21, 20):
        meteo.live = temperature
        rows = fetched(source)
        clock.advance(hours=1)
    issues = rows.groupby("issued")["temperature"].first()
    assert dict(zip(issues.index.hour, issues, strict=True)) == {9: 20, 11: 21, 13: 20}
    assert history(rows).index.max() == utc("2025-03-10 13:00")


def test_a_later_fetch_asks_only_for_the_new_days(make, meteo, clock):
    source = make()
    source.fetch(None)
    clock.advance(days=5)

    rows = history(fetched(source))

    assert meteo.asked("history")[-1].query["start_date"] == "2025-03-09"
    assert meteo.asked("previous")[-1].query["start_date"] == "2025-03-10"
    assert rows.index.equals(pd.date_range(utc("2025-03-01"), clock.now, freq="h"))


def test_previous_runs_do_not_displace_the_forecast_that_was_really_had(make, clock):
    source = make()
    source.fetch(None)
    clock.advance(days=5)
    rows = at_one_place(fetched(source))

    def best(time, by):
        known = rows[(rows["time"] == utc(time)) & (rows["issued"] <= utc(by))]
        return known.sort_values("issued")["temperature"].iloc[-1]

    assert best("2025-03-11 06:00", by="2025-03-10 09:00") == 32
    assert best("2025-03-11 06:00", by="2025-03-10 23:00") == 20
    assert best("2025-03-13 06:00", by="2025-03-12 23:00") == 31


def test_days_that_the_archive_lacks_so_far_are_asked_for_again(make, meteo):
    meteo.archive_lag = pd.Timedelta(days=5)
    source = make(previous_runs=False)
    source.fetch(None)
    assert [gap.reason for gap in source.fetch(None)] == ["nothing yet from 2025-03-05 on"]

    meteo.archive_lag = pd.Timedelta(0)
    rows = history(fetched(source))
    assert rows.loc[: utc("2025-03-08 23:00"), "temperature"].tolist() == [10] * 8 * 24


def test_a_past_end_is_frozen(make, meteo, clock):
    source = make(start="2016-12-30T00:00:00Z", end="2017-01-03T05:00:00Z", cams=True)
    rows = fetched(source)
    clock.advance(days=3)
    source.fetch(None)

    assert [request.path for request in meteo.server.requests] == ["/v1/archive"]
    assert rows["issued"].isna().all()
    assert rows["time"].agg(["min", "max"]).tolist() == [utc("2017-01-01"), utc("2017-01-03 05:00")]
    assert load_network("beijing", BUILT_IN).weather.end < clock.now


def test_history_is_not_fetched_for_the_years_since_readings_stopped(make, meteo):
    make(first="2018-01-01", last="2018-01-10").fetch(None)
    assert [request.query["end_date"] for request in meteo.asked("history")] == ["2018-02-10"]
    assert len(meteo.asked("live")) == 1


def test_cams_joins_history_and_live_forecasts_when_asked_for(make, meteo):
    assert fetched(make(model="gfs_global"))["cams_pm25"].isna().all()
    assert not meteo.asked("cams")

    rows = fetched(make(cams=True))
    assert set(rows.query("temperature < 30")["cams_pm25"]) == {55}
    assert rows.query("temperature > 30")["cams_pm25"].isna().all()


def test_a_forecast_is_kept_when_cams_fails(make, meteo):
    meteo.server.script("air-quality", *[Reply(status=502)] * 5)
    source = make(cams=True)
    assert [gap.file for gap in source.fetch(None)] == ["Open-Meteo cams forecast"]
    assert (source.weather().dropna(subset="issued")["temperature"] == 20).any()


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([Reply(status=503)] * 5, "HTTP 503"),
        ([Reply(status=408)] * 5, "HTTP 408"),
        ([Reply({"error": True, "reason": "No such model"}, 400)], "HTTP 400: No such model"),
        ([Reply(b"<html>Maintenance</html>")], "not Open-Meteo's JSON"),
        ([Reply(b"")], "not Open-Meteo's JSON"),
        ([Reply([{"hourly": {}}] * 2, cut_at=9)] * 5, "cut short"),
        ([Reply([{"utc_offset_seconds": 0, "hourly": {"time": []}}] * 2)], "no values"),
    ],
)
def test_a_bad_forecast_reply_is_a_gap_and_is_not_archived(make, meteo, replies, reason):
    source = make(previous_runs=False)
    meteo.server.script("forecast", *replies)

    [gap] = source.fetch(None)

    assert reason in gap.reason
    assert set(source.weather()["temperature"]) == {10}
    assert set(fetched(source)["temperature"]) == {10, 20}


def test_nothing_more_is_asked_after_a_second_429(make, meteo):
    meteo.server.script("archive", *[Reply({"error": True, "reason": "Daily limit"}, 429)] * 2)
    [gap] = make().fetch(None)
    assert "too many requests" in gap.reason
    assert not meteo.asked("previous")


def test_a_backfill_stays_within_a_days_calls_and_continues(make, meteo, clock, monkeypatch):
    monkeypatch.setattr(client, "PAST_CALLS_PER_DAY", 20)
    monkeypatch.setattr("air_pipeline.sources.open_meteo.past.CALLS_PER_REQUEST", 8)
    source = make(first="2024-09-01", previous_runs=False)

    [gap] = source.fetch(None)
    source.fetch(None)

    assert "later days" in gap.reason
    assert 10 < meteo.calls <= 20 + 2
    assert history(source.weather()).index.min() > utc("2024-10-01")
    clock.advance(hours=25)
    assert history(fetched(source)).index.equals(
        pd.date_range(utc("2024-09-01"), clock.now, freq="h")
    )


def test_the_pace_and_the_caps_fit_the_free_tier():
    calls_a_minute = 60 / (client.PAUSES_PER_CALL * download.PAUSE_S) + client.CALLS_PER_REQUEST
    live = sum(feed.calls(client.FREE_CELLS, 7) for feed in (feeds.forecast(""), feeds.CAMS))
    assert calls_a_minute < 600
    assert client.PAST_CALLS_PER_DAY + live < 5000
    assert 31 * (client.PAST_CALLS_PER_DAY + 24 * live) < 300_000


def test_requests_are_paced_by_their_calls(make, meteo, monkeypatch):
    monkeypatch.setattr(download, "PAUSE_S", 0.25)
    make(previous_runs=False).fetch(None)
    live, past = meteo.server.requests
    assert past.at - live.at >= 2 * client.PAUSES_PER_CALL * 0.25


def test_a_new_station_adds_a_cell_and_moves_none(make, meteo):
    before = fetched(make(previous_runs=False))
    meteo.server.requests.clear()

    after = fetched(make([*STATIONS, [-0.01, 78]], previous_runs=False))

    assert {request.query["latitude"] for request in meteo.server.requests} == {"0.0"}
    pd.testing.assert_frame_equal(after[after["location"] != "0.00,78.00"], before)


def test_a_cap_spreads_the_cells_over_a_large_network(tmp_path):
    stations = np.random.default_rng(0).uniform([25, 105], [35, 115], (1500, 2))
    cover(tmp_path, stations, 60)
    cover(tmp_path, stations, 60)

    assert [len(batch.cells) for batch in batches(tmp_path)] == [50, 10]
    cells = np.concatenate([batch.cells for batch in batches(tmp_path)])
    assert distance_km(stations[:, None], cells).min(axis=1).max() < 150


def test_a_reply_in_local_time_is_read_as_utc(tmp_path):
    hourly = {"time": ["2023-01-01T08:00"], "pm2_5": [12.5]}
    content = json.dumps({"utc_offset_seconds": 28800, "hourly": hourly}).encode()
    rows = read_reply(content, Batch(tmp_path, np.array([[40.0, 116.5]])))
    assert rows.values.tolist() == [["40.00,116.50", utc("2023-01-01"), 12.5]]


def test_a_paid_key_is_sent_and_shown_nowhere(make, meteo, monkeypatch, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("OPEN_METEO_API_KEY", KEY)
    monkeypatch.setattr(client, "PAST_CALLS_PER_DAY", 0)
    meteo.server.script("forecast", Reply({"error": True, "reason": f"{KEY} is invalid"}, 401))

    [gap] = make().fetch(None)

    assert gap.reason == "HTTP 401: … is invalid; check OPEN_METEO_API_KEY"
    assert {request.query["apikey"] for request in meteo.server.requests} == {KEY}
    assert "GET /v1/archive" in caplog.text
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert KEY not in str([caplog.text, files, list(tmp_path.rglob("*"))])


def test_a_paid_key_chooses_the_customer_hosts(monkeypatch, tmp_path):
    monkeypatch.delenv("OPEN_METEO_API_KEY", raising=False)
    feed = feeds.history("era5")
    assert client.Client(None, tmp_path).address(feed).startswith("https://archive-api.open-meteo.")
    monkeypatch.setenv("OPEN_METEO_API_KEY", KEY)
    assert client.Client(None, tmp_path).address(feed).startswith("https://customer-archive-api.")


def test_more_cells_than_the_free_tier_allows_need_a_key(make, meteo):
    with pytest.raises(UserError, match="Lower max_cells, or set OPEN_METEO_API_KEY"):
        make(max_cells=101).fetch(None)
    assert not meteo.server.requests
