"""What was observed in groups of rows, with all that an interval needs to know of it.

A *unit* is what varies independently: a row, or the rows that share a value of `Dataset.groups`. A mean
m = Σ w y / Σ w is pulled by each unit by its Σ w (y - m) / Σ w, and the variance of m is the sum of the
squared pulls. That assumes no law for y, so it holds for overdispersed counts and for amounts too.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset

_FEW_ROWS, _MOST_RAISE = 50, 3

Total = Callable[[NDArray], NDArray]


class Moments(NamedTuple):
    """An entry per group of rows, or per node. Where there are no rows, all but the counts are NaN."""

    rows: NDArray
    #: Sample weights times exposures. Never class weights, nor a resample's.
    weight: NDArray[np.float64]
    #: A share, a mean, a rate or a quantile. This and `error` may have a column per output.
    value: NDArray[np.float64]
    #: The value's standard error, with no correction for few units. NaN where it is not known.
    error: NDArray[np.float64]
    #: As many units of equal weight as would give the same precision, after Kish.
    n_units: NDArray[np.float64]

    @classmethod
    def of_rows(
        cls, outcome: NDArray, data: Dataset, group: NDArray, n_groups: int, gather: Total | None = None
    ) -> "Moments":
        """The mean `outcome` in each `group` of the rows of `data`.

        `gather` turns sums by group into sums over unions of groups. Units must then be single rows.
        """

        def total(amounts: NDArray) -> NDArray:
            sums = np.bincount(group, amounts, n_groups)
            return sums if gather is None else gather(sums)

        # Scaled by powers of two: exact, and safe from overflow.
        heaviest, largest = _power_of_two(data.weights), _power_of_two(outcome)
        weight, outcome = data.weights / heaviest, outcome / largest
        weights = total(weight)
        divisor = np.where(weights > 0, weights, np.nan)
        mean = total(weight * outcome) / divisor
        if data.groups is None:
            squared, pulls = _squares_by_row(outcome, weight, mean, data.concentration, total)
        else:
            squared, pulls = _squares_by_unit(outcome - mean[group], weight, data.groups, group, n_groups)
        rows = data.count_rows(group, n_groups)
        return cls(
            rows if gather is None else gather(rows),
            weights * heaviest,
            mean * largest,
            np.sqrt(pulls) / divisor * largest,
            np.square(divisor) / np.where(squared > 0, squared, np.nan),
        )

    @classmethod
    def of_classes_in_units(cls, data: Dataset, group: NDArray, n_groups: int) -> "Moments":
        """As `of_rows` for each class's share, where rows come in units, but in one pass for all classes.

        With W a unit's weight in a group, V that of one class in it, and m the class's share of the group,
        the squared pulls are Σ (V - m W)² = Σ V² - 2 m Σ V W + m² Σ W².
        """
        assert data.groups is not None
        n_classes, heaviest = data.target.n_outputs, _power_of_two(data.weights)
        keys = (data.groups.astype(np.int64) * n_groups + group) * n_classes + data.y.astype(np.int64)
        keys, which = np.unique(keys, return_inverse=True)
        own = np.bincount(which, data.weights / heaviest)
        cell = np.cumsum(np.diff(keys // n_classes, prepend=-1) > 0) - 1
        whole = np.bincount(cell, own)[cell]
        totals, own_squares, products = (
            np.bincount(keys % (n_groups * n_classes), amounts, n_groups * n_classes).reshape(n_groups, -1)
            for amounts in (own, own * own, own * whole)
        )
        weights, squared = totals.sum(axis=1), products.sum(axis=1)
        divisor = np.where(weights > 0, weights, np.nan)[:, None]
        shares = totals / divisor
        pulls = np.maximum(own_squares - 2 * shares * products + shares**2 * squared[:, None], 0)
        n_units = np.square(divisor[:, 0]) / np.where(squared > 0, squared, np.nan)
        return cls(
            data.count_rows(group, n_groups), weights * heaviest, shares, np.sqrt(pulls) / divisor, n_units
        )

    @classmethod
    def side_by_side(cls, by_output: Sequence["Moments"]) -> "Moments":
        value, error = np.stack([(one.value, one.error) for one in by_output], axis=-1)
        return by_output[0]._replace(value=value, error=error)

    def take(self, entries: NDArray | Sequence[int]) -> "Moments":
        return Moments(*(array[entries] for array in self))

    def of_output(self, output: NDArray | int) -> "Moments":
        """From a column per output to one: the same for all entries, or each entry's own."""
        cells = np.arange(len(self.rows)), output
        return self._replace(value=self.value[cells], error=self.error[cells])


def _power_of_two(values: NDArray) -> float:
    return float(np.ldexp(0.5, np.frexp(float(np.abs(values).max(initial=0)))[1]))


def _squares_by_row(
    outcome: NDArray, weight: NDArray, mean: NDArray, concentration: NDArray | None, total: Total
) -> tuple[NDArray, NDArray]:
    """Σ w² and Σ w² (y - m)², from sums that add up over groups. Centring keeps their digits."""
    centre = outcome.mean() if len(outcome) else 0.0
    away, shift = outcome - centre, mean - centre

    def deviations(factors: NDArray) -> tuple[NDArray, NDArray]:
        count, first, second = total(factors), total(factors * away), total(factors * np.square(away))
        return count, np.maximum(second - 2 * shift * first + np.square(shift) * count, 0)

    squared, pulls = deviations(np.square(weight) * (1.0 if concentration is None else concentration))
    weights, spread = deviations(weight)
    # A few heavy rows may lie near the mean by chance. So the pulls are raised toward what they would be
    # if weights had nothing to do with outcomes, the more so the fewer rows count.
    with np.errstate(invalid="ignore", divide="ignore"):
        unrelated = np.clip(spread / weights * squared, pulls, _MOST_RAISE * pulls)
        doubt = _FEW_ROWS / (np.square(weights) / squared + _FEW_ROWS)
    return squared, pulls + doubt * (unrelated - pulls)


def _squares_by_unit(
    residual: NDArray, weight: NDArray, units: NDArray, group: NDArray, n_groups: int
) -> tuple[NDArray, NDArray]:
    """The same, once the rows that a unit has in a group are added up."""
    cells, cell = np.unique(units.astype(np.int64) * n_groups + group, return_inverse=True)

    def squares(amounts: NDArray) -> NDArray:
        return np.bincount(cells % n_groups, np.square(np.bincount(cell, amounts)), n_groups)

    return squares(weight), squares(weight * residual)
