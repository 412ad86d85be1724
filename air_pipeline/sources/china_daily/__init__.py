"""The Chinese archive: a file a day, a column per station, a row per hour and pollutant."""

from air_pipeline.sources.china_daily.source import ChinaDaily

__all__ = ["ChinaDaily"]
