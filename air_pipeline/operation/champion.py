"""The champion asset: the first champion, from the models that `run` has compared."""

from air_pipeline.errors import UserError
from air_pipeline.networks.schema import Network
from air_pipeline.operation.reign import deciding, enact
from air_pipeline.registry.roster import CHAMPION, Roster
from air_pipeline.steps.selection import current_model_fits
from air_pipeline.store.decisions import Decision, decisions
from air_pipeline.store.fits import Fit, FitFiles
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Facts, Outcome, Stamp


def choose_champion(home: Home, network: Network) -> Outcome:
    """The version with the lowest validation CRPS on the current data. Test scores play no part.

    CRPS is MAE for a model that gives one number, and credits one that also knows its uncertainty.
    A champion that the nightly gate or a user has chosen stays.
    """
    stamp = Stamp(home, network.name, "champion")
    candidates = [
        fit for fits in current_model_fits(home, network.name, folds=False).values() for fit in fits
    ]
    if not candidates:
        raise UserError(f"No model is trained on the current data of {network.name}. Train one.")
    if stamp.path.exists():  # so that a quick trial of a model does not unseat its full training
        reigning = FitFiles(home, network.name, stamp.facts()["fit"])
        if reigning.record.exists() and _is_comparable(reigning.read(), candidates):
            candidates.append(reigning.read())
    best = min(candidates, key=lambda fit: fit.validation_crps)

    def make() -> Facts:
        assert best.version is not None
        facts = {"fit": best.key} | best.model_dump(include={"model", "version", "validation_mae"})
        with deciding(home, network.name) as registered:
            if _was_chosen_in_operation(home, registered):
                return facts | {"champion_stays": registered.champion.number}
            if (previous := registered.aliases.get(CHAMPION)) != best.version:
                decision = Decision(
                    network=network.name,
                    time=best.learned_until,
                    decided_by="run",
                    action="promoted",
                    champion=best.version,
                    previous=previous,
                    reason=f"{best.model} has the lowest validation CRPS",
                )
                enact(home, decision)
        return facts

    return stamp.refresh(best.key, [], make)


def _was_chosen_in_operation(home: Home, registered: Roster) -> bool:
    last = [decision for decision in decisions(home, registered.network) if decision.crowns][-1:]
    chosen = registered.is_pinned or any(decision.decided_by != "run" for decision in last)
    return chosen and CHAMPION in registered.aliases


def _is_comparable(reigning: Fit, candidates: list[Fit]) -> bool:
    """Whether it was fitted on the same data, with code that is still its model's."""
    same_code = all(fit.code == reigning.code for fit in candidates if fit.model == reigning.model)
    return reigning.data == candidates[0].data and same_code
