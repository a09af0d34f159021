"""Running rounds of boosting on one table, which is binned once however many times it is learnt."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Kind
from bocage.engine.boosting.binning import Binning, bin_table
from bocage.engine.boosting.booster import Booster, Grown, ThreadPlan
from bocage.engine.boosting.bundles import lay_out
from bocage.engine.boosting.state import BoostingLimits
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.boosting.objective import Objective, Targets, objective_for
from bocage.learn.boosting.settings import BoostingSettings
from bocage.learn.class_weights import weigh_classes
from bocage.learn.folds import Fold, hold_out_rows
from bocage.learn.settings import row_count
from bocage.learn.tree.grower import NO_WEIGHT, directions, exponent_of
from bocage.model.model import Model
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
    n_trials: int
    class_factors: NDArray[np.float64] | None

    def run(self, n_rounds: int, trial: int | None = None) -> BoostingRun:
        """Learn from every row, or from a trial's."""

    def score(self, model: Model, trials: list[BoostingRun]) -> ScoreSums:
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
    max_leaves = min(int(settings.max_leaf_nodes or n_rows), n_rows // min_rows, 2 ** min(max_depth, 40))
    if isinstance(settings.l2_regularization, str):
        l2 = typical * settings.automatic
    else:
        with np.errstate(over="ignore"):
            l2 = float(np.ldexp(float(settings.l2_regularization), -objective.hessian_exponent))
    return BoostingLimits(
        max_leaves=max_leaves,
        max_depth=max_depth,
        min_rows=min_rows,
        min_hessian=_LEAST_HESSIAN * typical,
        l2=min(l2, 1e100),
        max_step=math.inf if objective.link == "identity" else _MOST_LOG_STEP,
        learning_rate=float(settings.learning_rate),
        max_columns=settings.columns_per_node(len(direction)),
        row_share=float(settings.subsample),
        seed=settings.random_state,
        count_bits=n_rows.bit_length(),
        constrained=bool(direction.any()),
        direction=direction,
    )


class LocalTrainer(Trainer):
    """On rows in memory."""

    def __init__(self, data: Dataset, settings: BoostingSettings, validate: bool) -> None:
        self.data, self.settings = data, settings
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
        self.thread_plan = ThreadPlan.of(data.n_rows, len(columns), objective.n_scores, data.threads)
        self.table = lay_out(self.binnings, bins, self.thread_plan.group_multiple, data.threads)
        self.folds = self._choose_folds() if settings.early_stopping or validate else []
        self.n_trials = len(self.folds)

    def _choose_folds(self) -> list[Fold]:
        data, settings = self.data, self.settings
        try:
            folds = [
                hold_out_rows(data, settings.validation_fraction, settings.random_state + trial)
                for trial in range(count_trials(settings, data.n_rows, data.time is not None))
            ]
            if not all(self.targets.take(rows).total_weight for fold in folds for rows in fold):
                raise BocageError("Too few rows have a weight above zero to hold some out.")
        except BocageError:
            if settings.early_stopping and not settings.automatic:
                raise
            return []
        return folds

    def run(self, n_rounds: int, trial: int | None = None) -> BoostingRun:
        objective, n_rows = self.objective, self.data.n_rows
        fold = None if trial is None else self.folds[trial]
        train = self.targets if fold is None else self.targets.take(fold.train)
        if not train.total_weight:
            raise BocageError(NO_WEIGHT)
        first = objective.first_scores(train)
        run = BoostingRun(first, objective.mean_loss(first[:, None], train) * train.total_weight)
        scores, held_out, validate = np.repeat(first, n_rows), None, None
        if fold is not None:
            held_out, test = np.ones(n_rows, bool), self.targets.take(fold.test)
            held_out[fold.train] = False
            run.losses.append(objective.mean_loss(first[:, None], test))

            def validate() -> tuple[float, NDArray]:
                tested = scores.reshape(objective.n_scores, -1).take(fold.test, axis=1)
                return objective.mean_loss(tested, test), tested

        arrays = objective.arrays(self.targets, scores, held_out)
        threads = self.data.threads.stage("boosting" if fold is None else "validating", n_rounds)
        booster = Booster(self.table, arrays, self.limits, self.thread_plan, threads)
        booster.run(lambda: run.grow(self.settings, n_rounds, booster.grow_round, validate, threads))
        return run

    def score(self, model: Model, trials: list[BoostingRun]) -> ScoreSums:
        assert model.ensemble is not None
        rows = np.concatenate([fold.test for fold in self.folds])
        scores = np.concatenate([trial.held_out.T for trial in trials])
        estimates = model.ensemble.apply_link(self.objective.users_scores(scores))
        with np.errstate(over="ignore", invalid="ignore"):
            sums = model.task.score_sums(
                estimates, self.data.without_features().take(rows), class_weights=self.class_factors
            )
        return replace(sums, n_rows=len(np.unique(rows)))
