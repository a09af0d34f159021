"""Sending rows down small trees, by asking every question of 128 rows at once.

A cell is first ranked among the thresholds, or the levels, that the trees name in its column. Tables turn
that rank into bytes, *views*, such that each question reads `view & mask > bound`:

    an ordered column     a view per 255 thresholds and side of missing values: the rank, clipped
    a column of levels    a view per 8 questions: their answers, as bits

The rows' nodes are then one vector of bytes. Splits come parents first, and each moves on the rows that are
at it, so a tree costs a few vector instructions per split and no memory access per row.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from bocage.engine.columns.binary_search import rank_values
from bocage.engine.columns.matrix import Cells, read_run
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.runtime.intrinsics import Pointer, as_int, as_vector, pointers, replaces, shift
from bocage.engine.runtime.jit import kernel

MOST_NODES = 255
_ROWS = 128
_MOST_TABLE_BYTES = 1 << 25
#: A question is its view's place in the tile, then four bytes, each repeated to fill its 32 bits: its
#: node, its left child, its mask and its bound.
_FIELDS = 5


class ShallowTrees(NamedTuple):
    """Small trees, packed so that many rows answer each question at once."""

    used: NDArray[np.int64]
    by_level: NDArray[np.bool_]
    edge_start: NDArray[np.int64]
    edges: NDArray[np.float64]  #: Each column's thresholds or levels, then one spare.
    n_views: NDArray[np.int64]
    tables: NDArray[np.uint8]  #: By column, view and rank.
    questions: NDArray[np.uint32]
    values: NDArray[np.float64]  #: By tree, score and node.
    #: Per tree: its number of nodes, its first score and its width.
    trees: NDArray[np.int64]
    tile_size: int

    def add_leaves(self, cells: Cells, start: int, stop: int, totals: NDArray[np.float64]) -> None:
        self._walk(cells, start, stop, totals, np.empty(0, np.uint8))

    def find_leaves(self, cells: Cells, start: int, stop: int) -> NDArray[np.uint8]:
        """By tree, then row."""
        leaves = np.empty(len(self.trees) * (stop - start), np.uint8)
        self._walk(cells, start, stop, np.empty((0, 0)), leaves)
        return leaves

    def _walk(self, cells: Cells, start: int, stop: int, totals: NDArray, leaves: NDArray) -> None:
        sums, ranks = np.empty((totals.shape[1] + 1) * _ROWS), np.empty(_ROWS, np.int64)
        _walk(self, cells, start, stop, np.zeros(self.tile_size, np.uint8), ranks, sums, totals, leaves)


class _Views(NamedTuple):
    """One column's edges and tables; then, for each of its questions, the view, the mask and the bound."""

    edges: NDArray
    tables: NDArray[np.uint8]
    view: NDArray
    mask: Any
    bound: Any


def _ordered_views(threshold: NDArray, missing_left: NDArray) -> _Views:
    edges, rank = np.unique(threshold, return_inverse=True)
    kinds, view = np.unique(rank // 255 * 2 + missing_left, return_inverse=True)
    tables = (np.arange(len(edges) + 2) - 255 * (kinds[:, None] // 2)).clip(0, 255).astype(np.uint8)
    tables[:, -1] = np.where(kinds % 2, 0, 255)
    return _Views(edges, tables, view, 255, rank % 255)


def _level_views(nodes: dict[str, NDArray], asking: NDArray, listed: NDArray, listing: NDArray) -> _Views:
    edges, rank = np.unique(nodes["levels"][listed], return_inverse=True)
    right = np.repeat(~nodes["unseen_left"][asking, None], len(edges) + 2, axis=1)
    right[np.searchsorted(asking, listing[listed]), rank] = ~nodes["level_left"][listed]
    right[:, -1] = ~nodes["missing_left"][asking]
    view, bit = np.divmod(np.arange(len(asking)), 8)
    return _Views(edges, np.packbits(right, axis=0, bitorder="little"), view, 1 << bit, 0)


def columns_asked(trees: Sequence[Tree]) -> NDArray[np.int64]:
    asked = np.zeros(max(int(tree.column.max()) for tree in trees) + 2, bool)
    for tree in trees:
        asked[tree.column] = True
    return np.flatnonzero(asked[:-1]).astype(np.int64)


def pack_tops(trees: Sequence[Tree]) -> ShallowTrees | None:
    """The first nodes of each tree, which keep their numbers. None unless ranking their columns pays."""
    tops = [tree.collapsed(tree.left < MOST_NODES)[0] for tree in trees]
    used = columns_asked(tops)
    return pack_shallow(tops, [0] * len(tops), used) if len(used) <= len(tops) else None


def pack_shallow(
    trees: Sequence[Tree], first_score: Sequence[int], used: NDArray[np.int64]
) -> ShallowTrees | None:
    """None if a tree is too large, or a column has too many thresholds or levels for tables."""
    sizes = np.array([tree.n_nodes for tree in trees])
    if sizes.max() > MOST_NODES or not len(used):
        return None
    names = ("column", "left", "threshold", "missing_left", "unseen_left", "levels", "level_left")
    nodes = {name: np.concatenate([getattr(tree, name) for tree in trees]) for name in names}
    n_listed = np.concatenate([tree.level_start[1:] - tree.level_start[:-1] for tree in trees])
    listing, column = np.repeat(np.arange(len(n_listed)), n_listed), nodes["column"]
    order, listed_column = np.argsort(column, kind="stable"), column[listing]
    questions = np.zeros((len(column), _FIELDS), np.uint32)
    questions[:, 1] = np.arange(len(column)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    questions[:, 2] = nodes["left"]
    columns: list[_Views] = []
    by_level, n_views, room = [], 0, _MOST_TABLE_BYTES
    for position, asking in zip(used, np.split(order, column[order].searchsorted(used))[1:], strict=True):
        threshold = nodes["threshold"][asking]
        by_level.append(np.isnan(threshold[0]))
        listed = np.flatnonzero(listed_column == position) if by_level[-1] else asking[:0]
        n_edges = len(np.unique(nodes["levels"][listed] if by_level[-1] else threshold))
        room -= n_edges * (len(asking) if by_level[-1] else n_edges // 16)
        if room < 0:
            return None
        views = (
            _level_views(nodes, asking, listed, listing)
            if by_level[-1]
            else _ordered_views(threshold, nodes["missing_left"][asking])
        )
        questions[asking, 0] = (1 + n_views + views.view) * _ROWS
        questions[asking, 3], questions[asking, 4] = views.mask, views.bound
        columns.append(views)
        n_views += len(views.tables)
    questions[:, 1:] *= 0x01010101
    return ShallowTrees(
        used=used,
        by_level=np.array(by_level),
        edge_start=np.cumsum([0, *(len(views.edges) + 1 for views in columns)], dtype=np.int64),
        edges=np.concatenate([part for views in columns for part in (views.edges, [np.inf])]),
        n_views=np.array([len(views.tables) for views in columns], np.int64),
        tables=np.concatenate([views.tables.ravel() for views in columns]),
        questions=questions[column != LEAF].ravel(),
        values=np.concatenate([tree.value.T.ravel() for tree in trees]),
        trees=np.column_stack([sizes, first_score, [tree.value.shape[1] for tree in trees]]).astype(np.int64),
        tile_size=(1 + n_views) * _ROWS,
    )


def _ask_all(questions: Pointer, count: int, tile: Pointer) -> None:
    """Write the leaf of each of a tile's rows at the start of the tile."""
    at = np.zeros(_ROWS, np.uint8)
    for place, *repeated in questions[: count * _FIELDS].reshape(count, _FIELDS).tolist():
        node, left, mask, bound = (np.uint8(field & 255) for field in repeated)
        at = np.where(at == node, left + (tile[place : place + _ROWS] & mask > bound), at)
    tile[:_ROWS] = at


@replaces(_ask_all, lambda questions, count, tile: types.none)
def _ask_all_at_once(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    questions, count, tile = arguments
    vector, words = ir.VectorType(ir.IntType(8), _ROWS), ir.VectorType(ir.IntType(32), _ROWS // 4)
    zeros, at = ir.Constant(words, None), cgutils.alloca_once(builder, vector)

    def spread(word: Any) -> Any:
        first = builder.insert_element(zeros, word, word.type(0))
        return builder.bitcast(builder.shuffle_vector(first, zeros, zeros), vector)

    builder.store(ir.Constant(vector, None), at)
    with cgutils.for_range(builder, count) as loop:
        question = builder.gep(questions, [builder.mul(loop.index, count.type(_FIELDS))])
        place, *repeated = (builder.load(builder.gep(question, [count.type(at)])) for at in range(_FIELDS))
        node, left, mask, bound = map(spread, repeated)
        view = builder.load(as_vector(builder, tile, builder.zext(place, count.type), vector), align=1)
        right = builder.icmp_unsigned(">", builder.and_(view, mask), bound)
        child, before = builder.sub(left, builder.sext(right, vector)), builder.load(at)
        builder.store(builder.select(builder.icmp_unsigned("==", before, node), child, before), at)
    builder.store(builder.load(at), as_vector(builder, tile, count.type(0), vector), align=1)
    return context.get_dummy_value()


@kernel
def _walk(
    arrays: ShallowTrees,
    cells: Cells,
    start: int,
    stop: int,
    tile_buffer: NDArray,
    rank_buffer: NDArray,
    buffer: NDArray,
    totals: NDArray,
    leaves: NDArray,
) -> None:
    """Fill `leaves`; or, if that is empty, add their values to `totals`."""
    tile, ranks, cell_values = pointers(tile_buffer), pointers(rank_buffer), pointers(buffer)
    sums, n_scores = shift(cell_values, _ROWS), totals.shape[1]
    for first in range(start, stop, _ROWS):
        count, table, view = min(_ROWS, stop - first), pointers(arrays.tables), tile
        for slot in range(len(arrays.used)):
            edges = shift(pointers(arrays.edges), arrays.edge_start[slot])
            n_edges = arrays.edge_start[slot + 1] - arrays.edge_start[slot] - 1
            read_run(pointers(cells), arrays.used[slot], first, count, cell_values)
            rank_values(edges, n_edges, arrays.by_level[slot], cell_values, count, ranks)
            for _ in range(arrays.n_views[slot]):
                view = shift(view, _ROWS)
                for row in range(count):
                    view[row] = table[ranks[row]]
                table = shift(table, n_edges + 2)
        for index in range(n_scores * _ROWS):
            sums[index] = 0.0
        questions, values = pointers(arrays.questions), pointers(arrays.values)
        for tree in range(len(arrays.trees)):
            n_nodes, first_score = arrays.trees[tree, 0], arrays.trees[tree, 1]
            _ask_all(questions, n_nodes >> 1, tile)
            questions = shift(questions, (n_nodes >> 1) * _FIELDS)
            if len(leaves):
                found = shift(pointers(leaves), tree * (stop - start) + first - start)
                for row in range(count):
                    found[row] = tile[row]
                continue
            for score in range(first_score, first_score + arrays.trees[tree, 2]):
                out = shift(sums, score * _ROWS)
                for row in range(count):
                    out[row] += values[as_int(tile[row])]
                values = shift(values, n_nodes)
        for row in range(count):
            for score in range(n_scores):
                totals[first + row, score] += sums[score * _ROWS + row]
