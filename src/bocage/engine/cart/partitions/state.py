"""Questions about nodes, and their answers as sums.

Rows are a Matrix of bin numbers, NaN where a value is missing. In a histogram, missing is the last bin.
A histogram lists only the bins that hold rows, since deep nodes leave most of them empty:

    first   0        3     5         one list for each column that each node tries
    bins    0  4  9  2  3
    cells   weight, a sum or a weight per class, then the counts that the criterion needs, for each bin
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.state import ENTROPY, GINI, POISSON

#: A node. The first fields ask about it, and choosing fills in the others.
NODE_RECORD = np.dtype(
    [
        ("start", "i8"),  # How many rows the leaves to its left hold.
        ("rows", "i8"),
        ("depth", "i8"),
        ("lower", "f8"),
        ("upper", "f8"),
        ("centre", "f8"),  # Close to its value. Targets are summed less this, which keeps their digits.
        ("n_tried", "i8"),  # How many columns get a histogram.
        ("weight", "f8"),
        ("value", "f8"),
        ("impurity", "f8"),
        ("merit", "f8"),
        ("column", "i8"),
        ("missing", "i8"),
        ("low_bin", "i8"),
        ("high_bin", "i8"),  # -1 where the question is "is missing".
        ("first_level", "i8"),
        ("n_levels", "i8"),
        ("left_rows", "i8"),
        ("left_weight", "f8"),
        ("left_value", "f8"),
        ("right_value", "f8"),
    ]
)
#: In place of a column: those tried were all constant, so the others must be tried too.
TRY_MORE = -2

# A node's totals, with w a row's weight and r its residual. The weight of each class follows, then its w^2.
ROWS, WEIGHT, AMOUNT, LOSS, POSITIVES, W2, W2R, W2R2, BY_CLASS = range(9)


class SumsLayout(NamedTuple):
    """The table's columns, and what each bin of their histograms holds."""

    n_bins: NDArray[np.int64]
    split_kind: NDArray[np.int64]
    direction: NDArray[np.int64]
    criterion: int
    weighted: bool
    n_sums: int
    count_at: int  #: 0 where the weight is the count.
    width: int


def new_layout(
    n_bins: NDArray, split_kind: NDArray, direction: NDArray, criterion: int, n_classes: int, weighted: bool
) -> SumsLayout:
    n_sums = n_classes if criterion in (GINI, ENTROPY) else 1
    count_at, width = (n_sums + 1) * weighted, n_sums + 1 + weighted + (criterion == POISSON)
    return SumsLayout(n_bins, split_kind, direction, criterion, weighted, n_sums, count_at, width)


class Sums(NamedTuple):
    """The totals and histograms of some nodes. Those of several parts of a table merge."""

    totals: NDArray[np.float64]
    extremes: NDArray[np.float64]  #: Per node: minus the least target, and the greatest.
    first: NDArray[np.int64]
    bins: NDArray[np.int32]
    cells: NDArray[np.float64]
