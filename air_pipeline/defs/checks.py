"""Asset checks. A failed one lists what offends."""

import dagster as dg

from air_pipeline.defs.data import readings, stations
from air_pipeline.defs.history import PARTITION_TAG
from air_pipeline.defs.resources import HomeResource
from air_pipeline.progress import console

Context = dg.AssetCheckExecutionContext
SHOWN = 3


@dg.asset_check(asset=readings, blocking=True)
def schema(context: Context, home: HomeResource) -> dg.AssetCheckResult:
    """The columns have their types and possible values, with one row per station and hour."""
    return _check(context, home, "schema", dg.AssetCheckSeverity.ERROR)


@dg.asset_check(asset=readings)
def coverage(context: Context, home: HomeResource) -> dg.AssetCheckResult:
    """Every station has PM2.5 in at least half of the hours."""
    return _check(context, home, "coverage", dg.AssetCheckSeverity.WARN)


@dg.asset_check(asset=stations)
def coordinates(context: Context, home: HomeResource) -> dg.AssetCheckResult:
    """Every station lies on Earth, not at 0°, 0°, and within 2,000 km of another."""
    return _check(context, home, "coordinates", dg.AssetCheckSeverity.WARN)


def _check(
    context: Context, home: HomeResource, name: str, severity: dg.AssetCheckSeverity
) -> dg.AssetCheckResult:
    from air_pipeline.steps.checks import run_check

    faults = run_check(home.open(), context.run.tags[PARTITION_TAG], name)
    if faults:
        listed = [f"{offender} ({why})" for offender, why in faults.items()]
        more = f" and {len(listed) - SHOWN} more" * (len(listed) > SHOWN)
        console.print(f"{name} check: {', '.join(listed[:SHOWN])}{more}")
    return dg.AssetCheckResult(passed=not faults, severity=severity, metadata={"offenders": faults})
