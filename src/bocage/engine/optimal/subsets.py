"""The rows that reach a node, sorted in every ordering that a question may cut.

A cut is the number of rows that go left. A row's rank is the number of rows strictly before it, so a cut
is possible exactly where a row's rank is its position:

    position   0    1    2    3    4
    value      3    5    5    5    8
    rank       0    1    1    1    4       cuts at 1 and 4

Every loss is the sum of its rows' `cost`, less a score made from the sums of `amount` in each `slot`:

                        slot    amount        cost          score
    misclassification   class   w             w             the largest sum
    squared error       0       w y           w y²          sum² / weight
    Brier               class   w             w             the total of sum² / weight
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.runtime.intrinsics import Pointer, as_int, pointers
from bocage.engine.runtime.jit import inner, kernel

NO_CUT = 0


class Subset(NamedTuple):
    """Rows are numbered from 0. The last three arrays share a type: integers, where that is exact."""

    order: NDArray[np.uint32]  #: Per ordering, the row at each position.
    rank: NDArray[np.uint32]  #: Per ordering, the rank of each row.
    slot: NDArray[np.uint32]
    amount: NDArray
    weight: NDArray
    cost: NDArray


def sort_rows(keys: Iterable[NDArray], n_orderings: int, n_rows: int) -> tuple[NDArray, NDArray]:
    """The `order` and `rank` of a Subset, from a small whole number per row for each ordering."""
    order, rank = np.empty((2, n_orderings, n_rows), np.uint32)
    for ordering, key in enumerate(keys):
        rank[ordering] = key
        _count_out(rank[ordering], np.zeros(int(key.max()) + 2, np.uint32), order[ordering])
    return order, rank


@kernel
def _count_out(keys: NDArray, starts: NDArray, order: NDArray) -> None:
    """A counting sort, which leaves each row's rank in place of its key."""
    for row in range(len(keys)):
        starts[as_int(keys[row]) + 1] += 1
    for key in range(1, len(starts)):
        starts[key] += starts[key - 1]
    for row in range(len(keys)):
        order[starts[keys[row]]] = row
        starts[keys[row]] += 1
    for row in range(len(keys)):
        keys[row] = starts[as_int(keys[row]) - 1] if keys[row] else 0


def side_of(rows: Subset, ordering: int, cut: int, left: bool, stop: NDArray) -> Subset:
    """The result is of no use if another thread has set `stop[0]`."""
    n_orderings, n_rows = rows.order.shape
    size = cut if left else n_rows - cut
    order, rank = np.empty((2, n_orderings, size), np.uint32)
    side = Subset(order, rank, np.empty(size, np.uint32), *np.empty((3, size), rows.cost.dtype))
    _fill_side(rows, ordering, cut, left, np.empty(n_rows, np.uint32), side, stop)
    return side


@kernel
def _fill_side(
    rows: Subset, ordering: int, cut: int, left: bool, numbers: NDArray, side: Subset, stop: NDArray
) -> None:
    n_orderings, n_rows = rows.order.shape
    source, out, renumbered, size = pointers(rows), pointers(side), pointers(numbers), len(side.slot)
    count = 0
    for row in range(n_rows):
        kept = (rows.rank[ordering, row] < cut) == left
        renumbered[row] = count if kept else size
        if kept:
            out.slot[count], out.amount[count] = source.slot[row], source.amount[row]
            out.weight[count], out.cost[count] = source.weight[row], source.cost[row]
            count += 1
    for index in range(n_orderings):
        if stop[0]:
            return
        old_order, old_rank = pointers(rows.order[index]), pointers(rows.rank[index])
        order, rank = pointers(side.order[index]), pointers(side.rank[index])
        count = position = 0
        while count < size:
            order[count] = old_order[position]
            count += renumbered[old_order[position]] < size
            position += 1
        start, previous = 0, old_rank[order[0]]
        for position in range(size):
            row = order[position]
            start = start if old_rank[row] == previous else position
            previous, order[position], rank[renumbered[row]] = old_rank[row], renumbered[row], start


@kernel
def cut_near(order: NDArray, rank: NDArray, ordering: int, low: int, target: int, high: int) -> int:
    """A cut strictly between `low` and `high` that is close to `target`, or NO_CUT."""
    if high - low < 2 or rank[ordering, order[ordering, high - 1]] <= low:
        return NO_CUT
    position = min(max(target, low + 1), high - 1)
    while rank[ordering, order[ordering, position]] <= low:
        position += 1
    return as_int(rank[ordering, order[ordering, position]])


@inner
def score_of(sums: Pointer, n_slots: int, weight: float, squared: bool) -> float:
    score = 0.0
    for slot in range(n_slots):
        score = score + sums[slot] * sums[slot] / weight if squared else max(score, sums[slot])
    return score


@kernel
def leaf_loss(rows: Subset, squared: bool, sums: NDArray) -> float:
    """Also leaves each slot's total in `sums`."""
    for slot in range(len(sums)):
        sums[slot] = 0.0
    weight = cost = 0.0
    for row in range(len(rows.slot)):
        sums[rows.slot[row]] += rows.amount[row]
        weight += rows.weight[row]
        cost += rows.cost[row]
    return max(cost - score_of(pointers(sums), len(sums), weight, squared), 0.0)
