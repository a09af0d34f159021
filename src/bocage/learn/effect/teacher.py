"""A flexible model of the effect, for a tree to mimic and to take its estimates from.

Scores are nearly all noise, and each column that a model reads adds some. So a teacher reads only the columns
that stand out from chance. It blends a tree, which suits sharp steps, with boosting and with a smooth model.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.effect.evidence import VariationTests
from bocage.learn.effect.experiment import Experiment
from bocage.learn.effect.regression import blend_shares, boosted_fit, out_of_fold, smooth_fit
from bocage.learn.folds import Fold, side_by_side
from bocage.learn.refined.sizing import merit_by_size
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.grower import TreeGrower
from bocage.model.sizes import Sizes

#: What the best of all questions gains by chance, in units of `noise`: among 8 columns, and per doubling.
_CHANCE_GAIN, _GAIN_PER_DOUBLING = 14.0, 1.4
#: A column that the tree leaves out is read if what the tree misses varies with it, at this p-value.
_SCREENING_LEVEL = 0.01
_MOST_SCREENED = 12
#: From this many rows, boosting can bear trees twice as large, and twice as many.
_MANY_ROWS = 20_000


class FoldTeacher(NamedTuple):
    """What one fold's training rows teach."""

    #: Grown on the scores themselves, and cut back to the questions that chance would not give.
    tree: Tree
    #: By row and by member, less the mean.
    answers: NDArray[np.float64]
    mean: float


class EffectTeacher:
    """One model for each fold. The held-out rows say how much each member counts."""

    def __init__(self, experiment: Experiment, settings: TreeSettings) -> None:
        self.experiment, self.settings = experiment, settings
        self.data = data = experiment.regression_on(experiment.scores)
        self.grower = TreeGrower(data, settings, data.threads)
        self.tests = VariationTests(experiment, int(settings.min_samples_leaf))
        self.folds = experiment.folds(settings.cv)
        pulls = np.bincount(experiment.units, data.weights * (data.y - self.mean)) / data.weights.sum()
        #: The variance of the overall effect.
        self.noise = float(pulls @ pulls)

    @property
    def mean(self) -> float:
        return float(np.average(self.data.y, weights=self.data.weight))

    def answers_of(self, tree: Tree) -> NDArray[np.float64]:
        return tree.value[find_leaves(pack_routes(tree), self.data.matrix, self.data.threads), 0]

    @cached_property
    def by_fold(self) -> list[FoldTeacher]:
        return side_by_side(self._fit, self.folds, self.data, self.data.threads)

    @cached_property
    def held_out(self) -> NDArray[np.float64]:
        return out_of_fold([one.answers for one in self.by_fold], self.folds)

    @cached_property
    def fold_effects(self) -> list[NDArray[np.float64]]:
        """For every row, the effect as each fold's teacher has it."""
        shares = blend_shares(self.held_out, self.data)
        return [one.mean + one.answers @ shares for one in self.by_fold]

    @cached_property
    def effects(self) -> NDArray[np.float64]:
        return np.mean(self.fold_effects, axis=0)

    def beyond_chance(self, grown: Tree) -> Tree:
        sizes, n_columns = Sizes(grown, self.grower.task), self.data.matrix.n_columns
        noise = self.noise * self.data.n_rows / grown.rows[0] * (1 - grown.merit.sum())
        price = noise * (_CHANCE_GAIN + _GAIN_PER_DOUBLING * np.log2(n_columns / 8))
        return sizes.tree_at(
            int(np.argmax(merit_by_size(sizes) * grown.impurity[0] - price * sizes.n_leaves))
        )

    def _fit(self, fold: Fold, threads: ThreadBudget) -> FoldTeacher:
        grown = self.grower.grow(threads, fold.train)
        tree = self.beyond_chance(grown)
        steps, mean = self.answers_of(tree), float(tree.value[0, 0])
        p_values = np.nan_to_num(self.tests.by_column(self.data.y - steps, fold.train), nan=1.0)
        best = np.argsort(p_values, kind="stable")[:_MOST_SCREENED]
        columns = {*tree.column[tree.splits], *best[p_values[best] < _SCREENING_LEVEL]}
        narrow = replace(self.data.select(sorted(columns or best[:1])), threads=threads)
        scale = 1 if len(fold.train) < _MANY_ROWS else 2
        boosting = {
            "max_leaf_nodes": 4 * scale,
            "max_iter": 30 * scale,
            "learning_rate": 0.1,
            "subsample": 0.5,
            "min_samples_leaf": min(max(len(fold.train) // 20, 20), 1_000),
            "early_stopping": False,
            "random_state": self.experiment.seed,
        }
        members = steps - mean, smooth_fit(narrow, fold.train), boosted_fit(narrow, fold.train, boosting)
        return FoldTeacher(tree, np.column_stack(members), mean)
