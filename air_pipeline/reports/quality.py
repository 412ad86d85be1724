"""The data-quality page: what the record holds, what was removed from it, and its patterns."""

import pandas as pd

from air_pipeline.networks.schema import Network
from air_pipeline.reports import words
from air_pipeline.reports.figures import axes, record, series
from air_pipeline.reports.figures.figure import Figure
from air_pipeline.reports.figures.style import BLUE, Look, Scale
from air_pipeline.reports.page import Page, Picture, Section, Table, Tile, Tiles
from air_pipeline.reports.survey import CALM_MS, WIND_WITHIN_KM, Survey

POLLUTANTS = {"pm25": "PM2.5", "pm10": "PM10", "no2": "NO₂", "co": "CO", "o3": "O₃", "so2": "SO₂"}
REASONS = {
    "sentinel": "A code for a missing value, such as −999",
    "negative": "Below zero",
    "impossible": "Higher than outdoor air ever is",
    "flagged": "Withdrawn by its source",
    "duplicate": "Replaced by a later value for the same time",
    "stuck": "One value, repeated for implausibly long",
    "spike": "A leap that no neighbour and no PM10 bears out",
}
CALENDAR_MONTHS = 12
WELL_COVERED = 0.75


def quality_page(network: Network, survey: Survey, stations: pd.DataFrame) -> Page:
    hourly = survey.hourly.tz_convert(network.timezone)
    first, last = hourly.index[0], hourly.index[-1]
    names, scale = words.station_names(stations), Scale.on(network.scheme, last.date())
    by_station = _by_station(survey, names)
    coverage, removed = by_station["coverage"], int(by_station["removed"].sum())
    thin = list(by_station.loc[coverage < WELL_COVERED, "name"])
    gaps = f"Every station has it in at least {WELL_COVERED:.0%} of its hours."
    if thin:
        where = f"{words.count(len(thin), 'station')}: {words.listed(thin, 5)}"
        gaps = f"It is under {WELL_COVERED:.0%} at {where}."

    reporting = (survey.hours.sum() / survey.hours_in_day / len(names)).to_frame("coverage")
    title = "Station-hours with PM2.5, each day"
    plot = Figure(
        [series.over_time(reporting, {"coverage": Look(BLUE, width=1.5)}, title, y=axes.shares())]
    )
    return Page(
        network,
        title=f"Data quality of {network.label}",
        subtitle=f"{words.dated(first)} to {words.dated(last)} ({network.timezone}).",
        verdict=[
            f"PM2.5 was measured in {coverage.mean():.1%} of the hours at "
            f"{words.count(len(names), 'station')}, after cleaning removed "
            f"{words.count(removed, 'value')}.",
            gaps,
        ],
        summary=[_tiles(survey, network)],
        sections=[
            Section(
                "Coverage",
                [
                    Picture(
                        "coverage",
                        "A dip is an outage that many stations shared.",
                        plot,
                        "The whole network",
                    ),
                    _grid(survey, by_station),
                    _station_table(by_station, network),
                ],
            ),
            Section("What was removed", [_removed(survey)]),
            Section("Calendar", [_calendar(survey, scale)]),
            Section("Cycles", [_cycles(hourly)]),
            *_wind(survey, scale),
        ],
        plot=plot,
    )


def _by_station(survey: Survey, names: pd.Series) -> pd.DataFrame:
    """The least complete first."""
    hours = survey.hours
    removed = survey.removed.query("pollutant == 'pm25'").groupby("station")["values"].sum()
    table = {
        "name": names,
        "coverage": hours.sum(axis=1) / len(survey.hourly),
        "empty_days": (hours == 0).sum(axis=1),
        "removed": removed.reindex(names.index, fill_value=0),
    }
    return pd.DataFrame(table).join(survey.stations).sort_values("coverage", kind="stable")


def _tiles(survey: Survey, network: Network) -> Tiles:
    means, limit = survey.daily.dropna(), network.exceedance_ugm3
    mean = f"{survey.hourly.mean():.0f} µg/m³"
    tiles = [Tile("Mean PM2.5", mean, "Over the stations and the whole record")]
    if len(means):
        polluted = f"{(means > limit).sum():,} of {len(means):,}"
        tiles += [
            Tile("Polluted days", polluted, f"The stations' mean was above {limit:g} µg/m³."),
            Tile("Worst day", f"{means.max():.0f} µg/m³", words.dated(means.idxmax())),
        ]
    others = survey.counts.drop("pm25").loc[lambda counts: counts > 0]
    shares = others / (len(survey.hourly) * len(survey.hours))
    listed = ", ".join(f"{POLLUTANTS[name]} {share:.0%}" for name, share in shares.items())
    note = f"Hours measured: {listed}" if listed else "The record has PM2.5 alone."
    return Tiles([*tiles, Tile("Other pollutants", str(len(others)), note)])


def _grid(survey: Survey, by_station: pd.DataFrame) -> Picture:
    rows = by_station.iloc[::-1]
    hours = survey.hours.loc[rows.index] * 24 / survey.hours_in_day
    caption = (
        "Hours with PM2.5 in each day, from the most complete station to the least. A stripe down "
        "is an outage of the network, and a stripe across is one of a station."
    )
    if len(hours) > record.MOST_ROWS:
        caption += f" The rows are {record.MOST_ROWS} stations, taken evenly from that order."
    figure = record.coverage_grid(hours.set_axis(rows["name"]))
    return Picture("coverage-by-station", caption, figure, "By station and day")


def _station_table(by_station: pd.DataFrame, network: Network) -> Table:
    newest = by_station["newest"].dt.tz_convert(network.timezone)
    shown = {
        "Hours measured": by_station["coverage"].map("{:.1%}".format),
        "Empty days": by_station["empty_days"].map("{:,}".format),
        "Removed": by_station["removed"].map("{:,}".format),
        "Mean (µg/m³)": by_station["mean"].map("{:.0f}".format, na_action="ignore"),
        "Newest reading": newest.map(words.moment, na_action="ignore"),
    }
    table = pd.DataFrame(shown, dtype=object).fillna(words.NOTHING)
    table = table.set_axis(by_station["name"].rename("Station"))
    caption = "PM2.5 at each station, the least complete first."
    return Table("stations", caption, table, by_station.reset_index(), unfolded=8)


def _removed(survey: Survey) -> Table | str:
    if survey.removed.empty:
        return "Cleaning removed nothing."
    numbers = survey.removed.groupby(["reason", "pollutant"], as_index=False)["values"].sum()
    counts = numbers.pivot_table("values", "reason", "pollutant", "sum", fill_value=0)
    counts = counts[[name for name in POLLUTANTS if name in counts]].rename(columns=POLLUTANTS)
    shown = counts.map("{:,}".format).rename_axis("Reason")
    shown["Meaning"] = [REASONS[reason] for reason in counts.index]
    caption = (
        "Values that cleaning took out, by reason. Nothing is lost: the table “removed” keeps "
        "each with its station and time."
    )
    return Table("removed", caption, shown, numbers, prose=["Meaning"])


def _calendar(survey: Survey, scale: Scale) -> Picture:
    months = survey.daily.index.to_period("M")
    recent = survey.daily[months > months[-1] - CALENDAR_MONTHS]
    caption = (
        "Each square is a day, with the stations' mean PM2.5 in µg/m³, in the colours of the "
        f"index ({scale.edition.title}). Grey days have too few readings."
    )
    caption += " The index rates hours, so this is indicative." * (scale.edition.period == "hour")
    caption += f" These are the last {CALENDAR_MONTHS} months." * (len(recent) < len(survey.daily))
    return Picture("calendar", caption, record.calendar_plot(recent, scale))


def _cycles(hourly: pd.Series) -> Picture:
    caption = (
        "The stations' mean PM2.5 by local time. A peak at night points to still air, and peaks "
        "at rush hours to traffic. Episodes lift the mean above the median. The axes do not "
        "start at zero."
    )
    return Picture("cycles", caption, record.cycles(hourly.dropna()))


def _wind(survey: Survey, scale: Scale) -> list[Section]:
    blowing = survey.winds[~survey.winds["is_calm"]]
    if blowing.empty:
        return []
    calm = 1 - blowing["hours"].sum() / survey.winds["hours"].sum()
    caption = (
        "Each wedge points to where the wind came from. In the first rose its length is how often, "
        "and its bands show the air then, the cleanest inside. In the second, a long wedge is a "
        f"dirty wind. A station takes the nearest wind within {WIND_WITHIN_KM} km. Calm hours, "
        f"under {CALM_MS} m/s, were {calm:.0%} and are left out."
    )
    return [
        Section(
            "Wind",
            [Picture("rose", caption, record.pollution_rose(blowing, scale), "Pollution rose")],
        )
    ]
