"""The challenger and promotion assets: retrain, and put the result through the gate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from air_pipeline import __version__, addresses
from air_pipeline.errors import Unsupported, UserError, describe_error
from air_pipeline.evaluation.gate import Verdict, judge
from air_pipeline.evaluation.trial import Trial
from air_pipeline.forecasting.known import Known
from air_pipeline.models.catalog import BASELINES, code_fingerprint
from air_pipeline.models.contract import Forecaster
from air_pipeline.networks.task import Budget
from air_pipeline.operation.learning import holdout_end, nightly_dataset
from air_pipeline.operation.reign import (
    Damaged,
    champion_at,
    deciding,
    decision_path,
    enact,
    load_version,
)
from air_pipeline.progress import console
from air_pipeline.registry import versions
from air_pipeline.registry.roster import CHALLENGER, CHAMPION, Roster, Version, roster
from air_pipeline.registry.runs import existing_run
from air_pipeline.steps.dataset import Dataset
from air_pipeline.steps.fitting import Fitter, Order
from air_pipeline.steps.training import registered_version
from air_pipeline.store.decisions import Decision
from air_pipeline.store.fits import Fit
from air_pipeline.store.stamps import Facts, Outcome, fingerprint


@dataclass(frozen=True)
class Night:
    known: Known
    budget: Budget
    lineage: Mapping[str, str]

    def run(self) -> tuple[Outcome, Outcome]:
        """A night with the same data is decided once. One whose training fails is tried again."""
        home, network = self.known.home, self.known.network
        dataset, fit, fault = None, None, ""
        name = f"{self.known.issue_time:%Y%m%dT%H%M}"
        try:
            dataset = nightly_dataset(self.known)
            name += "-" + self._key(dataset) + self._vacancy()
            if not decision_path(home, network.name, name).exists():
                fit = self._train(dataset)
        except Exception as error:  # whatever went wrong, the champion must still forecast
            fault = describe_error(error)
            name += "-failed"

        path = decision_path(home, network.name, name)
        with deciding(home, network.name) as registered:
            if not (reused := path.exists()):
                enact(home, self._decide(registered, dataset, fit, fault), name)
        decision = Decision.read(path)
        trained: Facts = {"failed": fault} if fault else {"version": decision.challenger}
        if fit:
            trained |= fit.model_dump(include={"model", "validation_mae", "learned_until"}) | {
                "mlflow_run_ids": [fit.run_id],
                "mlflow_url": addresses.mlflow_run(fit.experiment_id, fit.run_id),
            }
        evidence = decision.model_dump(mode="json", exclude={"network", "made"}, exclude_none=True)
        return Outcome(trained, reused and not fault), Outcome(evidence, reused)

    def _key(self, dataset: Dataset) -> str:
        network = self.known.network
        models = {m: (code_fingerprint(m), network.settings.get(m)) for m in network.nightly_models}
        return fingerprint(__version__, dataset.fingerprint, models, self.budget)

    def _vacancy(self) -> str:
        """A night is decided again if the champion has since become unfit to forecast."""
        registered = roster(self.known.home, self.known.network.name)
        reigning = champion_at(self.known.home, registered, self.known.issue_time)
        is_unfit = reigning and not registered.is_pinned and self._rival(reigning) is None
        return f"-without-v{reigning.number}" if reigning and is_unfit else ""

    def _train(self, dataset: Dataset) -> Fit:
        """The challenger: of the models that train, the one with the lowest validation CRPS."""
        fits, reasons = [], []
        for model in self.known.network.nightly_models:
            try:
                fits.append(self._fit(dataset, model))
            except Unsupported as reason:
                reasons.append(f"{model}: {reason}")
                console.print(f"  {reasons[-1]}")
        if not fits:
            raise Unsupported("; ".join(reasons))
        fit = self._registered(min(fits, key=lambda fit: fit.validation_crps))
        self._load(self._version(fit))
        return fit

    def _decide(
        self, registered: Roster, dataset: Dataset | None, fit: Fit | None, fault: str
    ) -> Decision:
        known, alias = self.known, registered.aliases.get(CHAMPION)
        reigning = champion_at(known.home, registered, known.issue_time)
        is_replay = alias is not None and (reigning is None or reigning.number != alias)
        is_pinned = registered.is_pinned and reigning is not None and not is_replay
        rival = self._rival(reigning)

        verdict, evidence = Verdict(False, f"training failed: {fault}"), dict[str, Any]()
        if fit:
            verdict, evidence = self._judge(fit, reigning, rival)
        if is_pinned and verdict.promote:
            verdict = Verdict(False, f"the champion is pinned, though {verdict.reason}")

        champion = reigning and reigning.number
        if fit and verdict.promote:
            champion = fit.version
        elif rival is None and not is_pinned:
            if dataset is None:
                raise UserError(f"{known.network.name} cannot be forecast yet: {fault}.")
            champion = self._registered(self._fit(dataset, "persistence")).version
            verdict = Verdict(False, f"persistence stands in, as {verdict.reason}")
        assert champion is not None
        previous = reigning and reigning.number
        decision = Decision(
            network=known.network.name,
            time=known.issue_time,
            decided_by="night",
            action="kept" if champion == previous else "promoted",
            champion=champion,
            previous=previous,
            challenger=fit and fit.version,
            reason=verdict.reason,
            fault=fault,
            is_replay=is_replay,
            **evidence,
        )
        if fit:
            self._publish(fit, decision, evidence)
        return decision

    def _rival(self, reigning: Version | None) -> Forecaster | None:
        """The champion, if it loads, has today's task and days, and has a station that reports."""
        known, task = self.known, self.known.network.task
        try:
            model = self._load(reigning) if reigning else None
        except Damaged:
            return None
        if model is None or not model.context.task.is_like(task):
            return None
        last = known.last_readings.reindex(model.context.stations)
        reports = (last >= known.last_hour - pd.Timedelta(hours=task.history_h - task.step_h)).any()
        return model if reports and model.context.timezone == known.network.timezone else None

    def _judge(
        self, fit: Fit, reigning: Version | None, rival: Forecaster | None
    ) -> tuple[Verdict, dict[str, Any]]:
        """On the part of the holdout that neither has been trained or stopped early on."""
        known, learned = self.known, pd.Timestamp(fit.learned_until)
        models, start, aged = [self._load(self._version(fit))], learned, False
        if reigning and rival:
            models.append(rival)
            start = max(learned, pd.Timestamp(reigning.learned_until))
            age = learned - pd.Timestamp(reigning.learned_until)
            aged = (
                age >= pd.Timedelta(days=known.network.operation.max_age_days)
                or reigning.model in BASELINES
                or not known.reporting.isin(rival.context.stations).all()
            )
        try:
            trial = Trial.of(models, known, start, holdout_end(known))
        except Unsupported as reason:
            return Verdict(False, str(reason)), {}

        evidence: dict[str, Any] = {
            f"{role}_{name}": score
            for role, errors in zip((CHALLENGER, CHAMPION), trial.errors, strict=False)
            for name, score in errors.scores.items()
        } | {
            "persistence_mae": trial.persistence.scores["mae"],
            "issue_days": len(trial.persistence.targets),
            "weather_mode": trial.weather_mode,
        }
        theirs = trial.errors[1] if rival else None
        return judge(trial.errors[0], theirs, trial.persistence, aged), evidence

    def _publish(self, fit: Fit, decision: Decision, evidence: Mapping[str, Any]) -> None:
        """The evidence as metrics of the run, which MLflow compares, and as the version's tags."""
        home, network, version = self.known.home, fit.network, self._version(fit).number
        numbers = {k: v for k, v in evidence.items() if isinstance(v, int | float)}
        if run := existing_run(home, fit.experiment_id, fit.run_id):
            run.log_metrics({f"gate/{name}": value for name, value in numbers.items()})
        tags = {name: f"{value:.4g}" for name, value in numbers.items()} | {
            "verdict": "promoted" if decision.champion == version else "not promoted",
            "reason": decision.reason,
            "against": str(decision.previous or "persistence"),
            "weather_mode": decision.weather_mode or "none",
            "night": decision.time.isoformat(),
        }
        versions.tag_version(home, network, version, {f"gate.{k}": v for k, v in tags.items()})
        if not decision.is_replay:
            versions.set_alias(home, network, CHALLENGER, version)

    def _fit(self, dataset: Dataset, model: str) -> Fit:
        order = Order(model, self.budget, lineage=self.lineage)
        return Fitter(self.known.home, self.known.network, dataset, order).fits(1)[0]

    def _registered(self, fit: Fit) -> Fit:
        return fit.model_copy(update={"version": registered_version(self.known.home, fit)})

    def _version(self, fit: Fit) -> Version:
        return roster(self.known.home, fit.network).version(fit.version or 0)

    def _load(self, version: Version) -> Forecaster:
        known = self.known
        return known.adapt(load_version(known.home, known.network.name, version))
