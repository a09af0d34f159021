import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import bocage
from bocage import BocageError, BoostingClassifier, ForestClassifier, ForestRegressor, TreeClassifier

FIVE_TO_ONE = {0: 1, 1: 5}


def table(n_rows, seed, shift=-1.2):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 4)), columns=list("abcd"))
    return X, (random.random(n_rows) < expit(X.a + 0.5 * X.b + shift)).astype(int).rename("y")


@pytest.mark.parametrize("class_weight", [{0: 1, 1: 10}, {0: 1, 1: 100}, "balanced"], ids=str)
def test_a_forest_answers_a_heavy_class_about_as_often_as_scikit_learns(class_weight):
    (X, y), new = table(1500, 0, -2.5), table(1000, 1)[0]
    as_theirs = {"min_samples_leaf": 1, "max_features": "sqrt"}
    plain = ForestClassifier(60, **as_theirs).fit(X, y).predict(new).mean()
    forest = ForestClassifier(60, class_weight=class_weight, oob_score=True, **as_theirs).fit(X, y)
    theirs = RandomForestClassifier(60, class_weight=class_weight, random_state=0).fit(X, y)
    assert forest.predict(new).mean() > 2 * plain
    assert forest.predict(new).mean() == pytest.approx(theirs.predict(new).mean(), abs=0.05)
    assert np.isfinite(forest.oob_decision_function_).all()


def test_balanced_evens_out_counts_in_trees_and_boosting_and_weights_in_forests():
    X, y = table(400, 0)
    weight = np.where(y == 1, 3.0, 1.0)
    theirs = DecisionTreeClassifier(max_depth=1, class_weight="balanced").fit(X, y, weight).tree_.value[0, 0]
    tree = TreeClassifier(max_depth=1, class_weight="balanced", search="greedy").fit(X, y, weight)
    assert tree.model_.tree.value[0] == pytest.approx(theirs) == [0.25, 0.75]
    boosted = BoostingClassifier(max_iter=1, early_stopping=False, class_weight="balanced").fit(X, y, weight)
    assert expit(boosted.model_.ensemble.base[0]) == pytest.approx(0.75)
    forest = ForestClassifier(1, bootstrap=False, class_weight="balanced").fit(X, y, weight)
    assert forest.model_.trees[0].value[0] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    "estimator",
    [
        TreeClassifier(),
        ForestClassifier(20, min_samples_leaf=20),
        BoostingClassifier(max_iter=30, max_depth=2),
    ],
    ids=["tree", "forest", "boosting"],
)
def test_skill_undoes_class_weights_and_answers_keep_them(estimator):
    (X, y), (new, truth) = table(1500, 0), table(1500, 1)
    model = estimator.set_params(class_weight=FIVE_TO_ONE).fit(X, y)
    odds = model.predict_proba(new) / [1, 5]
    brier = np.mean(np.square(truth - odds[:, 1] / odds.sum(axis=1)))
    scores = bocage.evaluate(model, new, truth).scores
    assert scores["skill"].value == pytest.approx(1 - brier / np.var(truth))
    assert scores["skill"].value > 0.05
    assert scores["recall"].value == pytest.approx(model.predict(new)[truth == 1].mean())


def test_a_tree_with_class_weights_has_one_score_and_is_not_called_useless(tmp_path):
    X, y = table(1000, 0)
    model = TreeClassifier(class_weight=FIVE_TO_ONE).fit(X, y)
    training, validated = bocage.describe(model).scores
    assert training.accuracy == pytest.approx(model.score(X, y))
    assert validated.skill == pytest.approx(bocage.evaluate(model, X, y).scores["skill"].value)
    bocage.report(model, X, y, path=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Do not act on it" not in page
    assert f"the figure is {y.mean():.1%}" in page


def test_a_monotone_forest_gives_no_quantiles():
    X, _ = table(100, 0)
    forest = ForestRegressor(3, keep_targets=True, monotonic_cst={"b": 1}).fit(X, "a")
    with pytest.raises(BocageError, match="monotonic_cst"):
        forest.predict_quantiles(X)
