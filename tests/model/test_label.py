"""The class that a model follows: its default, its choice, and where it shows."""

import pickle
import re

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import ROOT

import bocage
from bocage.apps.explorer.session import Session
from bocage.apps.explorer.sources import TableSource
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget


def loans(bad="bad", good="good", n_rows=457):
    """The first class is rare, and likelier with debt."""
    random = np.random.default_rng(0)
    debt, age = random.uniform(0, 10, n_rows).round(1), random.integers(20, 70, n_rows)
    fails = random.random(n_rows) < np.where(debt > 7, 0.7, 0.1)
    return pl.DataFrame({"debt": debt, "age": age, "status": [bad if one else good for one in fails]})


def stump(table):
    return bocage.TreeClassifier(max_depth=1).fit(table, "status")


@pytest.mark.parametrize(
    ("rare", "common", "followed"),
    [
        ("bad", "good", "bad"),
        ("sick", "fit", "sick"),
        ("No", "Yes", "Yes"),
        ("non", "oui", "oui"),
        (False, True, True),
        (0, 1, 1),
        (2, 4, 2),
    ],
)
def test_a_model_follows_yes_or_else_the_rarer_class(rare, common, followed):
    model = stump(loans(rare, common))
    assert model.label_ == followed
    assert model.classes_.tolist() == sorted([rare, common])


def test_weights_decide_which_class_is_rarer():
    table = loans()
    weight = np.where(table["status"] == "bad", 10, 1)
    assert bocage.TreeClassifier(max_depth=1).fit(table, "status", weight).label_ == "good"


def test_a_converted_model_follows_the_rarer_class():
    table = loans()
    foreign = DecisionTreeClassifier(max_depth=1).fit(table.drop("status"), table["status"])
    assert bocage.convert(foreign).label_ == "bad"


def test_the_choice_is_saved_and_changes_no_answer(tmp_path):
    table = loans()
    model = stump(table)
    other = model.with_label("good")
    other.save(tmp_path / "m")
    for kept in (other, bocage.load(tmp_path / "m"), pickle.loads(pickle.dumps(other)), other.prune(2)):
        assert kept.label_ == bocage.rules(kept).label == "good"
        np.testing.assert_array_equal(kept.predict_proba(table), model.predict_proba(table))
    assert model.label_ == "bad"
    with pytest.raises(bocage.BocageError, match="no class 'fine'"):
        model.with_label("fine")


def test_a_released_model_still_follows_its_second_class():
    models = [bocage.load(path) for path in (ROOT / "tests/model/released").glob("*.bocage")]
    of_two = [model for model in models if len(getattr(model, "classes_", ())) == 2]
    assert of_two
    assert all(model.label_ == model.classes_[1] for model in of_two)


@pytest.mark.parametrize("kind", [bocage.TreeClassifier, bocage.BoostingClassifier])
def test_results_do_not_depend_on_where_the_class_followed_sorts(kind):
    def shown(rare):
        table = loans(rare, "mmm")
        small = {"max_iter": 5} if kind is bocage.BoostingClassifier else {}
        model = kind(max_depth=2, **small).fit(table, "status")
        results = [
            bocage.explain(model, table[:3]),
            bocage.shap_values(model, table),
            bocage.partial_dependence(model, table, "debt"),
            bocage.regions(model, "debt", X=table),
        ]
        if not small:
            results += [bocage.describe(model), bocage.rules(model), bocage.export(model, "svg")]
        texts = [str(result).replace(rare, "###") for result in results]
        # A letter's width moves the marks of a picture.
        return [re.findall(r'fill="[^"]*"|>[^<]+<', text) if "<svg" in text else text for text in texts]

    assert shown("aaa") == shown("zzz")


def test_the_explorer_follows_the_class_of_its_table():
    table = loans()
    data = learn_dataset(table, "status", classify=True, threads=ThreadBudget())
    session = Session(TableSource("loans", data, table))
    view = str(session.view(session.starts[""]))
    assert "status is bad" in view
    assert "status is good" not in view


def test_the_command_takes_a_label_and_saves_it(command, tmp_path):
    table, file = loans(), tmp_path / "loans.csv"
    table.write_csv(file)
    fit = ("fit", file, "--target", "status", "--max-depth", 1)
    riskiest = (
        table.filter(pl.col("debt") > stump(table).model_.tree.threshold[0])["status"] == "bad"
    ).mean()
    printed = command(*fit).out
    assert "rate of bad" in printed
    assert f"{riskiest:.1%}" in printed
    command(*fit, "--label", "GOOD", "--save", tmp_path / "m")
    assert f"{1 - riskiest:.1%}" in command("show", tmp_path / "m").out
    assert "no class 'fine'" in command(*fit, "--label", "fine", status=2).err
