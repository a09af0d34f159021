"""Editing a tree that has monotonic constraints."""

import itertools
import re
import warnings

import numpy as np
import polars as pl
import pytest

import bocage
from bocage.errors import BocageWarning

CELLS = {"x": [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, None], "z": [0.0, 1.0, 2.0, None], "town": ["a", "b", "c", None]}
#: Every row that a tree can tell apart. `x` changes slowest.
EVERY_ROW = pl.DataFrame(list(itertools.product(*CELLS.values())), list(CELLS), orient="row")


@pytest.fixture(scope="module")
def table():
    """It rises with x, but for dips at 2 and 4."""
    rows = EVERY_ROW.sample(1_500, with_replacement=True, seed=0)
    noise = pl.Series(np.random.default_rng(0).normal(size=1_500))
    x, z = rows["x"].fill_null(2), rows["z"].fill_null(1)
    in_town = np.equal(rows["town"].to_numpy(), "b")
    return rows.with_columns(y=x.replace({2: -1, 4: 1}) / 2 + z + 2 * in_town + noise)


@pytest.fixture(scope="module")
def tree(table):
    return bocage.TreeRegressor(max_depth=3, monotonic_cst={"x": 1}).fit(table, "y")


def steepest_fall(model):
    by_x = model.predict(EVERY_ROW).reshape(len(CELLS["x"]), -1)[:-1]
    return (np.maximum.accumulate(by_x) - by_x).max()


def test_the_check_agrees_with_trying_every_row(tree, table):
    random, outcomes = np.random.default_rng(1), []
    while len(outcomes) < 40:
        column = str(random.choice(["x", *CELLS]))
        value = CELLS[column][random.integers(len(CELLS[column]) - 2)]
        question = {"levels": [value]} if column == "town" else {"threshold": value + 0.5}
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                node, side = int(random.integers(15)), str(random.choice(["left", "right"]))
                edited = tree.set_question(node, table, column=column, missing=side, **question)
            except bocage.BocageError as error:
                if "the same way" not in str(error):
                    raise
                continue
        fall, breaches = steepest_fall(edited), bocage.describe(edited).breaches
        assert bool(breaches) == bool(caught) == bool(edited.edits_[-1]["breaks"]) == (fall > 1e-9)
        if breaches:
            assert np.subtract(*breaches[0].estimates) == pytest.approx(fall)
        outcomes.append(bool(breaches))
    assert 5 <= sum(outcomes) <= 35


def test_collapsing_and_regrowing_keep_the_constraint(tree, table):
    for edited in (tree.collapse(3), tree.regrow(1, table, max_depth=4), tree.regrow(0, table, max_depth=6)):
        assert steepest_fall(edited) < 1e-9
        assert "keeps to its monotonic constraints" in str(bocage.describe(edited))
    assert "monotonic" not in str(bocage.describe(tree))


def test_a_breach_is_told_in_the_class_followed_and_is_saved(tmp_path):
    fails = [*[0] * 10, *[1] * 4, *[0] * 6, *[1] * 2, *[0] * 8]
    table = pl.DataFrame({"debt": np.repeat([1, 2, 3], 10), "status": np.where(fails, "bad", "good")})
    model = bocage.TreeClassifier(max_depth=1, monotonic_cst={"debt": -1}).fit(table, "status")
    with pytest.warns(BocageWarning, match="'debt'.* from 0.4 in leaf 3 to 0.2 in leaf 4"):
        model.set_question(2, table, column="debt", threshold=2.5).save(tmp_path / "m")
    edited = bocage.load(tmp_path / "m")
    said = "the estimated rate of bad goes from 40.0% in leaf 3 to 20.0% in leaf 4"
    assert said in " ".join(str(bocage.describe(edited)).split())
    lettering = re.findall(r">([^<>]+)</text>", bocage.export(edited, "svg"))
    assert "Edits break the monotonic constraint on debt." in " ".join(lettering)
    bocage.report(edited, table, path=tmp_path / "r.html")
    assert said in (tmp_path / "r.html").read_text("utf-8")
