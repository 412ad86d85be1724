"""The pages."""

import dagster as dg

from air_pipeline.defs.backtests import backtests
from air_pipeline.defs.describe import describe
from air_pipeline.defs.models import STUDY_ASSETS
from air_pipeline.defs.partitions import NETWORKS
from air_pipeline.defs.resources import Experiment, HomeResource

Context = dg.AssetExecutionContext


@dg.asset(partitions_def=NETWORKS, group_name="evaluation", kinds={"html"}, deps=[backtests])
def evaluation_report(
    context: Context, home: HomeResource, experiment: Experiment
) -> dg.MaterializeResult:
    """Which model forecasts best, by how much, and whether that is beyond noise."""
    from air_pipeline.steps.reports import build_evaluation_report

    return describe(context, build_evaluation_report(*home.at(context), experiment.folds))


@dg.asset(
    partitions_def=NETWORKS,
    group_name="evaluation",
    kinds={"html"},
    deps=[backtests, *STUDY_ASSETS.values()],
)
def ablation_report(
    context: Context, home: HomeResource, experiment: Experiment
) -> dg.MaterializeResult:
    """What each part of a model is worth, and whether that is beyond noise."""
    from air_pipeline.steps.reports import build_ablation_report

    return describe(context, build_ablation_report(*home.at(context), experiment.folds))


# The pages that each kind of job writes.
OF_A_RUN = [evaluation_report]
OF_A_NIGHT: list[dg.AssetsDefinition] = []
OF_A_REFRESH: list[dg.AssetsDefinition] = []
