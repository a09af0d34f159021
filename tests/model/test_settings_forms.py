"""Whatever `fit` accepts must save and load."""

from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold
from support import slow

import bocage

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"size": RANDOM.normal(size=60), "inf": RANDOM.integers(4, size=60), 7: np.arange(60) % 3})
Y = ((X["size"] > 0) ^ (X["inf"] == 1)).to_numpy().astype(int)
SEQUENCES = (list, tuple, np.array, pd.Series, pd.Index, pl.Series, pa.array, pd.array)


def whole(value):
    return [value, np.int8(value), np.uint64(value)]


def real(value):
    return [
        value,
        np.float16(value),
        np.float32(value),
        np.longdouble(value),
        Fraction(value),
        Decimal(value),
    ]


def text(*values):
    return [kind(value) for value in values for kind in (str, np.str_)]


def mappings(pairs):
    return [pairs, MappingProxyType(pairs), pd.Series(pairs)]


def sequences(*lists):
    return [kind(items) for items in lists for kind in SEQUENCES]


COLLECTIONS = {"categorical_features", "monotonic_cst", "class_weight"}
FLAGS, ENDLESS = [True, np.True_], [np.inf, np.float32("inf")]
FORMS = {
    "categorical_features": [
        *sequences(["inf"], [1, 2], [False, True, True]),
        *text("inf", "from_dtype"),
        *(
            X.dtypes != np.dtype(float),
            X.columns[1:],
            X.columns.to_series()[1:],
            X.dtypes[1:].to_dict().keys(),
        ),
        *({"inf", 7}, range(1, 3), [7], np.int64(1), [], np.array([]), [np.str_("inf")]),
    ],
    "monotonic_cst": [
        *sequences([1, 0, 0], [1.0, 0.0, 0.0], [True, False, False]),
        *mappings({"size": np.int8(1), 7: 0}),
        {np.str_("size"): np.float32(-1), np.int64(7): Fraction(0)},
    ],
    "class_weight": [
        *text("balanced"),
        *mappings({0: 1, 1: 2.5}),
        {np.int64(1): np.float32(2)},
        {True: Fraction(3, 2), Decimal(0): 1},
        {0: 1, 1: 2, None: 1, (1, 2): 1, np.nan: 1, pd.Timestamp(0): 1, b"x": 1},
    ],
    "cv": [*whole(3), KFold(3), list(KFold(2).split(X)), tuple(KFold(2).split(X))],
    "criterion": text("entropy", "absolute_error", "poisson"),
    "loss": text("log_loss", "absolute_error", "poisson"),
    "quantile": [*real(0.5), "unused"],
    "max_depth": [*whole(3), 10**30],
    "max_leaf_nodes": whole(4),
    "min_samples_split": [*whole(4), *real(0.25)],
    "min_samples_leaf": [*whole(2), *real(0.125)],
    "min_weight_fraction_leaf": [*whole(0), *real(0.125)],
    "min_impurity_decrease": [*real(0.0), *ENDLESS],
    "max_features": [*whole(1), *real(0.5), *text("sqrt", "auto")],
    "ccp_alpha": [*whole(0), *real(0.01), *ENDLESS, *text("cv")],
    "prune_rule": text("best"),
    "search": text("greedy"),
    "objective": text("brier"),
    "time_limit": [*whole(9), *real(9.5), *ENDLESS, None],
    "random_state": [*whole(1), 2**70, None, np.random.RandomState(0)],
    "n_jobs": [*whole(1), None],
    "n_estimators": whole(2),
    "max_samples": [*whole(30), *real(0.5)],
    "max_iter": whole(2),
    "learning_rate": [*whole(1), *real(0.5)],
    "l2_regularization": [*whole(1), *real(0.5), *text("auto")],
    "subsample": [*whole(1), *real(0.5)],
    "max_bins": whole(16),
    "early_stopping": [*FLAGS, np.False_, *text("auto")],
    "validation_fraction": real(0.25),
    "n_iter_no_change": whole(2),
    "tol": [*whole(0), *real(0.5)],
    **dict.fromkeys(("bootstrap", "oob_score", "oob_importance", "keep_targets"), FLAGS),
}
ESTIMATORS = [
    bocage.TreeClassifier(max_depth=2),
    bocage.TreeRegressor(max_depth=2),
    bocage.ForestClassifier(2),
    bocage.ForestRegressor(2),
    bocage.BoostingClassifier(max_iter=2, min_samples_leaf=5, early_stopping=False),
    bocage.BoostingRegressor(max_iter=2, min_samples_leaf=5, early_stopping=False),
]


def is_accepted_and_survives(estimator, parameters, path):
    model = clone(estimator).set_params(**parameters)
    try:
        model.fit(X, Y)
    except bocage.BocageError:
        return False
    model.save(path)
    loaded, method = bocage.load(path), "predict_proba" if is_classifier(model) else "predict"
    assert np.array_equal(getattr(loaded, method)(X), getattr(model, method)(X)), parameters
    if parameters.keys() & COLLECTIONS and "cv" not in parameters:  # A splitter is not saved.
        assert np.array_equal(getattr(clone(loaded).fit(X, Y), method)(X), getattr(model, method)(X)), (
            parameters
        )
    return True


@pytest.mark.parametrize(
    "estimator", [ESTIMATORS[0], *map(slow, ESTIMATORS[1:])], ids=lambda estimator: type(estimator).__name__
)
def test_any_form_of_any_parameter_saves_loads_and_refits_alike(estimator, tmp_path):
    names, path = sorted(FORMS.keys() & estimator.get_params().keys()), tmp_path / "model.bocage"
    accepted = {
        name: [form for form in FORMS[name] if is_accepted_and_survives(estimator, {name: form}, path)]
        for name in names
    }
    assert all(accepted.values())
    for name in COLLECTIONS & set(names):
        assert len(accepted[name]) == len(FORMS[name]), name
    random, n_accepted = np.random.default_rng(0), 0
    for _ in range(20):
        chosen = random.choice(names, 5, replace=False).tolist()
        mixed = {name: accepted[name][random.integers(len(accepted[name]))] for name in chosen}
        n_accepted += is_accepted_and_survives(estimator, mixed, path)
    assert n_accepted >= 15
