"""plume's settings. The switches are its ablations."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from air_pipeline.models.neural import NeuralSettings
from air_pipeline.training.recipe import Recipe


class PlumeSettings(NeuralSettings):
    members: PositiveInt = 8  # of the ensemble, trained as one batch
    width: PositiveInt = 24
    rank: PositiveInt = 8  # of the stations' departures from their region
    sampled_stations: PositiveInt = 12  # per training window
    dropout: float = Field(default=0.1, ge=0, lt=1)
    level_jitter: NonNegativeFloat = 0.15  # standard deviation of a random log factor on a window
    loss_power: float = Field(default=0.5, gt=0, le=1)  # errors are of concentration to this power
    onset_h: NonNegativeFloat = 2.0  # how soon a forecast may leave its mass balance

    weather: bool = True
    mass_balance: bool = True
    graph: bool = True
    co_pollutants: bool = True
    week: bool = True
    regression: bool = True
    emissions: bool = True
    smoothing: bool = True
    exact_weather: bool = True
    degraded_training: bool = True

    training_steps_per_day: PositiveInt = 6  # of the record, at most
    # One round, since choosing among several on a short validation period only adds noise.
    training: Recipe = Recipe(learning_rate=7e-3, weight_decay=0.05, rounds=1, steps_per_round=600)
