"""Figures that copies of rows, class weights, quantiles and exact rules could make false."""

import numpy as np
import pandas as pd
import pytest

import bocage
from bocage import BoostingRegressor, ForestClassifier, TreeClassifier, TreeRegressor
from bocage.apps.report.charts import gain_chart
from bocage.views.language.wording import Wording


def draw(n_rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n_rows, 2)), columns=["a", "b"])
    return table.assign(y=2.0 * (table.a > 0) + random.normal(size=n_rows))


def widths(figures):
    return [one.high - one.low for one in figures]


@pytest.mark.parametrize("settings", [{"max_leaf_nodes": 2}, {"max_depth": 1}])
def test_copies_of_training_rows_narrow_no_interval(settings):
    table = draw(200)
    found = []
    for rows in (table, pd.concat([table] * 4)):
        model = TreeRegressor(**settings).fit(rows, "y")
        for rules in (bocage.rules(model), bocage.rules(model, rows)):
            found.append(widths(leaf.training for leaf in (*rules.leaves, rules.overall)))
    np.testing.assert_allclose(found[1:], found[:1] * 3, rtol=0.1)


def test_copies_of_other_rows_narrow_no_interval():
    model, other = TreeRegressor(max_depth=1).fit(draw(200), "y"), draw(200, 1)
    found = []
    for rows in (other, pd.concat([other] * 4)):
        evaluation = bocage.evaluate(model, rows, by=(rows.b > 0).to_numpy())
        figures = [*evaluation.scores.values(), *(group.actual for group in evaluation.by.groups)]
        found.append(widths([*figures, *(leaf.supplied for leaf in bocage.rules(model, rows).leaves)]))
    np.testing.assert_allclose(*found, rtol=0.01)


def test_all_the_rows_have_one_interval():
    table = draw(60).assign(years=np.random.default_rng(1).lognormal(2, 1, 60))
    table["y"] = np.random.default_rng(2).poisson(table.years)
    model = TreeRegressor(max_depth=1).fit(table, "y", exposure="years")
    overall, score = bocage.rules(model).overall.training, bocage.evaluate(model, table).scores["overall"]
    assert (score.low, score.high) == pytest.approx((overall.low, overall.high), rel=1e-4)


def skewed(n_rows, seed):
    table = draw(n_rows, seed)
    return table.assign(y=np.exp(table.y), side=table.a > 0, half=table.b > 0)


def test_a_median_is_set_beside_medians():
    model = TreeRegressor(criterion="absolute_error", max_depth=1).fit(skewed(400, 0)[["a", "y"]], "y")
    other = skewed(400, 1).assign(leaf=lambda rows: model.apply(rows))
    found = bocage.evaluate(model, other, by="leaf")
    medians, answers = other.groupby("leaf").y.median(), np.unique(model.predict(other))
    np.testing.assert_allclose([group.actual.value for group in found.by.groups], medians)
    np.testing.assert_allclose([group.predicted for group in found.by.groups], answers)
    np.testing.assert_allclose(found.calibration.actual.value, medians)
    assert "By leaf: median y" in str(found)


def test_a_right_quantile_is_right_in_groups_that_mix_unlike_rows():
    model = BoostingRegressor(loss="quantile", quantile=0.9, max_leaf_nodes=2, learning_rate=0.3)
    model.fit(skewed(4000, 0)[["side", "y"]], "y")
    other = skewed(4000, 1)
    groups = bocage.evaluate(model, other, by="half").by.groups
    quantiles = other.groupby("half").y.quantile(0.9)
    np.testing.assert_allclose([group.actual.value for group in groups], quantiles, rtol=0.01)
    np.testing.assert_allclose([group.predicted for group in groups], quantiles, rtol=0.1)


def test_a_model_is_not_said_to_reverse_groups_that_only_its_folds_reverse():
    # Each fold holds out one group, and so answers most for the group that is lowest.
    table = draw(200).assign(site=np.arange(200) % 5)
    table["y"] += 5 * table.site
    X = table[["a", "b"]]
    model = TreeRegressor(max_depth=1, ccp_alpha=100.0).fit(X, table.y, groups=table.site)
    assert model.get_n_leaves() == 1
    by = bocage.evaluate(model, X, table.y, by=table.site, groups=table.site).by
    assert by.groups[0].predicted > by.groups[-1].predicted
    assert by.n_reversed == 0


def classes(n_rows, seed=0):
    table = draw(n_rows, seed)
    return table.assign(y=table.y > 2)


@pytest.mark.parametrize("settings", [{}, {"ccp_alpha": "cv"}])
def test_with_class_weights_every_size_has_the_training_score_of_its_rows(settings):
    table = classes(200)
    model = TreeClassifier(class_weight={False: 1, True: 5}, **settings).fit(table, "y")
    sizes = model.pruning_
    for at in (sizes.chosen, len(sizes) - 1):
        tree = model.prune(n_leaves=sizes.n_leaves[at])
        odds = tree.predict_proba(table) / [1, 5]
        skill = 1 - np.mean((odds[:, 1] / odds.sum(axis=1) - table.y) ** 2) / table.y.var(ddof=0)
        assert sizes.train_score[at] == pytest.approx(skill)
        assert sizes.train_accuracy[at] == pytest.approx(np.mean(tree.predict(table) == table.y))
        assert bocage.describe(tree).scores[0].skill == pytest.approx(skill)
    assert "folds at a fixed size, with class weights" in str(sizes)


@pytest.mark.parametrize("test", [None, classes(200, 1)])
@pytest.mark.parametrize("kind", [TreeClassifier, ForestClassifier])
def test_a_class_weighted_model_compares_alike_fitted_or_not(kind, test):
    table, settings = classes(200), {"max_depth": 2, "class_weight": {False: 1, True: 5}}
    models = {"fitted": kind(**settings).fit(table, "y"), "unfitted": kind(**settings)}
    fitted, unfitted = bocage.compare(models, table, test=test, baselines=[]).models
    for name in ("skill", "accuracy"):
        assert unfitted.scores[name].value == pytest.approx(fitted.scores[name].value)


def test_a_rule_without_noise_is_not_smoothed():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 2)), columns=["a", "b"])
    for step in (3.0, 7.0, 10.0):
        y = step * (X.a > 0) + (X.b > 0)
        assert (TreeRegressor().fit(X, y).predict(X)[y == 0] == 0).all()


def test_a_row_of_a_data_frame_is_one_row():
    table = draw(50)
    model = TreeRegressor(max_depth=2).fit(table, "y")
    assert str(bocage.explain(model, table.iloc[3])) == str(bocage.explain(model, table.iloc[[3]]))
    assert model.predict(table.iloc[3]) == model.predict(table)[3]


def test_a_whole_number_cut_is_marked_at_its_own_gain():
    table = draw(200).assign(a=lambda rows: rows.a.round())
    model = TreeRegressor(max_depth=1).fit(table, "y")
    splits = bocage.splits(model, table)
    given = splits.curve("a"), splits.chosen.conditions[0].column, splits.parent.impurity
    rounded, midway, next_one = (gain_chart(*given, cut, Wording()) for cut in (0.0, 0.5, 1.0))
    assert rounded == midway != next_one
