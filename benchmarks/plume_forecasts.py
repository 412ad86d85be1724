"""A batch of forecasts by plume against the same batch by Chronos-2, on `beijing`.

python -m benchmarks.plume_forecasts [--issues 2]

It needs AIR_PIPELINE_MIRROR and the extra `chronos`. Both read six pollutants, past and future
weather and the clock, over the same span. The batch is small because Chronos-2 takes seconds for
each issue time. plume is not trained, which does not change its time.
"""

import argparse
from functools import partial

import numpy as np

from air_pipeline.models.prediction import predict
from benchmarks.rivals import beijing, built, with_observed_weather
from benchmarks.timing import Row, print_table, race

ONE_STATION = np.array([[0]])


def measure(issues: int = 2) -> list[Row]:
    with beijing() as dataset:
        plume = built("plume", dataset, "standard")
        span_h = plume.needs.reach * dataset.layout.task.step_h
        chronos = built("chronos", dataset, "standard", {"context_h": span_h})
        windows = [with_observed_weather(m, dataset).thinned(issues) for m in (plume, chronos)]
        ours, theirs = (each.inputs(each.issues) for each in windows)

    predict(plume, ours)  # the first calls also pay for late imports
    chronos.predict(theirs.by_region(ONE_STATION))
    seconds = race({"plume": partial(predict, plume, ours)}, repeats=9)
    seconds |= race({"chronos": partial(predict, chronos, theirs)}, repeats=1)
    batch, stations = ours.latest.shape
    note = f"`beijing`, {stations} stations, {span_h} h of history, a batch of only {batch}"
    work, against = "`plume`, a batch of forecasts", "Chronos-2 on the same stations"
    return [Row(work, against, seconds["plume"], seconds["chronos"], "100 times faster", note)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--issues", type=int, default=2)
    print_table(measure(parser.parse_args().issues))
