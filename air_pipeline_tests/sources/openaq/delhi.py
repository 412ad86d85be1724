"""Times and readings of the network that these tests fetch."""

import pandas as pd

T = pd.Timestamp
UG = "µg/m³"


def local(time):
    """A time of March 2025 in Delhi, where the clock shows 14:40 on the 10th."""
    return f"2025-03-{time}:00+05:30"


def current(source, pollutant="pm25", station="1"):
    """The latest value of each hour, by its local start."""
    rows = source.readings().query("station == @station").dropna(subset=pollutant)
    rows = rows.drop_duplicates("time", keep="last").query("not withdrawn")
    starts = rows["time"].dt.tz_convert("Asia/Kolkata").dt.strftime("%dT%H:%M")
    return dict(zip(starts, rows[pollutant], strict=True))
