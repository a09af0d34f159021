import numpy as np
import pytest
from sklearn.metrics import r2_score
from support import FEATURES, mixed_table

import bocage
from bocage import BoostingClassifier, BoostingRegressor
from bocage.learn.boosting import blend


def table(n_rows, effect, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, size=(n_rows, 6))
    return X, effect(X) + random.normal(size=n_rows)


def additive(X):
    return X @ np.linspace(-1, 1, 6)


def product(X):
    return 2 * X[:, 0] * X[:, 1] * np.sign(X[:, 2])


def share_of_stumps(model):
    return sum(member["share"] for member in model.blend_ if member["max_leaf_nodes"] == 2)


def test_effects_that_add_up_get_stumps_and_beat_one_model_of_large_trees():
    rows, others = table(300, additive), table(2000, additive, seed=1)
    model, single = BoostingRegressor().fit(*rows), BoostingRegressor(learning_rate=0.1).fit(*rows)
    assert share_of_stumps(model) >= 0.5
    assert model.score(*others) > single.score(*others) + 0.02
    assert sum(member["share"] for member in model.blend_) == 1
    assert sum(member["n_rounds"] for member in model.blend_) == model.n_iter_
    assert len(model.validation_score_) == model.n_iter_ + 1


def test_an_interaction_gets_no_stumps():
    assert share_of_stumps(BoostingRegressor().fit(*table(600, product))) == 0


def test_the_blend_is_the_same_on_any_number_of_threads_and_once_saved(tmp_path):
    rows = mixed_table(200)
    X, y = rows.select(FEATURES), rows["tier"]
    one, many = (BoostingClassifier(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    many.save(tmp_path / "blend.bocage")
    loaded = bocage.load(tmp_path / "blend.bocage")
    assert np.array_equal(one.predict_proba(X), loaded.predict_proba(X))
    assert (loaded.learning_rate, loaded.max_leaf_nodes, loaded.blend_) == ("auto", "auto", one.blend_)


def test_the_held_out_score_of_noise_is_not_raised_by_the_choices():
    models = [BoostingRegressor().fit(*table(60, lambda X: 0, seed)) for seed in range(20)]
    assert np.mean([model.model_.record["held_out"]["skill"] for model in models]) < 0
    at_the_chosen = [1 - model.validation_score_[-1] / model.validation_score_[0] for model in models]
    assert np.mean(at_the_chosen) > 0


def test_a_blend_keeps_a_monotonic_constraint():
    X, y = table(200, lambda X: np.sin(2 * X[:, 0]) + X[:, 0])
    model = BoostingRegressor(monotonic_cst=[1, 0, 0, 0, 0, 0]).fit(X, y)
    line = np.column_stack([np.linspace(-2, 2, 99), np.zeros((99, 5))])
    assert np.diff(model.predict(line)).min() >= -1e-12
    assert np.ptp(model.predict(line)) > 1


def test_any_tuning_or_a_large_table_gives_one_model_of_the_usual_settings(monkeypatch):
    X, y = table(200, additive)
    usual = BoostingRegressor(learning_rate=0.1, max_leaf_nodes=31).fit(X, y)
    assert np.array_equal(BoostingRegressor(max_iter=999).fit(X, y).predict(X), usual.predict(X))
    monkeypatch.setattr(blend, "_MOST_ROWS", 199)
    assert np.array_equal(BoostingRegressor().fit(X, y).predict(X), usual.predict(X))
    assert usual.blend_ == []


def test_validation_rows_measure_the_very_blend_that_predicts():
    (X, y), (X_val, y_val) = table(200, additive), table(150, additive, seed=1)
    model = BoostingRegressor().fit(X, y, X_val=X_val, y_val=y_val)
    assert -model.validation_score_[-1] == pytest.approx(np.mean((model.predict(X_val) - y_val) ** 2) / 2)
    held_out = model.model_.record["held_out"]
    assert held_out["n_rows"] == 150
    assert held_out["skill"] == pytest.approx(r2_score(y_val, model.predict(X_val)), abs=0.05)
