"""The language, names and units that a model is saved with, and the order and shares of many classes."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import ROOT

import bocage

TITANIC = ROOT / "src/bocage/data/titanic.csv"
NAMES = {"sex": "sexe", ("sex", "male"): "homme", ("sex", "FEMALE"): "femme", ("survived", 1): "a survécu"}
GRADES = ["low", "medium", "high"]


@pytest.fixture(scope="module")
def passengers():
    return pl.read_csv(TITANIC).select("sex", "age", "survived")


@pytest.fixture(scope="module")
def plain(passengers):
    return bocage.TreeClassifier(max_depth=2).fit(passengers, "survived")


@pytest.fixture(scope="module")
def french(plain):
    return plain.with_display(lang="fr", names=NAMES, units={"age": "ans"})


def test_every_result_reads_as_the_model_was_saved(french, passengers, tmp_path):
    french.save(tmp_path / "m")
    for model in (bocage.load(tmp_path / "m"), pickle.loads(pickle.dumps(french)).prune(3)):
        results = [
            bocage.describe(model),
            bocage.rules(model),
            bocage.monitor(model, passengers),
            bocage.explain(model, passengers[1:2]),
            bocage.partial_dependence(model, passengers, "sex"),
            bocage.regions(model, "sex", "age", X=passengers),
            bocage.export(model, "svg"),
            bocage.export(model, "dot"),
        ]
        for text in map(str, results):
            assert "homme" in text
            assert "a survécu" in text
            assert "male" not in text
        assert all("9,5 ans" in str(result) for result in results[:3])
        assert "feuilles" in str(model.pruning_)


def test_a_call_overrides_only_what_it_gives(french, plain):
    text = str(bocage.describe(french, lang="en", names={("sex", "male"): "man"}, units={"age": "years"}))
    assert all(part in text for part in ("sexe is man", "sexe is femme", "9.5 years", "rate of a survécu"))
    assert "sex is male" in str(bocage.describe(plain))


def test_names_change_nothing_that_runs(french, plain, passengers):
    np.testing.assert_array_equal(french.predict(passengers), plain.predict(passengers))
    other = french.with_label(0)
    for format in ("sql", "python", "json", "onnx"):
        assert bocage.export(other, format) == bocage.export(plain, format)
    assert json.loads(bocage.export(other, "json"))["target"] == {"name": "survived", "classes": [0, 1]}


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"names": {"sexx": "sexe"}}, "no column 'sexx'"),
        ({"names": {("sex", "man"): "homme"}}, "no level 'man'"),
        ({"names": {("age", 1): "un"}}, "'age' is a number"),
        ({"names": {("survived", 2): "deux"}}, "no class 2"),
        ({"names": {"sex": {"male": "homme"}}}, "must be text"),
        ({"lang": "de"}, "lang must be"),
    ],
)
def test_a_name_for_nothing_is_refused(plain, given, problem):
    with pytest.raises(bocage.BocageError, match=problem):
        plain.with_display(**given)


def test_a_boolean_column_and_a_boolean_target_keep_their_names_apart():
    table = pl.DataFrame({"smokes": [True, False] * 10, "ill": [True, False] * 9 + [False, True]})
    model = bocage.TreeClassifier(max_depth=1).fit(table, "ill")
    text = str(bocage.describe(model, names={("smokes", "yes"): "daily", ("ill", True): "sick"}))
    assert all(part in text for part in ("smokes is daily", "smokes is false", "rate of sick"))


def test_the_command_saves_the_display_and_names_stay_text(command, passengers, tmp_path):
    passengers.write_csv(tmp_path / "p.csv")
    names = ("--name", "sex:male=<b>homme", "--name", "survived:1=@vivant", "--lang", "fr")
    files = ("--save", tmp_path / "m", "--rules", tmp_path / "r.csv")
    printed = command("fit", tmp_path / "p.csv", "--target", "survived", "--max-depth", 1, *names, *files)
    assert "taux de @vivant" in printed.out
    assert command("show", tmp_path / "m").out == printed.out
    assert "rate of @vivant" in command("show", tmp_path / "m", "--lang", "en").out
    rules = pl.read_csv(tmp_path / "r.csv")
    assert rules.columns[:4] == ["feuille", "règle", "classe", "lignes (apprentissage)"]
    assert set(rules["classe"]) == {"'@vivant"}
    assert "&lt;b&gt;homme" in command("export", tmp_path / "m", "--to", "svg").out
    predicted = pl.read_csv(command("predict", tmp_path / "m", tmp_path / "p.csv", "--explain").out.encode())
    assert (set(predicted["prediction"]), "probability_1" in predicted.columns) == ({0, 1}, True)
    assert "<b>homme" in predicted.filter(sex="male")["reason"][0]


def graded(classes=GRADES, n_rows=300):
    random = np.random.default_rng(0)
    x = random.uniform(0, len(classes), n_rows).round(2)
    codes = np.clip(x + random.normal(0, 0.6, n_rows), 0, len(classes) - 1).astype(int)
    return pd.DataFrame({"x": x, "grade": pd.Categorical.from_codes(codes, classes, ordered=True)})


def test_an_ordered_target_is_shown_in_order_with_every_share(tmp_path):
    table = graded()
    bocage.TreeClassifier(max_depth=2).fit(table, "grade").save(tmp_path / "m")
    model = bocage.load(tmp_path / "m")
    assert model.classes_.tolist() == sorted(GRADES)
    lines = [line.split() for line in str(bocage.describe(model)).splitlines()]
    assert ["answer", *GRADES, "rows"] in lines
    for _, grades in table["grade"].groupby(model.apply(table)):
        figures = [*(f"{(grades == grade).mean():.1%}" for grade in GRADES), str(len(grades))]
        assert figures in [line[-4:] for line in lines]
    assert list(dict.fromkeys(leaf.label for leaf in bocage.rules(model).leaves)) == GRADES
    confusion = [line.split() for line in str(bocage.evaluate(model, table[:200])).splitlines()]
    assert [*GRADES, "recall"] in [line[-4:] for line in confusion]
    answers = model.predict(table[:200])
    counts = [str(((table["grade"][:200] == "low") & (answers == grade)).sum()) for grade in GRADES]
    assert ["low", *counts] in [line[:4] for line in confusion]


def test_among_very_many_classes_a_leaf_names_its_next_likeliest():
    table = graded(list("abcdefghij"), 600).astype({"grade": str})
    model = bocage.TreeClassifier(max_depth=2).fit(table, "grade")
    text = str(bocage.describe(model))
    for _, grades in table["grade"].groupby(model.apply(table)):
        shares = grades.value_counts(normalize=True)
        assert f"{shares.index[1]} {shares.iloc[1]:.0%}" in text


def test_the_command_takes_an_order(command, tmp_path):
    graded().to_csv(tmp_path / "g.csv", index=False)
    fit = ("fit", tmp_path / "g.csv", "--target", "grade", "--max-depth", 1, "--order")
    lines = command(*fit, "low,MEDIUM,high").out.splitlines()
    assert ["answer", *GRADES, "rows"] in [line.split() for line in lines]
    assert "lacks or repeats 'medium'" in command(*fit, "low,high", status=2).err
