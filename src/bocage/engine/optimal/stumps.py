"""The best single question for one set of rows."""

import numpy as np
from numpy.typing import NDArray

from bocage.engine.optimal.scans import LEAST_WEIGHT
from bocage.engine.optimal.subsets import NO_CUT, Subset, score_of
from bocage.engine.runtime.intrinsics import pointers, shift
from bocage.engine.runtime.jit import kernel


@kernel
def best_stump(
    subset: Subset,
    squared: bool,
    min_leaf: int,
    slack: float,
    totals: NDArray,
    buffer: NDArray,
    stop: NDArray,
) -> tuple[float, int, int]:
    """Its loss, ordering and cut, given the `totals` of `leaf_loss`.

    Many cuts make the same number of mistakes. Of those, the one with the least Brier loss wins.
    """
    n_orderings, n_rows = subset.order.shape
    rows, n_slots = pointers(subset), len(totals)
    left, right = pointers(buffer), shift(pointers(buffer), n_slots)
    weight = cost = 0.0
    for row in range(n_rows):
        weight += rows.weight[row]
        cost += rows.cost[row]
    best, best_purity, best_ordering, best_cut = -np.inf, -np.inf, 0, NO_CUT
    for ordering in range(n_orderings):
        if stop[0]:
            break
        order, rank = pointers(subset.order[ordering]), pointers(subset.rank[ordering])
        for slot in range(n_slots):
            left[slot], right[slot] = 0.0, totals[slot]
        on_left = 0.0
        for position in range(n_rows - min_leaf + 1):
            row = order[position]
            if rank[row] == position and position >= min_leaf:
                on_right = max(weight - on_left, weight * LEAST_WEIGHT)
                score = score_of(left, n_slots, on_left, squared) + score_of(
                    right, n_slots, on_right, squared
                )
                if score >= best - slack:
                    purity = score_of(left, n_slots, on_left, True) + score_of(right, n_slots, on_right, True)
                    if score > best + slack or purity > best_purity + slack:
                        best, best_purity, best_ordering, best_cut = score, purity, ordering, position
            left[rows.slot[row]] += rows.amount[row]
            right[rows.slot[row]] -= rows.amount[row]
            on_left += rows.weight[row]
    return max(cost - best, 0.0), best_ordering, best_cut
