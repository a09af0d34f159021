"""Running tasks on the caller's cluster, and adding up what they return."""

import operator
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property, reduce
from typing import Any, NamedTuple

import dask
from dask.task_spec import DataNode, Task, TaskRef
from distributed import Client, Future, KilledWorker, get_client, wait
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from bocage.errors import BocageError

FAN_IN = 4
_UNSTATED_MEMORY = 4 * 2**30
_MOST_TASK_BYTES = 48 * 2**20
#: A task's input, and its output, each keep to this share of a thread's memory.
_TASK_SHARE = 1 / 24

#: Worker by worker.
Placed = list[list[Future]]


class Job(NamedTuple):
    """`finish(add(shared, [measure(shared, part) for part in parts]))`, with `add` applied in stages."""

    measure: Callable[..., Any]
    add: Callable[[Any, list], Any]
    shared: Any = None
    finish: Callable[[Any, Any], Any] | None = None


def new_key(label: str) -> str:
    return f"bocage-{label}-{uuid.uuid4().hex}"


def shared(value: Any) -> Any:
    """An argument of many delayed calls: sent once, and neither searched nor hashed."""
    return dask.delayed(value, name=new_key("shared"), traverse=False)


def _call_on_list(function: Callable[[Any, list], Any], argument: Any, *parts: Any) -> Any:
    return function(argument, list(parts))


def _add_present(add: Callable[[list], Any], found: list) -> Any:
    parts = [part for part in found if part is not None]
    return add(parts) if parts else None


class Workers:
    """A Dask client, with the sizes of its workers and the ways to add up over them."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._homes: dict[Any, list[str]] = {}

    @cached_property
    def _workers(self) -> list[dict[str, Any]]:
        """Asked for late, since an adaptive cluster has no worker until it has had work."""
        return list(self.client.scheduler_info(n_workers=-1)["workers"].values())

    @property
    def n_threads(self) -> int:
        return max(sum(worker["nthreads"] for worker in self._workers), 1)

    @property
    def memory_per_thread(self) -> float:
        """In bytes, on the worker that has least. One without a limit is taken to have `_UNSTATED_MEMORY`."""
        shares = [
            (worker["memory_limit"] or _UNSTATED_MEMORY) / worker["nthreads"] for worker in self._workers
        ]
        return min(shares, default=_UNSTATED_MEMORY)

    @property
    def task_bytes(self) -> int:
        return int(min(self.memory_per_thread * _TASK_SHARE, _MOST_TASK_BYTES))

    def reduce(self, delayed: Sequence[Any], add: Callable[[list], Any]) -> Any:
        """Add up delayed results in their order, but for any None. Each is soon let go."""
        while len(delayed) > 1:
            runs = [delayed[at : at + FAN_IN] for at in range(0, len(delayed), FAN_IN)]
            delayed = [dask.delayed(_add_present)(add, list(run)) for run in runs]
        return self.client.compute(delayed[0]).result()

    def start(self, calls: Sequence[tuple], argument: Any = None) -> list[Future]:
        """Each call is a function, then its arguments after `argument`. Results stay on the workers."""
        common = DataNode(new_key("shared"), argument)
        tasks = [
            Task(new_key(call[0].__name__.strip("_")), call[0], common.ref(), *call[1:]) for call in calls
        ]
        graph = {node.key: node for node in (common, *tasks)}
        return self.client.get(graph, [task.key for task in tasks], sync=False)

    def each(
        self, function: Callable[[Any, Any], Any], futures: Sequence[Future], argument: Any = None
    ) -> list:
        return self.client.gather(self.start([(function, future) for future in futures], argument))

    def homes(self, futures: Sequence[Future]) -> dict[str, list[Future]]:
        """Wait for some results, and sort them by the address that holds them: "" for one just lost."""
        wait(futures)
        holders, by_worker = self.client.who_has(futures), defaultdict(list)
        for future in futures:
            self._homes[future.key] = home = sorted(holders.get(future.key, ()))[:1]
            by_worker["".join(home)].append(future)
        return by_worker

    def place(self, futures: Sequence[Future]) -> Placed:
        return list(self.homes(futures).values())

    def run(self, jobs: Sequence[Job], parts: Placed) -> list[Any]:
        """Each worker adds up its own parts first, so that traffic follows the workers and not the rows."""
        graph: dict[str, Any] = {}
        homes: dict[str, list[str]] = defaultdict(list)
        home: list[str] = []

        def put(node: Any) -> TaskRef:
            graph[node.key], homes[node.key] = node, home
            return node.ref()

        def task(function: Callable[..., Any], *arguments: Any) -> TaskRef:
            return put(Task(new_key(function.__name__.strip("_")), function, *arguments))

        def total(job: Job, common: TaskRef, results: list[TaskRef]) -> TaskRef:
            while len(results) > 1:
                runs = [results[at : at + FAN_IN] for at in range(0, len(results), FAN_IN)]
                results = [
                    put(Task(new_key("add"), _call_on_list, job.add, common, *run)) if run[1:] else run[0]
                    for run in runs
                ]
            return results[0]

        ends = []
        for job in jobs:
            common = put(DataNode(new_key("shared"), job.shared))
            local = []
            for own in parts:
                home = self._homes.get(own[0].key, [])
                local.append(total(job, common, [task(job.measure, common, part) for part in own]))
            home = []
            if job.finish:
                local = [task(job.finish, common, total(job, common, local))]
            elif len(local) > FAN_IN:
                local = [total(job, common, local)]
            ends.append([end.key for end in local])
        # Homes are preferences, so that the tasks of a lost worker can run elsewhere.
        with dask.annotate(workers=homes.__getitem__, allow_other_workers=True):
            found = zip(jobs, self.client.get(graph, ends), strict=True)
        # The last few sums are added here, which saves a trip through the scheduler.
        return [job.add(job.shared, list(sums)) if len(sums) > 1 else sums[0] for job, sums in found]

    def total(self, job: Job, parts: Placed) -> Any:
        return self.run([job], parts)[0]


def add_parts(_: Any, parts: Sequence) -> Any:
    """Lists add up entry by entry, named tuples field by field, and anything else by `+`."""
    first = parts[0]
    if not isinstance(first, list | tuple):
        return reduce(operator.add, parts)
    totals = [add_parts(None, same) for same in zip(*parts, strict=True)]
    return totals if isinstance(first, list) else type(first)(*totals)


@contextmanager
def current_workers() -> Iterator[Workers]:
    """The caller's cluster. What goes wrong with it inside the block is explained."""
    try:
        client = get_client()
    except ValueError:
        raise BocageError(
            "A Dask table needs a cluster. Start one with `distributed.Client()`, or call `.compute()` on "
            "the table if it fits in memory."
        ) from None
    address = client.scheduler.address if client.scheduler else "its address"
    try:
        # Trees and lists of levels travel in the task graph, which is what lets Dask repeat a lost task.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            yield Workers(client)
    except KilledWorker as error:
        raise BocageError(
            "Workers keep dying on one task, most likely for lack of memory. Give them more, or cut the "
            "table into smaller partitions."
        ) from error
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise BocageError(
            f"The Dask scheduler at {address} is unreachable or cancelled the work. Check that it is "
            "running, and connect again."
        ) from error
