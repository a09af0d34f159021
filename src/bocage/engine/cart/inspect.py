"""One node under the growth kernels, keeping the gain of every cut where growth keeps only the best."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.column_split import ANY_MERIT, KEEPING_GAINS, Cut, MeritFloors, search_column
from bocage.engine.cart.state import (
    ORDERED,
    Buffers,
    GrowthLimits,
    Links,
    Node,
    TrainingArrays,
    new_buffers,
    new_links,
)
from bocage.engine.cart.summary import summarise
from bocage.engine.runtime.intrinsics import as_int, pointers
from bocage.engine.runtime.jit import kernel

UNBOUNDED = (-np.inf, np.inf)


class Best(NamedTuple):
    """A column's best split."""

    gain: float
    #: The gain, less the charge that a column of many levels pays.
    merit: float
    #: Per row of the node.
    goes_left: NDArray[np.bool_]


class Cuts(NamedTuple):
    """Every cut between two values of an ordered column."""

    #: One row of the node for each distinct value, in order: cut k lies between those at k and k + 1.
    rows: NDArray[np.uint32]
    #: With missing values on their better side. NaN where the cut is not allowed.
    gains: NDArray[np.float64]
    #: The share of the rows with a value that go left.
    shares: NDArray[np.float64]


class NodeInspector:
    """The buffers for one node at a time. `rows` keep the order that they have in the table."""

    def __init__(self, table: TrainingArrays, limits: GrowthLimits) -> None:
        self.table, self.limits = table, limits
        self.buffers, self.links = new_buffers(table, limits), new_links(table, limits)

    def open(self, rows: NDArray[np.uint32], bounds: tuple[float, float] = UNBOUNDED) -> Node:
        """Move to the node that holds these rows, of which there is at least one."""
        self.table = self.table._replace(rows=rows)
        self.node = _summarise(self.table, self.limits, self.buffers, self.links, bounds)
        return self.node

    def search(self, column: int) -> Best | None:
        """None if the column has no split that is allowed."""
        if not self.node.impurity > 0:
            return None
        cut = _search(self.table, self.node, self.buffers, self.links, column)
        if cut.best < 0:
            return None
        keys = self.buffers.keys[: self.node.size]
        if self.table.split_kind[column] != ORDERED:
            return Best(cut.gain, cut.best, self.buffers.code_left[keys] != 0)
        also_left = cut.missing_left & (keys == self.table.codes.missing[column])
        return Best(cut.gain, cut.best, (keys <= cut.last_left) | also_left)

    def cuts(self, column: int) -> Cuts:
        """Those of the ordered column that `search` has just found a split in."""
        bins = self.buffers.bins[: self.node.size].astype(np.intp)
        counts = np.bincount(bins)
        position = np.empty(len(counts), np.intp)
        position[bins] = np.arange(len(bins))
        has_missing = self.buffers.keys[position[-1]] == self.table.codes.missing[column]
        filled = np.flatnonzero(counts[: len(counts) - int(has_missing)])
        gains = self.buffers.gains[filled[:-1]]
        if has_missing:
            gains = np.maximum(gains, self.buffers.gains[len(counts) + filled[:-1]])
        below = np.cumsum(counts[filled])
        return Cuts(
            self.table.rows[position[filled]], np.where(gains < 0, np.nan, gains), below[:-1] / below[-1]
        )


@kernel
def _summarise(
    arrays: TrainingArrays, limits: GrowthLimits, buffers: Buffers, links: Links | None, bounds: tuple
) -> Node:
    table = pointers(arrays)
    return summarise(table, limits, pointers(buffers), pointers(links), table.rows, len(arrays.rows), bounds)


@kernel
def _search(arrays: TrainingArrays, node: Node, buffers: Buffers, links: Links | None, column: int) -> Cut:
    table, floors = pointers(arrays), MeritFloors(ANY_MERIT, 0.0)
    return search_column(
        table, node, pointers(buffers), pointers(links), column, table.rows, floors, as_int(KEEPING_GAINS)
    )
