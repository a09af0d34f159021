import numpy as np
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage.apps.web.size_slider import FEWEST_ROWS, node_paths, slider_of
from bocage.study.base.rows import bind


def slider_for(model, X, y):
    rows = bind(model, X, y)
    return slider_of(rows.model, rows.data)


@pytest.mark.parametrize(("seed", "search"), [*((seed, "greedy") for seed in range(4)), (2, "refined")])
def test_each_size_is_the_pruned_tree_and_larger_ones_show_no_small_node(seed, search):
    table = mixed_table(seed=seed)
    X, y = table.select(FEATURES), table["bought"]
    model = bocage.TreeClassifier(search=search).fit(X, y)
    slider = slider_for(model, X, y)
    shown, own = slider.shown.tree, slider.own >= 0
    assert slider.steps[slider.chosen].leaves[0] == model.get_n_leaves() < slider.steps[-1].leaves[0]
    assert np.array_equal(shown.value[own], model.model_.tree.value[slider.own[own]])
    assert shown.rows[~own].min(initial=FEWEST_ROWS) >= FEWEST_ROWS
    for step in slider.steps[: slider.chosen + 1]:
        pruned = model.prune(n_leaves=int(step.leaves[0])).model_.tree
        assert sorted(shown.rows[slider.ends(step)]) == sorted(pruned.rows[pruned.left == 0])
    assert all(step.leaves[slider.ends(step)].sum() == step.leaves[0] for step in slider.steps)


def test_a_question_that_gains_nothing_is_still_part_of_an_unpruned_tree():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    slider = slider_for(bocage.TreeClassifier(max_depth=1).fit(X, y), X, y)
    assert slider.steps[slider.chosen].leaves.tolist() == [2, 1, 1]


def test_any_branch_of_a_large_tree_can_be_asked_for_by_its_path():
    table = mixed_table()
    model = bocage.TreeRegressor(ccp_alpha=0).fit(table.select(FEATURES), table["amount"]).model_
    paths = node_paths(model.tree)
    deepest = max(paths, key=len)
    assert deepest not in node_paths(slider_of(model).shown.tree)
    slider = slider_of(model, opened=[deepest[:-1], "L" * 99])
    assert slider.own[node_paths(slider.shown.tree).index(deepest)] == paths.index(deepest)
    assert slider.steps[0].leaves[slider.ends(slider.steps[0])].sum() == model.tree.n_leaves
