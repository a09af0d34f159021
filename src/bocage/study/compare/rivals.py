"""Whether a less readable model would clearly beat the default tree, found at a small cost.

A quick form of each rival learns from the tree's own folds, or from a sample of them. Both then predict the
same held-out rows, and are compared row by row.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bocage.data.dataset import Dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.cross_validation import FoldModels
from bocage.learn.fitting import fit_fold_models, fit_model
from bocage.learn.folds import Fold, side_by_side
from bocage.model.card import MOST_CARD_CLASSES
from bocage.model.folding import SCREENFUL, screenful
from bocage.model.model import Family, Model
from bocage.model.record import RivalRecord, is_refined
from bocage.study.base.refits import Predictions, seed_of
from bocage.study.base.sampling import sample_of, some_rows

#: A rival learns from at most so many rows and cells. Folds are added until it has read that many cells.
_MOST_ROWS, _MOST_CELLS = 20_000, 300_000
_FEWEST_ROWS = 200
#: A smaller lead in skill is not worth a tree that fits on a screen. Its 95% interval must clear the other.
_LEAST_GAIN, _LEAST_BOUND = 0.02, 0.01
#: Boosting grows about so many trees, in rounds whose learning rates add up to so much.
_BOOSTED_TREES, _MOST_ROUNDS, _FEWEST_ROUNDS, _TOTAL_STEP = 300, 100, 25, 8.0
_ROWS_PER_LEAF = 100


class Rival(NamedTuple):
    """A kind of model, and how to ask `bocage fit` for it."""

    family: Family
    options: str
    #: Given the tree, some rows and the parameters that every model takes.
    fit: Callable[[Model, Dataset, dict[str, Any]], Model]
    suits: Callable[[Model], bool] = lambda _: True


def _larger_tree(model: Model, data: Dataset, shared: dict[str, Any]) -> Model:
    pruning = {"criterion": model.settings["criterion"], "ccp_alpha": "cv", "cv": 3}
    return fit_model("tree", data, shared | pruning)


def _may_want_leaves(model: Model) -> bool:
    """A tree that left most of its budget unspent has no use for more."""
    return 2 * model.tree.n_leaves >= screenful(model.task.n_outputs)


def _scorecard(model: Model, data: Dataset, shared: dict[str, Any]) -> Model:
    from bocage.learn.scorecard.fit import quick_scorecard

    return quick_scorecard(data, shared | {"criterion": model.settings["criterion"]}, SCREENFUL)


def _suits_a_scorecard(model: Model) -> bool:
    return model.task.adds_up and model.task.n_outputs <= MOST_CARD_CLASSES


def _boosting(model: Model, data: Dataset, shared: dict[str, Any]) -> Model:
    rounds = int(np.clip(_BOOSTED_TREES // model.task.n_outputs, _FEWEST_ROUNDS, _MOST_ROUNDS))
    leaves = int(np.clip(model.tree.rows[0] // _ROWS_PER_LEAF, 6, 31))
    sizes = {"max_iter": rounds, "learning_rate": _TOTAL_STEP / rounds, "max_leaf_nodes": leaves}
    usual = {"max_features": 0.5, "l2_regularization": 1.0, "early_stopping": False}
    return fit_model("boosting", data, shared | sizes | usual | {"loss": model.task.boosting_loss})


RIVALS = (
    Rival("scorecard", "--model scorecard", _scorecard, _suits_a_scorecard),
    Rival("tree", "--prune cv", _larger_tree, _may_want_leaves),
    Rival("boosting", "--model boosting", _boosting),
)


def with_rivals(model: Model, data: Dataset) -> Model:
    """A default tree, with a record of the rivals that beat it on `data`, its training table."""
    settings = model.settings
    is_default = model.family == "tree" and is_refined(settings) and not settings.get("max_leaf_nodes")
    if not (is_default and "cross_validated" in model.record and data.n_rows >= _FEWEST_ROWS):
        return model
    n_rows, data = data.n_rows, replace(data.without_formulas(), threads=replace(data.threads, report=None))
    most = min(_MOST_ROWS, max(_MOST_CELLS // data.matrix.n_columns, _FEWEST_ROWS))
    own = model.fold_models
    if own is None:  # Those of a very large table are not kept.
        data = sample_of(data, most)
        if (own := fit_fold_models(data, settings)) is None:
            return model
    folds, models = _affordable_folds(own, most, data.matrix.n_columns)
    if not all(model.task.can_learn_from(data.y[fold.train]) for fold in folds):
        return model
    is_sample = data.n_rows < n_rows or sum(map(_n_rows, folds)) < sum(map(_n_rows, own.plan.folds))

    def predictions(some: list[Model]) -> Predictions:
        parts = [
            (fold.test, one.values(data.matrix.take(fold.test), data.threads))
            for one, fold in zip(some, folds, strict=True)
        ]
        return Predictions.join(data, parts, own.plan, some[0].class_weights)

    def losses(found: Predictions) -> np.ndarray:
        return model.task.losses(found.chances(model.task), found.data.y)

    tree, better = predictions(models), []
    baseline = model.task.baseline_losses(tree.data)
    for rival in (one for one in RIVALS if one.suits(model)):
        left = losses(predictions(_fit_on_each(rival, model, data, folds)))
        gain = tree.scorer.ratio(losses(tree) - left, baseline)
        beats_average = tree.scorer.ratio(left, baseline).value < 1
        if gain.low > _LEAST_BOUND and gain.value >= _LEAST_GAIN and beats_average:
            better.append(
                RivalRecord(family=rival.family, options=rival.options, gain=gain.value, sampled=is_sample)
            )
    return model.with_facts(rivals=better or None)


def _n_rows(fold: Fold) -> int:
    return len(fold.train) + len(fold.test)


def _affordable_folds(own: FoldModels, most: int, n_columns: int) -> tuple[list[Fold], list[Model]]:
    """The last folds, which in time have the most to learn from; and the tree's model of each."""
    random, folds = np.random.default_rng(0), []
    for fold in reversed(own.plan.folds):
        folds.append(Fold(*(some_rows(rows, most, random) for rows in fold)))
        if n_columns * sum(len(one.train) for one in folds) >= _MOST_CELLS:
            break
    return folds, list(own.models[::-1][: len(folds)])


def _fit_on_each(rival: Rival, model: Model, data: Dataset, folds: list[Fold]) -> list[Model]:
    shared = {name: model.settings.get(name) for name in ("monotonic_cst", "class_weight")}
    shared["random_state"] = seed_of(model)

    def fit(fold: Fold, threads: ThreadBudget) -> Model:
        return rival.fit(model, replace(data.take(fold.train), threads=threads), shared)

    return side_by_side(fit, folds, data, data.threads)
