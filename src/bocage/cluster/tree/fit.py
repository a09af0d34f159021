"""One tree, from partitions: grown, cross-validated and pruned."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Job, add_parts
from bocage.cluster.table.partitions import Partition
from bocage.cluster.table.shards import Block, Draw, unit_labels
from bocage.cluster.table.summary import ClusterTable
from bocage.cluster.tree.blocks import BlockGrower
from bocage.cluster.tree.drift import drift_of_trees, slice_plan, sum_time_slices
from bocage.cluster.tree.levelwise import LevelwiseGrower
from bocage.cluster.tree.refined import SampledGrower
from bocage.data.condensing import Condensed, condense
from bocage.data.dataset import match_inputs
from bocage.engine.cart.losses import hold_out
from bocage.engine.cart.pruning import collapse_prices
from bocage.engine.nodes import Tree
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.choice import CandidateScores, LossSums
from bocage.learn.cross_validation import HeldOutSums
from bocage.learn.fitting import as_asked
from bocage.learn.folds import FoldPlan, require_later_rows, usual_advisers
from bocage.learn.observing import (
    as_grown,
    condensed_outcomes,
    largest_tree,
    needs_a_pass,
    observed_at,
    outcomes_of,
)
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.cart import choose_size, priced_sizes, tree_model
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.validation import with_answers
from bocage.model.model import Model
from bocage.model.record import CrossValidatedRecord
from bocage.model.sizes import Sizes
from bocage.task.task import Task


class _SizeRequest(NamedTuple):
    #: Per tree: the fold that it is judged on, or None for every row; itself; its nodes' sizes.
    trials: list[tuple[int | None, Tree, NDArray]]
    task: Task
    criterion: int
    n_sizes: int
    reference: int


def _sum_losses(request: _SizeRequest, block: Block) -> list[LossSums]:
    weight, sums = block.weights(Draw()), []
    for fold, tree, since in request.trials:
        rows = np.arange(len(weight)) if fold is None else np.flatnonzero(block.folds[0].tested_in == fold)
        leaves = block.leaves(tree, rows)
        held = hold_out(
            tree.value, tree.parent, since, leaves, block.target[rows], weight[rows], request.criterion
        )
        sums.append(
            LossSums.of(with_answers(held, request.task, tree.value), request.n_sizes, request.reference)
        )
    return sums


def _size_scores(
    cluster: BlockGrower, trials: list[tuple[int | None, Tree, NDArray]], n_sizes: int
) -> CandidateScores:
    grower = cluster.grower
    scaled = [(fold, cluster.for_blocks(tree), since) for fold, tree, since in trials]

    def sums_for(reference: int) -> list[LossSums]:
        request = _SizeRequest(scaled, grower.task, grower.criterion, n_sizes, reference)
        return cluster.workers.total(Job(_sum_losses, add_parts, request), cluster.blocks)

    return CandidateScores(sums_for, grower.task)


def _count_tested(n_folds: int, block: Block) -> NDArray[np.int64]:
    return np.bincount(block.folds[0].tested_in + 1, minlength=n_folds + 1)[1:]


def _sum_outcomes(request: tuple[Task, list[int]], block: Block) -> NDArray[np.float64]:
    """Over the rows that some folds hold out: each output's total, then the weight."""
    task, folds = request
    weight = block.sample_weights * np.isin(block.folds[0].tested_in, folds)
    return np.append(task.totals(block.target, weight, np.zeros(len(weight), np.intp), 1), weight.sum())


class _ScoreRequest(NamedTuple):
    task: Task
    #: By fold, as `for_blocks` gives them.
    trees: dict[int, Tree]
    baseline: NDArray[np.float64]
    #: How many groups or sets of copies there are. 0 if each row is its own.
    n_units: int
    class_weights: NDArray[np.float64] | None


def _sum_held_out(request: _ScoreRequest, block: Block) -> HeldOutSums:
    weight, parts = block.sample_weights, []
    task, trees, baseline, n_units, class_weights = request
    for fold, tree in trees.items():
        rows = np.flatnonzero(block.folds[0].tested_in == fold)
        estimates = tree.value[block.leaves(tree, rows)]
        y, units = block.target[rows], block.units[rows] if n_units else None
        parts.append(
            HeldOutSums.of(
                task, estimates, tree.value[0], baseline, y, weight[rows], units, n_units, class_weights
            )
        )
    return sum(parts[1:], parts[0])


def _score(cluster: BlockGrower, trees: dict[int, Tree]) -> CrossValidatedRecord:
    """As `cross_validated`."""
    grower, workers, units = cluster.grower, cluster.workers, cluster.sharded.units
    totals = workers.total(Job(_sum_outcomes, add_parts, (grower.task, list(trees))), cluster.blocks)
    binned = {fold: cluster.for_blocks(tree) for fold, tree in trees.items()}
    n_units = 0 if units is None or units.kind == "shuffled" else len(units.numbers)
    request = _ScoreRequest(grower.task, binned, totals[:-1] / totals[-1], n_units, grower.class_factors)
    sums = workers.total(Job(_sum_held_out, add_parts, request), cluster.blocks)
    return sums.record(constant=grower.data.y.min() == grower.data.y.max())


def fit_tree(table: ClusterTable, parameters: Mapping[str, Any], validate: bool) -> Model:
    model = _with_observations(fit_with_folds(table, parameters, validate)[0], table)
    return as_asked(model, parameters)


def fit_with_folds(
    table: ClusterTable, parameters: Mapping[str, Any], validate: bool
) -> tuple[Model, dict[int, Model]]:
    """The model, and by the fold's number in the plan, those behind its cross-validated score."""
    data, threads = table.data, ThreadBudget()
    settings = TreeSettings.for_data(data, parameters)
    validate = validate or settings.prunes_by_cv
    if validate and not isinstance(settings.cv, Integral):
        raise BocageError("On a cluster, cv must be a number of folds. `groups=` and `time=` shape them.")
    grower = TreeGrower(data, settings, threads)
    cluster = (SampledGrower if settings.search == "refined" else LevelwiseGrower)(table, grower)
    sharded = cluster.sharded
    plan = sharded.planner.folds(int(settings.cv), settings.random_state) if validate else FoldPlan()
    cluster.blocks = sharded.pack(
        [plan, slice_plan(sharded.planner)] if plan.by_time is not None else [plan], cluster.scales
    )
    n_tested = table.workers.total(Job(_count_tested, add_parts, plan.n_folds), cluster.blocks)
    tested = [fold for fold in range(plan.n_inner, plan.n_folds) if n_tested[fold]]
    require_later_rows(plan, len(tested))
    inner = [fold for fold in range(plan.n_inner) if n_tested[fold] and settings.prunes_by_cv]

    (whole, *folds), differences = cluster.grow_trees([Draw(), *map(Draw, tested + inner)])
    sizes = Sizes(whole[1], grower.task)

    def on_training_rows() -> CandidateScores:
        return _size_scores(cluster, [(*whole, sizes.path.since)], len(sizes))

    def on_held_out_rows(since: list[NDArray]) -> CandidateScores:
        trials = [(*fold, first) for fold, first in zip(folds, since, strict=True)]
        return _size_scores(cluster, trials, len(sizes))

    sizes = priced_sizes(grower, sizes, on_training_rows)
    record: dict[str, Any] = {"cluster": differences}
    trees: dict[int, Tree] = {}
    if scored := [fold for fold, _ in folds if fold in tested]:
        kind, grown = sharded.planner.kind, [(tree, collapse_prices(tree)) for _, tree in folds]
        advisers = usual_advisers(kind, len(scored), len(folds) - len(scored))
        on_time_slices = functools.partial(
            sum_time_slices, cluster, [fold for fold, _ in folds if fold is not None]
        )
        sizes, chosen = choose_size(settings, sizes, grown, kind, advisers, on_held_out_rows, on_time_slices)
        pairs = zip(scored, chosen, strict=True)
        trees = {fold: tree for fold, tree in pairs if grower.task.can_learn_from(tree.value[0])}
    if trees:
        record |= {"cross_validated": _score(cluster, trees), "drift": drift_of_trees(cluster, trees)}
    model = replace(tree_model(grower, sizes, record), fingerprint=sharded.fingerprint)
    return model, {fold: replace(model, trees=(tree,), sizes=None) for fold, tree in trees.items()}


def _with_observations(model: Model, table: ClusterTable) -> Model:
    """As `as_grown`. Workers condense their rows, for the pass of one machine to read."""
    if not needs_a_pass(model):
        return as_grown(model, table.data)
    largest = replace(model, trees=(largest_tree(model),), sizes=None)
    rows = table.workers.reduce(table.partitions.map(_condense_part, (largest, table.n_rows)), condense)
    leaves, units, _ = rows.labels
    groups = np.unique(units, return_inverse=True)[1] if "groups" in table.data.roles else None
    return observed_at(model, outcomes_of(rows, model, groups), leaves)


def _condense_part(terms: tuple[Model, int], part: Partition) -> Condensed:
    (model, n_rows), inputs = terms, part.inputs()
    data = match_inputs(inputs, model.schema, model.target, ThreadBudget())
    leaves = model.leaves(data.matrix, ThreadBudget())
    labels: list[NDArray] = [leaves, unit_labels(inputs, part.number, n_rows), model.task.strata(data.y)]
    return condensed_outcomes(data, labels, model.tree.value[leaves, 0], data.row_hashes)
