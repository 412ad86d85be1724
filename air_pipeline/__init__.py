"""PM2.5 forecasts for a network of monitoring stations."""

__version__ = "0.2.0"
