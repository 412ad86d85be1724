"""One asset per model, and one per ablation study."""

import pkgutil

import dagster as dg

from air_pipeline.defs.data import windows
from air_pipeline.defs.describe import describe, lineage
from air_pipeline.defs.execution import training_step
from air_pipeline.defs.partitions import NETWORKS
from air_pipeline.defs.resources import Experiment, HomeResource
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
STUDY_ASSETS = {
    name: _training_asset(
        "studies",
        name,
        f"The ablations and sweeps of {name}: each variant and seed, backtested.",
        "pytorch",
        "air_pipeline.steps.studies:run_study",
    )
    for name in STUDIES
}
