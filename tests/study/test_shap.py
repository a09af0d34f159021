import itertools
import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from support import FEATURES, mixed_table

import bocage
from bocage.data.schema import Column, Schema, Target
from bocage.engine.nodes import LEAF, Tree, left_children
from bocage.estimators.loading import estimator_for
from bocage.model.conditions import branches
from bocage.model.ensemble import Ensemble
from bocage.model.model import Model
from bocage.study.base.rows import bind_features
from bocage.task.selection import task_for


def expected_answer(model, row, known, node=0):
    tree = model.tree
    if tree.column[node] == LEAF:
        return tree.value[node]
    children = tree.left[node] + np.arange(2)
    shares = tree.weight[children] / tree.weight[node]
    if tree.column[node] in known:
        shares = [float(side.passes(row[side.position])) for side in branches(tree, model.schema, node)]
    return sum(
        share * expected_answer(model, row, known, child)
        for share, child in zip(shares, children, strict=True)
        if share
    )


def by_definition(model, row):
    n = len(row)
    subsets = [frozenset(some) for size in range(n + 1) for some in itertools.combinations(range(n), size)]
    worth = {known: expected_answer(model, row, known) for known in subsets}
    return np.array(
        [
            sum(
                (worth[known | {column}] - worth[known]) / (n * math.comb(n - 1, len(known)))
                for known in subsets
                if column not in known
            )
            for column in range(n)
        ]
    )


def chain(depth, n_columns, seed=0):
    """Every split has a leaf on its left."""
    random, size = np.random.default_rng(seed), 2 * depth + 1
    asks = (np.arange(size) % 2 == 0) & (np.arange(size) < size - 1)
    weight = np.where(asks, 0, random.lognormal(0, 3, size))
    for node in np.flatnonzero(asks)[::-1]:
        weight[node] = weight[node + 1] + weight[node + 2]
    no, nothing = np.zeros(size, bool), np.zeros(size)
    tree = Tree(
        column=np.where(asks, np.arange(size) // 2 % n_columns, LEAF).astype(np.int32),
        left=left_children(asks),
        threshold=np.where(asks, random.normal(-3, 0.3, size), 0),
        **dict.fromkeys(("missing_left", "saw_missing", "unseen_left", "lists_all"), no),
        level_start=np.zeros(size + 1, np.int64),
        levels=np.zeros(0, np.int32),
        level_left=no[:0],
        value=random.normal(size=(size, 1)),
        rows=np.ones(size, np.int64),
        weight=weight,
        impurity=nothing,
        merit=nothing,
    )
    return Model(
        Schema(tuple(Column(f"x{at}") for at in range(n_columns)), False), task_for(Target("y")), (tree,)
    )


@pytest.mark.parametrize(
    ("kind", "target"), [(bocage.TreeRegressor, "amount"), (bocage.TreeClassifier, "tier")]
)
def test_values_follow_the_definition_on_every_kind_of_cell(kind, target):
    table = mixed_table()
    weight = np.random.default_rng(0).random(len(table))
    model = kind(max_depth=7).fit(table[FEATURES], table[target], weight)
    rows = mixed_table(70, seed=1).with_columns(pl.col("town").replace("Metz", "Brest"))
    found = bocage.shap_values(model, rows)
    widened = bind_features(model, rows).model
    for row in [*range(8), *range(62, 70), rows["town"].is_null().arg_max()]:
        np.testing.assert_allclose(found.by_score[row], by_definition(widened, found.data[row]), atol=1e-12)
    answers = model.predict_proba(rows) if target == "tier" else model.predict(rows)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), answers, atol=1e-12)


@pytest.mark.parametrize(("depth", "n_columns"), [(100, 100), (101, 7), (400, 301), (3000, 20)])
def test_values_add_up_to_the_answer_at_any_depth(depth, n_columns):
    model = chain(depth, n_columns)
    rows = np.random.default_rng(1).normal(size=(9, n_columns))
    found = bocage.shap_values(model, rows)
    answers = estimator_for(model).predict(rows)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), answers, atol=1e-11)


@pytest.mark.parametrize("combine", ["mean", "sum"])
def test_an_ensemble_gives_each_score_the_values_of_its_own_trees(combine):
    members = [chain(depth, 4, seed=depth) for depth in (0, 3, 6, 9)]
    model = replace(
        members[0],
        task=task_for(Target("y", ("a", "b", "c"))),
        trees=tuple(member.tree for member in members),
        family="boosting",
        ensemble=Ensemble((1.0, 2.0, 3.0), combine, "softmax", (0, 1, 2, 1)),
    )
    rows = np.random.default_rng(1).normal(-2, size=(5, 4))
    parts = [bocage.shap_values(member, rows) for member in members]
    found, count = bocage.shap_values(model, rows), 4 if combine == "mean" else 1
    assert not found.values[:, :, 0].any()
    np.testing.assert_allclose(found.values[:, :, 1], (parts[1].values + parts[3].values) / count, atol=1e-14)
    np.testing.assert_allclose(found.base_values[:, 2], 3 + parts[2].base_values / count)


def test_threads_change_no_bit():
    table = mixed_table(3_000)
    model = bocage.TreeRegressor(ccp_alpha=0).fit(table[FEATURES], table["amount"])
    one, two = (bocage.shap_values(model.set_params(n_jobs=n_jobs), table).values for n_jobs in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize(
    ("target", "label", "title"),
    [
        ("amount", None, "amount"),
        ("bought", False, "probability that bought is false"),
        ("tier", None, "probability of each class of tier"),
    ],
)
def test_values_print_draw_and_go_to_the_shap_package(target, label, title):
    table, kind = mixed_table(100), bocage.ForestRegressor if target == "amount" else bocage.ForestClassifier
    found = bocage.shap_values(kind(3).fit(table[FEATURES], table[target]), table, names={"age": r"$\x$"})
    assert r"$\x$" in str(found)
    ax = found.plot(Figure().add_subplot(), label=label)
    ax.figure.draw_without_rendering()
    assert ax.get_title("left").endswith(title)
    chosen = found.to_frame().filter(row=7, column="town")["shap"]
    np.testing.assert_array_equal(chosen, found.by_score[7, 2])
    explanation = found.to_shap()[7]
    np.testing.assert_array_equal(explanation.values, found.values[7])
    assert explanation.display_data[2] == table["town"][7]
