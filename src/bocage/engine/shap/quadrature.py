"""Shapley values as integrals.

Reveal each column with probability t. A row then reaches a leaf with a probability that is a product
over the columns on the way, of

    u(t) = t * passes + (1 - t) * cover

where `passes` is 1 if the row meets all that the path asks of the column, and `cover` is the share of the
training weight that does. A column's Shapley value is the integral over t of what revealing it changes:

    sum over leaves of  value * reach(t) * g(t),    g(t) = (passes - cover) / u(t)

With d columns on a path this is a polynomial of degree d - 1, which ceil(d / 2) Gauss-Legendre points
integrate exactly. Every factor lies in [0, 1] and none is ever divided out, so depth costs no accuracy.

One tour of the tree does it all. On the way down, a branch multiplies `reach` by its change in u. On the
way up, it credits its column with its change in g, times the sum of value * reach over the leaves below.
Rows differ only by their state on a branch, so a block of them makes the tour together, in vector lanes.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.runtime.intrinsics import Pointer, as_int, pointers, shift
from bocage.engine.runtime.jit import inner, kernel
from bocage.engine.runtime.threads import ThreadBudget
from bocage.engine.shap.paths import PathArrays, TreeSummary, summarise_tree

#: A row has met all that the path asks of a branch's column, fails on this branch, or failed above it.
_PASSES, _FAILS, _FAILED = 1.0, 0.0, -1.0
_MOST_LANES = 64
#: The doubles that one thread may hold for a tour, and for its rows' totals.
_MOST_CELLS = 2**22
#: Rows times nodes times points times outputs in one call of the kernel.
_MOST_WORK = 2 * 10**8


class _Questions(NamedTuple):
    column: NDArray[np.int32]
    left: NDArray[np.int32]
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    unseen_left: NDArray[np.bool_]
    level_start: NDArray[np.int64]
    levels: NDArray[np.int32]
    level_left: NDArray[np.bool_]


class _Tour(NamedTuple):
    """The shapes of the stacks are given beside them."""

    points: NDArray[np.float64]
    point_weights: NDArray[np.float64]
    n_points: int
    n_outputs: int
    n_lanes: int
    state: NDArray[np.float64]  #: depth, lane
    goes_left: NDArray[np.float64]  #: depth, lane
    reach: NDArray[np.float64]  #: depth, point, lane
    below: NDArray[np.float64]  #: depth, output, point, lane
    #: Whether `below` holds anything. Deep in a tree, most classes have no share in any leaf.
    is_live: NDArray[np.bool_]  #: depth, output
    #: Scratch: for levels -1 to `n_levels`, whether they part from the unseen ones.
    parts: NDArray[np.bool_]
    n_levels: int


@inner
def _ask(tree: _Questions, node: int, cells: Pointer, count: int, tour: _Tour, goes_left: Pointer) -> None:
    threshold, missing_left = tree.threshold[node], tree.missing_left[node] != 0
    if threshold == threshold:
        for row in range(count):
            goes_left[row] = (cells[row] <= threshold) | ((cells[row] != cells[row]) & missing_left)
        return
    for entry in range(tree.level_start[node], tree.level_start[node + 1]):
        tour.parts[tree.levels[entry] + 1] = tree.level_left[entry] != tree.unseen_left[node]
    for row in range(count):
        if cells[row] != cells[row]:
            goes_left[row] = missing_left
        else:
            goes_left[row] = tour.parts[min(as_int(cells[row]), tour.n_levels) + 1] != tree.unseen_left[node]
    for entry in range(tree.level_start[node], tree.level_start[node + 1]):
        tour.parts[tree.levels[entry] + 1] = False


@inner
def _descend(paths: PathArrays, node: int, count: int, tour: _Tour) -> None:
    depth, earlier, lanes = as_int(paths.depth[node]), paths.earlier[node], tour.n_lanes
    state, before = shift(tour.state, depth * lanes), shift(tour.state, paths.depth[earlier] * lanes)
    goes_left, side = shift(tour.goes_left, (depth - 1) * lanes), np.float64(node & 1)
    for row in range(count):
        here = _PASSES if goes_left[row] == side else _FAILS
        state[row] = here if before[row] == _PASSES else _FAILED
    share, cover, cover_before = paths.share[node], paths.cover[node], paths.cover[earlier]
    for point in range(tour.n_points):
        t = tour.points[point]
        scale = 1 / (t + (1 - t) * cover_before)
        passing, failing = (t + (1 - t) * cover) * scale, (1 - t) * cover * scale
        reach = shift(tour.reach, (depth * tour.n_points + point) * lanes)
        above = shift(tour.reach, ((depth - 1) * tour.n_points + point) * lanes)
        for row in range(count):
            factor = failing if state[row] == _FAILS else share
            reach[row] = above[row] * (passing if state[row] == _PASSES else factor)
    for output in range(tour.n_outputs):
        tour.is_live[depth * tour.n_outputs + output] = False


@inner
def _ascend(
    paths: PathArrays,
    node: int,
    output: int,
    value: float,
    sums: Pointer,
    count: int,
    tour: _Tour,
    total: Pointer,
) -> None:
    """Credit a branch with `value * sums`, and hand the same up to its parent."""
    depth, lanes = as_int(paths.depth[node]), tour.n_lanes
    state, slot = shift(tour.state, depth * lanes), (depth - 1) * tour.n_outputs + output
    cover, cover_before = paths.cover[node], paths.cover[paths.earlier[node]]
    is_live = tour.is_live[slot] != 0
    tour.is_live[slot] = True
    for point in range(tour.n_points):
        t, weight = tour.points[point], tour.point_weights[point]
        before = (1 - cover_before) / (t + (1 - t) * cover_before)
        passing = weight * ((1 - cover) / (t + (1 - t) * cover) - before)
        failing = weight * (-1 / (1 - t) - before)
        source, above = shift(sums, point * lanes), shift(tour.below, (slot * tour.n_points + point) * lanes)
        for row in range(count):
            amount, change = value * source[row], failing if state[row] == _FAILS else 0.0
            above[row] = above[row] + amount if is_live else amount
            total[row] += amount * (passing if state[row] == _PASSES else change)


@kernel
def _add_tree(
    questions: _Questions,
    values: NDArray,
    tree_paths: PathArrays,
    stacks: _Tour,
    cells: NDArray,
    start: int,
    stop: int,
    first_score: int,
    totals: NDArray,
    shape: tuple[int, ...],
) -> None:
    """Both flat: `cells` by column and row, and `totals` by column, score and row, which is `shape`."""
    tree, paths, tour = pointers(questions), pointers(tree_paths), pointers(stacks)
    _, n_scores, n_rows = shape
    plane = tour.n_points * tour.n_lanes
    for first in range(start, stop, tour.n_lanes):
        count, node = min(tour.n_lanes, stop - first), as_int(0)
        while True:
            if node:
                _descend(paths, node, count, tour)
            if tree.column[node] != LEAF:
                asked = shift(pointers(cells), tree.column[node] * n_rows + first)
                _ask(tree, node, asked, count, tour, shift(tour.goes_left, paths.depth[node] * tour.n_lanes))
                node = as_int(tree.left[node])
                continue
            while node:
                depth, column = as_int(paths.depth[node]), as_int(tree.column[paths.parent[node]])
                for output in range(tour.n_outputs):
                    slot = depth * tour.n_outputs + output
                    if tree.column[node] == LEAF:
                        value, sums = values[node, output], shift(tour.reach, depth * plane)
                    else:
                        value, sums = np.float64(tour.is_live[slot]), shift(tour.below, slot * plane)
                    if value:
                        at = (column * n_scores + first_score + output) * n_rows + first
                        _ascend(paths, node, output, value, sums, count, tour, shift(pointers(totals), at))
                if node & 1:
                    break
                node = as_int(paths.parent[node])
            if not node:
                break
            node += 1


@cache
def _gauss_legendre(n_points: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


def _new_tour(tree: Tree, most_columns: int, n_rows: int) -> _Tour:
    n_points, n_outputs, height = (most_columns + 1) // 2, tree.value.shape[1], int(tree.depth[-1]) + 1
    n_lanes = max(min(_MOST_LANES, n_rows, _MOST_CELLS // (height * n_points * (n_outputs + 1))), 1)
    n_levels = int(tree.levels.max(initial=-1)) + 1
    tour = _Tour(
        *_gauss_legendre(n_points),
        n_points,
        n_outputs,
        n_lanes,
        state=np.empty(height * n_lanes),
        goes_left=np.empty(height * n_lanes),
        reach=np.empty(height * n_points * n_lanes),
        below=np.empty(height * n_outputs * n_points * n_lanes),
        is_live=np.zeros(height * n_outputs, np.bool_),
        parts=np.zeros(n_levels + 2, np.bool_),
        n_levels=n_levels,
    )
    tour.state[:n_lanes], tour.reach[: n_points * n_lanes] = _PASSES, 1
    return tour


def _explain_rows(
    tree: Tree,
    surveyed: TreeSummary,
    cells: NDArray,
    first_score: int,
    totals: NDArray,
    threads: ThreadBudget,
) -> None:
    n_rows = cells.shape[1]
    tour = _new_tour(tree, surveyed.most_columns, n_rows)
    questions = _Questions(*(getattr(tree, name) for name in _Questions._fields))
    step = tour.n_lanes * max(_MOST_WORK // (tour.n_lanes * tree.value.size * tour.n_points), 1)
    for start in range(0, n_rows, step):
        stop = min(start + step, n_rows)
        span = (start, stop, first_score)
        _add_tree(
            questions, tree.value, surveyed.paths, tour, cells.ravel(), *span, totals.ravel(), totals.shape
        )
        threads.advance((stop - start) * tree.n_nodes)


def summed_shapley_values(
    trees: Sequence[Tree], first_scores: Sequence[int], n_scores: int, matrix: Matrix, threads: ThreadBudget
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Over all the trees: the values by row, column and score, and the scores when no column is known."""
    if any(tree.column.max() >= matrix.n_columns for tree in trees):
        raise ValueError("A tree asks about a column that the matrix does not have.")
    summaries, base = [summarise_tree(tree) for tree in trees], np.zeros(n_scores)
    for surveyed, first in zip(summaries, first_scores, strict=True):
        base[first : first + len(surveyed.mean)] += surveyed.mean
    values = np.empty((matrix.n_rows, matrix.n_columns, n_scores))
    threads = threads.stage(
        "explaining", matrix.n_rows * sum(tree.n_nodes for tree in trees if tree.n_nodes > 1)
    )

    def explain(span: tuple[int, int]) -> None:
        rows = slice(*span)
        cells = np.array([column[rows] for column in matrix.columns], np.float64)
        totals = np.zeros((matrix.n_columns, n_scores, cells.shape[1]))
        for tree, surveyed, first in zip(trees, summaries, first_scores, strict=True):
            if tree.n_nodes > 1:
                _explain_rows(tree, surveyed, cells, first, totals, threads)
        values[rows] = totals.transpose(2, 0, 1)

    most_rows = min(max(_MOST_CELLS // (matrix.n_columns * n_scores), _MOST_LANES), 4_000)
    least_rows = min(max(10**7 // sum(tree.n_nodes for tree in trees), _MOST_LANES // 2), 1_000)
    threads.map(explain, threads.spans(matrix.n_rows, least_rows, most_rows))
    return values, base
