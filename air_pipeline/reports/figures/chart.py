"""A panel with two axes, which stretches to any width while its text and strokes keep their size.

Text and markers are placed in per cent. Lines and areas are drawn on a square that is stretched.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from air_pipeline.reports.figures.axes import Axis
from air_pipeline.reports.figures.style import GRID, INK, MUTED, PAPER, Look
from air_pipeline.reports.figures.svg import Svg, element

SIDE = 10_000  # of that square
MARKERS_ON_A_LINE = 8
Anchor = Literal["start", "middle", "end"]


@dataclass
class Chart:
    x: Axis
    y: Axis
    title: str = ""
    height: int = 190  # in pixels
    aspect: float | None = None  # width over height, for a panel whose shape has a meaning
    left: int = 40  # pixels for the labels of `y`
    marks: list[Svg] = field(default_factory=list)

    @property
    def margins(self) -> tuple[int, int, int, int]:
        """Top, right, bottom and left, in pixels."""
        side = min(self.left, 16)
        return 8, side, 4 + 20 * bool(self.x.labels) + 18 * bool(self.x.title), self.left

    def at(self, x: float, y: float) -> tuple[str, str]:
        return f"{100 * self.x.share(x):.2f}%", f"{100 - 100 * self.y.share(y):.2f}%"

    def line(self, x: ArrayLike, y: ArrayLike, look: Look, **attributes: Any) -> None:
        """It breaks at each NaN, and carries a few of the look's markers."""
        self._path(self._trace(x, y), **stroke(look), **attributes)
        if look.marker:
            every = max(1, np.size(x) // MARKERS_ON_A_LINE)
            self.markers(np.asarray(x)[::-every], np.asarray(y)[::-every], look)

    def segments(self, x: tuple[Any, Any], y: tuple[Any, Any], look: Look) -> None:
        """Straight lines, each from the first of a pair to the second."""
        x0, x1, y0, y1 = np.broadcast_arrays(*map(np.atleast_1d, (*x, *y)))
        gap = np.full(x0.shape, np.nan)
        self._path(self._trace(np.c_[x0, x1, gap], np.c_[y0, y1, gap]), **stroke(look))

    def area(self, x: ArrayLike, y: ArrayLike, colour: str, **attributes: Any) -> None:
        """Polygons, with a NaN between one and the next."""
        self._path(self._trace(x, y), fill=colour, **attributes)

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> None:
        rows = np.column_stack([x, low, high]).astype(float)
        along, below, above = rows[~np.isnan(rows).any(axis=1)].T
        self.area(np.r_[along, along[::-1]], np.r_[below, above[::-1]], colour)

    def boxes(self, x: tuple[Any, Any], y: tuple[Any, Any], colour: str, **attributes: Any) -> None:
        x0, x1, y0, y1 = np.broadcast_arrays(*map(np.atleast_1d, (*x, *y)))
        gap = np.full(x0.shape, np.nan)
        self.area(
            np.c_[x0, x1, x1, x0, x0, gap], np.c_[y0, y0, y1, y1, y0, gap], colour, **attributes
        )

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, diameter: float) -> None:
        """Cheap enough for thousands."""
        self.segments((x, x), (y, y), Look(colour, width=diameter))

    def markers(self, x: ArrayLike, y: ArrayLike, look: Look, hollow: bool = False) -> None:
        for here in zip(np.atleast_1d(x), np.atleast_1d(y), strict=True):
            if np.isfinite(here).all():
                self.marks.append(marker(*self.at(*here), look, hollow))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: Anchor = "middle",
        shift: tuple[float, float] = (0, 0),
        halo: bool = True,
        **attributes: Any,
    ) -> None:
        """`shift` is in pixels, to the right and down. A halo keeps it legible over lines."""
        across, down = self.at(x, y)
        style = {"stroke": PAPER, "stroke_width": 3, "paint_order": "stroke"} if halo else {}
        placed = {"x": across, "y": down, "dx": shift[0] or None, "dy": shift[1] + 4}
        self.marks.append(
            element("text", text, **placed, text_anchor=anchor, **style, **attributes)
        )

    def svg(self, **attributes: Any) -> Svg:
        frame = Chart(self.x, self.y)
        frame._draw_axes()
        style = {"font_size": 12, "fill": INK, "overflow": "visible", "stroke_linejoin": "round"}
        return element("svg", *frame.marks, *self.marks, **style | attributes)

    def _draw_axes(self) -> None:
        x, y, rule = self.x, self.y, Look(GRID, width=1)
        across, up = (list(a.labels if a.lines is None else a.lines) for a in (x, y))
        self.segments((across, across), (y.low, y.high), rule)
        self.segments((x.low, x.high), (up, up), rule)
        for value, label in x.labels.items():
            self.text(value, y.low, label, shift=(0, 14), halo=False, fill=MUTED)
        for value, label in y.labels.items():
            self.text(x.low, value, label, "end", (-7, 0), halo=False, fill=MUTED)
        if x.title:
            self.text((x.low + x.high) / 2, y.low, x.title, shift=(0, 32), halo=False, fill=MUTED)

    def _trace(self, x: ArrayLike, y: ArrayLike) -> str:
        points = SIDE * np.c_[self.x.share(x).ravel(), 1 - self.y.share(y).ravel()]
        known = np.isfinite(points).all(axis=1)
        starts = ~np.r_[False, known][:-1][known]
        return "".join(
            f"M{across} {down}h0" if start else f"L{across} {down}"
            for (across, down), start in zip(
                points[known].round().astype(int).tolist(), starts.tolist(), strict=True
            )
        )

    def _path(self, trace: str, **attributes: Any) -> None:
        if trace or "class_" in attributes:  # a page's script fills in those that it names
            path = element("path", d=trace, vector_effect="non-scaling-stroke", **attributes)
            square = {"viewBox": f"0 0 {SIDE} {SIDE}", "preserveAspectRatio": "none"}
            self.marks.append(element("svg", path, **square, overflow="visible"))


def stroke(look: Look) -> dict[str, Any]:
    return {
        "fill": "none",
        "stroke": look.colour,
        "stroke_width": look.width,
        "stroke_dasharray": look.dash,
        "stroke_linecap": "round",
    }


def marker(x: str, y: str, look: Look, hollow: bool = False) -> Svg:
    fill = PAPER if hollow else look.colour
    shape = element("path", d=look.marker, fill=fill, stroke=look.colour, stroke_width=1.5)
    return element("svg", shape, x=x, y=y, overflow="visible")
