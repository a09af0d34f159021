"""Whatever moves a tree's estimates, its counts, rates and intervals are those of the raw rows."""

import re

import numpy as np
import pytest
from coverage_tables import DESIGNS, bin_coverage, coverage, draw, fit

import bocage
from bocage import ForestClassifier, TreeClassifier

MOVED = [{"class_weight": {0: 1, 1: 5}}, {"monotonic_cst": {"age": -1}}]


@pytest.fixture(scope="module")
def titanic():
    return bocage.example("titanic").to_pandas()


def by_leaf(model, table):
    return table["survived"].groupby(model.apply(table)).agg(["size", "sum", "mean"])


@pytest.mark.parametrize("settings", MOVED, ids=str)
def test_every_count_and_rate_is_that_of_the_rows(titanic, settings):
    model = TreeClassifier(max_depth=6, **settings).fit(titanic, "survived")
    truth, overall = by_leaf(model, titanic), titanic["survived"].mean()
    found = bocage.rules(model)
    assert found.provenance == "both"
    assert found.overall.training.value == pytest.approx(overall)
    for leaf in found.leaves:
        size, _, rate = truth.loc[leaf.node]
        figures = leaf.training
        assert (figures.rows, figures.value, figures.lift) == pytest.approx((size, rate, rate / overall))
        assert leaf.estimate == model.model_.tree.value[leaf.node, 1]

    described = bocage.describe(model, max_leaves=None)
    observed = described.to_frame().to_pandas().set_index("node")["observed_1"]
    assert observed[truth.index].tolist() == pytest.approx(truth["mean"].tolist())
    assert re.search(r"estimate +observed +rows\nall rows .* 38\.2% +1,309", str(described))
    assert "Overall: 38.2%, 1,309 rows" in " ".join(re.findall(">([^<]+)<", bocage.export(model, "svg")))

    reasons = bocage.explain(model, titanic).reasons()
    for leaf, reason in dict(zip(model.apply(titanic), reasons, strict=True)).items():
        assert f"in {truth['sum'][leaf]} of {truth['size'][leaf]} training row" in reason
    assert bocage.splits(model, titanic).parent.value[1] == pytest.approx(overall)


def test_a_tree_of_a_resample_shows_estimates_and_no_count(titanic):
    member = ForestClassifier(1, max_depth=2).fit(titanic, "survived").estimators_[0]
    found = bocage.rules(member)
    assert all(np.isnan([leaf.training.value, leaf.training.low]).all() for leaf in found.leaves)
    assert "not a count of rows" in str(bocage.describe(member))
    assert "training row" not in bocage.explain(member, titanic[:1]).reasons()[0]


def test_a_distilled_tree_observes_the_target_if_it_is_given(titanic):
    forest = ForestClassifier(5).fit(titanic, "survived")
    mimic = bocage.distill(forest, titanic, max_depth=2)
    rates = {leaf.node: leaf.training.value for leaf in bocage.rules(mimic).leaves}
    assert rates == pytest.approx(by_leaf(mimic, titanic)["mean"].to_dict())
    assert bocage.rules(bocage.distill(forest, titanic.drop(columns="survived"))).provenance == "estimated"


@pytest.mark.parametrize("name", DESIGNS)
def test_a_saved_tree_gives_the_rules_of_its_training_table(name, tmp_path):
    table = draw(DESIGNS[name], "steps", 300, 1)
    fit(DESIGNS[name], table, max_depth=3).save(tmp_path / "tree.bocage")
    model = bocage.load(tmp_path / "tree.bocage")
    alone, given = (bocage.rules(model, rows).to_frame().to_pandas() for rows in (None, table))
    assert alone.pop("rule").equals(given.pop("rule"))
    assert alone.to_numpy(float) == pytest.approx(given.to_numpy(float), nan_ok=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_intervals_hold_the_truth_though_the_tree_is_too_large(name):
    held = coverage(name, "slopes", 25, search="greedy", max_leaf_nodes=16)
    assert 0.92 <= np.mean(held["training"]) <= 0.98
    assert 0.92 <= np.mean(held["supplied"]) <= 0.98


@pytest.mark.slow
def test_a_refined_trees_intervals_hold_the_truth_where_all_its_questions_are_chance():
    assert 0.92 <= np.mean(coverage("means", "noise", 15, max_leaf_nodes=16)["training"]) <= 0.98


@pytest.mark.slow
@pytest.mark.parametrize("name", ["grouped shares", "weighted means", "overdispersed counts", "amounts"])
def test_the_intervals_of_groups_and_bins_hold_the_truth(name):
    held = bin_coverage(name, 40)
    assert all(0.92 <= share <= 0.98 for share in held.values()), held
