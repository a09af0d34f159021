"""The 95% intervals of what a tree's nodes observed, allowing for the search that chose the nodes.

A search takes the question whose sides differ most, so chance has pushed each side away from its parent.
Among K questions, chance alone gives a step of about c = √(2 ln K) standard errors. A step of z errors is
therefore put down to chance in the share min(1, c² / z²), as in the nonnegative garrote. These parts add up
along the path to a node, and its interval is stretched back by them, on that side only.

`benchmarks/interval_coverage.py` measures the result.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Kind, Schema
from bocage.engine.nodes import Tree
from bocage.model.model import Model
from bocage.model.observations import ObservedTree
from bocage.model.record import is_refined
from bocage.task.intervals import Interval, Z
from bocage.task.moments import Moments
from bocage.task.task import Task

#: The plain interval already spans part of what chance did. This much more gives 95% in simulations.
_STRETCH = 0.68
#: A refined search is guided, so it follows chance less far.
_REFINED_STRETCH = 0.5
#: A parent's spread counts for this many rows in its child's, which the search has made look alike.
_PARENT_ROWS = 20
#: Neighbouring cuts are nearly one question: those of m values count for about this times ln m.
_CUTS_PER_LOG = 3
#: The best parting of L levels gains, by chance, 2 / π of a chi-square with L - 1 degrees of freedom.
_LOG_PARTINGS_PER_LEVEL = 1 / np.pi


def training_intervals(
    tree: ObservedTree, schema: Schema, task: Task, output: int, *, is_refined: bool = False
) -> Interval:
    """Per node."""
    stretch = _REFINED_STRETCH if is_refined else _STRETCH
    observed = tree.observations(task).of_output(output)
    value, low, high = task.interval(observed)
    with np.errstate(all="ignore"):
        spread = _spreads(tree, observed)
        chance = _chance_shifts(tree, observed, spread, _log_questions(tree, schema, observed.rows))
        least = 0.0 if task.value_sets_spread else Z * spread / np.sqrt(observed.weight)
        wide_low = np.minimum(low, value - least) - stretch * np.maximum(chance, 0)
        wide_high = np.maximum(high, value + least) - stretch * np.minimum(chance, 0)
    # Undoing the search leads back along the path and no further, which also keeps a share within 0 and 1.
    for nodes, parents in _levels_downward(tree):
        low[nodes], high[nodes] = np.fmin(low[nodes], low[parents]), np.fmax(high[nodes], high[parents])
    return Interval(value, np.maximum(wide_low, low), np.minimum(wide_high, high))


def model_intervals(model: Model, output: int) -> Interval:
    """Those of a single tree that has observations, for the search that it was fitted by."""
    assert isinstance(model.tree, ObservedTree)
    refined = is_refined(model.settings)
    return training_intervals(model.tree, model.schema, model.task, output, is_refined=refined)


def _levels_downward(tree: Tree) -> Iterator[tuple[NDArray, NDArray]]:
    """Below the root, each level's nodes and their parents."""
    for nodes in np.split(np.arange(tree.n_nodes), np.flatnonzero(np.diff(tree.depth)) + 1)[1:]:
        yield nodes, tree.parent[nodes]


def _spreads(tree: Tree, observed: Moments) -> NDArray[np.float64]:
    """Per node, the standard error that one unit of weight would have."""
    own = observed.error * np.sqrt(observed.weight)
    freedom = np.where(np.isfinite(own), np.maximum(observed.n_units - 1, 0), 0)
    trust = freedom / (freedom + _PARENT_ROWS)
    spread, own = own.copy(), np.nan_to_num(own) * np.sqrt(trust)
    for nodes, parents in _levels_downward(tree):
        spread[nodes] = np.hypot(own[nodes], np.sqrt(1 - trust[nodes]) * spread[parents])
    return spread


def _log_questions(tree: ObservedTree, schema: Schema, rows: NDArray) -> NDArray[np.float64]:
    """Per node, ln K: as many independent questions as would offer chance what all its columns do."""
    sizes, index = np.unique(np.maximum(rows, 2), return_inverse=True)
    logs = np.full(len(sizes), -np.inf)
    for column, n_values in zip(schema.columns, tree.n_values, strict=True):
        is_category = column.kind == Kind.CATEGORY
        count = np.minimum(n_values or (max(len(column.levels), 2) if is_category else np.inf), sizes)
        cuts = np.log(np.minimum(count - 1, _CUTS_PER_LOG * np.log(count)))
        logs = np.logaddexp(logs, cuts + is_category * _LOG_PARTINGS_PER_LEVEL * np.maximum(count - 2, 0))
    return np.maximum(logs, 0)[index]


def _chance_shifts(tree: Tree, observed: Moments, spread: NDArray, log_questions: NDArray) -> NDArray:
    """Per node, how far chance may have moved its value on the way from the root."""
    above, weight = np.maximum(tree.parent, 0), observed.weight
    step = observed.value - observed.value[above]
    error = spread[above] * np.sqrt(np.maximum(1 / weight - 1 / weight[above], 0))
    shift = step * np.fmin(2 * log_questions[above] * np.square(error / step), 1)
    for nodes, parents in _levels_downward(tree):
        shift[nodes] += shift[parents]
    return shift
