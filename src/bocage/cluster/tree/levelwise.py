"""Growing several trees together: each pass over the blocks examines a level of every one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Job, Placed, Workers
from bocage.cluster.table.fold_plan import Scales, ShardedTable
from bocage.cluster.table.partitions import Partitions
from bocage.cluster.table.shards import Block, Draw, as_bins
from bocage.cluster.table.summary import TableSummary
from bocage.cluster.tree.partial_tree import PartialTree
from bocage.engine.cart import state
from bocage.engine.cart.partitions.choose import Choices, choose
from bocage.engine.cart.partitions.gather import add_up, columns_tried, gather
from bocage.engine.cart.partitions.state import NODE_RECORD, Sums, SumsLayout, new_layout
from bocage.engine.cart.state import GrowthLimits
from bocage.engine.columns.matrix import Matrix
from bocage.engine.columns.thresholds import thresholds_between
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.tree.grower import TreeGrower

#: The size of a tree that is given neither a depth nor a number of leaves. It grows best first.
MOST_LEAVES = 4096


class NodeRequest(NamedTuple):
    """Some nodes of one tree."""

    draw: Draw
    layout: SumsLayout
    rules: GrowthLimits
    buds: NDArray
    #: The way to them, unless they are the root, and for each of its nodes the position in `buds` or -1.
    tree: Tree | None = None
    places: NDArray[np.int32] | None = None


def _gather(questions: list[NodeRequest], block: Block) -> list[Sums]:
    bins, answers = Matrix(block.columns), []
    for draw, layout, rules, buds, tree, places in questions:
        if tree is None or places is None:
            place = np.zeros(bins.n_rows, np.int32)
        else:
            place = places.take(find_leaves(pack_routes(tree), bins, ThreadBudget()))
        answers.append(gather(bins, block.target, block.weights(draw), place, buds, layout, rules))
    return answers


def _add(questions: list[NodeRequest], parts: list[list[Sums]]) -> list[Sums]:
    return [add_up(sums, question.layout) for question, *sums in zip(questions, *parts, strict=True)]


def _choose(questions: list[NodeRequest], answers: list[Sums]) -> list[Choices]:
    return [
        choose(sums, question.buds, question.layout, question.rules)
        for question, sums in zip(questions, answers, strict=True)
    ]


class LevelwiseGrower:
    """What a TreeGrower is to one machine. `grower` is built on the outline, and settles the terms."""

    def __init__(
        self, workers: Workers, partitions: Partitions, outline: TableSummary, grower: TreeGrower
    ) -> None:
        self.workers, self.outline, self.grower, settings = workers, outline, grower, grower.settings
        self.bins = outline.tree_bins()
        columns = grower.schema.columns
        highs = [
            None if column.kind.has_levels else bins.highs
            for column, bins in zip(columns, self.bins, strict=True)
        ]
        self.sharded = ShardedTable(workers, partitions, outline, partial(as_bins, highs))
        factors = outline.class_factors(settings.class_weight)
        self.scales = Scales(grower.target_exponent, factors, outline.weight_exponent(factors))
        unlimited = settings.max_depth is None and settings.max_leaf_nodes is None
        self.max_leaves = MOST_LEAVES if unlimited else settings.max_leaf_nodes
        self.blocks: Placed = []

    def _layout(self, draw: Draw) -> SumsLayout:
        grower, weighted = self.grower, self.scales.weight_exponent is not None or draw.resample is not None
        n_bins = np.array([len(bins.lows) + 1 for bins in self.bins], np.int64)
        return new_layout(
            n_bins, grower.split_kind, grower.direction, grower.criterion, grower.n_classes, weighted
        )

    def _centre_near(self, values: NDArray) -> NDArray:
        """Whole targets get a whole centre, so that their sums are exact in any order."""
        grower = self.grower
        if grower.criterion != state.SQUARED or (np.floor(grower.data.y) < grower.data.y).any():
            return values
        return np.ldexp(np.rint(np.ldexp(values, grower.target_exponent)), -grower.target_exponent)

    def plant(self, draws: Sequence[Draw], seeds: Sequence[int | None]) -> list[PartialTree | None]:
        """None for a draw that holds no row."""
        root = np.zeros(1, NODE_RECORD)
        root["lower"], root["upper"], root["centre"] = (
            -np.inf,
            np.inf,
            self.grower.criterion == state.POISSON,
        )
        asked = [
            NodeRequest(draw, self._layout(draw), self.grower.limits_for(1, 1.0), root) for draw in draws
        ]
        partial_trees: list[PartialTree | None] = []
        for question, seed, found in zip(asked, seeds, self._ask([asked])[0], strict=True):
            n_rows, weight = found.records[["rows", "weight"]].item(0)
            rules = self.grower.limits_for(n_rows, weight, seed)
            terms = (
                question.draw,
                question.layout,
                rules,
                found.records.copy(),
                self.max_leaves,
                self._centre_near,
            )
            partial_trees.append(PartialTree(*terms) if n_rows else None)
        return partial_trees

    def _ask(self, batches: list[list[NodeRequest]]) -> list[list[Choices]]:
        return self.workers.run([Job(_gather, _add, batch, _choose) for batch in batches], self.blocks)

    def grow(self, partial_trees: Sequence[PartialTree], threads: ThreadBudget) -> None:
        """`threads` advances by one for each tree, as its rows reach leaves."""
        budget, done = self.workers.task_bytes, 0.0
        while growing := [partial_tree for partial_tree in partial_trees if len(partial_tree.waiting)]:
            batches: list[list[tuple[PartialTree, NDArray]]] = []
            room = 0
            for partial_tree in growing:
                for nodes, n_bytes in _in_runs(partial_tree, budget):
                    if n_bytes > room or not batches:
                        batches.append([])
                        room = budget
                    batches[-1].append((partial_tree, nodes))
                    room -= n_bytes
            answers = self._ask([[_question(*run) for run in batch] for batch in batches])
            for batch, found in zip(batches, answers, strict=True):
                for (partial_tree, nodes), choices in zip(batch, found, strict=True):
                    partial_tree.learn(nodes, choices)
            for partial_tree in growing:
                partial_tree.advance()
            settled = sum(
                1 - each.buds["rows"][each.waiting].sum() / each.buds["rows"][0] for each in partial_trees
            )
            threads.advance(settled - done)
            done = settled

    def harvest(self, partial_tree: PartialTree) -> Tree:
        """The finished tree, in the user's values and units."""
        grower, (tree, nodes) = self.grower, partial_tree.lay_out(partial_tree.kept)
        buds, threshold, value = partial_tree.buds[nodes], tree.threshold.copy(), tree.value
        for column, at in _ordered_splits(tree):
            low, high = (
                self.bins[column].highs[buds["low_bin"][at]],
                self.bins[column].lows[buds["high_bin"][at]],
            )
            threshold[at] = thresholds_between(low, high, bool(grower.in_seconds[column]))
        if grower.n_classes == 2:
            value = np.hstack([1 - value, value])
        elif grower.n_classes > 2:
            value = partial_tree.class_weights[nodes] / tree.weight[:, None]
        elif grower.n_classes:
            value = np.ones_like(value)
        return grower.in_users_units(
            replace(tree, threshold=threshold, value=value), self.scales.weight_exponent or 0
        )

    def over_bins(self, tree: Tree) -> Tree:
        """A finished tree that reads bin numbers, as blocks hold them."""
        threshold = tree.threshold.copy()
        for column, at in _ordered_splits(tree):
            threshold[at] = np.searchsorted(self.bins[column].highs, threshold[at], "right") - 0.5
        return replace(tree, threshold=threshold)

    def record(self, partial_trees: Sequence[PartialTree]) -> dict:
        """What sets the model apart from that of one machine."""
        reached = self.max_leaves != self.grower.settings.max_leaf_nodes and any(
            np.count_nonzero(partial_tree.buds["column"] >= 0) >= MOST_LEAVES
            for partial_tree in partial_trees
        )
        return {"binned_columns": self.outline.binned_columns, "leaf_bound": MOST_LEAVES if reached else None}


def refuse_absolute_error(criterion: str) -> None:
    if criterion in ("absolute_error", "quantile"):
        raise BocageError(
            f"{criterion!r} needs each node's rows in order, so it cannot be learnt on a cluster. Use "
            "'squared_error' or 'poisson', or fit a sample on one machine."
        )


def _ordered_splits(tree: Tree) -> Iterator[tuple[int, NDArray]]:
    """By column, the splits that have a threshold."""
    splits = tree.splits[np.isfinite(tree.threshold[tree.splits])]
    for column in np.unique(tree.column[splits]).tolist():
        yield column, splits[tree.column[splits] == column]


def _in_runs(partial_tree: PartialTree, budget: int) -> Iterator[tuple[NDArray, int]]:
    """The waiting nodes, left to right, in runs whose histograms fit the budget; and the bytes of each."""
    nodes = partial_tree.waiting[partial_tree.buds["start"][partial_tree.waiting].argsort()]
    buds, layout = partial_tree.buds[nodes], partial_tree.layout
    owner = np.repeat(np.arange(len(nodes)), buds["n_tried"])
    n_bins = np.minimum(
        layout.n_bins[columns_tried(buds, partial_tree.rules, len(layout.n_bins))], buds["rows"][owner]
    )
    n_bytes = np.bincount(owner, n_bins * (4 + 8 * layout.width) + 8, len(nodes))
    for run in np.split(np.arange(len(nodes)), np.flatnonzero(np.diff(np.cumsum(n_bytes) // budget)) + 1):
        yield nodes[run], int(n_bytes[run].sum())


def _question(partial_tree: PartialTree, nodes: NDArray) -> NodeRequest:
    tree, numbers = partial_tree.lay_out(partial_tree.ancestors(nodes))
    places = np.full(len(partial_tree.buds), -1, np.int32)
    places[nodes] = np.arange(len(nodes))
    return NodeRequest(
        partial_tree.draw,
        partial_tree.layout,
        partial_tree.rules,
        partial_tree.buds[nodes],
        tree,
        places[numbers],
    )
