"""One tree, from a Dataset: grown, cross-validated and pruned."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bocage.data.dataset import Dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.folds import FoldKind, make_folds
from bocage.learn.observing import as_grown
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.validation import (
    FoldScores,
    SizeScores,
    fold_tree,
    grow_with_folds,
    typical_prices,
)
from bocage.model.model import Model
from bocage.model.record import settings_of
from bocage.model.sizes import Sizes

_CELLS_PER_THREAD = 4_000


def fit_tree(data: Dataset, settings: TreeSettings, *, validate: bool = False) -> Model:
    """With `validate`, every size gets a cross-validated score even if pruning does not need one."""
    settings = settings.for_exposure(data)
    record = {}
    if settings.search == "optimal":
        from bocage.learn.optimal.fit import search_sizes

        grower, sizes, record["search"] = search_sizes(data, settings, validate)
    else:
        grower = TreeGrower(data, settings, data.threads)
        sizes = grow_sizes(grower, data.threads, validate=validate)
    model = as_grown(tree_model(grower, sizes, record), data)
    priced = record and not isinstance(settings.ccp_alpha, str) and settings.ccp_alpha
    return pruned(model, ccp_alpha=float(settings.ccp_alpha)) if priced else model


def tree_model(grower: TreeGrower, sizes: Sizes, record: dict[str, Any]) -> Model:
    data, settings = grower.data, grower.settings
    return Model(
        schema=grower.schema,
        task=grower.task,
        trees=(sizes.tree_at(sizes.chosen),),
        settings=settings_of(settings),
        roles=data.roles,
        fingerprint=data.fingerprint,
        sizes=sizes,
    ).with_facts(**record)


def grow_sizes(grower: TreeGrower, threads: ThreadBudget, *, validate: bool) -> Sizes:
    data, settings = grower.data, grower.settings
    validate = validate or settings.prunes_by_cv
    plan = make_folds(data, settings.cv, settings.random_state, grower.ranks) if validate else None
    folds = [fold for fold in plan.folds if grower.has_weight(fold.train)] if plan else []
    growing = threads.stage("growing", data.n_rows + sum(len(fold.train) for fold in folds))
    growing = growing.at_most(data.n_rows * data.matrix.n_columns // _CELLS_PER_THREAD)
    tree, fold_trees = grow_with_folds(grower.grow, grower, folds, growing)
    sizes = Sizes(tree, grower.task)

    def on_training_rows() -> SizeScores:
        whole = fold_tree(sizes.largest, grower, np.arange(data.n_rows, dtype=np.uint32), threads)
        return FoldScores(grower, [whole], [sizes.path.since], len(sizes), threads)

    on_held_out_rows = partial(FoldScores.at_prices, grower, fold_trees, threads=threads)
    kind = plan.kind if plan else None
    return choose_size(grower, sizes, len(fold_trees), kind, on_training_rows, on_held_out_rows)


def choose_size(
    grower: TreeGrower,
    sizes: Sizes,
    n_folds: int,
    kind: FoldKind | None,
    on_training_rows: Callable[[], SizeScores],
    on_held_out_rows: Callable[[np.ndarray], SizeScores],
) -> Sizes:
    """Prune as the settings ask. The folds' trees are judged at one price for each size."""
    settings = grower.settings
    priced = not isinstance(settings.ccp_alpha, str) and settings.ccp_alpha
    chosen = sizes.find(ccp_alpha=priced) if priced else 0
    if grower.direction.any():
        # Constraints clip values, so that a node's impurity is no longer its loss.
        scores = on_training_rows().scores()
        sizes = sizes.at(chosen, measured=scores._replace(error=np.full(len(sizes), np.nan)))
    if not n_folds:
        return sizes.at(chosen)
    scores_by_size = on_held_out_rows(typical_prices(sizes.path.prices))
    chosen = scores_by_size.choose(settings.prune_rule) if settings.prunes_by_cv else chosen
    return sizes.at(chosen, validated=scores_by_size.scores(), folds={"count": n_folds, "kind": kind})


def pruned(model: Model, n_leaves: int | None = None, ccp_alpha: float | None = None) -> Model:
    """The same model at another size of its pruning sequence."""
    sizes = model.sizes
    if sizes is None:
        raise BocageError("Only a single tree that Bocage has grown can be pruned.")
    size = sizes.find(n_leaves, ccp_alpha)
    alpha = float(sizes.alphas[size]) if ccp_alpha is None or size == 0 < sizes.least_price else ccp_alpha
    # What a search has proven of a tree does not hold for a part of it.
    model = model.with_facts(search=None) if size else model
    return replace(model, trees=(sizes.tree_at(size),), sizes=sizes.at(size)).with_settings(ccp_alpha=alpha)
