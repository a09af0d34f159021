"""The axes of a small SVG chart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bocage.views.drawing.palette import FAINT, GRID, MUTED
from bocage.views.drawing.shapes import Box, Mark, Text, clipped, text_width
from bocage.views.drawing.svg import markup, pixels

Ticks = Sequence[tuple[float, str]]
Span = tuple[float, float]

SIZE = 12
_LONGEST_TICK = 124
_TOP, _RIGHT, _BOTTOM = 24, 12, 40


class ChartAxes:
    """`height` is that of the plot itself; None keeps both axes to one scale.

    With `bands`, every tick along x is kept, upright if need be. Otherwise one that would collide is dropped.
    """

    def __init__(
        self,
        width: float,
        height: float | None,
        x: Span,
        y: Span,
        x_ticks: Ticks,
        y_ticks: Ticks,
        bands: bool = False,
    ) -> None:
        self.x, self.y, self.width = x, y, width
        self.y_ticks = [(at, clipped(text, _LONGEST_TICK, SIZE, 1)[0]) for at, text in y_ticks]
        self.left = 10 + max((text_width(text, SIZE) for _, text in self.y_ticks), default=0)
        self.across = width - self.left - _RIGHT
        self.up = min(self.across * (y[1] - y[0]) / (x[1] - x[0]), 1.5 * width) if height is None else height
        self.x_ticks = x_ticks
        self.top = _TOP
        self.bottom = _TOP + self.up
        widest = max((text_width(text, SIZE) for _, text in x_ticks), default=0)
        self._upright = bands and widest > self.across / len(x_ticks) - 3
        self.height = self.bottom + _BOTTOM + (min(widest, _LONGEST_TICK) - 8 if self._upright else 0)

    def at_x(self, values: ArrayLike) -> Any:
        return self.left + (np.asarray(values) - self.x[0]) / (self.x[1] - self.x[0]) * self.across

    def at_y(self, values: ArrayLike) -> Any:
        shares = (np.asarray(values) - self.y[0]) / (self.y[1] - self.y[0])
        return self.bottom - shares.clip(0, 1) * self.up

    def path(self, x: ArrayLike, y: ArrayLike) -> str:
        """A line through the points, broken where one is NaN."""
        points: NDArray = np.column_stack([self.at_x(x), self.at_y(y)]).round(1)
        steps = []
        last = None
        for point, known in zip(points.tolist(), np.isfinite(points).all(axis=1), strict=True):
            if known and point != last:
                steps.append(f"{' ' if last else 'M'}{pixels(point[0])},{pixels(point[1])}")
            last = point if known else None
        return "".join(steps)

    def axes(self, x_name: str, y_name: str, *, grid: bool) -> str:
        marks: list[Mark] = [Box(self.left, self.bottom, self.across, 1, FAINT)]
        for at, text in self.y_ticks:
            marks.append(Text(self.left - 6, self.at_y(at) + 4, text, SIZE, MUTED, anchor="end"))
            if grid:
                marks.append(Box(self.left, self.at_y(at) - 0.5, self.across, 1, GRID))
        clear = 0.0
        for at, text in () if self._upright else self.x_ticks:
            half = text_width(text, SIZE) / 2
            x = min(float(self.at_x(at)), self.width - half)
            if x - half >= clear:
                marks += [
                    Text(x, self.bottom + 17, text, SIZE, MUTED),
                    Box(self.at_x(at), self.bottom, 1, 4, FAINT),
                ]
                clear = x + half + 2
        names = [clipped(name, self.across, SIZE, 1, bold=True)[0] for name in (x_name, y_name)]
        marks.append(Text(self.left + self.across / 2, self.height - 5, names[0], SIZE, MUTED, bold=True))
        marks.append(Text(0, 12, names[1], SIZE, MUTED, bold=True, anchor="start"))
        return markup(marks) + (self._upright_ticks() if self._upright else "")

    def _upright_ticks(self) -> str:
        names = ((self.at_x(at), clipped(text, _LONGEST_TICK, SIZE, 1)[0]) for at, text in self.x_ticks)
        texts = (Text(-self.bottom - 6, x + 4, name, SIZE, MUTED, anchor="end") for x, name in names)
        return f'<g transform="rotate(-90)">{markup(texts)}</g>'


def line(path: str, colour: str, width: float = 2, dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="5 4"' if dashed else ""
    stroke = f'stroke="{colour}" stroke-width="{width}" stroke-linejoin="round"{dashes}'
    return f'<path d="{path}" fill="none" {stroke}/>'


def dot(x: float, y: float, radius: float, colour: str | None = None) -> str:
    fill = f' fill="{colour}"' if colour else ""
    return f'<circle cx="{pixels(x)}" cy="{pixels(y)}" r="{pixels(radius)}"{fill}/>'


def padded(values: ArrayLike, share: float = 0.08) -> Span:
    finite = np.asarray(values, np.float64)[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    margin = share * (high - low) or max(abs(low), 1.0) / 10
    return low - margin, high + margin
