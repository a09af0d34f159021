import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from support import FEATURES, mixed_table

import bocage
from bocage import BocageError, TreeClassifier, TreeRegressor

TABLE = mixed_table()


def text_of(X, y=(0, 0, 1, 1), **parameters):
    model = TreeClassifier(ccp_alpha=0, **parameters).fit(X, list(y))
    assert model.predict(X).tolist() == list(y)
    return str(bocage.describe(model))


def test_every_library_gives_the_same_tree_and_fingerprint(make_frame):
    expected = TreeClassifier(ccp_alpha="cv").fit(TABLE.select(*FEATURES, "tier"), "tier")
    table = make_frame(TABLE.select(*FEATURES, "tier").to_dict(as_series=False))
    model = TreeClassifier(ccp_alpha="cv").fit(table, "tier")
    assert model.model_.fingerprint == expected.model_.fingerprint
    assert str(bocage.describe(model)) == str(bocage.describe(expected))
    assert np.array_equal(expected.predict(table), model.predict(TABLE))


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_pandas_other_dtypes_give_the_same_tree(backend):
    table = TABLE.select(FEATURES).to_pandas()
    converted = table.astype({"town": "category"}).convert_dtypes(dtype_backend=backend)
    one, other = (
        TreeRegressor(max_depth=3).fit(X, TABLE["amount"]).model_.fingerprint for X in (table, converted)
    )
    assert one == other


@pytest.mark.parametrize(
    ("values", "question"),
    [
        ([dt.date(2024, 3, day) for day in (1, 2, 3, 4)], "x ≤ 2024-03-02"),
        ([dt.datetime(2024, 3, 1, hour, 7) for hour in (1, 2, 12, 13)], "x ≤ 2024-03-01 07:00"),
        ([dt.datetime(2024, 3, 1, hour, tzinfo=dt.UTC) for hour in (1, 2, 4, 5)], "x ≤ 2024-03-01 03:00 UTC"),
        ([dt.time(hour) for hour in (8, 9, 10, 11)], "x ≤ 09:30"),
        ([dt.timedelta(hours=hours) for hours in (1, 24, 26, 90)], "x ≤ 1 d 1 h"),
        ([False, False, True, True], "x is true"),
    ],
)
def test_times_split_in_order_and_print_as_times(make_frame, values, question):
    assert question in text_of(make_frame({"x": values}))


SIZES, ORDER = ["small", "medium", "large", "huge"], [0, 1, 2, 3]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"x": pd.Categorical(SIZES, SIZES, ordered=True)}),
        pl.DataFrame({"x": pl.Series(SIZES, dtype=pl.Enum(SIZES))}),
        pa.table({"x": pa.DictionaryArray.from_arrays(ORDER, SIZES, ordered=True)}),
    ],
    ids=["pandas", "polars", "arrow"],
)
def test_ordered_categories_keep_their_order(table):
    assert "x ≤ medium" in text_of(table)
    assert TreeClassifier(ccp_alpha=0).fit(table, [0, 1, 1, 0]).get_n_leaves() == 3


@pytest.mark.parametrize("mark", [["x"], [0], [True]])
def test_marked_integers_are_codes(make_frame, mark):
    assert "x is 2 or 30" in text_of(make_frame({"x": [2, 30, 4, 50]}), categorical_features=mark)


def test_codes_are_found_whether_they_come_as_text_or_as_numbers():
    codes = TreeClassifier(ccp_alpha=0, categorical_features=["x"]).fit({"x": [1, 1, 1, 7]}, [0, 0, 0, 1])
    text = TreeClassifier(ccp_alpha=0).fit({"x": ["a", "a", "a", "007"]}, [0, 0, 0, 1])
    assert [codes.predict({"x": value})[0] for value in (7, 7.0, "7", "7.0", 8)] == [1, 1, 1, 1, 0]
    assert [text.predict({"x": value})[0] for value in (7, "007", "7")] == [1, 1, 0]


def test_columns_match_by_name_and_an_absent_one_is_named():
    model = TreeRegressor(max_depth=4).fit(TABLE.select("age", "size"), TABLE["amount"])
    expected = model.predict(TABLE)
    for table in (
        TABLE.select("size", "town", "age"),
        TABLE.select("size", "age").to_pandas().fillna(np.nan),
    ):
        assert np.array_equal(model.predict(table), expected)
    with pytest.raises(BocageError, match="no column 'size'"):
        model.predict(TABLE.select("age"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"age": "old"}, "'age' held numbers in training, but now holds text, such as 'old'"),
        ({"town": 3}, "'town' held text in training"),
        ({"day": "2023-01-01"}, "'day' held dates in training"),
    ],
)
def test_a_column_of_another_kind_is_refused(row, message):
    model = TreeRegressor(ccp_alpha=0).fit(TABLE.select(FEATURES), TABLE["amount"])
    with pytest.raises(BocageError, match=message):
        model.predict(TABLE.row(0, named=True) | row)


def test_numbers_with_a_stray_word_do_not_become_a_category():
    with pytest.raises(BocageError, match=r"'x' mixes values such as 2\.5 and 'n/a'"):
        TreeClassifier().fit(pd.DataFrame({"x": [1, 2.5, "n/a"]}), [0, 1, 1])


def test_a_column_with_a_role_is_never_a_feature():
    table = TABLE.select("size", "age", "town", "day").with_columns(pl.col("town").fill_null("?")).to_pandas()
    model = TreeRegressor().fit(table, TABLE["amount"], sample_weight=table["age"], groups="town")
    assert model.feature_names_in_.tolist() == ["size", "day"]
    assert model.model_.roles == {"sample_weight": "age", "groups": "town"}


def test_an_exposure_gives_rates_and_must_be_positive():
    model = TreeRegressor(ccp_alpha=0).fit([[0], [0], [1]], [1, 2, 8], exposure=[0.5, 1, 2])
    assert model.predict([[0], [1]]) == pytest.approx([2, 4])
    with pytest.raises(BocageError, match=r"exposure .* is zero or less in 1 row, first in row 2"):
        TreeRegressor().fit([[0], [1]], [1, 2], exposure=[1, 0])


def test_sparse_input_equals_dense_unless_it_would_not_fit():
    X = sparse.random_array((300, 8), density=0.3, random_state=0, format="csr")
    y = X.toarray()[:, 2] > 0.2
    assert np.array_equal(TreeClassifier().fit(X, y).predict(X), y)
    with pytest.raises(BocageError, match="does not fit in memory"):
        TreeClassifier().fit(sparse.csr_array((10**7, 10**5)), y)


def test_too_many_classes_or_columns_are_refused():
    with pytest.raises(BocageError, match="2,001 classes; the limit is 2,000"):
        TreeClassifier().fit(np.zeros((2_001, 1)), np.arange(2_001))
    with pytest.raises(BocageError, match="100,001 columns"):
        TreeClassifier().fit(np.zeros((2, 100_001)), [0, 1])


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
def test_a_categorical_of_booleans_is_boolean(convert, ordered):
    cells = pd.Categorical([True, True, False, None], [True, False], ordered)
    model = TreeRegressor(max_depth=1).fit(convert(pd.DataFrame({"x": cells})), [1.0, 1, 0, 0])
    plain = TreeRegressor(max_depth=1).fit(pl.DataFrame({"x": [True, True, False, None]}), [1.0, 1, 0, 0])
    assert bocage.export(model, "sql") == bocage.export(plain, "sql")


@pytest.mark.parametrize("levels", [["True", "False"], ["true", "false"], [1, 0]])
@pytest.mark.parametrize("convert", [np.array, pd.Categorical, pl.Series])
def test_booleans_find_the_levels_that_spell_them(convert, levels):
    model = TreeRegressor(max_depth=1, categorical_features=["x"]).fit({"x": levels}, [1.0, 0])
    assert model.predict({"x": convert([False, True])}).tolist() == [0, 1]
