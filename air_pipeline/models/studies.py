"""The ablation studies, as data. Each variant is a change to one model's settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from air_pipeline.networks.task import WeatherMode

FULL = "full model"


@dataclass(frozen=True)
class Sweep:
    setting: str
    title: str
    values: Sequence[float]

    def label(self, value: float) -> str:
        return f"{self.setting} = {value:g}"


@dataclass(frozen=True)
class Study:
    ablations: Mapping[str, Mapping[str, Any]]  # by label
    sweeps: Sequence[Sweep] = field(default_factory=tuple)
    wants_weather: bool = False

    def weather_mode(self, available: Sequence[WeatherMode]) -> WeatherMode:
        """Real forecasts if they cover the period, else simulated ones if there is weather."""
        if not self.wants_weather:
            return "none"
        return "degraded" if available[0] == "none" and "degraded" in available else available[0]


STUDIES = {
    "stff": Study(
        ablations={
            "no spatial feature in the output": {"spatial_in_output": False},
            "no spatial feature in the temporal module": {"spatial_in_temporal": False},
            "no temporal module": {"temporal": False},
        },
        sweeps=[
            Sweep("order", "Spatial order L", [0, 1, 2, 3]),
            Sweep("feature_length", "Feature length R", [64, 128, 256, 512]),
            Sweep("sigma_km", "Kernel width σ (km)", [4, 20, 100, 400]),
        ],
    ),
    "msdgnn": Study(
        ablations={
            "no multi-head attention": {"multi_head_attention": False},
            "no adaptive graph": {"adaptive_graph": False},
            "no station grouping": {"grouping": False},
            # The paper's "time component" may mean either of these.
            "no calendar encoding": {"calendar": False},
            "no daily and weekly branches": {"periodic_branches": False},
        },
        sweeps=[
            Sweep("layers", "Layers", [1, 2, 3]),
            Sweep("groups", "Station groups", [1, 2, 3, 4, 5, 6]),
        ],
    ),
    "plume": Study(
        ablations={
            "no weather": {"weather": False},
            "no degraded weather in training": {"degraded_training": False},
            "no mass balance": {"mass_balance": False},
            "no graph": {"graph": False},
            "no co-pollutants": {"co_pollutants": False},
            "no weekly context": {"week": False},
            "no regression on the present": {"regression": False},
            "no emission level": {"emissions": False},
            "no smoothed weather": {"smoothing": False},
            "no ensemble": {"members": 1},
        },
        wants_weather=True,
    ),
}
