"""Growing a survival tree as a Poisson tree on rescaled time, and choosing its size.

Each fold rescales time by the hazard of its own training rows, for the rows that it holds out too.

Two trees compete by default. A greedy one, pruned by its held-out deviance, finds a few sharp steps. Where
risk changes smoothly, the deviance keeps too few leaves, since it charges for each one's noisy level, and
rows that share a leaf are not ranked at all. So a refined tree takes its place if it ranks the rows better.
Cutting a flat step into pieces ranks no worse, so it often ranks better by luck. The deviance sees that
waste, so the lead in ranks must grow by each standard error that is lost in deviance.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.nodes import Tree
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.drift import time_slices
from bocage.learn.folds import Folds, side_by_side
from bocage.learn.refined.grower import RefinedGrower
from bocage.learn.refined.sizing import merit_by_size
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.cart import choose_size
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.subtrees import with_settings
from bocage.learn.tree.validation import fold_tree, size_scores, slice_sums
from bocage.model.sizes import Sizes
from bocage.task.kaplan_meier import KaplanMeier, events_of
from bocage.task.survival import as_counts

#: The search gives each row at least this share of the mean exposure, or an early event would be a huge rate.
_LEAST_EXPOSURE = 0.1
#: A refined tree keeps the fewest leaves that hold this share of its merit.
_KEPT_MERIT = 0.999
#: By how many standard errors it must rank better than the root alone, and than a greedy tree.
_ERRORS_OVER_ROOT, _ERRORS_OVER_GREEDY = 2.5, 1.0


class GrownTree(NamedTuple):
    """A tree of rates on the scale of `search_exposures`."""

    tree: Tree
    #: A teacher has moved its rates from those of its rows.
    is_refined: bool


def search_exposures(data: Dataset, rows: Any) -> NDArray[np.float64]:
    """Of every row, by the hazard of some."""
    exposures = KaplanMeier(data.without_features().take(rows)).exposures(data.y, events_of(data))
    return np.maximum(exposures, _LEAST_EXPOSURE * exposures[rows].mean())


class SurvivalGrower:
    """Grows the trees of one table, which is ranked once."""

    def __init__(self, data: Dataset, settings: TreeSettings) -> None:
        self.data, self.settings = data, settings
        self.grower = TreeGrower(as_counts(data, search_exposures(data, slice(None))), settings, data.threads)

    def grow(self, plan: Folds) -> list[GrownTree]:
        """The model's tree, then that of each fold, with every choice made as its advisers made it."""
        data, settings = self.data, self.settings
        chooses = settings.prunes_by_cv and bool(plan.folds)
        folds = plan.folds + plan.inner if chooses else plan.folds
        exposures = [search_exposures(data, fold.train) for fold in folds]
        growers = [self.grower, *(self.grower.with_outcomes(as_counts(data, one)) for one in exposures)]
        starts = list(zip(growers, [None, *(fold.train for fold in folds)], strict=True))

        def grow_each(grow: Callable[[TreeGrower, ThreadBudget, NDArray | None], Tree]) -> list[Tree]:
            threads = data.threads.stage("growing", data.n_rows + sum(len(fold.train) for fold in folds))
            return side_by_side(lambda start, share: grow(start[0], share, start[1]), starts, data, threads)

        is_refined = settings.search == "refined"
        if not chooses:
            return [GrownTree(tree, is_refined) for tree in grow_each(self._grow_to_size)]
        unseen = search_exposures(data, slice(None))
        for fold, own in zip(folds, exposures, strict=True):
            unseen[fold.test] = own[fold.test]
        judge = _Judge(self.grower.with_outcomes(as_counts(data, unseen)), plan)
        greedy = judge.pruned(grow_each(self._grow_greedily))
        if not is_refined:
            return [GrownTree(tree, False) for tree in greedy]
        return judge.better(greedy, grow_each(self._grow_refined))

    def _grow_greedily(self, grower: TreeGrower, threads: ThreadBudget, rows: NDArray | None) -> Tree:
        if self.settings.search == "refined":
            grower = with_settings(grower, max_leaf_nodes=self.settings.budget(1))
        return grower.grow(threads, rows)

    def _grow_refined(self, grower: TreeGrower, threads: ThreadBudget, rows: NDArray | None) -> Tree:
        tree = RefinedGrower(grower, self.settings.budget(1), is_spent=True).grow(threads, rows)
        if not self.settings.prunes_by_cv:
            return tree
        sizes = Sizes(tree, grower.task)
        merit = merit_by_size(sizes)
        return sizes.tree_at(int(np.flatnonzero(merit >= _KEPT_MERIT * merit[0])[-1]))

    def _grow_to_size(self, grower: TreeGrower, threads: ThreadBudget, rows: NDArray | None) -> Tree:
        grow = self._grow_refined if self.settings.search == "refined" else self._grow_greedily
        sizes, price = Sizes(grow(grower, threads, rows), grower.task), self.settings.ccp_alpha
        return sizes.tree_at(0 if isinstance(price, str) else sizes.find(ccp_alpha=price))


class _Judge:
    """Lists of trees start with the model's. A row's exposure in `grower` is by a hazard blind to it."""

    def __init__(self, grower: TreeGrower, plan: Folds) -> None:
        self.grower, self.data, self.plan = grower, grower.data, plan
        self.tests = [fold.test for fold in plan.folds + plan.inner]

    def pruned(self, trees: list[Tree]) -> list[Tree]:
        """Greedy trees, at the size that the held-out deviance chooses."""
        grower, threads = self.grower, self.data.threads
        sizes = Sizes(trees[0], grower.task)
        held = [
            fold_tree(tree, grower, rows, threads) for tree, rows in zip(trees[1:], self.tests, strict=True)
        ]
        chosen, by_fold = choose_size(
            with_settings(grower, search="greedy").settings,
            sizes,
            [(one.tree, one.prices) for one in held],
            self.plan.kind,
            self.plan.advisers(),
            lambda since: size_scores(grower, held, since, len(sizes), threads),
            lambda some: slice_sums(grower, some, self.tests, time_slices(self.data)),
        )
        return [sizes.tree_at(chosen.chosen), *by_fold]

    def better(self, greedy: list[Tree], refined: list[Tree]) -> list[GrownTree]:
        n_folds = len(self.plan.folds)
        gains = [self._gains(refined[at + 1], greedy[at + 1], self.tests[at]) for at in range(n_folds)]

        def choose(at: int, advisers: Sequence[int]) -> GrownTree:
            totals = sum((gains[fold] for fold in advisers if fold < n_folds), np.zeros((2, 2)))
            in_ranks, in_deviance = totals[0] / np.sqrt(np.where(totals[1] > 0, totals[1], np.inf))
            least = _ERRORS_OVER_ROOT if greedy[at].n_leaves == 1 else _ERRORS_OVER_GREEDY
            wins = bool(in_ranks > max(least, _ERRORS_OVER_GREEDY - in_deviance))
            return GrownTree((refined if wins else greedy)[at], wins)

        return [choose(*entry) for entry in enumerate([range(n_folds), *self.plan.advisers()])]

    def _gains(self, tree: Tree, other: Tree, rows: NDArray[np.uint32]) -> NDArray[np.float64]:
        """By how much one tree beats another on some rows, in ranks and in deviance; then their variances.

        As in the log-rank test for a trend, a row scores its rank times its events beyond those expected.
        """
        data = self.data
        assert data.exposure is not None
        weight = (data.weights / data.exposure)[rows]
        excess = (data.exposure * (data.y - 1))[rows]

        def merits(one: Tree) -> NDArray:
            risk = one.value[fold_tree(one, self.grower, rows, data.threads).leaves]
            level = np.unique(risk[:, 0], return_inverse=True)[1]
            shares = np.bincount(level, weight) / weight.sum()
            ranks = (np.cumsum(shares) - shares / 2)[level]
            deviance = data.weights[rows] * self.grower.task.losses(risk, data.y[rows])
            return np.array([weight * (excess - np.average(excess, weights=weight)) * ranks, -deviance])

        gains = merits(tree) - merits(other)
        if self.plan.units is not None:
            gains = np.array([np.bincount(self.plan.units[rows], one) for one in gains])
        return np.array([gains.sum(axis=1), np.square(gains).sum(axis=1)])
