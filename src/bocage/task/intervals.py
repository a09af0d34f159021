"""The 95% intervals of shares, means, rates and quantiles, for many groups of rows at once.

Weights say how much a row matters, not how many rows it stands for: rescaling them changes no interval.
A group without rows gets NaN throughout.
"""

from typing import NamedTuple

import numpy as np
import scipy  # It loads `special` when first used, which predicting never does.
from numpy.typing import ArrayLike, NDArray

from bocage.data.dataset import Dataset
from bocage.task.moments import Moments

#: The normal quantile that leaves 2.5% above it.
Z = 1.959963984540054
#: The dispersion of all the groups counts for this many events in that of each.
_POOLED_EVENTS = 2


class Interval(NamedTuple):
    """Arrays of one shape."""

    value: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def _freedom(n_units: ArrayLike) -> NDArray[np.float64]:
    """One unit says nothing of how units differ."""
    n = np.asarray(n_units, np.float64)
    return np.where(n > 1 + 1e-9, n - 1, np.nan)


def _student(freedom: NDArray) -> NDArray[np.float64]:
    """The counterpart of Z. It is slow to find, and a large tree has few distinct sizes."""
    distinct, index = np.unique(np.maximum(freedom, 1), return_inverse=True)
    return scipy.special.stdtrit(distinct, scipy.special.ndtr(Z))[index.reshape(np.shape(freedom))]


def share_interval(share: ArrayLike, n_rows: ArrayLike) -> Interval:
    """Wilson's interval, which stays within 0 and 1 and has a width even for a pure group."""
    value, n = np.clip(np.asarray(share, np.float64), 0, 1), np.asarray(n_rows, np.float64)
    middle = (value * n + Z**2 / 2) / (n + Z**2)
    half = Z * np.sqrt(value * (1 - value) * n + Z**2 / 4) / (n + Z**2)
    return Interval(value, np.clip(middle - half, 0, value), np.clip(middle + half, value, 1))


def effective_rows(shares: Moments) -> NDArray[np.float64]:
    """As many independent, equal rows as would know each share as well, after Korn and Graubard (1998)."""
    rows, n_units = np.maximum(shares.rows, 1), shares.n_units
    spread, freedom = shares.value * (1 - shares.value), _freedom(n_units)
    measured = np.square(shares.error) * n_units / freedom * (rows - 1) / rows
    # A few units may agree by chance, so the variance of independent rows has one vote beside theirs.
    variance = (freedom * measured + spread / rows) / n_units
    for_few_units = np.square(_student(rows - 1) / _student(freedom))
    n_rows = spread / np.where(variance > 0, variance, np.nan) * for_few_units
    # A pure group has no spread to measure, and each of its units counts for one row.
    return np.where((spread > 1e-12) & (n_units > 1 + 1e-9), np.maximum(n_rows, 1), n_units)


def mean_interval(mean: ArrayLike, error: ArrayLike, n_units: ArrayLike) -> Interval:
    """Student's interval. `error` is as in Moments. One unit gives no bounds."""
    value, freedom = np.asarray(mean, np.float64), _freedom(n_units)
    with np.errstate(over="ignore"):
        half = _student(freedom) * np.sqrt(1 + 1 / freedom) * np.asarray(error)
        return Interval(value, value - half, value + half)


def rate_interval(rates: Moments) -> Interval:
    """The gamma interval of Fay and Feuer (1997), with the dispersion that the rows show.

    A rate is read as a number of events, each of which adds a `step`: its variance over its value. For
    Poisson counts that is one over the exposure. It is more for overdispersed counts and for amounts.
    """
    value, freedom = rates.value, _freedom(rates.n_units)
    with np.errstate(invalid="ignore", divide="ignore"):
        own = rates.error / value * rates.error * (1 + 1 / freedom)
        is_measured, totals = np.isfinite(own), value * rates.weight
        pooled = np.sum(own * rates.weight * (totals / totals[is_measured].sum()), where=is_measured)
        # Few events say little of their own size, and none say nothing.
        say = np.where(is_measured, np.fmin(value / own, freedom), 0)
        step = say * np.where(is_measured, own, 0) + _POOLED_EVENTS * pooled / rates.weight
        step = np.where(is_measured.any(), step / (say + _POOLED_EVENTS), np.nan)
        events = value / step
        tail = scipy.special.ndtr(-_student(np.nan_to_num(freedom) + _POOLED_EVENTS))
        low = np.where(value > 0, scipy.special.gammaincinv(events + 0.5, tail) * step, 0 * step)
        high = scipy.special.gammainccinv(events + 1, tail) * step
    is_constant = step == 0
    low, high = np.where(is_constant, value, np.minimum(low, value)), np.where(is_constant, value, high)
    return Interval(value, *(np.where(np.isnan(rates.n_units), np.nan, bound) for bound in (low, high)))


def quantile_intervals(level: float, data: Dataset, group: NDArray, n_groups: int) -> Interval:
    """Woodruff's interval: the quantiles at either end of the interval for a share of `level`."""
    order = np.lexsort((data.y, group))
    sizes = np.bincount(group, minlength=n_groups)
    stops, weights = np.cumsum(sizes), np.bincount(group, data.weights, n_groups)
    # Each group's shares add up to one, so that a light group keeps its digits after a heavy one.
    below = np.append(0, np.cumsum((data.weights / weights[group])[order]))
    starts, ordered = stops - sizes, np.append(data.y[order], np.nan)

    def quantiles(shares: NDArray | float) -> NDArray:
        places = np.searchsorted(below, below[starts] + shares) - 1
        return ordered[np.where(sizes > 0, np.clip(places, starts, stops - 1), -1)]

    value = quantiles(level - 1e-9) / 2 + quantiles(level + 1e-9) / 2
    n_rows = effective_rows(Moments.of_rows(data.y <= value[group], data, group, n_groups))
    half = Z * np.sqrt(level * (1 - level) / n_rows)
    is_bounded = half < min(level, 1 - level)
    return Interval(value, *(np.where(is_bounded, quantiles(level + step), np.nan) for step in (-half, half)))
