"""Cutting a table into rows to learn from and rows to judge on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.columns.equal_keys import number_keys
from bocage.engine.columns.ranks import Ranks
from bocage.engine.runtime.draws import deal_folds
from bocage.engine.runtime.threads import Item, Result, ThreadBudget
from bocage.errors import BocageError
from bocage.learn.copies import find_copies
from bocage.task.selection import task_for

FoldKind = Literal["shuffled", "copies", "groups", "time", "custom"]

#: A share of a long table is held out as so many of this number of slices.
_SLICES = 1000
_INNER_SHARE = 0.25
#: Past this many cells, trees are grown one after another, each on every thread, to bound memory.
_MOST_CELLS_SIDE_BY_SIDE = 50_000_000


class Fold(NamedTuple):
    """The numbers of the rows to learn from, and of those to judge on."""

    train: NDArray[np.uint32]
    test: NDArray[np.uint32]


@dataclass(frozen=True)
class Folds:
    """Empty where the table is too small to hold any row out. With a time, the first rows are in no test."""

    folds: list[Fold]
    kind: FoldKind
    #: Splits within the training rows of a fold that has no other adviser. They choose, and are never scored.
    inner: list[Fold] = field(default_factory=list)
    #: Per row, the number of its group or of its copies, which vary together. None if each row is its own.
    units: NDArray[np.intp] | None = None

    def where(self, learnable: Callable[[NDArray], bool]) -> "Folds":
        """Only the folds whose training rows pass a test."""
        folds = [fold for fold in self.folds if learnable(fold.train)]
        return replace(self, folds=folds, inner=[fold for fold in self.inner if learnable(fold.train)])

    def advisers(self) -> list[list[int]]:
        """Per fold, those that may make its choices, numbered as in `folds + inner`."""
        if self.kind != "custom":
            return usual_advisers(self.kind, len(self.folds), len(self.inner))
        return _or_the_others(_tested_within(self.folds, self.folds + self.inner))


def usual_advisers(kind: FoldKind, n_folds: int, n_inner: int) -> list[list[int]]:
    """The other folds. With a time, only the earlier ones: a later period tells how this one turned out."""
    inner = range(n_folds, n_folds + n_inner)
    return _or_the_others([[*range(fold), *inner] if kind == "time" else [] for fold in range(n_folds)])


def _or_the_others(advisers: list[list[int]]) -> list[list[int]]:
    folds = range(len(advisers))
    return [advisers[fold] or [other for other in folds if other != fold] for fold in folds]


def _tested_within(folds: list[Fold], others: list[Fold]) -> list[list[int]]:
    """Per fold, the `others` whose held-out rows are all among its training rows."""
    tested = np.concatenate([other.test for other in others])
    starts = np.cumsum([0, *(len(other.test) for other in others[:-1])])
    return [
        np.flatnonzero(np.logical_and.reduceat(np.isin(tested, fold.train), starts)).tolist()
        for fold in folds
    ]


def side_by_side(
    work: Callable[[Item, ThreadBudget], Result],
    folds: Sequence[Item],
    data: Dataset,
    threads: ThreadBudget,
    most_cells: int = _MOST_CELLS_SIDE_BY_SIDE,
) -> list[Result]:
    """Call `work` with each fold and its share of the threads. Past `most_cells`, folds run in turn."""
    outer = threads.at_most(len(folds) if data.n_rows * data.matrix.n_columns <= most_cells else 1)
    share = threads.at_most(threads.size // outer.size)
    return outer.map(lambda fold: work(fold, share), folds)


class RowFolds(NamedTuple):
    """What a plan makes of each row."""

    #: The fold that holds it out, or -1.
    tested_in: NDArray
    #: With a time, the first fold that may learn from it.
    known_from: NDArray | None = None
    #: With copies in several groups: two folds that may not learn from it, its group's and its original's.
    hidden_from: NDArray | None = None

    def trains(self, fold: int) -> NDArray[np.bool_]:
        if self.hidden_from is not None:
            return (self.hidden_from != fold).all(axis=1)
        return self.tested_in != fold if self.known_from is None else self.known_from <= fold

    def fold(self, fold: int) -> Fold:
        sides = self.trains(fold), self.tested_in == fold
        return Fold(*(np.flatnonzero(side).astype(np.uint32) for side in sides))


class FoldKeys(NamedTuple):
    """What a plan reads of each row of a table, or of one part of it."""

    #: The number of its group, of its copies, or of itself.
    units: NDArray
    strata: NDArray
    time: NDArray | None = None
    #: With a time: that of the earliest row of its group, or of its copies. Only that period tests it.
    first_time: NDArray | None = None
    #: For a part, the rows of each stratum in the parts above it.
    before: NDArray | None = None
    #: With groups and copies, the first group that holds a copy of it. Only the fold of that group tests it.
    first_unit: NDArray | None = None


@dataclass(frozen=True)
class FoldPlan:
    """Which fold holds each row out, in a form that any part of a table can apply. At most one way is set."""

    n_folds: int = 0
    seed: int = 0
    by_unit: NDArray | None = None
    #: Where each block of time but the first starts. A fold tests one block, and learns from earlier ones.
    by_time: NDArray | None = None
    #: The rows of each stratum take these folds in turn, shuffled.
    by_turn: NDArray | None = None
    #: How many of the first folds are inner ones, as in `Folds`.
    n_inner: int = 0

    def apply(self, rows: FoldKeys) -> RowFolds:
        small = np.min_scalar_type(-self.n_folds - 1)
        if self.by_time is not None and rows.time is not None:
            block = np.searchsorted(self.by_time, rows.time, "right").astype(small)
            tested_in = block - 1
            if rows.first_time is not None:
                tested_in[np.searchsorted(self.by_time, rows.first_time, "right") < block] = -1
            return RowFolds(tested_in, block)
        if self.by_unit is not None:
            own = self.by_unit.astype(small)[rows.units]
            if rows.first_unit is None:
                return RowFolds(own)
            first = self.by_unit.astype(small)[rows.first_unit]
            return RowFolds(np.where(own == first, own, -1), hidden_from=np.column_stack([own, first]))
        if self.by_turn is not None:
            turns = deal_folds(rows.strata, len(self.by_turn), self.seed, rows.before)
            return RowFolds(self.by_turn.astype(small)[turns])
        return RowFolds(np.full(len(rows.units), -1, small))


@dataclass(frozen=True)
class FoldPlanner:
    """All that choosing folds needs to know of a table, on one machine or on a cluster."""

    kind: FoldKind
    #: The stratum of each unit. None for a table too long to list, of which only `stratum_sizes` is known.
    unit_strata: NDArray | None = None
    stratum_sizes: NDArray | None = None
    #: With a time: its quantiles, and its distinct values from the earliest.
    time_quantiles: Callable[[NDArray], NDArray] | None = None
    times: NDArray | None = None

    def folds(self, wanted: int, seed: int) -> FoldPlan:
        if self.time_quantiles is not None and self.times is not None:
            starts = np.unique(self.time_quantiles(np.arange(1, wanted + 1) / (wanted + 1)))
            starts = starts[starts > self.times[0]]
            starts = starts if len(starts) else self.times[1:2]
            # The first period is also cut in two, so that the first fold has an earlier one to advise it.
            middle = self.time_quantiles(np.array([0.5 / (wanted + 1)]))
            middle = middle[(middle > self.times[0]) & (middle < starts[:1].max(initial=self.times[0]))]
            return FoldPlan(len(middle) + len(starts), by_time=np.append(middle, starts), n_inner=len(middle))
        strata = self.unit_strata
        sizes = np.asarray(self.stratum_sizes) if strata is None else np.bincount(strata)
        # With more folds than the second class has units, some would be judged on the first class alone.
        count = max(min(wanted, int(np.sort(sizes)[-2:][0])), 2)
        if strata is None:
            return FoldPlan(count, seed, by_turn=np.arange(count))
        by_unit = deal_folds(strata, count, seed)
        if len(strata) <= count * len(sizes) and len(np.unique(by_unit)) == 1:
            by_unit = np.arange(len(strata), dtype=np.int32) % count
        return FoldPlan(count, by_unit=by_unit)

    def hold_out(self, share: float, seed: int) -> FoldPlan:
        """One fold, of a share of the rows: by class, by group, or the latest."""
        if self.time_quantiles is not None:
            return FoldPlan(1, by_time=self.time_quantiles(np.array([1 - share])))
        if (strata := self.unit_strata) is None:
            n_held = np.clip(round(share * _SLICES), 1, _SLICES - 1)
            return FoldPlan(1, seed, by_turn=(np.arange(_SLICES) < n_held) - 1)
        order = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
        held = np.empty(len(strata), bool)
        held[order] = np.diff(np.floor(np.arange(len(strata) + 1) * share + 0.5)) > 0
        return FoldPlan(1, by_unit=held - 1)


def make_folds(data: Dataset, cv: Any, seed: int, ranks: Ranks | None = None) -> Folds:
    """`cv` is a number of folds, a scikit-learn splitter, a list of splits, or folds already made."""
    if isinstance(cv, Folds):
        return cv
    if not isinstance(cv, Integral):
        folds = _custom_folds(data, cv)
        alone = [fold for fold, found in zip(folds, _tested_within(folds, folds), strict=True) if not found]
        inner = [_inner_fold(data, fold.train, seed) for fold in alone]
        return Folds(folds, "custom", _usable(inner), data.groups)
    planner, keys = _planner(data, ranks)
    plan = planner.folds(int(cv), seed)
    folds = list(map(plan.apply(keys).fold, range(plan.n_folds)))
    inner, folds = _usable(folds[: plan.n_inner]), _usable(folds[plan.n_inner :])
    require_later_rows(plan, len(folds))
    has_units = planner.kind in ("copies", "groups") or keys.first_time is not None
    return Folds(folds, planner.kind, inner, keys.units if has_units else None)


def _usable(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.train) and len(fold.test)]


def _inner_fold(data: Dataset, rows: NDArray[np.uint32], seed: int) -> Fold:
    """A split of some rows. Its test is empty if they are too few."""
    try:
        train, test = hold_out_rows(data.take(rows), _INNER_SHARE, seed)
    except BocageError:
        return Fold(rows, rows[:0])
    return Fold(rows[train], rows[test])


def hold_out_rows(data: Dataset, share: float, seed: int) -> Fold:
    """Set a share of the rows aside, as folds would: by class, by group, or the latest."""
    planner, keys = _planner(data, None)
    fold = planner.hold_out(share, seed).apply(keys).fold(0)
    if not len(fold.train) or not len(fold.test):
        raise too_few_to_hold_out(share)
    return fold


def too_few_to_hold_out(share: float) -> BocageError:
    return BocageError(f"There are too few rows, groups or times to hold out a share of {share}.")


def _planner(data: Dataset, ranks: Ranks | None) -> tuple[FoldPlanner, FoldKeys]:
    rows, strata = np.arange(data.n_rows), task_for(data.target).strata(data.y)
    if data.time is not None:
        sets = [
            units for units in (data.groups, find_copies(data, ranks, in_buckets=False)) if units is not None
        ]
        first_time = np.min([_least_within(units, data.time) for units in sets], axis=0) if sets else None
        quantiles = partial(np.quantile, data.time, method="higher")
        planner = FoldPlanner("time", time_quantiles=quantiles, times=np.unique(data.time))
        return planner, FoldKeys(sets[0] if sets else rows, strata, data.time, first_time)
    units, kind = units_of(data, ranks)
    if units is None:
        return FoldPlanner(kind, strata), FoldKeys(rows, strata)
    unit_strata = np.empty(units.max() + 1, np.intp)
    unit_strata[units] = strata  # That of the unit's last row.
    copies = find_copies(data, ranks, in_buckets=False) if kind == "groups" else None
    first_unit = None if copies is None else _least_within(copies, units)
    return FoldPlanner(kind, unit_strata), FoldKeys(units, strata, first_unit=first_unit)


def _least_within(sets: NDArray, amounts: NDArray) -> NDArray:
    """Per row, the least amount among the rows of its set."""
    least = np.full(sets.max() + 1, amounts.max())
    np.minimum.at(least, sets, amounts)
    return least[sets]


def units_of(data: Dataset, ranks: Ranks | None) -> tuple[NDArray[np.intp] | None, FoldKind]:
    """For each row, the unit that stays whole in one fold. None if every row is its own."""
    if data.groups is not None:
        units = number_keys(data.groups).numbers
        require_groups(int(units.max()) + 1)
        return units, "groups"
    copies = find_copies(data, ranks)
    return copies, "shuffled" if copies is None else "copies"


def require_groups(count: int) -> None:
    if count < 2:
        raise BocageError("Every row is in the same group, so no group can be held out.")


def require_later_rows(plan: FoldPlan, n_usable: int) -> None:
    if plan.by_time is not None and not n_usable:
        raise BocageError(
            "No later rows can be held out: all share one time, or their groups began earlier, or they are "
            "copies of earlier rows."
        )


def _custom_folds(data: Dataset, cv: Any) -> list[Fold]:
    kept = np.ones(data.n_rows, bool) if data.kept is None else data.kept
    if hasattr(cv, "split"):
        kept = np.ones(data.n_rows, bool)
        labels = task_for(data.target).split_labels(data.y)
        extra = {} if data.groups is None else {"groups": data.groups}
        cv = cv.split(np.zeros((data.n_rows, 1)), labels, **extra)
    # A list of splits numbers the caller's rows, among which those of weight zero.
    renumbered = np.where(kept, np.cumsum(kept) - 1, -1)
    try:
        pairs = [(renumbered[np.asarray(train)], renumbered[np.asarray(test)]) for train, test in cv]
    except (IndexError, TypeError) as error:
        raise BocageError(f"cv must give pairs of row numbers below {len(kept):,}: {error}") from None
    folds = [Fold(*(np.unique(rows[rows >= 0]).astype(np.uint32) for rows in pair)) for pair in pairs]
    if not (folds := _usable(folds)):
        raise BocageError("cv gave no split with rows on both sides.")
    return folds
