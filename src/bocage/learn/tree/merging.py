"""Growing a tree on one row for each set of identical rows, weighted by their number. It is the same tree."""

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.cart.state import ABSOLUTE, MANY_LEVELS, GrowthLimits, TrainingArrays
from bocage.engine.columns.equal_keys import Numbering
from bocage.engine.columns.ranks import Ranks

_FEWEST_ROWS = 2_000
#: Merging pays while at most this share of the rows is left.
_MOST_LEFT = 0.7


def rows_to_merge(data: Dataset, ranks: Ranks) -> Numbering | None:
    """The sets of identical rows, if there are few enough. Each test costs more than the one before."""
    most = _MOST_LEFT * data.n_rows
    if data.n_rows < _FEWEST_ROWS or ranks.codes.n_codes.max() > most:
        return None
    if len(data.equal_rows.first_row) > most or len(data.identical_rows.first_row) > most:
        return None
    return data.identical_rows


def allows_merging(arrays: TrainingArrays, limits: GrowthLimits) -> bool:
    """Whether nothing depends on the number of rows, except where their weight can stand in for it."""
    draws_columns = limits.max_columns < len(arrays.split_kind)
    counts_rows = limits.min_split > 2 * limits.min_leaf or (arrays.weighted and limits.min_leaf > 1)
    return not (draws_columns or counts_rows or MANY_LEVELS in arrays.split_kind)


def merged(
    arrays: TrainingArrays, limits: GrowthLimits, identical: Numbering
) -> tuple[TrainingArrays, GrowthLimits, NDArray[np.float64]]:
    """The same problem on fewer rows, and per row of the table, how many it stands for."""
    numbers, first_row = identical.numbers[arrays.rows], identical.first_row
    counts = np.bincount(numbers, minlength=len(first_row))
    repeats = weight = np.zeros(len(arrays.target))
    repeats[first_row] = counts
    if arrays.weighted:
        weight = np.zeros(len(repeats))
        weight[first_row] = np.bincount(numbers, arrays.weight[arrays.rows], len(first_row))
    rows = first_row[counts > 0].astype(np.uint32)
    if limits.criterion == ABSOLUTE:
        rows = rows[arrays.target[rows].argsort(kind="stable")]
    least = max(limits.min_leaf_weight, limits.min_leaf if limits.min_leaf > 1 else 0.0)
    limits = limits._replace(min_leaf=1, min_split=2, min_leaf_weight=float(least))
    return arrays._replace(weight=weight, weighted=True, rows=rows), limits, repeats
