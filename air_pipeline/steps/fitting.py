"""One fit: trained and tracked, or reused if it is already finished."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from air_pipeline import __version__
from air_pipeline.models.catalog import code_fingerprint, model_class
from air_pipeline.models.contract import Forecaster, Overrides
from air_pipeline.models.prediction import mae_and_crps
from air_pipeline.models.saving import save_model
from air_pipeline.networks.schema import Network
from air_pipeline.networks.task import Budget
from air_pipeline.steps.dataset import Dataset
from air_pipeline.store.fits import Fit, FitFiles, FitSpec
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import fingerprint
from air_pipeline.training.recipe import Monitor, Round
from air_pipeline.windows.splits import TEST
from air_pipeline.windows.windows import Windows, learning_windows

SEEDS = (42, 123, 256, 512, 1024)  # the MSDGNN paper's
CHAMPION_WINDOWS = 1000  # validation windows, the same for every model, that rank a fit


@dataclass(frozen=True)
class Order:
    """What a run asks of a model's or a study's asset."""

    model: str
    budget: Budget
    seeds: int | None = None  # by default the budget decides
    folds: bool = False
    lineage: Mapping[str, str] = field(default_factory=dict)  # tags for the runs that it starts


@dataclass
class Fitter:
    """Carries out an order on one network's windows."""

    home: Home
    network: Network
    dataset: Dataset
    order: Order
    trained: int = 0  # fits that could not be reused

    def fits(self, seeds: int, variant: str = "", changes: Overrides | None = None) -> list[Fit]:
        return [self.ensure(spec, variant) for spec in self.specs(seeds, changes)]

    def specs(self, seeds: int, changes: Overrides | None = None) -> list[FitSpec]:
        """One for each seed and split. A model without randomness needs only one seed."""
        model, budget = self.order.model, self.order.budget
        kind = model_class(model)
        settings = kind.configure(budget, self.network.settings.get(model, {}), changes or {})
        return [
            FitSpec(
                network=self.network.name,
                data=self.dataset.fingerprint,
                split=split,
                model=model,
                code=code_fingerprint(model),
                settings=settings.model_dump(mode="json"),
                budget=budget,
                seed=seed,
            )
            for seed in SEEDS[: seeds if kind.is_random else 1]
            for split in self.dataset.split_names(self.order.folds)
        ]

    def files(self, spec: FitSpec) -> FitFiles:
        return FitFiles(self.home, spec.network, fingerprint(__version__, spec))

    def ensure(self, spec: FitSpec, variant: str) -> Fit:
        files = self.files(spec)
        with self.home.lock(f"{spec.network}/fit-{files.key}"):
            if not files.record.exists():
                files.write(self._train(spec, variant, files))
                files.checkpoint.unlink(missing_ok=True)
                self.trained += 1
            return files.read()

    def _train(self, spec: FitSpec, variant: str, files: FitFiles) -> Fit:
        from air_pipeline.registry.runs import keyed_run  # MLflow is slow to import

        kind, dataset = model_class(spec.model), self.dataset
        split, context = dataset.splits[spec.split], dataset.context(spec.split)
        model = kind(kind.settings_type.model_validate(spec.settings), context, spec.seed)
        training, validation = learning_windows(
            dataset.panel, split, context.task, model.needs, dataset.outlook(spec.split)
        )

        parts = [spec.model, variant, spec.split * (spec.split != TEST)]
        name = ", ".join(filter(None, [*parts, f"seed {spec.seed}" * kind.is_random]))
        tags = {**self.order.lineage, "variant": variant, "network": self.network.label}
        with keyed_run(self.home, spec.network, files.key, name, tags) as run:
            run.log_parameters(spec.model_dump() | {"task": context.task.model_dump(mode="json")})

            def log_round(point: Round) -> None:
                curves = {"loss": point.training_loss, "validation_mae": point.validation_mae}
                run.log_metrics({f"curve/{k}": value for k, value in curves.items()}, point.step)

            monitor = Monitor(name, files.checkpoint, log_round)
            seconds, mae, crps = fit_and_validate(model, training, validation, monitor)
            run.log_metrics(
                {"validation/mae": mae, "validation/crps": crps, "fit_seconds": seconds}
            )
            save_model(spec.model, model, files.model)
        return Fit(
            **spec.model_dump(),
            key=files.key,
            run_id=run.run_id,
            experiment_id=run.experiment_id,
            validation_mae=mae,
            validation_crps=crps,
            learned_until=dataset.panel.time(split.test).isoformat(),
            uses_weather=model.needs.future_weather,
            seconds=seconds,
        )


def fit_and_validate(
    model: Forecaster, training: Windows, validation: Windows, monitor: Monitor
) -> tuple[float, float, float]:
    """The seconds of the fit, and its validation MAE and CRPS."""
    started = time.perf_counter()
    model.fit(training, validation, monitor)
    seconds = time.perf_counter() - started
    return seconds, *mae_and_crps(model, validation.thinned(CHAMPION_WINDOWS))
