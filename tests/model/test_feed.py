import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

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
RECODED = X.assign(sex=X["sex"].map({"male": "M", "female": "F"}))


def reloaded(model, tmp_path):
    model.save(tmp_path / "model.bocage")
    return bocage.load(tmp_path / "model.bocage")


def as_format_1(model):
    schema = model.model_.schema
    columns = tuple(replace(column, coverage=None) for column in schema.columns)
    return type(model).from_model(replace(model.model_, schema=replace(schema, columns=columns)))


def towns(n_rows, n_towns, seed, missing=0.0):
    random = np.random.default_rng(seed)
    town = random.integers(n_towns, size=n_rows)
    names = pd.Series([f"town {code}" for code in town]).mask(random.random(n_rows) < missing)
    return pd.DataFrame({"town": names}), (town % 4 == 0).astype(float)


@pytest.fixture(scope="module")
def tree():
    return TreeClassifier(max_depth=3).fit(X, Y)


@pytest.mark.parametrize(
    "model", [TreeClassifier(), ForestClassifier(5), BoostingClassifier(max_iter=5)], ids=repr
)
def test_a_recoded_or_blank_column_warns_in_memory_saved_and_pickled(model, tmp_path):
    model.fit(X, Y)
    for copy in (model, reloaded(model, tmp_path), pickle.loads(pickle.dumps(model))):
        with pytest.warns(BocageWarning, match=r"'sex' .* 'M', 'F', in 1,309 of 1,309 rows") as caught:
            copy.predict_proba(RECODED)
        assert caught[0].filename == __file__
        with pytest.warns(BocageWarning, match=r"'age' is missing in 1,309 of 1,309 rows \(20% in training"):
            copy.predict(X.assign(age=np.nan))


def test_twenty_rows_are_enough_and_nineteen_are_not(tree):
    tree.predict(RECODED[:19])
    with pytest.warns(BocageWarning, match="20 of 20"):
        tree.predict(RECODED[:20])


def test_most_of_the_rows_must_be_affected_wherever_they_stand(tree):
    rows = np.arange(len(X))
    tree.predict(X.assign(sex=X["sex"].mask(rows % 5 < 2, "?")))
    for broken in (rows % 5 < 3, rows > 600, rows < 700):
        with pytest.warns(BocageWarning, match=f"in {broken.sum()} of"):
            tree.predict(X.assign(sex=X["sex"].mask(broken, "?")))


def test_arrays_ordered_levels_and_studies_are_checked_too(tree):
    block = np.random.default_rng(0).normal(size=(200, 3))
    with pytest.warns(BocageWarning, match="'x1' is missing in 200 of 200"):
        TreeRegressor(max_depth=1).fit(block, block[:, 1]).predict(block * [np.nan, np.nan, 1])
    sizes = pd.DataFrame({"size": pd.Categorical(["S", "L"] * 20, ["S", "L"], ordered=True)})
    with pytest.warns(BocageWarning, match="such as 'small', in 40 of 40"):
        TreeRegressor(max_depth=1).fit(sizes, [0, 1] * 20).predict({"size": ["small"] * 40})
    with pytest.warns(BocageWarning, match="'sex'"):
        bocage.evaluate(tree, RECODED[:500], Y[:500])


def test_a_file_holds_the_missing_and_unlisted_shares_of_the_asked_columns(tmp_path):
    table, y = towns(2_000, 100, 0, missing=0.1)
    model = reloaded(TreeRegressor(max_depth=1).fit(table.assign(constant=1), y), tmp_path)
    town, constant = model.model_.schema.columns
    assert town.coverage.missing_share == table["town"].isna().mean()
    assert town.coverage.unlisted_share == (table["town"].notna() & ~table["town"].isin(town.levels)).mean()
    assert town.coverage.unlisted_share > 0.5
    assert constant.coverage is None
    with pytest.warns(BocageWarning, match="does not list"):
        model.predict(table.assign(town=table["town"].str.replace("town", "city")))


@pytest.mark.slow
@pytest.mark.parametrize(("n_towns", "missing"), [(4, 0.6), (40, 0.0), (40, 0.5), (700, 0.0), (4, 0.9)])
def test_fresh_rows_like_the_training_ones_never_warn(n_towns, missing, tmp_path):
    model = TreeRegressor(max_depth=2, ccp_alpha=0).fit(*towns(400, n_towns, 0, missing))
    for copy in (
        model,
        reloaded(model, tmp_path),
        as_format_1(model),
        as_format_1(reloaded(model, tmp_path)),
    ):
        for seed in range(1, 40):
            assert len(copy.predict(towns(20 * seed, n_towns, seed, missing)[0])) == 20 * seed


def test_a_format_1_model_warns_where_its_trees_can_tell(tree, tmp_path):
    old = as_format_1(reloaded(tree, tmp_path))
    for broken in (RECODED, X.assign(sex=None)):
        with pytest.warns(BocageWarning, match="'sex'"):
            old.predict(broken)
    assert len(old.predict(X.assign(age=np.nan))) == len(X)


def test_levels_match_across_case_and_spaces(tree, tmp_path):
    for copy in (tree, reloaded(tree, tmp_path)):
        assert np.array_equal(copy.predict(X.assign(sex=X["sex"].str.upper() + " ")), tree.predict(X))


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["1", "2", "3+"], ["1.0", "2.00", "3+"]),
        (["1.0", "2.0", "3+"], ["1", "2", "3+"]),
        (np.float32([0.1, 0.2, 1e-7]), np.float64([0.1, 0.2, 1e-7])),
        (np.float64([0.1, 0.2, 0.3]), np.float32([0.1, 0.2, 0.3])),
        (["1.1", "1.10", "1.100"], ["1.1", "1.10", "1.100"]),
        ([2**24, 2**24 + 1, 2**24 + 2], np.float64([2**24, 2**24 + 1, 2**24 + 2])),
    ],
)
def test_levels_match_across_ways_to_write_a_number(trained, given):
    model = TreeRegressor(ccp_alpha=0, categorical_features=["x"]).fit({"x": trained}, [1, 2, 3])
    assert model.predict({"x": given}).tolist() == [1, 2, 3]


def test_levels_that_differ_only_in_case_stay_apart_in_a_file(tmp_path):
    table = {"grade": ["a", "A", "b", "c", "d"] * 2}
    model = TreeRegressor(max_depth=1).fit(table, [1, 0, 0, 0, 0] * 2)
    assert reloaded(model, tmp_path).predict(table).tolist() == [1, 0, 0, 0, 0] * 2


def test_columns_that_no_question_asks_about_may_be_absent(make_frame):
    model = TreeClassifier(max_depth=1).fit(X, Y)
    rows = make_frame({"sex": X["sex"][:600].tolist(), "survived": Y[:600].tolist()})
    assert np.array_equal(model.predict(rows), model.predict(X[:600]))
    assert str(bocage.explain(model, rows)) == str(bocage.explain(model, X[:600]))
    for study in (bocage.evaluate, bocage.rules):
        assert str(study(model, rows)) == str(study(model, T[:600]))
    numbers = TreeRegressor(max_depth=1).fit(pd.DataFrame({"a": [0, 0], "b": [0, 1]}), [0, 1])
    assert numbers.predict(pd.DataFrame({"b": [1, 0]})).tolist() == [1, 0]


def test_the_training_rows_are_not_scored_as_new_ones_for_lack_of_a_column():
    with pytest.raises(BocageError, match="no column"):
        bocage.evaluate(TreeClassifier(max_depth=1).fit(X, Y), T[["sex", "survived"]])


def test_a_column_without_one_usable_cell_warns_although_few_were_listed(tmp_path):
    table = pd.DataFrame({"health": ["poor", *["fair"] * 5, *["good"] * 4] * 50})
    TreeClassifier(max_depth=1).fit(table, table.health == "poor").save(tmp_path / "model.bocage")
    model = bocage.load(tmp_path / "model.bocage")
    assert model.predict(table).sum() == 50
    with pytest.warns(bocage.BocageWarning, match="'health' holds a level that the model does not list"):
        model.predict(table.assign(health=table.health.str[0]))
