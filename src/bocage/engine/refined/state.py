"""What the lookahead kernels share.

Every row, and every bin of a histogram, is `stride` floats, a multiple of four:

    rows | real rows | weight | sum 0 | sum 1 | ... | padding

Rows may be made up, and only real ones count toward the least size of a leaf. A histogram holds the
columns one after another, column c from bin `offsets[c]` on. A column's last bin is that of missing values.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ROWS, REAL_ROWS, WEIGHT, FIRST_SUM = range(4)
QUAD = 4
#: A question is one flag for each possible byte: whether that bin goes left.
N_FLAGS = 256


class SearchTable(NamedTuple):
    """Binned rows, their sums, and the limits on a tree. Two-dimensional arrays are flat, row after row."""

    bins: NDArray[np.uint8]
    sums: NDArray[np.float32]
    offsets: NDArray[np.int64]
    by_level: NDArray[np.bool_]
    direction: NDArray[np.int64]
    n_columns: int
    n_sums: int
    stride: int
    #: Gains are of entropy or Poisson deviance, not of squared error.
    by_entropy: bool
    min_rows: float
    min_weight: float
    max_depth: int
    #: What a question pays for each level beyond two that it could choose among.
    charge: float


class OpenNode(NamedTuple):
    """A range of `SearchScratch.rows`, with the bounds that monotonic constraints put on its value."""

    start: int
    stop: int
    depth: int
    lower: float
    upper: float


class BinCut(NamedTuple):
    """The best question on one column. A merit of 0 means that there is none."""

    merit: float
    left_share: float
    #: Halfway between the children's values.
    middle: float


class SearchScratch(NamedTuple):
    """One thread's buffers."""

    rows: NDArray[np.uint32]
    right_rows: NDArray[np.uint32]
    #: The histogram of the node being judged, then one for each node on the stack.
    histograms: NDArray[np.float32]
    stack: NDArray[np.float64]
    totals: NDArray[np.float64]
    running: NDArray[np.float64]
    order: NDArray[np.int64]
    keys: NDArray[np.float64]
    merits: NDArray[np.float64]
    goes_left: NDArray[np.uint8]


def new_scratch(table: SearchTable) -> SearchScratch:
    n_rows = len(table.sums) // table.stride
    # The smaller child is taken first, so each node on the stack has at most half the rows of the last.
    height = n_rows.bit_length() + 2
    return SearchScratch(
        rows=np.arange(n_rows, dtype=np.uint32),
        right_rows=np.empty(n_rows + 1, np.uint32),
        histograms=np.empty((height + 1) * int(table.offsets[-1]) * table.stride, np.float32),
        stack=np.empty(height * len(OpenNode._fields)),
        totals=np.empty(table.stride),
        running=np.empty(table.stride),
        order=np.empty(N_FLAGS + 1, np.int64),
        keys=np.empty(N_FLAGS),
        merits=np.empty(table.n_columns),
        goes_left=np.empty(N_FLAGS, np.uint8),
    )
