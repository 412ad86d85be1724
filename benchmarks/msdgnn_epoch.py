"""One training epoch of MSDGNN against a plain batched version, in the shape of `beijing-uci`.

python -m benchmarks.msdgnn_epoch [--stations 12] [--days 60] [--repeats 3]

`beijing-uci` itself has 1,461 days.
"""

import argparse
from dataclasses import replace

from air_pipeline.networks.task import Task
from air_pipeline_tests.models.batched_msdgnn import BatchedMsdgnn
from air_pipeline_tests.toy import toy
from benchmarks.epochs import race_epochs
from benchmarks.timing import Row, print_table


def measure(stations: int = 12, days: int = 60, repeats: int = 3) -> list[Row]:
    network = replace(toy(stations, days), task=Task(history_h=32, horizon_h=32))
    ours, theirs, size = race_epochs(
        "msdgnn", network, lambda model: BatchedMsdgnn(model.module.network), repeats
    )
    against = "a straightforward batched version"
    return [Row("MSDGNN training epoch", against, ours, theirs, "3 times faster", size)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    for option in ("--stations", "--days", "--repeats"):
        parser.add_argument(option, type=int)
    print_table(measure(**vars(parser.parse_args())))
