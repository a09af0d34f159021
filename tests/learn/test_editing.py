import datetime as dt
from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import d2_tweedie_score, r2_score
from support import FEATURES, mixed_table

import bocage
from bocage import BocageError, TreeClassifier, TreeRegressor

TABLE = mixed_table()[[*FEATURES, "amount"]]


@pytest.fixture(scope="module")
def tree():
    return TreeRegressor(max_depth=3).fit(TABLE, "amount")


def goes_left(model, table=TABLE):
    nodes, parent = model.apply(table), model.model_.tree.parent
    while (nodes > 2).any():
        nodes = np.where(nodes > 2, parent[nodes], nodes)
    return nodes == 1


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ({"column": "age", "threshold": 30}, pl.col("age") <= 30),
        (
            {"column": "town", "levels": ["Metz", "Nice"], "missing": "right"},
            pl.col("town").is_in(["Metz", "Nice"]),
        ),
        ({"column": "town", "missing": "right"}, pl.col("town").is_not_null()),
        ({"column": "size", "missing": "right"}, pl.col("size").is_not_null()),
        ({"column": "size", "threshold": 1, "missing": "left"}, (pl.col("size") <= 1).fill_null(True)),
        ({"column": "day", "threshold": dt.date(2023, 1, 1)}, pl.col("day") <= dt.date(2023, 1, 1)),
        ({"column": "member"}, ~pl.col("member")),
    ],
)
def test_the_question_is_asked_as_given_and_each_leaf_answers_for_its_rows(
    tree, question, expected, tmp_path
):
    tree.set_question(0, TABLE, **question).save(tmp_path / "edited")
    edited = bocage.load(tmp_path / "edited")
    assert goes_left(edited).tolist() == TABLE.select(expected.fill_null(False)).to_series().to_list()
    means = TABLE.select(pl.col("amount").mean().over(pl.Series(edited.apply(TABLE)))).to_series()
    np.testing.assert_allclose(edited.predict(TABLE), means)
    assert edited.get_depth() == 3
    assert edited.edits_[0]["column"] == question["column"]


@pytest.mark.parametrize(
    "values",
    [
        pl.Series(["low", "mid", "top", "max"], dtype=pl.Enum(["low", "mid", "top", "max"])),
        pl.Series([dt.datetime(2024, 1, 1, hour) for hour in range(4)]),
        pl.Series([dt.datetime(2024, 1, 1, hour, tzinfo=dt.UTC) for hour in range(4)]),
        pl.Series([dt.time(hour) for hour in range(4)]),
        pl.Series([dt.timedelta(hours=hour) for hour in range(4)]),
    ],
)
def test_a_threshold_is_given_as_a_value_of_its_column(values):
    table = pl.DataFrame({"x": values, "y": [0.0, 9, 9, 9]})
    edited = TreeRegressor(max_depth=1).fit(table, "y").set_question(0, table, threshold=values[2])
    assert edited.apply(table).tolist() == [1, 1, 1, 2]


def test_moving_a_threshold_keeps_the_questions_below(tree):
    before = tree.model_.tree
    after = tree.set_question(0, TABLE, threshold=before.threshold[0] + 0.05).model_.tree
    np.testing.assert_array_equal(after.threshold[1:], before.threshold[1:])
    assert after.threshold[0] == before.threshold[0] + 0.05


def test_a_new_column_gets_the_subtrees_that_a_fit_on_each_side_would_give(tree):
    edited = tree.set_question(0, TABLE, column="member")
    for side in TABLE.partition_by("member"):
        np.testing.assert_allclose(
            edited.predict(side), TreeRegressor(max_depth=2).fit(side, "amount").predict(side)
        )


@pytest.mark.parametrize(
    "settings",
    [{}, {"max_depth": 4, "min_samples_leaf": 0.05}, {"max_leaf_nodes": 9}, {"ccp_alpha": 0.02}],
)
def test_regrowing_a_collapsed_node_gives_the_tree_back(settings):
    model = TreeRegressor(search="greedy", **settings).fit(TABLE, "amount")
    collapsed = model.collapse(2)
    assert collapsed.get_n_leaves() < model.get_n_leaves()
    regrown = collapsed.regrow(2, TABLE)
    np.testing.assert_allclose(regrown.predict(TABLE), model.predict(TABLE))
    assert [edit["edit"] for edit in regrown.edits_] == ["collapse", "regrow"]
    assert model.edits_ == []


@pytest.mark.parametrize(("target", "criterion"), [("amount", "squared_error"), ("visits", "poisson")])
def test_an_edit_of_a_refined_tree_keeps_its_budget_and_the_estimates_elsewhere(target, criterion):
    table = TABLE.select(*FEATURES, pl.col("amount").abs().alias(target))
    model = TreeRegressor(criterion=criterion).fit(table, target)
    before, left, y = model.predict(table), goes_left(model), table[target].to_numpy()
    skill = {"squared_error": r2_score, "poisson": partial(d2_tweedie_score, power=1)}[criterion]
    assert model.model_.provenance == "both"
    for edited in (model.collapse(2), model.regrow(2, table), model.set_question(2, table, column="member")):
        after = edited.predict(table)
        assert np.array_equal(after[left], before[left]) and not np.allclose(after[~left], before[~left])
        assert (
            edited.get_n_leaves() <= 20 and np.unique(edited.apply(table), return_counts=True)[1].min() >= 5
        )
        assert bocage.describe(edited).scores[0].skill == pytest.approx(skill(y, after))
    stump = model.collapse(1).collapse(2)
    assert stump.set_question(0, table, column="age", threshold=33).model_.provenance == "observed"


def test_both_sides_of_a_new_question_share_the_limit_on_leaves():
    model = TreeRegressor(max_leaf_nodes=7).fit(TABLE, "amount")
    assert model.set_question(0, TABLE, column="member").get_n_leaves() == 7


def test_a_leaf_grows_to_the_size_asked_for(tree):
    leaf = int(np.bincount(tree.apply(TABLE)).argmax())
    assert tree.regrow(leaf, TABLE, max_leaf_nodes=3).get_n_leaves() == tree.get_n_leaves() + 2


def test_an_edited_tree_claims_no_cross_validated_score():
    table = mixed_table()[[*FEATURES, "tier"]]
    model = TreeClassifier().fit(table, "tier")
    assert "cross-validated" in str(bocage.describe(model))
    for edited in (model.collapse(1), model.regrow(0, table), model.set_question(1, table, column="member")):
        (score,) = bocage.describe(edited).scores
        assert score.source == "training"
        assert score.accuracy == pytest.approx(edited.score(table, table["tier"]))


def test_a_loaded_model_can_ask_about_levels_that_its_file_left_out(tmp_path):
    TreeRegressor(max_depth=1).fit(TABLE, "amount").save(tmp_path / "stump")
    edited = bocage.load(tmp_path / "stump").set_question(
        0, TABLE, column="town", levels="Metz", missing="right"
    )
    assert goes_left(edited).sum() == (TABLE["town"] == "Metz").sum()


@pytest.mark.parametrize(
    ("node", "question", "message"),
    [
        (99, {"threshold": 1}, "node must be between 0 and 14"),
        (14, {"threshold": 1}, "needs a column"),
        (0, {"column": "age", "threshold": 200}, "the same way"),
        (0, {"column": "age", "threshold": "old"}, "must be a number"),
        (0, {"column": "day", "threshold": 3}, "must be a date"),
        (0, {"column": "age", "levels": [3]}, "Give the threshold"),
        (0, {"column": "town", "threshold": 3}, "Give the levels"),
        (0, {"column": "town", "levels": ["Paris"]}, "no level 'Paris'"),
    ],
)
def test_a_wrong_question_is_refused_in_words(tree, node, question, message):
    with pytest.raises(BocageError, match=message):
        tree.set_question(node, TABLE, **question)
