"""Great-circle distances. Coordinates are (station, 2) arrays of latitude and longitude."""

import numpy as np
import scipy

EARTH_RADIUS_KM = 6371.0088
KM_PER_DEGREE = EARTH_RADIUS_KM * np.pi / 180


def distance_km(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """Distances between coordinates that broadcast against each other."""
    chord = np.linalg.norm(_on_unit_sphere(here) - _on_unit_sphere(there), axis=-1)
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / 2, 1))


def nearest(here: np.ndarray, candidates: np.ndarray, count: int) -> np.ndarray:
    """For each place, the indices of up to `count` candidates, nearest first."""
    ranks = np.arange(min(count, len(candidates))) + 1
    return scipy.spatial.KDTree(_on_unit_sphere(candidates)).query(_on_unit_sphere(here), k=ranks)[
        1
    ]


def pairs_within(coordinates: np.ndarray, radius_km: float) -> np.ndarray:
    """The (pair, 2) indices i < j of places no further apart than the radius."""
    chord = 2 * np.sin(min(radius_km / EARTH_RADIUS_KM, np.pi) / 2)
    return scipy.spatial.KDTree(_on_unit_sphere(coordinates)).query_pairs(
        chord, output_type="ndarray"
    )


def _on_unit_sphere(coordinates: np.ndarray) -> np.ndarray:
    latitude, longitude = np.radians(coordinates[..., 0]), np.radians(coordinates[..., 1])
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], -1)
