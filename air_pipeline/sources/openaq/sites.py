"""Which of OpenAQ's locations are the network's stations."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from air_pipeline.networks.openaq import OpenAqConfig
from air_pipeline.sources.openaq.api import results
from air_pipeline.variables import POLLUTANTS


@dataclass(frozen=True)
class Site:
    id: int
    name: str
    latitude: float
    longitude: float
    timezone: str
    sensors: list[int]  # those that measure one of the pollutants


SITES = pa.schema(
    {
        "id": pa.int64(),
        "name": pa.string(),
        "latitude": pa.float64(),
        "longitude": pa.float64(),
        "timezone": pa.string(),
        "sensors": pa.list_(pa.int64()),
    }
)


def read_sites(pages: Iterable[bytes], config: OpenAqConfig, start: pd.Timestamp) -> list[Site]:
    """The fixed sites in the box that measure PM2.5 and have reported since `start`."""
    west, south, east, north = config.bbox
    sites = {}
    for row in (row for page in pages for row in results(page)):
        place, last = row.get("coordinates") or {}, (row.get("datetimeLast") or {}).get("utc")
        latitude, longitude = place.get("latitude"), place.get("longitude")
        if latitude is None or longitude is None or last is None or row.get("isMobile"):
            continue
        measures = {sensor["id"]: sensor["parameter"]["name"] for sensor in row["sensors"]}
        if (
            south <= latitude <= north
            and west <= longitude <= east
            and "pm25" in measures.values()
            and (row.get("isMonitor") or not config.monitors_only)
            and pd.Timestamp(last) > start
        ):
            sites[row["id"]] = Site(
                row["id"],
                row.get("name") or "",
                latitude,
                longitude,
                row.get("timezone") or "UTC",
                sorted(sensor for sensor, name in measures.items() if name in POLLUTANTS),
            )
    return list(sites.values())


def station_table(sites: Iterable[Site]) -> pd.DataFrame:
    rows = [(str(site.id), site.latitude, site.longitude, site.name) for site in sites]
    return pd.DataFrame(rows, columns=["station", "latitude", "longitude", "name"])
