"""Linear algebra on one thread, where sums come out the same on every machine, and small ones sooner."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is the whole process's, so the first thread in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock, self.n_users = threading.Lock(), 0
        self.limiter: Any = None


_LIMIT = _SharedLimit()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _LIMIT.lock:
        if not _LIMIT.n_users:
            _LIMIT.limiter = _libraries().limit(limits=1, user_api="blas")
        _LIMIT.n_users += 1
    try:
        yield
    finally:
        with _LIMIT.lock:
            _LIMIT.n_users -= 1
            if not _LIMIT.n_users:
                _LIMIT.limiter.restore_original_limits()
