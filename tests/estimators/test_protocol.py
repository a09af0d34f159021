import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator
from support import FEATURES, mixed_table, slow

from bocage import (
    BocageError,
    ForestClassifier,
    ForestRegressor,
    ScorecardClassifier,
    TreeClassifier,
    TreeRegressor,
)

RESAMPLED = dict.fromkeys(
    ["check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"],
    "a repeated row is drawn twice over, and a weighted one once",
)
COUNTED = dict.fromkeys(RESAMPLED, "the fewest rows in a leaf and the guide's rows are counted, not weighed")
EXCUSES = [
    slow(TreeClassifier(), COUNTED),
    slow(TreeRegressor(), COUNTED),
    (TreeClassifier(ccp_alpha="cv"), None),
    (TreeRegressor(ccp_alpha="cv"), None),
    (TreeClassifier(ccp_alpha=0), None),
    slow(ScorecardClassifier(2, cv=2), COUNTED),
    (ForestClassifier(5), RESAMPLED),
    (ForestRegressor(5), RESAMPLED),
]


@pytest.mark.parametrize(
    ("estimator", "excused"), EXCUSES, ids=lambda value: repr(value) if hasattr(value, "fit") else ""
)
def test_scikit_learns_checks_pass(estimator, excused):
    results = check_estimator(estimator, expected_failed_checks=excused, on_skip=None, on_fail=None)
    assert len(results) > 40
    assert {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    } == {}


def test_a_raw_table_goes_through_a_pipeline_a_grid_search_and_pickle():
    table = mixed_table().to_pandas()
    X, y = table[FEATURES], table["tier"]
    pipeline = make_pipeline(FunctionTransformer(), TreeClassifier())
    search = GridSearchCV(pipeline, {"treeclassifier__max_depth": [1, 4]}, cv=3).fit(X, y)
    assert search.best_params_ == {"treeclassifier__max_depth": 4}
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
    assert cross_val_score(clone(TreeRegressor()), X, table["amount"], cv=3).mean() > 0.6


@pytest.mark.parametrize(
    "parameters",
    [
        {"criterion": "poisson"},
        {"max_depth": 0},
        {"max_depth": 2.5},
        {"min_samples_leaf": 0},
        {"min_samples_split": 1},
        {"max_leaf_nodes": 1},
        {"max_features": "all"},
        {"ccp_alpha": -1},
        {"ccp_alpha": "best"},
        {"cv": 1},
        {"prune_rule": "2se"},
        {"class_weight": {"other": 1}},
        {"monotonic_cst": [1]},
        {"categorical_features": [9]},
        {"random_state": -1},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(BocageError, match=next(iter(parameters))):
        TreeClassifier(**parameters).fit([[0, 1], [1, 0]], [0, 1])


def test_class_weights_equal_sample_weights():
    table = mixed_table()
    X, y = table.select(FEATURES), table["tier"].to_numpy()
    by_class = TreeClassifier(max_depth=3, class_weight={"low": 4}).fit(X, y)
    by_row = TreeClassifier(max_depth=3).fit(X, y, np.where(y == "low", 4, 1))
    assert by_class.predict_proba(X) == pytest.approx(by_row.predict_proba(X))
    assert TreeClassifier(class_weight="balanced").fit(X, y).model_.tree.value[0] == pytest.approx(
        [1 / 3] * 3
    )
