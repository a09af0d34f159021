import numpy as np
import pytest
from support import FEATURES, mixed_table

from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import build_tree, is_within, outline_of
from bocage.model.conditions import Split


def nursery_for(table, y, criterion, weight=None, **settings):
    classify = criterion in ("gini", "entropy")
    data = learn_dataset(table, y, classify=classify, threads=ThreadBudget(), sample_weight=weight)
    return TreeGrower(data, TreeSettings(criterion, **settings), ThreadBudget())


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("target", "criterion"),
    [
        ("bought", "gini"),
        ("tier", "gini"),
        ("tier", "entropy"),
        ("amount", "squared_error"),
        ("amount", "absolute_error"),
        ("amount", "poisson"),
    ],
)
def test_a_grown_trees_questions_build_the_same_tree(target, criterion, weighted):
    table = mixed_table()
    y = table[target].abs().round() if criterion == "poisson" else table[target]
    weight = np.random.default_rng(0).integers(0, 40, len(y)) if weighted else None
    grower = nursery_for(table[FEATURES], y, criterion, weight, max_depth=6)
    grown = grower.grow(ThreadBudget())
    built = build_tree(outline_of(grown), grower)
    for name, array in grown.arrays().items():
        assert built.arrays()[name].dtype == array.dtype
        np.testing.assert_allclose(built.arrays()[name], array, atol=1e-10, err_msg=name)


def test_a_question_that_separates_nothing_gives_way_to_the_side_that_rows_take():
    grower = nursery_for(np.arange(6.0)[:, None], np.arange(6.0), "squared_error")
    tree = build_tree({1: Split(0, -1.0), 2: Split(0, 0.5), 3: Split(0, 3.5)}, grower)
    assert tree.threshold[0] == 3.5
    assert tree.rows.tolist() == [6, 4, 2]


@pytest.mark.parametrize(("answer", "left"), [(0.0, True), (9.0, False)])
def test_missing_values_take_the_side_that_scores_best(answer, left):
    grower = nursery_for(np.array([[1.0], [2.0], [3.0], [np.nan]]), [0, 9, 9, answer], "squared_error")
    assert build_tree({1: Split(0, 1.5)}, grower).missing_left[0] == left


def test_a_chain_thousands_deep_is_built():
    grower = nursery_for(np.arange(1_501.0)[:, None], np.arange(1_501.0), "squared_error")
    tree = build_tree({2 ** (step + 1) - 1: Split(0, step + 0.5) for step in range(1_500)}, grower)
    assert tree.depth[-1] == 1_500


def test_a_place_is_within_its_ancestors_only():
    assert [top for top in range(1, 30) if is_within(11, top)] == [1, 2, 5, 11]
