"""A table that fits in one worker's memory, put together there so that it is learnt as on one machine."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from distributed import Future

from bocage.cluster.table.sharding import ShardedTable
from bocage.cluster.table.shards import Shard, as_values, join, join_each
from bocage.cluster.table.summary import ClusterTable
from bocage.data.dataset import Dataset
from bocage.data.schema import Schema, Target
from bocage.engine.columns.equal_keys import number_keys
from bocage.engine.columns.matrix import Matrix


class JoinedTable(NamedTuple):
    """Every row of a table, and the parameters to learn it with."""

    schema: Schema
    target: Target
    roles: Mapping[str, str | None]
    parameters: Mapping[str, Any]
    rows: Shard

    def dataset(self) -> Dataset:
        rows = self.rows
        groups = number_keys(rows.keys).numbers if "groups" in self.roles else None
        arrays = rows.y, rows.weight, rows.exposure, groups, rows.time
        return Dataset(self.schema, Matrix(rows.columns), self.target, *arrays, self.roles)


def join_table(table: ClusterTable, parameters: Mapping[str, Any]) -> Future:
    """Its result is a JoinedTable."""
    data, sharded = table.data, ShardedTable(table, as_values)
    terms = data.schema, data.target, data.roles, parameters
    return table.workers.start([(_join_shards, *sharded.shards)], terms)[0]


def _join_shards(terms: tuple, *shards: Shard) -> JoinedTable:
    columns, *arrays, _, _ = zip(*shards, strict=True)
    rows = Shard(join_each(columns), *map(join, arrays), 0)  # type: ignore[call-arg]
    return JoinedTable._make([*terms, rows])
