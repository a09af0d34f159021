"""The scene that `map.js` shows: a tree's zones over two columns, or its staircase over one."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bocage.apps.web.frame import SIZE, ChartAxes, Ticks, dot, line, padded
from bocage.apps.web.maps import TreeMap
from bocage.apps.web.size_slider import FEWEST_ROWS, SliderStep
from bocage.study.regions.axis import Axis
from bocage.study.regions.zones import Zone
from bocage.views.drawing import maps
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.legend import colour_key
from bocage.views.drawing.palette import ACCENT, INK, MUTED, PAPER, blend, ink_on
from bocage.views.drawing.polygons import outline
from bocage.views.drawing.shapes import Box, Line, Mark, Part, Text, clipped, moved, text_width
from bocage.views.drawing.svg import markup
from bocage.views.drawing.ticks import is_to_scale, ticks
from bocage.views.drawing.zone_labels import ZoneLabel, ZoneLabeller

#: A table with more rows is sampled, or shown in bins.
MOST_DOTS = 2000
_WIDTH, _HEIGHT, _BAND = 420, 320, 22
_MOST_CLASS_LINES, _MOST_DOTS_ACROSS = 5, 44


class MapScene:
    """Builds the scene.

    `dots` shows the rows of a map in bins, one by one or not at all. `heights` are values that a staircase
    must have room for, in place of its own.
    """

    def __init__(
        self,
        tree_map: TreeMap,
        answers: ColourScale,
        width: float = _WIDTH,
        *,
        dots: Literal["bins", "rows"] | None = "bins",
        heights: Any = None,
        labelled: bool = True,
    ) -> None:
        self.map, self.plane, self.answers, self.words = tree_map, tree_map.plane, answers, answers.words
        self.x, self.y = x, y = self.plane.x, self.plane.y
        self.dots, self.labelled = dots, labelled
        height: float | None = _HEIGHT * width / _WIDTH
        if y is None:
            span = maps.value_limits(answers, padded(self._heights() if heights is None else heights))
            y_ticks: Ticks = maps.answer_ticks(answers, *span)
        else:
            span, y_ticks = (y.edges[0], y.edges[-1]), self._y_ticks(y)
            if y.banded:
                height = max(height or 0, _BAND * len(y.cells))
            elif is_to_scale(x, y, bool(self.plane.derived)):
                height = None
        across, x_ticks = (x.edges[0], x.edges[-1]), ticks(x, self.words)
        self.frame = ChartAxes(width, height, across, span, x_ticks, y_ticks, x.banded)
        self.y_edges = np.array(span) if y is None else y.edges
        self._numbers: dict[bytes, int] = {}
        self._paths: list[str] = []
        edges = self.frame.at_x(x.edges), -self.frame.at_y(self.y_edges)
        self._labeller = ZoneLabeller(answers, edges, SIZE)

    def _heights(self) -> NDArray:
        """Larger sizes may leave the frame, or one wild leaf would flatten the model's own steps."""
        sizes, bins = self.map.zones[: self.map.slider.chosen + 1], self.map.bins
        values = [zone.value for _, zones in sizes for zone in zones] + (bins.actual.tolist() if bins else [])
        return np.array(values)[:, list(maps.series(self.answers, _MOST_CLASS_LINES, INK))]

    def _y_ticks(self, y: Axis) -> Ticks:
        if not self.plane.crossed:
            return ticks(y, self.words)
        outer, inner = (
            [clipped(text, 56, SIZE, 1)[0] for _, text in ticks(axis, self.words)]
            for axis in self.plane.crossed
        )
        return list(enumerate(f"{major} · {minor}" for major in outer for minor in inner))

    def build(self) -> dict[str, Any]:
        frame, plane, words = self.frame, self.plane, self.words
        sides = [axis.column.name for axis in plane.crossed or plane.axes[1:]]
        y_name = " · ".join(map(words.heading, sides)) or words.name(self.answers.task.target.name)
        outlines = []
        for reach in self.map.reaches:
            inside = np.zeros(plane.n_cells, bool)
            inside[reach.cells] = True
            outlines.append(self._path(inside.reshape(plane.shape)))
        dots = self._dots() if self.y and self.dots else ""
        key = colour_key(self.answers, frame.across) if self.answers.by_class else Part()
        sizes = zip(self.map.slider.steps, self.map.zones, strict=True)
        return {
            "name": " × ".join(map(words.name, [self.x.column.name, *sides])),
            "width": frame.width,
            "height": round(frame.height + (key.height + 8 if key.marks else 0), 1),
            "plot": {
                "left": frame.left,
                "top": frame.top,
                "width": frame.across,
                "height": frame.up,
                "x": frame.x,
                "y": frame.y,
            },
            "axes": frame.axes(words.heading(self.x.column.name), y_name, grid=False)
            + markup(moved(key.marks, frame.left, frame.height + 6)),
            "overlay": self._dividers() + (f'<g class="dots">{dots}</g>' if dots else self._trend()),
            "paths": self._paths,
            "outlines": outlines,
            "sizes": [
                self._size(*zones) | {"note": self._note(step, zones[1], bool(dots))} for step, zones in sizes
            ],
        }

    def _path(self, inside: NDArray[np.bool_]) -> int:
        """The number of the path around some cells. Most recur from one size to the next."""
        key = np.packbits(inside).tobytes()
        if key not in self._numbers:
            self._numbers[key] = len(self._paths)
            loops = outline(inside, self.x.edges, self.y_edges, bool(self.plane.derived))
            self._paths.append("".join(self.frame.path(*loop.T) + "Z" for loop in loops))
        return self._numbers[key]

    def _size(self, numbers: NDArray, zones: tuple[Zone, ...]) -> dict[str, Any]:
        entries, fills = [], []
        for number, zone in enumerate(zones):
            path = self._path(numbers == number)
            fill = blend(PAPER, self.answers.colour(zone.value), 0.78 if self.y else 0.3)
            answer = self.answers.text(zone.value)
            if zone.others:
                answer = self.words.say("{answer}, on average over several leaves", answer=answer)
            entries.append([path, fill, answer, [zone.node, *zone.others]])
            fills.append(fill)
        if self.y:
            labels = self._labeller.labels(numbers, zones) if self.labelled else []
            marks = (mark for label in labels for mark in self._label(label, fills[label.zone]))
            return {"zones": entries, "over": markup(marks)}
        values = np.array([zone.value for zone in zones])[numbers[0]]
        return {"zones": entries, "over": self.steps(self.x, values)}

    def _label(self, label: ZoneLabel, fill: str) -> list[Mark]:
        (x, y), half = label.place, text_width(label.text, SIZE, True) / 2
        if label.anchor is None:
            box = Box(x - half + 4, -y - 6, 2 * half - 8, SIZE, fill)
            return [box, Text(x, 4 - y, label.text, SIZE, ink_on(fill), True)]
        to_x, to_y = label.anchor
        return [
            Line(((x, -y), (to_x, -to_y)), INK, 1),
            Box(to_x - 1.5, -to_y - 1.5, 3, 3, INK, radius=1.5),
            Box(x - half - 1, -y - 8, 2 * half + 2, SIZE + 4, fill, INK, 4),
            Text(x, 4 - y, label.text, SIZE, ink_on(fill), True),
        ]

    def steps(self, axis: Axis, values: NDArray, most: int = _MOST_CLASS_LINES) -> str:
        """The lines of a staircase. `values` are by cell and output."""
        return "".join(
            line(self.frame.path(*maps.step_line(axis, values[:, output])), colour, 2.4)
            for output, colour in maps.series(self.answers, most, INK).items()
        )

    def _dividers(self) -> str:
        frame = self.frame
        paths = []
        if self.x.has_missing and not self.x.banded:
            paths.append(frame.path([self.x.limits[1]] * 2, frame.y))
        if self.y and self.y.has_missing and not self.y.banded:
            paths.append(frame.path(frame.x, [self.y.limits[1]] * 2))
        return "".join(line(path, MUTED, 1, dashed=True) for path in paths)

    def _dots(self) -> str:
        frame, plane, places = self.frame, self.plane, self.map.places
        if self.dots == "rows":
            drawn = np.random.default_rng(0).permutation(places.shape[1])[:MOST_DOTS]
            (x, y), radii = maps.spread(plane.axes, places[:, drawn]), np.full(len(drawn), 1.6)
        else:
            most = _MOST_DOTS_ACROSS // 2 if any(axis.banded for axis in plane.axes) else _MOST_DOTS_ACROSS
            bins = plane.coarse(int(np.clip(np.sqrt(places.shape[1]) / 3, 6, most)))
            rows = np.bincount(bins.cells_at(places), minlength=bins.n_cells)
            kept = rows >= FEWEST_ROWS
            x, y = (grid.ravel()[kept] for grid in np.meshgrid(*(axis.middles for axis in bins.axes)))
            largest = min(0.62 * min(frame.across, frame.up) / max(bins.shape), 9)
            radii = largest * np.sqrt(np.minimum(rows[kept] / np.quantile([*rows[kept], 1], 0.97), 1))
        return "".join(map(dot, frame.at_x(x), frame.at_y(y), radii))

    def _trend(self) -> str:
        frame, bins = self.frame, self.map.bins
        parts = []
        if (ends := self.map.line) is not None:
            # Only as much of the line as lies within the frame.
            x = np.linspace(*self.x.limits, 200)
            y = np.interp(x, self.x.limits, ends)
            kept = np.flatnonzero((y >= frame.y[0]) & (y <= frame.y[1]))
            if len(kept):
                parts.append(line(frame.path(x[kept[[0, -1]]], y[kept[[0, -1]]]), ACCENT, 1.5, dashed=True))
        if bins:
            for output, colour in maps.series(self.answers, _MOST_CLASS_LINES, MUTED).items():
                places = zip(frame.at_x(bins.place), frame.at_y(bins.actual[:, output]), strict=True)
                parts += [dot(x, y, 2.6, colour) for x, y in places]
        return "".join(parts)

    def _note(self, step: SliderStep, zones: tuple[Zone, ...], has_dots: bool) -> str:
        plane, words, slider = self.plane, self.words, self.map.slider
        notes = []
        if self.answers.provenance != "observed":
            notes.append(words.say("The figures are the tree's estimates."))
        if self.map.bins:
            notes.append(words.say("The steps are the tree's answer, and the dots are the rows' averages."))
        if self.map.line:
            notes.append(words.say("The dashes are a straight line."))
        if has_dots:
            binned = words.say("Larger dots hold more rows, and none fewer than {count}.", count=FEWEST_ROWS)
            notes.append(binned if self.dots == "bins" else words.say("Each dot is a row."))
        asked = [slider.shown.tree.column[node] for node in slider.order if step.leaves[node] > 1]
        schema = slider.shown.schema
        names = list(dict.fromkeys(schema.names[at] for position in asked for at in schema.sources(position)))
        derived = [name for name in names if name in plane.derived]
        averaged = [name for name in names if name not in plane.known]
        notes += maps.column_notes(derived, (), averaged, words)
        notes += maps.average_notes(zones, self.answers) if self.y and self.labelled else []
        return " ".join(notes + maps.band_notes([self.x, *(plane.crossed or plane.axes[1:])], words))
