"""Fitting a model of any family from its parameters."""

from collections.abc import Mapping
from typing import Any

from bocage.data.dataset import Dataset
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.cart import fit_tree
from bocage.model.model import Family, Model


def fit_model(
    family: Family, data: Dataset, parameters: Mapping[str, Any], *, validate: bool = False
) -> Model:
    """`parameters` are an estimator's, or a model's `settings`. `validate` asks for a held-out score."""
    if family == "forest":
        from bocage.learn.forest import fit_forest

        return fit_forest(data, parameters, validate=validate)
    if family == "boosting":
        from bocage.learn.boosting.fit import fit_boosting

        return fit_boosting(data, parameters, validate=validate)
    return fit_tree(data, TreeSettings.for_data(data, parameters), validate=validate)
