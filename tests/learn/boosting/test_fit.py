import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage import BocageError, BoostingClassifier, BoostingRegressor
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget, watching
from bocage.learn.fitting import fit_model
from bocage.learn.folds import hold_out_rows

TABLE, OTHERS = mixed_table(1_200), mixed_table(1_200, seed=1)
X, X_NEW = TABLE.select(FEATURES), OTHERS.select(FEATURES)
SHORT = {"early_stopping": False, "max_iter": 15}


def kind_for(target):
    return BoostingRegressor if target == "amount" else BoostingClassifier


@pytest.mark.parametrize(("target", "least"), [("amount", 0.88), ("bought", 0.88), ("tier", 0.79)])
def test_a_default_model_is_good_says_how_good_and_survives_its_file(target, least, tmp_path):
    model = kind_for(target)().fit(X, TABLE[target])
    score, held_out = model.score(X_NEW, OTHERS[target]), model.model_.record["held_out"]
    assert score > least
    assert (held_out["accuracy"] or held_out["skill"]) == pytest.approx(score, abs=0.04)
    assert model.model_.trees[0].rows[0] == len(X)
    model.save(tmp_path / "model.bocage")
    loaded = bocage.load(tmp_path / "model.bocage")
    assert np.array_equal(loaded.predict(X_NEW), model.predict(X_NEW))
    assert np.array_equal(loaded.fit(X, TABLE[target]).predict(X_NEW), model.predict(X_NEW))


def test_noise_is_given_few_rounds_even_when_its_rows_are_doubled():
    random = np.random.default_rng(0)
    noise, y = np.tile(random.normal(size=(700, 4)), (2, 1)), np.tile(random.normal(size=700), 2)
    assert BoostingRegressor().fit(noise, y).n_iter_ < 15


def test_early_stopping_keeps_the_best_round_and_reports_the_rows_that_it_held_out():
    data = learn_dataset(X, TABLE["amount"], classify=False, threads=ThreadBudget())
    test = hold_out_rows(data, 0.2, 0).test
    model = BoostingRegressor(early_stopping=True, validation_fraction=0.2, tol=0).fit(X, TABLE["amount"])
    assert model.n_iter_ == model.validation_score_.argmax() == len(model.validation_score_) - 21
    errors = model.predict(X[test]) - data.y[test]
    assert model.validation_score_.max() == pytest.approx(-np.mean(errors**2) / 2)
    assert model.model_.record["held_out"]["skill"] == pytest.approx(model.score(X[test], data.y[test]))


def test_groups_and_times_are_held_out_whole():
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(100), 30)
    marks, y = (group + random.random(3_000) / 2)[:, None], random.normal(size=100)[group]

    def skill(**roles):
        return BoostingRegressor(max_iter=40).fit(marks, y, **roles).model_.record["held_out"]["skill"]

    assert skill() > 0.7
    assert skill(groups=group) < 0.2
    assert skill(time=group) < 0.2


def test_validating_scores_a_model_without_changing_it():
    data = learn_dataset(X, TABLE["tier"], classify=True, threads=ThreadBudget())
    plain = fit_model("boosting", data, SHORT)
    validated = fit_model("boosting", data, plain.settings, validate=True)
    assert "held_out" not in plain.record
    assert validated.record["held_out"]["n_rows"] == 120
    assert np.array_equal(
        plain.values(data.matrix, ThreadBudget()), validated.values(data.matrix, ThreadBudget())
    )


@pytest.mark.parametrize(
    ("scale", "shift", "weight"), [(2.0**900, 0, 1), (2.0**-900, 0, 2.0**-500), (1, 1e9, 3)]
)
def test_the_units_of_the_target_and_of_the_weights_do_not_matter(scale, shift, weight):
    y = TABLE["amount"].to_numpy()
    plain = BoostingRegressor(max_iter=5).fit(X, y).predict(X)
    moved = BoostingRegressor(max_iter=5).fit(X, y * scale + shift, weight).predict(X)
    assert (moved - shift) / scale == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotonic_constraint_holds_everywhere(loss, sign):
    random = np.random.default_rng(0)
    cells = random.random((1_500, 2))
    y = random.poisson(5 + sign * 3 * cells[:, 0] + 2 * np.sin(20 * cells[:, 0]) * cells[:, 1])
    model = BoostingRegressor(loss, **SHORT, monotonic_cst=[sign, 0]).fit(cells, y)
    grid = np.stack(np.meshgrid(np.linspace(0, 1, 200), np.linspace(0, 1, 20)), axis=-1)
    steps = sign * np.diff(model.predict(grid.reshape(-1, 2)).reshape(20, 200))
    assert steps.min() >= 0 < steps.max()


def test_an_exposure_gives_rates():
    random = np.random.default_rng(0)
    risky, years = random.random(8_000) < 0.5, random.uniform(0.1, 3, 8_000)
    model = BoostingRegressor().fit(
        risky[:, None], random.poisson(years * (0.1 + 0.4 * risky)), exposure=years
    )
    assert model.predict([[False], [True]]) == pytest.approx([0.1, 0.5], rel=0.2)
    with pytest.raises(BocageError, match="poisson"):
        BoostingRegressor("absolute_error").fit(risky[:, None], risky * 1.0, exposure=years)


def test_class_weights_are_sample_weights():
    weighted = BoostingClassifier(**SHORT).fit(X, TABLE["bought"], np.where(TABLE["bought"], 4.0, 1.0))
    by_class = BoostingClassifier(**SHORT, class_weight={True: 4}).fit(X, TABLE["bought"])
    assert np.array_equal(weighted.predict_proba(X), by_class.predict_proba(X))


@pytest.mark.parametrize("n_levels", [60, 1_000])
def test_a_column_of_many_meaningless_levels_does_little_harm(n_levels):
    def with_codes(table, seed):
        codes = np.random.default_rng(seed).integers(0, n_levels, len(table))
        return table.with_columns(code=pl.Series(codes).cast(pl.String))

    clean = BoostingRegressor().fit(X, TABLE["amount"]).score(X_NEW, OTHERS["amount"])
    model = BoostingRegressor().fit(with_codes(X, 5), TABLE["amount"])
    assert model.score(with_codes(X_NEW, 6), OTHERS["amount"]) > clean - 0.015
    assert model.feature_importances_[-1] < 0.03


def test_very_rare_classes_do_not_make_the_steps_diverge():
    random = np.random.default_rng(0)
    cells = random.normal(size=(20_000, 3))
    y = np.where(np.arange(20_000) < 6, 2 + np.arange(20_000) % 3, cells[:, 0] > 0)
    assert BoostingClassifier(**SHORT).fit(cells, y).score(cells, y) > 0.995


def test_each_round_draws_its_own_rows():
    trees = BoostingRegressor(**SHORT, subsample=0.5).fit(X, TABLE["amount"]).model_.trees
    sizes = [tree.rows[0] for tree in trees]
    assert len(set(sizes)) > 5
    assert np.mean(sizes) == pytest.approx(600, rel=0.03)


@pytest.mark.parametrize(
    "settings", [{}, {"subsample": 1e-9}, {"min_samples_leaf": 1, "max_leaf_nodes": None}]
)
@pytest.mark.parametrize("y", [[2.0], [2.0, 2.0, 2.0], [0.0, 1.0, 1.0]])
@pytest.mark.parametrize("kind", [BoostingRegressor, BoostingClassifier])
def test_tiny_tables_and_constant_targets_give_sound_models(kind, y, settings, tmp_path):
    cells = np.arange(len(y))[:, None]
    kind(**settings).fit(cells, y).save(tmp_path / "model.bocage")
    assert bocage.load(tmp_path / "model.bocage").predict(cells)[-1] == pytest.approx(y[-1], abs=0.4)


def test_progress_reaches_the_end_of_every_stage():
    stages = []

    def watch(name, work):
        stages.append(stage := {"name": name, "left": work})
        return lambda done: stage.update(left=stage["left"] - done)

    with watching(watch):
        BoostingRegressor(n_jobs=1).fit(X, TABLE["amount"])
    assert stages[-1]["name"] == "boosting"
    assert not any(stage["left"] for stage in stages)


def test_an_interruption_stops_every_thread():
    def watch(name, work):
        def advance(done):
            if name == "boosting" and done:
                raise KeyboardInterrupt

        return advance

    table = mixed_table(8_000)
    with watching(watch), pytest.raises(KeyboardInterrupt):
        BoostingRegressor(**SHORT, n_jobs=2).fit(table.select(FEATURES), table["amount"])


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "log_loss"},
        {"quantile": 1.0, "loss": "quantile"},
        {"learning_rate": 0},
        {"max_iter": 0},
        {"max_leaf_nodes": 1},
        {"min_samples_leaf": 1.5},
        {"l2_regularization": -1},
        {"max_features": "sqrt"},
        {"subsample": 1.5},
        {"max_bins": 256},
        {"early_stopping": "yes"},
        {"validation_fraction": 1},
    ],
)
def test_a_wrong_parameter_is_named(settings):
    with pytest.raises(BocageError, match=f"^{next(iter(settings))} must be"):
        BoostingRegressor(**settings).fit(X, TABLE["amount"])
