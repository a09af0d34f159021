"""Giving rows the units and folds that they would have on one machine, however they are partitioned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Job, Placed, Workers
from bocage.cluster.table.partitions import Partitions
from bocage.cluster.table.shards import Block, Dealt, Encoding, Shard, encode_part, join
from bocage.cluster.table.summary import TableSummary
from bocage.engine.runtime.draws import deal_folds
from bocage.learn.folds import (
    SAMPLED_ROWS,
    FoldKind,
    block_starts,
    count_folds,
    deal_units,
    has_copies,
    hold_out_units,
    require_groups,
    unit_shift,
)
from bocage.learn.key_counts import KeyCounts

#: A share of a long table is held out as so many of this number of folds.
_SLICES = 1000


class Facts(NamedTuple):
    """Of a shard: its rows by class, its bytes and its fingerprint."""

    strata: NDArray[np.int64]
    n_bytes: int
    fingerprint: int


class Scales(NamedTuple):
    target_exponent: int
    class_factors: NDArray[np.float64] | None
    weight_exponent: int | None


class FoldUnits(NamedTuple):
    """The groups or copies of a table. Row numbers stand in for keys where `shift` is None."""

    shift: np.uint64 | None
    census: KeyCounts
    numbers: NDArray[np.int64]  #: Per key, in order of appearance.


@dataclass(frozen=True)
class FoldPlan:
    """Which fold holds each row out. At most one of the three ways is set."""

    n_folds: int = 0
    seed: int = 0
    by_unit: NDArray | None = None
    by_time: NDArray | None = None
    #: Rows are dealt in turn into as many piles as this has entries, each of which gives a fold or -1.
    by_turn: NDArray | None = None


def _facts(n_strata: int, shard: Shard | None) -> Facts | None:
    if shard is None:
        return None
    strata = np.bincount(_strata(shard, n_strata), minlength=n_strata)
    return Facts(
        strata, sum(column.nbytes for column in shard.columns) + 32 * len(shard.y), shard.fingerprint
    )


def _strata(shard: Shard, n_strata: int) -> NDArray[np.intp]:
    return shard.y.astype(np.intp) if n_strata > 1 else np.zeros(len(shard.y), np.intp)


def _keys(shard: Shard, shift: np.uint64 | None, first_row: int) -> NDArray[np.uint64]:
    return (
        np.arange(len(shard.y), dtype=np.uint64) + np.uint64(first_row)
        if shift is None
        else shard.keys >> shift
    )


def _sample(_: Any, shard: Shard) -> KeyCounts:
    return KeyCounts.of(shard.keys, shard.y, limit=SAMPLED_ROWS)


def _count_units(shift: np.uint64 | None, shard: Shard, first_row: int) -> KeyCounts:
    return KeyCounts.of(
        _keys(shard, shift, first_row), shard.y if shard.time is None else shard.time, first_row
    )


def _as_is(_: Any, census: KeyCounts) -> KeyCounts:
    return census


def _merge(limit: int | None, parts: list[KeyCounts]) -> KeyCounts:
    return KeyCounts.merge(parts, limit)


class ShardedTable:
    """A table's shards, on the workers, in the order of their rows."""

    def __init__(self, workers: Workers, partitions: Partitions, outline: TableSummary, store: Any) -> None:
        self.workers, self.partitions, self.outline, data = workers, partitions, outline, outline.data
        self.n_strata = data.target.n_outputs
        futures = workers.client.compute(
            partitions.map(encode_part, Encoding(data.schema, data.target, store))
        )
        facts = workers.each(_facts, futures, self.n_strata)
        self.shards = [future for future, found in zip(futures, facts, strict=True) if found]
        self.facts = {future: found for future, found in zip(futures, facts, strict=True) if found}
        self.numbers = [number for number, found in enumerate(facts) if found]
        self.placed = workers.place(self.shards)
        running = np.cumsum(
            [np.zeros(self.n_strata, np.int64), *(f.strata for f in self.facts.values())], axis=0
        )
        #: Per shard, the rows of each class in the shards above it.
        self.before, self.strata = dict(zip(self.shards, running, strict=False)), running[-1]
        self.fingerprint = f"{sum(found.fingerprint for found in self.facts.values()) % 2**64:016x}"
        self.units: FoldUnits | None = None
        self.kind: FoldKind = "shuffled"

    def find_units(self) -> None:
        """As `folds.units_of`."""
        survey, shift = self.outline.survey, None
        if "groups" in survey.names:
            self.kind, shift = "groups", np.uint64(0)
        else:
            sample = self.workers.total(Job(_sample, _merge, SAMPLED_ROWS), self.placed)
            if has_copies(
                sample, survey.n_rows, (seen.agreement(survey.n_rows) for seen in survey.columns.values())
            ):
                self.kind, shift = "copies", unit_shift(sample)
            elif survey.n_rows > SAMPLED_ROWS:
                return
        counted = [
            self.workers.start([(_count_units, shard, int(self.before[shard].sum())) for shard in own], shift)
            for own in self.placed
        ]
        census = self.workers.total(Job(_as_is, _merge), counted)
        if self.kind == "groups":
            require_groups(len(census.keys))
        self.units = FoldUnits(shift, census, census.first_row.argsort().argsort())

    def _prepare_to_deal(self) -> None:
        if self.units is None and (self.outline.survey.time is None or "groups" in self.outline.survey.names):
            self.find_units()

    def _unit_strata(self, units: FoldUnits) -> NDArray[np.intp]:
        strata = np.zeros(len(units.numbers), np.intp)
        strata[units.numbers] = units.census.last if self.n_strata > 1 else 0
        return strata

    def folds(self, wanted: int, seed: int) -> FoldPlan:
        """As `folds.make_folds`."""
        self._prepare_to_deal()
        if (time := self.outline.survey.time) is not None:
            starts = block_starts(time.quantiles, time.lows, wanted)
            return FoldPlan(len(starts), by_time=starts)
        if self.units is not None:
            dealt, count = deal_units(self._unit_strata(self.units), wanted, seed)
            return FoldPlan(count, by_unit=dealt)
        count = count_folds(self.strata, wanted)
        return FoldPlan(count, seed, by_turn=np.arange(count))

    def hold_out(self, share: float, seed: int) -> FoldPlan:
        """One fold, of a share of the rows: by class, by group, or the latest."""
        self._prepare_to_deal()
        if (time := self.outline.survey.time) is not None:
            return FoldPlan(1, by_time=time.quantiles(np.array([1 - share])))
        if self.units is not None:
            return FoldPlan(1, by_unit=hold_out_units(self._unit_strata(self.units), share, seed) - 1)
        n_held = np.clip(round(share * _SLICES), 1, _SLICES - 1)
        return FoldPlan(1, seed, by_turn=(np.arange(_SLICES) < n_held) - 1)

    def mark(self, fold_plan: FoldPlan) -> Partitions:
        """The same partitions, knowing their rows' folds, so that `Partitions.select` can pick one."""
        calls = [(_deal, shard, self.before[shard]) for shard in self.shards]
        dealt = dict(
            zip(self.numbers, self.workers.start(calls, (self.units, self.kind, fold_plan)), strict=True)
        )
        marks = [dealt.get(number) for number in range(len(self.partitions.tables))]
        return replace(self.partitions, given={**self.partitions.given, "dealt": marks})

    def pack(self, fold_plan: FoldPlan, scales: Scales) -> Placed:
        """Join each worker's shards into Blocks, and let the shards go."""
        return self._join(_pack, ((self.units, self.kind, fold_plan), scales))

    def pack_for_trials(self, dealers: list[FoldPlan], scales: Scales, finish: Callable[..., Any]) -> Placed:
        """As `pack`, but keep `finish(block, its rows' numbers, how each dealer deals them)`."""
        dealings = [(self.units, self.kind, fold_plan) for fold_plan in dealers]
        return self._join(_pack_for_trials, (dealings, scales, finish))

    def _join(self, pack: Callable[..., Any], terms: tuple) -> Placed:
        runs = [run for own in self.placed for run in self._runs(own)]
        blocks = self.workers.start(
            [(pack, np.array([self.before[at] for at in run]), *run) for run in runs], terms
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


def _pack(terms: tuple[tuple, Scales], before: NDArray, *shards: Shard) -> Block:
    dealing, (target_exponent, class_factors, weight_exponent) = terms
    y, weight = join([shard.y for shard in shards]), join([shard.weight for shard in shards])
    if class_factors is not None:
        weight = class_factors[y.astype(np.intp)] * (1.0 if weight is None else weight)
    return Block(
        [join(parts) for parts in zip(*(shard.columns for shard in shards), strict=True)],
        np.ldexp(y, -target_exponent),
        None if weight_exponent is None else np.ldexp(weight, -weight_exponent),
        _deal_all(dealing, before, shards),
    )


def _pack_for_trials(
    terms: tuple[list[tuple], Scales, Callable[..., Any]], before: NDArray, *shards: Shard
) -> Any:
    dealings, scales, finish = terms
    block = _pack(((None, "shuffled", FoldPlan()), scales), before, *shards)
    return finish(block, block.dealt.units, [_deal_all(dealing, before, shards) for dealing in dealings])


def _deal_all(dealing: tuple, before: NDArray, shards: Sequence[Shard]) -> Dealt:
    dealt = [_deal(dealing, shard, above) for shard, above in zip(shards, before, strict=True)]
    return Dealt(*map(join, zip(*dealt, strict=True)))


def _deal(terms: tuple[FoldUnits | None, FoldKind, FoldPlan], shard: Shard, before: NDArray) -> Dealt:
    units, kind, fold_plan = terms
    first_row, n_rows = int(before.sum()), len(shard.y)
    numbers, tested_in = np.arange(first_row, first_row + n_rows), np.full(n_rows, -1)
    if units is not None:
        places = np.searchsorted(units.census.keys, _keys(shard, units.shift, first_row))
        numbers = units.numbers[places]
    if fold_plan.by_time is not None and shard.time is not None:
        block = np.searchsorted(fold_plan.by_time, shard.time, "right")
        tested_in = block - 1
        if units is not None and kind == "groups":
            tested_in[np.searchsorted(fold_plan.by_time, units.census.low[places], "right") < block] = -1
        return Dealt(numbers, tested_in.astype(np.int16), block.astype(np.int16))
    if fold_plan.by_unit is not None:
        tested_in = fold_plan.by_unit[numbers]
    elif fold_plan.by_turn is not None:
        tested_in = fold_plan.by_turn[
            deal_folds(_strata(shard, len(before)), len(fold_plan.by_turn), fold_plan.seed, before)
        ]
    return Dealt(numbers, tested_in.astype(np.int16), None)


def count_tested(n_folds: int, block: Block) -> NDArray[np.int64]:
    return np.bincount(block.dealt.tested_in + 1, minlength=n_folds + 1)[1:]
