"""One tree, from partitions: grown, cross-validated and pruned."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Job, Workers, add_numbers
from bocage.cluster.table.fold_plan import FoldPlan, count_tested
from bocage.cluster.table.partitions import Partitions
from bocage.cluster.table.shards import Block, Draw
from bocage.cluster.table.summary import TableSummary
from bocage.cluster.tree.levelwise import LevelwiseGrower
from bocage.engine.cart.losses import hold_out
from bocage.engine.cart.pruning import collapse_prices
from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.folds import require_later_rows
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.cart import choose_size, tree_model
from bocage.learn.tree.grower import NO_WEIGHT, TreeGrower
from bocage.learn.tree.validation import LossSums, SizeScores
from bocage.model.model import Model
from bocage.model.sizes import Sizes


class _ClusterScores(NamedTuple):
    #: Per tree: the fold that it is judged on, or None for every row; itself, over bins; its nodes' sizes.
    trials: list[tuple[int | None, Tree, NDArray]]
    criterion: int
    n_sizes: int
    reference: int


def _tally(hearing: _ClusterScores, block: Block) -> LossSums:
    bins, weight, tallies = Matrix(block.columns), block.weights(Draw()), []
    for fold, tree, since in hearing.trials:
        rows = np.arange(bins.n_rows) if fold is None else np.flatnonzero(block.dealt.tested_in == fold)
        leaves = find_leaves(pack_routes(tree), bins, ThreadBudget(), rows.astype(np.uint32))
        held = hold_out(
            tree.value, tree.parent, since, leaves, block.target[rows], weight[rows], hearing.criterion
        )
        tallies.append(LossSums.of(held, hearing.n_sizes, hearing.reference))
    return LossSums.total(tallies)


def _add(_: _ClusterScores, parts: list[LossSums]) -> LossSums:
    return LossSums.total(parts)


def _verdict(
    levelwise: LevelwiseGrower, trials: list[tuple[int | None, Tree, NDArray]], n_sizes: int
) -> SizeScores:
    grower = levelwise.grower
    scaled = [
        (fold, replace(levelwise.over_bins(tree), value=np.ldexp(tree.value, -grower.target_exponent)), since)
        for fold, tree, since in trials
    ]

    def tally(reference: int) -> LossSums:
        hearing = _ClusterScores(scaled, grower.criterion, n_sizes, reference)
        return levelwise.workers.total(Job(_tally, _add, hearing), levelwise.blocks)

    return SizeScores(tally, n_sizes, grower.task)


def fit_tree(
    workers: Workers,
    partitions: Partitions,
    outline: TableSummary,
    parameters: Mapping[str, Any],
    validate: bool,
) -> Model:
    data, threads = outline.data, ThreadBudget()
    settings = TreeSettings.for_data(data, parameters)
    validate = validate or settings.prunes_by_cv
    if validate and not isinstance(settings.cv, Integral):
        raise BocageError("On a cluster, cv must be a number of folds. `groups=` and `time=` shape them.")
    grower = TreeGrower(data, settings, threads)
    levelwise = LevelwiseGrower(workers, partitions, outline, grower)
    sharded, fold_plan = levelwise.sharded, FoldPlan()
    if validate:
        fold_plan = sharded.folds(int(settings.cv), settings.random_state)
    levelwise.blocks = sharded.pack(fold_plan, levelwise.scales)
    tested = np.flatnonzero(
        workers.total(Job(count_tested, add_numbers, fold_plan.n_folds), levelwise.blocks)
    )
    if fold_plan.by_time is not None:
        require_later_rows(len(tested))

    draws = [Draw(), *map(Draw, tested.tolist())]
    planted = levelwise.plant(draws, [None] * len(draws))
    if planted[0] is None:
        raise BocageError(NO_WEIGHT)
    partial_trees = [partial_tree for partial_tree in planted if partial_tree]
    levelwise.grow(partial_trees, threads.stage("growing", len(partial_trees)))
    whole, *folds = [
        (partial_tree.draw.fold, levelwise.harvest(partial_tree)) for partial_tree in partial_trees
    ]
    sizes = Sizes(whole[1], grower.task)

    def on_training_rows() -> SizeScores:
        return _verdict(levelwise, [(*whole, sizes.path.since)], len(sizes))

    def on_held_out_rows(prices: NDArray) -> SizeScores:
        trials = [(fold, tree, np.searchsorted(prices, collapse_prices(tree))) for fold, tree in folds]
        return _verdict(levelwise, trials, len(sizes))

    kind = sharded.kind if fold_plan.by_time is None else "time"
    chosen = choose_size(grower, sizes, len(folds), kind, on_training_rows, on_held_out_rows)
    model = tree_model(grower, chosen, {"cluster": levelwise.record(partial_trees)})
    return replace(model, fingerprint=sharded.fingerprint)
