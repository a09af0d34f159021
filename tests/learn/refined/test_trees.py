"""What a refined tree promises, checked on its rows."""

import numpy as np
import pandas as pd
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage import TreeClassifier, TreeRegressor

TABLE = mixed_table(500)


def skewed(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 6))
    return X, np.exp(0.7 * X[:, 0] + 0.4 * X[:, 1] + 0.5 * random.normal(size=n_rows))


@pytest.mark.parametrize(
    ("parameters", "search", "least"),
    [
        ({}, "refined", 5),
        ({"max_leaf_nodes": 60}, "refined", 5),
        ({"max_depth": 9}, "greedy", 1),
        ({"ccp_alpha": 0}, "greedy", 1),
    ],
    ids=str,
)
def test_auto_is_refined_unless_a_depth_or_a_price_is_given(parameters, search, least, tmp_path):
    X, y = skewed(400, 0)
    model = TreeRegressor(**parameters).fit(X, y)
    named = TreeRegressor(**parameters, search=search, min_samples_leaf=least).fit(X, y)
    assert np.array_equal(model.predict(X), named.predict(X))
    assert np.unique(model.apply(X), return_counts=True)[1].min() == least
    model.save(tmp_path / "model")
    assert bocage.load(tmp_path / "model").get_params() == model.get_params()


@pytest.mark.parametrize("budget", [2, 7, 30])
def test_a_given_budget_is_spent_in_full(budget):
    assert TreeRegressor(max_leaf_nodes=budget).fit(*skewed(600, 1)).get_n_leaves() == budget


def test_the_default_budget_is_twenty_leaves_or_two_per_class():
    X = np.random.default_rng(0).random((3000, 2))
    assert TreeRegressor().fit(X, np.sin(9 * X).sum(axis=1)).get_n_leaves() == 20
    assert 20 < TreeClassifier().fit(X, (X.sum(axis=1) * 7).astype(int)).get_n_leaves() <= 28


def test_it_beats_the_greedy_tree_on_a_small_skewed_table():
    fresh, tables = skewed(20_000, 99), [skewed(500, seed) for seed in range(3)]
    refined, greedy = (
        np.mean([TreeRegressor(ccp_alpha=alpha).fit(*table).score(*fresh) for table in tables])
        for alpha in ("auto", "cv")
    )
    assert refined > greedy + 0.05


def test_lookahead_finds_what_no_single_question_shows():
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (20_000, 6))
    y = (X[:, 0] ^ X[:, 1]) + 0.1 * X[:, 2:].sum(axis=1)
    refined, greedy = (TreeRegressor(max_leaf_nodes=4, search=way).fit(X, y) for way in ("refined", "greedy"))
    assert greedy.score(X, y) < 0.1 < 0.9 < refined.score(X, y)


def test_a_rule_without_noise_is_learnt_exactly():
    X = np.random.default_rng(0).random((800, 4))
    y = 2.0 * (X[:, 0] > 0.3137) + (X[:, 1] > 0.7) * (X[:, 0] <= 0.3137)
    model = TreeRegressor().fit(X, y)
    assert model.get_n_leaves() == 3
    assert model.predict(X) == pytest.approx(y, abs=1e-9)


@pytest.mark.slow
def test_one_noisy_step_usually_stays_one_question():
    def n_leaves(seed):
        random = np.random.default_rng(seed)
        x = random.random((400, 1))
        return TreeClassifier().fit(x, (x[:, 0] > 0.3) ^ (random.random(400) < 0.1)).get_n_leaves()

    assert np.median([n_leaves(seed) for seed in range(5)]) == 2


@pytest.mark.slow
def test_pure_noise_gives_one_leaf_that_answers_the_average():
    random = np.random.default_rng(0)
    tables = [(random.normal(size=(200, 5)), random.normal(size=200)) for _ in range(8)]
    models = [TreeRegressor().fit(*table) for table in tables]
    assert sum(model.get_n_leaves() > 1 for model in models) <= 1
    assert models[0].predict(tables[0][0]) == pytest.approx(np.full(200, tables[0][1].mean()))


@pytest.mark.parametrize("target", ["amount", "bought", "tier"])
def test_the_tree_is_the_same_on_any_number_of_threads_and_for_any_scale_of_weights(target):
    weight = np.random.default_rng(0).integers(1, 4, len(TABLE))
    estimator = TreeRegressor if target == "amount" else TreeClassifier
    one, other = (
        estimator(n_jobs=n_jobs).fit(TABLE[FEATURES], TABLE[target], weight * scale).model_.tree
        for n_jobs, scale in ((1, 1.0), (3, 2.0**-70))
    )
    assert one.n_leaves > 2
    for name in ("column", "threshold", "value"):
        assert np.array_equal(getattr(one, name), getattr(other, name), equal_nan=True)
    if target != "amount":
        assert one.value.sum(axis=1) == pytest.approx(np.ones(one.n_nodes))


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error"])
def test_a_constraint_holds_at_every_size(criterion):
    random = np.random.default_rng(3)
    X = random.normal(size=(600, 3))
    y = random.poisson(np.exp(1 + 0.5 * X[:, 0] + np.sin(3 * X[:, 0]) - 0.4 * X[:, 1] + 0.3 * X[:, 2]))
    model = TreeRegressor(criterion=criterion, monotonic_cst=[1, -1, 0], max_leaf_nodes=15).fit(X, y)
    assert model.get_n_leaves() > 8
    for tree in (model, model.prune(8), model.prune(4)):
        for step in ([0.3, 0, 0], [0, -0.3, 0]):
            assert (tree.predict(X + step) >= tree.predict(X)).all()


def test_the_limits_on_a_node_hold_on_the_real_rows():
    X, y = skewed(500, 2)
    weight = np.random.default_rng(0).exponential(size=500)
    limits = {
        "min_samples_leaf": 0.04,
        "min_samples_split": 60,
        "min_weight_fraction_leaf": 0.05,
        "max_depth": 4,
    }
    model = TreeRegressor(search="refined", **limits).fit(X, y, weight)
    leaves, tree = pd.Series(weight).groupby(model.apply(X)), model.model_.tree
    assert model.get_n_leaves() > 4
    assert leaves.size().min() >= 20 and leaves.sum().min() >= 0.05 * weight.sum()
    assert tree.rows[tree.splits].min() >= 60 and model.get_depth() <= 4


def test_a_gap_is_asked_about_as_such_rather_than_by_every_level():
    random = np.random.default_rng(0)
    boat = random.choice([*"ABCDEFGH", *[None] * 8], 600)
    y = (boat != None) ^ (random.random(600) < 0.03)  # noqa: E711
    text = str(bocage.describe(TreeClassifier().fit(pd.DataFrame({"boat": boat}), y)))
    assert "boat is missing" in text and "2 leaves" in text


def test_no_level_of_under_five_rows_is_named():
    random = np.random.default_rng(0)
    town = np.concatenate([random.choice([*"abcd"], 300), np.repeat(["rare1", "rare2", "rare3"], 3)])
    y = np.isin(town, ["a", "rare1", "rare2"]) * 5 + random.normal(size=len(town))
    text = bocage.export(TreeRegressor().fit(pd.DataFrame({"town": town}), y), "json")
    assert '"a"' in text and "rare" not in text


def test_a_threshold_is_round_where_the_rows_cannot_tell():
    random = np.random.default_rng(1)
    x = random.uniform(0, 100, 300)
    x = x[np.abs(x - 51.2) > 2]
    model = TreeRegressor(max_leaf_nodes=2).fit(x[:, None], (x > 51.2) + random.normal(0, 0.1, len(x)))
    assert model.model_.tree.threshold[0] == 50
