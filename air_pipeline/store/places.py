"""Where a table's rows are, as GeoJSON geometry."""

import json

import pandas as pd
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from air_pipeline.errors import UserError
from air_pipeline.networks.schema import Network
from air_pipeline.store.home import Home
from air_pipeline.store.tables import read_table


def with_geometry(
    connection: DuckDBPyConnection, rows: DuckDBPyRelation, home: Home, network: Network
) -> DuckDBPyRelation:
    """Add the column `geometry`: a station's point, or those of a zone's stations."""
    stations = read_table(home, network.name, "stations")
    points = dict(
        zip(
            stations["station"],
            stations[["longitude", "latitude"]].to_numpy().tolist(),
            strict=True,
        )
    )
    if "station" in rows.columns:
        key, kind, coordinates = "station", "Point", points
    elif "zone" in rows.columns:
        key, kind = "zone", "MultiPoint"
        coordinates = {
            z.name: [points[s] for s in z.stations if s in points] for z in network.zones
        }
    else:
        raise UserError("GeoJSON needs a table of stations or zones. Write this one as .json.")
    shapes = [json.dumps({"type": kind, "coordinates": place}) for place in coordinates.values()]
    places = connection.from_df(pd.DataFrame({key: list(coordinates), "geometry": shapes}))
    numbered = rows.project("*, row_number() OVER () AS position")
    return numbered.join(places, key, "left").order("position").project("* EXCLUDE (position)")
