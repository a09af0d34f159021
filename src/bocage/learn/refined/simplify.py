"""Putting each question in its simplest form that the rows cannot tell from it."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Column, Kind
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import Outline, cells_of, places_of
from bocage.model.conditions import Split
from bocage.model.record import FEWEST_ROWS

#: A simpler question may lose this share of the root's loss, and no more than half of one row's loss.
_TOLERANCE, _ROWS_LOST = 1e-4, 0.5
#: It may send this share of its node's rows the other way.
MOST_MOVED = 0.03
#: A share or a mean loss is known well enough from this many rows.
_ENOUGH_ROWS = 10_000
_MOST_CELLS = 2_000_000
_CLOCK_STEPS = (86_400, 3_600, 1_800, 900, 60)


class Simplifier:
    """Goes down a tree with its training rows, which are judged by the leaves' estimates as they stand."""

    def __init__(self, tree: Tree, grower: TreeGrower, rows: NDArray, min_rows: int) -> None:
        self.tree, self.grower, self.rows, self.min_rows = tree, grower, rows, min_rows
        self.splits = {node: Split.at(tree, node) for node in tree.splits.tolist()}
        self.value = np.ldexp(tree.value, -grower.target_exponent) if grower.target_exponent else tree.value
        self.weight = (
            np.ones(grower.data.n_rows) if grower.weight is None else grower.weight / grower.weight.max()
        )
        self.routes = pack_routes(tree)
        self.leaves = find_leaves(self.routes, grower.data.matrix, grower.data.threads)
        self.sizes = np.bincount(self.leaves[rows], minlength=tree.n_nodes)
        some = _thinned(rows, min(_ENOUGH_ROWS, _MOST_CELLS // tree.value.shape[1]))
        at_root, at_leaves = (
            self._losses(some, nodes).mean() for nodes in (np.zeros(1, np.intp), self.leaves[some])
        )
        self.tolerance = min(_TOLERANCE * at_root * len(rows), _ROWS_LOST * at_leaves)

    def outline(self) -> Outline:
        reached = {0: self.rows}
        for node, split in self.splits.items():
            rows = reached.pop(node)
            cells = cells_of(self.grower, split.position, rows)
            left = self._simplify(node, rows, cells)
            reached[self.tree.left[node]], reached[self.tree.left[node] + 1] = rows[left], rows[~left]
        places = places_of(self.tree)
        return {places[node]: split for node, split in self.splits.items()}

    def _simplify(self, node: int, rows: NDArray, cells: NDArray) -> NDArray[np.bool_]:
        """Settle a node's question, and return which rows go left."""
        split = self.splits[node]
        left = split.sends_left(cells)
        for other in self._simpler(split, cells):
            if np.mean(other.sends_left(_thinned(cells)) != _thinned(left)) > MOST_MOVED:
                continue
            moved = np.flatnonzero(other.sends_left(cells) != left)
            leaves, losses = self._crossing(node, rows[moved], left[moved])
            if losses.sum() <= self.tolerance and self._leaves_enough(rows[moved], leaves):
                return self._adopt(node, other, rows, cells, left)
        return (
            self._adopt(node, self._fewer_levels(node, rows, cells, left), rows, cells, left)
            if split.by_level
            else left
        )

    def _simpler(self, split: Split, cells: NDArray) -> Iterator[Split]:
        """The simplest first."""
        if np.isnan(cells).any():
            yield _is_missing(split)
        for rounder in rounder_thresholds(split.threshold, self.grower.schema.columns[split.position]):
            if not is_fragile(rounder, cells):
                yield replace(split, threshold=rounder)

    def _fewer_levels(self, node: int, rows: NDArray, cells: NDArray, left: NDArray) -> Split:
        """Without the levels that are too rare to name, then as many small ones as make no difference."""
        split = self.splits[node]
        n_levels = len(self.grower.schema.columns[split.position].levels)
        counts, in_table = (
            np.bincount(part[part >= 0].astype(np.intp), minlength=n_levels)
            for part in (cells, cells_of(self.grower, split.position, self.rows))
        )
        named = np.array(sorted(split.levels), np.intp)
        named = named[(counts[named] > 0) & (in_table[named] >= FEWEST_ROWS)]
        small = named[np.argsort(counts[named], kind="stable")][:-1]
        small = small[np.cumsum(counts[small]) <= MOST_MOVED * len(rows)]
        moved = np.flatnonzero(np.isin(cells, small))
        leaves, losses = self._crossing(node, rows[moved], left[moved])
        by_level = np.bincount(cells[moved].astype(np.intp), losses, n_levels)[small]
        n_dropped = int(np.max(np.flatnonzero(np.cumsum(by_level) <= self.tolerance), initial=-1)) + 1
        dropping = np.isin(cells[moved], small[:n_dropped])
        if self._leaves_enough(rows[moved[dropping]], leaves[dropping]):
            named = np.setdiff1d(named, small[:n_dropped])
        return replace(split, levels=frozenset(named.tolist()))

    def _adopt(
        self, node: int, split: Split, rows: NDArray, cells: NDArray, left: NDArray
    ) -> NDArray[np.bool_]:
        now_left = split.sends_left(cells)
        moved = rows[now_left != left]
        leaves = self._crossing(node, moved, left[now_left != left])[0]
        self.sizes = self._sizes_after(moved, leaves)
        self.leaves[moved], self.splits[node] = leaves, split
        return now_left

    def _crossing(self, node: int, rows: NDArray, left: NDArray) -> tuple[NDArray, NDArray]:
        """The leaves of some rows if they took a node's other branch, and what each would lose by it."""
        # The questions below are still the tree's own, since they are settled from the top down.
        matrix, starts = self.grower.data.matrix, self.tree.left[node] + left
        nodes = find_leaves(self.routes, matrix, ThreadBudget(), rows.astype(np.uint32), starts)
        return nodes, self._losses(rows, nodes) - self._losses(rows, self.leaves[rows])

    def _sizes_after(self, rows: NDArray, leaves: NDArray) -> NDArray:
        arriving, leaving = (
            np.bincount(nodes, minlength=len(self.sizes)) for nodes in (leaves, self.leaves[rows])
        )
        return self.sizes + arriving - leaving

    def _leaves_enough(self, rows: NDArray, leaves: NDArray) -> bool:
        return bool((self._sizes_after(rows, leaves)[self.leaves[rows]] >= self.min_rows).all())

    def _losses(self, rows: NDArray, nodes: NDArray) -> NDArray:
        return self.weight[rows] * self.grower.task.losses(self.value[nodes], self.grower.target[rows])


def _thinned(array: NDArray, most: int = _ENOUGH_ROWS) -> NDArray:
    return array[:: len(array) // most + 1]


def _is_missing(split: Split) -> Split:
    """The question that parts missing values from all others, which keeps them on their side."""
    if split.by_level:
        return replace(split, levels=frozenset(), negated=not split.missing_left)
    return split if split.missing_left else replace(split, threshold=math.inf)


def is_fragile(threshold: float, cells: NDArray) -> bool:
    """A cell at the threshold itself would change sides wherever it is held as a single float."""
    is_exact = abs(threshold) < 1e38 and float(np.float32(threshold)) == threshold
    return not is_exact and bool((np.abs(cells - threshold) <= 1e-7 * abs(threshold)).any())


def rounder_thresholds(threshold: float, column: Column) -> Iterator[float]:
    """The nearest multiples of 1000, 500, 100, 50, 10 and so on, while they differ from `threshold`."""
    if (
        column.kind not in (Kind.NUMBER, Kind.DATETIME, Kind.TIME, Kind.DURATION)
        or not 1e-200 < abs(threshold) < 1e200
    ):
        return
    top = math.floor(math.log10(abs(threshold))) + 1
    steps = [half * 10.0**exponent for exponent in range(top + 1, top - 15, -1) for half in (1, 0.5)]
    for step in _CLOCK_STEPS if column.kind.in_seconds else steps:
        if column.whole and step < 1:
            break
        # A whole column's question already reads as a whole number, and "at most 60" is not "at most 59".
        rounded = float(f"{round((math.floor(threshold) if column.whole else threshold) / step) * step:.15g}")
        if rounded == threshold:
            return
        yield rounded
