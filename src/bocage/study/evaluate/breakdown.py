"""Actual against predicted, in the groups that one column makes."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from bocage.data.dataset import Dataset
from bocage.data.encoding import encode_column, learn_column
from bocage.data.frames import open_frame, read_series, refuse_reordered
from bocage.data.names import find_column
from bocage.data.schema import Column, Kind
from bocage.data.values import Values
from bocage.errors import BocageError
from bocage.model.conditions import Condition
from bocage.study.base.refits import Predictions
from bocage.task.intervals import Interval, Z
from bocage.task.scorer import Estimate
from bocage.task.task import Task

_BINS = 10
_MOST_UNBINNED = 12
#: Rarer levels than these share one group.
_MOST_LEVELS = 1_000
_MOST_REVERSALS = 3
#: A few rows can agree by chance, which leaves their interval no width.
_FEWEST_ROWS_TO_REVERSE = 10
#: That any pair is called reversed, where all the groups are alike.
_CHANCE = 0.05


@dataclass(frozen=True)
class Group:
    """The rows that share a level of a column, or a range of its values."""

    condition: Condition
    rows: int
    #: Its share of the weight.
    share: float
    actual: Estimate
    predicted: float


@dataclass(frozen=True)
class Breakdown:
    """A column's groups, and how well a model predicts and ranks them."""

    column: str
    #: Each group is a range of values, rather than one.
    binned: bool
    groups: tuple[Group, ...]
    #: The mean gap between actual and predicted: with each group counting once, and by its weight.
    mean_error: float
    weighted_error: float
    #: Pairs of groups whose actual outcomes differ, and those of them that the model ranks the same way.
    n_pairs: int
    n_in_order: int
    #: Pairs that it ranks the other way although they differ beyond chance.
    n_reversed: int
    #: The worst of those, as the positions of the truly higher group and of the lower.
    reversals: tuple[tuple[int, int], ...]

    @property
    def in_order(self) -> bool:
        return self.n_in_order == self.n_pairs


def read_by(by: Any, table: Any, data: Dataset) -> tuple[str, Values]:
    """A column's name or a series, for the rows that `data` kept."""
    frame = open_frame(table)
    if isinstance(by, str):
        names = [frame.name(at) for at in range(frame.n_columns)]
        name = find_column(by, names)
        values = frame.values(names.index(name))
    else:
        name = label if isinstance(label := getattr(by, "name", None), str) and label else "by"
        values = read_series(by, name)
        if len(values.cells) != frame.n_rows:
            raise BocageError(f"by has {len(values.cells):,} values, but {frame.n_rows:,} rows are scored.")
        refuse_reordered(frame, by, "by")
    return name, values if data.kept is None else values.take(data.kept)


class Grouping:
    """The groups that a column makes of the rows to score, and the group of each of them."""

    def __init__(self, name: str, values: Values, most_unbinned: int = _MOST_UNBINNED) -> None:
        column, cells = learn_column(name, values, False)
        present = np.asarray(cells[cells == cells], np.float64)
        distinct, counts = np.unique(present, return_counts=True)
        self.binned = not column.kind.has_levels and len(distinct) > most_unbinned
        self.column = replace(column, whole=bool((distinct == np.floor(distinct)).all()))
        if column.kind.has_levels:
            self._keys = np.sort(distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
            levels = self._keys.astype(int).tolist()
            named = [Condition(column, 0, levels=frozenset([level])) for level in levels]
            named.append(Condition(column, 0, levels=frozenset(levels), negated=True))
        else:
            self._keys = _cuts(self.column, present) if self.binned else distinct
            bounds = [None, *self._keys.tolist(), None]
            named = [Condition(self.column, 0, low, high) for low, high in pairwise(bounds)]
        self.conditions = (*named, Condition(column, 0, present=False, missing=True))
        self.codes = self._place(cells)

    def codes_of(self, values: Values) -> NDArray[np.intp]:
        """The groups of other rows."""
        return self._place(encode_column(self.column, values))

    def _place(self, cells: NDArray) -> NDArray[np.intp]:
        codes = np.searchsorted(self._keys, cells)
        if not self.binned:
            codes[~np.isin(cells, self._keys)] = len(self._keys)
        return np.where(cells == cells, codes, len(self._keys) + 1)


def _cuts(column: Column, present: NDArray) -> NDArray[np.float64]:
    """Deciles, rounded to a tenth of the gaps between them."""
    cuts = np.unique(np.quantile(present, np.arange(1, _BINS) / _BINS, method="lower"))
    cuts = cuts[np.isfinite(cuts)]
    if len(cuts) > 1 and column.kind == Kind.NUMBER:
        gaps = np.minimum(np.diff(cuts, prepend=-np.inf), np.diff(cuts, append=np.inf))
        digits = (1 - np.floor(np.log10(gaps))).astype(int).tolist()
        cuts = np.unique(list(map(round, cuts.tolist(), digits)))
    # Between two whole numbers, a range reads "18 ≤ age ≤ 25".
    return np.unique(np.floor(cuts)) + 0.5 if column.whole and column.kind == Kind.NUMBER else cuts


def _clearly_higher(actual: Interval, is_large: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """By pair of large groups: the first is higher, beyond what chance would do to any of so many pairs."""
    n_pairs = max(math.comb(int(is_large.sum()), 2), 1)
    errors = np.hypot.outer(actual.value - actual.low, actual.high - actual.value) / Z
    gaps = np.subtract.outer(actual.value, actual.value)
    return (gaps > -ndtri(_CHANCE / n_pairs) * errors) & np.logical_and.outer(is_large, is_large)


def break_down(
    task: Task, found: Predictions, grouping: Grouping, output: int, own: Predictions | None = None
) -> Breakdown:
    """`found` may come from folds. A pair is then reversed only if the model's `own` values agree."""
    data = found.data
    kept, codes = np.unique(grouping.codes[found.rows], return_inverse=True)
    weight = np.bincount(codes, data.weights)
    actual = task.row_intervals(data, codes, len(kept), output)
    predicted = task.predicted_measures(found.chances(task)[:, output], data, codes, len(kept))
    error = np.abs(predicted - actual.value)
    rows, share = data.count_rows(codes), weight / weight.sum()

    rounding = 1e-12 * np.abs(actual.value).max()
    gaps = np.subtract.outer(actual.value, actual.value)
    said = np.zeros_like(gaps) if found.flat else np.subtract.outer(predicted, predicted)
    higher = gaps > rounding
    apart = _clearly_higher(actual, rows >= _FEWEST_ROWS_TO_REVERSE)
    said_lower = said < -rounding
    if own is not None:
        by_model = task.predicted_measures(own.chances(task)[found.rows, output], data, codes, len(kept))
        said_lower &= np.subtract.outer(by_model, by_model) < -rounding
    reversed_pairs = np.argwhere(apart & higher & said_lower)
    upper, lower = reversed_pairs.T
    severity = (gaps - said)[upper, lower] * np.minimum(share[upper], share[lower])
    worst = reversed_pairs[np.argsort(-severity, kind="stable")[:_MOST_REVERSALS]].tolist()
    groups = (
        Group(grouping.conditions[code], int(n), float(part), Estimate(*map(float, seen)), float(mean))
        for code, n, part, mean, *seen in zip(kept, rows, share, predicted, *actual, strict=True)
    )
    return Breakdown(
        column=grouping.column.name,
        binned=grouping.binned,
        groups=tuple(groups),
        mean_error=float(error.mean()),
        weighted_error=float(error @ share),
        n_pairs=int(higher.sum()),
        n_in_order=int((higher & (said > rounding)).sum()),
        n_reversed=len(reversed_pairs),
        reversals=tuple(map(tuple, worst)),
    )
