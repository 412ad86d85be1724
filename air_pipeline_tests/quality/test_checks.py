import numpy as np
import pandas as pd
import pytest

from air_pipeline.quality import checks
from air_pipeline.quality.weather import clean_weather
from air_pipeline.sources.base import weather_table
from air_pipeline.store.home import Home
from air_pipeline.store.tables import write_table
from air_pipeline_tests.toy import toy


@pytest.fixture
def stored(tmp_path):
    return lambda rows: write_table(Home(tmp_path), "town", "table", rows)


def test_the_schema_check_names_the_offending_columns(stored):
    def offenders(rows):
        return set(checks.schema_faults(stored(rows)))

    readings = toy().readings
    assert offenders(readings) == offenders(readings.assign(co=np.nan)) == set()
    assert offenders(readings.assign(pm25=-1.0, o3=1e6)) == {"pm25", "o3"}
    assert offenders(readings.drop(columns="co").assign(no2="1", more=1)) == {"co", "no2", "more"}
    assert offenders(readings.assign(time=readings["time"].shift())) == {"time"}
    assert offenders(readings.iloc[[0, 0]]) == offenders(readings.iloc[[0, 1, 0]]) == {"station"}


def test_the_coverage_check_names_the_thin_stations(stored):
    readings = toy().readings
    thin = readings.assign(pm25=readings["pm25"].mask(readings["station"] == "sim-03"))
    assert checks.coverage_faults(stored(thin)) == {"sim-03": "PM2.5 in 0% of hours"}


def test_the_coordinates_check_names_the_misplaced_stations(stored):
    stations = pd.DataFrame(
        {
            "station": ["a", "b", "c", "wrong sign", "null island", "swapped", "blank"],
            "latitude": [40, 40.1, 40.2, -40, 0, 116, np.nan],
            "longitude": [116, 116.1, 116.2, 116, 0, 40, 116],
        }
    )
    assert list(checks.coordinate_faults(stored(stations))) == stations["station"].tolist()[3:]


def test_impossible_weather_becomes_a_gap():
    rows = toy().weather.head(2).assign(temperature=[999999, 20], wind_direction=[90, 999017])
    cleaned = clean_weather(weather_table(rows, "test"))
    np.testing.assert_array_equal(
        cleaned[["temperature", "wind_direction"]], [[np.nan, 90], [20, np.nan]]
    )
