"""Ranking doubles: a radix sort on their leading bits, then a mend of the few runs left out of order.

NumPy's vectorised sort is several times slower than this on processors whose compress instruction is.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.matrix import canonical_bits
from bocage.engine.runtime.intrinsics import Pointer, as_int, shift
from bocage.engine.runtime.jit import inner

_SIGN = np.uint64(1 << 63)
_WIDEST_DIGIT, _MOST_PASSES = 11, 4


class Sorter(NamedTuple):
    """One thread's buffers for sorting."""

    keys: NDArray[np.uint64]  #: The leading bits of a value, then its position. Twice the rows.
    counts: NDArray[np.uint32]


def new_sorter(n_rows: int) -> Sorter:
    return Sorter(np.empty(2 * n_rows, np.uint64), np.empty(_MOST_PASSES << _WIDEST_DIGIT, np.uint32))


@inner
def _order_key(value: float) -> np.uint64:
    """An integer in the order of the doubles, with NaN above infinity."""
    bits = canonical_bits(value)
    return ~bits if bits & _SIGN else bits | _SIGN


@inner
def rank_values(values: Pointer, size: int, sorter: Sorter, ranks: Pointer) -> int:
    """Write each value's rank among the distinct ones, and return their number."""
    row_bits = 1
    while size >> row_bits:
        row_bits += 1
    keys = _sort_leading_bits(values, size, row_bits, sorter)
    row_mask, rank, first = np.uint64((1 << row_bits) - 1), -1, 0
    while first < size:
        stop = first + 1
        while stop < size and keys[stop] ^ keys[first] <= row_mask:
            stop += 1
        rank += 1
        if stop > first + 1:
            _mend(values, shift(keys, first), stop - first, row_mask)
        ranks[keys[first] & row_mask] = rank
        for position in range(first + 1, stop):
            row, before = keys[position] & row_mask, keys[position - 1] & row_mask
            rank += canonical_bits(values[row]) != canonical_bits(values[before])
            ranks[row] = rank
        first = stop
    return rank + 1


@inner
def _sort_leading_bits(values: Pointer, size: int, row_bits: int, sorter: Sorter) -> Pointer:
    keys, spare = sorter.keys, shift(sorter.keys, size)
    low, high = ~np.uint64(0), np.uint64(0)
    for row in range(size):
        keys[row] = key = _order_key(values[row])
        low, high = min(low, key), max(high, key)
    # A dozen bits go to the sign and the exponent. The rest should leave few values sharing a key.
    wanted = min(row_bits + 14, 64 - row_bits)
    n_passes = 3 if row_bits > 11 and wanted <= 3 * _WIDEST_DIGIT else _MOST_PASSES
    digit = min(-(-wanted // n_passes), (64 - row_bits) // n_passes)
    mask, dropped = np.uint64((1 << digit) - 1), np.uint64(0)
    while (high - low) >> dropped >> np.uint64(digit * n_passes):
        dropped += np.uint64(1)
    for index in range(_MOST_PASSES << digit):
        sorter.counts[index] = 0
    for row in range(size):
        key = (keys[row] - low) >> dropped
        keys[row] = key << np.uint64(row_bits) | np.uint64(row)
        for turn in range(n_passes):
            sorter.counts[(turn << digit) + as_int(key >> np.uint64(turn * digit) & mask)] += 1
    for turn in range(n_passes):
        starts, start, place = shift(sorter.counts, turn << digit), 0, np.uint64(row_bits + turn * digit)
        for index in range(1 << digit):
            starts[index], start = start, start + starts[index]
        for position in range(size):
            key = keys[position]
            target = starts[key >> place & mask]
            starts[key >> place & mask], spare[target] = target + 1, key
        keys, spare = spare, keys
    return keys


@inner
def _mend(values: Pointer, run: Pointer, size: int, row_mask: np.uint64) -> None:
    """Shell sort, unless the run is in order already, as one of equal values is."""
    gap = 0
    for position in range(1, size):
        if _order_key(values[run[position] & row_mask]) < _order_key(values[run[position - 1] & row_mask]):
            gap = size
    while gap > 1:
        gap = gap * 5 // 13 | 1 if gap > 12 else 1
        for position in range(gap, size):
            moving, place = run[position], position
            key = _order_key(values[moving & row_mask])
            while place >= gap and _order_key(values[run[place - gap] & row_mask]) > key:
                run[place] = run[place - gap]
                place -= gap
            run[place] = moving
