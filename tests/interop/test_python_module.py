import datetime as dt
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from export_cases import NAMES, SHAPE_ROWS, SHAPES, assert_same, case, expected

from bocage import TreeRegressor, export


def module(model):
    names = {}
    exec(export(model, "python"), names)
    return SimpleNamespace(**names)


def answers(model, rows):
    code, found = module(model), {}
    found["prediction"] = list(map(code.predict, rows))
    found["values"] = (
        list(map(code.predict_proba, rows)) if model.target.classes else np.c_[found["prediction"]]
    )
    return found | ({} if model.ensemble else {"leaf": list(map(code.apply, rows))})


@pytest.mark.parametrize("name", NAMES)
def test_the_module_answers_as_the_model_does(name):
    model, rows = case(name)
    assert_same(answers(model, rows.to_dicts()), expected(model, rows))


@pytest.mark.parametrize("shape", SHAPES)
def test_large_shapes_compile(shape):
    model = SHAPES[shape]()
    assert_same(answers(model, SHAPE_ROWS.to_dicts()), expected(model, SHAPE_ROWS))


def test_rows_may_hold_pandas_and_numpy_values_or_iso_text():
    model, rows = case("regression tree")
    frame = rows.to_pandas().convert_dtypes()
    arrays = {series.name: series.to_numpy() for series in rows.drop("instant")}
    written = [
        {name: cell.isoformat() if hasattr(cell, "isoformat") else cell for name, cell in row.items()}
        for row in rows.to_dicts()
    ]
    from_numpy = [row | {name: arrays[name][at] for name in arrays} for at, row in enumerate(written)]
    for given in ([row for _, row in frame.iterrows()], from_numpy, written):
        assert list(map(module(model).apply, given)) == expected(model, rows)["leaf"]


def test_the_module_runs_with_nothing_installed(tmp_path):
    model = TreeRegressor(max_depth=1).fit(pd.DataFrame({"é": [1, 2]}), [3.0, 4.0])
    (tmp_path / "model.py").write_text(export(model, "python"), "utf-8")
    command = [sys.executable, "-S", "-E", "-c", "import model; print(model.predict({'é': 2}))"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "4.0\n"


@pytest.mark.parametrize(
    ("levels", "marked", "cells"),
    [
        (["007", "8", "x"], None, [7, 8.0, 9]),
        ([7, 8, 9], ["c"], ["7", "8.0", "9e0", "07", "x"]),
        (["Été", "8", "x"], None, ["ÉTÉ ", "8.0", "8.5", "ete"]),
        ([0.1, 0.2, 0.3], ["c"], [0.10000000149011612, 0.21]),
    ],
)
def test_numbers_and_text_stand_for_each_other_as_in_predict(levels, marked, cells):
    rows = pl.DataFrame({"c": [*levels, levels[2], levels[2]]})
    model = TreeRegressor(ccp_alpha=0, categorical_features=marked).fit(rows, [1.0, 2, 3, 3, 3])
    assert [module(model).predict({"c": cell}) for cell in cells] == [
        model.predict({"c": cell})[0] for cell in cells
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": "1"}, "'x' needs a number"),
        ({"instant": dt.datetime(2024, 1, 1)}, "with a time zone"),
        ({"wait": 3}, "'wait'"),
    ],
)
def test_a_cell_of_the_wrong_kind_is_named(change, message):
    model, rows = case("regression tree")
    with pytest.raises(ValueError, match=message):
        module(model).predict(rows.row(0, named=True) | change)


def test_an_absent_column_is_an_error_and_not_a_missing_value():
    with pytest.raises(KeyError, match="no column 'x'"):
        module(case("regression tree")[0]).predict({})
