import numpy as np
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage.estimators.distilling import distill

TABLE = mixed_table()


def test_a_tree_that_fits_in_the_limit_is_recovered_whole():
    original = bocage.TreeClassifier(max_leaf_nodes=2).fit(TABLE[["age", "member"]], TABLE["tier"])
    mimic = distill(original, TABLE)
    assert mimic.get_n_leaves() == 2
    np.testing.assert_allclose(mimic.predict_proba(TABLE), original.predict_proba(TABLE))
    assert (mimic.fidelity_.r2, mimic.fidelity_.agreement) == pytest.approx((1, 1))


def test_leaves_hold_the_mean_probabilities_and_the_counts_of_their_rows():
    forest = bocage.ForestClassifier(5, max_depth=5).fit(TABLE[FEATURES], TABLE["tier"])
    weight = 1 + np.arange(len(TABLE)) % 3
    mimic = distill(forest, TABLE, max_leaf_nodes=5, sample_weight=weight)
    tree, leaves, answers = mimic.model_.tree, mimic.apply(TABLE), forest.predict_proba(TABLE)
    assert tree.n_leaves == 5 and tree.rows[0] == len(TABLE)
    for leaf in np.unique(leaves):
        inside = leaves == leaf
        np.testing.assert_allclose(tree.value[leaf], np.average(answers[inside], 0, weight[inside]))
        assert tree.rows[leaf] == inside.sum()


def test_fidelity_is_measured_on_rows_that_the_tree_did_not_see():
    random = np.random.default_rng(0)
    X, noise = random.normal(size=(300, 4)), random.normal(size=300)
    original = bocage.TreeRegressor(ccp_alpha=0).fit(X, noise)
    mimic = distill(original, X, max_leaf_nodes=None)
    assert mimic.score(X, original.predict(X)) == pytest.approx(1)
    assert mimic.fidelity_.r2 < 0


def test_fidelity_is_never_shown_as_a_score_on_the_target(tmp_path):
    forest = bocage.ForestRegressor(5, max_depth=5).fit(TABLE[FEATURES], TABLE["amount"])
    mimic = distill(forest, TABLE)
    assert "no score on the real target" in str(mimic.fidelity_)
    assert mimic.fidelity_.to_frame()["r2"].item() == mimic.fidelity_.r2 > 0.5
    mimic.save(tmp_path / "model")
    loaded = bocage.load(tmp_path / "model")
    assert loaded.fidelity_.r2 == mimic.fidelity_.r2
    assert loaded.model_.fingerprint is None and not bocage.describe(loaded).scores


def test_one_row_is_too_few():
    original = bocage.TreeRegressor(max_depth=2).fit(TABLE[FEATURES], TABLE["amount"])
    with pytest.raises(bocage.BocageError, match="too few rows"):
        distill(original, TABLE[:1])
