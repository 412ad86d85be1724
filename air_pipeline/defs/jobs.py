"""The jobs. The CLI launches them too, narrowed to the models that it was asked for."""

import dagster as dg
from dagster._core.definitions.unresolved_asset_job_definition import UnresolvedAssetJobDefinition

from air_pipeline.defs import health, operation, pages
from air_pipeline.defs.backtests import backtests
from air_pipeline.defs.history import PARTITION_TAG
from air_pipeline.defs.models import MODELS, STUDY_ASSETS
from air_pipeline.models.catalog import BASELINES
from air_pipeline.networks.schema import DEFAULT_MODELS
from air_pipeline.store.home import Home

assets = dg.AssetSelection.assets
DATA = dg.AssetSelection.groups("data")
PREPARATION = DATA | dg.AssetSelection.groups("tensors")
RESULTS = assets(backtests, operation.champion, operation.forecast, *pages.OF_A_RUN)
FORECASTING = DATA | assets(operation.forecast, operation.verification, operation.alerts)


def _models(*names: str) -> dg.AssetSelection:
    return assets(*(MODELS[name] for name in names))


def _attended(
    name: str, selection: dg.AssetSelection, description: str
) -> UnresolvedAssetJobDefinition:
    """A job that people start, often on an old record, so it does not check for freshness."""
    selection -= dg.AssetSelection.checks(*health.CHECKS)
    return dg.define_asset_job(name, selection, description=description)


@dg.failure_hook
def report_failure(context: dg.HookContext) -> None:
    from air_pipeline.operation.alerts import report_failure

    run = context.instance.get_run_by_id(context.run_id)
    assert run is not None
    report_failure(Home.locate(), run.tags[PARTITION_TAG], context.op_exception)


short_list = _attended(
    "short_list",
    PREPARATION | _models(*BASELINES, *DEFAULT_MODELS) | RESULTS,
    "Fetch, train the default models, evaluate and forecast.",
)
comparison = _attended(
    "comparison",
    PREPARATION | _models(*MODELS) | RESULTS,
    "Fetch, train every model, evaluate and forecast.",
)
ablation = _attended(
    "ablation",
    PREPARATION
    | _models(*BASELINES)
    | assets(*STUDY_ASSETS.values(), backtests, pages.ablation_report),
    "Run the ablation studies and report on them.",
)
forecast_only = _attended(
    "forecast_only",
    assets(operation.forecast),
    "Forecast with the champion from the stored readings, without training.",
)
nightly = dg.define_asset_job(
    "nightly",
    FORECASTING | assets(operation.night, operation.pruning, *pages.OF_A_NIGHT),
    description="Take in what is new, retrain, judge the challenger, forecast and verify.",
    hooks={report_failure},
)
refresh = dg.define_asset_job(
    "refresh",
    FORECASTING | assets(*pages.OF_A_REFRESH),
    description="Take in what is new and forecast with the champion, without training.",
    hooks={report_failure},
)
ALL = [short_list, comparison, ablation, forecast_only, nightly, refresh]
