from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from bocage import TreeRegressor
from bocage.data.dataset import learn_dataset
from bocage.data.schema import Column
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.refined import ridge
from bocage.learn.refined.estimates import best_subtree
from bocage.learn.refined.simplify import rounder_thresholds
from bocage.learn.refined.sizing import matched_by_leaves


def small_tree(seed, n_leaves):
    X = np.random.default_rng(seed).normal(size=(200, 3))
    return TreeRegressor(search="greedy", max_leaf_nodes=n_leaves).fit(X, np.sin(3 * X).sum(axis=1)).model_


@pytest.mark.parametrize("seed", range(5))
def test_the_best_subtree_is_the_best_of_all_that_are_allowed(seed):
    random, tree = np.random.default_rng(seed), small_tree(seed, 10).tree
    tree = replace(tree, merit=np.where(tree.left > 0, random.random(tree.n_nodes), 0.0))
    allowed, may_end = random.random((2, tree.n_nodes)) < [[0.9], [0.6]]
    merits = []
    for choice in product([False, True], repeat=len(tree.splits)):
        asks = np.zeros(tree.n_nodes, bool)
        asks[tree.splits] = choice
        nodes = np.flatnonzero(asks)
        last = nodes[~asks[tree.left[nodes]] & ~asks[tree.left[nodes] + 1]]
        if asks[tree.parent[nodes[nodes > 0]]].all() and allowed[nodes].all() and may_end[last].all():
            merits += [tree.merit[nodes].sum()] * (len(nodes) < 5)
    assert best_subtree(tree, 5, allowed, may_end).merit.sum() == pytest.approx(max(merits))


def test_another_tree_is_cut_to_each_size_by_its_number_of_leaves():
    sizes, other = small_tree(0, 12).sizes, small_tree(1, 9)
    since = matched_by_leaves(sizes, other.tree)
    found = [other.tree.collapsed(since > size)[0].n_leaves for size in range(len(sizes))]
    assert found == [other.sizes.n_leaves[other.sizes.find(count)] for count in sizes.n_leaves]


def test_the_ridge_answers_each_row_as_a_fit_without_it_would(monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", np.array([3.0]))
    random = np.random.default_rng(0)
    X, weight = random.normal(size=(30, 2)), random.uniform(0.5, 1.5, 30)
    y, weight = X.sum(axis=1) + random.normal(size=30), weight / weight.mean()
    data = learn_dataset(X, y, classify=False, threads=ThreadBudget(), sample_weight=weight)
    design = np.hstack([ridge._basis(column, False) for column in X.T])

    def answer(rows, asked):
        return (
            Ridge(3.0).fit(design[rows], y[rows], weight[rows]).predict(design[asked]).clip(y.min(), y.max())
        )

    fit, rows = ridge.fit_ridge(data, y[:, None]), np.arange(30)
    assert fit.left_out[:, 0] == pytest.approx([answer(rows != row, [row])[0] for row in rows])
    assert fit.answers(np.array([rows, rows]))[:, 0] == pytest.approx(answer(rows, rows))


def test_thresholds_are_offered_from_the_roundest():
    assert list(dict.fromkeys(rounder_thresholds(0.4637, Column("x")))) == [
        0,
        0.5,
        0.45,
        0.46,
        0.465,
        0.464,
        0.4635,
    ]
    assert list(dict.fromkeys(rounder_thresholds(58.5, Column("age", whole=True)))) == [0, 100, 50, 60, 58]
