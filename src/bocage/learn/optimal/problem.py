"""A table as the search sees it, and the way between its trees and the user's questions."""

from collections.abc import Callable
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import Tree
from bocage.engine.optimal.search import Found, Search
from bocage.engine.optimal.subsets import NO_CUT, Subset, sort_rows
from bocage.learn.optimal.orderings import Orderings
from bocage.learn.settings import row_count
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import (
    ROOT,
    NodeMeasurer,
    Outline,
    build_tree,
    cells_of,
    outline_of,
)
from bocage.model.conditions import Split


def _loss_terms(measurer: NodeMeasurer, n_orderings: int) -> tuple[int, bool, tuple[NDArray, ...]]:
    """The number of slots, whether the loss is squared, and each row's terms, as `Subset` holds them."""
    grower, rows = measurer.grower, measurer.rows
    target, weight = grower.target[rows], measurer.weight[rows]
    squared = grower.task.search_objective(grower.settings.objective) != "misclassification"
    if squared and grower.task.has_one_figure:
        # Of two classes, Brier's loss is twice the squared error of the second.
        residual = target - np.average(target, weights=weight)
        return 1, True, (np.zeros(len(rows), np.uint32), weight * residual, weight, weight * residual**2)
    if not squared and weight.min() == weight.max():
        # The narrower the numbers, the more lanes an instruction serves.
        weight = np.ones(len(rows), np.int16 if max(len(rows), n_orderings) < 2**15 else np.int32)
    return grower.n_classes, squared, (target.astype(np.uint32), weight, weight, weight)


class Problem:
    """Its rows are numbered as in `measurer.rows`."""

    def __init__(
        self, grower: TreeGrower, rows: NDArray | None, greedy: Tree, in_time: Callable[[], bool]
    ) -> None:
        """Sorting ends early, and the problem is of no use, once `in_time` says no."""
        self.grower, self.measurer = grower, NodeMeasurer(grower, rows)
        self.greedy, n_rows = outline_of(greedy), len(self.measurer.rows)
        self.orderings = orderings = Orderings(self.measurer, self.greedy)
        keys = map(orderings.keys_of, takewhile(lambda _: in_time(), orderings.all))
        order, self.rank = sort_rows(keys, len(orderings.all), n_rows)
        n_slots, squared, terms = _loss_terms(self.measurer, len(order))
        min_leaf = row_count(grower.settings.min_samples_leaf, n_rows)
        self.search = Search(Subset(order, self.rank, *terms), n_slots, squared, min_leaf)

    def start(self) -> Found:
        """The greedy tree."""
        rows = np.arange(len(self.measurer.rows))
        return self.search.settle(self._as_found(ROOT, rows), rows)

    def _as_found(self, place: int, rows: NDArray) -> Found:
        if place not in self.greedy:
            return Found(0.0)
        question = self.greedy[place]
        left = question.sends_left(cells_of(self.grower, question.position, self.measurer.rows[rows]))
        sides = [(2 * place, rows[left]), (2 * place + 1, rows[~left])]
        ordering, pair = next(
            (index, pair)
            for index, ordering in enumerate(self.orderings.all)
            if ordering.position == question.position
            for pair in (sides, sides[::-1])
            if self.rank[index, pair[0][1]].max() < self.rank[index, pair[1][1]].min()
        )
        return Found(0.0, 0, ordering, len(pair[0][1]), tuple(self._as_found(*side) for side in pair))

    def tree_of(self, found: Found) -> Tree:
        outline: Outline = {}
        everything = np.arange(len(self.measurer.rows))
        waiting = [(ROOT, self.search.settle(found, everything), everything)]
        for place, node, rows in waiting:
            if node.cut == NO_CUT:
                continue
            sides = list(zip(node.sides, self.search.divide(node.ordering, node.cut, rows), strict=True))
            position = self.orderings.all[node.ordering].position
            if np.isnan(cells_of(self.grower, position, self.measurer.rows[sides[0][1]])).all():
                sides.reverse()  # "Is missing" sends missing values right.
            outline[place] = self._question(position, *(self.measurer.rows[side] for _, side in sides))
            waiting += [(2 * place + offset, *side) for offset, side in enumerate(sides)]
        return build_tree(outline, self.grower, self.measurer.rows)

    def _question(self, position: int, left_rows: NDArray, right_rows: NDArray) -> Split:
        left, right = (cells_of(self.grower, position, rows) for rows in (left_rows, right_rows))
        heavier_left = self.measurer.is_heavier(left_rows, right_rows)
        return Split.between(self.grower.schema, position, left, right, heavier_left)
