"""The contract, carried out for any torch network."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from air_pipeline.models.contract import Context, Forecast, Forecaster, Overrides, Settings
from air_pipeline.models.scaled import Scale, Scaled
from air_pipeline.models.weather_mix import with_mixed_weather
from air_pipeline.networks.task import Budget
from air_pipeline.training.devices import choose_device, own_card, send
from air_pipeline.training.loop import train
from air_pipeline.training.losses import LOSSES, masked_error
from air_pipeline.training.precision import has_bfloat16, onednn_products
from air_pipeline.training.recipe import Monitor, Recipe
from air_pipeline.training.recorder import recorder_for
from air_pipeline.training.replay import Replay
from air_pipeline.windows.inputs import Inputs
from air_pipeline.windows.windows import Windows

# What each budget means for every neural model, before the model's own departures.
SHARED_BUDGETS: dict[Budget, Overrides] = {
    "quick": {
        "training": {"rounds": 2, "steps_per_round": 10, "batch_size": 16, "validation_windows": 32}
    },
    "standard": {},
    "paper": {
        "scale": "linear",
        "training": {
            "optimiser": "adam",
            "schedule": "constant",
            "weight_decay": 0.0,
            "clip_norm": None,
            "average_decay": 0.0,
            "rounds": 100,
            "steps_per_round": None,
            "patience": 20,
            "validation_windows": None,
        },
    },
}


class NeuralSettings(Settings):
    scale: Scale = "log"
    training: Recipe = Recipe()


N = TypeVar("N", bound=NeuralSettings)


class NeuralForecaster(Forecaster[N]):
    """A subclass only builds its network. Scaling, training, devices and saving come from here."""

    settings_type = NeuralSettings
    is_random = True
    # What a training on CUDA may do. docs/gpu.md says what each asks of a network.
    suits_mixed_precision: ClassVar[bool] = False
    is_launch_bound: ClassVar[bool] = False
    has_large_products = False  # small ones do not repay a call of oneDNN

    def __init__(self, settings: N, context: Context, seed: int) -> None:
        super().__init__(settings, context, seed)
        self.device = choose_device()
        self.replay: Callable[..., Tensor] = operator.call  # on CUDA, through a recorded graph
        torch.manual_seed(seed)
        self.module = Scaled(self.build(), context.scaler, settings.scale).to(self.device)

    @abstractmethod
    def build(self) -> nn.Module:
        """A network from standardised `Inputs` to standardised (batch, lead, station) PM2.5."""

    @classmethod
    def budget_layers(cls, budget: Budget) -> list[Overrides]:
        return [SHARED_BUDGETS[budget], *super().budget_layers(budget)]

    def loss(self, inputs: Inputs[Tensor], targets: Tensor, done: float) -> Tensor:
        """The loss of a batch in physical units. `done` is the share of training behind it."""
        return self.replay(self.forecast_loss, inputs, targets)

    def forecast_loss(self, inputs: Inputs[Tensor], targets: Tensor, *others: Tensor) -> Tensor:
        return self.distance(self.module(inputs, *others), targets)

    def distance(self, forecast: Tensor, targets: Tensor) -> Tensor:
        """The recipe's loss between two concentrations, in training standard deviations."""
        std = self.module.std[0]
        return LOSSES[self.settings.training.loss](forecast / std, targets / std)

    def fit(
        self, training: Windows[np.ndarray], validation: Windows[np.ndarray], monitor: Monitor
    ) -> None:
        with own_card(self.device, monitor.label) as device, self._training_on(device):
            self._train(training, validation, monitor)

    @contextmanager
    def _training_on(self, device: torch.device) -> Iterator[None]:
        """Move to the device for good, and use what it offers for as long as the training lasts."""
        self.device, recipe = device, self.settings.training
        self.module.to(device)
        tensors = {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
        vars(self).update({name: value.to(device) for name, value in tensors.items()})

        may_mix = self.suits_mixed_precision and recipe.mixed_precision
        self.module.trains_mixed = may_mix and has_bfloat16(device)
        if self.is_launch_bound and recipe.cuda_graphs and (recorder := recorder_for(device)):
            self.replay = Replay(self.module, recorder)
        try:
            with onednn_products(self.has_large_products):
                yield
        finally:
            self.replay, self.module.trains_mixed = operator.call, False
            self.module.zero_grad()

    def _train(
        self, training: Windows[np.ndarray], validation: Windows[np.ndarray], monitor: Monitor
    ) -> None:
        recipe = self.recipe_for(training)
        examples = training.map(self.to_device)
        held_out = validation.thinned(recipe.validation_windows).map(self.to_device)
        # Stopping early on forecasts without weather alone would neglect the use of weather.
        modes = [mode for mode in held_out.weather_modes() if mode in ("none", "degraded")]

        def validate() -> float:
            sums = torch.zeros(2, device=self.device)
            for windows in (replace(held_out, weather_mode=mode) for mode in modes):
                for issues in windows.chunks():
                    forecast = self.point_forecast(windows.inputs(issues)).clamp(min=0)
                    error, count = masked_error(forecast, windows.targets(issues))
                    sums += torch.stack([error.abs().sum(), count])
            return (sums[0] / sums[1]).item()

        loss = partial(self.batch_loss, examples)
        train(self.module, training.issues, loss, validate, recipe, self.seed, monitor)

    def recipe_for(self, training: Windows[np.ndarray]) -> Recipe:
        return self.settings.training

    def batch_loss(self, examples: Windows[Tensor], issues: np.ndarray, done: float) -> Tensor:
        inputs = examples.inputs(issues)
        if self.needs.future_weather:
            rng = self.batch_rng(issues, done)
            inputs = with_mixed_weather(inputs, self.context, rng)
        return self.loss(inputs, examples.targets(issues), done)

    def batch_rng(self, issues: np.ndarray, done: float) -> np.random.Generator:
        """Seeded by the step itself, so that a resumed training draws the same numbers."""
        return np.random.default_rng([self.seed, *issues, round(done * 1e6)])

    def point_forecast(self, inputs: Inputs[Tensor]) -> Tensor:
        return self.module(inputs)

    @torch.no_grad()
    def predict(self, inputs: Inputs[np.ndarray]) -> Forecast:
        self.module.eval()
        return Forecast(self.point_forecast(inputs.map(self.to_device)).cpu().numpy())

    def state(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy() for name, value in self.module.state_dict().items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.module.load_state_dict({name: torch.tensor(value) for name, value in state.items()})

    def to_device(self, array: np.ndarray) -> Tensor:
        return send(array, self.device)
