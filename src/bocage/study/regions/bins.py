"""The rows along an axis, in sum: binned means, and the straight line through them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.study.regions.plane import Axis
from bocage.task.selection import task_for

_MOST_BINS, _ROWS_PER_BIN = 40, 50


@dataclass(frozen=True, eq=False)
class Bins:
    """One entry per bin. Values have a column per class, or one; the bounds are those of the last column."""

    place: NDArray[np.float64]
    rows: NDArray[np.int64]
    actual: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def bin_numbers(edges: NDArray, places: NDArray) -> NDArray[np.intp]:
    return np.searchsorted(edges[1:-1], places, "left")


def bin_edges(axis: Axis, places: NDArray) -> NDArray[np.float64]:
    """Even bins that also end at the tree's thresholds, merged where rows are sparse."""
    if axis.banded:
        return axis.edges
    low, high = axis.limits
    even, cuts = np.linspace(low, high, _MOST_BINS + 1), axis.edges[axis.edges <= high]
    cuts = cuts if len(cuts) <= _MOST_BINS else cuts[[0, -1]]
    edges = np.union1d(np.delete(even, np.abs(even - cuts[:, None]).argmin(axis=1)), cuts)
    before = np.cumsum(np.bincount(bin_numbers(edges, places[places <= high]), minlength=len(edges) - 1))
    least = max(min(_ROWS_PER_BIN, before[-1] // 4), before[-1] // (3 * _MOST_BINS), 1)
    kept, counted = [low], 0
    for edge, count in zip(edges[1:-1].tolist(), before.tolist(), strict=False):
        is_apart = edge in cuts or min(count - counted, before[-1] - count) >= least
        if is_apart and counted < count < before[-1]:
            kept.append(edge)
            counted = count
    return np.array([*kept, *axis.edges[axis.edges >= high]])


def bin_means(group: NDArray, values: NDArray, weight: NDArray) -> NDArray[np.float64]:
    """The weighted mean of each column of `values` in the groups, which are numbered without gaps."""
    return (
        np.column_stack([np.bincount(group, weight * one) for one in values.T])
        / np.bincount(group, weight)[:, None]
    )


def binned(axis: Axis, places: NDArray, data: Dataset, n_outputs: int, fewest_rows: int = 1) -> Bins:
    """`places` are on the axis. Bins of fewer rows than `fewest_rows` are left out."""
    group = np.unique(bin_numbers(bin_edges(axis, places), places), return_inverse=True)[1]
    rows = np.bincount(group)
    interval = task_for(data.target, roles=data.roles).mean_intervals(data, group, len(rows), n_outputs - 1)
    if data.target.classes is None:
        actual = interval.value[:, None]
    else:
        totals = np.zeros((len(rows), data.target.n_outputs))
        np.add.at(totals, (group, data.y.astype(np.intp)), data.weights)
        actual = (totals / totals.sum(axis=1, keepdims=True))[:, :n_outputs]
    place, kept = bin_means(group, places[:, None], data.weights)[:, 0], rows >= fewest_rows
    return Bins(place[kept], rows[kept], actual[kept], interval.low[kept], interval.high[kept])


def straight_line(axis: Axis, places: NDArray, data: Dataset, n_outputs: int) -> tuple[float, float] | None:
    """The least-squares line's height at each of the axis's limits."""
    inside = places <= axis.limits[1]
    if axis.column.kind.has_levels or n_outputs > 2 or inside.sum() < 2 or not np.ptp(places[inside]):
        return None
    outcome = data.y if data.target.classes is None else data.y == n_outputs - 1
    x, y, weight = places[inside], outcome[inside], data.weights[inside]
    middle, height = np.average(x, weights=weight), np.average(y, weights=weight)
    slope = (weight * (x - middle)) @ (y - height) / (weight @ np.square(x - middle))
    left, right = (float(height + slope * (limit - middle)) for limit in axis.limits)
    return left, right
