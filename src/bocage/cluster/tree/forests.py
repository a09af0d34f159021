"""A forest, from partitions: whole trees on each worker if the table fits there, else a level at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from distributed import as_completed
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Job, add_parts
from bocage.cluster.table.joining import JoinedTable, join_table
from bocage.cluster.table.shards import Block, Draw, sum_scores
from bocage.cluster.table.summary import ClusterTable
from bocage.cluster.tree.levelwise import LevelwiseGrower
from bocage.data.limits import MAX_ROWS
from bocage.engine.nodes import Tree
from bocage.engine.runtime.draws import counts_of_units
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.bands import with_bands
from bocage.learn.forest import ForestGrower
from bocage.learn.tree.grower import NO_WEIGHT
from bocage.model.model import Model
from bocage.model.record import ChosenRecord
from bocage.task.task import Task

#: What growing whole trees takes on one thread: per cell, for the table and its ranks, then per row.
_BYTES_PER_CELL, _BYTES_PER_ROW = 20, 250
#: The share of a worker's memory that this may take. Dask starts to spill at 0.6.
_MEMORY_SHARE = 0.4
_TREES_PER_PASS = 10
_TASKS_PER_THREAD = 2


def fit_forest(table: ClusterTable, parameters: Mapping[str, Any], validate: bool) -> Model:
    grower = ForestGrower(table.data, parameters, table.n_rows)
    needed = table.n_rows * (_BYTES_PER_CELL * table.data.matrix.n_columns + _BYTES_PER_ROW)
    if table.n_rows <= MAX_ROWS and needed <= _MEMORY_SHARE * table.workers.memory_per_thread:
        settled = {**parameters, "random_state": grower.grower.settings.random_state}
        return _spread_trees(table, grower, settled, validate)
    return grow_by_levels(table, grower, validate)


def _grower_for(table: JoinedTable) -> ForestGrower:
    return ForestGrower(table.dataset(), table.parameters)


def _choose(_: None, table: JoinedTable) -> ChosenRecord:
    grower = _grower_for(table)
    grower.choose()
    return grower.chosen


def _grow(chosen: ChosenRecord, table: JoinedTable, indices: Sequence[int]) -> list[Tree]:
    grower = _grower_for(table)
    grower.adopt(chosen)
    return [grower.grow(index, ThreadBudget()) for index in indices]


def _finish(terms: tuple[ChosenRecord, bool], table: JoinedTable, *batches: list[Tree]) -> Model:
    (chosen, validate), grower = terms, _grower_for(table)
    grower.adopt(chosen)
    model = grower.model([tree for batch in batches for tree in batch], validate=validate)
    return with_bands(model, grower.grower.data)


def _spread_trees(
    table: ClusterTable, outline: ForestGrower, parameters: Mapping[str, Any], validate: bool
) -> Model:
    workers, joined = table.workers, join_table(table, parameters)
    chosen = workers.start([(_choose, joined)])[0].result() if outline.automatic else outline.chosen
    n_trees = outline.forest.n_estimators
    shares = np.array_split(np.arange(n_trees), min(n_trees, _TASKS_PER_THREAD * workers.n_threads))
    batches = workers.start([(_grow, joined, share.tolist()) for share in shares], chosen)
    (model,) = workers.start([(_finish, joined, *batches)], (chosen, validate))
    threads = ThreadBudget().stage("growing", len(batches))
    for _ in as_completed(batches):
        threads.advance(1)
    return model.result()


def grow_by_levels(table: ClusterTable, grower: ForestGrower, validate: bool) -> Model:
    forest, seed = grower.forest, grower.grower.settings.random_state
    if forest.keep_targets or forest.oob_importance:
        raise BocageError(
            "keep_targets and oob_importance need a table that fits in each worker's memory. Turn them off."
        )
    levelwise = LevelwiseGrower(table, grower.grower, balance_weights=True)
    shares = grower.kept_shares(levelwise.sharded.stratum_sizes)
    kept = None if shares is None else tuple(shares.tolist())
    if forest.bootstrap:
        levelwise.sharded.find_units()
    levelwise.blocks = levelwise.sharded.pack([], levelwise.scales)
    threads, trees, bound = ThreadBudget().stage("growing", forest.n_estimators), list[Tree](), None
    for first in range(0, forest.n_estimators, _TREES_PER_PASS):
        indices = range(first, min(first + _TREES_PER_PASS, forest.n_estimators))
        draws = [
            Draw(None, (seed, index, grower.rate) if forest.bootstrap else None, kept) for index in indices
        ]
        started = levelwise.start(draws, list(map(grower.seed, indices)))
        if not all(started):
            raise BocageError(f"{NO_WEIGHT} Raise max_samples, or set bootstrap=False.")
        partials = [partial for partial in started if partial]
        levelwise.grow(partials, threads)
        trees += map(levelwise.finish, partials)
        bound = bound or levelwise.record(partials)["leaf_bound"]
    # `table.data` has no rows to judge the forest on, so it is asked for no score.
    grower.forest = replace(forest, oob_score=False)
    model = grower.model(trees, validate=False)
    record = {"cluster": levelwise.record([]) | {"leaf_bound": bound}}
    if forest.oob_score or (validate and forest.bootstrap):
        record |= _out_of_bag(levelwise, model, (seed, grower.rate))
    model = model.with_settings(**asdict(forest)).with_facts(**record)
    return replace(model, fingerprint=levelwise.sharded.fingerprint)


def _score_out_of_bag(terms: tuple[list[Tree], tuple[int, float], Task, NDArray], block: Block) -> NDArray:
    """Of the rows that some tree left out: their ScoreSums, then the weighted total of each outcome."""
    trees, (seed, rate), task, baseline = terms
    total, votes = np.zeros((len(block.target), task.n_outputs)), np.zeros(len(block.target))
    for index, tree in enumerate(trees):
        rows = np.flatnonzero(counts_of_units(block.units, seed, index, rate) == 0)
        total[rows] += tree.value[block.leaves(tree, rows)]
        votes[rows] += 1
    left_out = votes > 0
    y, weight = block.target[left_out], block.weights(Draw())[left_out]
    sums = sum_scores(task, total[left_out] / votes[left_out, None], baseline, y, weight)
    return np.array([sums, *(weight @ task.outcomes(y, output) for output in range(task.n_outputs))], object)


def _out_of_bag(levelwise: LevelwiseGrower, model: Model, draws: tuple[int, float]) -> dict[str, Any]:
    task, trees = model.task, list(map(levelwise.for_blocks, model.trees))
    average = np.mean([tree.value[0] for tree in trees], axis=0)
    job = Job(_score_out_of_bag, add_parts, (trees, draws, task, average))
    sums, *totals = levelwise.workers.total(job, levelwise.blocks)
    # The roots' average stood in for these rows' own, which loses less by just the loss between the two.
    excess = task.divergence(average, np.array(totals) / (sums.weight or 1.0))
    sums = replace(sums, baseline_loss=sums.baseline_loss - sums.weight * excess)
    if not sums.baseline_loss > 0:
        return {}
    return {"held_out": {"skill": sums.skill, "accuracy": sums.accuracy, "n_rows": sums.n_rows}}
