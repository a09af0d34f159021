"""Putting each question in its simplest form that the rows cannot tell from it."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Column, Kind
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import Outline, cells_of, places_of
from bocage.model.conditions import Split
from bocage.model.record import FEWEST_ROWS

#: A simpler question may lose this share of the root's loss, and no more than half of one row's loss.
_TOLERANCE, _ROWS_LOST = 1e-4, 0.5
#: It may send this share of its node's rows the other way.
_MOST_MOVED = 0.03
_CLOCK_STEPS = (86_400, 3_600, 1_800, 900, 60)


class Simplifier:
    """Goes down a tree with its training rows, which are judged by the leaves' estimates as they stand."""

    def __init__(self, tree: Tree, grower: TreeGrower, rows: NDArray, min_rows: int) -> None:
        self.tree, self.grower, self.rows, self.min_rows = tree, grower, rows, min_rows
        self.splits = {node: Split.at(tree, node) for node in tree.splits.tolist()}
        self.value = np.ldexp(tree.value, -grower.target_exponent)
        self.weight = (
            np.ones(grower.data.n_rows) if grower.weight is None else grower.weight / grower.weight.max()
        )
        self.leaves = find_leaves(pack_routes(tree), grower.data.matrix, grower.data.threads)
        self.sizes = np.bincount(self.leaves[rows], minlength=tree.n_nodes)
        at_root, at_leaves = self._loss(rows, np.zeros(1, np.intp)), self._loss(rows, self.leaves[rows])
        self.tolerance = min(_TOLERANCE * at_root, _ROWS_LOST * at_leaves / len(rows))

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
        split, column = self.splits[node], self.grower.schema.columns[self.splits[node].position]
        left = split.sends_left(cells)

        def adopt(other: Split, *, forced: bool = False) -> bool:
            moved = np.flatnonzero(other.sends_left(cells) != left)
            if len(moved) > _MOST_MOVED * len(rows) and not forced:
                return False
            if not self._move(rows[moved], self.tree.left[node] + left[moved], forced):
                return False
            left[moved], self.splits[node] = ~left[moved], other
            return True

        if np.isnan(cells).any() and adopt(_is_missing(split)):
            return left
        if not split.by_level:
            for rounder in rounder_thresholds(split.threshold, column):
                # A cell at the threshold itself would change sides wherever it is held as a single float.
                is_fragile = (
                    float(np.float32(np.clip(rounder, -1e38, 1e38))) != rounder
                    and np.isclose(cells, rounder, 1e-7, 0).any()
                )
                if not is_fragile and adopt(replace(split, threshold=rounder)):
                    break
            return left
        counts, in_table = (
            np.bincount(part[part >= 0].astype(np.intp), minlength=len(column.levels))
            for part in (cells, cells_of(self.grower, split.position, self.rows))
        )
        common = frozenset(
            level for level in split.levels if counts[level] and in_table[level] >= FEWEST_ROWS
        )
        adopt(replace(split, levels=common), forced=True)
        for level in sorted(common, key=lambda level: (counts[level], level))[:-1]:
            if counts[level] <= _MOST_MOVED * len(rows):
                adopt(replace(self.splits[node], levels=self.splits[node].levels - {level}))
        return left

    def _move(self, rows: NDArray, nodes: NDArray, forced: bool) -> bool:
        """Send rows down from other nodes, unless that loses too much or leaves a leaf too small."""
        for node, split in self.splits.items():
            if len(here := np.flatnonzero(nodes == node)):
                nodes[here] = self.tree.left[node] + ~split.sends_left(
                    cells_of(self.grower, split.position, rows[here])
                )
        before, n_nodes = self.leaves[rows], self.tree.n_nodes
        sizes = self.sizes + np.bincount(nodes, minlength=n_nodes) - np.bincount(before, minlength=n_nodes)
        harmless = self._loss(rows, nodes) - self._loss(rows, before) <= self.tolerance
        if not forced and not (harmless and (sizes[before] >= self.min_rows).all()):
            return False
        self.leaves[rows], self.sizes = nodes, sizes
        return True

    def _loss(self, rows: NDArray, nodes: NDArray) -> float:
        return float(self.weight[rows] @ self.grower.task.losses(self.value[nodes], self.grower.target[rows]))


def _is_missing(split: Split) -> Split:
    """The question that parts missing values from all others, which keeps them on their side."""
    if split.by_level:
        return replace(split, levels=frozenset(), negated=not split.missing_left)
    return split if split.missing_left else replace(split, threshold=math.inf)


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
