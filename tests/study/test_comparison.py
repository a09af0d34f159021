import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from support import FEATURES, mixed_table

from bocage import BocageError, TreeClassifier, TreeRegressor, compare, evaluate, example
from bocage.study.base.result import Style
from bocage.study.base.rows import bind
from bocage.study.compare.comparison import compare_rows

TRAIN, TEST = mixed_table(300), mixed_table(200, seed=1)


@pytest.fixture(scope="module")
def tree():
    return TreeRegressor(max_depth=3).fit(TRAIN[FEATURES], TRAIN["amount"])


def skills(result):
    return [model.scores["skill"].value for model in result.models]


def test_the_shots_give_the_lessons_figures(shots):
    train, test = (part.with_columns(squared=pl.col("distance") ** 2) for part in shots)
    place = ["distance", "x", "y"]
    model = TreeRegressor(max_depth=3, min_samples_leaf=1500).fit(train[place], train["points"])
    models = [model, "linear", ("linear", [*place, "squared"]), (LinearRegression(), [*place, "three"])]
    result = compare(models, train, test=test, by="zone", baselines=["groups"])
    assert skills(result) == pytest.approx([0.0320, 0.0074, 0.0093, 0.0207, 0.0272], abs=5e-5)

    def zones(by):
        named = {group.condition.column.levels[min(group.condition.levels)]: group for group in by.groups}
        return named["Mid-Range"], named["Above the Break 3"]

    by_tree, by_line = (zones(model.by) for model in result.models[:2])
    assert [zone.actual.value for zone in by_tree] == pytest.approx([0.859, 1.011], abs=5e-4)
    assert [zone.predicted for zone in by_tree + by_line] == pytest.approx(
        [0.890, 1.054, 1.093, 0.991], abs=5e-4
    )
    line = result.models[1].by
    assert by_line[::-1] in [(line.groups[higher], line.groups[lower]) for higher, lower in line.reversals]
    assert result.models[4].by.in_order


def test_every_model_meets_the_same_folds(tree):
    folds, columns = KFold(3), ["age", "member"]
    models = [tree, TreeRegressor(max_depth=3), (LinearRegression(), columns), ("linear", columns)]
    found = skills(compare(models, TRAIN, cv=folds, baselines=()))
    line = cross_val_predict(
        LinearRegression(), TRAIN[columns].to_numpy(), TRAIN["amount"].to_numpy(), cv=folds
    )
    assert found[:2] == pytest.approx([evaluate(tree, TRAIN, cv=folds).scores["skill"].value] * 2)
    assert found[2:] == pytest.approx([r2_score(TRAIN["amount"], line)] * 2, abs=1e-5)


def test_a_gain_is_the_difference_in_skill_with_a_paired_interval(tree):
    first, same, average = compare([tree, tree], TRAIN, baselines=["average"]).models
    assert (same.gain.low, same.gain.high) == (0, 0)
    assert average.gain.value == pytest.approx(average.scores["skill"].value - first.scores["skill"].value)
    assert average.gain.high < 0


def test_a_pipeline_gets_the_tables_own_columns_and_the_weights(tree, make_frame):
    train, test = (
        make_frame(part.drop_nulls().drop("day").to_dict(as_series=False)) for part in (TRAIN, TEST)
    )
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), LinearRegression())
    weight = np.arange(len(train)) % 3
    result = compare((pipeline, ["town"]), train, "amount", test, baselines=(), sample_weight=weight)
    known, new = TRAIN.drop_nulls(), TEST.drop_nulls()
    pipeline.fit(known[["town"]], known["amount"], linearregression__sample_weight=weight)
    assert skills(result) == pytest.approx([pipeline.score(new[["town"]], new["amount"])])


def test_an_estimator_without_weights_is_pointed_out(tree):
    result = compare(
        [tree, KNeighborsRegressor()], TRAIN, sample_weight=TRAIN["age"].alias("w"), baselines=()
    )
    assert [model.basis.caveats for model in result.models] == [(), ("ignores_weights",)]


def test_models_that_are_not_refitted_are_not_called_cross_validated(tree):
    frozen = FrozenEstimator(LinearRegression().fit(TEST[["age"]], TEST["amount"]))
    result = compare([tree, (frozen, ["age"])], TEST, baselines=["average"])
    assert [model.basis.source for model in result.models] == ["supplied", "supplied", "cross-validated"]


def test_classifiers_need_no_probabilities_nor_every_class():
    known = TRAIN.filter(pl.col("tier") != "low")
    partial = TreeClassifier(max_depth=2).fit(known[FEATURES], known["tier"])
    whole = TreeClassifier(max_depth=2).fit(TRAIN[FEATURES], TRAIN["tier"])
    others = [(LinearSVC(), ["member"]), (LogisticRegression(), ["member"])]
    result = compare([whole, partial, *others], TRAIN, test=TEST, baselines=())
    expected = [model.score(TEST, TEST["tier"]) for model in (whole, partial)]
    expected += [model.fit(TRAIN[own], TRAIN["tier"]).score(TEST[own], TEST["tier"]) for model, own in others]
    assert [model.scores["accuracy"].value for model in result.models] == pytest.approx(expected)


def test_a_level_that_only_the_test_rows_hold_moves_no_other():
    train = pl.DataFrame({"town": ["b", "c"] * 50, "t": [0.0, 10.0] * 50})
    test = pl.DataFrame({"town": ["a", "b", "c"], "t": [5.0, 0.0, 10.0]})
    rows = bind(TreeRegressor().fit(train, "t"), train)
    result = compare_rows(rows, Style(), test=bind(rows.model, test), baselines=["linear"])
    assert skills(result)[1] > 0.99


@pytest.mark.parametrize("target", ["amount", "tier", "count"])
def test_baselines_take_any_table_without_a_warning(target):
    table = TRAIN.with_columns(
        count=(pl.col("amount") > 3).cast(int),
        empty=pl.lit(None, float),
        constant=0.1,
        twin=pl.col("age") * 1e200,
        endless=pl.when(pl.col("age") > 70).then(np.inf).otherwise(pl.col("size")),
        code=pl.int_range(300).cast(str),
    )
    kind = (
        TreeClassifier()
        if target == "tier"
        else TreeRegressor(criterion="poisson" if target == "count" else "squared_error")
    )
    columns = [*FEATURES, "empty", "constant", "twin", "endless", "code"]
    kind.set_params(categorical_features=["code"])
    _, average, line, neighbours, _ = skills(compare(kind, table[columns], table[target], by="code", cv=2))
    assert min(line, neighbours) > average + 0.1


def test_forests_and_boosting_are_baselines(tree):
    own, forest, boosting = skills(compare(tree, TRAIN, test=TEST, baselines=["forest", "boosting"]))
    assert min(forest, boosting) > own


def test_mistakes_are_named(tree):
    for models, options, message in [
        ([tree, "lasso"], {}, "'linear'"),
        ([tree, "groups"], {}, "needs by="),
        ([tree, LogisticRegression()], {}, "all classifiers"),
        (["linear"], {}, "at least one estimator"),
        (LinearRegression(), {}, "y must give"),
        ([tree, ("linear", ["agee"])], {}, "Did you mean"),
        (tree, {"test": TRAIN}, "are the training rows"),
    ]:
        with pytest.raises(BocageError, match=message):
            compare(models, TRAIN, **options)


def test_the_forest_baseline_does_not_overfit_a_noisy_target():
    table = example("titanic")
    tree = TreeClassifier(max_depth=3).fit(table, "survived")
    own, forest = skills(compare(tree, table, baselines=["forest"]))
    assert forest > own - 0.05  # With leaves of one row it trails by 0.1.
