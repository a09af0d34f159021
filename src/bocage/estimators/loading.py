"""From a Model, or its file, to the estimator that matches it."""

import os

import bocage
from bocage.estimators.base import Estimator
from bocage.model.file import load_model
from bocage.model.model import Model


def estimator_for(model: Model) -> Estimator:
    if home := model.task.home:
        return getattr(bocage, f"{home.title()}Tree").from_model(model)
    kind = {"share": "Classifier"}.get(model.task.measure, "Regressor")
    return getattr(bocage, model.family.title() + kind).from_model(model)


def load(path: str | os.PathLike[str]) -> Estimator:
    """Open a model file as a fitted estimator. The file holds data only, and is checked in full."""
    return estimator_for(load_model(path))
