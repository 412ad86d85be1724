"""`run` and `ablate`."""

from collections.abc import Collection
from typing import Any

from air_pipeline.commands.forecast import describe_forecast
from air_pipeline.commands.launch import launch
from air_pipeline.commands.output import output, print_table
from air_pipeline.errors import UserError
from air_pipeline.models.catalog import BASELINES, catalog, model_class, require_known
from air_pipeline.models.studies import STUDIES
from air_pipeline.networks.schema import Network
from air_pipeline.networks.task import Budget
from air_pipeline.progress import console
from air_pipeline.store.home import Home


def run(
    home: Home, network: Network, models: str | None, budget: Budget, seeds: int | None, folds: bool
) -> None:
    chosen = {*BASELINES, *_names(models, default=network.models, everything=catalog())}
    check_settings(network, chosen, budget)
    leave_out = [f"models/{name}" for name in catalog() if name not in chosen]
    leave_out += ["champion", "forecast", "forecast_page"] * folds
    console.print(f"Running {network.label} at the {budget} budget")
    made = launch(home, network, "comparison", _experiment(budget, seeds, folds), leave_out)

    report = made["evaluation_report"]
    print_table(
        f"{network.label}: cumulative errors in µg/m³ on the {'folds' if folds else 'test period'}"
        f"; future weather: {report['weather_mode']}",
        [record.data for record in report["leaderboard"].records],
    )
    output.print(f"\n{report['verdict']}")
    if not folds:
        output.print(describe_forecast(network, made["forecast"]))
    output.print(f"Pages: {home.reports / 'index.html'}")
    output.print(f"Report: {home.root / report['file']}")


def ablate(
    home: Home, network: Network, models: str | None, budget: Budget, seeds: int | None, folds: bool
) -> None:
    chosen = _names(models, default=STUDIES, everything=STUDIES)
    if unknown := [name for name in chosen if name not in STUDIES]:
        raise UserError(f"There is no study of {unknown[0]!r}. Choose from: {', '.join(STUDIES)}.")
    check_settings(network, chosen, budget)
    leave_out = [f"studies/{name}" for name in STUDIES if name not in chosen]
    console.print(f"Ablating on {network.label} at the {budget} budget")
    made = launch(home, network, "ablation", _experiment(budget, seeds, folds), leave_out)
    output.print(f"\n{network.label}: {made['ablation_report']['verdict']}")
    output.print(f"Report: {home.root / made['ablation_report']['file']}")


def _names(option: str | None, default: Collection[str], everything: Collection[str]) -> list[str]:
    if option is None:
        return list(default)
    names = [name.strip().lower() for name in option.split(",") if name.strip()]
    return list(everything) if "all" in names else names


def check_settings(network: Network, models: Collection[str], budget: Budget) -> None:
    """A typo should cost a second, and not the downloads and trainings before it."""
    for name in {*models, *network.settings}:
        require_known(name)
    for name, settings in network.settings.items():
        model_class(name).configure(budget, settings)


def _experiment(budget: Budget, seeds: int | None, folds: bool) -> dict[str, Any]:
    config = {"budget": budget, "seeds": seeds, "folds": folds}
    return {"resources": {"experiment": {"config": config}}}
