"""Racing one training epoch of a model against the same epoch on a reference network."""

from collections.abc import Callable
from functools import partial

from torch import nn

from air_pipeline.models.neural import NeuralForecaster
from air_pipeline.training.recipe import Monitor
from air_pipeline_tests.toy import Toy
from benchmarks.timing import race

BATCH = 32
EPOCH = {"rounds": 1, "steps_per_round": None, "batch_size": BATCH, "validation_windows": 1}


def race_epochs(
    name: str, network: Toy, reference: Callable[[NeuralForecaster], nn.Module], repeats: int
) -> tuple[float, float, str]:
    """Seconds of the model at its `standard` widths, seconds of the reference, and the size."""
    ours, theirs = (network.model(name, {"training": EPOCH}, budget="standard") for _ in range(2))
    theirs.module.network = reference(theirs).to(theirs.device)
    theirs.has_large_products = False  # the reference keeps torch's defaults
    training, validation = network.learning(ours)
    for model in (ours, theirs):  # the first steps also pay for torch's late imports
        model.fit(training.thinned(BATCH), validation, Monitor(name))
    fits = {"ours": ours.fit, "theirs": theirs.fit}
    seconds = race(
        {key: partial(fit, training, validation, Monitor(name)) for key, fit in fits.items()},
        repeats,
    )
    task = network.task
    size = (
        f"{len(training):,} simulated windows in batches of {BATCH}, {len(network.stations)} "
        f"stations, {task.history} steps in and {task.horizon} out"
    )
    return seconds["ours"], seconds["theirs"], size
