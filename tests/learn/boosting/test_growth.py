"""Boosting against a slow booster that tries every cut, and against itself on other threads."""

import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table

from bocage import BoostingClassifier, BoostingRegressor
from bocage.engine.boosting import booster
from bocage.engine.predict.walk import find_leaves


def slow_steps(X, gradient, hessian, n_leaves, least, l2):
    """Each row's leaf, as a mask, with its Newton step."""

    def drop(rows):
        return gradient[rows].sum() ** 2 / (hessian[rows].sum() + l2)

    def best_split(rows):
        sides = [
            rows & ((cells <= cut) | (np.isnan(cells) & missing_left))
            for cells in X.T
            for cut in np.unique(cells[rows])
            for missing_left in (False, True)
        ]
        sides = [left for left in sides if least <= left.sum() <= rows.sum() - least]
        gains = [(drop(left) + drop(rows & ~left) - drop(rows), left) for left in sides]
        return (*max(gains, key=lambda pair: pair[0], default=(0, None)), rows)

    leaves = [best_split(np.ones(len(X), bool))]
    while len(leaves) < n_leaves:
        _, left, rows = leaves.pop(int(np.argmax([gain for gain, _, _ in leaves])))
        leaves += [best_split(left), best_split(rows & ~left)]
    return [(rows, -gradient[rows].sum() / (hessian[rows].sum() + l2)) for _, _, rows in leaves]


def slow_boost(X, truth, weight, loss, n_rounds):
    answer_of = {
        "squared_error": lambda scores: scores,
        "poisson": np.exp,
        "logistic": lambda scores: 1 / (1 + np.exp(-scores)),
        "softmax": lambda scores: np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True),
    }[loss]
    mean = np.average(truth, axis=0, weights=weight)
    base = mean if loss == "squared_error" else np.log(mean / (1 - mean) if loss == "logistic" else mean)
    scores = np.tile(base, (len(X), 1))
    for _ in range(n_rounds):
        answers = answer_of(scores.copy())
        curvature = {"squared_error": np.ones_like(answers), "poisson": answers}.get(
            loss, answers - answers**2
        )
        for index in range(truth.shape[1]):
            pair = weight * (answers - truth)[:, index], weight * curvature[:, index]
            for rows, step in slow_steps(X, *pair, n_leaves=5, least=12, l2=0.7):
                scores[rows, index] += 0.3 * step
    return answer_of(scores)


def few_values(seed, n_rows=400):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.integers(0, size, n_rows) for size in (2, 2, 9, 20)]).astype(float)
    signal = X[:, 0] * X[:, 2] / 4 + np.sin(X[:, 3]) - X[:, 1] + random.normal(size=n_rows)
    X[:, 2:][random.random((n_rows, 2)) < 0.15] = np.nan
    return X, signal, random.uniform(0.2, 5, n_rows)


FIXED = {"early_stopping": False, "learning_rate": 0.3, "max_leaf_nodes": 5, "min_samples_leaf": 12}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("loss", ["squared_error", "poisson", "logistic", "softmax"])
def test_rounds_equal_those_of_a_booster_that_tries_every_cut(loss, seed):
    X, signal, weight = few_values(seed)
    settings = FIXED | {"max_iter": 3, "l2_regularization": 0.7}
    if loss in ("squared_error", "poisson"):
        y = 100 * signal if loss == "squared_error" else np.floor(np.exp(signal / 2))
        truth, found = y[:, None], BoostingRegressor(loss, **settings).fit(X, y, weight).predict(X)[:, None]
    else:
        y = np.digitize(signal, [0] if loss == "logistic" else [-0.5, 1])
        kept = slice(int(loss == "logistic"), None)
        truth = np.eye(y.max() + 1)[y][:, kept]
        found = BoostingClassifier(**settings).fit(X, y, weight).predict_proba(X)[:, kept]
    assert found == pytest.approx(slow_boost(X, truth, weight, loss, 3), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.83])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_quantile_leaf_holds_the_quantile_of_its_rows(quantile, weighted):
    X, y, weight = few_values(3)
    weight = weight if weighted else np.ones(len(y))
    settings = FIXED | {"max_iter": 1, "learning_rate": 1.0}
    found = BoostingRegressor("quantile", quantile=quantile, **settings).fit(X, y, weight).predict(X)
    assert len(np.unique(found)) > 2
    for answer in np.unique(found):
        own, shares = y[found == answer], weight[found == answer] / weight[found == answer].sum()
        assert (
            shares[own < answer - 1e-9].sum() - 1e-9 <= quantile <= shares[own < answer + 1e-9].sum() + 1e-9
        )


def test_the_best_set_of_a_few_levels_is_found():
    random = np.random.default_rng(0)
    level = random.integers(0, 7, 3_000)
    y = np.array([0, 5, 0.2, 5.1, 0.1, 4.9, 5])[level] + random.normal(size=3_000)
    X = pl.DataFrame({"level": pl.Series([None if code == 6 else f"L{code}" for code in level])})
    found = BoostingRegressor(early_stopping=False, max_iter=1, max_leaf_nodes=2).fit(X, y).predict(X)
    assert np.array_equal(found > found.min(), np.isin(level, [1, 3, 5, 6]))


def same_trees(one, other):
    return all(
        np.array_equal(array, getattr(twin, name), equal_nan=True)
        for tree, twin in zip(one.model_.trees, other.model_.trees, strict=True)
        for name, array in tree.arrays().items()
    )


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("amount", {"loss": "absolute_error", "subsample": 0.7}),
        ("bought", {"early_stopping": True, "monotonic_cst": {"age": 1}}),
        ("tier", {"max_features": 0.5}),
    ],
)
@pytest.mark.parametrize(("n_rows", "n_noise"), [(10_000, 0), (2_000, 40), (6_500, 70)])
def test_the_model_is_the_same_on_any_number_of_threads(target, settings, n_rows, n_noise):
    table, random = mixed_table(n_rows), np.random.default_rng(1)
    X = table.select(*FEATURES, *(pl.Series(f"n{at}", random.random(n_rows)) for at in range(n_noise)))
    kind, weight = BoostingRegressor if target == "amount" else BoostingClassifier, random.random(n_rows)
    alone, *others = (
        kind(**{"early_stopping": False, "max_iter": 3} | settings, n_jobs=count).fit(
            X, table[target], weight
        )
        for count in (1, 2, 3)
    )
    assert all(same_trees(alone, other) for other in others)


def test_a_lack_of_memory_for_histograms_changes_no_tree(monkeypatch):
    table = mixed_table(2_000)
    model = BoostingRegressor(early_stopping=False, max_iter=3, max_leaf_nodes=60, max_features=0.6)
    roomy = BoostingRegressor(**model.get_params()).fit(table.select(FEATURES), table["amount"])
    monkeypatch.setattr(booster, "MOST_HISTOGRAM_BYTES", 1)
    assert same_trees(roomy, model.fit(table.select(FEATURES), table["amount"]))


def test_nodes_describe_the_rows_that_the_finished_tree_sends_them():
    table, random = mixed_table(9_000), np.random.default_rng(0)
    X = table.select(*FEATURES, code=pl.Series(random.zipf(1.2, 9_000) % 900).cast(pl.String))
    y, weight = table["amount"] + X["code"].cast(int) % 3, random.integers(1, 9, 9_000)
    fitted = BoostingRegressor(early_stopping=False, max_iter=8, max_depth=6).fit(X, y, weight)
    model, (matrix, threads) = fitted.model_, fitted._encode(X)
    assert 5 in model.used_columns
    for tree, routes in zip(model.trees, model.routes, strict=True):
        leaves, is_leaf = find_leaves(routes, matrix, threads), tree.column < 0
        assert np.array_equal(np.bincount(leaves)[is_leaf], tree.rows[is_leaf])
        assert np.array_equal(np.bincount(leaves, weight)[is_leaf], tree.weight[is_leaf])
        assert tree.value[0, 0] == pytest.approx(np.average(tree.value[leaves, 0], weights=weight))
        assert tree.rows.min() >= 20
        assert tree.depth.max() <= 6


def test_merits_add_up_to_the_share_of_the_loss_that_is_removed():
    X, y, weight = few_values(0)
    model = BoostingRegressor(**FIXED | {"learning_rate": 1.0}, max_iter=4).fit(X, y, weight)
    assert sum(tree.merit.sum() for tree in model.model_.trees) == pytest.approx(model.score(X, y, weight))
