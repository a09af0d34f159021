"""The usual scores, each with a 95% interval.

Nearly every score is a ratio r = Σ w a / Σ w b over rows. A row pulls it by w (a - r b) / Σ w b, and the
variance of r is the sum of the squared pulls, after adding up those of each group. Nothing is resampled.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.model.losses import Loss, average_answer, row_losses
from bocage.study.base.refits import Predictions
from bocage.study.base.scores import area_under_curve
from bocage.task.intervals import mean_interval, share_interval

_LEAST_PROBABILITY = 1e-15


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

    def _student(self, value: float, pulls: NDArray) -> Estimate:
        repeats, variance = self.data.repeats, self._sum_squares(pulls)
        n_units = np.count_nonzero(self._by_unit(self.weight)) if repeats is None else repeats.sum()
        return Estimate(*map(float, mean_interval(value, variance * n_units, n_units)))

    def _wilson(self, value: float, pulls: NDArray, among: NDArray | float) -> Estimate:
        """On as many rows as would give the same variance."""
        if np.isnan(value):
            return Estimate()
        variance, weight = self._sum_squares(pulls), self.weight * among
        if variance > 1e-24:
            return Estimate(*map(float, share_interval(value, value * (1 - value) / variance)))
        return Estimate(*map(float, share_interval(value, weight.sum() ** 2 / self._sum_squares(weight))))

    def ratio(self, top: NDArray, bottom: NDArray | float = 1.0) -> Estimate:
        return self._student(*self._pulls(top, bottom))

    def share(self, hits: NDArray, among: NDArray | float = 1.0) -> Estimate:
        return self._wilson(*self._pulls(hits * among, among), among)

    def losses_of_average(self, loss: Loss) -> NDArray[np.float64]:
        data, average = self.data, average_answer(loss, self.data)
        if data.y.min() == data.y.max():
            return np.zeros(data.n_rows)  # Whatever rounding does to the mean.
        return row_losses(loss, np.broadcast_to(average, (data.n_rows, len(average))), data.y)

    def skill(self, loss: Loss, values: NDArray) -> Estimate:
        base = self.losses_of_average(loss)
        found = self.ratio(base - row_losses(loss, values, self.data.y), base)
        return Estimate(found.value, found.low, float(np.minimum(found.high, 1)))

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


def actual_and_predicted(found: Predictions, label: int) -> tuple[NDArray, NDArray]:
    """What happened and what was predicted: the number, or whether the class is `label` and its chance."""
    if found.data.target.classes is None:
        return found.data.y, found.values[:, 0]
    return found.data.y == label, found.values[:, label]


def measure(found: Predictions, loss: Loss, label: int, top: float) -> dict[str, Estimate]:
    """Every score that suits the target, by name."""
    scorer, values, data = Scorer(found.data), found.values, found.data
    actual, predicted = actual_and_predicted(found, label)
    ranking = np.zeros(len(predicted)) if found.flat else predicted
    best = scorer.best_ranked(ranking, top)
    scores = {"skill": scorer.skill(loss, values)}
    if loss == "brier":
        scores |= _class_scores(scorer, values, label, ranking)
        return scores | {"top": scorer.share(actual, best), "overall": scorer.share(actual)}
    error = predicted - actual
    if loss == "poisson":
        scores["deviance"] = scorer.ratio(row_losses(loss, values, actual)).at_least(0)
    if data.exposure is None:
        if loss != "squared_error":
            scores["r2"] = scorer.skill("squared_error", values)
        squared = scorer.ratio(np.square(error)).at_least(0)
        scores["rmse"] = Estimate(squared.value**0.5, squared.low**0.5, squared.high**0.5)
        scores["mae"] = scorer.ratio(np.abs(error)).at_least(0)
    scores["bias"] = scorer.ratio(error)
    return scores | {"top": scorer.ratio(actual * best, best), "overall": scorer.ratio(actual)}


def _class_scores(scorer: Scorer, values: NDArray, label: int, ranking: NDArray) -> dict[str, Estimate]:
    y, answer = scorer.data.y.astype(np.intp), values.argmax(axis=1)
    right, is_label, says_label = answer == y, y == label, answer == label
    own = np.maximum(values[np.arange(len(y)), y], _LEAST_PROBABILITY)
    # F1 is a rising function of the share of hits among rows that are the class or are said to be.
    overlap = scorer.share(right, is_label | says_label)
    return {
        "accuracy": scorer.share(right),
        "balanced_accuracy": scorer.balanced_accuracy(right),
        "log_loss": scorer.ratio(-np.log(own)).at_least(0),
        "auc": scorer.auc(ranking, is_label),
        "precision": scorer.share(right, says_label),
        "recall": scorer.share(right, is_label),
        "f1": Estimate(*(2 * x / (1 + x) for x in (overlap.value, overlap.low, overlap.high))),
    }
