"""The stations, readings and weather assets: raw files to clean Parquet."""

import pandas as pd

from air_pipeline.networks.schema import Network
from air_pipeline.quality.cleaning import clean
from air_pipeline.quality.weather import clean_weather
from air_pipeline.sources.base import Source, weather_table
from air_pipeline.steps.fetch import fetched_fingerprint, fetched_source
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Facts, Outcome, Stamp, content_fingerprint
from air_pipeline.store.tables import write_table


def build_stations(home: Home, network: Network) -> Outcome:
    source = _readings_source(home, network)
    return Stamp(home, network.name, "stations").refresh(
        fetched_fingerprint(home, source),
        [home.table(network.name, "stations")],
        lambda: store(home, network, "stations", source.stations()),
    )


def build_readings(home: Home, network: Network) -> Outcome:
    """A live source's rows are also kept as they came, in the table `revisions`.

    `clean(revisions[available < T])`, with every column, gives the readings as known at T.
    """
    source = _readings_source(home, network)
    tables = ["readings", "removed", *["revisions"] * source.is_live]

    def make() -> Facts:
        from air_pipeline.graphs.adjacency import Graphs

        stations = source.stations()
        graphs = Graphs.build(stations[["latitude", "longitude"]].to_numpy(), network.graph)
        rows = source.readings()
        if source.is_live:
            write_table(home, network.name, "revisions", rows)
        else:
            home.table(network.name, "revisions").unlink(missing_ok=True)
        cleaned = clean(rows, stations["station"], graphs.neighbours, network.timezone)
        del rows
        write_table(home, network.name, "removed", cleaned.removed)
        return store(home, network, "readings", cleaned.readings) | {
            "first": cleaned.readings["time"].min(),
            "last": cleaned.readings["time"].max(),
            "pm25_coverage": float(cleaned.readings["pm25"].notna().mean()),
            "removed": cleaned.removed["reason"].value_counts().to_dict(),
        }

    return Stamp(home, network.name, "readings").refresh(
        (fetched_fingerprint(home, source), network.graph.neighbours),
        [home.table(network.name, table) for table in tables],
        make,
    )


def build_weather(home: Home, network: Network) -> Outcome:
    """A network without weather gets an empty table."""
    source = fetched_source(home, network, "weather")

    def make() -> Facts:
        rows = clean_weather(source.weather() if source else weather_table(pd.DataFrame(), ""))
        return store(home, network, "weather", rows) | {"locations": rows["location"].nunique()}

    return Stamp(home, network.name, "weather").refresh(
        fetched_fingerprint(home, source), [home.table(network.name, "weather")], make
    )


def store(home: Home, network: Network, table: str, rows: pd.DataFrame) -> Facts:
    """Write a table and describe it."""
    path = write_table(home, network.name, table, rows)
    return {
        "rows": len(rows),
        "columns": rows.dtypes.astype(str).to_dict(),
        "fingerprint": content_fingerprint([path]),
    }


def _readings_source(home: Home, network: Network) -> Source:
    source = fetched_source(home, network, "readings")
    assert source is not None
    return source
