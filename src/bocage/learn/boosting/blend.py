"""The default model: the weighted mean of a few boosted models, from stumps to large trees.

Folds choose each candidate's rounds, and then the candidates' shares. A mean of sums of trees is itself a sum
of trees, so the result is an ordinary model, in which the members' rounds take turns.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.booster import Grown, Stepper
from bocage.engine.boosting.state import BoostingLimits
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.boosting.trainer import BoostingRun, LocalTrainer
from bocage.learn.folds import Fold, make_folds
from bocage.model.record import BlendRecord
from bocage.task.sums import ScoreSums


class BlendCandidate(NamedTuple):
    """One way to boost. The fields are as in `BoostingLimits`."""

    max_leaves: int
    learning_rate: float
    min_rows: int
    column_share: float
    row_share: float = 1.0
    random_cuts: bool = False
    single_levels: bool = False


#: Each wins on some kind of table, and they differ enough for their errors to cancel. Random cuts make smooth
#: effects. The costliest come first, so that threads finish together.
CANDIDATES = (
    BlendCandidate(40, 0.13, 2, 0.5, random_cuts=True),
    BlendCandidate(31, 0.1, 3, 0.3, row_share=0.7, single_levels=True),
    BlendCandidate(8, 0.15, 3, 0.5, random_cuts=True, single_levels=True),
    BlendCandidate(5, 0.15, 10, 0.4),
    BlendCandidate(2, 0.3, 5, 0.5, random_cuts=True),
)
#: Past any of these the search costs more than it brings, and one model of large trees is fitted.
_MOST_ROWS, _MOST_COLUMNS, _MOST_CELLS = 30_000, 500, 2_000_000
#: A row's gradients and scores cost about as much as this many columns.
_FEWEST_CELLS_A_ROW = 8
_FOLDS = 4
#: Further folds are left out once this many rows are held out.
_ENOUGH_HELD_OUT = 2_000
#: The numbers of rounds after which the held-out rows are scored.
_STEP = 10
_CHECKPOINTS = (0, 1, 3, 6, *range(_STEP, 401, _STEP))
#: A checkpoint is better than another if it lowers the loss by this share.
_TOLERANCE = 1e-3
#: The shares are multiples of one over this.
_PICKS = 4
#: A leaf's step is shrunk as if it had this many more rows that ask for none.
_L2_ROWS = 3.5
_LEAST_DRAWN = 3
_CURVE_POINTS = 21


class BlendMember(NamedTuple):
    """A candidate that was chosen."""

    candidate: int
    checkpoint: int
    share: float


def affords_blend(n_rows: int, n_columns: int, n_scores: int) -> bool:
    n_cells = n_rows * max(n_columns, _FEWEST_CELLS_A_ROW) * n_scores
    return n_rows <= _MOST_ROWS and n_columns <= _MOST_COLUMNS and n_cells <= _MOST_CELLS


def blending_folds(trainer: LocalTrainer) -> list[Fold]:
    """Empty where the table is too large for a blend, or too small to hold rows out."""
    data, n_rows = trainer.data, trainer.table.n_rows
    if not affords_blend(n_rows, trainer.table.n_columns, trainer.objective.n_scores):
        return []
    if trainer.validation is not None:
        return trainer.folds
    try:
        folds = make_folds(data, _FOLDS, trainer.settings.random_state).folds
    except BocageError:
        return []
    # With a time, only the last fold learns from about as many rows as the model will.
    count = 1 if data.time is not None else math.ceil(_ENOUGH_HELD_OUT * _FOLDS / n_rows)
    return folds[-count:] if trainer.all_weigh(folds) else []


class Blend:
    """Tries every candidate on creation."""

    def __init__(self, trainer: LocalTrainer, folds: list[Fold]) -> None:
        self.trainer, self.folds, self.objective = trainer, folds, trainer.objective
        self.rows = np.concatenate([fold.test for fold in folds])
        self.targets = trainer.targets.take(self.rows)
        threads = trainer.data.threads.stage("validating", len(CANDIDATES))
        trials = threads.map(lambda candidate: self._try(candidate, threads), range(len(CANDIDATES)))
        #: Per candidate and checkpoint: the held-out rows' scores, and their losses.
        self.scores, self.losses = zip(*trials, strict=True)
        self.members = self._choose(np.ones(len(self.rows), bool))

    def _limits(self, candidate: int, run: int) -> BoostingLimits:
        """Each run draws its own rows, columns and cuts."""
        usual, n_columns = self.trainer.limits, self.trainer.table.n_columns
        own = CANDIDATES[candidate]._asdict()
        n_drawn = max(math.ceil(own.pop("column_share") * n_columns), min(n_columns, _LEAST_DRAWN))
        seed = (usual.seed * 1_000_003 + run * len(CANDIDATES) + candidate) % 2**63
        l2 = usual.l2 * _L2_ROWS * self.objective.row_curvature
        return usual._replace(**own, max_columns=n_drawn, l2=l2, seed=seed)

    def _try(self, candidate: int, threads: ThreadBudget) -> tuple[list[NDArray], NDArray]:
        """The folds advance together, until their pooled loss has stopped falling."""
        trainer, n_scores = self.trainer, self.objective.n_scores
        steppers = [
            Stepper(trainer.table, trainer.start(fold)[1], self._limits(candidate, run), _STEP)
            for run, fold in enumerate(self.folds, 1)
        ]
        scores, losses, means = [], [], []
        for checkpoint, n_rounds in enumerate(_CHECKPOINTS):
            tested = []
            for stepper, fold in zip(steppers, self.folds, strict=True):
                stepper.advance(n_rounds - stepper.n_rounds)
                tested.append(stepper.arrays.outcome.scores.reshape(n_scores, -1).take(fold.test, axis=1))
                threads.advance(0)
            scores.append(np.concatenate(tested, axis=1))
            losses.append(self.objective.losses(scores[-1], self.targets.y))
            means.append(np.average(losses[-1], weights=self.targets.weight))
            best = _CHECKPOINTS[_best_checkpoint(means)] if checkpoint else 0
            if n_rounds >= best + 2 * _STEP + best // 8:
                break
        threads.advance(1)
        return scores, np.array(losses)

    def _choose(self, judges: NDArray[np.bool_]) -> list[BlendMember]:
        """By some of the held-out rows. Each pick is the candidate that most helps the mean so far."""
        targets = self.targets.take(judges)
        checkpoints = [
            _best_checkpoint(np.average(losses[:, judges], axis=1, weights=targets.weight).tolist())
            for losses in self.losses
        ]
        offers = [scores[at][:, judges] for scores, at in zip(self.scores, checkpoints, strict=True)]
        total, picks = np.zeros_like(offers[0]), np.zeros(len(offers))
        for count in range(1, _PICKS + 1):
            losses = [self.objective.mean_loss((total + offer) / count, targets) for offer in offers]
            pick = int(np.argmin(losses))
            total += offers[pick]
            picks[pick] += 1
        return [BlendMember(at, checkpoints[at], picks[at] / _PICKS) for at in np.flatnonzero(picks).tolist()]

    def _held_out(self, members: list[BlendMember], progress: float = 1.0) -> NDArray[np.float64]:
        """The held-out scores once each member has had a share of its rounds."""
        total = np.zeros_like(self.scores[0][0])
        for candidate, checkpoint, share in members:
            place = np.interp(progress * _CHECKPOINTS[checkpoint], _CHECKPOINTS, range(len(_CHECKPOINTS)))
            before, after = (self.scores[candidate][nearest(place)] for nearest in (math.floor, math.ceil))
            total += share * (before + place % 1 * (after - before))
        return total

    def score(self) -> ScoreSums:
        """Each part of the held-out rows is scored by the rounds and the shares that the others choose."""
        parts, scores = self._parts(), self._held_out(self.members)
        weight = np.ones(len(parts)) if self.targets.weight is None else self.targets.weight
        for part in np.unique(parts):
            own = parts == part
            if not weight[~own].any():
                return ScoreSums()
            scores[:, own] = self._held_out(self._choose(~own))[:, own]
        return self.trainer.score_rows(self.rows, scores)

    def _parts(self) -> NDArray[np.intp]:
        """Per held-out row: its fold or, where there is only one, a part of it that keeps groups whole."""
        if len(self.folds) > 1:
            return np.repeat(np.arange(len(self.folds)), [len(fold.test) for fold in self.folds])
        groups = self.trainer.outcomes(self.rows).groups
        return np.unique(self.rows if groups is None else groups, return_inverse=True)[1] % _FOLDS

    def run(self) -> BoostingRun:
        """The members, fitted on every training row. Their losses are interpolated between a few stages."""
        trainer = self.trainer
        threads = trainer.data.threads.stage("boosting", sum(map(self._count_rounds, self.members)))
        fitted = threads.map(lambda member: self._fit(member, threads), self.members)
        progress = np.concatenate([(np.arange(len(rounds)) + 0.5) / len(rounds) for rounds in fitted])
        rounds = [trees for rounds in fitted for trees in rounds]
        stages = np.linspace(0, 1, _CURVE_POINTS)
        losses = [self.objective.mean_loss(self._held_out(self.members, at), self.targets) for at in stages]
        return replace(
            trainer.start(trainer.given_fold)[0],
            rounds=[rounds[at] for at in np.argsort(progress, kind="stable")],
            losses=np.interp(np.linspace(0, 1, len(rounds) + 1), stages, losses).tolist(),
        )

    def records(self) -> list[BlendRecord]:
        found = [(member, CANDIDATES[member.candidate]) for member in self.members]
        return [
            BlendRecord(
                share=float(member.share),
                n_rounds=self._count_rounds(member),
                max_leaf_nodes=candidate.max_leaves,
                learning_rate=candidate.learning_rate,
                random_cuts=candidate.random_cuts,
                single_levels=candidate.single_levels,
            )
            for member, candidate in found
        ]

    def _count_rounds(self, member: BlendMember) -> int:
        """More rows bear more rounds, roughly in proportion."""
        n_learnt = np.mean([len(fold.train) for fold in self.folds])
        return round(_CHECKPOINTS[member.checkpoint] * min(self.trainer.data.n_rows / n_learnt, 1.5))

    def _fit(self, member: BlendMember, threads: ThreadBudget) -> list[list[Grown]]:
        trainer, n_rounds, rounds = self.trainer, self._count_rounds(member), list[list[Grown]]()
        # Beside the user's own validation rows, this repeats the very run that they chose.
        limits = self._limits(member.candidate, 0 if trainer.given_fold is None else 1)
        stepper = Stepper(trainer.table, trainer.start(trainer.given_fold)[1], limits, _STEP)
        while count := min(n_rounds - len(rounds), _STEP):
            rounds += stepper.grow(count, member.share)
            threads.advance(count)
        return rounds


def _best_checkpoint(losses: list[float]) -> int:
    """Never the first, which has no tree."""
    best = 1
    for checkpoint in range(2, len(losses)):
        if losses[checkpoint] < losses[best] * (1 - _TOLERANCE):
            best = checkpoint
    return best
