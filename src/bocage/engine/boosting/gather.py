"""From rows to histograms.

Rows are added to the *lanes* of a group, which hold a cell per code. A node's *histogram* is made from
those. For each column it holds running sums over the bins, missing last: first the gradients, then the
packed hessians and rows. Running sums add and subtract as plain ones do, and are what a scan needs.
"""

from bocage.engine.boosting.bundles import ALONE, N_LANES, BinnedTable
from bocage.engine.boosting.intrinsics import accumulate, add_cell, add_word, padded, round_cell
from bocage.engine.boosting.state import AHEAD, LANE_PITCH
from bocage.engine.runtime.intrinsics import Pointer, as_int, prefetch, shift
from bocage.engine.runtime.jit import inner

GROUP_SIZE = N_LANES * LANE_PITCH


@inner
def fill_cells(
    gradients: Pointer, rows: Pointer, count: int, scales: tuple[float, float], count_bits: int, out: Pointer
) -> None:
    """Round the gradients of some rows to integers."""
    for position in range(count):
        prefetch(gradients, 2 * as_int(rows[position + AHEAD]))
        round_cell(gradients, 2 * as_int(rows[position]), scales, count_bits, out, 2 * position)


@inner
def clear_lanes(table: BinnedTable, group: int, lanes: Pointer) -> None:
    for lane in range(table.width[group]):
        for index in range(2 * padded(table.n_codes[group * N_LANES + lane])):
            lanes[lane * LANE_PITCH + index] = 0


@inner
def add_rows(
    table: BinnedTable, group: int, rows: Pointer, count: int, cells: Pointer, lanes: Pointer
) -> None:
    words, width = shift(table.words, group * table.n_rows), table.width[group]
    for position in range(count):
        prefetch(words, as_int(rows[position + AHEAD]))
        add_word(lanes, as_int(LANE_PITCH), words[rows[position]], width, cells, 2 * position)


@inner
def add_lanes(table: BinnedTable, group: int, others: Pointer, lanes: Pointer) -> None:
    for lane in range(table.width[group]):
        for index in range(2 * table.n_codes[group * N_LANES + lane]):
            lanes[lane * LANE_PITCH + index] += others[lane * LANE_PITCH + index]


@inner
def write_column(
    table: BinnedTable, group: int, column: int, lanes: Pointer, scratch: Pointer, out: Pointer
) -> None:
    """Write a column's part of a histogram."""
    size, cells = padded(table.n_bins[column] + 1), shift(lanes, table.lane[column] * LANE_PITCH)
    if table.first_code[column] != ALONE:
        bin_of_code = shift(table.bin_of_code, table.first_code[column])
        for index in range(2 * size):
            scratch[index] = 0
        for code in range(table.n_codes[group * N_LANES + table.lane[column]]):
            add_cell(scratch, 2 * as_int(bin_of_code[code]), cells, 2 * code)
        cells = scratch
    accumulate(cells, size, out)
