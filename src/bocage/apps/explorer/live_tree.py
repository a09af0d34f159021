"""One tree as the explorer's controls ask for it: alone, on a resample, or as a member of a forest."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.runtime.draws import bootstrap_counts
from bocage.errors import BocageError
from bocage.learn.fitting import fit_model
from bocage.learn.forest import ForestGrower
from bocage.learn.observing import with_observations
from bocage.learn.settings import check
from bocage.learn.tree import editing
from bocage.learn.tree.cart import pruned
from bocage.model.conditions import Condition, Split
from bocage.model.model import Model
from bocage.study.base.rows import Rows
from bocage.study.splits.candidates import Splits
from bocage.study.splits.splits import CandidateScorer
from bocage.task.selection import task_for

N_TREES = 50
_CURVE_POINTS = 120


@dataclass(frozen=True)
class Controls:
    """How the page's controls are set."""

    criterion: str
    max_depth: int | None = None
    min_leaf: int = 1
    #: "cv", a number of leaves, or None for no pruning.
    prune: Literal["cv"] | int | None = None
    forest: bool = False
    #: 0 learns from every row. In a forest, this is the member on show.
    resample: int = 0

    def __post_init__(self) -> None:
        check("resample", self.resample, 0 <= self.resample < 2**31, "a count")


@dataclass(frozen=True)
class Edit:
    """`ask` sets the best question about `column`, `cut` moves a threshold, and `split` grows one level."""

    kind: Literal["ask", "cut", "collapse", "split", "regrow"]
    node: int
    column: str = ""
    threshold: float = 0.0


@dataclass(frozen=True, eq=False)
class LiveTree:
    """Every row, and the single tree on show."""

    data: Dataset
    model: Model
    #: How many times the tree's resample holds each row.
    counts: NDArray[np.float64] | None = None
    forest: Model | None = None
    _scoring: Lock = field(default_factory=Lock, init=False)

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
        """A scorer has one set of buffers, and requests come on several threads."""
        with self._scoring:
            return self._scorer.at(node, points=_CURVE_POINTS)

    @cached_property
    def _scorer(self) -> CandidateScorer:
        return CandidateScorer(Rows(self.model, self.learnt))


def _resampled(data: Dataset, counts: NDArray | None) -> Dataset:
    return data if counts is None else replace(data, weight=data.weights * counts).take(counts > 0)


def fit_live(data: Dataset, controls: Controls, *, validate: bool) -> LiveTree:
    """`validate` asks for a score on rows that were not learnt from: by folds, or out of bag."""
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
    parameters["ccp_alpha"] = "cv" if controls.prune == "cv" else 0.0
    model = fit_model("tree", _resampled(data, counts), parameters, validate=validate)
    model = model if counts is None else with_observations(model, data)
    return LiveTree(data, pruned(model, controls.prune) if isinstance(controls.prune, int) else model, counts)


def member(live: LiveTree, index: int) -> LiveTree:
    """The same forest, with another of its trees on show."""
    forest, index = live.predictor, index % N_TREES
    model = replace(forest, trees=(forest.trees[index],), family="tree", ensemble=None, record={})
    counts = ForestGrower(live.data, forest.settings).counts(index)
    return LiveTree(live.data, with_observations(model, live.data), counts, forest)


def edited(live: LiveTree, edit: Edit) -> LiveTree:
    if live.forest:
        raise BocageError("A forest's trees cannot be edited. Turn the forest off first.")
    model, data, node = live.model, live.learnt, edit.node
    if edit.kind == "collapse":
        model = editing.collapse(model, node)
    elif edit.kind in ("split", "regrow"):
        model = editing.regrow(model, data, node, max_depth=1 if edit.kind == "split" else None)
    else:
        question = _best_about(live, edit) if edit.kind == "ask" else _moved(model, edit)
        model = editing.set_question(model, data, node, question)
    return replace(live, model=model if live.counts is None else with_observations(model, live.data))


def _best_about(live: LiveTree, edit: Edit) -> Split:
    for candidate in live.splits(edit.node).candidates:
        if candidate.column == edit.column:
            return _question_of(candidate.conditions[0])
    raise BocageError(f"No question about {edit.column!r} separates the rows of this node.")


def _question_of(left: Condition) -> Split:
    if left.levels is not None:
        return Split(left.position, levels=left.levels, negated=left.negated, missing_left=left.missing)
    return Split(left.position, np.inf if left.high is None else left.high, missing_left=left.missing)


def _moved(model: Model, edit: Edit) -> Split:
    position = int(editing.column_at(model, edit.node, None))
    if not np.isfinite(model.tree.threshold[edit.node]):
        raise BocageError("This node's question has no threshold to move.")
    return Split(position, edit.threshold)
