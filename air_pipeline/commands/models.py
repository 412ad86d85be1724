"""`models`."""

import pandas as pd

from air_pipeline.commands.output import output, print_table
from air_pipeline.errors import UserError
from air_pipeline.evaluation.verification import Verification
from air_pipeline.forecasting.known import Known
from air_pipeline.networks.schema import Network
from air_pipeline.operation import overrides
from air_pipeline.registry.roster import WAS_CHAMPION, Roster, Version, roster
from air_pipeline.reports.words import NOTHING
from air_pipeline.store.home import Home


def change_champion(
    home: Home, network: Network, promote: int | None, roll_back: bool, pin: bool | None
) -> None:
    if promote is not None and roll_back:
        raise UserError("Give --promote or --roll-back, not both.")
    if promote is not None:
        overrides.promote(home, network.name, promote)
    if roll_back:
        overrides.roll_back(home, network.name)
    if pin is not None:
        overrides.pin(home, network.name, pin)


def list_versions(home: Home, network: Network) -> None:
    registered = roster(home, network.name)
    champion, verification = registered.champion, Verification.load(home, network.name)
    issued = verification.scores(["version"]).set_index("version") if verification else None
    print_table(
        f"Versions of {network.label}. Errors in µg/m³; each night has its own holdout.",
        [_row(registered, version, issued) for version in registered.versions.values()],
    )
    fate = "It is pinned" if registered.is_pinned else "A night may replace it"
    output.print(f"\nThe champion is version {champion.number} ({champion.model}). {fate}.")


def compare_versions(home: Home, network: Network, option: str) -> None:
    parts = [part.strip() for part in option.split(",")]
    if not all(part.isdecimal() for part in parts):
        raise UserError("--compare takes version numbers with commas between them, as in 3,7.")
    numbers = list(dict.fromkeys(map(int, parts)))
    trial, start, end = overrides.compare(Known(home, network), numbers)
    contestants = zip([*numbers, "persistence"], [*trial.errors, trial.persistence], strict=True)
    titles = {"crps": "CRPS", "mae": "MAE", "polluted_mae": "MAE polluted"}
    print_table(
        f"{network.label}, {start:%Y-%m-%d} to {end:%Y-%m-%d} UTC, which none learned from: errors "
        f"in µg/m³; future weather: {trial.weather_mode}",
        [
            {"Version": label}
            | {titles[name]: _cell(score) for name, score in errors.scores.items()}
            for label, errors in contestants
        ],
    )


def _row(registered: Roster, version: Version, issued: pd.DataFrame | None) -> dict[str, object]:
    tags = version.tags
    roles = [alias for alias, number in registered.aliases.items() if number == version.number]
    scored = issued is not None and version.number in issued.index
    record = issued.loc[version.number] if issued is not None and scored else {}
    return {
        "Version": version.number,
        "Model": version.model,
        "Role": ", ".join(sorted(roles)) or "was champion" * (WAS_CHAMPION in tags),
        "Budget": tags["budget"],
        "Learned until": version.learned_until[:10],
        "Validation CRPS": _cell(tags["validation_crps"]),
        "Holdout CRPS": _cell(tags.get("gate.challenger_crps")),
        "Champion's CRPS": _cell(tags.get("gate.champion_crps")),
        "Verdict": tags.get("gate.verdict", NOTHING),
        "Forecasts scored": int(record.get("forecasts", 0)),
        "Their MAE": _cell(record.get("mae")),
        "Their skill": _cell(record.get("skill"), "+z.0%"),
    }


def _cell(value: str | float | None, style: str = ".1f") -> str:
    return NOTHING if value is None or pd.isna(value) else format(float(value), style)
