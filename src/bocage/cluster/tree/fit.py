"""One tree, from partitions: grown, cross-validated and pruned."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Job, add_numbers
from bocage.cluster.table.shards import Block, Draw
from bocage.cluster.table.summary import ClusterTable
from bocage.cluster.tree.levelwise import LevelwiseGrower
from bocage.cluster.tree.observing import with_observations_of
from bocage.engine.cart.losses import hold_out
from bocage.engine.cart.pruning import collapse_prices
from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.folds import FoldPlan, require_later_rows
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.cart import choose_size, tree_model
from bocage.learn.tree.grower import NO_WEIGHT, TreeGrower
from bocage.learn.tree.validation import LossSums, SizeScores
from bocage.model.model import Model
from bocage.model.sizes import Sizes


class _SizeRequest(NamedTuple):
    #: Per tree: the fold that it is judged on, or None for every row; itself, over bins; its nodes' sizes.
    trials: list[tuple[int | None, Tree, NDArray]]
    criterion: int
    n_sizes: int
    reference: int


def _sum_losses(request: _SizeRequest, block: Block) -> LossSums:
    bins, weight, sums = Matrix(block.columns), block.weights(Draw()), []
    for fold, tree, since in request.trials:
        rows = np.arange(bins.n_rows) if fold is None else np.flatnonzero(block.folds[0].tested_in == fold)
        leaves = find_leaves(pack_routes(tree), bins, ThreadBudget(), rows.astype(np.uint32))
        held = hold_out(
            tree.value, tree.parent, since, leaves, block.target[rows], weight[rows], request.criterion
        )
        sums.append(LossSums.of(held, request.n_sizes, request.reference))
    return LossSums.total(sums)


def _add(_: _SizeRequest, parts: list[LossSums]) -> LossSums:
    return LossSums.total(parts)


def _size_scores(
    levelwise: LevelwiseGrower, trials: list[tuple[int | None, Tree, NDArray]], n_sizes: int
) -> SizeScores:
    grower = levelwise.grower
    scaled = [(fold, levelwise.over_bins(tree), since) for fold, tree, since in trials]

    def sums_for(reference: int) -> LossSums:
        request = _SizeRequest(scaled, grower.criterion, n_sizes, reference)
        return levelwise.workers.total(Job(_sum_losses, _add, request), levelwise.blocks)

    return SizeScores(sums_for, n_sizes, grower.task)


def _count_tested(n_folds: int, block: Block) -> NDArray[np.int64]:
    return np.bincount(block.folds[0].tested_in + 1, minlength=n_folds + 1)[1:]


def fit_tree(table: ClusterTable, parameters: Mapping[str, Any], validate: bool) -> Model:
    data, threads = table.data, ThreadBudget()
    settings = TreeSettings.for_data(data, parameters)
    validate = validate or settings.prunes_by_cv
    if validate and not isinstance(settings.cv, Integral):
        raise BocageError("On a cluster, cv must be a number of folds. `groups=` and `time=` shape them.")
    grower = TreeGrower(data, settings, threads)
    levelwise = LevelwiseGrower(table, grower)
    sharded = levelwise.sharded
    plan = sharded.planner.folds(int(settings.cv), settings.random_state) if validate else FoldPlan()
    levelwise.blocks = sharded.pack([plan], levelwise.scales)
    n_tested = table.workers.total(Job(_count_tested, add_numbers, plan.n_folds), levelwise.blocks)
    tested = np.flatnonzero(n_tested)
    require_later_rows(plan, len(tested))

    draws = [Draw(), *map(Draw, tested.tolist())]
    started = levelwise.start(draws, [None] * len(draws))
    if started[0] is None:
        raise BocageError(NO_WEIGHT)
    partials = [partial for partial in started if partial]
    levelwise.grow(partials, threads.stage("growing", len(partials)))
    whole, *folds = [(partial.draw.fold, levelwise.finish(partial)) for partial in partials]
    sizes = Sizes(whole[1], grower.task)

    def on_training_rows() -> SizeScores:
        return _size_scores(levelwise, [(*whole, sizes.path.since)], len(sizes))

    def on_held_out_rows(prices: NDArray) -> SizeScores:
        trials = [(fold, tree, np.searchsorted(prices, collapse_prices(tree))) for fold, tree in folds]
        return _size_scores(levelwise, trials, len(sizes))

    kind = sharded.planner.kind if validate else "shuffled"
    chosen = choose_size(grower, sizes, len(folds), kind, on_training_rows, on_held_out_rows)
    model = tree_model(grower, chosen, {"cluster": levelwise.record(partials)})
    return with_observations_of(replace(model, fingerprint=sharded.fingerprint), table)
