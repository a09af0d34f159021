"""A boosted model, from partitions."""

import copy
import math
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.boosting import rounds
from bocage.cluster.boosting.leading import Order, grow_rounds
from bocage.cluster.boosting.rounds import Report, Round, RoundUpdate, RunSettings
from bocage.cluster.runtime.relay import MovedError, Relay
from bocage.cluster.runtime.workers import Job, Workers, add_numbers
from bocage.cluster.table.fold_plan import FoldPlan, Scales, ShardedTable
from bocage.cluster.table.partitions import Partitions
from bocage.cluster.table.summary import TableSummary
from bocage.cluster.tree.levelwise import MOST_LEAVES
from bocage.data.schema import Column, Kind
from bocage.engine.boosting import state
from bocage.engine.boosting.binning import Binning, bin_levels, bin_numbers
from bocage.engine.boosting.booster import Grown
from bocage.engine.cart.partitions.sketch import Sketch
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.boosting.fit import complete, count_trials
from bocage.learn.boosting.objective import Objective
from bocage.learn.boosting.settings import BoostingSettings
from bocage.learn.boosting.trainer import BoostingRun, BoostingTrainer
from bocage.learn.tree.grower import NO_WEIGHT
from bocage.model.losses import Loss
from bocage.model.model import Model

#: Bins are cut from about this many of a column's values, as they are on one machine.
_MOST_CUT = 16_000
#: Progress shows, and Ctrl-C and early stopping take effect, between tasks.
_SECONDS_A_TASK = 0.7
_MOST_LOSSES = 5


def _binning(column: Column, sketch: Sketch, witnesses: NDArray, max_bins: int) -> Binning:
    if column.kind == Kind.CATEGORY:
        return bin_levels(sketch.counts, max_bins)
    if sketch.exact and sketch.counts.sum() <= _MOST_CUT:
        ordered = np.repeat(sketch.lows, sketch.counts)
    else:
        # The witnesses hold every rare value, and the quantiles give the common ones their due.
        ordered = np.sort(
            np.concatenate([sketch.quantiles(np.linspace(0, 1, 16 * _MOST_CUT)), np.unique(witnesses)])
        )
    return bin_numbers(ordered, max_bins, column.kind.in_seconds)


class _Summed(Objective):
    """What a BoostingTrainer asks of its rows, answered from sums. `rows` is a trial's number, or None."""

    def __init__(self, outline: Objective, n_rows: int, totals: dict[Any, NDArray]) -> None:
        """`totals` are those of `rounds.total_targets`."""
        vars(self).update(vars(outline))
        self.outline, self.n_rows, self.totals = outline, n_rows, totals
        self.first_losses: dict[Any, float] = {}

    def one_row_each(self, totals: NDArray) -> Objective:
        """A row for each class, or one for a number, that weighs as much as all of its rows."""
        weights, amounts, _ = totals
        own = copy.copy(self.outline)
        own.y, own.weight = (
            np.arange(len(weights)) if self.link in ("logistic", "softmax") else amounts / weights,
            weights,
        )
        return own

    def total_weight(self, rows: Any) -> float:
        return float(self.totals[rows][0, 0].sum())

    def typical_weight(self) -> float:
        weight, amount, n_positive = self.totals[None][0].sum(axis=1)
        return amount / max(n_positive, 1) if self.loss == state.POISSON else weight / self.n_rows

    def first_scores(self, rows: Any) -> NDArray[np.float64]:
        return self.one_row_each(self.totals[rows][0]).first_scores(slice(None))

    def mean_loss(self, scores: NDArray[np.float64], rows: Any) -> float:
        """Known only for the first scores, on training rows."""
        return self.first_losses[rows] / self.total_weight(rows)


class _ClusterTrainer(BoostingTrainer):
    objective: _Summed

    def __init__(
        self,
        workers: Workers,
        partitions: Partitions,
        outline: TableSummary,
        settings: BoostingSettings,
        tries: bool,
    ) -> None:
        self.data, self.settings = outline.data, settings
        # Class weights are folded into the rows' own as those are packed.
        self.plain = Objective(self.data, replace(settings, class_weight=None))
        factors = outline.class_factors(settings.class_weight)
        scales = Scales(self.plain.target_exponent, factors, outline.weight_exponent(factors))
        self.plain.weight_exponent, self.plain.y = scales.weight_exponent or 0, self.plain.y[:1].copy()
        self.weighted = scales.weight_exponent is not None
        described = zip(self.data.schema.columns, outline.sketches, self.data.matrix.columns, strict=True)
        self.binnings = [_binning(*facts, int(settings.max_bins)) for facts in described]

        self.sharded = ShardedTable(workers, partitions, outline, partial(rounds.as_bytes, self.binnings))
        dealers = self._hold_outs(outline) if tries else []
        lay_plot = partial(rounds.lay_plot, self.binnings, self.plain.n_scores)
        plots = self.sharded.pack_for_trials(dealers, scales, lay_plot)
        self.relay = Relay(workers, [plot for own in plots for plot in own])

        trials, n_outputs = [None, *range(len(dealers))], self.data.target.n_outputs
        jobs = [Job(rounds.total_targets, add_numbers, (n_outputs, trial)) for trial in trials]
        totals = dict(zip(trials, workers.run(jobs, plots), strict=True))
        self.objective = _Summed(self.plain, outline.n_rows, totals)
        both_sides_weigh = all(totals[trial][:, 0].sum(axis=1).all() for trial in trials[1:])
        self.trials = trials[1:] if both_sides_weigh else []

        rules = self._rules(outline.n_rows)
        unlimited = settings.max_depth is None and settings.max_leaf_nodes is None
        self.rules = rules._replace(max_leaves=min(rules.max_leaves, MOST_LEAVES)) if unlimited else rules

    def _hold_outs(self, outline: TableSummary) -> list[FoldPlan]:
        """None if the table has too few rows, groups or times."""
        share, seed = self.settings.validation_fraction, self.settings.random_state
        n_trials = count_trials(self.settings, outline.n_rows, outline.survey.time is not None)
        try:
            return [self.sharded.hold_out(share, seed + trial) for trial in range(n_trials)]
        except BocageError:
            return []

    def _terms(self, trial: int | None) -> RunSettings:
        objective, first_scores = self.objective, self.objective.first_scores(trial)
        ensemble, classifies = objective.ensemble(first_scores, 0), self.data.target.classes is not None
        loss: Loss = (
            "brier" if classifies else "poisson" if objective.loss == state.POISSON else "squared_error"
        )
        weights, amounts, _ = objective.totals[trial][1]
        average = (weights if classifies else amounts) / (weights.sum() or 1.0)
        return RunSettings(self.plain, self.rules, trial, first_scores, loss, ensemble, average)

    def run(self, n_rounds: int, fold: Any = None, *, stops: bool = False) -> BoostingRun:
        if not self.objective.total_weight(fold):
            raise BocageError(NO_WEIGHT)
        booster = _ClusterBooster(self, self._terms(fold), n_rounds)
        run = BoostingRun(booster.terms.first_scores, fold)
        self.objective.first_losses[fold] = booster.report.first_loss
        if fold is not None:
            run.losses.append(booster.judge()[0])
        threads = ThreadBudget().stage("boosting" if fold is None else "validating", n_rounds)
        self._lead(run, n_rounds, booster.grow_round, None if fold is None else booster.judge, stops, threads)
        return run


class _ClusterBooster:
    """Hands out one at a time the rounds that the cluster grows several at a time."""

    def __init__(self, trainer: _ClusterTrainer, terms: RunSettings, n_rounds: int) -> None:
        self.trainer, self.terms, self.n_rounds = trainer, terms, n_rounds
        self.history, self.waiting = list[Round](), deque[tuple[list[Grown], Report]]()
        self.report = self._grow_more()

    def _grow_more(self) -> Report:
        trainer, latest = self.trainer, self.history[-1:]
        for _ in range(_MOST_LOSSES):
            news = RoundUpdate(self.terms, len(self.history), latest)
            try:
                report, grown = trainer.relay.lead(
                    grow_rounds,
                    Order(news, trainer.binnings, trainer.weighted, self.n_rounds, _SECONDS_A_TASK),
                )
            except MovedError:
                latest = self.history
                continue
            self.history += [each.trees for each in grown]
            self.waiting += [(each.grown, each.report) for each in grown]
            return report
        raise BocageError(
            "The workers keep losing their rows, or cannot reach each other. Check their memory and network."
        )

    def judge(self) -> tuple[float, NDArray]:
        held_out = self.report.held_out
        return float(held_out[0] / held_out[1]), held_out

    def grow_round(self, _: int) -> list[Grown]:
        if not self.waiting:
            self._grow_more()
        grown, self.report = self.waiting.popleft()
        return grown


def fit_boosting(
    workers: Workers,
    partitions: Partitions,
    outline: TableSummary,
    parameters: Mapping[str, Any],
    validate: bool,
) -> Model:
    settings = BoostingSettings.for_data(outline.data, parameters)
    trainer = _ClusterTrainer(
        workers, partitions, outline, settings, bool(settings.early_stopping) or validate
    )
    if settings.early_stopping and not settings.automatic and not trainer.trials:
        raise BocageError(
            f"There are too few rows, groups or times to hold out a share of {settings.validation_fraction}."
        )
    model, trials = complete(trainer, trainer.trials)
    record: dict[str, Any] = {}
    if trials:
        record["held_out_losses"] = trainer.objective.users_losses(trials[0].losses)
        _, weight, n_rows, own, base, right = np.sum(
            [trial.held_out_scores for trial in trials], axis=0
        ).tolist()
        if base > 0 and math.isfinite(own):
            accuracy = None if model.target.classes is None else right / weight
            record["held_out"] = {"skill": 1 - own / base, "accuracy": accuracy, "n_rows": int(n_rows)}
    record["cluster"] = {"binned_columns": outline.binned_columns, "leaf_bound": None}
    return replace(model, fingerprint=trainer.sharded.fingerprint).with_facts(**record)
