"""Nights that are killed, starved, cut off or crowded."""

import json
import shutil
import signal
import subprocess
import sys

import duckdb
import pandas as pd
import pytest

from air_pipeline.operation.reign import load_version
from air_pipeline.sources import download, raw_files
from air_pipeline.store.decisions import decisions
from air_pipeline.store.forecasts import all_forecasts
from air_pipeline.training.checkpoints import TrainingState
from air_pipeline_tests.operation import saboteur
from air_pipeline_tests.operation.village import NAME, STATIONS, Village, day, record
from air_pipeline_tests.sources.loopback import Loopback, Reply

AT = day(90)
NIGHT = ("nightly", NAME, "--at", AT.isoformat())


def keepsakes(village):
    files = [f.path(part) for f in all_forecasts(village.home, NAME) for part in ("steps", "days")]
    files += village.root.glob("promotions/*/*.json")
    return {path: path.read_bytes() for path in files}


def check_whole(village, kept):
    assert kept.items() <= keepsakes(village).items()
    for path in village.root.rglob("[!.]*.parquet"):
        pd.read_parquet(path)
    for path in village.root.rglob("[!.]*.json"):
        json.loads(path.read_bytes())
    assert all(len(forecast.read("days")) for forecast in village.forecasts)
    for version in village.roster.versions.values():
        load_version(village.home, NAME, version)
    assert village.roster.champion


def check_one_more_night(village, expected):
    assert [forecast.version for forecast in all_forecasts(village.home, NAME)] == [1, 2]
    assert [decision.champion for decision in decisions(village.home, NAME)] == [1, 2]
    assert village.roster.aliases == {"champion": 2, "challenger": 2}
    assert village.forecasts[-1].read("steps")["pm25"].tolist() == pytest.approx(expected)


@pytest.fixture
def expected(village, tmp_path):
    """A new file has come, and these are the values of a night that nothing disturbs."""
    late = record()[record()["time"] == day(90, 20)]
    village.deliver(late.assign(pm25=late["pm25"] + 5), "revised.csv")
    twin = Village(shutil.copytree(village.root, tmp_path / "twin"))
    twin.night(AT)
    return twin.forecasts[-1].read("steps")["pm25"].tolist()


@pytest.mark.unattended
@pytest.mark.parametrize(("harm", "code"), [("kill", -signal.SIGKILL), ("fill", 1)])
def test_a_night_survives_harm_at_each_of_its_writes(village, expected, harm, code):
    kept, writes = keepsakes(village), []
    command = [sys.executable, "-m", saboteur.__name__, harm, *NIGHT]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, env=village.environment, **pipes) as nights:
        while saboteur.FINISHED not in (line := nights.stdout.readline()):
            assert line.split()[0] == str(code), line
            writes.append(line)
            check_whole(village, kept)
            kept = keepsakes(village)
            print(file=nights.stdin)

    assert line.split()[0] == "0"
    for place in ("raw/", "tables/", "fits/", "MLflow", "promotions/", "forecasts/"):
        assert any(place in write for write in writes), place
    check_one_more_night(village, expected)


def test_two_nights_at_once_while_the_database_is_open_elsewhere(village, expected):
    village.run("sql", "SHOW TABLES")
    with duckdb.connect(village.home.database) as elsewhere:
        nights = [subprocess.Popen(village.command(*NIGHT), env=village.environment) for _ in "ab"]
        assert [night.wait() for night in nights] == [0, 0]
        assert elsewhere.sql("SELECT count(DISTINCT issued) FROM forecasts").fetchall() == [(2,)]
    check_one_more_night(village, expected)


def test_a_corrupt_checkpoint_only_costs_the_training_that_it_held(village, monkeypatch):
    village.configure(models=["lstm"])
    save = TrainingState.save

    def save_and_die(state, path):
        save(state, path)
        path.write_bytes(path.read_bytes()[:-100])
        raise KeyboardInterrupt

    monkeypatch.setattr(TrainingState, "save", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        village.night(AT)
    monkeypatch.setattr(TrainingState, "save", save)
    assert any(village.root.glob("fits/*/*/checkpoint.*"))

    decision = village.night(AT)
    assert (decision["fault"], decision["challenger"]) == ("", 2)
    assert not any(village.root.glob("fits/*/*/checkpoint.*"))


def test_a_download_cut_short_is_never_read_and_the_next_night_finishes_it(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("AIR_PIPELINE_MIRROR", raising=False)
    monkeypatch.setattr(raw_files, "RETRY_GAPS_AFTER_S", 0)
    for name in ("PAUSE_S", "BACKOFF_S"):
        monkeypatch.setattr(download, name, 0)
    local = record().assign(time=record()["time"].dt.tz_convert("Asia/Shanghai"), type="PM2.5")
    keys = [
        local["time"].dt.strftime("%Y%m%d").rename("date"),
        local["time"].dt.hour.rename("hour"),
    ]
    wide = local.pivot_table("pm25", [*keys, "type"], "station")
    server, cuts = Loopback(), {}
    server.answer = lambda r: Reply(
        wide.loc[[r.path[-12:-4]]].to_csv().encode(), cut_at=cuts.get(r.path)
    )
    village = Village.create(tmp_path)

    def night(number):
        span = {"start": day(0).isoformat(), "end": day(number).isoformat()}
        village.configure(
            readings={"source": "china-daily", "url": server.url} | span,
            stations=STATIONS.rename(columns={"station": "id"}).to_dict("records"),
        )
        return village.night(day(number))

    try:
        night(30)
        kept, cuts["/china_sites_20240202.csv"] = keepsakes(village), 90
        night(31)
        check_whole(village, kept)
        cuts.clear()
        night(31)
    finally:
        server.stop()
    assert [forecast.issued for forecast in village.forecasts] == [day(30), day(31, 15), day(31)]
