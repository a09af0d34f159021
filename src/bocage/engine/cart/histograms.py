"""Gathering: from a node's codes in one column to a histogram with a bin for each distinct value.

No sorted order is kept between nodes. Bins are found afresh, by whichever of three ways is cheapest:

    codes close together    the bin is the code, less the least
    few rows                the bin is the number of smaller codes (equal codes leave empty bins)
    otherwise               the bin is the number of smaller distinct codes, counted in a bitmap

The first and the last bin always hold rows.
"""

import numpy as np

from bocage.engine.cart.state import MOST_COPIES, POISSON, SMALL_HISTOGRAM, Buffers, Node
from bocage.engine.columns.ranks import code_at
from bocage.engine.runtime.intrinsics import (
    Pointer,
    add_pair,
    as_int,
    count_smaller,
    least_and_most,
    popcount,
    shift,
)
from bocage.engine.runtime.jit import inner

_ONE = np.uint64(1)


@inner
def assign_bins(buffers: Buffers, size: int, low: int, high: int) -> int:
    """Turn `buffers.keys`, between `low` and `high`, into `buffers.bins`. Return the number of bins."""
    keys, bins = buffers.keys, buffers.bins
    if high - low <= size + size // 2:
        for position in range(size):
            bins[position] = keys[position] - low
        return high - low + 1
    n_words = ((high - low) >> 6) + 1
    if size * size <= 64 * size + 16 * n_words:
        count_smaller(keys, size, bins)
        return least_and_most(bins, size)[1] + 1
    bitmap, before = buffers.bitmap, buffers.ends  # Borrowed, for the number of codes before each word.
    for word in range(n_words):
        bitmap[word] = 0
    for position in range(size):
        key = keys[position] - low
        bitmap[key >> 6] |= _ONE << np.uint64(key & 63)
    n_bins = 0
    for word in range(n_words):
        before[word] = n_bins
        n_bins += popcount(bitmap[word])
    for position in range(size):
        key = keys[position] - low
        bins[position] = before[key >> 6] + popcount(
            bitmap[key >> 6] & ((_ONE << np.uint64(key & 63)) - _ONE)
        )
    return n_bins


@inner
def _bin_of(buffers: Buffers, codes: tuple | None, rows: Pointer, position: int) -> int:
    if codes is None:
        return as_int(buffers.bins[position])
    return code_at(codes[0], codes[1], rows[position])


@inner
def fill_histogram(node: Node, buffers: Buffers, n_bins: int, codes: tuple | None, rows: Pointer) -> None:
    """Sum the node's rows by `buffers.bins` or, given the address and width of a column's codes, by those."""
    histogram, pairs, stride, size = buffers.histogram, buffers.pairs, node.stride, node.size
    # Successive rows often share a bin, and each addition would wait for the one before. So they take
    # turns among copies of the histogram, a power of two apart.
    cells, pitch = n_bins * stride, 4
    while pitch < cells:
        pitch *= 2
    span = pitch
    while span < MOST_COPIES * pitch and 2 * span <= min(size // 2, SMALL_HISTOGRAM):
        span *= 2
    for cell in range(cells if span == pitch else span):
        histogram[cell] = 0.0
    copy, by_class = 0, node.n_sums > 1 and not node.count_at and size > 2 * n_bins
    if stride == 2:
        for position in range(size):
            add_pair(histogram, 2 * _bin_of(buffers, codes, rows, position) + copy, pairs, 2 * position)
            copy = (copy + pitch) & (span - 1)
    elif by_class:
        for position in range(size):
            histogram[_bin_of(buffers, codes, rows, position) * stride + copy + buffers.slots[position]] += (
                pairs[2 * position]
            )
            copy = (copy + pitch) & (span - 1)
    else:
        for position in range(size):
            add_row(
                node,
                buffers,
                shift(histogram, _bin_of(buffers, codes, rows, position) * stride + copy),
                position,
            )
            copy = (copy + pitch) & (span - 1)
    while span > pitch:
        span //= 2
        for cell in range(span):
            histogram[cell] += histogram[span + cell]
    if by_class:
        weigh_bins(histogram, n_bins, stride)


@inner
def weigh_bins(histogram: Pointer, n_bins: int, stride: int) -> None:
    """Set each bin's weight to the sum of its classes'."""
    for index in range(n_bins):
        sums, weight = shift(histogram, index * stride), 0.0
        for slot in range(1, stride):
            weight += sums[slot]
        sums[0] = weight


@inner
def add_row(node: Node, buffers: Buffers, sums: Pointer, position: int) -> None:
    sums[0] += buffers.pairs[2 * position]
    sums[buffers.slots[position] if node.n_sums > 1 else 1] += buffers.pairs[2 * position + 1]
    if node.count_at:
        sums[node.count_at] += 1.0 + (node.merged[0] if position == 0 else 0.0)
    if node.criterion == POISSON:
        sums[node.stride - 1] += (buffers.pairs[2 * position + 1] > 0) + (
            node.merged[1] if position == 0 else 0.0
        )


@inner
def order_by_bin(bins: Pointer, size: int, n_bins: int, ends: Pointer, order: Pointer) -> None:
    """List the rows bin by bin, stably, and set `ends` to where each bin's rows stop."""
    for index in range(n_bins):
        ends[index] = 0
    for position in range(size):
        ends[bins[position]] += 1
    start = 0
    for index in range(n_bins):
        count = ends[index]
        ends[index] = start
        start += count
    for position in range(size):
        order[ends[bins[position]]] = position
        ends[bins[position]] += 1
