"""The verification page: how the forecasts that were really issued have fared."""

from collections.abc import Sequence

import pandas as pd

from air_pipeline.evaluation.verification import RECENT, Verification
from air_pipeline.forecasting.daily import local_days
from air_pipeline.networks.schema import Network
from air_pipeline.reports import words
from air_pipeline.reports.figures import errors, series
from air_pipeline.reports.figures.figure import Figure
from air_pipeline.reports.figures.style import BLUE, CIRCLE, Look, looks_of
from air_pipeline.reports.figures.warnings import hits_and_misses, reliability_diagram
from air_pipeline.reports.page import Page, Part, Picture, Section, Table, Tile, Tiles
from air_pipeline.reports.tables import cells, formatted
from air_pipeline.store.decisions import Decision
from air_pipeline.windows.build import HOUR

TIMELINE = pd.Timedelta(days=90)
DAY_AHEAD_H = 24
FEW_DAYS = 14  # of issues, under which scores are mostly luck
LOOKS = looks_of(["forecast", "persistence"])
SCORES = ["forecasts", "mae", "persistence_mae", "skill", "bias", "coverage"]


def verification_page(
    network: Network, record: Verification | None, history: Sequence[Decision], now: pd.Timestamp
) -> Page:
    title = f"Verification of {network.label}"
    decided = [Section("Promotions", [_decisions(history, network.timezone)])] * bool(history)
    if record is None:
        verdict = ["No forecast has met its outcome yet.", "Scores appear as the readings arrive."]
        return Page(network, title, "Issued forecasts against what happened.", verdict, decided)

    issued = record.steps["issued"].dt.tz_convert(network.timezone)
    score, issue_days = record.scores().iloc[0], issued.dt.date.nunique()
    timeline = _timeline(record, history, network)
    few = (
        f"This rests on only {words.count(issue_days, 'day')} of forecasts, so much of it is luck."
    )
    return Page(
        network,
        title,
        subtitle=f"{words.count(int(score['forecasts']), 'forecast')} issued from "
        f"{words.dated(issued.min())} to {words.dated(issued.max())}, against what happened.",
        verdict=[
            f"The forecasts have been off by {score['mae']:.1f} µg/m³ on average, "
            f"{against_persistence(score)}.",
            *_warning_verdict(record),
        ],
        notices=[few] * (issue_days < FEW_DAYS),
        summary=[_tiles(record, now)],
        sections=[
            Section("Over time", [timeline]),
            Section("By lead", [_by_lead(record), _by_version(record)]),
            *_days(record),
            *decided,
        ],
        plot=timeline.figure,
    )


def against_persistence(score: pd.Series) -> str:
    if pd.isna(score["skill"]):
        return "while the air did not change"
    side = "less" if score["skill"] >= 0 else "more"
    return f"{abs(score['skill']):.0%} {side} than by assuming that the air stays as it is"


def _warning_verdict(record: Verification) -> list[str]:
    counts = record.exceedances().query("label == 'forecast' and lead_day == 2")
    if counts.empty:
        return []
    row, limit = counts.iloc[0], f"{record.days['threshold'].iloc[-1]:g} µg/m³"
    hits, false = int(row["hits"]), int(row["false_alarms"])
    events = words.count(int(row["events"]), "station-day")
    caught = f"Of {events} above {limit}, {hits:,} had a warning the day before"
    caught = caught if row["events"] else f"No station had a day above {limit}"
    return [f"{caught}, and {false:,} of {words.count(hits + false, 'warning')} proved false."]


def _tiles(record: Verification, now: pd.Timestamp) -> Tiles:
    score, tiles = record.scores().iloc[0], []
    periods = {"Mean error": record}
    if len((lately := record.lately(now)).steps) < len(record.steps):
        periods[f"In the last {RECENT.days} days"] = lately
    for title, part in periods.items():
        for row in part.scores().itertuples():
            note = f"Persistence, which repeats the last reading: {row.persistence_mae:.1f}"
            tiles.append(Tile(title, f"{row.mae:.1f} µg/m³", note))
    side = "high" if score["bias"] > 0 else "low"
    tiles.append(Tile("Bias", f"{score['bias']:+z.1f} µg/m³", f"On average, forecasts ran {side}."))
    if pd.notna(score["coverage"]):
        held = f"{score['coverage']:.0%}"
        tiles.append(Tile("Likely range held", held, "of outcomes. It aims at 80%."))
    return Tiles(tiles)


def _timeline(record: Verification, history: Sequence[Decision], network: Network) -> Picture:
    step, zone = network.task.step_h * HOUR, network.timezone
    steps = record.steps[record.steps["issued"] > record.steps["issued"].max() - TIMELINE]
    steps = steps.assign(time=steps["issued"] + steps["lead_h"] * HOUR - step / 2)
    nearest = steps.sort_values("lead_h", key=lambda h: (h - DAY_AHEAD_H).abs(), kind="stable")
    sums = nearest.groupby("time")[["forecast", "observed", "n"]].first()
    means = sums.div(sums["n"], axis=0).asfreq(step).tz_convert(zone)
    values = series.over_time(means, series.PAIR, "PM2.5, mean of the stations (µg/m³)")

    totals = steps.groupby(local_days(steps["issued"], zone)).sum(numeric_only=True)
    daily = totals[["abs_error", "persistence_error"]].div(totals["n"], axis=0)
    daily = daily.set_axis(list(LOOKS), axis=1).asfreq("D").shift(12, "h")
    looks = {"forecast": Look(BLUE, CIRCLE), "persistence": LOOKS["persistence"]}
    title = "Mean error, by day of issue (µg/m³)"
    misses = series.over_time(daily, looks, title, x=values.x)
    changes = {
        pd.Timestamp(decision.time).tz_convert(zone): f"v{decision.champion}"
        for decision in history
        if decision.champion != decision.previous
    }
    series.mark_events(values, changes)
    caption = (
        "Above, what was measured and the forecast from about a day before. Below, the error "
        "over all leads: the forecast should stay under persistence. Dashed lines mark a "
        "new model version."
    )
    legend = series.PAIR | {"persistence": looks["persistence"], "new version": series.EVENT}
    return Picture("timeline", caption, Figure([values, misses], legend), "Forecast and outcome")


def _by_lead(record: Verification) -> Picture:
    ours = record.scores(["lead_h"])
    theirs = ours[["lead_h"]].assign(mae=ours["persistence_mae"])
    scores = pd.concat([ours.assign(label="forecast"), theirs.assign(label="persistence")])
    metrics = ["mae", "skill", "bias", *["coverage"] * int(ours["coverage"].notna().any())]
    caption = (
        "Errors grow with the lead. Above zero in the second panel, the forecast beats "
        "persistence. A negative bias is a forecast that ran low."
    )
    return Picture("by-lead", caption, errors.by_lead(scores, LOOKS, metrics), "How far it sees")


def _by_version(record: Verification) -> Table:
    scores = record.scores(["version", "weather_mode"]).iloc[::-1]
    shown = formatted(scores, SCORES).assign(**{"Future weather": scores["weather_mode"]})
    caption = (
        "Over all leads, in µg/m³. Versions met different weather, so compare each with "
        "persistence and not with the others."
    )
    shown = shown.set_axis(scores["version"].rename("Version"))
    return Table("versions", caption, shown, scores, title="By model version", unfolded=8)


def _days(record: Verification) -> list[Section]:
    counts = record.exceedances().sort_values("lead_day", kind="stable")
    if counts.empty:
        return []
    names = "Day " + counts["lead_day"].astype("str") + ": " + counts["label"]
    shown = formatted(counts, ["hits", "misses", "false_alarms", "pod", "far", "csi", "brier"])
    parts: list[Part] = [
        Picture(
            "hits",
            f"Days with a mean above {record.days['threshold'].iloc[-1]:g} µg/m³, counted once "
            "for each station. Day 1 is the day of issue. Persistence warns when the day before "
            "the forecast was polluted.",
            hits_and_misses(counts),
            "Hits, misses and false alarms",
        ),
        Table(
            "warnings",
            "POD is the share of polluted days that was warned of, FAR the share of warnings that "
            "was false, and CSI the hits among all three kinds. Brier is the squared error of the "
            "chances, so lower is better.",
            shown.set_axis(names),
            counts,
        ),
    ]
    if record.days["pm25_q10"].notna().any():
        caption = (
            "On the diagonal, a 30% chance comes true three times in ten. Above it the chances "
            "were too low, and below it too high. Trust a point only where its bar is tall."
        )
        figure = reliability_diagram(record.reliability())
        parts.append(Picture("reliability", caption, figure, "Do the chances come true?"))
    return [Section("Warnings", parts), Section("FAIRMODE's objective", [_fairmode(record)])]


def _fairmode(record: Verification) -> Table:
    stations = record.fairmode()
    groups = stations.assign(meets=stations["mqi"] <= 1).groupby("lead_day")
    shown = {
        "Stations that meet it": groups["meets"].agg(lambda m: f"{m.sum():,} of {len(m):,}"),
        "Indicator": groups["mqi"].quantile(0.9).map("{:.2f}".format),
        "Of persistence": groups["persistence_mqi"].quantile(0.9).map("{:.2f}".format),
    }
    caption = (
        "The European forum's indicator compares a station's daily errors with those of "
        "persistence, allowing for measuring error. Up to 1 meets the objective, and the figure "
        "shown is the one that nine stations in ten stay within. The allowance lets persistence "
        "itself pass, so it stands beside the forecast."
    )
    return Table(
        "fairmode",
        caption,
        pd.DataFrame(shown).rename(index="Day {}".format).rename_axis(None),
        stations,
    )


def _decisions(history: Sequence[Decision], timezone: str) -> Table:
    rows = pd.DataFrame(decision.model_dump(mode="json") for decision in reversed(history))
    times = pd.to_datetime(rows["time"], format="ISO8601", utc=True).dt.tz_convert(timezone)
    scores = {
        role.title(): cells(pd.DataFrame({"mae": rows[f"{role}_mae"]}), "mae")
        for role in ("challenger", "champion", "persistence")
    }
    what = (
        "Version "
        + rows["champion"].astype("str")
        + " "
        + rows["action"].replace("rolled back", "restored")
    )
    shown = pd.DataFrame({"Decision": what + ": " + rows["reason"], **scores})
    caption = (
        "Each night a newly trained challenger meets the champion on recent days that neither has "
        "learned from. The numbers are their mean errors there, in µg/m³. The newest comes first."
    )
    shown = shown.set_axis(times.map(lambda time: f"{time.day} {time:%b %Y}").rename("Day"))
    numbers = rows.drop(columns=["network", "fault"])
    return Table("promotions", caption, shown, numbers, prose=["Decision"], unfolded=10)
