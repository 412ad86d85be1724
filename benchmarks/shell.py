"""The command line as a user runs it, in a home of its own, with a clock and a memory gauge."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from air_pipeline.store.home import HOME_VARIABLE, Home


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float
    output: str = ""

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, max(self.peak_gb, other.peak_gb))


@dataclass(frozen=True)
class Shell:
    home: Home

    def run(self, *arguments: object, module: str = "air_pipeline") -> Cost:
        command = [sys.executable, "-m", module, *map(str, arguments)]
        environment = os.environ | {HOME_VARIABLE: str(self.home.root)}
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.perf_counter() - start, status
            log.seek(0)
            if status:
                sys.exit(f"{' '.join(command)} failed:\n{log.read()}")
            return Cost(seconds, usage.ru_maxrss * 1024 / 1e9, log.read())

    def typical_s(self, *arguments: object) -> float:
        return median(self.run(*arguments).seconds for _ in range(3))


@contextmanager
def new_home() -> Iterator[Shell]:
    with tempfile.TemporaryDirectory() as folder:
        yield Shell(Home(Path(folder)).open())


def mirror() -> Path:
    if not os.environ.get("AIR_PIPELINE_MIRROR"):
        sys.exit("Set AIR_PIPELINE_MIRROR to the folder of published data.")
    return Path(os.environ["AIR_PIPELINE_MIRROR"])
