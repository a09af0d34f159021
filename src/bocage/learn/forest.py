"""A random forest: unpruned trees, each on its own resample, with columns drawn at every node."""

import math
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
from bocage.learn.class_weights import balancing, kept_shares, thinning
from bocage.learn.folds import units_of
from bocage.learn.forest_tuning import (
    FEWEST_TUNED_ROWS,
    OutOfBagJudge,
    column_counts,
    count_trial_trees,
    leaf_sizes,
)
from bocage.learn.out_of_bag import judge_out_of_bag
from bocage.learn.settings import TreeSettings, check, is_between, is_count, is_one_of, resample_rate
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.subtrees import with_settings
from bocage.model.ensemble import Ensemble
from bocage.model.model import Model
from bocage.model.quantiles import LeafTargets
from bocage.model.record import ChosenRecord, settings_of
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
#: The trees that choose the settings are numbered from here, so that they share no resample with the forest.
_FIRST_TRIAL_TREE = 1 << 30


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
        usual = {"min_samples_leaf": 1, "max_features": task_for(data.target).forest_max_features}
        #: The parameters that `choose` may set. Until then they have their usual values.
        self.automatic = [name for name in usual if is_one_of(given.get(name, "auto"), ("auto",))]
        given |= {name: usual[name] for name in self.automatic}
        self.balances_resamples = is_one_of(given.get("class_weight"), ("balanced_subsample",))
        if self.balances_resamples:
            given["class_weight"] = "balanced"
        settings = TreeSettings.for_data(data, given)
        self.grower = TreeGrower(data, settings, data.threads, balance_weights=True)
        size = self.forest.max_samples
        self.rate = resample_rate(size, n_rows or data.n_rows)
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
        if factors is None or not self.forest.bootstrap or self.balances_resamples:
            return None
        return kept_shares(factors, class_rows, self.rate)

    def thinned_counts(self, index: int) -> NDArray[np.float64] | None:
        """`counts`, balanced anew; or of which a tree keeps only some in the classes of low weight."""
        counts, grower, y = self.counts(index), self.grower, self.grower.data.y
        if counts is None or grower.class_factors is None:
            return counts
        if self.balances_resamples:
            assert grower.weight is not None
            return counts * balancing(y, counts * grower.weight)
        shares = self.kept_shares(np.bincount(y.astype(np.intp), minlength=grower.n_classes))
        assert shares is not None
        units = np.arange(len(y)) if self.units is None else self.units
        thinned = counts * thinning(shares, y, units, grower.settings.random_state, index)
        return thinned if grower.has_weight(np.flatnonzero(thinned)) else counts

    def grow(self, index: int, threads: ThreadBudget) -> Tree:
        return self.grower.grow(threads, counts=self.thinned_counts(index), seed=self.seed(index))

    def grow_many(self, indices: range, stage: str) -> list[Tree]:
        data = self.grower.data
        _ = self.units  # Found once, before threads ask for them.
        threads = data.threads.stage(stage, len(indices) * self._rows_per_tree)
        threads = threads.at_most(data.n_rows // _ROWS_PER_THREAD)
        per_tree = threads.at_most(threads.size // len(indices))
        return threads.map(lambda index: self.grow(index, per_tree), indices)

    @property
    def _rows_per_tree(self) -> float:
        return self.grower.data.n_rows * (-math.expm1(-self.rate) if self.forest.bootstrap else 1.0)

    @property
    def chosen(self) -> ChosenRecord:
        settings, n_columns = self.grower.settings, self.grower.data.matrix.n_columns
        return {
            "min_samples_leaf": settings.min_samples_leaf,
            "max_features": min(settings.columns_per_node(n_columns), n_columns),
        }

    def adopt(self, chosen: Mapping[str, Any]) -> None:
        self.grower = with_settings(self.grower, **{name: chosen[name] for name in self.automatic})

    def choose(self) -> None:
        """Set the automatic parameters to those that do best out of bag, where rows can tell."""
        grower, data, best = self.grower, self.grower.data, self.chosen
        if not self.automatic or not self.forest.bootstrap or data.n_rows < FEWEST_TUNED_ROWS:
            return
        n_trees = count_trial_trees(data.n_rows, self.forest.n_estimators)
        indices = range(_FIRST_TRIAL_TREE, _FIRST_TRIAL_TREE + n_trees)
        resamples = [counts for counts in map(self.counts, indices) if counts is not None]
        judge = OutOfBagJudge(data, grower.task, grower.weight, resamples, self.forest.n_estimators)
        if len(judge.rows) < FEWEST_TUNED_ROWS // 2:
            return
        sizes = leaf_sizes(self._rows_per_tree) if "min_samples_leaf" in self.automatic else [1]
        counts = [best["max_features"]]
        if "max_features" in self.automatic:
            counts = column_counts(data.matrix.n_columns, grower.task)
        least = math.inf
        for count in counts:
            self.adopt({"min_samples_leaf": 1, "max_features": count})
            loss, size = judge.best_size(self.grow_many(indices, "validating"), sizes)
            if not loss < least:
                break
            least, best = loss, {"min_samples_leaf": size, "max_features": count}
        self.adopt(best)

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
        model = model.with_settings(**dict.fromkeys(self.automatic, "auto"))
        model = model.with_facts(chosen=self.chosen if self.automatic else None)
        if self.balances_resamples:
            model = model.with_settings(class_weight="balanced_subsample")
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
    grower.choose()
    return grower.model(grower.grow_many(range(grower.forest.n_estimators), "growing"), validate=validate)
