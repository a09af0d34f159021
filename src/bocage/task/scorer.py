"""The usual scores, each with a 95% interval.

Nearly every score is a ratio r = Σ w a / Σ w b over rows. A row pulls it by w (a - r b) / Σ w b, and the
variance of r is the sum of the squared pulls, after adding up those of each group. Nothing is resampled.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.task.intervals import mean_interval, share_interval


@dataclass(frozen=True)
class Estimate:
    """NaN where the rows cannot tell."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    def at_least(self, bound: float) -> "Estimate":
        return Estimate(self.value, float(np.maximum(self.low, bound)), self.high)


class Scorer:
    """Estimates over the rows of a Dataset."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.weight = data, data.weights / data.weights.max()

    def _by_unit(self, amounts: NDArray) -> NDArray:
        return amounts if self.data.groups is None else np.bincount(self.data.groups, amounts)

    def _sum_squares(self, amounts: NDArray) -> float:
        squares = np.square(self._by_unit(amounts))
        return np.sum(squares if self.data.concentration is None else squares * self.data.concentration)

    def _pulls(self, top: NDArray, bottom: NDArray | float) -> tuple[float, NDArray]:
        if not (total := float(np.sum(self.weight * bottom))) > 0:
            return np.nan, np.zeros(len(top))
        value = float(np.sum(self.weight * top) / total)
        return value, self.weight * (top - value * bottom) / total

    def student(self, value: float, pulls: NDArray) -> Estimate:
        repeats, variance = self.data.repeats, self._sum_squares(pulls)
        if repeats is None or self.data.groups is not None:
            n_units = int(np.count_nonzero(self._by_unit(self.weight)))
        else:
            n_units = int(repeats.sum())
        return Estimate(*map(float, mean_interval(value, np.sqrt(variance), n_units)))

    def _wilson(self, value: float, pulls: NDArray, among: NDArray | float) -> Estimate:
        """On as many rows as would give the same variance."""
        if np.isnan(value):
            return Estimate()
        variance, weight = self._sum_squares(pulls), self.weight * among
        if variance > 1e-24:
            return Estimate(*map(float, share_interval(value, value * (1 - value) / variance)))
        return Estimate(*map(float, share_interval(value, weight.sum() ** 2 / self._sum_squares(weight))))

    def ratio(self, top: NDArray, bottom: NDArray | float = 1.0) -> Estimate:
        return self.student(*self._pulls(top, bottom))

    def share(self, hits: NDArray, among: NDArray | float = 1.0) -> Estimate:
        return self._wilson(*self._pulls(hits * among, among), among)

    def balanced_accuracy(self, right: NDArray) -> Estimate:
        labels = self.data.y.astype(np.intp)
        totals = np.bincount(labels, self.weight)
        part = self.weight / totals[labels] / np.count_nonzero(totals)
        recall = np.bincount(labels, self.weight * right)[labels] / totals[labels]
        return self._wilson(float(np.sum(part * right)), part * (right - recall), 1.0)

    def auc(self, ranking: NDArray, positive: NDArray) -> Estimate:
        """With DeLong's variance: a row's pull is the share of the other class that it ranks rightly."""
        value, pulls = area_under_curve(ranking, positive, self.weight)
        rare = np.average(positive, weights=self.data.repeats) < 0.5
        return self._wilson(value, pulls, positive if rare else ~positive)

    def best_ranked(self, ranking: NDArray, share: float) -> NDArray[np.float64]:
        """How much of each row is in the top `share` of the weight. Tied rows get equal parts."""
        ranks = np.unique(-ranking, return_inverse=True)[1]
        weights = np.bincount(ranks, self.weight)
        room = share * weights.sum() - (np.cumsum(weights) - weights)
        return np.clip(room / weights, 0, 1)[ranks]


def area_under_curve(ranking: NDArray, positive: NDArray[np.bool_], weight: NDArray) -> tuple[float, NDArray]:
    """The chance that a positive row outranks a negative one, ties counting half; and each row's pull."""
    if positive.all() or not positive.any():
        return np.nan, np.zeros(len(ranking))
    ranks = np.unique(ranking, return_inverse=True)[1]
    part = weight / np.bincount(positive, weight)[positive.astype(np.intp)]
    ups, downs = np.bincount(ranks, part * positive), np.bincount(ranks, part * ~positive)
    # By rank, the share of the other class that a positive row, and a negative one, is ordered rightly with.
    beaten, beating = np.cumsum(downs) - downs / 2, 1 - np.cumsum(ups) + ups / 2
    area = float(np.sum(ups * beaten))
    return area, part * (np.where(positive, beaten[ranks], beating[ranks]) - area)
