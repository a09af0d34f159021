"""The best tree of any depth: the branch and bound of `shallow`, steered from Python down to depth two.

The search runs in passes. Early passes try only a few cuts at each node, the best tree's own first, so a
good tree exists whenever time runs out. A pass that leaves nothing untried is the proof.

At the root several cuts are in hand at once, and their results are read in the order in which they were
handed out. What is tried therefore depends on neither the number of threads nor their speed.
"""

import heapq
import math
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.state import UNLIMITED
from bocage.engine.optimal.shallow import Goal, eased_leaves, new_search_buffers, search_two_levels
from bocage.engine.optimal.stumps import best_stump
from bocage.engine.optimal.subsets import NO_CUT, Subset, cut_near, leaf_loss, side_of, sort_rows

#: Losses within this share of the rows' total cost are equal.
_SLACK = 1e-12
_CUTS_IN_HAND = 4
#: The effort of the shallower search that suggests where to start.
_SCOUTING_EFFORT = 4
#: At depth two, a unit of effort buys this many cuts per ordering.
_SHALLOW_CUTS = 4
#: Below this `Search.size`, a depth-two search takes milliseconds.
_QUICK = 3_000_000


class Found(NamedTuple):
    """Without a cut, a tree is a leaf or, with two `leaves`, the best stump along `ordering`."""

    loss: float
    leaves: int = 1
    ordering: int = 0
    cut: int = NO_CUT
    sides: tuple["Found", ...] = ()


class _Subproblem(NamedTuple):
    depth: int
    leaves: int
    min_leaf: int
    #: The most cuts to try at each node.
    effort: int
    bound: float = math.inf
    floor: float = 0.0
    known: Found | None = None


class _Solution(NamedTuple):
    found: Found
    #: If the search was complete, no tree loses less.
    floor: float
    complete: bool
    #: Per ordering, the best loss met and its cut.
    leads: NDArray[np.float64]


class _Span(NamedTuple):
    """The cuts strictly between `low` and `high`, with `leaves` on the left. The least span goes first."""

    priority: tuple[int, float]
    ordering: int
    leaves: int
    low: int
    high: int
    target: int
    left_floor: float = 0.0
    right_floor: float = 0.0
    #: The losses met at `low` and at `high`.
    ends: tuple[float, float] = (math.inf, math.inf)


def _joined(ordering: int, cut: int, left: Found, right: Found) -> Found:
    return Found(left.loss + right.loss, left.leaves + right.leaves, ordering, cut, (left, right))


class Search:
    """Branch and bound for the tree of least loss on some rows."""

    def __init__(self, rows: Subset, n_slots: int, squared: bool, min_leaf: int) -> None:
        self.rows, self.n_slots, self.squared, self.min_leaf = rows, n_slots, squared, min_leaf
        self.slack = _SLACK * float(rows.cost.sum())
        #: Rows times orderings squared, to which the work at depth two is proportional.
        self.size = rows.order.size * len(rows.order)
        #: Any thread may set its one entry, and the search then returns the best tree so far.
        self.stop = np.zeros(1, np.int64)
        self._own = threading.local()

    def warm_up(self) -> None:
        """Compile every kernel of the search, or load it, before any clock is watched."""
        pair = np.arange(2, dtype=np.uint32)
        rows = Subset(pair[None], pair[None], *(np.resize(terms, 2) for terms in self.rows[2:]))
        self._solve_two_levels(
            rows, _Subproblem(2, 4, 1, 1), self._smallest(rows, 2, 1, self.stop)[0], np.zeros((2, 1))
        )
        side_of(rows, 0, cut_near(rows.order, rows.rank, 0, 0, 1, 2), True, self.stop)
        eased_leaves(rows.order, rows.rank, 0, 0, 1, 2, 1)

    def run(self, start: Found, depth: int, leaves: int, pool: Executor | None) -> tuple[Found, bool]:
        """The best tree, which is `start` unless another is better, and whether that is proven."""
        best, complete = start, False
        for effort in self._efforts(min(depth, leaves - 1)):
            problem = _Subproblem(depth, leaves, self.min_leaf, effort, known=best)
            best, _, complete, _ = self.solve(self.rows, problem, _CUTS_IN_HAND, pool)
            if complete or self.stop[0]:
                break
        return best, complete

    def _efforts(self, depth: int) -> tuple[int, ...]:
        if depth > 3:
            return 1, 3, 8, 20, 50, 150, UNLIMITED
        quick = self.min_leaf == 1 and self.size < _QUICK
        return (UNLIMITED,) if depth < 3 or quick else (1, 8, 50, UNLIMITED)

    def divide(self, ordering: int, cut: int, rows: NDArray) -> tuple[NDArray, NDArray]:
        """The numbers of those of some rows that go left at a cut, and right."""
        rank = self.rows.rank[ordering, rows]
        left = rank < np.partition(rank, cut)[cut]
        return rows[left], rows[~left]

    def settle(self, found: Found, rows: NDArray) -> Found:
        """The same tree with its losses measured, its stumps' cuts found, and no split that gains nothing."""
        terms, unsorted = [array[rows] for array in self.rows[2:]], np.empty((0, len(rows)), np.uint32)
        leaf = self._smallest(Subset(unsorted, unsorted, *terms), 1, self.min_leaf, self.stop)[0]
        ordering, cut, sides = found.ordering, found.cut, found.sides
        if cut == NO_CUT and found.leaves > 1:
            keys = np.unique(self.rows.rank[ordering, rows], return_inverse=True)[1]
            along = Subset(*sort_rows([keys], 1, len(rows)), *terms)
            cut, sides = self._smallest(along, 2, self.min_leaf, np.zeros_like(self.stop))[1], (leaf, leaf)
        if cut == NO_CUT:
            return leaf
        tree = _joined(ordering, cut, *map(self.settle, sides, self.divide(ordering, cut, rows)))
        return tree if tree.loss < leaf.loss - self.slack else leaf

    def _smallest(self, rows: Subset, leaves: int, min_leaf: int, stop: NDArray) -> tuple[Found, int]:
        """The best tree of at most one leaf, or two, and its cut."""
        totals = np.empty(self.n_slots)
        own = leaf_loss(rows, self.squared, totals)
        if leaves > 1:
            buffer = np.empty(2 * self.n_slots)
            loss, ordering, cut = best_stump(rows, self.squared, min_leaf, self.slack, totals, buffer, stop)
            if loss < own - self.slack:
                return Found(loss, 2, ordering), cut
        return Found(own), NO_CUT

    def solve(
        self, rows: Subset, problem: _Subproblem, in_hand: int = 1, pool: Executor | None = None
    ) -> _Solution:
        depth = min(problem.depth, problem.leaves - 1)
        problem = problem._replace(depth=depth, leaves=min(problem.leaves, 1 << depth))
        best = self._smallest(rows, problem.leaves if depth < 2 else 1, problem.min_leaf, self.stop)[0]
        if problem.known is not None and problem.known.loss <= best.loss + self.slack:
            best = problem.known
        leads, complete = np.full((2, len(rows.order)), math.inf), not self.stop[0]
        if depth >= 2 and best.loss > problem.floor + self.slack and len(rows.slot) >= 2 * problem.min_leaf:
            if depth == 2:
                best, complete = self._solve_two_levels(rows, problem, best, leads)
            else:
                best, complete = _RootSearch(self, rows, problem, best, leads).explore(in_hand, pool)
        return _Solution(best, min(best.loss, problem.bound), complete, leads)

    def _solve_two_levels(
        self, rows: Subset, problem: _Subproblem, best: Found, leads: NDArray
    ) -> tuple[Found, bool]:
        if not hasattr(self._own, "buffers"):
            self._own.buffers = new_search_buffers(self.rows, self.n_slots)
        buffers, bound = self._own.buffers, min(problem.bound, best.loss)
        most_cuts = max(problem.effort, 2) * _SHALLOW_CUTS * len(rows.order)
        goal = Goal(problem.leaves, problem.min_leaf, bound, problem.floor, self.slack, most_cuts)
        loss, complete = search_two_levels(rows, goal, buffers, self.squared or None, leads, self.stop)
        if loss < bound:
            ordering, cut, leaves, *below = buffers.best.tolist()
            best = _joined(
                ordering, cut, *map(Found, buffers.losses.tolist(), (leaves, problem.leaves - leaves), below)
            )
        return best, complete

    def solve_side(
        self, rows: Subset, ordering: int, cut: int, left: bool, problem: _Subproblem
    ) -> _Solution | None:
        side = None if self.stop[0] else side_of(rows, ordering, cut, left, self.stop)
        return None if side is None or self.stop[0] else self.solve(side, problem)


class _TriedCut(NamedTuple):
    span: _Span
    cut: int
    #: Its sides are solved under the problem's own least size of leaf, so they make a tree.
    exact: bool
    sides: list[Callable[[], _Solution | None]]


class _RootSearch:
    """The search for the first question of a tree three or more deep."""

    def __init__(
        self, search: Search, rows: Subset, problem: _Subproblem, best: Found, leads: NDArray
    ) -> None:
        self.search, self.rows, self.problem, self.best, self.leads = search, rows, problem, best, leads
        self.spans: list[_Span] = []
        # A pass of limited effort spends none on floors that hold under a least size of leaf.
        self.eases = problem.effort == UNLIMITED and problem.min_leaf > 1
        self.complete = self.eases or problem.min_leaf == 1

    @property
    def ceiling(self) -> float:
        return min(self.problem.bound, self.best.loss)

    def explore(self, in_hand: int, pool: Executor | None) -> tuple[Found, bool]:
        search, problem = self.search, self.problem
        self._open_spans(in_hand, pool)
        tried_cuts: deque[_TriedCut] = deque()
        effort = problem.effort
        while self.best.loss > problem.floor + search.slack:
            while self.spans and effort and len(tried_cuts) < in_hand and not search.stop[0]:
                if tried := self._try(heapq.heappop(self.spans), pool):
                    tried_cuts.append(tried)
                    effort -= 1
            if not tried_cuts:
                return self.best, self.complete and not any(map(self._is_open, self.spans))
            self._learn(tried_cuts.popleft())
        return self.best, True

    def _open_spans(self, in_hand: int, pool: Executor | None) -> None:
        """Start from the known tree's question, then from those that suit a tree one level shallower."""
        problem, size, n_orderings = self.problem, len(self.rows.slot), len(self.rows.order)
        losses, cuts = self.leads.tolist()
        if problem.effort > 1 or self.best.cut == NO_CUT:
            scouting = _Subproblem(
                problem.depth - 1, problem.leaves, problem.min_leaf, min(problem.effort, _SCOUTING_EFFORT)
            )
            scouted = self.search.solve(self.rows, scouting, in_hand, pool)
            losses, cuts = scouted.leads.tolist()
            self._keep(scouted.found)
        half = 1 << problem.depth - 1
        shares = range(max(problem.leaves - half, 1), min(problem.leaves - 1, half) + 1)
        best, low, high = self.best, problem.min_leaf - 1, size - problem.min_leaf + 1
        for ordering in range(n_orderings):
            for leaves in shares:
                if best.cut != NO_CUT and (ordering, leaves) == (
                    best.ordering,
                    max(best.sides[0].leaves, shares[0]),
                ):
                    priority, target = (0, 0.0), best.cut
                else:
                    priority, target = (1, losses[ordering]), int(min(cuts[ordering], size))
                    target = size // 2 if target == size else target
                self.spans.append(_Span(priority, ordering, leaves, low, high, target))
        self.spans.sort()
        n_kept = -(-problem.effort // 2) + 1
        self.complete &= len(self.spans) <= n_kept
        del self.spans[n_kept:]

    def _keep(self, found: Found) -> None:
        if found.loss < self.best.loss - self.search.slack:
            self.best = found

    def _is_open(self, span: _Span) -> bool:
        return span.left_floor + span.right_floor < self.ceiling - self.search.slack

    def _try(self, span: _Span, pool: Executor | None) -> _TriedCut | None:
        rows, problem, best, ordering = self.rows, self.problem, self.best, span.ordering
        if not self._is_open(span):
            return None
        cut = cut_near(rows.order, rows.rank, ordering, span.low, span.target, span.high)
        if cut == NO_CUT:
            return None
        least = (problem.min_leaf, problem.min_leaf)
        if self.eases:
            least = eased_leaves(rows.order, rows.rank, ordering, span.low, cut, span.high, problem.min_leaf)
        leaves, floors = (span.leaves, problem.leaves - span.leaves), (span.left_floor, span.right_floor)
        sides: list[Callable[[], _Solution | None]] = []
        for side in (0, 1):
            fits = (best.ordering, best.cut) == (ordering, cut) and best.sides[side].leaves <= leaves[side]
            bound, known = self.ceiling - floors[1 - side], best.sides[side] if fits else None
            below = _Subproblem(
                problem.depth - 1, leaves[side], least[side], problem.effort, bound, floors[side], known
            )
            work = partial(self.search.solve_side, rows, ordering, cut, side == 0, below)
            sides.append(work if pool is None else pool.submit(work).result)
        return _TriedCut(span, cut, min(least) == problem.min_leaf, sides)

    def _learn(self, tried: _TriedCut) -> None:
        span, cut = tried.span, tried.cut
        left, right = (side() for side in tried.sides)
        if left is None or right is None:
            self.complete = False
            return
        self.complete &= left.complete and right.complete
        loss = left.floor + right.floor
        if loss < self.leads[0, span.ordering]:
            self.leads[:, span.ordering] = loss, cut
        left_floor, right_floor = max(left.floor, span.left_floor), max(right.floor, span.right_floor)
        if tried.exact:
            self._keep(_joined(span.ordering, cut, left.found, right.found))
        else:
            self._add(span, cut - 1, cut + 1, left_floor, right_floor, (loss, loss))
        self._add(span, span.low, cut, span.left_floor, right_floor, (span.ends[0], loss))
        self._add(span, cut, span.high, left_floor, span.right_floor, (loss, span.ends[1]))

    def _add(
        self, like: _Span, low: int, high: int, left: float, right: float, ends: tuple[float, float]
    ) -> None:
        # A low floor leaves room for a better tree; a low loss at either end makes one likely.
        priority = (2, left + right + 2 * min(ends))
        span = _Span(priority, like.ordering, like.leaves, low, high, (low + high) // 2, left, right, ends)
        if high - low > 1 and self._is_open(span):
            heapq.heappush(self.spans, span)
