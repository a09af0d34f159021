import pickle

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score
from support import FEATURES, mixed_table

import bocage
from bocage import BocageError, ForestClassifier, ForestRegressor, TreeRegressor
from bocage.engine.runtime.draws import bootstrap_counts

TABLE, OTHERS = mixed_table(), mixed_table(seed=1)
X, Y = TABLE.select(FEATURES), TABLE["amount"].to_numpy()


def test_a_forest_is_the_mean_of_exact_trees_on_weighted_resamples():
    forest = ForestRegressor(4, min_samples_leaf=1, max_features=None).fit(X, Y)
    trees = [TreeRegressor(ccp_alpha=0).fit(X, Y, bootstrap_counts(len(Y), 0, index)) for index in range(4)]
    for member, tree in zip(forest.estimators_, trees, strict=True):
        assert np.array_equal(member.predict(OTHERS), tree.predict(OTHERS))
    assert forest.predict(OTHERS) == pytest.approx(np.mean([tree.predict(OTHERS) for tree in trees], axis=0))
    assert "├─" in str(bocage.describe(forest.estimators_[0]))


def test_columns_are_drawn_evenly_at_each_node():
    forest = ForestRegressor(300, max_features=1, max_depth=2).fit(X, Y)
    roots = [tree.column[0] for tree in forest.model_.trees]
    assert np.bincount(roots) == pytest.approx([60] * 5, abs=25)
    assert np.mean([tree.column[0] == tree.column[1] for tree in forest.model_.trees]) < 0.3


def test_the_forest_is_the_same_on_any_number_of_threads_and_differs_by_seed():
    one, many, other = (
        ForestClassifier(12, n_jobs=n_jobs, random_state=seed).fit(X, TABLE["tier"]).predict_proba(OTHERS)
        for n_jobs, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert np.array_equal(one, many)
    assert not np.array_equal(one, other)


def test_out_of_bag_figures_come_from_the_trees_that_left_each_row_out():
    forest = ForestRegressor(30, oob_score=True).fit(X, Y)
    left_out = np.array([bootstrap_counts(len(Y), 0, index) == 0 for index in range(30)])
    answers = np.array([member.predict(X) for member in forest.estimators_])
    expected = (answers * left_out).sum(axis=0) / left_out.sum(axis=0)
    assert forest.oob_prediction_ == pytest.approx(expected)
    assert forest.oob_score_ == pytest.approx(r2_score(Y, expected))
    curve = bocage.describe(forest).skill_by_trees
    assert curve[1] == pytest.approx(r2_score(Y[left_out[0]], answers[0, left_out[0]]))
    assert curve[1] < curve[30] == forest.oob_score_


def test_doubled_noise_has_no_out_of_bag_skill():
    random = np.random.default_rng(0)
    features, y = np.tile(random.normal(size=(300, 4)), (2, 1)), np.tile(random.normal(size=300), 2)
    assert ForestRegressor(40, oob_score=True).fit(features, y).oob_score_ < 0.05


def test_shuffling_a_noise_column_loses_nothing():
    noisy = X.with_columns(noise=np.random.default_rng(0).normal(size=len(Y)))
    lost = ForestRegressor(40, oob_importance=True).fit(noisy, Y).oob_importances_
    assert abs(lost[-1]) < 0.01
    assert lost[:-1].min() > 0.05


def test_quantiles_are_those_of_the_targets_that_share_a_rows_leaves(tmp_path):
    forest = ForestRegressor(20, min_samples_leaf=5, keep_targets=True).fit(X, Y)
    forest.save(tmp_path / "forest")
    found = bocage.load(tmp_path / "forest").predict_quantiles(OTHERS, [0.1, 0.5, 0.9])
    counts, leaves = np.array([bootstrap_counts(len(Y), 0, index) for index in range(20)]).T, forest.apply(X)
    for row, own in enumerate(forest.apply(OTHERS)[:25]):
        weights = (leaves == own) * counts
        weights = (weights / weights.sum(axis=0)).sum(axis=1)
        assert found[row] == pytest.approx(
            np.quantile(Y, np.array([0.1, 0.5, 0.9]) - 1e-9, weights=weights, method="inverted_cdf")
        )
    truth = OTHERS["amount"].to_numpy()
    assert 0.75 < np.mean((found[:, 0] <= truth) & (truth <= found[:, 2])) < 0.93
    with pytest.raises(BocageError, match="keep_targets=True"):
        ForestRegressor(2).fit(X, Y).predict_quantiles(X)


def test_a_saved_forest_is_a_third_of_scikit_learns_pickle(tmp_path):
    random = np.random.default_rng(0)
    features = random.normal(size=(3_000, 6))
    y = features[:, 0] * features[:, 1] + random.normal(size=3_000)
    ForestRegressor(10).fit(features, y).save(tmp_path / "forest")
    assert 3 * (tmp_path / "forest").stat().st_size < len(
        pickle.dumps(RandomForestRegressor(10).fit(features, y))
    )
