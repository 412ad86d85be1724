"""What a user can do about the champion: promote, roll back, pin and compare."""

import pandas as pd

from air_pipeline.errors import Unsupported, UserError
from air_pipeline.evaluation.trial import Trial
from air_pipeline.forecasting.known import Known
from air_pipeline.operation.learning import holdout_end
from air_pipeline.operation.reign import deciding, enact, load_version
from air_pipeline.registry.roster import CHAMPION, Roster, roster
from air_pipeline.store.decisions import Action, Decision, decisions
from air_pipeline.store.home import Home


def promote(home: Home, network: str, number: int) -> None:
    with deciding(home, network) as registered:
        load_version(home, network, registered.version(number))
        if number != registered.aliases.get(CHAMPION):
            _order(home, registered, "promoted", number)


def roll_back(home: Home, network: str) -> None:
    """To the champion before this one. Doing it again goes further back."""
    with deciding(home, network) as registered:
        current = registered.champion.number
        earlier = [
            decision.previous
            for decision in decisions(home, network)
            if decision.crowns and decision.champion == current and decision.action == "promoted"
        ]
        if not earlier or earlier[-1] is None:
            raise UserError(f"Version {current} of {network} had no champion before it.")
        load_version(home, network, registered.version(earlier[-1]))
        _order(home, registered, "rolled back", earlier[-1])


def pin(home: Home, network: str, is_pinned: bool) -> None:
    with deciding(home, network) as registered:
        champion = registered.champion.number
        if is_pinned != registered.is_pinned:
            _order(home, registered, "pinned" if is_pinned else "unpinned", champion)


def compare(known: Known, numbers: list[int]) -> tuple[Trial, pd.Timestamp, pd.Timestamp]:
    """The versions' errors since the last of them stopped learning, and that period."""
    home, network = known.home, known.network
    versions = list(map(roster(home, network.name).version, numbers))
    models = [known.adapt(load_version(home, network.name, version)) for version in versions]
    if odd := [
        n for n, m in zip(numbers, models, strict=True) if not m.context.task.is_like(network.task)
    ]:
        raise UserError(f"Version {odd[0]} was trained for another step, horizon or delay.")
    end = holdout_end(known)
    start = max(
        end - pd.Timedelta(days=network.operation.holdout_days),
        *(pd.Timestamp(version.learned_until) for version in versions),
    )
    try:
        return Trial.of(models, known, start, end), start, end
    except Unsupported as reason:
        raise UserError(f"These versions cannot be compared yet: {reason}.") from None


def _order(home: Home, registered: Roster, action: Action, champion: int) -> None:
    decision = Decision(
        network=registered.network,
        time=pd.Timestamp.now("UTC"),
        decided_by="user",
        action=action,
        champion=champion,
        previous=registered.aliases.get(CHAMPION),
        reason="a user's order",
    )
    enact(home, decision)
