"""A table of numbers, read in place.

Columns are described by address, step and type rather than passed as arrays. One compiled kernel then
serves every dtype, layout and data-frame library, and the caller's table is never copied whole.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.runtime.draws import mix
from bocage.engine.runtime.intrinsics import Pointer, at_address, bits_of, pointers, shift
from bocage.engine.runtime.jit import inner, kernel
from bocage.engine.runtime.threads import ThreadBudget

_FLOAT64, _FLOAT32, _INT64, _INT32, _UINT8 = range(5)
_TYPE_CODES = {
    np.dtype(np.float64): _FLOAT64,
    np.dtype(np.float32): _FLOAT32,
    np.dtype(np.int64): _INT64,
    np.dtype(np.int32): _INT32,
    np.dtype(np.uint8): _UINT8,
    np.dtype(np.bool_): _UINT8,
}
_HASH_BLOCK = 2048
_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_MISSING_BITS = np.uint64(0x7FF8000000000000)


class Cells(NamedTuple):
    """What a kernel needs to read a Matrix: per column, its address, its step in elements and its type."""

    address: NDArray[np.int64]
    step: NDArray[np.int64]
    type_code: NDArray[np.int64]


def _readable(array: NDArray) -> NDArray:
    if array.dtype not in _TYPE_CODES:
        return array.astype(np.float32 if array.dtype.itemsize <= 2 else np.float64)
    if not array.flags.aligned or any(step < 0 or step % array.itemsize for step in array.strides):
        return array.copy()
    return array


class Matrix:
    """Columns of equal length, which this object keeps alive for the kernels that read `cells`."""

    def __init__(self, columns: Sequence[NDArray] | NDArray) -> None:
        """Take one array per column, or a two-dimensional array with one row per column."""
        self.columns: Sequence[NDArray] | NDArray
        if isinstance(columns, np.ndarray):
            self.columns = block = _readable(columns)
            count, self.n_rows = block.shape
            self.cells = Cells(
                np.arange(count, dtype=np.int64) * block.strides[0] + block.ctypes.data,
                np.full(count, block.strides[1] // block.itemsize, np.int64),
                np.full(count, _TYPE_CODES[block.dtype], np.int64),
            )
            return
        self.columns = arrays = [_readable(column) for column in columns]
        self.n_rows = len(arrays[0])
        if any(array.shape != (self.n_rows,) for array in arrays):
            raise ValueError("Columns must be one-dimensional and of equal length.")
        self.cells = Cells(
            np.array([array.ctypes.data for array in arrays], np.int64),
            np.array([array.strides[0] // array.itemsize for array in arrays], np.int64),
            np.array([_TYPE_CODES[array.dtype] for array in arrays], np.int64),
        )

    @property
    def n_columns(self) -> int:
        return len(self.columns)

    def __reduce__(self) -> tuple[type, tuple]:
        return Matrix, (self.columns,)  # Addresses mean nothing in another process.

    def with_column(self, position: int, column: NDArray) -> "Matrix":
        """The same table but for one column, without describing the others again."""
        other, alone = Matrix.__new__(Matrix), Matrix([column])
        if alone.n_rows != self.n_rows:
            raise ValueError("Columns must be of equal length.")
        other.n_rows = self.n_rows
        other.columns = [*self.columns[:position], *alone.columns, *self.columns[position + 1 :]]
        other.cells = Cells(*np.array(self.cells))
        for array, entry in zip(other.cells, alone.cells, strict=True):
            array[position] = entry[0]
        return other

    def take(self, rows: NDArray) -> "Matrix":
        return Matrix([column[rows] for column in self.columns])


@inner
def read_run(cells: Cells, column: int, first: int, count: int, out: Pointer) -> None:
    """Copy `count` successive cells of a column into `out`, as doubles."""
    address, step, type_code = cells.address[column], cells.step[column], cells.type_code[column]
    if type_code == _FLOAT64:
        for row in range(count):
            out[row] = at_address(address, np.float64)[(first + row) * step]
    elif type_code == _FLOAT32:
        for row in range(count):
            out[row] = at_address(address, np.float32)[(first + row) * step]
    elif type_code == _INT64:
        for row in range(count):
            out[row] = at_address(address, np.int64)[(first + row) * step]
    elif type_code == _INT32:
        for row in range(count):
            out[row] = at_address(address, np.int32)[(first + row) * step]
    else:
        for row in range(count):
            out[row] = at_address(address, np.uint8)[(first + row) * step]


@inner
def read_cell(cells: Cells, column: int, row: int) -> float:
    address, position, type_code = cells.address[column], row * cells.step[column], cells.type_code[column]
    if type_code == _FLOAT64:
        return at_address(address, np.float64)[position]
    if type_code == _FLOAT32:
        return np.float64(at_address(address, np.float32)[position])
    if type_code == _INT64:
        return np.float64(at_address(address, np.int64)[position])
    if type_code == _INT32:
        return np.float64(at_address(address, np.int32)[position])
    return np.float64(at_address(address, np.uint8)[position])


@inner
def canonical_bits(value: float) -> np.uint64:
    """Equal bits for equal values: both zeros agree, and so do all NaNs."""
    return bits_of(value + 0.0) if value == value else _MISSING_BITS


@kernel
def _hash_rows(cells: Cells, start: int, stop: int, buffer: NDArray, hashes: NDArray) -> None:
    values = pointers(buffer)
    for first in range(start, stop, _HASH_BLOCK):
        count = min(_HASH_BLOCK, stop - first)
        out = shift(pointers(hashes), first)
        for column in range(len(cells.address)):
            read_run(pointers(cells), column, first, count, values)
            for row in range(count):
                state = out[row] ^ canonical_bits(values[row])
                state = (state ^ (state >> np.uint64(31))) * _MULTIPLIER + np.uint64(1)
                out[row] = state ^ (state >> np.uint64(29))
        for row in range(count):
            out[row] = mix(out[row], np.uint64(0))


def hash_rows(matrix: Matrix, threads: ThreadBudget) -> NDArray[np.uint64]:
    """A 64-bit digest of each row, whatever the columns' dtypes."""
    hashes = np.zeros(matrix.n_rows, np.uint64)
    spans = threads.spans(matrix.n_rows, 200_000 // matrix.n_columns, 10**8 // matrix.n_columns)
    threads.map(lambda span: _hash_rows(matrix.cells, *span, np.empty(_HASH_BLOCK), hashes), spans)
    return hashes
