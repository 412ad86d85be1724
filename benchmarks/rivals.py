"""Models on a built-in network's own data, for the benchmarks that compare two of them."""

from collections.abc import Iterator
from contextlib import contextmanager

from air_pipeline.models.catalog import model_class
from air_pipeline.models.contract import Forecaster, Overrides
from air_pipeline.networks.task import Budget
from air_pipeline.steps.dataset import Dataset
from air_pipeline.steps.fitting import SEEDS
from air_pipeline.steps.windows import load_dataset
from air_pipeline.windows.splits import TEST
from air_pipeline.windows.windows import Windows
from benchmarks.shell import mirror, new_home


@contextmanager
def beijing() -> Iterator[Dataset]:
    """Built from the mirror, in a home of its own."""
    mirror()
    with new_home() as shell:
        shell.run("run", "beijing", "--models", "persistence", "--budget", "quick")
        yield load_dataset(shell.home, shell.home.network("beijing"))


def built(name: str, dataset: Dataset, budget: Budget, *overrides: Overrides) -> Forecaster:
    kind = model_class(name)
    return kind(kind.configure(budget, *overrides), dataset.context(TEST), SEEDS[0])


def with_observed_weather(model: Forecaster, dataset: Dataset) -> Windows:
    """The windows of the test period."""
    horizon, issues = dataset.layout.task.horizon, dataset.test_issues(TEST)
    return Windows(dataset.panel, model.needs, horizon, issues, "observed", dataset.outlook(TEST))
