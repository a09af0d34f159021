"""Scoring every size of a tree on held-out rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.losses import HeldOut, hold_out
from bocage.engine.cart.pruning import collapse_prices
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.choice import CandidateScores, LossSums
from bocage.learn.drift import SliceSums
from bocage.learn.folds import Fold, side_by_side
from bocage.learn.tree.grower import TreeGrower
from bocage.task.task import Task


class FoldTree(NamedTuple):
    """A tree, the price at which each of its splits falls, and where some rows end up in it."""

    tree: Tree
    prices: NDArray[np.float64]
    rows: NDArray[np.uint32]
    leaves: NDArray[np.int32]


def fold_tree(tree: Tree, grower: TreeGrower, rows: NDArray[np.uint32], threads: ThreadBudget) -> FoldTree:
    leaves = find_leaves(pack_routes(tree), grower.data.matrix, threads, rows)
    return FoldTree(tree, collapse_prices(tree), rows, leaves)


def grow_with_folds(
    grow: Callable[[ThreadBudget, NDArray | None], Tree],
    grower: TreeGrower,
    folds: list[Fold],
    threads: ThreadBudget,
) -> tuple[Tree, list[FoldTree]]:
    """The tree that `grow` makes of all the rows, and that of each fold."""

    def grow_one(fold: Fold | None, share: ThreadBudget) -> Any:
        if fold is None:
            return grow(share, None)
        return fold_tree(grow(share, fold.train), grower, fold.test, share)

    tree, *fold_trees = side_by_side(grow_one, [None, *folds], grower.data, threads)
    return tree, fold_trees


def typical_prices(prices: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each size, the geometric middle of the range of prices over which it is best."""
    return np.append(np.sqrt(prices[:-1]) * np.sqrt(prices[1:]), np.inf)


def with_answers(held: HeldOut, task: Task, value: NDArray) -> HeldOut:
    """The kernel counts errors against the likeliest class, unless it is told each node's answer."""
    return held if task.decision is None else held._replace(vote=task.decide(value))


def size_scores(
    grower: TreeGrower, fold_trees: list[FoldTree], sizes: list[NDArray], n_sizes: int, threads: ThreadBudget
) -> CandidateScores:
    """The losses of the folds' trees by size. `sizes[k][node]` is the first at which a node is a leaf."""
    threads = threads.at_most(grower.data.n_rows // 5_000)
    weight = np.ones(grower.data.n_rows) if grower.weight is None else grower.weight / grower.weight.max()

    def prepare(index: int) -> HeldOut:
        tree, _, rows, leaves = fold_trees[index]
        value = np.ldexp(tree.value, -grower.target_exponent) if grower.target_exponent else tree.value
        held = hold_out(
            value, tree.parent, sizes[index], leaves, grower.target[rows], weight[rows], grower.criterion
        )
        return with_answers(held, grower.task, value)

    held = threads.map(prepare, range(len(fold_trees)))

    def sum_folds(reference: int) -> list[LossSums]:
        return threads.map(lambda part: LossSums.of(part, n_sizes, reference), held)

    return CandidateScores(sum_folds, grower.task)


def slice_sums(
    grower: TreeGrower, trees: Sequence[Tree], rows: Sequence[NDArray], slices: NDArray
) -> list[SliceSums]:
    """Of each tree on its own held-out rows, as a `RankingRule` takes them."""
    data, sums = grower.data, []
    weight = np.ones(data.n_rows) if grower.weight is None else grower.weight / grower.weight.max()
    for tree, own in zip(trees, rows, strict=True):
        value = np.ldexp(tree.value, -grower.target_exponent)
        estimates = value[find_leaves(pack_routes(tree), data.matrix, data.threads, own)]
        sums.append(
            SliceSums.of(grower.task, estimates, value[0], grower.target[own], weight[own], slices[own])
        )
    return sums
