"""Running rounds of boosting on one table, which is binned once however many times it is learnt."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Kind
from bocage.engine.boosting import state
from bocage.engine.boosting.binning import bin_table
from bocage.engine.boosting.booster import Booster, Grown, ThreadPlan
from bocage.engine.boosting.bundles import lay_out
from bocage.engine.boosting.state import BoostingLimits, TargetArrays
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.boosting.objective import Objective, Rows
from bocage.learn.boosting.settings import BoostingSettings
from bocage.learn.folds import Fold
from bocage.learn.tree.grower import NO_WEIGHT, directions

#: A leaf needs this much curvature, as a share of a typical row's weight.
_LEAST_HESSIAN = 1e-3
#: Where a rare class or count has almost no curvature, Newton's step overshoots without bound.
_MOST_LOG_STEP = 10.0


@dataclass
class BoostingRun:
    """The rounds that were kept, and what held-out rows made of them."""

    first_scores: NDArray[np.float64]
    train: Rows
    rounds: list[list[Grown]] = field(default_factory=list)
    #: Before the first round, and after each that was tried.
    losses: list[float] = field(default_factory=list)
    held_out_scores: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))


def new_outcome(objective: Objective, scores: NDArray[np.float64], held_out: NDArray | None) -> TargetArrays:
    n_rows = len(objective.y)
    return TargetArrays(
        loss=objective.loss,
        quantile=objective.quantile,
        n_scores=objective.n_scores,
        y=objective.y,
        weight=np.empty(0) if objective.weight is None else objective.weight,
        weighted=objective.weight is not None,
        held_out=np.empty(0, bool) if held_out is None else held_out,
        holds_out=held_out is not None,
        scores=scores,
        gradients=np.empty(2 * objective.n_scores * n_rows, np.float32),
        block_sums=np.empty(3 * objective.n_scores * -(-n_rows // state.BLOCK)),
    )


class BoostingTrainer:
    def __init__(self, data: Dataset, settings: BoostingSettings) -> None:
        self.data, self.settings = data, settings
        self.objective = Objective(data, settings)
        columns = data.schema.columns
        self.rules = self._rules(data.n_rows)
        by_level = np.array([column.kind == Kind.CATEGORY for column in columns])
        in_seconds = np.array([column.kind.in_seconds for column in columns])
        self.binnings, bins = bin_table(
            data.matrix, by_level, in_seconds, int(settings.max_bins), data.threads
        )
        self.thread_plan = ThreadPlan.of(data.n_rows, len(columns), self.objective.n_scores, data.threads)
        self.table = lay_out(self.binnings, bins, self.thread_plan.group_multiple, data.threads)

    def _rules(self, n_rows: int) -> BoostingLimits:
        settings, objective = self.settings, self.objective
        direction = directions(settings.monotonic_cst, self.data)
        min_rows = min(int(settings.min_samples_leaf), n_rows)
        max_depth = min(int(settings.max_depth or n_rows), n_rows)
        max_leaves = min(int(settings.max_leaf_nodes or n_rows), n_rows // min_rows, 2 ** min(max_depth, 40))
        typical, linear = objective.typical_weight(), objective.link == "identity"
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
            max_step=math.inf if linear else _MOST_LOG_STEP,
            learning_rate=float(settings.learning_rate),
            max_columns=settings.columns_per_node(len(direction)),
            row_share=float(settings.subsample),
            seed=settings.random_state,
            count_bits=n_rows.bit_length(),
            constrained=bool(direction.any()),
            direction=direction,
        )

    def run(self, n_rounds: int, fold: Fold | None = None, *, stops: bool = False) -> BoostingRun:
        """Learn from every row, or from a fold's. With `stops`, keep the rounds that suit its test rows."""
        objective = self.objective
        train = slice(None) if fold is None else fold.train
        if not objective.total_weight(train):
            raise BocageError(NO_WEIGHT)
        run = BoostingRun(objective.first_scores(train), train)
        held_out = None
        if fold is not None:
            held_out = np.ones(self.data.n_rows, bool)
            held_out[fold.train] = False
        outcome = new_outcome(objective, np.repeat(run.first_scores, self.data.n_rows), held_out)
        scores = outcome.scores.reshape(objective.n_scores, -1)
        threads = self.data.threads.stage("boosting" if fold is None else "validating", n_rounds)
        booster = Booster(self.table, outcome, self.rules, self.thread_plan, threads)

        def judge(test: NDArray) -> tuple[float, NDArray]:
            held_out_scores = scores.take(test, axis=1)
            return objective.mean_loss(held_out_scores, test), held_out_scores

        if fold is not None:
            run.losses.append(objective.mean_loss(run.first_scores[:, None], fold.test))
        judging = None if fold is None else lambda: judge(fold.test)
        booster.run(lambda: self._lead(run, n_rounds, booster.grow_round, judging, stops, threads))
        return run

    def _lead(
        self,
        run: BoostingRun,
        n_rounds: int,
        grow_round: Callable[[int], list[Grown]],
        judge: Callable[[], tuple[float, Any]] | None,
        stops: bool,
        threads: ThreadBudget,
    ) -> None:
        """`judge` gives the held-out loss as it stands, and what the run should keep of its best round."""
        settings, n_kept, least = self.settings, 0, math.inf
        for number in range(n_rounds):
            run.rounds.append(grow_round(number))
            threads.advance(1)
            if judge is None:
                continue
            loss, held_out_scores = judge()
            run.losses.append(loss)
            if not stops or loss < least - settings.tol * run.losses[0]:
                n_kept, least, run.held_out_scores = number + 1, loss, held_out_scores
            elif number + 1 - n_kept >= settings.n_iter_no_change:
                break
        threads.advance(n_rounds - len(run.rounds))
        if stops:
            del run.rounds[n_kept:]
