"""The formulas that are worth scoring at a node, and the best cut of each."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.formulas import Formula, ratio

#: A sum or a difference is tried if neither column is more than this many times as spread as the other.
_LIKE_SPREADS = 8
#: A divisor is never negative, and is zero in at most this share of the rows.
_MOST_ZEROS = 0.05
_CLIPPED_SHARE = 0.02
SHORT_DIGITS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)
_LONG_DIGITS = tuple(digits / 10 for digits in range(10, 100))
#: A smaller coefficient reads better the other way round, and a larger one is too long.
_LEAST_COEFFICIENT, _GREATEST_COEFFICIENT = 0.01, 1e9


class BestCuts(NamedTuple):
    """Per candidate column: the squared error that its best cut removes, and which rows go left."""

    gain: NDArray[np.float64]
    #: Values up to this go left, and missing values too where `missing_left`.
    last_left: NDArray[np.float64]
    missing_left: NDArray[np.bool_]

    def sends_left(self, index: int, cells: NDArray) -> NDArray[np.bool_]:
        return np.where(np.isnan(cells), self.missing_left[index], cells <= self.last_left[index])


def best_cuts(cells: NDArray, residuals: NDArray, weight: NDArray, min_rows: int) -> BestCuts:
    """`cells` has a row per candidate. `residuals` has a row per output, whose weighted mean is 0."""
    order = np.argsort(cells, axis=1)
    ordered = np.take_along_axis(cells, order, axis=1)
    amounts = np.vstack([weight, weight * residuals])
    running = np.cumsum(amounts.take(order[:, :-1], axis=1), axis=2)
    counts, total, missing = np.arange(1, len(weight)), weight.sum(), np.isnan(cells)
    parts = ~(ordered[:, 1:] <= ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])

    def gains(sums: NDArray, n_left: NDArray, allowed: NDArray) -> NDArray[np.float64]:
        allowed = allowed & (n_left >= min_rows) & (n_left <= len(weight) - min_rows)
        balance = np.maximum(sums[0] * (total - sums[0]) / total, 1e-9 * total)
        return np.einsum("ijk,ijk->jk", sums[1:], sums[1:]) / balance * allowed

    found, missing_left = gains(running, counts, parts), np.zeros(len(cells), bool)
    if len(gapped := np.flatnonzero(missing.any(axis=1))):
        sums = running[:, gapped] + (amounts @ missing[gapped].T)[:, :, None]
        other = gains(sums, counts + missing[gapped].sum(axis=1, keepdims=True), parts[gapped])
        missing_left[gapped] = other.max(axis=1) > found[gapped].max(axis=1)
        found[missing_left] = other[missing_left[gapped]]
    best = np.arange(len(cells)), found.argmax(axis=1)
    return BestCuts(found[best], ordered[best], missing_left)


def results_of(formulas: Sequence[Formula], names: Sequence[str], operands: NDArray) -> NDArray[np.float64]:
    """A row for each formula, worked out together. `operands` has a row for each name."""
    first, second = (operands[[names.index(one.operands[side]) for one in formulas]] for side in range(2))
    divides = np.array([one.coefficient is None for one in formulas])
    results = first + np.array([[one.coefficient or 0.0] for one in formulas]) * second
    results[divides] = ratio(first[divides], second[divides])
    return results


def first_candidates(
    names: Sequence[str], cells: NDArray, outcome: NDArray, weight: NDArray
) -> Iterator[Formula]:
    """For each two columns: a ratio, a sum and a difference where they make sense, and a fitted line."""
    n_known = np.count_nonzero(~np.isnan(cells), axis=1)
    shares = np.array([0, _CLIPPED_SHARE, _MOST_ZEROS, 0.5, 1 - _CLIPPED_SHARE])
    places = np.rint(np.maximum(n_known - 1, 0)[:, None] * shares).astype(np.intp)
    least, low, nearly_least, median, high = np.take_along_axis(np.sort(cells, axis=1), places, axis=1).T
    spread, may_divide = high - low, (least >= 0) & (nearly_least > 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        scaled = np.nan_to_num((np.clip(cells.T, low, high) - median) / spread)
    scaled -= np.average(scaled, axis=0, weights=weight)
    products, moments = (scaled.T * weight) @ scaled, (weight * outcome) @ scaled
    varying, spread = np.flatnonzero(spread > 0).tolist(), spread.tolist()
    products, moments = products.tolist(), moments.tolist()
    for a, b in combinations(varying, 2):
        if divisors := [at for at in (a, b) if may_divide[at]]:
            divisor = max(divisors, key=lambda at: (least[at] > 0, at))
            yield Formula(names[a + b - divisor], names[divisor])
        if 1 / _LIKE_SPREADS <= spread[a] / spread[b] <= _LIKE_SPREADS:
            yield from (Formula(names[a], names[b], sign) for sign in (-1.0, 1.0))
        # Least squares, by Cramer's rule. Only the ratio of the two slopes matters.
        slope_a = (products[b][b] * moments[a] - products[a][b] * moments[b]) * spread[b]
        slope_b = (products[a][a] * moments[b] - products[a][b] * moments[a]) * spread[a]
        if slope_a and 1 / _GREATEST_COEFFICIENT < abs(slope_b / slope_a) < _GREATEST_COEFFICIENT:
            yield Formula(names[a], names[b], slope_b / slope_a)


def lines_near(line: Formula, reach: float, *, short: bool) -> Iterator[Formula]:
    """Those with a round coefficient, within a factor `reach` of this one's, written either way round."""
    assert line.coefficient is not None
    size = abs(line.coefficient)
    for operands, middle in ((line.operands, size), (line.operands[::-1], 1 / size)):
        low, high = max(middle / reach, _LEAST_COEFFICIENT), min(middle * reach, _GREATEST_COEFFICIENT)
        for exponent in range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1):
            for digits in SHORT_DIGITS if short else _LONG_DIGITS:
                if low <= digits * 10.0**exponent <= high:
                    yield Formula(*operands, math.copysign(float(f"{digits}e{exponent}"), line.coefficient))


def is_short(coefficient: float) -> bool:
    return float(f"{abs(coefficient):e}".partition("e")[0]) in SHORT_DIGITS
