"""What a tree scores at each depth. A shallow tree is the top of a deeper one, so one per fold is enough."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.folds import side_by_side
from bocage.learn.settings import TreeSettings, check, is_count
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.validation import FoldTree, size_scores
from bocage.model.model import Model
from bocage.model.record import is_refined
from bocage.model.sizes import Scores
from bocage.study.base.checks import require_tree
from bocage.study.base.held_out import bind_test, seen_as
from bocage.study.base.refits import Basis, absent_roles, folded_basis, folds_of, require_refit
from bocage.study.base.result import Pictured, Style
from bocage.study.base.rows import Rows, bind
from bocage.study.base.style import Names, Units, style_for
from bocage.task.sums import ScoreSums
from bocage.task.task import Task

DEEPEST = 20


@dataclass(frozen=True, eq=False, repr=False)
class DepthCurve(Pictured):
    """One entry per depth, from 0. Scores are skills; NaN where there is none."""

    view = "depths"

    task: Task
    basis: Basis
    model_depth: int
    #: The depth with the best cross-validated score.
    best_depth: int | None
    depth: NDArray[np.int64]
    n_leaves: NDArray[np.int64]
    train_score: NDArray[np.float64]
    cv_score: NDArray[np.float64]
    cv_error: NDArray[np.float64]
    test_score: NDArray[np.float64]
    train_accuracy: NDArray[np.float64]
    cv_accuracy: NDArray[np.float64]
    test_accuracy: NDArray[np.float64]
    #: The model is refined, unlike the trees of the curve.
    is_refined: bool = False


def depth_curve(
    model: Any,
    X: Any,
    y: Any = None,
    test: Any = None,
    *,
    max_depth: int = DEEPEST,
    cv: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> DepthCurve:
    """Training, cross-validated and test scores of unpruned greedy trees, by depth.

    The trees are grown on these rows with the model's settings, less its limits on depth and on leaves.
    They are CART even if the model is refined.

    Parameters
    ----------
    model
        A fitted tree.
    X, y
        A table, and its target: a series or a column's name, by default the training one.
    test
        Other rows to score on: a table that holds the target, or a pair `(X_test, y_test)`.
    max_depth
        The last depth of the curve, which stops sooner if the trees do.
    cv
        A number of folds, a splitter or a list of splits. By default the model's own.
    sample_weight, groups, exposure, time
        As in `fit`. By default, the columns that played these roles in training.
    lang, names, units
        As in `describe`.
    """
    style = style_for(model, lang, names, units, use="depth_curve")
    roles = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure, "time": time}
    rows = bind(model, X, y, **roles)
    learnt = replace(rows.model, task=replace(rows.model.task, target=rows.data.target))
    tested = bind_test(learnt, rows.data, test, y, roles)
    return depth_curve_rows(rows, style, test=tested, max_depth=max_depth, cv=cv)


def depth_curve_rows(
    rows: Rows, style: Style, *, test: Rows | None = None, max_depth: int = DEEPEST, cv: Any = None
) -> DepthCurve:
    check("max_depth", max_depth, is_count(max_depth, 1), "1 or more")
    require_tree(rows.model, "depth_curve")
    model, data = rows.model, rows.data.without_formulas()
    require_refit(model, "depth_curve")
    if "search" in model.record:
        raise BocageError("depth_curve is for greedy trees. Fit an optimal tree at each depth instead.")
    settings = TreeSettings.for_data(
        data, {**model.settings, "search": "greedy", "max_depth": max_depth, "max_leaf_nodes": None}
    )
    grower = TreeGrower(data, settings, data.threads)
    plan = folds_of(rows, cv)
    everything = np.arange(data.n_rows, dtype=np.uint32)
    trees, fold_trees = _grow(grower, [(everything, everything), *plan.folds])
    deepest = max(int(tree.depth.max()) for tree in trees)

    # Class weights shape the trees, but scores count each row as `evaluate` does.
    unweighted = copy(grower)
    unweighted.weight, unweighted.task = data.weight, grower.task.deciding(model.task.decision)

    def scores(part: slice) -> Scores:
        since = [
            np.where(tree.column == LEAF, 0, deepest - tree.depth.astype(np.int64)) for tree in trees[part]
        ]
        found = size_scores(unweighted, fold_trees[part], since, deepest + 1, data.threads).scores()
        return Scores(*(array[::-1] for array in found))

    unknown = Scores(*np.full((3, deepest + 1), np.nan))
    training = scores(slice(1))
    validated = scores(slice(1, None)) if plan.folds else unknown
    tested = unknown if test is None else _test(trees[0], data, test.data, model, deepest)
    n_splits = np.bincount(trees[0].depth[trees[0].splits] + 1, minlength=deepest + 1)
    unfolded = Basis("training", data.n_rows, caveats=("too_few_rows",))
    basis = folded_basis(plan, absent_roles(rows)) if plan.folds else unfolded
    return DepthCurve(
        task=model.task,
        basis=replace(basis, n_copied=test.n_copied if test else 0),
        model_depth=int(model.tree.depth.max()),
        best_depth=int(validated.skill.round(12).argmax()) if plan.folds else None,
        depth=np.arange(deepest + 1),
        n_leaves=1 + np.cumsum(n_splits),
        train_score=training.skill,
        cv_score=validated.skill,
        cv_error=validated.error,
        test_score=tested.skill,
        train_accuracy=training.accuracy,
        cv_accuracy=validated.accuracy,
        test_accuracy=tested.accuracy,
        is_refined=is_refined(model.settings),
        style=style,
    )


def _grow(grower: TreeGrower, folds: list[tuple[NDArray, NDArray]]) -> tuple[list[Tree], list[FoldTree]]:
    data = grower.data
    threads = data.threads.stage("growing", sum(len(train) for train, _ in folds))

    def grow(fold: tuple[NDArray, NDArray], share: ThreadBudget) -> tuple[Tree, FoldTree]:
        tree = grower.grow(share, fold[0])
        leaves = find_leaves(pack_routes(tree), data.matrix, share, fold[1])
        return tree, FoldTree(tree, np.empty(0), fold[1], leaves)

    grown = side_by_side(grow, folds, data, threads)
    return [tree for tree, _ in grown], [held_out for _, held_out in grown]


def _test(tree: Tree, data: Dataset, test: Dataset, model: Model, deepest: int) -> Scores:
    """Test rows may hold classes that the tree never saw, and are measured against their own average."""
    nodes = find_leaves(pack_routes(tree), seen_as(test, data.schema), data.threads)
    scores = Scores(*np.full((3, deepest + 1), np.nan))
    task = model.task
    base = task.baseline_losses(test)
    for depth in range(deepest, -1, -1):
        nodes = np.where(tree.depth[nodes] > depth, tree.parent[nodes], nodes)
        values = tree.value[nodes]
        losses = task.losses(task.unweighted(values, model.class_weights), test.y)
        sums = ScoreSums.of(losses, base, task.hits(values, test.y), test.weight)
        scores.skill[depth], scores.accuracy[depth] = sums.skill, sums.hits / sums.weight
    return scores
