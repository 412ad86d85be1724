"""The backtests, from which every score derives."""

import dagster as dg

from air_pipeline.defs.describe import describe
from air_pipeline.defs.models import MODELS
from air_pipeline.defs.partitions import NETWORKS
from air_pipeline.defs.resources import Experiment, HomeResource


@dg.asset(
    partitions_def=NETWORKS,
    group_name="evaluation",
    kinds={"parquet", "duckdb"},
    deps=MODELS.values(),
)
def backtests(
    context: dg.AssetExecutionContext, home: HomeResource, experiment: Experiment
) -> dg.MaterializeResult:
    """Each trained model's forecasts at every issue time of its test period, scored in DuckDB."""
    from air_pipeline.steps.backtests import build_backtests

    return describe(context, build_backtests(*home.at(context), experiment.folds))
