"""Sending a shard's rows down the tree. Each node's rows stay together, in rising order."""

import numpy as np

from bocage.engine.boosting.state import AHEAD, BLOCK, BoostingLimits, Shards, TargetArrays
from bocage.engine.runtime.draws import mix
from bocage.engine.runtime.intrinsics import Pointer, as_int, prefetch, shift
from bocage.engine.runtime.jit import inner


@inner
def bounds_of(shards: Shards, shard: int, node: int) -> Pointer:
    """The start and stop of a node's teaching rows, then those of its riding rows."""
    return shift(shards.bounds, 4 * (shard * shards.max_nodes + node))


@inner
def is_drawn(seed: int, round_number: int, row: int, share: float) -> bool:
    """Whether a round learns from a row: the same answer on any thread or machine."""
    draw = mix(mix(np.uint64(seed), np.uint64(2 * round_number)), np.uint64(row))
    return as_int(draw >> np.uint64(11)) < share * 2.0**53


@inner
def deal_rows(
    shards: Shards, shard: int, outcome: TargetArrays, limits: BoostingLimits, n_rows: int, round_number: int
) -> None:
    """Put a shard's rows at the root. Shards take blocks in turn, so a sorted table loads them evenly."""
    start = shards.start[shard]
    teaching, riding = shift(shards.rows, start), shift(shards.spare, start)
    n_teaching = n_riding = 0
    for first in range(shard * BLOCK, n_rows, shards.n_shards * BLOCK):
        count = min(BLOCK, n_rows - first)
        if not outcome.holds_out and limits.row_share == 1:
            for offset in range(count):
                teaching[n_teaching + offset] = first + offset
            n_teaching += count
            continue
        for row in range(first, first + count):
            teaches = not outcome.holds_out or outcome.held_out[row] == 0
            if limits.row_share < 1:
                teaches &= is_drawn(limits.seed, round_number, row, limits.row_share)
            teaching[n_teaching], riding[n_riding] = row, row
            n_teaching += teaches
            n_riding += 1 - teaches
    for position in range(n_riding):
        teaching[n_teaching + position] = riding[position]
    root, middle = bounds_of(shards, shard, as_int(0)), start + n_teaching
    root[0], root[1], root[2], root[3] = start, middle, middle, middle + n_riding


@inner
def send_down(shards: Shards, shard: int, bins: Pointer, parent: int, left: int) -> None:
    """Share a node's rows between its children, by `shards.goes_right` of their `bins`."""
    source, children = bounds_of(shards, shard, parent), bounds_of(shards, shard, left)
    spare, goes_right = shift(shards.spare, shards.start[shard]), shards.goes_right
    for side in range(0, 4, 2):
        start, stop = source[side], source[side + 1]
        rows, n_right = shift(shards.rows, start), 0
        for position in range(stop - start):
            prefetch(bins, as_int(rows[position + AHEAD]))
            row = rows[position]
            rows[position - n_right], spare[n_right] = row, row
            n_right += as_int(goes_right[bins[row]])
        moved = shift(shards.rows, stop - n_right)
        for position in range(n_right):
            moved[position] = spare[position]
        children[side], children[side + 1] = start, stop - n_right
        children[side + 4], children[side + 5] = stop - n_right, stop
