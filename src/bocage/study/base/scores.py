"""A model's headline score on some rows."""

from dataclasses import dataclass

import numpy as np

from bocage.data.dataset import Dataset
from bocage.model.losses import loss_of, skill
from bocage.model.model import Model
from bocage.study.base.result import Source
from bocage.task.scorer import area_under_curve


@dataclass(frozen=True)
class Score:
    source: Source
    #: The share of the average's loss that the model removes.
    skill: float
    error: float | None = None
    accuracy: float | None = None
    auc: float | None = None
    n_rows: int | None = None


def score_rows(model: Model, data: Dataset, source: Source) -> Score:
    values, loss = model.values(data.matrix, data.threads), loss_of(model)
    accuracy = auc = None
    if loss == "brier":
        accuracy = float(np.average(values.argmax(axis=1) == data.y, weights=data.weight))
        auc = area_under_curve(values[:, 1], data.y == 1, data.weights)[0] if values.shape[1] == 2 else None
    return Score(source, skill(loss, values, data), accuracy=accuracy, auc=auc, n_rows=data.n_rows)
