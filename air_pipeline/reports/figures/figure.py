"""Panels under one legend. A page lets them wrap; a file of their own has a fixed layout."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from air_pipeline.reports.figures.axes import room_for
from air_pipeline.reports.figures.chart import Chart, marker, stroke
from air_pipeline.reports.figures.style import INK, MUTED, PAPER, Look, Scale
from air_pipeline.reports.figures.svg import Svg, element

FILE_WIDTH, SWATCH_WIDTH, LINE_HEIGHT, GAP = 900, 26, 22, 16
TALLEST = 480  # of a panel that keeps its shape


@dataclass(frozen=True)
class Figure:
    panels: Sequence[Chart]
    legend: Mapping[str, Look | str] = field(default_factory=dict)  # a colour stands for an area
    columns: int = 1  # at most

    def swatches(self) -> dict[str, Svg]:
        return {label: _swatch(look) for label, look in self.legend.items()}

    def file(self, title: str) -> Svg:
        parts, y = [element("text", title, x=GAP, y=LINE_HEIGHT, fill=MUTED)], 2 * LINE_HEIGHT
        x = GAP
        for label, swatch in self.swatches().items():
            width = SWATCH_WIDTH + room_for([label])
            if x + width > FILE_WIDTH:
                x, y = GAP, y + LINE_HEIGHT
            entry = swatch, element("text", label, x=SWATCH_WIDTH + 4, y=11)
            parts.append(element("g", *entry, transform=f"translate({x} {y - 11})"))
            x += width
        cell = (FILE_WIDTH - GAP) // self.columns
        for first in range(0, len(self.panels), self.columns):
            row = self.panels[first : first + self.columns]
            placed = [_placed(p, GAP + i * cell, y + GAP, cell - GAP) for i, p in enumerate(row)]
            parts += [panel for panel, _ in placed]
            y += GAP + max(height for _, height in placed)
        return element(
            "svg",
            element("rect", width="100%", height="100%", fill=PAPER),
            *parts,
            xmlns="http://www.w3.org/2000/svg",
            width=FILE_WIDTH,
            height=y + GAP,
            viewBox=f"0 0 {FILE_WIDTH} {y + GAP}",
            font_family="sans-serif",
            font_size=12,
            fill=INK,
        )

    def data_uri(self, title: str) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.file(title).encode()).decode()}"


def scale_legend(scale: Scale) -> dict[str, Look | str]:
    return {f"{category.name} ({category.span})": category.colour for category in scale.categories}


def _swatch(look: Look | str) -> Svg:
    if isinstance(look, str):
        edge = {"stroke": INK, "stroke_opacity": 0.25}
        marks = [element("rect", x=9, y=0.5, width=16, height=13, rx=3, fill=look, **edge)]
    else:
        marks = [element("path", d="M1 7h24", **stroke(look))]
        marks += [marker("13", "7", look)] if look.marker else []
    return element("svg", *marks, width=SWATCH_WIDTH, height=14, overflow="visible")


def _placed(panel: Chart, x: int, y: int, room: int) -> tuple[Svg, int]:
    """The panel under its title, and the height of both."""
    top, right, bottom, left = panel.margins
    width, height = room - left - right, panel.height
    if panel.aspect:
        height = min(TALLEST, round(width / panel.aspect))
        width = round(height * panel.aspect)
    title = element("text", panel.title, x=x, y=y + 12, font_weight="bold")
    plot = panel.svg(x=x + left, y=y + LINE_HEIGHT + top, width=width, height=height)
    return element("g", title, plot), LINE_HEIGHT + top + height + bottom
