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
from bocage.engine.columns.equal_keys import Numbering, number_keys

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

        `gather` turns sums by group into sums over unions of groups. No unit may then be in two groups.
        """

        def total(amounts: NDArray, of: NDArray = group) -> NDArray:
            sums = np.bincount(of, amounts, n_groups)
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
            # Each group is its own centre, which keeps most digits, unless its sums must add to others'.
            centre = mean if gather is None else np.full(n_groups, outcome.mean())
            cells, first_row = _cells(data.groups, group, n_groups)
            held, away = (
                np.bincount(cells, amounts) for amounts in (weight, weight * (outcome - centre[group]))
            )
            squared, products, pulls = (
                total(amounts, group[first_row]) for amounts in (held**2, held * away, away**2)
            )
            shift = mean - centre
            pulls = np.maximum(pulls - 2 * shift * products + shift**2 * squared, 0)
        rows = data.count_rows(group, n_groups)
        return cls(
            rows if gather is None else gather(rows),
            weights * heaviest,
            mean * largest,
            np.sqrt(pulls) / divisor * largest,
            np.square(divisor) / np.where(squared > 0, squared, np.nan),
        )

    @classmethod
    def of_classes(
        cls, data: Dataset, group: NDArray, n_groups: int, gather: Total | None = None
    ) -> "Moments":
        """As `of_rows` for each class's share, but in one pass for all the classes.

        With W a unit's weight in a group, V that of one class in it, and m the class's share of the group,
        the squared pulls are Σ (V - m W)² = Σ V² - 2 m Σ V W + m² Σ W².
        """
        # Rows of a class that the model never saw count in their groups, and get no column.
        n_known, heaviest = data.target.n_outputs, _power_of_two(data.weights)
        n_classes = max(n_known, int(data.y.max(initial=0)) + 1)
        own: NDArray = data.weights / heaviest
        places = group.astype(np.int64) * n_classes + data.y.astype(np.int64)
        gather = gather or np.asarray

        def total(amounts: NDArray) -> NDArray:
            return gather(np.bincount(places, amounts, n_groups * n_classes).reshape(n_groups, -1))

        if data.groups is None:
            own_squares = products = total(
                own**2 * (1.0 if data.concentration is None else data.concentration)
            )
        else:
            parts, first_row = _cells(data.groups, places, n_groups * n_classes)
            own, places = np.bincount(parts, own), places[first_row]
            cells = _cells(data.groups[first_row], group[first_row], n_groups).numbers
            own_squares, products = total(own**2), total(own * np.bincount(cells, own)[cells])
        totals = total(own)
        weights, squared = totals.sum(axis=1, keepdims=True), products.sum(axis=1, keepdims=True)
        divisor = np.where(weights > 0, weights, np.nan)
        shares = totals / divisor
        pulls = np.maximum(own_squares - 2 * shares * products + shares**2 * squared, 0)
        if data.groups is None:
            pulls = _raised(pulls, totals * (1 - shares), weights, squared)
        return cls(
            gather(data.count_rows(group, n_groups)),
            weights[:, 0] * heaviest,
            np.ascontiguousarray(shares[:, :n_known]),
            np.sqrt(pulls[:, :n_known]) / divisor,
            (np.square(divisor) / np.where(squared > 0, squared, np.nan))[:, 0],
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
    return squared, _raised(pulls, spread, weights, squared)


def _raised(pulls: NDArray, spread: NDArray, weights: NDArray, squared: NDArray) -> NDArray:
    """A few heavy rows may lie near the mean by chance, so the squared pulls are raised.

    They move toward what they would be if weights had nothing to do with outcomes, the more so the fewer
    rows count. The other sums are Σ w (y - m)², Σ w and Σ w².
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        unrelated = np.clip(spread / weights * squared, pulls, _MOST_RAISE * pulls)
        doubt = _FEW_ROWS / (np.square(weights) / squared + _FEW_ROWS)
    return pulls + doubt * (unrelated - pulls)


def _cells(units: NDArray, group: NDArray, n_groups: int) -> Numbering:
    """The rows that a unit has in a group make one cell."""
    return number_keys(units.astype(np.int64, copy=False) * n_groups + group)
