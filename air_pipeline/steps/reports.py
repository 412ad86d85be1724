"""The report assets: gather the stored evidence, and write each page if it has changed."""

from collections.abc import Mapping, Sequence

import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.models.catalog import BASELINES
from air_pipeline.models.contract import LearnsGroups
from air_pipeline.models.saving import load_model
from air_pipeline.models.studies import FULL, STUDIES
from air_pipeline.networks.schema import Network
from air_pipeline.reports.ablation import StudyResult, ablation_page
from air_pipeline.reports.evaluation import Evaluation
from air_pipeline.reports.site import page_path, publish
from air_pipeline.reports.weather import Scored
from air_pipeline.reports.words import dated
from air_pipeline.steps.backtests import Backtester
from air_pipeline.steps.dataset import Dataset
from air_pipeline.steps.selection import (
    Selection,
    current_model_fits,
    current_models,
    current_studies,
)
from air_pipeline.steps.windows import load_dataset
from air_pipeline.store.fits import Fit, files_of
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Facts, Outcome, Stamp
from air_pipeline.store.tables import read_table
from air_pipeline.store.views import connect, exactly

SERIES = """
SELECT time, b.pm25 AS forecast, t.pm25 AS observed
FROM read_parquet($backtests) b JOIN read_parquet($targets) t USING (station, time)
WHERE station = $station AND lead_h = $lead_h ORDER BY time
"""


def build_evaluation_report(home: Home, network: Network, folds: bool = False) -> Outcome:
    selections = current_models(home, network.name, folds)
    name = "evaluation" + "-folds" * folds
    path = page_path(home, network, name)

    def make() -> Facts:
        contestants = _baselines(home, network, folds) | current_model_fits(
            home, network.name, folds
        )
        backtester = Backtester(home, network, load_dataset(home, network))
        modes = backtester.dataset.weather_modes(folds)
        if not any(fits[0].uses_weather for fits in contestants.values()):
            modes = ["none"]
        evaluation = Evaluation(
            network,
            _period(backtester.dataset, folds),
            {mode: Scored(backtester.compare(contestants, mode)) for mode in modes},
            contestants,
            _skipped(selections),
            read_table(home, network.name, "stations"),
            read_table(home, network.name, "adjacency").query("graph == 'nearest'"),
        )
        return publish(home, evaluation.page(_examples(backtester, evaluation)), path) | {
            "weather_mode": evaluation.mode,
            "leaderboard": evaluation.leaderboard().reset_index().to_dict("records"),
        }

    return Stamp(home, network.name, name).refresh((network, selections), [path], make)


def build_ablation_report(home: Home, network: Network, folds: bool = False) -> Outcome:
    selections = current_studies(home, network.name, folds)
    skipped, name = _skipped(selections), "ablation" + "-folds" * folds
    path = page_path(home, network, name)
    if len(skipped) == len(selections):
        causes = "".join(f" {model} could not ({reason})." for model, reason in skipped.items())
        raise UserError(f"No study has run on the current data of {network.name}.{causes}")

    def make() -> Facts:
        studies, backtester = [], Backtester(home, network, load_dataset(home, network))
        for model in (model for model in selections if model not in skipped):
            variants = selections[model].fits(home, network.name)
            mode = STUDIES[model].weather_mode(backtester.dataset.weather_modes(folds))
            comparison = backtester.compare(variants | _baselines(home, network, folds), mode)
            groups = _groups(home, network, variants[FULL][0])
            studies.append(StudyResult(model, mode, comparison, variants, groups))
        page = ablation_page(network, _period(backtester.dataset, folds), studies, skipped)
        return publish(home, page, path)

    return Stamp(home, network.name, name).refresh((network, selections), [path], make)


def _baselines(home: Home, network: Network, folds: bool) -> dict[str, list[Fit]]:
    fits = current_model_fits(home, network.name, folds)
    if missing := [name for name in BASELINES if name not in fits]:
        skipped = _skipped(current_models(home, network.name, folds))
        cause = skipped.get(missing[0], "materialise it on the current windows")
        raise UserError(f"Every report needs the model {missing[0]}: {cause}.")
    return {name: fits[name] for name in BASELINES}


def _skipped(selections: Mapping[str, Selection]) -> dict[str, str]:
    return {name: selection.skipped for name, selection in selections.items() if selection.skipped}


def _period(dataset: Dataset, folds: bool) -> str:
    splits = [dataset.splits[name] for name in dataset.split_names(folds)]
    first, last = dataset.panel.time(splits[0].test), dataset.panel.time(splits[-1].end - 1)
    kind = f"{len(splits)} rolling folds before the test period" if folds else "Test period"
    return f"{kind}: {dated(first)} to {dated(last)} UTC, in steps of {dataset.panel.step_h} h."


def _examples(backtester: Backtester, evaluation: Evaluation) -> dict[str, pd.DataFrame]:
    """The leader's forecasts at one lead, at its best and worst stations."""
    fits: Sequence[Fit] = evaluation.contestants[evaluation.order[0]]
    parameters = {
        "backtests": [
            exactly(backtester.ensure(fit, evaluation.mode).steps)
            for fit in fits
            if fit.seed == fits[0].seed
        ],
        "targets": exactly(backtester.home.table(evaluation.network.name, "targets")),
        "lead_h": evaluation.example_lead_h,
    }
    ranked, examples = evaluation.leader_by_station, {}
    with connect() as connection:
        for kind, row in zip(("Best", "Worst"), ranked.iloc[[0, -1]].itertuples(), strict=True):
            rows = connection.execute(SERIES, parameters | {"station": row.station}).df()
            examples[f"{kind} station: {row.name or row.station}"] = rows.set_index("time")
    return examples


def _groups(home: Home, network: Network, fit: Fit) -> pd.DataFrame | None:
    model = load_model(files_of(home, fit).model)
    weights = model.station_groups() if isinstance(model, LearnsGroups) else None
    if weights is None:
        return None
    stations = read_table(home, network.name, "stations")
    return stations.assign(group=weights.argmax(axis=1) + 1, membership=weights.max(axis=1))
