"""One node under the growth kernels, keeping the gain of every cut where growth keeps only the best."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.column_split import Cut, search_column
from bocage.engine.cart.state import (
    NO_GAIN,
    ORDERED,
    Buffers,
    GrowthLimits,
    Links,
    Node,
    TrainingArrays,
    new_links,
    new_work,
)
from bocage.engine.cart.summary import summarise
from bocage.engine.columns.thresholds import round_threshold, round_threshold_slowly
from bocage.engine.runtime.intrinsics import pointers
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
    """The buffers for one node at a time. `rows` keep the order that they have in the sample."""

    def __init__(self, sample: TrainingArrays, rules: GrowthLimits) -> None:
        self.sample, self.rules = sample, rules
        self.work, self.links = new_work(sample, rules), new_links(sample, rules)

    def open(self, rows: NDArray[np.uint32], bounds: tuple[float, float] = UNBOUNDED) -> Node:
        """Move to the node that holds these rows, of which there is at least one."""
        self.sample = self.sample._replace(rows=rows)
        self.node = _summarise(self.sample, self.rules, self.work, self.links, bounds)
        return self.node

    def search(self, column: int) -> Best | None:
        """None if the column has no split that is allowed."""
        if not self.node.impurity > 0:
            return None
        cut = _search(self.sample, self.node, self.work, self.links, column)
        if cut.best < 0:
            return None
        keys = self.work.keys[: self.node.size]
        if self.sample.split_kind[column] != ORDERED:
            return Best(cut.gain, cut.best, self.work.code_left[keys] != 0)
        also_left = cut.missing_left & (keys == self.sample.codes.missing[column])
        return Best(cut.gain, cut.best, (keys <= cut.last_left) | also_left)

    def cuts(self, column: int) -> Cuts:
        """Those of the ordered column that `search` has just found a split in."""
        bins = self.work.bins[: self.node.size].astype(np.intp)
        counts = np.bincount(bins)
        position = np.empty(len(counts), np.intp)
        position[bins] = np.arange(len(bins))
        has_missing = self.work.keys[position[-1]] == self.sample.codes.missing[column]
        filled = np.flatnonzero(counts[: len(counts) - int(has_missing)])
        gains = self.work.gains[filled[:-1]]
        if has_missing:
            gains = np.maximum(gains, self.work.gains[len(counts) + filled[:-1]])
        below = np.cumsum(counts[filled])
        return Cuts(
            self.sample.rows[position[filled]], np.where(gains < 0, np.nan, gains), below[:-1] / below[-1]
        )


def thresholds_between(lows: NDArray, highs: NDArray, in_seconds: bool) -> NDArray[np.float64]:
    """The thresholds that a tree would store for these cuts."""
    lows, highs, found = np.array(lows, np.float64), np.array(highs, np.float64), np.empty(len(lows))
    _round_each(lows, highs, in_seconds, found)
    for cut in np.flatnonzero(np.isnan(found)):
        found[cut] = round_threshold_slowly(float(lows[cut]), float(highs[cut]))
    return found


@kernel
def _summarise(
    table: TrainingArrays, rules: GrowthLimits, work: Buffers, links: Links | None, bounds: tuple
) -> Node:
    sample = pointers(table)
    return summarise(sample, rules, pointers(work), pointers(links), sample.rows, len(table.rows), bounds)


@kernel
def _search(table: TrainingArrays, node: Node, work: Buffers, links: Links | None, column: int) -> Cut:
    sample, bar = pointers(table), (NO_GAIN / 2, 0.0)
    return search_column(sample, node, pointers(work), pointers(links), column, sample.rows, bar)


@kernel
def _round_each(lows: NDArray, highs: NDArray, in_seconds: bool, found: NDArray) -> None:
    for cut in range(len(lows)):
        found[cut] = round_threshold(lows[cut], highs[cut], in_seconds)
