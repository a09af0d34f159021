"""One tree, from a Dataset: grown, cross-validated and pruned."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import Tree
from bocage.errors import BocageError
from bocage.learn.choice import CandidateScores, Choice, choose
from bocage.learn.cross_validation import cross_validated
from bocage.learn.drift import RankingRule, SliceSums, time_slices
from bocage.learn.folds import Fold, FoldKind, Folds, make_folds
from bocage.learn.refined.sizing import matched_by_leaves, worthwhile_size
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.validation import (
    FoldTree,
    fold_tree,
    grow_with_folds,
    size_scores,
    slice_sums,
    typical_prices,
)
from bocage.model.model import Model
from bocage.model.record import CrossValidatedRecord, settings_of
from bocage.model.sizes import Sizes

_CELLS_PER_THREAD = 4_000
#: With more classes, a default tree takes tens of megabytes. Only two folds are grown, one after the other.
MOST_CLASSES_ALL_FOLDS = 1_000
#: The numbers of leaves at which trees are tried for their ranking alone.
_RANKING_LEAVES = (2, 3, 4, 6, 8, 12, 16, 24, 32)


def plan_folds(grower: TreeGrower, validate: bool) -> tuple[Folds, list[Fold]]:
    """The folds that the fit needs, if any; and all that a tree must be grown for, inner ones included."""
    data, settings = grower.data, grower.settings
    if not (validate or settings.prunes_by_cv):
        return Folds([], "shuffled"), []
    plan = make_folds(data, settings.cv, settings.random_state, grower.ranks).where(grower.has_weight)
    n_classes = grower.task.n_outputs
    if (
        settings.search == "refined"
        and isinstance(settings.cv, Integral)
        and n_classes > MOST_CLASSES_ALL_FOLDS
    ):
        plan = replace(plan, folds=plan.folds[-2:])
    return plan, plan.folds + plan.inner if settings.prunes_by_cv and plan.folds else plan.folds


def fit_greedy(grower: TreeGrower, *, validate: bool) -> Model:
    data = grower.data
    plan, folds = plan_folds(grower, validate)
    threads = data.threads.stage("growing", data.n_rows + sum(len(fold.train) for fold in folds))
    threads = threads.at_most(data.n_rows * data.matrix.n_columns // _CELLS_PER_THREAD)
    if grower.settings.pairs:
        from bocage.learn.pairs.folds import grow_with_pairs
        from bocage.learn.pairs.greedy import grow_with_formulas

        grow = partial(grow_with_formulas, grower)
        return pruned_model(*grow_with_pairs(grow, grower, folds, threads), plan)
    return pruned_model(grower, *grow_with_folds(grower.grow, grower, folds, threads), plan)


def pruned_model(grower: TreeGrower, tree: Tree, fold_trees: list[FoldTree], plan: Folds) -> Model:
    """A tree at the size that the settings ask for, with the score of its folds' trees."""
    data, sizes = grower.data, Sizes(tree, grower.task)

    def on_training_rows() -> CandidateScores:
        whole = fold_tree(tree, grower, np.arange(data.n_rows, dtype=np.uint32), data.threads)
        return size_scores(grower, [whole], [sizes.path.since], len(sizes), data.threads)

    def on_held_out_rows(since: list[NDArray]) -> CandidateScores:
        return size_scores(grower, fold_trees, since, len(sizes), data.threads)

    def on_time_slices(trees: list[Tree]) -> list[SliceSums]:
        return slice_sums(grower, trees, [fold.rows for fold in fold_trees], slices())

    slices = cache(partial(time_slices, data))
    sizes = priced_sizes(grower, sizes, on_training_rows)
    if not fold_trees:
        return tree_model(grower, sizes, {})
    grown = [(fold.tree, fold.prices) for fold in fold_trees]
    sizes, trees = choose_size(
        grower.settings, sizes, grown, plan.kind, plan.advisers(), on_held_out_rows, on_time_slices
    )
    model = tree_model(grower, sizes, {})
    return cross_validated(model, data, plan, [replace(model, trees=(one,), sizes=None) for one in trees])


def tree_model(grower: TreeGrower, sizes: Sizes, record: dict[str, Any]) -> Model:
    data, settings = grower.data, grower.settings
    return (
        Model(
            schema=grower.schema,
            task=grower.task,
            trees=(sizes.tree_at(sizes.chosen),),
            settings=settings_of(settings),
            roles=data.roles,
            fingerprint=data.fingerprint,
            sizes=sizes,
        )
        .with_facts(**record)
        .with_class_weights(grower.class_factors)
    )


def priced_sizes(grower: TreeGrower, sizes: Sizes, on_training_rows: Callable[[], CandidateScores]) -> Sizes:
    """At the size that a number given as `ccp_alpha` makes best, or else at the largest."""
    alpha = grower.settings.ccp_alpha
    chosen = sizes.find(ccp_alpha=alpha) if alpha and not isinstance(alpha, str) else 0
    if not grower.direction.any() and grower.settings.search != "refined":
        return sizes.at(chosen)
    # Constraints and smoothing move values, so that a node's impurity is no longer its loss.
    return sizes.at(chosen, measured=on_training_rows().scores()._replace(error=np.full(len(sizes), np.nan)))


def choose_size(
    settings: TreeSettings,
    sizes: Sizes,
    grown: Sequence[tuple[Tree, NDArray]],
    kind: FoldKind,
    advisers: list[list[int]],
    on_held_out_rows: Callable[[list[NDArray]], CandidateScores],
    on_time_slices: Callable[[list[Tree]], list[SliceSums]],
) -> tuple[Sizes, list[Tree]]:
    """The model's size, and each fold's tree at the size that its advisers choose.

    `grown` holds the folds' trees, with the price at which each split falls. They are judged at one price for
    each size, or if refined at its number of leaves. `on_held_out_rows` is given the first size at which each
    of their nodes is a leaf.
    """
    prices, n_folds = typical_prices(sizes.path.prices), len(advisers)
    is_refined = settings.search == "refined"
    since = [
        matched_by_leaves(sizes, tree) if is_refined else np.searchsorted(prices, falls)
        for tree, falls in grown
    ]
    scores = on_held_out_rows(since)

    def sum_slices(size: int) -> list[SliceSums]:
        return on_time_slices(
            [tree.collapsed(first > size)[0] for (tree, _), first in zip(grown, since, strict=True)]
        )

    root = len(sizes) - 1
    tried = (
        {sizes.find(count) for count in _RANKING_LEAVES} if kind == "time" and sizes.task.adds_up else set()
    )
    ranking = RankingRule(sorted(tried - {root}, reverse=True), sum_slices)

    def rule(some: CandidateScores) -> int:
        by_merit = is_refined and settings.prune_rule == "paired"
        size = worthwhile_size(sizes, some) if by_merit else some.choose(settings.prune_rule)
        ranked = ranking.choose(some.folds) if size == root else None
        return size if ranked is None else ranked

    if settings.prunes_by_cv:
        choice = choose(scores, rule, advisers)
    else:
        choice = Choice(sizes.chosen, [sizes.chosen] * n_folds)
    unpruned = not settings.prunes_by_cv and settings.ccp_alpha in ("auto", 0)
    trees = [
        tree if unpruned else tree.collapsed(first > size)[0]
        for (tree, _), first, size in zip(grown, since, choice.by_fold, strict=False)
    ]
    validated = scores.among(range(n_folds)).scores()
    return sizes.at(choice.chosen, validated=validated, folds={"count": n_folds, "kind": kind}), trees


def pruned(model: Model, n_leaves: int | None = None, ccp_alpha: float | None = None) -> Model:
    """The same model at another size of its pruning sequence."""
    sizes = model.sizes
    if sizes is None:
        raise BocageError("Only a single tree that Bocage has grown can be pruned.")
    size = sizes.find(n_leaves, ccp_alpha)
    alpha = float(sizes.alphas[size]) if ccp_alpha is None or size == 0 < sizes.least_price else ccp_alpha
    # What a search has proven of a tree does not hold for a part of it.
    model = model.with_facts(search=None) if size else model
    model = replace(model, trees=(sizes.tree_at(size),), sizes=sizes.at(size), fold_models=None)
    model = model.with_decision_unchecked()
    return model.with_settings(ccp_alpha=alpha).with_facts(
        cross_validated=_score_at_given_size(model), drift=None, rivals=None
    )


def _score_at_given_size(model: Model) -> CrossValidatedRecord | None:
    """No choice is left to allow for, so the table of sizes holds the score, unless classes were weighed."""
    sizes, score = model.sizes, model.record.get("cross_validated")
    if not (sizes and sizes.validated and score) or model.settings.get("class_weight") is not None:
        return None
    over_root, accuracy, _ = (float(figures[sizes.chosen]) for figures in sizes.validated)
    skill = 1 - (1 - over_root) * (1 - score["root_skill"])
    # The table's errors are of another ratio, and take rows one by one whatever their groups.
    return score | {"skill": skill, "error": None, "accuracy": None if np.isnan(accuracy) else accuracy}
