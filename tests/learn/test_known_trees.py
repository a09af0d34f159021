"""Trees whose every figure is known from elsewhere."""

import numpy as np
import pytest

import bocage
from bocage import TreeClassifier, TreeRegressor


def cuts(model):
    tree = model.model_.tree
    return [(model.feature_names_in_[tree.column[node]], tree.threshold[node]) for node in tree.splits]


def leaves(model):
    return [node for node in bocage.describe(model, max_leaves=None).nodes if node.is_end]


def counts(model):
    return {(round(leaf.value[1] * leaf.rows), leaf.rows) for leaf in leaves(model)}


def test_the_houses_split_on_distance_which_ties_with_year(houses):
    distance, year = (next(name for name in houses.columns if word in name) for word in ("distance", "annee"))
    X, y = houses.select(distance, year), houses["vendue_vite"]
    stump = TreeClassifier(max_depth=1).fit(X, y)
    tree = stump.model_.tree
    assert cuts(stump) == [(distance, 11)]
    assert counts(stump) == {(11, 12), (1, 8)}
    assert (tree.impurity[0], tree.impurity[1:] @ tree.weight[1:] / 20) == pytest.approx(
        (0.48, 0.18), abs=0.005
    )
    assert cuts(TreeClassifier(max_depth=1).fit(X.select(year, distance), y)) == [(year, 1989)]
    full = TreeClassifier(ccp_alpha=0).fit(X, y)
    assert (full.get_n_leaves(), full.get_depth(), full.score(X, y)) == (6, 3, 1)


def test_house_prices_make_a_staircase(houses):
    X, y = houses.select("superficie_m2"), houses["prix"].to_numpy()
    model = TreeRegressor(max_depth=2).fit(X, y)
    assert [threshold for _, threshold in cuts(model)] == [194, 154, 237]
    assert [leaf.value[0] for leaf in leaves(model)] == pytest.approx([307_800, 429_800, 556_800, 705_600])
    assert np.abs(model.predict(X) - y).mean() == pytest.approx(32_320)
    assert np.abs(TreeRegressor(max_depth=3).fit(X, y).predict(X) - y).mean() == pytest.approx(23_225, abs=1)
    assert model.predict({"superficie_m2": 1_000}) == pytest.approx([705_600])


@pytest.mark.parametrize("source", ["shipped", "original"])
def test_the_titanic(source, request):
    table = bocage.example("titanic") if source == "shipped" else request.getfixturevalue("titanic")
    X, y = table.select("sex", "age", "pclass"), table["survived"]
    assert TreeClassifier(max_depth=1).fit(X, y).score(X, y) == pytest.approx(0.780, abs=5e-4)
    model = TreeClassifier(max_depth=2).fit(X, y)
    assert model.score(X, y) == pytest.approx(0.788, abs=5e-4)
    assert counts(model) == {(25, 43), (136, 800), (233, 250), (106, 216)}
    assert ("age", 9.5) in cuts(model)


def test_the_titanic_on_sex_and_class_alone_keeps_its_tree():
    table = bocage.example("titanic")
    assert TreeClassifier().fit(table.select("sex", "pclass"), table["survived"]).get_n_leaves() >= 4


def test_the_shots(shots):
    (X, y), (X_test, y_test) = ((part.select("distance", "x", "y"), part["points"]) for part in shots)
    model = TreeRegressor(max_depth=3, min_samples_leaf=1_500).fit(X, y)
    assert cuts(model)[:2] == [("distance", 0.46), ("distance", 6.55)]
    assert cuts(model)[2:] == [("distance", 1.07), ("y", pytest.approx(2.393, abs=0.002))]
    assert [leaf.value[0] for leaf in leaves(model)] == pytest.approx(
        [1.484, 1.116, 0.885, 1.196, 1.054], abs=5e-4
    )
    assert model.feature_importances_ == pytest.approx([0.960, 0, 0.040], abs=5e-4)
    assert model.score(X_test, y_test) == pytest.approx(0.0320, abs=5e-5)

    full = TreeRegressor(ccp_alpha=0).fit(X, y)
    assert full.get_n_leaves() == pytest.approx(6_730, rel=0.01)
    assert (full.score(X, y), full.score(X_test, y_test)) == pytest.approx((0.778, -0.83), abs=0.02)

    default = TreeRegressor().fit(X, y)
    assert 3 <= default.get_n_leaves() <= 8
    assert default.score(X_test, y_test) == pytest.approx(0.033, abs=0.003)


@pytest.mark.slow
def test_hundreds_of_classes_each_earn_a_leaf_although_none_adds_much_skill():
    random, y = np.random.default_rng(0), np.arange(9_000) % 600
    X = random.normal(size=(600, 8))[y] + random.normal(scale=0.3, size=(len(y), 8))
    model = TreeClassifier().fit(X, y)
    assert model.get_n_leaves() > 400
    assert model.model_.record["cross_validated"]["accuracy"] > 0.4


def test_a_tree_of_very_many_classes_is_scored_on_two_folds_wherever_its_score_appears(monkeypatch):
    monkeypatch.setattr("bocage.learn.tree.cart.MOST_CLASSES_ALL_FOLDS", 35)
    random, y = np.random.default_rng(0), np.arange(1_000) % 40
    X = random.normal(size=(40, 4))[y] + random.normal(scale=0.3, size=(len(y), 4))
    model = TreeClassifier().fit(X, y)
    score, evaluation = model.model_.record["cross_validated"], bocage.evaluate(model, X, y)
    assert (model.model_.folds["count"], score["n_units"]) == (2, 400)
    assert evaluation.scores["skill"].value == pytest.approx(score["skill"])
    assert "2 folds" in str(evaluation)
