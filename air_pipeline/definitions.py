"""What Dagster loads."""

import dagster as dg

from air_pipeline.defs import backtests, checks, data, health, jobs, models, operation, pages
from air_pipeline.defs.execution import executor
from air_pipeline.defs.resources import Clock, Experiment, HomeResource
from air_pipeline.defs.schedules import nightly_schedule, operated_networks, refresh_sensor
from air_pipeline.store.home import Home

_home = Home.locate()
_networks = operated_networks(_home)

defs = dg.Definitions(
    assets=[
        *dg.load_assets_from_modules([data, backtests, operation, pages]),
        *models.MODELS.values(),
        *models.STUDY_ASSETS.values(),
    ],
    asset_checks=[*dg.load_asset_checks_from_modules([checks]), *health.CHECKS],
    jobs=jobs.ALL,
    schedules=[nightly_schedule(_home, network) for network in _networks],
    sensors=[refresh_sensor(_home, network) for network in _networks],
    resources={"home": HomeResource(), "experiment": Experiment(), "clock": Clock()},
    executor=executor(),
)
