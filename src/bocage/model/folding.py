"""Which part of a large tree to show."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.pruning import collapse_prices
from bocage.engine.nodes import LEAF, Tree, best_first

#: As many leaves as one reads at a glance.
SCREENFUL = 20
#: Every node holds a share for each class, so leaves beyond one per class are limited.
_MOST_SPARE_LEAVES = 400


def screenful(n_outputs: int) -> int:
    """The most leaves of a default tree, which is always shown whole: two per class, if that is more."""
    return max(SCREENFUL, min(2 * n_outputs, n_outputs + _MOST_SPARE_LEAVES))


def opened_splits(tree: Tree, max_leaves: int | None) -> NDArray[np.bool_]:
    """Mark the most useful splits, those that pruning would keep longest, up to `max_leaves` ends."""
    if max_leaves is None or tree.n_leaves <= max_leaves:
        return tree.column != LEAF
    prices = collapse_prices(tree)
    opened = np.zeros(tree.n_nodes, bool)
    ranked = best_first(tree.children, lambda node: None if tree.column[node] == LEAF else -prices[node])
    opened[list(islice(ranked, max_leaves - 1))] = True
    return opened


def levels_below(tree: Tree, node: int) -> Iterator[NDArray[np.int32]]:
    """The columns of a subtree's nodes, level by level. Each level is one run of numbers."""
    first, stop = node, node + 1
    while first < stop:
        yield tree.column[first:stop]
        first, stop = (2 * np.searchsorted(tree.splits, [first, stop]) + 1).tolist()


def leaves_below(tree: Tree, node: int) -> int:
    return sum(int(np.count_nonzero(columns == LEAF)) for columns in levels_below(tree, node))
