"""Each column as codes: the rank of every cell among the column's distinct values.

    values   0.3   7.5   NaN   0.3   -2
    codes      1     2     3     1    0      missing takes the last code

A split depends on order alone, so growth reads nothing else, and loses nothing. Codes take one, two or
four bytes. Whole numbers close together index a table; a few other values are hashed; many are sorted.

A column is *sparse* if most of its rows have one code, the usual one. A bit marks each of its other rows.
"""

from collections.abc import Collection
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.matrix import Cells, Matrix, canonical_bits, read_run
from bocage.engine.columns.sorting import Sorter, new_sorter, rank_values
from bocage.engine.runtime.intrinsics import (
    Pointer,
    as_int,
    at_address,
    bits_of,
    double_of,
    least_and_most,
    pointers,
    read_word,
    signed_bits,
)
from bocage.engine.runtime.jit import inlined, inner, kernel
from bocage.engine.runtime.threads import ThreadBudget

#: The missing code of a column that has no missing value.
NO_CODE = -1

_BLOCK = 1024
_HASH_BITS = 15
_MOST_HASHED = 1 << (_HASH_BITS - 2)
_WIDEST_TABLE = 1 << 16
_CELLS_PER_CALL = 4_000_000
_SAMPLED_ROWS = 128


class Codes(NamedTuple):
    """Per column: where its codes are, their size in bytes, their number, and the code of missing."""

    address: NDArray[np.int64]
    width: NDArray[np.int64]
    n_codes: NDArray[np.int64]
    missing: NDArray[np.int64]
    usual: NDArray[np.int64]  #: NO_CODE unless the column is sparse.
    marks: NDArray[np.int64]  #: The address of a byte per row, which up to eight sparse columns share.
    mark: NDArray[np.int64]  #: The column's bit in those bytes.


class Extents(NamedTuple):
    """Per column: its least and greatest values, NaN if it has none, and whether all are whole."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    whole: NDArray[np.bool_]


class RankedColumn(NamedTuple):
    """A column as codes in the order of its values, and what ranking has shown of it."""

    codes: NDArray[np.unsignedinteger]
    n_codes: int
    has_missing: bool
    low: float
    high: float
    whole: bool


class Ranks:
    """The codes of a table, which this object keeps alive for the kernels that read `codes`."""

    _zeros: NDArray[np.uint8]

    def __init__(self, n_rows: int, n_columns: int) -> None:
        self.n_rows = n_rows
        #: Bytes per column for the widest codes and their marks. What is not needed is never touched.
        self.room = 5 * n_rows + 4
        self.storage = np.empty(self.room * n_columns + 4, np.uint8)
        self.codes = Codes(*np.empty((len(Codes._fields), n_columns), np.int64))
        self.extents = Extents(np.empty(n_columns), np.empty(n_columns), np.empty(n_columns, bool))

    def without(self, columns: Collection[int]) -> "Ranks":
        """The same codes, but with one value in some columns, which to growth are as good as absent."""
        other, at = copy(self), list(columns)
        other.codes, other._zeros = Codes(*np.array(self.codes)), np.zeros(self.n_rows + 4, np.uint8)
        constant = (other._zeros.ctypes.data, 1, 1, NO_CODE, NO_CODE, 0, 0)
        for array, value in zip(other.codes, constant, strict=True):
            array[at] = value
        return other

    @cached_property
    def columns(self) -> list[RankedColumn]:
        start, facts = (
            self.storage.ctypes.data,
            (array.tolist() for array in (*self.codes[:4], *self.extents)),
        )
        return [
            RankedColumn(
                np.ndarray(self.n_rows, f"u{width}", self.storage, at - start), count, missing >= 0, *rest
            )
            for at, width, count, missing, *rest in zip(*facts, strict=True)
        ]


class _Buffers(NamedTuple):
    values: NDArray[np.float64]
    numbers: NDArray[np.uint32]  #: Per row, an index into `code_of`.
    code_of: NDArray[np.uint32]
    slots: NDArray[np.uint16]
    distinct: NDArray[np.float64]
    sorter: Sorter


def rank_columns(matrix: Matrix, threads: ThreadBudget) -> Ranks:
    n_rows, ranks = matrix.n_rows, Ranks(matrix.n_rows, matrix.n_columns)
    threads = threads.stage("sorting", matrix.n_columns)
    spans = threads.spans(matrix.n_columns, 20_000 // n_rows, max(_CELLS_PER_CALL // n_rows, 1))
    waiting = iter(spans)

    def rank_spans(_: int) -> None:
        buffers = _Buffers(
            np.empty(n_rows),
            np.empty(n_rows, np.uint32),
            np.empty(_WIDEST_TABLE + 2, np.uint32),
            np.empty(1 << _HASH_BITS, np.uint16),
            np.empty(_MOST_HASHED),
            new_sorter(n_rows),
        )
        for first, stop in waiting:
            address = ranks.storage.ctypes.data + ranks.room * first
            _rank_span(matrix.cells, first, stop, address, buffers, ranks.codes, ranks.extents)
            threads.advance(stop - first)

    threads.map(rank_spans, range(min(threads.size, len(spans))))
    return ranks


@kernel
def _rank_span(
    cells: Cells, first: int, stop: int, address: int, arrays: _Buffers, codes: Codes, extents: Extents
) -> None:
    size, buffers = len(arrays.values), pointers(arrays)
    values, numbers, code_of = buffers.values, buffers.numbers, buffers.code_of
    marks = mark = 0
    for column in range(first, stop):
        read_run(pointers(cells), column, as_int(0), size, values)
        low, high, whole, has_missing = _extent(values, size)
        n_hashed = 0
        if indexed := whole and high - low < min(_WIDEST_TABLE, 4 * size):
            count = _index_values(buffers, size, low, as_int(high - low) + 1)
        else:
            n_hashed = _hash_values(buffers, size)
            ranked, out = (buffers.distinct, code_of) if n_hashed else (values, numbers)
            count = rank_values(ranked, n_hashed if n_hashed else size, buffers.sorter, out)
        width = 1 if count <= 1 << 8 else 2 if count <= 1 << 16 else 4
        address += -address % width
        for row in range(size if indexed or n_hashed else 0):
            numbers[row] = code_of[numbers[row]]
        _store(numbers, size, address, width)
        codes.address[column], codes.width[column], codes.n_codes[column] = address, width, count
        codes.missing[column] = count - 1 if has_missing else NO_CODE
        extents.low[column], extents.high[column], extents.whole[column] = low, high, whole
        address += size * width
        codes.usual[column] = usual = _usual_code(numbers, size, width)
        if usual != NO_CODE:
            mark = mark << 1 & 0xFF
            if not mark:
                marks, mark, address = address, 1, address + size
            _mark_unusual(numbers, size, usual, at_address(marks, np.uint8), mark)
        codes.marks[column], codes.mark[column] = marks, mark


@inner
def most_unusual(width: int) -> float:
    """Up to what share of unusual rows a column is best read through them. Few codes are quick to sum."""
    return 0.2 if width == 1 else 0.5


@inner
def _usual_code(numbers: Pointer, size: int, width: int) -> int:
    """The majority of a sample, by Boyer and Moore's vote, if it leaves few enough rows. Else NO_CODE."""
    step, code, lead = size // _SAMPLED_ROWS | 1, 0, 0
    for row in range(0, size, step):
        code = as_int(numbers[row]) if lead == 0 else code
        lead += 2 * (numbers[row] == code) - 1
    n_sampled = n_unusual = 0
    for row in range(0, size, step):
        n_sampled, n_unusual = n_sampled + 1, n_unusual + (numbers[row] != code)
    return code if n_unusual <= 0.8 * most_unusual(width) * n_sampled else NO_CODE


@inner
def _mark_unusual(numbers: Pointer, size: int, usual: int, marks: Pointer, mark: int) -> None:
    earlier = np.uint8(mark - 1)
    for row in range(size):
        marks[row] = marks[row] & earlier | np.uint8(mark if numbers[row] != np.uint32(usual) else 0)


@inner
def _extent(values: Pointer, size: int) -> tuple[float, float, bool, bool]:
    # As integers in the order of the doubles, because LLVM vectorises no comparison that NaN could upset.
    top = as_int(0x7FFFFFFFFFFFFFFF)
    low, high, n_broken, n_missing = top, -top, 0, 0
    for row in range(size):
        value, bits = values[row], signed_bits(values[row])
        key = bits ^ (bits >> 63 & top)
        low, high = min(low, key if value == value else top), max(high, key if value == value else -top)
        n_broken += np.floor(value) < value
        n_missing += value != value
    if n_missing == size:
        return np.nan, np.nan, False, True
    return (
        double_of(low ^ (low >> 63 & top)) + 0.0,
        double_of(high ^ (high >> 63 & top)) + 0.0,
        n_broken == 0,
        n_missing > 0,
    )


@inner
def _index_values(buffers: _Buffers, size: int, low: float, n_slots: int) -> int:
    """Number whole values by their distance from the least, and missing ones after them all."""
    values, numbers, code_of = buffers.values, buffers.numbers, buffers.code_of
    for slot in range(n_slots + 1):
        code_of[slot] = 0
    for row in range(size):
        numbers[row] = np.int32(values[row] - low if values[row] == values[row] else n_slots)
    for row in range(size):
        code_of[numbers[row]] = 1
    count = 0
    for slot in range(n_slots + 1):
        code_of[slot], count = count, count + code_of[slot]
    return count


@inner
def _hash_values(buffers: _Buffers, size: int) -> int:
    """Number the values in order of appearance. Return how many there are, or 0 if too many to hash."""
    values, slots, distinct = buffers.values, buffers.slots, buffers.distinct
    slot_bits = 8
    while slot_bits < _HASH_BITS and 1 << slot_bits < 8 * size:
        slot_bits += 1
    for slot in range(1 << slot_bits):
        slots[slot] = 0
    count = 0
    for row in range(size):
        bits = canonical_bits(values[row])
        folded = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        slot = as_int(folded >> np.uint64(64 - slot_bits))
        while slots[slot] and bits_of(distinct[slots[slot] - 1]) != bits:
            slot = (slot + 1) & ((1 << slot_bits) - 1)
        if not slots[slot]:
            if count == _MOST_HASHED or (count > _BLOCK // 2 and row < count + count // 32):
                return 0
            distinct[count] = double_of(bits)
            count += 1
            slots[slot] = count
        buffers.numbers[row] = slots[slot] - 1
    return count


@inner
def _store(numbers: Pointer, size: int, address: int, width: int) -> None:
    if width == 1:
        for row in range(size):
            at_address(address, np.uint8)[row] = numbers[row]
    elif width == 2:
        for row in range(size):
            at_address(address, np.uint16)[row] = numbers[row]
    else:
        for row in range(size):
            at_address(address, np.uint32)[row] = numbers[row]


@inner
def code_at(address: int, width: int, row: int) -> int:
    """Reading four bytes and masking them serves every width, with no branch to mispredict."""
    return read_word(address + (as_int(row) << (width >> 1))) & ((1 << 8 * width) - 1)


@inlined
def load_codes(codes: Codes, column: int, rows: Pointer, size: int, out: Pointer) -> tuple[int, int]:
    """Copy the codes of some rows into `out`. Return the least and the greatest."""
    address, width = codes.address[column], codes.width[column]
    for position in range(size):
        out[position] = code_at(address, width, rows[position])
    return least_and_most(out, size)
