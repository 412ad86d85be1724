"""One asset per model, and one per ablation study."""

import pkgutil

import dagster as dg

from air_pipeline.defs.data import windows
from air_pipeline.defs.describe import describe, lineage
from air_pipeline.defs.execution import CLUSTER, training_step
from air_pipeline.defs.partitions import NETWORKS
from air_pipeline.defs.resources import Experiment, HomeResource
from air_pipeline.defs.studies import spread_study
from air_pipeline.models.catalog import catalog
from air_pipeline.models.studies import STUDIES

Context = dg.AssetExecutionContext


def _training_asset(
    group: str, name: str, description: str, library: str, step: str
) -> dg.AssetsDefinition:
    """`step` names the function that does the work, which is imported only to run it."""

    @dg.asset(
        key=[group, name],
        description=description,
        partitions_def=NETWORKS,
        group_name=group,
        kinds={library, "mlflow"},
        deps=[windows],
        **training_step(library),
    )
    def asset(context: Context, home: HomeResource, experiment: Experiment) -> dg.MaterializeResult:
        from air_pipeline.steps.fitting import Order

        order = Order(name, lineage=lineage(context), **experiment.model_dump())
        return describe(context, pkgutil.resolve_name(step)(*home.at(context), order))

    return asset


def _study_asset(name: str) -> dg.AssetsDefinition:
    """On one machine, a step for each fit would only add Dagster's cost of a step to each."""
    description = f"The ablations and sweeps of {name}: each variant and seed, backtested."
    if CLUSTER:
        return spread_study(name, description)
    step = "air_pipeline.steps.studies:run_study"
    return _training_asset("studies", name, description, "pytorch", step)


MODELS = {
    name: _training_asset(
        "models",
        name,
        f"{entry.summary} Tracked and registered in MLflow.",
        entry.library,
        "air_pipeline.steps.training:train_model",
    )
    for name, entry in catalog().items()
}
STUDY_ASSETS = {name: _study_asset(name) for name in STUDIES}
