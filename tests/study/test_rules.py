import json
from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import FEATURES, mixed_table

import bocage
from bocage import BocageError, TreeClassifier, TreeRegressor


def fitted(target, **settings):
    table = mixed_table().select(*FEATURES, target)
    estimator = TreeRegressor if target == "amount" else TreeClassifier
    return estimator(max_depth=3, **settings).fit(table, target), table


def test_the_titanic_rules_are_those_of_the_lesson():
    model = TreeClassifier(max_depth=2).fit(bocage.example("titanic"), "survived")
    frame = bocage.rules(model).to_frame()
    assert frame["rule"][2] == "sex is female and pclass ≥ 3"
    assert frame["training_rows"].to_list() == [250, 43, 216, 800]
    assert frame["training_captured"].to_numpy() * 500 == pytest.approx([233, 258, 364, 500])
    assert frame["training_lift"][0] == pytest.approx(233 / 250 / (500 / 1309))
    wilson = stats.binomtest(106, 216).proportion_ci(method="wilson")
    # The search pushed this rule below its parent, so its interval reaches a little higher than Wilson's.
    low, high = frame.select("training_low", "training_high").row(2)
    assert low == pytest.approx(wilson.low, abs=0.002)
    assert wilson.high < high < wilson.high + 0.01


@pytest.mark.parametrize("target", ["bought", "tier", "amount"])
def test_a_tree_alone_gives_the_figures_of_its_training_rows(target):
    model, table = fitted(target)
    alone, given = bocage.rules(model), bocage.rules(model, table)
    by_node = {leaf.node: leaf for leaf in given.leaves}
    for leaf in alone.leaves:
        assert by_node[leaf.node].supplied is None
        assert astuple(leaf.training)[:6] == pytest.approx(
            astuple(by_node[leaf.node].training)[:6], nan_ok=True
        )


@pytest.mark.parametrize(
    ("target", "label"), [("bought", None), ("bought", False), ("tier", "top"), ("tier", None)]
)
def test_supplied_figures_are_weighted_counts_of_the_rows(target, label):
    model, other = fitted(target)[0], mixed_table(300, seed=1)
    weight, reached = np.random.default_rng(0).uniform(0.1, 3, 300), model.apply(other)
    captured = {}
    for leaf in bocage.rules(model, other, label=label, sample_weight=weight).leaves:
        hits, inside = (other[target] == leaf.label).to_numpy(), reached == leaf.node
        captured[leaf.label] = captured.get(leaf.label, 0) + weight @ (hits & inside) / (weight @ hits)
        assert leaf.supplied.rows == inside.sum()
        assert leaf.supplied.value == pytest.approx(np.average(hits[inside], weights=weight[inside]))
        assert leaf.supplied.captured == pytest.approx(captured[leaf.label])


def test_a_median_comes_with_an_interval():
    model, table = fitted("amount", criterion="absolute_error")
    top = bocage.rules(model).leaves[0].training
    assert top.low < top.value < top.high
    for leaf in bocage.rules(model, table).leaves:
        y = table["amount"].to_numpy()[model.apply(table) == leaf.node]
        assert leaf.training.value == pytest.approx(np.median(y))
        assert stats.binom.cdf((y <= leaf.training.low).sum() - 1, len(y), 0.5) < 0.06
        assert leaf.training.low < leaf.training.value < leaf.training.high


def test_counts_without_exposure_have_one_training_interval_with_or_without_their_rows():
    table = mixed_table().select(*FEATURES, claims=pl.col("amount").clip(0).round())
    model = TreeRegressor(criterion="poisson", max_depth=3).fit(table, "claims")
    assert bocage.rules(model).to_frame().equals(bocage.rules(model, table).to_frame())


def test_rates_are_per_unit_of_exposure():
    table = {"old": [False] * 2 + [True] * 2, "claims": [0, 1, 4, 5], "years": [5.0, 5.0, 1.0, 2.0]}
    top = bocage.rules(TreeRegressor(max_depth=1).fit(table, "claims", exposure="years")).leaves[0].training
    assert (top.value, top.covered, top.captured) == pytest.approx((3, 3 / 13, 0.9))
    assert 0 < top.low < 3 < top.high


def test_a_rule_that_no_longer_holds_is_contradicted_and_shown():
    random = np.random.default_rng(0)
    train, same, changed = (
        {"x": x, "y": random.random(len(x)) < np.where(x > 0.5, rate, 0.2)}
        for x, rate in zip(map(random.random, (1500, 30_000, 30_000)), (0.7, 0.7, 0.2), strict=True)
    )
    model = TreeClassifier(max_depth=12).fit(train, "y")
    # Most of its rules are noise, which their intervals allow for.
    assert np.mean([leaf.contradicted for leaf in bocage.rules(model, same).leaves]) < 0.05
    found = bocage.rules(model, changed, max_rules=6)
    assert any(leaf.contradicted for leaf in found.leaves)
    assert any(line.endswith("!") for line in str(found).splitlines())
    assert f"Showing 6 of {len(found)} rules." in str(found)


def test_a_target_of_both_signs_has_no_lift():
    found = bocage.rules(TreeRegressor(max_depth=1).fit({"x": [1, 2, 3], "y": [-1.0, 4.0, 4.0]}, "y"))
    assert found.to_frame()["training_lift"].null_count() == 2
    assert "lift" not in str(found)


def test_a_saved_model_takes_rows_with_new_levels_and_classes(tmp_path):
    fitted("tier")[0].save(tmp_path / "m")
    other = mixed_table(4, seed=2).with_columns(
        town=pl.lit("Caen"), tier=pl.Series(["new", "low", "mid", "top"])
    )
    found = bocage.rules(bocage.load(tmp_path / "m"), other)
    leaves = json.loads(json.dumps(found.to_dict(), allow_nan=False))["leaves"]
    assert sum(leaf["supplied"]["rows"] for leaf in leaves) == 4
    assert "by answer" in str(found)


def test_class_weights_are_not_passed_off_as_rates():
    model, table = fitted("bought", class_weight={True: 20})
    assert bocage.rules(model).overall.training.value == pytest.approx(table["bought"].mean())
    assert bocage.rules(model, table).overall.training.value == pytest.approx(table["bought"].mean())


def test_mistakes_are_named():
    with pytest.raises(BocageError, match="The classes are 'low', 'mid', 'top'"):
        bocage.rules(fitted("tier")[0], label="high")
    with pytest.raises(BocageError, match="Give X too"):
        bocage.rules(fitted("tier")[0], y=[1])
