"""Means, shares and rates with their 95% intervals, for many groups at once.

Weights say how much a row matters, not how many rows it stands for: rescaling them changes no interval.
A group without rows gets NaN throughout.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaincinv, stdtrit

from bocage.data.dataset import Dataset

Measure = Literal["mean", "share", "rate"]

_TAIL = 0.025
#: The normal quantile that leaves that tail.
Z = 1.959963984540054


class Interval(NamedTuple):
    """Arrays of one shape."""

    value: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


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


def group_intervals(
    measure: Measure,
    outcome: NDArray,
    group: NDArray,
    n_groups: int,
    weight: NDArray | None = None,
    exposure: NDArray | None = None,
    concentration: NDArray | None = None,
) -> Interval:
    """The weighted mean of `outcome` in each of the groups numbered by `group`.

    For a share, `outcome` is true or false. For a rate, the arrays are a Dataset's: `outcome` is the count
    over the exposure, and `weight` includes the exposure. `concentration` is a Dataset's too.
    """
    weight = np.ones(len(outcome)) if weight is None else weight / weight.max(initial=0)

    def total(amounts: NDArray) -> NDArray:
        return np.bincount(group, amounts, n_groups)

    weights = total(weight)
    weights = np.where(weights > 0, weights, np.nan)
    mean, squares = total(weight * outcome) / weights, np.square(weight)
    squares = squares if concentration is None else squares * concentration
    if measure == "rate":
        return rate_interval(mean, weights**2 / total(squares if exposure is None else squares / exposure))
    # Kish's effective number of rows.
    squared = total(squares)
    n_rows = weights**2 / squared
    if measure == "share":
        return share_interval(mean, n_rows)
    deviations = total(squares * np.square(outcome - mean[group]))
    return mean_interval(mean, deviations / np.where(squared > 0, squared, np.nan), n_rows)


def outcome_intervals(data: Dataset, group: NDArray, n_groups: int, label: int = -1) -> Interval:
    """Per group: the share of class number `label`, the rate given an exposure, or else the mean."""
    if data.target.classes is not None:
        chosen = data.y == label % len(data.target.classes)
        return group_intervals("share", chosen, group, n_groups, data.weight, None, data.concentration)
    measure: Measure = "mean" if data.exposure is None else "rate"
    return group_intervals(measure, data.y, group, n_groups, data.weight, data.exposure, data.concentration)
