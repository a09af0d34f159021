"""What a picture says of a leaf or a folded branch: on a card, or in the cells of a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from bocage.study.base.result import view_module
from bocage.study.describe.description import Description, ShownNode
from bocage.views.drawing.colour_scale import ColourScale, output_colour
from bocage.views.drawing.palette import FAINT, GRID, INK, MUTED, blend, ink_on
from bocage.views.drawing.shapes import (
    LEADING,
    SMALL,
    TEXT,
    Anchor,
    Box,
    Mark,
    Part,
    Text,
    boxed,
    clipped,
    moved,
    text_width,
    wrapped,
)

_FIGURE = 15
_BAR, _CHIP = 8, 18
_WIDEST_CLASS = 130


@dataclass(frozen=True)
class FigureColumn:
    """A head, and a cell for each node. Cells run from x = 0 to the column's `width`."""

    head: Part
    width: float
    cells: list[Part]


class LeafDrawer:
    """Draws the figures of any of a tree's nodes, all to one scale."""

    def __init__(self, tree: Description, answers: ColourScale) -> None:
        self.tree, self.answers, self.words = tree, answers, answers.words
        #: By node, the number under which a page lists it.
        self.segments: Mapping[int, int] = {}
        values = [node.value[answers.output] for node in tree.nodes]
        self._low, self._high = min(0, *values), max(0, *values)
        #: Whether a card has the chart too. A bar would only repeat its colour.
        self.charts_cards = answers.by_class

    def chart(self, node: ShownNode, width: float) -> Part:
        """The node's answer as a small picture, from x = 0 to `width`, and as high as it needs."""
        return self._shares(node, width) if self.answers.by_class else self._bar(node, width)

    def _bar(self, node: ShownNode, width: float) -> Part:
        """From zero, with a tick at the overall figure."""
        answers = self.answers
        numbers = 0, node.value[answers.output], answers.average[answers.output]
        zero, own, overall = (width * (one - self._low) / (self._high - self._low or 1) for one in numbers)
        fill = blend(answers.colour(node.value), MUTED, 0.2)
        marks = (
            Box(0, 3, width, _BAR, GRID),
            Box(min(zero, own), 3, max(abs(own - zero), 1), _BAR, fill),
            Box(overall - 0.5, 0, 1, _BAR + 6, MUTED),
        )
        return Part(marks, _BAR + 6, width)

    def _shares(self, node: ShownNode, width: float) -> Part:
        task, x = self.answers.task, 0.0
        boxes: list[Mark] = []
        for output in task.shown_outputs:
            if (length := node.value[output] * width) >= 0.5:
                boxes.append(Box(x, 0, length, _BAR, output_colour(task, output)))
            x += length
        return Part(tuple(boxes), _BAR, width)

    def notes(self, node: ShownNode) -> list[str]:
        """The small lines of a card."""
        return self.answers.extra_notes(node, self.tree.extras.leaf_numbers)

    def heading_note(self) -> str | None:
        """What to say under the picture's title, if not the usual."""
        return None

    def narrowest_card(self) -> float:
        answers, nodes = self.answers, self.tree.nodes
        figures = [text_width(answers.figure(node.value), TEXT, True) for node in nodes]
        ends = (node for node in nodes if node.is_end and any(self.tree.extras))
        notes = [text_width(note, SMALL) for end in ends for note in answers.extra_notes(end, True)]
        return max(figures + notes) + 6

    def card(self, node: ShownNode, width: float) -> Part:
        """About x = 0."""
        answers = self.answers
        fill, figure = answers.colour(node.value), answers.figure(node.value)
        lines = [(figure, min(_FIGURE, (width - 6) / text_width(figure, 1, True)), True)]
        if answers.by_class:
            name = wrapped(answers.answer_name(node.value), width - 4, TEXT, bold=True)
            lines = [*((line, TEXT, True) for line in name), (figure, TEXT, False)]
        notes = self.notes(node)
        if answers.provenance == "both" and node.observed:
            observed = answers.observed_figure(node.value, node.observed)
            notes.insert(0, self.words.say("obs. {value}", value=observed))
        if node.node in self.segments:
            notes.append(self.words.say("segment {number}", number=self.segments[node.node]))
        lines += [(line, SMALL, False) for note in notes for line in wrapped(note, width - 2, SMALL)]
        height = 15.0 * len(lines) + 13
        marks: list[Mark] = [Box(-width / 2, 0, width, height, fill, blend(fill, INK, 0.18), 6)]
        for at, (line, size, bold) in enumerate(lines):
            marks.append(Text(0, 20 + 15 * at, line, size, ink_on(fill), bold))
        if self.charts_cards:
            chart = self.chart(node, width)
            marks += moved(chart.marks, -width / 2, height + 3)
            height += chart.height + 3
        for line in self._under_card(node, width):
            height += LEADING
            marks.append(Text(0, height, line, SMALL, MUTED))
        return Part(tuple(marks), height + 3, width)

    def _under_card(self, node: ShownNode, width: float) -> list[str]:
        answers = self.answers
        if answers.names_answer:
            return wrapped("→\xa0" + answers.answer_name(node.value), width, SMALL)
        return [
            f"{clipped(label, width - text_width(f' {share}', SMALL), SMALL, 1)[0]} {share}"
            for label, share in answers.other_shares(node.value)
        ]

    def columns(self, chart_width: float) -> list[FigureColumn]:
        """The figure, its chart, and what else is known. With no room for a chart, only the answer."""
        answers, nodes = self.answers, self.tree.nodes
        columns = [self._figures]
        if answers.by_class or (answers.names_answer and chart_width):
            columns.append(self._answers)
        if chart_width:
            charts = FigureColumn(Part(), chart_width, [self.chart(node, chart_width) for node in nodes])
            columns.insert(2 if answers.by_class else 1, charts)
        return columns + self._notes if chart_width else columns

    @cached_property
    def _notes(self) -> list[FigureColumn]:
        answers, words, nodes = self.answers, self.words, self.tree.nodes
        columns = []
        if answers.provenance == "both":
            observed = [
                node.observed and answers.observed_figure(node.value, node.observed) for node in nodes
            ]
            columns.append(number_column(words.say("observed"), [text or "" for text in observed]))
        if self.tree.extras.intervals:
            intervals = [
                f"[{answers.format.between(*one.interval)}]" if one.interval else "" for one in nodes
            ]
            columns.append(number_column(words.say("95% interval"), intervals))
        rows = [
            words.count(node.rows) if node.hits is None else words.share_of(node.hits, node.rows)
            for node in nodes
        ]
        columns.append(number_column(words.say("rows"), rows))
        if self.tree.extras.leaf_numbers:
            numbers = [str(node.node) if node.n_leaves == 1 else "" for node in nodes]
            columns.append(number_column(words.say("leaf"), numbers))
        if self.segments:
            numbers = [str(self.segments.get(node.node, "")) for node in nodes]
            columns.append(number_column(words.say("segment"), numbers))
        return columns

    @cached_property
    def _figures(self) -> FigureColumn:
        answers = self.answers
        shown = [(answers.figure(node.value), answers.colour(node.value)) for node in self.tree.nodes]
        width = max(text_width(figure, TEXT, True) for figure, _ in shown) + 8
        cells = []
        for figure, fill in shown:
            box = Box(0, 0, width, _CHIP, fill, blend(fill, INK, 0.18), 5)
            cells.append(Part((box, Text(width / 2, 13.3, figure, TEXT, ink_on(fill), True)), _CHIP, width))
        head = "" if answers.provenance == "observed" else self.words.say("estimate")
        return FigureColumn(_cell([head], width, "end", MUTED), width, cells)

    @cached_property
    def _answers(self) -> FigureColumn:
        head, bold = self.words.say("answer"), self.answers.by_class
        names = (self.answers.answer_name(node.value) for node in self.tree.nodes)
        texts = [clipped(name, _WIDEST_CLASS, SMALL, 3, bold) for name in names]
        width = max(
            text_width(head, SMALL), *(text_width(line, SMALL, bold) for one in texts for line in one)
        )
        cells = [_cell(lines, 0, "start", INK, bold) for lines in texts]
        return FigureColumn(_cell([head], 0, "start", MUTED), width, cells)

    def fold_note(self, n_leaves: int) -> Part:
        """What marks a folded branch, about x = 0."""
        return boxed([self.words.leaves(n_leaves)], SMALL, 4, FAINT, colour=MUTED, margin=1.5)


def drawer_for(tree: Description, answers: ColourScale) -> LeafDrawer:
    """A task that has results of its own draws its own leaves."""
    if home := tree.task.home:
        return getattr(view_module(f"drawing.{home}"), f"{home.title()}Drawer")(tree, answers)
    return LeafDrawer(tree, answers)


def number_column(head: str, texts: list[str]) -> FigureColumn:
    width = max(text_width(text, SMALL) for text in [head, *texts])
    first, *cells = (_cell([text], width, "end", MUTED) for text in [head, *texts])
    return FigureColumn(first, width, cells)


def _cell(lines: list[str], x: float, anchor: Anchor, colour: str, bold: bool = False) -> Part:
    texts = (Text(x, 10.5 + LEADING * at, line, SMALL, colour, bold, anchor) for at, line in enumerate(lines))
    return Part(tuple(text for text in texts if text.text), LEADING * len(lines))
