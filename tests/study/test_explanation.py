import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage import BoostingClassifier, ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor
from bocage.model.conditions import walk_tree
from bocage.study.base.rows import bind


@pytest.fixture(scope="module")
def voyage():
    return TreeClassifier(max_depth=2).fit(bocage.example("titanic"), "survived")


def passenger(**changes):
    return {"sex": "female", "age": 30, "pclass": 3} | changes


def test_a_woman_in_third_class_gets_the_sentence_of_the_lesson(voyage):
    found = bocage.explain(voyage, passenger())
    assert found.reasons().to_list() == [
        "Where sex is female and pclass ≥ 3, survived is 1 in 106 of 216 training rows (49.1%)."
    ]
    assert [stage.value for stage in found.cases[0].path] == pytest.approx([500 / 1309, 339 / 466, 106 / 216])
    assert "if pclass ≤ 2 (now 3), it is 1" in str(found)


def test_a_fixed_column_is_left_alone(voyage):
    change = bocage.explain(voyage, passenger(), fixed="pclass").cases[0].changes[0]
    assert [condition.column.name for condition in change.conditions] == ["sex", "age"]
    assert "Without changing pclass and sex" in str(
        bocage.explain(voyage, passenger(), fixed=["pclass", "sex"])
    )


@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        ({"sex": "male", "age": None}, "missing", "(age > 9.5 or missing)"),
        ({"sex": None}, "unknown", "sex is male or missing"),
        ({"sex": "other"}, "unseen", "sex is not female"),
        ({"pclass": 7}, "outside", "pclass ≥ 3"),
        ({"pclass": 2.7}, None, "pclass > 2.5"),
    ],
)
def test_an_odd_value_gets_a_notice_and_a_reason_that_is_true_of_it(voyage, changes, kind, words):
    found = bocage.explain(voyage, [passenger(), passenger(**changes)])
    assert [[notice.kind for notice in case.notices] for case in found.cases] == [[], [kind] * bool(kind)]
    assert words in found.reasons()[1]


def test_a_level_that_training_never_brought_to_a_node_is_not_misnamed():
    table = {"x": [0] * 5 + [1] * 4, "town": list("aaabbcccc"), "y": [0.0, 0, 0, 1, 1, 9, 9, 9, 9]}
    found = bocage.explain(TreeRegressor(max_depth=2).fit(table, "y"), {"x": 0, "town": "c"})
    assert "town is not b" in found.reasons()[0]
    assert found.cases[0].notices[0].kind == "stray"


@pytest.mark.parametrize(("estimator", "target"), [(TreeClassifier, "tier"), (TreeRegressor, "amount")])
def test_no_leaf_is_nearer_than_the_smallest_change(estimator, target):
    table = mixed_table(300).select(*FEATURES, target)
    model = estimator(max_depth=5).fit(table, target)
    tree, columns = model.model_.tree, bind(model, table).data.matrix.columns
    ends = [step for step in walk_tree(tree, model.model_.schema) if step.is_leaf]

    def cost(rule, row):
        moves = []
        for condition in rule:
            cell, span = float(columns[condition.position][row]), condition.column.span
            if condition.passes([cell])[0]:
                continue
            if condition.column.name == "member" or not condition.present or condition.seen == frozenset():
                return (np.inf, 0)
            gaps = [abs(bound - cell) for bound in (condition.low, condition.high) if bound is not None]
            moves.append(min(gaps) / (span[1] - span[0]) if gaps and cell == cell else 1.0)
        return len(moves), sum(moves)

    for case in bocage.explain(model, table, fixed="member").cases[:40]:
        own = np.array(case.value)
        wanted = {
            "class": lambda value, own=own: value.argmax() != own.argmax(),
            "higher": lambda value, own=own: value[0] > own[0],
            "lower": lambda value, own=own: value[0] < own[0],
        }
        found = {change.aim: (len(change.conditions), change.distance) for change in case.changes}
        for aim in ["class"] if target == "tier" else ["higher", "lower"]:
            costs = [cost(end.rule, case.row) for end in ends if wanted[aim](tree.value[end.node])]
            assert found.get(aim, (np.inf, 0)) == pytest.approx(min(costs, default=(np.inf, 0)))


def test_the_reason_column_agrees_with_rows_explained_one_by_one(tmp_path):
    TreeClassifier(max_depth=5).fit(mixed_table().select(*FEATURES, "tier"), "tier").save(tmp_path / "m")
    model = bocage.load(tmp_path / "m")
    other = mixed_table(60, seed=1).with_columns(
        pl.col("age").replace(range(20, 40), None), pl.col("town").replace("Metz", "Caen")
    )
    found = bocage.explain(model, other)
    assert found.reasons().to_list() == [bocage.explain(model, other[row]).reasons()[0] for row in range(60)]
    frame = found.to_frame()
    assert frame["reason"].equals(found.reasons())
    assert frame["prediction"].to_list() == model.predict(other).tolist()
    assert frame["leaf"].to_list() == model.apply(other).tolist()
    assert len(json.loads(json.dumps(found.to_dict(), allow_nan=False))["cases"]) == 60


def test_a_rare_class_that_no_leaf_answers_gets_changes_of_rate():
    table = {"x": np.arange(100), "y": np.isin(np.arange(100), [60, 70, 80, 90])}
    model = TreeClassifier(max_depth=1, min_samples_leaf=20).fit(table, "y")
    assert [change.aim for change in bocage.explain(model, {"x": 3}).cases[0].changes] == ["higher"]


def test_changing_the_table_afterwards_changes_nothing(voyage):
    table = pd.DataFrame([passenger(sex="male", age=30.0)])
    found = bocage.explain(voyage, table)
    table.loc[0, "age"] = 2.0
    assert found.cases[0].cells["age"] == 30
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_a_single_leaf_and_an_empty_table_are_explained(voyage):
    stump = TreeRegressor().fit({"x": [1, 1], "y": [1.0, 2.0]}, "y")
    assert "Overall, y averages 1.500 over 2 training rows." in str(bocage.explain(stump, {"x": 1}))
    assert bocage.explain(voyage, bocage.example("titanic").clear()).reasons().to_list() == []


def test_a_chain_deeper_than_pythons_stack_is_explained():
    table = {"x": np.arange(1200), "y": np.arange(1200) % 2}
    model = TreeClassifier(ccp_alpha=0).fit(table, "y")
    case = bocage.explain(model, {"x": 1199}).cases[0]
    assert (len(case.path), len(case.reason.rule), len(case.changes)) == (1200, 1, 1)


@pytest.mark.parametrize(("estimator", "target"), [(ForestClassifier, "tier"), (ForestRegressor, "amount")])
def test_the_contributions_of_a_forest_add_up_to_its_answer(estimator, target):
    table = mixed_table(100).select(*FEATURES, target)
    model = estimator(n_estimators=4, max_depth=3).fit(table, target)
    found = bocage.explain(model, table)
    frame = found.to_frame()
    totals = frame.select(pl.sum_horizontal("base", "^contribution_.*$")).to_series().to_numpy()
    assert totals == pytest.approx(
        model.predict_proba(table).max(axis=1) if target == "tier" else model.predict(table)
    )
    assert next(iter(found.cases[70].contributions)) in found.reasons()[70]


@pytest.mark.parametrize("label", [0, 1])
def test_boosting_is_explained_in_the_log_odds_of_the_class_followed(label):
    model = BoostingClassifier().fit(bocage.example("titanic"), "survived")
    found = bocage.explain(model, passenger(), label=label)
    assert 1 / (1 + np.exp(-found.cases[0].score)) == pytest.approx(
        model.predict_proba(passenger())[0, label]
    )
    assert f"log-odds of {label}" in str(found)
