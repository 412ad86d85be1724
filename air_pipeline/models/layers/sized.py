"""A neural model that knows its size, and checks it before it is built."""

from abc import abstractmethod

from air_pipeline.models.contract import Context
from air_pipeline.models.layers.memory import require_memory
from air_pipeline.models.neural import N, NeuralForecaster
from air_pipeline.training.devices import choose_device

# Of each weight, in training: itself, its gradient, two moments, the average, the best, and one
# that is set aside during validation.
WEIGHT_COPIES = 7


class SizedForecaster(NeuralForecaster[N]):
    def __init__(self, settings: N, context: Context, seed: int) -> None:
        self.settings, self.context, self.device = settings, context, choose_device()
        windows = 1 if context.is_loaded else settings.training.batch_size
        require_memory(self.values(windows), len(context.stations), self.device, context.is_loaded)
        super().__init__(settings, context, seed)

    def values(self, windows: int) -> float:
        """About how many numbers a training step on so many windows holds at once."""
        return self.fixed_values() + windows * self.values_per_window()

    @abstractmethod
    def values_per_window(self) -> float:
        """About how many numbers one training window keeps for the backward pass."""

    def fixed_values(self) -> float:
        """The graphs and weights that grow with the stations, whatever the batch."""
        return 0.0
