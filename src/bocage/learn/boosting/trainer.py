"""Running rounds of boosting on one table, which is binned once however many times it is learnt."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Kind
from bocage.engine.boosting.binning import Binning, bin_table, write_bins
from bocage.engine.boosting.booster import Booster, Grown, ThreadPlan
from bocage.engine.boosting.bundles import lay_out
from bocage.engine.boosting.state import BoostingLimits, TargetArrays
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.boosting.objective import Objective, Targets, objective_for
from bocage.learn.boosting.settings import BoostingSettings, interaction_limits
from bocage.learn.class_weights import weigh_classes
from bocage.learn.folds import Fold, hold_out_rows
from bocage.learn.settings import row_count
from bocage.learn.tree.grower import NO_WEIGHT, directions, exponent_of
from bocage.task.selection import task_for
from bocage.task.sums import ScoreSums

#: A leaf needs this much curvature, as a share of a typical row's weight.
_LEAST_HESSIAN = 1e-3
#: Where a rare class or count has almost no curvature, Newton's step overshoots without bound.
_MOST_LOG_STEP = 10.0
#: A few held-out rows choose the rounds badly, so a small table is tried again until this many have voted.
_ENOUGH_HELD_OUT = 1_000
_MOST_TRIALS = 5


@dataclass
class BoostingRun:
    """The rounds that were kept, and what held-out rows made of them."""

    first_scores: NDArray[np.float64]
    #: What the first scores lose on the training rows, in all.
    first_loss: float
    rounds: list[list[Grown]] = field(default_factory=list)
    #: On held-out rows: before the first round, and after each that was tried.
    losses: list[float] = field(default_factory=list)
    #: What the trainer keeps of the held-out rows at the last round kept, for `Trainer.score`.
    held_out: Any = None

    def grow(
        self,
        settings: BoostingSettings,
        n_rounds: int,
        grow_round: Callable[[int], list[Grown]],
        validate: Callable[[], tuple[float, Any]] | None,
        threads: ThreadBudget,
    ) -> None:
        """`validate` gives the held-out loss as it stands, and what to keep as `held_out`."""
        stops, n_kept, least = validate is not None and settings.early_stopping, 0, math.inf
        for number in range(n_rounds):
            self.rounds.append(grow_round(number))
            threads.advance(1)
            if validate is None:
                continue
            loss, held_out = validate()
            self.losses.append(loss)
            if not stops or loss < least - settings.tol * self.losses[0]:
                n_kept, least, self.held_out = number + 1, loss, held_out
            elif number + 1 - n_kept >= settings.n_iter_no_change:
                break
        threads.advance(n_rounds - len(self.rounds))
        if stops:
            del self.rounds[n_kept:]


class Trainer(Protocol):
    """Boosting on one table, wherever its rows are. A *trial* is a run that holds some of them out."""

    #: Read for its schema, target and roles only.
    data: Dataset
    settings: BoostingSettings
    objective: Objective
    binnings: list[Binning]
    class_factors: NDArray[np.float64] | None
    #: The user's own rows to hold out. The one trial then learns from the whole table.
    validation: Dataset | None = None

    @property
    def n_trials(self) -> int:
        """Zero if no rows are held out."""

    def run(self, n_rounds: int, trial: int | None = None) -> BoostingRun:
        """Learn from every row, or from a trial's."""

    def score(self, trials: list[BoostingRun]) -> ScoreSums:
        """Of the rows that the trials held out."""


def count_trials(settings: BoostingSettings, n_rows: int, timed: bool) -> int:
    wanted = math.ceil(_ENOUGH_HELD_OUT / max(n_rows * settings.validation_fraction, 1))
    return min(wanted, _MOST_TRIALS) if settings.automatic and not timed else 1


def limits_for(trainer: Trainer, n_rows: int, typical: float) -> BoostingLimits:
    """`typical` is the objective's typical weight."""
    data, settings, objective = trainer.data, trainer.settings, trainer.objective
    direction = directions(settings.monotonic_cst, data)
    min_rows = min(row_count(settings.min_samples_leaf, n_rows), n_rows)
    max_depth = min(int(settings.max_depth or n_rows), n_rows)
    max_leaves = min(int(settings.max_leaves or n_rows), n_rows // min_rows, 2 ** min(max_depth, 40))
    if isinstance(settings.l2_regularization, str):
        l2 = typical * settings.automatic
    else:
        l2 = objective.engines_l2(float(settings.l2_regularization))
    return BoostingLimits(
        max_leaves=max_leaves,
        max_depth=max_depth,
        min_rows=min_rows,
        min_hessian=_LEAST_HESSIAN * typical,
        l2=min(l2, 1e100),
        max_step=math.inf if objective.link == "identity" else _MOST_LOG_STEP,
        learning_rate=settings.rate,
        max_columns=settings.columns_per_node(len(direction)),
        row_share=float(settings.subsample),
        seed=settings.random_state,
        count_bits=n_rows.bit_length(),
        constrained=bool(direction.any()),
        direction=direction,
        random_cuts=False,
        single_levels=False,
        **interaction_limits(settings.interaction_cst, list(data.schema.names))._asdict(),
    )


class LocalTrainer(Trainer):
    """On rows in memory. Those of `validation` follow the table's, and have no say in its bins."""

    def __init__(
        self, data: Dataset, settings: BoostingSettings, validate: bool, validation: Dataset | None = None
    ) -> None:
        self.data, self.settings, self.validation = data, settings, validation
        self.holds_out = bool(settings.early_stopping) or validate
        self.class_factors, weight = weigh_classes(data, settings.class_weight)
        exponent = 0 if weight is None else exponent_of(weight)
        self.objective = objective = objective_for(data, settings, exponent)
        y = np.ldexp(data.y, -objective.target_exponent)
        self.targets = Targets(y, None if weight is None else np.ldexp(weight, -exponent))
        counts = y if weight is None else y * self.targets.weight
        totals = self.targets.total_weight, float(counts.sum()), int(np.count_nonzero(counts))
        self.limits = limits_for(self, data.n_rows, objective.typical_weight(data.n_rows, *totals))
        columns = data.schema.columns
        by_level = np.array([column.kind == Kind.CATEGORY for column in columns])
        in_seconds = np.array([column.kind.in_seconds for column in columns])
        self.binnings, bins = bin_table(
            data.matrix, by_level, in_seconds, int(settings.max_bins), data.threads
        )
        self.given_fold: Fold | None = None
        if validation is not None:
            bins = np.hstack([bins, self._hold_out(validation)])
        self.thread_plan = ThreadPlan.of(bins.shape[1], len(columns), objective.n_scores, data.threads)
        self.table = lay_out(self.binnings, bins, self.thread_plan.group_multiple, data.threads)

    def _hold_out(self, validation: Dataset) -> NDArray[np.uint8]:
        """Add its targets to the table's, and return its bins."""
        objective, own, weight = self.objective, self.targets, validation.weights
        objective.check_target(replace(validation, y=np.append(self.data.y, validation.y)))
        if self.class_factors is not None:
            weight = weight * self.class_factors[validation.y.astype(np.intp)]
        if not weight.any():
            raise BocageError("No validation row has a weight above zero.")
        y = np.append(own.y, np.ldexp(validation.y, -objective.target_exponent))
        weights = np.append(self.data.weights if own.weight is None else own.weight, weight / weight.max())
        self.targets = Targets(y, None if own.weight is None and validation.weight is None else weights)
        self.given_fold = Fold(*np.split(np.arange(len(y), dtype=np.uint32), [self.data.n_rows]))
        bins = np.empty((len(self.binnings), validation.n_rows), np.uint8)
        for column, binning in enumerate(self.binnings):
            write_bins(validation.matrix, column, binning, bins[column])
        return bins

    @cached_property
    def folds(self) -> list[Fold]:
        """One for each trial."""
        if self.given_fold is not None:
            return [self.given_fold]
        data, settings = self.data, self.settings
        n_trials = count_trials(settings, data.n_rows, data.time is not None) if self.holds_out else 0
        try:
            folds = [
                hold_out_rows(data, settings.validation_fraction, settings.random_state + trial)
                for trial in range(n_trials)
            ]
            if not self.all_weigh(folds):
                raise BocageError("Too few rows have a weight above zero to hold some out.")
        except BocageError:
            if settings.early_stopping and not settings.automatic:
                raise
            return []
        return folds

    @property
    def n_trials(self) -> int:
        return len(self.folds)

    def all_weigh(self, folds: list[Fold]) -> bool:
        return all(self.targets.take(rows).total_weight for fold in folds for rows in fold)

    def start(self, fold: Fold | None) -> tuple[BoostingRun, TargetArrays]:
        """A run with no round yet, on a fold's training rows or on all; and the arrays that it grows on."""
        objective, n_rows, held_out = self.objective, self.table.n_rows, None
        train = self.targets if fold is None else self.targets.take(fold.train)
        if not train.total_weight:
            raise BocageError(NO_WEIGHT)
        first = objective.first_scores(train)
        run = BoostingRun(first, objective.mean_loss(first[:, None], train) * train.total_weight)
        if fold is not None:
            held_out = np.ones(n_rows, bool)
            held_out[fold.train] = False
        return run, objective.arrays(self.targets, np.repeat(first, n_rows), held_out)

    def run(self, n_rounds: int, trial: int | None = None) -> BoostingRun:
        objective, fold = self.objective, None if trial is None else self.folds[trial]
        (run, arrays), validate = self.start(fold), None
        if fold is not None:
            test = self.targets.take(fold.test)
            run.losses.append(objective.mean_loss(run.first_scores[:, None], test))

            def validate() -> tuple[float, NDArray]:
                tested = arrays.scores.reshape(objective.n_scores, -1).take(fold.test, axis=1)
                return objective.mean_loss(tested, test), tested

        threads = self.data.threads.stage("boosting" if fold is None else "validating", n_rounds)
        booster = Booster(self.table, arrays, self.limits, self.thread_plan, threads)
        booster.run(lambda: run.grow(self.settings, n_rounds, booster.grow_round, validate, threads))
        return run

    def outcomes(self, rows: NDArray) -> Dataset:
        """Some held-out rows, without their features."""
        if self.validation is None:
            return self.data.without_features().take(rows)
        return self.validation.without_features().take(rows - self.data.n_rows)

    def score(self, trials: list[BoostingRun]) -> ScoreSums:
        rows = np.concatenate([fold.test for fold in self.folds])
        return self.score_rows(rows, np.concatenate([trial.held_out for trial in trials], axis=1))

    def score_rows(self, rows: NDArray, scores: NDArray[np.float64]) -> ScoreSums:
        """`scores` are the engine's, with a column for each of the held-out `rows`."""
        task, objective = task_for(self.data.target, vars(self.settings), self.data.roles), self.objective
        estimates = objective.ensemble(scores[:, 0], 0).apply_link(objective.users_scores(scores.T))
        with np.errstate(over="ignore", invalid="ignore"):
            sums = task.score_sums(estimates, self.outcomes(rows), class_weights=self.class_factors)
        return replace(sums, n_rows=len(np.unique(rows)))
