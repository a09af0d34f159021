"""A scorecard while it is being searched for: some questions, each with a real-valued effect.

A question is asked of every row, or only of those on one side of another. Its *contrast* is -½ in the rows
that it sends left, ½ in those that it sends right, and 0 where it is not asked. A row's score is an intercept
plus each contrast times its effect, so all the effects are fitted together by one small ridge regression:

    age ≤ 30    age ≤ 60    sex is male            age        sex and class
                                └ class ≤ 2   →    3 lines    3 lines

Questions that stand alone make one table for each column. One with others below it makes a table with those.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bocage.learn.scorecard.losses import CardLoss
from bocage.model.conditions import Split

#: Newton's method stops once a step would gain less than this share of the rows' weight, for each score.
_CONVERGED = 2e-5
_MOST_STEPS, _MOST_HALVINGS, _CONJUGATE_STEPS = 12, 8, 4
_LEAST_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class CardQuestion:
    """One question, and how it parts the rows of a guide."""

    #: Among the guide's columns.
    column: int
    split: Split
    #: Per row, whether it is asked or not.
    left: NDArray[np.bool_]
    #: The question above it, and whether it is asked on that one's left. None asks every row.
    parent: "CardQuestion | None" = None
    on_left: bool = False
    #: What it would gain by chance alone, for having had many levels or places to choose among.
    charge: float = 0.0

    @cached_property
    def asked(self) -> NDArray[np.bool_]:
        return np.ones(len(self.left), bool) if self.parent is None else self.parent.side(self.on_left)

    def side(self, left: bool) -> NDArray[np.bool_]:
        return self.asked & (self.left if left else ~self.left)

    @cached_property
    def contrast(self) -> NDArray:
        halves = 0.5 - self.left
        return halves if self.parent is None else halves * self.asked

    @property
    def root(self) -> "CardQuestion":
        return self if self.parent is None else self.parent.root


Questions = tuple[CardQuestion, ...]


def group_tables(questions: Sequence[CardQuestion]) -> list[Questions]:
    """The questions of each table, parents first."""
    with_children = {question.root for question in questions if question.parent}
    tables = defaultdict(list)
    for question in questions:
        tables[question.root if question.root in with_children else question.column].append(question)
    return list(map(tuple, tables.values()))


def lines_of(table: Questions, n_rows: int) -> list[NDArray[np.bool_]]:
    """For each line of a table that has any, which of the first `n_rows` rows it takes."""
    lines = [np.ones(n_rows, bool)]
    for question in table:
        right = question.side(False)[:n_rows]
        lines = [part for line in lines for part in (line & ~right, line & right) if part.any()]
    return lines


def exchanged(questions: Questions, old: CardQuestion, new: CardQuestion) -> Questions:
    """With one question in the place of another, above the same ones."""
    changes = {old: new}
    for question in questions:
        if question.parent in changes:
            changes[question] = replace(question, parent=changes[question.parent])
    return tuple(changes.get(question, question) for question in questions)


@dataclass(frozen=True, eq=False)
class CardDraft:
    """Questions, parents first, and their effects."""

    loss: CardLoss
    ridge: float
    questions: Questions
    #: A row per score: the intercept, then the effect of each question.
    effects: NDArray[np.float64]

    @classmethod
    def empty(cls, loss: CardLoss, ridge: float) -> "CardDraft":
        return cls(loss, ridge, (), loss.start()[:, None])

    @cached_property
    def design(self) -> NDArray[np.float64]:
        return np.array([np.ones(len(self.loss.weight)), *(question.contrast for question in self.questions)])

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        return self.effects @ self.design

    @cached_property
    def derivatives(self) -> tuple[NDArray, NDArray]:
        return self.loss.derivatives(self.scores)

    @cached_property
    def cost(self) -> float:
        """The loss, with the ridge's penalty and the questions' charges."""
        penalty = self.ridge * np.square(self.effects[:, 1:]).sum() / 2
        return self.loss.total(self.scores) + penalty + sum(question.charge for question in self.questions)

    @cached_property
    def _penalties(self) -> NDArray[np.float64]:
        return np.array([_LEAST_RIDGE, *[self.ridge] * len(self.questions)])

    @cached_property
    def _inverses(self) -> NDArray[np.float64]:
        """Of each score's own Hessian."""
        hessians = [(self.design * curvature) @ self.design.T for curvature in self.derivatives[1]]
        return np.linalg.inv(hessians + np.diag(self._penalties))

    @property
    def last_questions(self) -> list[CardQuestion]:
        """Those with none below them, which may be taken away."""
        parents = {question.parent for question in self.questions}
        return [question for question in self.questions if question not in parents]

    def effect_of(self, question: CardQuestion) -> NDArray[np.float64]:
        return self.effects[:, 1 + self.questions.index(question)]

    def gains(self, candidates: Sequence[CardQuestion]) -> NDArray[np.float64]:
        """How much each would lower the cost, once every effect has been fitted again."""
        contrasts, gains = np.array([one.contrast for one in candidates]), np.zeros(len(candidates))
        for slope, curvature, inverse in zip(*self.derivatives, self._inverses, strict=True):
            weighed = contrasts * curvature
            shared = weighed @ self.design.T
            # Only the part of a contrast that the others cannot imitate is new.
            own = np.einsum("ij,ij->i", weighed, contrasts) - np.einsum("ij,ij->i", shared @ inverse, shared)
            gains += np.square(contrasts @ slope) / (2 * (np.maximum(own, 0) + self.ridge))
        return gains - [one.charge for one in candidates]

    def weakest(self) -> CardQuestion:
        """The last question without which the cost would rise least."""
        rises = (np.square(self.effects) / np.einsum("kii->ki", self._inverses)).sum(axis=0)[1:] / 2
        return min(self.last_questions, key=lambda one: rises[self.questions.index(one)] - one.charge)

    def adding(self, question: CardQuestion) -> "CardDraft":
        effects = np.column_stack([self.effects, np.zeros(len(self.effects))])
        return replace(self, questions=(*self.questions, question), effects=effects).fitted()

    def without(self, question: CardQuestion) -> "CardDraft":
        index = 1 + self.questions.index(question)
        # The other effects take over as much of this one as they can.
        shares = self._inverses[:, index] / self._inverses[:, index, index, None]
        effects = np.delete(self.effects - shares * self.effects[:, index, None], index, axis=1)
        questions = tuple(other for other in self.questions if other is not question)
        return replace(self, questions=questions, effects=effects).fitted()

    def fitted(self) -> "CardDraft":
        """With the effects of least cost, by Newton's method."""
        draft, tolerance = self, _CONVERGED * self.loss.weight.sum() * len(self.effects)
        for count in range(_MOST_STEPS):
            # With several scores the inverses only point the way, so those of the start will do.
            step, gain = draft._newton_step((self if len(self.effects) > 1 else draft)._inverses)
            if count and gain < tolerance:
                break
            tries = (draft._moved(step / 2**halvings) for halvings in range(_MOST_HALVINGS))
            if (better := next((one for one in tries if one.cost < draft.cost), None)) is None:
                break
            draft = better
        return draft

    def _moved(self, step: NDArray) -> "CardDraft":
        moved = replace(self, effects=self.effects + step)
        vars(moved)["design"] = self.design
        if self.loss.link == "identity":
            vars(moved)["_inverses"] = self._inverses
        return moved

    def _newton_step(self, inverses: NDArray) -> tuple[NDArray, float]:
        """And its gain. Conjugate gradients allow for the pull of one class's score on another's."""
        slope, curvature = self.derivatives
        gradient = residual = slope @ self.design.T - self._penalties * self.effects
        step = direction = np.einsum("kij,kj->ki", inverses, residual)
        if len(step) > 1:
            step, size = np.zeros_like(step), np.vdot(residual, direction)
            for _ in range(_CONJUGATE_STEPS):
                bent = self.loss.bend(slope, curvature, direction @ self.design) @ self.design.T
                bent += self._penalties * direction
                if not (bending := np.vdot(direction, bent)) > 0:
                    break
                step, residual = step + size / bending * direction, residual - size / bending * bent
                solved = np.einsum("kij,kj->ki", inverses, residual)
                before, size = size, np.vdot(residual, solved)
                direction = solved + size / before * direction
        return step, float(np.vdot(gradient, step)) / 2
