"""Nights, as decisions and forecasts."""

import pandas as pd
import pytest

from air_pipeline.errors import UserError
from air_pipeline.forecasting.issue import last_common_hour
from air_pipeline.models.ridge import Ridge
from air_pipeline.operation import overrides
from air_pipeline.operation.health import FINDINGS
from air_pipeline.operation.pruning import prune
from air_pipeline.operation.reign import load_version
from air_pipeline.registry.client import client
from air_pipeline.sources.simulation import simulate
from air_pipeline.store.decisions import decisions
from air_pipeline.store.forecasts import all_forecasts
from air_pipeline_tests.operation.village import (
    DAYS,
    NAME,
    START,
    STATIONS,
    USELESS,
    Village,
    day,
    record,
)

QUICK_PLUME = {"plume": {"training": {"steps_per_round": 5}}}


def findings(village, at):
    return {name for name, find in FINDINGS.items() if find(village.known(at))}


def test_planted_equal_worse_and_better_challengers_get_their_verdicts(village):
    equal = village.night(day(81))
    assert (equal["action"], equal["champion"], equal["challenger"]) == ("kept", 1, 2)
    assert "not clearly better" in equal["reason"]

    village.configure(settings=USELESS)
    worse = village.night(day(90))
    assert (worse["action"], worse["champion"]) == ("kept", 1)
    assert village.roster.aliases == {"champion": 1, "challenger": 3}

    village.configure()
    aged = village.night(day(91))
    assert (aged["action"], aged["champion"]) == ("promoted", 4)
    assert "has aged" in aged["reason"]

    overrides.promote(village.home, NAME, 3)
    vetoed = village.night(day(91, 24))  # the training mean lies near this network's threshold
    assert vetoed["challenger_mae"] < vetoed["champion_mae"] and vetoed["action"] == "kept"
    assert "worse on polluted days" in vetoed["reason"]

    village.configure(exceedance_ugm3=150)
    better = village.night(day(92))
    assert (better["previous"], better["champion"]) == (3, 6)
    assert "clearly better" in better["reason"]
    assert [forecast.version for forecast in village.forecasts] == [1, 1, 1, 4, 3, 6]

    version = village.roster.version(6)
    metrics = client(village.home).get_run(version.run_id).data.metrics
    assert metrics["gate/challenger_crps"] == better["challenger_crps"] < better["champion_crps"]
    assert (version.tags["gate.verdict"], version.tags["gate.against"]) == ("promoted", "3")
    assert pd.Timestamp(version.learned_until) == day(92 - 14)


def test_nothing_from_the_time_of_a_night_on_has_any_effect(village, tmp_path):
    rows = record()
    altered = rows.assign(pm25=rows["pm25"].mask(rows["time"] >= day(80), 400 - rows["pm25"] / 2))
    other = Village.create(tmp_path / "other", altered[altered["time"] < day(95)])
    other.night(day(80))

    for part in ("steps", "days"):
        ours, theirs = (v.forecasts[0].read(part).drop(columns="made") for v in (village, other))
        pd.testing.assert_frame_equal(ours, theirs)
    (ours,), (theirs,) = (decisions(v.home, NAME) for v in (village, other))
    assert ours.model_dump(exclude={"made"}) == theirs.model_dump(exclude={"made"})


def test_repeating_a_night_adds_nothing_even_after_a_later_promotion(village):
    assert village.night(day(90))["action"] == "promoted"
    before = all_forecasts(village.home, NAME), decisions(village.home, NAME), village.roster

    for at in (day(90), day(80)):
        village.night(at)
    assert (all_forecasts(village.home, NAME), decisions(village.home, NAME)) == before[:2]
    assert village.roster == before[2]


def test_a_night_before_the_champions_time_leaves_it_alone(village):
    replayed = village.night(day(50))
    assert (replayed["is_replay"], replayed["champion"]) == (True, 2)
    assert village.roster.aliases["champion"] == 1
    assert [forecast.version for forecast in village.forecasts] == [2, 1]


def test_late_readings_add_a_forecast_and_overwrite_none(village):
    (first,) = village.forecasts
    content = first.path("steps").read_bytes()
    late = record()[record()["time"] == day(80, 20)]
    village.deliver(late.assign(pm25=late["pm25"] + 30), "revised.csv")
    village.take_in()
    village.refresh(day(80))

    (revised,) = village.forecasts
    assert revised.read("steps")["pm25"][0] > first.read("steps")["pm25"][0] + 1
    assert first.path("steps").read_bytes() == content
    assert village.known().forecasts("first") == [first]  # the one that is verified


def test_the_champion_forecasts_when_training_fails_and_the_night_can_be_tried_again(village):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Ridge, "fit", lambda *_: 1 / 0)
        assert "ZeroDivisionError" in village.night(day(81))["fault"]
    assert (village.forecasts[-1].issued, village.forecasts[-1].version) == (day(81), 1)
    assert findings(village, day(81)) == {"training"}

    assert village.night(day(81))["challenger"] == 2
    assert findings(village, day(81)) == set()


def test_persistence_stands_in_when_the_first_training_diverges(tmp_path):
    wild = {"lstm": {"training": {"learning_rate": 1e30, "clip_norm": 1e30}}}
    village = Village.create(tmp_path, models=["lstm"], settings=wild)
    assert "diverged" in village.night(day(80))["fault"]
    assert village.forecasts[0].read("steps")["model"][0] == "persistence"

    village.configure()
    village.night(day(81))
    assert village.roster.champion.model == "ridge"


def test_a_damaged_champion_is_refused_and_then_replaced(village):
    arrays = village.home.mlflow / village.roster.champion.folder / "arrays.safetensors"
    arrays.write_bytes(arrays.read_bytes()[:100])
    with pytest.raises(UserError, match="Version 1 of village does not load"):
        village.refresh(day(81))
    village.night(day(80))
    assert village.roster.champion.model == "persistence"
    village.night(day(81))
    assert village.roster.champion.model == "ridge"


def test_stale_readings_give_no_current_forecast(village):
    assert findings(village, day(81)) == set()
    assert findings(village, day(82)) == {"fresh_forecast"}

    village.configure(operation={"stale_after_h": 6})
    village.refresh(day(130, 0))
    assert findings(village, day(130, 12)) == {"fresh_readings", "fresh_forecast"}

    village.night(day(140))
    assert village.refresh(day(140)).facts["stale"]
    assert findings(village, day(140)) == {"fresh_readings", "fresh_forecast"}


def test_stations_come_and_go(tmp_path):
    rows, (leaving, coming, *_) = record(), STATIONS["station"]
    gone = (rows["station"] == leaving) & (rows["time"] > day(20))
    not_yet = (rows["station"] == coming) & (rows["time"] < day(112))
    village = Village.create(
        tmp_path, rows[~gone & ~not_yet], models=["plume"], settings=QUICK_PLUME
    )
    village.night(day(100))
    overrides.promote(village.home, NAME, 1)
    village.refresh(day(115))

    before, after = (forecast.read("steps").set_index("station") for forecast in village.forecasts)
    assert set(before.index) ^ set(after.index) == {leaving, coming}
    assert before.loc[leaving, "newest_reading"].isna().all()
    assert (after.loc[coming, "pm25_q10"] < after.loc[coming, "pm25_q90"]).all()


def test_pinning_and_rolling_back(village):
    overrides.pin(village.home, NAME, True)
    assert "pinned" in village.night(day(90))["reason"]
    assert village.roster.champion.number == 1

    overrides.pin(village.home, NAME, False)
    village.night(day(91))
    overrides.promote(village.home, NAME, 2)
    for expected in (3, 1):
        overrides.roll_back(village.home, NAME)
        assert village.roster.champion.number == expected
    with pytest.raises(UserError, match="no champion before it"):
        overrides.roll_back(village.home, NAME)


def test_the_standing_forecast_follows_the_alias_even_when_mlflow_moves_it(village):
    village.night(day(81))
    for number in (1, 2, 1):
        client(village.home).set_registered_model_alias(NAME, "champion", str(number))
        village.refresh()
        assert village.forecasts[-1].version == number


def test_pruning_spares_champions_forecasts_and_recent_fits(village):
    nights = [village.night(day(number)) for number in (81, 90, 91, 120)]
    assert [night["champion"] for night in nights[:3]] == [1, 3, 3]
    versions, forecasts = village.roster.versions, all_forecasts(village.home, NAME)

    assert prune(village.known(day(120))).facts["fits"] == 1
    assert list(village.roster.versions) == [1, 3, 4, 5]
    assert not (village.home.mlflow / versions[2].folder).exists()
    assert not (village.home.fits(NAME) / versions[2].fit).exists()
    assert all_forecasts(village.home, NAME) == forecasts
    for version in village.roster.versions.values():
        assert load_version(village.home, NAME, version).context.stations


def test_too_short_a_record_is_refused_with_what_it_needs(tmp_path):
    with pytest.raises(UserError, match="span 5 days, and a night needs at least 9"):
        Village.create(tmp_path).night(day(5, 0))


def test_a_champion_whose_stations_have_all_stopped_is_replaced(village):
    rows = record()
    renamed = rows[rows["time"] >= day(60)].assign(station=lambda r: "new-" + r["station"])
    village.deliver(renamed, "renamed.csv")
    stations = STATIONS.assign(id="new-" + STATIONS["station"]).drop(columns="station")
    village.configure(stations=stations.to_dict("records"))

    assert village.night(day(100))["action"] == "promoted"
    assert set(village.forecasts[-1].read("steps")["station"]) == set(stations["id"])


def test_an_outage_over_the_validation_week_does_not_stop_a_first_night(tmp_path):
    rows = record()
    village = Village.create(tmp_path, rows[~rows["time"].between(day(58), day(68))])
    assert village.night(day(80))["fault"] == ""


@pytest.mark.parametrize(
    ("behind_h", "expected_h"),
    [
        ([0, 1, 1, 1], 1),
        ([0, 0, 1, 1], 0),
        ([0, 9, 9, 9], 9),
        ([0, 0, 9, 9, 9], 0),
        ([0, 99, 99, 99], 0),
    ],
)
def test_a_forecast_waits_for_most_stations_but_not_for_long(behind_h, expected_h):
    last = pd.Series([day(9, -hours) for hours in behind_h])
    assert last_common_hour(last) == day(9, -expected_h)


def test_a_reading_dated_in_the_future_waits_for_its_time(tmp_path):
    now, rows = pd.Timestamp.now("UTC").floor("D"), record()
    rows = rows[rows["station"] == rows["station"].iloc[0]]
    rows = rows.assign(time=rows["time"] + (now - day(130, 0)))
    village = Village.create(
        tmp_path, pd.concat([rows, rows.tail(1).assign(time=now + pd.Timedelta(hours=40))])
    )
    village.take_in()
    assert village.known().last_hour == rows["time"].max()


def test_a_forecast_uses_weather_that_arrived_after_its_readings_ended(tmp_path):
    weather = simulate(STATIONS, START, day(DAYS, 0), seed=3).weather
    future = weather[weather["time"].between(day(80), day(83))]
    village = Village.create(
        tmp_path,
        record()[record()["time"] < day(80)],
        models=["plume"],
        settings=QUICK_PLUME,
        weather={"source": "weather-files", "paths": ["weather.csv"]},
    )
    rows = pd.concat([weather[weather["time"] < day(80)], future.assign(issued=day(80, 22))])
    rows.to_csv(tmp_path / "weather.csv", index=False)

    village.night(day(80, 22))
    assert not village.forecasts[-1].read("steps")["has_weather"].any()
    village.refresh(day(80, 23))
    (forecast,) = village.forecasts
    assert forecast.issued == day(80)
    assert forecast.read("steps")["has_weather"].all()
