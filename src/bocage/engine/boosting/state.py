"""What boosting's kernels share.

A histogram *cell* is two 64-bit integers: a sum of gradients, and a sum of hessians with the number of rows
in its low `count_bits`. Each tree picks its own units, powers of two, so that no sum can overflow.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SQUARED, QUANTILE, POISSON, LOGISTIC, SOFTMAX, TWEEDIE = range(6)
NONE = -1
#: Rows are dealt to threads, and their gradients summed, in blocks of this size.
BLOCK = 1024
#: Loops read this many rows ahead, to prefetch.
AHEAD = 24
#: Integers from one lane's histogram to the next. A power of two would make them collide in the cache.
LANE_PITCH = 520

#: A node of the tree being grown. Children are adjacent, and come after their parent.
NODE = np.dtype(
    [
        ("gradient", "i8"),
        ("packed", "i8"),  # Hessian and rows.
        ("rows", "i8"),
        ("depth", "i8"),
        ("parent", "i8"),  # Not set at the root.
        ("low", "f8"),  # The bounds that monotonic constraints set on the value.
        ("high", "f8"),
        ("slot", "i8"),  # Where its histogram is.
        ("column", "i8"),
        ("choice", "i8"),  # As `choose.best_of_order` and `best_of_levels` return it.
        ("left", "i8"),  # Zero for a leaf.
        ("cut", "i8"),  # The last bin that goes left, in an ordered column.
        ("right_bins", "i8", 4),  # A bit for each bin, in a column of levels.
        ("missing_left", "?"),
        ("saw_missing", "?"),
        ("start", "i8"),  # Where a leaf's residuals go in a buffer.
        ("weight", "f8"),
        ("value", "f8"),
    ],
    align=True,
)

#: What the threads of a team are asked to do, and the units of the current tree.
JOB = np.dtype(
    [
        ("phase", "i8"),
        ("score", "i8"),  # Which of a row's scores the tree adds to.
        ("round", "i8"),
        ("first_block", "i8"),
        ("stop_block", "i8"),
        ("n_nodes", "i8"),
        ("parent", "i8"),  # The node whose rows are sent down, or NONE.
        ("gathered", "i8"),  # The node whose histogram is summed from rows, or NONE.
        ("derived", "i8"),  # Its sibling, whose histogram is the parent's less that one, or NONE.
        ("by_rows", "?"),  # Threads gather their own rows, rather than their own columns.
        ("gradient_scale", "f8"),
        ("hessian_scale", "f8"),
        ("dispersion", "f8"),  # What one cut gains on noise, in the tree's units.
    ],
    align=True,
)


class TargetArrays(NamedTuple):
    """The target, and how far the model has come. Arrays go by score, then row."""

    loss: int
    quantile: float
    power: float  #: Of a Tweedie loss.
    n_scores: int
    y: NDArray[np.float64]
    weight: NDArray[np.float64]  #: At most 1. Not read unless `weighted`.
    weighted: bool
    held_out: NDArray[np.bool_]  #: Not read unless `holds_out`.
    holds_out: bool
    scores: NDArray[np.float64]
    gradients: NDArray[np.float32]  #: A gradient, then its hessian.
    block_sums: NDArray[np.float64]  #: Per block: the sums of |gradient|, hessian and squared gradient.


class BoostingLimits(NamedTuple):
    """How large a boosted tree may grow, and how its steps are damped."""

    max_leaves: int
    max_depth: int
    min_rows: int
    min_hessian: float
    l2: float
    max_step: float
    learning_rate: float
    max_columns: int
    row_share: float
    seed: int
    count_bits: int
    constrained: bool
    direction: NDArray[np.int64]
    #: An ordered column offers one cut drawn at random, and not its best.
    random_cuts: bool
    #: A column of levels offers only to part one level from the rest.
    single_levels: bool
    #: The most distinct columns on a path.
    max_interacting: int
    #: Per column, `n_set_words` words with a bit for each set that it is in. A path stays within one set.
    column_sets: NDArray[np.int64]
    n_set_words: int


class Shards(NamedTuple):
    """Each thread's rows, in two lists: those that teach the tree, and those that only ride down it."""

    n_shards: int
    start: NDArray[np.int64]  #: Where each shard starts in `rows`, `spare` and, doubled, `cells`.
    rows: NDArray[np.uint32]
    spare: NDArray[np.uint32]
    cells: NDArray[np.int64]  #: The cells of the gathered node's rows, in their order.
    residuals: NDArray[np.float64]
    max_nodes: int
    bounds: NDArray[np.int64]  #: By shard, node and list: a start and a stop in `rows`.
    weights: NDArray[np.int64]  #: By shard and node.
    goes_right: NDArray[np.uint8]  #: Per bin, for the split being made.


class Space(NamedTuple):
    """The rest of a team's memory."""

    n_members: int
    tickets: NDArray[np.int64]
    n_kept_groups: int  #: How many groups' lanes each member has room for.
    lanes: NDArray[np.int64]
    n_slots: int
    histograms: NDArray[np.int64]
    owner: NDArray[np.int64]  #: Per slot, its node.
    drawn: NDArray[np.uint8]  #: Per column, for the gathered node and then the derived one.
    choices: NDArray[np.int64]  #: Likewise, but in the order of `Table.grouped`.
    queue: NDArray[np.int64]
    integers: NDArray[np.int64]  #: `SCRATCH` for each member, here and below.
    keys: NDArray[np.int32]
    doubles: NDArray[np.float64]


SCRATCH = 4 * BLOCK
