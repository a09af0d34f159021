"""A table's shards on the workers. Rows get the folds of one machine, however they are partitioned."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Job, Placed
from bocage.cluster.table.partitions import Partitions
from bocage.cluster.table.shards import Block, Encoding, Shard, as_nothing, encode_part, join, join_each
from bocage.cluster.table.summary import ClusterTable, Scales
from bocage.data.dataset import fingerprint_of
from bocage.learn.copies import SAMPLED_ROWS, RepeatCounts
from bocage.learn.folds import (
    FoldKeys,
    FoldKind,
    FoldPlan,
    FoldPlanner,
    RowFolds,
    require_groups,
)
from bocage.learn.key_counts import KeyCounts
from bocage.task.selection import task_for
from bocage.task.task import Task


class _ShardFacts(NamedTuple):
    stratum_sizes: NDArray[np.int64]
    n_bytes: int
    fingerprint: int


class _Units(NamedTuple):
    """The groups or copies of a table. Row numbers stand in for keys where `shift` is None."""

    kind: FoldKind
    shift: np.uint64 | None
    counts: KeyCounts
    numbers: NDArray[np.int64]  #: Per key, in order of appearance.
    #: Beside groups: per set of copies, its earliest time, or else its first group.
    copies: KeyCounts | None = None


class ShardedTable:
    """A table's shards, on the workers, in the order of their rows. `store` is as in Encoding."""

    def __init__(self, table: ClusterTable, store: Any = as_nothing) -> None:
        self.table, self.workers, data = table, table.workers, table.data
        self.task, encoding = task_for(data.target), Encoding(data.schema, data.target, store)
        futures = self.workers.client.compute(table.partitions.map(encode_part, encoding))
        facts = self.workers.each(_facts, futures, self.task)
        self.facts = {future: found for future, found in zip(futures, facts, strict=True) if found}
        self.shards, self.numbers = list(self.facts), [number for number, found in enumerate(facts) if found]
        self.placed = self.workers.place(self.shards)
        sizes = np.array([found.stratum_sizes for found in self.facts.values()])
        #: Per shard, the rows of each stratum in the shards above it.
        self.before = dict(zip(self.shards, sizes.cumsum(axis=0) - sizes, strict=True))
        self.stratum_sizes = sizes.sum(axis=0)
        self.fingerprint = fingerprint_of(
            sum(found.fingerprint for found in self.facts.values()), data.schema
        )
        self.units: _Units | None = None

    def find_units(self) -> None:
        """As `folds.units_of`."""
        profile, shift = self.table.profile, None
        kind: FoldKind = "shuffled"
        repeats = self.workers.total(Job(_count_repeats, _merge), self.placed)
        agreements = (column.agreement(profile.n_rows) for column in profile.columns.values())
        has_copies = repeats.are_copies(self.task, profile.n_rows, agreements)
        if "groups" in profile.names:
            kind, shift = "groups", np.uint64(0)
        elif has_copies:
            kind, shift = "copies", repeats.unit_shift if profile.time is None else np.uint64(0)
        elif profile.n_rows > SAMPLED_ROWS:
            return
        counted = [
            self.workers.start([(_count_units, shard, int(self.before[shard].sum())) for shard in own], shift)
            for own in self.placed
        ]
        counts = self.workers.total(Job(_as_is, _merge), counted)
        if kind == "groups":
            require_groups(len(counts.keys))
        self.units = _Units(kind, shift, counts, counts.first_row.argsort().argsort())
        if kind == "groups" and has_copies:
            copies = self.workers.total(Job(_count_copies, _merge, self.units), self.placed)
            self.units = self.units._replace(copies=copies)

    @cached_property
    def planner(self) -> FoldPlanner:
        time = self.table.profile.time
        self.find_units()
        if time is not None:
            return FoldPlanner("time", time_quantiles=time.quantiles, times=time.lows)
        if self.units is None:
            return FoldPlanner("shuffled", stratum_sizes=self.stratum_sizes)
        return FoldPlanner(
            self.units.kind, self.task.strata(self.units.counts.last)[self.units.numbers.argsort()]
        )

    def mark(self, plan: FoldPlan) -> Partitions:
        """The same partitions, knowing their rows' folds, so that `Partitions.select` can pick one."""
        partitions, calls = self.table.partitions, [(_mark, at, self.before[at]) for at in self.shards]
        folds = dict(zip(self.numbers, self.workers.start(calls, (self.task, self.units, plan)), strict=True))
        marks = [folds.get(number) for number in range(len(partitions.tables))]
        return partitions.with_folds(marks)

    def pack(self, plans: Sequence[FoldPlan], scales: Scales, finish: Callable | None = None) -> Placed:
        """Join each worker's shards into Blocks, and let the shards go. `finish` makes more of a block."""
        runs = [run for own in self.placed for run in self._runs(own)]
        blocks = self.workers.start(
            [(_pack, np.array([self.before[at] for at in run]), *run) for run in runs],
            (self.task, self.units, plans, scales, finish),
        )
        self.shards, self.facts, self.before, self.placed, runs = [], {}, {}, [], []
        return self.workers.place(blocks)

    def _runs(self, shards: list[Future]) -> Iterator[list[Future]]:
        """Small enough to spill and to share among threads, and otherwise as large as can be."""
        sizes = np.array([self.facts[shard].n_bytes for shard in shards])
        n_runs = max(
            -(-sizes.sum() // self.workers.task_bytes), self.workers.n_threads // len(self.placed), 1
        )
        runs = ((np.cumsum(sizes) - sizes / 2) * n_runs // sizes.sum()).tolist()
        for _, run in groupby(zip(runs, shards, strict=True), itemgetter(0)):
            yield [shard for _, shard in run]


def _facts(task: Task, shard: Shard | None) -> _ShardFacts | None:
    if shard is None:
        return None
    n_bytes = sum(column.nbytes for column in shard.columns) + 32 * len(shard.y)
    return _ShardFacts(
        np.bincount(task.strata(shard.y), minlength=task.n_outputs), n_bytes, shard.fingerprint
    )


def _unit_keys(shard: Shard, shift: np.uint64 | None, first_row: int) -> NDArray[np.uint64]:
    if shift is None:
        return np.arange(first_row, first_row + len(shard.y), dtype=np.uint64)
    return shard.keys >> shift


def _count_repeats(_: None, shard: Shard) -> RepeatCounts:
    return RepeatCounts.of(shard.keys if shard.row_hashes is None else shard.row_hashes, shard.y)


def _count_copies(groups: _Units, shard: Shard) -> KeyCounts:
    assert shard.row_hashes is not None
    numbers = groups.numbers[np.searchsorted(groups.counts.keys, shard.keys)]
    return KeyCounts.of(shard.row_hashes, numbers if shard.time is None else shard.time)


def _count_units(shift: np.uint64 | None, shard: Shard, first_row: int) -> KeyCounts:
    amounts = shard.y if shard.time is None else shard.time
    return KeyCounts.of(_unit_keys(shard, shift, first_row), amounts, first_row)


def _as_is(_: Any, counts: KeyCounts) -> KeyCounts:
    return counts


def _merge(_: Any, parts: list[KeyCounts] | list[RepeatCounts]) -> Any:
    return type(parts[0]).merge(parts)  # type: ignore[arg-type]


def _fold_keys(task: Task, units: _Units | None, shard: Shard, before: NDArray) -> FoldKeys:
    first_row, first_time, first_unit = int(before.sum()), None, None
    numbers = np.arange(first_row, first_row + len(shard.y))
    if units is not None:
        places = np.searchsorted(units.counts.keys, _unit_keys(shard, units.shift, first_row))
        numbers = units.numbers[places]
        first_time = units.counts.low[places] if units.kind != "shuffled" and shard.time is not None else None
        if units.copies is not None and shard.row_hashes is not None:
            first = units.copies.low[np.searchsorted(units.copies.keys, shard.row_hashes)]
            if first_time is None:
                first_unit = first.astype(np.intp)
            else:
                first_time = np.minimum(first_time, first)
    return FoldKeys(numbers, task.strata(shard.y), shard.time, first_time, before, first_unit)


def _mark(terms: tuple[Task, _Units | None, FoldPlan], shard: Shard, before: NDArray) -> RowFolds:
    task, units, plan = terms
    return plan.apply(_fold_keys(task, units, shard, before))


def _pack(terms: tuple, before: NDArray, *shards: Shard) -> Any:
    task, units, plans, (target_exponent, class_factors, weight_exponent), finish = terms
    y, weight = join([shard.y for shard in shards]), join([shard.weight for shard in shards])
    own = None if weight is None else np.ldexp(weight, -weight_exponent)
    if class_factors is not None:
        weight = class_factors[y.astype(np.intp)] * (1.0 if weight is None else weight)
    keys = [_fold_keys(task, units, *pair) for pair in zip(shards, before, strict=True)]
    block = Block(
        join_each(shard.columns for shard in shards),
        np.ldexp(y, -target_exponent),
        own if class_factors is None else np.ldexp(weight, -weight_exponent),
        join([part.units for part in keys]),
        [range(first, first + len(shard.y)) for first, shard in zip(before.sum(axis=1), shards, strict=True)],
        [RowFolds(*join_each(map(plan.apply, keys))) for plan in plans],
        own,
    )
    return finish(block) if finish else block
