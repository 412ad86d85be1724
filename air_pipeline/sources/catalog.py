"""The sources, by the name that a network file gives them. Each is imported when it is used."""

from pathlib import Path
from pkgutil import resolve_name

from air_pipeline.networks.schema import Network
from air_pipeline.networks.sources import ReadingsConfig, WeatherConfig
from air_pipeline.sources.base import Source

SOURCES = {
    "china-daily": "china_daily:ChinaDaily",
    "files": "own_files:Files",
    "mirror-table": "mirror_table:MirrorTable",
    "open-meteo": "open_meteo:OpenMeteo",
    "openaq": "openaq:OpenAq",
    "simulated": "simulated:Simulated",
    "uci": "uci:Uci",
    "weather-files": "own_files:Files",
}


def open_source(config: ReadingsConfig | WeatherConfig, network: Network, raw: Path) -> Source:
    """The source that `config` describes, with its folder under the network's `raw` one."""
    kind: type[Source] = resolve_name(f"{__package__}.{SOURCES[config.source]}")
    return kind(config, network, raw / config.source)
