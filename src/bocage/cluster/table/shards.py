"""The second pass: each partition becomes a Shard, and then those of one worker are packed into Blocks."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bocage.cluster.table.partitions import Partition
from bocage.data.dataset import Dataset, Inputs, match_inputs
from bocage.data.encoding import as_levels, level_text
from bocage.data.schema import Schema, Target
from bocage.data.values import Values
from bocage.engine.cart.partitions.sketch import find_bins
from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.draws import counts_of_units
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.class_weights import thinning
from bocage.learn.folds import RowFolds
from bocage.task.sums import ScoreSums
from bocage.task.task import Task

#: Beyond this many rows, intervals pool the groups at random into `_POOLS`, which are still independent.
_MOST_ROWS_UNPOOLED, _POOLS = 500_000, 128


class Encoding(NamedTuple):
    """How a partition becomes a Shard."""

    schema: Schema
    target: Target
    #: Turns a partition's features into the columns that stay in memory.
    store: Callable[[Dataset], list[NDArray]]


class Shard(NamedTuple):
    """One partition, encoded."""

    columns: list[NDArray]
    y: NDArray[np.float64]
    weight: NDArray[np.float64] | None
    exposure: NDArray[np.float64] | None
    time: NDArray[np.float64] | None
    #: A hash of each row's group if there are groups, or else of its features.
    keys: NDArray[np.uint64]
    fingerprint: int
    #: Where `keys` are of groups, a hash of each row's features.
    row_hashes: NDArray[np.uint64] | None = None


def encode_part(encoding: Encoding, part: Partition) -> Shard:
    inputs = part.inputs()
    data = match_inputs(inputs, encoding.schema, encoding.target, ThreadBudget())
    keys = data.row_hashes if data.groups is None else group_keys(inputs.values["groups"], part.number)
    # Copies, since a view would keep the whole partition alive behind Dask's back.
    y, weight, exposure, time = (
        None if array is None else np.array(array, np.float64)
        for array in (data.y, data.weight, data.exposure, data.time)
    )
    row_hashes = None if data.groups is None else data.row_hashes
    return Shard(encoding.store(data), y, weight, exposure, time, keys, data.rows_hash, row_hashes)  # type: ignore[arg-type]


def group_keys(groups: Values, partition: int) -> NDArray[np.uint64]:
    """A row without a group is one by itself."""
    named = as_levels(groups)
    hashes = pd.util.hash_array(np.array([*map(level_text, named.labels), ""], object), categorize=False)
    own = np.arange(len(named.cells), dtype=np.uint64) + np.uint64(partition << 32)
    return np.where(named.missing(), own, hashes[named.cells])


def unit_labels(inputs: Inputs, partition: int, n_rows: int) -> NDArray[np.int64]:
    """For intervals: equal within a group, and throughout if there are none. `n_rows` is the table's."""
    if "groups" not in inputs.values:
        return np.zeros(len(inputs.values["y"].cells), np.int64)
    keys = group_keys(inputs.values["groups"], partition)
    return (keys % np.uint64(_POOLS) if n_rows > _MOST_ROWS_UNPOOLED else keys).view(np.int64)


def as_bins(highs: Sequence[NDArray | None], data: Dataset) -> list[NDArray]:
    """Bin numbers, in a byte where they can be. `highs` is None for a column of levels."""
    columns = []
    for ends, cells in zip(highs, data.matrix.columns, strict=True):
        bins = np.array(cells) if ends is None else find_bins(cells, ends)
        columns.append(bins.astype(np.uint8) if bins.max() < 256 else bins)
    return columns


def as_values(data: Dataset) -> list[NDArray]:
    return [np.array(cells) for cells in data.matrix.columns]


def as_nothing(data: Dataset) -> list[NDArray]:
    return []


def join(arrays: Sequence[Any]) -> Any:
    return None if arrays[0] is None else arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def join_each(parts: Iterable[Sequence[Any]]) -> list[Any]:
    """From some arrays for each part, the same arrays for all of them."""
    return [join(arrays) for arrays in zip(*parts, strict=True)]


class Draw(NamedTuple):
    """The rows that one tree learns from: all of them, those outside a fold, or a resample."""

    fold: int | None = None
    #: The arguments of `counts_of_units`: a seed, an index and a rate.
    resample: tuple[int, int, float] | None = None
    #: As `kept_shares` gives them, for a resample under class weights.
    kept: tuple[float, ...] | None = None


class Block(NamedTuple):
    """Rows as the engine sees them, their target and weights scaled."""

    columns: list[NDArray]
    target: NDArray[np.float64]
    weight: NDArray[np.float64] | None
    #: What a resample draws whole: the number of the row, of its group or of its copies.
    units: NDArray[np.int64]
    #: The numbers that its rows have in the whole table.
    spans: list[range]
    #: One for each plan that the table was packed with.
    folds: list[RowFolds]
    #: As `weight`, without class weights. None when every row counts for one.
    sample_weight: NDArray[np.float64] | None = None

    @property
    def numbers(self) -> NDArray[np.int64]:
        return np.concatenate([np.arange(span.start, span.stop) for span in self.spans])

    @property
    def sample_weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.target)) if self.sample_weight is None else self.sample_weight

    def weights(self, draw: Draw) -> NDArray[np.float64]:
        weight = np.ones(len(self.target)) if self.weight is None else self.weight
        if draw.resample is not None:
            if draw.kept is not None:
                weight = weight * thinning(np.array(draw.kept), self.target, self.units, *draw.resample[:2])
            return weight * counts_of_units(self.units, *draw.resample)
        return weight if draw.fold is None else weight * self.folds[0].trains(draw.fold)

    def leaves(self, tree: Tree, rows: NDArray | None = None) -> NDArray[np.int32]:
        """Of some rows, given by number, or of all. The tree reads cells as the block holds them."""
        numbers = None if rows is None else rows.astype(np.uint32)
        return find_leaves(pack_routes(tree), Matrix(self.columns), ThreadBudget(), numbers)


def sum_scores(task: Task, estimates: NDArray, baseline: NDArray, y: NDArray, weight: Any) -> ScoreSums:
    """As `Task.score_sums`, for rows that are no Dataset."""
    return ScoreSums.of(
        task.losses(estimates, y), task.losses(baseline[None], y), task.hits(estimates, y), weight
    )
