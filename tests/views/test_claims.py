"""Each sentence that claims something of the data, on a table where the claim would be false."""

import numpy as np
import pandas as pd
import pytest

import bocage
from bocage import TreeClassifier, TreeRegressor


def said(result):
    return " ".join(str(result).split())


def noise(seed, n_rows=200):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, 5)), columns=list("abcdy"))


@pytest.mark.slow
def test_no_column_is_needed_to_predict_noise():
    for seed in range(20):
        table = noise(seed)
        found = bocage.alternatives(TreeRegressor(max_depth=1 + seed % 2).fit(table, "y"), table)
        assert (found.needed, found.interchangeable) == ({}, ())


@pytest.mark.slow
def test_a_column_of_noise_is_seldom_needed_beside_a_useful_one():
    needed = []
    for seed in range(20):
        table = noise(seed).assign(y=lambda rows: rows.y + 2.5 * (rows.a > 0))
        needed.append(list(bocage.alternatives(TreeRegressor(max_depth=3).fit(table, "y"), table).needed))
    assert needed.count(["a"]) >= 19


def test_groups_that_differ_only_by_chance_are_seldom_called_reversed():
    def is_reversed(seed):
        train, test = (noise(2 * seed + half, 1500).assign(shop=np.arange(1500) % 50) for half in (0, 1))
        model = TreeRegressor(max_depth=4).fit(train, "y")
        return bool(bocage.evaluate(model, test, by=test.shop.astype(str)).by.n_reversed)

    assert sum(map(is_reversed, range(20))) <= 1


def test_a_tie_is_not_said_to_be_settled_by_order_in_an_edited_tree():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 0, 1, 1], "y": [0, 0, 1, 1]})
    grown = TreeClassifier(max_depth=1).fit(table, "y")
    assert "takes the first column" in said(bocage.splits(grown, table))
    text = said(bocage.splits(grown.set_question(0, table, column="b", threshold=0.5), table))
    assert "Exact tie" in text
    assert "first column" not in text


def test_the_lowest_threshold_is_not_said_to_win_where_it_did_not():
    table = pd.DataFrame({"a": [1, 2, 3, 4], "y": [0, 1, 1, 0]})
    grown = TreeClassifier(max_depth=1).fit(table, "y")
    assert "lowest threshold wins" in said(bocage.splits(grown, table))
    assert "lowest" not in said(bocage.splits(grown.set_question(0, table, threshold=3.5), table))


def test_a_constraint_is_named_among_the_reasons_for_asking_nothing():
    table = pd.DataFrame({"a": range(50), "y": range(50, 0, -1)})
    model = TreeRegressor(max_depth=1, monotonic_cst=[1]).fit(table, "y")
    assert "a constraint" in said(bocage.splits(model, table))


def test_a_weighted_agreement_is_not_called_a_share_of_the_rows():
    table = pd.DataFrame({"a": [0, 0, 0, 1, 1, 1], "b": [0, 0, 1, 0, 1, 1], "w": [9, 9, 1, 1, 9, 9]})
    table["y"] = table.a
    model = TreeClassifier(max_depth=1).fit(table, "y", sample_weight="w")
    assert "sends 94.7% of the weight the same way" in said(bocage.splits(model, table))


def test_a_gap_is_not_said_to_take_the_larger_branch_when_it_takes_the_smaller():
    table = pd.DataFrame({"a": np.arange(10.0), "y": [0] * 8 + [1] * 2})
    model = TreeClassifier(max_depth=1).fit(table, "y").set_question(0, table, threshold=7.5, missing="right")
    explanation = bocage.explain(model, {"a": None})
    assert explanation.cases[0].path[-1].rows == 2
    assert "larger" not in said(explanation)
    assert "default branch" in said(explanation)


@pytest.mark.parametrize("seed", range(3))
def test_the_columns_that_a_model_does_without_are_all_counted(seed):
    table = noise(seed).assign(y=lambda rows: rows.y + 3 * (rows.a > 0), constant=1)
    model = TreeRegressor(max_leaf_nodes=3).fit(table, "y")
    unused = int((model.feature_importances_ == 0).sum())
    assert f"does without {unused} columns" in said(bocage.importance(model, table))
