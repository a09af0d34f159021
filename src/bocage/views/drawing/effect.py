"""An effect tree's leaves: the estimate, and what the held-back rows showed."""

import math
from functools import cached_property
from typing import cast

from bocage.study.describe.description import Description, ShownNode
from bocage.study.effect import ArmContrast, EffectDescription, EffectNode
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.leaves import FigureColumn, LeafDrawer, number_column
from bocage.views.drawing.palette import FAINT, GRID, INK, MAIN
from bocage.views.drawing.shapes import SMALL, Box, Mark, Part, text_width
from bocage.views.language.effect import EffectWriter

_HEIGHT, _DOT = 14, 6


def _measured(node: ShownNode) -> ArmContrast:
    return cast(EffectNode, node).measured


class EffectDrawer(LeafDrawer):
    """Its chart is the measured effect with its interval, beside a line at zero."""

    def __init__(self, tree: Description, answers: ColourScale) -> None:
        super().__init__(tree, answers)
        facts, estimates = cast(EffectDescription, tree).experiment, (node.value[0] for node in tree.nodes)
        self.writer = EffectWriter(tree.task, facts, self.words, estimates)
        effects = [_measured(node).effect for node in tree.nodes]
        bounds = [
            bound for one in effects for bound in (one.value, one.low, one.high) if math.isfinite(bound)
        ]
        self._low, self._high, self.charts_cards = min(0, *bounds), max(0, *bounds), True

    def chart(self, node: ShownNode, width: float) -> Part:
        effect, middle = _measured(node).effect, _HEIGHT / 2
        zero, value, low, high = (
            _DOT / 2 + (width - _DOT) * (one - self._low) / (self._high - self._low or 1)
            for one in (0, effect.value, effect.low, effect.high)
        )
        marks: list[Mark] = [Box(0, middle - 0.5, width, 1, GRID), Box(zero - 0.5, 0, 1, _HEIGHT, INK)]
        if math.isfinite(low):
            marks.append(Box(low, middle - 1.5, high - low, 3, FAINT))
        if math.isfinite(value):
            marks.append(Box(value - _DOT / 2, middle - _DOT / 2, _DOT, _DOT, MAIN, radius=_DOT / 2))
        return Part(tuple(marks), _HEIGHT, width)

    def notes(self, node: ShownNode) -> list[str]:
        words, found = self.words, _measured(node)
        control, treated = self.writer.arms(found)
        return [
            *super().notes(node),
            words.say("control {figures}", figures=control),
            words.say("treated {figures}", figures=treated),
            f"[{self.writer.interval(found.effect)}]",
        ]

    def narrowest_card(self) -> float:
        notes = (note for node in self.tree.nodes if node.is_end for note in self.notes(node))
        return max(super().narrowest_card(), *(text_width(note, SMALL) + 6 for note in notes))

    @cached_property
    def _notes(self) -> list[FigureColumn]:
        words, found = self.words, [_measured(node) for node in self.tree.nodes]
        control, treated = zip(*map(self.writer.arms, found), strict=True)
        columns = [
            number_column(words.say("95% interval"), [self.writer.interval(one.effect) for one in found]),
            number_column(words.say("control"), list(control)),
            number_column(words.say("treated"), list(treated)),
        ]
        return [*columns, super()._notes[-1]] if self.tree.extras.leaf_numbers else columns

    def heading_note(self) -> str:
        writer, words = self.writer, self.words
        notes = [f"{writer.title()}.", writer.overall(), writer.variation()]
        if self.tree.n_leaves > 1:
            notes.append(
                words.say(
                    "Each arm's outcome and rows, and the effect's dot and 95% interval, are those of the "
                    "held-back rows. The black line is no effect."
                )
            )
        return " ".join(notes)
