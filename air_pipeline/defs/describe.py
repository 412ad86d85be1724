"""A step's outcome as Dagster metadata, and as a line on the console."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from air_pipeline import addresses
from air_pipeline.defs import previews
from air_pipeline.progress import console
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Outcome

MLFLOW_TAG = "mlflow"


def lineage(context: dg.AssetExecutionContext) -> dict[str, str]:
    """Tags that lead from an MLflow run back to this Dagster run."""
    url = addresses.address("dagster", f"runs/{context.run.run_id}")
    note = f"Trained by [this Dagster run]({url})."
    return {"dagster.run_id": context.run.run_id, "dagster.url": url, "mlflow.note.content": note}


def describe(
    context: dg.AssetExecutionContext, outcome: Outcome, key: dg.AssetKey | None = None
) -> dg.MaterializeResult:
    """`key` is for a step that makes several assets."""
    key = key or context.asset_key
    facts, asset = outcome.facts, key.to_user_string()
    line = f"{asset}: {'up to date' if outcome.reused else 'done'}{_remark(facts)}"
    if "skipped" in facts:
        line = f"{asset}: skipped, as {facts['skipped']}"
    if "failed" in facts:
        line = f"{asset}: failed, so the champion goes on: {facts['failed']}"
    context.log.info(line)
    console.print(line)
    if "mlflow_run_ids" in facts:
        tag = {f"{MLFLOW_TAG}/{'.'.join(key.path)}": facts["mlflow_run_ids"][0]}
        context.instance.add_run_tags(context.run.run_id, tag)
    subject = Home.locate(), context.partition_key, key.path[0], facts
    config: Mapping[str, Any] = context.run.run_config
    folds = config.get("resources", {}).get("experiment", {}).get("config", {}).get("folds", False)
    facts = facts | previews.contents(*subject) | previews.links(*subject, folds)
    metadata = dict(_entry(name, value) for name, value in facts.items())
    return dg.MaterializeResult(asset_key=key, metadata=metadata | {"reused": outcome.reused})


def _remark(facts: dict[str, Any]) -> str:
    if facts.get("gaps"):
        first = facts["gaps"][0]
        return f"; {len(facts['gaps'])} missing, such as {first['file']} ({first['reason']})"
    if "removed" in facts:
        removed = ", ".join(f"{count:,} {reason}" for reason, count in facts["removed"].items())
        return f"; PM2.5 in {facts['pm25_coverage']:.0%} of hours; removed: {removed or 'nothing'}"
    if "champion_stays" in facts:
        return f"; version {facts['champion_stays']} stays, as a night or a user chose it"
    if "validation_mae" in facts:
        chosen = f"{facts['model']}, version {facts['version']}, " if "version" in facts else ""
        return f"; {chosen}validation MAE {facts['validation_mae']:.1f}"
    return ""


def _entry(name: str, value: Any) -> tuple[str, Any]:
    if name == "rows":
        return "dagster/partition_row_count", value
    if name == "columns":
        return "dagster/column_schema", dg.TableSchema.from_name_type_dict(value)
    if name == "plot":
        return name, dg.MetadataValue.md(f"![The main figure of the page]({value})")
    if name == "verdict":
        return name, " ".join(value)
    if name.endswith("_url"):
        return name, dg.MetadataValue.url(value)
    if name in ("leaderboard", "gaps", "preview") and value:
        return name, previews.table(value)
    return name, value
