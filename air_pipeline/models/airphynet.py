"""AirPhyNet: a latent state that follows diffusion and advection. See docs/models/airphynet.md.

The state is (batch, station, sample, latent).
"""

from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np
import torch
from einops import rearrange
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torchdiffeq import odeint

from air_pipeline.errors import Unsupported
from air_pipeline.graphs.adjacency import Graphs
from air_pipeline.graphs.distances import distance_km
from air_pipeline.models.contract import Overrides
from air_pipeline.models.layers.chebyshev import (
    ChebyshevConvolution,
    chebyshev_terms,
    scaled_laplacian,
)
from air_pipeline.models.layers.runge_kutta import RungeKutta
from air_pipeline.models.layers.sized import SizedForecaster
from air_pipeline.models.neural import NeuralSettings
from air_pipeline.networks.task import Budget
from air_pipeline.training.recipe import Recipe
from air_pipeline.variables import WEATHER_CHANNELS
from air_pipeline.windows.inputs import Inputs, Needs

WIND = ("wind_u", "wind_v")
DIFFUSION_COEFFICIENT = 0.1
TERMS = 3  # Chebyshev orders 0 to 2
ENCODER_HEAD = 50
CLOSEST_KM = 1.0  # keeps the inverse distance of stations on one spot finite
ADAPTIVE_EVALUATIONS = 60  # assumed of dopri5, for the memory estimate only


class AirPhyNetSettings(NeuralSettings):
    hidden: PositiveInt = 64  # of the GRU
    latent: PositiveInt = 4
    filters: PositiveInt = 64  # between the two graph convolutions
    samples: PositiveInt = 3
    wind_by_position: bool = True  # lets a wind that is the same everywhere advect too
    solver: Literal["rk4", "dopri5"] = "rk4"
    solver_steps: PositiveInt = 6  # of rk4, over the horizon
    tolerance: PositiveFloat = 1e-5  # of dopri5
    training: Recipe = Recipe(learning_rate=3e-3)


class Encoder(nn.Module):
    """Draws the first state from a GRU's reading of each station's PM2.5.

    Training draws new noise each time. Forecasting uses one saved draw, centred on zero.
    """

    noise: Tensor

    def __init__(self, settings: AirPhyNetSettings, stations: int) -> None:
        super().__init__()
        self.gru = nn.GRU(1, settings.hidden)
        self.head = nn.Sequential(
            nn.Linear(settings.hidden, ENCODER_HEAD),
            nn.Tanh(),
            nn.Linear(ENCODER_HEAD, 2 * settings.latent),
        )
        noise = torch.randn(stations, settings.samples, settings.latent)
        self.register_buffer("noise", noise - noise.mean(dim=1, keepdim=True))

    def forward(self, pm25: Tensor) -> Tensor:
        _, last = self.gru(rearrange(pm25, "b t n 1 -> t (b n) 1"))
        mean, spread = rearrange(self.head(last), "1 (b n) (m z) -> m b n 1 z", b=len(pm25), m=2)
        noise = self.noise.expand(len(pm25), -1, -1, -1)
        return mean + spread.abs() * (torch.randn_like(noise) if self.training else noise)


class WindGraph(nn.Module):
    """One directed graph per window, weighted p_i − p_j, with p learned from the latest wind.

    A uniform wind is the gradient of wind·position. With `by_position`, p may use those products.
    """

    edges: Tensor
    places: Tensor

    def __init__(self, graphs: Graphs, by_position: bool) -> None:
        super().__init__()
        is_near = np.zeros((len(graphs.coordinates),) * 2, dtype=bool)
        np.put_along_axis(is_near, graphs.neighbours, True, axis=1)
        places = np.ones((len(is_near), 1))
        if by_position:
            centred = graphs.coordinates - graphs.coordinates.mean(axis=0)
            places = np.hstack([places, centred / (centred.std() or 1)])
        self.register_buffer("edges", torch.tensor(is_near | is_near.T), persistent=False)
        self.register_buffer("places", torch.tensor(places, dtype=torch.float), persistent=False)
        self.potential = nn.Linear(len(WIND) * places.shape[1], 1, bias=False)

    def forward(self, wind: Tensor) -> Tensor:
        """From (batch, station, 2) to (batch, station, station)."""
        p = self.potential((wind[..., None] * self.places[:, None]).flatten(2))
        return (p - p.mT) * self.edges


class GraphFunction(nn.Module):
    """G(Z; L), two tanh Chebyshev layers."""

    def __init__(self, settings: AirPhyNetSettings) -> None:
        super().__init__()
        self.widen = ChebyshevConvolution(settings.latent, settings.filters, TERMS)
        self.narrow = ChebyshevConvolution(settings.filters, settings.latent, TERMS)

    def forward(self, z: Tensor, terms: Tensor) -> Tensor:
        return self.narrow(self.widen(z, terms).tanh(), terms).tanh()


class Dynamics(nn.Module):
    """dZ/dt = g ⊙ f_d + (1 − g) ⊙ f_a."""

    distance_terms: Tensor

    def __init__(self, settings: AirPhyNetSettings, coordinates: np.ndarray) -> None:
        super().__init__()
        km = distance_km(coordinates[:, None], coordinates).clip(min=CLOSEST_KM)
        closeness = torch.tensor(1 / km, dtype=torch.float).fill_diagonal_(0)
        terms = chebyshev_terms(scaled_laplacian(closeness), TERMS)
        self.register_buffer("distance_terms", terms[None], persistent=False)
        self.diffusion = GraphFunction(settings)
        self.advection = GraphFunction(settings)
        self.gate = nn.Linear(2 * settings.latent, settings.latent)

    def forward(self, z: Tensor, wind_terms: Tensor) -> Tensor:
        diffusion = -DIFFUSION_COEFFICIENT * self.diffusion(z, self.distance_terms)
        advection = -self.advection(z, wind_terms)
        gate = self.gate(torch.cat([diffusion, advection], dim=-1)).sigmoid()
        return torch.lerp(advection, diffusion, gate)


class AirPhyNetNetwork(nn.Module):
    def __init__(self, settings: AirPhyNetSettings, graphs: Graphs, horizon: int) -> None:
        super().__init__()
        self.settings, self.horizon = settings, horizon
        self.encoder = Encoder(settings, len(graphs.coordinates))
        self.wind_graph = WindGraph(graphs, settings.wind_by_position)
        self.dynamics = Dynamics(settings, graphs.coordinates)
        self.rk4 = RungeKutta(settings.solver_steps, horizon)

    def forward(self, inputs: Inputs[Tensor]) -> Tensor:
        past = inputs.past["recent"]
        assert past.weather is not None
        parts = [past.weather[:, -1, :, WEATHER_CHANNELS.index(name)] for name in WIND]
        wind = torch.stack(parts, dim=-1).nan_to_num()
        # The added degree lets a light wind give a weak graph, which normalising would undo.
        terms = chebyshev_terms(scaled_laplacian(self.wind_graph(wind), added_degree=1.0), TERMS)
        start = self.encoder(past.readings)
        if self.training or self.settings.solver == "rk4":
            return self.solve(start, terms)
        # An adaptive solver's steps depend on all that it is given, so give it one window.
        return torch.cat(list(map(self.solve, start.split(1), terms.split(1))))

    def solve(self, start: Tensor, wind_terms: Tensor) -> Tensor:
        """The (batch, lead, station) mean of the state. Time runs from 0 to 1 over the horizon."""
        if self.settings.solver == "rk4":
            states = self.rk4.solve(lambda z: self.dynamics(z, wind_terms), start)
        else:
            states = odeint(
                lambda _, z: self.dynamics(z, wind_terms),
                start,
                torch.linspace(0, 1, self.horizon + 1).to(start),
                method="dopri5",
                rtol=self.settings.tolerance,
                atol=self.settings.tolerance,
                options={"dtype": start.dtype},
            )[1:]
        return rearrange(states.mean(dim=(-2, -1)), "lead b n -> b lead n")


class AirPhyNet(SizedForecaster[AirPhyNetSettings]):
    """Hettige et al., "AirPhyNet: Harnessing Physics-Guided Neural Networks for Air Quality
    Prediction", ICLR 2024.
    """

    settings_type = AirPhyNetSettings
    budgets: ClassVar[Mapping[Budget, Overrides]] = {
        "quick": {"hidden": 16, "filters": 16, "solver_steps": 2},
        "paper": {
            "wind_by_position": False,
            "solver": "dopri5",
            "training": {"learning_rate": 5e-4, "weight_decay": 5e-4, "clip_norm": 5.0},
        },
    }

    @property
    def needs(self) -> Needs:
        return Needs.recent(self.context.task, past_weather=True)

    @property
    def is_launch_bound(self) -> bool:  # type: ignore[override]
        """dopri5 reads its error back at every step, which a CUDA graph cannot do."""
        return self.settings.solver == "rk4"

    def build(self) -> nn.Module:
        channels = self.context.scaler.weather_channels
        if not set(WIND) <= set(channels):
            lack = "'s weather lacks its speed or direction" if channels else " has no weather"
            raise Unsupported(f"it needs wind, and this network{lack}")
        return AirPhyNetNetwork(self.settings, self.context.graphs, self.context.task.horizon)

    def values_per_window(self) -> float:
        settings, stations = self.settings, len(self.context.stations)
        calls = 4 * settings.solver_steps if settings.solver == "rk4" else ADAPTIVE_EVALUATIONS
        encoding = 7 * self.context.task.history * settings.hidden
        solving = calls * settings.samples * (2 * settings.filters + 20 * settings.latent)
        return stations * (encoding + solving + (8 + TERMS * calls) * stations)

    def fixed_values(self) -> float:
        return 12 * len(self.context.stations) ** 2  # mostly the distances, in double precision
