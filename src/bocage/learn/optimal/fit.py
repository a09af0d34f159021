"""One tree by optimal search: grown greedily, then improved until it is proven best or time runs out."""

import math
import time
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Literal, NamedTuple

import numpy as np
from numba.core import event
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.optimal.search import Found
from bocage.errors import BocageError, Setting
from bocage.learn.folds import Folds, make_folds
from bocage.learn.optimal.problem import Problem
from bocage.learn.settings import OBJECTIVES, TreeSettings
from bocage.learn.tree.cart import pruned_model
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.validation import FoldTree, fold_tree
from bocage.model.model import Model
from bocage.task.selection import task_for

_OPTIMAL = Setting("search", "optimal")
MOST_DEPTH = 12
_POLL_SECONDS = 0.1
#: Turning the result into a tree takes about this many times as long as reading the greedy tree does.
_FINISHING = 2.5
#: Below this `Search.size`, handing a depth-two search to a thread costs what it saves.
_WORTH_SHARING = 100_000
#: Settings that the search does not honour, and so refuses unless they have these values.
_GREEDY_ONLY: dict[str, Any] = {
    "min_samples_split": 2,
    "min_weight_fraction_leaf": 0,
    "min_impurity_decrease": 0,
    "max_features": None,
    "monotonic_cst": None,
}

Ending = Literal["proof", "time_limit", "interrupt"]


class _Clock:
    """Counts from its creation, less the time that Numba spends compiling while `timer` listens."""

    def __init__(self, limit: float | None) -> None:
        self.limit = math.inf if limit is None else limit
        self.start, self.timer = time.perf_counter(), event.TimingListener()

    @property
    def spent(self) -> float:
        return time.perf_counter() - self.start - (self.timer.duration if self.timer.done else 0.0)

    @property
    def left(self) -> float:
        return self.limit - self.spent


class _Attempt(NamedTuple):
    tree: Tree
    greedy: Tree
    ending: Ending
    sampled: list[int]


def fit_optimal(data: Dataset, settings: TreeSettings, validate: bool) -> Model:
    """The tree found, with its pruning sequence and the facts of its search."""
    objective = task_for(data.target, vars(settings), data.roles).search_objective(settings.objective)
    _check(settings, objective)
    clock = _Clock(settings.time_limit)
    with event.install_listener("numba:compile", clock.timer):
        grower = TreeGrower(data, settings, data.threads)
        tree, greedy, ending, sampled = _attempt(grower, None, clock)
        seconds, plan = clock.spent, Folds([], "shuffled")
        if validate and ending == "proof":
            plan = make_folds(data, settings.cv, settings.random_state, grower.ranks).where(grower.has_weight)
        model = pruned_model(grower, tree, _fold_trees(plan, grower, clock), plan)
    facts = {
        "objective": objective,
        "proven": ending == "proof",
        "ended_by": ending,
        "seconds": round(seconds, 3),
        "greedy_loss": training_loss(greedy, objective),
        "loss": training_loss(tree, objective),
        "sampled_categories": [data.schema.names[position] for position in sampled],
    }
    # What a search has proven of a tree does not hold for a part of it.
    return model.with_facts(search=facts) if model.tree is tree else model


def _check(settings: TreeSettings, objective: str) -> None:
    depth = settings.max_depth
    if not (0 < (depth or 0) <= MOST_DEPTH):
        expected = f" must be 1 to {MOST_DEPTH}, such as 3, not {depth!r}."
        raise BocageError("With ", _OPTIMAL, ", ", Setting("max_depth"), expected)
    if objective not in (*OBJECTIVES, "squared_error"):
        raise BocageError(
            _OPTIMAL, " minimises squared error, so it takes no other criterion and no exposure."
        )
    if settings.ccp_alpha == "cv":
        raise BocageError(
            _OPTIMAL,
            " takes its size from ",
            Setting("max_depth"),
            " and ",
            Setting("max_leaf_nodes"),
            ", not from 'cv'.",
        )
    for name, default in _GREEDY_ONLY.items():
        if not np.array_equal(getattr(settings, name), default):
            raise BocageError(
                _OPTIMAL, " does not take ", Setting(name), ". Leave it out, or search greedily."
            )


def training_loss(tree: Tree, objective: str) -> float:
    """Per unit of weight: the share misclassified, Brier's loss or the squared error."""
    leaves = tree.column == LEAF
    value, losses = tree.value[leaves], tree.impurity[leaves]
    if objective != "squared_error":
        losses = 1 - (np.square(value).sum(axis=1) if objective == "brier" else value.max(axis=1))
    return min(float(losses @ (tree.weight[leaves] / tree.weight[0])), float(np.finfo(float).max))


def _attempt(grower: TreeGrower, rows: NDArray | None, clock: _Clock) -> _Attempt:
    greedy = grower.grow(grower.data.threads, rows)
    try:
        problem = Problem(grower, rows, greedy, lambda: clock.left > 0)
        if clock.left <= 0:
            return _Attempt(greedy, greedy, "time_limit", [])
        before = clock.spent
        start = problem.start()
        reserve = _FINISHING * (clock.spent - before)
        if len(problem.measurer.rows) > 1:
            problem.search.warm_up()
    except KeyboardInterrupt:
        return _Attempt(greedy, greedy, "interrupt", [])
    found, ending = _watch(problem, start, clock.left - min(reserve, clock.left / 2))
    return _Attempt(problem.tree_of(found), greedy, ending, problem.orderings.sampled)


def _watch(problem: Problem, start: Found, seconds: float) -> tuple[Found, Ending]:
    """Search on other threads, so that this one is free for the clock and for Ctrl-C."""
    search, settings, threads = problem.search, problem.grower.settings, problem.grower.data.threads
    depth = int(settings.max_depth or 1)
    leaves = int(settings.max_leaf_nodes or 1 << depth)
    shares = threads.size > 1 and (depth > 3 or search.size > _WORTH_SHARING)
    threads = threads.stage("searching", seconds) if 0 < seconds < math.inf else threads
    deadline = time.perf_counter() + seconds
    ending: Ending = "time_limit"
    with ThreadPoolExecutor(threads.size + 1, "bocage-search") as pool:
        running = pool.submit(search.run, start, depth, leaves, pool if shares else None)
        try:
            while not running.done() and (left := deadline - time.perf_counter()) > 0:
                if wait([running], min(left, _POLL_SECONDS)).not_done:
                    threads.advance(_POLL_SECONDS)
        except KeyboardInterrupt:
            ending = "interrupt"
        finally:
            search.stop[0] = 1
        found, proven = running.result()
    return found, "proof" if proven else ending


def _fold_trees(plan: Folds, grower: TreeGrower, clock: _Clock) -> list[FoldTree]:
    """The best tree of every fold, or none unless there is time to prove them all."""
    if clock.spent * len(plan.folds) / 2 > clock.left:
        return []
    fold_trees = []
    for fold in plan.folds:
        attempt = _attempt(grower, fold.train, clock)
        if attempt.ending != "proof":
            return []
        fold_trees.append(fold_tree(attempt.tree, grower, fold.test, grower.data.threads))
    return fold_trees
