"""Telling copies of a row from rows that are equal by chance, as they often are on columns of few values."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset, with_targets
from bocage.engine.columns.equal_keys import number_keys
from bocage.engine.columns.matrix import Matrix, hash_rows
from bocage.engine.columns.ranks import Ranks, rank_columns
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.key_counts import KeyCounts
from bocage.task.selection import task_for
from bocage.task.task import Task

#: Repeats are put down to chance while independent columns would give this share of them.
_CHANCE_SHARE = 0.6
#: Copies of a row have the same target. Repeats are no copies if more than this share of them disagree.
_MOST_DISAGREEING = 0.25
_UNIT_BITS = 16
#: Copies are judged on this many distinct rows. A table that has as many keeps them together in buckets.
SAMPLED_ROWS = 2**_UNIT_BITS
#: "Far beyond chance", in standard deviations.
_FAR = 5
#: Fewer copied rows than this share of a table flatter no score by much.
_LEAST_COPIED = 0.02
#: An oversampled class has a third of another's share of rows seen once, where so many were expected.
_FEWEST_EXPECTED, _LONE_RATIO = 12, 3

#: The folds, the intervals and the findings of one fit each ask about the same table.
_verdicts: WeakKeyDictionary[Dataset, np.uint64 | None] = WeakKeyDictionary()


class RepeatCounts(NamedTuple):
    """How often a fair sample of the distinct rows occur: by their features, and with their targets too."""

    features: KeyCounts
    whole: KeyCounts

    @classmethod
    def of(cls, hashes: NDArray[np.uint64], y: NDArray) -> "RepeatCounts":
        both = hashes, with_targets(hashes, y, ThreadBudget())
        return cls(*(KeyCounts.of(keys, y, limit=SAMPLED_ROWS) for keys in both))

    @classmethod
    def of_table(cls, data: Dataset) -> "RepeatCounts":
        """The same, from what the table knows of its rows already."""
        both = (data.row_hashes, data.equal_rows), (data.whole_row_hashes, data.identical_rows)
        return cls(*(KeyCounts.of(keys, data.y, 0, SAMPLED_ROWS, numbering) for keys, numbering in both))

    @classmethod
    def merge(cls, parts: Iterable["RepeatCounts"]) -> "RepeatCounts":
        return cls(*(KeyCounts.merge(counts, SAMPLED_ROWS) for counts in zip(*parts, strict=True)))

    @property
    def unit_shift(self) -> np.uint64:
        """How many bits to drop from a row's hash to get its unit, so that there are never many units."""
        return np.uint64(64 - _UNIT_BITS if len(self.features.keys) == SAMPLED_ROWS else 0)

    def are_copies(self, task: Task, n_rows: int, agreements: Iterable[float]) -> bool:
        """`agreements` holds each column's sum of squared shares."""
        n_distinct = n_rows * len(self.features.keys) / int(self.features.counts.sum())
        # So few distinct rows are the cells of a small table, which a tree learns only if folds share them.
        if n_distinct == n_rows or n_distinct**2 < n_rows:
            return False
        if self._are_multiples() or self._has_oversampled_class(task):
            return True
        counts = self.features
        if np.count_nonzero(counts.low != counts.high) > _MOST_DISAGREEING * np.count_nonzero(
            counts.counts > 1
        ):
            return False
        collision, most = 1.0, _CHANCE_SHARE * (n_rows - n_distinct) / n_distinct / n_rows
        for n_columns, agreement in enumerate(agreements, 1):
            # The chance that two rows agree, leaving out the share due to each row's own copies.
            collision *= max(agreement - 1 / n_distinct, 0.0) * n_distinct / (n_distinct - 1)
            # Any repeats of a lone column may be those of its own values.
            if collision < most and n_columns > 1:
                return True
        return False

    def _are_multiples(self) -> bool:
        """Whether too many rows occur exactly k times, for some k.

        Rows drawn independently, from any distribution, have counts that are a mixture of Poisson's. With
        f(k) distinct rows seen k times, k! f(k) is then log-convex: f(k)² ≤ f(k - 1) f(k + 1) (k + 1) / k.
        """
        counts = self.whole.counts
        seen = np.append(np.bincount(counts[counts < SAMPLED_ROWS]), 0).astype(np.float64)
        times = np.arange(2, len(seen) - 1)
        excess = seen[times] - np.sqrt((seen[times - 1] + 1) * (seen[times + 1] + 1) * (times + 1) / times)
        far = excess > _FAR * np.sqrt(seen[times])
        return bool((excess * times)[far].sum() > _LEAST_COPIED * counts.sum())

    def _has_oversampled_class(self, task: Task) -> bool:
        """Whether a class lacks rows that are seen once, although another has many and more distinct rows.

        More rows of a class give it more repeats, but more distinct rows too. Oversampling gives it only the
        repeats.
        """
        strata = task.strata(self.whole.last)
        distinct, lone = np.bincount(strata), np.bincount(strata, self.whole.counts == 1)
        widest = distinct.argmax()
        expected = distinct * lone[widest] / distinct[widest]
        return bool(((expected >= _FEWEST_EXPECTED) & (_LONE_RATIO * lone < expected)).any())


def _repeats_exceed(data: Dataset, ranks: Ranks | None, most: float) -> bool:
    """Whether more than this many rows repeat an earlier one. A column of distinct values settles it."""
    if ranks is not None and data.n_rows - ranks.codes.n_codes.max() <= most:
        return False
    return data.n_rows - len(data.equal_rows.first_row) > most


def _unit_shift(data: Dataset, ranks: Ranks | None) -> np.uint64 | None:
    """As `RepeatCounts.unit_shift`, or None if the repeats are no copies."""

    def agreements() -> Iterator[float]:
        columns = (ranks or rank_columns(data.matrix, data.threads)).columns
        numbers, first_row = data.equal_rows
        repeats = np.bincount(numbers) / data.n_rows
        for column in sorted(columns, key=lambda column: -column.n_codes):  # The most telling first.
            shares = np.bincount(column.codes[first_row], repeats)
            yield float(shares @ shares)

    counts = RepeatCounts.of_table(data)
    return counts.unit_shift if counts.are_copies(task_for(data.target), data.n_rows, agreements()) else None


def find_copies(data: Dataset, ranks: Ranks | None, *, in_buckets: bool = True) -> NDArray[np.intp] | None:
    """Per row, the number of its set of copies, or of a bucket of such sets. None if there are no copies."""
    if data not in _verdicts:
        _verdicts[data] = _unit_shift(data, ranks) if _repeats_exceed(data, ranks, 0) else None
    if (shift := _verdicts[data]) is None:
        return None
    return (number_keys(data.row_hashes >> shift) if in_buckets and shift else data.equal_rows).numbers


def with_copies_grouped(data: Dataset, ranks: Ranks | None = None) -> Dataset:
    """For intervals, where copies tell no more than one row. Groups that were given stand as they are."""
    if data.groups is not None or data.repeats is not None:
        return data
    if not _repeats_exceed(data, ranks, _LEAST_COPIED * data.n_rows):
        return data
    copies = find_copies(data, ranks, in_buckets=False)
    return data if copies is None else replace(data, groups=copies)


def copied_rows(data: Dataset, matrix: Matrix, y: NDArray) -> NDArray[np.bool_]:
    """Which of some other rows repeat a row of `data`, if that happens far beyond chance. Otherwise none.

    A fresh row repeats one of the table's about as often as one of those repeats another of them.
    """
    given = [at for at, cells in enumerate(matrix.columns) if not np.isnan(cells).all()]
    if not given:
        return np.zeros(len(y), bool)
    own, others = (
        hash_rows(Matrix([*(table.columns[at] for at in given), target]), data.threads)
        for table, target in ((data.matrix, data.y), (matrix, y))
    )
    distinct, counts = np.unique(own, return_counts=True)
    repeated = np.isin(others, distinct)
    if not repeated.any() or find_copies(data, None) is not None:
        return repeated
    n_repeating = counts[counts > 1].sum()
    chance = (n_repeating + 1) / (data.n_rows + 2)
    spread = math.sqrt(chance * (1 - chance) * (1 / len(y) + 2 / data.n_rows))
    return repeated & (repeated.mean() > n_repeating / data.n_rows + _FAR * spread)
