"""Choosing formulas: real ones are found in their simplest form, and chance ones are not."""

import numpy as np
import polars as pl
import pytest
from support import slow

import bocage
from bocage import BocageError
from bocage.data.formulas import Formula
from bocage.learn.fitting import own_fold_models
from bocage.learn.pairs.candidates import best_cuts
from bocage.study.base.rows import bind

SEARCHES = {"greedy": {"max_depth": 3, "ccp_alpha": "cv"}, "refined": {}}


def table(n_rows=600, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame({name: random.uniform(1, 10, n_rows).round(2) for name in ("x", "y", "u", "v")})


def formulas(model):
    columns = model.model_.schema.columns
    return [columns[at].formula for at in model.model_.used_columns if columns[at].formula]


@pytest.fixture(params=SEARCHES)
def options(request):
    return SEARCHES[request.param] | {"pairs": True, "n_jobs": 1}


@pytest.mark.parametrize(
    ("formula", "threshold", "text"),
    [
        (Formula("x", "y", -1.0), 0.005, "x − y"),
        (Formula("x", "y", 1.0), 9.005, "x + y"),
        (Formula("x", "y"), 0.6, "x / y"),
        (Formula("x", "y", 0.5), 7.002, "x + 0.5 × y"),
        (Formula("x", "y", -0.35), 3.002, "x − 0.35 × y"),
    ],
)
def test_a_slanted_boundary_becomes_one_question(options, formula, threshold, text):
    rows, fresh = table(), table(seed=1)
    model = bocage.TreeClassifier(**options).fit(rows, formula(rows["x"], rows["y"]) > threshold)
    assert model.get_n_leaves() == 2
    assert formulas(model)[0].text() == text
    assert model.score(fresh, formula(fresh["x"], fresh["y"]) > threshold) > 0.985


def test_a_step_in_a_ratio_is_the_first_question_despite_noise(options):
    rows = table(1_500)
    chance = 0.1 + 0.6 * (rows["x"] / rows["y"] > 0.8).to_numpy()
    model = bocage.TreeClassifier(**options).fit(rows, np.random.default_rng(2).random(1_500) < chance)
    assert formulas(model) == [Formula("x", "y")]
    assert model.model_.tree.threshold[0] == pytest.approx(0.8, abs=0.03)


def test_a_difference_is_preferred_to_a_coefficient_that_the_rows_cannot_tell_from_it():
    rows, noise = table(), np.random.default_rng(1).normal(size=600)
    y = (rows["x"] - 1.04 * rows["y"] > 3).to_numpy() + 0.5 * noise
    assert formulas(bocage.TreeRegressor(max_depth=1, pairs=True).fit(rows, y)) == [Formula("x", "y", -1.0)]


@pytest.mark.slow
def test_formulas_seldom_appear_where_the_truth_is_square(options):
    asked = 0
    for seed in range(10):
        rows, noise = table(300, seed), np.random.default_rng(100 + seed).normal(size=300)
        y = 2 * (rows["x"] > 5).to_numpy() + (rows["u"] > 7).to_numpy() + noise
        asked += bool(formulas(bocage.TreeRegressor(**options).fit(rows, y)))
    assert asked <= 1


def test_held_out_outcomes_do_not_reach_a_folds_tree(options):
    rows, first = table(), np.arange(600) < 300
    splits = [
        (np.flatnonzero(first), np.flatnonzero(~first)),
        (np.flatnonzero(~first), np.flatnonzero(first)),
    ]
    y = np.where(first, rows["x"] + rows["y"] > 11, rows["u"] / rows["v"] > 2).astype(float)
    model = bocage.TreeRegressor(**options | {"cv": splits, "ccp_alpha": 0.01}).fit(rows, y)
    folds = own_fold_models(model.model_, bind(model, rows, y).data).models
    asked = [[one.schema.names[at] for at in one.used_columns] for one in folds]
    assert asked == [["x + y"], ["u / v"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "roles"),
    [
        ({"criterion": "absolute_error"}, {}),
        ({"criterion": "poisson"}, {"sample_weight": np.arange(600) % 3}),
        ({"max_features": 3}, {"groups": np.arange(600) // 4}),
        ({}, {"exposure": np.full(600, 2.0), "time": np.arange(600)}),
    ],
)
def test_every_criterion_and_role_finds_the_ratio_on_any_number_of_threads(given, roles):
    rows = table()
    y = np.random.default_rng(0).poisson(np.where(rows["x"] / rows["y"] > 2, 20, 4))
    one, two = (bocage.TreeRegressor(pairs=True, n_jobs=n, **given).fit(rows, y, **roles) for n in (1, 2))
    assert Formula("x", "y") in formulas(one)
    assert np.array_equal(one.predict(rows), two.predict(rows))


def test_a_constrained_column_is_in_no_formula(options):
    rows = table()
    y = (rows["x"] > rows["y"]).cast(float) + (rows["u"] > rows["v"]).cast(float)
    model = bocage.TreeRegressor(monotonic_cst=[1, 0, 0, 0], **options).fit(rows, y)
    assert formulas(model)
    assert not any("x" in formula.operands for formula in formulas(model))
    assert (model.predict(rows.with_columns(pl.col("x") + 2)) >= model.predict(rows)).all()


def test_a_formula_never_takes_the_name_of_a_column(options):
    rows = table().with_columns(pl.col("u").alias("x − y"))
    model = bocage.TreeClassifier(**options).fit(rows, rows["x"] > rows["y"])
    assert len(set(model.model_.schema.names)) == len(model.model_.schema.names)
    assert model.score(rows, rows["x"] > rows["y"]) > 0.98


def test_no_cut_parts_values_that_differ_by_rounding():
    rows = table().with_columns(pl.all().round(1))
    y = (rows["x"] - rows["y"]).to_numpy() + 0.1 * np.random.default_rng(0).normal(size=600)
    model = bocage.TreeRegressor(pairs=True, ccp_alpha=0).fit(rows, y).model_
    thresholds = model.tree.threshold[model.tree.column == model.schema.names.index("x − y")]
    assert len(thresholds) > 50
    assert all(len(repr(threshold)) < 7 for threshold in thresholds.tolist())


@pytest.mark.parametrize("cell", [np.nan, *map(slow, [np.inf, 1e308, 0.0])])
def test_odd_cells_and_too_few_numbers_do_no_harm(options, cell):
    rows = table(200).to_numpy().copy()
    y = rows[:, 0] > rows[:, 1]
    rows[::9, 0] = rows[::7, 1] = rows[:, 2] = cell
    assert formulas(bocage.TreeClassifier(**options).fit(rows, y))
    assert not formulas(bocage.TreeClassifier(**options).fit(rows[:, :1], y))


def test_the_best_cut_is_that_of_brute_force():
    random = np.random.default_rng(0)
    cells = np.where(random.random((6, 40)) < 0.2, np.nan, random.integers(8, size=(6, 40)))
    weight, labels = random.uniform(0.5, 2, 40), random.normal(size=(2, 40))
    residuals = labels - np.average(labels, axis=1, weights=weight)[:, None]

    def gain(left):
        if not 3 <= left.sum() <= 37:
            return 0.0
        sides = (left, ~left)
        return sum(np.square(residuals[:, side] @ weight[side]).sum() / weight[side].sum() for side in sides)

    cuts = best_cuts(cells, residuals, weight, 3)
    for index, row in enumerate(cells):
        ways = [(row <= cut) | (np.isnan(row) & gaps) for cut in range(8) for gaps in (False, True)]
        assert cuts.gain[index] == pytest.approx(max(map(gain, ways)))
        assert cuts.gain[index] == pytest.approx(gain(cuts.sends_left(index, row)))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pairs": True, "search": "optimal", "max_depth": 2}, "optimal search cannot"),
        ({"pairs": "yes"}, "True or"),
    ],
)
def test_pairs_are_refused_where_they_cannot_work(given, message):
    with pytest.raises(BocageError, match=message):
        bocage.TreeRegressor(**given).fit(table(20), "x")
