"""Sending rows down a tree.

A block of rows is copied into a tile that fits the cache, then all of its rows go down one level at a
time. Steps of different rows do not depend on each other and hold no branch, so the processor overlaps
them. Rows that have reached a leaf drop out of the list.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.matrix import Cells, Matrix, read_cell, read_run
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.runtime.intrinsics import Pointer, as_int, bits_of, pointers, shift
from bocage.engine.runtime.jit import inner, kernel
from bocage.engine.runtime.threads import ThreadBudget

BLOCK = 256
# A tile's columns are this far apart: a power of two would put them all in the same cache sets.
_PITCH = BLOCK + 8
_MISSING_RIGHT, _BY_MASK, _BY_LIST = 1, 2, 4
_FLAG_BITS = 3
#: A mask has a bit for levels -1 to 61, and a last one for all the levels above.
_MOST_MASKED = 62
_ALL_ROWS = np.empty(0, np.uint32)

#: `test` is a threshold, or the bits of a mask. `where` is the column's offset in the tile, then flags.
#: `next` is the left child. A leaf leads to itself.
_STEP = np.dtype([("test", "f8"), ("where", "u4"), ("next", "u4")])


class Routes(NamedTuple):
    """A tree packed for walking: sixteen bytes a node, seen as doubles and as integers."""

    tests: NDArray[np.float64]
    links: NDArray[np.uint32]
    used: NDArray[np.int64]  #: The columns that go into the tile.
    level_start: NDArray[np.int64]
    levels: NDArray[np.int32]
    level_left: NDArray[np.bool_]
    unseen_left: NDArray[np.bool_]


def pack_routes(tree: Tree) -> Routes:
    used = np.flatnonzero(np.bincount(tree.column + 1)[1:])
    offsets = np.zeros(used.max(initial=0) + 1, np.int64)
    offsets[used] = np.arange(len(used)) * _PITCH
    steps = np.empty(tree.n_nodes, _STEP)
    routes = Routes(
        steps.view("f8"),
        steps.view("u4"),
        used,
        tree.level_start,
        tree.levels,
        tree.level_left,
        tree.unseen_left,
    )
    _pack(tree.column, tree.left, tree.threshold, tree.missing_left, offsets, routes, steps.view("u8"))
    return routes


@kernel
def _pack(
    column: NDArray,
    left: NDArray,
    threshold: NDArray,
    missing_left: NDArray,
    offsets: NDArray,
    routes: Routes,
    masks: NDArray,
) -> None:
    for node in range(len(column)):
        test, where, target = np.inf, 0, node
        if column[node] != LEAF:
            test, target = threshold[node], left[node]
            where = offsets[column[node]] << _FLAG_BITS | (0 if missing_left[node] else _MISSING_RIGHT)
        routes.tests[2 * node] = test
        if test != test:
            first, stop = routes.level_start[node], routes.level_start[node + 1]
            masked = first == stop or routes.levels[stop - 1] < _MOST_MASKED
            where |= _BY_MASK if masked else _BY_LIST
            right = np.uint64(0) if routes.unseen_left[node] else ~np.uint64(0)
            for entry in range(first, stop if masked else first):
                if routes.level_left[entry] != routes.unseen_left[node]:
                    right ^= np.uint64(1) << np.uint64(routes.levels[entry] + 1)
            masks[2 * node] = right
        routes.links[4 * node + 2], routes.links[4 * node + 3] = where, target


@inner
def _level_goes_right(routes: Routes, node: int, flags: int, level: int) -> bool:
    if flags & _BY_MASK:
        return bits_of(routes.tests[2 * node]) >> np.uint64(min(level + 1, 63)) & np.uint64(1) != 0
    first, count = routes.level_start[node], routes.level_start[node + 1] - routes.level_start[node]
    while count > 1:
        half = count >> 1
        first += half if routes.levels[first + half] <= level else 0
        count -= half
    return not (routes.level_left[first] if routes.levels[first] == level else routes.unseen_left[node])


@inner
def walk_tile(routes: Routes, tile: Pointer, count: int, active: Pointer, at: Pointer) -> None:
    """Move each of a tile's rows from node `at[row]` to its leaf."""
    for row in range(count):
        active[row] = row
    while count:
        n_moving = 0
        for index in range(count):
            row = active[index]
            node = as_int(at[row])
            where = as_int(routes.links[4 * node + 2])
            value = tile[(where >> _FLAG_BITS) + row]
            right = (value > routes.tests[2 * node]) | ((value != value) & (where & _MISSING_RIGHT != 0))
            if where & (_BY_MASK | _BY_LIST) and value == value:
                right = _level_goes_right(routes, node, where, as_int(value))
            child = routes.links[4 * node + 3] + right
            at[row] = child
            active[n_moving] = row
            n_moving += routes.links[4 * child + 3] != child
        count = n_moving


@kernel
def _find_leaves(
    packed: Routes,
    cells: Cells,
    rows: NDArray,
    start: int,
    stop: int,
    buffer: NDArray,
    active: NDArray,
    leaves: NDArray,
) -> None:
    routes, tile = pointers(packed), pointers(buffer)
    for first in range(start, stop, BLOCK):
        count = min(BLOCK, stop - first)
        for slot in range(len(packed.used)):
            out = shift(tile, slot * _PITCH)
            if len(rows):
                for row in range(count):
                    out[row] = read_cell(pointers(cells), routes.used[slot], as_int(rows[first + row]))
            else:
                read_run(pointers(cells), routes.used[slot], first, count, out)
        walk_tile(routes, tile, count, pointers(active), shift(pointers(leaves), first))


def find_leaves(
    routes: Routes,
    matrix: Matrix,
    threads: ThreadBudget,
    rows: NDArray[np.uint32] | None = None,
    starts: NDArray | int = 0,
) -> NDArray[np.int32]:
    """The leaf of every row, or of each of `rows`, which set out from the nodes `starts`."""
    leaves = np.full(matrix.n_rows if rows is None else len(rows), starts, np.int32)
    if not len(routes.used):
        return leaves
    if routes.used[-1] >= matrix.n_columns:
        raise ValueError("The tree asks about a column that the matrix does not have.")

    def walk(span: tuple[int, int]) -> None:
        tile, active = np.empty(len(routes.used) * _PITCH), np.empty(BLOCK, np.uint32)
        _find_leaves(routes, matrix.cells, _ALL_ROWS if rows is None else rows, *span, tile, active, leaves)

    threads.map(walk, threads.spans(len(leaves), 8_000, 500_000))
    return leaves


def add_leaf_values(
    value: NDArray, leaves: NDArray[np.int32], rows: NDArray[np.uint32], totals: NDArray
) -> None:
    """`totals[rows] += value[leaves]`, which NumPy would do through three copies."""
    if len(rows) != len(leaves) or value.shape[1] != totals.shape[1] or rows.max(initial=0) >= len(totals):
        raise ValueError("The totals do not have these rows and outputs.")
    _add_leaf_values(value, leaves, rows, totals)


@kernel
def _add_leaf_values(value: NDArray, leaves: NDArray, rows: NDArray, totals: NDArray) -> None:
    for index in range(len(rows)):
        for output in range(value.shape[1]):
            totals[rows[index], output] += value[leaves[index], output]
