"""Held-out loss at every size of a tree, in one pass up from each row's leaf.

Sizes are numbered from the largest. A node is the leaf for one run of them, from `since[node]` to just
before its parent's, so a row's loss changes only where its path does. Each change is added to a table of
differences, whose running sum is the total at each size: O(rows x depth), whatever the number of sizes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.state import ABSOLUTE, POISSON, SQUARED
from bocage.engine.runtime.intrinsics import as_int, pointers
from bocage.engine.runtime.jit import inner, kernel

#: With w a row's weight and e its loss, the sums of w e, w^2 e, w^2 e^2, and of w where its class is wrong.
N_SUMS = 4
_LEAST_RATE = 1e-100


class HeldOut(NamedTuple):
    """A tree, and rows that it did not see."""

    value: NDArray[np.float64]
    since: NDArray[np.int64]
    above: NDArray[np.int32]  #: The nearest ancestor that is a leaf at some size, or -1.
    norm: NDArray[np.float64]  #: The sum of a node's squared class shares.
    vote: NDArray[np.int64]
    leaves: NDArray[np.int32]
    target: NDArray[np.float64]
    weight: NDArray[np.float64]
    criterion: int  #: Classes are scored by Brier's loss, whatever the tree was grown with.


def hold_out(
    value: NDArray,
    parent: NDArray,
    since: NDArray,
    leaves: NDArray,
    target: NDArray,
    weight: NDArray,
    criterion: int,
) -> HeldOut:
    """`since` holds the first size at which each node asks nothing: 0 for a leaf, and no less going up."""
    above = parent.copy()
    _skip_ancestors(since, above)
    norm, flat = np.einsum("ij,ij->i", value, value), value.ravel()
    flat.flags.writeable = False
    return HeldOut(flat, since, above, norm, value.argmax(axis=1), leaves, target, weight, criterion)


@kernel
def _skip_ancestors(since: NDArray, above: NDArray) -> None:
    for node in range(1, len(since)):
        parent = above[node]
        if above[parent] >= 0 and since[above[parent]] == since[parent]:
            above[node] = above[parent]


@inner
def _loss(held: HeldOut, n_outputs: int, node: int, target: float) -> float:
    if n_outputs > 1:
        return 1 - 2 * held.value[node * n_outputs + as_int(target)] + held.norm[node]
    value = held.value[node]
    if held.criterion == ABSOLUTE:
        return abs(target - value)
    if held.criterion == POISSON:
        return value - target + (target * math.log(target / max(value, _LEAST_RATE)) if target > 0 else 0.0)
    return (target - value) ** 2 if held.criterion == SQUARED else 0.0


@kernel
def _add_changes(arrays: HeldOut, reference: int, table: NDArray) -> None:
    held, changes, n_outputs = pointers(arrays), pointers(table), len(arrays.value) // len(arrays.since)
    for row in range(len(arrays.leaves)):
        target, weight, node = held.target[row], held.weight[row], as_int(held.leaves[row])
        base = 0.0
        if reference >= 0:
            while held.above[node] >= 0 and held.since[held.above[node]] <= reference:
                node = as_int(held.above[node])
            base, node = _loss(held, n_outputs, node, target), as_int(held.leaves[row])
        last_loss = last_wrong = 0.0
        while node >= 0:
            loss, wrong = (
                weight * (_loss(held, n_outputs, node, target) - base),
                weight * (held.vote[node] != target),
            )
            first = held.since[node] * N_SUMS
            changes[first] += loss - last_loss
            changes[first + 1] += weight * (loss - last_loss)
            changes[first + 2] += loss * loss - last_loss * last_loss
            changes[first + 3] += wrong - last_wrong
            last_loss, last_wrong, node = loss, wrong, as_int(held.above[node])


def sum_losses(held: HeldOut, n_sizes: int, reference: int = -1) -> NDArray[np.float64]:
    """The `N_SUMS` sums at each size. Given a `reference` size, each row's loss there is subtracted first."""
    changes = np.zeros((n_sizes + 1, N_SUMS))
    _add_changes(held, reference, changes.ravel())
    return np.cumsum(changes[:-1], axis=0)
