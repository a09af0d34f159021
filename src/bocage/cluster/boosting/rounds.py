"""Boosting's work on one BinnedBlock of rows.

A plot keeps its latest ScoreCache only to save time. Any copy of it, however old, catches up from the trees.
"""

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray

from bocage.cluster.runtime.relay import MovedError
from bocage.cluster.table.shards import Block, Dealt, join
from bocage.data.dataset import Dataset
from bocage.engine.boosting.binning import Binning, write_bins
from bocage.engine.boosting.bundles import BinnedTable, lay_out
from bocage.engine.boosting.state import BoostingLimits, TargetArrays
from bocage.engine.boosting.worker import Descent, LevelSplits, differentiate
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.boosting.objective import Objective
from bocage.learn.boosting.trainer import new_outcome
from bocage.model.losses import Loss, row_losses


def as_bytes(binnings: list[Binning], data: Dataset) -> list[NDArray]:
    columns = [np.empty(data.n_rows, np.uint8) for _ in binnings]
    for column, binning in enumerate(binnings):
        write_bins(data.matrix, column, binning, columns[column])
    return columns


@dataclass
class BinnedBlock:
    table: BinnedTable
    target: NDArray[np.float64]
    weight: NDArray[np.float64] | None
    #: One for each trial.
    dealt: list[Dealt]
    numbers: NDArray[np.int64]
    n_scores: int
    standing: "ScoreCache | None" = None

    def __sizeof__(self) -> int:
        """Dask weighs a result once, so this counts the scores, gradients and row lists to come."""
        arrays = [*self.table, self.target, self.weight, self.numbers, *self.dealt]
        return sum(map(sizeof, arrays)) + 24 * self.n_scores * len(self.target)

    def sides(self, trial: int | None) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The rows that a trial learns from, and those that it is judged on."""
        if trial is None:
            return np.ones(len(self.target), bool), np.zeros(len(self.target), bool)
        return self.dealt[trial].teaches(0), self.dealt[trial].tested_in == 0

    def objective(self, outline: Objective) -> Objective:
        own = copy.copy(outline)
        own.y, own.weight = self.target, self.weight
        return own


def lay_plot(
    binnings: list[Binning], n_scores: int, block: Block, numbers: NDArray, dealt: list[Dealt]
) -> BinnedBlock:
    table = lay_out(binnings, np.array(block.columns), 1, ThreadBudget())
    return BinnedBlock(table, block.target, block.weight, dealt, numbers, n_scores)


def total_targets(terms: tuple[int, int | None], plot: BinnedBlock) -> NDArray[np.float64]:
    """For training rows, then test rows; by class: the weight, the weighted target, and its rows above 0."""
    n_classes, trial = terms
    weight = np.ones(len(plot.target)) if plot.weight is None else plot.weight
    labels = plot.target.astype(np.intp) * (n_classes > 1)
    amounts = weight, weight * plot.target, weight * plot.target > 0
    return np.array(
        [[np.bincount(labels, part * rows, n_classes) for part in amounts] for rows in plot.sides(trial)]
    )


class RunSettings(NamedTuple):
    """Of one run."""

    objective: Objective
    rules: BoostingLimits
    trial: int | None
    first_scores: NDArray[np.float64]
    #: What held-out rows are scored by, the link, and the best answer that is the same for all of them.
    loss: Loss
    ensemble: Any
    average: NDArray[np.float64]


#: Each tree of a round: its splits, and what it adds to the rows of each node.
Round = list[tuple[LevelSplits, NDArray[np.float64]]]


class RoundUpdate(NamedTuple):
    """How far a run has come."""

    terms: RunSettings
    n_rounds: int
    #: The last round or, for plots that have lost their place, all of them.
    latest: list[Round]


class Report(NamedTuple):
    """What a ScoreCache tells the leader. Those of several plots add up, field by field."""

    gradient_sums: NDArray[np.float64]
    #: For each tree of the round before.
    leaf_weights: NDArray[np.int64]
    #: On test rows: the objective, their weight and number, own and average losses, and right answers.
    held_out: NDArray[np.float64]
    #: The objective on training rows, before the first round only.
    first_loss: float


class ScoreCache:
    """The scores and gradients of a plot before a round."""

    def __init__(self, outcome: TargetArrays, trial: int | None, round_number: int, report: Report) -> None:
        self.scores, self.gradients = outcome.scores, outcome.gradients.reshape(outcome.n_scores, -1)
        self.held_out, self.trial, self.round_number = outcome.held_out, trial, round_number
        self.report = report
        self._descents: dict[int, Descent] = {}

    def descent(self, plot: BinnedBlock, rules: BoostingLimits, score: int) -> Descent:
        """Kept between levels only to save time: a new one catches up from the same splits."""
        return self._descents.pop(score, None) or Descent(
            plot.table, self.held_out, plot.numbers, rules, self.round_number
        )

    def keep(self, score: int, descent: Descent) -> None:
        self._descents[score] = descent

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_descents": {}}


def _catch_up(news: RoundUpdate, plot: BinnedBlock) -> ScoreCache:
    standing, first = plot.standing, news.n_rounds - len(news.latest)
    if not (
        standing and standing.trial == news.terms.trial and first <= standing.round_number <= news.n_rounds
    ):
        if first:
            raise MovedError
        standing = _advance(news.terms, [], plot, None)
    for trees in news.latest[standing.round_number - first :]:
        standing = _advance(news.terms, trees, plot, standing)
    plot.standing = standing
    return standing


def _advance(terms: RunSettings, trees: Round, plot: BinnedBlock, before: ScoreCache | None) -> ScoreCache:
    """Add a round's trees to a copy of the scores, and find the gradients for the next."""
    first_loss = 0.0
    objective, (train, test) = plot.objective(terms.objective), plot.sides(terms.trial)
    scores = np.repeat(terms.first_scores, len(train)) if before is None else before.scores.copy()
    outcome = new_outcome(objective, scores, None if terms.trial is None else ~train)
    weights = np.zeros((len(trees), max((len(values) for _, values in trees), default=0)), np.int64)
    if before is not None:
        for score, (splits, values) in enumerate(trees):
            descent = before.descent(plot, terms.rules, score)
            weights[score, : len(values)] = descent.settle(splits, values, outcome, score)
    elif total := objective.total_weight(train):
        first_loss = total * objective.mean_loss(terms.first_scores[:, None], train)
    judged = _judge(terms, objective, scores.reshape(objective.n_scores, -1), np.flatnonzero(test))
    report = Report(differentiate(outcome), weights, judged, first_loss)
    return ScoreCache(outcome, terms.trial, 0 if before is None else before.round_number + 1, report)


def _judge(terms: RunSettings, objective: Objective, scores: NDArray, rows: NDArray) -> NDArray[np.float64]:
    if not (total := objective.total_weight(rows)):
        return np.zeros(6)
    scores, y = scores.take(rows, axis=1), objective.y[rows]
    values, weight = (
        terms.ensemble.apply_link(scores.T),
        np.ones(len(y)) if objective.weight is None else objective.weight[rows],
    )
    own, base = (
        row_losses(terms.loss, each, y) for each in (values, np.broadcast_to(terms.average, values.shape))
    )
    right = values.argmax(axis=1) == y
    return np.array(
        [
            total * objective.mean_loss(scores, rows),
            total,
            len(y),
            weight @ own,
            weight @ base,
            weight @ right,
        ]
    )


def report_of(news: RoundUpdate, plot: BinnedBlock) -> Report:
    return _catch_up(news, plot).report


def add_reports(_: RoundUpdate, parts: list[Report]) -> Report:
    return Report(*map(sum, zip(*parts, strict=True)))  # type: ignore[arg-type]


class HistogramRequest(NamedTuple):
    score: int
    splits: LevelSplits
    nodes: NDArray[np.int64]
    scales: tuple[float, float]


def gather(asked: tuple[RoundUpdate, list[HistogramRequest]], plot: BinnedBlock) -> NDArray[np.int64]:
    """The histograms of the nodes of every request, one after another."""
    news, requests = asked
    standing, histograms = _catch_up(news, plot), []
    for score, splits, nodes, scales in requests:
        descent = standing.descent(plot, news.terms.rules, score)
        histograms.append(descent.gather(splits, nodes, standing.gradients[score], scales))
        standing.keep(score, descent)
    return join(histograms)


def add_histograms(_: Any, parts: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    """In place, since each part is made for one sum."""
    for part in parts[:-1]:
        parts[-1] += part
    return parts[-1]
