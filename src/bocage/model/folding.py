"""Which part of a large tree to show."""

import heapq
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.pruning import collapse_prices
from bocage.engine.nodes import LEAF, Tree


def opened_splits(tree: Tree, max_leaves: int | None) -> NDArray[np.bool_]:
    """Mark the most useful splits, those that pruning would keep longest, up to `max_leaves` ends."""
    if max_leaves is None or tree.n_leaves <= max_leaves:
        return tree.column != LEAF
    prices = collapse_prices(tree)
    opened = np.zeros(tree.n_nodes, bool)
    frontier = [(0.0, 0)]
    for _ in range(max_leaves - 1):
        node = heapq.heappop(frontier)[1]
        opened[node] = True
        for child in (int(tree.left[node]), int(tree.left[node]) + 1):
            if tree.column[child] != LEAF:
                heapq.heappush(frontier, (-prices[child], child))
    return opened


def levels_below(tree: Tree, node: int) -> Iterator[NDArray[np.int32]]:
    """The columns of a subtree's nodes, level by level. Each level is one run of numbers."""
    first, stop = node, node + 1
    while first < stop:
        yield tree.column[first:stop]
        first, stop = (2 * np.searchsorted(tree.splits, [first, stop]) + 1).tolist()


def leaves_below(tree: Tree, node: int) -> int:
    return sum(int(np.count_nonzero(columns == LEAF)) for columns in levels_below(tree, node))
