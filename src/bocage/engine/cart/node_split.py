"""Which column splits a node. Columns take turns, in their own order or in one drawn for the node."""

from typing import NamedTuple

import numpy as np

from bocage.engine.cart.column_split import (
    ANY_MERIT,
    CONSTANT,
    FROM_HISTOGRAM,
    FROM_KEYS,
    FROM_TABLE,
    Cut,
    MeritFloors,
    search_column,
    search_few_rows,
)
from bocage.engine.cart.column_tiles import PURE, UNKNOWN, note_merit, score_tiles
from bocage.engine.cart.dense_histograms import clear_dense, is_constant, suits_dense, take_dense
from bocage.engine.cart.sparse_columns import forget_marks, merge_usual_rows, short_node, suits_merging
from bocage.engine.cart.state import (
    NO_GAIN,
    ORDERED,
    TIE,
    WIDTH,
    Buffers,
    GrowthLimits,
    Links,
    Node,
    TrainingArrays,
)
from bocage.engine.columns.ranks import load_codes
from bocage.engine.nodes import LEAF
from bocage.engine.runtime.draws import below, mix
from bocage.engine.runtime.intrinsics import Pointer, as_int, shift
from bocage.engine.runtime.jit import inlined, inner

#: Past this many rows, scoring a vector of columns pays only if most of its lanes are in use.
_MOST_ROWS_FOR_ANY = 16


class Turns(NamedTuple):
    """The turns that one call takes, of the `n_columns` that there are."""

    first: int
    stop: int
    n_columns: int
    scored: bool  #: Their merits are in `buffers.merits` already.


@inner
def draw_column(limits: GrowthLimits, start: int, size: int, turn: int, n_columns: int) -> int:
    """One step of a node's shuffle of the columns: the place whose column is swapped into place `turn`."""
    seed = mix(np.uint64(limits.seed), np.uint64(start << 32 | size))
    return turn + below(n_columns - turn, mix(seed, np.uint64(turn)))


@inner
def first_tied(merits: Pointer, best: float, tolerance: float) -> int:
    winner = 0
    while merits[winner] < max(best - tolerance, 0.0):
        winner += 1
    return winner


@inlined
def choose_split(
    table: TrainingArrays,
    limits: GrowthLimits,
    node: Node,
    buffers: Buffers,
    links: Links | None,
    start: int,
    turns: Turns,
) -> tuple[int, Cut]:
    """The winning column, or LEAF, and its cut. The merit of each turn is left in `buffers.merits`."""
    first, last, n_columns, scored = turns
    drawn, tolerance = limits.max_columns < n_columns, TIE * node.impurity
    planned = min(last, limits.max_columns)
    for turn in range(planned if drawn else 0):
        _draw(limits, buffers, start, node.size, turn, n_columns)
    clear_dense(buffers)
    forget_marks(buffers)
    if not scored:
        _score_cheaply(table, node, buffers, start, first, planned, planned - first == n_columns)

    # The leader is replaced only by a clearly better column, which is nearly always the tie rule.
    cut, leader, best, varied = Cut(NO_GAIN, NO_GAIN, NO_GAIN, 0, False), -1, NO_GAIN, False
    turn = first
    while turn < last and (turn < planned or not varied) and best < node.impurity * PURE:
        if turn >= planned:
            _draw(limits, buffers, start, node.size, turn, n_columns)
            buffers.merits[turn] = (
                CONSTANT if is_constant(buffers, buffers.tried[turn], start, node.size) else UNKNOWN
            )
        if buffers.merits[turn] == UNKNOWN:
            floors = MeritFloors(cut.best + tolerance if leader >= 0 else ANY_MERIT, 0.0)
            found = _search(table, node, buffers, links, start, turn, planned, floors)
            note_merit(buffers, turn, found.best, start, node.size)
            if found.best > floors.column:
                cut, leader = found, turn
        varied |= buffers.merits[turn] != CONSTANT
        best = max(best, buffers.merits[turn])
        turn += 1

    column = LEAF
    if best >= 0 and last - first == n_columns:
        winner = first_tied(buffers.merits, best, tolerance)
        column = buffers.tried[winner]
        if winner != leader or cut.merit < best - tolerance:
            floors = MeritFloors(ANY_MERIT, best - tolerance)
            cut = _search(table, node, buffers, links, start, winner, winner, floors)
    for undone in range(max(turn, planned) - 1 if drawn else -1, -1, -1):
        other = buffers.swaps[undone]
        buffers.tried[undone], buffers.tried[other] = buffers.tried[other], buffers.tried[undone]
    return column, cut


@inlined
def _draw(limits: GrowthLimits, buffers: Buffers, start: int, size: int, turn: int, n_columns: int) -> None:
    buffers.swaps[turn] = other = draw_column(limits, start, size, as_int(turn), n_columns)
    buffers.tried[turn], buffers.tried[other] = buffers.tried[other], buffers.tried[turn]


@inlined
def _is_plain(table: TrainingArrays, column: int) -> bool:
    return (table.split_kind[column] == ORDERED) & (table.direction[column] == 0)


@inlined
def _score_cheaply(
    table: TrainingArrays, node: Node, buffers: Buffers, start: int, first: int, stop: int, lasts: bool
) -> None:
    """Set the merits that need no search: of columns known to be constant, and of plain ones on few rows."""
    size, waiting, count = node.size, buffers.waiting, 0
    for turn in range(first, stop):
        constant = is_constant(buffers, buffers.tried[turn], start, size)
        buffers.merits[turn], waiting[count] = CONSTANT if constant else UNKNOWN, turn
        count += _is_plain(table, buffers.tried[turn]) & (not constant)
    # Any column that varies parts two rows.
    if not node.few or size == 2 or (size > _MOST_ROWS_FOR_ANY and 2 * count <= WIDTH):
        return
    score_tiles(table, node, buffers, start, count, lasts)


@inlined
def _search(
    table: TrainingArrays,
    node: Node,
    buffers: Buffers,
    links: Links | None,
    start: int,
    turn: int,
    stop: int,
    floors: MeritFloors,
) -> Cut:
    """Search the column whose turn it is. Those of the turns before `stop` may be gathered with it."""
    column, rows = buffers.tried[turn], shift(table.rows, start)
    if node.few and _is_plain(table, column):
        low, high = load_codes(table.codes, column, rows, node.size, buffers.keys)
        if low == high:
            return Cut(CONSTANT, CONSTANT, CONSTANT, 0, False)
        if high != table.codes.missing[column]:
            return search_few_rows(node, buffers, high, floors)
    source = FROM_TABLE
    if links is None and suits_merging(table, node, column):
        size = merge_usual_rows(table, node, buffers, column, rows)
        if size:
            source, (node, buffers) = FROM_KEYS, short_node(node, buffers, size)
    elif links is None and suits_dense(table, node, column):
        source = FROM_HISTOGRAM
        take_dense(table, node, buffers, start, turn, stop)
    return search_column(table, node, buffers, links, column, rows, floors, as_int(source))
