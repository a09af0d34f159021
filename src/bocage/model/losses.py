"""What predictions lose. `values` hold a row of class probabilities, or of one number, per row."""

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.model.model import Model
from bocage.task.selection import task_for
from bocage.task.task import Task

#: "brier", "squared_error", "absolute_error", "poisson", or a quantile's, such as "quantile 0.9".
Loss = str

_LEAST_RATE = 1e-100


def loss_of(model: Model) -> Loss:
    """Brier's loss for classes, and the model's own for a number."""
    return model.task.loss


def task_of_loss(data: Dataset, loss: Loss) -> Task:
    return task_for(data.target, {"loss": loss.split()[0], "quantile": quantile_of(loss)}, data.roles)


def quantile_of(loss: Loss) -> float | None:
    """The quantile that a loss asks for. Absolute error is twice the pinball loss of the median."""
    if loss == "absolute_error":
        return 0.5
    return float(loss.split()[1]) if loss.startswith("quantile") else None


def row_losses(loss: Loss, values: NDArray, y: NDArray) -> NDArray[np.float64]:
    if loss == "brier":
        labels = y.astype(np.intp)
        known = labels < values.shape[1]
        own = np.where(known, values[np.arange(len(y)), np.where(known, labels, 0)], 0.0)
        return 1 - 2 * own + np.einsum("ij,ij->i", values, values)
    answer = values[:, 0]
    if loss == "poisson":
        return 2 * (answer - y + y * np.log(np.where(y > 0, y, 1.0) / np.maximum(answer, _LEAST_RATE)))
    if (level := quantile_of(loss)) is not None:
        return 2 * (y - answer) * (level - (y < answer))
    return np.square(y - answer)


def average_answer(loss: Loss, data: Dataset) -> NDArray[np.float64]:
    """The best answer that is the same for every row: class shares, the mean or a quantile."""
    if loss == "brier":
        totals = np.bincount(data.y.astype(np.intp), data.weight, data.target.n_outputs)
        return totals / totals.sum()
    if (level := quantile_of(loss)) is not None:
        return np.quantile(data.y, [level], weights=data.weights, method="inverted_cdf")
    return np.array([np.average(data.y, weights=data.weight)])


def skill(loss: Loss, values: NDArray, data: Dataset) -> float:
    average = average_answer(loss, data)
    own, base = (
        np.average(row_losses(loss, answers, data.y), weights=data.weight)
        for answers in (values, np.broadcast_to(average, (data.n_rows, len(average))))
    )
    return float(1 - own / base) if base > 0 else float("nan")
