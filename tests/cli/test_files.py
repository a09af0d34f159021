"""The commands on files as people save them: what is learnt, remembered and written."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

INCOMES = np.random.default_rng(0).choice(80_000, 40, replace=False)
ROWS = [f"{income},{at % 3},{'yes' if income > 40_000 else 'no'}" for at, income in enumerate(INCOMES)]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def saved(tmp_path):
    def save(*lines, encoding="utf-8"):
        (tmp_path / "table.csv").write_text("".join(f"{line}\n" for line in lines), encoding=encoding)
        return "table.csv"

    return save


def as_text(printed):
    return pl.read_csv(io.StringIO(printed.out), infer_schema=False)


@pytest.mark.parametrize(
    ("name", "is_identifier"),
    [
        *((name, False) for name in ("доход", "收入", "2023", "%", "index_2020", "ценовой index")),
        *((name, True) for name in ("", "#", "Unnamed: 0", "index", "клиент_id")),
    ],
)
def test_only_a_name_that_says_so_makes_an_identifier(command, saved, name, is_identifier):
    file = saved(f"{name},kids,buys", *ROWS)
    found = json.loads(command("fit", file, "--target", "buys", "--max-depth", 1, "--json").out)
    assert found["identifiers"] == ([name or "column_1"] if is_identifier else [])


def test_a_model_of_a_file_without_a_header_reads_others_alike(command, saved):
    command("fit", saved(*ROWS), "--header-row", 0, "--target", "column_3", "--save", "m")
    assert "100.0%" in command("evaluate", "m", saved("70000,1,yes", "900,2,no")).out
    assert as_text(command("predict", "m", saved("70000,1", "900,2")))["prediction"].to_list() == [
        "yes",
        "no",
    ]
    assert "--header-row 0" in command("predict", "m", saved("5,6,70000,1"), status=2).err


def test_a_model_remembers_the_encoding_and_the_separator(command, saved):
    lines = ["город:churn", *["Москва:yes", "Казань:no"] * 15]
    options = ["--target", "churn", "--encoding", "cp1251", "--separator", ":"]
    command("fit", saved(*lines, encoding="cp1251"), *options, "--save", "m")
    for encoding in ("cp1251", "utf-8"):
        scored = as_text(command("predict", "m", saved(*lines[:3], encoding=encoding)))
        assert scored.select("город", "prediction").rows() == [("Москва", "yes"), ("Казань", "no")]


def test_totals_and_empty_rows_get_no_answer(command, saved):
    command("fit", saved("income,kids,buys", *ROWS), "--target", "buys", "--save", "m")
    file = saved("income,kids", "70000,1", ",", "900,", "Total,1")
    scored = as_text(command("predict", "m", file, "--explain", "--leaf"))
    assert scored["income"].to_list() == ["70000", None, "900", "Total"]
    assert scored["prediction"].to_list() == ["yes", None, "no", None]
    assert set(scored.drop("income", "kids").row(1) + scored.drop("income", "kids").row(3)) == {None}
    assert "footer" in command("explain", "m", file, "--row", 4, status=2).err


def test_no_text_runs_as_a_formula_but_that_of_a_csv_input(command, saved):
    file = saved("=x,y", *["=1+1,@a", "plain,-1"] * 15)
    command("fit", file, "--target", "y", "--save", "m", "--rules", "rules.csv")
    assert as_text(command("predict", "m", file)).select("=x", "prediction").head(2).rows() == [
        ("=1+1", "'@a"),
        ("plain", "-1"),
    ]
    command("predict", "m", file, "--output", "book.xlsx")
    from_workbook = as_text(command("predict", "m", "book.xlsx", "--explain"))
    assert from_workbook["'=x"][0] == "'=1+1"
    for table in (from_workbook, pl.read_csv("rules.csv", infer_schema=False)):
        cells = [*table.columns, *(cell for row in table.rows() for cell in row if cell)]
        assert not [cell for cell in cells if cell[0] in "=@"]


def test_the_index_of_pandas_is_a_feature_only_on_request(command):
    frame = pd.DataFrame({"income": INCOMES / 7, "kids": 1, "buys": INCOMES > 40_000})
    frame.set_index("income").to_parquet("table.parquet")
    fit = ["fit", "table.parquet", "--target", "buys"]
    assert json.loads(command(*fit, "--json").out)["identifiers"] == ["income"]
    assert "income ≤" in command(*fit, "--features", "income").out


def test_a_textbook_table_is_told_how_to_see_its_tree(command, saved):
    rows = ["sun,calm,yes", "sun,gale,no", "rain,calm,no", "rain,gale,no", "fog,calm,yes", "fog,gale,yes"]
    fit = ["fit", saved("sky,wind,go", *rows), "--target", "go"]
    assert "6 rows are too few to validate a tree" in (told := command(*fit).err)
    assert "--prune none" in told
    whole = command(*fit, "--prune", "none")
    assert "sky" in whole.out and "too few" not in whole.err


def test_a_faulty_row_has_its_number_in_the_file_although_others_were_left_out(command, saved):
    sound, options = ["x,y,w,years", "1,,1,1", "2,0,0,1", "3,1,1,1", "4,2,1,1"], ["--target", "y"]
    options += ["--weight", "w", "--exposure", "years", "--max-depth", "1"]
    command("fit", saved(*sound), *options, "--save", "m.bocage")
    for fault in ("5,1,-1,1", "5,1,1,0"):
        assert "first in row 5." in command("fit", saved(*sound, fault), *options, status=2).err
        assert "first in row 5." in command("evaluate", "m.bocage", "table.csv", status=2).err
