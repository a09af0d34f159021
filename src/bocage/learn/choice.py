"""Choosing among candidates by their held-out losses, for the model and for each of its folds.

Candidates are numbered from the most complex to the simplest, which is the root alone. They may be the sizes
of one tree or those of several growers. The model takes the candidate that all the folds choose. Its score
must not be that candidate's, since the best of many noisy figures is too high. So each fold takes the
candidate that its *advisers* choose, which are the folds whose held-out rows it learnt from:

    scores = CandidateScores.of_losses(losses, weights, task)
    choice = choose(scores, lambda some: some.choose("paired"), plan.advisers())
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.losses import HeldOut, sum_losses
from bocage.model.sizes import Scores
from bocage.task.task import Task

#: Losses this close, as a share of the root's, differ by rounding alone.
_SLACK = 1e-12


class LossSums(NamedTuple):
    """All that is needed of some held-out rows. Those of several parts add up, field by field."""

    sums: NDArray[np.float64]  #: A row for each candidate, as `sum_losses` gives them.
    weight: float
    squared_weight: float

    @classmethod
    def of(cls, held: HeldOut, n_sizes: int, reference: int) -> "LossSums":
        return cls(sum_losses(held, n_sizes, reference), held.weight.sum(), np.square(held.weight).sum())

    @classmethod
    def total(cls, parts: Sequence["LossSums"]) -> "LossSums":
        return cls(*map(sum, zip(*parts, strict=True)))  # type: ignore[arg-type]


#: Gives the sums of each fold, after taking from each row its loss under one candidate, or under none for -1.
SumFolds = Callable[[int], Sequence[LossSums]]


class CandidateScores:
    """How the candidates do on some `folds`, by default on all."""

    def __init__(self, sum_folds: SumFolds, task: Task, folds: Sequence[int] | None = None) -> None:
        self._sum_folds = cache(sum_folds) if folds is None else sum_folds
        self.task, self.folds = task, range(len(self._sum_folds(-1))) if folds is None else folds
        self.loss, self.error, self.wrong = self.measure()

    @classmethod
    def of_losses(cls, losses: Sequence[NDArray], weights: Sequence[NDArray], task: Task) -> Self:
        """From each fold's losses, by candidate then by row, and its rows' weights. No answer is judged."""

        def sum_fold(fold: int, reference: int) -> LossSums:
            weight, loss = weights[fold], losses[fold]
            weighed = weight * (loss - loss[reference] if reference >= 0 else loss)
            missed = np.full(len(loss), np.nan)
            sums = weighed.sum(axis=1), weighed @ weight, np.square(weighed).sum(axis=1), missed
            return LossSums(np.column_stack(sums), weight.sum(), weight @ weight)

        return cls(lambda reference: [sum_fold(fold, reference) for fold in range(len(losses))], task)

    def __len__(self) -> int:
        return len(self.loss)

    def among(self, folds: Sequence[int]) -> "CandidateScores":
        """The same candidates on other folds. No sum is taken twice."""
        return CandidateScores(self._sum_folds, self.task, folds)

    def measure(self, reference: int = -1) -> tuple[NDArray, NDArray, NDArray]:
        """Per candidate: the mean loss, less that of the `reference`; its standard error; the error rate."""
        by_fold = self._sum_folds(reference)
        sums, weight, squared_weight = LossSums.total([by_fold[fold] for fold in self.folds])
        weight = weight or 1.0
        loss = sums[:, 0] / weight
        spread = sums[:, 2] - 2 * loss * sums[:, 1] + loss**2 * squared_weight
        return loss, np.sqrt(np.maximum(spread, 0.0)) / weight, sums[:, 3] / weight

    def scores(self) -> Scores:
        root = self.loss[-1] if self.loss[-1] > 0 else np.inf
        accuracy = self.task.accuracies(self.wrong)
        # A skill is 1 less a ratio r of two mean losses, so its error is that of each row's e - r e0.
        ratio, own, paired = self.loss / root, self.error**2, self.measure(len(self) - 1)[1] ** 2
        variance = (1 - ratio) * (own - ratio * own[-1]) + ratio * paired
        return Scores((self.loss[-1] - self.loss) / root, accuracy, np.sqrt(np.maximum(variance, 0)) / root)

    def choose(self, rule: str) -> int:
        """The simplest candidate whose loss is within the rule's margin of the least."""
        slack = _SLACK * self.loss[-1]
        best = int(np.flatnonzero(self.loss <= self.loss.min() + slack)[-1])
        if rule == "best" or best == len(self) - 1:
            return best
        margin = self.error[best] if rule == "1se" else self.measure(best)[1]
        return int(np.flatnonzero(self.loss - self.loss[best] <= margin + slack)[-1])


class Choice(NamedTuple):
    """The model's candidate, and the one at which each fold is scored."""

    chosen: int
    by_fold: list[int]


def choose(
    scores: CandidateScores, rule: Callable[[CandidateScores], int], advisers: Sequence[Sequence[int]]
) -> Choice:
    """`scores` holds the folds that are scored, one for each entry of `advisers`, then any inner ones."""
    by_fold = [rule(scores.among(folds)) if len(folds) else len(scores) - 1 for folds in advisers]
    return Choice(rule(scores.among(range(len(advisers)))), by_fold)
