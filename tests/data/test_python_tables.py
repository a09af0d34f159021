import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import bocage
from bocage import (
    BocageError,
    BocageWarning,
    BoostingClassifier,
    ForestClassifier,
    TreeClassifier,
    TreeRegressor,
)

T = pl.DataFrame(bocage.example()).to_pandas()
X, Y = T.drop(columns="survived"), T["survived"]
RANDOM = np.random.default_rng(0)
BLOCK = RANDOM.normal(size=(120, 2))


@pytest.mark.parametrize("ordered", [False, True])
def test_a_categorical_of_numbers_and_text_keeps_every_level(ordered):
    levels = [0, 1, 2, "3+", "none"]
    table = pd.DataFrame({"children": pd.Categorical(levels, levels, ordered)})
    model = TreeRegressor(ccp_alpha=0).fit(table, range(5))
    assert model.predict(table).tolist() == [0, 1, 2, 3, 4]
    assert model.predict(table.astype(str)).tolist() == [0, 1, 2, 3, 4]
    assert "3+" in str(bocage.describe(model))


def test_a_series_of_constraints_is_read_by_its_labels():
    table = pd.DataFrame(BLOCK, columns=["a", "b"])
    y = BLOCK[:, 0] - BLOCK[:, 1]
    by_series, by_mapping = (
        TreeRegressor(max_depth=3, monotonic_cst=signs).fit(table, y).predict(table)
        for signs in (pd.Series({"b": -1, "a": 1}), {"a": 1, "b": -1})
    )
    assert np.array_equal(by_series, by_mapping)
    assert r2_score(y, by_series) > 0.6


@pytest.mark.parametrize(
    "labels",
    [
        [2022, 2023],
        [1, 0],
        [0.5, 1.5],
        pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")]),
        pd.date_range("2024", periods=2),
    ],
    ids=["years", "swapped", "floats", "levels", "dates"],
)
def test_columns_match_by_label_whatever_its_type(labels):
    table = pd.DataFrame(BLOCK, columns=labels)
    model = TreeRegressor(max_depth=2, monotonic_cst={table.columns[0]: 1}).fit(table, 2 * BLOCK[:, 0])
    assert np.array_equal(model.predict(table.iloc[:, ::-1]), model.predict(table))
    assert np.array_equal(model.predict(BLOCK), model.predict(table))


@pytest.mark.parametrize("role", ["y", "sample_weight", "groups", "time"])
def test_a_series_whose_index_is_in_another_order_is_refused(role):
    shuffled = Y.rename(None).sample(frac=1, random_state=0) + 1
    with pytest.raises(BocageError, match=f"index of {role} .* another order"):
        TreeClassifier().fit(X, **{"y": Y, role: shuffled})


def test_a_series_to_break_scores_down_by_is_refused_in_another_order():
    model = TreeClassifier(max_depth=2).fit(X, Y)
    with pytest.raises(BocageError, match=r"index of by .* another order"):
        bocage.evaluate(model, X, Y, by=X["sex"].sort_values())


def test_a_mapping_of_series_in_different_orders_is_refused():
    with pytest.raises(BocageError, match=r"'age' .* another order"):
        TreeClassifier().fit({"sex": X["sex"], "age": X["age"][::-1]}, Y)


def test_a_year_can_name_the_target():
    model = TreeRegressor(max_depth=1).fit(pd.DataFrame(BLOCK, columns=[2022, 2023]), 2023)
    assert model.feature_names_in_.tolist() == ["2022"]


def test_an_unrelated_index_pairs_by_position_and_scores_refuse_a_reordered_one():
    model = TreeClassifier(max_depth=2).fit(X, Y)
    other = TreeClassifier(max_depth=2).fit(X[100:], Y[100:].reset_index(drop=True))
    assert other.model_.fingerprint == TreeClassifier(max_depth=2).fit(X[100:], Y[100:]).model_.fingerprint
    for score in (model.score, lambda *rows: bocage.evaluate(model, *rows)):
        with pytest.raises(BocageError, match="another order"):
            score(X, Y[::-1])


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "int64[pyarrow]", object, "category"])
def test_whole_classes_stay_whole(dtype):
    assert TreeClassifier(max_depth=1).fit(X, Y.astype(dtype)).predict(X).dtype.kind == "i"


def test_score_reads_what_fit_reads():
    model, weight = TreeClassifier(max_depth=2).fit(T, "survived"), np.arange(len(T)) % 3
    assert model.score(T, "survived") == pytest.approx(accuracy_score(Y, model.predict(X)))
    expected = accuracy_score(Y, model.predict(X), sample_weight=weight)
    assert model.score(T.assign(w=weight), "survived", "w") == pytest.approx(expected)
    assert model.score(X[:1], [7]) == 0
    with pytest.raises(BocageError, match="the model's classes are"):
        model.score(X[:1], ["yes"])
    number = TreeRegressor(max_depth=2).fit(T, "survived")
    assert number.score(T, "survived") == pytest.approx(r2_score(Y, number.predict(X)))


def test_intervals_are_classes():
    bands = pd.Series(pd.cut(BLOCK[:, 0], 3))
    model = TreeClassifier(ccp_alpha=0, class_weight={bands[0]: 2}).fit(BLOCK, bands)
    assert model.predict(BLOCK).tolist() == list(map(str, bands))
    assert model.score(BLOCK, bands) == 1


@pytest.mark.parametrize(
    "table",
    [
        np.float16([[1], [2], [3], [4]]),
        pd.DataFrame({"x": np.float16([1, 2, 3, 4])}),
        pd.DataFrame({"x": np.float16([1, 2, 3, 4]), "text": "a"}),
        pl.DataFrame({"x": pl.Series([1, 2, 3, None], dtype=pl.Int128)}),
        pl.DataFrame({"x": pl.Series([1, 2, 2**100, 2**101], dtype=pl.Int128)}),
    ],
)
def test_unusual_widths_of_number_are_read(table):
    for y in ([0, 0, 1, 1], np.float16([0, 0, 1, 1])):
        for model in (TreeClassifier(max_depth=1), TreeRegressor(max_depth=1)):
            assert model.fit(table, y).predict(table).tolist() == [0, 0, 1, 1]


def test_wide_integers_that_doubles_confuse_are_refused():
    with pytest.raises(BocageError, match="same number as doubles"):
        TreeClassifier().fit(pl.DataFrame({"x": pl.Series([2**100, 2**100 + 1], dtype=pl.Int128)}), [0, 1])


@pytest.mark.parametrize("spread", [np.sign, np.tanh])
def test_the_largest_doubles_get_a_report(spread, tmp_path):
    table = pd.DataFrame({"a": spread(BLOCK[:, 0]) * 1.7e308, "b": BLOCK[:, 1]})
    y = (BLOCK[:, 0] > 0) & (BLOCK[:, 1] > -0.5)
    bocage.report(TreeClassifier(max_depth=2).fit(table, y), table, y, path=tmp_path / "report.html")
    assert "<svg" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("target", [Y, Y.astype(bool), Y.astype("category"), Y.astype(str), T[["survived"]]])
def test_the_target_is_no_feature_of_itself(target):
    assert TreeClassifier(max_depth=2).fit(T, target).feature_names_in_.tolist() == list(X)


def test_the_target_is_found_in_the_table_even_without_its_name():
    with pytest.warns(BocageWarning, match="'survived', which holds the target itself"):
        model = TreeClassifier(max_depth=2).fit(T, Y.to_numpy())
    assert np.array_equal(model.predict(X), TreeClassifier(max_depth=2).fit(X, Y).predict(X))


def test_a_target_that_is_only_named_like_a_column_leaves_it_in():
    table = pd.DataFrame({"price": BLOCK[:, 0].cumsum()})
    assert TreeRegressor().fit(table[:-1], table["price"].shift(-1)[:-1]).n_features_in_ == 1


def people(n_rows=400):
    random = np.random.default_rng(0)
    age = random.integers(18, 80, n_rows)
    table = pd.DataFrame({"email": [f"person{row}@example.org" for row in range(n_rows)], "age": age})
    return table, random.random(n_rows) < np.where(age > 60, 0.4, 0.02)


@pytest.mark.parametrize(
    "model", [TreeClassifier(max_depth=6), ForestClassifier(5), BoostingClassifier(max_iter=5)], ids=repr
)
def test_no_model_asks_about_text_that_names_the_rows(model, tmp_path):
    table, y = people()
    with pytest.warns(BocageWarning, match="Left out 'email'.*categorical_features"):
        model.fit(table, y).save(tmp_path / "model.bocage")
    assert model.feature_names_in_.tolist() == ["email", "age"]
    assert model.feature_importances_.tolist() == [0, 1]
    assert "person" not in bocage.export(model, "json")
    loaded = bocage.load(tmp_path / "model.bocage")
    assert np.array_equal(loaded.predict(table[["age"]]), model.predict(table))
    assert bocage.evaluate(loaded, table, y).to_dict() == bocage.evaluate(model, table, y).to_dict()
    assert "cross-validated" in str(bocage.evaluate(loaded, table, y)).lower()


def test_a_question_on_a_column_that_was_left_out_says_how_to_keep_it():
    table, y = people()
    with pytest.warns(BocageWarning):
        model = TreeClassifier(max_depth=1).fit(table, y)
    with pytest.raises(BocageError, match="'email' was left out"):
        model.set_question(0, table, y, column="email", levels=["person1@example.org"])


def test_marked_text_a_small_table_and_repeated_levels_are_kept():
    table, y = people()
    forests = [
        ForestClassifier(5, categorical_features=["email"]).fit(table, y),
        ForestClassifier(5).fit(table[:30], y[:30]),
        ForestClassifier(5).fit(table.assign(email=table["email"].str[:8]), y),
    ]
    assert not any(forest.model_.schema.columns[0].left_out for forest in forests)


def selection():
    columns = [("kept", "passthrough", ["sex", "age"])]
    return ColumnTransformer(columns, verbose_feature_names_out=False).set_output(transform="pandas")


@pytest.mark.parametrize(
    "wrap",
    [
        make_pipeline,
        lambda tree: make_pipeline("passthrough", FunctionTransformer(), tree),
        lambda tree: make_pipeline(selection(), tree),
        lambda tree: GridSearchCV(make_pipeline(tree), {"treeclassifier__max_depth": [2]}, cv=2),
    ],
)
def test_studies_and_exports_find_the_model_in_a_pipeline_or_a_search(wrap):
    outer = wrap(TreeClassifier(max_depth=2)).fit(X, Y)
    inner = getattr(outer, "best_estimator_", outer)[-1]
    assert bocage.export(outer, "sql") == bocage.export(inner, "sql")
    for study in (bocage.evaluate, bocage.rules, bocage.importance):
        assert str(study(outer, X, Y)) == str(study(inner, X, Y))
    assert str(bocage.explain(outer, X[:1])) == str(bocage.explain(inner, X[:1]))


def test_a_search_gets_a_report(tmp_path):
    search = GridSearchCV(TreeClassifier(), {"max_depth": [1]}, cv=2).fit(X[::8], Y[::8])
    bocage.report(search, X[::8], Y[::8], path=tmp_path / "report.html")
    assert "female" in (tmp_path / "report.html").read_text()


def test_a_wrapper_without_a_usable_model_says_why():
    numbers, tree = X[["age"]], TreeClassifier(max_depth=1)
    with pytest.raises(BocageError, match="Call fit first"):
        bocage.describe(make_pipeline(tree))
    scaled = make_pipeline(StandardScaler().set_output(transform="pandas"), tree).fit(numbers, Y)
    with pytest.raises(BocageError, match=r"'standardscaler' .* changes the columns"):
        bocage.export(scaled, "sql")
    with pytest.raises(BocageError, match="refit=True"):
        bocage.describe(GridSearchCV(tree, {"max_depth": [1]}, cv=2, refit=False).fit(numbers, Y))


@pytest.mark.parametrize("n_copies", [1, 50], ids=["block", "by column"])
def test_default_labels_are_followed_when_the_columns_are_reordered(n_copies, tmp_path):
    table = pd.DataFrame(np.tile(np.column_stack([BLOCK, BLOCK.prod(axis=1)]), (n_copies, 1)))
    y, reordered = (table[0] > 0).to_numpy(), table[[2, 0, 1]]
    TreeClassifier(max_depth=1).fit(table, y).save(tmp_path / "model.bocage")
    model = bocage.load(tmp_path / "model.bocage")
    assert np.array_equal(model.predict(reordered), y)
    assert model.score(reordered, y) == 1
    assert not bocage.monitor(model, reordered, y).alerts
    of_an_array = TreeClassifier(max_depth=1).fit(reordered.to_numpy(), y)
    assert np.array_equal(of_an_array.predict(reordered), y)
