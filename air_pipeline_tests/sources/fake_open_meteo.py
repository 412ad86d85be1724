"""Open-Meteo's endpoints as their documentation describes them.

A value tells where it came from: temperature is 10 in history, 20 in a live forecast and 30 plus
the lead day in a previous run. Rain is the hour of its label, and humidity the latitude.
"""

import pandas as pd

from air_pipeline_tests.sources.loopback import Reply

DAY = pd.Timedelta(days=1)
CONSTANTS = {"surface_pressure": 990, "wind_direction_10m": 270, "boundary_layer_height": 800}


class FakeOpenMeteo:
    def __init__(self, server, clock):
        self.server, self.clock = server, clock
        server.answer = self._answer
        self.archive_lag = pd.Timedelta(0)
        self.calls = 0
        self.live = 20

    def asked(self, kind):
        return [request for request in self.server.requests if _kind(request) == kind]

    def _answer(self, request):
        query, today = request.query, self.clock.now.floor("D")
        names = query["hourly"].split(",")
        if "start_date" in query:
            first, last = (pd.Timestamp(query[key], tz="UTC") for key in ("start_date", "end_date"))
        else:
            first = today - int(query["past_days"]) * DAY
            last = today + (int(query["forecast_days"]) - 1) * DAY
        if _kind(request) == "history" and last > today:
            return Reply({"error": True, "reason": "end_date is out of allowed range"}, 400)
        if any(name.startswith("boundary_layer_height_") for name in names):
            return Reply({"error": True, "reason": "invalid variable"}, 400)

        times = pd.date_range(first, last + DAY, freq="h", inclusive="left")
        latitudes = [float(text) for text in query["latitude"].split(",")]
        self.calls += len(latitudes) * max(1, len(names) / 10) * max(1, len(times) / 24 / 14)
        labels = times.strftime("%Y-%m-%dT%H:%M").tolist()
        places = [
            {
                "latitude": latitude + len(request.path) / 1000,  # each feed has its own grid
                "utc_offset_seconds": 0,
                "hourly": {"time": labels}
                | {name: self._values(request, name, times, latitude) for name in names},
            }
            for latitude in latitudes
        ]
        return Reply(places if len(places) > 1 else places[0])

    def _values(self, request, name, times, latitude):
        variable, _, lead = name.partition("_previous_day")
        is_history = _kind(request) == "history"
        value = (
            CONSTANTS
            | {
                "temperature_2m": 10 if is_history else 30 + int(lead) if lead else self.live,
                "relative_humidity_2m": latitude,
                "wind_speed_10m": 2 if request.query.get("wind_speed_unit") == "ms" else 7.2,
                "pm2_5": 55,
            }
        ).get(variable)
        values = times.hour.tolist() if variable == "precipitation" else [value] * len(times)
        known = (times <= self.clock.now - self.archive_lag).sum() if is_history else len(times)
        return values[:known] + [None] * (len(times) - known)


def _kind(request):
    if "previous_day" in request.query.get("hourly", ""):
        return "previous"
    return {"/v1/archive": "history", "/v1/forecast": "live"}.get(request.path, "cams")
