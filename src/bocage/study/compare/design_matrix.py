"""Any table as plain numbers, for the models that take nothing else."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bocage.data.dataset import Dataset
from bocage.data.schema import Kind
from bocage.engine.columns.matrix import Matrix

_MOST_LEVELS = 100
#: In standard deviations.
_FARTHEST = 1e6
#: Number columns are read together, in blocks that fit in the cache.
_CELLS_PER_BLOCK = 30_000


class DesignMatrix:
    """A place per common level and one for the rest; a place per number, and a flag if it has gaps."""

    def __init__(self, data: Dataset, most_levels: int = _MOST_LEVELS, stretch: float | None = 1.0) -> None:
        """Numbers get a standard deviation of `stretch`. With None they stay as they are, without flags."""
        matrix, columns = data.matrix, data.schema.columns
        self._stretch = stretch
        self._levels = {
            at: _level_places(matrix.columns[at], len(column.levels), most_levels)
            for at, column in enumerate(columns)
            if column.kind == Kind.CATEGORY
        }
        # Means and spreads are in units of each column's greatest size, which keeps squares from overflowing.
        self._size, self._mean, self._spread = np.ones((3, len(columns), 1))
        self._flagged = np.zeros((len(columns), 1), bool)
        for at, cells, known in self._number_blocks(matrix):
            count = np.maximum(known.sum(axis=1, keepdims=True), 1)
            size = np.abs(cells).max(axis=1, keepdims=True)
            self._size[at] = size = np.where(size > 0, size, 1.0)
            scaled = cells / size
            self._mean[at] = mean = scaled.sum(axis=1, keepdims=True) / count
            spread = np.sqrt(np.square(scaled - mean).sum(axis=1, keepdims=True, where=known) / count)
            self._spread[at] = np.where(spread > 1e-14, spread, 1.0)
            if stretch is not None:
                self._flagged[at] = ~known.all(axis=1, keepdims=True)
        widths = 1 + self._flagged[:, 0]
        for position, places in self._levels.items():
            widths[position] = places[-1] + 1
        self._starts, self.width = np.cumsum(widths) - widths, int(widths.sum())

    def _number_blocks(self, matrix: Matrix) -> Iterator[tuple[list[int], NDArray, NDArray]]:
        """Positions, their cells, and which of those are known. An infinite value is not, and reads as 0."""
        numbers = [at for at in range(matrix.n_columns) if at not in self._levels]
        count = _CELLS_PER_BLOCK // matrix.n_rows + 1
        for first in range(0, len(numbers), count):
            positions = numbers[first : first + count]
            cells = np.array([matrix.columns[at] for at in positions], np.float64)
            known = np.isfinite(cells)
            cells[~known] = 0.0
            yield positions, cells, known

    def _entries(self, matrix: Matrix) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """By row, the place that each cell fills and its value there. A missing number is the mean."""
        places = np.empty((matrix.n_columns, matrix.n_rows), np.int32)
        places[:] = self._starts[:, None]
        values = np.ones(places.shape)
        for position, level_places in self._levels.items():
            codes = np.asarray(matrix.columns[position], np.float64)
            places[position] += level_places[np.where(codes >= 0, codes, -1).astype(np.intp)]
        for at, cells, known in self._number_blocks(matrix):
            if self._stretch is None:
                values[at] = np.where(known, cells, self._mean[at] * self._size[at])
                continue
            scores = (cells / self._size[at] - self._mean[at]) / self._spread[at]
            values[at] = np.where(
                known, scores.clip(-_FARTHEST, _FARTHEST) * self._stretch, self._flagged[at]
            )
            places[at] += ~known & self._flagged[at]
        return places.T, values.T

    def sparse(self, matrix: Matrix) -> Any:
        places, values = self._entries(matrix)
        starts = np.arange(0, values.size + 1, matrix.n_columns)
        return sparse.csr_matrix((values.ravel(), places.ravel(), starts), (matrix.n_rows, self.width))

    def dense(self, matrix: Matrix) -> NDArray[np.float64]:
        if self.width == matrix.n_columns:
            return np.ascontiguousarray(self._entries(matrix)[1])
        return self.sparse(matrix).toarray()


def _level_places(codes: NDArray, n_levels: int, most: int) -> NDArray[np.intp]:
    """By level. The last entry is the place of rare, unseen and missing ones."""
    counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=n_levels)
    common = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    places = np.full(n_levels + 1, len(common))
    places[common] = np.arange(len(common))
    return places
