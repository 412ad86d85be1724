"""The ablation report: what each part of a model is worth, and whether that is beyond noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from air_pipeline.evaluation import metrics
from air_pipeline.evaluation.comparison import Comparison
from air_pipeline.models.catalog import BASELINES
from air_pipeline.models.studies import FULL, STUDIES
from air_pipeline.networks.schema import Network
from air_pipeline.networks.task import WeatherMode
from air_pipeline.reports.figures.ablations import intervals, sweep_curves
from air_pipeline.reports.figures.maps import group_map
from air_pipeline.reports.page import Page, Part, Picture, Section, Table
from air_pipeline.reports.tables import (
    difference_table,
    formatted,
    lineage_tables,
    score_grid,
)
from air_pipeline.reports.weather import MEANINGS
from air_pipeline.store.fits import Fit

SHOWN = ["mae", "rmse", "bias", "correlation"]


@dataclass(frozen=True)
class StudyResult:
    model: str
    mode: WeatherMode
    comparison: Comparison  # of the variants and the baselines
    variants: Mapping[str, Sequence[Fit]]
    groups: pd.DataFrame | None  # the stations, with `group` and `membership`, if it learns any

    @cached_property
    def ablations(self) -> pd.DataFrame:
        return self.comparison.differences(list(STUDIES[self.model].ablations), against=FULL)

    def verdict(self) -> str:
        findings, name = [], self.model + f", with {self.mode} weather," * (self.mode != "none")
        for verdict in ("worse", "better"):
            clear = self.ablations[self.ablations["verdict"] == verdict]
            for label, rows in clear.groupby("label", sort=False):
                findings.append(
                    f"{verdict} with {label} (to {', '.join(map(str, rows['hours']))} h)"
                )
        if self.ablations["low"].isna().any():
            return f"{self.model}: the test period is too short to tell what any part is worth."
        if not findings:
            return f"{self.model}: the effect of removing any one part is within noise."
        rest = self.ablations["verdict"].eq("within noise").any()
        return f"{name} is {'; '.join(findings)}." + " All else is within noise." * bool(rest)

    def sections(self) -> list[Section]:
        return [self._ablations(), *self._sweeps(), *self._groups()]

    def _ablations(self) -> Section:
        order = [FULL, *STUDIES[self.model].ablations, *BASELINES]
        scores, full = self.comparison.scores(), self.variants[FULL]
        scores = scores[scores["label"].isin(order)]
        seeds = len({fit.seed for fit in full})
        basis = (
            f"the mean of {seeds} seeds, ± their standard deviation" if seeds > 1 else "one seed"
        )
        caption = (
            f"Cumulative scores at the {full[0].budget} budget: {basis}. {MEANINGS[self.mode]}"
        )
        bars = Picture(
            f"{self.model}-parts",
            "To the right of zero, the model is worse without the part. Lines are 95% intervals, "
            "and a hollow mark is not shown to be beyond noise.",
            intervals(self.ablations, "Change in MAE against the full model (µg/m³)"),
            "What each part is worth",
        )
        tables = [
            Table(f"{self.model}-ablations", caption, score_grid(scores, order, SHOWN), scores),
            difference_table(f"{self.model}-differences", self.ablations, f"the {FULL}"),
        ]
        return Section(f"{self.model}: ablations", [bars, *tables])

    def _sweeps(self) -> list[Section]:
        sweeps = STUDIES[self.model].sweeps
        labels = [sweep.label(value) for sweep in sweeps for value in sweep.values]
        if not labels:
            return []
        seeds = {fit.seed for fit in self.variants[labels[0]]}
        alike = self.comparison.of_seeds(seeds)
        differences = alike.differences(labels, against=FULL)
        scores = alike.scores().merge(differences, on=["label", "hours"])
        curves = Picture(
            f"{self.model}-curves",
            "Below zero, a value beats the default setting. Upright lines are 95% intervals."
            + " They come from one seed, so compare a change with the spread over seeds above too."
            * (len(seeds) == 1),
            sweep_curves(differences, sweeps),
        )
        grid = score_grid(scores, labels, SHOWN)
        table = Table(f"{self.model}-sweeps", "Cumulative scores of each value.", grid, scores)
        return [Section(f"{self.model}: sweeps", [curves, table])]

    def _groups(self) -> list[Section]:
        if self.groups is None:
            return []
        fit, sums = self.variants[FULL][0], self.comparison.sums.by_station
        sums = sums[
            (sums["label"] == FULL) & (sums["seed"] == fit.seed) & (sums["split"] == fit.split)
        ]
        members = self.groups.groupby("group")["membership"].agg(stations="size", membership="mean")
        scores = metrics.scores(sums.merge(self.groups[["station", "group"]]), ["group"])
        scores = members.reset_index().merge(scores, "left", on="group")
        shown = {
            "Stations": scores["stations"].astype("str"),
            "Membership": scores["membership"].map("{:.2f}".format),
            "Observed std": scores["observed_std"].map("{:.1f}".format),
            **formatted(scores, SHOWN),
        }
        caption = (
            "Scores over all leads. Membership is the stations' mean weight on their own group: "
            "near one over the number of groups, the grouping says little."
        )
        parts: list[Part] = [
            Picture(
                f"{self.model}-group-map",
                f"Each station in its most probable group, as learned with seed {fit.seed}.",
                group_map(self.groups),
            ),
            Table(
                f"{self.model}-groups",
                caption,
                pd.DataFrame(shown).set_axis(scores["group"].rename("Group")),
                scores,
            ),
        ]
        return [Section(f"{self.model}: learned groups", parts)]


def _headline(studies: Sequence[StudyResult]) -> str:
    rows = pd.concat([study.ablations.assign(model=study.model) for study in studies])
    if rows["low"].isna().all():
        return "The test period is too short to tell what any part is worth."
    if (clear := rows[rows["verdict"] == "worse"]).empty:
        return "No part of a model is shown to help beyond noise."
    row = clear.sort_values("estimate").iloc[-1]
    return (
        f"The largest effect beyond noise: with {row['label']}, the MAE of {row['model']} to "
        f"{row['hours']} h rises by {row['estimate']:.1f} µg/m³."
    )


def ablation_page(
    network: Network, period: str, studies: Sequence[StudyResult], skipped: Mapping[str, str]
) -> Page:
    notes = [f"The study of {model} did not run ({reason})." for model, reason in skipped.items()]
    sections = [section for study in studies for section in study.sections()]
    lineage = [
        table
        for study in studies
        for table in lineage_tables(f"{study.model}-", study.variants, study.variants[FULL][0])
    ]
    return Page(
        network,
        title=f"Ablations on {network.label}",
        subtitle=f"Each model again, with one part taken out at a time. {period}",
        verdict=[_headline(studies), *(study.verdict() for study in studies), *notes],
        sections=[*sections, Section("Lineage", lineage)],
        plot=next(part.figure for part in sections[0].parts if isinstance(part, Picture)),
        is_for_papers=True,
    )
