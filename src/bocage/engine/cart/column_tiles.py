"""Scoring the plain columns of a node of few rows, a vector of columns at a time.

A *tile* holds the codes of `WIDTH` columns, row by row. Gathering them costs as much as scoring them, so a
node's descendants go on reading its tiles, until so many columns are constant that fewer tiles would do.
"""

from bocage.engine.cart.column_split import CONSTANT, few_rows_terms
from bocage.engine.cart.small_nodes import score_each_column
from bocage.engine.cart.state import FEW_ROWS, NO_GAIN, WIDTH, Buffers, Node, TrainingArrays
from bocage.engine.columns.ranks import code_at
from bocage.engine.runtime.intrinsics import Pointer, shift
from bocage.engine.runtime.jit import inlined

#: The merit of a column that has yet to be searched.
UNKNOWN = -3.0
#: Nothing beats two pure children, and small nodes often have them.
PURE = 1 - 1e-13

# The entries of `Buffers.tiling`: the range of rows that the tiles serve, its size, the number of turns that
# they are for, and how many of those have been gathered.
_START, _STOP, _SIZE, _N_TURNS, _N_GATHERED = range(5)


@inlined
def note_merit(buffers: Buffers, turn: int, merit: float, start: int, size: int) -> None:
    buffers.merits[turn], column = merit, buffers.tried[turn]
    if merit == CONSTANT:
        buffers.constant[2 * column], buffers.constant[2 * column + 1] = start, start + size


@inlined
def score_tiles(
    table: TrainingArrays, node: Node, buffers: Buffers, start: int, n_waiting: int, lasts: bool
) -> None:
    """Set the merits of the turns in `buffers.waiting`. With `lasts`, descendants have the same turns."""
    size, rows, tiling = node.size, shift(table.rows, start), buffers.tiling
    inside = lasts & (tiling[_START] <= start) & (start + size <= tiling[_STOP])
    if not inside or (n_waiting - 1) // WIDTH < (tiling[_N_TURNS] - 1) // WIDTH:
        tiling[_START], tiling[_STOP], tiling[_SIZE] = start, (start + size) * lasts, size
        tiling[_N_TURNS], tiling[_N_GATHERED] = n_waiting, 0
        for index in range(n_waiting):
            buffers.tiled_turns[index] = buffers.waiting[index]
        for position in range(size):
            buffers.tiled_rows[position], buffers.tile_places[rows[position]] = rows[position], position
    places = buffers.order  # No order is needed here, so it holds where each row is in a tile.
    for position in range(size):
        places[position] = buffers.tile_places[rows[position]] * WIDTH

    pairs, terms = few_rows_terms(node, buffers)
    extremes = buffers.bins  # Nor are bins, so they hold each column's least and greatest code.
    for first in range(0, tiling[_N_TURNS], WIDTH):
        tile, turns = shift(buffers.tiles, first * FEW_ROWS), shift(buffers.tiled_turns, first)
        n_lanes, best = min(WIDTH, tiling[_N_TURNS] - first), NO_GAIN
        if first >= tiling[_N_GATHERED]:
            _gather(table, buffers, turns, n_lanes, tile)
            tiling[_N_GATHERED] = first + WIDTH
        score_each_column(tile, places, size, extremes, pairs, node.n_sums, terms, buffers.gains)
        for lane in range(n_lanes):
            low, high, missing = extremes[lane], extremes[WIDTH + lane], table.codes.missing
            merit = UNKNOWN if high == missing[buffers.tried[turns[lane]]] else buffers.gains[lane]
            note_merit(buffers, turns[lane], CONSTANT if low == high else merit, start, size)
            best = max(best, merit)
        if best >= node.impurity * PURE:
            return


@inlined
def _gather(table: TrainingArrays, buffers: Buffers, turns: Pointer, n_lanes: int, tile: Pointer) -> None:
    size = buffers.tiling[_SIZE]
    for lane in range(n_lanes):
        column = buffers.tried[turns[lane]]
        address, width = table.codes.address[column], table.codes.width[column]
        for position in range(size):
            tile[position * WIDTH + lane] = code_at(address, width, buffers.tiled_rows[position])
