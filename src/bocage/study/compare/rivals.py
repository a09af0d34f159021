"""Whether another kind of model would clearly beat this one, found at a small cost.

A quick form of each rival learns from the model's own folds, or from a sample of them. Both then predict the
same held-out rows, and are compared row by row.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bocage.data.dataset import Dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.fitting import fit_fold_models, fit_model
from bocage.learn.folds import Fold, Folds, side_by_side
from bocage.model.card import MOST_CARD_CLASSES
from bocage.model.folding import SCREENFUL, screenful
from bocage.model.model import Family, Model
from bocage.model.record import RivalRecord, is_refined
from bocage.study.base.held_out import seen_as
from bocage.study.base.refits import Predictions, as_it_stands, fair_models, folds_of, seed_of
from bocage.study.base.rows import Rows
from bocage.study.base.sampling import sample_of, some_rows
from bocage.task.scorer import Estimate

#: A rival learns from at most so many rows and cells. Folds are added until it has read that many cells.
_MOST_ROWS, _MOST_CELLS = 20_000, 300_000
_FEWEST_ROWS = 200
#: A smaller lead in skill is not worth a tree that fits on a screen. Its 95% interval must clear the other.
_LEAST_GAIN, _LEAST_BOUND = 0.02, 0.01
#: Boosting grows about so many trees, in rounds whose learning rates add up to so much.
_BOOSTED_TREES, _MOST_ROUNDS, _FEWEST_ROUNDS, _TOTAL_STEP = 300, 100, 25, 8.0
_ROWS_PER_LEAF = 100
#: Past this much noise, boosting takes shorter steps, down to this share of the usual one.
_USUAL_NOISE, _LEAST_STEP = 3.0, 0.3
#: A forest has so many trees, each of which learns from about so many rows at most.
_FOREST_TREES, _ROWS_PER_TREE = 40, 5_000
_LEAF_ROWS_PER_NOISE = 3


class Rival(NamedTuple):
    """A kind of model, and how to ask `bocage fit` for it."""

    family: Family
    options: str
    #: Given the model, some rows and the parameters that every model takes.
    fit: Callable[[Model, Dataset, dict[str, Any]], Model]
    suits: Callable[[Model], bool] = lambda _: True


def _criterion(model: Model) -> str:
    own = model.settings.get("criterion") or ""
    return own if own in model.task.criteria else next(iter(model.task.criteria))


def _default_tree(model: Model, data: Dataset, shared: dict[str, Any]) -> Model:
    usual = {"criterion": _criterion(model), "search": "auto", "min_samples_leaf": "auto", "cv": 3}
    return fit_model("tree", data, shared | usual)


def _larger_tree(model: Model, data: Dataset, shared: dict[str, Any]) -> Model:
    pruning = {"criterion": _criterion(model), "ccp_alpha": "cv", "cv": 3}
    return fit_model("tree", data, shared | pruning)


def _is_default_tree(model: Model) -> bool:
    return model.family == "tree" and is_refined(model.settings) and not model.settings.get("max_leaf_nodes")


def _may_want_leaves(model: Model) -> bool:
    """A tree that left most of its budget unspent has no use for more."""
    return _is_default_tree(model) and 2 * model.tree.n_leaves >= screenful(model.task.n_outputs)


def _scorecard(model: Model, data: Dataset, shared: dict[str, Any]) -> Model:
    from bocage.learn.scorecard.fit import quick_scorecard

    return quick_scorecard(data, shared | {"criterion": _criterion(model)}, SCREENFUL)


def _suits_a_scorecard(model: Model) -> bool:
    return model.task.adds_up and model.task.n_outputs <= MOST_CARD_CLASSES


def _noise(model: Model) -> float:
    """What the model leaves unexplained, over what it explains. A full fit would tune itself to this."""
    score = model.record.get("cross_validated")
    return 1 / float(np.clip(score["skill"], 0.01, 0.99)) - 1 if score else 1.0


def _boosting(model: Model, data: Dataset, shared: dict[str, Any]) -> Model:
    rounds = int(np.clip(_BOOSTED_TREES // model.task.n_outputs, _FEWEST_ROUNDS, _MOST_ROUNDS))
    leaves = int(np.clip(model.trees[0].rows[0] // _ROWS_PER_LEAF, 6, 31))
    step = _TOTAL_STEP * np.clip(np.sqrt(_USUAL_NOISE / _noise(model)), _LEAST_STEP, 1)
    sizes = {"max_iter": rounds, "learning_rate": float(step / rounds), "max_leaf_nodes": leaves}
    usual = {"max_features": 0.5, "l2_regularization": 1.0, "early_stopping": False}
    return fit_model("boosting", data, shared | sizes | usual | {"loss": model.task.boosting_loss})


def _forest(model: Model, data: Dataset, shared: dict[str, Any]) -> Model:
    sizes = {"n_estimators": _FOREST_TREES, "max_samples": min(_ROWS_PER_TREE / data.n_rows, 1.0)}
    leaf = int(np.clip(_LEAF_ROWS_PER_NOISE * _noise(model), 1, max(data.n_rows // _ROWS_PER_LEAF, 1)))
    return fit_model("forest", data, shared | sizes | {"max_features": 0.4, "min_samples_leaf": leaf})


_LARGER_TREE = Rival("tree", "--prune cv", _larger_tree, _may_want_leaves)
#: Those that `bocage fit` sets against a default tree; and all that a report chooses from.
RIVALS = (
    Rival("scorecard", "--model scorecard", _scorecard, _suits_a_scorecard),
    _LARGER_TREE,
    Rival("boosting", "--model boosting", _boosting),
)
_ALL_RIVALS = (
    Rival("tree", "--model tree", _default_tree),
    *RIVALS,
    Rival("forest", "--model forest", _forest),
)


def rivals_of(model: Model) -> list[Rival]:
    if not (model.task.adds_up or model.task.loss in model.task.criteria):
        return []  # No other kind of model aims at its quantile.
    others = (one for one in _ALL_RIVALS if one.family != model.family or one is _LARGER_TREE)
    return [one for one in others if one.suits(model)]


def is_clear_lead(gain: Estimate, skill: float) -> bool:
    """Whether a model of this `skill`, which is `gain` more than another's, is worth the change."""
    return gain.low > _LEAST_BOUND and gain.value >= _LEAST_GAIN and skill > 0


def with_rivals(model: Model, data: Dataset) -> Model:
    """A default tree, with a record of how its rivals do on `data`, its training table."""
    if not (_is_default_tree(model) and "cross_validated" in model.record and data.n_rows >= _FEWEST_ROWS):
        return model
    data, own = _inputs(data), model.fold_models
    if is_sample := own is None:  # Those of a very large table are not kept.
        data = sample_of(data, _most_rows(data))
        own = fit_fold_models(data, model.settings)
    if own is None:
        return model
    rivals = [one for one in RIVALS if one.suits(model)]
    found = _on_folds(model, data, own.plan, own.models, rivals, is_sample=is_sample)
    return model.with_facts(rivals=found or None)


def rivals_on_folds(rows: Rows, rivals: Sequence[Rival]) -> list[RivalRecord]:
    """Those that the fit recorded for these rows are not fitted again."""
    if not rivals:
        return []
    known = rows.model.record.get("rivals", []) if rows.is_training else []
    others = [one for one in rivals if all(one.options != record["options"] for record in known)]
    fair = fair_models(rows)
    plan = fair.plan or folds_of(rows)
    models = [fold.model for fold in fair.folds] if fair.plan else [rows.model] * len(plan.folds)
    return known + _on_folds(rows.model, _inputs(rows.data), plan, models, others)


def rivals_on_test(rows: Rows, test: Rows, rivals: Sequence[Rival]) -> list[RivalRecord]:
    model, data = test.model, _inputs(sample_of(rows.data, _most_rows(rows.data)))
    if not (rivals and model.task.can_learn_from(data.y)):
        return []
    own, asked, records = as_it_stands(test).predict(test.data), seen_as(test.data, data.schema), []
    for rival in rivals:
        fitted = rival.fit(model, data, _shared_parameters(model))
        values = test.data.target.aligned(fitted.values(asked, data.threads), fitted.target)
        found = Predictions.join(test.data, [(own.rows, values)], None, fitted.class_weights)
        records += _record(rival, model, own, found, data.n_rows, sampled=data.n_rows < rows.data.n_rows)
    return records


def _inputs(data: Dataset) -> Dataset:
    return replace(data.without_formulas(), threads=replace(data.threads, report=None))


def _most_rows(data: Dataset) -> int:
    return min(_MOST_ROWS, max(_MOST_CELLS // len(data.schema.inputs.columns), _FEWEST_ROWS))


def _on_folds(
    model: Model,
    data: Dataset,
    plan: Folds,
    models: Sequence[Model],
    rivals: Sequence[Rival],
    *,
    is_sample: bool = False,
) -> list[RivalRecord]:
    """`models` are those that stand for `model` in each fold of `plan`."""
    folds = _affordable_folds(plan, data)
    if not (folds and rivals and all(model.task.can_learn_from(data.y[fold.train]) for fold in folds)):
        return []
    is_sample |= sum(map(_n_rows, folds)) < sum(map(_n_rows, plan.folds))

    def predictions(some: Sequence[Model]) -> Predictions:
        parts = [
            (fold.test, one.values(data.matrix.take(fold.test), data.threads))
            for one, fold in zip(some, folds, strict=True)
        ]
        return Predictions.join(data, parts, plan, some[0].class_weights)

    own, records = predictions(models[::-1][: len(folds)]), []
    n_rows = max(len(fold.train) for fold in folds)
    for rival in rivals:
        found = predictions(_fit_on_each(rival, model, data, folds))
        records += _record(rival, model, own, found, n_rows, sampled=is_sample)
    return records


def _record(
    rival: Rival, model: Model, own: Predictions, found: Predictions, n_rows: int, *, sampled: bool
) -> list[RivalRecord]:
    """No record where the rows leave nothing to explain."""
    task = replace(model.task, target=own.data.target)
    baseline = task.baseline_losses(own.data)
    before, after = (task.losses(one.chances(task), own.data.y) for one in (own, found))
    gain, skill = own.scorer.ratio(before - after, baseline), 1 - own.scorer.ratio(after, baseline).value
    record = RivalRecord(
        family=rival.family,
        options=rival.options,
        skill=skill,
        gain=gain.value,
        low=gain.low,
        high=gain.high,
        is_better=is_clear_lead(gain, skill),
        sampled=sampled,
        n_rows=n_rows,
    )
    return [record] if np.isfinite([skill, gain.low, gain.high]).all() else []


def _n_rows(fold: Fold) -> int:
    return len(fold.train) + len(fold.test)


def _affordable_folds(plan: Folds, data: Dataset) -> list[Fold]:
    """From the last fold, which in time has the most to learn from."""
    random, folds = np.random.default_rng(0), []
    for fold in reversed(plan.folds):
        folds.append(Fold(*(some_rows(rows, _most_rows(data), random) for rows in fold)))
        if data.matrix.n_columns * sum(len(one.train) for one in folds) >= _MOST_CELLS:
            break
    return folds


def _shared_parameters(model: Model) -> dict[str, Any]:
    """Every kind of model takes a tree's constraints and class weights as they are."""
    names = ("monotonic_cst", "class_weight") if model.family == "tree" else ()
    return {name: model.settings.get(name) for name in names} | {"random_state": seed_of(model)}


def _fit_on_each(rival: Rival, model: Model, data: Dataset, folds: list[Fold]) -> list[Model]:
    def fit(fold: Fold, threads: ThreadBudget) -> Model:
        return rival.fit(model, replace(data.take(fold.train), threads=threads), _shared_parameters(model))

    return side_by_side(fit, folds, data, data.threads)
