"""A model's asset: its fits, each registered as a version."""

from statistics import mean

from air_pipeline import __version__, addresses
from air_pipeline.errors import Unsupported
from air_pipeline.models.catalog import code_fingerprint
from air_pipeline.networks.schema import Network
from air_pipeline.steps.fitting import SEEDS, Fitter, Order
from air_pipeline.steps.selection import Selection, current_models, selection_stamp
from air_pipeline.steps.windows import load_dataset
from air_pipeline.store.fits import Fit, FitFiles, files_of
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Outcome, fingerprint


def train_model(home: Home, network: Network, order: Order) -> Outcome:
    """A model that cannot run here says why, and leaves the others to run."""
    fitter, model = Fitter(home, network, load_dataset(home, network), order), order.model
    stamp = selection_stamp(home, network.name, "models", model, order.folds)
    data, seeds = (
        fitter.dataset.fingerprint,
        order.seeds or (len(SEEDS) if order.budget == "paper" else 1),
    )
    wanted = fingerprint(
        __version__, code_fingerprint(model), network.settings.get(model), order.budget, seeds
    )
    try:
        fits = _already_fitted(home, network, order, wanted) or fitter.fits(seeds)
    except Unsupported as reason:
        stamp.write(Selection(data=data, skipped=str(reason)).model_dump())
        return Outcome({"skipped": str(reason)})

    versions = [] if order.folds else [registered_version(home, fit) for fit in fits]
    keys = [fit.key for fit in fits]
    stamp.write(Selection(data=data, order=wanted, keys={model: keys}).model_dump())
    facts = {
        "validation_mae": mean(fit.validation_mae for fit in fits),
        "fit_seconds": sum(fit.seconds for fit in fits),
        "budget": order.budget,
        "fits": keys,
        "versions": versions,
        "data_fingerprint": data,
        "mlflow_run_ids": [fit.run_id for fit in fits],
        "mlflow_url": addresses.mlflow_run(fits[0].experiment_id, fits[0].run_id),
    }
    return Outcome(facts, reused=not fitter.trained)


def registered_version(home: Home, fit: Fit) -> int:
    if fit.version is not None:
        return fit.version
    from air_pipeline.registry.versions import register  # MLflow is slow to import

    version = register(home, fit)
    files_of(home, fit).write(fit.model_copy(update={"version": version}))
    return version


def _already_fitted(home: Home, network: Network, order: Order, wanted: str) -> list[Fit]:
    """A fit's key takes importing its model, and so torch. A repeated order can do without."""
    last = current_models(home, network.name, order.folds).get(order.model)
    if last is None or last.order != wanted:
        return []
    files = [FitFiles(home, network.name, key) for key in last.keys[order.model]]
    return [fit.read() for fit in files] if all(fit.record.exists() for fit in files) else []
