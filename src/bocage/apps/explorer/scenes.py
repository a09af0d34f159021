"""The shared tree and map, with what the explorer adds to them: rows and a forest's vote."""

from dataclasses import replace
from typing import Any

from bocage.apps.explorer.live_tree import N_TREES, LiveTree
from bocage.apps.explorer.presets import Preset
from bocage.apps.explorer.vote import shades, vote_cells, vote_scene
from bocage.apps.web.frame import ChartAxes, dot, padded
from bocage.apps.web.map import MOST_DOTS, MapScene
from bocage.apps.web.maps import TreeMap
from bocage.apps.web.size_slider import SizeSlider
from bocage.apps.web.tree import tree_layout
from bocage.study.describe.description import describe_tree
from bocage.views.drawing.colour_scale import ColourScale, Value
from bocage.views.drawing.layout import Layout
from bocage.views.drawing.maps import outcome_colour, spread
from bocage.views.drawing.palette import INK, MAIN, PAPER, blend
from bocage.views.language.wording import Wording

RED = "#cf3b3b"
#: Zones are this much paler under rows of their own colours.
_UNDER_DOTS = 0.45
_MOST_PLAIN_DOTS = 150


class TwoColourScale(ColourScale):
    """Blue against red: a leaf takes the colour of its majority, the deeper the purer."""

    def figure(self, value: Value) -> str:
        return self.number(max(value))

    def number(self, number: float) -> str:
        return self.words.percent(number, 0)

    def text(self, value: Value) -> str:
        return f"{self.answer_name(value)} ({self.figure(value)})"

    def colour(self, value: Value) -> str:
        return blend(PAPER, RED if value[1] > value[0] else MAIN, 0.05 + 0.33 * abs(value[1] - value[0]))

    @property
    def title(self) -> str:
        return self._marked(self.words.say("Likeliest {target}", target=self.target.name))


def layout_of(slider: SizeSlider, words: Wording, preset: Preset | None) -> Layout:
    if preset is None or not preset.target.classes:
        return tree_layout(slider, words.style)
    values = slider.shown.tree.value
    description = describe_tree(slider.shown, None, words.style)
    answers = TwoColourScale(description.task, values[0].tolist(), values, words, 1.0, description.provenance)
    return Layout(description, answers)


def map_scene(
    live: LiveTree, tree_map: TreeMap, answers: ColourScale, width: float, preset: Preset | None
) -> dict[str, Any]:
    """A preset's points are drawn by the browser, which lets them be moved."""
    data, words, plane = live.data, answers.words, tree_map.plane
    has_dots = preset is None and data.n_rows <= MOST_DOTS and bool(plane.y or not answers.classes)
    if has_rows := bool(preset or has_dots):
        heights = (preset.y.low, preset.y.high) if preset else padded(data.y)
        tree_map = replace(tree_map, bins=None)
        built = MapScene(tree_map, answers, width, dots=None, heights=heights, labelled=False)
    else:
        built = MapScene(tree_map, answers, width, labelled=not live.forest)
    scene = built.build()
    size = scene["sizes"][0]
    notes = [size["note"]]
    if live.forest:
        cells, values = vote_cells(live, tree_map, asked=preset is not None)
        if cells.y is None:
            vote = built.steps(cells.x, values, most=values.shape[1])
        else:
            vote = shades(cells, values, built.frame, answers, 0.78 * (_UNDER_DOTS if has_dots else 1))
        scene["vote"] = vote_scene(cells, values, answers)
        scene["overlay"] = vote + scene["overlay"]
        size["over"] = size["over"] and f'<g opacity="0.25">{size["over"]}</g>'
        notes = [
            words.say("The map shows the vote of {count} trees, each grown on a resample.", count=N_TREES),
            words.say("It is averaged over the rows in each cell.") if preset is None else "",
            words.say("The dashes are a straight line.") if preset and tree_map.line else "",
        ]
    elif (shown := tree_map.slider.shown.tree.n_leaves) < live.model.tree.n_leaves:
        notes.append(words.say("The map shows {count} of the tree's questions.", count=shown - 1))
    if has_dots:
        for zone in size["zones"] if plane.y else ():
            zone[1] = blend(PAPER, zone[1], _UNDER_DOTS)
        size["over"] += _rows(live, tree_map, built.frame, answers)
        notes.append(words.say("Each dot is a row."))
    if has_rows and answers.classes:
        notes.append(words.say("A ring marks a misclassified point."))
    if live.counts is not None and not live.forest:
        if has_rows:
            notes.append(words.say("Faded points were left out of this resample."))
        notes.append(words.say("Thin lines are the cuts of earlier resamples."))
    size["note"] = " ".join(filter(None, notes))
    return scene


def _rows(live: LiveTree, tree_map: TreeMap, frame: ChartAxes, answers: ColourScale) -> str:
    plane, outcomes = tree_map.plane, live.data.y[tree_map.rows]
    places = spread(plane.axes, tree_map.places)
    x, y = frame.at_x(places[0]), frame.at_y(places[1] if plane.y else outcomes)
    radius = 4.5 if live.data.n_rows <= _MOST_PLAIN_DOTS else 2.3
    wrong, faded = live.wrong[tree_map.rows], live.left_out[tree_map.rows]
    groups: dict[str, list[str]] = {"rows": [], "rows faded": [], "rings": []}
    for row, outcome in enumerate(outcomes):
        colour = outcome_colour(answers, outcome) if plane.y else INK
        groups["rows faded" if faded[row] else "rows"].append(dot(x[row], y[row], radius, colour))
        if wrong[row] and not faded[row]:
            groups["rings"].append(dot(x[row], y[row], 1.65 * radius))
    return "".join(f'<g class="{name}">{"".join(dots)}</g>' for name, dots in groups.items())
