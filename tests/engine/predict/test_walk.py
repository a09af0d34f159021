import numpy as np
import oracles
import pytest

from bocage import TreeRegressor
from bocage.engine.columns.matrix import Matrix
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget


@pytest.mark.parametrize("n_levels", [4, 61, 64, 300])
def test_rows_reach_the_leaf_that_one_question_at_a_time_finds(n_levels):
    random = np.random.default_rng(n_levels)
    X = np.column_stack([random.normal(size=1_500), random.permutation(1_500) % n_levels])
    y = X[:, 0] + random.normal(size=n_levels)[X[:, 1].astype(int)] * 3
    X[random.random(X.shape) < 0.03] = np.nan
    tree = TreeRegressor(max_depth=7, categorical_features=[1]).fit(X, y).model_.tree
    thresholds = tree.threshold[tree.column == 0]
    numbers = np.concatenate([thresholds, np.nextafter(thresholds, np.inf), [np.nan, np.inf, -np.inf]])
    columns = [random.choice(numbers, 900), random.choice([np.nan, *range(-1, n_levels)], 900)]
    expected = np.empty(900, int)
    for node, rows in oracles.reaching(tree, columns).items():
        expected[rows] = node
    some = np.arange(0, 900, 7, dtype=np.uint32)
    assert set(tree.column) == {-1, 0, 1}
    assert np.array_equal(find_leaves(pack_routes(tree), Matrix(columns), ThreadBudget()), expected)
    assert np.array_equal(
        find_leaves(pack_routes(tree), Matrix(columns), ThreadBudget(), some), expected[some]
    )
