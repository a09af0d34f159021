"""One small tree that mimics a model, and how closely it does."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.errors import BocageError
from bocage.learn.folds import Fold, make_folds
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.cart import grow_sizes, tree_model
from bocage.learn.tree.grower import TreeGrower
from bocage.model.model import Family, Model
from bocage.model.totals import subtree_totals
from bocage.study.base.result import Result, Style

MOST_LEAVES = 12
_FOLDS = 5
#: A class this much less likely than a row's likeliest has no say in the splits.
_LEAST_ODDS = 1e-3
#: Mixed probabilities leave a node impure even where the model is constant, and no split is wanted there.
_LEAST_GAIN = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Fidelity(Result):
    """How a tree agrees with the model that it mimics, cross-validated. No score on the real target."""

    view = "distillation"

    #: That of the model mimicked.
    family: Family
    n_leaves: int
    n_rows: int
    #: The share of the variance of the model's predictions, or probabilities, that the tree reproduces.
    r2: float
    #: The share of the rows on which both choose the same class. None for a number.
    agreement: float | None
    #: The agreement that always giving the model's commonest answer would reach.
    constant_agreement: float | None


def fidelity_of(mimic: Model, style: Style) -> Fidelity:
    return Fidelity(**mimic.record["distilled"], style=style)


def distil_model(
    model: Model, data: Dataset, max_leaf_nodes: int | None = MOST_LEAVES, max_depth: int | None = None
) -> Model:
    """`model` is on the schema of `data`, whose own target is not read. `fidelity_of` takes the result."""
    taught = model.values(data.matrix, data.threads)
    y = taught[:, 0] if model.target.classes is None else taught.argmax(axis=1).astype(np.float64)
    data = replace(data, target=model.target, y=y, exposure=None)
    folds = make_folds(data, _FOLDS, 0).folds if data.n_rows > 1 else []
    if not folds:
        raise BocageError(
            "There are too few rows to hold any out, so fidelity cannot be measured. Give more."
        )
    pupil = _Pupil(data, taught, max_leaf_nodes, max_depth)
    mimic, given = pupil.model(), np.concatenate([pupil.predict(fold) for fold in folds])
    judged = np.concatenate([fold.test for fold in folds])
    figures = _figures(given, taught[judged], data.weights[judged], model.target.classes is not None)
    facts = {"family": model.family, "n_leaves": mimic.tree.n_leaves, "n_rows": len(judged), **figures}
    return replace(mimic, roles=model.roles, record={"distilled": facts})


class _Pupil:
    """Grows trees that mimic the answers `taught`, on a table that is ranked once."""

    def __init__(
        self, data: Dataset, taught: NDArray, max_leaf_nodes: int | None, max_depth: int | None
    ) -> None:
        self.data, self.taught, self.classifies = data, taught, data.target.classes is not None
        settings = TreeSettings(
            "gini" if self.classifies else "squared_error",
            max_depth=max_depth,
            max_leaf_nodes=max_leaf_nodes,
            min_impurity_decrease=_LEAST_GAIN if self.classifies else 0.0,
            ccp_alpha=0.0,
            n_jobs=data.threads.size,
        )
        #: For each row of the nursery, the row of `data` that it comes from.
        self.origins: NDArray = np.arange(data.n_rows)
        if self.classifies:
            # With a row per class, weighed by its probability, Gini's gain is that of squared error on them.
            self.origins, classes = np.nonzero(taught >= _LEAST_ODDS * taught.max(axis=1, keepdims=True))
            weight = data.weights[self.origins] * taught[self.origins, classes]
            data = replace(data.take(self.origins), y=classes.astype(np.float64), weight=weight)
        self.grower = TreeGrower(data, settings, data.threads)

    def model(self) -> Model:
        """Without a fingerprint or a pruning table, which studies would read as scores on the real target."""
        mimic = tree_model(self.grower, grow_sizes(self.grower, self.data.threads, validate=False), {})
        tree = self._refilled(mimic.tree, np.arange(self.data.n_rows))
        return replace(mimic, trees=(tree,), fingerprint=None, sizes=None)

    def predict(self, fold: Fold) -> NDArray[np.float64]:
        """The fold's test rows, by a tree grown on its others."""
        rows = np.flatnonzero(np.isin(self.origins, fold.train, kind="table"))
        tree = self._refilled(self.grower.grow(self.data.threads, rows), fold.train)
        return tree.value[self._leaves(tree, fold.test)]

    def _leaves(self, tree: Tree, rows: NDArray) -> NDArray[np.int32]:
        return find_leaves(pack_routes(tree), self.data.matrix, self.data.threads)[rows]

    def _refilled(self, tree: Tree, rows: NDArray) -> Tree:
        """With the figures of these rows, unlikely classes included, rather than of their copies."""
        if not self.classifies:
            return tree
        leaves, weights = self._leaves(tree, rows), self.data.weights[rows]
        at_leaves = [np.bincount(leaves, shares * weights, tree.n_nodes) for shares in self.taught[rows].T]
        totals = subtree_totals(tree.left, np.column_stack(at_leaves))
        return replace(
            tree,
            value=totals / totals.sum(axis=1, keepdims=True),
            weight=totals.sum(axis=1),
            rows=subtree_totals(tree.left, np.bincount(leaves, minlength=tree.n_nodes)),
        )


def _figures(given: NDArray, taught: NDArray, weight: NDArray, classifies: bool) -> dict[str, float | None]:
    mean = np.average(taught, axis=0, weights=weight)
    missed, whole = (weight @ np.square(taught - answers).sum(axis=1) for answers in (given, mean))
    r2 = float(1 - missed / whole) if np.ptp(taught, axis=0).any() else 1.0
    if not classifies:
        return {"r2": r2, "agreement": None, "constant_agreement": None}
    chosen = taught.argmax(axis=1)
    return {
        "r2": r2,
        "agreement": float(np.average(given.argmax(axis=1) == chosen, weights=weight)),
        "constant_agreement": float(np.bincount(chosen, weight).max() / weight.sum()),
    }
