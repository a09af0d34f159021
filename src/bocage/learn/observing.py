"""The one pass that finds what a tree's training rows show at each of its nodes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bocage.data.condensing import Condensed, condense
from bocage.data.dataset import Dataset
from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.learn.copies import with_copies_grouped
from bocage.learn.settings import MOST_SEARCHED_CLASSES
from bocage.model.model import Model
from bocage.model.observations import ObservedTree, moves_estimates
from bocage.model.totals import subtree_totals
from bocage.task.moments import Moments
from bocage.task.task import Task


def with_observations(model: Model, data: Dataset) -> Model:
    """A single tree with what `data` shows at each node, whatever its estimates. Every size gets them."""
    return _observed_on(model, with_copies_grouped(data))


def _observed_on(model: Model, data: Dataset) -> Model:
    leaves = find_leaves(pack_routes(largest_tree(model)), data.matrix, data.threads)
    return observed_at(model, data, leaves)


def largest_tree(model: Model) -> Tree:
    return model.tree if model.sizes is None else model.sizes.largest


def observed_at(model: Model, data: Dataset, leaves: NDArray) -> Model:
    """Given each row's leaf in the `largest_tree`."""
    tree = largest_tree(model)
    observed = ObservedTree.of(tree, model.schema, observe(tree, model.task, data, leaves))
    if (sizes := model.sizes) is None:
        return replace(model, trees=(observed,))
    sizes = sizes.at(sizes.chosen, largest=observed)
    return replace(model, trees=(sizes.tree_at(sizes.chosen),), sizes=sizes)


def as_grown(model: Model, data: Dataset) -> Model:
    """The same for a tree that has just been grown on `data`, which needs no pass if its nodes suffice.

    Copies among the rows have been grouped already.
    """
    if needs_a_pass(model) or data.groups is not None:
        return _observed_on(model, data)
    return model.with_each_tree(partial(ObservedTree.of, schema=model.schema))


def needs_a_pass(model: Model) -> bool:
    has_equal_units = model.roles.keys() <= {"time"}
    is_untaught = model.task.n_outputs > MOST_SEARCHED_CLASSES
    settings = {**model.settings, "search": "greedy"} if is_untaught else model.settings
    return moves_estimates(settings) or not (has_equal_units and model.task.nodes_hold_errors)


def observe(tree: Tree, task: Task, data: Dataset, leaves: NDArray) -> Moments:
    """Per node, from the leaf of each row."""
    if task.adds_up and (data.groups is None or _stay_together(data.groups, leaves)):
        return task.moments(data, leaves, tree.n_nodes, partial(subtree_totals, tree.left))
    # Neither a quantile nor the pull of a group that spans two nodes follows from the children's sums.
    levels = [task.moments(*level) for level in _levels_upward(tree, data.without_features(), leaves)]
    return Moments(*map(np.concatenate, zip(*reversed(levels), strict=True)))


def _stay_together(groups: NDArray, leaves: NDArray) -> bool:
    """Whether each group is in one leaf, as copies of a row are."""
    leaf_of_group = np.empty(groups.max() + 1, leaves.dtype)
    leaf_of_group[groups] = leaves
    return np.array_equal(leaf_of_group[groups], leaves)


def _levels_upward(tree: Tree, data: Dataset, leaves: NDArray) -> Iterator[tuple[Dataset, NDArray, int]]:
    """From the deepest level: the rows that reach it, the place of each one's node in it, and its width."""
    deepest_first = np.argsort(-tree.depth[leaves], kind="stable")
    nodes = leaves[deepest_first]
    starts = np.searchsorted(tree.depth, np.arange(tree.depth[-1] + 2)).tolist()
    for first, stop in zip(starts[-2::-1], starts[:0:-1], strict=True):
        count = int(np.count_nonzero(nodes >= first))
        yield data.take(deepest_first[:count]), nodes[:count] - first, stop - first
        nodes[:count] = tree.parent[nodes[:count]]


def condensed_outcomes(
    data: Dataset, labels: list[NDArray], centres: NDArray, priority: NDArray
) -> Condensed:
    """Rows that share their `labels` are told apart by how far their outcomes are from their `centres`."""
    sums = np.array([np.ones(data.n_rows), data.weights, np.square(data.weights), data.weights * data.y])
    rows = Condensed(np.array(labels, np.int64), (data.y - centres)[None], data.y[None], priority, sums)
    return condense([rows])


def outcomes_of(rows: Condensed, model: Model, groups: NDArray | None) -> Dataset:
    """Rows that stand for those given to `condensed_outcomes`, and add up to them exactly."""
    (y,), (repeats, weight, squares, totals) = rows.example, rows.sums
    y = model.task.merged_outcomes(y, totals / weight) if rows.step else y
    data = Dataset(model.schema, Matrix([y]), model.target, y, weight, groups=groups)
    return replace(data, repeats=repeats.astype(np.int64), concentration=squares / np.square(weight))
