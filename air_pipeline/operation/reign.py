"""Who is champion, who was at an earlier time, and the one way in which that changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from safetensors import SafetensorError

from air_pipeline.errors import UserError
from air_pipeline.models.contract import Forecaster
from air_pipeline.models.saving import load_model
from air_pipeline.registry.roster import CHAMPION, Roster, Version, roster
from air_pipeline.store.decisions import Decision, decisions
from air_pipeline.store.home import Home


class Damaged(UserError):
    """A registered version does not load."""


def load_version(home: Home, network: str, version: Version) -> Forecaster:
    try:
        return load_model(home.mlflow / version.folder)
    except (UserError, FileNotFoundError, SafetensorError, ValueError, KeyError) as error:
        raise Damaged(
            f"Version {version.number} of {network} does not load ({error}). "
            f"`air-pipeline nightly {network}` replaces a champion that is not pinned."
        ) from error


def champion_at(home: Home, registered: Roster, time: pd.Timestamp) -> Version | None:
    """The champion, unless it was trained or chosen on readings from after `time`.

    Then it is the last that a night up to that time left in place, so that a replay cannot peek.
    """
    history = decisions(home, registered.network)
    nights = sorted((d for d in history if d.decided_by == "night"), key=lambda d: d.time)
    chosen = {d.champion: d.time for d in reversed(nights) if d.champion != d.previous}
    numbers = [
        registered.aliases.get(CHAMPION),
        *(night.champion for night in reversed(nights) if night.time <= time),
        *(night.previous for night in nights),
    ]
    for version in filter(None, map(registered.versions.get, filter(None, numbers))):
        if max(pd.Timestamp(version.learned_until), chosen.get(version.number, time)) <= time:
            return version
    return None


@contextmanager
def deciding(home: Home, network: str) -> Iterator[Roster]:
    """Hold the network's decisions still, after finishing any that was interrupted."""
    with home.lock(f"{network}/promotion"):
        for pending in home.promotions(network).glob("*.pending"):
            _carry_out(home, pending)
        yield roster(home, network)


def decision_path(home: Home, network: str, name: str) -> Path:
    return home.promotions(network) / f"{name}.json"


def enact(home: Home, decision: Decision, name: str = "") -> None:
    """Call it while `deciding`. The history and the registry never disagree for long."""
    name = name or f"{decision.made:%Y%m%dT%H%M%S%f}-{decision.decided_by}"
    pending = decision_path(home, decision.network, name).with_suffix(".pending")
    decision.write(pending)
    _carry_out(home, pending)


def _carry_out(home: Home, pending: Path) -> None:
    from air_pipeline.registry import versions  # MLflow is slow to import

    decision = Decision.read(pending)
    if decision.crowns:
        versions.set_alias(home, decision.network, CHAMPION, decision.champion)
    if decision.action in ("pinned", "unpinned"):
        versions.set_pinned(home, decision.network, decision.action == "pinned")
    pending.replace(pending.with_suffix(".json"))
