import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table

from bocage import BoostingClassifier, ForestClassifier, TreeClassifier, TreeRegressor, stability


def test_a_real_step_recurs_and_noise_does_not():
    random = np.random.default_rng(0)
    X = random.random((1000, 6))
    y = 3 * (X[:, 2] > 0.6) + random.normal(size=1000)
    result = stability(TreeRegressor(max_depth=2).fit(X, y), X, y, n_resamples=40)
    step, *chance = result.questions
    assert (step.recurs, result.columns[0].column, result.columns[0].first) == (1, "x2", 1)
    assert (step.threshold.low, step.threshold.high) == pytest.approx((0.6, 0.6), abs=0.01)
    assert max(question.recurs for question in chance) < 0.6
    few = stability(TreeRegressor(max_depth=2).fit(X, y), X, y, n_resamples=4).questions[0]
    assert (few.recurs, few.threshold) == (1, None)


def test_questions_recur_in_whichever_order_they_are_asked():
    a, b = np.tile([0, 0, 1, 1], 100), np.tile([0, 1], 200)
    table = pl.DataFrame({"a": a, "b": np.array(["no", "yes"])[b], "t": a + b})
    result = stability(TreeRegressor().fit(table, "t"), table, n_resamples=40)
    assert [question.recurs for question in result.questions][:2] == [1, 1]
    assert all(0.2 < use.first < 0.8 for use in result.columns)


@pytest.mark.parametrize("size", [1, 4])
def test_one_leaf_varies_as_a_mean_of_its_groups_does(size):
    random = np.random.default_rng(0)
    X, y, groups = (
        random.random((800, 1)),
        random.normal(size=800 // size).repeat(size),
        np.arange(800) // size,
    )
    result = stability(TreeRegressor(ccp_alpha=9).fit(X, y), X, y, groups=groups, n_resamples=200)
    assert result.questions == ()
    assert result.prediction_spread == pytest.approx(y.std() / np.sqrt(800 / size), rel=0.15)


def test_ensembles_are_steadier_than_an_unpruned_tree():
    table = mixed_table(300)
    tree, *ensembles = (
        stability(model.fit(table[FEATURES], table["bought"]), table, n_resamples=4)
        for model in (
            TreeClassifier(ccp_alpha=0),
            ForestClassifier(n_estimators=20),
            BoostingClassifier(max_iter=20),
        )
    )
    assert all(0 < result.prediction_spread < tree.prediction_spread / 1.5 for result in ensembles)


def test_the_shots_keep_their_distances_but_not_their_corner(shots):
    train = shots[0]
    model = TreeRegressor(max_depth=3, min_samples_leaf=1500).fit(
        train["distance", "x", "y"], train["points"]
    )
    recurs = {question.condition.high: question.recurs for question in stability(model, train).questions}
    assert min(recurs[0.46], recurs[6.55], recurs[1.07]) > 0.9 > recurs[2.393]
