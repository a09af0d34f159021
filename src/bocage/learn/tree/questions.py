"""Building a tree from given questions, with every figure taken from the rows.

An outline holds questions by place: the root is at 1, and the children of place p are at 2p and 2p + 1.
Unlike a node's number, a place does not change when another part of the tree does.
"""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.inspect import NodeInspector
from bocage.engine.cart.summary import HALF_SLACK
from bocage.engine.nodes import LEAF, Tree, left_children
from bocage.learn.tree.grower import TreeGrower

ROOT = 1


@dataclass(frozen=True)
class Question:
    """Which rows go left, in the encoding of `data.schema`."""

    position: int
    #: Values up to this go left. Infinity asks "is missing"; NaN asks about `levels`.
    threshold: float = math.nan
    #: The levels that go left or, if `negated`, the only ones that go right.
    levels: frozenset[int] = frozenset()
    negated: bool = False
    #: None leaves it to the rows: the side that scores best, or the heavier one if none is missing.
    missing_left: bool | None = None

    def sends_left(self, cells: NDArray[np.float64]) -> NDArray[np.bool_]:
        by_level = math.isnan(self.threshold)
        left = np.isin(cells, list(self.levels)) != self.negated if by_level else cells <= self.threshold
        return np.where(np.isnan(cells), bool(self.missing_left), left)


Outline = dict[int, Question]


def question_at(tree: Tree, node: int) -> Question:
    entries, negated = slice(*tree.level_start[node : node + 2]), bool(tree.unseen_left[node])
    levels = frozenset(tree.levels[entries][tree.level_left[entries] != negated].tolist())
    return Question(
        int(tree.column[node]), float(tree.threshold[node]), levels, negated, bool(tree.missing_left[node])
    )


def places_of(tree: Tree, root: int = ROOT) -> list[int]:
    """Each node's place, were the tree grafted at `root`."""
    places = [root]
    for node in tree.splits.tolist():
        places += [2 * places[node], 2 * places[node] + 1]
    return places


def outline_of(tree: Tree, root: int = ROOT) -> Outline:
    places = places_of(tree, root)
    return {places[node]: question_at(tree, node) for node in tree.splits.tolist()}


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
    """Measures sets of a nursery's rows, and splits them."""

    def __init__(self, grower: TreeGrower, rows: NDArray | None = None) -> None:
        self.grower = grower
        sample, self.weight_exponent = grower.sample(rows)
        #: Without those of weight zero; in order of target under absolute error.
        self.rows = sample.rows.astype(np.intp)
        self.weight = sample.weight if sample.weighted else np.ones(grower.data.n_rows)
        self._inspector = NodeInspector(sample, grower.rules(sample))

    def measure(self, rows: NDArray) -> _NodeStatistics:
        grower, node = self.grower, self._inspector.open(rows.astype(np.uint32))
        value = np.array([node.value])
        if grower.n_classes:
            totals = np.bincount(grower.target[rows].astype(np.intp), self.weight[rows], grower.n_classes)
            value = totals / totals.sum()
        return _NodeStatistics(value, len(rows), node.weight, node.impurity)

    def split(self, question: Question, rows: NDArray) -> tuple[Question, NDArray, NDArray]:
        """The question with its side for missing values settled, then the rows that go left and right."""
        cells = cells_of(self.grower, question.position, rows)
        if question.missing_left is None:
            question = replace(question, missing_left=self._missing_goes_left(question, cells, rows))
        left = question.sends_left(cells)
        return question, rows[left], rows[~left]

    def _missing_goes_left(self, question: Question, cells: NDArray, rows: NDArray) -> bool:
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


class _Split(NamedTuple):
    """A node's entries in the arrays of a Tree."""

    column: int = LEAF
    threshold: float = 0.0
    missing_left: bool = False
    saw_missing: bool = False
    unseen_left: bool = False
    lists_all: bool = False
    #: Sorted pairs of a level and whether it goes left.
    listing: tuple[tuple[int, bool], ...] = ()


def _described(grower: TreeGrower, question: Question, rows: NDArray) -> _Split:
    cells = cells_of(grower, question.position, rows)
    missing = np.isnan(cells)
    split = _Split(question.position, question.threshold, bool(question.missing_left), bool(missing.any()))
    if not math.isnan(question.threshold):
        return split
    # As in a grown tree, the other side's levels are listed only if that reads shorter.
    others = set(np.unique(cells[~missing]).astype(np.intp).tolist()) - question.levels
    lists_all = len(others) <= len(question.levels)
    listed = sorted(question.levels | others if lists_all else question.levels)
    listing = tuple((level, (level in question.levels) != question.negated) for level in listed)
    return split._replace(unseen_left=question.negated, lists_all=lists_all, listing=listing)


def build_tree(outline: Outline, grower: TreeGrower, rows: NDArray | None = None) -> Tree:
    """The tree that asks these questions of the nursery's rows, or of some of them.

    A question that sends every row the same way is left out, and that side takes its place.
    """
    measurer = NodeMeasurer(grower, rows)
    figures: list[_NodeStatistics] = []
    splits: list[_Split] = []
    waiting = deque([(ROOT, measurer.rows)])
    while waiting:
        place, reached = waiting.popleft()
        split = _Split()
        while place in outline:
            question, left, right = measurer.split(outline[place], reached)
            if len(left) and len(right):
                split = _described(grower, question, reached)
                waiting += [(2 * place, left), (2 * place + 1, right)]
                break
            place = 2 * place + (not len(left))
        figures.append(measurer.measure(reached))
        splits.append(split)
    return _as_tree(splits, figures, measurer)


def _as_tree(splits: list[_Split], figures: list[_NodeStatistics], measurer: NodeMeasurer) -> Tree:
    column, threshold, *flags = (np.array(field) for field in list(zip(*splits, strict=True))[:-1])
    value, rows, weight, loss = map(np.array, zip(*figures, strict=True))
    listing = np.array([entry for split in splits for entry in split.listing], np.int32).reshape(-1, 2)
    asks = column != LEAF
    left = left_children(asks)
    merit = np.zeros(len(asks))
    merit[asks] = np.maximum(loss[asks] - loss[left[asks]] - loss[left[asks] + 1], 0.0) / (loss[0] or 1.0)
    factor, exponent = measurer.grower.impurity_unit
    with np.errstate(over="ignore", under="ignore"):
        return Tree(
            column=column.astype(np.int32),
            left=left,
            threshold=threshold.astype(np.float64),
            **dict(zip(_Split._fields[2:-1], flags, strict=True)),
            level_start=np.cumsum([0, *(len(split.listing) for split in splits)], dtype=np.int64),
            levels=listing[:, 0].copy(),
            level_left=listing[:, 1].astype(bool),
            value=np.ldexp(value, measurer.grower.target_exponent),
            rows=rows.astype(np.int64),
            weight=np.ldexp(weight, measurer.weight_exponent),
            impurity=np.ldexp(loss / weight * factor, exponent),
            merit=merit,
        )
