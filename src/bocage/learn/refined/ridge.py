"""A ridge regression on a bent line per number and an indicator per level, with its penalty chosen exactly.

Trees make steps of a smooth effect, and on a few hundred rows those steps are mostly noise.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Kind

_PENALTIES = 10.0 ** np.arange(-1, 4.1, 0.5)
_KNOTS = (0.25, 0.5, 0.75)
_CLIPPED_SHARE = 0.005
_MOST_LEVELS = 16
#: Beside a number's line, whose scale is 1. A smaller scale is a greater penalty.
_BEND_SCALE, _LEVEL_SCALE = 0.5, 1.5


class RidgeFit(NamedTuple):
    """Its answer is the mean, plus each column's effect, within the range of the outcomes."""

    mean: NDArray[np.float64]
    #: By column, training row and output.
    effects: NDArray[np.float64]
    bounds: tuple[float, float]
    #: For each training row, the answer of a fit on all the others.
    left_out: NDArray[np.float64]

    def answers(self, donors: NDArray) -> NDArray[np.float64]:
        """For rows made of training cells. `donors` has, by column, the training row of each."""
        total = sum(effect[rows] for effect, rows in zip(self.effects, donors, strict=True))
        return np.clip(self.mean + total, *self.bounds)


def fit_ridge(data: Dataset, outcomes: NDArray) -> RidgeFit:
    """The weights of `data` average 1."""
    weight, columns = data.weights, zip(data.schema.columns, data.matrix.columns, strict=True)
    blocks = [
        _basis(np.asarray(cells, np.float64), column.kind == Kind.CATEGORY) for column, cells in columns
    ]
    design, mean = np.hstack(blocks), weight @ outcomes / data.n_rows
    design -= weight @ design / data.n_rows
    eigenvalues, axes = np.linalg.eigh((design.T * weight) @ design)
    rotated, centred = design @ axes, outcomes - mean
    moments = (rotated.T * weight) @ centred
    inverses = 1 / (eigenvalues + _PENALTIES[:, None])
    leverages = weight * (inverses @ np.square(rotated).T + 1 / data.n_rows)
    residuals = (centred - rotated @ (inverses[:, :, None] * moments)) / np.maximum(1 - leverages, 1e-9)[
        :, :, None
    ]
    best = int(np.argmin(np.square(residuals).sum(axis=2) @ weight))
    slopes = axes @ (inverses[best, :, None] * moments)
    edges = np.cumsum([0, *(block.shape[1] for block in blocks)])
    effects = np.array([design[:, start:stop] @ slopes[start:stop] for start, stop in pairwise(edges)])
    bounds = float(outcomes.min()), float(outcomes.max())
    return RidgeFit(mean, effects, bounds, np.clip(outcomes - residuals[best], *bounds))


def _basis(cells: NDArray[np.float64], by_level: bool) -> NDArray[np.float64]:
    known = np.isfinite(cells)
    gaps = [] if known.all() else [~known]
    if by_level:
        commonest = np.argsort(-np.bincount(cells[cells >= 0].astype(np.intp), minlength=1), kind="stable")
        return _LEVEL_SCALE * np.column_stack([*gaps, cells[:, None] == commonest[:_MOST_LEVELS]])
    shares = (_CLIPPED_SHARE, *_KNOTS, 1 - _CLIPPED_SHARE)
    low, *knots, high = np.quantile(cells[known], shares, method="nearest") if known.any() else np.zeros(5)
    if low == high:
        return np.column_stack([*gaps, cells > low]).astype(np.float64)
    # Halves first, since the range of extreme doubles is no double.
    line, bends = (
        (np.clip(values, low, high) / 2 - low / 2) / (high / 2 - low / 2)
        for values in (np.where(known, cells, knots[1]), np.unique(knots))
    )
    bends = bends[(bends > 0) & (bends < 1)]
    return np.column_stack(
        [*gaps, np.column_stack([line, _BEND_SCALE * np.abs(line[:, None] - bends)]) / line.std()]
    )
