"""Which column splits a node. Columns take turns, in their own order or in one drawn for the node."""

import numpy as np

from bocage.engine.cart.column_split import CONSTANT, Cut, few_rows_terms, search_column, search_few_rows
from bocage.engine.cart.dense_histograms import clear_sheets, is_constant, suits_sheet, take_sheet
from bocage.engine.cart.small_nodes import WIDTH, score_each_column
from bocage.engine.cart.state import NO_GAIN, ORDERED, TIE, Buffers, GrowthLimits, Links, Node, TrainingArrays
from bocage.engine.columns.ranks import code_at, load_codes
from bocage.engine.nodes import LEAF
from bocage.engine.runtime.draws import below, mix
from bocage.engine.runtime.intrinsics import Pointer, as_int, shift
from bocage.engine.runtime.jit import inlined, inner

#: The merit of a column that has yet to be searched.
_UNKNOWN = -3.0
#: Nothing beats two pure children, and small nodes often have them.
_PURE = 1 - 1e-13
#: Past this many rows, scoring a vector of columns pays only if most of its lanes are in use.
_MOST_ROWS_FOR_ANY = 16


@inner
def draw_column(rules: GrowthLimits, start: int, size: int, turn: int, n_columns: int) -> int:
    """One step of a node's shuffle of the columns: the place whose column is swapped into place `turn`."""
    seed = mix(np.uint64(rules.seed), np.uint64(start << 32 | size))
    return turn + below(n_columns - turn, mix(seed, np.uint64(turn)))


@inner
def first_tied(merits: Pointer, best: float, tolerance: float) -> int:
    winner = 0
    while merits[winner] < max(best - tolerance, 0.0):
        winner += 1
    return winner


@inlined
def choose_split(
    sample: TrainingArrays,
    rules: GrowthLimits,
    node: Node,
    work: Buffers,
    links: Links | None,
    start: int,
    turns: tuple,
) -> tuple[int, Cut]:
    """The winning column, or LEAF, and its cut. The merit of each turn is left in `work.merits`.

    `turns` are the first to take, their end, the number of columns, and whether the merits are known already.
    """
    first, last, n_columns, known = turns
    drawn, tolerance = rules.max_columns < n_columns, TIE * node.impurity
    planned = min(last, rules.max_columns)
    for turn in range(planned if drawn else 0):
        _draw(rules, work, start, node.size, turn, n_columns)
    clear_sheets(work)
    if not known:
        _score_cheaply(sample, node, work, start, first, planned)

    # The leader is replaced only by a clearly better column, which is nearly always the tie rule.
    cut, leader, best, varied = Cut(NO_GAIN, NO_GAIN, NO_GAIN, 0, False), -1, NO_GAIN, False
    turn = first
    while turn < last and (turn < planned or not varied) and best < node.impurity * _PURE:
        if turn >= planned:
            _draw(rules, work, start, node.size, turn, n_columns)
            work.merits[turn] = (
                CONSTANT if is_constant(work, work.tried[turn], start, node.size) else _UNKNOWN
            )
        if work.merits[turn] == _UNKNOWN:
            bar = (cut.best + tolerance if leader >= 0 else NO_GAIN / 2, 0.0)
            found = _search(sample, node, work, links, start, (turn, planned), bar)
            _note(work, turn, found.best, start, node.size)
            if found.best > bar[0]:
                cut, leader = found, turn
        varied |= work.merits[turn] != CONSTANT
        best = max(best, work.merits[turn])
        turn += 1

    column = LEAF
    if best >= 0 and last - first == n_columns:
        winner = first_tied(work.merits, best, tolerance)
        column = work.tried[winner]
        if winner != leader or cut.merit < best - tolerance:
            cut = _search(sample, node, work, links, start, (winner, winner), (NO_GAIN / 2, best - tolerance))
    for undone in range(max(turn, planned) - 1 if drawn else -1, -1, -1):
        other = work.swaps[undone]
        work.tried[undone], work.tried[other] = work.tried[other], work.tried[undone]
    return column, cut


@inlined
def _draw(rules: GrowthLimits, work: Buffers, start: int, size: int, turn: int, n_columns: int) -> None:
    work.swaps[turn] = other = draw_column(rules, start, size, as_int(turn), n_columns)
    work.tried[turn], work.tried[other] = work.tried[other], work.tried[turn]


@inlined
def _note(work: Buffers, turn: int, merit: float, start: int, size: int) -> None:
    work.merits[turn], column = merit, work.tried[turn]
    if merit == CONSTANT:
        work.constant[2 * column], work.constant[2 * column + 1] = start, start + size


@inlined
def _is_plain(sample: TrainingArrays, column: int) -> bool:
    return (sample.split_kind[column] == ORDERED) & (sample.direction[column] == 0)


@inlined
def _score_cheaply(
    sample: TrainingArrays, node: Node, work: Buffers, start: int, first: int, stop: int
) -> None:
    """Set the merits that need no search: of columns known to be constant, and of plain ones on few rows."""
    size, rows, codes, waiting, count = node.size, shift(sample.rows, start), sample.codes, work.waiting, 0
    for turn in range(first, stop):
        constant = is_constant(work, work.tried[turn], start, size)
        work.merits[turn], waiting[count] = CONSTANT if constant else _UNKNOWN, turn
        count += _is_plain(sample, work.tried[turn]) & (not constant)
    # Any column that varies parts two rows.
    if not node.few or size == 2 or (size > _MOST_ROWS_FOR_ANY and 2 * count <= WIDTH):
        return
    pairs, terms = few_rows_terms(node, work)
    for at in range(0, count, WIDTH):
        n_lanes, best = min(WIDTH, count - at), NO_GAIN
        for lane in range(n_lanes):
            column = work.tried[waiting[at + lane]]
            address, width = codes.address[column], codes.width[column]
            for position in range(size):
                work.tile[position * WIDTH + lane] = code_at(address, width, rows[position])
        score_each_column(work.tile, size, work.bins, pairs, node.n_sums, terms, work.gains)
        for lane in range(n_lanes):
            turn, low, high = waiting[at + lane], work.bins[lane], work.bins[WIDTH + lane]
            merit = _UNKNOWN if high == codes.missing[work.tried[turn]] else work.gains[lane]
            _note(work, turn, CONSTANT if low == high else merit, start, size)
            best = max(best, merit)
        if best >= node.impurity * _PURE:
            return


@inlined
def _search(
    sample: TrainingArrays,
    node: Node,
    work: Buffers,
    links: Links | None,
    start: int,
    turns: tuple,
    bar: tuple,
) -> Cut:
    """`turns` are the column's, and the end of those that may be gathered with it."""
    column, rows = work.tried[turns[0]], shift(sample.rows, start)
    if node.few and _is_plain(sample, column):
        low, high = load_codes(sample.codes, column, rows, node.size, work.keys)
        if low == high:
            return Cut(CONSTANT, CONSTANT, CONSTANT, 0, False)
        if high != sample.codes.missing[column]:
            return search_few_rows(node, work, high, bar)
    gathered = links is None and suits_sheet(sample, node, column)
    if gathered:
        take_sheet(sample, node, work, start, turns)
    return search_column(sample, node, work, links, column, rows, bar, True, gathered)
