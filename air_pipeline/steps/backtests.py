"""The backtests asset: each fit's forecasts over its test period, and their sums."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from air_pipeline.errors import UserError
from air_pipeline.evaluation import metrics
from air_pipeline.evaluation.comparison import Comparison
from air_pipeline.evaluation.sums import Sums
from air_pipeline.forecasting.rows import forecast_rows
from air_pipeline.models.saving import load_model
from air_pipeline.networks.schema import Network
from air_pipeline.networks.task import WeatherMode
from air_pipeline.progress import progress
from air_pipeline.steps.dataset import Dataset
from air_pipeline.steps.selection import current_model_fits
from air_pipeline.steps.windows import load_dataset
from air_pipeline.store.fits import BacktestFiles, Fit, files_of
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Facts, Outcome, Stamp
from air_pipeline.store.tables import write_chunks
from air_pipeline.windows.windows import Windows

LOGGED = ("mae", "rmse", "wape", "correlation", "bias", "crps", "coverage")


@dataclass(frozen=True)
class Backtester:
    home: Home
    network: Network
    dataset: Dataset

    def ensure(self, fit: Fit, mode: WeatherMode) -> BacktestFiles:
        """A model that takes no weather has one backtest, whatever the mode."""
        mode = mode if fit.uses_weather else "none"
        files = files_of(self.home, fit).backtest(mode, self.network.exceedance_ugm3)
        with self.home.lock(f"{fit.network}/backtest-{fit.key}-{mode}"):
            if not all(
                path.exists() for path in (files.steps, files.days, *Sums.files(files.sums))
            ):
                days: list[pa.Table] = []
                write_chunks(files.steps, fit.network, self._steps(fit, mode, days))
                write_chunks(files.days, fit.network, [pa.concat_tables(days)])
                self._score(fit, mode, files)
        return files

    def compare(self, contestants: Mapping[str, Sequence[Fit]], mode: WeatherMode) -> Comparison:
        """The sums of each contestant's fits, by its label."""
        parts = [
            Sums.load(self.ensure(fit, mode).sums).labelled(
                label=label, seed=fit.seed, split=fit.split
            )
            for label, fits in contestants.items()
            for fit in fits
        ]
        return Comparison(Sums.stacked(parts), self.network.task.scored)

    def _steps(self, fit: Fit, mode: WeatherMode, days: list[pa.Table]) -> Iterator[pa.Table]:
        """Stream the rows of steps, and collect the far fewer rows of days."""
        dataset, model = self.dataset, load_model(files_of(self.home, fit).model)
        issues, horizon = dataset.test_issues(fit.split), self.network.task.horizon
        windows = Windows(
            dataset.panel, model.needs, horizon, issues, mode, dataset.outlook(fit.split)
        )
        labels, done = {"model": fit.model, "fit": fit.key}, 0
        with progress(f"backtest of {fit.model}, weather {mode}", len(issues)) as advance:
            for rows in forecast_rows(model, windows, self.network.exceedance_ugm3, labels):
                done += len(rows.steps) // (horizon * len(dataset.layout.stations))
                advance(done, "")
                days.append(rows.days)
                yield rows.steps

    def _score(self, fit: Fit, mode: WeatherMode, files: BacktestFiles) -> None:
        from air_pipeline.registry.runs import existing_run  # MLflow is slow to import

        truth = (self.home.table(fit.network, table) for table in ("targets", "daily_readings"))
        sums = Sums.of_backtest(files.steps, files.days, *truth, task=self.network.task)
        if sums.by_station.empty:
            raise UserError(
                f"The {fit.split} period of {fit.network} has no PM2.5 reading to score. "
                "Change the split in the network file."
            )
        if run := existing_run(self.home, fit.experiment_id, fit.run_id):
            rows = metrics.at_horizons(sums.by_station, self.network.task.scored, "cumulative")
            scores = metrics.scores(rows, ["hours"]).set_index("hours")[list(LOGGED)].stack()
            run.log_metrics({f"test/weather_{mode}/{k}_{h}h": v for (h, k), v in scores.items()})
        sums.save(files.sums)


def build_backtests(home: Home, network: Network, folds: bool = False) -> Outcome:
    dataset = load_dataset(home, network)
    fits = [fit for fits in current_model_fits(home, network.name, folds).values() for fit in fits]

    def make() -> Facts:
        backtester, modes = Backtester(home, network, dataset), dataset.weather_modes(folds)
        stored = {backtester.ensure(fit, mode) for fit in fits for mode in modes}
        return {"backtests": len(stored), "weather_modes": modes}

    threshold = network.exceedance_ugm3
    outputs = [files_of(home, fit).backtest("none", threshold).steps for fit in fits]
    stamp = Stamp(home, network.name, "backtests" + "-folds" * folds)
    return stamp.refresh(([fit.key for fit in fits], threshold), outputs, make)


def stored_backtests(
    home: Home, network: Network, model: str, mode: WeatherMode | None, folds: bool
) -> list[BacktestFiles]:
    """The backtests of the model's first seed: one, or one per fold."""
    fits = current_model_fits(home, network.name, folds).get(model)
    if not fits:
        raise UserError(
            f"{model} is not trained on the current data. Run `air-pipeline run {network.name} "
            f"--models {model}{' --folds' * folds}`."
        )
    backtester = Backtester(home, network, load_dataset(home, network))
    modes = backtester.dataset.weather_modes(folds)
    if mode and mode not in modes:
        raise UserError(
            f"{network.name} has no {mode} weather then. Choose from: {', '.join(modes)}."
        )
    return [backtester.ensure(fit, mode or modes[0]) for fit in fits if fit.seed == fits[0].seed]
