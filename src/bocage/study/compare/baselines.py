"""Plain models to measure a tree against. They take any table, and bound their work by sampling its rows."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from bocage.data.dataset import Dataset
from bocage.engine.columns.matrix import Matrix
from bocage.learn.fitting import fit_model
from bocage.study.base.sampling import sample_of, some_rows
from bocage.study.compare.design_matrix import DesignMatrix
from bocage.task.task import Task

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 20_000, 10_000_000

#: The highest rate that a Poisson line predicts, as a multiple of the mean.
_HIGHEST_RATE = 1e6
_LINEAR_CELLS, _FEWEST_LINEAR_ROWS = 1_000_000, 10_000
#: Ridge's penalty suits levels. Stretching the numbers all but frees them of it, so a line is the usual one.
_STRETCH = 30.0

_NEIGHBOUR_COUNTS = (1, 3, 5, 10, 20, 50, 100)
_NEIGHBOUR_LEVELS, _NEIGHBOUR_TRIALS = 12, 1_000
#: Rows to search x rows to predict x the cost of a distance, for one fold.
_NEIGHBOUR_WORK, _FEWEST_NEIGHBOUR_ROWS = 4e9, 1_000

_Predictor = Callable[[Matrix], NDArray]


class BaselinePredictions(NamedTuple):
    """A learner's estimates for the rows that it was asked about."""

    values: NDArray[np.float64]
    #: How many rows the model learnt from, if only a sample.
    sampled: int | None = None
    #: In all its trees, if it is made of trees.
    n_questions: int | None = None


def _in_batches(matrix: Matrix, predict: _Predictor) -> NDArray[np.float64]:
    size = min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // matrix.n_columns + 1)
    if matrix.n_rows <= size:
        return predict(matrix)
    batches = (
        Matrix([cells[at : at + size] for cells in matrix.columns]) for at in range(0, matrix.n_rows, size)
    )
    return np.concatenate([predict(batch) for batch in batches])


def _sample(data: Dataset, most: int) -> tuple[Dataset, int | None]:
    return sample_of(data, most), most if data.n_rows > most else None


@contextmanager
def _good_enough() -> Iterator[None]:
    """A baseline stopped short of convergence, or on collinear columns, is still a baseline."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        for category in (ConvergenceWarning, linalg.LinAlgWarning):
            warnings.simplefilter("ignore", category)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def spread_classes(probabilities: NDArray, classes: NDArray, n_classes: int) -> NDArray[np.float64]:
    """Make room for the classes that a fold lacked."""
    values = np.zeros((len(probabilities), n_classes))
    values[:, classes] = probabilities
    return values


def average(data: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
    return BaselinePredictions(np.tile(task.baseline(data), (matrix.n_rows, 1)))


def forest(data: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
    model = fit_model("forest", data, {})
    return BaselinePredictions(model.values(matrix, data.threads), n_questions=model.n_questions)


def linear(data: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
    """Least squares for a number, Poisson regression for counts, logistic regression for classes."""
    cost = data.matrix.n_columns * max(data.target.n_outputs // 2, 1)
    data, sampled = _sample(data, max(_LINEAR_CELLS // cost, _FEWEST_LINEAR_ROWS))
    if data.y.min() == data.y.max():
        return average(data, matrix, task)
    fit = {"brier": _logistic, "poisson": _poisson}.get(task.linear_loss, _least_squares)
    with _good_enough():
        predict = fit(data, data.weights / data.weights.mean())
        return BaselinePredictions(_in_batches(matrix, predict), sampled)


def _encoder(data: Dataset, stretch: float = 1.0, most_dense: int = 0) -> Callable[[Matrix], Any]:
    design = DesignMatrix(data, stretch=stretch)
    return design.dense if design.width <= max(4 * data.matrix.n_columns, most_dense) else design.sparse


def _logistic(data: Dataset, weight: NDArray) -> _Predictor:
    encode, model = _encoder(data), LogisticRegression()
    # Its products are too small to share among threads, and its tolerance is far above float32's.
    with threadpool_limits(1):
        model.fit(encode(data.matrix).astype(np.float32), data.y.astype(np.intp), weight)
    n_classes = data.target.n_outputs
    return lambda rows: spread_classes(model.predict_proba(encode(rows)), model.classes_, n_classes)


def _poisson(data: Dataset, weight: NDArray) -> _Predictor:
    # In these units, the penalty and the tolerance mean the same for any target.
    encode, unit = _encoder(data), np.average(data.y, weights=weight)
    model = PoissonRegressor(alpha=10 / data.n_rows).fit(encode(data.matrix), data.y / unit, weight)
    return lambda rows: unit * np.minimum(model.predict(encode(rows)), _HIGHEST_RATE)[:, None]


def _least_squares(data: Dataset, weight: NDArray) -> _Predictor:
    encode, unit = _encoder(data, _STRETCH, most_dense=500), np.abs(data.y).max()
    model = Ridge(tol=1e-8, max_iter=500).fit(encode(data.matrix), data.y / unit, weight)
    return lambda rows: unit * model.predict(encode(rows))[:, None]


def neighbours(data: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
    """The mean of the nearest rows in standardised columns. Leave-one-out chooses how many."""
    design = DesignMatrix(data, _NEIGHBOUR_LEVELS)
    most = int(_NEIGHBOUR_WORK / matrix.n_rows / (design.width + 30 if design.width > 4 else 4))
    data, sampled = _sample(data, max(most, _FEWEST_NEIGHBOUR_ROWS))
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
