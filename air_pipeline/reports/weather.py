"""The evaluation report's sections on future weather and on uncertainty."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from air_pipeline.evaluation.comparison import Comparison
from air_pipeline.networks.task import WeatherMode
from air_pipeline.reports.figures.errors import by_lead
from air_pipeline.reports.figures.style import looks_of
from air_pipeline.reports.page import Part, Picture, Section, Table
from air_pipeline.reports.tables import score_grid

MEANINGS: dict[WeatherMode, str] = {
    "none": "Future weather: none.",
    "issued": "Future weather: issued, the real forecasts that were available at each issue time.",
    "degraded": "Future weather: degraded, which is observed weather plus simulated error of an "
    "assumed size. This is not operational skill.",
    "observed": "Future weather: observed, which no forecaster has. This is an upper bound, and "
    "not forecast skill.",
}
TITLES: dict[WeatherMode, str] = {
    "none": "Without weather",
    "issued": "With real weather forecasts",
    "degraded": "With simulated weather forecasts",
    "observed": "With perfect knowledge of the weather",
}
MOSTLY = 0.5


@dataclass(frozen=True)
class Scored:
    """One weather mode's comparison, with each of its tables worked out once."""

    comparison: Comparison

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.comparison.scores()

    @cached_property
    def leads(self) -> pd.DataFrame:
        return self.comparison.by_lead()

    @cached_property
    def days(self) -> pd.DataFrame:
        return self.comparison.exceedances()


def weather_section(by_mode: Mapping[WeatherMode, Scored], users: list[str]) -> Section:
    """`users` are the models that take weather, the best first. Others score alike in each mode."""
    curves = pd.concat(
        scored.leads[scored.leads["label"] == users[0]].assign(label=mode)
        for mode, scored in by_mode.items()
    )
    caption = (
        f"{users[0]} with each kind of future weather, as the tables below explain. The further a "
        "curve lies under “none”, the more that weather helps. Only “none” and “issued” are "
        "skill that a forecaster can have."
    )
    figure = by_lead(curves, looks_of(by_mode), ["mae", "bias"])
    parts: list[Part] = [Picture("weather", caption, figure, "What weather is worth")]
    for mode, scored in by_mode.items():
        scores, caption = scored.scores, MEANINGS[mode]
        if mode != "none":
            share = scores.loc[scores["label"] == users[0], "with_weather"].iloc[-1]
            caption += f" It was missing for {1 - share:.0%} of the targets."
        last = scores[scores["hours"] == scores["hours"].max()]
        order = last.sort_values("mae")["label"]
        grids = [score_grid(scores, order, ["mae"]), score_grid(last, order, ["bias"])]
        if scored.days["events"].sum():
            grids.append(score_grid(scored.days, order, ["csi", "brier"], "lead_day"))
        grid = pd.concat(grids, axis=1)
        parts.append(Table(f"weather-{mode}", caption, grid, scores, title=TITLES[mode]))
    if "issued" in by_mode:
        parts += _issued_sample({mode: s.comparison for mode, s in by_mode.items()}, users)
    return Section("Future weather", parts)


def _issued_sample(by_mode: Mapping[WeatherMode, Comparison], users: list[str]) -> list[Table]:
    """Where real forecasts cover little of the period, the modes side by side on just that."""
    sums = by_mode["issued"].sums.by_issue_day
    daily = sums[sums["label"] == users[0]].groupby("issue_day")[["with_weather", "n"]].sum()
    days = daily.index[daily["with_weather"] > MOSTLY * daily["n"]]
    if len(days) in (0, len(daily)):
        return []
    maes = {}
    for mode, comparison in by_mode.items():
        rows = comparison.sums.by_issue_day
        total = rows[rows["issue_day"].isin(days)].groupby("label")[["abs_error", "n"]].sum()
        maes[mode] = total["abs_error"] / total["n"]
    numbers = pd.DataFrame(maes).sort_values("issued").rename_axis("Model")
    caption = (
        f"MAE over all leads on only the {len(days)} issue days for which real forecasts covered "
        "most targets. A sample this small shows that the path works, not how well."
    )
    return [Table("issued-sample", caption, numbers.map("{:.1f}".format), numbers.reset_index())]


def uncertainty_sections(by_mode: Mapping[WeatherMode, Scored]) -> list[Section]:
    """Empty if no model gives a band."""

    def banded(tables: Mapping[WeatherMode, pd.DataFrame]) -> pd.DataFrame:
        rows = pd.concat([t.assign(label=t["label"] + f", {mode}") for mode, t in tables.items()])
        return rows.dropna(subset="coverage")

    scores = banded({mode: scored.scores for mode, scored in by_mode.items()})
    if scores.empty:
        return []
    leads = banded({mode: scored.leads for mode, scored in by_mode.items()})
    table = Table(
        "uncertainty",
        "By model and future weather, cumulative. CRPS scores the whole distribution in µg/m³, "
        "from seven quantiles; for a single number it would equal MAE.",
        score_grid(scores, list(scores["label"].unique()), ["coverage", "crps", "mae"]),
        scores,
    )
    caption = (
        "The 10–90% band should hold eight outcomes in ten. Below the line it is too narrow at "
        "that lead, and above it too wide. A lower CRPS is better."
    )
    figure = by_lead(leads, looks_of(leads["label"].unique()), ["coverage", "crps"])
    return [
        Section("Uncertainty", [Picture("bands", caption, figure, "Does the band hold?"), table])
    ]
