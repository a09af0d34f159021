"""Steering the growth of one tree: which node next, and on which thread.

Near the root, threads share a node's columns. Below, they take whole subtrees, and give one away when
another thread is idle. Every sum is taken by one thread in row order, so the tree is the same on any
number of them.
"""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.column_split import CONSTANT
from bocage.engine.cart.expand import COMMIT, SCORE, STACK_ROOM, Orders, expand
from bocage.engine.cart.state import (
    NODE,
    OPEN_NODE,
    Buffers,
    GrowthLimits,
    TrainingArrays,
    new_buffers,
    new_links,
)
from bocage.engine.nodes import LEAF, best_first
from bocage.engine.runtime.threads import ThreadBudget

# Amounts of work, in cells: rows times columns.
_WORTH_SHARING = 150_000
_ONE_CALL = 1_000_000
_LONGEST_CALL = 30_000_000
#: Best-first growth calls the kernel for each node. Below this, the whole tree costs less than those calls.
_PER_LEAF = 2_000


@dataclass
class Growth:
    """A grown tree, in the numbering of `state`, and its rows in the order of its leaves."""

    nodes: NDArray
    rows: NDArray[np.uint32]
    n_nodes: int


class BufferCache(threading.local):
    """The buffers that a thread keeps between the trees that it grows on one table."""

    def __init__(self) -> None:
        self.nodes = np.empty(0, NODE)
        self.buffers: list[Buffers] = []


def grow(
    table: TrainingArrays,
    limits: GrowthLimits,
    max_leaves: int | None,
    threads: ThreadBudget,
    cache: BufferCache | None = None,
) -> Growth:
    """Grow depth first, or best first up to `max_leaves`. Reorders `table.rows`.

    The result lasts until this thread next grows a tree with the same `cache`.
    """
    cache, n_nodes = cache or BufferCache(), 2 * min(len(table.target), 1 << min(limits.max_depth, 32)) - 1
    cache.nodes = nodes = cache.nodes if len(cache.nodes) >= n_nodes else np.empty(n_nodes, NODE)
    threads = threads.at_most(len(table.rows) * len(table.split_kind) // (_WORTH_SHARING // 8))
    cache.buffers += [new_buffers(table, limits) for _ in range(threads.size - len(cache.buffers))]
    scheduler = _Scheduler(table, limits, nodes, cache.buffers[: threads.size], threads)
    root = _root(table)
    if max_leaves is None:
        scheduler.grow_depth_first(root)
        n_splits = sum(worker.n_splits for worker in scheduler.workers)
    elif len(table.rows) * len(table.split_kind) < _PER_LEAF * max_leaves:
        scheduler.grow_depth_first(root)
        n_splits = _keep_best(nodes, max_leaves, lambda _: None)
    else:
        n_splits = _keep_best(nodes, max_leaves, scheduler.splitting_from(root))
    return Growth(nodes, table.rows, 2 * n_splits + 1)


def root_merits(table: TrainingArrays, limits: GrowthLimits) -> NDArray[np.float64]:
    """For each column, the merit of its best split of all the rows. Negative where it has none."""
    worker = _Worker(table, limits, np.empty(1, NODE), new_buffers(table, limits), ThreadBudget())
    n_columns = len(table.split_kind)
    merits = np.full(n_columns, CONSTANT)
    for column in range(n_columns):
        merits[column] = worker.score(_root(table), column, column + 1)[0]
    return merits


def queue_key(share: float) -> float:
    """Best first by share of the root's impurity. Rounded, so that a tie goes to the leftmost leaf."""
    return -float(f"{share:.10e}")


def _root(table: TrainingArrays) -> NDArray:
    return np.array([(0, 0, len(table.rows), 0, -np.inf, np.inf)], OPEN_NODE)


def _size(open_nodes: NDArray) -> int:
    _, start, stop, *_ = open_nodes.item(0)
    return stop - start


class _Worker:
    """One thread's buffers, and its calls to the kernel."""

    def __init__(
        self,
        table: TrainingArrays,
        limits: GrowthLimits,
        nodes: NDArray,
        buffers: Buffers,
        threads: ThreadBudget,
    ) -> None:
        self.buffers = buffers
        buffers.constant.fill(0)
        buffers.tiling.fill(0)
        self.stack = np.empty(STACK_ROOM, OPEN_NODE)
        self.arguments = (table, limits, self.buffers, new_links(table, limits), nodes, self.stack)
        self.threads = threads
        self.n_splits = 0

    def run(self, open_nodes: NDArray, orders: Orders) -> NDArray:
        """Work on the last of `open_nodes` first, and return those still open."""
        self.stack[: len(open_nodes)] = open_nodes
        height, n_splits, n_settled = expand(*self.arguments, len(open_nodes), orders)
        self.n_splits += n_splits
        self.threads.advance(n_settled)
        return self.stack[:height].copy()

    def score(self, open_node: NDArray, first: int, stop: int) -> NDArray[np.float64]:
        """The merits of some columns at a node, which stays open."""
        self.buffers.merits[first:stop] = CONSTANT
        self.run(open_node, Orders(1, SCORE, first, stop))
        return self.buffers.merits[first:stop]


class _Scheduler:
    def __init__(
        self,
        table: TrainingArrays,
        limits: GrowthLimits,
        nodes: NDArray,
        per_thread: list[Buffers],
        threads: ThreadBudget,
    ) -> None:
        self.n_columns, self.threads = len(table.split_kind), threads
        self.limits, self.nodes = limits, nodes
        self.workers = [_Worker(table, limits, nodes, buffers, threads) for buffers in per_thread]

    def split(self, open_node: NDArray) -> NDArray:
        """Settle one node, with all threads if it is large. Return its children."""
        if not self._shares_columns(open_node):
            return self.workers[0].run(open_node, Orders(1))
        merits = np.full(self.n_columns, CONSTANT)
        n_pieces = max(self.threads.size, _size(open_node) * self.n_columns // _LONGEST_CALL)
        pieces = iter(self.threads.spans(self.n_columns, self.n_columns, -(-self.n_columns // n_pieces)))

        def score(worker: _Worker) -> None:
            for first, stop in pieces:
                merits[first:stop] = worker.score(open_node, first, stop)

        self.threads.map(score, self.workers)
        self.workers[0].buffers.merits[:] = merits
        return self.workers[0].run(open_node, Orders(1, COMMIT, 0, self.n_columns))

    def _shares_columns(self, open_node: NDArray) -> bool:
        cells = _size(open_node) * self.n_columns
        shared = self.threads.size > 1 and self.n_columns > 4 and cells >= _WORTH_SHARING
        return (shared or cells > 2 * _LONGEST_CALL) and self.limits.max_columns >= self.n_columns

    def grow_depth_first(self, root: NDArray) -> None:
        waiting = [root]
        while waiting and self._shares_columns(waiting[-1]):
            sizes = [_size(open_node) for open_node in waiting]
            balanced = sizes[-1] * self.threads.size <= 1.25 * sum(sizes)
            if balanced and sizes[-1] * self.n_columns <= 2 * _LONGEST_CALL:
                break
            waiting.extend(self.split(waiting.pop()).reshape(-1, 1))
            waiting.sort(key=_size)
        if waiting:
            self._share_subtrees(waiting)

    def _share_subtrees(self, waiting: list[NDArray]) -> None:
        shared: queue.LifoQueue[NDArray | None] = queue.LifoQueue()
        for open_node in waiting:
            shared.put(open_node)
        unfinished, lock = len(waiting), threading.Lock()
        n_tried = min(self.n_columns, self.limits.max_columns)
        budget = (_ONE_CALL if self.threads.size > 1 else _LONGEST_CALL // 4) // n_tried
        if self.threads.size > 1:
            budget = min(budget, max(_WORTH_SHARING // n_tried, _size(waiting[-1]) // 2))
        orders = Orders(max(budget, 1))

        def take_subtrees(worker: _Worker) -> None:
            nonlocal unfinished
            try:
                while (open_nodes := shared.get()) is not None:
                    while len(open_nodes := worker.run(open_nodes, orders)):
                        if len(open_nodes) > 1 and unfinished < self.threads.size:
                            with lock:
                                unfinished += 1
                            shared.put(open_nodes[:1])
                            open_nodes = open_nodes[1:]
                    with lock:
                        unfinished -= 1
                        if not unfinished:
                            return
            finally:
                shared.put(None)  # Wakes the next idle thread, which passes it on.

        self.threads.map(take_subtrees, self.workers)

    def splitting_from(self, root: NDArray) -> Callable[[int], None]:
        """What splits an open node, given its number."""
        open_nodes = {0: root}

        def split(node: int) -> None:
            for child in self.split(open_nodes.pop(node)).reshape(-1, 1):
                open_nodes[child.item(0)[0]] = child

        return split


def _keep_best(nodes: NDArray, max_leaves: int, split: Callable[[int], None]) -> int:
    """Split each new leaf at once to learn its merit, and undo the splits that are never chosen."""
    columns, merits, to_right = nodes["column"], nodes["merit"], nodes["to_right"]
    examined: set[int] = set()

    def priority(node: int) -> float | None:
        split(node)
        examined.add(node)
        return None if columns[node] == LEAF else queue_key(merits[node] / nodes[0]["impurity"])

    ranked = best_first(lambda node: (node + 1, node + int(to_right[node])), priority)
    chosen = list(islice(ranked, min(max_leaves - 1, len(nodes))))
    undone = list(examined.difference(chosen))
    columns[undone], merits[undone] = LEAF, 0.0
    return len(chosen)
