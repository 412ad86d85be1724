"""How a neural model is trained, apart from what it is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from air_pipeline.networks.strict import Strict


class Recipe(Strict):
    """The defaults are the `standard` budget. A round is some steps, then a validation."""

    loss: Literal["mae", "mse"] = "mae"
    optimiser: Literal["adam", "adamw"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    schedule: Literal["constant", "cosine"] = "cosine"
    weight_decay: NonNegativeFloat = 0.01
    clip_norm: PositiveFloat | None = 5.0
    average_decay: float = Field(default=0.98, ge=0, lt=1)  # of the weights; 0 keeps the latest
    batch_size: PositiveInt = 32
    rounds: PositiveInt = 10
    steps_per_round: PositiveInt | None = 60  # None: one pass over the training windows
    patience: PositiveInt = 4  # rounds without a better validation MAE
    validation_windows: PositiveInt | None = 256  # None: all of them
    # These two take effect on CUDA only, for the models that suit them.
    mixed_precision: bool = True
    cuda_graphs: bool = True

    def steps_in_round(self, windows: int) -> int:
        return self.steps_per_round or math.ceil(windows / self.batch_size)


@dataclass(frozen=True)
class Round:
    """One point of the learning curves."""

    step: int
    training_loss: float
    validation_mae: float


@dataclass(frozen=True)
class Monitor:
    """Where a fit keeps its checkpoint, and whom it tells of its progress."""

    label: str = "training"
    checkpoint: Path | None = None
    on_round: Callable[[Round], None] = lambda _: None
