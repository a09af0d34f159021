import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from additive_tables import TARGETS, columns, on_additive_table, on_planted_table
from sklearn.tree import DecisionTreeClassifier
from support import slow

import bocage
from bocage import TreeClassifier, TreeRegressor


def findings(model):
    described = bocage.describe(model)
    return (*described.reversals, *described.one_sided)


def said(model):
    return " ".join(str(bocage.describe(model)).split())


@pytest.fixture(scope="module")
def passengers():
    return bocage.example("titanic")


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_additive_tables_seldom_have_a_finding(target):
    cases = enumerate(product((0.0, 0.7), (False, True), range(5)))
    trees = (on_additive_table(seed, target, 1000, *case[:2], max_leaf_nodes=12) for seed, case in cases)
    assert sum(bool(findings(tree)) for tree in trees) <= 1


@pytest.mark.parametrize("target", [TARGETS[0], *map(slow, TARGETS[1:])])
def test_what_is_planted_is_found(target):
    reversing, one_sided = (
        bocage.describe(on_planted_table(0, target, 3000, 0.5, kind, max_leaf_nodes=8))
        for kind in ("reversal", "one_sided")
    )
    assert [finding.column for finding in reversing.reversals] == ["x0"]
    assert [{one.column, one.sides[0].column.name} for one in one_sided.one_sided] == [{"x0", "x1"}]


def test_a_hump_in_one_column_is_no_interaction_with_a_correlated_one():
    random = np.random.default_rng(0)
    x = columns(random, 5000, 0.8)
    y = x[:, 0] ** 2 + x[:, 1] + 0.1 * random.normal(size=5000)
    described = bocage.describe(TreeRegressor(max_leaf_nodes=20).fit(x, y))
    assert ([finding.column for finding in described.reversals], described.one_sided) == (["x0"], ())


def test_missing_values_make_no_reversal():
    random = np.random.default_rng(0)
    x, is_missing = random.uniform(0, 4, 3000), random.random(3000) < 0.4
    table = pd.DataFrame({"x": np.where(is_missing, np.nan, x), "y": np.where(is_missing, 10, x)})
    table["y"] += random.normal(size=3000)
    assert not findings(TreeRegressor(max_leaf_nodes=8, min_samples_leaf=100).fit(table, "y"))


@pytest.mark.slow
def test_outliers_that_the_tree_fences_in_make_no_reversal():
    def with_finding(seed):
        random = np.random.default_rng(seed)
        x = random.normal(size=(3000, 2))
        y = 2 * x[:, 0] + np.exp(1.5 * random.normal(size=3000))
        return bool(findings(TreeRegressor(max_leaf_nodes=20).fit(x, y)))

    assert not any(map(with_finding, range(20)))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_targets_unit_changes_no_finding(unit):
    random = np.random.default_rng(0)
    x = random.normal(size=(1000, 2))
    y = 3 * (x > 0).all(axis=1) + random.normal(size=1000)
    assert len(findings(TreeRegressor(max_leaf_nodes=3).fit(x, y * unit))) == 1


def leavers(rates):
    cells = product(("monthly", "yearly"), ("no", "yes"))
    rows = [
        (*cell, row < rate * 1000) for cell, rate in zip(cells, rates, strict=True) for row in range(1000)
    ]
    return pd.DataFrame(rows, columns=["plan", "fibre", "left"])


@pytest.mark.parametrize(
    ("rates", "count"),
    [((0.25, 0.64, 0.03, 0.14), 0), ((0.5, 0.7, 0.02, 0.22), 0), ((0.25, 0.64, 0.08, 0.08), 1)],
    ids=["equal odds ratios", "equal differences", "one side only"],
)
def test_an_effect_that_adds_up_on_either_scale_is_no_finding(rates, count):
    assert len(findings(TreeClassifier(max_leaf_nodes=3).fit(leavers(rates), "left"))) == count


@pytest.mark.slow
@pytest.mark.parametrize("role", ["groups", "time", "sample_weight", "copies"])
def test_rows_that_go_together_are_not_separate_evidence(role):
    def with_finding(seed):
        random = np.random.default_rng(seed)
        unit, x, y = np.repeat(np.arange(60), 30), random.normal(size=(60, 3)), random.normal(size=60)
        jitter = random.normal(size=(1800, 4)) * (role != "copies") * 0.01
        x, y = x[unit] + jitter[:, :3], (y + x[:, 0])[unit] + jitter[:, 3]
        weights = np.where(np.arange(1800) % 30, 1e-6, 1.0)
        roles = {} if role == "copies" else {role: weights if role == "sample_weight" else unit}
        return bool(findings(TreeRegressor(max_leaf_nodes=8).fit(x, y, **roles)))

    assert not any(map(with_finding, range(5)))


def test_class_matters_for_men_too(passengers):
    text = said(TreeClassifier(max_depth=2).fit(passengers, "survived"))
    assert (
        "The effect of pclass depends on sex: if sex is female, the rate of 1 is 93.2% when pclass ≤ 2 and "
        "49.1% when pclass ≥ 3; if sex is male, it is 24.6% and 15.2%."
    ) in text


def test_a_large_table_is_tested_on_a_sample_but_counted_whole():
    random = np.random.default_rng(0)
    a, b = random.integers(0, 2, (2, 50_000))
    table = pd.DataFrame({"a": a, "b": b, "y": a * (1 + b) + random.normal(size=50_000)})
    (finding,) = findings(TreeRegressor(max_leaf_nodes=3).fit(table, "y"))
    cells = table.groupby(["a", "b"]).y
    assert finding.effects[0].values == pytest.approx(cells.mean()[1].tolist())
    assert finding.effects[1].counts == tuple(cells.size()[0])


def test_a_wide_table_allows_for_the_columns_that_matter():
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 60))
    y = 2 * (x[:, 58] > 0) * (x[:, 59] > 0) + x[:, 40] + random.normal(size=2000)
    (finding,) = findings(TreeRegressor(max_leaf_nodes=8).fit(x, y))
    assert {finding.column, finding.sides[0].column.name} == {"x58", "x59"}


def test_findings_last_as_long_as_their_questions(passengers, tmp_path):
    model = TreeClassifier(max_depth=3).fit(passengers, "survived")
    before = [finding.effects[0].values for finding in findings(model)]
    model.save(tmp_path / "model.bocage")
    for copy in (bocage.load(tmp_path / "model.bocage"), pickle.loads(pickle.dumps(model))):
        assert said(copy) == said(model)
    assert findings(model.prune(3))[0].effects[0].values == before[0]
    assert not findings(model.prune(2))
    assert not findings(model.set_question(2, passengers, column="pclass", threshold=1.5))


def test_an_untested_tree_has_no_finding_until_a_report_has_its_rows(passengers, tmp_path):
    numbers = passengers.to_pandas().assign(sex=lambda table: table.sex == "male")[["sex", "pclass"]]
    theirs = DecisionTreeClassifier(max_depth=2).fit(numbers, passengers["survived"])
    assert not findings(bocage.convert(theirs))
    unpruned = TreeClassifier(ccp_alpha=0).fit(passengers, "survived").prune(4)
    assert not findings(unpruned)
    bocage.report(unpruned, passengers, path=tmp_path / "report.html", ensembles=False)
    assert "The effect of pclass depends on sex" in (tmp_path / "report.html").read_text("utf-8")
