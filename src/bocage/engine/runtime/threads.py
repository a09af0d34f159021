"""Running kernels on several Python threads, with progress and cancellation.

Kernels release the GIL and return within a fraction of a second, so the calling thread sees Ctrl-C
soon, and the others stop at their next `ThreadBudget.advance` or their next item.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from bocage.errors import BocageError

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Given a stage's name and its amount of work, returns the function to call with each amount done.
Watcher = Callable[[str, float], Callable[[float], None]]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_MAX_THREADS = 256


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Send the progress of everything inside the block to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool but none of its threads.
    return ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="bocage")


def shared_pool() -> ThreadPoolExecutor:
    return _pool(os.getpid())


@cache
def _available_cores(process: int) -> int:
    """Within the process's affinity and its container's CPU quota."""
    from joblib import cpu_count  # Slow to import, and a given number of threads does without it.

    return cpu_count()


@dataclass(frozen=True)
class ThreadBudget:
    """The threads that one job may use."""

    size: int = 1
    report: Callable[[float], None] | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def of(cls, n_jobs: int | None) -> "ThreadBudget":
        """Read `n_jobs` as scikit-learn does: None is one thread, -1 every core, -2 all but one."""
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise BocageError(f"n_jobs must be a number of threads, or -1 for every core, not {n_jobs!r}.")
        size = 1 if n_jobs is None else n_jobs if n_jobs > 0 else _available_cores(os.getpid()) + 1 + n_jobs
        return cls(int(min(max(size, 1), _MAX_THREADS)))

    def stage(self, name: str, work: float) -> "ThreadBudget":
        """The same threads, reporting their `advance` under a new heading."""
        watcher = _watcher.get()
        return replace(self, report=watcher(name, work)) if watcher else self

    def at_most(self, size: int) -> "ThreadBudget":
        return self if size >= self.size else ThreadBudget(max(size, 1), self.report, self.cancelled)

    def advance(self, work: float) -> None:
        """Record progress, and stop here if another thread has failed."""
        if self.cancelled.is_set():
            raise CancelledError
        if self.report:
            self.report(work)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply `work` to each item, in order of results. The calling thread takes its share."""
        if self.size == 1 or len(items) <= 1:
            return [work(item) for item in items]
        results: list[Any] = [None] * len(items)
        waiting = iter(range(len(items)))
        errors: list[BaseException] = []

        def take_items() -> None:
            try:
                for index in waiting:
                    self.advance(0)
                    results[index] = work(items[index])
            except BaseException as error:
                errors.append(error)
                self.cancelled.set()

        try:
            others = [shared_pool().submit(take_items) for _ in range(min(self.size, len(items)) - 1)]
            take_items()
            wait([other for other in others if not other.cancel()])
        except BaseException:
            self.cancelled.set()
            raise
        if errors:
            raise next((error for error in errors if not isinstance(error, CancelledError)), errors[0])
        return results

    def spans(self, size: int, least: int, most: int) -> list[tuple[int, int]]:
        """Cut `range(size)` evenly among the threads, into pieces of roughly `least` to `most`."""
        count = max(1, min(self.size * 2 if self.size > 1 else 1, size // max(least, 1)), -(-size // most))
        return [(size * piece // count, size * (piece + 1) // count) for piece in range(count)]
