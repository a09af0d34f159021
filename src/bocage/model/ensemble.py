"""How several trees make one answer: link(base + step × the mean or the sum of their leaves)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.matrix import Matrix
from bocage.engine.predict.packing import PackedTrees
from bocage.engine.runtime.threads import ThreadBudget
from bocage.task.task import Link

Combine = Literal["mean", "sum"]


@dataclass(frozen=True)
class Ensemble:
    """How the leaves of several trees become scores, and the scores estimates."""

    #: One per score. The logistic link has one score, that of the second class.
    base: tuple[float, ...]
    combine: Combine
    link: Link
    #: Per tree, the first of the scores that its leaves add to.
    first_score: tuple[int, ...]
    #: What one unit of a leaf adds to a score. Only a scorecard, whose leaves are whole points, has another.
    step: float = 1.0

    def scores(self, packed: PackedTrees, matrix: Matrix, threads: ThreadBudget) -> NDArray[np.float64]:
        """The answer before the link."""
        total = packed.sum_leaves(matrix, len(self.base), threads)
        if self.combine == "mean":
            total /= len(self.first_score)
        if self.step != 1:
            total *= self.step
        if any(self.base):
            total += self.base
        return total

    def apply_link(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return apply_link(self.link, scores)


def apply_link(link: Link, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    if link == "identity":
        return scores
    if link == "exp":
        return np.exp(scores)
    if link == "logistic":
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(np.column_stack([scores, -scores])))
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
