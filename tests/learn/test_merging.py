"""Identical rows are merged into weights. The tree must be the one that the rows themselves give."""

import numpy as np
import pytest

from bocage import TreeClassifier, TreeRegressor
from bocage.learn.tree import grower


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize(
    ("limits", "weighted"),
    [
        ({}, False),
        ({}, True),
        ({"min_samples_leaf": 40}, False),
        ({"max_leaf_nodes": 9, "ccp_alpha": "cv"}, False),
    ],
)
def test_merging_changes_nothing(criterion, limits, weighted, monkeypatch):
    random = np.random.default_rng(0)
    X = random.integers(0, [2, 3, 2, 5], (2_500, 4)).astype(float)
    y = np.minimum(random.poisson(0.3 + X[:, 0] + X[:, 3] % 2), 3)
    X[random.random(len(X)) < 0.1, 1] = np.nan
    weight = random.uniform(0.5, 2, len(y)) if weighted else None
    estimator = TreeClassifier if criterion in ("gini", "entropy") else TreeRegressor
    model = estimator(criterion=criterion, categorical_features=[3], **{"ccp_alpha": 0} | limits)

    calls, merged = [], grower.merged
    monkeypatch.setattr(grower, "merged", lambda *terms: calls.append(1) or merged(*terms))
    found = model.fit(X, y, weight).model_.tree
    assert calls
    monkeypatch.setattr(grower, "rows_to_merge", lambda *_: None)
    expected = model.fit(X, y, weight).model_.tree
    for name, array in expected.arrays().items():
        np.testing.assert_allclose(getattr(found, name), array, rtol=1e-9, atol=1e-12, err_msg=name)
