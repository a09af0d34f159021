"""The data structures of growth.

A tree grows over one array of row numbers. Each node owns a range of it, and a split partitions that
range in place. Nodes are numbered in pre-order with gaps, as if every subtree were as large as its rows
and depth allow, so threads never have to agree on a number:

    node 0, 5 rows  ->  left child 1, 2 rows (room for 3 nodes)  ->  right child 4, 3 rows
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.columns.ranks import Codes
from bocage.engine.runtime.intrinsics import FLAGS, LANES

# Criteria.
SQUARED, GINI, ENTROPY, POISSON, ABSOLUTE = range(5)

# How a column is split.
ORDERED, FEW_LEVELS, MANY_LEVELS = range(3)
#: Up to this many levels every set can be tried, and a column pays no charge for chance.
MOST_FEW_LEVELS = 10

# Where a split sends missing values.
NONE_MISSING, MISSING_LEFT, MISSING_RIGHT = range(3)

NO_GAIN = -1.0
#: Gains within this share of the node's impurity are tied.
TIE = 1e-10
UNLIMITED = 2**31 - 1

#: An open node: its number, its range of rows, and the bounds that monotonic constraints put on it.
OPEN_NODE = np.dtype(
    [("node", "i8"), ("start", "i8"), ("stop", "i8"), ("depth", "i8"), ("lower", "f8"), ("upper", "f8")]
)

#: A grown node. The threshold lies between the values of `low_row` and `high_row`, which is -1 when the
#: question is "is missing". `impurity` is summed over the rows; `merit` is the gain less any charge.
NODE = np.dtype(
    [
        ("column", "i4"),
        ("missing", "i4"),
        ("low_row", "i4"),
        ("high_row", "i4"),
        ("rows", "i4"),
        ("to_right", "i4"),
        ("weight", "f8"),
        ("value", "f8"),
        ("impurity", "f8"),
        ("merit", "f8"),
    ]
)


class GrowthLimits(NamedTuple):
    """What to minimise and when to stop. Weights and gains are absolute, not shares."""

    criterion: int = SQUARED
    n_classes: int = 0
    max_depth: int = UNLIMITED
    min_split: int = 2
    min_leaf: int = 1
    min_leaf_weight: float = 0.0
    min_gain: float = 0.0
    max_columns: int = UNLIMITED
    seed: int = 0


class TrainingArrays(NamedTuple):
    """The table that a tree grows on. Under absolute error, `rows` must be in order of target."""

    codes: Codes
    split_kind: NDArray[np.int64]
    direction: NDArray[np.int64]  #: Per column: +1 or -1 under a monotonic constraint, else 0.
    target: NDArray[np.float64]  #: A number, or a class's index.
    weight: NDArray[np.float64]  #: Not read unless `weighted`.
    weighted: bool
    rows: NDArray[np.uint32]


class Node(NamedTuple):
    """The node being split.

    A bin holds `stride` doubles: the weight, then `n_sums` sums, then the row count at `count_at` unless
    the weight can stand in for it, and last, under Poisson, the count of positive targets.
    """

    size: int
    #: Where rows have been merged: how many more rows, and positive targets, the first one stands for.
    merged: tuple[float, float]
    weight: float
    value: float
    impurity: float
    n_sums: int
    stride: int
    count_at: int
    min_count: float
    max_count: float
    min_weight: float
    criterion: int
    lower: float
    upper: float
    #: No row adds more than this to the excess of a sum, per unit of its weight.
    extreme: float
    #: The node suits `small_nodes`, and `Buffers.contrasts` is filled in if it has several sums.
    few: bool


class Buffers(NamedTuple):
    """One thread's buffers. A kernel that borrows one for another use says so."""

    # Per row of the node, in the node's order.
    pairs: NDArray[np.float64]  #: The row's weight, then the amount that it adds to its sum.
    slots: NDArray[np.uint16]  #: Which sum that is.
    keys: NDArray[np.uint32]  #: Its code in the column at hand.
    bins: NDArray[np.uint32]
    order: NDArray[np.uint32]  #: Positions of rows: by bin, or those that a search has singled out.
    costs: NDArray[np.float64]  #: For `sorted_scan`: the impurity of each prefix and suffix, then weights.
    contrasts: NDArray[np.float64]  #: Pairs for each class in turn, centred, in a node of few rows.
    # For `column_tiles`.
    tiles: NDArray[np.uint32]
    tiling: NDArray[np.int64]
    tiled_rows: NDArray[np.uint32]
    tiled_turns: NDArray[np.int64]
    tile_places: NDArray[np.uint8]  #: Per row of the table, its position in `tiled_rows`.
    # For `sparse_columns`.
    short_pairs: NDArray[np.float64]
    short_slots: NDArray[np.uint16]
    marks: NDArray[np.uint8]
    marks_address: NDArray[np.int64]  #: Where `marks` were gathered from, for this node.
    # Per bin or code of the column at hand.
    histogram: NDArray[np.float64]
    gains: NDArray[np.float64]
    ends: NDArray[np.uint32]
    bitmap: NDArray[np.uint64]
    # For `dense_histograms`.
    dense: NDArray[np.float64]
    dense_columns: NDArray[np.int64]
    # Per bucket of `screening`.
    edges: NDArray[np.float64]
    wanted: NDArray[np.uint8]
    # Per level.
    arranged: NDArray[np.float64]
    level_keys: NDArray[np.float64]
    level_order: NDArray[np.uint32]
    bin_left: NDArray[np.uint8]
    code_left: NDArray[np.uint8]
    # Per statistic.
    totals: NDArray[np.float64]
    running: NDArray[np.float64]  #: Scratch for any one kernel.
    spare: NDArray[np.float64]  #: Likewise. Its first entry brings `new_node` the count of positive targets.
    # Per column.
    merits: NDArray[np.float64]
    tried: NDArray[np.int64]
    swaps: NDArray[np.int64]
    waiting: NDArray[np.int64]
    constant: NDArray[np.int64]  #: The last range of rows over which the column was constant.


class Links(NamedTuple):
    """A linked list of rows for absolute error. None otherwise, so that its code is not compiled."""

    before: NDArray[np.int64]
    after: NDArray[np.int64]
    medians: NDArray[np.float64]


#: A histogram is used while it has at most this many cells per row; past that, rows are scanned.
CELLS_PER_ROW = 4
#: Bins are repeated up to this many times while a large node is summed over few of them.
MOST_COPIES = 8
SMALL_HISTOGRAM = 4096
#: A node has few rows up to this many, and while its rows times its sums are at most twice this.
FEW_ROWS = 40
#: The columns, or rows, that such a node scores at once.
WIDTH = 8
#: A power of two would make the dense histograms collide in the cache.
N_DENSE, DENSE_SIZE = 4, 2120
MOST_BUCKETS = 2048
MOST_SCREENED_CELLS = 2**24


def new_buffers(table: TrainingArrays, limits: GrowthLimits) -> Buffers:
    """Allocate for any rows of the table. Only the pages that a fit touches take up memory."""
    size, n_columns = len(table.target) + LANES + 1, len(table.split_kind)
    n_codes, stride = int(table.codes.n_codes.max()), max(limits.n_classes, 1) + 3
    n_levels = int(table.codes.n_codes[table.split_kind != ORDERED].max(initial=0))
    n_bins = 2 * size + 2**MOST_FEW_LEVELS
    level_bins = min(max(n_levels, size if n_levels else 0), 2 * n_levels + 256) + 2
    by_rows = size if limits.criterion in (GINI, ENTROPY, ABSOLUTE) else 0
    n_cells = max(4 * n_bins, level_bins * stride, 2 * min(size * stride, MOST_SCREENED_CELLS))
    n_buckets = min(size, MOST_BUCKETS) + 4
    return Buffers(
        pairs=np.empty(2 * size),
        slots=np.empty(size, np.uint16),
        keys=np.empty(size, np.uint32),
        bins=np.empty(size, np.uint32),
        order=np.empty(2 * size, np.uint32),
        costs=np.empty(3 * by_rows),
        contrasts=np.empty(4 * FEW_ROWS),
        tiles=np.zeros((n_columns + WIDTH) * FEW_ROWS, np.uint32),
        tiling=np.zeros(5, np.int64),
        tiled_rows=np.empty(FEW_ROWS, np.uint32),
        tiled_turns=np.empty(n_columns, np.int64),
        tile_places=np.empty(size, np.uint8),
        short_pairs=np.empty(2 * size),
        short_slots=np.empty(size, np.uint16),
        marks=np.empty(size + FLAGS, np.uint8),
        marks_address=np.zeros(1, np.int64),
        histogram=np.empty(n_cells + SMALL_HISTOGRAM + 256 * stride),
        gains=np.empty(2 * n_bins),
        ends=np.empty(n_bins + n_codes // 64, np.uint32),
        bitmap=np.empty(n_codes // 64 + 2, np.uint64),
        dense=np.empty(2 * N_DENSE * DENSE_SIZE),
        dense_columns=np.empty(N_DENSE, np.int64),
        edges=np.empty(n_buckets * stride),
        wanted=np.empty(n_buckets, np.uint8),
        arranged=np.empty((level_bins + 2**MOST_FEW_LEVELS) * stride if n_levels else 0),
        level_keys=np.empty(level_bins),
        level_order=np.empty(level_bins, np.uint32),
        bin_left=np.empty(level_bins, np.uint8),
        code_left=np.empty(n_levels, np.uint8),
        totals=np.empty(stride),
        running=np.empty(stride),
        spare=np.empty(stride),
        merits=np.empty(n_columns),
        tried=np.arange(n_columns, dtype=np.int64),
        swaps=np.empty(n_columns, np.int64),
        waiting=np.empty(n_columns, np.int64),
        constant=np.zeros(2 * n_columns, np.int64),
    )


def new_links(table: TrainingArrays, limits: GrowthLimits) -> Links | None:
    if limits.criterion != ABSOLUTE:
        return None
    size = len(table.rows) + 2
    return Links(np.empty(size, np.int64), np.empty(size, np.int64), np.empty(2 * size))
