"""A forest, from partitions: whole trees on each worker if the table fits there, else a level at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from distributed import as_completed
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Job, Workers, add_numbers
from bocage.cluster.table.fold_plan import FoldPlan, ShardedTable
from bocage.cluster.table.partitions import Partitions
from bocage.cluster.table.shards import Block, Draw, Shard, as_values, join
from bocage.cluster.table.summary import TableSummary
from bocage.cluster.tree.levelwise import LevelwiseGrower
from bocage.data.dataset import Dataset
from bocage.data.limits import MAX_ROWS
from bocage.data.outcomes import number_by_appearance
from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.draws import counts_of_units
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.forest import ForestGrower
from bocage.learn.tree.grower import NO_WEIGHT
from bocage.model.losses import Loss, loss_of, row_losses
from bocage.model.model import Model

#: What growing whole trees takes on one thread: per cell, for the table and its ranks, then per row.
_BYTES_PER_CELL, _BYTES_PER_ROW = 20, 250
#: The share of a worker's memory that this may take. Dask starts to spill at 0.6.
_MEMORY_SHARE = 0.4
_TREES_PER_PASS = 10
_TASKS_PER_THREAD = 2


def fit_forest(
    workers: Workers,
    partitions: Partitions,
    outline: TableSummary,
    parameters: Mapping[str, Any],
    validate: bool,
) -> Model:
    forest_grower = ForestGrower(outline.data, parameters, outline.n_rows)
    needed = outline.n_rows * (_BYTES_PER_CELL * outline.data.matrix.n_columns + _BYTES_PER_ROW)
    if outline.n_rows <= MAX_ROWS and needed <= _MEMORY_SHARE * workers.memory_per_thread:
        settled = {**parameters, "random_state": forest_grower.grower.settings.random_state}
        return _spread_trees(
            workers, ShardedTable(workers, partitions, outline, as_values), settled, forest_grower, validate
        )
    return grow_by_levels(workers, partitions, outline, forest_grower, validate)


def _join_shards(terms: tuple, *shards: Shard) -> tuple[tuple, Shard]:
    columns, *arrays, _ = zip(*shards, strict=True)
    return terms, Shard([join(parts) for parts in zip(*columns, strict=True)], *map(join, arrays), 0)  # type: ignore[call-arg]


def _planting(table: tuple[tuple, Shard]) -> ForestGrower:
    (schema, target, roles, parameters), rows = table
    groups = number_by_appearance(rows.keys) if "groups" in roles else None
    data = Dataset(
        schema, Matrix(rows.columns), target, rows.y, rows.weight, rows.exposure, groups, rows.time, roles
    )
    return ForestGrower(data, parameters)


def _grow(_: None, table: tuple, indices: Sequence[int]) -> list[Tree]:
    forest_grower = _planting(table)
    return [forest_grower.grow(index, ThreadBudget()) for index in indices]


def _finish(validate: bool, table: tuple, *lots: list[Tree]) -> Model:
    return _planting(table).model([tree for lot in lots for tree in lot], validate=validate)


def _spread_trees(
    workers: Workers,
    sharded: ShardedTable,
    parameters: Mapping[str, Any],
    forest_grower: ForestGrower,
    validate: bool,
) -> Model:
    data, n_trees = sharded.outline.data, forest_grower.forest.n_estimators
    (table,) = workers.start(
        [(_join_shards, *sharded.shards)], (data.schema, data.target, data.roles, parameters)
    )
    shares = np.array_split(np.arange(n_trees), min(n_trees, _TASKS_PER_THREAD * workers.n_threads))
    lots = workers.start([(_grow, table, share.tolist()) for share in shares])
    (model,) = workers.start([(_finish, table, *lots)], validate)
    threads = ThreadBudget().stage("growing", len(lots))
    for _ in as_completed(lots):
        threads.advance(1)
    return model.result()


def grow_by_levels(
    workers: Workers,
    partitions: Partitions,
    outline: TableSummary,
    forest_grower: ForestGrower,
    validate: bool,
) -> Model:
    forest, seed = forest_grower.forest, forest_grower.grower.settings.random_state
    if forest.keep_targets or forest.oob_importance:
        raise BocageError(
            "keep_targets and oob_importance need a table that fits in each worker's memory. Turn them off."
        )
    levelwise = LevelwiseGrower(workers, partitions, outline, forest_grower.grower)
    if forest.bootstrap:
        levelwise.sharded.find_units()
    levelwise.blocks = levelwise.sharded.pack(FoldPlan(), levelwise.scales)
    threads, trees, bound = ThreadBudget().stage("growing", forest.n_estimators), list[Tree](), None
    for first in range(0, forest.n_estimators, _TREES_PER_PASS):
        indices = range(first, min(first + _TREES_PER_PASS, forest.n_estimators))
        draws = [
            Draw(resample=(seed, index, forest_grower.rate) if forest.bootstrap else None)
            for index in indices
        ]
        planted = levelwise.plant(draws, list(map(forest_grower.seed, indices)))
        if not all(planted):
            raise BocageError(f"{NO_WEIGHT} Raise max_samples, or set bootstrap=False.")
        partial_trees = [partial_tree for partial_tree in planted if partial_tree]
        levelwise.grow(partial_trees, threads)
        trees += map(levelwise.harvest, partial_trees)
        bound = bound or levelwise.record(partial_trees)["leaf_bound"]
    # The outline has no rows to judge the forest on, so it is asked for no score.
    forest_grower.forest = replace(forest, oob_score=False)
    model = forest_grower.model(trees, validate=False)
    record = {"cluster": levelwise.record([]) | {"leaf_bound": bound}}
    if forest.oob_score or (validate and forest.bootstrap):
        record |= _out_of_bag(levelwise, model, (seed, forest_grower.rate))
    model = model.with_settings(**asdict(forest)).with_facts(**record)
    return replace(model, fingerprint=levelwise.sharded.fingerprint)


def _judge(terms: tuple[list[Tree], tuple[int, float], Loss, NDArray], block: Block) -> NDArray:
    """Of rows that some tree left out: their number, weight, two losses, right answers and summed target."""
    trees, (seed, rate), loss, average = terms
    bins = Matrix(block.columns)
    total, votes = np.zeros((bins.n_rows, len(average))), np.zeros(bins.n_rows)
    for index, tree in enumerate(trees):
        rows = np.flatnonzero(counts_of_units(block.dealt.units, seed, index, rate) == 0).astype(np.uint32)
        total[rows] += tree.value[find_leaves(pack_routes(tree), bins, ThreadBudget(), rows)]
        votes[rows] += 1
    judged = votes > 0
    values, y, weight = (
        total[judged] / votes[judged, None],
        block.target[judged],
        block.weights(Draw())[judged],
    )
    own, base = (row_losses(loss, answers, y) for answers in (values, np.broadcast_to(average, values.shape)))
    targets = np.bincount(y.astype(np.intp), weight, len(average)) if loss == "brier" else [weight @ y]
    right = weight @ (values.argmax(axis=1) == y)
    return np.array([len(y), weight.sum(), weight @ own, weight @ base, right, *targets])


def _out_of_bag(levelwise: LevelwiseGrower, model: Model, draws: tuple[int, float]) -> dict[str, Any]:
    exponent, loss = levelwise.grower.target_exponent, loss_of(model)
    trees = [
        replace(levelwise.over_bins(tree), value=np.ldexp(tree.value, -exponent)) for tree in model.trees
    ]
    average = np.mean([tree.value[0] for tree in trees], axis=0)
    job = Job(_judge, add_numbers, (trees, draws, loss, average))
    n_rows, weight, own, base, right, *targets = levelwise.workers.total(job, levelwise.blocks).tolist()
    # The roots' average stood in for these rows' own, which loses less by just the loss between the two.
    means = np.array(targets) / (weight or 1.0)
    base -= weight * float(
        row_losses("squared_error" if loss == "brier" else loss, average[:, None], means).sum()
    )
    if not base > 0:
        return {}
    accuracy = right / weight if loss == "brier" else None
    return {"held_out": {"skill": 1 - own / base, "accuracy": accuracy, "n_rows": int(n_rows)}}
