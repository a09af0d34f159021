"""A column's distribution in bounded space, the same however its rows are parted or ordered.

Values are put in buckets by the leading bits of their doubles, keeping as many bits as `MOST_VALUES`
buckets allow. A column with no more distinct values than that keeps every bit, and so every value.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.binary_search import count_below
from bocage.engine.columns.sorting import Sorter, new_sorter, rank_values
from bocage.engine.runtime.intrinsics import pointers, shift
from bocage.engine.runtime.jit import kernel

MOST_VALUES = 8192
_BLOCK = 512
_MAGNITUDE = 0x7FFFFFFFFFFFFFFF


class Sketch(NamedTuple):
    """Buckets in rising order: the least and the greatest value of each, and its number of rows."""

    lows: NDArray[np.float64]
    highs: NDArray[np.float64]
    counts: NDArray[np.int64]
    dropped_bits: int = 0

    @property
    def exact(self) -> bool:
        return not self.dropped_bits

    def quantiles(self, shares: NDArray) -> NDArray[np.float64]:
        """As NumPy's method "higher" if the sketch is exact, and else the low end of that value's bucket."""
        ends = np.cumsum(self.counts)
        return self.lows[np.searchsorted(ends, np.ceil(shares * (ends[-1] - 1)), "right")]

    def in_bins(self, n_bins: int) -> "Sketch":
        """Join neighbours into at most `n_bins` bins with about as many rows each."""
        middles = (np.cumsum(self.counts) - self.counts / 2) / self.counts.sum()
        return self._joined(np.diff(np.floor(middles * n_bins)) > 0, max(self.dropped_bits, 1))

    def _joined(self, apart: NDArray[np.bool_], dropped_bits: int) -> "Sketch":
        starts = np.flatnonzero(np.append(True, apart))
        highs, counts = np.maximum.reduceat(self.highs, starts), np.add.reduceat(self.counts, starts)
        return Sketch(self.lows[starts], highs, counts, dropped_bits)


def merge_sketches(parts: Sequence[Sketch]) -> Sketch:
    lows, highs, counts = (np.concatenate([part[field] for part in parts]) for field in range(3))
    order, dropped = np.argsort(lows, kind="stable"), max(part.dropped_bits for part in parts)
    return _bounded(Sketch(lows[order], highs[order], counts[order], dropped))


def sketch_column(cells: NDArray) -> Sketch:
    """Missing values are left out."""
    size = len(cells)
    values, counts = np.empty(size), np.zeros(size, np.int64)
    count = _count_values(_doubles(cells), new_sorter(size), np.empty(size, np.uint32), values, counts)
    return _bounded(Sketch(values[:count], values[:count], counts[:count]))


@kernel
def _count_values(cells: NDArray, sorter: Sorter, ranks: NDArray, values: NDArray, counts: NDArray) -> int:
    """List the distinct values in order, with their rows. Return how many there are."""
    if not len(cells):
        return 0
    count = rank_values(pointers(cells), len(cells), pointers(sorter), pointers(ranks))
    for row in range(len(cells)):
        values[ranks[row]] = cells[row] + 0.0
        counts[ranks[row]] += 1
    return count - (values[count - 1] != values[count - 1])


def _bounded(sketch: Sketch) -> Sketch:
    if not len(sketch.lows):
        return sketch
    bits, dropped = sketch.lows.view(np.int64), sketch.dropped_bits
    keys = (bits ^ (bits >> 63 & _MAGNITUDE)).view(np.uint64)
    # Two neighbours share a bucket once every bit in which they differ is dropped.
    differences = keys[1:] ^ keys[:-1]
    if len(differences) >= MOST_VALUES:
        dropped = max(dropped, int(np.partition(differences, -MOST_VALUES)[-MOST_VALUES]).bit_length())
    return sketch._joined(differences >> np.uint64(dropped) > 0, dropped)


def _doubles(cells: NDArray) -> NDArray[np.float64]:
    values = np.ascontiguousarray(cells, np.float64).view()
    values.flags.writeable = False  # As a data frame's columns are, so that kernels compile once.
    return values


def find_bins(cells: NDArray, highs: NDArray[np.float64]) -> NDArray[np.float32]:
    """The bin of each value, given the greatest value of every bin. Missing values stay NaN."""
    bins = np.empty(len(cells), np.float32)
    _find_bins(_doubles(cells), _doubles(highs[:-1]), np.empty(_BLOCK, np.int64), bins)
    return bins


@kernel
def _find_bins(values: NDArray, edges: NDArray, found: NDArray, bins: NDArray) -> None:
    for first in range(0, len(values), _BLOCK):
        count, block = min(_BLOCK, len(values) - first), shift(pointers(values), first)
        count_below(pointers(edges), len(edges), block, count, pointers(found))
        for row in range(count):
            bins[first + row] = found[row] if block[row] == block[row] else np.nan
