"""One tree as the explorer's controls ask for it: alone, on a resample, or as a member of a forest."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.apps.explorer.state import Controls
from bocage.apps.web.size_slider import nodes_along
from bocage.data.dataset import Dataset
from bocage.engine.nodes import Tree
from bocage.engine.runtime.draws import bootstrap_counts
from bocage.learn.fitting import fit_model
from bocage.learn.forest import ForestGrower
from bocage.learn.observing import with_observations
from bocage.model.conditions import path_to
from bocage.model.model import Model
from bocage.study.base.rows import Rows
from bocage.study.splits.candidates import Splits
from bocage.study.splits.splits import CandidateScorer
from bocage.task.selection import task_for

N_TREES = 50
_CURVE_POINTS = 120


class StandingEdit(NamedTuple):
    """An edit whose effect is still in the tree."""

    path: str
    kind: str


class _SharedScorer:
    """Ranks the rows once for a fit and all its edits. It has one set of buffers, so requests take turns."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._scorer: CandidateScorer | None = None

    def at(self, rows: Rows, node: int) -> Splits:
        with self._lock:
            self._scorer = self._scorer or CandidateScorer(rows)
            self._scorer.tree = rows.model.tree
            return self._scorer.at(node, points=_CURVE_POINTS)


@dataclass(frozen=True, eq=False)
class LiveTree:
    """Every row, with the model's formulas, and the single tree on show."""

    data: Dataset
    model: Model
    #: How many times the tree's resample holds each row.
    counts: NDArray[np.float64] | None = None
    forest: Model | None = None
    standing: tuple[StandingEdit, ...] = ()
    #: What the last edit did besides what was asked.
    notice: str = ""
    scorer: _SharedScorer = field(default_factory=_SharedScorer)

    @property
    def predictor(self) -> Model:
        return self.forest or self.model

    @cached_property
    def learnt(self) -> Dataset:
        """The rows behind the tree on show."""
        return _resampled(self.data, self.counts)

    @cached_property
    def values(self) -> NDArray[np.float64]:
        return self.predictor.values(self.data.matrix, self.data.threads)

    @property
    def wrong(self) -> NDArray[np.bool_]:
        """The rows given another class than their own."""
        hits = self.model.task.hits(self.values, self.data.y)
        return np.zeros(self.data.n_rows, bool) if hits is None else ~hits

    @property
    def left_out(self) -> NDArray[np.bool_]:
        """The rows that a single tree's resample lacks."""
        return np.zeros(self.data.n_rows, bool) if self.forest or self.counts is None else self.counts == 0

    def splits(self, node: int) -> Splits:
        return self.scorer.at(Rows(self.model, self.learnt), node)

    def cells(self, node: int, position: int) -> NDArray[np.float64]:
        """One column of the rows that a node learnt from."""
        reached = rows_at(Rows(self.model, self.learnt), node)
        return np.asarray(self.learnt.matrix.columns[position][reached], np.float64)


def rows_at(rows: Rows, node: int) -> NDArray[np.bool_]:
    reached = np.ones(rows.data.n_rows, bool)
    for condition in path_to(rows.model.tree, rows.model.schema, node)[-1].rule:
        reached &= condition.passes(rows.data.matrix.columns[condition.position])
    return reached


def follow(tree: Tree, path: str) -> tuple[int, str]:
    """The node at a path, or the leaf at which the tree stops short of it, and that node's own path."""
    nodes = nodes_along(tree, path)
    return nodes[-1], path[: len(nodes) - 1]


def _resampled(data: Dataset, counts: NDArray | None) -> Dataset:
    return data if counts is None else replace(data, weight=data.weights * counts).take(counts > 0)


def fit_live(data: Dataset, controls: Controls, *, validate: bool) -> LiveTree:
    """Unpruned, or pruned by folds. `validate` asks for a score by folds, or out of bag."""
    parameters: dict[str, Any] = {
        "criterion": controls.criterion,
        "max_depth": controls.max_depth,
        "min_samples_leaf": controls.min_leaf,
        "categorical_features": [one.name for one in data.schema.columns if one.numeric_levels] or None,
    }
    if controls.forest:
        # Nothing is chosen out of bag, so that only the controls change the picture.
        parameters |= {"n_estimators": N_TREES, "max_features": task_for(data.target).forest_max_features}
        forest = fit_model("forest", data, parameters, validate=validate)
        return member(LiveTree(data, forest, forest=forest), controls.resample)
    counts = bootstrap_counts(data.n_rows, 0, controls.resample) if controls.resample else None
    parameters |= {"search": controls.search, "pairs": controls.pairs}
    parameters["ccp_alpha"] = "cv" if controls.prune == "cv" else 0.0
    model = fit_model("tree", _resampled(data, counts), parameters, validate=validate)
    data = data.with_formulas(model.schema.formulas)
    return LiveTree(data, model if counts is None else with_observations(model, data), counts)


def member(live: LiveTree, index: int) -> LiveTree:
    """The same forest, with another of its trees on show."""
    forest, index = live.predictor, index % N_TREES
    model = replace(forest, trees=(forest.trees[index],), family="tree", ensemble=None, record={})
    counts = ForestGrower(live.data, forest.settings).counts(index)
    return LiveTree(live.data, with_observations(model, live.data), counts, forest)
