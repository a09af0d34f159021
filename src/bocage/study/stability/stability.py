"""How much of a model would survive another sample of the same size."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.draws import bootstrap_counts
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.folds import units_of
from bocage.learn.refined.grower import RefinedGrower
from bocage.learn.scorecard.fit import quick_scorecard
from bocage.learn.settings import TreeSettings, is_count
from bocage.learn.tree.grower import NO_WEIGHT, TreeGrower
from bocage.model.conditions import Condition, Rule, branches, walk_tree
from bocage.model.model import Model
from bocage.model.record import is_refined
from bocage.study.base.checks import check_limit
from bocage.study.base.refits import Basis, absent_roles, refit, require_refit, seed_of
from bocage.study.base.result import Pictured, Style
from bocage.study.base.rows import Rows, bind
from bocage.study.base.sampling import some_rows
from bocage.study.base.style import Names, Units, style_for
from bocage.study.stability.split_matching import SplitMatcher, top_of
from bocage.task.task import Task

_RESAMPLES_OF_A_TREE, _RESAMPLES_OF_A_REFINED_TREE, _RESAMPLES_OF_AN_ENSEMBLE = 100, 20, 10
_MOST_QUESTIONS = 19
_WATCHED_ROWS = 3_000
#: The share of a table's rows that a resample holds at least once.
_DISTINCT = 1 - np.exp(-1)
#: How much deeper than a pruned model its resamples grow before they are cut back to its size.
_EXTRA_DEPTH = 3
#: Fewer thresholds say nothing of how far one moves.
_FEWEST_CUTS = 5


@dataclass(frozen=True)
class Range:
    """The 5th, 50th and 95th percentiles over resamples."""

    low: float
    median: float
    high: float


def _percentiles(by_resample: NDArray) -> NDArray[np.float64]:
    return np.quantile(by_resample, [0.05, 0.5, 0.95], axis=0, method="nearest")


@dataclass(frozen=True)
class SplitStability:
    """How one of a tree's questions fares over resamples."""

    node: int
    depth: int
    #: The rows that it is asked of, and the condition that sends them left.
    among: Rule
    condition: Condition
    #: The share of the resamples that ask it too.
    recurs: float
    #: Where they put its threshold, if it has one and enough of them ask it.
    threshold: Range | None


@dataclass(frozen=True)
class ColumnUse:
    """How the resamples use one column."""

    column: str
    #: The shares of the resamples that ask about it at all, and in a first question.
    used: float
    first: float
    importance: Range


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Pictured):
    """What recurs, and what moves, when a model is fitted again on resamples."""

    view = "stability"

    task: Task
    basis: Basis
    n_resamples: int
    #: A tree's most useful questions, in pre-order, out of `n_questions`. An ensemble has none.
    questions: tuple[SplitStability, ...]
    n_questions: int
    columns: tuple[ColumnUse, ...]
    #: The standard deviation of a row's prediction over resamples, as a root mean square over rows. For
    #: classes, the prediction is the probability of the model's own answer.
    prediction_spread: float
    #: For a number: the standard deviation of the model's predictions from row to row, for comparison.
    between_rows: float | None
    #: For classes: how often a resample gives a row another answer than the model does.
    changed_answers: float | None
    #: The resamples repeat the refined search, in its quick form.
    is_refined: bool = False


class _Resample(NamedTuple):
    predicted: NDArray[np.float64]
    changed: float
    importance: NDArray[np.float64]
    used: NDArray[np.bool_]
    first: NDArray[np.float64]
    recurs: NDArray[np.bool_]
    thresholds: NDArray[np.float64]


def stability(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    n_resamples: int | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Stability:
    """Over bootstrap resamples: how often each question recurs, and how far thresholds and predictions move.

    Parameters
    ----------
    model
        Any fitted model. The resamples of a pruned tree are cut to its size. Those of a refined tree or a
        scorecard repeat its search, in the quick form that its folds use.
    X, y
        A table, and its target: a series or a column's name, by default the training one.
    n_resamples
        By default 100 for a greedy tree, 20 for a refined one, and 10 for any other model.
    sample_weight, groups, exposure, time
        As in `fit`. By default, the columns that played these roles in training. Groups are drawn whole.
    lang, names, units
        As in `describe`.
    """
    style = style_for(model, lang, names, units, use="stability")
    rows = bind(model, X, y, sample_weight=sample_weight, groups=groups, exposure=exposure, time=time)
    return stability_rows(rows, style, n_resamples=n_resamples)


def stability_rows(rows: Rows, style: Style, *, n_resamples: int | None = None) -> Stability:
    model, data = rows.model, rows.data
    task, seed, single = model.task, seed_of(model), model.ensemble is None
    check_limit("n_resamples", n_resamples, 2)
    if n_resamples is None:
        of_a_tree = _RESAMPLES_OF_A_REFINED_TREE if is_refined(model.settings) else _RESAMPLES_OF_A_TREE
        n_resamples = of_a_tree if single else _RESAMPLES_OF_AN_ENSEMBLE
    require_refit(model, "stability")
    top, nodes = top_of(model.trees[0], _MOST_QUESTIONS + 1 if single else 1)
    watched, weight = _watched_rows(top, data, seed)
    matrix = data.matrix.take(watched)
    n_columns = len(model.schema.inputs.columns)
    matcher = SplitMatcher(top, matrix, weight)
    own = model.values(matrix, data.threads)
    answers, followed = task.decide(own), (np.arange(len(own)), task.followed(own))
    regrow, units = _tree_grower(model, data) if single else _ensemble_grower(model, data)
    n_units = data.n_rows if units is None else int(units.max()) + 1
    threads = data.threads.stage("resampling", n_resamples)

    def draw(index: int) -> _Resample:
        # The seed moves on, or a forest's trees would draw these very counts again.
        counts = bootstrap_counts(n_units, seed + 1, index)
        other = regrow(counts if units is None else counts[units])
        if single:
            leaves = other.leaves(matrix, ThreadBudget())
            values, found = other.tree.value.take(leaves, axis=0), matcher.find(other.tree, leaves)
        else:
            values, found = other.values(matrix, data.threads), (np.empty(0, bool), np.empty(0))
        used = np.zeros(n_columns, bool)
        used[other.used_inputs] = True
        # A card's tables are in order of weight, so only the first comes first.
        leading = other.trees[:1] if other.family == "scorecard" else other.trees
        opening = [at for tree in leading if tree.n_leaves > 1 for at in other.schema.sources(tree.column[0])]
        first = np.bincount(np.array(opening, np.intp), minlength=n_columns)
        same = task.hits(values, answers)
        changed = np.nan if same is None else weight[~same].sum()
        threads.advance(1)
        return _Resample(values[followed], changed, other.importances, used, first / len(leading), *found)

    each = threads.at_most(threads.size if single else 1).map(draw, range(n_resamples))
    draws: Any = _Resample(*map(np.array, zip(*each, strict=True)))  # type: ignore[arg-type]
    used, first = draws.used.mean(axis=0).tolist(), draws.first.mean(axis=0).tolist()
    ranges = map(Range, *_percentiles(draws.importance).tolist())
    columns = map(ColumnUse, model.schema.names, used, first, ranges)
    changed = float(draws.changed.mean())
    between_rows = float(np.sqrt(weight @ (answers - weight @ answers) ** 2))
    return Stability(
        task=task,
        basis=Basis(rows.source, data.n_rows, caveats=absent_roles(rows)),
        n_resamples=n_resamples,
        questions=_questions(model, top, nodes, draws),
        n_questions=len(model.tree.splits) if single else 0,
        columns=tuple(sorted(columns, key=lambda use: (-use.importance.median, -use.used))),
        prediction_spread=float(np.sqrt(weight @ draws.predicted.var(axis=0, ddof=1))),
        between_rows=between_rows if np.isnan(changed) else None,
        changed_answers=None if np.isnan(changed) else changed,
        is_refined=is_refined(model.settings),
        style=style,
    )


def _watched_rows(top: Tree, data: Dataset, seed: int) -> tuple[NDArray, NDArray]:
    """Rows on which to watch the resamples, as many from each leaf; and weights that undo that."""
    leaves = find_leaves(pack_routes(top), data.matrix, data.threads)
    random = np.random.default_rng(seed)
    most = _WATCHED_ROWS // top.n_leaves if data.n_rows > _WATCHED_ROWS else _WATCHED_ROWS
    totals = np.bincount(leaves, data.weights)
    rows = np.concatenate(
        [some_rows(np.flatnonzero(leaves == at), most, random) for at in totals.nonzero()[0]]
    )
    weight, leaves = data.weights[rows], leaves[rows]
    return rows, weight / np.bincount(leaves, weight)[leaves] * (totals / totals.sum())[leaves]


def _tree_grower(model: Model, data: Dataset) -> tuple[Callable[[NDArray], Model], NDArray | None]:
    """What fits a resample, given each row's count; and the units that are drawn whole."""
    settings = TreeSettings(**cast(Any, model.settings))
    pruned = settings.prunes_by_cv or settings.ccp_alpha not in ("auto", 0)
    # These limits count distinct rows, of which a resample has fewer.
    limits: dict[str, Any] = {
        name: max(round(limit * _DISTINCT), least)
        for name, least in (("min_samples_leaf", 1), ("min_samples_split", 2))
        if is_count(limit := getattr(settings, name), 1)
    }
    refined = settings.search == "refined"
    if pruned and not refined:
        depth = int(model.tree.depth.max()) + _EXTRA_DEPTH
        limits["max_depth"] = min(depth, settings.max_depth or depth)
    grower = TreeGrower(data, replace(settings, **limits), data.threads)
    quiet = replace(data.threads.at_most(1), report=None)

    def regrow(counts: NDArray) -> Model:
        tree = _refined_tree(grower, counts, quiet) if refined else grower.grow(quiet, counts=counts)
        return Model(model.schema, grower.task, (top_of(tree, model.tree.n_leaves)[0] if pruned else tree,))

    return regrow, units_of(data, grower.ranks)[0]


def _refined_tree(grower: TreeGrower, counts: NDArray, threads: ThreadBudget) -> Tree:
    resample = copy(grower)
    resample.weight = counts if grower.weight is None else counts * grower.weight
    if not resample.weight.any():
        raise BocageError(NO_WEIGHT)
    return RefinedGrower.of(resample).grow(threads, np.flatnonzero(counts))


def _ensemble_grower(model: Model, data: Dataset) -> tuple[Callable[[NDArray], Model], NDArray | None]:
    def regrow(counts: NDArray) -> Model:
        resample = replace(data, weight=data.weights * counts).take(counts > 0)
        if model.family == "scorecard":
            return quick_scorecard(resample, model.settings, model.n_questions)
        return refit(model.family, model.settings, resample)

    return regrow, units_of(data, None)[0]


def _questions(model: Model, top: Tree, nodes: NDArray, draws: _Resample) -> tuple[SplitStability, ...]:
    questions = []
    for step in walk_tree(top, model.schema):
        if step.is_leaf:
            continue
        index = np.searchsorted(top.splits, step.node)
        condition = branches(top, model.schema, step.node)[0]
        cuts = draws.thresholds[np.isfinite(draws.thresholds[:, index]), index]
        is_known = len(cuts) >= _FEWEST_CUTS and condition.high is not None
        threshold = Range(*_percentiles(cuts).tolist()) if is_known else None
        recurs = float(draws.recurs[:, index].mean())
        questions.append(
            SplitStability(int(nodes[step.node]), step.depth, step.rule, condition, recurs, threshold)
        )
    return tuple(questions)
