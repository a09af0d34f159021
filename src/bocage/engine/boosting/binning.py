"""Each column as one byte a row.

    numbers    bin 0 | bin 1 | ... | bin n - 1        missing: n      `edges` lie between the bins
    levels     a bin for each common level, then one for all the others, n - 1; missing: n

A column with few enough values has a bin for each. Otherwise most bins come from halving the fullest, and
the last eighth from halving the range of the widest, so that rare extreme values get bins of their own.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.binary_search import count_below, rank_values
from bocage.engine.columns.matrix import Cells, Matrix, read_run
from bocage.engine.columns.thresholds import round_threshold, round_threshold_slowly
from bocage.engine.runtime.intrinsics import Pointer, as_int, pointers, shift, signed_bits
from bocage.engine.runtime.jit import inner, kernel
from bocage.engine.runtime.threads import ThreadBudget

MOST_BINS = 255
_BLOCK = 512
_HUGE = 1e290
_MOST_SORTED = 16_000
_SAMPLE = 10_000
#: How many distinct values that the sample missed are kept: between two of its bins, and beyond its ends.
_STRAYS_PER_GAP = 6
_STRAYS_PER_END = 256
#: In a column of more levels than this, a level needs `_LEAST_LEVEL_ROWS` rows for a bin of its own.
_FEW_LEVELS = 32
_LEAST_LEVEL_ROWS = 5


class Binning(NamedTuple):
    """How one column becomes bins."""

    by_level: bool
    #: The thresholds between bins; or the levels that have a bin, in rising order.
    edges: NDArray[np.float64]
    low: float = math.nan  #: The least value, NaN if there is none.
    high: float = math.nan
    whole: bool = False

    @property
    def n_bins(self) -> int:
        """Not counting that of missing values."""
        return len(self.edges) + 1


def summarise(matrix: Matrix, column: int) -> NDArray[np.float64]:
    """A column, sorted. Of a long one: a sample, its least and greatest values, and rare ones besides."""
    values = matrix.columns[column]
    sampled = matrix.n_rows > _MOST_SORTED
    sample = np.array(values[_sampled_rows(matrix.n_rows)] if sampled else values, np.float64)
    sample.sort()
    if not sampled:
        return sample
    sample = sample[: sample.searchsorted(np.nan)]
    cuts = _cuts(sample, MOST_BINS) if len(sample) else np.empty(0, np.int64)
    lows, highs = sample[cuts], sample[np.append(cuts, len(sample))[1:] - 1]
    room = np.full(len(cuts) + 1, _STRAYS_PER_GAP)
    room[0] = room[-1] = _STRAYS_PER_END
    starts = np.append(0, np.cumsum(room))
    strays, buffers = np.full(starts[-1] + 3, np.nan), (np.empty(_BLOCK), np.empty(_BLOCK, np.int64))
    lows = np.append(lows, np.nan)
    _find_strays(matrix.cells, column, matrix.n_rows, lows, highs, starts, *buffers, strays)
    strays = np.sort(strays[strays == strays])
    return np.insert(sample, sample.searchsorted(strays), strays)


@lru_cache(1)
def _sampled_rows(n_rows: int) -> NDArray[np.int64]:
    """One row from each stretch of the table: a fixed stride could fall in step with the data."""
    offsets = np.random.default_rng(0).random(_SAMPLE)
    return np.minimum((np.arange(_SAMPLE) + offsets) * (n_rows / _SAMPLE), n_rows - 1).astype(np.int64)


def _cuts(ordered: NDArray[np.float64], max_bins: int) -> NDArray[np.int64]:
    """Where each bin starts."""
    starts, stops, priorities = np.empty((3, max_bins), np.int64)
    return np.sort(starts[: _cut(ordered, max_bins, starts, stops, priorities)])


def bin_numbers(ordered: NDArray[np.float64], max_bins: int, in_seconds: bool) -> Binning:
    """`ordered` is as `summarise` returns it."""
    present = ordered[: ordered.searchsorted(np.nan)]
    if not len(present):
        return Binning(False, np.empty(0))
    cuts = _cuts(present, max_bins)
    edges = np.empty(len(cuts) - 1)
    if not _round_edges(present, cuts, in_seconds, edges):
        for index in np.flatnonzero(np.isnan(edges)):
            edges[index] = round_threshold_slowly(*present[cuts[index + 1] - 1 :][:2].tolist())
    return Binning(False, edges, float(present[0]), float(present[-1]), _are_whole(present))


def bin_levels(counts: NDArray[np.int64], max_bins: int) -> Binning:
    """`counts` are the rows of each level."""
    common = np.argsort(-counts, kind="stable")[: max_bins - 1]
    least = _LEAST_LEVEL_ROWS if np.count_nonzero(counts) > _FEW_LEVELS else 1
    return Binning(True, np.sort(common[counts[common] >= least]).astype(np.float64))


def write_bins(matrix: Matrix, column: int, binning: Binning, out: NDArray[np.uint8]) -> None:
    edges = np.append(binning.edges, np.inf)
    buffers = np.empty(_BLOCK), np.empty(_BLOCK, np.int64)
    _write_bins(matrix.cells, column, edges, binning.n_bins, binning.by_level, *buffers, out)


def bin_table(
    matrix: Matrix,
    by_level: NDArray[np.bool_],
    in_seconds: NDArray[np.bool_],
    max_bins: int,
    threads: ThreadBudget,
) -> tuple[list[Binning], NDArray[np.uint8]]:
    """Each column's Binning, and the bins, with one row per column."""
    bins = np.empty((matrix.n_columns, matrix.n_rows), np.uint8)
    threads = threads.stage("sorting", matrix.n_columns)

    def bin_column(column: int) -> Binning:
        values = matrix.columns[column]
        if by_level[column]:
            binning = bin_levels(np.bincount(values[values >= 0].astype(np.intp)), max_bins)
        else:
            binning = bin_numbers(summarise(matrix, column), max_bins, bool(in_seconds[column]))
        write_bins(matrix, column, binning, bins[column])
        threads.advance(1)
        return binning

    return threads.at_most(matrix.n_rows // 2_000).map(bin_column, range(matrix.n_columns)), bins


@inner
def _count_up_to(values: Pointer, start: int, stop: int, limit: float, inclusive: bool) -> int:
    while start < stop:
        middle = (start + stop) >> 1
        if values[middle] < limit or (inclusive and values[middle] == limit):
            start = middle + 1
        else:
            stop = middle
    return start


@inner
def _priority(values: Pointer, start: int, stop: int, index: int, by_width: bool) -> int:
    """How much a bin needs cutting, with its index in the low byte. Zero for a bin of one value."""
    low, high = values[start], values[stop - 1]
    if low == high:
        return 0
    width = min(high / 2 - low / 2, _HUGE) if by_width else 1.0
    return max(signed_bits(width * (stop - start)), 256) & -256 | index


@kernel
def _cut(ordered: NDArray, max_bins: int, starts: NDArray, stops: NDArray, buffer: NDArray) -> int:
    values, priorities = pointers(ordered), pointers(buffer)
    starts[0], stops[0] = 0, len(ordered)
    priorities[0] = _priority(values, starts[0], stops[0], as_int(0), max_bins < 0)
    by_count = max_bins - max_bins // 8
    for count in range(1, max_bins):
        by_width = count >= by_count
        for index in range(count if count == by_count else 0):
            priorities[index] = _priority(values, starts[index], stops[index], index, by_width)
        best = 0
        for index in range(count):
            best = max(best, priorities[index])
        if not best:
            return count
        index = best & 255
        start, stop = starts[index], stops[index]
        low, high = max(values[start], -_HUGE), min(values[stop - 1], _HUGE)
        middle = low / 2 + high / 2 if by_width else values[(start + stop) >> 1]
        middle = min(max(middle, values[start]), values[stop - 1])
        before = _count_up_to(values, start, stop, middle, count < 0)
        after = _count_up_to(values, before, stop, middle, count > 0)
        cut = before if after == stop or (before > start and before - start >= stop - after) else after
        stops[index], starts[count], stops[count] = cut, cut, stop
        priorities[index] = _priority(values, start, cut, index, by_width)
        priorities[count] = _priority(values, cut, stop, count, by_width)
    return max_bins


@kernel
def _find_strays(
    cells: Cells,
    column: int,
    n_rows: int,
    lows: NDArray,
    highs: NDArray,
    starts: NDArray,
    value_buffer: NDArray,
    found_buffer: NDArray,
    strays: NDArray,
) -> None:
    """Keep values outside every range from a low to a high. End with the least, greatest and a fraction."""
    values, found, low_of = pointers(value_buffer), pointers(found_buffer), pointers(lows)
    least = greatest = fraction = np.nan
    for first in range(0, n_rows, _BLOCK):
        count = min(_BLOCK, n_rows - first)
        read_run(pointers(cells), column, first, count, values)
        count_below(pointers(highs), len(highs), values, count, found)
        for row in range(count):
            value, gap = values[row], found[row]
            if fraction != fraction and value > np.floor(value):
                fraction = value
            if value >= low_of[gap] or value != value:
                continue
            least, greatest = least if least < value else value, greatest if greatest > value else value
            for position in range(starts[gap], starts[gap + 1]):
                if strays[position] == value or strays[position] != strays[position]:
                    strays[position] = value
                    break
    strays[-3], strays[-2], strays[-1] = least, greatest, fraction


@kernel
def _round_edges(ordered: NDArray, cuts: NDArray, in_seconds: bool, edges: NDArray) -> bool:
    """Return whether every edge was found."""
    found = True
    for index in range(len(edges)):
        edges[index] = round_threshold(ordered[cuts[index + 1] - 1], ordered[cuts[index + 1]], in_seconds)
        found &= edges[index] == edges[index]
    return found


@kernel
def _are_whole(values: NDArray) -> bool:
    whole = True
    for row in range(len(values)):
        whole &= values[row] == np.floor(values[row])
    return whole


@kernel
def _write_bins(
    cells: Cells,
    column: int,
    padded_edges: NDArray,
    n_bins: int,
    by_level: bool,
    value_buffer: NDArray,
    found_buffer: NDArray,
    bins: NDArray,
) -> None:
    edges, values, found = pointers(padded_edges), pointers(value_buffer), pointers(found_buffer)
    for first in range(0, len(bins), _BLOCK):
        count, out = min(_BLOCK, len(bins) - first), shift(pointers(bins), first)
        read_run(pointers(cells), column, first, count, values)
        rank_values(edges, n_bins - 1, by_level, values, count, found)
        for row in range(count):
            out[row] = found[row]
