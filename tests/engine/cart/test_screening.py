"""Bounds skip most cuts of a large node. None that they skip may be the best."""

import numpy as np
import oracles
import pytest

from bocage import TreeClassifier, TreeRegressor


def best_gain(x, outputs, w, min_leaf):
    """Of one column, from running sums over every cut, with missing values on either side."""
    best, sums = -1, np.column_stack([np.ones(len(w)), w, w[:, None] * (outputs - w @ outputs / w.sum())])
    for missing in (np.inf, -np.inf):
        filled = np.where(np.isnan(x), missing, x)
        order = np.argsort(filled)
        left = np.cumsum(sums[order], axis=0)[:-1][filled[order][1:] > filled[order][:-1]]
        left = left[(left[:, 0] >= min_leaf) & (left[:, 0] <= len(w) - min_leaf)]
        gains = (left[:, 2:] ** 2).sum(axis=1) * w.sum() / (left[:, 1] * (w.sum() - left[:, 1]))
        best = gains.max(initial=best)
    return best


@pytest.mark.parametrize("target", ["noise", "heavy tails", "narrow bump", "rare class", "four classes"])
@pytest.mark.parametrize("seed", range(6))
def test_each_split_gains_as_much_as_the_best_of_all_cuts(target, seed):
    random, n_rows = np.random.default_rng(seed), 5_000
    X = random.normal(size=(n_rows, 4))
    X[:, 1], X[:, 2] = X[:, 1].round(2), X[:, 0] + X[:, 2] / 20
    y = {
        "noise": random.normal(size=n_rows),
        "heavy tails": random.standard_cauchy(n_rows) + X[:, 1],
        "narrow bump": random.normal(size=n_rows) + 9 * (np.abs(X[:, 0] - 0.3) < 0.004),
        "rare class": random.random(n_rows) < 0.02 * (1 + (X[:, 3] > 1)),
        "four classes": np.digitize(X[:, 0] + 3 * random.normal(size=n_rows), [-2, 0, 3]),
    }[target]
    X[random.random(X.shape) < [0.1, 0, 0, 0.6] if seed % 2 else False] = np.nan
    w, min_leaf = np.exp(random.normal(size=n_rows) * (seed >= 2)), 40 if seed >= 4 else 1
    assert_best_gains(X, y, w, min_leaf)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("common", [np.nan, 0.0])
def test_so_does_a_column_that_is_mostly_one_value(n_classes, common):
    random = np.random.default_rng(0)
    X = random.normal(size=(14_000, 2))
    y = X.sum(axis=1) + 2 * random.normal(size=len(X))
    X[random.random(X.shape) < [0.82, 0.9]] = common
    assert_best_gains(
        X, np.digitize(y, [1, 2, 3][: n_classes - 1]) if n_classes else y, random.random(len(y)), 1
    )


def assert_best_gains(X, y, w, min_leaf):
    estimator, outputs = (
        (TreeRegressor, y[:, None]) if y.dtype == float else (TreeClassifier, np.eye(4)[y * 1])
    )
    tree = estimator(max_depth=5, min_samples_leaf=min_leaf).fit(X, y, w).model_.tree
    reaching = oracles.reaching(tree, X.T)
    found = tree.merit[tree.splits] * tree.impurity[0] * tree.weight[0]
    rows = [reaching[node] for node in tree.splits]
    assert found == pytest.approx(
        [max(best_gain(x[at], outputs[at], w[at], min_leaf) for x in X.T) for at in rows]
    )
