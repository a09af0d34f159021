"""Gathering four columns of few values in one pass over a node's rows.

Each column gets a *dense* histogram, with a bin for every code, which waits in its lane for its turn.
Even and odd rows add to two copies of it, whichever columns share the pass, so no sum depends on the others.
"""

import numpy as np

from bocage.engine.cart.histograms import weigh_bins
from bocage.engine.cart.state import DENSE_SIZE, N_DENSE, POISSON, Buffers, Node, TrainingArrays
from bocage.engine.columns.ranks import NO_CODE
from bocage.engine.runtime.intrinsics import Pointer, add_pair, as_int, at_address, shift
from bocage.engine.runtime.jit import inner

NO_COLUMN = -1
_FEWEST_ROWS = 41
_ODD = N_DENSE * DENSE_SIZE


@inner
def is_constant(buffers: Buffers, column: int, start: int, size: int) -> bool:
    """Whether a column is known to have one value over a range of rows."""
    return (buffers.constant[2 * column] <= start) & (start + size <= buffers.constant[2 * column + 1])


@inner
def suits_dense(table: TrainingArrays, node: Node, column: int) -> bool:
    cells = table.codes.n_codes[column] * node.stride
    plain = node.count_at == 0 and node.criterion != POISSON and node.size >= _FEWEST_ROWS
    narrow = table.codes.width[column] == 1 and table.codes.usual[column] == NO_CODE
    return plain and narrow and cells <= min(2 * node.size, DENSE_SIZE)


@inner
def clear_dense(buffers: Buffers) -> None:
    for lane in range(N_DENSE):
        buffers.dense_columns[lane] = NO_COLUMN


@inner
def take_dense(
    table: TrainingArrays, node: Node, buffers: Buffers, start: int, first: int, stop: int
) -> None:
    """Put the histogram of turn `first` in `buffers.histogram`. Any pass takes in turns up to `stop`."""
    column, lane = buffers.tried[first], 0
    while lane < N_DENSE and buffers.dense_columns[lane] != column:
        lane += 1
    if lane == N_DENSE:
        lane = 0
        _choose_columns(table, node, buffers, start, first, stop)
        _fill_dense(table, node, buffers, shift(table.rows, start))
    even, n_codes = shift(buffers.dense, lane * DENSE_SIZE), table.codes.n_codes[column]
    for cell in range(n_codes * node.stride):
        buffers.histogram[cell] = even[cell] + even[_ODD + cell]
    if node.n_sums > 1:
        weigh_bins(buffers.histogram, n_codes, node.stride)


@inner
def _choose_columns(
    table: TrainingArrays, node: Node, buffers: Buffers, start: int, first: int, stop: int
) -> None:
    """Spare lanes repeat the first column."""
    for lane in range(N_DENSE):
        buffers.dense_columns[lane] = buffers.tried[first]
    count, turn = 1, first + 1
    while count < N_DENSE and turn < stop:
        column = buffers.tried[turn]
        if suits_dense(table, node, column) and not is_constant(buffers, column, start, node.size):
            buffers.dense_columns[count] = column
            count += 1
        turn += 1


@inner
def _codes_of(table: TrainingArrays, column: int) -> Pointer:
    return at_address(table.codes.address[column], np.uint8)


@inner
def _fill_dense(table: TrainingArrays, node: Node, buffers: Buffers, rows: Pointer) -> None:
    columns, stride, pairs = buffers.dense_columns, node.stride, buffers.pairs
    for lane in range(N_DENSE):
        even = shift(buffers.dense, lane * DENSE_SIZE)
        for cell in range(table.codes.n_codes[columns[lane]] * stride):
            even[cell] = even[_ODD + cell] = 0.0
    first, second = _codes_of(table, columns[0]), _codes_of(table, columns[1])
    third, fourth = _codes_of(table, columns[2]), _codes_of(table, columns[3])
    for position in range(node.size if stride == 2 else 0):
        row, sums = rows[position], shift(buffers.dense, _ODD * (position & 1))
        cells = (
            2 * as_int(first[row]),
            2 * as_int(second[row]),
            2 * as_int(third[row]),
            2 * as_int(fourth[row]),
        )
        add_pair(sums, cells[0], pairs, 2 * position)
        add_pair(sums, cells[1] + DENSE_SIZE, pairs, 2 * position)
        add_pair(sums, cells[2] + 2 * DENSE_SIZE, pairs, 2 * position)
        add_pair(sums, cells[3] + 3 * DENSE_SIZE, pairs, 2 * position)
    for position in range(0 if stride == 2 else node.size):
        row, weight = rows[position], pairs[2 * position]
        sums = shift(buffers.dense, _ODD * (position & 1) + as_int(buffers.slots[position]))
        sums[stride * as_int(first[row])] += weight
        sums[stride * as_int(second[row]) + DENSE_SIZE] += weight
        sums[stride * as_int(third[row]) + 2 * DENSE_SIZE] += weight
        sums[stride * as_int(fourth[row]) + 3 * DENSE_SIZE] += weight
