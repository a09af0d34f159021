"""Trees of one size, grown without some columns or from another first question, on the same folds."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.cart.grower import root_merits
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.folds import Fold
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import ROOT, NodeMeasurer, build_tree
from bocage.learn.tree.subtrees import SubtreeGrower, greedy_settings, with_settings
from bocage.learn.tree.validation import grow_with_folds, size_scores
from bocage.model.conditions import Split
from bocage.model.model import Model
from bocage.model.sizes import Sizes

#: A pruned tree's variants grow to this many times its leaves, and a few more, before they are pruned back.
_OVERGROWTH, _SPARE_LEAVES = 2, 8
_CELLS_PER_THREAD = 20_000


class Restriction(NamedTuple):
    """The columns that a variant may not ask about, and the one that it must begin with."""

    without: frozenset[int] = frozenset()
    #: The column of the first question. None leaves it to the rows.
    first: int | None = None


class Variant(NamedTuple):
    """A tree grown under a restriction, with its scores."""

    recipe: Restriction
    tree: Tree
    #: Cross-validated, as in `Scores`.
    skill: float
    accuracy: float
    error: float


class VariantGrower:
    """Grows the variants of one model on one table."""

    def __init__(self, model: Model, data: Dataset, folds: list[Fold]) -> None:
        self.n_leaves, settings = model.tree.n_leaves, greedy_settings(model, data)
        self.grower = grower = TreeGrower(data, settings, data.threads)
        grower.task = grower.task.deciding(model.task.decision)
        self.folds = [fold for fold in folds if grower.has_weight(fold.train)]
        if not self.folds:
            raise BocageError("There are too few rows to hold any out, so trees cannot be compared.")
        pruned = settings.prunes_by_cv or settings.ccp_alpha not in ("auto", 0)
        self.room = _OVERGROWTH * self.n_leaves + _SPARE_LEAVES if pruned else max(self.n_leaves, 2)
        self._grown: dict[Restriction, Variant] = {}

    def first_columns(self) -> list[int]:
        """The columns that could open a tree, best first. Under monotonic constraints none is imposed."""
        arrays, _ = self.grower.training_arrays()
        merits = root_merits(arrays, self.grower.limits(arrays))
        best_first = np.argsort(-merits, kind="stable")[: np.count_nonzero(merits > 0)]
        return [] if self.grower.direction.any() else best_first.tolist()

    def variant(self, recipe: Restriction) -> Variant:
        if recipe not in self._grown:
            self._grown[recipe] = self._grow_variant(recipe)
        return self._grown[recipe]

    @property
    def variants(self) -> list[Variant]:
        """All that have been grown, in that order."""
        return list(self._grown.values())

    def _reading(self, inputs: frozenset[int]) -> list[int]:
        """These columns, and the formulas of any of them."""
        schema = self.grower.schema
        return [at for at in range(len(schema.columns)) if not inputs.isdisjoint(schema.sources(at))]

    def _grow_variant(self, recipe: Restriction) -> Variant:
        data, grower = self.grower.data, self.grower.without(self._reading(recipe.without))
        threads = data.threads.at_most(data.n_rows * data.matrix.n_columns // _CELLS_PER_THREAD)
        tree, fold_trees = grow_with_folds(
            partial(self._grow, grower, recipe.first), grower, self.folds, threads
        )
        # Two sizes: the tree, then its root alone, against which a skill is measured.
        since = [(grown.prices > 0).astype(np.int64) for grown in fold_trees]
        scores = size_scores(grower, fold_trees, since, 2, threads).scores()
        return Variant(recipe, tree, *(float(figures[0]) for figures in scores))

    def _grow(
        self, grower: TreeGrower, first: int | None, threads: ThreadBudget, rows: NDArray | None
    ) -> Tree:
        if first is None:
            tree = with_settings(grower, max_leaf_nodes=self.room).grow(threads, rows)
        else:
            others = set(range(grower.data.matrix.n_columns)) - {first}
            stumps = with_settings(self.grower.without(others), max_depth=1, max_features=None)
            tree = stumps.grow(threads, rows)
            if tree.column[0] != LEAF:
                measurer = NodeMeasurer(grower, rows)
                question, left, right = measurer.split(Split.at(tree, 0), measurer.rows)
                starts = {2 * ROOT: left, 2 * ROOT + 1: right}
                below = SubtreeGrower(measurer, threads).grow(starts, self.room)
                tree = build_tree({ROOT: question} | below, grower, rows)
        sizes = Sizes(tree, grower.task)
        return sizes.tree_at(sizes.find(self.n_leaves))
