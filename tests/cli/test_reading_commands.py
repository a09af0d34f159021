import io
import json

import polars as pl
import pytest

import bocage


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("reading"), bocage.example("titanic")
    bocage.TreeClassifier(max_depth=2).fit(table, "survived").save(folder / "m.bocage")
    table.write_csv(folder / "all.csv")
    (folder / "two.csv").write_text("sex,age,pclass,survived,reason\nmale,4,1,1,a\nfemale,30,3,0,b\n")
    return folder / "m.bocage", folder / "all.csv", folder / "two.csv"


def test_rules_tell_training_rows_from_others(command, files):
    model, training, other = files
    assert "training figures" in command("rules", model, training).out
    leaves = json.loads(command("rules", model, other, "--json", "--label", "0").out)["leaves"]
    assert [(leaf["training"]["rows"], leaf["supplied"]["rows"]) for leaf in leaves[:2]] == [
        (800, 0),
        (216, 1),
    ]


def test_a_class_that_the_model_does_not_know_is_pointed_out(command, files, tmp_path):
    (tmp_path / "odd.csv").write_text("sex,age,pclass,survived\nmale,4,1,1\nmale,5,1,11\n")
    assert (
        "In 1 row, the target 'survived' is no class" in command("rules", files[0], tmp_path / "odd.csv").err
    )
    assert not command("rules", files[0], files[2]).err


def test_rows_count_from_one(command, files):
    model, _, other = files
    assert command("explain", model, other, "--row", 2).out.startswith("Row 2: the answer for survived is 0")
    (case,) = json.loads(command("explain", model, other, "--row", 1, "--json").out)["cases"]
    assert (case["row"], case["cells"]) == (1, {"sex": "male", "age": 4})
    assert "the file has 2" in command("explain", model, other, "--row", 3, status=2).err
    assert "--row" in command("explain", model, other, "--row", 0, status=2).err


def test_predict_adds_a_reason_and_keeps_the_files_own(command, files):
    written = pl.read_csv(io.StringIO(command("predict", files[0], files[2], "--explain").out))
    assert written["reason"].to_list() == ["a", "b"]
    assert "106 of 216" in written["reason_2"][1]


@pytest.mark.parametrize("arguments", [["show"], ["rules"], ["explain", 2], ["predict", 2, "--explain"]])
def test_commands_take_a_language_names_and_units(command, files, arguments):
    name, *rest = (files[2] if argument == 2 else argument for argument in arguments)
    printed = command(name, files[0], *rest, "--lang", "fr", "--name", "age=âge", "--unit", "age=ans")
    assert "âge ≤ 9,5 ans" in " ".join(printed.out.split())
    assert "COLUMN=TEXT" in command(name, files[0], *rest, "--unit", "years", status=2).err


def test_a_forest_is_shown_and_explained_but_has_no_rules(command, files, tmp_path):
    forest = bocage.ForestClassifier(n_estimators=3, max_depth=2).fit(bocage.example("titanic"), "survived")
    forest.save(tmp_path / "f")
    assert "3 trees" in command("show", tmp_path / "f").out
    assert "sex = male" in command("explain", tmp_path / "f", files[2]).out
    assert "single tree" in command("rules", tmp_path / "f", status=2).err


def test_every_rule_can_be_written_to_a_file_that_is_no_input(command, files, tmp_path):
    command("rules", files[0], "--max-rules", 1, "--output", tmp_path / "rules.csv")
    written = pl.read_csv(tmp_path / "rules.csv")
    assert written["training_rows"].to_list() == [250, 43, 216, 800]
    assert written["rule"][0] == "sex is female and pclass ≤ 2"
    assert "overwrite" in command("rules", files[0], files[2], "--output", files[2], status=2).err


@pytest.mark.parametrize(
    "estimator", [bocage.TreeClassifier(ccp_alpha=1.0), bocage.ScorecardClassifier(cv=2)]
)
def test_a_model_that_asks_nothing_answers_every_row(command, files, tmp_path, estimator):
    saved, other = tmp_path / "empty.bocage", files[2]
    estimator.fit(pl.DataFrame({"age": [1] * 40, "survived": [0, 0, 0, 1] * 10}), "survived").save(saved)
    answers = pl.read_csv(io.StringIO(command("predict", saved, other).out))
    assert answers["prediction"].to_list() == [0, 0]
    assert answers["probability_1"].to_list() == pytest.approx([0.25, 0.25], abs=0.01)
    assert "the answer for survived is 0" in command("explain", saved, other, "--row", 2).out
