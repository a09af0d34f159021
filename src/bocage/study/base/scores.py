"""A model's headline score on some rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.model.losses import loss_of, skill
from bocage.model.model import Model
from bocage.study.base.result import Source


@dataclass(frozen=True)
class Score:
    source: Source
    #: The share of the average's loss that the model removes.
    skill: float
    error: float | None = None
    accuracy: float | None = None
    auc: float | None = None
    n_rows: int | None = None


def area_under_curve(ranking: NDArray, positive: NDArray[np.bool_], weight: NDArray) -> tuple[float, NDArray]:
    """The chance that a positive row outranks a negative one, ties counting half; and each row's pull."""
    if positive.all() or not positive.any():
        return np.nan, np.zeros(len(ranking))
    ranks = np.unique(ranking, return_inverse=True)[1]
    part = weight / np.bincount(positive, weight)[positive.astype(np.intp)]
    ups, downs = np.bincount(ranks, part * positive), np.bincount(ranks, part * ~positive)
    # By rank, the share of the other class that a positive row, and a negative one, is ordered rightly with.
    beaten, beating = np.cumsum(downs) - downs / 2, 1 - np.cumsum(ups) + ups / 2
    area = float(np.sum(ups * beaten))
    return area, part * (np.where(positive, beaten[ranks], beating[ranks]) - area)


def score_rows(model: Model, data: Dataset, source: Source) -> Score:
    values, loss = model.values(data.matrix, data.threads), loss_of(model)
    accuracy = auc = None
    if loss == "brier":
        accuracy = float(np.average(values.argmax(axis=1) == data.y, weights=data.weight))
        auc = area_under_curve(values[:, 1], data.y == 1, data.weights)[0] if values.shape[1] == 2 else None
    return Score(source, skill(loss, values, data), accuracy=accuracy, auc=auc, n_rows=data.n_rows)
