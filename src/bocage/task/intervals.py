"""Means, shares and rates with their 95% intervals, for many groups at once.

Weights say how much a row matters, not how many rows it stands for: rescaling them changes no interval.
A group without rows gets NaN throughout.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaincinv, stdtrit

from bocage.data.dataset import Dataset

_TAIL = 0.025
#: The normal quantile that leaves that tail.
Z = 1.959963984540054


class Interval(NamedTuple):
    """Arrays of one shape."""

    value: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


class Moments(NamedTuple):
    """All that an interval needs to know of each group of rows."""

    mean: NDArray[np.float64]
    #: The mean squared deviation.
    variance: NDArray[np.float64]
    #: As many equal rows, and as much exposure, as would give a mean of the same precision.
    n_rows: NDArray
    exposure: NDArray

    @classmethod
    def of_rows(cls, outcome: NDArray, data: Dataset, group: NDArray, n_groups: int) -> "Moments":
        """`outcome` is weighted as the rows of `data` are, and `group` numbers their groups."""
        weight = data.weights / data.weights.max(initial=0)
        squares = np.square(weight) * (1.0 if data.concentration is None else data.concentration)

        def total(amounts: NDArray) -> NDArray:
            return np.bincount(group, amounts, n_groups)

        weights, squared = (np.where(sums > 0, sums, np.nan) for sums in (total(weight), total(squares)))
        mean = total(weight * outcome) / weights
        variance = total(squares * np.square(outcome - mean[group])) / squared
        # Kish's effective number of rows.
        n_rows = weights**2 / squared
        exposure = n_rows if data.exposure is None else weights**2 / total(squares / data.exposure)
        return cls(mean, variance, n_rows, exposure)


def share_interval(share: ArrayLike, n_rows: ArrayLike) -> Interval:
    """Wilson's interval, which stays within 0 and 1 and has a width even for a pure group."""
    value, n = np.clip(np.asarray(share, np.float64), 0, 1), np.asarray(n_rows, np.float64)
    middle = (value * n + Z**2 / 2) / (n + Z**2)
    reach = Z * np.sqrt(value * (1 - value) * n + Z**2 / 4) / (n + Z**2)
    return Interval(value, np.clip(middle - reach, 0, value), np.clip(middle + reach, value, 1))


def mean_interval(mean: ArrayLike, variance: ArrayLike, n_rows: ArrayLike) -> Interval:
    """Student's interval. `variance` is the mean squared deviation. One row gives no bounds."""
    value, n = np.asarray(mean, np.float64), np.asarray(n_rows, np.float64)
    freedom = np.where(n > 1 + 1e-9, n - 1, np.nan)
    reach = stdtrit(np.maximum(freedom, 1), 1 - _TAIL) * np.sqrt(np.maximum(variance, 0) / freedom)
    return Interval(value, value - reach, value + reach)


def rate_interval(rate: ArrayLike, exposure: ArrayLike) -> Interval:
    """Garwood's exact interval for a Poisson count of `rate * exposure`, as a rate."""
    value, exposure = np.asarray(rate, np.float64), np.asarray(exposure, np.float64)
    count, exposure = value * exposure, np.where(exposure > 0, exposure, np.nan)
    low = np.where(count == 0, 0.0, gammaincinv(np.where(count > 0, count, np.nan), _TAIL))
    return Interval(value, low / exposure, gammaincinv(count + 1, 1 - _TAIL) / exposure)


def quantile_intervals(level: float, data: Dataset, group: NDArray, n_groups: int) -> Interval:
    """Woodruff's interval: the quantiles at either end of the interval for a share of `level`."""
    found, order = np.full((3, n_groups), np.nan), np.lexsort((data.y, group))
    reaches = Z * np.sqrt(level * (1 - level) / Moments.of_rows(group, data, group, n_groups).n_rows)
    weights = data.weights
    for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        y, weight, reach = data.y[rows], weights[rows], reaches[group[rows[0]]]
        shares = np.clip(level + np.array([-1e-12, 1e-12, -reach, reach]), 0, 1 - 1e-12)
        below, above, *bounds = y[np.searchsorted(np.cumsum(weight), shares * weight.sum())]
        bounded = reach < min(level, 1 - level)
        found[:, group[rows[0]]] = below / 2 + above / 2, *(bounds if bounded else (np.nan, np.nan))
    return Interval(*found)
