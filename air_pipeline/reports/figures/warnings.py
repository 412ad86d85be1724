"""How good the warnings of polluted days were."""

import pandas as pd

from air_pipeline.reports.figures import axes
from air_pipeline.reports.figures.chart import Chart
from air_pipeline.reports.figures.figure import Figure
from air_pipeline.reports.figures.style import BLUE, CIRCLE, INK, MUTED, PAPER, Look

OUTCOMES = {  # from left to right: name, colour and ink
    "hits": ("warned of", BLUE, PAPER),
    "misses": ("missed", "#f4a85e", INK),
    "false_alarms": ("false alarms", "#d5d9e0", INK),
}


def hits_and_misses(counts: pd.DataFrame) -> Figure:
    """A panel per `label`, and a bar per `lead_day`."""
    x, panels = axes.numbers(counts[list(OUTCOMES)].sum(axis=1), "Station-days"), []
    for label, rows in counts.groupby("label", sort=False):
        y = axes.rows([f"Day {day}" for day in rows["lead_day"]])
        chart = Chart(x, y, label.capitalize(), 34 * len(rows), left=48)
        for place, row in enumerate(rows.to_dict("records")):
            start = 0
            for outcome, (_, colour, ink) in OUTCOMES.items():
                end = start + row[outcome]
                chart.boxes((start, end), (place - 0.36, place + 0.36), colour, stroke=PAPER)
                if row[outcome] > 0.028 * len(count := f"{row[outcome]:,}") * x.high:
                    chart.text((start + end) / 2, place, count, halo=False, fill=ink)
                start = end
        panels.append(chart)
    return Figure(panels, {name: colour for name, colour, _ in OUTCOMES.values()}, columns=2)


def reliability_diagram(classes: pd.DataFrame) -> Figure:
    """From `Verification.reliability`. The second panel shows how often each chance was given."""
    x, ideal = axes.shares("Forecast chance"), Look(MUTED, dash="5 4", width=1)
    look, classes = Look(BLUE, CIRCLE), classes[classes["days"] > 0]
    curve = Chart(x, axes.shares(), "How often the day was polluted", 240, left=48)
    curve.line([0, 1], [0, 1], ideal)
    curve.line(classes["chance"], classes["happened"], look)
    counts = Chart(x, axes.numbers(classes["days"]), "Station-days with that chance", 240, left=48)
    sides = ((classes["chance"] + half).clip(0, 1) for half in (-0.025, 0.025))
    counts.boxes((next(sides), next(sides)), (0, classes["days"]), BLUE)
    return Figure([curve, counts], {"forecast": look, "perfectly reliable": ideal}, columns=2)
