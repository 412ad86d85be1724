"""The evaluation report: which model forecasts best, by how much, and how sure that is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from air_pipeline.evaluation.comparison import REFERENCE, Comparison
from air_pipeline.networks.schema import Network
from air_pipeline.networks.task import WeatherMode
from air_pipeline.reports import words
from air_pipeline.reports.figures import errors, maps
from air_pipeline.reports.figures.ablations import intervals
from air_pipeline.reports.figures.figure import Figure
from air_pipeline.reports.figures.series import observed_and_forecast
from air_pipeline.reports.figures.style import Looks, looks_of
from air_pipeline.reports.page import Page, Part, Picture, Section, Table
from air_pipeline.reports.tables import difference_table, lineage_tables, score_grid
from air_pipeline.reports.weather import MEANINGS, Scored, uncertainty_sections, weather_section
from air_pipeline.store.fits import Fit


@dataclass(frozen=True)
class Evaluation:
    network: Network
    period: str
    by_mode: Mapping[WeatherMode, Scored]  # the default mode first
    contestants: Mapping[str, Sequence[Fit]]
    skipped: Mapping[str, str]  # models that could not run, and why
    stations: pd.DataFrame
    edges: pd.DataFrame  # of the directed graph

    @property
    def mode(self) -> WeatherMode:
        return next(iter(self.by_mode))

    @property
    def comparison(self) -> Comparison:
        return self.by_mode[self.mode].comparison

    @cached_property
    def order(self) -> list[str]:
        return self.comparison.ranking()

    @property
    def scores(self) -> pd.DataFrame:
        return self.by_mode[self.mode].scores

    @cached_property
    def looks(self) -> Looks:
        return looks_of(self.order)

    @cached_property
    def by_station(self) -> pd.DataFrame:
        return self.comparison.by_station()

    @cached_property
    def leader_by_station(self) -> pd.DataFrame:
        """The stations with the leading model's scores, best first."""
        scores = self.by_station[self.by_station["label"] == self.order[0]]
        return self.stations.merge(scores, on="station").sort_values("mae", ignore_index=True)

    @cached_property
    def behind_leader(self) -> pd.DataFrame:
        return self.comparison.differences(self.order[1:], against=self.order[0])

    @property
    def example_lead_h(self) -> int:
        return self.network.task.scored[0]

    def leaderboard(self) -> pd.DataFrame:
        """The headline table, with one header row."""
        last = self.scores[self.scores["hours"] == self.scores["hours"].max()]
        days = self.by_mode[self.mode].days
        parts = [
            score_grid(self.scores, self.order, ["mae"]),
            score_grid(last, self.order, ["rmse", "bias", "skill"]),
            score_grid(
                days[days["lead_day"] == min(2, days["lead_day"].max())],
                self.order,
                ["csi"],
                "lead_day",
            ),
        ]
        table = pd.concat([part for part in parts if len(part.columns)], axis=1)
        budgets = [self.contestants[label][0].budget for label in self.order]
        return table.set_axis([" ".join(c) for c in table.columns], axis=1).assign(Budget=budgets)

    def verdict(self) -> list[str]:
        hours, leader = self.scores["hours"].max(), self.order[0]
        last = self.scores[self.scores["hours"] == hours].set_index("label")
        first = f"{leader} has the lowest error to {hours} h: MAE {last['mae'][leader]:.1f} µg/m³"
        if leader != REFERENCE:
            first += f", {last['skill'][leader]:.0%} below that of {REFERENCE}"
        verdicts = self.behind_leader[self.behind_leader["hours"] == hours].set_index("label")
        close = verdicts.index[verdicts["verdict"] == "within noise"]
        if verdicts["low"].isna().any():
            second = "The test period is too short to tell whether any difference is beyond noise."
        elif len(close):
            second = f"Its lead over {words.listed(list(close), 20)} is within noise."
        else:
            second = "Its lead over every other model is beyond noise."
        runner_up = self.order[1]
        margin = f"Next is {runner_up}, {verdicts['estimate'][runner_up]:.1f} µg/m³ behind."
        notes = [f"{model} did not run: {reason}." for model, reason in self.skipped.items()]
        if len({fits[0].budget for fits in self.contestants.values()}) > 1:
            notes.append("The models were trained at different budgets, which the table names.")
        return [f"{first}.", f"{second} {margin}", *notes]

    def page(self, examples: Mapping[str, pd.DataFrame]) -> Page:
        """`examples` hold the leader's forecasts at its best and worst stations, by title."""
        users = [label for label in self.order if self.contestants[label][0].uses_weather]
        leads = errors.by_lead(
            self.by_mode[self.mode].leads, self.looks, ["mae", "rmse", "wape", "bias"]
        )
        return Page(
            self.network,
            title=f"Evaluation of {self.network.label}",
            subtitle=f"{self.period} {MEANINGS[self.mode]}",
            verdict=self.verdict(),
            summary=[self._ranking()],
            sections=[
                self._scores(),
                self._by_lead(leads),
                self._polluted_days(),
                *([weather_section(self.by_mode, users)] if users else []),
                *uncertainty_sections(self.by_mode),
                self._by_station(examples),
                self._paper_protocol(),
                *self._graph(),
                Section("Lineage", lineage_tables("", self.contestants)),
            ],
            plot=leads,
            is_for_papers=True,
        )

    def _ranking(self) -> Picture:
        hours = self.scores["hours"].max()
        maes = self.scores[self.scores["hours"] == hours].set_index("label")["mae"][self.order]
        caption = (
            f"MAE is how far off a forecast is on average, here over all leads to {hours} h, so "
            "shorter is better. The grey bars take no skill: persistence repeats the last reading, "
            "and climatology gives the usual value for the station and hour."
        )
        return Picture("ranking", caption, errors.ranking_bars(maes, "Mean error, MAE (µg/m³)"))

    def _scores(self) -> Section:
        targets = int(self.scores["targets"].max())
        parts: list[Part] = [
            Table(
                "scores",
                "Cumulative scores: all leads up to each horizon, in µg/m³, on the same "
                f"{targets:,} observed targets for every model. ± is the standard deviation over "
                "seeds. Skill is the share of persistence's MAE that a model removes. "
                + MEANINGS[self.mode],
                score_grid(self.scores, self.order, ["mae", "rmse", "bias", "skill"]),
                self.scores,
            ),
            Picture(
                "margins",
                f"How much more each model errs than {self.order[0]}, with 95% intervals. Where "
                "a line crosses zero, another test period could reverse the order, and the mark "
                "is hollow.",
                intervals(self.behind_leader, f"MAE above that of {self.order[0]} (µg/m³)"),
                "Is the lead beyond noise?",
            ),
            difference_table("differences", self.behind_leader, self.order[0]),
            Table(
                "scale-free",
                "WAPE is absolute error as a share of what was observed. Both are cumulative.",
                score_grid(self.scores, self.order, ["wape", "correlation"]),
                self.scores[["label", "hours", "wape", "correlation"]],
            ),
        ]
        last = self.scores["hours"].max()
        if len({fit.split for fit in self.contestants[self.order[0]]}) > 1:
            by_fold = self.comparison.scores(by=["split"]).query("hours == @last")
            grid = score_grid(by_fold, self.order, ["mae", "bias"], "split")
            parts.append(Table("folds", f"Each fold on its own, to {last} h.", grid, by_fold))
        taylor = errors.taylor_diagram(self.scores[self.scores["hours"] == last], self.looks)
        caption = (
            "Over all leads. The nearer a model is to the star, the smaller its error apart from "
            "bias; the dotted arcs give that error in µg/m³. A model near the corner varies less "
            "than the air does."
        )
        return Section("Scores", [*parts, Picture("taylor", caption, taylor, "Taylor diagram")])

    def _by_lead(self, figure: Figure) -> Section:
        rules = {
            "block": "Per block: only the leads since the previous horizon.",
            "at-lead": "At the lead: only the one step that ends at each horizon.",
        }
        parts: list[Part] = [
            Picture(
                "by-lead",
                "Error at each lead on its own. Where a curve meets climatology, the model has "
                "stopped knowing more than the calendar. A negative bias forecasts too low.",
                figure,
            )
        ]
        for rule in ("block", "at-lead"):
            scores = self.comparison.scores(rule)
            grid = score_grid(scores, self.order, ["mae", "rmse", "bias", "skill"])
            parts.append(Table(rule, rules[rule], grid, scores))
        return Section("By lead", parts)

    def _polluted_days(self) -> Section:
        scores, threshold = self.by_mode[self.mode].days, self.network.exceedance_ugm3
        if not scores["events"].sum():
            return Section("Polluted days", [f"No scored day was above {threshold:g} µg/m³."])
        caption = (
            f"Local days with a mean above {threshold:g} µg/m³. Day 1 is the day of issue, with "
            "the hours already observed. POD is the share of them that was warned of, FAR the "
            "share of warnings that was false, and CSI the hits among hits, misses and false "
            "alarms. A model with probabilities warns from one in three; Brier is their squared "
            "error. A model can have a good MAE and catch none."
        )
        grid = score_grid(scores, self.order, ["csi", "pod", "far", "brier"], "lead_day")
        return Section("Polluted days", [Table("exceedances", caption, grid, scores)])

    def _by_station(self, examples: Mapping[str, pd.DataFrame]) -> Section:
        leader = self.order[0]
        boxes = Picture(
            "stations",
            "Each box spans the middle half of the stations, with their median inside. The line "
            "spans nine stations in ten.",
            errors.station_boxes(self.by_station, self.order),
            "How much the stations differ",
        )
        places = Picture(
            "error-map",
            f"MAE of {leader} over all leads, in µg/m³. Larger, darker dots have larger errors.",
            maps.error_map(self.leader_by_station),
            "Where it errs",
        )
        series = Picture(
            "examples",
            f"{leader}, {self.example_lead_h} h ahead, beside what happened. Look for peaks that "
            "come late or fall short. Times are UTC.",
            observed_and_forecast(examples),
            "What the forecasts look like",
        )
        return Section("By station", [boxes, places, series])

    def _paper_protocol(self) -> Section:
        scores = self.comparison.paper_protocol()
        caption = (
            "For comparison with the tables of the STFF and AirPhyNet papers only. As far as it is "
            "known, their protocol scores filled targets too, takes the one step at each horizon, "
            "and averages RMSE over batches of 32 issue times, which lowers it."
        )
        grid = score_grid(scores, self.order, ["mae", "rmse"])
        return Section("The papers' protocol", [Table("paper-protocol", caption, grid, scores)])

    def _graph(self) -> list[Section]:
        caption = (
            "The directed graph. Each station reads its nearest neighbours, and a wedge points to "
            "the station that reads. A remote station reads others and is read by few."
        )
        if self.edges.empty:
            return []
        figure = maps.directed_graph(self.stations, self.edges)
        return [Section("The station graph", [Picture("graph", caption, figure)])]
