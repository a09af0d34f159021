"""Small inputs that tree libraries are known to get wrong."""

import numpy as np
import pytest

import bocage
from bocage import BocageError, TreeClassifier, TreeRegressor


def column(values):
    return np.array(values)[:, None]


@pytest.mark.parametrize(
    "x",
    [
        [16777216, 16777217],
        [0, 1e-9],
        [1.0, np.nextafter(1.0, 2)],
        [-1e308, 1e308],
        [0, 5e-324],
        [-np.inf, np.inf],
        [-np.inf, -3],
        [7, np.inf],
        [2**53, 2**53 + 2],
    ],
)
def test_any_two_distinct_values_are_told_apart(x):
    model = TreeClassifier(ccp_alpha=0).fit(column(x), [0, 1])
    assert model.get_n_leaves() == 2
    assert model.predict(column(x)).tolist() == [0, 1]


def test_a_target_far_from_zero_is_split_and_a_constant_one_is_not():
    assert TreeRegressor(ccp_alpha=0).fit(column(range(4)), 1e8 + np.array([0, 0, 1, 1])).get_n_leaves() == 2
    constant = TreeRegressor(ccp_alpha=0).fit(column(range(3)), [3.3] * 3)
    assert constant.get_n_leaves() == 1
    assert constant.predict([[0]]) == [3.3]


def test_three_levels_make_three_leaves_printed_as_levels():
    model = TreeClassifier(ccp_alpha=0).fit({"kind": ["a", "b", "c"]}, [0, 1, 2])
    assert model.get_n_leaves() == 3
    assert all(f"kind is {level}" in str(bocage.describe(model)) for level in "abc")


@pytest.mark.parametrize("x", [[0, 0, np.nan, np.nan], ["a", "a", None, None], [True, True, None, None]])
def test_being_missing_is_a_question_of_its_own(x):
    model = TreeClassifier(ccp_alpha=0).fit({"x": x}, [0, 0, 1, 1])
    assert "x is missing" in str(bocage.describe(model))
    assert model.predict({"x": x}).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("ccp_alpha", [0, "auto"])
@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize(
    ("x", "y"), [([1], [1]), ([1, 2, 3], [4, 4, 4]), ([5, 5, 5], [0, 1, 0]), ([np.nan] * 3, [0, 1, 0])]
)
def test_nothing_to_split_gives_one_leaf(estimator, ccp_alpha, x, y):
    model = estimator(ccp_alpha=ccp_alpha).fit(column(x), y)
    assert model.get_n_leaves() == 1
    assert "no better than always answering the average" in str(bocage.describe(model))


def test_a_lone_class_is_certain():
    assert TreeClassifier().fit([[0], [1]], [7, 7]).predict_proba([[0]]).tolist() == [[1]]


def test_a_split_that_gains_nothing_has_no_negative_alpha():
    y = [0, 0, 1, 1, 1] + [0] * 4 + [1] * 6
    for criterion in ("gini", "entropy"):
        model = TreeClassifier(criterion=criterion, ccp_alpha=0).fit(column([0] * 5 + [1] * 10), y)
        assert model.pruning_.n_leaves.tolist() == [1, 2]
        assert (model.pruning_.alpha >= 0).all()


def test_a_chain_5000_levels_deep_fits_prunes_prints_saves_and_loads(tmp_path):
    X, y = column(range(5_001)), np.arange(5_001) % 2
    model = TreeClassifier(ccp_alpha=0).fit(X, y)
    assert model.get_depth() == 5_000
    assert model.prune(n_leaves=10).get_n_leaves() <= 10
    assert "5,001 leaves" in str(bocage.describe(model))
    model.save(tmp_path / "chain.bocage")
    assert (bocage.load(tmp_path / "chain.bocage").predict(X) == y).all()


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (np.empty((0, 1)), [], None, "no rows"),
        (column([1, 2]), [1, np.inf], None, "target 'y' is missing .* or infinite"),
        (column([1, 2]), [1, np.nan], None, "target 'y' is missing"),
        (column([1, 2]), [1, None], None, "target 'y' is missing"),
        (column([1, 2]), [0, 1], [1, -1], "negative"),
        (column([1, 2]), [0, 1], [0, 0], "zero"),
        (column([1, 2]), [0, 1, 0], None, "2 rows, but y has 3"),
        (column([2**53, 2**53 + 1]), [0, 1], None, "9007199254740993, which are the same number as doubles"),
    ],
)
@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
def test_bad_input_gets_a_clear_error(estimator, X, y, weights, message):
    with pytest.raises(BocageError, match=message):
        estimator(ccp_alpha=0).fit(X, y, weights)
