"""The pages. Writing any of them also renews the index of all."""

from collections.abc import Callable

import dagster as dg

from air_pipeline.defs import data, operation
from air_pipeline.defs.backtests import backtests
from air_pipeline.defs.describe import describe
from air_pipeline.defs.models import STUDY_ASSETS
from air_pipeline.defs.partitions import NETWORKS
from air_pipeline.defs.resources import Clock, Experiment, HomeResource

Context = dg.AssetExecutionContext


def _page(*deps: dg.AssetsDefinition, priority: int = -2) -> Callable[..., dg.AssetsDefinition]:
    """A failed step ends a run in one process, so pages wait until every other step has run."""
    return dg.asset(
        partitions_def=NETWORKS,
        group_name="pages",
        kinds={"html"},
        deps=deps,
        op_tags={"dagster/priority": str(priority)},
    )


@_page(backtests)
def evaluation_report(
    context: Context, home: HomeResource, experiment: Experiment
) -> dg.MaterializeResult:
    """Which model forecasts best, by how much, and whether that is beyond noise."""
    from air_pipeline.steps.reports import build_evaluation_report

    return describe(context, build_evaluation_report(*home.at(context), experiment.folds))


@_page(backtests, *STUDY_ASSETS.values())
def ablation_report(
    context: Context, home: HomeResource, experiment: Experiment
) -> dg.MaterializeResult:
    """What each part of a model is worth, and whether that is beyond noise."""
    from air_pipeline.steps.reports import build_ablation_report

    return describe(context, build_ablation_report(*home.at(context), experiment.folds))


@_page(operation.forecast, operation.verification, priority=-1)
def forecast_page(context: Context, home: HomeResource, clock: Clock) -> dg.MaterializeResult:
    """How bad the air will be, where and when: a map, each station's chart and its days."""
    from air_pipeline.operation.pages import build_forecast_page

    return describe(context, build_forecast_page(clock.known(*home.at(context))))


@_page(operation.verification)
def verification_page(context: Context, home: HomeResource, clock: Clock) -> dg.MaterializeResult:
    """How the issued forecasts and their warnings have fared, with each promotion."""
    from air_pipeline.operation.pages import build_verification_page

    return describe(context, build_verification_page(clock.known(*home.at(context))))


@_page(data.readings, data.stations, data.weather)
def quality_page(context: Context, home: HomeResource, clock: Clock) -> dg.MaterializeResult:
    """The record's coverage, what cleaning removed, and its calendar, cycles and winds."""
    from air_pipeline.operation.pages import build_quality_page

    return describe(context, build_quality_page(clock.known(*home.at(context))))


# The pages that each kind of job writes.
OF_A_RUN = [evaluation_report, forecast_page, quality_page]
OF_A_NIGHT = [forecast_page, verification_page, quality_page]
OF_A_REFRESH = [forecast_page, verification_page]
