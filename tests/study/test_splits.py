import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage import BocageError, TreeClassifier, TreeRegressor
from bocage.model.conditions import branches
from bocage.study.base.rows import bind
from bocage.study.splits.splits import CandidateScorer

CASES = [
    (TreeClassifier, "bought", "gini"),
    (TreeClassifier, "bought", "entropy"),
    (TreeClassifier, "tier", "gini"),
    (TreeClassifier, "tier", "entropy"),
    (TreeRegressor, "amount", "squared_error"),
    (TreeRegressor, "amount", "absolute_error"),
    (TreeRegressor, "count", "poisson"),
]


def table_for(target, n_rows, weighted):
    random, table = np.random.default_rng(1), mixed_table(n_rows)
    table = table.with_columns(
        count=random.poisson(np.exp(table["amount"].to_numpy() / 3)),
        shop=random.integers(0, 15, n_rows).astype(str),
        w=random.uniform(0.2, 30, n_rows),
    )
    return table.select(*FEATURES, "shop", target, *["w"] * weighted), "w" if weighted else None


def loss(criterion, y, w):
    """Summed over the rows."""
    if criterion in ("gini", "entropy"):
        shares = np.array([w[y == label].sum() for label in set(y)]) / w.sum()
        return w.sum() * (1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares))
    if criterion == "absolute_error":
        return min(w @ np.abs(y - middle) for middle in y)
    mean = np.average(y, weights=w)
    if criterion == "poisson":
        return w[y > 0] @ (y[y > 0] * np.log(y[y > 0] / mean)) if mean else np.inf
    return w @ (y - mean) ** 2


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("estimator", "target", "criterion"), CASES)
def test_the_best_candidate_is_the_question_that_the_tree_asks(estimator, target, criterion, weighted):
    table, weight = table_for(target, 400, weighted)
    model = estimator(criterion=criterion, max_depth=5, min_samples_leaf=0.01).fit(table, target, weight)
    measurer, tree = CandidateScorer(bind(model, table)), model.model_.tree
    for node in tree.splits.tolist():
        found = measurer.at(node)
        best, children = found.candidates[0], [tree.left[node], tree.left[node] + 1]
        for mine, own in zip(best.conditions, branches(tree, model.model_.schema, node), strict=True):
            assert mine == own or (own.seen is None and mine.levels == own.levels)
        assert found.chosen.is_best
        assert [side.rows for side in best.sides] == tree.rows[children].tolist()
        assert [side.weight for side in best.sides] == pytest.approx(tree.weight[children])
        assert [side.impurity for side in best.sides] == pytest.approx(tree.impurity[children], abs=1e-12)
        assert np.array([side.value for side in best.sides]) == pytest.approx(tree.value[children])
        earned = (best.gain - best.charge) * tree.weight[node] / (tree.impurity[0] * tree.weight[0])
        assert earned == pytest.approx(tree.merit[node], abs=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("estimator", "target", "criterion"), CASES)
def test_every_gain_matches_a_sum_done_by_hand(estimator, target, criterion, weighted):
    table, weight = table_for(target, 50, weighted)
    model = estimator(criterion=criterion, max_depth=1).fit(table, target, weight)
    y, w = table[target].to_numpy(), table["w"].to_numpy() if weighted else np.ones(50)

    def gain(left):
        sides = loss(criterion, y[left], w[left]) + loss(criterion, y[~left], w[~left])
        return (loss(criterion, y, w) - sides) / w.sum()

    for name in ("age", "size"):
        x, curve = table[name].to_numpy(), bocage.splits(model, table).curve(name)
        expected = np.array([max(gain(x <= cut), gain(~(x > cut))) for cut in curve.thresholds])
        allowed = np.isfinite(expected)
        assert len(expected) == table[name].drop_nulls().n_unique() - 1
        assert curve.gains == pytest.approx(np.where(allowed, expected, np.nan), abs=1e-9, nan_ok=True)
        asked = bocage.splits(model, table, ask={name: curve.thresholds[allowed][3:-3:5]}).asked
        assert [question.gain for question in asked] == pytest.approx(expected[allowed][3:-3:5], abs=1e-9)


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("amount", {"monotonic_cst": {"age": 1, "size": 1, "day": -1}}),
        ("bought", {"monotonic_cst": {"age": 1, "size": 1}, "class_weight": {True: 4}}),
        ("tier", {"class_weight": "balanced", "min_weight_fraction_leaf": 0.03}),
    ],
)
def test_a_saved_model_is_scored_under_its_own_constraints(target, settings, tmp_path):
    table, _ = table_for(target, 400, False)
    estimator = TreeRegressor if target == "amount" else TreeClassifier
    estimator(max_depth=5, **settings).fit(table, target).save(tmp_path / "m")
    model = bocage.load(tmp_path / "m")
    measurer = CandidateScorer(bind(model, table))
    for node in model.model_.tree.splits.tolist():
        found = measurer.at(node)
        assert (found.source, found.chosen.sides) == ("training", found.candidates[0].sides)


def test_a_thinned_curve_keeps_its_peak():
    table, _ = table_for("amount", 600, False)
    model = TreeRegressor(max_depth=1).fit(table, "amount")
    whole, thin = (bocage.splits(model, table, points=points).curve("size") for points in (None, 12))
    assert len(thin.gains) <= 12 < thin.n_cuts == len(whole.gains)
    assert thin.gains.max() == whole.gains.max()
    assert set(zip(thin.thresholds, thin.gains, strict=True)) < set(
        zip(whole.thresholds, whole.gains, strict=True)
    )


def test_the_year_ties_with_the_distance_on_the_houses(houses):
    table = houses.drop("prix")
    found = bocage.splits(TreeClassifier(max_depth=1).fit(table, "vendue_vite"), table)
    assert [(tie.column, tie.conditions[0].high) for tie in found.ties] == [("annee_construction", 1989)]
    assert [(like.condition.low, like.agreement) for like in found.lookalikes] == [(1989, 1.0)]
    assert "0.4800 − (12 × 0.1528 + 8 × 0.2188) / 20 = 0.3008" in str(found)
    assert "Exact tie between distance_centre_km ≤ 11 and annee_construction ≤ 1989" in str(found)


def test_the_gain_on_the_shots_peaks_at_the_three_point_line(shots):
    table = shots[0].select("distance", "x", "y", "points")
    model = TreeRegressor(max_depth=2, min_samples_leaf=1500).fit(table, "points")
    curve = bocage.splits(model, table, node=2).curve("distance")
    assert curve.thresholds[np.nanargmax(curve.gains)] == 6.55
    assert np.nanmax(curve.gains) == pytest.approx(0.0046, abs=5e-5)


def test_thresholds_of_one_column_can_tie():
    table = {"x": [1.0, 2.0, 3.0, 4.0], "y": [0, 1, 1, 0]}
    best = bocage.splits(TreeClassifier(max_depth=1).fit(table, "y"), table).candidates[0]
    assert (best.conditions[0].high, best.tied_cuts) == (1.5, (3.5,))


def test_a_column_that_names_rows_is_no_lookalike():
    table = mixed_table(200).select(
        "age", "bought", twin=-pl.col("age"), name=pl.col("amount").cast(pl.String)
    )
    found = bocage.splits(
        TreeClassifier(max_depth=1, categorical_features="name").fit(table, "bought"), table
    )
    assert [like.condition.column.name for like in found.lookalikes] == ["twin"]


def test_questions_can_be_named_on_every_kind_of_column():
    table, _ = table_for("amount", 200, False)
    model, day = TreeRegressor(max_depth=1).fit(table, "amount"), dt.date(2023, 1, 1)
    found = bocage.splits(
        model, table, ask={"size": None, "shop": {"1", "2"}, "member": True, "day": day, "age": 500}
    )
    yes = [
        table["size"].is_not_null(),
        table["shop"].is_in(["1", "2"]),
        ~table["member"],
        table["day"] <= day,
    ]
    assert [question.sides[0].rows for question in found.asked] == [*(side.sum() for side in yes), 200]
    assert found.asked[-1].gain == 0
    assert found.to_frame()["asked"].sum() == 5
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["asked"][1]["conditions"][0]["in"] == [
        "1",
        "2",
    ]


def test_a_pure_node_has_no_question():
    table = {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}
    found = bocage.splits(TreeClassifier(max_depth=1).fit(table, "y"), table, node=1)
    assert (found.chosen, found.candidates) == (None, ())
    assert "same outcome" in str(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"node": 3}, "between 0 and 2"),
        ({"ask": {"town": "Paris"}}, "no value 'Paris'"),
        ({"ask": {"agee": 3}}, "Did you mean 'age'"),
        ({"ask": "age > 3"}, "by column"),
        ({"points": 1}, "3 or more"),
    ],
)
def test_mistakes_are_named(options, message):
    table, _ = table_for("amount", 60, False)
    with pytest.raises(BocageError, match=message):
        bocage.splits(TreeRegressor(max_depth=1).fit(table, "amount"), table, **options)


def test_a_short_list_is_the_top_of_the_full_one_and_the_trees_own_column():
    X = np.random.default_rng(0).normal(size=(200, 30))
    model = bocage.TreeRegressor(max_depth=1).fit(X, X[:, 29])
    measurer = CandidateScorer(bind(model, X, X[:, :3].sum(axis=1)))
    full, short = measurer.at(0), measurer.at(0, most_columns=3)
    assert short.candidates[:3] == full.candidates[:3] and short.chosen == full.chosen
    assert [one.column for one in short.candidates[3:]] == ["x29"]
