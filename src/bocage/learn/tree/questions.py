"""Building a tree from given questions, with every figure taken from the rows.

An outline holds questions by place: the root is at 1, and the children of place p are at 2p and 2p + 1.
Unlike a node's number, a place does not change when another part of the tree does.
"""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.inspect import NodeInspector
from bocage.engine.cart.summary import HALF_SLACK
from bocage.engine.nodes import LEAF, Tree, left_children
from bocage.learn.tree.grower import TreeGrower
from bocage.model.conditions import Split, levels_in
from bocage.model.record import FEWEST_ROWS

ROOT = 1


Outline = dict[int, Split]


def places_of(tree: Tree, root: int = ROOT) -> list[int]:
    """Each node's place, were the tree grafted at `root`."""
    places = [root]
    for node in tree.splits.tolist():
        places += [2 * places[node], 2 * places[node] + 1]
    return places


def outline_of(tree: Tree, root: int = ROOT) -> Outline:
    places = places_of(tree, root)
    return {places[node]: Split.at(tree, node) for node in tree.splits.tolist()}


def is_within(place: int, top: int) -> bool:
    """Whether `place` is `top` or lies below it."""
    return place >= top and place >> (place.bit_length() - top.bit_length()) == top


def cells_of(grower: TreeGrower, position: int, rows: NDArray) -> NDArray[np.float64]:
    return grower.data.matrix.columns[position][rows].astype(np.float64, copy=False)


class _NodeStatistics(NamedTuple):
    """In the engine's units. The loss is summed over the rows."""

    value: NDArray[np.float64]
    rows: int
    weight: float
    loss: float


class NodeMeasurer:
    """Measures sets of a grower's rows, and splits them."""

    def __init__(self, grower: TreeGrower, rows: NDArray | None = None) -> None:
        self.grower = grower
        arrays, self.weight_exponent = grower.training_arrays(rows)
        #: Without those of weight zero; in order of target under absolute error.
        self.rows = arrays.rows.astype(np.intp)
        self.weight = arrays.weight if arrays.weighted else np.ones(grower.data.n_rows)
        self._inspector = NodeInspector(arrays, grower.limits(arrays))

    def measure(self, rows: NDArray) -> _NodeStatistics:
        grower, node = self.grower, self._inspector.open(rows.astype(np.uint32))
        value = grower.task.node_estimate(node.value, grower.target[rows], self.weight[rows])
        return _NodeStatistics(value, len(rows), node.weight, node.impurity)

    def split(self, question: Split, rows: NDArray) -> tuple[Split, NDArray, NDArray]:
        """The question with its side for missing values settled, then the rows that go left and right."""
        cells = cells_of(self.grower, question.position, rows)
        if question.missing_left is None:
            question = replace(question, missing_left=self._missing_goes_left(question, cells, rows))
        left = question.sends_left(cells)
        return question, rows[left], rows[~left]

    def _missing_goes_left(self, question: Split, cells: NDArray, rows: NDArray) -> bool:
        left, missing = question.sends_left(cells), np.isnan(cells)
        if not missing.any():
            return self.is_heavier(rows[left], rows[~left])

        def loss(side: NDArray[np.bool_]) -> float:
            splits = side.any() and not side.all()
            return self.measure(rows[side]).loss + self.measure(rows[~side]).loss if splits else math.inf

        return loss(left | missing) < loss(left)

    def is_heavier(self, left: NDArray, right: NDArray) -> bool:
        """The left side wins a tie."""
        return bool(self.weight[left].sum() >= self.weight[right].sum() * (1 - 4 * HALF_SLACK))


def rare_among(levels: frozenset[int], grower: TreeGrower, position: int) -> frozenset[int]:
    """Those that a refined tree may not name, since so few rows of the table have them."""
    if grower.settings.search != "refined" or not levels:
        return frozenset()
    cells = grower.data.matrix.columns[position]
    counts = np.bincount(cells[cells >= 0].astype(np.intp), minlength=max(levels) + 1)
    return frozenset(level for level in levels if counts[level] < FEWEST_ROWS)


def _as_seen(split: Split, cells: NDArray, grower: TreeGrower) -> Split:
    """With what a node's cells show. As in a grown tree, other levels are kept only if that reads shorter."""
    missing = np.isnan(cells)
    others = levels_in(cells[~missing]) - split.levels if split.by_level else None
    if others is not None and (len(others) > len(split.levels) or rare_among(others, grower, split.position)):
        others = None
    return replace(split, saw_missing=bool(missing.any()), other_levels=others)


def build_tree(outline: Outline, grower: TreeGrower, rows: NDArray | None = None) -> Tree:
    """The tree that asks these questions of the grower's rows, or of some of them.

    A question that sends every row the same way is left out, and that side takes its place.
    """
    measurer = NodeMeasurer(grower, rows)
    figures: list[_NodeStatistics] = []
    splits: list[Split] = []
    waiting = deque([(ROOT, measurer.rows)])
    while waiting:
        place, reached = waiting.popleft()
        split = Split(LEAF)
        while place in outline:
            question, left, right = measurer.split(outline[place], reached)
            if len(left) and len(right):
                split = _as_seen(question, cells_of(grower, question.position, reached), grower)
                waiting += [(2 * place, left), (2 * place + 1, right)]
                break
            place = 2 * place + (not len(left))
        figures.append(measurer.measure(reached))
        splits.append(split)
    return _as_tree(splits, figures, measurer)


def _as_tree(splits: list[Split], figures: list[_NodeStatistics], measurer: NodeMeasurer) -> Tree:
    value, rows, weight, loss = map(np.array, zip(*figures, strict=True))
    listed = [sorted(split.levels | (split.other_levels or set())) for split in splits]
    asks = np.array([split.position != LEAF for split in splits])
    left = left_children(asks)
    merit = np.zeros(len(asks))
    merit[asks] = np.maximum(loss[asks] - loss[left[asks]] - loss[left[asks] + 1], 0.0) / (loss[0] or 1.0)
    factor, exponent = measurer.grower.impurity_unit
    with np.errstate(over="ignore", under="ignore"):
        return Tree.build(
            asks,
            n_levels=list(map(len, listed)),
            column=[split.position for split in splits],
            threshold=[split.threshold for split in splits],
            missing_left=[bool(split.missing_left) for split in splits],
            saw_missing=[split.saw_missing for split in splits],
            unseen_left=[split.by_level and split.negated for split in splits],
            lists_all=[split.other_levels is not None for split in splits],
            levels=[level for levels in listed for level in levels],
            level_left=[
                (level in split.levels) != split.negated
                for split, levels in zip(splits, listed, strict=True)
                for level in levels
            ],
            value=np.ldexp(value, measurer.grower.target_exponent, out=value),
            rows=rows,
            weight=np.ldexp(weight, measurer.weight_exponent),
            impurity=np.ldexp(loss / weight * factor, exponent),
            merit=merit,
        )
