"""The rows along an axis, in sum: binned means, and the straight line through them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.study.regions.axis import Axis
from bocage.task.task import Task

_MOST_BINS, _ROWS_PER_BIN = 40, 50


@dataclass(frozen=True, eq=False)
class Bins:
    """One entry per bin. Values have a column per class, or one; the bounds are those of the last column."""

    place: NDArray[np.float64]
    rows: NDArray[np.int64]
    actual: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def in_bins(axis: Axis, places: NDArray) -> Axis:
    """Even bins that also end at the tree's thresholds, merged where rows are sparse."""
    low, high = axis.limits
    even, cuts = np.linspace(low, high, _MOST_BINS + 1), axis.edges[axis.edges <= high]
    cuts = cuts if len(cuts) <= _MOST_BINS else cuts[[0, -1]]
    edges = np.union1d(np.delete(even, np.abs(even - cuts[:, None]).argmin(axis=1)), cuts)
    numbers = np.searchsorted(edges[1:-1], places[places <= high])
    before = np.cumsum(np.bincount(numbers, minlength=len(edges) - 1))
    least = max(min(_ROWS_PER_BIN, before[-1] // 4), before[-1] // (3 * _MOST_BINS), 1)
    kept, counted = [low], 0
    for edge, count in zip(edges[1:-1].tolist(), before.tolist(), strict=False):
        is_apart = edge in cuts or min(count - counted, before[-1] - count) >= least
        if is_apart and counted < count < before[-1]:
            kept.append(edge)
            counted = count
    return axis.with_cells(np.array([*kept, high]))


def bin_means(group: NDArray, n_groups: int, columns: Iterable[NDArray], weight: NDArray) -> NDArray:
    """By group, the weighted mean of each of the `columns`. NaN for a group without rows."""
    sums = np.column_stack([np.bincount(group, weight * one, n_groups) for one in columns])
    weights = np.bincount(group, weight, n_groups)
    return sums / np.where(weights > 0, weights, np.nan)[:, None]


def binned(task: Task, axis: Axis, places: NDArray, data: Dataset, fewest_rows: int = 1) -> Bins:
    """`places` are on the axis. Bins of fewer rows than `fewest_rows` are left out."""
    group = np.unique(np.searchsorted(in_bins(axis, places).edges[1:-1], places), return_inverse=True)[1]
    rows = np.bincount(group)
    interval = task.mean_intervals(data, group, len(rows), task.focus() or 0)
    outcomes = (task.outcomes(data.y, output) for output in range(task.n_outputs))
    actual = bin_means(group, len(rows), outcomes, data.weights)
    place, kept = bin_means(group, len(rows), [places], data.weights)[:, 0], rows >= fewest_rows
    return Bins(place[kept], rows[kept], actual[kept], interval.low[kept], interval.high[kept])


def straight_line(task: Task, axis: Axis, places: NDArray, data: Dataset) -> tuple[float, float] | None:
    """The least-squares line's height at each of the axis's limits."""
    inside, focus = places <= axis.limits[1], task.focus()
    if axis.column.kind.has_levels or focus is None or inside.sum() < 2 or not np.ptp(places[inside]):
        return None
    x, y, weight = places[inside], task.outcomes(data.y[inside], focus), data.weights[inside]
    middle, height = np.average(x, weights=weight), np.average(y, weights=weight)
    slope = (weight * (x - middle)) @ (y - height) / (weight @ np.square(x - middle))
    left, right = (float(height + slope * (limit - middle)) for limit in axis.limits)
    return left, right
