"""Score tables, laid out for reading."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from air_pipeline import addresses
from air_pipeline.reports.page import Table
from air_pipeline.reports.words import NOTHING
from air_pipeline.store.fits import Fit

COLUMNS = {  # title and format
    "mae": ("MAE", ".1f"),
    "rmse": ("RMSE", ".1f"),
    "bias": ("Bias", "+z.1f"),
    "skill": ("Skill", "+z.0%"),
    "wape": ("WAPE", ".2f"),
    "correlation": ("Correlation", ".2f"),
    "coverage": ("10–90% band holds", ".0%"),
    "pod": ("POD", ".2f"),
    "far": ("FAR", ".2f"),
    "csi": ("CSI", ".2f"),
    "brier": ("Brier", ".3f"),
    "crps": ("CRPS", ".1f"),
    "persistence_mae": ("MAE of persistence", ".1f"),
    "forecasts": ("Forecasts", ",.0f"),
    "hits": ("Hits", ",.0f"),
    "misses": ("Misses", ",.0f"),
    "false_alarms": ("False alarms", ",.0f"),
}


def cells(scores: pd.DataFrame, metric: str) -> pd.Series:
    """A metric as text. MAE carries its standard deviation over seeds, where there are several."""
    text = [NOTHING if pd.isna(v) else format(v, COLUMNS[metric][1]) for v in scores[metric]]
    if metric == "mae" and "mae_spread" in scores:
        spreads = ["" if pd.isna(v) else f" ± {v:.1f}" for v in scores["mae_spread"]]
        text = list(map(str.__add__, text, spreads))
    return pd.Series(text, scores.index, object)


def formatted(scores: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame({COLUMNS[metric][0]: cells(scores, metric) for metric in metrics})


def score_grid(
    scores: pd.DataFrame, order: Sequence[str], metrics: Sequence[str], across: str = "hours"
) -> pd.DataFrame:
    """A row per label, and under each metric a column per value of `across`."""
    heading = {"hours": "{} h", "lead_day": "Day {}", "split": "{}"}[across]
    groups = list(scores.set_index("label").groupby(across))
    columns = {
        (COLUMNS[metric][0], heading.format(value)): cells(rows, metric)
        for metric in metrics
        for value, rows in groups
    }
    return pd.DataFrame(columns).reindex(order).fillna(NOTHING).rename_axis("Model")


def difference_table(name: str, differences: pd.DataFrame, against: str) -> Table:
    def describe(row: pd.Series) -> str:
        interval = "" if pd.isna(row["low"]) else f" ({row['low']:+.1f}, {row['high']:+.1f})"
        return f"{row['estimate']:+z.2f}{interval}"

    columns = {}
    for hours, rows in differences.set_index("label").groupby("hours"):
        columns[f"To {hours} h", "MAE change"] = rows.apply(describe, axis=1)
        columns[f"To {hours} h", "Verdict"] = rows["verdict"]
    if rows["p_seeds"].notna().any():
        columns[f"To {hours} h", "p, seeds"] = rows["p_seeds"].map(
            lambda p: NOTHING if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"
        )
    caption = (
        f"Cumulative MAE less that of {against}, in µg/m³. The 95% intervals come from resampling "
        "weeks of issue days, with the spread over any seeds, and are widened so that all in "
        "this table hold together. A "
        "difference is within noise when its interval holds zero."
    )
    if differences["p_seeds"].notna().any():
        caption += (
            " p is the paired t-test over seeds: it measures the luck of training, not that of "
            "the test period."
        )
    return Table(name, caption, pd.DataFrame(columns).rename_axis("Model"), differences)


def lineage_tables(
    prefix: str, contestants: Mapping[str, Sequence[Fit]], base: Fit | None = None
) -> list[Table]:
    """With `base`, the settings of any other fit are given where they differ from its."""
    first = {label: fits[0] for label, fits in contestants.items()}
    shared = dict(_flat(base.settings)) if base else {}
    settings = {
        label: ", ".join(
            f"{key} = {value}"
            for key, value in _flat(fit.settings)
            if fit is base or shared.get(key) != value
        )
        or ("the same" if base else "none")
        for label, fit in first.items()
    }
    shown = pd.Series(settings).rename_axis("Model").to_frame("Settings")
    caption = "What each was trained with." + " Variants list what they change." * bool(base)
    title = f"Settings of {base.model}" if base else "Settings"
    return [
        _fits_table(f"{prefix}lineage", contestants),
        Table(f"{prefix}settings", caption, shown, shown.reset_index(), (), title, ["Settings"]),
    ]


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value)


def _fits_table(name: str, contestants: Mapping[str, Sequence[Fit]]) -> Table:
    fits = [(label, fit) for label, fits in contestants.items() for fit in fits]
    numbers = pd.DataFrame(
        {"label": label} | fit.model_dump() | {"settings": json.dumps(fit.settings)}
        for label, fit in fits
    )
    shown = {
        "Budget": numbers["budget"],
        "Seed": numbers["seed"].astype("str"),
        "Split": numbers["split"],
        "Validation MAE": numbers["validation_mae"].map("{:.1f}".format),
        "Fit (s)": numbers["seconds"].map("{:.0f}".format),
        "Key": numbers["key"],
    }
    caption = (
        f"Every fit behind this page, on the data with fingerprint {fits[0][1].data}. Names link "
        "to the MLflow runs while air-pipeline ui is running."
    )
    links = [addresses.mlflow_run(fit.experiment_id, fit.run_id) for _, fit in fits]
    table = pd.DataFrame(shown).set_axis(numbers["label"].rename("Model"))
    return Table(name, caption, table, numbers, links, unfolded=10)
