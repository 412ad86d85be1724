"""A study's asset: every variant and seed of one model, fitted and backtested."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from air_pipeline import addresses
from air_pipeline.errors import Unsupported
from air_pipeline.models.contract import Overrides
from air_pipeline.models.studies import FULL, STUDIES
from air_pipeline.networks.schema import Network
from air_pipeline.networks.task import Budget
from air_pipeline.progress import console
from air_pipeline.registry.nesting import adopt
from air_pipeline.registry.runs import PARENT_TAG, keyed_run
from air_pipeline.steps.backtests import Backtester
from air_pipeline.steps.fitting import Fitter, Order
from air_pipeline.steps.selection import Selection, selection_stamp
from air_pipeline.steps.windows import load_dataset
from air_pipeline.store.fits import FitFiles, FitSpec
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Outcome, fingerprint

DEFAULT_SEEDS: dict[Budget, int] = {"quick": 2, "standard": 3, "paper": 5}


def run_study(home: Home, network: Network, order: Order) -> Outcome:
    """Finished fits are reused, so an interrupted study continues where it stopped."""
    model, budget, folds = order.model, order.budget, order.folds
    dataset = load_dataset(home, network)
    stamp = selection_stamp(home, network.name, "studies", model, folds)
    variants = _variants(order)
    key = fingerprint("study", model, dataset.fingerprint, budget, folds)
    selection, backtester = Selection(data=dataset.fingerprint), Backtester(home, network, dataset)
    mode = STUDIES[model].weather_mode(dataset.weather_modes(folds))

    with keyed_run(home, network.name, key, f"study of {model}, {budget}", order.lineage) as study:
        lineage = {**order.lineage, PARENT_TAG: study.run_id}
        fitter = Fitter(home, network, dataset, replace(order, lineage=lineage))
        for number, (label, (changes, count)) in enumerate(variants.items(), start=1):
            console.print(f"  {model} {number}/{len(variants)}: {label}")
            try:
                fits = fitter.fits(count, label, changes)
            except Unsupported as reason:
                selection = Selection(data=dataset.fingerprint, skipped=f"{label}: {reason}")
                break
            for fit in fits:
                backtester.ensure(fit, mode)
            selection.keys[label] = [fit.key for fit in fits]
        # Some were fitted before the study was, or by other workers.
        every = selection.fits(home, network.name).values()
        adopt(study, {fit.run_id for fits in every for fit in fits})

    stamp.write(selection.model_dump())
    if selection.skipped:
        return Outcome({"skipped": selection.skipped})
    facts = {
        "variants": len(selection.keys),
        "fits": len({key for keys in selection.keys.values() for key in keys}),
        "budget": budget,
        "mlflow_run_ids": [study.run_id],
        "mlflow_url": addresses.mlflow_run(study.experiment_id, study.run_id),
    }
    return Outcome(facts, reused=not fitter.trained)


@dataclass(frozen=True)
class _Part:
    """One fit of a study, which any worker can take."""

    label: str
    spec: FitSpec
    files: FitFiles


def unfinished_parts(home: Home, network: Network, order: Order) -> list[str]:
    parts = _parts(Fitter(home, network, load_dataset(home, network), order))
    return [name for name, part in parts.items() if not part.files.record.exists()]


def fit_part(home: Home, network: Network, order: Order, name: str) -> None:
    """Fit and backtest it, for `run_study` to find."""
    dataset = load_dataset(home, network)
    fitter = Fitter(home, network, dataset, order)
    mode = STUDIES[order.model].weather_mode(dataset.weather_modes(order.folds))
    part = _parts(fitter)[name]
    with suppress(Unsupported):  # `run_study` meets it too, and says why
        Backtester(home, network, dataset).ensure(fitter.ensure(part.spec, part.label), mode)
        console.print(f"  {order.model}: {part.label}, seed {part.spec.seed}, {part.spec.split}")


def _parts(fitter: Fitter) -> dict[str, _Part]:
    """By a name fit for a step. A sweep's value that is the full model's is listed once."""
    distinct: dict[str, _Part] = {}
    for label, (changes, count) in _variants(fitter.order).items():
        for spec in fitter.specs(count, changes):
            files = fitter.files(spec)
            distinct.setdefault(files.key, _Part(label, spec, files))
    return {
        re.sub(r"[^A-Za-z0-9]+", "_", f"{part.label} {part.spec.seed} {part.spec.split}"): part
        for part in distinct.values()
    }


def _variants(order: Order) -> dict[str, tuple[Overrides, int]]:
    """Each label's settings and number of seeds. Only the paper budget repeats the sweeps."""
    study, budget = STUDIES[order.model], order.budget
    seeds = order.seeds or DEFAULT_SEEDS[budget]
    ablations = {label: (changes, seeds) for label, changes in study.ablations.items()}
    sweeps = {
        sweep.label(value): ({sweep.setting: value}, seeds if budget == "paper" else 1)
        for sweep in study.sweeps
        for value in sweep.values
    }
    return {FULL: ({}, seeds), **ablations, **sweeps}
