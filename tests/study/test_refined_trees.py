"""What the studies say of the default tree, whose search is not greedy."""

import re

import numpy as np
import polars as pl
import pytest

import bocage
from bocage import TreeClassifier, TreeRegressor
from bocage.study.base.rows import bind
from bocage.study.compare.rivals import with_rivals


@pytest.fixture(scope="module")
def crossed():
    """`a` and `b` gain nothing alone, so greedy growth spends its four leaves on the decoys."""
    random = np.random.default_rng(0)
    a, b, one, two = random.integers(0, 2, (4, 800))
    y = 3.0 * (a ^ b) + 0.8 * one + 0.6 * two + random.normal(scale=0.3, size=800)
    table = pl.DataFrame({"a": a, "b": b, "one": one, "two": two, "y": y})
    return TreeRegressor(max_leaf_nodes=4).fit(table, "y"), table


def flat(result):
    return " ".join(str(result).split())


def test_resamples_repeat_the_refined_search(crossed):
    model, table = crossed
    greedy = TreeRegressor(search="greedy", max_leaf_nodes=4).fit(table, "y")
    refined, plain = (
        {use.column: use.used for use in bocage.stability(one, table, n_resamples=6).columns}
        for one in (model, greedy)
    )
    assert refined == {"a": 1, "b": 1, "one": 0, "two": 0} and plain["one"] == 1


def test_splits_ranks_a_question_that_was_chosen_for_what_follows(crossed):
    model, table = crossed
    found = bocage.splits(model, table)

    def gain(name):
        means = table.select(pl.col("y").mean().over(name))["y"]
        return means.var()

    rank = 1 + sorted(table.columns[:-1], key=gain, reverse=True).index(found.chosen.column)
    assert found.rank == rank > 2
    assert "chosen for what follows it" in flat(found) and f"ranks {rank} of 4 columns" in flat(found)
    edited = model.set_question(0, table, column="two", threshold=0)
    assert "what follows" not in flat(bocage.splits(edited, table))


def test_greedy_trees_are_not_passed_off_as_the_model(crossed):
    model, table = crossed
    found = bocage.alternatives(model, table)
    greedy = TreeRegressor(search="greedy", max_leaf_nodes=4).fit(table, "y")
    assert not found.starts_with_model and "Tree 1 is not yours" in flat(found)
    assert np.allclose(found.models[0].predict(table), greedy.predict(table))
    assert {one.get_params()["search"] for one in found.models} == {"greedy"}
    assert "not one of them" in flat(bocage.depth_curve(model, table))
    assert "not one of them" not in flat(bocage.depth_curve(greedy, table))


def test_no_rare_level_is_named_saved_or_regrown(tmp_path):
    random = np.random.default_rng(0)
    shops = [f"rare{at // 2}" for at in range(4)] + [f"shop{at % 9}" for at in range(596)]
    high = np.isin(shops, ["shop0", "shop1", "rare0", "rare1"])
    table = pl.DataFrame({"shop": shops, "x": random.normal(size=600)})
    # The two large shops are heavier than all the others, so a question lists those others too.
    weight = np.where(high, 9.0, 1.0)
    table = table.with_columns(y=5 * high + table["x"] + random.normal(size=600), weight=weight)
    model = TreeRegressor().fit(table, "y", sample_weight="weight")
    for one in (model, model.regrow(0, table), model.regrow(0, table, max_leaf_nodes=30)):
        one.save(tmp_path / "tree")
        levels = bocage.load(tmp_path / "tree").model_.schema.columns[0].levels
        assert levels and not any(level.startswith("rare") for level in levels)
        assert np.unique(one.apply(table), return_counts=True)[1].min() >= 5


def test_two_leaves_per_class_are_shown_whole():
    x = np.arange(32 * 12)
    model = TreeClassifier().fit(x[:, None], x // 12)
    assert model.get_n_leaves() == 32
    assert not bocage.describe(model).is_folded and bocage.describe(model, max_leaves=20).is_folded
    assert bocage.rules(model).max_rules >= 32


@pytest.mark.slow
def test_fit_says_how_much_better_a_rival_is_and_how_to_get_it(command, tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(6_000, 6))
    table = pl.DataFrame(X).with_columns(y=X.sum(axis=1) + random.normal(scale=0.3, size=len(X)))
    train, test = table[:1_500], table[1_500:]
    train.write_parquet(tmp_path / "rows.parquet")
    printed = command("fit", tmp_path / "rows.parquet", "--target", "y", "--save", tmp_path / "tree").out
    claimed = re.search(r"(\d\.\d\d) with boosting \(--model boosting\)", flat(printed))
    tree, boosting = bocage.load(tmp_path / "tree"), bocage.BoostingRegressor().fit(train, "y")
    lead = boosting.score(test, test["y"]) - tree.score(test, test["y"])
    assert float(claimed[1]) == pytest.approx(lead, abs=0.08)
    assert "boosting" in flat(bocage.describe(tree))
    for options in ("--model scorecard", "--model boosting"):
        assert f"({options})" in flat(printed)
        command("fit", tmp_path / "rows.parquet", "--target", "y", *options.split())
    assert "boosting" not in flat(bocage.describe(tree.prune(n_leaves=3))) + flat(
        bocage.describe(tree.collapse(1))
    )


def test_no_rival_is_named_where_a_small_tree_is_the_truth():
    random = np.random.default_rng(0)
    X = random.normal(size=(1_000, 4))
    y = 2.0 * (X[:, 0] > 0) + random.normal(size=len(X))
    rows = bind(TreeRegressor().fit(X, y), X, y)
    assert not any(rival["is_better"] for rival in with_rivals(rows.model, rows.data).record["rivals"])


def test_no_rival_is_named_that_is_itself_worse_than_the_average():
    time = np.arange(600.0)
    X, y = np.column_stack([time, np.sin(time)]), time % 300
    rows = bind(TreeRegressor().fit(X, y, time=time), X, y, time=time)
    assert rows.model.record["cross_validated"]["skill"] < 0
    assert not any(rival["is_better"] for rival in with_rivals(rows.model, rows.data).record["rivals"])
