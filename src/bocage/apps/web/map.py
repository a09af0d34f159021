"""The scene that `map.js` shows: a tree's zones over two columns, or its staircase over one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.apps.web.frame import SIZE, ChartAxes, Ticks, dot, line, padded
from bocage.apps.web.maps import Dots, TreeMap
from bocage.apps.web.size_slider import FEWEST_ROWS, SizeSlider, SliderStep
from bocage.study.regions.plane import Axis
from bocage.study.regions.zones import Zone
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.legend import keyed_classes
from bocage.views.drawing.palette import ACCENT, INK, MUTED, PAPER, blend, class_colour, ink_on
from bocage.views.drawing.polygons import label_places, outline
from bocage.views.drawing.shapes import Box, Mark, Text, clipped, text_width
from bocage.views.drawing.svg import markup
from bocage.views.drawing.ticks import is_to_scale, number_ticks, ticks
from bocage.views.language.phrases import named

WIDTH = 420
_HEIGHT, _BAND = 320, 22
_MOST_LABELLED, _MOST_CLASS_LINES = 30, 5


def map_scene(
    slider: SizeSlider, sheet: TreeMap, answers: ColourScale, width: float = WIDTH
) -> dict[str, Any]:
    return MapScene(slider, sheet, answers, width).build()


class MapScene:
    """`heights` are values that a staircase must have room for, in place of its own."""

    def __init__(
        self,
        slider: SizeSlider,
        sheet: TreeMap,
        answers: ColourScale,
        width: float,
        heights: Any = None,
        labelled: bool = True,
    ) -> None:
        self.labelled = labelled
        self.slider, self.sheet, self.answers, self.words = slider, sheet, answers, answers.words
        self.x, self.y = x, y = sheet.plane.x, sheet.plane.y
        self.outputs = sorted(keyed_classes(answers), key=lambda at: -answers.average[at])[:_MOST_CLASS_LINES]
        self.outputs = self.outputs if answers.by_class else [-1]
        height: float | None = _HEIGHT * width / WIDTH
        if y is None:
            span = padded(self._heights() if heights is None else np.array(heights))
            span = (max(span[0], 0.0), min(span[1], 1.0)) if answers.classes else span
            y_ticks: Ticks = number_ticks(*span, self.words, 6, percent=bool(answers.classes))
        else:
            span = (y.edges[0], y.edges[-1])
            y_ticks = self._y_ticks(y)
            if y.banded:
                height = max(height or 0, _BAND * len(y.cells))
            elif is_to_scale(x, y, bool(sheet.derived)):
                height = None
        self.frame = ChartAxes(width, height, (x.edges[0], x.edges[-1]), span, ticks(x, self.words), y_ticks)
        self.y_edges = np.array(span) if y is None else y.edges
        self._numbers: dict[bytes, int] = {}
        self._paths: list[str] = []
        self._places: dict[int, list[tuple[float, float]]] = {}

    def _heights(self) -> NDArray:
        """Larger sizes may leave the frame, or one wild leaf would flatten the model's own steps."""
        sizes = self.sheet.zones[: self.slider.chosen + 1]
        steps = np.array([zone.value for _, zones in sizes for zone in zones])[:, self.outputs]
        return np.append(steps, self.sheet.bins.actual[:, self.outputs] if self.sheet.bins else [])

    def _y_ticks(self, y: Axis) -> Ticks:
        if not self.sheet.crossed:
            return ticks(y, self.words)
        outer, inner = (
            [clipped(text, 50, SIZE, 1)[0] for _, text in ticks(axis, self.words)]
            for axis in self.sheet.crossed
        )
        return list(enumerate(f"{major} · {minor}" for major in outer for minor in inner))

    def build(self) -> dict[str, Any]:
        frame, sheet, words = self.frame, self.sheet, self.words
        sides = [axis.column for axis in sheet.crossed or (self.y,) if axis]
        y_name = " · ".join(words.heading(column.name) for column in sides) or words.name(
            self.answers.target.name
        )
        outlines = []
        for reach in sheet.reaches:
            inside = np.zeros(sheet.plane.n_cells, bool)
            inside[reach.cells] = True
            outlines.append(self._path(inside.reshape(sheet.plane.shape)))
        sizes = [
            self._size(slider_step, *zones)
            for slider_step, zones in zip(self.slider.slider_steps, sheet.zones, strict=True)
        ]
        return {
            "name": " × ".join(words.name(column.name) for column in (self.x.column, *sides)),
            "width": frame.width,
            "height": round(frame.height, 1),
            "plot": {
                "left": frame.left,
                "top": frame.top,
                "width": frame.across,
                "height": frame.up,
                "x": frame.x,
                "y": frame.y,
            },
            "axes": frame.axes(words.heading(self.x.column.name), y_name, grid=False, bands=self.x.banded),
            "overlay": self._dividers() + (self._dots(sheet.dots) if sheet.dots else self._trend()),
            "paths": self._paths,
            "outlines": outlines,
            "sizes": sizes,
        }

    def _path(self, inside: NDArray[np.bool_]) -> int:
        """The number of the path around some cells. Most recur from one size to the next."""
        key = np.packbits(inside).tobytes()
        if key not in self._numbers:
            self._numbers[key] = len(self._paths)
            loops = outline(inside, self.x.edges, self.y_edges, bool(self.sheet.derived))
            self._paths.append("".join(self.frame.path(*loop.T) + "Z" for loop in loops))
        return self._numbers[key]

    def _size(self, slider_step: SliderStep, numbers: NDArray, zones: tuple[Zone, ...]) -> dict[str, Any]:
        entries, labels = [], []
        for number, zone in enumerate(zones):
            path = self._path(inside := numbers == number)
            fill = blend(PAPER, self.answers.colour(zone.value), 0.78 if self.y else 0.3)
            answer = self.answers.text(zone.value)
            if zone.others:
                answer = self.words.say("{answer}, on average over several leaves", answer=answer)
            entries.append([path, fill, answer, [zone.node, *zone.others]])
            if self.y and self.labelled and len(zones) <= _MOST_LABELLED:
                labels += self._labels(path, inside, zone, fill)
        over = markup(labels) if self.y else self._steps(np.array([zone.value for zone in zones])[numbers[0]])
        return {"zones": entries, "over": over, "note": self._note(slider_step)}

    def _labels(self, path: int, inside: NDArray, zone: Zone, fill: str) -> list[Mark]:
        frame, answers = self.frame, self.answers
        text = (
            clipped(answers.likeliest(zone.value), 60, SIZE, 1)[0]
            if answers.by_class
            else answers.figure(zone.value)
        )
        width = text_width(text, SIZE, True) + 2
        if path not in self._places:
            edges = frame.at_x(self.x.edges), -frame.at_y(self.y_edges)
            self._places[path] = label_places(inside, *edges, width, SIZE + 2)
        marks: list[Mark] = []
        for x, y in self._places[path]:
            marks += [
                Box(x - width / 2 + 3, -y - 6, width - 6, SIZE, fill),
                Text(x, 4 - y, text, SIZE, ink_on(fill), True),
            ]
        return marks

    def _steps(self, values: NDArray) -> str:
        x = np.repeat(self.x.edges, 2)[1:-1]
        parts = []
        # Nothing lies between two levels, or between a number and a missing one.
        gaps = [len(x) - 2] if self.x.has_missing else []
        if self.x.column.kind.has_levels:
            gaps = list(range(2, len(x), 2))
        for output in self.outputs:
            path = self.frame.path(
                *(np.insert(one, gaps, np.nan) for one in (x, np.repeat(values[:, output], 2)))
            )
            parts.append(line(path, class_colour(output) if self.answers.by_class else INK, 2.4))
        return "".join(parts)

    def _dividers(self) -> str:
        frame = self.frame
        paths = []
        if self.x.has_missing and not self.x.banded:
            paths.append(frame.path([self.x.limits[1]] * 2, frame.y))
        if self.y and self.y.has_missing and not self.y.banded:
            paths.append(frame.path(frame.x, [self.y.limits[1]] * 2))
        return "".join(line(path, MUTED, 1, dashed=True) for path in paths)

    def _dots(self, dots: Dots) -> str:
        frame, x, y = self.frame, dots.x, dots.y
        if dots.width:
            largest = min(dots.width * min(frame.across, frame.up) * 0.62, 9)
            radii = largest * np.sqrt(np.minimum(dots.rows / np.quantile([*dots.rows, 1], 0.97), 1))
        else:
            spread = np.random.default_rng(0).uniform(-0.36, 0.36, (2, len(x)))
            if self.x.banded:
                x = x + spread[0]
            if self.y and self.y.banded:
                y = y + spread[1]
            radii = np.full(len(x), 1.6)
        return f'<g class="dots">{"".join(map(dot, frame.at_x(x), frame.at_y(y), radii))}</g>'

    def _trend(self) -> str:
        frame = self.frame
        bins = self.sheet.bins
        parts = []
        if (ends := self.sheet.line) is not None:
            # Only as much of the line as lies within the frame.
            x = np.linspace(*self.x.limits, 200)
            y = np.interp(x, self.x.limits, ends)
            kept = np.flatnonzero((y >= frame.y[0]) & (y <= frame.y[1]))
            if len(kept):
                parts.append(line(frame.path(x[kept[[0, -1]]], y[kept[[0, -1]]]), ACCENT, 1.5, dashed=True))
        if bins:
            for output in self.outputs:
                colour = class_colour(output) if self.answers.by_class else MUTED
                places = zip(frame.at_x(bins.place), frame.at_y(bins.actual[:, output]), strict=True)
                parts += [dot(x, y, 2.6, colour) for x, y in places]
        return "".join(parts)

    def _note(self, slider_step: SliderStep) -> str:
        sheet, words, tree = self.sheet, self.words, self.slider.shown.tree
        asked = [
            sheet.reaches[tree.left[node]].step.condition
            for node in self.slider.order
            if slider_step.leaves[node] > 1
        ]
        names = list(dict.fromkeys(condition.column.name for condition in asked if condition))
        notes = []
        if sheet.bins:
            notes.append(words.say("The steps are the tree's answer, and the dots are the rows' averages."))
        if sheet.line:
            notes.append(words.say("The dashes are a straight line."))
        if sheet.dots and len(sheet.dots.x):
            binned = words.say("Larger dots hold more rows, and none fewer than {count}.", count=FEWEST_ROWS)
            notes.append(binned if sheet.dots.width else words.say("Each dot is a row."))
        if derived := tuple(name for name in names if name in sheet.derived):
            notes.append(words.say("Worked out from the axes: {columns}.", columns=named(derived, words)))
        if free := tuple(name for name in names if name not in sheet.plane.known):
            notes.append(words.say("Averaged over {columns}.", columns=named(free, words)))
        return " ".join(notes)
