"""Steering the growth of one tree: which node next, and on which thread.

Near the root, threads share a node's columns. Below, they take whole subtrees, and give one away when
another thread is idle. Every sum is taken by one thread in row order, so the tree is the same on any
number of them.
"""

import heapq
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.column_split import CONSTANT
from bocage.engine.cart.expand import COMMIT, STACK_ROOM, SURVEY, Orders, expand
from bocage.engine.cart.state import NODE, TASK, Buffers, GrowthLimits, TrainingArrays, new_links, new_work
from bocage.engine.nodes import LEAF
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
        self.works: list[Buffers] = []


def grow(
    sample: TrainingArrays,
    rules: GrowthLimits,
    max_leaves: int | None,
    threads: ThreadBudget,
    cache: BufferCache | None = None,
) -> Growth:
    """Grow depth first, or best first up to `max_leaves`. Reorders `sample.rows`.

    The result lasts until this thread next grows a tree with the same `cache`.
    """
    cache, n_nodes = cache or BufferCache(), 2 * min(len(sample.target), 1 << min(rules.max_depth, 32)) - 1
    cache.nodes = nodes = cache.nodes if len(cache.nodes) >= n_nodes else np.empty(n_nodes, NODE)
    threads = threads.at_most(len(sample.rows) * len(sample.split_kind) // (_WORTH_SHARING // 8))
    cache.works += [new_work(sample, rules) for _ in range(threads.size - len(cache.works))]
    grower = _Scheduler(sample, rules, nodes, cache.works[: threads.size], threads)
    root = _root(sample)
    if max_leaves is None:
        grower.grow_depth_first(root)
        n_splits = sum(hand.n_splits for hand in grower.hands)
    elif len(sample.rows) * len(sample.split_kind) < _PER_LEAF * max_leaves:
        grower.grow_depth_first(root)
        n_splits = _keep_best(nodes, max_leaves, lambda _: None)
    else:
        n_splits = _keep_best(nodes, max_leaves, grower.splitting_from(root))
    return Growth(nodes, sample.rows, 2 * n_splits + 1)


def survey_root(sample: TrainingArrays, rules: GrowthLimits) -> NDArray[np.float64]:
    """For each column, the merit of its best split of all the rows. Negative where it has none."""
    hand, n_columns = (
        _Worker(sample, rules, np.empty(1, NODE), new_work(sample, rules), ThreadBudget()),
        len(sample.split_kind),
    )
    merits = np.full(n_columns, CONSTANT)
    for column in range(n_columns):
        hand.work.merits[column] = CONSTANT
        hand.run(_root(sample), Orders(1, SURVEY, column, column + 1))
        merits[column] = hand.work.merits[column]
    return merits


def queue_key(share: float) -> float:
    """Best first by share of the root's impurity. Rounded, so that a tie goes to the leftmost leaf."""
    return -float(f"{share:.10e}")


def _root(sample: TrainingArrays) -> NDArray:
    return np.array([(0, 0, len(sample.rows), 0, -np.inf, np.inf)], TASK)


def _size(tasks: NDArray) -> int:
    _, start, stop, *_ = tasks.item(0)
    return stop - start


class _Worker:
    """One thread's buffers, and its calls to the kernel."""

    def __init__(
        self,
        sample: TrainingArrays,
        rules: GrowthLimits,
        nodes: NDArray,
        work: Buffers,
        threads: ThreadBudget,
    ) -> None:
        self.work = work
        work.constant.fill(0)
        self.stack = np.empty(STACK_ROOM, TASK)
        self.arguments = (sample, rules, self.work, new_links(sample, rules), nodes, self.stack)
        self.threads = threads
        self.n_splits = 0

    def run(self, tasks: NDArray, orders: Orders) -> NDArray:
        """Work on the last of `tasks` first, and return those still open."""
        self.stack[: len(tasks)] = tasks
        height, n_splits, n_settled = expand(*self.arguments, len(tasks), orders)
        self.n_splits += n_splits
        self.threads.advance(n_settled)
        return self.stack[:height].copy()


class _Scheduler:
    def __init__(
        self,
        sample: TrainingArrays,
        rules: GrowthLimits,
        nodes: NDArray,
        works: list[Buffers],
        threads: ThreadBudget,
    ) -> None:
        self.n_columns, self.threads = len(sample.split_kind), threads
        self.rules, self.nodes = rules, nodes
        self.hands = [_Worker(sample, rules, nodes, work, threads) for work in works]

    def split(self, task: NDArray) -> NDArray:
        """Settle one node, with all threads if it is large. Return its children."""
        if not self._surveys(task):
            return self.hands[0].run(task, Orders(1))
        merits = np.full(self.n_columns, CONSTANT)
        n_pieces = max(self.threads.size, _size(task) * self.n_columns // _LONGEST_CALL)
        pieces = iter(self.threads.spans(self.n_columns, self.n_columns, -(-self.n_columns // n_pieces)))

        def survey(hand: _Worker) -> None:
            for first, stop in pieces:
                hand.work.merits[first:stop] = CONSTANT
                hand.run(task, Orders(1, SURVEY, first, stop))
                merits[first:stop] = hand.work.merits[first:stop]

        self.threads.map(survey, self.hands)
        self.hands[0].work.merits[:] = merits
        return self.hands[0].run(task, Orders(1, COMMIT, 0, self.n_columns))

    def _surveys(self, task: NDArray) -> bool:
        cells = _size(task) * self.n_columns
        shared = self.threads.size > 1 and self.n_columns > 4 and cells >= _WORTH_SHARING
        return (shared or cells > 2 * _LONGEST_CALL) and self.rules.max_columns >= self.n_columns

    def grow_depth_first(self, root: NDArray) -> None:
        waiting = [root]
        while waiting and self._surveys(waiting[-1]):
            sizes = [_size(task) for task in waiting]
            balanced = sizes[-1] * self.threads.size <= 1.25 * sum(sizes)
            if balanced and sizes[-1] * self.n_columns <= 2 * _LONGEST_CALL:
                break
            waiting.extend(self.split(waiting.pop()).reshape(-1, 1))
            waiting.sort(key=_size)
        if waiting:
            self._share_subtrees(waiting)

    def _share_subtrees(self, waiting: list[NDArray]) -> None:
        shared: queue.LifoQueue[NDArray | None] = queue.LifoQueue()
        for task in waiting:
            shared.put(task)
        unfinished, lock = len(waiting), threading.Lock()
        n_tried = min(self.n_columns, self.rules.max_columns)
        budget = (_ONE_CALL if self.threads.size > 1 else _LONGEST_CALL // 4) // n_tried
        if self.threads.size > 1:
            budget = min(budget, max(_WORTH_SHARING // n_tried, _size(waiting[-1]) // 2))
        orders = Orders(max(budget, 1))

        def take_subtrees(hand: _Worker) -> None:
            nonlocal unfinished
            try:
                while (tasks := shared.get()) is not None:
                    while len(tasks := hand.run(tasks, orders)):
                        if len(tasks) > 1 and unfinished < self.threads.size:
                            with lock:
                                unfinished += 1
                            shared.put(tasks[:1])
                            tasks = tasks[1:]
                    with lock:
                        unfinished -= 1
                        if not unfinished:
                            return
            finally:
                shared.put(None)  # Wakes the next idle thread, which passes it on.

        self.threads.map(take_subtrees, self.hands)

    def splitting_from(self, root: NDArray) -> Callable[[int], None]:
        """What splits an open node, given its number."""
        tasks = {0: root}

        def split(node: int) -> None:
            tasks.update((child.item(0)[0], child) for child in self.split(tasks.pop(node)).reshape(-1, 1))

        return split


def _keep_best(nodes: NDArray, max_leaves: int, split: Callable[[int], None]) -> int:
    """Split each new leaf at once to learn its merit, and undo the splits that are never chosen."""
    columns, merits, to_right = nodes["column"], nodes["merit"], nodes["to_right"]
    candidates: list[tuple[float, int]] = []

    def consider(node: int) -> None:
        split(node)
        if columns[node] != LEAF:
            heapq.heappush(candidates, (queue_key(merits[node] / nodes[0]["impurity"]), node))

    consider(0)
    n_splits = 0
    while candidates and n_splits + 1 < max_leaves:
        n_splits += 1
        _, node = heapq.heappop(candidates)
        consider(node + 1)
        consider(node + int(to_right[node]))
    undone = [node for _, node in candidates]
    columns[undone], merits[undone] = LEAF, 0.0
    return n_splits
