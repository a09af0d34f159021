"""Plain models to measure a tree against. They take any table, and bound their work by sampling its rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.columns.matrix import Matrix
from bocage.study.base.sampling import sample_of, some_rows
from bocage.study.compare.design_matrix import DesignMatrix
from bocage.study.compare.linear import Predictor, fit_linear
from bocage.task.task import Task

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 20_000, 10_000_000

_LINEAR_CELLS, _FEWEST_LINEAR_ROWS = 500_000, 10_000

_NEIGHBOUR_COUNTS = (1, 3, 5, 10, 20, 50, 100)
_NEIGHBOUR_LEVELS, _NEIGHBOUR_TRIALS = 12, 1_000
#: Rows to search x rows to predict x the cost of a distance, for one fold.
_NEIGHBOUR_WORK, _FEWEST_NEIGHBOUR_ROWS = 4e9, 1_000


class BaselinePredictions(NamedTuple):
    """A learner's estimates for the rows that it was asked about."""

    values: NDArray[np.float64]
    #: How many rows the model learnt from, if only a sample.
    sampled: int | None = None
    #: In all its trees, if it is made of trees.
    n_questions: int | None = None


def _in_batches(matrix: Matrix, predict: Predictor) -> NDArray[np.float64]:
    size = min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // matrix.n_columns + 1)
    if matrix.n_rows <= size:
        return predict(matrix)
    batches = (
        Matrix([cells[at : at + size] for cells in matrix.columns]) for at in range(0, matrix.n_rows, size)
    )
    return np.concatenate([predict(batch) for batch in batches])


def average(data: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
    return BaselinePredictions(np.tile(task.baseline(data), (matrix.n_rows, 1)))


def most_linear_rows(data: Dataset) -> int:
    cost = data.matrix.n_columns * max(data.target.n_outputs // 2, 1)
    return max(_LINEAR_CELLS // cost, _FEWEST_LINEAR_ROWS)


def linear(data: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
    if data.y.min() == data.y.max():
        return average(data, matrix, task)
    with np.errstate(all="ignore"):  # A search may try coefficients that overflow.
        return BaselinePredictions(_in_batches(matrix, fit_linear(data, task)))


def neighbours(data: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
    """The mean of the nearest rows in standardised columns. Leave-one-out chooses how many."""
    from sklearn.neighbors import NearestNeighbors

    design = DesignMatrix(data, _NEIGHBOUR_LEVELS)
    most = int(_NEIGHBOUR_WORK / matrix.n_rows / (design.width + 30 if design.width > 4 else 4))
    most = max(most, _FEWEST_NEIGHBOUR_ROWS)
    data, sampled = sample_of(data, most), most if data.n_rows > most else None
    if data.n_rows < 3:
        return average(data, matrix, task)
    points, overall = design.dense(data.matrix), task.baseline(data)
    search = NearestNeighbors(algorithm="brute" if design.width > 4 else "kd_tree").fit(points)

    def vote(nearest: NDArray) -> NDArray[np.float64]:
        rows = np.repeat(np.arange(len(nearest)), nearest.shape[1])
        return _means(data, nearest.ravel(), rows, len(nearest), task, overall)

    counts = [count for count in _NEIGHBOUR_COUNTS if count < data.n_rows]
    tried = some_rows(np.arange(data.n_rows), _NEIGHBOUR_TRIALS, np.random.default_rng(0))
    nearest = search.kneighbors(points[tried], counts[-1] + 1, return_distance=False)
    # Among equal rows, a row need not be its own first neighbour.
    nearest = np.take_along_axis(nearest, np.argsort(nearest == tried[:, None], axis=1, kind="stable"), 1)
    count = min(counts, key=lambda n: task.losses(vote(nearest[:, :n]), data.y[tried]) @ data.weights[tried])
    found = _in_batches(matrix, lambda batch: vote(search.kneighbors(design.dense(batch), count, False)))
    return BaselinePredictions(found, sampled)


def group_means(data: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
    """The only feature is the number of each row's group."""
    known, asked = (np.asarray(table.columns[0], np.intp) for table in (data.matrix, matrix))
    n_groups = max(known.max(), asked.max()) + 1
    means = _means(data, slice(None), known, n_groups, task, task.baseline(data))
    return BaselinePredictions(means[asked])


def _means(data: Dataset, rows: Any, group: NDArray, n_groups: int, task: Task, overall: NDArray) -> NDArray:
    """The mean outcome of `rows` in each group; `overall` in an empty one."""
    weight = data.weights[rows]
    weights = np.bincount(group, weight, n_groups)[:, None]
    prior = np.where(weights > 0, task.prior_rows * weight.mean(), 1.0)
    return (task.totals(data.y[rows], weight, group, n_groups) + prior * overall) / (weights + prior)
