"""As `learn.drift`, on blocks that were packed with the folds' plan and then that of `slice_plan`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Job, add_parts
from bocage.cluster.table.shards import Block, Draw
from bocage.cluster.tree.blocks import BlockGrower
from bocage.engine.nodes import Tree
from bocage.learn.drift import SLICE_SHARES, SliceSums, drift_of_sums, slices_of
from bocage.learn.folds import FoldPlan, FoldPlanner
from bocage.model.record import DriftRecord
from bocage.task.task import Task


def slice_plan(planner: FoldPlanner) -> FoldPlan:
    """Its periods are the slices of time. It is empty without a time."""
    if planner.time_quantiles is None:
        return FoldPlan()
    starts = np.unique(planner.time_quantiles(SLICE_SHARES))
    return FoldPlan(len(starts), by_time=starts)


class _SlicedFold(NamedTuple):
    fold: int
    tree: Tree  #: As `for_blocks` gives it.
    centre: NDArray[np.float64]
    held_out: bool = True


class _SliceRequest(NamedTuple):
    task: Task
    folds: list[_SlicedFold]
    n_periods: int
    with_class_weights: bool


def _sum_slices(request: _SliceRequest, block: Block) -> list[SliceSums]:
    folds, periods = block.folds[0], block.folds[1].known_from
    assert periods is not None
    slices, sums = slices_of(periods, request.n_periods, block.numbers), []
    weight = block.weights(Draw()) if request.with_class_weights else block.sample_weights
    for fold, tree, centre, held_out in request.folds:
        rows = np.flatnonzero(folds.tested_in == fold if held_out else folds.trains(fold))
        estimates = tree.value[block.leaves(tree, rows)]
        sums.append(
            SliceSums.of(request.task, estimates, centre, block.target[rows], weight[rows], slices[rows])
        )
    return sums


def _total(cluster: BlockGrower, folds: list[_SlicedFold], *, with_class_weights: bool) -> list[SliceSums]:
    n_periods = slice_plan(cluster.sharded.planner).n_folds + 1
    request = _SliceRequest(cluster.grower.task, folds, n_periods, with_class_weights)
    return cluster.workers.total(Job(_sum_slices, add_parts, request), cluster.blocks)


def sum_time_slices(cluster: BlockGrower, folds: Sequence[int], trees: list[Tree]) -> list[SliceSums]:
    """As `validation.slice_sums`."""
    binned = zip(folds, map(cluster.for_blocks, trees), strict=True)
    sliced = [_SlicedFold(fold, tree, tree.value[0]) for fold, tree in binned]
    return _total(cluster, sliced, with_class_weights=True)


def drift_of_trees(cluster: BlockGrower, trees: dict[int, Tree]) -> DriftRecord | None:
    """As `drift_over_folds`."""
    if cluster.sharded.planner.kind != "time":
        return None
    binned = {fold: cluster.for_blocks(tree) for fold, tree in trees.items()}
    centre = binned[max(binned)].value[0]
    sliced = [_SlicedFold(fold, tree, centre) for fold, tree in binned.items()]
    *folds, earlier = _total(
        cluster, [*sliced, sliced[-1]._replace(held_out=False)], with_class_weights=False
    )
    return drift_of_sums(earlier, folds, centre, cluster.grower.target_exponent)
