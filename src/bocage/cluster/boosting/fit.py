"""A boosted model, from partitions."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.boosting import rounds
from bocage.cluster.boosting.coordination import RoundsRequest, grow_rounds
from bocage.cluster.boosting.rounds import Round, RoundSums, RoundUpdate, RunSettings
from bocage.cluster.runtime.relay import MovedError, Relay
from bocage.cluster.runtime.workers import Job, add_parts
from bocage.cluster.table.joining import JoinedTable, join_table
from bocage.cluster.table.sharding import ShardedTable
from bocage.cluster.table.summary import ClusterTable
from bocage.cluster.tree.levelwise import MOST_LEAVES
from bocage.data.schema import Column, Kind
from bocage.engine.boosting.binning import Binning, bin_levels, bin_numbers
from bocage.engine.boosting.booster import Grown
from bocage.engine.cart.partitions.sketch import Sketch
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.boosting.blend import affords_blend
from bocage.learn.boosting.fit import boost
from bocage.learn.boosting.fit import fit_boosting as fit_in_memory
from bocage.learn.boosting.objective import Targets, objective_for
from bocage.learn.boosting.settings import BoostingSettings
from bocage.learn.boosting.trainer import BoostingRun, Trainer, count_trials, limits_for
from bocage.learn.folds import FoldPlan, too_few_to_hold_out
from bocage.learn.tree.grower import NO_WEIGHT
from bocage.model.model import Model
from bocage.task.selection import task_for
from bocage.task.sums import ScoreSums

#: Bins are cut from about this many of a column's values, as they are on one machine.
_MOST_CUT = 16_000
#: Progress shows, and Ctrl-C and early stopping take effect, between tasks.
_SECONDS_A_TASK = 0.7
_MOST_LOSSES = 5


def _binning(column: Column, sketch: Sketch, examples: NDArray, max_bins: int) -> Binning:
    if column.kind == Kind.CATEGORY:
        return bin_levels(sketch.counts, max_bins)
    if sketch.exact and sketch.counts.sum() <= _MOST_CUT:
        ordered = np.repeat(sketch.lows, sketch.counts)
    else:
        # The examples hold every rare value, and the quantiles give the common ones their due.
        ordered = np.sort(
            np.concatenate([sketch.quantiles(np.linspace(0, 1, 16 * _MOST_CUT)), np.unique(examples)])
        )
    return bin_numbers(ordered, max_bins, column.kind.in_seconds)


def _one_row_each(totals: NDArray) -> Targets:
    """A row for each class, or one for a number, that weighs as much as all of its rows."""
    weights, amounts, _ = totals
    return Targets(
        np.arange(len(weights), dtype=np.float64) if len(weights) > 1 else amounts / weights, weights
    )


class ClusterTrainer(Trainer):
    """On rows that stay on the workers, of which it knows only sums."""

    n_trials = 0

    def __init__(self, table: ClusterTable, settings: BoostingSettings, validate: bool) -> None:
        self.data = data = table.data
        self.settings = settings
        self.task = task_for(data.target, vars(settings), data.roles)
        described = zip(data.schema.columns, table.sketches, data.matrix.columns, strict=True)
        self.binnings = [_binning(*facts, int(settings.max_bins)) for facts in described]

        self.sharded = ShardedTable(table, partial(rounds.as_bytes, self.binnings))
        class_rows = self.sharded.stratum_sizes
        _, self.class_factors, weight_exponent = table.scales(0, settings.class_weight, class_rows)
        self.objective = objective_for(data, settings, weight_exponent or 0)
        self.weighted = weight_exponent is not None
        plans = self._hold_outs(table) if settings.early_stopping or validate else []
        scales = table.scales(self.objective.target_exponent, settings.class_weight, class_rows)
        blocks = self.sharded.pack(
            plans, scales, partial(rounds.bin_block, self.binnings, self.objective.n_scores)
        )
        self.relay = Relay(table.workers, [block for own in blocks for block in own])

        trials = [None, *range(len(plans))]
        jobs = [Job(rounds.total_targets, add_parts, (self.task, trial)) for trial in trials]
        self.totals = dict(zip(trials, table.workers.run(jobs, blocks), strict=True))
        both_sides_weigh = all(self.totals[trial][:, 0].sum(axis=1).all() for trial in trials[1:])
        self.n_trials = len(plans) if both_sides_weigh else 0
        if settings.early_stopping and not settings.automatic and not self.n_trials:
            raise too_few_to_hold_out(settings.validation_fraction)

        typical = self.objective.typical_weight(table.n_rows, *self.totals[None][0].sum(axis=1))
        self.limits = limits_for(self, table.n_rows, typical)
        if settings.max_depth is None and settings.max_leaf_nodes is None:
            self.limits = self.limits._replace(max_leaves=min(self.limits.max_leaves, MOST_LEAVES))

    def _hold_outs(self, table: ClusterTable) -> list[FoldPlan]:
        """None if the table has too few rows, groups or times."""
        share, seed = self.settings.validation_fraction, self.settings.random_state
        n_trials = count_trials(self.settings, table.n_rows, table.profile.time is not None)
        try:
            return [self.sharded.planner.hold_out(share, seed + trial) for trial in range(n_trials)]
        except BocageError:
            return []

    def run(self, n_rounds: int, trial: int | None = None) -> BoostingRun:
        train, test = self.totals[trial]
        if not train[0].sum():
            raise BocageError(NO_WEIGHT)
        first_scores = self.objective.first_scores(_one_row_each(train))
        y, weight = _one_row_each(train if trial is None else test)
        baseline = self.task.baseline(replace(self.data, y=y, weight=weight))
        settings = RunSettings(self.objective, self.limits, trial, first_scores, self.task, baseline)
        booster = _ClusterBooster(self, settings, n_rounds)
        run = BoostingRun(first_scores, booster.report.first_loss)
        validate = None if trial is None else booster.validate
        if validate:
            run.losses.append(validate()[0])
        threads = ThreadBudget().stage("boosting" if trial is None else "validating", n_rounds)
        run.grow(self.settings, n_rounds, booster.grow_round, validate, threads)
        return run

    def score(self, trials: list[BoostingRun]) -> ScoreSums:
        return sum((trial.held_out for trial in trials), ScoreSums())


class _ClusterBooster:
    """Hands out one at a time the rounds that the cluster grows several at a time."""

    def __init__(self, trainer: ClusterTrainer, settings: RunSettings, n_rounds: int) -> None:
        self.trainer, self.settings, self.n_rounds = trainer, settings, n_rounds
        self.history, self.waiting = list[Round](), deque[tuple[list[Grown], RoundSums]]()
        self.report = self._grow_more()

    def _grow_more(self) -> RoundSums:
        trainer, latest = self.trainer, self.history[-1:]
        for _ in range(_MOST_LOSSES):
            update = RoundUpdate(self.settings, len(self.history), latest)
            request = RoundsRequest(
                update, trainer.binnings, trainer.weighted, self.n_rounds, _SECONDS_A_TASK
            )
            try:
                report, grown = trainer.relay.coordinate(grow_rounds, request)
            except MovedError:
                latest = self.history
                continue
            self.history += [each.trees for each in grown]
            self.waiting += [(each.grown, each.report) for each in grown]
            return report
        raise BocageError(
            "The workers keep losing their rows, or cannot reach each other. Check their memory and network."
        )

    def validate(self) -> tuple[float, ScoreSums]:
        return self.report.test_loss / self.report.held_out.weight, self.report.held_out

    def grow_round(self, _: int) -> list[Grown]:
        if not self.waiting:
            self._grow_more()
        grown, self.report = self.waiting.popleft()
        return grown


def _fit_joined(validate: bool, table: JoinedTable) -> Model:
    return fit_in_memory(table.dataset(), table.parameters, validate=validate)


def fit_boosting(table: ClusterTable, parameters: Mapping[str, Any], validate: bool) -> Model:
    settings = BoostingSettings.for_data(table.data, parameters)
    n_scores = objective_for(table.data, settings, 0).n_scores
    if settings.blends and affords_blend(table.n_rows, table.data.matrix.n_columns, n_scores):
        joined = join_table(table, {**parameters, "random_state": settings.random_state})
        return table.workers.each(_fit_joined, [joined], validate)[0]
    trainer = ClusterTrainer(table, settings, validate)
    with trainer.relay:
        model = boost(trainer)
    differences = {"binned_columns": table.binned_columns, "leaf_bound": None}
    return replace(model, fingerprint=trainer.sharded.fingerprint).with_facts(cluster=differences)
