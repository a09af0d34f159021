"""What every grower of trees on a cluster has: the table's rows in blocks, and the terms of the fit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bocage.cluster.runtime.workers import Placed
from bocage.cluster.table.sharding import ShardedTable
from bocage.cluster.table.shards import Draw
from bocage.cluster.table.summary import ClusterTable
from bocage.engine.nodes import Tree
from bocage.learn.tree.grower import TreeGrower


class GrownTrees(NamedTuple):
    """The whole table's tree, then those of the folds, each after its fold's number."""

    trees: list[tuple[int | None, Tree]]
    #: What sets them apart from those of one machine, as in `ClusterRecord`.
    record: dict[str, Any]


class BlockGrower(ABC):
    """What a TreeGrower is to one machine. `grower` is built on `table.data`, and settles the terms."""

    def __init__(
        self, table: ClusterTable, grower: TreeGrower, store: Callable, *, balance_weights: bool = False
    ) -> None:
        """`store` is as in `Encoding`."""
        self.workers, self.table, self.grower = table.workers, table, grower
        self.sharded = ShardedTable(table, store)
        class_rows = None if balance_weights else self.sharded.stratum_sizes
        self.scales = table.scales(grower.target_exponent, grower.settings.class_weight, class_rows)
        grower.class_factors = self.scales.class_factors  # Its own rows only outline the table.
        self.blocks: Placed = []

    @abstractmethod
    def grow_trees(self, draws: Sequence[Draw]) -> GrownTrees:
        """The first draw is of every row. A later one that holds no row gets no tree."""

    def for_blocks(self, tree: Tree) -> Tree:
        """A finished tree that reads cells and gives values as blocks hold them."""
        return replace(tree, value=np.ldexp(tree.value, -self.grower.target_exponent))
