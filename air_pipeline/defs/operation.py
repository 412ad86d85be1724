"""The champion, its challengers, its forecasts and their record."""

from collections.abc import Iterator

import dagster as dg
from pydantic import Field

from air_pipeline.defs.data import readings, stations, weather
from air_pipeline.defs.describe import describe, lineage
from air_pipeline.defs.execution import training_step
from air_pipeline.defs.history import forget_runs
from air_pipeline.defs.models import MODELS
from air_pipeline.defs.partitions import NETWORKS
from air_pipeline.defs.resources import Clock, Experiment, HomeResource

Context = dg.AssetExecutionContext
CHALLENGER, PROMOTION = dg.AssetKey("challenger"), dg.AssetKey("promotion")


@dg.asset(partitions_def=NETWORKS, group_name="operation", kinds={"mlflow"}, deps=MODELS.values())
def champion(context: Context, home: HomeResource) -> dg.MaterializeResult:
    """The first champion: the registered version with the lowest validation CRPS."""
    from air_pipeline.operation.champion import choose_champion

    return describe(context, choose_champion(*home.at(context)))


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            CHALLENGER,
            description="A model retrained on everything before the recent holdout.",
            deps=[readings, stations, weather],
            kinds={"pytorch", "mlflow"},
        ),
        dg.AssetSpec(
            PROMOTION,
            description="The gate's verdict on the challenger, with its evidence.",
            deps=[CHALLENGER],
            kinds={"mlflow"},
        ),
    ],
    partitions_def=NETWORKS,
    group_name="operation",
    **training_step(),
)
def night(
    context: Context, home: HomeResource, clock: Clock, experiment: Experiment
) -> Iterator[dg.MaterializeResult]:
    from air_pipeline.operation.night import Night

    outcomes = Night(clock.known(*home.at(context)), experiment.budget, lineage(context)).run()
    for key, outcome in zip((CHALLENGER, PROMOTION), outcomes, strict=True):
        yield describe(context, outcome, key)


class ForecastConfig(dg.Config):
    at: str | None = Field(
        default=None,
        description="The issue time in ISO 8601, UTC unless it has an offset. "
        "By default, as late as the readings allow.",
    )


@dg.asset(
    partitions_def=NETWORKS,
    group_name="operation",
    kinds={"parquet"},
    deps=[champion, PROMOTION, readings, stations, weather],
)
def forecast(
    context: Context, home: HomeResource, clock: Clock, config: ForecastConfig
) -> dg.MaterializeResult:
    """The champion's forecast from the stored readings. Earlier forecasts are kept."""
    from air_pipeline.operation.forecast import build_forecast

    known = Clock(at=config.at or clock.at).known(*home.at(context))
    return describe(context, build_forecast(known, known.at if config.at else None))


@dg.asset(
    partitions_def=NETWORKS, group_name="operation", kinds={"parquet", "duckdb"}, deps=[forecast]
)
def verification(context: Context, home: HomeResource, clock: Clock) -> dg.MaterializeResult:
    """Each issued forecast against what was then observed, and against persistence."""
    from air_pipeline.operation.verification import build_verification

    return describe(context, build_verification(clock.known(*home.at(context))))


@dg.asset(partitions_def=NETWORKS, group_name="operation", kinds={"python"}, deps=[forecast])
def alerts(context: Context, home: HomeResource, clock: Clock) -> dg.MaterializeResult:
    """Likely exceedances and faults, each posted once to AIR_PIPELINE_WEBHOOK_URL if it is set."""
    from air_pipeline.operation.alerts import send_alerts

    return describe(context, send_alerts(clock.known(*home.at(context))))


@dg.asset(partitions_def=NETWORKS, group_name="operation", kinds={"mlflow"}, deps=[verification])
def pruning(context: Context, home: HomeResource, clock: Clock) -> dg.MaterializeResult:
    """Removes old nightly fits that were never champion, and the logs of old scheduled runs."""
    from air_pipeline.operation.pruning import prune

    known = clock.known(*home.at(context))
    forget_runs(context.instance, known.home, known.network)
    return describe(context, prune(known))
