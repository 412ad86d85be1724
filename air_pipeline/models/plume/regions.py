"""Regions: groups of stations that are near enough to share their weather and their episodes."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from air_pipeline.graphs.distances import KM_PER_DEGREE

MAX_EXTENT_KM = 150
MAX_STATIONS = 64  # bounds every pairwise step, so that the cost is linear in stations


@dataclass(frozen=True)
class Regions:
    members: list[np.ndarray]  # each region's stations
    places_km: np.ndarray  # (station, 2) east and north of the centre of the station's region

    @classmethod
    def of(cls, coordinates: np.ndarray) -> Self:
        """Cut the network at a wide gap along its longer side until every part is small."""
        members, places = [], np.zeros((len(coordinates), 2), np.float32)
        pending = [np.arange(len(coordinates))]
        while pending:
            stations = pending.pop()
            km = _east_and_north(coordinates[stations])
            extent = np.ptp(km, axis=0)
            if extent.max() <= MAX_EXTENT_KM and len(stations) <= MAX_STATIONS:
                members.append(stations)
                places[stations] = km
                continue
            along = km[:, extent.argmax()]
            order, cuts = along.argsort(kind="stable"), np.arange(1, len(stations))
            balance = cuts * (len(stations) - cuts)
            cut = cuts[((np.diff(along[order]) + 1e-3) * balance).argmax()]
            pending += [stations[order[:cut]], stations[order[cut:]]]
        return cls(members, places)

    def by_size(self) -> list[np.ndarray]:
        """(region, station) tables of the regions with equal size, which batch without padding."""
        tables = defaultdict(list)
        for stations in self.members:
            tables[len(stations)].append(stations)
        return [np.stack(rows) for rows in tables.values()]

    def sample(self, rng: np.random.Generator, windows: int, stations: int) -> np.ndarray:
        """For each window, some stations of one region, which is drawn by its size."""
        sizes = np.array([len(region) for region in self.members])
        drawn = rng.choice(len(sizes), windows, p=sizes / sizes.sum())
        count = min(stations, sizes.max())
        return np.stack([np.resize(rng.permutation(self.members[r]), count) for r in drawn])


def _east_and_north(coordinates: np.ndarray) -> np.ndarray:
    latitude = coordinates[:, 0]
    longitude = (coordinates[:, 1] - coordinates[0, 1] + 180) % 360  # whole across the date line
    km = KM_PER_DEGREE * np.stack([longitude * np.cos(np.radians(latitude.mean())), latitude], 1)
    return km - km.mean(axis=0)
