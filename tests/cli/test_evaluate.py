import json

import polars as pl
import pytest
from support import FEATURES, mixed_table

from bocage.cli import run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    for name, seed in (("train", 0), ("test", 1)):
        mixed_table(200, seed).with_columns(shop=pl.int_range(200) % 3).write_csv(folder / f"{name}.csv")
    options = ["--target", "bought", "--features", ",".join(FEATURES), "--save", str(folder / "model")]
    assert run(["fit", str(folder / "train.csv"), *options]) == 0
    return folder


@pytest.mark.parametrize(("file", "source"), [("train.csv", "cross-validated"), ("test.csv", "supplied")])
def test_the_source_of_the_figures_is_told(folder, command, file, source):
    printed = command("evaluate", folder / "model", folder / file, "--json")
    assert json.loads(printed.out)["basis"]["source"] == source


@pytest.mark.parametrize(("by", "n_groups"), [("TOWN", 5), ("amount", 10), ("Shop", 3), ("tier", 3)])
def test_any_column_of_the_file_makes_groups(folder, command, by, n_groups):
    printed = command("evaluate", folder / "model", folder / "test.csv", "--by", by, "--json")
    assert len(json.loads(printed.out)["by"]["groups"]) == n_groups


def test_a_total_under_the_rows_is_not_scored(tmp_path, command):
    (tmp_path / "sales.csv").write_text("shop,sold\n" + "a,1\nb,3\n" * 10 + "Total,40\n")
    command("fit", tmp_path / "sales.csv", "--target", "sold", "--save", tmp_path / "model")
    printed = command("evaluate", tmp_path / "model", tmp_path / "sales.csv", "--json")
    assert json.loads(printed.out)["basis"]["source"] == "cross-validated"
    assert "'Total'" in printed.err


def test_the_class_of_interest_and_the_language_can_be_chosen(folder, command):
    printed = command("evaluate", folder / "model", folder / "test.csv", "--label", "false", "--lang", "fr")
    assert "rappel pour fa" in printed.out


def test_an_absent_column_is_named(folder, command):
    assert (
        "'shop'" in command("evaluate", folder / "model", folder / "test.csv", "--by", "shap", status=2).err
    )


def test_the_column_of_groups_can_be_given_a_name(folder, command):
    printed = command(
        "evaluate", folder / "model", folder / "test.csv", "--by", "shop", "--name", "shop=outlet"
    )
    assert "By outlet" in printed.out
