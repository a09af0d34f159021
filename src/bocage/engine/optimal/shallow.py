"""The best tree of depth two.

More rows never lose less. So between two cuts of an ordering, the left side loses at least what it does at
the lower cut, and the right side at least what it does at the higher. A span of cuts is dropped when these
two floors add up to the best loss known, and is otherwise divided by trying cuts within it. A round tries
32 cuts from any spans, and scans their 64 sides together.

With a least size of leaf, more rows can lose less, as they allow more questions. A floor therefore comes
from leaves that may be smaller by as many rows as the span could add.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.optimal import scans
from bocage.engine.optimal.lanes import WIDTH, at_least, choose, load, new_blocks, spread, store
from bocage.engine.optimal.scans import LaneSums, scan_squares, scan_votes, score_leaves
from bocage.engine.optimal.subsets import NO_CUT, Subset, cut_near
from bocage.engine.runtime.intrinsics import as_int, pointers
from bocage.engine.runtime.jit import inner, kernel

_CUTS = WIDTH // 2
#: Spans are taken oldest first. With less than this much room left, newest first, which adds fewer than that.
_HEADROOM = 1 << 13

#: The cuts strictly between `low` and `high`, with `leaves` on the left, and a floor for each side's loss.
_SPAN = [("ordering", "i8"), ("leaves", "i8"), ("low", "i8"), ("high", "i8"), ("left", "f8"), ("right", "f8")]
#: A cut being tried, in a span that ends at its neighbours: those in the same round, if it has any.
_TRIED_CUT = [*_SPAN, ("cut", "i8"), ("follows", "?"), ("is_last", "?")]


class Goal(NamedTuple):
    """What a search of two levels looks for, and when it may give up."""

    leaves: int
    min_leaf: int
    #: Only a loss below this is of use, and none can be below `floor`.
    bound: float
    floor: float
    #: Losses this close are equal.
    slack: float
    most_cuts: int


class SearchBuffers(NamedTuple):
    """One thread's buffers."""

    sums: LaneSums
    spans: NDArray
    tried_cuts: NDArray
    goes_left: NDArray[np.uint32]
    #: The best tree's ordering, cut and leaves on the left, then its sides' orderings; and their losses.
    best: NDArray[np.int64]
    losses: NDArray[np.float64]


def new_search_buffers(rows: Subset, n_slots: int) -> SearchBuffers:
    n_orderings, n_rows = rows.order.shape
    blocks = [new_blocks(count, rows.cost.dtype) for count in (scans.N_VECTORS, n_slots, n_slots, n_slots)]
    return SearchBuffers(
        LaneSums(np.empty(n_rows, np.uint64), *blocks),
        np.empty(2 * n_orderings + 2 * _HEADROOM, np.dtype(_SPAN, align=True)),
        np.empty(_CUTS, np.dtype(_TRIED_CUT, align=True)),
        np.empty(n_rows, np.uint32),
        np.zeros(5, np.int64),
        np.zeros(2),
    )


@inner
def _push(spans: NDArray, end: int, like: Any, low: int, high: int, left: float, right: float) -> int:
    span = spans[end % len(spans)]
    span["ordering"], span["leaves"] = like["ordering"], like["leaves"]
    span["low"], span["high"], span["left"], span["right"] = low, high, left, right
    return end + 1


@inner
def _divide(rows: Subset, span: Any, n_cuts: int, tried_cuts: NDArray, first: int) -> int:
    """Add up to `n_cuts` evenly spread cuts of a span to those to try, and return their new number."""
    count, low, high = first, span["low"], span["high"]
    for part in range(n_cuts):
        target = low + (high - low) // (n_cuts - part + 1)
        cut = cut_near(rows.order, rows.rank, span["ordering"], low, target, high)
        if cut == NO_CUT:
            break
        tried = tried_cuts[count]
        tried["ordering"], tried["leaves"], tried["cut"] = span["ordering"], span["leaves"], cut
        tried["low"], tried["high"], tried["left"], tried["right"] = low, high, span["left"], span["right"]
        tried["follows"], tried["is_last"] = count > first, True
        if count > first:
            tried_cuts[count - 1]["high"], tried_cuts[count - 1]["is_last"] = cut, False
        count, low = count + 1, cut
    return count


@kernel
def eased_leaves(
    order: NDArray, rank: NDArray, ordering: int, low: int, cut: int, high: int, min_leaf: int
) -> tuple[int, int]:
    """The least sizes of leaf under which the two sides of a cut give floors for the rest of its span."""
    above = as_int(rank[ordering, order[ordering, high - 1]]) - cut
    below = cut - low - 1 if rank[ordering, order[ordering, cut - 1]] > low else 0
    return max(min_leaf - above, 1), max(min_leaf - below, 1)


@inner
def _mark_sides(subset: Subset, buffers: SearchBuffers, n_in_round: int, min_leaf: int) -> None:
    """Lanes 0 to 31 hold the cuts' left sides, and lanes 32 to 63 their right sides."""
    size, vectors = len(subset.slot), pointers(buffers.sums.vectors)
    goes_left, members = pointers(buffers.goes_left), pointers(buffers.sums.members)
    for row in range(size):
        goes_left[row] = 0
    for lane in range(n_in_round):
        tried = buffers.tried_cuts[lane]
        ordering, cut = tried["ordering"], tried["cut"]
        rank, limit, bit = pointers(subset.rank[ordering]), np.uint32(cut), np.uint32(1 << lane)
        for row in range(size):
            goes_left[row] |= bit if rank[row] < limit else np.uint32(0)
        left, right = eased_leaves(
            subset.order, subset.rank, ordering, tried["low"], cut, tried["high"], min_leaf
        )
        vectors[scans.LEAST * WIDTH + lane], vectors[scans.LEAST * WIDTH + _CUTS + lane] = left, right
        vectors[scans.COUNT * WIDTH + lane], vectors[scans.COUNT * WIDTH + _CUTS + lane] = cut, size - cut
    for row in range(size):
        left_of = np.uint64(goes_left[row])
        members[row] = left_of | ~left_of << np.uint64(_CUTS)


@inner
def _score_sides(
    subset: Subset, buffers: SearchBuffers, squared: bool | None, limited: bool, stop: NDArray
) -> None:
    n_orderings, size = subset.order.shape
    rows, sums, n_slots = pointers(subset), pointers(buffers.sums), len(buffers.sums.totals) // WIDTH
    vectors = sums.vectors
    score_leaves(rows, size, sums, n_slots, squared)
    store(vectors, scans.ORDERING, spread(vectors, 0))
    for ordering in range(n_orderings):
        order, rank = pointers(subset.order[ordering]), pointers(subset.rank[ordering])
        if stop[0] or not rank[order[size - 1]]:
            continue
        before = load(vectors, scans.STUMP)
        if squared is None:
            scan_votes(rows, order, rank, size, sums, n_slots, limited)
        else:
            scan_squares(rows, order, rank, size, sums, n_slots, limited)
        no_better = at_least(before, load(vectors, scans.STUMP))
        store(
            vectors,
            scans.ORDERING,
            choose(no_better, load(vectors, scans.ORDERING), spread(vectors, ordering)),
        )


@inner
def _side_loss(vectors: NDArray, lane: int, leaves: int) -> float:
    score = vectors[(scans.LEAF if leaves == 1 else scans.STUMP) * WIDTH + lane]
    return max(np.float64(vectors[scans.COST * WIDTH + lane]) - np.float64(score), 0.0)


@kernel
def search_two_levels(
    rows: Subset, goal: Goal, buffers: SearchBuffers, squared: bool | None, leads: NDArray, stop: NDArray
) -> tuple[float, bool]:
    """The least loss below the bound, or else the bound, and whether the search was complete.

    Leaves the tree in `buffers`, and in `leads` the best loss and cut met in each ordering. `squared` is None
    for misclassification. Another thread may set `stop[0]`.
    """
    n_orderings, size = rows.order.shape
    spans, tried_cuts, vectors = buffers.spans, buffers.tried_cuts, buffers.sums.vectors
    start = end = n_tried = as_int(0)
    for ordering in range(n_orderings):
        for leaves in range(goal.leaves - 2, 3):
            tried_cuts[0]["ordering"], tried_cuts[0]["leaves"] = ordering, leaves
            end = _push(spans, end, tried_cuts[0], goal.min_leaf - 1, size - goal.min_leaf + 1, 0.0, 0.0)
    best = goal.bound
    while start < end and best > goal.floor + goal.slack:
        if stop[0] or n_tried >= goal.most_cuts:
            return best, False
        n_in_round = as_int(0)
        crowded = end - start > len(spans) - _HEADROOM
        while start < end and n_in_round < _CUTS:
            n_cuts = max((_CUTS - n_in_round) // (end - start), 1)
            span = spans[(end - 1 if crowded else start) % len(spans)]
            start, end = start + (not crowded), end - crowded
            if span["left"] + span["right"] < best - goal.slack:
                n_in_round = _divide(rows, span, n_cuts, tried_cuts, n_in_round)
        if not n_in_round:
            break
        n_tried += n_in_round
        _mark_sides(rows, buffers, n_in_round, goal.min_leaf)
        _score_sides(rows, buffers, squared, goal.min_leaf > 1, stop)

        left_floor = 0.0
        for lane in range(n_in_round):
            tried = tried_cuts[lane]
            ordering, cut = tried["ordering"], tried["cut"]
            left = _side_loss(vectors, lane, tried["leaves"])
            right = _side_loss(vectors, _CUTS + lane, goal.leaves - tried["leaves"])
            least = min(vectors[scans.LEAST * WIDTH + lane], vectors[scans.LEAST * WIDTH + _CUTS + lane])
            if left + right < leads[0, ordering]:
                leads[0, ordering], leads[1, ordering] = left + right, cut
            if left + right < best - goal.slack:
                if least < goal.min_leaf:
                    end = _push(spans, end, tried, cut - 1, cut + 1, left, right)
                else:
                    best, buffers.losses[0], buffers.losses[1] = left + right, left, right
                    buffers.best[0], buffers.best[1], buffers.best[2] = ordering, cut, tried["leaves"]
                    buffers.best[3] = vectors[scans.ORDERING * WIDTH + lane]
                    buffers.best[4] = vectors[scans.ORDERING * WIDTH + _CUTS + lane]
            left_floor = left_floor if tried["follows"] else tried["left"]
            right = max(right, tried["right"])
            if cut - tried["low"] > 1 and left_floor + right < best - goal.slack:
                end = _push(spans, end, tried, tried["low"], cut, left_floor, right)
            left_floor = max(left, tried["left"])
            if (
                tried["is_last"]
                and tried["high"] - cut > 1
                and left_floor + tried["right"] < best - goal.slack
            ):
                end = _push(spans, end, tried, cut, tried["high"], left_floor, tried["right"])
    return best, not stop[0]
