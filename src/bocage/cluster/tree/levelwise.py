"""Growing several trees together: each pass over the blocks examines a level of every one."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Job
from bocage.cluster.table.shards import Block, Draw, as_bins
from bocage.cluster.table.summary import ClusterTable
from bocage.cluster.tree.blocks import BlockGrower, GrownTrees
from bocage.cluster.tree.partial_tree import NodeRequest, PartialTree
from bocage.engine.cart import state
from bocage.engine.cart.partitions.choose import Choices, choose
from bocage.engine.cart.partitions.gather import add_up, columns_tried, gather
from bocage.engine.cart.partitions.state import NODE_RECORD, Sums, SumsLayout, new_layout
from bocage.engine.columns.matrix import Matrix
from bocage.engine.columns.thresholds import thresholds_between
from bocage.engine.nodes import Tree
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.tree.grower import NO_WEIGHT, TreeGrower

#: The size of a tree that is given neither a depth nor a number of leaves. It grows best first.
MOST_LEAVES = 4096


def _gather(requests: list[NodeRequest], block: Block) -> list[Sums]:
    bins, answers = Matrix(block.columns), []
    for draw, layout, rules, records, tree, places in requests:
        if tree is None or places is None:
            place = np.zeros(bins.n_rows, np.int32)
        else:
            place = places.take(block.leaves(tree))
        answers.append(gather(bins, block.target, block.weights(draw), place, records, layout, rules))
    return answers


def _add(requests: list[NodeRequest], parts: list[list[Sums]]) -> list[Sums]:
    return [add_up(sums, request.layout) for request, *sums in zip(requests, *parts, strict=True)]


def _choose(requests: list[NodeRequest], answers: list[Sums]) -> list[Choices]:
    return [
        choose(sums, request.records, request.layout, request.rules)
        for request, sums in zip(requests, answers, strict=True)
    ]


class LevelwiseGrower(BlockGrower):
    """Grows greedy trees on every row, which blocks hold as bin numbers."""

    def __init__(self, table: ClusterTable, grower: TreeGrower, *, balance_weights: bool = False) -> None:
        settings = grower.settings
        self.bins = table.tree_bins()
        columns = grower.schema.columns
        highs = [
            None if column.kind.has_levels else bins.highs
            for column, bins in zip(columns, self.bins, strict=True)
        ]
        super().__init__(table, grower, functools.partial(as_bins, highs), balance_weights=balance_weights)
        unlimited = settings.max_depth is None and settings.max_leaf_nodes is None
        self.max_leaves = MOST_LEAVES if unlimited else settings.max_leaf_nodes

    def grow_trees(self, draws: Sequence[Draw]) -> GrownTrees:
        started = self.start(draws, [None] * len(draws))
        if started[0] is None:
            raise BocageError(NO_WEIGHT)
        partials = [partial for partial in started if partial]
        self.grow(partials, ThreadBudget().stage("growing", len(partials)))
        return GrownTrees([(one.draw.fold, self.finish(one)) for one in partials], self.record(partials))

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

    def start(self, draws: Sequence[Draw], seeds: Sequence[int | None]) -> list[PartialTree | None]:
        """None for a draw that holds no row."""
        root = np.zeros(1, NODE_RECORD)
        root["lower"], root["upper"] = -np.inf, np.inf
        root["centre"] = self.grower.criterion == state.POISSON
        asked = [
            NodeRequest(draw, self._layout(draw), self.grower.limits_for(1, 1.0), root) for draw in draws
        ]
        partials: list[PartialTree | None] = []
        for request, seed, found in zip(asked, seeds, self._ask([asked])[0], strict=True):
            n_rows, weight = found.records[["rows", "weight"]].item(0)
            rules = self.grower.limits_for(n_rows, weight, seed)
            rooted = request._replace(rules=rules, records=found.records.copy())
            partials.append(PartialTree(rooted, self.max_leaves, self._centre_near) if n_rows else None)
        return partials

    def _ask(self, batches: list[list[NodeRequest]]) -> list[list[Choices]]:
        return self.workers.run([Job(_gather, _add, batch, _choose) for batch in batches], self.blocks)

    def grow(self, partials: Sequence[PartialTree], threads: ThreadBudget) -> None:
        """`threads` advances by one for each tree, as its rows reach leaves."""
        budget, done = self.workers.task_bytes, 0.0
        while growing := [partial for partial in partials if len(partial.waiting)]:
            batches: list[list[tuple[PartialTree, NDArray]]] = []
            room = 0
            for partial in growing:
                for nodes, n_bytes in _in_runs(partial, budget):
                    if n_bytes > room or not batches:
                        batches.append([])
                        room = budget
                    batches[-1].append((partial, nodes))
                    room -= n_bytes
            answers = self._ask([[tree.request(nodes) for tree, nodes in batch] for batch in batches])
            for batch, found in zip(batches, answers, strict=True):
                for (partial, nodes), choices in zip(batch, found, strict=True):
                    partial.learn(nodes, choices)
            for partial in growing:
                partial.advance()
            settled = sum(
                1 - each.records["rows"][each.waiting].sum() / each.records["rows"][0] for each in partials
            )
            threads.advance(settled - done)
            done = settled

    def finish(self, partial: PartialTree) -> Tree:
        """The finished tree, in the user's values and units."""
        grower, (tree, nodes) = self.grower, partial.lay_out(partial.kept)
        records, threshold = partial.records[nodes], tree.threshold.copy()
        for column, at in _ordered_splits(tree):
            bins = self.bins[column]
            low, high = bins.highs[records["low_bin"][at]], bins.lows[records["high_bin"][at]]
            threshold[at] = thresholds_between(low, high, bool(grower.in_seconds[column]))
        value = grower.task.node_estimates(tree.value, partial.class_weights[nodes], tree.weight)
        return grower.in_users_units(
            replace(tree, threshold=threshold, value=value), self.scales.weight_exponent or 0
        )

    def for_blocks(self, tree: Tree) -> Tree:
        threshold = tree.threshold.copy()
        for column, at in _ordered_splits(tree):
            threshold[at] = np.searchsorted(self.bins[column].highs, threshold[at], "right") - 0.5
        return super().for_blocks(replace(tree, threshold=threshold))

    def record(self, partials: Sequence[PartialTree]) -> dict:
        """What sets the model apart from that of one machine."""
        reached = self.max_leaves != self.grower.settings.max_leaf_nodes and any(
            np.count_nonzero(partial.records["column"] >= 0) >= MOST_LEAVES for partial in partials
        )
        return {"binned_columns": self.table.binned_columns, "leaf_bound": MOST_LEAVES if reached else None}


def _ordered_splits(tree: Tree) -> Iterator[tuple[int, NDArray]]:
    """By column, the splits that have a threshold."""
    splits = tree.splits[np.isfinite(tree.threshold[tree.splits])]
    for column in np.unique(tree.column[splits]).tolist():
        yield column, splits[tree.column[splits] == column]


def _in_runs(partial: PartialTree, budget: int) -> Iterator[tuple[NDArray, int]]:
    """The waiting nodes, left to right, in runs whose histograms fit the budget; and the bytes of each."""
    nodes = partial.waiting[partial.records["start"][partial.waiting].argsort()]
    records, layout = partial.records[nodes], partial.layout
    owner = np.repeat(np.arange(len(nodes)), records["n_tried"])
    n_bins = np.minimum(
        layout.n_bins[columns_tried(records, partial.rules, len(layout.n_bins))], records["rows"][owner]
    )
    n_bytes = np.bincount(owner, n_bins * (4 + 8 * layout.width) + 8, len(nodes))
    for run in np.split(np.arange(len(nodes)), np.flatnonzero(np.diff(np.cumsum(n_bytes) // budget)) + 1):
        yield nodes[run], int(n_bytes[run].sum())
