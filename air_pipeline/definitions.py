"""What Dagster loads."""

import dagster as dg

from air_pipeline.defs import checks, data, jobs, models, results
from air_pipeline.defs.execution import executor
from air_pipeline.defs.resources import Experiment, HomeResource

defs = dg.Definitions(
    assets=[
        *dg.load_assets_from_modules([data, results]),
        *models.MODELS.values(),
        *models.STUDY_ASSETS.values(),
    ],
    asset_checks=dg.load_asset_checks_from_modules([checks]),
    jobs=[jobs.short_list, jobs.comparison, jobs.ablation, jobs.forecast_only],
    resources={"home": HomeResource(), "experiment": Experiment()},
    executor=executor(),
)
