"""Each neural model on a GPU, with CUDA graphs or mixed precision and without.

python -m benchmarks.gpu [MODEL ...] [--steps 200]

It trains on a simulated network, and imports neither Dagster, MLflow nor DuckDB.
"""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import torch

from air_pipeline.errors import Unsupported
from air_pipeline.models.catalog import BUILT_IN, model_class
from air_pipeline.models.neural import NeuralForecaster
from air_pipeline.networks.task import Task
from air_pipeline.training.devices import choose_device
from air_pipeline.training.recipe import Monitor
from air_pipeline_tests.toy import Toy, mean_absolute_error, toy
from benchmarks.timing import Row, print_table, race

NEURAL = [name for name in BUILT_IN if issubclass(model_class(name), NeuralForecaster)]
PLAIN = {"cuda_graphs": False, "mixed_precision": False}
SCORED_WINDOWS = 16


def measure(names: Sequence[str] = NEURAL, steps: int = 200) -> Iterator[Row]:
    network = replace(toy(stations=35, days=120), task=Task(step_h=3))
    for name in names:
        try:
            yield _race(name, network, steps)
        except Unsupported as reason:
            print(f"{name} is left out: {reason}", file=sys.stderr)


def _race(name: str, network: Toy, steps: int) -> Row:
    def model(**changes: object) -> NeuralForecaster:
        batch = model_class(name).configure("standard").training.batch_size
        recipe = {"batch_size": batch, "steps_per_round": steps, "validation_windows": 1}
        return network.model(name, {"training": recipe | changes}, budget="standard")

    models = {"ours": model(), "plain": model(**PLAIN)}
    windows = network.learning(models["ours"])
    for changes in ({}, PLAIN):  # CUDA loads each kernel when it is first used
        model(steps_per_round=1, **changes).fit(*windows, Monitor(name))
    seconds = race({key: partial(m.fit, *windows, Monitor(name)) for key, m in models.items()}, 1)

    held_out, device = windows[1].thinned(SCORED_WINDOWS), models["ours"].device
    ours, plain = (mean_absolute_error(each, held_out) for each in models.values())
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{device}, not a GPU"
    note = f"{card}; MAE {ours:.2f} against {plain:.2f}"
    return Row(f"`{name}`, {steps} steps", "plain float32", *seconds.values(), "", note)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--steps", type=int, default=200)
    options = parser.parse_args()
    if unknown := set(options.models) - set(NEURAL):
        sys.exit(f"{unknown.pop()!r} is not a neural model. Choose from: {', '.join(NEURAL)}.")
    if choose_device().type != "cuda" and not os.environ.get("AIR_PIPELINE_DEVICE"):
        sys.exit("torch sees no CUDA device. Set AIR_PIPELINE_DEVICE to run this elsewhere.")
    print_table(measure(options.models or NEURAL, options.steps))
