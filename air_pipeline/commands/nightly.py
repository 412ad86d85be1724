"""`nightly`."""

from air_pipeline.commands.forecast import describe_forecast
from air_pipeline.commands.launch import launch
from air_pipeline.commands.output import output
from air_pipeline.commands.run import check_settings
from air_pipeline.forecasting.known import parse_time
from air_pipeline.networks.schema import Network
from air_pipeline.networks.task import Budget
from air_pipeline.operation.alerts import report_failure
from air_pipeline.progress import console
from air_pipeline.store.home import Home


def nightly(home: Home, network: Network, at: str | None, budget: Budget) -> None:
    time = parse_time(at)
    check_settings(network, network.nightly_models, budget)
    console.print(
        f"A night of {network.label}" + (f", as of {time:%Y-%m-%d %H:%M} UTC" if time else "")
    )
    resources = {"clock": {"config": {"at": at}}, "experiment": {"config": {"budget": budget}}}
    try:
        made = launch(home, network, "nightly", {"resources": resources})
    except Exception as error:  # which passes Dagster's hooks by
        report_failure(home, network.name, error)
        raise

    decision = made["promotion"]
    fate = "stays" if decision["action"] == "kept" else "is the new"
    output.print(f"Version {decision['champion']} {fate} champion: {decision['reason']}.")
    output.print(describe_forecast(network, made["forecast"]))
    output.print(f"Pages: {home.reports / 'index.html'}")
