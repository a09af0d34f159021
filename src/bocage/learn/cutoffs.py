"""Choosing a cutoff that meets a recall, a precision or a share on rows that the model has not seen.

An ensemble's chances vary smoothly, and mean the same in each fold, so its cutoff is read off their pooled
predictions. A tree has a few *levels* of chance, and each fold's tree has others: a cutoff that suits the
folds may fall on the wrong side of one large leaf. So a tree is compared with its folds by the share of rows
that it acts on. Each of its levels is credited with what the folds catch when they act on that same share, or
with what it catches in training if that is less.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.errors import BocageError, Setting, warn
from bocage.task.decision import Decision
from bocage.task.gains import Gains

#: A few rows reach any precision by luck.
_FEWEST_ACTED = 30
_NEARLY_ALL = 0.95
_FOLDS = 5
_ROUNDING = 1e-9


class _Levels(NamedTuple):
    """What acting from each level of chance upward is expected to give. The highest comes first."""

    chance: NDArray[np.float64]
    rows: NDArray[np.float64]
    share: NDArray[np.float64]
    recall: NDArray[np.float64]
    precision: NDArray[np.float64]


class CutoffChooser:
    """Meets a decision's target on the `chances` that some rows were given without being seen.

    `fold` says which model predicted each row. `own` is how a model of few levels ranks its training rows.
    """

    def __init__(
        self, decision: Decision, data: Dataset, chances: NDArray, fold: NDArray | None, own: Gains | None
    ) -> None:
        assert decision.target is not None
        self.decision, self.target, self.data, self.own = decision, decision.target, data, own
        self.chances, self.chance = chances, chances[:, decision.output]
        fold = fold if fold is not None and fold.min() < fold.max() else _dealt(data)
        self.parts = [np.flatnonzero(fold == number) for number in np.unique(fold)]
        self.gains = [self._gains(rows) for rows in self.parts]

    def _gains(self, rows: NDArray) -> Gains:
        return Gains.of(self.chance[rows], self.data.take(rows), self.decision.output)

    def _levels(self, folds: Sequence[int]) -> _Levels:
        if (own := self.own) is None:
            pooled = self._gains(np.concatenate([self.parts[at] for at in folds]))
            return _Levels(pooled.chance, pooled.rows, pooled.share, pooled.recall, pooled.precision)
        gains = [self.gains[at] for at in folds]
        caught = np.sum([one.caught_by(own.share) for one in gains], axis=0)
        recall = np.minimum(caught / (caught[-1] or 1.0), own.recall)
        precision = np.minimum(caught / (own.share * sum(one.acted[-1] for one in gains)), own.precision)
        return _Levels(own.chance, own.rows, own.share, recall, precision)

    def _meeting(self, levels: _Levels) -> int | None:
        """The level that meets the target: on the fewest rows for a recall, and otherwise on the most."""
        if self.decision.goal == "recall":
            met = np.flatnonzero(levels.recall >= self.target - _ROUNDING)
            # No sample can show that the rows below some level hold none of the class.
            return int(met[0]) if len(met) and self.target < 1 else len(levels.chance) - 1
        if self.decision.goal == "share":
            met = np.flatnonzero(levels.share <= self.target + _ROUNDING)
        else:
            met = np.flatnonzero(_trusted_precision(levels) >= self.target - _ROUNDING)
        return int(met[-1]) if len(met) else None

    def chosen(self) -> Decision:
        """The decision with its cutoff. An error if none meets the target."""
        if self.decision.goal != "share" and not any(gains.caught[-1] for gains in self.gains):
            raise BocageError(
                Setting(self.decision.goal), " needs rows of the class to act on, and these hold none."
            )
        levels = self._levels(range(len(self.parts)))
        if (level := self._meeting(levels)) is None:
            raise self._out_of_reach(levels)
        self._warn_if_coarse(levels, level)
        is_last = level == len(levels.chance) - 1
        cutoff = 0.0 if is_last else _shortest_between(levels.chance[level + 1], levels.chance[level])
        return replace(self.decision, cutoff=cutoff)

    def _out_of_reach(self, levels: _Levels) -> BocageError:
        if self.decision.goal == "share":
            return BocageError(
                f"No cutoff acts on as few as {self.target:.1%} of the rows: {levels.share[0]:.1%} of them "
                "tie for the highest probability. Raise ",
                Setting("share"),
                ", or use a model with more leaves.",
            )
        precision = _trusted_precision(levels)
        best = int(precision.argmax())
        return BocageError(
            f"No cutoff reaches a precision of {self.target:.1%} on unseen rows. The best is "
            f"{precision[best]:.1%}, by acting on {levels.share[best]:.1%} of them. Lower ",
            Setting("precision"),
            ", or use a stronger model.",
        )

    def _warn_if_coarse(self, levels: _Levels, level: int) -> None:
        goal, share, is_last = self.decision.goal, levels.share[level], level == len(levels.chance) - 1
        if goal == "recall" and share >= _NEARLY_ALL:
            nearest = f" The next cutoff up reaches {levels.recall[level - 1]:.1%}." if level else ""
            rows = "every row" if is_last else f"{share:.1%} of the rows"
            warn(
                f"Only acting on {rows} reaches a recall of {self.target:.1%}.{nearest} A model with more "
                "distinct probabilities, such as a larger tree, a scorecard or boosting, has finer steps."
            )
        error = np.sqrt(self.target * (1 - self.target) / levels.rows[-1])
        if goal == "share" and not is_last and share < self.target - 2 * error:
            warn(
                f"No cutoff acts on {self.target:.1%} of the rows, since many share one probability. This "
                f"one acts on {share:.1%}, and the next one down on {levels.share[level + 1]:.1%}."
            )

    def fair_answers(self) -> NDArray[np.intp]:
        """Each fold's rows, answered at the level that the other folds choose."""
        acts = np.zeros(self.data.n_rows, bool)
        for fold, rows in enumerate(self.parts):
            levels = self._levels([other for other in range(len(self.parts)) if other != fold] or [fold])
            level = self._meeting(levels)
            if level is None and self.decision.goal == "precision":
                level = int(_trusted_precision(levels).argmax())
            if level is None:
                continue
            if self.own is not None:
                acts[rows] = self._best_ranked(fold, levels.share[level])
            else:
                acts[rows] = (self.chance[rows] >= levels.chance[level]) | (level == len(levels.chance) - 1)
        return np.where(acts, self.decision.output, self.decision.otherwise(self.chances))

    def _best_ranked(self, fold: int, share: float) -> NDArray[np.bool_]:
        """A share of a fold's rows. Where that divides a level, it takes the same part of each class."""
        rows, gains = self.parts[fold], self.gains[fold]
        level = min(int(np.searchsorted(gains.share, share)), len(gains.share) - 1)
        above = gains.share[level - 1] if level else 0.0
        part = (share - above) / (gains.share[level] - above)
        acts = self.chance[rows] > gains.chance[level]
        tied = np.flatnonzero(self.chance[rows] == gains.chance[level])
        tied = tied[np.argsort(self.data.y[rows[tied]], kind="stable")]
        acts[tied] = np.diff(np.floor(np.arange(len(tied) + 1) * part + 0.5)) > 0
        return acts


def _trusted_precision(levels: _Levels) -> NDArray[np.float64]:
    return np.where(levels.rows >= min(_FEWEST_ACTED, levels.rows[-1] / 4), levels.precision, 0.0)


def _dealt(data: Dataset) -> NDArray[np.intp]:
    """Folds for rows that one model has predicted, so that none judges a cutoff that it helped to choose."""
    units = np.arange(data.n_rows) if data.groups is None else data.groups
    return np.random.default_rng(0).permutation(int(units.max()) + 1)[units] % _FOLDS


def _shortest_between(below: float, level: float) -> float:
    """A short decimal that parts two levels, so that the cutoff that is printed is the one that runs."""
    rounded = (round(float(below + level) / 2, digits) for digits in range(2, 17))
    return next((cutoff for cutoff in rounded if below < cutoff * (1 - _ROUNDING) and cutoff < level), level)
