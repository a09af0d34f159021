"""What Shapley values need to know of a tree before they see a row.

A node also names the branch that leads to it. Left children are odd, so a tour needs no stack.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import LEAF, Tree
from bocage.engine.runtime.jit import kernel


class PathArrays(NamedTuple):
    """Per node, about the branch that leads to it."""

    parent: NDArray[np.int32]
    #: The share of its parent's weight that takes it.
    share: NDArray[np.float64]
    #: The nearest branch above it on the same column, or the root if there is none.
    earlier: NDArray[np.int32]
    #: The product of its share and those of all the earlier ones.
    cover: NDArray[np.float64]
    depth: NDArray[np.int32]


class TreeSummary(NamedTuple):
    """What is worked out once per tree, whatever the rows."""

    paths: PathArrays
    #: The most columns that one path asks about.
    most_columns: int
    #: The tree's answer when no column is known.
    mean: NDArray[np.float64]


def summarise_tree(tree: Tree) -> TreeSummary:
    size = tree.n_nodes
    paths = PathArrays(tree.parent, np.ones(size), np.zeros(size, np.int32), np.ones(size), tree.depth)
    reach, latest = np.ones(size), np.zeros(tree.column.max() + 1, np.int32)
    most_columns = _tour(tree.column, tree.left, tree.weight, paths, reach, latest) if size > 1 else 0
    return TreeSummary(
        paths, int(most_columns), np.einsum("n,nk->k", reach * (tree.column == LEAF), tree.value)
    )


@kernel
def _tour(
    column: NDArray, left: NDArray, weight: NDArray, paths: PathArrays, reach: NDArray, latest: NDArray
) -> int:
    """Fill `paths`, and each node's share of the root. `latest` holds the last branch on each column."""
    node, n_columns, most_columns = 1, 0, 0
    while node:
        parent = paths.parent[node]
        both = weight[left[parent]] + weight[left[parent] + 1]
        share, earlier = weight[node] / both if both else 0.5, latest[column[parent]]
        paths.share[node], paths.earlier[node] = share, earlier
        paths.cover[node], reach[node] = paths.cover[earlier] * share, reach[parent] * share
        latest[column[parent]] = node
        n_columns += earlier == 0
        most_columns = max(most_columns, n_columns)
        if column[node] != LEAF:
            node = left[node]
            continue
        while node:
            latest[column[paths.parent[node]]] = paths.earlier[node]
            n_columns -= paths.earlier[node] == 0
            if node & 1:
                node += 1
                break
            node = paths.parent[node]
    return most_columns
