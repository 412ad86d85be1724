"""A run fetches its weather after the readings have ended, and its forecast must still get it."""

import pandas as pd
import pytest

from air_pipeline.forecasting.known import Known
from air_pipeline.networks.schema import Network
from air_pipeline.steps.fetch import fetch_sources
from air_pipeline.steps.tables import build_weather

ISSUED = pd.Timestamp("2025-03-10 06:00Z")  # the clock starts at 09:10
HOUR = pd.Timedelta(hours=1)


@pytest.fixture
def coming(meteo, empty_home):
    """Fetches, and gives the temperatures that a forecast made at some time is told to expect."""
    network = Network(
        name="town",
        timezone="UTC",
        readings={"source": "simulated", "stations": 1, "days": 20},
        weather={"source": "open-meteo", "url": meteo.server.url, "start": "2025-03-09T00:00Z"}
        | {"previous_runs": False},
    )

    def coming(made):
        fetch_sources(empty_home, network)
        build_weather(empty_home, network)
        known = Known(empty_home, network, pd.Timestamp(f"2025-03-{made}Z"))
        assert known.weather(ISSUED - 24 * HOUR, ISSUED)["issued"].isna().all()  # as in a backtest
        rows = known.newest_weather(ISSUED - 24 * HOUR, ISSUED)
        assert not (rows["issued"] > ISSUED).any()
        return rows[rows["issued"].notna()].set_index("time")["temperature"].sort_index()

    return coming


def test_the_first_fetch_covers_the_whole_horizon(coming):
    assert coming("10 09:15").index.equals(pd.date_range(ISSUED, periods=72, freq="h"))


def test_each_hour_takes_the_newest_forecast_that_had_arrived(coming, meteo, clock):
    assert coming("10 09:10").empty
    clock.advance(hours=2)
    meteo.live = 25

    assert coming("10 11:15").tolist()[3:] == [20] * 2 + [25] * 67
    assert set(coming("10 11:05").tolist()[3:]) == {20}


def test_a_forecast_from_stale_readings_gets_no_hindsight(coming):
    assert len(coming("11 05:00")) == 72
    assert coming("11 07:00").empty
