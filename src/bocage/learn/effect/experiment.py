"""The rows of a randomised experiment, and the scores that turn its effects into a plain regression.

With w for the treatment, p for its chance, t for the overall effect and m(x) for the main effects,

    score = t + (w - p) / (p (1 - p)) × (y - (w - p) t - m(x))

averages to the true effect among any rows that are chosen by their columns. That holds however poor m is,
since p is known. A good m only takes noise out. These are the doubly robust, or AIPW, scores.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Target
from bocage.engine.columns.equal_keys import number_keys
from bocage.engine.runtime.draws import deal_folds
from bocage.errors import BocageError
from bocage.learn.copies import with_copies_grouped
from bocage.learn.effect.regression import main_effects
from bocage.learn.folds import Fold

#: One unit in so many is held back from the search, to measure the segments that it finds.
HELD_BACK_ONE_IN = 4
_MAIN_EFFECT_FOLDS = 5
#: With fewer units in an arm, main effects cannot be told from the treatment's.
_FEWEST_ADJUSTED = 15


@dataclass(frozen=True, eq=False)
class Experiment:
    """Rows in an order of their own, so that no result depends on that of the table."""

    #: Its groups are the units that vary independently, and its weights average about 1.
    data: Dataset
    #: Where each row is in the caller's Dataset.
    places: NDArray[np.intp]
    #: Each row's chance of being treated, which is the share treated in its stratum.
    chance: NDArray[np.float64]
    seed: int

    @classmethod
    def of(cls, data: Dataset, seed: int) -> Self:
        assert data.treatment is not None
        _require_both_arms(data)
        strata = np.zeros(data.n_rows, np.intp) if data.strata is None else data.strata
        chance = np.bincount(strata, data.weights * data.treatment) / np.bincount(strata, data.weights)
        places = np.lexsort((data.weights, data.y, chance[strata], data.treatment, data.row_hashes))
        # Folds are dealt to successive rows, so in sorted order they would mirror each other's noise.
        places = np.random.default_rng(seed).permutation(places)
        ordered = with_copies_grouped(data).take(places)
        ordered = replace(
            ordered,
            weight=None if ordered.weight is None else ordered.weight / ordered.weight.mean(),
            groups=None if ordered.groups is None else number_keys(ordered.groups).numbers,
            threads=replace(data.threads, report=None),
        )
        return cls(ordered, places, chance[strata][places], seed)

    def take(self, rows: NDArray) -> "Experiment":
        return Experiment(self.data.take(rows), self.places[rows], self.chance[rows], self.seed)

    @property
    def treated(self) -> NDArray[np.bool_]:
        assert self.data.treatment is not None
        return self.data.treatment

    @cached_property
    def units(self) -> NDArray[np.intp]:
        groups = self.data.groups
        return np.arange(self.data.n_rows) if groups is None else number_keys(groups).numbers

    @cached_property
    def fewest_units(self) -> int:
        """How many the smaller arm has."""
        return min(len(np.unique(self.units[arm])) for arm in (self.treated, ~self.treated))

    @property
    def assigns_whole_units(self) -> bool:
        return not np.isin(self.units[self.treated], self.units[~self.treated]).any()

    @cached_property
    def arm_weights(self) -> NDArray[np.float64]:
        """Under these, either arm stands for all the rows, whatever share of each stratum it got."""
        return self.data.weights / np.where(self.treated, self.chance, 1 - self.chance)

    def deal(self, n_parts: int, draw: int = 0) -> NDArray:
        """Per row, one of some parts that share each arm evenly. Each `draw` is another shuffle."""
        arms = np.bincount(self.units, self.treated) > 0
        return deal_folds(arms.astype(np.intp), n_parts, self.seed + draw)[self.units]

    def folds(self, count: int) -> list[Fold]:
        parts = self.deal(min(count, self.fewest_units), draw=1)
        sides = ((parts != part, parts == part) for part in np.unique(parts))
        return [Fold(*(np.flatnonzero(side).astype(np.uint32) for side in pair)) for pair in sides]

    @cached_property
    def held_back(self) -> NDArray[np.bool_]:
        return self.deal(HELD_BACK_ONE_IN) == 0

    def regression_on(self, outcome: NDArray) -> Dataset:
        """The same columns with a plain number to predict, for the usual learners."""
        target = Target(self.data.target.name)
        return replace(self.data, target=target, y=outcome, treatment=None, strata=None, roles={})

    def _arm_means(self, outcome: NDArray) -> NDArray[np.float64]:
        weights = self.arm_weights
        return np.bincount(self.treated, weights * outcome) / np.bincount(self.treated, weights)

    @cached_property
    def adjusted(self) -> NDArray[np.float64]:
        """The outcome, less what models that did not see the row make of its columns."""
        y = self.data.y
        if self.fewest_units < _FEWEST_ADJUSTED or y.min() == y.max():
            return y
        levelled = y - (self.treated - self.chance) * np.diff(self._arm_means(y))
        return y - main_effects(self.regression_on(levelled), self.folds(_MAIN_EFFECT_FOLDS), self.seed)

    @cached_property
    def residuals(self) -> NDArray[np.float64]:
        return self.adjusted - self._arm_means(self.adjusted)[self.treated.astype(np.intp)]

    @cached_property
    def arm_variances(self) -> NDArray[np.float64]:
        return self._arm_means(np.square(self.residuals))

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        leverage = (self.treated - self.chance) / (self.chance * (1 - self.chance))
        return np.diff(self._arm_means(self.adjusted)) + leverage * self.residuals


def _require_both_arms(data: Dataset) -> None:
    assert data.treatment is not None and data.target.arms is not None
    if data.treatment.all() or not data.treatment.any():
        arm = data.target.arms[int(data.treatment[0])]
        raise BocageError(f"Every row is in the arm {arm!r}, and an effect is a difference between two arms.")
    if data.strata is None:
        return
    sizes, treated = np.bincount(data.strata), np.bincount(data.strata, data.treatment)
    if (lone := (treated == 0) | (treated == sizes)).any():
        row = int(lone[data.strata].argmax())
        row = row if data.kept is None else int(np.flatnonzero(data.kept)[row])
        raise BocageError(
            f"Only one arm is present in {lone.sum():,} of the {len(sizes):,} strata, first in that of row "
            f"{row + 1:,}. Such a stratum cannot show an effect: remove its rows, or merge strata that had "
            "the same chance of treatment."
        )
