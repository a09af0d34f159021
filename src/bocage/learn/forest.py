"""A random forest: unpruned trees, each on its own resample, with columns drawn at every node."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.draws import bootstrap_counts
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.class_weights import kept_shares, thinning
from bocage.learn.folds import units_of
from bocage.learn.out_of_bag import judge_out_of_bag
from bocage.learn.settings import TreeSettings, check, is_between, is_count
from bocage.learn.tree.grower import TreeGrower
from bocage.model.ensemble import Ensemble
from bocage.model.model import Model
from bocage.model.quantiles import LeafTargets
from bocage.model.record import settings_of
from bocage.task.selection import task_for

#: The parameters of a tree that a forest's members take.
_TREE_PARAMETERS = (
    "criterion",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_features",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "class_weight",
    "monotonic_cst",
    "categorical_features",
    "random_state",
    "n_jobs",
)
_HIGHEST_RATE = 100
#: On fewer, a tree is mostly Python, and threads only wait for each other.
_ROWS_PER_THREAD = 150


@dataclass(frozen=True)
class ForestSettings:
    """A forest's own parameters, checked. The others are its trees'."""

    n_estimators: int = 100
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool = False
    oob_importance: bool = False
    keep_targets: bool = False

    def __post_init__(self) -> None:
        check("n_estimators", self.n_estimators, is_count(self.n_estimators, 1), "1 or more")
        size = self.max_samples
        check("max_samples", size, size is None or is_between(size, 1e-300, 1e18), "a count, a share or None")
        for name in ("bootstrap", "oob_score", "oob_importance", "keep_targets"):
            value = getattr(self, name)
            check(name, value, isinstance(value, bool | np.bool_), "True or False")
        if not self.bootstrap and (self.oob_score or self.oob_importance or size is not None):
            raise BocageError("oob_score, oob_importance and max_samples need bootstrap=True.")


class ForestGrower:
    """All that a forest's trees share. Any thread, or any machine, grows the same tree for an index."""

    def __init__(self, data: Dataset, parameters: Mapping[str, Any], n_rows: int | None = None) -> None:
        """`n_rows` is the table's, where `data` only outlines it."""
        own = {item.name for item in fields(ForestSettings)}
        self.forest = ForestSettings(**{name: value for name, value in parameters.items() if name in own})
        if self.forest.keep_targets and data.target.classes is not None:
            raise BocageError("keep_targets is for quantiles, which need a number as the target.")
        given = {name: value for name, value in parameters.items() if name not in own}
        usual = {"max_features": task_for(data.target).forest_max_features}
        settings = TreeSettings.for_data(data, usual | given)
        self.grower = TreeGrower(data, settings, data.threads, balance_weights=True)
        size = self.forest.max_samples
        self.rate = (
            1.0 if size is None else size / (n_rows or data.n_rows) if is_count(size, 1) else float(size)
        )
        check("max_samples", size, self.rate <= _HIGHEST_RATE, f"at most {_HIGHEST_RATE} times the rows")

    @cached_property
    def units(self) -> NDArray[np.intp] | None:
        """Groups and copies are drawn whole, or a row out of the bag would have its twin in it."""
        return units_of(self.grower.data, self.grower.ranks)[0] if self.forest.bootstrap else None

    def counts(self, index: int) -> NDArray[np.float64] | None:
        if not self.forest.bootstrap:
            return None
        grower, units = self.grower, self.units
        n_units = grower.data.n_rows if units is None else int(units.max()) + 1
        counts = bootstrap_counts(n_units, grower.settings.random_state, index, self.rate)
        counts = counts if units is None else counts[units]
        return counts if grower.weight is None or counts @ grower.weight else np.ones(len(counts))

    def kept_shares(self, class_rows: NDArray) -> NDArray[np.float64] | None:
        factors = self.grower.class_factors
        return (
            kept_shares(factors, class_rows, self.rate)
            if factors is not None and self.forest.bootstrap
            else None
        )

    def thinned_counts(self, index: int) -> NDArray[np.float64] | None:
        """`counts`, of which a tree keeps only some in the classes of low weight."""
        counts, grower, y = self.counts(index), self.grower, self.grower.data.y
        if counts is None or grower.class_factors is None:
            return counts
        shares = self.kept_shares(np.bincount(y.astype(np.intp), minlength=grower.n_classes))
        assert shares is not None
        units = np.arange(len(y)) if self.units is None else self.units
        thinned = counts * thinning(shares, y, units, grower.settings.random_state, index)
        return thinned if grower.has_weight(np.flatnonzero(thinned)) else counts

    def grow(self, index: int, threads: ThreadBudget) -> Tree:
        return self.grower.grow(threads, counts=self.thinned_counts(index), seed=self.seed(index))

    def seed(self, index: int) -> int:
        return (self.grower.settings.random_state * 1_000_003 + index) % 2**63

    def model(self, trees: list[Tree], *, validate: bool) -> Model:
        grower, data, forest = self.grower, self.grower.data, self.forest
        model = Model(
            schema=grower.schema,
            task=grower.task,
            trees=tuple(trees),
            family="forest",
            ensemble=Ensemble((0.0,) * data.target.n_outputs, "mean", "identity", (0,) * len(trees)),
            settings=settings_of(grower.settings, _TREE_PARAMETERS) | settings_of(forest),
            roles=data.roles,
            fingerprint=data.fingerprint,
        ).with_class_weights(grower.class_factors)
        if forest.keep_targets:
            kept = data.threads.map(lambda index: self._leaf_targets(trees[index], index), range(len(trees)))
            model = replace(model, leaf_targets=LeafTargets(*map(np.concatenate, zip(*kept, strict=True))))
        if forest.oob_score or forest.oob_importance or (validate and forest.bootstrap):
            values, record = judge_out_of_bag(model, data, self.counts, forest.oob_importance)
            model = replace(model.with_facts(**record), out_of_bag=values if forest.oob_score else None)
        return model

    def _leaf_targets(self, tree: Tree, index: int) -> tuple[NDArray, NDArray]:
        data, counts = self.grower.data, self.counts(index)
        weight = data.weights if counts is None else data.weights * counts
        rows = np.flatnonzero(weight).astype(np.uint32)
        leaves = find_leaves(pack_routes(tree), data.matrix, ThreadBudget(), rows)
        order = np.lexsort((data.y[rows], leaves))  # The order of the rows themselves is nobody's business.
        return data.y[rows[order]], weight[rows[order]] / tree.weight[leaves[order]]


def fit_forest(data: Dataset, parameters: Mapping[str, Any], *, validate: bool = False) -> Model:
    grower = ForestGrower(data, parameters)
    _ = grower.units  # Found once, before threads ask for them.
    n_trees, share = grower.forest.n_estimators, -np.expm1(-grower.rate) if grower.forest.bootstrap else 1.0
    threads = data.threads.stage("growing", n_trees * data.n_rows * share)
    threads = threads.at_most(data.n_rows // _ROWS_PER_THREAD)
    per_tree = threads.at_most(threads.size // n_trees)
    trees = threads.map(lambda index: grower.grow(index, per_tree), range(n_trees))
    return grower.model(trees, validate=validate)
