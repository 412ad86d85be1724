"""The windows asset: the dataset, stored so that it can be memory-mapped, and its targets."""

import shutil

import numpy as np
import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.forecasting.daily import daily_means
from air_pipeline.networks.schema import Network
from air_pipeline.steps.adjacency import load_layout
from air_pipeline.steps.dataset import WRITTEN_LAST, Dataset
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Facts, Outcome, Stamp, fingerprint
from air_pipeline.store.tables import read_table, write_table
from air_pipeline.windows.build import Layout, build_panel
from air_pipeline.windows.filling import fill_gaps
from air_pipeline.windows.panel import Panel
from air_pipeline.windows.splits import main_split, rolling_folds

UPSTREAM = ("readings", "stations", "weather", "adjacency")


def build_windows(home: Home, network: Network) -> Outcome:
    stamp, root = Stamp(home, network.name, "windows"), home.windows(network.name)

    def make() -> Facts:
        layout = load_layout(home, network)
        readings, weather = (read_table(home, network.name, t) for t in ("readings", "weather"))
        panel = build_panel(readings, weather, layout)
        main = main_split(panel, network.task)
        dataset = Dataset.of(panel, layout, [main, *rolling_folds(main, network.task)], weather)

        # Each version has its own folder, so that a running fit never sees a mix of two.
        dataset.save(root / dataset.fingerprint)
        write_table(home, network.name, "targets", _targets(panel, layout))
        write_table(home, network.name, "daily_readings", daily_means(readings, network.timezone))
        for other in root.iterdir():
            if other.name != dataset.fingerprint:
                shutil.rmtree(other, ignore_errors=True)
        return {
            "fingerprint": dataset.fingerprint,
            "steps": len(panel),
            "stations": len(layout.stations),
            "validation_from": panel.time(main.validation),
            "test_from": panel.time(main.test),
            "folds": len(dataset.splits) - 1,
        }

    outputs = [home.table(network.name, table) for table in ("targets", "daily_readings")]
    if stamp.path.exists():
        outputs.append(root / stamp.facts()["fingerprint"] / WRITTEN_LAST)
    inputs = _inputs(home, network)
    return stamp.refresh(inputs, outputs, lambda: make() | {"built_from": inputs})


def load_dataset(home: Home, network: Network) -> Dataset:
    facts = Stamp(home, network.name, "windows").facts()
    if facts["built_from"] != _inputs(home, network):
        raise UserError(
            f"The data or the task of {network.name} changed after its windows were built. "
            f"Run `air-pipeline run {network.name}`, or materialise the windows again."
        )
    folder = home.windows(network.name) / facts["fingerprint"]
    return Dataset.load(folder, load_layout(home, network))


def _inputs(home: Home, network: Network) -> str:
    tables = [Stamp(home, network.name, table).facts()["fingerprint"] for table in UPSTREAM]
    return fingerprint(tables, network.task, network.timezone)


def _targets(panel: Panel[np.ndarray], layout: Layout) -> pd.DataFrame:
    """What backtests are scored against. Only the papers' protocol uses the filled values."""
    filled = fill_gaps(panel.targets, layout.graphs.neighbours, layout.task.steps_per_day)
    step, station = np.indices(panel.targets.shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "station": pd.Index(layout.stations, dtype="str")[station],
            "time": panel.times(step),
            "pm25": panel.targets.ravel(),
            "pm25_filled": filled.ravel(),
        }
    )
