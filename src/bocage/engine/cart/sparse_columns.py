"""Searching a column in which most rows have one code, such as zero or missing, through the others alone.

No split parts rows that have the same code, so they can be merged into one heavy row, or into one for each
class. Their sums are the node's less those of the other rows, which `Codes.marks` points out 64 at a time.
The ordinary search then runs on the short node that is left.
"""

import numpy as np

from bocage.engine.cart.state import MANY_LEVELS, POISSON, Buffers, Node, TrainingArrays
from bocage.engine.columns.ranks import NO_CODE, code_at, most_unusual
from bocage.engine.runtime.intrinsics import (
    FLAGS,
    Pointer,
    as_int,
    at_address,
    flag_bits,
    lowest_bit,
    popcount,
    shift,
)
from bocage.engine.runtime.jit import inlined, inner

_FEWEST_ROWS = 32
#: A difference of weights would lose its digits if the merged rows weighed next to nothing.
_MOST_UNUSUAL_WEIGHT = 0.9
#: What is left of a class's weight, below this share, is a rounding error.
_ROUNDING = 1e-13


@inlined
def suits_merging(table: TrainingArrays, node: Node, column: int) -> bool:
    # The charge on many levels, and a sweep of many classes under a least leaf size, count the rows.
    counts_rows = (table.split_kind[column] == MANY_LEVELS) | ((node.n_sums > 2) & (node.min_count > 1))
    return (table.codes.usual[column] != NO_CODE) & (node.size >= _FEWEST_ROWS) & (not counts_rows)


@inlined
def forget_marks(buffers: Buffers) -> None:
    buffers.marks_address[0] = 0


@inlined
def short_node(node: Node, buffers: Buffers, size: int) -> tuple[Node, Buffers]:
    """The node and the buffers that `merge_usual_rows` has made."""
    merged = (buffers.spare[0], buffers.spare[1])
    return Node(size, merged, *node[2:]), Buffers(buffers.short_pairs, buffers.short_slots, *buffers[2:])


@inner
def merge_usual_rows(table: TrainingArrays, node: Node, buffers: Buffers, column: int, rows: Pointer) -> int:
    """Fill `buffers.keys`, `short_pairs` and `short_slots`, and return their rows; or 0 if it would not pay.

    The first row is a merged one. `buffers.spare` is left with its `Node.merged`.
    """
    codes, keys, pairs, slots = table.codes, buffers.keys, buffers.short_pairs, buffers.short_slots
    _gather_marks(buffers, codes.marks[column], rows, node.size)
    n_unusual = 0
    for first in range(0, node.size, FLAGS):
        n_unusual += popcount(flag_bits(shift(buffers.marks, first), codes.mark[column]))
    if n_unusual > most_unusual(codes.width[column]) * node.size:
        return 0
    if n_unusual == 0:
        keys[0] = codes.usual[column]
        return 1

    rest, size = buffers.running, 1
    weight = amount = positives = 0.0
    address, width, mark = codes.address[column], codes.width[column], codes.mark[column]
    for first in range(0, node.size, FLAGS):
        bits = flag_bits(shift(buffers.marks, first), mark)
        while bits:
            position = first + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            own_weight, own_amount = buffers.pairs[2 * position], buffers.pairs[2 * position + 1]
            keys[size], slots[size] = code_at(address, width, rows[position]), buffers.slots[position]
            pairs[2 * size], pairs[2 * size + 1] = own_weight, own_amount
            weight, amount, positives = weight + own_weight, amount + own_amount, positives + (own_amount > 0)
            size += 1
    if weight > _MOST_UNUSUAL_WEIGHT * node.weight:
        return 0

    if node.n_sums == 1:
        keys[0], pairs[0], pairs[1] = codes.usual[column], node.weight - weight, buffers.totals[1] - amount
    else:
        for slot in range(1, node.n_sums + 1):
            rest[slot] = buffers.totals[slot]
        for position in range(1, size):
            rest[slots[position]] -= pairs[2 * position]
        position, size = 0, size - 1
        for slot in range(1, node.n_sums + 1):
            if rest[slot] > _ROUNDING * buffers.totals[slot]:
                keys[position], slots[position] = codes.usual[column], slot
                pairs[2 * position] = pairs[2 * position + 1] = rest[slot]
                position = size = size + 1
    buffers.spare[0], buffers.spare[1] = node.size - size, 0.0
    if node.criterion == POISSON:
        buffers.spare[1] = buffers.totals[node.stride - 1] - positives - (pairs[1] > 0)
    return size


@inlined
def _gather_marks(buffers: Buffers, address: int, rows: Pointer, size: int) -> None:
    """Up to eight columns share a byte, so the next ones find theirs gathered already."""
    if buffers.marks_address[0] == address:
        return
    buffers.marks_address[0], marks = address, at_address(address, np.uint8)
    for position in range(size):
        buffers.marks[position] = marks[as_int(rows[position])]
    for position in range(size, size + FLAGS):
        buffers.marks[position] = 0
