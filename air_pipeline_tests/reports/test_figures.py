import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from air_pipeline.reports import words
from air_pipeline.reports.figures import axes, record
from air_pipeline.reports.figures.chart import Chart
from air_pipeline.reports.figures.maps import DISC_SHARE, Map
from air_pipeline.reports.figures.series import days_axis
from air_pipeline.reports.figures.style import FORECAST, Scale


@given(
    st.lists(st.integers(-(10**8), 10**8).map(lambda n: n / 1000) | st.just(np.nan), max_size=5),
    st.booleans(),
)
def test_an_axis_holds_its_values_with_few_ticks(values, zero):
    axis = axes.numbers(values, zero=zero)

    shares = axis.share(values)
    assert not ((shares < -1e-9) | (shares > 1 + 1e-9)).any()
    assert 2 <= len(axis.labels) <= axes.MOST_TICKS + 2


def test_a_line_breaks_at_a_gap():
    chart = Chart(axes.Axis(0, 4), axes.Axis(0, 10))
    chart.line([0, 1, 2, 4], [0, 10, np.nan, 5], FORECAST)
    assert 'd="M0 10000h0L2500 0M10000 5000h0"' in chart.svg()


def test_days_are_local_when_the_clocks_change():
    axis = days_axis(pd.Timestamp("2024-03-30 12:00", tz="Europe/London"), 0, 48)
    assert axis.lines == [12, 35]
    assert list(axis.labels.values()) == ["Sat 30", "Sun 31", "Mon 1"]


@pytest.mark.parametrize("longitudes", [[10] * 6, [179.9, -179.9] * 3, [0] * 5 + [3]])
def test_discs_stay_on_the_map_and_apart(longitudes):
    sheet = Map(pd.DataFrame({"longitude": longitudes, "latitude": 60}))
    east, north = sheet.spread()

    places = sheet.chart.x.share(east) + 1j * sheet.chart.y.share(north) / sheet.chart.aspect
    apart = np.abs(places[:, None] - places)[np.triu_indices(len(places), 1)]
    assert apart.min() > 0.9 * DISC_SHARE
    assert ((places.real > 0) & (places.real < 1)).all()
    assert sheet.chart.x.high - sheet.chart.x.low < 5


def test_a_wedge_points_to_where_the_wind_came_from():
    from_the_east = pd.DataFrame({"sector": [record.SECTORS // 4], "pm25": [20.0], "hours": [5]})
    rose = record.pollution_rose(from_the_east, Scale.on("china", date(2024, 1, 1))).panels[0]

    wedge = [mark for mark in rose.marks if 'stroke-width="0.5"' in mark][-1]
    across, down = np.array(re.findall(r"[ML](\d+) (\d+)", wedge), int).T
    assert across.min() == 5000 and across.max() > 9000
    assert np.abs(down - 5000).max() < 1000


def test_stations_that_share_or_lack_a_name_are_told_apart():
    stations = pd.DataFrame({"station": list("abcde"), "name": ["Park", "Park", "", "", "Mill"]})
    assert list(words.station_names(stations)) == ["Park (a)", "Park (b)", "c", "d", "Mill"]
