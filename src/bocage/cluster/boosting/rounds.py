"""Boosting's work on one BinnedBlock of rows.

A block keeps its latest ScoreCache only to save time. Any copy of it, however old, catches up from the trees.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray

from bocage.cluster.runtime.relay import MovedError
from bocage.cluster.table.shards import Block, join, sum_scores
from bocage.data.dataset import Dataset
from bocage.engine.boosting.binning import Binning, write_bins
from bocage.engine.boosting.bundles import BinnedTable, lay_out
from bocage.engine.boosting.state import BoostingLimits, TargetArrays
from bocage.engine.boosting.worker import Descent, LevelSplits, differentiate
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.boosting.objective import Objective, Targets
from bocage.learn.folds import RowFolds
from bocage.task.sums import ScoreSums
from bocage.task.task import Task


def as_bytes(binnings: list[Binning], data: Dataset) -> list[NDArray]:
    columns = [np.empty(data.n_rows, np.uint8) for _ in binnings]
    for column, binning in enumerate(binnings):
        write_bins(data.matrix, column, binning, columns[column])
    return columns


@dataclass
class BinnedBlock:
    """A Block, laid out for the engine."""

    table: BinnedTable
    targets: Targets
    #: One for each trial.
    folds: list[RowFolds]
    numbers: NDArray[np.int64]
    n_scores: int
    cache: "ScoreCache | None" = None

    def __sizeof__(self) -> int:
        """Dask weighs a result once, so this counts the scores, gradients and row lists to come."""
        arrays = [*self.table, *self.targets, self.numbers, *self.folds]
        return sum(map(sizeof, arrays)) + 24 * self.n_scores * len(self.numbers)

    def sides(self, trial: int | None) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The rows that a trial learns from, and those that it is judged on."""
        if trial is None:
            return np.ones(len(self.numbers), bool), np.zeros(len(self.numbers), bool)
        return self.folds[trial].trains(0), self.folds[trial].tested_in == 0


def bin_block(binnings: list[Binning], n_scores: int, block: Block) -> BinnedBlock:
    table = lay_out(binnings, np.array(block.columns), 1, ThreadBudget())
    return BinnedBlock(table, Targets(block.target, block.weight), block.folds, block.numbers, n_scores)


def total_targets(terms: tuple[Task, int | None], block: BinnedBlock) -> NDArray[np.float64]:
    """For training rows, then test rows; by class: the weight, the weighted target, and its rows above 0."""
    (task, trial), (y, weight) = terms, block.targets
    weight, strata = np.ones(len(y)) if weight is None else weight, task.strata(y)
    amounts = weight, weight * y, weight * y > 0
    return np.array(
        [
            [np.bincount(strata, part * rows, task.n_outputs) for part in amounts]
            for rows in block.sides(trial)
        ]
    )


class RunSettings(NamedTuple):
    """Of one run."""

    objective: Objective
    rules: BoostingLimits
    trial: int | None
    first_scores: NDArray[np.float64]
    #: What held-out rows are scored by, and the best estimate that is the same for all of them.
    task: Task
    baseline: NDArray[np.float64]


#: Each tree of a round: its splits, and what it adds to the rows of each node.
Round = list[tuple[LevelSplits, NDArray[np.float64]]]


class RoundUpdate(NamedTuple):
    """How far a run has come."""

    settings: RunSettings
    n_rounds: int
    #: The last round or, for blocks that have lost their place, all of them.
    latest: list[Round]


class RoundSums(NamedTuple):
    """What a ScoreCache tells the coordinator. Those of several blocks add up, field by field."""

    gradient_sums: NDArray[np.float64]
    #: For each tree of the round before.
    leaf_weights: NDArray[np.int64]
    #: The objective: on training rows, before the first round only; and on test rows.
    first_loss: float
    test_loss: float
    held_out: ScoreSums


class ScoreCache:
    """The scores and gradients of a block before a round."""

    def __init__(
        self, outcome: TargetArrays, trial: int | None, round_number: int, report: RoundSums
    ) -> None:
        self.scores, self.gradients = outcome.scores, outcome.gradients.reshape(outcome.n_scores, -1)
        self.held_out, self.trial, self.round_number = outcome.held_out, trial, round_number
        self.report = report
        self._descents: dict[int, Descent] = {}

    def descent(self, block: BinnedBlock, rules: BoostingLimits, score: int) -> Descent:
        """Kept between levels only to save time: a new one catches up from the same splits."""
        return self._descents.pop(score, None) or Descent(
            block.table, self.held_out, block.numbers, rules, self.round_number
        )

    def keep(self, score: int, descent: Descent) -> None:
        self._descents[score] = descent

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_descents": {}}


def _catch_up(update: RoundUpdate, block: BinnedBlock) -> ScoreCache:
    cache, first = block.cache, update.n_rounds - len(update.latest)
    if not (
        cache and cache.trial == update.settings.trial and first <= cache.round_number <= update.n_rounds
    ):
        if first:
            raise MovedError
        cache = _advance(update.settings, [], block, None)
    for trees in update.latest[cache.round_number - first :]:
        cache = _advance(update.settings, trees, block, cache)
    block.cache = cache
    return cache


def _advance(
    settings: RunSettings, trees: Round, block: BinnedBlock, before: ScoreCache | None
) -> ScoreCache:
    """Add a round's trees to a copy of the scores, and find the gradients for the next."""
    objective, (train, test), first_loss = settings.objective, block.sides(settings.trial), 0.0
    scores = np.repeat(settings.first_scores, len(train)) if before is None else before.scores.copy()
    arrays = objective.arrays(block.targets, scores, None if settings.trial is None else ~train)
    weights = np.zeros((len(trees), max((len(values) for _, values in trees), default=0)), np.int64)
    if before is not None:
        for score, (splits, values) in enumerate(trees):
            descent = before.descent(block, settings.rules, score)
            weights[score, : len(values)] = descent.settle(splits, values, arrays, score)
    elif (rows := block.targets.take(train)).total_weight:
        first_loss = rows.total_weight * objective.mean_loss(settings.first_scores[:, None], rows)
    test_rows = np.flatnonzero(test)
    tested = scores.reshape(objective.n_scores, -1).take(test_rows, axis=1)
    validated = _validate(settings, tested, block.targets.take(test_rows))
    report = RoundSums(differentiate(arrays), weights, first_loss, *validated)
    return ScoreCache(arrays, settings.trial, 0 if before is None else before.round_number + 1, report)


def _validate(settings: RunSettings, scores: NDArray, rows: Targets) -> tuple[float, ScoreSums]:
    if not rows.total_weight:
        return 0.0, ScoreSums()
    estimates = settings.objective.ensemble(settings.first_scores, 0).apply_link(scores.T)
    sums = sum_scores(settings.task, estimates, settings.baseline, *rows)
    return rows.total_weight * settings.objective.mean_loss(scores, rows), sums


def sums_of(update: RoundUpdate, block: BinnedBlock) -> RoundSums:
    return _catch_up(update, block).report


class HistogramRequest(NamedTuple):
    """Some nodes of the tree for one score."""

    score: int
    splits: LevelSplits
    nodes: NDArray[np.int64]
    scales: tuple[float, float]


def gather(asked: tuple[RoundUpdate, list[HistogramRequest]], block: BinnedBlock) -> NDArray[np.int64]:
    """The histograms of the nodes of every request, one after another."""
    update, requests = asked
    cache, histograms = _catch_up(update, block), []
    for score, splits, nodes, scales in requests:
        descent = cache.descent(block, update.settings.rules, score)
        histograms.append(descent.gather(splits, nodes, cache.gradients[score], scales))
        cache.keep(score, descent)
    return join(histograms)


def add_histograms(_: Any, parts: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    """In place, since each part is made for one sum."""
    for part in parts[:-1]:
        parts[-1] += part
    return parts[-1]
