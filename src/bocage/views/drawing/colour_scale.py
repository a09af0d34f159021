"""How a picture shows a model's answers: which figure, in which colour, under which title."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bocage.model.observations import Provenance
from bocage.study.describe.description import Description, ShownNode
from bocage.task.task import Task
from bocage.views.drawing.palette import PAPER, Diverging, blend, class_colour
from bocage.views.language.values import runners_up, value_format
from bocage.views.language.wording import Wording

Value = Sequence[float]
_MOST_OTHERS = 3


def output_colour(task: Task, output: int) -> str:
    """The colour of a class. Of two, the one that is followed has that of the high rates."""
    return class_colour(task.colour_place(output))


class ColourScale:
    """A number, or the rate of the class that is followed, is shaded by its distance from `average`.

    If no class is followed, the hue is that of the answer, and deepens with its probability.
    """

    def __init__(
        self,
        task: Task,
        average: Value,
        values: ArrayLike,
        words: Wording,
        weights: ArrayLike = 1.0,
        provenance: Provenance = "observed",
    ) -> None:
        self.provenance = provenance
        self.task, self.target, self.average, self.words = task, task.target, average, words
        self.classes = task.classes
        self.by_class = task.focus() is None
        #: Whether a node's class is written under its figure, which does not tell it.
        self.names_answer = bool(self.classes) and not self.by_class
        #: The output that is shaded, unless the hues are `by_class`.
        self.output = output = task.focus() or 0
        numbers = np.reshape(values, (-1, len(average)))[:, output]
        weights = np.broadcast_to(weights, numbers.shape)
        # A leaf of three rows would otherwise set the scale for all the others.
        sizeable = numbers[weights >= weights.mean() / 20]
        self.scale = Diverging.about(average[output], [sizeable.min(), sizeable.max()])
        #: The least and greatest answers, which may stop short of the scale's ends or pass them.
        self.span = min(average[output], numbers.min()), max(average[output], numbers.max())
        sample = sizeable[:: 1 + len(sizeable) // 1000].tolist()
        self.format = value_format(task, words, [average[output], *sample])

    def number(self, number: float) -> str:
        return self.format(number)

    def figure(self, value: Value) -> str:
        return self.observed_figure(value, value)

    def _answer(self, value: Value) -> int:
        return int(self.task.decide(np.asarray(value)))

    def answer_name(self, value: Value) -> str:
        return self.words.label(self.classes[self._answer(value)])

    def text(self, value: Value) -> str:
        return f"{self.answer_name(value)} ({self.figure(value)})" if self.by_class else self.figure(value)

    def observed_figure(self, estimate: Value, observed: Value) -> str:
        """The counterpart of `figure(estimate)`."""
        return self.number(observed[self._answer(estimate) if self.by_class else self.output])

    def summary(self, estimate: Value, observed: Value | None, rows: int) -> str:
        """A node's answer and its rows, with the estimate marked wherever it is not what they showed."""
        words, answer = self.words, self.text(estimate)
        if self.provenance != "observed":
            answer = words.say("estimate {value}", value=answer)
        if self.provenance == "both" and observed:
            answer += ", " + words.say("observed {value}", value=self.observed_figure(estimate, observed))
        return f"{answer}, {words.rows(rows)}"

    def extra_notes(self, node: ShownNode, numbered: bool) -> list[str]:
        """What a card says of its rows, and then whatever else the description was asked for."""
        words = self.words
        notes = [words.rows(node.rows) if node.hits is None else words.share_of(node.hits, node.rows)]
        if node.interval:
            notes.append(f"[{self.format.between(*node.interval)}]")
        if numbered and node.n_leaves == 1:
            notes.append(words.say("leaf {number}", number=node.node))
        return notes

    def other_shares(self, value: Value) -> list[tuple[str, str]]:
        """Among many classes, the name and the share of the next likeliest."""
        outputs = runners_up(self.task, value, self._answer(value), _MOST_OTHERS) if self.by_class else []
        return [(self.words.label(self.classes[at]), self.words.percent(value[at], 0)) for at in outputs]

    def colour(self, value: Value) -> str:
        if not self.by_class:
            return self.scale.colour(value[self.output])
        chance = 1 / len(value)
        certainty = max(value[self._answer(value)] - chance, 0.0) / (1 - chance) if len(value) > 1 else 1.0
        return blend(PAPER, output_colour(self.task, self._answer(value)), 0.15 + 0.6 * certainty)

    @property
    def title(self) -> str:
        return self._marked(self.format.title())

    def _marked(self, title: str) -> str:
        if self.provenance == "observed":
            return title
        return self.words.say("{title}, as estimated", title=title)


def answers_for(tree: Description, ends: Sequence[ShownNode] | None = None) -> ColourScale:
    """In the colours and digits that suit `ends`, by default the tree's own."""
    ends = ends or [node for node in tree.nodes if node.is_end]
    values, weights = [node.value for node in ends], [_size(node) for node in ends]
    return ColourScale(tree.task, tree.nodes[0].value, values, Wording(tree.style), weights, tree.provenance)


def _size(node: ShownNode) -> float:
    return node.rows if node.observed is None else node.weight
