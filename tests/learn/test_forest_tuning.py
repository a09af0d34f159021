import pickle

import numpy as np
import pytest
from sklearn.metrics import r2_score
from sklearn.utils.class_weight import compute_sample_weight

import bocage
from bocage import ForestClassifier, ForestRegressor, TreeClassifier
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.draws import bootstrap_counts
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.forest import ForestGrower
from bocage.learn.forest_tuning import OutOfBagJudge


def table(n_rows, noise, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, size=(n_rows, 4))
    return X, X[:, 0] * X[:, 1] + random.normal(0, noise, n_rows)


def test_noise_gets_large_leaves_and_a_clean_target_small_ones():
    noisy, clean = (ForestRegressor(40).fit(*table(1000, noise)) for noise in (6, 0))
    assert noisy.chosen_params_["min_samples_leaf"] >= 8
    assert clean.chosen_params_["min_samples_leaf"] <= 2
    deep = ForestRegressor(40, min_samples_leaf=1, max_features=None).fit(*table(1000, 6))
    X, y = table(3000, 6, seed=1)
    assert r2_score(y, noisy.predict(X)) > r2_score(y, deep.predict(X)) + 0.05


def test_the_forest_is_that_of_the_chosen_settings_and_keeps_auto(tmp_path):
    X, y = table(400, 3)
    forest = ForestRegressor(8).fit(X, y)
    assert np.array_equal(forest.predict(X), ForestRegressor(8, **forest.chosen_params_).fit(X, y).predict(X))
    assert forest.estimators_[0].min_samples_leaf == forest.chosen_params_["min_samples_leaf"] > 1
    forest.save(tmp_path / "forest.bocage")
    for copy in (bocage.load(tmp_path / "forest.bocage"), pickle.loads(pickle.dumps(forest))):
        assert (copy.min_samples_leaf, copy.max_features) == ("auto", "auto")
        assert copy.chosen_params_ == forest.chosen_params_


def test_a_given_setting_is_not_chosen():
    X, y = table(400, 6)
    deep = ForestRegressor(8, min_samples_leaf=1).fit(X, y)
    assert list(deep.chosen_params_) == ["max_features"]
    assert min(tree.rows.min() for tree in deep.model_.trees) == 1
    assert list(ForestRegressor(8, max_features=None).fit(X, y).chosen_params_) == ["min_samples_leaf"]


@pytest.mark.parametrize(("n_rows", "bootstrap"), [(99, True), (400, False)])
def test_without_enough_rows_out_of_bag_the_settings_are_scikit_learns(n_rows, bootstrap):
    X, y = table(n_rows, 6)
    numbers = ForestRegressor(3, bootstrap=bootstrap).fit(X, y)
    classes = ForestClassifier(3, bootstrap=bootstrap).fit(X, y > 0)
    assert numbers.chosen_params_ == {"min_samples_leaf": 1, "max_features": 4}
    assert classes.chosen_params_ == {"min_samples_leaf": 1, "max_features": 2}


def test_a_few_trees_foretell_the_loss_of_many():
    data = learn_dataset(*table(2000, 2), classify=False, threads=ThreadBudget())
    grower = ForestGrower(data, {"oob_score": True})
    few, counts = grower.grow_many(range(8), "growing"), [grower.counts(index) for index in range(8)]
    judge = OutOfBagJudge(data, grower.grower.task, None, counts, 37)
    foretold = 1 - next(judge.losses(few, [1])) / len(judge.rows) / data.y.var()
    many = grower.model(grower.grow_many(range(100), "growing"), validate=False).record["held_out"]["skill"]
    assert foretold == pytest.approx(many, abs=0.04)
    assert grower.model(few, validate=False).record["held_out"]["skill"] < many - 0.2


def test_balanced_subsample_weighs_each_resample_as_scikit_learn_does():
    X, y = table(300, 1)
    labels = np.digitize(y, [1, 2.5])
    settings = {"max_depth": 2, "min_samples_leaf": 5, "max_features": None}
    forest = ForestClassifier(3, class_weight="balanced_subsample", **settings).fit(X, labels)
    for index, member in enumerate(forest.estimators_):
        counts = bootstrap_counts(300, 0, index)
        drawn = np.repeat(np.arange(300), counts.astype(int))
        weight = counts * compute_sample_weight("balanced", labels, indices=drawn)
        tree = TreeClassifier(**settings).fit(X, labels, weight)
        assert member.predict_proba(X) == pytest.approx(tree.predict_proba(X))
    assert forest.model_.settings["class_weight"] == "balanced_subsample"


def test_the_choice_lowers_the_errors_that_class_weights_count():
    (X, y), (others, truth) = table(1000, 2), table(2000, 2, seed=1)

    def cost(**settings):
        forest = ForestClassifier(30, class_weight={False: 1, True: 20}, **settings).fit(X, y > 3)
        return np.sum((forest.predict(others) != (truth > 3)) * np.where(truth > 3, 20, 1))

    assert cost() < 0.9 * cost(min_samples_leaf=1, max_features="sqrt")
