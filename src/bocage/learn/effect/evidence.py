"""Tests on an experiment's rows: whether its effect varies, and whether it was randomised at all."""

from dataclasses import replace

import numpy as np
import scipy.sparse
import scipy.special
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.names import listed
from bocage.errors import BocageError, Setting
from bocage.learn.boosting.fit import fit_boosting
from bocage.learn.effect.experiment import Experiment
from bocage.learn.refined.guide import bin_columns

_BINS = 16
#: The mean of two standard normal figures, however they are linked, passes this less than once in 2,000.
_REFUSAL_ERRORS = 3.5
#: A refusal names the columns that have this share of the importance of the first.
_NAMED_SHARE = 0.3
_WHO_WAS_TREATED = {"max_leaf_nodes": 6, "learning_rate": 0.1, "max_iter": 30, "early_stopping": False}


def combined(p_values: NDArray, weights: NDArray | None = None) -> float:
    """One p-value for several tests, however they are linked, by the Cauchy combination."""
    if not len(p_values):
        return 1.0
    # A p-value near 1 would cancel one near 0.
    mean = np.average(1 / np.tan(np.pi * np.clip(p_values, 1e-100, 0.95)), weights=weights)
    return float(np.arctan2(1, mean) / np.pi)


class VariationTests:
    """Score tests of whether an effect is the same on both sides of a cut, at all levels or along a trend."""

    def __init__(self, experiment: Experiment, min_rows: int) -> None:
        self.experiment, self.min_rows = experiment, min_rows
        self.binnings, self.bins = bin_columns(experiment.data, _BINS)

    def by_column(self, scores: NDArray, rows: NDArray) -> NDArray[np.float64]:
        """The p-value of each column among some `rows`. NaN if no question on it leaves rows enough."""
        experiment = self.experiment
        weight, chance = experiment.data.weights[rows], experiment.chance[rows]
        pulls = weight * (scores[rows] - np.average(scores[rows], weights=weight))
        # What a row's squared pull averages over both arms. It holds up where one arm has no rare event.
        floors = np.square(weight * experiment.residuals[rows]) / (chance * (1 - chance))
        units = None if experiment.data.groups is None else experiment.units[rows]
        found = np.full(len(self.bins), np.nan)
        for column, (binning, cells) in enumerate(zip(self.binnings, self.bins[:, rows], strict=True)):
            counts, shares, sums, least, squares = (
                np.bincount(cells, amounts, binning.n_bins + 1)
                for amounts in (None, weight / weight.sum(), pulls, floors, np.square(pulls))
            )
            sides = _sides(counts, binning.by_level, self.min_rows)
            if not len(sides):
                continue
            contrasts = np.vstack([sides, sides.mean(axis=0)])  # That of all the cuts at once is a trend.
            contrasts -= (contrasts @ shares)[:, None]
            variance = np.square(contrasts) @ squares
            if units is not None:
                by_unit = scipy.sparse.csr_array((pulls, (units, cells)), (units.max() + 1, len(counts)))
                variance = (contrasts @ (by_unit.T @ by_unit).toarray() * contrasts).sum(axis=1)
            variance = np.maximum(variance, np.square(contrasts) @ least)
            statistics = np.square(contrasts @ sums) / np.where(variance > 0, variance, np.inf)
            p_values = scipy.special.chdtrc(1, statistics)
            if binning.by_level:
                freedom = max(min(len(sides), np.count_nonzero(counts) - 1), 1)
                p_values[-1] = scipy.special.chdtrc(freedom, statistics[:-1] @ (1 - sides @ shares))
            found[column] = combined(p_values, np.append(np.ones(len(sides)), len(sides)))
        return found


def _sides(counts: NDArray, by_level: bool, min_rows: int) -> NDArray[np.float64]:
    """For each question, the bins on one side of it. The last bin is that of missing values."""
    sides = np.eye(len(counts)) if by_level else np.tri(len(counts))
    sizes = sides @ counts
    return sides[(counts > 0) & (np.minimum(sizes, counts.sum() - sizes) >= min_rows)]


def errors_from_zero(experiment: Experiment, amounts: NDArray) -> float:
    """The sum of some amounts that average zero by chance alone, in standard errors."""
    by_unit = np.bincount(experiment.units, amounts)
    return float(by_unit.sum() / (np.linalg.norm(by_unit) or 1.0))


def require_randomised(experiment: Experiment) -> None:
    """Refuse rows of which either half, given its columns, tells who was treated in the other half."""
    if experiment.fewest_units < 2:
        return
    surprise = experiment.regression_on(experiment.treated - experiment.chance)
    halves, errors, importances = experiment.deal(2, draw=2) == 0, [], []
    for own in (halves, ~halves):
        limits = {"min_samples_leaf": min(max(own.sum() // 50, 5), 100), "random_state": experiment.seed}
        model = fit_boosting(replace(surprise.take(own), weight=None), _WHO_WAS_TREATED | limits)
        others = experiment.take(~own)
        guesses = model.values(others.data.matrix, others.data.threads)[:, 0]
        # Ranks keep a few extreme guesses from deciding the test.
        ranks = np.searchsorted(np.sort(guesses), guesses).astype(np.float64)
        both = _within_strata(ranks, others.data) * _within_strata(others.treated, others.data)
        errors.append(errors_from_zero(others, others.data.weights * both))
        importances.append(model.importances)
    if np.mean(errors) > _REFUSAL_ERRORS:
        raise _not_randomised(experiment.data, np.sum(importances, axis=0))


def _within_strata(amounts: NDArray, data: Dataset) -> NDArray[np.float64]:
    strata = np.zeros(data.n_rows, np.intp) if data.strata is None else data.strata
    totals, weights = np.bincount(strata, data.weights * amounts), np.bincount(strata, data.weights)
    return amounts - totals[strata] / weights[strata]


def _not_randomised(data: Dataset, importances: NDArray) -> BocageError:
    order = np.argsort(-importances, kind="stable")[:3]
    names = [data.schema.names[at] for at in order if importances[at] >= _NAMED_SHARE * importances.max()]
    within = "" if data.strata is None else ", even within the strata"
    return BocageError(
        f"This is no simple experiment: who was treated can be predicted from {listed(names)}{within}, so "
        "the arms differ by more than the treatment. Leave out any column that copies the treatment or was "
        "measured after it. If the share treated differed by site or period, name that column as ",
        Setting("strata"),
        ". If whole sets of rows were assigned together, name their column as ",
        Setting("groups"),
        ".",
    )
