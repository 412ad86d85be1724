"""The built-in networks on the published data, against its independent answer keys."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from air_pipeline_tests.project import Project

pytestmark = pytest.mark.real_data
KEYS = ["station", "time"]


def exported(project, network, table, *options):
    file = project.root / f"{table}.parquet"
    project.run("export", network, table, *options, "--output", file)
    return pd.read_parquet(file)


@pytest.mark.parametrize("network", ["beijing", "beijing-uci"])
def test_readings_match_the_reference_but_for_a_few_flagged_values(mirror, tmp_path, network):
    project = Project(tmp_path, mirror)
    project.run("run", network, "--models", "persistence")
    reference = pd.read_parquet(mirror / network / "reference_readings.parquet")
    reference = reference[reference["time"] < "2018-05-31"].set_index(KEYS)  # the declared span
    ours = exported(project, network, "readings").set_index(KEYS)
    removed = exported(project, network, "removed").set_index(KEYS)

    assert ours.index.sort_values().equals(reference.index.sort_values())
    for pollutant, expected in reference.items():
        flagged = removed.loc[removed["pollutant"] == pollutant, "value"]
        restored = ours[pollutant].fillna(flagged).reindex(reference.index)
        np.testing.assert_allclose(restored, expected)
        assert len(flagged) < 0.005 * expected.count()
    assert ours["pm25"].max() >= 999  # dust storms and fireworks


def test_stff_and_plume_keep_their_skill_on_beijing(mirror, tmp_path):
    project = Project(tmp_path, mirror)
    project.run("run", "beijing")
    reference = pd.read_parquet(mirror / "beijing/reference_readings.parquet")
    truth = reference.groupby(["station", reference["time"].dt.floor("3h")])["pm25"].mean()
    backtest = partial(exported, project, "beijing", "backtest", "--model")

    def mae(rows):
        assert rows["issued"].nunique() == 801
        rows = rows.join(truth.rename("observed"), on=KEYS)
        error = (rows["pm25"] - rows["observed"]).abs()
        return [error[rows["lead_h"] <= hours].mean() for hours in (24, 72)]

    stff = mae(backtest("stff"))
    reported = pd.read_csv(tmp_path / "reports/beijing/evaluation/scores.csv")
    reported = reported.query("label == 'stff' and hours != 48")["mae"].tolist()
    assert stff == pytest.approx(reported, rel=0.01)
    assert (np.array(stff) <= [36.0, 43.0]).all()
    assert mae(backtest("plume", "--weather", "degraded"))[1] < 0.75 * stff[1]
    assert 0 < backtest("plume", "--weather", "issued")["has_weather"].mean() < 0.2


def test_msdgnn_runs_on_the_46_days_of_chang_zhu_tan(mirror, tmp_path):
    project = Project(tmp_path, mirror)
    project.run("run", "chang-zhu-tan", "--models", "msdgnn", "--budget", "quick")
    rows = exported(project, "chang-zhu-tan", "backtest", "--model", "msdgnn")
    assert (rows["station"].nunique(), rows["pm25"].notna().all()) == (24, True)


def test_nights_of_beijing_are_replayed_and_verified(mirror, tmp_path):
    project = Project(tmp_path, mirror)
    for day in ("2017-11-01", "2017-11-09", "2017-11-09"):
        project.run("nightly", "beijing", "--at", f"{day}T21:00", "--budget", "quick")

    forecasts = project.sql("SELECT issued, count(*) AS n FROM forecasts GROUP BY ALL")
    assert forecasts["n"].tolist() == [35 * 24] * 2
    assert len(exported(project, "beijing", "promotions")) == 2
    assert exported(project, "beijing", "verification")["lead_h"].max() == 72
