"""A model's headline score on some rows."""

from dataclasses import dataclass

from bocage.data.dataset import Dataset
from bocage.model.model import Model
from bocage.study.base.result import Source
from bocage.task.scorer import area_under_curve


@dataclass(frozen=True)
class Score:
    """None stands for a figure that was not measured, or that the task does not have."""

    source: Source
    #: The share of the average's loss that the model removes.
    skill: float
    error: float | None = None
    accuracy: float | None = None
    auc: float | None = None
    n_rows: int | None = None


def score_rows(model: Model, data: Dataset, source: Source) -> Score:
    values = model.values(data.matrix, data.threads)
    sums = model.task.score_sums(values, data, class_weights=model.class_weights)
    auc = area_under_curve(values[:, 1], data.y == 1, data.weights)[0] if model.task.n_outputs == 2 else None
    return Score(source, sums.skill, accuracy=sums.accuracy, auc=auc, n_rows=data.n_rows)
