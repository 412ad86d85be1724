"""The sources asset: raw files, fetched or taken from the mirror."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.networks.schema import Network
from air_pipeline.networks.sources import ReadingsConfig, Sources, WeatherConfig
from air_pipeline.sources.base import Extent, Gap, Source
from air_pipeline.sources.catalog import open_source
from air_pipeline.sources.marks import listing
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Facts, Outcome, Stamp, fingerprint

Role = Literal["readings", "weather"]


def fetch_sources(home: Home, network: Network) -> Outcome:
    """Fetch the readings, and the weather if it can be had: models can do without it."""
    mirror = _mirror(network)
    readings, weather = _configs(network, mirror)
    raw, stamp = home.raw(network.name), Stamp(home, network.name, "sources")

    with home.lock(f"{network.name}/sources"):
        measured = open_source(readings, network, raw)
        gaps = measured.fetch(mirror)
        files = {measured.folder.name: (held := listing(measured.folder))}
        if weather and weather != readings:
            source = open_source(weather, network, raw)
            source = replace(source, to_cover=lambda: _extent(home, measured, held))
            try:
                gaps += source.fetch(mirror)
            except UserError as error:
                gaps.append(Gap("weather", str(error)))
                weather = weather if any(source.folder.glob("[!.]*")) else None
            files[source.folder.name] = listing(source.folder)

        before = stamp.facts() if stamp.path.exists() else None
        facts = stamp.write(
            {
                "used": Sources(readings=readings, weather=weather),
                "files": sum(map(len, files.values())),
                "listings": {name: fingerprint(lines) for name, lines in files.items()},
                "gaps": list(map(asdict, gaps)),
            }
        ).facts
    return Outcome(facts, reused=facts == before)


def arrival_mark(home: Home, network: Network) -> str:
    """Changes when the readings' source may have something new. Cheap enough to poll."""
    mirror = _mirror(network)
    readings, _ = _configs(network, mirror)
    return open_source(readings, network, home.raw(network.name)).arrival_mark(mirror)


def fetched_source(home: Home, network: Network, role: Role) -> Source | None:
    """The source that was last fetched for the role, whether or not a mirror is set now."""
    used = Sources.model_validate(Stamp(home, network.name, "sources").facts()["used"])
    config = getattr(used, role)
    return open_source(config, network, home.raw(network.name)) if config else None


def fetched_fingerprint(home: Home, source: Source | None) -> str:
    """Of the source as the last fetch left it, so that no further step lists its files."""
    if source is None:
        return ""
    facts = Stamp(home, source.network.name, "sources").facts()
    # Version 0.1.0 kept one listing for all the sources.
    return _fingerprint(source, facts.get("listing") or facts["listings"][source.folder.name])


def _fingerprint(source: Source, files: object) -> str:
    return fingerprint(source.config, source.network.stations, source.network.timezone, files)


def _extent(home: Home, source: Source, files: list[str]) -> Extent:
    """Stamped, as finding the span may mean reading every file."""

    def make() -> Facts:
        coordinates = source.stations()[["latitude", "longitude"]].to_numpy().tolist()
        return {"coordinates": coordinates, "span": source.span()}

    stamp = Stamp(home, source.network.name, "extent")
    facts = stamp.refresh(_fingerprint(source, files), [], make).facts
    first, last = pd.to_datetime(facts["span"], utc=True, format="ISO8601")
    return Extent(facts["coordinates"], first, last)


def _configs(network: Network, mirror: Path | None) -> tuple[ReadingsConfig, WeatherConfig | None]:
    stand_ins = network.mirror if mirror else Sources()
    return stand_ins.readings or network.readings, stand_ins.weather or network.weather


def _mirror(network: Network) -> Path | None:
    """The network's folder in the mirror. Only the sources of published data look there."""
    root = os.environ.get("AIR_PIPELINE_MIRROR")
    return Path(root).expanduser() / network.name if root else None
