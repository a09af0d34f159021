"""Finding one tree's questions in another, by what they do to rows rather than by where they stand.

Two questions are the same if they ask about one column, most rows of the smaller node reach the other too,
and the rows that reach both are divided alike. Swapping a question with its child therefore changes nothing.
"""

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.folding import opened_splits
from bocage.model.totals import subtree_totals

_LEAST_OVERLAP = 0.5
_LEAST_CORRELATION = 0.5
#: How many of another tree's most useful branches are searched.
_MOST_SEARCHED = 100


def top_of(tree: Tree, n_leaves: int) -> tuple[Tree, NDArray[np.intp]]:
    """Its most useful splits, and their nodes' numbers in the whole tree."""
    if tree.n_leaves <= n_leaves:
        return tree, np.arange(tree.n_nodes)
    return tree.collapsed(opened_splits(tree, n_leaves))


class SplitMatcher:
    """The questions of a small tree, and weighted rows on which to recognise them."""

    def __init__(self, tree: Tree, matrix: Matrix, weight: NDArray) -> None:
        self.tree, self.matrix, self.weight = tree, matrix, weight
        self.leaves = find_leaves(pack_routes(tree), matrix, ThreadBudget())

    def find(self, other: Tree, leaves: NDArray) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Whether `other`, where the rows end at `leaves`, asks each question; and at what threshold."""
        if other.n_leaves > _MOST_SEARCHED:
            other = top_of(other, _MOST_SEARCHED)[0]
            leaves = find_leaves(pack_routes(other), self.matrix, ThreadBudget())
        likeness = self._likeness(other, leaves)
        found, thresholds = np.zeros(len(likeness), bool), np.full(len(likeness), np.nan)
        # The closest pairs first, so that no question stands for two.
        while likeness.size and likeness.flat[best := likeness.argmax()] >= _LEAST_CORRELATION:
            own, theirs = divmod(int(best), likeness.shape[1])
            found[own], thresholds[own] = True, other.threshold[other.splits[theirs]]
            likeness[own] = likeness[:, theirs] = 0
        return found, thresholds

    def _likeness(self, other: Tree, leaves: NDArray) -> NDArray[np.float64]:
        """By own split and other split: the correlation of their sides, or 0 if they are not comparable."""
        tree = self.tree
        pairs = np.bincount(self.leaves * other.n_nodes + leaves, self.weight, tree.n_nodes * other.n_nodes)
        by_own_node = subtree_totals(tree.left, pairs.reshape(tree.n_nodes, -1))
        # The weight that reaches both a node of ours and one of theirs. Children follow the root in pairs.
        both = subtree_totals(other.left, by_own_node.T).T
        a, b, c, d = both[1::2, 1::2], both[1::2, 2::2], both[2::2, 1::2], both[2::2, 2::2]
        smaller = np.minimum.outer(both[tree.splits, 0], both[0, other.splits])
        comparable = tree.column[tree.splits, None] == other.column[other.splits]
        comparable &= a + b + c + d >= _LEAST_OVERLAP * smaller
        scale = np.sqrt((a + b) * (c + d) * (a + c) * (b + d))
        return comparable * np.abs(a * d - b * c) / np.maximum(scale, 1e-300)
