"""`status`: what a monitor outside the daemon can call."""

import pandas as pd

from air_pipeline.commands.output import output
from air_pipeline.errors import UserError
from air_pipeline.forecasting.known import Known, parse_time
from air_pipeline.operation.health import FINDINGS
from air_pipeline.store.decisions import decisions
from air_pipeline.store.home import Home


def status(home: Home, name: str | None, at: str | None) -> bool:
    """Whether every forecast is current: the named network's, or those of all in operation."""
    time = parse_time(at)
    if name:
        home.network(name)
    names = [name] if name else _in_operation(home)
    if not names:
        raise UserError(
            f"No network in {home.root} has a forecast or a schedule. "
            "Run `air-pipeline schedule NETWORK on`, or check AIR_PIPELINE_HOME."
        )
    overdue = [name for name in names if not _report(home, name, time)]
    return not overdue


def _in_operation(home: Home) -> list[str]:
    """Those whose schedule is on; failing any, those that have had a night, or a forecast."""
    names = home.network_names()
    return (
        [name for name in names if home.switch(name).exists()]
        or [name for name in names if any(d.decided_by == "night" for d in decisions(home, name))]
        or [name for name in names if home.forecasts(name).exists()]
    )


def _report(home: Home, name: str, at: pd.Timestamp | None) -> bool:
    try:
        known = Known(home, home.network(name), at)
        findings = {check: find(known) for check, find in FINDINGS.items()}
    except UserError as error:
        output.print(f"{name}: OVERDUE, as it cannot be forecast. {error}")
        return False
    if overdue := findings.pop("fresh_forecast"):
        output.print(f"{known.network.label}: OVERDUE, as {overdue}")
    else:
        newest = known.forecasts()[-1]
        output.print(
            f"{known.network.label}: current, from {newest.issued:%Y-%m-%d %H:%M} UTC "
            f"by version {newest.version}"
        )
    for check, finding in findings.items():
        if finding:
            output.print(f"  {check}: {finding}")
    return not overdue
