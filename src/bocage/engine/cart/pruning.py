"""Cost-complexity pruning: the price per leaf at which each split stops paying for itself.

Bottom up, each subtree keeps a heap of its bundles: splits that fall together, with the gain that they
bring per split. A new split takes in every bundle below it that is worth more per split than it is, since
those cannot outlive it. Skew heaps merge in logarithmic time, so the whole path costs O(n log n).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import LEAF, Tree
from bocage.engine.runtime.intrinsics import as_int, pointers
from bocage.engine.runtime.jit import inner, kernel

#: A price of 0 means no pruning, so a split that gains nothing falls at the least price above it.
LEAST_PRICE = 1e-300
_EMPTY = -1


class _Heaps(NamedTuple):
    price: NDArray[np.float64]
    n_splits: NDArray[np.int32]
    top: NDArray[np.int32]
    near: NDArray[np.int32]
    far: NDArray[np.int32]


def collapse_prices(tree: Tree) -> NDArray[np.float64]:
    """Per node, in the units of `tree.merit`. A leaf's is 0, and no node's exceeds its parent's."""
    heaps = _Heaps(np.zeros(tree.n_nodes), *(np.full(tree.n_nodes, _EMPTY, np.int32) for _ in range(4)))
    _price_splits(tree.column, tree.left, tree.merit, heaps)
    return heaps.price


@inner
def _merge(heaps: _Heaps, one: int, other: int) -> int:
    top = last = _EMPTY
    while one != _EMPTY and other != _EMPTY:
        if heaps.price[one] < heaps.price[other]:
            one, other = other, one
        if last == _EMPTY:
            top = one
        else:
            heaps.near[last] = one
        last, one = one, as_int(heaps.far[one])
        heaps.far[last] = heaps.near[last]
    if last == _EMPTY:
        return max(one, other)
    heaps.near[last] = max(one, other)
    return top


@kernel
def _price_splits(column: NDArray, left: NDArray, merit: NDArray, arrays: _Heaps) -> None:
    heaps = pointers(arrays)
    for node in range(len(column) - 1, -1, -1):
        if column[node] == LEAF:
            continue
        below = _merge(heaps, as_int(heaps.top[left[node]]), as_int(heaps.top[left[node] + 1]))
        gain, n_splits = merit[node], 1
        while below != _EMPTY and heaps.price[below] * n_splits >= gain:
            gain += heaps.price[below] * heaps.n_splits[below]
            n_splits += heaps.n_splits[below]
            below = _merge(heaps, as_int(heaps.near[below]), as_int(heaps.far[below]))
        # What remains is cheaper than this bundle, which therefore tops the heap.
        heaps.price[node], heaps.n_splits[node] = max(gain / n_splits, LEAST_PRICE), n_splits
        heaps.top[node], heaps.near[node] = node, below
    for node in range(len(column)):
        for child in range(left[node], left[node] + 2 if column[node] != LEAF else 0):
            heaps.price[child] = min(heaps.price[child], heaps.price[node])
