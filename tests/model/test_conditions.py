import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table

from bocage import TreeRegressor
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.conditions import path_to, walk_tree


@pytest.mark.parametrize("seed", range(4))
def test_a_leafs_merged_rule_holds_for_exactly_the_rows_that_reach_it(seed):
    def table(n_shops, seed):
        shop = np.random.default_rng(seed).integers(0, n_shops, 300).astype(str)
        return mixed_table(300, seed).select(*FEATURES, "amount", shop=shop)

    model = TreeRegressor(ccp_alpha=0).fit(table(8, seed), "amount").model_
    other = table(11, seed + 9).with_columns(pl.col("age").replace(range(30, 40), None))
    matrix = model.encode(other, ThreadBudget())
    reached = model.leaves(matrix, ThreadBudget())
    for step in walk_tree(model.tree, model.schema):
        assert len({condition.position for condition in step.rule}) == len(step.rule)
        if step.is_leaf:
            passes = [condition.passes(matrix.columns[condition.position]) for condition in step.rule]
            assert np.array_equal(np.all(passes, axis=0), reached == step.node)
            assert path_to(model.tree, model.schema, step.node)[-1] == step
