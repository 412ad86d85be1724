"""The measured quantities, in the order that tables and tensors hold them."""

# µg/m³, except CO in mg/m³. PM2.5 comes first, so channel 0 is always the target.
POLLUTANTS = ("pm25", "pm10", "no2", "co", "o3", "so2")

# Columns of the weather table: °C, hPa, %, m/s, degrees that the wind comes from, mm/h, m.
# The last is the PM2.5 of the CAMS model in µg/m³, which is forecast and handled like weather.
WEATHER_COLUMNS = (
    "temperature",
    "pressure",
    "humidity",
    "wind_speed",
    "wind_direction",
    "precipitation",
    "boundary_layer_height",
    "cams_pm25",
)
WEATHER_KEY = ["provider", "location", "issued", "time"]  # `issued` is null in observations

# Channels of a weather tensor. Directions cannot be averaged, so wind is split into its
# eastward (u) and northward (v) parts.
WEATHER_CHANNELS = (
    "temperature",
    "pressure",
    "humidity",
    "wind_speed",
    "wind_u",
    "wind_v",
    "precipitation",
    "boundary_layer_height",
    "cams_pm25",
)
