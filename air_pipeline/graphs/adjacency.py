"""The two station graphs, held sparsely, and their dense adjacency matrices."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from air_pipeline.graphs.distances import distance_km, nearest, pairs_within
from air_pipeline.networks.task import GraphSettings


@dataclass(frozen=True)
class Graphs:
    coordinates: np.ndarray  # (station, 2) latitude and longitude
    neighbours: np.ndarray  # (station, neighbour) each station's nearest others, nearest first
    radius_pairs: np.ndarray  # (pair, 2) stations i < j within the radius of each other

    @classmethod
    def build(cls, coordinates: np.ndarray, settings: GraphSettings) -> Self:
        ranked = nearest(coordinates, coordinates, settings.neighbours + 1)
        # Among stations on one spot a station need not rank first, so sort itself to the end.
        is_self = ranked == np.arange(len(coordinates))[:, None]
        others = np.take_along_axis(ranked, is_self.argsort(axis=1, kind="stable"), axis=1)[:, :-1]
        return cls(coordinates, others, pairs_within(coordinates, settings.radius_km))

    @property
    def neighbour_km(self) -> np.ndarray:
        """(station, neighbour) distances."""
        return distance_km(self.coordinates[:, None], self.coordinates[self.neighbours])

    def neighbour_weights(self, sigma_km: float) -> np.ndarray:
        """(station, neighbour) weights of STFF's eq. 5 and 6, in logs so that none is 0/0."""
        log_kernel = -((self.neighbour_km / sigma_km) ** 2)
        if not log_kernel.size:
            return log_kernel
        log_degree = scipy.special.logsumexp(log_kernel, axis=1)
        return np.exp(log_kernel - (log_degree[:, None] + log_degree[self.neighbours]) / 2)

    def directed_matrix(self, sigma_km: float) -> np.ndarray:
        """STFF's A = I + Ã (eq. 7). Row i holds the stations that station i reads."""
        matrix = np.eye(len(self.coordinates), dtype=np.float32)
        np.put_along_axis(matrix, self.neighbours, self.neighbour_weights(sigma_km), axis=1)
        return matrix

    def radius_matrix(self) -> np.ndarray:
        """MSDGNN's A_geo: 1 between distinct stations within the radius. A row may be empty."""
        matrix = np.zeros((len(self.coordinates),) * 2, dtype=np.float32)
        matrix[tuple(self.radius_pairs.T)] = 1
        return matrix + matrix.T
