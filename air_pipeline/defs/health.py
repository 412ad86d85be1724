"""Asset checks on operation. They warn, and never stop a forecast."""

import dagster as dg

from air_pipeline.defs import data, operation
from air_pipeline.defs.history import PARTITION_TAG
from air_pipeline.defs.resources import Clock, HomeResource
from air_pipeline.progress import console


def _check(name: str, asset: dg.AssetKey, description: str) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=asset, name=name, description=description)
    def check(
        context: dg.AssetCheckExecutionContext, home: HomeResource, clock: Clock
    ) -> dg.AssetCheckResult:
        from air_pipeline.operation.health import FINDINGS

        opened = home.open()
        network = opened.network(context.run.tags[PARTITION_TAG])
        if finding := FINDINGS[name](clock.known(opened, network)):
            console.print(f"{name} check: {finding}")
        return dg.AssetCheckResult(
            passed=not finding, severity=dg.AssetCheckSeverity.WARN, metadata={"finding": finding}
        )

    return check


CHECKS = [
    _check("fresh_readings", data.readings.key, "The newest readings are not stale."),
    _check("training", operation.PROMOTION, "The last night's training finished."),
    _check("fresh_forecast", operation.forecast.key, "The newest forecast is current."),
    _check("skill", operation.verification.key, "Recent forecasts have beaten persistence."),
]
