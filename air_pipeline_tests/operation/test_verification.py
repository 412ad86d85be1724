import numpy as np
import pandas as pd
import pytest

from air_pipeline.evaluation.verification import Verification
from air_pipeline.operation.health import lost_skill
from air_pipeline.store.stamps import Stamp
from air_pipeline_tests.operation.village import NAME, day, record

HOUR = pd.Timedelta(hours=1)


def test_the_scores_equal_a_plain_recount_of_what_had_arrived(village):
    for at in (day(81), day(82, 0), day(82, 9), day(83, 22)):
        village.refresh(at)
    verification = Verification.load(village.home, NAME)

    rows = record()[record()["time"] < day(83)]
    truth = rows.groupby(["station", rows["time"].dt.floor("3h")])["pm25"].mean().rename("observed")
    steps = pd.concat(forecast.read("steps") for forecast in village.forecasts)
    steps = steps.join(truth, on=["station", "time"], how="inner")
    latest = [
        rows["pm25"][(rows["station"] == step.station) & (rows["time"] < step.issued)].iloc[-1]
        for step in steps.itertuples()
    ]
    score = verification.scores().iloc[0]
    assert (score["forecasts"], score["targets"]) == (4, len(steps))
    assert score["mae"] == pytest.approx((steps["pm25"] - steps["observed"]).abs().mean())
    assert score["persistence_mae"] == pytest.approx((latest - steps["observed"]).abs().mean())

    # Day 82's three forecasts share a local day, and the last local day is not over.
    assert sorted(verification.days["issued"].unique()) == [day(80), day(81)]
    row = verification.days.query("lead_day == 2").iloc[0]
    midnight = pd.Timestamp(row["day"], tz="Asia/Shanghai")
    own = rows[rows["station"] == row["station"]].set_index("time")["pm25"]
    assert row["observed"] == pytest.approx(own[midnight : midnight + 23 * HOUR].mean())
    assert row["persistence"] == pytest.approx(
        own[midnight - 48 * HOUR : midnight - 25 * HOUR].mean()
    )


def test_settled_scores_are_kept_and_equal_those_made_at_once(village):
    for number in (81, 85, 120, 125):
        village.refresh(day(number))
    kept = Verification.load(village.home, NAME)
    Stamp(village.home, NAME, "verification").path.unlink()
    village.refresh(day(125))

    fresh = Verification.load(village.home, NAME)
    assert kept.steps["issued"].nunique() == 4
    pd.testing.assert_frame_equal(kept.steps, fresh.steps)
    pd.testing.assert_frame_equal(kept.days, fresh.days)


def test_fairmode_warnings_and_reliability_by_hand():
    days = pd.DataFrame(
        {"pm25": [60, 20, 70], "observed": [80, 60, 30], "persistence": [50, 80, 60.0]}
    ).assign(
        station="a", lead_day=1, threshold=55, p_exceed=[0.8, 0.05, 0.75], pm25_q10=0, pm25_q90=70
    )
    verification = Verification(pd.DataFrame(), days)

    allowed = np.array([30, 20, 30]) + 0.36 * np.sqrt(0.75 * np.array([50, 80, 60]) ** 2 + 156.25)
    mqi = np.sqrt(np.mean(np.square([20, 40, 40])) / np.mean(allowed**2))
    assert verification.fairmode()["mqi"].item() == pytest.approx(mqi)
    ours = verification.exceedances().set_index("label").loc["forecast"]
    assert ours[["pod", "far", "csi"]].tolist() == pytest.approx([1 / 2, 1 / 2, 1 / 3])
    assert verification.reliability()[["days", "happened"]].values.tolist() == [[1, 1], [2, 0.5]]


@pytest.mark.parametrize(
    ("days", "error", "is_lost"), [(8, 11, True), (8, 9, False), (3, 11, False)]
)
def test_skill_is_lost_when_persistence_has_done_better_for_a_week(village, days, error, is_lost):
    sums = dict.fromkeys(["n", "forecast", "observed", "banded", "covered"], 1)
    steps = pd.DataFrame({"issued": [day(90 + number) for number in range(days)]})
    steps = steps.assign(abs_error=error, persistence_error=10, **sums)
    Verification(steps, steps).save(village.home, NAME)
    assert bool(lost_skill(village.known(day(100)))) == is_lost
