"""Regressions that predict rows which they did not learn from, and the best blend of several."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.optimize
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.blas import one_blas_thread
from bocage.learn.boosting.fit import fit_boosting
from bocage.learn.folds import Fold, side_by_side
from bocage.learn.refined.ridge import fit_ridge

#: A ridge regression holds several doubles per cell, and on a larger table boosting needs no such help.
_MOST_RIDGE_CELLS, _MOST_RIDGE_COLUMNS = 1_000_000, 100
#: A model that answers nearly the same for every row must not have its noise blown up.
_MOST_SHARE = 1.5
_MAIN_EFFECTS = {
    "max_leaf_nodes": 8,
    "learning_rate": 0.08,
    "max_iter": 300,
    "max_features": 0.5,
    "subsample": 0.7,
    "early_stopping": True,
    "validation_fraction": 0.15,
}


def smooth_fit(data: Dataset, train: NDArray) -> NDArray[np.float64]:
    """For every row, what an additive model learns from the `train` rows, less their mean."""
    n_columns = data.matrix.n_columns
    if n_columns > _MOST_RIDGE_COLUMNS or n_columns * data.n_rows > _MOST_RIDGE_CELLS:
        return np.zeros(data.n_rows)
    weight = np.zeros(data.n_rows)
    weight[train] = data.weights[train]
    with one_blas_thread():
        fitted = fit_ridge(replace(data, weight=weight / weight.mean()), data.y[:, None])
    answers = fitted.effects.sum(axis=0)[:, 0]
    return np.clip(answers, data.y[train].min() - fitted.mean, data.y[train].max() - fitted.mean)


def boosted_fit(data: Dataset, train: NDArray, parameters: Mapping[str, Any]) -> NDArray[np.float64]:
    """The same for boosting."""
    rows = data.take(train)
    answers = fit_boosting(rows, parameters).values(data.matrix, data.threads)[:, 0]
    return answers - np.average(rows.y, weights=rows.weight)


def out_of_fold(by_fold: Sequence[NDArray], folds: Sequence[Fold]) -> NDArray[np.float64]:
    """From each fold's answers for every row, those for the rows that it held out."""
    joined = np.empty_like(by_fold[0])
    for answers, fold in zip(by_fold, folds, strict=True):
        joined[fold.test] = answers[fold.test]
    return joined


def blend_shares(answers: NDArray, data: Dataset) -> NDArray[np.float64]:
    """The best share of each column of held-out `answers`. One that only adds noise gets none."""
    root = np.sqrt(data.weights)
    centred = data.y - np.average(data.y, weights=data.weight)
    unit = np.abs(centred).max() or 1.0
    with one_blas_thread():
        shares = scipy.optimize.nnls(answers / unit * root[:, None], centred / unit * root)[0]
    return np.minimum(shares, _MOST_SHARE)


def main_effects(data: Dataset, folds: Sequence[Fold], seed: int) -> NDArray[np.float64]:
    """Each row's distance from the mean as the other folds predict it: a smooth part, then boosting."""

    def fit(fold: Fold, threads: ThreadBudget) -> NDArray:
        smooth = smooth_fit(data, fold.train)
        rest = replace(data, y=data.y - smooth, threads=threads)
        boosted = boosted_fit(rest, fold.train, _MAIN_EFFECTS | {"random_state": seed})
        return np.column_stack([smooth, boosted])

    answers = out_of_fold(side_by_side(fit, folds, data, data.threads), folds)
    return answers @ blend_shares(answers, data)
