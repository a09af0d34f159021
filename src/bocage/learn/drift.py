"""Telling how well a model ranks later rows apart from whether their average has moved.

A loss mixes the two. Ranking is the covariance of estimates and outcomes within short slices of time, which
no change of level affects. Neighbouring rows may move together, so the slices are the units of its test.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.learn.folds import Folds
from bocage.model.record import DriftRecord
from bocage.task.scorer import Scorer
from bocage.task.task import Task

N_SLICES = 120
#: Where time is cut.
SLICE_SHARES = np.arange(1, N_SLICES) / N_SLICES
#: Standard errors by which a ranking, or the level of a fold, must stand out.
_CLEAR = 3.0
#: Fewer are enough to prefer a tree to a root that is known to be at the wrong level.
_LIKELY = 2.0
#: A drift is told if it is worth this much skill, and so many squared standard errors.
_LEAST_COST, _LEAST_SQUARED_ERRORS = 0.01, 16


def slices_of(periods: NDArray, n_periods: int, row_numbers: NDArray) -> NDArray[np.intp]:
    """Each row's slice. Where there are few distinct times, the rows of each take several slices in turn."""
    turns = N_SLICES // n_periods
    return periods.astype(np.intp) * turns + row_numbers % turns


def time_slices(data: Dataset) -> NDArray[np.intp]:
    assert data.time is not None
    starts = np.unique(np.quantile(data.time, SLICE_SHARES, method="higher"))
    return slices_of(np.searchsorted(starts, data.time, "right"), len(starts) + 1, np.arange(data.n_rows))


class SliceSums(NamedTuple):
    """Weighted sums by slice, of outcomes and estimates less a centre. Those of several parts add up."""

    rows: NDArray
    weight: NDArray
    outcomes: NDArray  #: With a column per output, like `estimates`.
    estimates: NDArray
    products: NDArray
    squares: NDArray  #: Of the outcomes.

    @classmethod
    def of(
        cls, task: Task, estimates: NDArray, centre: NDArray, y: NDArray, weight: NDArray, slices: NDArray
    ) -> "SliceSums":
        def total(amounts: NDArray) -> NDArray:
            return np.bincount(slices, amounts * weight, N_SLICES)

        outcomes, estimates = task.outcome_columns(y) - centre, estimates - centre
        return cls(
            np.bincount(slices, minlength=N_SLICES),
            np.bincount(slices, weight, N_SLICES),
            np.column_stack([total(column) for column in outcomes.T]),
            np.column_stack([total(column) for column in estimates.T]),
            total((outcomes * estimates).sum(axis=1)),
            total(np.square(outcomes).sum(axis=1)),
        )

    def covariances(self) -> NDArray:
        weight = np.where(self.weight > 0, self.weight, 1.0)
        found = self.products - (self.outcomes * self.estimates).sum(axis=1) / weight
        return np.where(np.abs(found) > 1e-9 * self.squares, found, 0.0)  # The rest is rounding.


def _standard_errors(amounts: NDArray) -> NDArray:
    """How far from zero the sum of independent amounts is."""
    spread = np.sqrt(np.square(amounts).sum(axis=0))
    return amounts.sum(axis=0) / np.where(spread > 0, spread, 1.0)


def _ranking(folds: Sequence[SliceSums]) -> float:
    return float(_standard_errors(np.concatenate([fold.covariances() for fold in folds])))


class RankingRule:
    """Where the level drifts and the loss would keep the root alone, a candidate that ranks the rows.

    `sum_folds` gives each fold's sums under a candidate, centred on that fold's root. `candidates` are those
    worth trying, the simplest first.
    """

    def __init__(self, candidates: Sequence[int], sum_folds: Callable[[int], Sequence[SliceSums]]) -> None:
        self.candidates, self._sum_folds = candidates, cache(sum_folds)

    def choose(self, folds: Sequence[int]) -> int | None:
        if not self.candidates:
            return None
        levels = (self._sum_folds(self.candidates[0])[fold].outcomes for fold in folds)
        if not any(np.abs(_standard_errors(level)).max() > _CLEAR for level in levels):
            return None
        found = [_ranking([self._sum_folds(one)[fold] for fold in folds]) for one in self.candidates]
        enough = max(_LIKELY, max(found) - 1)
        return next((one for one, own in zip(self.candidates, found, strict=True) if own >= enough), None)


def _is_drift(shift: NDArray, variance: float, n_before: int, n_after: int) -> bool:
    cost = np.square(shift).sum() / variance if variance > 0 else 0.0
    return bool(cost > _LEAST_COST and cost / (1 / n_before + 1 / n_after) > _LEAST_SQUARED_ERRORS)


def drift_of_sums(
    earlier: SliceSums, folds: Sequence[SliceSums], centre: NDArray, exponent: int
) -> DriftRecord | None:
    """From the last fold's training rows to its held-out ones. All are scaled by 2 to the -`exponent`."""
    last = folds[-1]
    if not (earlier.weight.any() and last.weight.any()):
        return None
    before, after = (sums.outcomes.sum(axis=0) / sums.weight.sum() for sums in (earlier, last))
    variance = last.squares.sum() / last.weight.sum() - np.square(after).sum()
    if not _is_drift(after - before, variance, earlier.rows.sum(), last.rows.sum()):
        return None
    before, after = (np.ldexp(level + centre, exponent).tolist() for level in (before, after))
    return {"before": before, "after": after, "ranks": _ranking(folds) > _CLEAR}


def drift_over_folds(
    task: Task, data: Dataset, plan: Folds, estimates: Sequence[NDArray]
) -> DriftRecord | None:
    """`estimates` are each fold's, for its held-out rows. None unless the folds follow a time."""
    if plan.kind != "time" or not task.adds_up:
        return None
    exponent = task.exponent_of(data.y)
    y, weight, slices = np.ldexp(data.y, -exponent), data.weights / data.weights.max(), time_slices(data)
    centre = np.average(task.outcome_columns(y), axis=0, weights=weight)

    def sums(rows: NDArray, values: NDArray) -> SliceSums:
        return SliceSums.of(task, values, centre, y[rows], weight[rows], slices[rows])

    folds = [
        sums(fold.test, np.ldexp(own, -exponent)) for fold, own in zip(plan.folds, estimates, strict=True)
    ]
    return drift_of_sums(sums(plan.folds[-1].train, centre[None]), folds, centre, exponent)


def drift_from(
    task: Task, before: NDArray, n_before: int, data: Dataset, estimates: NDArray
) -> DriftRecord | None:
    """From a model's training rows, whose average was `before`, to some other rows."""
    outcomes = task.outcome_columns(data.y)
    after = np.average(outcomes, axis=0, weights=data.weight)
    scale = np.abs(outcomes - after).max() or 1.0
    deviations = (outcomes - after) / scale
    variance = np.average(np.square(deviations).sum(axis=1), weights=data.weight)
    if not _is_drift((after - before) / scale, variance, n_before, data.count_rows()[0]):
        return None
    centred = (estimates - np.average(estimates, axis=0, weights=data.weight)) / scale
    ranks = np.ptp(estimates, axis=0).any() and Scorer(data).ratio((deviations * centred).sum(axis=1)).low > 0
    return {"before": before.tolist(), "after": after.tolist(), "ranks": bool(ranks)}
