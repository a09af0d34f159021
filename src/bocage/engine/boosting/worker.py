"""Boosting's work on rows, for one part of a table whose trees are chosen elsewhere, by `coordinator`.

Split k of a tree makes nodes 2 k + 1 and 2 k + 2, so a list of splits is all there is to say of its shape.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.bundles import BinnedTable
from bocage.engine.boosting.gather import GROUP_SIZE, add_rows, clear_lanes, fill_cells, write_column
from bocage.engine.boosting.gradients import find_gradients
from bocage.engine.boosting.leaves import add_leaves, weigh_leaves
from bocage.engine.boosting.shards import bounds_of, is_drawn, send_down
from bocage.engine.boosting.state import AHEAD, BLOCK, NODE, SCRATCH, BoostingLimits, Shards, TargetArrays
from bocage.engine.runtime.intrinsics import as_int, pointers, shift
from bocage.engine.runtime.jit import kernel

_CHUNK = 4096


class LevelSplits(NamedTuple):
    """The splits made so far. The children of split k are nodes 2k + 1 and 2k + 2."""

    parent: NDArray[np.int64]
    column: NDArray[np.int64]
    goes_right: NDArray[np.uint8]  #: By split, then bin.


def differentiate(outcome: TargetArrays) -> NDArray[np.float64]:
    """Fill in the gradients. Return, per score, the sums of |gradient|, hessian and squared gradient."""
    _differentiate(outcome, len(outcome.y), np.empty(SCRATCH))
    return outcome.block_sums.reshape(-1, outcome.n_scores, 3).sum(axis=0)


@kernel
def _differentiate(outcome: TargetArrays, n_rows: int, scratch: NDArray) -> None:
    for block in range((n_rows + BLOCK - 1) // BLOCK):
        find_gradients(pointers(outcome), n_rows, block, pointers(scratch))


@kernel
def _deal(
    held_out: NDArray, numbers: NDArray, limits: BoostingLimits, round_number: int, rows: NDArray
) -> int:
    """List the rows that teach, then the others. `numbers` are those of the rows in the whole table."""
    n_teaching, riding = 0, len(numbers)
    for row in range(len(numbers)):
        teaches = not (len(held_out) and held_out[row])
        if limits.row_share < 1:
            teaches &= is_drawn(limits.seed, round_number, numbers[row], limits.row_share)
        rows[n_teaching], rows[riding - 1] = row, row
        n_teaching, riding = n_teaching + teaches, riding - (not teaches)
    return n_teaching


class Descent:
    """The rows of a part, node by node, as far as one tree's splits have been applied to them."""

    def __init__(
        self,
        table: BinnedTable,
        held_out: NDArray,
        numbers: NDArray,
        limits: BoostingLimits,
        round_number: int,
    ) -> None:
        self.table, self.limits, self.n_applied = table, limits, 0
        self.rows = np.zeros(table.n_rows + 2 * AHEAD, np.uint32)
        self.spare = np.empty_like(self.rows)
        n_teaching = _deal(held_out, numbers, limits, round_number, self.rows)
        riding = self.rows[n_teaching : table.n_rows]
        riding[:] = riding[::-1]
        self.bounds = np.array([0, n_teaching, n_teaching, table.n_rows], np.int64)

    def _follow(self, splits: LevelSplits) -> Shards:
        n_nodes = 2 * len(splits.parent) + 1
        self.bounds = np.concatenate(
            [self.bounds, np.zeros(max(4 * n_nodes - len(self.bounds), 0), np.int64)]
        )
        shards = Shards(
            n_shards=1,
            start=np.zeros(1, np.int64),
            rows=self.rows,
            spare=self.spare,
            cells=np.empty(2 * _CHUNK, np.int64),
            residuals=np.empty(0),
            max_nodes=n_nodes,
            bounds=self.bounds,
            weights=np.zeros(n_nodes, np.int64),
            goes_right=np.empty(256, np.uint8),
        )
        _send_down(self.table, shards, splits, self.n_applied)
        self.n_applied = max(self.n_applied, len(splits.parent))
        return shards

    def gather(
        self, splits: LevelSplits, nodes: NDArray, gradients: NDArray, scales: tuple[float, float]
    ) -> NDArray:
        """The histogram of each of some nodes."""
        table = self.table
        histograms = np.empty((len(nodes), table.first_cell[-1]), np.int64)
        buffers = np.empty(table.n_groups * GROUP_SIZE, np.int64), np.empty(SCRATCH, np.int64)
        _gather(
            table,
            self._follow(splits),
            nodes,
            gradients,
            scales,
            self.limits.count_bits,
            *buffers,
            histograms,
        )
        return histograms

    def settle(
        self, splits: LevelSplits, values: NDArray, outcome: TargetArrays, score: int
    ) -> NDArray[np.int64]:
        """Add each leaf's value to the scores of its rows. Return the leaves' weights, as whole numbers."""
        shards, nodes = self._follow(splits), np.zeros(len(values), NODE)
        nodes["value"], nodes["left"][splits.parent] = values, 1
        _settle(shards._replace(bounds=self.bounds.copy()), outcome, self.limits, nodes, score)
        return shards.weights


@kernel
def _send_down(table: BinnedTable, arrays: Shards, splits: LevelSplits, first: int) -> None:
    shards = pointers(arrays)
    for split in range(first, len(splits.parent)):
        for index in range(256):
            shards.goes_right[index] = splits.goes_right[split, index]
        bins = shift(pointers(table.bins), splits.column[split] * table.n_rows)
        send_down(shards, as_int(0), bins, splits.parent[split], 2 * split + 1)


@kernel
def _gather(
    arrays: BinnedTable,
    lists: Shards,
    nodes: NDArray,
    gradients: NDArray,
    scales: tuple[float, float],
    count_bits: int,
    buffer: NDArray,
    scratch: NDArray,
    histograms: NDArray,
) -> None:
    table, shards, lanes = pointers(arrays), pointers(lists), pointers(buffer)
    for index in range(len(nodes)):
        bounds = bounds_of(shards, as_int(0), nodes[index])
        for group in range(table.n_groups):
            clear_lanes(table, group, shift(lanes, group * GROUP_SIZE))
        for first in range(bounds[0], bounds[1], _CHUNK):
            rows, count = shift(shards.rows, first), min(_CHUNK, bounds[1] - first)
            fill_cells(pointers(gradients), rows, count, scales, count_bits, shards.cells)
            for group in range(table.n_groups):
                add_rows(table, group, rows, count, shards.cells, shift(lanes, group * GROUP_SIZE))
        for group in range(table.n_groups):
            for position in range(table.group_start[group], table.group_start[group + 1]):
                column = table.grouped[position]
                out = shift(pointers(histograms[index]), table.first_cell[column])
                write_column(table, group, column, shift(lanes, group * GROUP_SIZE), pointers(scratch), out)


@kernel
def _settle(
    shards: Shards, outcome: TargetArrays, limits: BoostingLimits, nodes: NDArray, score: int
) -> None:
    n_rows = len(outcome.y)
    if outcome.weighted:
        weigh_leaves(pointers(shards), as_int(0), pointers(outcome), pointers(limits), nodes, len(nodes))
    scores = shift(pointers(outcome.scores), score * n_rows)
    add_leaves(pointers(shards), as_int(0), nodes, len(nodes), scores, n_rows)
