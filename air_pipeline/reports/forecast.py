"""The forecast page: how bad the air will be, where, when, and how sure that is."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from air_pipeline.evaluation.verification import RECENT, Verification
from air_pipeline.forecasting.daily import WARN_FROM, local_days
from air_pipeline.networks.schema import Network
from air_pipeline.reports import words
from air_pipeline.reports.explorer import explorer
from air_pipeline.reports.figures.series import network_forecast
from air_pipeline.reports.figures.style import Scale
from air_pipeline.reports.page import Currency, Day, Days, Page, Rated, Section, Table, Tile, Tiles
from air_pipeline.reports.verification import against_persistence
from air_pipeline.store.forecasts import Part
from air_pipeline.windows.build import HOUR

SILENT_AFTER = 6 * HOUR  # behind the network's newest reading
EXPORTED = ["day", "pm25", "pm25_q10", "pm25_q90", "p_exceed", "threshold", "aqi", "aqi_category"]


@dataclass(frozen=True)
class Bulletin:
    network: Network
    tables: Mapping[Part, pd.DataFrame]  # of one forecast, rated by the network's index
    stations: pd.DataFrame  # also those that were not forecast
    readings: pd.DataFrame  # of the last hours before the issue time
    lately: Verification | None
    until: pd.Timestamp  # it is current
    is_over: bool

    def page(self) -> Page:
        network, steps, days = self.network, self.tables["steps"], self.tables["days"]
        stations = self.stations.set_index("station").assign(name=self.names, silence=self.silences)
        opening = self.peak["station"], self.peak["time"]
        stations = stations.fillna({"silence": ""})
        hours = explorer(steps, self.readings, stations, self.scale, opening, network.timezone)
        sections = [Section("Where and when", [hours])]
        if len(days):
            links = {name: f"#station-{position}" for position, name in hours.stations.items()}
            sections.append(Section("Day by day", [*self._zones(), self._stations(links)]))
        newest = self.newest.max().tz_convert(network.timezone) + HOUR
        return Page(
            network,
            title=f"PM2.5 forecast for {network.label}",
            subtitle=f"Issued {words.moment(self.issued)}. Times are local ({network.timezone}).",
            verdict=[self._headline(), *self._warnings()],
            notices=self._notices(),
            summary=[Days([self._day(rows) for _, rows in days.groupby("day")])] * bool(len(days)),
            sections=[*sections, Section("About this forecast", [self._about(), *self._absent()])],
            currency=Currency(newest, self.until, self.is_over),
            plot=network_forecast(steps, network.timezone),
        )

    @cached_property
    def issued(self) -> pd.Timestamp:
        return self.tables["steps"]["issued"].iloc[0].tz_convert(self.network.timezone)

    @cached_property
    def scale(self) -> Scale:
        return Scale.on(self.network.scheme, self.issued.date())

    @cached_property
    def names(self) -> pd.Series:
        return words.station_names(self.stations)

    @cached_property
    def has_odds(self) -> bool:
        return bool(self.tables["steps"]["pm25_q10"].notna().any())

    @cached_property
    def limit(self) -> str:
        return f"{self.tables['days']['threshold'].iloc[0]:g} µg/m³"

    @cached_property
    def newest(self) -> pd.Series:
        """By station that was forecast, its newest reading's hour, if it has a recent one."""
        return self.tables["steps"].groupby("station")["newest_reading"].max()

    @cached_property
    def silences(self) -> pd.Series:
        silent = self.newest[~(self.newest >= self.newest.max() - SILENT_AFTER)]
        ends = (silent + HOUR).dt.tz_convert(self.network.timezone)
        since = ["for weeks" if pd.isna(end) else f"since {words.moment(end)}" for end in ends]
        return pd.Series([f"No reading {text}" for text in since], silent.index, "str")

    @cached_property
    def worst(self) -> pd.Series:
        """The station's day with the worst air."""
        return self.tables["days"].sort_values(["aqi", "pm25"]).iloc[-1]

    @cached_property
    def peak(self) -> pd.Series:
        """The highest step: of the worst day, where there are days."""
        steps = self.tables["steps"]
        if len(self.tables["days"]):
            steps = steps[steps["station"] == self.worst["station"]]
            on_day = local_days(steps["time"], self.network.timezone).dt.date == self.worst["day"]
            steps = steps[on_day] if on_day.any() else steps
        return steps.loc[steps["pm25"].idxmax()]

    def _headline(self) -> str:
        if self.tables["days"].empty:
            row, time = self.peak, self.peak["time"].tz_convert(self.network.timezone)
            odds = f" (likely {_range(row, ' to ')})" if self.has_odds else ""
            return (
                f"PM2.5 is expected to peak at {self.names[row['station']]} from {time:%H:%M} on "
                f"{words.long_day(time)}, at about {row['pm25']:.0f} µg/m³{odds}."
            )
        row = self.worst
        odds = f" (likely {_range(row, ' to ')})" if self.has_odds else ""
        return (
            f"The worst air is expected on {words.long_day(row['day'])} at "
            f"{self.names[row['station']]}: rated “{row['aqi_category']}”, with a daily mean of "
            f"about {row['pm25']:.0f} µg/m³{odds}."
        )

    def _warnings(self) -> list[str]:
        days = self.tables["days"]
        if days.empty:
            return []
        warned = days[days["p_exceed"] >= WARN_FROM]
        odds = f"The highest chance is {words.chance(days['p_exceed'].max())}."
        if warned.empty:
            calm = f"No station is expected to have a day above {self.limit}."
            return [f"{calm} {odds}" if self.has_odds else calm]
        when = words.listed([words.short_day(day) for day in sorted(warned["day"].unique())])
        where = f"{warned['station'].nunique():,} of {words.count(len(self.newest), 'station')}"
        if not self.has_odds:
            return [f"Warning for {when}: a day above {self.limit} is expected at {where}."]
        return [f"Warning for {when}: {where} may have a day above {self.limit}. {odds}"]

    def _notices(self) -> list[str]:
        notices = []
        if (share := self.tables["steps"]["has_weather"].mean()) == 0:
            notices.append("Made without a weather forecast, so it cannot foresee wind or rain.")
        elif share < 1:
            notices.append(f"A weather forecast was missing for {words.chance(1 - share)} of it.")
        if len(self.silences):
            notices.append(
                f"The forecast is less sure at {words.count(len(self.silences), 'station')} with "
                f"no reading for over {SILENT_AFTER // HOUR} hours: "
                f"{words.listed(list(self.names[self.silences.index]), 6)}."
            )
        return notices

    def _day(self, rows: pd.DataFrame) -> Day:
        """The typical station is the median one."""
        rows = rows.sort_values(["aqi", "pm25"])
        typical, worst = rows.iloc[len(rows) // 2], rows.iloc[-1]
        warned = int((rows["p_exceed"] >= WARN_FROM).sum())
        details = [
            "µg/m³ at a typical station",
            f"Worst: {worst['pm25']:.0f} at {self.names[worst['station']]}",
            *[f"Not expected to pass {typical['threshold']:g}"] * (not warned),
        ]
        where = f"{warned:,} of {words.count(len(rows), 'station')}"
        warning = f"May pass {typical['threshold']:g} at {where}" * bool(warned)
        category = self.scale.named(typical["aqi_category"])
        counts = rows["aqi_category"].value_counts()
        return Day(
            words.long_day(typical["day"]),
            Rated(f"{typical['pm25']:.0f}", category, details, warning),
            [(c, int(counts[c.name])) for c in self.scale.categories if c.name in counts],
        )

    def _stations(self, links: Mapping[str, str]) -> Table:
        days = self.tables["days"]
        days = days.assign(name=self.names[days["station"]].to_numpy())
        grid = self._grid(days, "name").rename_axis("Station")
        rule = "its worst hour" if self.scale.edition.period == "hour" else "that mean"
        odds = f", its likely range, and its chance of passing {self.limit}" * self.has_odds
        warning = "a chance of one in three or more" if self.has_odds else f"over {self.limit}"
        caption = (
            f"Each day's mean in µg/m³{odds}. The category rates {rule} "
            f"({days['aqi_scheme'].iloc[-1]}). ▲ marks a warning: {warning}. The first day "
            "includes the hours already measured. The worst stations come first."
        )
        numbers, addresses = days[["station", "name", *EXPORTED]], [links[n] for n in grid.index]
        return Table("days", caption, grid, numbers, addresses, prose=list(grid), unfolded=12)

    def _zones(self) -> list[Table]:
        if "zones" not in self.tables:
            return []
        zones = self.tables["zones"]
        grid = self._grid(zones, "zone").rename_axis("Zone")
        caption = "Each zone by its worst station or its stations' mean, as the network sets it."
        return [Table("zones", caption, grid, zones[["zone", "by", *EXPORTED]], prose=list(grid))]

    def _grid(self, days: pd.DataFrame, place: str) -> pd.DataFrame:
        cells = days.assign(cell=list(map(self._cell, days[EXPORTED].to_dict("records"))))
        grid = cells.pivot(index=place, columns="day", values="cell").fillna(words.NOTHING)
        order = days.sort_values(["aqi", "pm25"], ascending=False)[place].unique()
        return grid.loc[order].set_axis(list(map(words.short_day, grid.columns)), axis=1)

    def _cell(self, row: Mapping[str, Any]) -> Rated:
        value, category = f"{row['pm25']:.0f}", self.scale.named(row["aqi_category"])
        details, odds = [], "Warning"
        if self.has_odds:
            details = [f"likely {_range(row)}"]
            odds = f"{words.chance(row['p_exceed'])} chance of passing\xa0{row['threshold']:g}"
        if row["p_exceed"] >= WARN_FROM:
            return Rated(value, category, details, odds)
        return Rated(value, category, details + [odds] * self.has_odds)

    def _about(self) -> Tiles:
        first = self.tables["steps"].iloc[0]
        record = [Tile("Lately", "Not yet checked", "No recent forecast has met its outcome yet.")]
        if self.lately:
            score = self.lately.scores().iloc[0]
            basis = (
                f"{words.count(int(score['forecasts']), 'forecast')} of the last {RECENT.days} days"
            )
            error = f"{score['mae']:.0f} µg/m³"
            record = [
                Tile("Mean error lately", error, f"Over {basis}: {against_persistence(score)}.")
            ]
            if pd.notna(score["coverage"]):
                held = f"{score['coverage']:.0%}"
                record.append(
                    Tile("Likely range held", held, "of outcomes lately. It aims at 80%.")
                )
        share = self.tables["steps"]["has_weather"].mean()
        weather = "None" if share == 0 else "Complete" if share == 1 else "Partial"
        return Tiles(
            [
                *record,
                Tile("Model", first["model"], f"Version {first['version']} in the registry"),
                Tile("Weather forecast", weather, f"Used for {share:.0%} of stations and hours"),
            ]
        )

    def _absent(self) -> list[str]:
        absent = list(self.names.drop(self.newest.index))
        reason = "as the model does not know them or they have long been silent"
        return [f"Not forecast, {reason}: {words.listed(absent, 30)}."] if absent else []


def _range(row: Mapping[str, Any], to: str = "–") -> str:
    return f"{row['pm25_q10']:.0f}{to}{row['pm25_q90']:.0f}"
