"""Where each part of a tree's picture goes: the one layout behind the SVG, Matplotlib and the browser.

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

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bocage.data.schema import Column
from bocage.model.conditions import Condition
from bocage.study.describe.description import Description, ShownNode
from bocage.task.task import Task
from bocage.views.drawing.colour_scale import ColourScale, answers_for, output_colour
from bocage.views.drawing.legend import colour_key
from bocage.views.drawing.palette import FAINT, INK, MUTED, PAPER, blend, ink_on
from bocage.views.drawing.shapes import (
    Box,
    Branch,
    Mark,
    Part,
    Shape,
    Text,
    clipped,
    moved,
    text_width,
    wrapped,
)
from bocage.views.language.phrases import MOST_LISTED, phrase, rule_phrase
from bocage.views.language.wording import Wording

WIDTH = 1200
MARGIN = 8
#: From a question down to the labels of its branches.
FORK = 34
NARROWEST_SLOT, _WIDEST_SLOT = 74, 128
_GAP = 6
_THICKEST, _THINNEST = 20, 1.5
_LABEL, _QUESTION, _FIGURE, _SMALL = 12, 12.5, 15, 11
_LINE = 14
_LEAST_WIDTH = 440


@dataclass
class Placed:
    """A node with its marks and its place in the picture."""

    shown: ShownNode
    #: Indices into `Layout.nodes`.
    parent: int | None
    children: list[int]
    thickness: float
    colour: str
    card: Part
    #: The label when the node is an end, and when it is a split.
    end_label: Part
    label: Part
    question: Part
    #: How far from its parent's middle the branch starts, so that two branches share their parent's width.
    offset: float = 0
    x: float = 0
    #: The tops of the label and of the question.
    top: float = 0
    y: float = 0

    @property
    def floor(self) -> float:
        """The highest that its card can be."""
        return self.top + self.end_label.height + (0 if self.parent is None else 8)


class Layout:
    """`nodes` are in the description's order. `slot` is by default what fills `WIDTH`."""

    def __init__(
        self, tree: Description, slot: float | None = None, answers: ColourScale | None = None
    ) -> None:
        self.tree = tree
        self.words = Wording(tree.style)
        self.answers = answers or answers_for(tree)
        n_ends = sum(node.is_end for node in tree.nodes)
        wanted = slot or min((WIDTH - 2 * MARGIN) // n_ends, _WIDEST_SLOT)
        figures = (text_width(self.answers.figure(node.value), _LABEL, True) for node in tree.nodes)
        ends = (node for node in tree.nodes if node.is_end and any(tree.extras))
        notes = (text_width(note, _SMALL) for end in ends for note in self.answers.extra_notes(end, True))
        self.slot = max(wanted, NARROWEST_SLOT, max(*figures, *notes, 0) + 2 * _GAP)
        self._nameless = Wording(replace(tree.style, names=_asked_columns(tree)))
        self.nodes = self._measure()
        self._place()

    def _measure(self) -> list[Placed]:
        nodes: list[Placed] = []
        path: list[int] = []
        shown, root = self.tree.nodes, self.tree.nodes[0]
        for index, node in enumerate(shown):
            del path[node.depth :]
            asked = None if node.is_end else shown[index + 1].condition
            nodes.append(
                Placed(
                    node,
                    parent=path[-1] if path else None,
                    children=[],
                    thickness=max(_THICKEST * node.rows / max(root.rows, 1), _THINNEST),
                    colour=blend(self.answers.colour(node.value), FAINT, 0.4),
                    card=self._card(node),
                    end_label=self._label(node.condition, self.slot, 4),
                    label=self._label(node.condition, 2 * self.slot, 2) if asked else Part(),
                    question=self._question(asked.column) if asked else Part(),
                )
            )
            if path:
                nodes[path[-1]].children.append(index)
            path.append(index)
        return nodes

    def _place(self) -> None:
        for node in self.nodes:
            if node.children:
                left, right = (self.nodes[child] for child in node.children)
                left.offset = -right.thickness / 2
                right.offset = left.thickness / 2
                left.top = right.top = node.y + node.question.height + FORK
                left.y = right.y = left.top + max(left.label.height, right.label.height) + 5
        for strip, end in enumerate(node for node in self.nodes if not node.children):
            end.x = (strip + 0.5) * self.slot
        for node in reversed(self.nodes):
            if node.children:
                node.x = sum(self.nodes[child].x for child in node.children) / 2

    def _label(self, condition: Condition | None, room: float, most_lines: int) -> Part:
        if condition is None:
            return Part()
        width = room - _GAP
        for most_listed in range(MOST_LISTED, 1, -1):
            text = phrase(condition, self._nameless, most_listed).strip()
            if len(wrapped(text, width, _LABEL)) <= most_lines:
                break
        lines = clipped(text, width, _LABEL, most_lines + 1)
        texts = [Text(0, 12.5 + _LINE * at, line, _LABEL) for at, line in enumerate(lines)]
        return _boxed(texts, 2, _LINE * len(lines) + 3, None, 4)

    def _question(self, column: Column) -> Part:
        lines = clipped(self.words.name(column), 2 * self.slot - _GAP - 14, _QUESTION, 3, bold=True)
        texts = [Text(0, 16 + _LINE * at, line, _QUESTION, bold=True) for at, line in enumerate(lines)]
        return _boxed(texts, 7, _LINE * len(lines) + 9, MUTED, 11)

    def _card(self, node: ShownNode) -> Part:
        answers = self.answers
        words = self.words
        width = self.slot - _GAP
        fill = answers.colour(node.value)
        figure = answers.figure(node.value)
        lines = [(figure, min(_FIGURE, (width - _GAP) / text_width(figure, 1, True)), True)]
        if answers.by_class:
            name = clipped(answers.answer_name(node.value), width - 4, _LABEL, 2, bold=True)
            lines = [*((line, _LABEL, True) for line in name), (figure, _LABEL, False)]
        notes = answers.extra_notes(node, self.tree.extras.leaf_numbers)
        if answers.provenance == "both" and node.observed:
            observed = answers.observed_figure(node.value, node.observed)
            notes.insert(0, words.say("obs. {value}", value=observed))
        lines += [(line, _SMALL, False) for note in notes for line in wrapped(note, width - 2, _SMALL)]
        texts = [
            Text(0, 20 + 15 * at, line, size, ink_on(fill), bold)
            for at, (line, size, bold) in enumerate(lines)
        ]
        height = 15.0 * len(lines) + 13
        marks: list[Mark] = [Box(-width / 2, 0, width, height, fill, blend(fill, INK, 0.18), 6), *texts]
        if answers.by_class:
            marks += _share_bar(answers.task, node.value, width, height + 3)
            height += 9
            for label, share in answers.other_shares(node.value):
                named = clipped(label, width - text_width(f" {share}", _SMALL), _SMALL, 1)[0]
                height += _LINE
                marks.append(Text(0, height, f"{named} {share}", _SMALL, MUTED))
            height += 3
        elif answers.names_answer:
            answer = clipped("→\xa0" + answers.answer_name(node.value), width, _SMALL, 1)[0]
            marks.append(Text(0, height + 13, answer, _SMALL, MUTED))
            height += 16
        return Part(tuple(marks), height)

    def fold_note(self, n_leaves: int) -> Part:
        """What goes under the card of a folded branch."""
        text = self.words.leaves(n_leaves)
        lines = wrapped(text, self.slot - _GAP - 6, _SMALL)
        texts = [Text(0, 12 + _LINE * at, line, _SMALL, MUTED) for at, line in enumerate(lines)]
        part = _boxed(texts, 3, _LINE * len(lines) + 3, FAINT, 8)
        return Part(tuple(moved(part.marks, 0, 3)), part.height + 3)

    def picture(self) -> "Picture":
        """The whole tree, under its title and over its key."""
        ends = [node for node in self.nodes if not node.children]
        width = max(len(ends) * self.slot + 2 * MARGIN, _LEAST_WIDTH)
        heading = self._heading(width - 2 * MARGIN)
        key = colour_key(self.answers, width - 2 * MARGIN)
        left = (width - len(ends) * self.slot) / 2
        top = MARGIN + heading.height
        line = top + max(end.floor for end in ends)
        groups = [ShapeGroup("", [*self._branches(left, top, line), *moved(heading.marks, MARGIN, MARGIN)])]
        bottom = line
        for node in self.nodes:
            x = left + node.x
            if node.children:
                marks = moved(node.label.marks, x, top + node.top) + moved(
                    node.question.marks, x, top + node.y
                )
            else:
                note = self.fold_note(node.shown.n_leaves) if node.shown.n_leaves > 1 else Part()
                marks = moved(node.end_label.marks, x, top + node.top) + moved(node.card.marks, x, line)
                marks += moved(note.marks, x, line + node.card.height)
                bottom = max(bottom, line + node.card.height + note.height)
            groups.append(ShapeGroup(self.summary(node.shown), list(marks)))
        groups.append(ShapeGroup("", list(moved(key.marks, MARGIN, bottom + 16))))
        return Picture(width, bottom + 16 + key.height + MARGIN, self.answers.title, groups)

    def summary(self, node: ShownNode) -> str:
        return self.words.say(
            "{rule}: {figures}",
            rule=rule_phrase(node.rule, self.words),
            figures=self.answers.summary(node.value, node.observed, node.rows),
        )

    def _branches(self, left: float, top: float, line: float) -> Iterator[Branch]:
        for node in self.nodes:
            if node.parent is not None:
                above = self.nodes[node.parent]
                start = left + above.x + node.offset
                bend = top + node.top
                end = top + node.y if node.children else line
                yield Branch(start, bend - FORK, left + node.x, bend, end, node.thickness, node.colour)

    def _heading(self, room: float) -> Part:
        words, root = self.words, self.tree.nodes[0]
        overall = {"answer": self.answers.text(root.observed or root.value), "rows": words.rows(root.rows)}
        note = {
            "observed": words.say(
                "Training figures. Overall: {answer}, {rows}. Branch width shows rows.", **overall
            ),
            "both": words.say(
                "Under each estimate, “obs.” is what was observed in training. Overall: {answer}, {rows}. "
                "Branch width shows rows.",
                **overall,
            ),
            "estimated": words.say("These are estimates, not counts of rows. Branch width shows rows."),
        }[self.answers.provenance]
        if self.tree.extras.intervals:
            note += " " + words.say("In brackets: the 95% interval of what was observed.")
        if self.tree.breaches:
            names = words.both([words.name(breach.column) for breach in self.tree.breaches])
            note += " " + words.say("Edits break the monotonic constraint on {names}.", names=names)
        title = clipped(self.answers.title, room, 16, 1, bold=True)[0]
        notes = wrapped(note, room, _LABEL)
        marks = [Text(0, 15, title, 16, bold=True, anchor="start")]
        marks += [Text(0, 34 + 15 * at, line, _LABEL, MUTED, anchor="start") for at, line in enumerate(notes)]
        return Part(tuple(marks), 36 + 15 * len(notes))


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


def _asked_columns(tree: Description) -> dict[str, str]:
    return {node.condition.column.name: "" for node in tree.nodes if node.condition}


def _boxed(texts: list[Text], padding: float, height: float, stroke: str | None, radius: float) -> Part:
    width = max(text.width for text in texts) + 2 * padding
    return Part((Box(-width / 2, 0, width, height, PAPER, stroke, radius), *texts), height)


def _share_bar(task: Task, shares: tuple[float, ...], width: float, y: float) -> list[Mark]:
    boxes: list[Mark] = []
    x = -width / 2
    for output in task.shown_outputs:
        if shares[output] * width >= 0.5:
            boxes.append(Box(x, y, shares[output] * width, 6, output_colour(task, output)))
        x += shares[output] * width
    return boxes
