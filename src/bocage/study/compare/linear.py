"""The linear baseline: least squares for a number, Poisson regression for counts, logistic for classes.

The models are scikit-learn's `Ridge`, `PoissonRegressor` and `LogisticRegression`. SciPy solves them, since
importing scikit-learn takes longer than all the rest of a small report.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.columns.matrix import Matrix
from bocage.learn.blas import one_blas_thread
from bocage.model.ensemble import apply_link
from bocage.study.compare.design_matrix import DesignMatrix
from bocage.task.task import Link, Task

Predictor = Callable[[Matrix], NDArray]

#: The highest rate that a Poisson line predicts, as a multiple of the mean.
_HIGHEST_RATE = 1e6
#: Ridge's penalty suits levels. Stretching the numbers all but frees them of it, so a line is the usual one.
_STRETCH = 30.0
#: Least squares has an exact solution, which is affordable for so many coefficients.
_MOST_SOLVED = 1_500
_POISSON_PENALTY = 10.0
_SEARCH = {"maxiter": 100, "gtol": 1e-4, "ftol": 1e-14}
#: By link, what a row's loss is besides `-outcomes @ scores`. Its derivative is the estimate.
_CUMULANTS: dict[Link, Callable[[NDArray], NDArray]] = {
    "identity": lambda scores: np.square(scores[:, 0]) / 2,
    "exp": lambda scores: np.exp(scores[:, 0]),
    "logistic": lambda scores: np.logaddexp(0, scores[:, 0]),
    "softmax": lambda scores: scipy.special.logsumexp(scores, axis=1),
}


def fit_linear(data: Dataset, task: Task) -> Predictor:
    """The target of `data` is not constant."""
    fit = {"brier": _logistic, "poisson": _poisson}.get(task.linear_loss, _least_squares)
    with one_blas_thread():  # Its products are too small to share among threads.
        return fit(data, data.weights / data.weights.mean())


def spread_classes(probabilities: NDArray, classes: NDArray, n_classes: int) -> NDArray[np.float64]:
    """Make room for the classes that a fold lacked."""
    values = np.zeros((len(probabilities), n_classes))
    values[:, classes] = probabilities
    return values


def _logistic(data: Dataset, weight: NDArray) -> Predictor:
    classes = np.unique(data.y).astype(np.intp)
    link: Link = "logistic" if len(classes) == 2 else "softmax"
    outcomes = data.y[:, None] == (classes[1:] if link == "logistic" else classes)
    predict = _searched(data, outcomes.astype(np.float64), weight, link)
    return lambda rows: spread_classes(predict(rows), classes, data.target.n_outputs)


def _poisson(data: Dataset, weight: NDArray) -> Predictor:
    # In these units, the penalty and the tolerance mean the same for any target.
    unit = np.average(data.y, weights=weight)
    predict = _searched(data, data.y[:, None] / unit, weight, "exp", _POISSON_PENALTY)
    return lambda rows: unit * np.minimum(predict(rows), _HIGHEST_RATE)


def _least_squares(data: Dataset, weight: NDArray) -> Predictor:
    unit = np.abs(data.y).max()
    mean = np.average(data.y / unit, weights=weight)
    outcomes, design = data.y[:, None] / unit - mean, DesignMatrix(data, stretch=_STRETCH)
    if design.width <= _MOST_SOLVED:
        predict = _solved(design, data.matrix, outcomes, weight)
        return lambda rows: unit * (mean + predict(rows))
    spread = np.abs(outcomes).mean()
    predict = _searched(data, outcomes / spread, weight, "identity")
    return lambda rows: unit * (mean + spread * predict(rows))


def _encoded(design: DesignMatrix, matrix: Matrix) -> Any:
    return design.dense(matrix) if design.width <= 4 * matrix.n_columns else design.sparse(matrix)


def _solved(design: DesignMatrix, matrix: Matrix, outcomes: NDArray, weight: NDArray) -> Predictor:
    """By the normal equations, for outcomes whose mean is 0."""
    features = _encoded(design, matrix)
    weighted = scipy.sparse.diags(weight) @ features
    means = weight @ features / weight.sum()
    products = np.asarray(np.eye(design.width) + weighted.T @ features)
    slopes = np.linalg.solve(products - weight.sum() * np.outer(means, means), weighted.T @ outcomes)
    return lambda rows: _encoded(design, rows) @ slopes - means @ slopes


def _searched(
    data: Dataset, outcomes: NDArray, weight: NDArray, link: Link, penalty: float = 1.0
) -> Predictor:
    """By L-BFGS. A line that stops short of convergence is still a baseline."""
    design, n_scores = DesignMatrix(data), outcomes.shape[1]
    features, shares = _encoded(design, data.matrix), weight / weight.sum()
    strength = penalty / weight.sum()

    def loss_and_gradient(coefficients: NDArray) -> tuple[float, NDArray]:
        intercepts, slopes = np.split(coefficients.reshape(-1, n_scores), [1])
        scores = features @ slopes + intercepts
        losses = _CUMULANTS[link](scores) - np.einsum("ij,ij->i", outcomes, scores)
        residuals = shares[:, None] * (apply_link(link, scores)[:, -n_scores:] - outcomes)
        gradient = np.vstack([residuals.sum(axis=0), features.T @ residuals + strength * slopes])
        return shares @ losses + strength * np.square(slopes).sum() / 2, gradient.ravel()

    start = np.zeros((design.width + 1) * n_scores)
    found = scipy.optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=_SEARCH)
    intercepts, slopes = np.split(found.x.reshape(-1, n_scores), [1])
    return lambda rows: apply_link(link, _encoded(design, rows) @ slopes + intercepts)
