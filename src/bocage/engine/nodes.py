"""A finished tree as arrays: the one structure behind every model.

Nodes are numbered level by level, so a parent comes before its children and siblings are adjacent:

    node      0     1     2     3     4              0
    column    2    -1     0    -1    -1            1   2
    left      1     0     3     0     0               3 4

An ordered split sends `x <= threshold` left; a threshold of infinity asks "is missing". A split on levels
has a threshold of NaN, and lists levels with their sides in `levels[level_start[n]:level_start[n + 1]]`,
sorted. Any level that it does not list follows `unseen_left`.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bocage.engine.runtime.jit import kernel

LEAF = -1

#: The arrays that describe a split, with what each holds at a leaf.
_AT_A_LEAF: dict[str, Any] = {
    "column": np.int32(LEAF),
    "threshold": np.float64(0),
    "merit": np.float64(0),
    **dict.fromkeys(("missing_left", "saw_missing", "unseen_left", "lists_all"), np.False_),
}
_DTYPES: dict[str, Any] = {"levels": np.int32, "level_left": np.bool_, "rows": np.int64}


@dataclass(frozen=True, eq=False)
class Tree:
    """A binary tree that cannot change. Arrays have an entry per node, but for those of `levels`."""

    column: NDArray[np.int32]
    left: NDArray[np.int32]
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    saw_missing: NDArray[np.bool_]  #: Training rows with a missing value reached this split.
    unseen_left: NDArray[np.bool_]
    lists_all: NDArray[np.bool_]  #: The split lists every level that training rows brought to it.
    level_start: NDArray[np.int64]
    levels: NDArray[np.int32]
    level_left: NDArray[np.bool_]
    value: NDArray[np.float64]  #: One row per node: class shares, or one number.
    rows: NDArray[np.int64]
    weight: NDArray[np.float64]
    impurity: NDArray[np.float64]  #: Per unit of weight.
    merit: NDArray[np.float64]  #: The split's gain less any charge, as a share of the root's impurity.

    def __post_init__(self) -> None:
        # Kernels trust these arrays, and compile anew for a writable one.
        for array in self.arrays().values():
            array.flags.writeable = False

    @classmethod
    def build(cls, asks: NDArray[np.bool_], n_levels: ArrayLike, **given: ArrayLike) -> Self:
        """From which nodes ask a question, how many levels each lists, and the other arrays in any dtype.

        What `given` says of the split of a leaf is ignored.
        """
        arrays: dict[str, NDArray] = {
            name: np.where(asks, given.pop(name), blank).astype(blank.dtype, copy=False)
            for name, blank in _AT_A_LEAF.items()
        }
        arrays |= {name: np.ascontiguousarray(given[name], _DTYPES.get(name, np.float64)) for name in given}
        level_start = np.append(0, np.cumsum(n_levels, dtype=np.int64))
        return cls(left=left_children(asks), level_start=level_start, **arrays)

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), tuple(self.arrays().values())

    def arrays(self) -> dict[str, NDArray]:
        return {name: getattr(self, name) for name in _FIELDS}

    @property
    def n_nodes(self) -> int:
        return len(self.column)

    @property
    def n_leaves(self) -> int:
        return (self.n_nodes + 1) // 2

    @cached_property
    def splits(self) -> NDArray[np.intp]:
        """The nodes that ask a question."""
        return np.flatnonzero(self.column != LEAF)

    @cached_property
    def parent(self) -> NDArray[np.int32]:
        """Each node's parent; -1 for the root."""
        return np.concatenate([[-1], np.repeat(self.splits, 2)]).astype(np.int32)

    @cached_property
    def depth(self) -> NDArray[np.int32]:
        depth = np.zeros(self.n_nodes, np.int32)
        _fill_depths(self.parent, depth)
        return depth

    def children(self, node: int) -> tuple[int, ...]:
        """Left, then right. A leaf has none."""
        left = int(self.left[node])
        return (left, left + 1) if left else ()

    def collapsed(self, keeps_split: NDArray[np.bool_]) -> tuple[Self, NDArray[np.intp]]:
        """Keep the marked splits, which must include their ancestors. Also return the nodes' old numbers."""
        splits = np.flatnonzero(keeps_split & (self.column != LEAF))
        kept = np.concatenate([[0], (self.left[splits, None] + np.arange(2)).ravel()])
        asks = keeps_split[kept] & (self.column[kept] != LEAF)
        n_levels = np.where(asks, self.level_start[kept + 1] - self.level_start[kept], 0)
        firsts = np.cumsum(n_levels) - n_levels
        listed = np.repeat(self.level_start[kept] - firsts, n_levels) + np.arange(n_levels.sum())
        by_node = (*_AT_A_LEAF, "value", "rows", "weight", "impurity")
        arrays = {name: getattr(self, name)[kept] for name in by_node}
        arrays |= {"levels": self.levels[listed], "level_left": self.level_left[listed]}
        return self.build(asks, n_levels, **arrays), kept


_FIELDS = tuple(field.name for field in fields(Tree))


def left_children(asks: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Level by level, which nodes ask a question is all that there is to a tree's shape."""
    return np.where(asks, 2 * np.cumsum(asks) - 1, 0).astype(np.int32)


def best_first(children: Callable[[int], Iterable[int]], priority: Callable[[int], Any]) -> Iterator[int]:
    """Yield a tree's nodes from the root, always the one of least `priority` whose parent has come.

    A priority of None leaves a node out, with all below it. A tie goes to the lower number. By the time
    a node is yielded, its children have been asked for their priorities.
    """
    queue: list[tuple[Any, int]] = []

    def offer(nodes: Iterable[int]) -> None:
        for node in nodes:
            if (key := priority(node)) is not None:
                heapq.heappush(queue, (key, node))

    offer([0])
    while queue:
        node = heapq.heappop(queue)[1]
        offer(children(node))
        yield node


@kernel
def _fill_depths(parent: NDArray, depth: NDArray) -> None:
    for node in range(1, len(parent)):
        depth[node] = depth[parent[node]] + 1
