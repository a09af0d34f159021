"""Boosting's memory and threads, behind one call per round."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.bundles import BinnedTable
from bocage.engine.boosting.gather import GROUP_SIZE
from bocage.engine.boosting.growth import DIFFERENTIATE, GROW, GROW_ROUNDS, SERVE, act
from bocage.engine.boosting.state import (
    AHEAD,
    BLOCK,
    JOB,
    NODE,
    QUANTILE,
    SCRATCH,
    BoostingLimits,
    Shards,
    Space,
    TargetArrays,
)
from bocage.engine.boosting.team import TICKET_PITCH, TeamArrays
from bocage.engine.runtime.threads import ThreadBudget

Result = TypeVar("Result")

MOST_HISTOGRAM_BYTES = 1 << 28
_MOST_SLOTS = 1024
_ROWS_PER_SHARD = 3_000
_CELLS_PER_MEMBER = 8_000
#: With this many groups per member, sharing them out keeps everyone busy, and no node is gathered by rows.
_GROUPS_PER_MEMBER = 4
#: With this many trees per thread in a round, each thread grows whole trees.
_TREES_PER_THREAD = 2
_NAP_SECONDS = 0.0005


class Grown(NamedTuple):
    """A tree as growth leaves it."""

    nodes: bytes  #: Records of `state.NODE`.
    gain_unit: float
    #: What its values and gains count for in the model.
    share: float = 1.0


class ThreadPlan(NamedTuple):
    """How threads are used: one team on each tree, or several teams of one, each on a tree of its own."""

    n_teams: int
    n_members: int
    n_shards: int

    @classmethod
    def of(cls, n_rows: int, n_columns: int, n_scores: int, threads: ThreadBudget) -> "ThreadPlan":
        size = threads.at_most(n_rows * n_columns // _CELLS_PER_MEMBER).size
        if n_scores >= _TREES_PER_THREAD * size or n_scores % size == 0:
            return cls(size, 1, 1)
        n_shards = max(min(size, n_rows // _ROWS_PER_SHARD), 1)
        return cls(1, max(n_shards, min(size, n_columns // 4)), n_shards)

    @property
    def group_multiple(self) -> int:
        """A team that cannot share rows out needs groups for all of its members."""
        return self.n_members if self.n_shards < self.n_members else 1


def _aligned(count: int) -> NDArray[np.int64]:
    """Integers that start on a cache line, so that no cell lies across two."""
    buffer = np.empty(count + 8, np.int64)
    return buffer[-buffer.ctypes.data % 64 // 8 :][:count]


class Team:
    """The memory of the threads that grow one tree together, and their way into the kernel."""

    def __init__(
        self, table: BinnedTable, outcome: TargetArrays, limits: BoostingLimits, thread_plan: ThreadPlan
    ) -> None:
        _, n_members, n_shards = thread_plan
        max_nodes, histogram_size = 2 * limits.max_leaves - 1, int(table.first_cell[-1])
        shard_size = -(-table.n_rows // (n_shards * BLOCK)) * BLOCK + 2 * AHEAD
        shards = Shards(
            n_shards=n_shards,
            start=np.arange(n_shards, dtype=np.int64) * shard_size,
            rows=np.zeros(n_shards * shard_size, np.uint32),
            spare=np.empty(n_shards * shard_size, np.uint32),
            cells=_aligned(2 * n_shards * shard_size),
            residuals=np.empty(table.n_rows if outcome.loss == QUANTILE else 0),
            max_nodes=max_nodes,
            bounds=np.empty(4 * n_shards * max_nodes, np.int64),
            weights=np.zeros(n_shards * max_nodes, np.int64),
            goes_right=np.zeros(256, np.uint8),
        )
        by_rows = n_shards == n_members and table.n_groups < _GROUPS_PER_MEMBER * n_members
        n_kept_groups = table.n_groups if by_rows else 1
        n_slots = max(min(limits.max_leaves, MOST_HISTOGRAM_BYTES // (8 * histogram_size), _MOST_SLOTS), 2)
        space = Space(
            n_members=n_members,
            tickets=np.zeros(n_members * TICKET_PITCH, np.int64),
            n_kept_groups=n_kept_groups,
            lanes=_aligned(n_members * n_kept_groups * GROUP_SIZE),
            n_slots=n_slots,
            histograms=_aligned(n_slots * histogram_size),
            owner=np.empty(n_slots, np.int64),
            drawn=np.ones(2 * table.n_columns, np.uint8),
            choices=np.empty(2 * table.n_columns, np.int64),
            queue=np.empty(limits.max_leaves, np.int64),
            integers=np.empty(n_members * SCRATCH, np.int64),
            keys=np.zeros(n_members * SCRATCH, np.int32),
            doubles=np.empty(n_members * SCRATCH),
        )
        self.nodes, self.jobs = np.zeros(max_nodes, NODE), np.zeros(1, JOB)
        self.arrays = TeamArrays(table, outcome, limits, shards, space)
        self._bytes, self._n_nodes = self.nodes.view(np.uint8), self.jobs["n_nodes"]

    def act(self, action: int, first: int, second: int = 0) -> float:
        return act(self.arrays, self.nodes, self.jobs, action, first, second)

    def grow(self, round_number: int, score: int) -> Grown:
        gain_unit = self.act(GROW, round_number, score)
        return Grown(self._bytes[: self._n_nodes[0] * NODE.itemsize].tobytes(), gain_unit)


class Stepper:
    """Grows many rounds in each call, on one thread. On a small table a round costs less than a call."""

    def __init__(self, table: BinnedTable, outcome: TargetArrays, limits: BoostingLimits, most: int) -> None:
        """`most` is the most rounds in a call."""
        self.arrays = Team(table, outcome, limits, ThreadPlan(1, 1, 1)).arrays
        self.nodes = np.zeros(most * outcome.n_scores * self.arrays.shards.max_nodes, NODE)
        self.jobs = np.zeros(most * outcome.n_scores, JOB)
        self.n_rounds = 0

    def advance(self, n_rounds: int) -> None:
        act(self.arrays, self.nodes, self.jobs, GROW_ROUNDS, self.n_rounds, n_rounds)
        self.n_rounds += n_rounds

    def grow(self, n_rounds: int, share: float) -> list[list[Grown]]:
        """As `advance`, but return the rounds."""
        self.advance(n_rounds)
        n_scores, rooms = self.arrays.outcome.n_scores, self.nodes.view(np.uint8).reshape(len(self.jobs), -1)
        jobs = self.jobs[: n_rounds * n_scores]
        sizes, units = jobs["n_nodes"] * NODE.itemsize, jobs["hessian_scale"] / jobs["gradient_scale"] ** 2
        trees = [
            Grown(room[:size].tobytes(), unit, share)
            for room, size, unit in zip(rooms, sizes.tolist(), units.tolist(), strict=False)
        ]
        return [trees[first : first + n_scores] for first in range(0, len(trees), n_scores)]


class Booster:
    """Grows rounds of trees, and keeps `outcome.scores` up to date for every row."""

    def __init__(
        self,
        table: BinnedTable,
        outcome: TargetArrays,
        limits: BoostingLimits,
        thread_plan: ThreadPlan,
        threads: ThreadBudget,
    ) -> None:
        self.thread_plan, self.n_scores = thread_plan, outcome.n_scores
        self.threads = threads.at_most(thread_plan.n_teams * thread_plan.n_members)
        self.teams = [Team(table, outcome, limits, thread_plan) for _ in range(thread_plan.n_teams)]
        self.idle: SimpleQueue[Team] = SimpleQueue()
        for team in self.teams:
            self.idle.put(team)
        n_blocks = -(-table.n_rows // BLOCK)
        self.spans = self.threads.at_most(thread_plan.n_teams).spans(n_blocks, 8, 50_000 // self.n_scores + 8)

    def run(self, lead: Callable[[], Result]) -> Result:
        """Call `lead`, which asks for rounds, while the other members of the team stand by."""
        if self.thread_plan.n_members == 1:
            return lead()
        team, leader, finished = self.teams[0], threading.get_ident(), threading.Event()
        team.act(DIFFERENTIATE, 0, 0)  # Compiles on this thread, if need be.
        members, results = iter(range(1, self.thread_plan.n_members)), []

        def take_part(_: int) -> None:
            if finished.is_set():  # The leader was done before this member's thread had started.
                return
            if threading.get_ident() == leader:
                try:
                    results.append(lead())
                finally:
                    finished.set()
                return
            member = next(members)
            team.act(SERVE, member)
            while not finished.wait(_NAP_SECONDS) and not self.threads.cancelled.is_set():
                team.act(SERVE, member)

        self.threads.map(take_part, range(self.thread_plan.n_members))
        return results[0]

    def grow_round(self, round_number: int) -> list[Grown]:
        """One tree for each score."""
        threads = self.threads.at_most(self.thread_plan.n_teams)
        threads.map(lambda span: self._lend(lambda team: team.act(DIFFERENTIATE, *span)), self.spans)
        return threads.map(
            lambda score: self._lend(lambda team: team.grow(round_number, score)), range(self.n_scores)
        )

    def _lend(self, use: Callable[[Team], Result]) -> Result:
        team = self.idle.get()
        try:
            return use(team)
        finally:
            self.idle.put(team)
