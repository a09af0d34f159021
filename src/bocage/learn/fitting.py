"""Fitting a model of any family from its parameters."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

from bocage.data.dataset import Dataset
from bocage.learn.copies import with_copies_grouped
from bocage.learn.cross_validation import FoldModels
from bocage.learn.observing import as_grown
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.cart import fit_greedy
from bocage.learn.tree.grower import TreeGrower
from bocage.model.levels import without_idle_formulas
from bocage.model.model import Family, Model
from bocage.task.selection import task_for


def fit_model(
    family: Family, data: Dataset, parameters: Mapping[str, Any], *, validate: bool = False
) -> Model:
    """`parameters` are an estimator's, or a model's `settings`. `validate` asks for a held-out score."""
    data = data.without_formulas()
    if home := _home_of(data):
        return import_module(f"bocage.learn.{home}").fit(data, parameters, validate=validate)
    if family == "forest":
        from bocage.learn.forest import fit_forest

        return fit_forest(data, parameters, validate=validate)
    if family == "boosting":
        from bocage.learn.boosting.fit import fit_boosting

        return fit_boosting(data, parameters, validate=validate)
    if family == "scorecard":
        from bocage.learn.scorecard.fit import fit_scorecard

        model = fit_scorecard(data, parameters)
    else:
        model = fit_tree(data, TreeSettings.for_data(data, parameters), validate=validate)
    model = as_asked(model, parameters)
    return replace(model, fold_models=None) if model.fold_models and not model.fold_models.is_small else model


def _home_of(data: Dataset) -> str | None:
    return task_for(data.target, roles=data.roles).home


def fit_tree(data: Dataset, settings: TreeSettings, *, validate: bool = False) -> Model:
    """With `validate`, the tree gets a cross-validated score even if its size needs no folds."""
    data = data.without_formulas()
    if settings.search == "optimal":
        from bocage.learn.optimal.fit import fit_optimal

        return as_grown(fit_optimal(data, settings, validate), with_copies_grouped(data))
    grower = TreeGrower(data, settings, data.threads)
    if settings.search == "refined":
        from bocage.learn.refined.grower import fit_refined

        model = fit_refined(grower, validate=validate)
    else:
        model = fit_greedy(grower, validate=validate)
    model = without_idle_formulas(model)
    return as_grown(model, with_copies_grouped(data, grower.ranks).with_formulas(model.schema.formulas))


def as_asked(model: Model, parameters: Mapping[str, Any]) -> Model:
    """With "auto" wherever the user wrote it, so that a loaded estimator has the same parameters."""
    return model.with_settings(
        **{name: parameters[name] for name in ("search", "min_samples_leaf") if name in parameters}
    )


def own_fold_models(model: Model, data: Dataset, cv: Any = None) -> FoldModels | None:
    """The models behind a score on the training table: those that were kept, or the same from one fit.

    `cv` replaces the model's own. None if no rows can be held out.
    """
    kept = model.fold_models
    if kept and kept.checksum == data.checksum and (cv is None or cv is kept.plan):
        return kept
    return fit_fold_models(data, model.settings, cv, model.family)


def fit_fold_models(
    data: Dataset, parameters: Mapping[str, Any], cv: Any = None, family: Family = "tree"
) -> FoldModels | None:
    """The folds' models of one fit of a `READABLE` family."""
    parameters = parameters if cv is None else {**parameters, "cv": cv}
    if home := _home_of(data):
        return import_module(f"bocage.learn.{home}").fit(data, parameters, validate=True).fold_models
    if family == "scorecard":
        from bocage.learn.scorecard.fit import fit_scorecard

        return fit_scorecard(data.without_formulas(), parameters).fold_models
    return fit_tree(data, TreeSettings.for_data(data, parameters), validate=True).fold_models
