import numpy as np
import pandas as pd
import pytest
from clusters import COLUMNS, assert_learns_as_one_machine, assert_same_model, partitioned, table
from sklearn.base import clone

from bocage import TreeClassifier, TreeRegressor
from bocage.cluster.tree import refined
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import build_tree, outline_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("client")]


@pytest.mark.parametrize(
    ("model", "target", "roles"),
    [
        (TreeRegressor(), "claims", {"exposure": "years", "time": "week"}),
        (TreeClassifier(class_weight="balanced"), "tier", {"groups": "family", "sample_weight": "weight"}),
    ],
)
def test_a_table_that_is_its_own_sample_gets_the_tree_of_one_machine(model, target, roles):
    found = assert_learns_as_one_machine(model, table(), target, **roles)
    assert found.get_n_leaves() > 2
    assert (found.model_.settings["search"], found.model_.settings["min_samples_leaf"]) == ("auto", "auto")
    assert "searched_rows" not in found.model_.record["cluster"]


@pytest.mark.parametrize(
    ("model", "target", "roles"),
    [
        (TreeRegressor(max_leaf_nodes=8, min_samples_leaf=200), "amount", {"sample_weight": "weight"}),
        (TreeRegressor(max_leaf_nodes=6), "claims", {"exposure": "years"}),
        (TreeClassifier(max_leaf_nodes=6, class_weight="balanced"), "bought", {}),
        (TreeClassifier(max_leaf_nodes=6, criterion="entropy"), "tier", {}),
    ],
)
def test_a_sampled_tree_has_the_figures_of_every_row(model, target, roles, monkeypatch):
    monkeypatch.setattr(refined, "SAMPLE_ROWS", 600)
    frame = table(3_000)[[*COLUMNS, target, *roles.values()]]
    found = clone(model).fit(partitioned(frame, 4), target, **roles).model_
    assert 500 < found.record["cluster"]["searched_rows"] < 700
    classify = isinstance(model, TreeClassifier)
    data = learn_dataset(frame, target, classify=classify, threads=ThreadBudget(), **roles)
    grower = TreeGrower(data, TreeSettings.for_data(data, model.get_params()), ThreadBudget())
    expected = build_tree(outline_of(found.tree), grower)
    assert expected.n_leaves > 3
    for name in ("rows", "weight", "value", "impurity", "merit", "saw_missing"):
        np.testing.assert_allclose(getattr(found.tree, name), getattr(expected, name), 1e-7, err_msg=name)
    assert found.tree.rows.min() >= grower.settings.min_samples_leaf
    np.testing.assert_array_equal(found.observed.rows, expected.rows)


def test_a_sample_ignores_partitions_and_no_fold_sees_the_groups_that_judge_it(monkeypatch):
    monkeypatch.setattr(refined, "SAMPLE_ROWS", 1_000)
    random, family = np.random.default_rng(0), np.arange(4_000) // 10
    frame = pd.DataFrame({"x": random.random(4_000), "mark": random.random(400)[family], "family": family})
    frame["y"] = 2 * (frame["x"] > 0.5) + random.normal(size=400)[family]
    one, other = (TreeRegressor().fit(partitioned(frame, n), "y", groups="family") for n in (1, 7))
    assert_same_model(one, other)
    record = one.model_.record
    assert record["cluster"]["searched_rows"] % 10 == 0
    assert record["cross_validated"]["n_units"] == 400
    explained = 1 - (frame["y"] - 2 * (frame["x"] > 0.5)).var() / frame["y"].var()
    assert explained - 0.05 < record["cross_validated"]["skill"] < explained + 0.01
