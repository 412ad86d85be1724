"""The everyday commands on `beijing`, each from a cold start.

python -m benchmarks.commands
"""

import json
import time
from collections.abc import Iterator

import pandas as pd

from air_pipeline.registry.client import tracking_uri
from air_pipeline.store.tables import read_table
from benchmarks.shell import Shell, mirror, new_home
from benchmarks.timing import Row, print_table

THE_WORK = ("fetching", "fitting", "predicting")


def measure() -> Iterator[Row]:
    mirror()
    with new_home() as shell:
        yield Row("`--help`", "", shell.typical_s("--help"), None, "under 0.5 s")

        run = shell.run("run", "beijing", module="benchmarks.stages")
        stages = json.loads(run.output.splitlines()[-1])
        outside = run.seconds - sum(stages[name] for name in THE_WORK)
        note = f"{outside / run.seconds:.0%} of {run.seconds:.0f} s"
        work = "`run beijing`, outside fetching, fitting and predicting"
        yield Row(work, "", outside, None, "under 20%", note)
        yield Row(
            "A run with nothing to do", "", shell.typical_s("run", "beijing"), None, "under 5 s"
        )

        night = shell.run("nightly", "beijing", "--at", "2018-05-20T21:00")
        yield Row("A night of `beijing`", "", night.seconds, None, "under 3 minutes")
        days = (shell.run("forecast", "beijing", "--at", f"2018-05-2{n}T21:00") for n in (1, 2, 3))
        seconds = sorted(cost.seconds for cost in days)[1]
        yield Row("A new `forecast`", "", seconds, None, "under 5 s")
        yield Row("A loaded MLflow model's forecast", "", _served_s(shell), None, "")


def _served_s(shell: Shell) -> float:
    import mlflow

    mlflow.set_tracking_uri(tracking_uri(shell.home))
    model = mlflow.pyfunc.load_model("models:/beijing@champion")
    end = pd.Timestamp("2018-05-25", tz="UTC")
    readings = read_table(shell.home, "beijing", "readings", (end - pd.Timedelta(days=3), end))
    model.predict(readings)
    start = time.perf_counter()
    model.predict(readings)
    return time.perf_counter() - start


if __name__ == "__main__":
    print_table(measure())
