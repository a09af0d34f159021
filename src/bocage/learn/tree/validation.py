"""Scoring every size of a tree on held-out rows, and choosing one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.losses import HeldOut, hold_out, sum_losses
from bocage.engine.cart.pruning import collapse_prices
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.folds import Fold, side_by_side
from bocage.learn.tree.grower import TreeGrower
from bocage.model.sizes import Scores
from bocage.task.task import Task

#: Losses this close, as a share of the root's, differ by rounding alone.
_SLACK = 1e-12


class FoldTree(NamedTuple):
    """A tree, the price at which each of its splits falls, and where some rows end up in it."""

    value: NDArray[np.float64]
    parent: NDArray[np.int32]
    prices: NDArray[np.float64]
    rows: NDArray[np.uint32]
    leaves: NDArray[np.int32]


def fold_tree(tree: Tree, grower: TreeGrower, rows: NDArray[np.uint32], threads: ThreadBudget) -> FoldTree:
    leaves = find_leaves(pack_routes(tree), grower.data.matrix, threads, rows)
    return FoldTree(tree.value, tree.parent, collapse_prices(tree), rows, leaves)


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


class LossSums(NamedTuple):
    """All that is needed of some held-out rows. Those of several parts add up, field by field."""

    sums: NDArray[np.float64]  #: As `sum_losses` gives them.
    weight: float
    squared_weight: float

    @classmethod
    def of(cls, held: HeldOut, n_sizes: int, reference: int) -> "LossSums":
        return cls(sum_losses(held, n_sizes, reference), held.weight.sum(), np.square(held.weight).sum())

    @classmethod
    def total(cls, parts: list["LossSums"]) -> "LossSums":
        return cls(*map(sum, zip(*parts, strict=True)))  # type: ignore[arg-type]


class SizeScores:
    """Scores and a choice among sizes. `sum_rows` takes a reference size, or -1."""

    def __init__(self, sum_rows: Callable[[int], LossSums], n_sizes: int, task: Task) -> None:
        self.sum_rows, self.n_sizes, self.task = sum_rows, n_sizes, task
        self.loss, self.error, self.wrong = self._measure()

    def _measure(self, reference: int = -1) -> tuple[NDArray, NDArray, NDArray]:
        """Per size: the mean loss, less that at the `reference` size; its standard error; the error rate."""
        sums, weight, squared_weight = self.sum_rows(reference)
        weight = weight or 1.0
        loss = sums[:, 0] / weight
        spread = sums[:, 2] - 2 * loss * sums[:, 1] + loss**2 * squared_weight
        return loss, np.sqrt(np.maximum(spread, 0.0)) / weight, sums[:, 3] / weight

    def scores(self) -> Scores:
        root = self.loss[-1] if self.loss[-1] > 0 else np.inf
        accuracy = self.task.accuracies(self.wrong)
        # A skill is 1 less a ratio r of two mean losses, so its error is that of each row's e - r e0.
        ratio, own, paired = self.loss / root, self.error**2, self._measure(self.n_sizes - 1)[1] ** 2
        variance = (1 - ratio) * (own - ratio * own[-1]) + ratio * paired
        return Scores((self.loss[-1] - self.loss) / root, accuracy, np.sqrt(np.maximum(variance, 0)) / root)

    def choose(self, rule: str) -> int:
        """The smallest size whose loss is within the rule's margin of the least."""
        slack = _SLACK * self.loss[-1]
        best = int(np.flatnonzero(self.loss <= self.loss.min() + slack)[-1])
        if rule == "best":
            return best
        margin = self.error[best] if rule == "1se" else self._measure(best)[1]
        return int(np.flatnonzero(self.loss - self.loss[best] <= margin + slack)[-1])


class FoldScores(SizeScores):
    """The losses of the folds' trees by size. `sizes[k][node]` is the first at which a node is a leaf."""

    def __init__(
        self,
        grower: TreeGrower,
        fold_trees: list[FoldTree],
        sizes: list[NDArray],
        n_sizes: int,
        threads: ThreadBudget,
    ) -> None:
        threads = threads.at_most(grower.data.n_rows // 5_000)
        weight = np.ones(grower.data.n_rows) if grower.weight is None else grower.weight / grower.weight.max()

        def prepare(index: int) -> HeldOut:
            value, parent, _, rows, leaves = fold_trees[index]
            value = np.ldexp(value, -grower.target_exponent) if grower.target_exponent else value
            return hold_out(
                value, parent, sizes[index], leaves, grower.target[rows], weight[rows], grower.criterion
            )

        held = threads.map(prepare, range(len(fold_trees)))

        def sum_rows(reference: int) -> LossSums:
            return LossSums.total(threads.map(lambda part: LossSums.of(part, n_sizes, reference), held))

        super().__init__(sum_rows, n_sizes, grower.task)

    @classmethod
    def at_prices(
        cls, grower: TreeGrower, fold_trees: list[FoldTree], prices: NDArray, threads: ThreadBudget
    ) -> "FoldScores":
        """Each size is the folds' trees pruned at one of the rising `prices`."""
        since = [np.searchsorted(prices, tree.prices) for tree in fold_trees]
        return cls(grower, fold_trees, since, len(prices), threads)
