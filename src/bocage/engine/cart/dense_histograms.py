"""Gathering four columns of few values in one pass over a node's rows.

Each column gets a *sheet*: a histogram with a bin for every code, where it waits for its turn. Even and odd
rows add to two copies of it, whichever columns share the pass, so a sum never depends on that company.
"""

import numpy as np

from bocage.engine.cart.histograms import weigh_bins
from bocage.engine.cart.state import N_SHEETS, POISSON, SHEET_SIZE, Buffers, Node, TrainingArrays
from bocage.engine.runtime.intrinsics import Pointer, add_pair, as_int, at_address, shift
from bocage.engine.runtime.jit import inner

NO_COLUMN = -1
_FEWEST_ROWS = 41
_ODD = N_SHEETS * SHEET_SIZE


@inner
def is_constant(work: Buffers, column: int, start: int, size: int) -> bool:
    """Whether a column is known to have one value over a range of rows."""
    return (work.constant[2 * column] <= start) & (start + size <= work.constant[2 * column + 1])


@inner
def suits_sheet(sample: TrainingArrays, node: Node, column: int) -> bool:
    cells = sample.codes.n_codes[column] * node.stride
    plain = node.count_at == 0 and node.criterion != POISSON and node.size >= _FEWEST_ROWS
    return plain and sample.codes.width[column] == 1 and cells <= min(2 * node.size, SHEET_SIZE)


@inner
def clear_sheets(work: Buffers) -> None:
    for sheet in range(N_SHEETS):
        work.sheet_columns[sheet] = NO_COLUMN


@inner
def take_sheet(sample: TrainingArrays, node: Node, work: Buffers, start: int, turns: tuple) -> None:
    """Put the histogram of the first of some turns in `work.histogram`. Any pass takes in the next ones."""
    column, sheet = work.tried[turns[0]], 0
    while sheet < N_SHEETS and work.sheet_columns[sheet] != column:
        sheet += 1
    if sheet == N_SHEETS:
        sheet = 0
        _choose_company(sample, node, work, start, turns)
        _fill_sheets(sample, node, work, shift(sample.rows, start))
    even, n_codes = shift(work.sheets, sheet * SHEET_SIZE), sample.codes.n_codes[column]
    for cell in range(n_codes * node.stride):
        work.histogram[cell] = even[cell] + even[_ODD + cell]
    if node.n_sums > 1:
        weigh_bins(work.histogram, n_codes, node.stride)


@inner
def _choose_company(sample: TrainingArrays, node: Node, work: Buffers, start: int, turns: tuple) -> None:
    """Spare sheets repeat the first column."""
    for sheet in range(N_SHEETS):
        work.sheet_columns[sheet] = work.tried[turns[0]]
    count, turn = 1, turns[0] + 1
    while count < N_SHEETS and turn < turns[1]:
        column = work.tried[turn]
        if suits_sheet(sample, node, column) and not is_constant(work, column, start, node.size):
            work.sheet_columns[count] = column
            count += 1
        turn += 1


@inner
def _codes_of(sample: TrainingArrays, column: int) -> Pointer:
    return at_address(sample.codes.address[column], np.uint8)


@inner
def _fill_sheets(sample: TrainingArrays, node: Node, work: Buffers, rows: Pointer) -> None:
    columns, stride, pairs = work.sheet_columns, node.stride, work.pairs
    for sheet in range(N_SHEETS):
        even = shift(work.sheets, sheet * SHEET_SIZE)
        for cell in range(sample.codes.n_codes[columns[sheet]] * stride):
            even[cell] = even[_ODD + cell] = 0.0
    first, second = _codes_of(sample, columns[0]), _codes_of(sample, columns[1])
    third, fourth = _codes_of(sample, columns[2]), _codes_of(sample, columns[3])
    for position in range(node.size if stride == 2 else 0):
        row, sums = rows[position], shift(work.sheets, _ODD * (position & 1))
        cells = (
            2 * as_int(first[row]),
            2 * as_int(second[row]),
            2 * as_int(third[row]),
            2 * as_int(fourth[row]),
        )
        add_pair(sums, cells[0], pairs, 2 * position)
        add_pair(sums, cells[1] + SHEET_SIZE, pairs, 2 * position)
        add_pair(sums, cells[2] + 2 * SHEET_SIZE, pairs, 2 * position)
        add_pair(sums, cells[3] + 3 * SHEET_SIZE, pairs, 2 * position)
    for position in range(0 if stride == 2 else node.size):
        row, weight = rows[position], pairs[2 * position]
        sums = shift(work.sheets, _ODD * (position & 1) + as_int(work.slots[position]))
        sums[stride * as_int(first[row])] += weight
        sums[stride * as_int(second[row]) + SHEET_SIZE] += weight
        sums[stride * as_int(third[row]) + 2 * SHEET_SIZE] += weight
        sums[stride * as_int(fourth[row]) + 3 * SHEET_SIZE] += weight
