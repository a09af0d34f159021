"""The best split of one column at one node, and the partition of rows that carries it out."""

from typing import NamedTuple

from bocage.engine.cart.categories import search_levels
from bocage.engine.cart.criteria import least_weight, scan_histogram
from bocage.engine.cart.histograms import assign_bins, fill_histogram, order_by_bin
from bocage.engine.cart.screening import screen, worth_screening
from bocage.engine.cart.small_nodes import score_each_key
from bocage.engine.cart.sorted_scan import scan_rows
from bocage.engine.cart.state import (
    CELLS_PER_ROW,
    MANY_LEVELS,
    MISSING_LEFT,
    MISSING_RIGHT,
    NO_GAIN,
    NONE_MISSING,
    ORDERED,
    TIE,
    Buffers,
    Links,
    Node,
    TrainingArrays,
)
from bocage.engine.cart.summary import chance_gain
from bocage.engine.columns.ranks import load_codes
from bocage.engine.runtime.intrinsics import Pointer, as_int, least_and_most, shift
from bocage.engine.runtime.jit import inlined, inner

#: The merit of a column that has a single value at the node.
CONSTANT = -2.0
#: The most cells per row in a histogram that has a bin for every code.
_DIRECT = 2

# What a search starts from: the table; the same, keeping every cut's gain in `buffers.gains`, by bin; a
# `buffers.histogram` with a bin for every code; or `buffers.keys`.
FROM_TABLE, KEEPING_GAINS, FROM_HISTOGRAM, FROM_KEYS = range(4)


class Cut(NamedTuple):
    """A column's best merit and, if that was good enough to look up, the split that reaches it."""

    best: float
    merit: float
    gain: float
    last_left: int  #: The greatest code that goes left. A set of levels is in `buffers.code_left` instead.
    missing_left: bool


class MeritFloors(NamedTuple):
    """How good a split must be for a search to look it up."""

    column: float  #: Nothing is looked up unless the column's best merit exceeds this.
    cut: float  #: The split is then the lowest that is tied with that best, and that reaches this.


#: A floor that every allowed split exceeds.
ANY_MERIT = NO_GAIN / 2


@inner
def search_column(
    table: TrainingArrays,
    node: Node,
    buffers: Buffers,
    links: Links | None,
    column: int,
    rows: Pointer,
    floors: MeritFloors,
    source: int,
) -> Cut:
    """Find a column's best split."""
    size, codes = node.size, table.codes
    kind, direction = table.split_kind[column], table.direction[column]
    plain = source != KEEPING_GAINS and kind == ORDERED and direction == 0
    histogram, n_codes = buffers.histogram, codes.n_codes[column]
    # With few codes for its rows, a column is summed straight from the table, a bin to a code.
    direct = source == FROM_TABLE and links is None and n_codes * node.stride <= _DIRECT * size
    direct = direct and (n_codes <= size if kind != ORDERED else not worth_screening(node, n_codes, n_codes))
    if direct:
        fill_histogram(node, buffers, n_codes, (codes.address[column], codes.width[column]), rows)
    direct |= source == FROM_HISTOGRAM
    if direct:
        low, high = 0, n_codes - 1
        while histogram[low * node.stride] == 0:
            low += 1
        while histogram[high * node.stride] == 0:
            high -= 1
    elif source == FROM_KEYS:
        low, high = least_and_most(buffers.keys, size)
    else:
        low, high = load_codes(codes, column, rows, size, buffers.keys)
    if low == high:
        return Cut(CONSTANT, CONSTANT, CONSTANT, 0, False)
    has_missing = high == codes.missing[column]
    if plain and not direct and worth_screening(node, n_codes, high - low):
        best, n_bins = screen(node, buffers, low, high, has_missing, floors.column)
        n_second = n_bins * has_missing
    else:
        n_bins = high - low + 1 if direct else assign_bins(buffers, size, low, high)
        by_rows = links is not None or (node.n_sums > 2 and n_bins * node.stride > CELLS_PER_ROW * size)
        if not direct and (kind != ORDERED or not by_rows):
            fill_histogram(node, buffers, n_bins, None, None)
        if kind != ORDERED:
            chance = chance_gain(node, buffers) if kind == MANY_LEVELS else 0.0
            merit, gain = search_levels(node, buffers, links, high + 1 if direct else n_bins, chance)
            for code in range(high + 1 if direct and merit > floors.column else 0):
                buffers.code_left[code] = buffers.bin_left[code]
            for position in range(size if not direct and merit > floors.column else 0):
                buffers.code_left[buffers.keys[position]] = buffers.bin_left[buffers.bins[position]]
            return Cut(merit, merit, gain, 0, False)
        bins = shift(histogram, low * node.stride if direct else 0)
        best, n_second = scan_both_ways(node, buffers, links, bins, n_bins, by_rows, has_missing, direction)
    if best <= floors.column:
        return Cut(best, best, best, 0, False)

    cut, missing_left, gain = lowest_cut(node, buffers, n_bins, n_second, best, floors)
    position = 0
    while not direct and buffers.bins[position] != cut:
        position += 1
    return Cut(best, gain, gain, low + cut if direct else as_int(buffers.keys[position]), missing_left)


@inner
def lowest_cut(
    node: Node, buffers: Buffers, n_bins: int, n_second: int, best: float, floors: MeritFloors
) -> tuple:
    """After `scan_both_ways`: the last bin that goes left, whether missing values do, and the gain."""
    gains, second, aim, cut = buffers.gains, shift(buffers.gains, n_bins), _aim(node, best, floors), 0
    while gains[cut] < aim and (cut >= n_second or second[cut] < aim):
        cut += 1
    missing_left = gains[cut] < aim
    return cut, missing_left, second[cut] if missing_left else gains[cut]


@inner
def _aim(node: Node, best: float, floors: MeritFloors) -> float:
    return max(best - TIE * node.impurity, min(floors.cut, best), 0.0)


@inlined
def few_rows_terms(node: Node, buffers: Buffers) -> tuple[Pointer, tuple]:
    """The `pairs` and `node` of `small_nodes`."""
    pairs, mean = (
        (buffers.pairs, buffers.totals[1] / node.weight) if node.n_sums == 1 else (buffers.contrasts, 0.0)
    )
    return pairs, (node.weight, mean, max(least_weight(node), node.min_count))


@inlined
def search_few_rows(node: Node, buffers: Buffers, high: int, floors: MeritFloors) -> Cut:
    """As `search_column`, on `buffers.keys`, which are in order, not all `high`, and none missing."""
    pairs, sums = few_rows_terms(node, buffers)
    best = score_each_key(buffers.keys, node.size, high, pairs, node.n_sums, sums, buffers.gains)
    if best <= floors.column:
        return Cut(best, best, best, 0, False)
    aim, lowest = _aim(node, best, floors), high << 32
    for position in range(node.size):
        lowest = min(
            lowest,
            as_int(buffers.keys[position]) << 32 | position | as_int(buffers.gains[position] < aim) << 62,
        )
    gain = buffers.gains[lowest & 0xFFFFFFFF]
    return Cut(best, gain, gain, lowest >> 32, False)


@inner
def scan_both_ways(
    node: Node,
    buffers: Buffers,
    links: Links | None,
    bins: Pointer,
    n_bins: int,
    by_rows: bool,
    has_missing: bool,
    direction: int,
) -> tuple[float, int]:
    """With missing values on the right, the last cut asks "is missing". A second scan holds them left.

    Return the best gain, and the number of cuts of the second scan, whose gains start at `n_bins`.
    """
    n_cuts, best, ends = n_bins - 1, NO_GAIN, buffers.ends
    if by_rows:
        order_by_bin(buffers.bins, node.size, n_bins, ends, buffers.order)
    n_second = n_cuts - 1 if has_missing else 0
    while n_second and (
        ends[n_second] == ends[n_second - 1] if by_rows else bins[n_second * node.stride] == 0
    ):
        n_second -= 1
    for held in range(1 + (n_second > 0)):
        count, gains = n_second if held else n_cuts, shift(buffers.gains, held * n_bins)
        if by_rows:
            n_held = node.size - ends[n_cuts - 1] if held else 0
            best = max(best, scan_rows(node, buffers, links, count, n_held, direction, gains))
        else:
            best = max(
                best, scan_histogram(node, buffers, bins, count, n_cuts if held else -1, direction, gains)
            )
    return best, n_second


@inner
def partition(
    table: TrainingArrays, buffers: Buffers, column: int, cut: Cut, rows: Pointer, size: int
) -> tuple:
    """Move the left child's rows to the front, stably and without branches.

    Return their number, where missing values went, and the rows on either side of the threshold.
    """
    keys, missing = buffers.keys, table.codes.missing[column]
    right_rows = buffers.bins  # The search is over, so its bins are free to hold row numbers.
    high = load_codes(table.codes, column, rows, size, keys)[1]
    by_level, last_left = table.split_kind[column] != ORDERED, cut.last_left
    n_left, low_row, least_right = 0, as_int(0), as_int(1) << 62
    if by_level:
        for position in range(size):
            rows[n_left] = right_rows[position - n_left] = rows[position]
            n_left += as_int(buffers.code_left[keys[position]])
    else:
        for position in range(size):
            code, row = as_int(keys[position]), as_int(rows[position])
            low_row = max(low_row, row * (code == last_left))
            least_right = min(least_right, (code << 32 | row) | as_int(code <= last_left) << 62)
        also_left = missing if cut.missing_left else -1
        for position in range(size):
            rows[n_left] = right_rows[position - n_left] = rows[position]
            n_left += (keys[position] <= last_left) | (keys[position] == also_left)
    for position in range(size - n_left):
        rows[n_left + position] = right_rows[position]
    side = NONE_MISSING
    if high == missing:
        side = (
            MISSING_LEFT
            if (buffers.code_left[missing] != 0 if by_level else cut.missing_left)
            else MISSING_RIGHT
        )
    high_row = -1 if least_right >> 32 == missing else least_right & 0xFFFFFFFF
    return n_left, side, low_row, high_row
