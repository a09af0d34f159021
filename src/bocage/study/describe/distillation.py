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
from bocage.learn.tree.cart import fit_greedy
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
    answers = model.values(data.matrix, data.threads)
    data = replace(data, target=model.target, y=model.task.decide(answers).astype(np.float64), exposure=None)
    folds = make_folds(data, _FOLDS, 0).folds if data.n_rows > 1 else []
    if not folds:
        raise BocageError(
            "There are too few rows to hold any out, so fidelity cannot be measured. Give more."
        )
    kind = {"share": _ClassMimicGrower}.get(model.task.measure, _MimicGrower)
    grower = kind(data, answers, max_leaf_nodes, max_depth)
    decision = model.task.decision and model.task.decision.without_target()
    grower.grower.task = grower.grower.task.deciding(decision)
    mimic, tested = grower.model(), np.concatenate([fold.test for fold in folds])
    figures = grower.fidelity(np.concatenate([grower.predict(fold) for fold in folds]), tested)
    facts = {"family": model.family, "n_leaves": mimic.tree.n_leaves, "n_rows": len(tested), **figures}
    return replace(mimic, roles=model.roles).with_facts(distilled=facts, display=model.record.get("display"))


class _MimicGrower:
    """Grows trees that mimic a model's `answers` for a number, on a table that is ranked once."""

    criterion, least_gain = "squared_error", 0.0

    def __init__(
        self, data: Dataset, answers: NDArray, max_leaf_nodes: int | None, max_depth: int | None
    ) -> None:
        self.data, self.answers = data, answers
        settings = TreeSettings(
            self.criterion,
            max_depth=max_depth,
            max_leaf_nodes=max_leaf_nodes,
            min_impurity_decrease=self.least_gain,
            ccp_alpha=0.0,
            n_jobs=data.threads.size,
        )
        training, self.origins = self._training_rows()
        self.grower = TreeGrower(training, settings, data.threads)

    def _training_rows(self) -> tuple[Dataset, NDArray]:
        """The rows to grow on, and the row of `data` that each comes from."""
        return self.data, np.arange(self.data.n_rows)

    def model(self) -> Model:
        """Without a fingerprint or a pruning table, which studies would read as scores on the real target."""
        mimic = fit_greedy(self.grower, validate=False).with_facts(cross_validated=None, drift=None)
        tree = self._refilled(mimic.tree, np.arange(self.data.n_rows))
        return replace(mimic, trees=(tree,), fingerprint=None, sizes=None, fold_models=None)

    def predict(self, fold: Fold) -> NDArray[np.float64]:
        """The fold's test rows, by a tree grown on its others."""
        rows = np.flatnonzero(np.isin(self.origins, fold.train, kind="table"))
        tree = self._refilled(self.grower.grow(self.data.threads, rows), fold.train)
        return tree.value[self._leaves(tree, fold.test)]

    def fidelity(self, given: NDArray, rows: NDArray) -> dict[str, float | None]:
        """How the estimates `given` for some rows agree with the model's."""
        answers, weight = self.answers[rows], self.data.weights[rows]
        mean = np.average(answers, axis=0, weights=weight)
        missed, whole = (weight @ np.square(answers - other).sum(axis=1) for other in (given, mean))
        r2 = float(1 - missed / whole) if np.ptp(answers, axis=0).any() else 1.0
        return {"r2": r2, "agreement": None, "constant_agreement": None}

    def _leaves(self, tree: Tree, rows: NDArray) -> NDArray[np.int32]:
        return find_leaves(pack_routes(tree), self.data.matrix, self.data.threads)[rows]

    def _refilled(self, tree: Tree, rows: NDArray) -> Tree:
        return tree


class _ClassMimicGrower(_MimicGrower):
    """With a row per class, weighed by its probability, Gini's gain is that of squared error on them."""

    criterion, least_gain = "gini", _LEAST_GAIN

    def _training_rows(self) -> tuple[Dataset, NDArray]:
        origins, classes = np.nonzero(self.answers >= _LEAST_ODDS * self.answers.max(axis=1, keepdims=True))
        weight = self.data.weights[origins] * self.answers[origins, classes]
        return replace(self.data.take(origins), y=classes.astype(np.float64), weight=weight), origins

    def fidelity(self, given: NDArray, rows: NDArray) -> dict[str, float | None]:
        task, data = self.grower.task, self.data.take(rows)
        return super().fidelity(given, rows) | {
            "agreement": task.score_sums(given, data).accuracy,
            "constant_agreement": float(task.baseline(data).max()),
        }

    def _refilled(self, tree: Tree, rows: NDArray) -> Tree:
        """With the figures of these rows, unlikely classes included, rather than of their copies."""
        leaves, weights = self._leaves(tree, rows), self.data.weights[rows]
        at_leaves = [np.bincount(leaves, shares * weights, tree.n_nodes) for shares in self.answers[rows].T]
        totals = subtree_totals(tree.left, np.column_stack(at_leaves))
        return replace(
            tree,
            value=totals / totals.sum(axis=1, keepdims=True),
            weight=totals.sum(axis=1),
            rows=subtree_totals(tree.left, np.bincount(leaves, minlength=tree.n_nodes)),
        )
