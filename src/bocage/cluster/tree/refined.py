"""Refined trees: their questions are sought on a sample in the client, and their figures come from every row.

The sample's rows keep the folds that they have in the whole table, so no fold's tree has seen a row, a group,
a copy or a period that judges it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from bocage.cluster.runtime.workers import Job, add_parts
from bocage.cluster.table.shards import Block, Draw, as_values, join_each
from bocage.cluster.table.summary import ClusterTable
from bocage.cluster.tree.blocks import BlockGrower, GrownTrees
from bocage.engine.cart import state
from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import Tree
from bocage.engine.runtime.draws import counts_of_units
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.folds import side_by_side
from bocage.learn.refined.grower import RefinedGrower
from bocage.learn.settings import is_share
from bocage.learn.tree.grower import NO_WEIGHT, TreeGrower
from bocage.learn.tree.subtrees import with_settings
from bocage.model.conditions import Split
from bocage.model.record import FEWEST_ROWS
from bocage.model.totals import subtree_totals
from bocage.task.task import Task

#: A sample has about this many rows, or fewer where that would be too many cells.
SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_SAMPLED = 200_000, 20_000_000, 20_000
#: Groups and sets of copies are drawn whole, unless one would be more than this share of the sample.
_LARGEST_UNIT = 0.02


class _SampleRequest(NamedTuple):
    share: float
    seed: int
    by_unit: bool
    draws: Sequence[Draw]


def _sample_block(request: _SampleRequest, block: Block) -> list[NDArray]:
    """Of the rows drawn: their numbers, the trees that learn from them, target, weight, then each column."""
    numbers, chosen = block.numbers, np.ones(len(block.target), bool)
    if request.share < 1:
        units = block.units if request.by_unit else numbers
        chosen = counts_of_units(units, request.seed, 0, -math.log1p(-request.share)) > 0
    arrays = block.target, block.sample_weights, *block.columns
    learns = np.column_stack([block.weights(draw)[chosen] > 0 for draw in request.draws])
    return [numbers[chosen], learns, *(array[chosen] for array in arrays)]


def _join_samples(_: _SampleRequest, parts: list[list[NDArray]]) -> list[NDArray]:
    return join_each(parts)


class _Impurity(NamedTuple):
    """Each criterion's impurity is the mean of a convex function, less that function of the mean."""

    task: Task
    is_logarithmic: bool
    #: Taken from the outcomes first, so that squares keep their digits.
    centre: NDArray[np.float64]

    def convex(self, values: NDArray, output: int) -> NDArray:
        return xlogy(values, values) if self.is_logarithmic else np.square(values - self.centre[output])

    def sums(self, y: NDArray, weight: NDArray) -> list[float]:
        """The weighted total of the function, then that of each output."""
        outcomes = [self.task.outcomes(y, at).astype(np.float64) for at in range(self.task.n_outputs)]
        convex = sum(weight @ self.convex(values, at) for at, values in enumerate(outcomes))
        return [convex, *(weight @ values for values in outcomes)]


def _count_nodes(request: tuple[list[tuple[Draw, Tree]], _Impurity], block: Block) -> NDArray[np.float64]:
    """Per node of each tree: any missing cell, any unlisted level; then a leaf's rows, weight and sums."""
    (trees, impurity), counted = request, []
    for draw, tree in trees:
        weight, counts = block.weights(draw), np.zeros((tree.n_nodes, 5 + impurity.task.n_outputs))
        reached = {0: np.flatnonzero(weight > 0)}
        for node in tree.splits.tolist():
            rows, split = reached.pop(node), Split.at(tree, node)
            cells = block.columns[split.position][rows].astype(np.float64)
            missing, left = np.isnan(cells), split.sends_left(cells)
            listed = tree.levels[tree.level_start[node] : tree.level_start[node + 1]]
            counts[node, :2] = missing.any(), split.by_level and not np.isin(cells[~missing], listed).all()
            reached[tree.left[node]], reached[tree.left[node] + 1] = rows[left], rows[~left]
        for leaf, rows in reached.items():
            counts[leaf, 2:] = len(rows), weight[rows].sum(), *impurity.sums(block.target[rows], weight[rows])
        counted.append(counts)
    return np.concatenate(counted)


class SampledGrower(BlockGrower):
    """Grows refined trees. A table that is its own sample gets those of one machine."""

    def __init__(self, table: ClusterTable, grower: TreeGrower) -> None:
        super().__init__(table, grower, as_values)
        most = max(_SAMPLE_CELLS // table.data.matrix.n_columns, _FEWEST_SAMPLED)
        self.share = min(min(SAMPLE_ROWS, most) / table.n_rows, 1.0)

    def grow_trees(self, draws: Sequence[Draw]) -> GrownTrees:
        sample, learns = self._sample(draws)
        if not learns[:, 0].any():
            raise BocageError(NO_WEIGHT)
        settings, data = sample.settings, sample.data
        budget, is_spent = settings.budget(sample.task.n_outputs), not settings.prunes_by_cv
        searcher = RefinedGrower(self._with_limits_of_sample(sample), budget, is_spent=is_spent)
        usable = np.flatnonzero(learns.any(axis=0)).tolist()

        def grow(at: int, threads: ThreadBudget) -> tuple[Draw, Tree]:
            rows = np.flatnonzero(learns[:, at]).astype(np.uint32) if at else None
            return draws[at], searcher.grow(threads, rows)

        grown = side_by_side(grow, usable, data, data.threads.stage("growing", int(learns.sum())))
        trees = [tree for _, tree in grown]
        record: dict[str, Any] = {"binned_columns": [], "leaf_bound": None}
        if self.share < 1:
            trees = list(
                map(RefinedGrower(sample, budget, is_spent=is_spent).within_limits, self._count(grown))
            )
            record |= {"searched_rows": data.n_rows}
        return GrownTrees([(draws[at].fold, tree) for at, tree in zip(usable, trees, strict=True)], record)

    def _sample(self, draws: Sequence[Draw]) -> tuple[TreeGrower, NDArray[np.bool_]]:
        """Rows in the table's order; and by row and draw, whether that draw's tree learns from it."""
        settings, outline, units = self.grower.settings, self.table.data, self.sharded.units
        most = _LARGEST_UNIT * self.share * self.table.n_rows
        by_unit = units is not None and units.counts.counts.max() <= most
        job = Job(
            _sample_block, _join_samples, _SampleRequest(self.share, settings.random_state, by_unit, draws)
        )
        numbers, *arrays = self.workers.total(job, self.blocks)
        order = numbers.argsort()
        learns, target, weight, *columns = (array[order] for array in arrays)
        is_weighted = self.table.profile.heaviest is not None
        data = replace(
            outline,
            matrix=Matrix(columns),
            y=np.ldexp(target, self.grower.target_exponent),
            weight=np.ldexp(weight, self.scales.weight_exponent or 0) if is_weighted else None,
            exposure=None,
            threads=ThreadBudget.of(settings.n_jobs),
        )
        if (factors := self.scales.class_factors) is not None:
            weights = dict(zip(outline.target.classes or (), factors.tolist(), strict=True))
            settings = replace(settings, class_weight=weights)
        return TreeGrower(data, settings, data.threads), learns

    def _with_limits_of_sample(self, sample: TreeGrower) -> TreeGrower:
        """A count of the table's rows is a smaller count of the sample's."""
        limits = {name: getattr(sample.settings, name) for name in ("min_samples_leaf", "min_samples_split")}
        scaled = {
            name: max(math.ceil(limit * self.share), min(limit, FEWEST_ROWS))
            for name, limit in limits.items()
            if not is_share(limit)
        }
        return with_settings(sample, **scaled)

    def _count(self, grown: list[tuple[Draw, Tree]]) -> list[Tree]:
        """The same questions, with the figures of every row that each tree may learn from."""
        grower = self.grower
        centre = np.ldexp(grown[0][1].value[0], -grower.target_exponent)
        impurity = _Impurity(grower.task, grower.criterion in (state.ENTROPY, state.POISSON), centre)
        counts = self.workers.total(Job(_count_nodes, add_parts, (grown, impurity)), self.blocks)
        by_tree = np.split(counts, np.cumsum([tree.n_nodes for _, tree in grown])[:-1])
        return [self._with_counts(tree, own, impurity) for (_, tree), own in zip(grown, by_tree, strict=True)]

    def _with_counts(self, tree: Tree, counts: NDArray, impurity: _Impurity) -> Tree:
        rows, weight, convex, *totals = subtree_totals(tree.left, np.ascontiguousarray(counts[:, 2:])).T
        value = np.column_stack(totals) / weight[:, None]
        loss = convex - weight * sum(impurity.convex(means, at) for at, means in enumerate(value.T))
        if not impurity.is_logarithmic:
            loss /= self.grower.impurity_unit[0]
        gain = np.maximum(loss - loss[tree.left] - loss[np.minimum(tree.left + 1, tree.n_nodes - 1)], 0.0)
        counted = replace(
            tree,
            saw_missing=counts[:, 0] > 0,
            lists_all=tree.lists_all & (counts[:, 1] == 0),
            value=value,
            rows=rows.astype(np.int64),
            weight=np.ascontiguousarray(weight),
            impurity=loss / weight,
            merit=np.where(tree.left > 0, gain / (loss[0] or 1.0), 0.0),
        )
        return self.grower.in_users_units(counted, self.scales.weight_exponent or 0)
