"""Where each part of a tree's picture goes: the one layout behind the SVG, Matplotlib and the browser.

A tree is drawn from the top down if its words have room that way, and otherwise from left to right. It is
never shrunk to fit.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from bocage.study.describe.description import Description, ShownNode
from bocage.views.drawing.colour_scale import ColourScale, answers_for
from bocage.views.drawing.leaves import drawer_for
from bocage.views.drawing.left_to_right import LeftToRight
from bocage.views.drawing.legend import colour_key
from bocage.views.drawing.nodes import drawn_nodes
from bocage.views.drawing.palette import MUTED
from bocage.views.drawing.shapes import TEXT, Part, Shape, Text, moved, wrapped
from bocage.views.drawing.top_down import TopDown
from bocage.views.language.phrases import rule_phrase
from bocage.views.language.score_names import edit_lines
from bocage.views.language.wording import Wording

#: The room that an A4 or Letter page has between margins of 15 mm, in pixels.
PAGE_WIDTH = 680
_MARGIN = 6
_LEAST_WIDTH = 440


class Layout:
    """A described tree, ready to be drawn either way. `nodes` are in the description's order."""

    def __init__(
        self, tree: Description, answers: ColourScale | None = None, segments: Mapping[int, int] | None = None
    ) -> None:
        self.tree = tree
        self.words = Wording(tree.style)
        self.answers = answers or answers_for(tree)
        self.nodes = drawn_nodes(tree, self.answers)
        self.leaves = drawer_for(tree, self.answers)
        self.leaves.segments = segments or {}

    def arranged(self, room: float) -> TopDown | LeftToRight:
        top_down = TopDown(self.nodes, self.leaves, room, sum(node.is_end for node in self.tree.nodes))
        return top_down if top_down.fits else LeftToRight(self.nodes, self.leaves, room)

    def picture(self) -> "Picture":
        """The whole tree, under its title and over its key."""
        tree = self.arranged(PAGE_WIDTH - 2 * _MARGIN)
        width = max(tree.width + 2 * _MARGIN, _LEAST_WIDTH)
        heading = self._heading(width - 2 * _MARGIN)
        key = colour_key(self.answers, width - 2 * _MARGIN)
        corner = (width - tree.width) / 2, _MARGIN + heading.height
        nodes = list(enumerate(self.nodes))
        branches = [tree.branch(at, node.parent) for at, node in nodes if node.parent is not None]
        behind = [*moved([*branches, *tree.heads], *corner), *moved(heading.marks, _MARGIN, _MARGIN)]
        bottom = corner[1] + tree.height + 16
        groups = [
            ShapeGroup("", behind),
            *(ShapeGroup(self.summary(one.shown), [*moved(tree.marks(at), *corner)]) for at, one in nodes),
            ShapeGroup("", [*moved(key.marks, _MARGIN, bottom)]),
        ]
        return Picture(width, bottom + key.height + _MARGIN, self.answers.title, groups)

    def summary(self, node: ShownNode) -> str:
        return self.words.say(
            "{rule}: {figures}",
            rule=rule_phrase(node.rule, self.words),
            figures=self.answers.summary(node.value, node.observed, node.rows),
        )

    def _heading(self, room: float) -> Part:
        words, root = self.words, self.tree.nodes[0]
        overall = {"answer": self.answers.text(root.observed or root.value), "rows": words.rows(root.rows)}
        note = {
            "observed": words.say(
                "Training figures. Overall: {answer}, {rows}. Branch width shows rows.", **overall
            ),
            "both": words.say(
                "Estimates, each with what was observed in training. Overall: {answer}, {rows}. "
                "Branch width shows rows.",
                **overall,
            ),
            "estimated": words.say("These are estimates, not counts of rows. Branch width shows rows."),
        }[self.answers.provenance]
        note = self.leaves.heading_note() or note
        if self.tree.extras.intervals:
            note += " " + words.say("In brackets: the 95% interval of what was observed.")
        if self.tree.breaches:
            names = words.both([words.name(breach.column) for breach in self.tree.breaches])
            note += " " + words.say("Edits break the monotonic constraint on {names}.", names=names)
        note = " ".join([note, *edit_lines(self.tree.edited_in_view, words)])
        titles, notes = wrapped(self.answers.title, room, 16, bold=True), wrapped(note, room, TEXT)
        top = 19 * len(titles) + 15
        marks = [Text(0, 15 + 19 * at, line, 16, bold=True, anchor="start") for at, line in enumerate(titles)]
        marks += [Text(0, top + 15 * at, line, TEXT, MUTED, anchor="start") for at, line in enumerate(notes)]
        return Part(tuple(marks), top + 2 + 15 * len(notes))


@dataclass(frozen=True)
class ShapeGroup:
    """Shapes that belong together, as those of one node do."""

    #: What pointing at the shapes says, if anything.
    title: str
    shapes: list[Shape]


@dataclass(frozen=True)
class Picture:
    """A finished drawing, for SVG or Matplotlib to paint."""

    width: float
    height: float
    title: str
    #: From the back to the front.
    groups: list[ShapeGroup]
