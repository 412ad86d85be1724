"""CPU time and peak memory of loading a CSV file, each step in a process of its own.

python benchmarks/load_files.py 2_000_000 20_000_000 [--layout long]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from air_pipeline.variables import POLLUTANTS

STATIONS = 500
HOURS_AT_ONCE = 500
BUILD = """
from air_pipeline.steps.fetch import fetch_sources
from air_pipeline.steps.tables import build_readings
from air_pipeline.store.home import Home
home = Home.locate()
fetch_sources(home, home.network("big"))
build_readings(home, home.network("big"))
"""


def write_files(folder: Path, rows: int, layout: str) -> None:
    random = np.random.default_rng(0)
    ids = [f"{number:04}" for number in range(STATIONS)]
    places = {
        "latitude": random.uniform(20, 28, STATIONS),
        "longitude": random.uniform(76, 84, STATIONS),
    }
    pd.DataFrame({"station": ids} | places).to_csv(folder / "stations.csv", index=False)
    hours = rows // STATIONS // (len(POLLUTANTS) if layout == "long" else 1)
    times = pd.date_range("2015-01-01", periods=hours, freq="h").strftime("%d/%m/%Y %H:%M")
    with (folder / "readings.csv").open("wb") as file:
        for start in range(0, hours, HOURS_AT_ONCE):
            keys = pd.MultiIndex.from_product([times[start : start + HOURS_AT_ONCE], ids])
            part = keys.to_frame(index=False, name=["time", "station"])
            for name in POLLUTANTS:
                part[name] = random.gamma(2, 0.5 if name == "co" else 20, len(part)).round(2)
            if layout == "long":
                part = part.melt(["time", "station"], var_name="parameter")
            options = csv.WriteOptions(include_header=not start, quoting_style="none")
            csv.write_csv(pa.Table.from_pandas(part, preserve_index=False), file, options)


def cost_of(arguments: list[str], folder: Path) -> str:
    environment = os.environ | {"AIR_PIPELINE_HOME": str(folder / "home")}
    with (folder / "log").open("w+") as log:
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit((folder / "log").read_text())
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="+")
    parser.add_argument("--layout", choices=["wide", "long"], default="wide")
    options = parser.parse_args()
    add = "-m air_pipeline add big --readings readings.csv --stations stations.csv"
    add += " --timezone Asia/Kolkata"
    print("| Rows | File | `add` | The `readings` asset |\n|---|---|---|---|")
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as scratch:
            write_files(folder := Path(scratch), rows, options.layout)
            size = (folder / "readings.csv").stat().st_size / 1e6
            steps = [cost_of(step, folder) for step in (add.split(), ["-c", BUILD])]
        print(f"| {rows:,} | {size:,.0f} MB | {' | '.join(steps)} |", flush=True)


if __name__ == "__main__":
    main()
