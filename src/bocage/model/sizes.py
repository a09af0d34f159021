"""The pruning sequence of a tree: nested subtrees, numbered from the largest, 0, to the root alone."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.pruning import LEAST_PRICE, collapse_prices
from bocage.engine.cart.state import TIE
from bocage.engine.nodes import Tree
from bocage.errors import BocageError
from bocage.model.observations import ObservedTree
from bocage.model.record import FoldsRecord
from bocage.task.task import Task


class Scores(NamedTuple):
    """How well each size does."""

    #: The share of the root's loss that is removed: R², Brier skill or deviance explained.
    skill: NDArray[np.float64]
    #: The weighted share of rows given the right class. NaN for a number.
    accuracy: NDArray[np.float64]
    #: The standard error of the skill. NaN in training.
    error: NDArray[np.float64]


class Path(NamedTuple):
    """The order in which pruning removes the splits."""

    #: Per size, the least price per leaf at which it is best, as a share of the root's impurity.
    prices: NDArray[np.float64]
    #: Per node, the first size at which it asks nothing.
    since: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Sizes:
    """All but the cross-validated scores follows from the largest tree, and is worked out on demand."""

    largest: Tree
    task: Task
    chosen: int = 0
    validated: Scores | None = None
    folds: FoldsRecord = field(default_factory=FoldsRecord)
    #: Training scores taken from the rows, where the nodes' impurities would not give them.
    measured: Scores | None = None
    #: The price from which `largest` is best, if it was itself cut from a larger tree.
    least_price: float = 0.0

    @cached_property
    def path(self) -> Path:
        splits = self.largest.splits
        prices = collapse_prices(self.largest)[splits]
        order = prices.argsort()
        prices = prices[order]
        starts = np.diff(prices, prepend=0.0) > TIE * prices
        since = np.zeros(self.largest.n_nodes, np.int64)
        since[splits[order]] = np.cumsum(starts)
        return Path(np.concatenate([[self.least_price], prices[starts]]), since)

    def at(self, chosen: int, **changes: Any) -> "Sizes":
        """The same sequence with another size chosen, keeping what has been worked out."""
        copy = object.__new__(Sizes)
        vars(copy).update(vars(self), chosen=chosen, **changes)
        return copy

    def answering(self, task: Task) -> "Sizes":
        """Under a task that answers otherwise. Held-out accuracies are lost, since they need the rows."""
        unknown = np.full(len(self), np.nan)
        accuracy = unknown
        if isinstance(self.largest, ObservedTree):
            seen, answers = self.largest.observations(task), task.decide(self.largest.value)
            hits = seen.weight * np.nan_to_num(seen.value[np.arange(len(answers)), answers])
            accuracy = self.over_leaves(hits) / seen.weight[0]
        return replace(
            self,
            task=task,
            validated=self.validated and self.validated._replace(accuracy=unknown),
            measured=self.training._replace(accuracy=accuracy),
        )

    def __bool__(self) -> bool:
        return True  # Without working out the path, as `__len__` would.

    def __len__(self) -> int:
        return len(self.path.prices)

    @property
    def alphas(self) -> NDArray[np.float64]:
        """Prices as scikit-learn's `ccp_alpha`."""
        prices = self.path.prices
        with np.errstate(under="ignore", invalid="ignore"):
            return np.where(prices > 0, np.maximum(prices * self.largest.impurity[0], LEAST_PRICE), 0.0)

    def over_leaves(self, amounts: NDArray) -> NDArray[np.float64]:
        """Per size, the sum of a per-node amount over its leaves."""
        tree, splits = self.largest, self.largest.splits
        changes = amounts[tree.left[splits]] + amounts[tree.left[splits] + 1] - amounts[splits]
        by_size = np.bincount(self.path.since[splits], changes, len(self) + 1)
        return amounts[0] + np.cumsum(by_size[:0:-1])[::-1]

    @cached_property
    def n_leaves(self) -> NDArray[np.int64]:
        return self.over_leaves(np.ones(self.largest.n_nodes)).astype(np.int64)

    @property
    def training(self) -> Scores:
        return self.measured or self.scores_on(self.largest.value)

    def unweighted_training(self, class_weights: NDArray | None) -> Scores:
        """As `training`, with class weights undone as in any other score, if the observations allow it."""
        tree, task = self.largest, self.task
        if class_weights is None or not isinstance(tree, ObservedTree):
            return self.training
        seen = tree.observations(task)
        share, means = seen.weight / seen.weight[0], np.nan_to_num(seen.value)
        least = task.node_losses(replace(tree, value=means))
        loss = least + task.excess_losses(task.unweighted(tree.value, class_weights), means)
        skill = 1 - self.over_leaves(share * loss) / least[0] if least[0] else np.zeros(len(self))
        accuracy = self.over_leaves(share * task.chances_of_answers(tree.value, means))
        return Scores(skill, accuracy, np.full(len(self), np.nan))

    def scores_on(self, means: NDArray) -> Scores:
        """In training, given the means of each node's rows, which need not be what it answers."""
        tree = self.largest
        unknown = np.full(len(self), np.nan)
        share = tree.weight / tree.weight[0]
        loss = self.task.node_losses(replace(tree, value=means))
        if means is not tree.value:
            loss = loss + self.task.excess_losses(tree.value, means)
        with np.errstate(invalid="ignore"):
            skill = 1 - self.over_leaves(share * loss) / loss[0] if loss[0] else np.zeros(len(self))
        accuracy = self.over_leaves(share * self.task.chances_of_answers(tree.value, means))
        return Scores(skill, accuracy, unknown)

    def find(self, n_leaves: int | None = None, ccp_alpha: float | None = None) -> int:
        """The largest size with at most `n_leaves`, or the size that `ccp_alpha` makes best."""
        if ccp_alpha is None and n_leaves is not None and n_leaves >= 1:
            return int(np.argmax(self.n_leaves <= n_leaves))
        if n_leaves is None and ccp_alpha is not None and ccp_alpha >= 0:
            return max(int(np.searchsorted(self.alphas, ccp_alpha * (1 + TIE), "right")) - 1, 0)
        raise BocageError("Give either n_leaves, of 1 or more, or ccp_alpha, of 0 or more.")

    def tree_at(self, size: int) -> Tree:
        return self.largest.collapsed(self.path.since > size)[0] if size else self.largest

    def up_to_chosen(self, tree: Tree) -> "Sizes":
        """Forget every size larger than the chosen one, which is `tree`."""
        validated, measured = (
            scores and Scores(*(array[self.chosen :] for array in scores))
            for scores in (self.validated, self.measured)
        )
        price = float(self.path.prices[self.chosen])
        return Sizes(tree, self.task, 0, validated, self.folds, measured, price)
