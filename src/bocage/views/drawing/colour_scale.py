"""How a picture shows a model's answers: which figure, in which colour, under which title."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bocage.data.schema import Target
from bocage.study.describe.description import Description, ShownNode
from bocage.views.drawing.palette import PAPER, Diverging, blend, class_colour
from bocage.views.language.amounts import Amounts, Measure, full_measure_name, measure_of
from bocage.views.language.wording import Wording, capital

Value = Sequence[float]


class ColourScale:
    """A number, or the rate of the second of two classes, is shaded by its distance from `average`.

    With more classes the hue is that of the likeliest, and deepens with its probability.
    """

    def __init__(
        self,
        target: Target,
        average: Value,
        values: ArrayLike,
        words: Wording,
        weights: ArrayLike = 1.0,
        measure: Measure = "mean",
    ) -> None:
        self.target, self.average, self.words, self.measure = target, average, words, measure
        self.classes = target.classes or ()
        self.by_class = bool(self.classes) and len(self.classes) != 2
        numbers = np.reshape(values, (-1, len(average)))[:, -1]
        weights = np.broadcast_to(weights, numbers.shape)
        # A leaf of three rows would otherwise set the scale for all the others.
        sizeable = numbers[weights >= weights.mean() / 20]
        self.scale = Diverging.about(average[-1], [sizeable.min(), sizeable.max()])
        #: The least and greatest answers, which may stop short of the scale's ends or pass them.
        self.span = min(average[-1], numbers.min()), max(average[-1], numbers.max())
        self._amounts = Amounts(
            target, [average[-1], *sizeable[:: 1 + len(sizeable) // 1000].tolist()], words
        )

    def number(self, number: float) -> str:
        return self._amounts(number)

    def figure(self, value: Value) -> str:
        return self.number(max(value) if self.by_class else value[-1])

    def likeliest(self, value: Value) -> str:
        return self.words.label(self.classes[int(np.argmax(value))])

    def text(self, value: Value) -> str:
        return f"{self.likeliest(value)} ({self.figure(value)})" if self.by_class else self.figure(value)

    def colour(self, value: Value) -> str:
        if not self.by_class:
            return self.scale.colour(value[-1])
        chance = 1 / len(value)
        certainty = (max(value) - chance) / (1 - chance) if len(value) > 1 else 1.0
        return blend(PAPER, class_colour(int(np.argmax(value))), 0.15 + 0.6 * certainty)

    @property
    def title(self) -> str:
        words = self.words
        name = self.words.name(self.target.name)
        if self.by_class:
            return words.say("Likeliest {target}", target=name)
        if self.classes:
            return words.say(
                "Share where {target} is {label}", target=name, label=words.label(self.classes[1])
            )
        title = full_measure_name(self.measure, self.target, words)
        # A rate's title opens on the user's own name, whose case is kept.
        return title if self.measure == "rate" else capital(title)


def answers_for(tree: Description, ends: Sequence[ShownNode] | None = None) -> ColourScale:
    """In the colours and digits that suit `ends`, by default the tree's own."""
    ends = ends or [node for node in tree.nodes if node.is_end]
    values, weights = [node.value for node in ends], [node.weight for node in ends]
    measure = measure_of(tree.loss, "exposure" in tree.roles)
    return ColourScale(tree.target, tree.nodes[0].value, values, Wording(tree.style), weights, measure)
