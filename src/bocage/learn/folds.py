"""Cutting a table into rows to learn from and rows to judge on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.outcomes import number_by_appearance
from bocage.engine.columns.ranks import Ranks, rank_columns
from bocage.engine.runtime.draws import deal_folds
from bocage.engine.runtime.threads import Item, Result, ThreadBudget
from bocage.errors import BocageError
from bocage.learn.key_counts import KeyCounts
from bocage.task.selection import task_for

FoldKind = Literal["shuffled", "copies", "groups", "time", "custom"]

#: Repeats are put down to chance while independent columns would give this share of them.
_CHANCE_SHARE = 0.6
#: Copies of a row have the same target. Repeats are no copies if more than this share of them disagree.
_MOST_DISAGREEING = 0.25
_UNIT_BITS = 16
#: Copies are judged on this many distinct rows. A table that has as many keeps them together in buckets.
SAMPLED_ROWS = 2**_UNIT_BITS
#: Past this many cells, trees are grown one after another, each on every thread, to bound memory.
_MOST_CELLS_SIDE_BY_SIDE = 50_000_000


class Fold(NamedTuple):
    """The numbers of the rows to learn from, and of those to score on."""

    train: NDArray[np.uint32]
    test: NDArray[np.uint32]


@dataclass(frozen=True)
class Folds:
    """Empty where the table is too small to hold any row out. With a time, the first rows are in no test."""

    folds: list[Fold]
    kind: FoldKind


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


def _fold(train: NDArray[np.bool_], test: NDArray[np.bool_]) -> Fold:
    return Fold(np.flatnonzero(train).astype(np.uint32), np.flatnonzero(test).astype(np.uint32))


def make_folds(data: Dataset, cv: Any, seed: int, ranks: Ranks | None = None) -> Folds:
    """`cv` is a number of folds, a scikit-learn splitter or a list of splits."""
    if not isinstance(cv, Integral):
        return Folds(_custom_folds(data, cv), "custom")
    if data.time is not None:
        return Folds(_forward_folds(data, int(cv)), "time")
    units, kind = units_of(data, ranks)
    dealt, count = deal_units(_strata(data, units), int(cv), seed)
    dealt = dealt if units is None else dealt[units]
    folds = [_fold(dealt != fold, dealt == fold) for fold in range(count)]
    return Folds([fold for fold in folds if len(fold.train) and len(fold.test)], kind)


def count_folds(sizes: NDArray, wanted: int) -> int:
    """With more folds than the second class has units, some would be judged on the first class alone."""
    return max(min(wanted, int(np.sort(sizes)[-2:][0])), 2)


def deal_units(strata: NDArray, wanted: int, seed: int) -> tuple[NDArray[np.int32], int]:
    """Each unit's fold, and the number of folds."""
    sizes = np.bincount(strata)
    count = count_folds(sizes, wanted)
    dealt = deal_folds(strata, count, seed)
    if len(strata) <= count * len(sizes) and len(np.unique(dealt)) == 1:
        dealt = np.arange(len(strata), dtype=np.int32) % count
    return dealt, count


def hold_out_rows(data: Dataset, share: float, seed: int) -> Fold:
    """Set a share of the rows aside, as folds would: by class, by group, or the latest."""
    if data.time is not None:
        start = np.quantile(data.time, 1 - share, method="higher")
        fold = _later_fold(data, data.time < start, data.time >= start)
    else:
        units, _ = units_of(data, None)
        test = hold_out_units(_strata(data, units), share, seed)
        test = test if units is None else test[units]
        fold = _fold(~test, test)
    if not len(fold.train) or not len(fold.test):
        raise BocageError(f"There are too few rows, groups or times to hold out a share of {share}.")
    return fold


def hold_out_units(strata: NDArray, share: float, seed: int) -> NDArray[np.bool_]:
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
    test = np.empty(len(strata), bool)
    test[order] = np.diff(np.floor(np.arange(len(strata) + 1) * share + 0.5)) > 0
    return test


def units_of(data: Dataset, ranks: Ranks | None) -> tuple[NDArray[np.intp] | None, FoldKind]:
    """For each row, the unit that stays whole in one fold. None if every row is its own."""
    if data.groups is not None:
        units = number_by_appearance(data.groups)
        require_groups(int(units.max()) + 1)
        return units, "groups"
    copies = _find_copies(data, ranks)
    return copies, "shuffled" if copies is None else "copies"


def require_groups(count: int) -> None:
    if count < 2:
        raise BocageError("Every row is in the same group, so no group can be held out.")


def _strata(data: Dataset, units: NDArray[np.intp] | None) -> NDArray[np.intp]:
    """Per unit, its class; for a group, that of its last row."""
    labels = task_for(data.target).strata(data.y)
    if units is None:
        return labels
    strata = np.empty(units.max() + 1, np.intp)
    strata[units] = labels
    return strata


def _find_copies(data: Dataset, ranks: Ranks | None) -> NDArray[np.intp] | None:
    ordered = np.sort(data.row_hashes)
    if not (ordered[1:] == ordered[:-1]).any():
        return None

    def agreements() -> Iterator[float]:
        for column in (ranks or rank_columns(data.matrix, data.threads)).columns:
            shares = np.bincount(column.codes) / data.n_rows
            yield float(shares @ shares)

    sample = KeyCounts.of(data.row_hashes, data.y, limit=SAMPLED_ROWS)
    if not has_copies(sample, data.n_rows, agreements()):
        return None
    return number_by_appearance(data.row_hashes >> unit_shift(sample))


def has_copies(sample: KeyCounts, n_rows: int, agreements: Iterable[float]) -> bool:
    """Whether rows with equal features are copies, rather than repeats due to columns with few values.

    `sample` holds row hashes with their targets, and `agreements` each column's sum of squared shares.
    """
    n_distinct = n_rows * len(sample.keys) / int(sample.counts.sum())
    if n_distinct == n_rows or n_distinct**2 < n_rows:
        return False
    if np.count_nonzero(sample.low != sample.high) > _MOST_DISAGREEING * np.count_nonzero(sample.counts > 1):
        return False
    collision = 1.0
    for agreement in agreements:
        # The chance that two rows agree, leaving out the share due to each row's own copies.
        collision *= max(agreement - 1 / n_distinct, 0.0) * n_distinct / (n_distinct - 1)
        if collision * n_rows**2 < 1e-3:
            break
    return n_rows * collision < _CHANCE_SHARE * (n_rows - n_distinct) / n_distinct


def unit_shift(sample: KeyCounts) -> np.uint64:
    """How many bits to drop from a row's hash to get its unit, so that there are never many units."""
    return np.uint64(64 - _UNIT_BITS if len(sample.keys) == SAMPLED_ROWS else 0)


def block_starts(times_at: Callable[[NDArray], NDArray], earliest: NDArray, count: int) -> NDArray:
    """Where each block of time but the first starts, given its quantiles and its two earliest values."""
    starts = np.unique(times_at(np.arange(1, count + 1) / (count + 1)))
    starts = starts[starts > earliest[0]]
    return starts if len(starts) else earliest[1:2]


def require_later_rows(n_folds: int) -> None:
    if not n_folds:
        raise BocageError("No later rows can be held out: all share one time, or their groups began earlier.")


def _forward_folds(data: Dataset, count: int) -> list[Fold]:
    """Cut time into blocks. Each block but the first is judged by a tree grown on all earlier ones."""
    time = data.time
    assert time is not None
    starts = block_starts(lambda shares: np.quantile(time, shares, method="higher"), np.unique(time), count)
    block = np.searchsorted(starts, time, "right")
    folds = [_later_fold(data, block < index, block == index) for index in range(1, len(starts) + 1)]
    folds = [fold for fold in folds if len(fold.test)]
    require_later_rows(len(folds))
    return folds


def _later_fold(data: Dataset, earlier: NDArray[np.bool_], later: NDArray[np.bool_]) -> Fold:
    if data.groups is not None:
        later = later & ~np.isin(data.groups, data.groups[earlier])
    return _fold(earlier, later)


def _custom_folds(data: Dataset, cv: Any) -> list[Fold]:
    kept = np.ones(data.n_rows, bool) if data.kept is None else data.kept
    if hasattr(cv, "split"):
        kept = np.ones(data.n_rows, bool)
        labels = data.y if data.target.classes is None else data.y.astype(np.intp)
        extra = {} if data.groups is None else {"groups": data.groups}
        cv = cv.split(np.zeros((data.n_rows, 1)), labels, **extra)
    # A list of splits numbers the caller's rows, among which those of weight zero.
    renumbered = np.where(kept, np.cumsum(kept) - 1, -1)
    try:
        pairs = [(renumbered[np.asarray(train)], renumbered[np.asarray(test)]) for train, test in cv]
    except (IndexError, TypeError) as error:
        raise BocageError(f"cv must give pairs of row numbers below {len(kept):,}: {error}") from None
    folds = [Fold(*(np.unique(rows[rows >= 0]).astype(np.uint32) for rows in pair)) for pair in pairs]
    if not (folds := [fold for fold in folds if len(fold.train) and len(fold.test)]):
        raise BocageError("cv gave no split with rows on both sides.")
    return folds
