"""What a scorecard's search lowers, for each link.

Scores and labels have a row per score and a column per row. Labels may be a teacher's, so a class's is a
probability. A loss is half a deviance: a Newton step with slope G and curvature H lowers it by G² / 2H.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from bocage.task.task import Link

#: The share given to a class, or to a count, that no row has.
_LEAST_SHARE = 1e-6
#: No score is taken to be higher before it is raised to a power.
_HIGHEST_EXPONENT = 50.0


class CardLoss(ABC):
    """A loss on some labelled rows."""

    link: ClassVar[Link]
    #: A score in the target's terms is `centre + unit * score`.
    centre, unit = 0.0, 1.0

    def __init__(self, labels: NDArray, weight: NDArray) -> None:
        """`labels` are as a task's estimates."""
        self.labels, self.weight = np.ascontiguousarray(labels.T), weight

    @property
    def means(self) -> NDArray[np.float64]:
        return self.labels @ self.weight / self.weight.sum()

    @abstractmethod
    def start(self) -> NDArray[np.float64]:
        """The best scores that are the same for every row."""

    @abstractmethod
    def of_rows(self, scores: NDArray) -> NDArray[np.float64]:
        """Each row's loss, unweighted, less an amount that no score changes."""

    @abstractmethod
    def _derivatives(self, scores: NDArray) -> tuple[NDArray, NDArray]: ...

    def total(self, scores: NDArray) -> float:
        return float(self.of_rows(scores) @ self.weight)

    def derivatives(self, scores: NDArray) -> tuple[NDArray, NDArray]:
        """Per score and row, weighted: how fast the loss falls as the score rises, and its curvature."""
        slope, curvature = self._derivatives(scores)
        return slope * self.weight, curvature * self.weight

    def bend(self, slope: NDArray, curvature: NDArray, change: NDArray) -> NDArray:
        """The Hessian at these derivatives, times a change of the scores."""
        return curvature * change


class SquaredLoss(CardLoss):
    """Of an amount to which the points add."""

    link = "identity"

    def __init__(self, labels: NDArray, weight: NDArray) -> None:
        super().__init__(labels, weight)
        self.centre = float(self.means[0])
        self.unit = math.sqrt(np.average(np.square(self.labels[0] - self.centre), weights=weight)) or 1.0
        self.labels = (self.labels - self.centre) / self.unit

    def start(self) -> NDArray[np.float64]:
        return np.zeros(1)

    def of_rows(self, scores: NDArray) -> NDArray[np.float64]:
        return np.square(self.labels[0] - scores[0]) / 2

    def _derivatives(self, scores: NDArray) -> tuple[NDArray, NDArray]:
        return self.labels - scores, np.ones_like(scores)


class PoissonLoss(CardLoss):
    """Of a count or a rate, which each point multiplies."""

    link = "exp"

    def __init__(self, labels: NDArray, weight: NDArray) -> None:
        super().__init__(labels, weight)
        mean = float(self.means[0]) or _LEAST_SHARE
        self.labels, self.centre = self.labels / mean, math.log(mean)

    def start(self) -> NDArray[np.float64]:
        return np.zeros(1)

    def of_rows(self, scores: NDArray) -> NDArray[np.float64]:
        return _exp(scores[0]) - self.labels[0] * scores[0]

    def _derivatives(self, scores: NDArray) -> tuple[NDArray, NDArray]:
        rate = _exp(scores)
        return self.labels - rate, rate


class SquaredProductLoss(PoissonLoss):
    """The squared error of a positive amount which each point multiplies, in the units of `SquaredLoss`."""

    def __init__(self, labels: NDArray, weight: NDArray) -> None:
        super().__init__(labels, weight)
        self.variance = float(np.average(np.square(self.labels[0] - 1), weights=weight)) or 1.0

    def of_rows(self, scores: NDArray) -> NDArray[np.float64]:
        return np.square(self.labels[0] - _exp(scores[0])) / (2 * self.variance)

    def _derivatives(self, scores: NDArray) -> tuple[NDArray, NDArray]:
        amount = _exp(scores)
        return (self.labels - amount) * amount / self.variance, np.square(amount) / self.variance


class LogisticLoss(CardLoss):
    """Of two classes. The one score is the log-odds of the second."""

    link = "logistic"

    def __init__(self, labels: NDArray, weight: NDArray) -> None:
        super().__init__(labels[:, 1:], weight)

    def start(self) -> NDArray[np.float64]:
        share = np.clip(self.means, _LEAST_SHARE, 1 - _LEAST_SHARE)
        return np.log(share / (1 - share))

    def of_rows(self, scores: NDArray) -> NDArray[np.float64]:
        score = scores[0]
        return np.log1p(np.exp(-np.abs(score))) + np.maximum(score, 0) - self.labels[0] * score

    def _derivatives(self, scores: NDArray) -> tuple[NDArray, NDArray]:
        chance = expit(scores)
        return self.labels - chance, chance * (1 - chance)


class SoftmaxLoss(CardLoss):
    """Of any other number of classes, with a score for each."""

    link = "softmax"

    def start(self) -> NDArray[np.float64]:
        return np.log(np.maximum(self.means, _LEAST_SHARE))

    def of_rows(self, scores: NDArray) -> NDArray[np.float64]:
        shifted = scores - scores.max(axis=0)
        return np.log(np.exp(shifted).sum(axis=0)) - np.einsum("ij,ij->j", self.labels, shifted)

    def _derivatives(self, scores: NDArray) -> tuple[NDArray, NDArray]:
        chances = np.exp(scores - scores.max(axis=0))
        chances /= chances.sum(axis=0)
        return self.labels - chances, chances * (1 - chances)

    def bend(self, slope: NDArray, curvature: NDArray, change: NDArray) -> NDArray:
        chances = self.labels - slope / self.weight
        return self.weight * chances * (change - np.einsum("ij,ij->j", chances, change))


LOSSES: dict[Link, type[CardLoss]] = {
    loss.link: loss for loss in (SquaredLoss, PoissonLoss, LogisticLoss, SoftmaxLoss)
}


def _exp(scores: NDArray) -> NDArray[np.float64]:
    return np.exp(np.minimum(scores, _HIGHEST_EXPONENT))
