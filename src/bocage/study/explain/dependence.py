"""How the mean answer moves when one column, or two, are set to each of their values in every row."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.names import find_column
from bocage.data.schema import Column, Kind, Schema
from bocage.errors import BocageError
from bocage.learn.settings import check
from bocage.study.base.checks import check_limit
from bocage.study.base.result import Pictured
from bocage.study.base.rows import bind_features
from bocage.study.base.sampling import sample_of
from bocage.study.base.style import Names, Units, style_for
from bocage.task.task import Task

#: The band around the mean holds the rows between these quantiles.
BAND = (0.1, 0.9)
_POINTS = {1: 40, 2: 16}


@dataclass(frozen=True, eq=False)
class Sweep:
    """The values that a column is set to, encoded. The last is NaN if the column has gaps."""

    column: Column
    cells: NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False)
class PartialDependence(Pictured):
    """The arrays have an axis per sweep, then one for the classes or the number."""

    view = "dependence"

    task: Task
    sweeps: tuple[Sweep, ...]
    n_rows: int
    mean: NDArray[np.float64]
    #: The quantiles `BAND` of the rows' own answers.
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    def shown_outputs(self, most: int) -> list[int]:
        """The class that is followed, or else those that move most: first, unless they have an order."""
        if (focus := self.task.focus()) is not None:
            return [focus]
        ranges = np.ptp(self.mean.reshape(-1, self.task.n_outputs), axis=0)
        moving = np.argsort(-ranges, kind="stable")[:most].tolist()
        return sorted(moving, key=self.task.shown_outputs.index) if self.task.target.order else moving


def partial_dependence(
    model: Any,
    X: Any,
    features: str | int | Sequence[str | int],
    *,
    grid_resolution: int | None = None,
    max_rows: int | None = 2_000,
    sample_weight: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> PartialDependence:
    """The mean prediction, or class probabilities, as a column takes each of its values in every row.

    Parameters
    ----------
    model
        A fitted tree, forest or boosting model.
    X
        The rows to average over. They also give the values to try.
    features
        A column's name or position, or a pair of them.
    grid_resolution
        The most values per column: evenly spaced quantiles, or the commonest levels. 40, or 16 for a pair.
    max_rows
        A larger table is sampled, always in the same way. None uses every row.
    sample_weight
        A series, or the name of a column.
    lang, names, units
        As in `describe`.
    """
    style = style_for(model, lang, names, units, use="partial_dependence")
    check_limit("grid_resolution", grid_resolution, 2)
    check_limit("max_rows", max_rows, 1)
    rows = bind_features(model, X, sample_weight=sample_weight)
    fitted, data = rows.model, rows.data
    positions = _positions(features, fitted.schema.inputs)
    n_points = grid_resolution or _POINTS[len(positions)]
    sweeps = tuple(_sweep(data, position, n_points) for position in positions)
    data = sample_of(data, max_rows)
    points = list(itertools.product(*(sweep.cells for sweep in sweeps)))
    threads = data.threads.stage("predicting", len(points))
    share = data.threads.at_most(threads.size // len(points))

    def answers_at(point: tuple[np.float64, ...]) -> NDArray[np.float64]:
        matrix = data.matrix
        for position, cell in zip(positions, point, strict=True):
            matrix = matrix.with_column(position, np.broadcast_to(cell, data.n_rows))
        values = fitted.values(matrix, share)
        threads.advance(1)
        band = np.quantile(values, BAND, axis=0, weights=data.weight, method="inverted_cdf")
        return np.vstack([np.average(values, axis=0, weights=data.weight), band])

    found = np.stack(threads.map(answers_at, points), axis=1)
    mean, low, high = found.reshape(3, *(len(sweep.cells) for sweep in sweeps), -1)
    return PartialDependence(fitted.task, sweeps, data.n_rows, mean, low, high, style=style)


def _positions(features: Any, schema: Schema) -> list[int]:
    def position(feature: Any) -> int:
        if not isinstance(feature, Integral):
            return schema.names.index(find_column(str(feature), schema.names))
        count = len(schema.names)
        check("A column's position", feature, 0 <= int(feature) < count, f"from 0 to {count - 1}")
        return int(feature)

    positions = [position(feature) for feature in (features if np.ndim(features) else [features])]
    if len(positions) not in _POINTS or len(set(positions)) < len(positions):
        raise BocageError(f"features must be one column, or two different ones, not {features!r}.")
    return positions


def _sweep(data: Dataset, position: int, n_points: int) -> Sweep:
    column, cells = data.schema.columns[position], np.asarray(data.matrix.columns[position], np.float64)
    present = np.isfinite(cells)
    tried, codes = np.unique(cells[present], return_inverse=True)
    weights = np.bincount(codes, data.weights[present])
    if len(tried) > n_points and column.kind == Kind.CATEGORY:
        tried = tried[np.sort(np.argsort(-weights, kind="stable")[:n_points])]
    elif len(tried) > n_points:
        for _ in range(n_points):  # A very common value, such as zero, takes one slice and no more.
            weights = np.minimum(weights, weights.sum() / n_points)
        # The middles of equal slices: an extreme value would stretch the picture for a single row.
        middles = (np.arange(n_points) + 0.5) / n_points
        tried = np.unique(np.quantile(tried, middles, weights=weights, method="inverted_cdf"))
    return Sweep(column, np.append(tried, np.nan) if np.isnan(cells).any() or not len(tried) else tried)
