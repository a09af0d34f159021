"""A tree from left to right, with a row for each end: any number of leaves, on a page or a phone.

    ( all rows )                                                        rows
      ├─( sex is female )─┬─( pclass ≤ 2 )───────[ 93% ] ███████▌        250
      │                   └─( pclass ≥ 3 )───────[ 49% ] ████            216
      └─( sex is male )─┬─( age ≤ 9.5 )──────────[ 58% ] ████▌            43
                        └─( age > 9.5 )──────────[ 17% ] █▌              800

A split has its children beside it, the first on its own row, wherever there is room for that. Otherwise they
go under it, one indent further in. Labels wrap so that there is always room for the latter.
"""

import math
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from bocage.model.conditions import Condition
from bocage.views.drawing.leaves import LeafDrawer
from bocage.views.drawing.nodes import DrawnNode
from bocage.views.drawing.shapes import (
    SMALL,
    Branch,
    Mark,
    Part,
    Point,
    boxed,
    clipped,
    longest_word,
    moved,
    wrapped,
)
from bocage.views.language.phrases import MOST_LISTED, phrase


class RowSpacing(NamedTuple):
    """The lengths by which nodes are placed, here and in a page."""

    #: How far right of a split its children are: of its left edge if under it, of its right edge if beside.
    indent: float = 20
    beside: float = 32
    #: From where a branch turns down to its label, and the radius of its turns.
    elbow: float = 11
    radius: float = 8
    #: The height of the columns' heads, and that between two rows.
    head: float = 16
    gap: float = 3
    #: Kept free after a row's last label.
    clearance: float = 22


SPACING = RowSpacing()
_COLUMN_GAP, _PADDING = 9, 5
_NARROWEST_LABEL, _WIDEST_LABEL = 110, 380
#: The width of each end's chart, by the least room in which it has it.
_CHART_WIDTHS = {900: 120, 460: 60}
_LABEL_FILL = "#eef1f5"
_MOST_LINES, _MOST_NODES_AT_EASE = 8, 30


@dataclass(frozen=True)
class RowParts:
    """A node's label, about x = 0, and the figures that it has as an end."""

    label: Part
    cells: list[Part]


class LeftToRight:
    """As wide as `room`, unless the tree is too deep for it."""

    def __init__(self, nodes: list[DrawnNode], leaves: LeafDrawer, room: float) -> None:
        self.nodes, self._leaves = nodes, leaves
        columns = leaves.columns(next((width for least, width in _CHART_WIDTHS.items() if room >= least), 0))
        #: Where each column of figures starts, and the width of them all.
        *self.starts, edge = accumulate((column.width + _COLUMN_GAP for column in columns), initial=0.0)
        self.figures_width = edge - _COLUMN_GAP
        heads = zip((column.head.marks for column in columns), self.starts, strict=True)
        self.head = [mark for marks, start in heads for mark in moved(marks, start, 0)]
        room -= self.figures_width
        self.parts = [
            RowParts(self._label(at, room), [column.cells[at] for column in columns])
            for at in range(len(nodes))
        ]
        self._beside, needed = self._choose_sides(room)
        self._figures_x = needed
        self.width = needed + self.figures_width
        self.heads = moved(self.head, needed, 0)
        self._x, self._y, self.height = self._place()

    def _label(self, at: int, room: float) -> Part:
        words, condition = self._leaves.words, self.nodes[at].shown.condition
        room -= SPACING.indent * self.nodes[at].shown.depth + self._note(at).width + SPACING.clearance
        width = max(min(room, _WIDEST_LABEL) - 2 * _PADDING, _NARROWEST_LABEL)
        text = self._wording(condition, width) if condition else words.say("all rows")
        width = max(width, min(longest_word(text, SMALL), 1.5 * _NARROWEST_LABEL))
        return boxed(
            clipped(text, width, SMALL, _MOST_LINES), SMALL, _PADDING, None, fill=_LABEL_FILL, margin=1.5
        )

    def _wording(self, condition: Condition, width: float) -> str:
        """With as many levels as fit two lines, or one in a tree that would otherwise outgrow a page."""
        usual = 1 if len(self.nodes) > _MOST_NODES_AT_EASE else 2
        counts = range(MOST_LISTED, 1, -1) if condition.levels else [MOST_LISTED]
        texts = (phrase(condition, self._leaves.words, count) for count in counts)
        return min(texts, key=lambda text: max(len(wrapped(text, width, SMALL)), usual))

    def _note(self, at: int) -> Part:
        node = self.nodes[at]
        is_folded = not node.children and node.shown.n_leaves > 1
        return self._leaves.fold_note(node.shown.n_leaves) if is_folded else Part()

    def _choose_sides(self, room: float) -> tuple[set[int], float]:
        """The splits that have their children beside them, from the leaves up, and the whole width."""
        beside: set[int] = set()
        widths: dict[int, float] = {}
        for at, node in reversed(list(enumerate(self.nodes))):
            own = self.parts[at].label.width
            below = max((widths[child] for child in node.children), default=0)
            if not node.children:
                widths[at] = own + self._note(at).width + SPACING.clearance
            elif SPACING.indent * node.shown.depth + own + SPACING.beside + below <= room:
                beside.add(at)
                widths[at] = own + SPACING.beside + below
            else:
                widths[at] = max(own + SPACING.clearance, SPACING.indent + below)
        return beside, widths[0]

    def _place(self) -> tuple[list[float], list[float], float]:
        """Each node's left edge and middle, and the height of it all."""
        x, y = [0.0] * len(self.nodes), [0.0] * len(self.nodes)
        top, row = float(SPACING.head), list[int]()
        for at, node in enumerate(self.nodes):
            row.append(at)
            for child in node.children:
                x[child] = x[at] + (
                    self.parts[at].label.width + SPACING.beside if at in self._beside else SPACING.indent
                )
            if at not in self._beside:
                cells = [] if node.children else self.parts[at].cells
                height = max(part.height for part in [*cells, *(self.parts[one].label for one in row)])
                for one in row:
                    y[one] = top + height / 2
                top, row = top + height + SPACING.gap, []
        return x, y, top - SPACING.gap

    def marks(self, at: int) -> list[Mark]:
        own, note, x = self.parts[at], self._note(at), self._x[at]
        placed = [(own.label, x + own.label.width / 2)]
        if not self.nodes[at].children:
            placed.append((note, x + own.label.width + 8 + note.width / 2))
            placed += zip(own.cells, (self._figures_x + start for start in self.starts), strict=True)
        return [mark for part, to in placed for mark in moved(part.marks, to, self._y[at] - part.height / 2)]

    def branch(self, at: int, parent: int) -> Branch:
        node, x, y = self.nodes[at], self._x[at], self._y[at]
        end = (x + SPACING.elbow if node.children else self._figures_x), y
        turn, level = x - SPACING.elbow - node.offset, self._y[parent] + node.offset
        start = x - SPACING.beside - SPACING.elbow, level
        if parent not in self._beside:
            steps = _rounded([(turn, self._y[parent]), (turn, y), end])
        elif y == self._y[parent]:
            steps = [(start,), ((x - SPACING.elbow, level), (x - SPACING.elbow, y), (x, y)), (end,)]
        else:
            steps = _rounded([start, (turn, level), (turn, y), end])
        return Branch(tuple(steps), node.thickness, node.colour)


def _rounded(points: list[Point]) -> list[tuple[Point, ...]]:
    """The steps along level and upright lines, with their corners cut."""

    def towards(corner: Point, other: Point) -> Point:
        share = SPACING.radius / math.dist(corner, other)
        return corner[0] + share * (other[0] - corner[0]), corner[1] + share * (other[1] - corner[1])

    steps: list[tuple[Point, ...]] = [(points[0],)]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        steps += [(towards(corner, before),), (corner, towards(corner, after))]
    return [*steps, (points[-1],)]
