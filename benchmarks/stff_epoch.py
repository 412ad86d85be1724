"""One training epoch of STFF against the literal equations, in the shape of `beijing`.

python -m benchmarks.stff_epoch [--stations 35] [--days 120] [--repeats 3]

`beijing` itself has 515 days.
"""

import argparse
from dataclasses import replace

from air_pipeline.models.neural import NeuralForecaster
from air_pipeline.networks.task import Task
from air_pipeline_tests.models.literal_stff import LiteralStff
from air_pipeline_tests.toy import toy
from benchmarks.epochs import race_epochs
from benchmarks.timing import Row, print_table


def measure(stations: int = 35, days: int = 120, repeats: int = 3) -> list[Row]:
    network = replace(toy(stations, days), task=Task(step_h=3))
    ours, theirs, size = race_epochs("stff", network, _literal, repeats)
    return [Row("STFF training epoch", "the literal version", ours, theirs, "8 times faster", size)]


def _literal(model: NeuralForecaster) -> LiteralStff:
    adjacency = model.context.graphs.directed_matrix(model.settings.sigma_km)
    return LiteralStff(model.module.network, adjacency)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    for option in ("--stations", "--days", "--repeats"):
        parser.add_argument(option, type=int)
    print_table(measure(**vars(parser.parse_args())))
