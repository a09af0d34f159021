"""Many small sums in one task, which asks the other workers directly.

A level of a boosted tree takes less time than a trip through the scheduler. So one task coordinates several
rounds, and its requests fan out over the workers' own connections. The parts remain Dask's: it places them,
spills them, and computes them again when their worker is lost.

Dask has no public way for one worker to ask another. `Worker.handlers` and `Worker.rpc` are its internals,
which is why pyproject.toml bounds its version.
"""

import asyncio
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Self

from distributed import Future, Worker, WorkerPlugin, get_worker
from distributed.protocol import to_serialize
from distributed.utils import sync

from bocage.cluster.runtime.workers import FAN_IN, Job, Workers, new_key
from bocage.engine.runtime.threads import shared_pool

#: A worker's address, and the keys of the parts that it holds.
Route = tuple[str, list[Any]]
Total = Callable[[Job], Any]


class MovedError(Exception):
    """A part is not where it was, or not as it was left."""


class _Handler(WorkerPlugin):
    """Answers one relay's requests. Dask sets it up on every worker, even one that starts later."""

    def __init__(self, name: str) -> None:
        self.name = name

    def setup(self, worker: Worker) -> None:
        async def answer(asked: bytes) -> Any:
            try:
                return to_serialize(await _total(worker, self.name, *pickle.loads(asked)))
            except MovedError:
                return None

        worker.handlers[self.name] = answer

    def teardown(self, worker: Worker) -> None:
        worker.handlers.pop(self.name, None)


class Relay:
    """Runs a coordinating task beside some parts. The workers listen only within its `with` block."""

    def __init__(self, workers: Workers, parts: Sequence[Future]) -> None:
        self.workers, self.parts, self._name = workers, parts, new_key("relay")

    def __enter__(self) -> Self:
        self.workers.client.register_plugin(_Handler(self._name))
        return self

    def __exit__(self, *_: object) -> None:
        # Losing the cluster now must neither hide an error nor spoil a finished fit.
        with suppress(OSError):
            if self.workers.client.status == "running":
                self.workers.client.unregister_worker_plugin(self._name)

    def coordinate(self, work: Callable[[Total, Any], Any], argument: Any) -> Any:
        """`work(total, argument)`, on a worker. `total(job)` adds a job up over the parts."""
        client, homes = self.workers.client, self.workers.homes(self.parts)
        if "" in homes:
            raise MovedError
        routes = [(address, [part.key for part in parts]) for address, parts in sorted(homes.items())]
        placing = {"workers": routes[0][0], "allow_other_workers": True}
        asked = pickle.dumps((work, argument, self._name, routes))
        return pickle.loads(
            _found(client.submit(_coordinate, asked, key=new_key("coordinate"), **placing).result())
        )


def _found(answer: Any) -> Any:
    """A MovedError travels as None, lest the worker log it as a failure."""
    if answer is None:
        raise MovedError
    return answer


def _coordinate(asked: bytes) -> bytes | None:
    """In bytes, which Dask neither searches nor weighs piece by piece."""
    (work, argument, handler, routes), worker = pickle.loads(asked), get_worker()
    # A task that Dask repeats still names the lost worker, and to connect to that would take long to fail.
    if not dict(routes).keys() <= sync(worker.loop, worker.scheduler.ncores).keys():
        return None
    try:
        return pickle.dumps(
            work(lambda job: sync(worker.loop, _total, worker, handler, job, routes), argument)
        )
    except MovedError:
        return None


async def _total(worker: Worker, handler: str, job: Job, routes: list[Route]) -> Any:
    others = [route for route in routes if route[0] != worker.address]
    keys, n_threads = dict(routes).get(worker.address, []), worker.state.nthreads
    sums = await asyncio.gather(
        *(_ask(worker, handler, job, others[at::FAN_IN]) for at in range(min(FAN_IN, len(others)))),
        *(_measure(worker, job, keys[at::n_threads]) for at in range(min(n_threads, len(keys)))),
    )
    return job.add(job.shared, sums)


async def _ask(worker: Worker, handler: str, job: Job, routes: list[Route]) -> Any:
    try:
        request = getattr(worker.rpc(routes[0][0]), handler)
        return _found(await request(asked=pickle.dumps((job, routes))))
    except OSError as error:
        raise MovedError from error


async def _measure(worker: Worker, job: Job, keys: list[Any]) -> Any:
    """One part at a time, so that the others may stay spilled."""
    sums: list[Any] = []
    for key in keys:
        if key not in worker.data:
            raise MovedError
        # Not the worker's own threads, one of which the coordinator holds while it waits.
        found = await asyncio.wrap_future(shared_pool().submit(job.measure, job.shared, worker.data[key]))
        sums = [job.add(job.shared, [*sums, found])]
    return sums[0]
