"""The whole fit of plume against that of NHITS, both with weather, on `beijing`.

python -m benchmarks.plume_fit [--budget standard]

It needs AIR_PIPELINE_MIRROR and the extra `nhits`. NHITS takes minutes.
"""

import argparse
from functools import partial
from typing import get_args

from air_pipeline.models.contract import Forecaster
from air_pipeline.models.prediction import mae_and_crps
from air_pipeline.networks.task import Budget
from air_pipeline.steps.dataset import Dataset
from air_pipeline.training.recipe import Monitor
from air_pipeline.windows.splits import TEST
from air_pipeline.windows.windows import learning_windows
from benchmarks.rivals import beijing, built, with_observed_weather
from benchmarks.timing import Row, print_table, race

RIVALS = ("plume", "nhits")
ONE_STEP = {"training": {"rounds": 1, "steps_per_round": 1, "validation_windows": 1}}


def measure(budget: Budget = "standard") -> list[Row]:
    with beijing() as dataset:
        for name in RIVALS:  # neither should pay for imports, which NHITS has many more of
            _fit(built(name, dataset, "quick", ONE_STEP), dataset)
        models = {name: built(name, dataset, budget) for name in RIVALS}
        seconds = race({name: partial(_fit, m, dataset) for name, m in models.items()}, repeats=1)
        ours, theirs = (
            mae_and_crps(model, with_observed_weather(model, dataset))[0]
            for model in models.values()
        )
    note = (
        f"`beijing`, budget {budget}, one seed. Test MAE to 72 h with observed weather: "
        f"{ours:.2f} against {theirs:.2f} µg/m³, {ours / theirs - 1:+.0%}"
    )
    work, target = "`plume`, whole fit", "10 times faster, at 20% lower MAE"
    return [Row(work, "NHITS with weather", seconds["plume"], seconds["nhits"], target, note)]


def _fit(model: Forecaster, dataset: Dataset) -> None:
    """With every validation that its budget asks for."""
    split, outlook = dataset.splits[TEST], dataset.outlook(TEST)
    windows = learning_windows(dataset.panel, split, dataset.layout.task, model.needs, outlook)
    model.fit(*windows, Monitor(type(model).__name__))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", choices=get_args(Budget), default="standard")
    print_table(measure(parser.parse_args().budget))
