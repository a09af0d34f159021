"""The best cut of a column with many values, without scoring most of its cuts. The result is exact.

The codes are dropped into a few buckets. Cuts between buckets are scored as usual. Inside a bucket, the
left child's sum can stray from its value at the bucket's edge by no more than the bucket's own rows add
up to, and that bounds the gain. Only the rows of buckets whose bound reaches the best gain so far are
then sorted. Each such bucket is scanned from its own edge, so no gain depends on which others were.
"""

import math

from bocage.engine.cart.criteria import scan_histogram
from bocage.engine.cart.histograms import add_row, assign_bins, fill_histogram
from bocage.engine.cart.state import (
    GINI,
    MOST_BUCKETS,
    MOST_SCREENED_CELLS,
    NO_GAIN,
    SQUARED,
    TIE,
    Buffers,
    Node,
)
from bocage.engine.runtime.intrinsics import Pointer, as_int, least_and_most, shift
from bocage.engine.runtime.jit import inner

_BUCKETS_PER_ROOT = 3.0
_FEWEST_ROWS = 80
_FEWEST_CODES = 1_000
_ROWS_PER_CODE = 6


@inner
def worth_screening(node: Node, n_codes: int, span: int) -> bool:
    """For a column of `n_codes`, of which the node's rows span some. Few codes mean heavy, unbounded ties."""
    if node.criterion == GINI:
        suits = node.size >= 8 * node.stride**2 and node.size * node.stride <= MOST_SCREENED_CELLS
    else:
        suits = node.criterion == SQUARED and node.size >= _FEWEST_ROWS
    return (
        suits and n_codes >= _FEWEST_CODES and span >= 2 * _FEWEST_ROWS and span * _ROWS_PER_CODE >= node.size
    )


@inner
def screen(
    node: Node, buffers: Buffers, low: int, high: int, has_missing: bool, floor: float
) -> tuple[float, int]:
    """Score every cut that could gain `floor`, as `column_split` does. Return the best gain and the bins.

    `buffers.keys` and `buffers.bins` are left holding only the rows that were sorted.
    """
    size, keys, bins = node.size, buffers.keys, buffers.bins
    wanted, step = min(as_int(_BUCKETS_PER_ROOT * math.sqrt(size)), MOST_BUCKETS - 2), 0
    while (high - low) >> step > wanted:
        step += 1
    base = low - ((low - high) & ((1 << step) - 1))  # The greatest code, which may mean missing, is alone.
    last = (high - base) >> step
    for position in range(size):
        bins[position] = (keys[position] - base) >> step
    fill_histogram(node, buffers, last + 1, None, None)
    final = last - 1
    while buffers.histogram[final * node.stride] == 0:
        final -= 1

    best = NO_GAIN
    for held in range(1 + has_missing):
        edges = scan_histogram(
            node, buffers, buffers.histogram, final + 1 - held, last if held else -1, as_int(0), buffers.gains
        )
        best = max(best, edges)
    if node.n_sums == 1:
        for bucket in range(last + 1):  # The gains are borrowed, as `_mark_buckets` says.
            buffers.gains[bucket] = 0.0
        for position in range(size):
            buffers.gains[bins[position]] += abs(buffers.pairs[2 * position + 1])
    if not _mark_buckets(node, buffers, last, has_missing, max(best, floor) - 3 * TIE * node.impurity):
        return best, 0

    n_kept, kept = 0, buffers.order
    for position in range(size):
        kept[n_kept] = position
        n_kept += as_int(buffers.wanted[bins[position]])
    for index in range(n_kept):
        keys[index] = keys[kept[index]]
    low, high = least_and_most(keys, n_kept)
    n_bins = assign_bins(buffers, n_kept, low, high)
    return _scan_buckets(node, buffers, n_kept, n_bins, (base, step, last, final), has_missing), n_bins


@inner
def _mark_buckets(node: Node, buffers: Buffers, last: int, has_missing: bool, aim: float) -> bool:
    """Mark the buckets worth sorting. Leave in `buffers.edges` the sums below each, then the last one's own.

    With one sum, `buffers.gains` holds the total size of each bucket's amounts.
    """
    histogram, edges, stride, total = buffers.histogram, buffers.edges, node.stride, node.weight
    for slot in range(stride):
        edges[slot] = 0.0
    for cell in range(last * stride):
        edges[cell + stride] = edges[cell] + histogram[cell]
    for slot in range(stride):
        edges[(last + 1) * stride + slot] = histogram[last * stride + slot]
    spread, marked = buffers.gains, False
    missing, inverse = shift(histogram, last * stride), 1 / total
    for bucket in range(last):
        own, below, wanted = shift(histogram, bucket * stride), shift(edges, bucket * stride), False
        for held in range(1 + has_missing):
            start = below[0] + held * missing[0]
            squares = reaches = 0.0
            for slot in range(1, node.n_sums + 1):
                share = buffers.totals[slot] * inverse
                middle = below[slot] + held * missing[slot] - start * share + (own[slot] - own[0] * share) / 2
                if node.n_sums == 1:
                    stray = spread[bucket] + own[0] * abs(share)
                else:
                    stray = own[slot] * (1 - share) + (own[0] - own[slot]) * share
                reach = abs(middle) + stray / 2
                squares += reach * reach
                reaches += reach
            stop = start + own[0]
            # Near either end a child's weight has no floor, but its excess is at most `extreme` times it.
            wanted |= (
                squares * total
                >= aim * (min(start * (total - start), stop * (total - stop)) - 1e-9 * total**2)
            ) & (reaches * node.extreme * total >= aim * max(start, total - stop) * (1 - 1e-9))
        buffers.wanted[bucket] = wanted & (own[0] > 0)
        marked |= wanted & (own[0] > 0)
    buffers.wanted[last] = False
    return marked


@inner
def _scan_buckets(
    node: Node, buffers: Buffers, n_kept: int, n_bins: int, grid: tuple, has_missing: bool
) -> float:
    base, step, last, final = grid
    histogram, stride = buffers.histogram, node.stride
    firsts, stops = buffers.ends, shift(buffers.ends, last)  # Borrowed, for each bucket's range of bins.
    for cell in range(n_bins * stride):
        histogram[cell] = 0.0
    for cut in range(n_bins * (1 + has_missing)):
        buffers.gains[cut] = NO_GAIN
    for bucket in range(last):
        firsts[bucket], stops[bucket] = n_bins, 0
    for index in range(n_kept):
        own, bucket = as_int(buffers.bins[index]), (buffers.keys[index] - base) >> step
        add_row(node, buffers, shift(histogram, own * stride), as_int(buffers.order[index]))
        firsts[bucket], stops[bucket] = min(firsts[bucket], own), max(stops[bucket], own + 1)
    best, start = NO_GAIN, shift(histogram, n_bins * stride)
    missing: Pointer = shift(buffers.edges, (last + 1) * stride)
    for bucket in range(last):
        for held in range(1 + has_missing if buffers.wanted[bucket] else 0):
            for slot in range(stride):
                start[slot] = buffers.edges[bucket * stride + slot] + held * missing[slot]
            first = as_int(firsts[bucket])
            n_cuts = stops[bucket] - first - (held == 1 and bucket == final)
            part, gains = shift(histogram, first * stride), shift(buffers.gains, held * n_bins + first)
            best = max(best, scan_histogram(node, buffers, part, n_cuts, n_bins - first, as_int(0), gains))
    return best
