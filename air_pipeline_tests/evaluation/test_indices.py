"""Each index on both sides of every band's edge, in the single precision of forecasts."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from air_pipeline.evaluation.indices import editions, rated, with_index
from air_pipeline.networks.schema import Network

TODAY = date(2026, 3, 1)
CHINA_ABOVE = {
    115: 150,
    116: 152,
    150: 200,
    151: 201,
    250: 300,
    251: 301,
    350: 400,
    351: 401,
    500: 500,
    900: 500,
}
EDGES = {
    ("us", TODAY): {
        **{0: 0, 9: 50, 9.09: 50, 9.1: 51, 35.4: 100, 35.49: 100, 35.5: 101, 55.4: 150, 55.5: 151},
        **{125.4: 200, 125.5: 201, 225.4: 300, 225.5: 301, 325.4: 500, 425.4: 699},
    },
    ("china", date(2026, 2, 28)): {0: 0, 1: 2, 35.4: 50, 35.5: 52, 75: 100, 76: 102} | CHINA_ABOVE,
    ("china", TODAY): {0: 0, 35: 50, 36: 52, 60: 100, 61: 101} | CHINA_ABOVE,
    ("eu", TODAY): {
        0: 1,
        5: 1,
        6: 2,
        15: 2,
        16: 3,
        50: 3,
        51: 4,
        90: 4,
        91: 5,
        140: 5,
        141: 6,
        9000: 6,
    },
    ("india", TODAY): {
        **{0: 0, 30: 50, 31: 51, 60: 100, 61: 101, 90: 200, 91: 201, 120: 300, 121: 301},
        **{250: 400, 251: 401, 999: 500},
    },
}
CATEGORY_TOPS = {
    "us": [50, 100, 150, 200, 300],
    "china": [50, 100, 150, 200, 300],
    "eu": [1, 2, 3, 4, 5],
    "india": [50, 100, 200, 300, 400],
}


@pytest.mark.parametrize(("scheme", "day"), EDGES)
def test_the_index_and_category_at_every_edge(scheme, day):
    expected = EDGES[scheme, day]
    rows = rated(
        pd.Series(list(expected), dtype="float32"), pd.Series([day] * len(expected)), scheme
    )

    assert dict(zip(expected, rows["aqi"], strict=True)) == expected
    rank = np.searchsorted(CATEGORY_TOPS[scheme], rows["aqi"])
    assert pd.factorize(rows["aqi_category"])[0].tolist() == rank.tolist()


def test_every_edition_is_tested_and_never_falls():
    assert len(editions()) == len(EDGES)
    for edition in editions():
        assert (np.diff(edition.index(np.arange(0, 700, 0.05))) >= 0).all()


def test_an_hourly_index_rates_a_day_by_its_worst_step():
    network = Network(name="a", timezone="Europe/Athens", readings={"source": "simulated"})
    times = pd.to_datetime(["2026-01-01T20:00Z", "2026-01-01T21:00Z", "2026-01-01T22:00Z"])
    steps = pd.DataFrame({"station": "a", "time": times, "pm25": [4, 60, 10]})
    days = pd.Series([date(2026, 1, 1), date(2026, 1, 2)], dtype="date32[pyarrow]")
    days = pd.DataFrame({"station": "a", "day": days, "pm25": 3})

    tables = with_index({"steps": steps, "days": days}, network, network.scheme)
    assert tables["steps"]["aqi"].tolist() == [1, 4, 2]
    assert tables["days"]["aqi_category"].tolist() == ["Poor", "Fair"]
