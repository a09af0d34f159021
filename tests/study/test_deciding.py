import json
import pickle
import warnings
import zipfile
from functools import cache

import duckdb
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve
from support import shared

import bocage
from bocage import BocageError, BocageWarning, BoostingClassifier, ForestClassifier, TreeClassifier

COSTS = {("bad", "good"): 5, ("good", "bad"): 1}
TREE = {"max_depth": 4, "min_samples_leaf": 20, "n_jobs": 1}
MODELS = {
    "tree": TreeClassifier(**TREE),
    "weighted": TreeClassifier(class_weight={"bad": 4}, **TREE),
    "forest": ForestClassifier(n_estimators=15, min_samples_leaf=10, n_jobs=1),
    "scorecard": bocage.ScorecardClassifier(max_questions=6, cv=2, n_jobs=1),
    "boosting": BoostingClassifier(max_iter=20, max_leaf_nodes=5, early_stopping=False, n_jobs=1),
}


@cache
def loans(n_rows=1_200, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 4))
    risk = 1 / (1 + np.exp(1.4 - 1.3 * x[:, 0] - 0.8 * x[:, 1]))
    status = np.where(random.random(n_rows) < risk, "bad", "good")
    return pl.DataFrame(x, list("abcd")).with_columns(status=status)


@cache
def fitted(name):
    return type(MODELS[name])(**MODELS[name].get_params()).fit(loans(), "status")


def figures(model, rows):
    acts, is_bad = model.predict(rows) == "bad", rows["status"].to_numpy() == "bad"
    cost = np.mean(5 * (is_bad & ~acts) + (acts & ~is_bad))
    return {
        "share": acts.mean(),
        "recall": acts[is_bad].mean(),
        "precision": is_bad[acts].mean(),
        "cost": cost,
    }


def quietly(model, *rows, **goal):
    with warnings.catch_warnings(action="ignore", category=BocageWarning):
        return model.with_decision(*rows, **goal)


@pytest.mark.parametrize("name", ["tree", "forest", "boosting"])
def test_costs_answer_from_the_break_even_probability_and_change_nothing_else(name):
    model, rows = fitted(name), loans(500, 1)
    decided, chances = model.with_decision(label="bad", costs=COSTS), model.predict_proba(rows)
    assert np.array_equal(decided.predict(rows) == "bad", chances[:, 0] >= 1 / 6)
    assert np.array_equal(decided.predict_proba(rows), chances)
    assert decided.score(rows, "status") == np.mean(decided.predict(rows) == rows["status"].to_numpy())
    assert model.decision_ is None


@pytest.mark.parametrize("name", ["weighted", "scorecard"])
def test_exports_answer_as_predict_does(name):
    decided, rows = fitted(name).with_decision(costs=COSTS), loans(300, 1)
    exec(bocage.export(decided, "python"), module := {})
    from_sql = duckdb.from_arrow(rows.to_arrow()).select(bocage.export(decided, "sql")).fetchall()
    assert list(map(module["predict"], rows.to_dicts())) == decided.predict(rows).tolist()
    assert [answer for (answer,) in from_sql] == decided.predict(rows).tolist()


def test_class_weights_are_undone_before_deciding():
    model, rows = fitted("weighted").with_decision(cutoff=0.3), loans()
    leaves = rows.with_columns(leaf=model.apply(rows))
    rates = leaves.select((pl.col("status") == "bad").mean().over("leaf")).to_series().to_numpy()
    assert np.array_equal(model.predict(rows) == "bad", rates >= 0.3)


def test_a_probability_that_equals_the_cutoff_is_acted_on():
    model = TreeClassifier(max_depth=1).fit(np.zeros((10, 1)), [1] * 3 + [0] * 7)
    assert [model.with_decision(cutoff=cutoff).predict([[0]])[0] for cutoff in (0.3, 0.300001)] == [1, 0]


def test_among_many_classes_costs_give_the_cheapest_and_a_cutoff_leaves_the_rest_to_the_likeliest():
    rows = loans().with_columns(
        status=pl.when(pl.col("c") + pl.col("d") > 1).then(pl.lit("late")).otherwise("status")
    )
    model = TreeClassifier(**TREE).fit(rows, "status")
    chances, costs = model.predict_proba(rows), np.array([[0, 5, 1], [1, 0, 1], [1, 2.5, -1]])
    decided = model.with_decision(rows, costs=COSTS | {("late", "good"): 2.5, ("late", "late"): -1})
    assert np.array_equal(decided.predict(rows), model.classes_[(chances @ costs).argmin(axis=1)])
    expected = np.where(chances[:, 2] >= 0.2, "late", model.classes_[chances[:, :2].argmax(axis=1)])
    assert np.array_equal(model.with_decision(label="late", cutoff=0.2).predict(rows), expected)
    with pytest.raises(BocageError, match="label must say which"):
        model.with_decision(cutoff=0.2)


@pytest.mark.parametrize(("goal", "target"), [("recall", 0.85), ("precision", 0.55), ("share", 0.2)])
def test_a_target_holds_on_fresh_rows_though_the_tree_is_overgrown(goal, target):
    """In training, such a tree meets any target far too early."""
    found = []
    for seed in range(8):
        rows = loans(1_200, seed)
        model = TreeClassifier(ccp_alpha=0.0, min_samples_leaf=12, n_jobs=1).fit(rows, "status")
        decided = quietly(model, rows, **{goal: target})
        found.append(
            (figures(decided, loans(20_000, 99))[goal], decided.model_.record["policy"]["own"][goal])
        )
    fresh, told = np.mean(found, axis=0)
    assert fresh <= target + 0.01 if goal == "share" else fresh >= target - 0.015
    assert -0.05 < told - fresh < 0.015  # The folds learn from fewer rows.


@pytest.mark.parametrize("name", MODELS)
def test_describe_evaluate_and_compare_tell_one_figure_which_fresh_rows_bear_out(name):
    decided = quietly(fitted(name), loans(), recall=0.8)
    result, policy = bocage.evaluate(decided, loans()), bocage.describe(decided).policy
    assert result.policy == policy
    assert policy["source"] == "cross-validated"
    assert result.scores["recall"].value == result.curves.chosen.recall == policy["own"]["recall"]
    assert result.confusion.recall[0] == pytest.approx(policy["own"]["recall"])
    compared = bocage.compare([decided, fitted(name)], loans(), baselines=[]).models
    assert compared[0].scores["recall"] == result.scores["recall"]
    assert compared[1].scores["recall"] == bocage.evaluate(fitted(name), loans()).scores["recall"]
    assert figures(decided, loans(20_000, 99))["recall"] == pytest.approx(policy["own"]["recall"], abs=0.05)


def test_the_figures_allow_for_the_choice_of_the_cutoff():
    """On noise, the luckiest cutoff reaches a precision that no cutoff has."""
    noise = loans(600, 5).with_columns(pl.col("status").shuffle(0))
    base, told = (noise["status"] == "bad").mean(), []
    for seed in range(12):
        rows = noise.with_columns(pl.col("status").shuffle(seed))
        try:
            decided = fitted("boosting").with_decision(rows, precision=base + 0.02)
        except BocageError:
            continue
        assert figures(decided, rows)["precision"] >= base + 0.02
        told.append(decided.model_.record["policy"]["own"]["precision"])
        assert "chose_cutoff" in bocage.evaluate(decided, rows).basis.caveats
    assert len(told) > 3
    assert np.mean(told) < base + 0.02


def test_on_other_rows_the_figures_are_those_of_predict():
    decided, rows = fitted("tree").with_decision(costs=COSTS), loans(800, 2)
    policy, n_bad = bocage.evaluate(decided, rows).policy, (rows["status"] == "bad").sum()
    assert policy["own"] == pytest.approx(figures(decided, rows))
    assert policy["likeliest"] == pytest.approx(figures(fitted("tree"), rows))
    assert (policy["no_one"]["cost"], policy["everyone"]["cost"]) == pytest.approx(
        (5 * n_bad / 800, 1 - n_bad / 800)
    )


def test_the_curves_are_those_of_the_rows_and_are_drawn():
    decided, rows = fitted("tree").with_decision(costs=COSTS), loans(800, 2)
    result, is_bad = bocage.evaluate(decided, rows), rows["status"].to_numpy() == "bad"
    curves, chance = result.curves, decided.predict_proba(rows)[:, 0]
    false, true, cutoffs = roc_curve(is_bad, chance, drop_intermediate=False)
    kept = np.isin(cutoffs, curves.cutoff)
    np.testing.assert_allclose([curves.false_positive_rate, curves.recall], [false[kept], true[kept]])
    costs = [np.mean(np.where(chance >= cutoff, ~is_bad, 5 * is_bad)) for cutoff in curves.cutoff]
    np.testing.assert_allclose(curves.cost, costs)
    panels = result.plot(Figure().add_subplot(), show="curves")
    assert panels[3].lines[-1].get_xydata()[0] == pytest.approx([1 / 6, figures(decided, rows)["cost"]])


def test_every_accuracy_of_a_tree_with_costs_is_that_of_its_answers():
    rows = loans()
    model = TreeClassifier(costs=COSTS, ccp_alpha="cv", n_jobs=1).fit(rows, "status")
    later = TreeClassifier(ccp_alpha="cv", n_jobs=1).fit(rows, "status").with_decision(rows, costs=COSTS)
    for one in (model, later):
        training, validated = bocage.describe(one).scores
        assert training.accuracy == pytest.approx(one.score(rows, "status"))
        assert validated.accuracy == pytest.approx(bocage.evaluate(one, rows).scores["accuracy"].value)
        # The root alone refuses every loan.
        assert bocage.depth_curve(one, rows, max_depth=1).cv_accuracy[0] == pytest.approx(
            (rows["status"] == "bad").mean()
        )
    assert model.pruning_.cv_accuracy[0] == pytest.approx((rows["status"] == "bad").mean())
    assert np.isnan(later.pruning_.cv_accuracy).all()
    assert model.model_.record["policy"] == later.model_.record["policy"]


def test_a_changed_tree_keeps_its_cutoff_but_not_its_claims_and_can_be_given_a_target_again():
    decided = quietly(fitted("tree"), loans(), recall=0.8)
    for changed in (
        decided.prune(4),
        decided.collapse(1),
        decided.set_question(0, loans(), column="b", threshold=0),
    ):
        assert (changed.decision_.goal, changed.decision_.cutoff) == ("cutoff", decided.decision_.cutoff)
        assert bocage.describe(changed).policy is None
    again = quietly(changed, loans(), recall=0.8)
    assert bocage.describe(again).policy["source"] == "training"
    assert figures(again, loans(20_000, 99))["recall"] > 0.77


def test_explanations_and_a_distilled_tree_follow_the_decision():
    decided, rows = fitted("tree").with_decision(cutoff=0.15), loans(40, 3)
    assert bocage.explain(decided, rows).to_frame()["prediction"].to_list() == decided.predict(rows).tolist()
    mimic = bocage.distill(fitted("boosting").with_decision(cutoff=0.15), loans())
    assert np.array_equal(mimic.predict(rows) == "bad", mimic.predict_proba(rows)[:, 0] >= 0.15)


def test_a_target_that_cannot_be_reached_is_told():
    stump = TreeClassifier(max_depth=1).fit(loans(), "status")
    with pytest.raises(BocageError, match=r"No cutoff reaches a precision of 95.0% .* The best is \d"):
        stump.with_decision(loans(), precision=0.95)
    with pytest.raises(BocageError, match=r"No cutoff acts on as few as 1.0%"):
        stump.with_decision(loans(), share=0.01)
    with pytest.raises(BocageError, match="these hold none"):
        stump.with_decision(loans().filter(status="good"), recall=0.9)
    with pytest.warns(BocageWarning, match=r"No cutoff acts on 90.0% .* next one down on 100.0%"):
        stump.with_decision(loans(), share=0.9)
    with pytest.warns(BocageWarning, match="Only acting on every row"):
        everyone = stump.with_decision(loans(), recall=0.97)
    assert "answer bad for every row. No higher cutoff reaches a recall of 97%" in str(
        bocage.describe(everyone)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give one of"),
        ({"cutoff": 0.2, "recall": 0.9}, "not cutoff and recall"),
        ({"recall": 90}, "recall must be above 0"),
        ({"cutoff": float("nan")}, "cutoff must be"),
        ({"recall": 0.9}, "give the training table"),
        ({"cutoff": 0.2, "label": "ugly"}, "no class 'ugly'"),
        ({"costs": [[0, 5], [1, 0]]}, "must map"),
        ({"costs": {"bad": 5}}, "must be a pair"),
        ({"costs": {("bad", "ugly"): 5}}, "no class 'ugly'"),
        ({"costs": {("bad", "good"): np.inf}}, "finite number"),
        ({"costs": {("bad", "good"): 5, ("BAD", "good"): 2}}, "twice"),
        ({"costs": {("bad", "bad"): 5}}, "less than the right answer"),
        ({"costs": dict.fromkeys(COSTS, 0)}, "no error costs more"),
    ],
)
def test_a_wrong_request_is_explained(options, message):
    with pytest.raises(BocageError, match=message):
        fitted("tree").with_decision(**options)


def test_a_decision_is_saved_and_a_damaged_one_is_refused(tmp_path):
    decided, path = quietly(fitted("weighted"), loans(), recall=0.8), tmp_path / "model"
    decided.save(path)
    for copy in (bocage.load(path), pickle.loads(pickle.dumps(decided))):
        assert np.array_equal(copy.predict(loans()), decided.predict(loans()))
        assert str(bocage.describe(copy)) == str(bocage.describe(decided))
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["model.json"])
    for damage in ({"output": 2}, {"cutoff": None}, {"class_weights": [1.0]}, {"costs": [[0.0]]}):
        members["model.json"] = json.dumps(header | {"decision": header["decision"] | damage})
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        with pytest.raises(bocage.ModelFileError, match="decision is wrong"):
            bocage.load(path)


def test_the_command_saves_a_decision_that_predict_follows(command, tmp_path):
    file, saved = tmp_path / "loans.csv", tmp_path / "model"
    loans(400).write_csv(file)
    fit = ["fit", file, "--target", "status", "--max-depth", 3, "--save", saved]
    assert "at least 16.7%. The costs are 5 for bad" in command(*fit, "--cost", "bad:good=5").out
    answered = pl.read_csv(command("predict", saved, file).out.encode())
    assert (answered["prediction"] == "bad").equals(answered["probability_bad"] >= 1 / 6)
    assert "answer good where" in command(*fit, "--label", "good", "--precision", 0.8).out
    for wrong, message in [
        (["--cost", "bad=5"], "ACTUAL:ANSWERED=N"),
        (["--cost", "bad:bad=5"], "Under --cost"),
        (["--cutoff", 0.2, "--share", 0.1], "--cutoff and --share"),
        (["--precision", 1], "Lower --precision"),
    ]:
        assert message in command(*fit, *wrong, status=2).err


@pytest.mark.slow
def test_on_credit_data_costs_save_a_quarter_of_what_the_likeliest_answers_cost():
    rows = pl.read_parquet(shared("quality/credit.parquet")).rename({"target": "status"})
    train, test = (rows.filter(kept).drop("fold") for kept in (pl.col("fold") != 0, pl.col("fold") == 0))
    usual, decided = (TreeClassifier(costs=costs).fit(train, "status") for costs in (None, COSTS))
    assert figures(decided, test)["cost"] < 0.75 * figures(usual, test)["cost"]
    root = bocage.describe(decided).nodes[0]
    assert root.value[0] == root.observed[0] == pytest.approx((train["status"] == "bad").mean())
