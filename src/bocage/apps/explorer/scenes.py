"""The shared tree and map, with what the explorer adds to them: rows, a forest's vote and a cut to drag."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.apps.explorer.live_map import MOST_DOTS, LiveMap, Vote
from bocage.apps.explorer.live_tree import N_TREES, LiveTree
from bocage.apps.explorer.presets import Preset
from bocage.apps.web.frame import ChartAxes, dot, line, padded
from bocage.apps.web.map import MapScene
from bocage.apps.web.size_slider import SizeSlider
from bocage.apps.web.tree import lay_out
from bocage.model.conditions import Condition
from bocage.study.describe.description import describe_tree
from bocage.views.drawing.colour_scale import ColourScale, Value
from bocage.views.drawing.layout import NARROWEST_SLOT, Layout
from bocage.views.drawing.palette import INK, MAIN, PAPER, blend, class_colour
from bocage.views.language.wording import Wording

RED = "#cf3b3b"
_SHADES = 24
#: Zones are this much paler under rows of their own colours.
_UNDER_DOTS = 0.45
_MOST_PLAIN_DOTS = 150


class Colours(ColourScale):
    """Blue against red: a leaf takes the colour of its majority, the deeper the purer."""

    def figure(self, value: Value) -> str:
        return self.number(max(value))

    def number(self, number: float) -> str:
        return self.words.percent(number, 0)

    def text(self, value: Value) -> str:
        return f"{self.likeliest(value)} ({self.figure(value)})"

    def colour(self, value: Value) -> str:
        return blend(PAPER, RED if value[1] > value[0] else MAIN, 0.05 + 0.33 * abs(value[1] - value[0]))

    @property
    def title(self) -> str:
        return self.words.say("Likeliest {target}", target=self.target.name)


def layout_of(slider: SizeSlider, words: Wording, preset: Preset | None) -> Layout:
    if preset is None or not preset.classifies:
        return lay_out(slider, words.style)
    values = slider.shown.tree.value
    description = describe_tree(slider.shown, None, words.style)
    return Layout(description, NARROWEST_SLOT, Colours(description.task, values[0].tolist(), values, words))


def map_of(
    trial: LiveTree, chart: LiveMap, answers: ColourScale, width: float, preset: Preset | None
) -> dict[str, Any]:
    data, words, plane = trial.data, answers.words, chart.sheet.plane
    has_dots = preset is None and data.n_rows <= MOST_DOTS and bool(plane.y or not answers.classes)
    span = (preset.y.low, preset.y.high) if preset else None
    if has_dots:
        span = padded(data.y)
        chart = replace(chart, sheet=replace(chart.sheet, bins=None))
    built = MapScene(chart.slider, chart.sheet, answers, width, span, not (preset or has_dots or chart.vote))
    scene = built.build()
    frame = built.frame
    size = scene["sizes"][0]
    notes = [] if preset else [size["note"]]
    if chart.vote:
        scene["overlay"] = (
            _vote(chart.vote, frame, answers, 0.78 * (_UNDER_DOTS if has_dots else 1)) + scene["overlay"]
        )
        size["over"] = size["over"] and f'<g opacity="0.25">{size["over"]}</g>'
        vote = words.say("The map shows the vote of {count} trees, each grown on a resample.", count=N_TREES)
        notes = [vote, "" if preset else words.say("It is averaged over the rows in each cell.")]
    elif (shown := chart.slider.shown.tree.n_leaves) < trial.model.tree.n_leaves:
        notes.append(words.say("Only the {count} most useful questions are drawn.", count=shown - 1))
    if has_dots:
        for zone in size["zones"] if plane.y else ():
            zone[1] = blend(PAPER, zone[1], _UNDER_DOTS)
        size["over"] += _rows(trial, chart, frame, answers)
        notes.append(words.say("Each dot is a row."))
    if preset and not preset.classifies:
        notes.append(words.say("The dashes are a straight line."))
    if answers.classes and (preset or has_dots):
        notes.append(words.say("A ring marks a misclassified point."))
    if trial.counts is not None and not trial.forest:
        if preset or has_dots:
            notes.append(words.say("Faded points were left out of this resample."))
        notes.append(words.say("Thin lines are the cuts of earlier resamples."))
    size["note"] = " ".join(filter(None, notes))
    return scene


def left_out(trial: LiveTree) -> NDArray[np.bool_]:
    return np.zeros(trial.data.n_rows, bool) if trial.forest or trial.counts is None else trial.counts == 0


def _rows(trial: LiveTree, chart: LiveMap, frame: ChartAxes, answers: ColourScale) -> str:
    data, plane = trial.data, chart.sheet.plane
    x = chart.places[0]
    y = chart.places[1] if plane.y else data.y
    spread = np.random.default_rng(0).uniform(-0.4, 0.4, (2, data.n_rows))
    for offsets, axis, places in zip(spread, (plane.x, plane.y), (x, y), strict=True):
        if axis and not axis.banded:
            offsets *= np.where(places > axis.limits[1], axis.edges[-1] - axis.limits[1], 0.0)
    x = frame.at_x(x + spread[0])
    y = frame.at_y(y + spread[1] if plane.y else y)
    radius = 4.5 if data.n_rows <= _MOST_PLAIN_DOTS else 2.3
    wrong = trial.wrong
    faded = left_out(trial)
    groups: dict[str, list[str]] = {"rows": [], "rows faded": [], "rings": []}
    for row in np.flatnonzero(np.isfinite(x + y)).tolist():
        outcome = data.y[row]
        if answers.classes:
            colour = class_colour(int(outcome))
        else:
            colour = answers.colour([outcome]) if plane.y else INK
        groups["rows faded" if faded[row] else "rows"].append(dot(x[row], y[row], radius, colour))
        if wrong[row] and not faded[row]:
            groups["rings"].append(dot(x[row], y[row], 1.65 * radius))
    return "".join(f'<g class="{name}">{"".join(dots)}</g>' for name, dots in groups.items())


def _vote(vote: Vote, frame: ChartAxes, answers: ColourScale, depth: float) -> str:
    """Over two axes, one path per shade, made of the runs of cells that have it. Over one, steps."""
    values = vote.values
    if vote.y_edges is None:
        outputs = range(values.shape[2]) if answers.by_class else [-1]
        x = np.repeat(vote.x_edges, 2)[1:-1]
        return "".join(
            line(frame.path(x, np.repeat(values[0, :, at], 2)), class_colour(at) if at >= 0 else INK, 2.4)
            for at in outputs
        )
    height = values.max(axis=2) if answers.by_class else values[:, :, -1]
    share = (height - np.nanmin(height)) / (np.nanmax(height) - np.nanmin(height) or 1.0)
    shades = np.nan_to_num(np.round(share * _SHADES), nan=-1) + 2 * _SHADES * values.argmax(axis=2)
    rows, starts = np.nonzero(np.diff(shades, axis=1, prepend=np.inf))
    ends = np.append(starts[1:], 0)
    xs, ys = frame.at_x(vote.x_edges).round(1).tolist(), frame.at_y(vote.y_edges).round(1).tolist()
    fills = {-1.0: PAPER}
    runs: dict[str, list[str]] = {}
    for row, start, end, shade in zip(
        *(one.tolist() for one in (rows, starts, ends, shades[rows, starts])), strict=True
    ):
        if shade not in fills:
            fills[shade] = blend(PAPER, answers.colour(values[row, start].tolist()), depth)
        path = f"M{xs[start]} {ys[row]}H{xs[end or -1]}V{ys[row + 1]}H{xs[start]}Z"
        runs.setdefault(fills[shade], []).append(path)
    paths = "".join(f'<path fill="{fill}" d="{"".join(parts)}"/>' for fill, parts in runs.items())
    return f'<g class="vote" shape-rendering="crispEdges">{paths}</g>'


def cut_of(chart: LiveMap, node: int, left: Condition) -> dict[str, Any] | None:
    """Where a node's threshold lies on the map, in the axes' units: along which, and from where to where."""
    plane, cells = chart.sheet.plane, chart.sheet.reaches[node].cells
    rows, columns = np.divmod(cells, plane.shape[1])
    for name, axis, other, across in (("x", plane.x, plane.y, rows), ("y", plane.y, plane.x, columns)):
        if axis and not axis.banded and axis.column.name == left.column.name and len(cells):
            ends = other and other.edges[[across.min(), across.max() + 1]].tolist()
            return {"axis": name, "ends": ends}
    return None
