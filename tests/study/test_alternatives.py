import json

import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage import BocageError, ForestClassifier, TreeClassifier, TreeRegressor, alternatives


def twins(n_rows=1_500):
    """The target needs `dose`, and either of two measures of one height."""
    random = np.random.default_rng(0)
    height, dose, noise = random.normal(size=(3, n_rows))
    table = {
        "cm": height,
        "inches": height + random.normal(scale=0.02, size=n_rows),
        "dose": dose,
        "noise": noise,
    }
    return pl.DataFrame(table | {"y": ((height > 0) & (dose > -0.5)) ^ (random.random(n_rows) < 0.1)})


@pytest.fixture(scope="module")
def found():
    return alternatives(TreeClassifier(ccp_alpha="cv").fit(twins(), "y"), twins())


def test_it_tells_needed_columns_from_interchangeable_ones(found):
    assert list(found.needed) == ["dose"]
    assert [set(group) for group in found.interchangeable] == [{"cm", "inches"}]


def test_the_trees_are_as_good_no_larger_and_all_different(found):
    first = found.trees[0]
    assert (
        len({(tree.first.column.name, frozenset(tree.columns)) for tree in found.trees})
        == len(found.trees)
        > 2
    )
    assert all(tree.skill >= first.skill - found.tolerance for tree in found.trees)
    assert all(tree.n_leaves <= first.n_leaves for tree in found.trees)


def test_the_disputed_rows_are_those_on_which_the_models_answer_differently(found):
    answers = np.array([model.predict(twins()) for model in found.models])
    assert sorted(found.dispute.rows) == np.flatnonzero((answers != answers[0]).any(axis=0)).tolist() != []
    assert [tree.disagreement for tree in found.trees] == (answers != answers[0]).mean(axis=1).tolist()


def test_disputed_rows_keep_the_callers_numbers_when_some_have_no_weight():
    table, weight = twins(), np.arange(1_500) % 3
    found = alternatives(TreeClassifier().fit(table, "y", weight), table, sample_weight=weight)
    answers = np.array([model.predict(table) for model in found.models])
    assert (
        sorted(found.dispute.rows)
        == np.flatnonzero((answers != answers[0]).any(axis=0) & (weight > 0)).tolist()
    )


def test_a_score_is_that_of_refitting_without_the_column():
    table, halves = twins(), [np.arange(750), np.arange(750, 1_500)]
    folds = [halves, halves[::-1]]
    found = alternatives(TreeClassifier(search="greedy", max_leaf_nodes=3, cv=folds).fit(table, "y"), table)
    tree = next(tree for tree in found.trees if tree.without)
    rest = table.drop(tree.without)
    greedy = TreeClassifier(search="greedy", max_leaf_nodes=3)
    scores = [greedy.fit(rest[train], "y").score(rest[test], rest[test]["y"]) for train, test in folds]
    assert tree.accuracy == pytest.approx(np.mean(scores))


def test_on_the_houses_it_finds_both_distance_and_year(houses):
    table = houses.drop("prix", "superficie_m2")
    found = alternatives(TreeClassifier(ccp_alpha="cv").fit(table, "vendue_vite"), table)
    assert found.interchangeable == (("distance_centre_km", "annee_construction"),)
    assert "annee_construction ≤ 1989" in str(found)


def test_a_tree_that_folds_cannot_repeat_is_not_given_their_score(found):
    table = twins(300)
    searched = TreeClassifier(search="optimal", max_depth=2).fit(table, "y")
    edited = TreeClassifier(max_depth=2).fit(table, "y").collapse(1)
    assert "Tree 1 is your tree" in str(found)
    for model in (searched, edited, found.models[0]):
        assert "Tree 1 is not yours" in str(alternatives(model, table))


@pytest.mark.parametrize(("estimator", "target"), [(TreeClassifier, "tier"), (TreeRegressor, "amount")])
def test_a_loaded_model_on_mixed_columns_gives_models_that_can_be_saved(estimator, target, tmp_path):
    table = mixed_table()[[*FEATURES, target]]
    estimator().fit(table, target).save(tmp_path / "model")
    found = alternatives(bocage.load(tmp_path / "model"), table, tolerance=0.2, count=2, lang="fr")
    assert found.to_frame()["tree"].to_list() == [1, 2, 3]
    assert "2 autres arbres" in str(found)
    found.models[1].save(tmp_path / "other")
    np.testing.assert_array_equal(
        bocage.load(tmp_path / "other").predict(table), found.models[1].predict(table)
    )


def test_a_tree_of_one_leaf_has_no_alternative():
    table = twins()["noise", "y"]
    assert "asks no question" in str(alternatives(TreeClassifier().fit(table, "y"), table))


def test_a_forest_and_wrong_options_are_refused(found):
    with pytest.raises(BocageError, match="single tree"):
        alternatives(ForestClassifier(2).fit(twins(), "y"), twins())
    with pytest.raises(BocageError, match="tolerance must be"):
        alternatives(found.models[0], twins(), tolerance=-1)


def test_the_command_writes_the_trees_and_the_disputed_rows(found, tmp_path, command):
    twins().write_csv(tmp_path / "table.csv")
    found.models[0].save(tmp_path / "model")
    options = ["--disputed", tmp_path / "rows.csv", "--save", tmp_path, "--json"]
    printed = command("alternatives", tmp_path / "model", tmp_path / "table.csv", *options)
    assert json.loads(printed.out)["needed"].keys() == {"dose"}
    rows = pl.read_csv(tmp_path / "rows.csv")
    assert rows.height == len(found.dispute.rows)
    assert rows["y_tree_2"].to_list() == bocage.load(tmp_path / "tree-2.bocage").predict(rows).tolist()


def test_a_large_table_is_sampled_and_says_so_but_disputes_cover_every_row():
    table = twins(3_000)
    found = alternatives(TreeClassifier().fit(table, "y"), table, max_rows=1_000)
    assert found.sampled == 1_000 and not found.starts_with_model
    assert "random sample of 1,000 rows" in str(found)
    answers = np.array([model.predict(table) for model in found.models])
    assert sorted(found.dispute.rows) == np.flatnonzero((answers != answers[0]).any(axis=0)).tolist() != []


def test_a_sample_does_not_reuse_splits_that_number_the_whole_table():
    table, rows = twins(), np.arange(1_500)
    model = TreeClassifier(cv=[(rows[:1_000], rows[1_000:])]).fit(table, "y")
    for one in (model, model.collapse(2)):
        assert alternatives(one, table, max_rows=500).folds["count"] == 5
    with pytest.raises(BocageError, match="max_rows=None"):
        alternatives(model, table, max_rows=500, cv=model.cv)


def test_it_takes_other_folds_as_the_other_studies_do():
    assert alternatives(TreeClassifier(max_depth=2).fit(twins(), "y"), twins(), cv=3).folds["count"] == 3
