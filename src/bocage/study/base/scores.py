"""A model's headline score on some rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.learn.drift import drift_from
from bocage.learn.policies import measure_policy
from bocage.model.model import Model
from bocage.model.record import CrossValidatedRecord, DriftRecord, PolicyRecord, Source
from bocage.study.base.result import own_studies

#: A skill below this prints as zero.
LEAST_SKILL = 0.0005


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
    drift: DriftRecord | None = None
    policy: PolicyRecord | None = None

    @classmethod
    def of_record(cls, found: CrossValidatedRecord, drift: DriftRecord | None) -> "Score":
        return cls("cross-validated", found["skill"], found["error"], found["accuracy"], drift=drift)


def score_rows(model: Model, data: Dataset, source: Source) -> Score:
    if home := model.task.home:
        return own_studies(home).score_rows(model, data, source)
    return score_estimates(model, data, model.values(data.matrix, data.threads), source)


def score_estimates(model: Model, data: Dataset, values: NDArray, source: Source) -> Score:
    sums = model.task.score_sums(values, data, class_weights=model.class_weights)
    return Score(
        source,
        sums.skill,
        accuracy=sums.accuracy,
        auc=model.task.auc(values, data),
        n_rows=int(data.count_rows()[0]),
        drift=drift_since_training(model, data, values),
        policy=measure_policy(model.task, data, values, model.task.decide(values), source),
    )


def drift_since_training(model: Model, data: Dataset, estimates: NDArray) -> DriftRecord | None:
    before = _training_average(model)
    if before is None or data.target.n_outputs != len(before):
        return None
    return drift_from(model.task, before, int(model.trees[0].rows[0]), data, estimates)


def _training_average(model: Model) -> NDArray | None:
    """None where the model does not hold it. A forest's is that of its resamples."""
    if not model.task.adds_up or model.fingerprint is None:
        return None
    if model.ensemble is None:
        return None if model.observed is None else model.observed.value[0]
    if card := model.record.get("card"):
        return np.array(card["overall"]["value"][0])
    if model.settings.get("class_weight") is not None:
        return None
    if model.family == "forest":
        return np.mean([tree.value[0] for tree in model.trees], axis=0)
    return model.ensemble.apply_link(np.array([model.ensemble.base]))[0]


def still_ranks(drift: DriftRecord | None) -> bool:
    return drift is not None and drift["ranks"]
