"""A study's asset on a cluster: one step for each unfinished fit, and one that gathers them."""

from collections.abc import Iterator
from dataclasses import replace

import dagster as dg

from air_pipeline.defs.data import windows
from air_pipeline.defs.describe import describe, lineage
from air_pipeline.defs.execution import training_step
from air_pipeline.defs.partitions import NETWORKS
from air_pipeline.defs.resources import Experiment, HomeResource

Context = dg.AssetExecutionContext
AFTER = {"after": dg.In(dg.Nothing)}  # steps share results through the home, not through Dagster


def spread_study(model: str, description: str) -> dg.AssetsDefinition:
    placement = training_step()

    @dg.op(name=f"plan_{model}", ins=AFTER, out=dg.DynamicOut(dg.Nothing))
    def plan(
        context: Context, home: HomeResource, experiment: Experiment
    ) -> Iterator[dg.DynamicOutput]:
        from air_pipeline.steps.fitting import Order
        from air_pipeline.steps.studies import unfinished_parts

        for part in unfinished_parts(*home.at(context), Order(model, **experiment.model_dump())):
            yield dg.DynamicOutput(None, mapping_key=part)

    @dg.op(
        name=f"fit_{model}",
        ins=AFTER,
        out=dg.Out(dg.Nothing),
        pool=placement["pool"],
        tags=placement["op_tags"],
    )
    def fit(context: Context, home: HomeResource, experiment: Experiment) -> None:
        from air_pipeline.steps.fitting import Order
        from air_pipeline.steps.studies import fit_part

        order = Order(model, lineage=lineage(context), **experiment.model_dump())
        fit_part(*home.at(context), order, str(context.op_execution_context.get_mapping_key()))

    @dg.op(name=f"gather_{model}", ins=AFTER, out=dg.Out(dg.Nothing))
    def gather(
        context: Context, home: HomeResource, experiment: Experiment
    ) -> dg.MaterializeResult:
        from air_pipeline.steps.fitting import Order
        from air_pipeline.steps.studies import run_study

        order = Order(model, lineage=lineage(context), **experiment.model_dump())
        outcome = run_study(*home.at(context), order)
        steps = context.instance.get_run_step_stats(context.run.run_id)
        fitted = any(f".{fit.name}[" in step.step_key for step in steps)
        return describe(context, replace(outcome, reused=outcome.reused and not fitted))

    @dg.graph_asset(
        key=["studies", model],
        description=description,
        partitions_def=NETWORKS,
        group_name="studies",
        kinds={"pytorch", "mlflow"},
        ins={"windows": dg.AssetIn(windows.key, dagster_type=dg.Nothing)},
    )
    def study(windows: object) -> object:
        return gather(plan(windows).map(fit).collect())

    return study
