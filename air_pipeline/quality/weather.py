"""Weather values that cannot be right become gaps."""

import pandas as pd

from air_pipeline.variables import WEATHER_KEY

POSSIBLE = {
    "temperature": (-90, 60),
    "pressure": (400, 1100),
    "humidity": (0, 105),
    "wind_speed": (0, 110),
    "wind_direction": (0, 360),
    "precipitation": (0, 400),
    "boundary_layer_height": (0, 8000),
    "cams_pm25": (0, 5000),
}


def clean_weather(rows: pd.DataFrame) -> pd.DataFrame:
    """Blank out-of-range values, and keep the last of any repeated row."""
    rows = rows.drop_duplicates(WEATHER_KEY, keep="last")
    return rows.assign(
        **{name: rows[name].where(rows[name].between(*span)) for name, span in POSSIBLE.items()}
    )
