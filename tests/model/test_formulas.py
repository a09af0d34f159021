"""A tree that asks about formulas, through the rest of the product."""

import json
import pickle
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace
from itertools import product

import duckdb
import numpy as np
import onnxruntime
import polars as pl
import pytest

import bocage
from bocage import BocageError
from bocage.data.formulas import Formula
from bocage.errors import ModelFileError

NAMES = ["amount", "price", "x", "y", "idle"]
ODD = [
    None,
    np.nan,
    0.0,
    -0.0,
    np.inf,
    -np.inf,
    1e308,
    -1e308,
    2e150,
    5e149,
    1e-151,
    2e-150,
    -3.0,
    4.0,
    700.0,
]


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    amount, price = random.integers(100, 2000, (2, 1000))
    x, y, idle = random.uniform(0, 10, (3, 1000)).round(2)
    risk = 4.0 * (amount / price > 0.8) + 2 * (x + 0.3 * y > 7)
    return pl.DataFrame(dict(zip(NAMES, (amount, price, x, y, idle), strict=True)) | {"risk": risk})


@pytest.fixture(scope="module")
def model(rows):
    return bocage.TreeRegressor(max_depth=2, pairs=True, n_jobs=1).fit(rows, "risk")


@pytest.fixture(scope="module")
def odd_rows():
    first, second = zip(*product(ODD, ODD), strict=True)
    return pl.DataFrame(
        {name: pl.Series(cells, dtype=float) for name, cells in zip(NAMES, [first, second] * 3, strict=False)}
    )


def test_a_formula_is_missing_wherever_it_could_overflow_or_divide_by_zero():
    first, second = [1, 1, 0, np.inf, np.nan, 1e308, 1], [4, 0, 0, 1, 1, 1, 1e-200]
    np.testing.assert_array_equal(Formula("a", "b")(first, second), [0.25, *[np.nan] * 6])
    np.testing.assert_array_equal(Formula("a", "b", -0.5)(first, second), [-1, 1, 0, *[np.nan] * 3, 1])


def test_only_the_users_columns_are_features(model, rows):
    assert model.model_.schema.names == (*NAMES, "amount / price", "x + 0.3 × y")
    assert model.feature_names_in_.tolist() == NAMES
    assert model.n_features_in_ == len(model.feature_importances_) == 5
    assert model.predict(rows.select(NAMES).to_numpy()) == pytest.approx(rows["risk"].to_numpy())


def test_conditions_use_display_names_and_the_readers_numbers(model):
    text = str(bocage.describe(model, lang="fr", names={"amount": "Montant", "price": "prix / m²"}))
    assert "Montant / (prix / m²) > 0,799" in text
    assert "x + 0,3 × y ≤ " in text


def test_a_file_keeps_only_the_formulas_that_are_asked(model, odd_rows, tmp_path):
    for kept, count in ((model, 2), (model.prune(2), 1)):
        kept.save(tmp_path / "model.bocage")
        loaded = bocage.load(tmp_path / "model.bocage")
        assert len(loaded.model_.schema.derived) == count
        for copy in (loaded, pickle.loads(pickle.dumps(kept))):
            assert np.array_equal(copy.predict(odd_rows), kept.predict(odd_rows))


@pytest.mark.parametrize("change", [{"first": "absent"}, {"second": "x"}, {"coefficient": 1e200}])
def test_a_file_with_a_wrong_formula_is_refused(model, tmp_path, change):
    model.save(tmp_path / "good.bocage")
    with (
        zipfile.ZipFile(tmp_path / "good.bocage") as good,
        zipfile.ZipFile(tmp_path / "bad.bocage", "w") as bad,
    ):
        header = json.loads(good.read("model.json"))
        header["columns"][-1]["formula"] |= change
        for name in good.namelist():
            bad.writestr(name, json.dumps(header) if name == "model.json" else good.read(name))
    with pytest.raises(ModelFileError, match="formula"):
        bocage.load(tmp_path / "bad.bocage")


def leaves_by_duckdb(model, table):
    return [
        leaf
        for (leaf,) in duckdb.from_arrow(table.to_arrow())
        .select(bocage.export(model, "sql", leaf=True))
        .fetchall()
    ]


def leaves_by_sqlite(model, table):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({', '.join(NAMES)})")
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", table.select(NAMES).rows())
        found = database.execute(
            f"SELECT {bocage.export(model, 'sql', dialect='sqlite', leaf=True)} FROM t"
        ).fetchall()
    return [leaf for (leaf,) in found]


def test_sqlite_takes_a_blank_operand_for_missing_and_stops_at_text(model, rows):
    gaps = rows.with_columns(amount=pl.lit(None, pl.Float64), y=pl.lit(None, pl.Float64))
    blanks = rows.with_columns(amount=pl.lit(""), y=pl.lit(""))
    assert leaves_by_sqlite(model, blanks) == leaves_by_sqlite(model, gaps) != leaves_by_sqlite(model, rows)
    with pytest.raises(sqlite3.Error, match="`price` must hold numbers"):
        leaves_by_sqlite(model, rows.with_columns(price=pl.lit("NA")))


def leaves_by_python(model, table):
    exec(bocage.export(model, "python"), module := {})
    return list(map(module["apply"], table.to_dicts()))


def leaves_by_onnx(model, table):
    inputs = {name: table[name].cast(float).to_numpy() for name in NAMES}
    return onnxruntime.InferenceSession(bocage.export(model, "onnx")).run(["leaf"], inputs)[0].tolist()


def leaves_by_json(model, table):
    """As the manual describes the document."""
    document = json.loads(bocage.export(model, "json"))
    formulas = {column["name"]: column.get("formula") for column in document["columns"]}

    def leaf(row):
        node = document["trees"][0]["nodes"][0]
        while "left" in node:
            formula, side = formulas[node["column"]], node["missing"]
            a, b, factor = row[formula["first"]], row[formula["second"]], formula["coefficient"]
            if None not in (a, b) and abs(a) < 1e150 and abs(b) < 1e150 and (factor or abs(b) > 1e-150):
                side = "left" if (a + factor * b if factor else a / b) <= node["threshold"] else "right"
            node = document["trees"][0]["nodes"][node[side]]
        return node["id"]

    return list(map(leaf, table.to_dicts()))


@pytest.mark.parametrize("missing_left", [False, True])
@pytest.mark.parametrize(
    "run", [leaves_by_duckdb, leaves_by_sqlite, leaves_by_python, leaves_by_onnx, leaves_by_json]
)
def test_every_export_routes_integers_and_odd_cells_as_predict_does(model, rows, odd_rows, run, missing_left):
    sides = np.where(model.model_.tree.left > 0, missing_left, False)
    turned = model.from_model(model.model_.with_each_tree(lambda tree: replace(tree, missing_left=sides)))
    for table in (rows, odd_rows):
        assert run(turned, table) == turned.apply(table).tolist()


def test_credit_goes_to_the_real_columns(model, rows):
    found = bocage.shap_values(model, rows)
    assert found.feature_names == NAMES
    assert found.base_values + found.values.sum(axis=1) == pytest.approx(rows["risk"].to_numpy())
    assert model.feature_importances_.sum() == pytest.approx(1)
    lost = {
        entry.column: entry.permutation.value
        for entry in bocage.importance(model, rows, n_repeats=2, cv=2).columns
    }
    assert lost.keys() == set(NAMES)
    assert min(lost["amount"], lost["price"]) > 0.3
    assert min(lost["x"], lost["y"]) > 0.03 > abs(lost["idle"])
    used = {use.column: use.used for use in bocage.stability(model, rows, n_resamples=3).columns}
    assert used == dict.fromkeys(NAMES, 1.0) | {"idle": 0.0}


def test_moving_a_column_moves_its_formulas(model, rows):
    found = bocage.partial_dependence(model, rows, "price", grid_resolution=5)
    expected = [model.predict(rows.with_columns(price=price)).mean() for price in found.sweeps[0].cells]
    assert found.mean[:, 0] == pytest.approx(expected)
    assert np.ptp(expected) > 2


def test_a_map_draws_the_slanted_cut(model, rows):
    found = bocage.regions(model, "amount", "price", X=rows, fixed={"x": 1, "y": 1})
    ratios = found.x.cells / found.y.cells[:, None]
    clear = np.abs(ratios - 0.8) > 0.005
    assert min(ratios.shape) > 100
    assert found.values[..., 0][clear] == pytest.approx(4.0 * (ratios > 0.8)[clear])


def values_within(condition):
    """The two ends of a range, or of its part that training saw."""
    low, high = condition.column.span
    low = low if condition.low is None else condition.low + 1e-9
    return low, high if condition.high is None else condition.high


@pytest.mark.parametrize("fixed", [(), ("amount", "x")])
def test_the_smallest_change_moves_real_columns_and_reaches_its_leaf(rows, fixed):
    y = rows["risk"] + rows["amount"] / 700 + (rows["price"] > 1500) + (rows["y"] > 8)
    model = bocage.TreeRegressor(max_leaf_nodes=16, pairs=True).fit(rows.select(NAMES), y)
    some = rows.head(60).with_columns(pl.when(pl.col("idle") > 1).then("price"))
    moved, wanted = [], []
    for row, case in zip(some.to_dicts(), bocage.explain(model, some, fixed=fixed).cases, strict=True):
        for change in case.changes:
            names = [condition.column.name for condition in change.conditions]
            assert set(names) <= set(NAMES) - set(fixed)
            for corner in product(*map(values_within, change.conditions)):
                moved.append(row | dict(zip(names, corner, strict=True)))
                wanted.append(change.node)
    assert model.model_.asks_formulas and len(moved) > 120
    assert model.apply(pl.DataFrame(moved, infer_schema_length=None)).tolist() == wanted


def test_a_change_is_a_bound_on_one_operand(model):
    row = {"amount": 500, "price": 1000, "x": 1.0, "y": 1.0, "idle": 0.0}
    assert "if amount ≥ 800 (now 500)" in " ".join(
        str(bocage.explain(model, row, fixed=["x", "y", "price"])).split()
    )


def test_a_formulas_threshold_can_be_edited_and_other_thresholds_scored(model, rows):
    edited = model.set_question(0, rows, threshold=1)
    assert edited.model_.tree.rows[1] == (rows["amount"] <= rows["price"]).sum()
    asked = bocage.splits(model, rows, ask={"amount / price": 1}).asked[0]
    assert asked.sides[0].rows == edited.model_.tree.rows[1]


def test_other_models_are_not_handed_the_formulas(model, rows):
    plain = bocage.TreeRegressor(max_depth=2, n_jobs=1).fit(rows, "risk")
    lines = [bocage.compare(one, rows, baselines=["linear"], cv=2).models[1] for one in (model, plain)]
    assert lines[0].scores["skill"] == lines[1].scores["skill"]
    with pytest.raises(BocageError, match="no column"):
        bocage.partial_dependence(model, rows, "amount / price")
