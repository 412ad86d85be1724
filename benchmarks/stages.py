"""Any command, followed by a line of JSON with the seconds that it spent on each kind of work.

    python -m benchmarks.stages run beijing

Only the main thread is timed, and only the outermost of nested stages.
"""

import atexit
import importlib.abc
import importlib.machinery
import inspect
import json
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from functools import wraps

from air_pipeline.cli import main

STAGES = {
    "air_pipeline.steps.fetch": {"fetch_sources": "fetching"},
    "air_pipeline.steps.tables": {"build_readings": "tables", "build_weather": "tables"},
    "air_pipeline.steps.windows": {"build_windows": "tables"},
    "air_pipeline.steps.fitting": {"fit_and_validate": "fitting"},
    "air_pipeline.forecasting.rows": {"forecast_rows": "predicting"},
}
seconds: Counter[str] = Counter()
open_stages: list[str] = []


@contextmanager
def stage(name):
    if open_stages or threading.current_thread() is not threading.main_thread():
        yield
        return
    open_stages.append(name)
    start = time.perf_counter()
    try:
        yield
    finally:
        seconds[open_stages.pop()] += time.perf_counter() - start


def timed(function, name):
    @wraps(function)
    def each_item(*arguments):
        items = function(*arguments)
        while True:
            with stage(name):
                item = next(items, None)
            if item is None:
                return
            yield item

    return each_item if inspect.isgeneratorfunction(function) else stage(name)(function)


class Timer(importlib.abc.MetaPathFinder):
    """Wraps the functions as their modules load, so that nothing is imported early."""

    def find_spec(self, name, path, target=None):
        if name not in STAGES:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_wrap(module):
            load(module)
            for function, label in STAGES[name].items():
                setattr(module, function, timed(getattr(module, function), label))

        spec.loader.exec_module = load_and_wrap
        return spec


if __name__ == "__main__":
    sys.meta_path.insert(0, Timer())
    atexit.register(lambda: print(json.dumps(seconds)))
    main()
