"""Sending rows down trees of any size.

Only splits are stored, sixteen bytes each: a test, then a link to each child. A link to a split holds its
number, its column and the side of missing values, so a row's cell and the split's test are fetched together.
A link to a leaf is negative. Cells and thresholds become integers of the same order, which compare sooner.

Thousands of rows go through one tree before the next, so that the tree is read from memory once. As in
`engine.walk`, a tile's rows go down a level at a time, and drop out at their leaves. In a batch, they
start about seven levels down: the top of each tree is a shallow one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.matrix import Cells, read_run
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.predict.shallow import MOST_NODES, ShallowTrees, pack_tops
from bocage.engine.runtime.intrinsics import Pointer, as_int, bits_of, pointers, prefetch, shift
from bocage.engine.runtime.jit import inner, kernel

_TILE = 256
_PITCH = _TILE + 8
_MOST_TILE_BYTES = 1 << 22
LINK_BITS = 31
#: Fewer rows than this reach the end of a top sooner by walking.
_LEAST_ROWS_FOR_TOPS = 48

_MISSING_LEFT, _BY_LEVEL = 1, 2
_FLAG_BITS = 2

#: All ones: the greatest key without a sign, and the least once one is added.
_MISSING = -1
_SIGN = -1 << 63
#: The test of a question on levels has a bit for unknown levels, one for each of this many and one for all
#: above; or else it is negative, and says where the levels are listed.
_MOST_MASKED = 61
_ALL_LEVELS = (1 << 63) - 1


class _Arrays(NamedTuple):
    used: NDArray[np.int64]  #: The columns that go into a tile.
    by_level: NDArray[np.bool_]
    bits: int  #: The bits of a link below the split's number.
    splits: NDArray[np.int64]
    #: Per list: whether other levels go right, its length, then the levels that go the other way.
    lists: NDArray[np.int32]
    #: Leaves, but for those that are all of one class among several, whose link names that class.
    values: NDArray[np.float64]
    entries: NDArray[np.int32]  #: Per tree, the links to its first nodes.
    #: Per tree: its start in `splits` and in `values`, its first score and its width.
    trees: NDArray[np.int64]


class DeepTrees(NamedTuple):
    """Trees of any size, packed for walking. `tops` walk their first levels faster."""

    arrays: _Arrays
    tops: ShallowTrees | None

    def add_leaves(self, cells: Cells, start: int, stop: int, totals: NDArray[np.float64]) -> None:
        if self.tops is None or stop - start < _LEAST_ROWS_FOR_TOPS:
            nodes = np.zeros(len(self.arrays.trees) * (stop - start), np.uint8)
        else:
            nodes = self.tops.find_leaves(cells, start, stop)
        tile_size = max(len(self.arrays.used), 1) * _PITCH
        n_tiles = min(max(_MOST_TILE_BYTES // (8 * tile_size), 1), -(-(stop - start) // _TILE))
        buffers = np.empty(_TILE), np.empty(n_tiles * tile_size, np.int64), np.empty(3 * _TILE, np.int32)
        flat = totals.reshape(-1), totals.shape[1]
        _add_leaves(self.arrays, cells, start, stop, n_tiles * _TILE, nodes, *buffers, *flat)


def pack_deep(trees: Sequence[Tree], first_score: Sequence[int], used: NDArray[np.int64]) -> DeepTrees | None:
    """None if a link has no room for a split's number and its column."""
    bits = len(used).bit_length() + _FLAG_BITS
    if max(tree.n_nodes // 2 for tree in trees) << bits >= 1 << LINK_BITS:
        return None
    slots = np.zeros(used.max(initial=0) + 1, np.int64)
    slots[used], by_level = np.arange(len(used)), np.zeros(len(used), bool)
    splits = np.empty(sum(tree.n_nodes - 1 for tree in trees) + 2, np.int64)
    lists = np.empty(sum(3 * len(tree.levels) for tree in trees), np.int32)
    entries = np.zeros((len(trees), MOST_NODES), np.int32)
    values, table, n_splits, n_listed, n_values = [], [], 0, 0, 0
    for tree, first, entry in zip(trees, first_score, entries, strict=True):
        links, kept = np.empty(tree.n_nodes, np.int32), np.empty((tree.n_leaves, tree.value.shape[1]))
        n_kept = _make_links(
            tree.column, tree.threshold, tree.missing_left, tree.value, slots, by_level, bits, links, kept
        )
        listing = tree.level_start, tree.levels, tree.level_left, tree.unseen_left
        n_listed = _pack(tree.left, tree.threshold, *listing, links, splits[n_splits:], lists, n_listed)
        values.append(kept[:n_kept].flatten())
        entry[: tree.n_nodes] = links[:MOST_NODES]
        table.append((n_splits, n_values, first, kept.shape[1]))
        n_splits, n_values = n_splits + tree.n_nodes - 1, n_values + len(values[-1])
    per_tree = entries.ravel(), np.array(table, np.int64)
    arrays = _Arrays(used, by_level, bits, splits, lists[:n_listed], np.concatenate(values), *per_tree)
    return DeepTrees(arrays, pack_tops(trees))


@inner
def _key(value: float) -> int:
    """Bits that, read without a sign, are in the order of the numbers."""
    bits = as_int(bits_of(value + 0.0))
    return bits ^ (bits >> 63 | _SIGN)


@inner
def _read_keys(
    cells: Cells, column: int, by_level: bool, first: int, count: int, values: Pointer, out: Pointer
) -> None:
    read_run(cells, column, first, count, values)
    for row in range(count):
        value = values[row]
        out[row] = _MISSING if value != value else as_int(value) + 1 if by_level else _key(value)


@kernel
def _make_links(
    column: NDArray,
    threshold: NDArray,
    missing_left: NDArray,
    value: NDArray,
    slots: NDArray,
    by_level: NDArray,
    bits: int,
    links: NDArray,
    kept: NDArray,
) -> int:
    n_splits, n_kept, width = 0, 0, value.shape[1]
    for node in range(len(column)):
        if column[node] != LEAF:
            slot, flags = slots[column[node]], _MISSING_LEFT * missing_left[node]
            by_level[slot] = threshold[node] != threshold[node]
            links[node] = n_splits << bits | slot << _FLAG_BITS | _BY_LEVEL * by_level[slot] | flags
            n_splits += 1
            continue
        n_nonzero = only = 0
        for score in range(width):
            kept[n_kept, score] = value[node, score]
            n_nonzero, only = (n_nonzero + 1, score) if value[node, score] else (n_nonzero, only)
        pure = width > 2 and n_nonzero == 1 and value[node, only] == 1
        links[node] = ~only if pure else ~(width + n_kept)
        n_kept += not pure
    return n_kept


@kernel
def _pack(
    left: NDArray,
    threshold: NDArray,
    level_start: NDArray,
    levels: NDArray,
    level_left: NDArray,
    unseen_left: NDArray,
    links: NDArray,
    out: NDArray,
    lists: NDArray,
    n_listed: int,
) -> int:
    split = 0
    for node in range(len(left)):
        if links[node] < 0:
            continue
        first, stop = level_start[node], level_start[node + 1]
        if not links[node] & _BY_LEVEL:
            test = _key(threshold[node]) + (links[node] & _MISSING_LEFT)
        elif stop > first and levels[stop - 1] >= _MOST_MASKED:
            test, head = ~n_listed, n_listed
            n_listed += 2
            for entry in range(first, stop):
                lists[n_listed] = levels[entry]
                n_listed += level_left[entry] != unseen_left[node]
            lists[head], lists[head + 1] = not unseen_left[node], n_listed - head - 2
        else:
            test = 0 if unseen_left[node] else _ALL_LEVELS
            for entry in range(first, stop):
                test ^= as_int(level_left[entry] != unseen_left[node]) << as_int(levels[entry]) + 1
        out[2 * split] = test
        out[2 * split + 1] = as_int(links[left[node] + 1]) << 32 | as_int(links[left[node]]) & 0xFFFFFFFF
        split += 1
    return n_listed


@inner
def _level_goes_right(test: int, lists: Pointer, level: int) -> bool:
    if test >= 0:
        return test >> min(level + 1, _MOST_MASKED + 1) & 1 != 0
    head = ~test
    first, count = head + 2, as_int(lists[head + 1])
    while count > 1:
        half = count >> 1
        first += half * (lists[first + half] <= level)
        count -= half
    return (lists[head] != 0) != (count > 0 and lists[first] == level)


@inner
def _descend(splits: Pointer, bits: int, lists: Pointer, tile: Pointer, count: int, lanes: Pointer) -> None:
    """Follow the link of each row, at the start of `lanes`, until it is to a leaf."""
    reached, links, rows = lanes, shift(lanes, _TILE), shift(lanes, 2 * _TILE)
    n_moving, slot_mask = 0, (1 << bits) - (1 << _FLAG_BITS)
    for row in range(count):
        links[n_moving], rows[n_moving] = reached[row], row
        n_moving += reached[row] >= 0
    count = n_moving
    while count:
        for index in range(count):
            link = as_int(links[index])
            key = tile[(link & slot_mask) * (_PITCH >> _FLAG_BITS) + rows[index]]
            test, children = splits[2 * (link >> bits)], splits[2 * (link >> bits) + 1]
            right = bool(np.uint64(key) + np.uint64(link & _MISSING_LEFT) > np.uint64(test))
            if link & _BY_LEVEL:
                right = (
                    link & _MISSING_LEFT == 0 if key == _MISSING else _level_goes_right(test, lists, key - 1)
                )
            links[index] = np.int32(children >> 32 * right)
        # Apart from the loop above, where each load would wait to learn where these stores go.
        n_moving = 0
        for index in range(count):
            link, row = as_int(links[index]), as_int(rows[index])
            reached[row], links[n_moving], rows[n_moving] = link, link, row
            n_moving += link >= 0
            prefetch(splits, 2 * (link >> bits))
        count = n_moving


@inner
def _add_values(
    values: Pointer, width: int, reached: Pointer, count: int, totals: Pointer, n_scores: int
) -> None:
    if width == 1:
        for row in range(count):
            totals[row * n_scores] += values[~reached[row] - 1]
    elif width == 2:
        for row in range(count):
            totals[row * n_scores] += values[2 * (~reached[row] - 2)]
            totals[row * n_scores + 1] += values[2 * (~reached[row] - 2) + 1]
    else:
        for row in range(count):
            leaf = ~as_int(reached[row])
            if leaf < width:
                totals[row * n_scores + leaf] += 1.0
                continue
            for score in range(width):
                totals[row * n_scores + score] += values[(leaf - width) * width + score]


@kernel
def _add_leaves(
    packed: _Arrays,
    cells: Cells,
    start: int,
    stop: int,
    batch: int,
    nodes: NDArray,
    value_buffer: NDArray,
    tile_buffer: NDArray,
    lane_buffer: NDArray,
    totals: NDArray,
    n_scores: int,
) -> None:
    n_used, lanes = len(packed.used), pointers(lane_buffer)
    for begin in range(start, stop, batch):
        end = min(begin + batch, stop)
        for first in range(begin, end, _TILE):
            tile = shift(pointers(tile_buffer), (first - begin) // _TILE * n_used * _PITCH)
            for slot in range(n_used):
                column, by_level, out = packed.used[slot], packed.by_level[slot], shift(tile, slot * _PITCH)
                count = min(_TILE, end - first)
                _read_keys(pointers(cells), column, by_level, first, count, pointers(value_buffer), out)
        for tree in range(len(packed.trees)):
            splits = shift(pointers(packed.splits), packed.trees[tree, 0])
            values = shift(pointers(packed.values), packed.trees[tree, 1])
            entries = shift(pointers(packed.entries), tree * MOST_NODES)
            for first in range(begin, end, _TILE):
                tile = shift(pointers(tile_buffer), (first - begin) // _TILE * n_used * _PITCH)
                count = min(_TILE, end - first)
                first_nodes = shift(pointers(nodes), tree * (stop - start) + first - start)
                for row in range(count):
                    lanes[row] = entries[first_nodes[row]]
                _descend(splits, packed.bits, pointers(packed.lists), tile, count, lanes)
                out = shift(pointers(totals), first * n_scores + packed.trees[tree, 2])
                _add_values(values, packed.trees[tree, 3], lanes, count, out, n_scores)
