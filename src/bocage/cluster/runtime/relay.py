"""Many small sums in one task, which asks the other workers directly.

A level of a boosted tree takes less time than a trip through the scheduler. So one task coordinates several
rounds, and its requests fan out over the workers' own connections. The parts remain Dask's: it places them,
spills them, and computes them again when their worker is lost.
"""

import asyncio
import pickle
from collections.abc import Callable, Sequence
from typing import Any

from distributed import Future, Worker, get_worker
from distributed.protocol import to_serialize
from distributed.utils import sync

from bocage.cluster.runtime.workers import FAN_IN, Job, Workers, new_key
from bocage.engine.runtime.threads import shared_pool

#: A worker's address, and the keys of the parts that it holds.
Route = tuple[str, list[Any]]
Total = Callable[[Job], Any]


class MovedError(Exception):
    """A part is not where it was, or not as it was left."""


class Relay:
    """Runs a coordinating task beside some parts."""

    def __init__(self, workers: Workers, parts: Sequence[Future]) -> None:
        self.workers, self.parts, self._listening = workers, parts, set[str]()

    def coordinate(self, work: Callable[[Total, Any], Any], argument: Any) -> Any:
        """`work(total, argument)`, on a worker. `total(job)` adds a job up over the parts."""
        client, homes = self.workers.client, self.workers.homes(self.parts)
        if "" in homes:
            raise MovedError
        if new := sorted(homes.keys() - self._listening):
            self._listening.update(client.run(_listen, workers=new, on_error="ignore"))
        routes = [(address, [part.key for part in parts]) for address, parts in sorted(homes.items())]
        placing = {"workers": routes[0][0], "allow_other_workers": True}
        asked = pickle.dumps((work, argument, routes))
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
    (work, argument, routes), worker = pickle.loads(asked), get_worker()
    # A task that Dask repeats still names the lost worker, and to connect to that would take long to fail.
    if not dict(routes).keys() <= sync(worker.loop, worker.scheduler.ncores).keys():
        return None
    try:
        return pickle.dumps(work(lambda job: sync(worker.loop, _total, worker, job, routes), argument))
    except MovedError:
        return None


def _listen(dask_worker: Worker) -> None:
    async def bocage_total(asked: bytes) -> Any:
        try:
            return to_serialize(await _total(dask_worker, *pickle.loads(asked)))
        except MovedError:
            return None

    dask_worker.handlers["bocage_total"] = bocage_total


async def _total(worker: Worker, job: Job, routes: list[Route]) -> Any:
    others = [route for route in routes if route[0] != worker.address]
    keys, n_threads = dict(routes).get(worker.address, []), worker.state.nthreads
    sums = await asyncio.gather(
        *(_ask(worker, job, others[at::FAN_IN]) for at in range(min(FAN_IN, len(others)))),
        *(_measure(worker, job, keys[at::n_threads]) for at in range(min(n_threads, len(keys)))),
    )
    return job.add(job.shared, sums)


async def _ask(worker: Worker, job: Job, routes: list[Route]) -> Any:
    try:
        return _found(await worker.rpc(routes[0][0]).bocage_total(asked=pickle.dumps((job, routes))))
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
