"""Validation rows, stages, interaction constraints and the Tweedie losses, against other libraries."""

from itertools import combinations

import lightgbm
import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import d2_tweedie_score, log_loss
from support import FEATURES, mixed_table

import bocage
from bocage import BocageError, BoostingClassifier, BoostingRegressor

FIXED = {"max_iter": 8, "max_leaf_nodes": 6, "early_stopping": False}
RANDOM = np.random.default_rng(0)
#: Few values, so that every library cuts the same bins.
X = RANDOM.integers(0, 12, (600, 4)).astype(float)
MEAN = np.exp(0.1 * X[:, 0] + 0.02 * X[:, 1] * X[:, 2] - 0.1 * X[:, 3])
AMOUNT = 300 * RANDOM.gamma(3, MEAN / 3)
CLAIMS = AMOUNT * (RANDOM.random(600) < 0.4)
WEIGHT = RANDOM.uniform(0.5, 2, 600)


def paths(model):
    """The columns on the way to each node."""
    for tree in model.model_.trees:
        asked = [frozenset()]
        for parent in tree.parent[1:]:
            asked.append(asked[parent] | {int(tree.column[parent])})
        yield from asked


def test_the_gamma_loss_is_scikit_learns():
    settings = {"loss": "gamma", "l2_regularization": 3.0, **FIXED}
    ours, theirs = (
        kind(**settings).fit(X, AMOUNT, WEIGHT) for kind in (BoostingRegressor, HistGradientBoostingRegressor)
    )
    assert ours.predict(X) == pytest.approx(theirs.predict(X), rel=1e-5)


@pytest.mark.parametrize("power", [1.2, 1.7])
def test_the_tweedie_loss_is_lightgbms(power):
    settings = FIXED | {"min_samples_leaf": 1, "max_leaf_nodes": 4, "l2_regularization": 50.0}
    ours = BoostingRegressor("tweedie", power=power, **settings).fit(X, CLAIMS, WEIGHT)
    theirs = lightgbm.LGBMRegressor(
        objective="tweedie",
        tweedie_variance_power=power,
        n_estimators=8,
        num_leaves=4,
        min_child_samples=1,
        reg_lambda=50.0,
        n_jobs=1,
        verbose=-1,
    ).fit(X, CLAIMS, WEIGHT)
    assert ours.predict(X) == pytest.approx(theirs.booster_.predict(X), rel=1e-5)


@pytest.mark.parametrize(("loss", "power", "y"), [("gamma", 2, AMOUNT), ("tweedie", 1.5, CLAIMS)])
def test_skill_is_the_share_of_the_deviance_that_is_explained(loss, power, y, tmp_path):
    model = BoostingRegressor(loss, **FIXED).fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    model.save(tmp_path / "model.bocage")
    expected = d2_tweedie_score(y[400:], model.predict(X[400:]), power=power)
    assert model.model_.record["held_out"]["skill"] == pytest.approx(expected)
    assert 1 - model.validation_score_[-1] / model.validation_score_[0] == pytest.approx(expected, abs=0.03)
    found = bocage.evaluate(bocage.load(tmp_path / "model.bocage"), X[400:], y[400:])
    assert "deviance explained" in str(found).lower()
    assert found.scores["skill"].value == pytest.approx(expected)


def test_an_exposure_makes_a_tweedie_model_one_of_amounts_per_unit():
    rates = BoostingRegressor("tweedie", **FIXED).fit(X, CLAIMS, exposure=WEIGHT)
    weighted = BoostingRegressor("tweedie", **FIXED).fit(X, CLAIMS / WEIGHT, WEIGHT)
    assert np.array_equal(rates.predict(X), weighted.predict(X))


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"loss": "gamma"}, CLAIMS, "zero or less"),
        ({"loss": "tweedie"}, CLAIMS - 1, "negative"),
        ({"loss": "tweedie", "power": 2}, AMOUNT, "power must be"),
        ({"interaction_cst": "all"}, AMOUNT, "interaction_cst must be"),
        ({"interaction_cst": [0, 1]}, AMOUNT, "interaction_cst must be"),
        ({"interaction_cst": [[0, 4]]}, AMOUNT, "positions below 4"),
    ],
)
def test_bad_settings_are_named(settings, y, message):
    with pytest.raises(BocageError, match=message):
        BoostingRegressor(**settings).fit(X, y)


@pytest.mark.parametrize("constraint", ["no_interactions", "pairwise", [{0, 1}], [[0, 1], (1, 2, 3)]])
def test_interaction_constraints_are_scikit_learns(constraint):
    settings = FIXED | {"interaction_cst": constraint, "max_leaf_nodes": 12}
    ours, theirs = (
        kind(**settings).fit(X, AMOUNT) for kind in (BoostingRegressor, HistGradientBoostingRegressor)
    )
    assert ours.predict(X) == pytest.approx(theirs.predict(X), rel=1e-5)


def test_more_sets_than_a_word_has_bits():
    sets = [[0]] * 70 + [list(pair) for pair in combinations(range(4), 2)]
    listed, named = (BoostingRegressor(**FIXED, interaction_cst=one) for one in (sets, "pairwise"))
    assert np.array_equal(listed.fit(X, AMOUNT).predict(X), named.fit(X, AMOUNT).predict(X))


def test_a_blend_obeys_named_sets_and_saves_them(tmp_path):
    rows = pl.DataFrame(np.tile(X[:200], 2), schema=list("abcdefgh"), orient="row")
    model = BoostingRegressor(interaction_cst=[("b", "c")]).fit(rows, np.log(MEAN[:200]))
    asked = set(paths(model))
    assert {1, 2} in asked
    assert all(path <= {1, 2} or not path & {1, 2} for path in asked)
    model.save(tmp_path / "model.bocage")
    assert bocage.load(tmp_path / "model.bocage").interaction_cst == [["b", "c"]]


@pytest.mark.parametrize("target", ["bought", "tier"])
def test_each_stage_is_the_model_of_so_many_rounds(target):
    rows = mixed_table(200).select(*FEATURES, target)
    model, short = (BoostingClassifier(**FIXED | {"max_iter": n}).fit(rows, target) for n in (5, 2))
    for method in ("predict", "predict_proba", "decision_function"):
        stages = list(getattr(model, f"staged_{method}")(rows))
        assert len(stages) == 5
        for stage, other in ((stages[1], short), (stages[4], model)):
            expected = getattr(other, method)(rows)
            assert (np.array_equal if method == "predict" else np.allclose)(stage, expected)


def test_validation_rows_choose_the_rounds_and_are_not_learnt_from():
    rows, others = (mixed_table(300, seed).select(*FEATURES, "tier") for seed in (0, 1))
    others = others.with_columns(pl.col("town").cast(pl.String).replace("Lyon", "Albi"), pl.col("age") + 0.3)
    weight = WEIGHT[:300] * (np.arange(300) % 9 > 0)
    model = BoostingClassifier(early_stopping=True, max_leaf_nodes=6)
    model.fit(rows, "tier", X_val=others, sample_weight_val=weight)
    longer = BoostingClassifier(**FIXED | {"max_iter": model.n_iter_ + 20}).fit(rows, "tier")
    stages = list(longer.staged_predict_proba(others))
    losses = [log_loss(others["tier"], stage, sample_weight=weight) for stage in stages]
    assert -model.validation_score_[1:] == pytest.approx(losses)
    assert model.n_iter_ == np.argmin(losses) + 1
    assert model.predict_proba(others) == pytest.approx(stages[model.n_iter_ - 1])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X_val": X}, "give y_val"),
        ({"y_val": CLAIMS > 0}, "without X_val"),
        ({"X_val": X[:, :3], "y_val": X[:, 0] % 2}, "3 features"),
        ({"X_val": X, "y_val": X[:, 0] % 3}, "no training row"),
        ({"X_val": X, "y_val": X[:, 0] % 2, "exposure_val": WEIGHT}, "go together"),
    ],
)
def test_bad_validation_rows_are_named(given, message):
    with pytest.raises(BocageError, match=message):
        BoostingClassifier(**FIXED).fit(X, X[:, 0] % 2, **given)


def test_validation_counts_may_all_be_zero_but_not_negative():
    model = BoostingRegressor("poisson", **FIXED)
    assert len(model.fit(X, X[:, 0], X_val=X[:9], y_val=np.zeros(9)).validation_score_) == 9
    with pytest.raises(BocageError, match="negative"):
        model.fit(X, X[:, 0], X_val=X[:9], y_val=-np.ones(9))
