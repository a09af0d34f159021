"""A survival tree's leaves: each with its Kaplan-Meier curve, beside that of all the rows."""

from functools import cached_property
from typing import cast

from bocage.study.describe.description import Description, ShownNode
from bocage.study.survival import Prognosis, SurvivalDescription, SurvivalNode
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.leaves import FigureColumn, LeafDrawer, number_column
from bocage.views.drawing.palette import FAINT, GRID, INK, PAPER
from bocage.views.drawing.shapes import SMALL, Box, Line, Mark, Part, Point, text_width
from bocage.views.language.survival import PrognosisWriter

#: A curve's height is this share of its width, up to a limit.
_ASPECT, _TALLEST = 0.55, 64


def _prognosis(node: ShownNode) -> Prognosis:
    return cast(SurvivalNode, node).prognosis


class SurvivalDrawer(LeafDrawer):
    """Every curve has the same axes: the whole follow-up, and survival from 0 to 100%."""

    def __init__(self, tree: Description, answers: ColourScale) -> None:
        super().__init__(tree, answers)
        survival = cast(SurvivalDescription, tree)
        self.times, self.horizon, self.charts_cards = survival.times, survival.horizon, True
        self.writer = PrognosisWriter(tree.task, self.horizon, self.words)

    def chart(self, node: ShownNode, width: float) -> Part:
        height = min(_ASPECT * width, _TALLEST)

        def points(curve: tuple[float, ...]) -> tuple[Point, ...]:
            pairs = zip((0.0, *self.times), (1.0, *curve), strict=False)
            return tuple(
                (width * time / self.times[-1], 1 + (height - 2) * (1 - share)) for time, share in pairs
            )

        marks: tuple[Mark, ...] = (
            Box(0, 0, width, height, PAPER, FAINT),
            Box(1, height / 2 - 0.5, width - 2, 1, GRID),
            Box(width * self.horizon / self.times[-1] - 0.5, 1, 1, height - 2, GRID),
            Line(points(_prognosis(self.tree.nodes[0]).curve), FAINT, 1.2),
            Line(points(_prognosis(node).curve), INK),
        )
        return Part(marks, height, width)

    def notes(self, node: ShownNode) -> list[str]:
        words, found = self.words, _prognosis(node)
        return [
            *super().notes(node),
            words.say_count("{count} event", "{count} events", found.events),
            words.say("median {time}", time=self.writer.median(found).value),
            words.say("survival {share}", share=self.writer.share(found.survival).value),
        ]

    def narrowest_card(self) -> float:
        notes = (note for node in self.tree.nodes if node.is_end for note in self.notes(node))
        return max(super().narrowest_card(), *(text_width(note, SMALL) + 6 for note in notes))

    @cached_property
    def _notes(self) -> list[FigureColumn]:
        words, found = self.words, [_prognosis(node) for node in self.tree.nodes]
        columns = [
            number_column(words.say("events"), [words.share_of(one.events, one.rows) for one in found]),
            number_column(words.say("median"), [self.writer.median(one).value for one in found]),
            number_column(words.say("survival"), [self.writer.share(one.survival).value for one in found]),
        ]
        return [*columns, super()._notes[-1]] if self.tree.extras.leaf_numbers else columns

    def heading_note(self) -> str:
        return self.words.say(
            "Training figures. Each Kaplan-Meier curve runs from 0 to {last}, over that of all {rows} in "
            "grey. Survival is at {horizon}, the upright line.",
            last=self.writer.ratio.moment(self.times[-1]),
            rows=self.words.rows(self.tree.nodes[0].rows),
            horizon=self.writer.horizon,
        )
