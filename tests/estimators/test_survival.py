import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from lifetimes import harrell, integrated_brier, kaplan_meier, patients
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import bocage
from bocage import BocageError, BocageWarning, ModelFileError, SurvivalTree


def fit(rows, **parameters):
    return SurvivalTree(n_jobs=1, **parameters).fit(rows, "days", event="died")


@pytest.fixture(scope="module")
def rows():
    return patients(600)


@pytest.fixture(scope="module")
def model(rows):
    return fit(rows, ccp_alpha="cv")


def test_the_planted_steps_are_found(model):
    leaves = bocage.rules(model).leaves
    assert [sorted(one.column.name for one in leaf.rule) for leaf in leaves] == [["age", "stage"]] * 2 + [
        ["age"]
    ]
    assert leaves[0].risk / leaves[-1].risk == pytest.approx(6, rel=0.25)


def test_noise_gives_one_leaf():
    model = fit(patients(200, ratios=(1, 1, 1)), cv=3)
    assert model.get_n_leaves() == 1
    assert "Nothing shows" in str(bocage.describe(model))


def test_a_smooth_risk_gets_more_leaves_than_its_deviance_would_keep():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 4))
    days = random.exponential(np.exp(-X.sum(axis=1) / 2))
    sizes = [
        SurvivalTree(search=search, cv=3).fit(X, days.clip(0, 2), event=days < 2).get_n_leaves()
        for search in ("greedy", "auto")
    ]
    assert sizes[0] < sizes[1] <= 20


def test_a_sharp_step_is_not_cut_into_pieces_that_rank_better_by_luck():
    assert fit(patients(400, seed=12, ratios=(1, 3, 3))).get_n_leaves() == 2


def test_curves_that_predict_worse_than_one_for_all_are_called_so(command, model, tmp_path):
    patients(400, ratios=(1, 2.5, 2.5)).to_csv(tmp_path / "rows.csv", index=False)
    asked = "--target", "days", "--event", "died", "--max-depth", 8, "--min-leaf", 5
    command("fit", tmp_path / "rows.csv", *asked, "--save", tmp_path / "model")
    rough = bocage.load(tmp_path / "model")
    for tree, is_rough in ((rough, True), (model, False)):
        shown = bocage.describe(tree)
        assert (shown.scores[-1].brier.value > shown.scores[-1].overall_brier.value) == is_rough
        assert ("predict worse than one curve" in str(shown)) == is_rough


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_long_questions_keep_within_a_terminal(rows, lang):
    name = "age_of_the_patient_on_the_day_of_first_admission"
    tree = fit(rows.rename(columns={"age": name}), max_depth=4).with_display(lang=lang)
    text = str(bocage.describe(tree))
    assert max(map(len, text.splitlines())) <= 100
    assert text.count("─ ") == 2 * (tree.get_n_leaves() - 1)


def test_the_report_opens_with_the_conditions_of_both_extremes(model, rows, tmp_path):
    bocage.report(model, rows, path=tmp_path / "page.html")
    opening = (tmp_path / "page.html").read_text("utf-8").partition("<header>")[2].partition("</header>")[0]
    leaves = bocage.rules(model).leaves
    assert opening.count("<li>") == len(leaves[0].rule) + len(leaves[-1].rule)


@pytest.mark.parametrize("is_training", [True, False])
def test_each_figure_of_a_leaf_is_that_of_its_rows(model, rows, is_training):
    rows = rows if is_training else patients(300, seed=1)
    prefix = "training_" if is_training else "supplied_"
    for line in bocage.rules(model, rows).to_frame().iter_rows(named=True):
        own = rows[model.apply(rows) == line["leaf"]]
        days = np.sort(own.days.unique())
        median = next(iter(days[kaplan_meier(own.days, own.died, days) <= 0.5 + 1e-12]), None)
        survival = kaplan_meier(own.days, own.died, [model.horizon_])[0]
        known = own.days.max() >= model.horizon_ or survival == 0
        expected = [len(own), own.died.sum(), median, pytest.approx(survival) if known else None]
        assert [line[prefix + name] for name in ("rows", "events", "median", "survival")] == expected


def test_curves_and_scores_equal_their_definitions(model, rows):
    for _, own in rows.groupby(model.apply(rows)):
        times = model.times_[model.times_ <= own.days.max()]
        assert model.predict_survival(own, times)[0] == pytest.approx(kaplan_meier(own.days, own.died, times))
    fresh, times = patients(200, seed=2), model.times_[model.times_ <= model.horizon_]
    scores = bocage.evaluate(model, fresh).scores
    assert scores["concordance"].value == model.score(fresh)
    assert model.score(fresh) == pytest.approx(harrell(fresh.days, fresh.died, model.predict(fresh)))
    expected = integrated_brier(fresh.days, fresh.died, model.predict_survival(fresh, times), times)
    assert scores["brier"].value == pytest.approx(expected)


def test_a_model_has_one_cross_validated_score(model, rows, tmp_path):
    model.save(tmp_path / "model")
    for copy in (model, bocage.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert bocage.evaluate(copy, rows).score == bocage.describe(model).scores[-1]


def test_a_folds_tree_knows_nothing_of_the_rows_that_it_holds_out(rows):
    cv = [(np.arange(400), np.arange(400, 600))]
    changed = rows.copy()
    changed.loc[400:, "days"] = np.ceil(changed.days[400:] / 7)
    one, other = (fit(table, max_depth=2, horizon=50, ccp_alpha=0.0) for table in (rows, changed))
    alone = fit(rows[:400], max_depth=2, horizon=50)
    expected = harrell(rows.days[400:], rows.died[400:], alone.predict(rows[400:]))
    assert bocage.evaluate(one, rows, cv=cv).score.concordance.value == pytest.approx(expected)
    predicted = alone.predict_survival(rows[400:], [50]).mean()
    for model, table in ((one, rows), (other, changed)):
        (group,) = bocage.evaluate(model, table, by=np.zeros(600), cv=cv).groups
        assert group.predicted == pytest.approx(predicted)


def test_calibration_does_not_sort_a_leaf_by_the_luck_of_its_folds(rows):
    rows = rows[["days", "died"]].assign(old=rows.age > 60)
    old, young = bocage.evaluate(fit(rows, max_depth=1), rows).calibration
    assert (old.rows, young.rows) == (rows.old.sum(), (~rows.old).sum())
    assert old.predicted == pytest.approx(old.actual.value, abs=0.01)


def test_a_median_that_is_not_reached_says_so():
    rows = patients(ratios=(0.1, 2, 2))
    model = fit(rows, max_depth=1)
    assert "not reached" in str(bocage.describe(model))
    assert bocage.rules(model).to_frame()["training_median"].is_null().to_list() == [False, True]
    assert "median not reached" in str(bocage.explain(model, {"age": 40}))


def test_survival_is_unknown_beyond_the_follow_up_and_keeps_falling_within_it():
    rows = patients(ratios=(0.5, 1.5, 1.5))
    old = rows.age > 60
    rows = rows.assign(
        died=rows.died & ~(old & (rows.days > 40)), days=rows.days.mask(old, rows.days.clip(0, 40))
    )
    rows = rows[["days", "died"]].assign(old=old)
    model = fit(rows, max_depth=1)
    curve = model.predict_survival(rows[old], [40, 80, 120])[0]
    assert curve[0] > curve[1] > curve[2] > 0
    with pytest.warns(BocageWarning, match="followed beyond 150"):
        assert np.isnan(model.predict_survival(rows, [10, 151])).all(axis=0).tolist() == [False, True]
    with pytest.raises(BocageError, match="0 or more"):
        model.predict_survival(rows, [-1])


def test_the_grid_holds_no_time_of_a_row():
    rows = patients(whole=False)
    rows["days"] **= 4
    model = fit(rows, max_depth=1)
    assert len(model.times_) < 120
    assert not np.isin(model.times_, rows.days).any()
    assert np.diff(model.predict_survival(rows).mean(axis=0)).min() > -0.06


def test_a_weight_counts_as_copies_and_its_unit_changes_nothing(rows):
    weight = np.arange(600) % 3
    tree = SurvivalTree(max_depth=1, horizon=50)
    copied = clone(tree).fit(rows.loc[rows.index.repeat(weight)], "days", event="died")
    one, other = (clone(tree).fit(rows, "days", weight * unit, event="died") for unit in (1, 1e6))
    assert one.predict_survival(rows, [10, 50]) == pytest.approx(copied.predict_survival(rows, [10, 50]))
    assert one.predict(rows) == pytest.approx(copied.predict(rows), rel=0.01)
    assert str(bocage.describe(one)) == str(bocage.describe(other))


def test_a_grid_search_takes_an_event_column_or_a_structured_target(rows):
    X, y = rows[["age", "stage"]], rows[["died", "days"]].to_records(index=False)
    search = GridSearchCV(SurvivalTree(), {"max_depth": [1, 2]}, cv=2, error_score="raise")
    structured = clone(search).fit(X, y)
    named = search.fit(rows.drop(columns=["ward", "days"]), rows.days, event="died")
    assert (named.best_params_, named.best_score_) == ({"max_depth": 2}, structured.best_score_)


def test_rows_without_an_event_or_a_leaf_still_print(model):
    quiet = patients(8, seed=3).assign(died=False, age=40.0)
    assert bocage.rules(model, quiet).to_frame()["supplied_rows"].to_list() == [0, 0, 8]
    assert "nan" not in f"{bocage.rules(model, quiet)} {bocage.evaluate(model, quiet, by='ward')}"


@pytest.mark.parametrize(
    "change, parameters, message",
    [
        ({"died": 0}, {}, "'died' happens in no row"),
        ({"days": 0}, {}, "zero in every row"),
        ({"days": np.nan}, {}, "'days' is missing"),
        ({}, {"min_samples_leaf": 4}, "at least 5 rows"),
        ({}, {"horizon": 1e4}, "no row is followed beyond"),
        ({}, {"search": "optimal"}, "search must be"),
    ],
)
def test_what_cannot_be_fitted_is_refused(rows, change, parameters, message):
    with pytest.raises(BocageError, match=message):
        fit(rows.assign(**change), **parameters)


def test_the_event_cannot_be_left_out(model, rows):
    with pytest.raises(BocageError, match="needs event="):
        SurvivalTree().fit(rows, "days")
    with pytest.raises(BocageError, match="the column 'died'"):
        bocage.evaluate(model, rows.drop(columns="died"))
    with pytest.raises(BocageError, match="not available for a survival tree"):
        bocage.compare([SurvivalTree()], rows, "days")


@pytest.mark.parametrize(
    "part, value", [("times", [0.0]), ("curves", [[1.0]]), ("horizon", 0.123), (None, None)]
)
def test_a_file_with_damaged_curves_is_refused(model, tmp_path, part, value):
    model.save(tmp_path / "model")
    with (
        zipfile.ZipFile(tmp_path / "model") as archive,
        zipfile.ZipFile(tmp_path / "damaged", "w") as damaged,
    ):
        header = json.loads(archive.read("model.json"))
        header["record"] = {"survival": header["record"]["survival"] | {part: value}} if part else {}
        for name in archive.namelist():
            damaged.writestr(name, json.dumps(header) if name == "model.json" else archive.read(name))
    with pytest.raises(ModelFileError, match="survival curves"):
        bocage.load(tmp_path / "damaged")


@pytest.mark.slow
def test_the_intervals_cover_the_truth_in_a_tree_that_was_grown_on_noise():
    hits = []
    for seed in range(40):
        found = bocage.rules(fit(patients(seed=seed, ratios=(1, 1, 1), whole=False), max_depth=2, horizon=50))
        for leaf in found.leaves:
            own = leaf.training
            truths = (own.hazard_ratio, 1), (own.median, 100 * np.log(2)), (own.survival, np.exp(-0.5))
            hits.append([not (truth < figure.low or truth > figure.high) for figure, truth in truths])
    assert np.mean(hits, axis=0) == pytest.approx(0.95, abs=0.04)


def test_an_event_that_is_named_for_censoring_gets_a_notice(command, rows, tmp_path):
    rows.rename(columns={"died": "Censored"}).to_csv(tmp_path / "rows.csv", index=False)
    printed = command(
        "fit", tmp_path / "rows.csv", "--target", "days", "--event", "Censored", "--max-depth", 1
    )
    assert "not that the row was censored" in printed.err


def test_the_commands(command, rows, tmp_path):
    table, saved = tmp_path / "rows.csv", tmp_path / "model"
    cause = np.where(rows.died, "cancer", None)
    rows.assign(died=rows.died.map({True: "yes", False: "no"}).mask(rows.index < 3), cause=cause).to_csv(
        table, index=False
    )
    asked = "fit", table, "--target", "days", "--event", "died", "--max-depth", 2
    printed = command(
        *asked, "--horizon", 40, "--holdout", 0.2, "--save", saved, "--rules", tmp_path / "rules.csv"
    )
    assert "3 rows where the event 'died' is missing" in printed.err
    assert "Left out 'cause' as a leak" in printed.err
    assert "held-out" in printed.out and "concordance" in command("evaluate", saved, table).out
    command("predict", saved, table, "--output", tmp_path / "out.csv")
    found, model = pd.read_csv(tmp_path / "out.csv"), bocage.load(saved)
    assert found["prediction"].to_numpy() == pytest.approx(model.predict(rows))
    assert found["survival_at_40"].to_numpy() == pytest.approx(model.predict_survival(rows, [40])[:, 0])
    for option in (("--model", "forest"), ("--pairs",), ("--monotonic", "age=up"), ("--task", "regression")):
        assert option[0] in command(*asked, *option, status=2).err
    guess = command("fit", table, "--target", "died", "--time", "days", "--max-depth", 1)
    assert "--target days --event died" in guess.err
