"""The best leaf and the best single question for 64 sets of rows, in one pass per ordering.

`members[row]` has a bit for each set that holds the row. The scans return scores, as `subsets` defines them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.optimal.lanes import at_least, choose, larger, load, spread, store
from bocage.engine.optimal.subsets import Subset
from bocage.engine.runtime.intrinsics import Pointer
from bocage.engine.runtime.jit import inner

#: The vectors in `LaneSums.vectors`. LEAST is the fewest rows in a leaf. LEAF and STUMP are scores, and
#: ORDERING is the one that the best stump cuts.
COUNT, WEIGHT, COST, LEAST, LEAF, STUMP, ORDERING = range(7)
N_VECTORS = 7
#: A side's weight comes from a subtraction, so below this share of the whole it is rounding error.
LEAST_WEIGHT = 1e-14
_NO_WEIGHT = 1e-150
_ALL, _NONE = ~np.uint64(0), np.uint64(0)


class LaneSums(NamedTuple):
    """The sums of 64 sets of rows, one to a lane."""

    members: NDArray[np.uint64]
    vectors: NDArray
    #: A vector per slot.
    totals: NDArray
    before: NDArray
    switched: NDArray


@inner
def score_leaves(rows: Subset, size: int, sums: LaneSums, n_slots: int, squared: bool | None) -> None:
    vectors, totals = sums.vectors, sums.totals
    zero = weight = cost = score = spread(vectors, 0)
    for slot in range(n_slots):
        store(totals, slot, zero)
    for row in range(size):
        members, slot = sums.members[row], rows.slot[row]
        store(totals, slot, load(totals, slot) + choose(members, spread(vectors, rows.amount[row]), zero))
        cost = cost + choose(members, spread(vectors, rows.cost[row]), zero)
        if squared is not None:
            weight = weight + choose(members, spread(vectors, rows.weight[row]), zero)
    weight = larger(weight, spread(vectors, _NO_WEIGHT))  # A lane that is not in use holds no row.
    for slot in range(n_slots):
        total = load(totals, slot)
        score = larger(score, total) if squared is None else score + total * total / weight
    store(vectors, WEIGHT, weight)
    store(vectors, COST, cost)
    store(vectors, LEAF, score)
    store(vectors, STUMP, score)


@inner
def scan_votes(
    rows: Subset, order: Pointer, rank: Pointer, size: int, sums: LaneSums, n_slots: int, limited: bool
) -> None:
    """Raise STUMP to the most weight that one cut of this ordering classifies rightly.

    A stump answers one class, then switches to another. `top` is the best that one class has done so far,
    and `switched[c]` the best with a switch to c. As `top` only rises, the best time to switch to c is at
    the last cut before a row of class c. So each row costs the same, however many classes there are.
    """
    vectors, before, switched = sums.vectors, sums.before, sums.switched
    zero = top = top_at_cut = count = spread(vectors, 0)
    least, most = load(vectors, LEAST), load(vectors, COUNT) - load(vectors, LEAST)
    for slot in range(n_slots):
        store(before, slot, zero)
        store(switched, slot, zero)
    for position in range(size):
        row = order[position]
        members, slot = sums.members[row], rows.slot[row]
        may_cut = _ALL if rank[row] == position else _NONE
        if limited:
            may_cut &= at_least(count, least) & at_least(most, count)
            count = count + choose(members, spread(vectors, 1), zero)
        top_at_cut = choose(may_cut, top, top_at_cut)
        amount = choose(members, spread(vectors, rows.amount[row]), zero)
        own = load(before, slot) + amount
        store(before, slot, own)
        top = larger(top, own)
        store(switched, slot, larger(load(switched, slot), top_at_cut) + amount)
    for slot in range(n_slots):
        store(vectors, STUMP, larger(load(vectors, STUMP), load(switched, slot)))


@inner
def scan_squares(
    rows: Subset, order: Pointer, rank: Pointer, size: int, sums: LaneSums, n_slots: int, limited: bool
) -> None:
    """Raise STUMP to the best that one cut of this ordering scores under squared error."""
    vectors, before = sums.vectors, sums.before
    zero = on_left = count = spread(vectors, 0)
    weight, best = load(vectors, WEIGHT), load(vectors, STUMP)
    tiny = weight * spread(vectors, LEAST_WEIGHT) + spread(vectors, _NO_WEIGHT)
    least, most = load(vectors, LEAST), load(vectors, COUNT) - load(vectors, LEAST)
    for slot in range(n_slots):
        store(before, slot, zero)
    for position in range(size):
        row = order[position]
        if rank[row] == position:
            left_squares = right_squares = zero
            for slot in range(n_slots):
                left = load(before, slot)
                right = load(sums.totals, slot) - left
                left_squares, right_squares = left_squares + left * left, right_squares + right * right
            left_weight, right_weight = larger(on_left, tiny), larger(weight - on_left, tiny)
            score = (left_squares * right_weight + right_squares * left_weight) / (left_weight * right_weight)
            if limited:
                score = choose(at_least(count, least) & at_least(most, count), score, zero)
            best = larger(score, best)
        members, own = sums.members[row], rows.slot[row]
        store(before, own, load(before, own) + choose(members, spread(vectors, rows.amount[row]), zero))
        on_left = on_left + choose(members, spread(vectors, rows.weight[row]), zero)
        if limited:
            count = count + choose(members, spread(vectors, 1), zero)
    store(vectors, STUMP, best)
