"""A tree from the top down, which suits one of few leaves.

               ( sex )                 question: the column that a split asks about
           ┌──────┴─────────┐
       is female         is male       label: the rest of the condition
           │             ( age )
           │           ┌────┴────┐
           │         ≤ 9.5     > 9.5
        [ 73% ]     [ 58% ]   [ 17% ]  card: the answer of an end, which is a leaf or a folded branch

Every end owns a vertical strip one slot wide, and a split stands midway between its children, so it is at
least a slot from the sides of its own strips. An end's text wraps to one slot and a split's to two: nothing
can overlap. No height depends on what is folded, so a page folds a branch just by closing up its strips.
"""

from dataclasses import dataclass, replace

from bocage.views.drawing.leaves import LeafDrawer
from bocage.views.drawing.nodes import DrawnNode
from bocage.views.drawing.palette import MUTED
from bocage.views.drawing.shapes import TEXT, Branch, Mark, Part, boxed, longest_word, moved, wrapped
from bocage.views.language.phrases import phrase
from bocage.views.language.wording import Wording

#: From a question down to the labels of its branches.
FORK = 34
#: A tree that is any higher no longer fits a screen.
MOST_HEIGHT = 620
_NARROWEST_SLOT, _WIDEST_SLOT = 82, 132
_GAP = 6
_MOST_LINES = 4


@dataclass
class Strip:
    """A node's marks, about x = 0, and their heights in the picture."""

    card: Part
    #: The label when the node is an end, and when it is a split.
    end_label: Part
    label: Part
    question: Part
    #: As an end, it has no room for its words.
    cramped: bool
    #: The tops of the label and of the question, and the highest that the card can be.
    top: float = 0
    y: float = 0
    floor: float = 0


class TopDown:
    """With slots as wide as `room` allows for `n_ends`."""

    def __init__(self, nodes: list[DrawnNode], leaves: LeafDrawer, room: float, n_ends: int) -> None:
        self.nodes, self._leaves = nodes, leaves
        self.slot = max(min(room // n_ends, _WIDEST_SLOT), _NARROWEST_SLOT, leaves.narrowest_card() + _GAP)
        asked = {node.shown.condition.column.name: "" for node in nodes if node.shown.condition}
        self._nameless = Wording(replace(leaves.tree.style, names=asked))
        self.parts = [self._measure(node) for node in nodes]
        self._stack()
        self._x = self._spread()
        ends = [at for at, node in enumerate(nodes) if not node.children]
        self._line = max(self.parts[end].floor for end in ends)
        self.width = len(ends) * self.slot
        self.height = self._line + max(self.parts[end].card.height + self._note(end).height for end in ends)
        is_cramped = any(self.parts[end].cramped for end in ends)
        self.fits = self.width <= room and self.height <= MOST_HEIGHT and not is_cramped
        self.heads: list[Mark] = []

    def _measure(self, node: DrawnNode) -> Strip:
        shown, answers, width = node.shown, self._leaves.answers, self.slot - _GAP
        text = phrase(shown.condition, self._nameless).strip() if shown.condition else ""
        lines = wrapped(text, width, TEXT)
        name = answers.answer_name(shown.value) if answers.by_class or answers.names_answer else ""
        longest = max(longest_word(text, TEXT), longest_word(name, TEXT, bold=True) + 4)
        label = question = Part()
        if node.children and (asked := self.nodes[node.children[0]].shown.condition):
            label = _label(wrapped(text, width + self.slot, TEXT))
            column = wrapped(answers.words.name(asked.column), width + self.slot - 14, TEXT, bold=True)
            question = boxed(column, TEXT, 7, MUTED, bold=True, margin=4)
        is_cramped = len(lines) > _MOST_LINES or longest > width
        return Strip(self._leaves.card(shown, width), _label(lines), label, question, is_cramped)

    def _stack(self) -> None:
        for node, own in zip(self.nodes, self.parts, strict=True):
            below = [self.parts[child] for child in node.children]
            for child in below:
                child.top = own.y + own.question.height + FORK
                child.y = child.top + max(one.label.height for one in below) + 5
                child.floor = child.top + child.end_label.height + 8

    def _spread(self) -> dict[int, float]:
        ends = (at for at, node in enumerate(self.nodes) if not node.children)
        x = {end: (strip + 0.5) * self.slot for strip, end in enumerate(ends)}
        for at, node in reversed(list(enumerate(self.nodes))):
            if node.children:
                x[at] = sum(x[child] for child in node.children) / 2
        return x

    def _note(self, at: int) -> Part:
        n_leaves = self.nodes[at].shown.n_leaves
        return self._leaves.fold_note(n_leaves) if n_leaves > 1 else Part()

    def marks(self, at: int) -> list[Mark]:
        own, x = self.parts[at], self._x[at]
        if self.nodes[at].children:
            return moved(own.label.marks, x, own.top) + moved(own.question.marks, x, own.y)
        note = moved(self._note(at).marks, x, self._line + own.card.height)
        return moved(own.end_label.marks, x, own.top) + moved(own.card.marks, x, self._line) + note

    def branch(self, at: int, parent: int) -> Branch:
        node, own, x = self.nodes[at], self.parts[at], self._x[at]
        start, middle = self._x[parent] + node.offset, own.top - FORK / 2
        curve = (start, middle), (x, middle), (x, own.top)
        end = (x, own.y if node.children else self._line)
        return Branch((((start, own.top - FORK),), curve, (end,)), node.thickness, node.colour)


def _label(lines: list[str]) -> Part:
    return boxed(lines, TEXT, 2, None) if any(lines) else Part()
