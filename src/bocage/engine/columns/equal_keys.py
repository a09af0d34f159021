"""Finding the rows that have the same key, in one pass through a hash table. Sorting costs ten times more."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.runtime.intrinsics import as_int, pointers, prefetch
from bocage.engine.runtime.jit import inner, kernel

_AHEAD = 16


class Numbering(NamedTuple):
    """Distinct keys are numbered in order of appearance."""

    numbers: NDArray[np.intp]  #: Per row.
    first_row: NDArray[np.intp]  #: Per number.


def number_keys(keys: NDArray) -> Numbering:
    """`keys` are 64-bit integers, or narrower ones."""
    keys = np.require(keys, np.uint64 if keys.dtype == np.uint64 else np.int64, ["C", "W"]).view(np.uint64)
    found, slot_bits = Numbering(*np.empty((2, len(keys)), np.intp)), (3 * len(keys) // 2 + 1).bit_length()
    count = _number(keys, np.zeros(1 << slot_bits, np.uint32), slot_bits, found)
    return found._replace(first_row=found.first_row[:count])


@inner
def _home(key: np.uint64, slot_bits: int) -> int:
    folded = (key ^ (key >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return as_int(folded >> np.uint64(64 - slot_bits))


@kernel
def _number(key_array: NDArray, slot_array: NDArray, slot_bits: int, numbering: Numbering) -> int:
    keys, slots, out, count = pointers(key_array), pointers(slot_array), pointers(numbering), 0
    for row in range(len(key_array)):
        prefetch(slots, _home(keys[min(row + _AHEAD, len(key_array) - 1)], slot_bits))
        slot = _home(keys[row], slot_bits)
        while slots[slot] and keys[out.first_row[slots[slot] - 1]] != keys[row]:
            slot = (slot + 1) & (len(slot_array) - 1)
        if not slots[slot]:
            out.first_row[count] = row
            count += 1
            slots[slot] = count
        out.numbers[row] = slots[slot] - 1
    return count


class KeyTotals(NamedTuple):
    """Per number of a `Numbering`: how many rows have it, the last of them, and the range of an amount."""

    counts: NDArray[np.int64]
    last_row: NDArray[np.int64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def total_keys(numbering: Numbering, amounts: NDArray) -> KeyTotals:
    amounts = np.require(amounts, np.float64, ["C", "W"])
    first = amounts[numbering.first_row]
    counts, last_row = np.zeros((2, len(first)), np.int64)
    totals = KeyTotals(counts, last_row, first, first.copy())
    _total(numbering.numbers, amounts, totals)
    return totals


@kernel
def _total(numbers: NDArray, amounts: NDArray, totals: KeyTotals) -> None:
    out = pointers(totals)
    for row in range(len(numbers)):
        number, amount = numbers[row], amounts[row]
        out.counts[number] += 1
        out.last_row[number] = row
        out.low[number], out.high[number] = min(out.low[number], amount), max(out.high[number], amount)
