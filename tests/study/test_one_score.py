import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fresh_rows import TOLERANCE, simulate
from scipy.special import stdtrit
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

import bocage
from bocage import BocageError, BoostingRegressor, ForestRegressor, TreeClassifier, TreeRegressor
from bocage.learn import fitting
from bocage.learn.choice import CandidateScores, choose
from bocage.learn.folds import usual_advisers

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"a": RANDOM.normal(size=300), "b": RANDOM.normal(size=300)})
X["kind"] = RANDOM.choice(["oak", "elm", "ash"], 300)
Y = (X["a"] + (X["kind"] == "oak") + RANDOM.normal(size=300)).to_numpy()
GROUPS, TIME, WEIGHT = np.arange(300) // 6, np.arange(300), RANDOM.random(300)

CASES = {
    "default": (TreeRegressor(), Y, {}),
    "default, with a time": (TreeClassifier(), Y > 0, {"time": TIME}),
    "numbers": (TreeRegressor(ccp_alpha="cv"), Y, {}),
    "classes": (TreeClassifier(ccp_alpha="cv"), Y > 0, {}),
    "class weights": (TreeClassifier(ccp_alpha="cv", class_weight={False: 1, True: 3}), Y > 1, {}),
    "median": (TreeRegressor(ccp_alpha="cv", criterion="absolute_error"), Y, {}),
    "rates": (TreeRegressor(ccp_alpha="cv"), RANDOM.poisson(np.exp(Y / 2)), {"exposure": WEIGHT + 1}),
    "weights": (TreeRegressor(ccp_alpha="cv"), Y, {"sample_weight": WEIGHT}),
    "groups": (TreeRegressor(ccp_alpha="cv"), Y, {"groups": GROUPS}),
    "time": (TreeRegressor(ccp_alpha="cv"), Y, {"time": TIME}),
    "overlapping folds": (
        TreeRegressor(ccp_alpha="cv", cv=ShuffleSplit(4, test_size=0.3, random_state=0)),
        Y,
        {},
    ),
}


def own_score(model):
    return bocage.describe(model).scores[1]


def studied_skills(model, y, **roles):
    return [
        bocage.evaluate(model, X, y, **roles).scores["skill"].value,
        bocage.compare(model, X, y, baselines=["average"], **roles).models[0].scores["skill"].value,
        bocage.importance(model, X, y, n_repeats=1, **roles).skill,
    ]


@pytest.mark.parametrize("case", CASES)
def test_every_study_gives_the_score_and_the_error_of_the_fit(case, tmp_path):
    estimator, y, roles = CASES[case]
    model = estimator.fit(X, y, **roles)
    score, n_units = own_score(model), model.model_.record["cross_validated"]["n_units"]
    copies = [model, pickle.loads(pickle.dumps(model))]
    if case != "overlapping folds":  # A file holds no splitter.
        model.save(tmp_path / "model.bocage")
        copies.append(bocage.load(tmp_path / "model.bocage"))
    assert all(copy.model_.fold_models is None for copy in copies[1:])
    for copy in copies:
        assert own_score(copy) == score
        assert studied_skills(copy, y, **roles) == pytest.approx([score.skill] * 3)
    skill = bocage.evaluate(model, X, y, **roles).scores["skill"]
    assert skill.value - skill.low == pytest.approx(score.error * stdtrit(n_units - 1, 0.975))
    assert case != "groups" or n_units == 50


def test_the_studies_of_a_fitted_tree_grow_nothing(monkeypatch):
    model = TreeRegressor(ccp_alpha="cv", cv=KFold(5, shuffle=True)).fit(X, Y)
    monkeypatch.delattr(fitting, "fit_tree")
    assert studied_skills(model, Y) == pytest.approx([own_score(model).skill] * 3)


def test_an_unfitted_tree_and_a_second_fitted_one_get_their_own_scores_in_a_comparison():
    models = [TreeRegressor(max_depth=1).fit(X, Y), TreeRegressor(ccp_alpha="cv").fit(X, Y)]
    result = bocage.compare([*models, TreeRegressor(ccp_alpha="cv")], X, Y, baselines=[])
    assert [one.scores["skill"].value for one in result.models[1:]] == pytest.approx(
        [own_score(models[1]).skill] * 2
    )


def test_the_folds_models_are_not_applied_to_the_rows_in_another_order():
    model = TreeRegressor(ccp_alpha="cv").fit(X, Y)
    reversed_fit = TreeRegressor(ccp_alpha="cv").fit(X[::-1], Y[::-1])
    assert bocage.evaluate(model, X[::-1], Y[::-1]).scores["skill"].value == pytest.approx(
        own_score(reversed_fit).skill
    )


@pytest.mark.parametrize("case", ["numbers", "classes", "median", "rates", "time"])
def test_a_pruned_copy_has_the_score_that_evaluate_finds(case):
    estimator, y, roles = CASES[case]
    smaller = estimator.fit(X, y, **roles).prune(2)
    assert studied_skills(smaller, y, **roles) == pytest.approx([own_score(smaller).skill] * 3)


def test_the_score_is_that_of_the_folds_models_on_the_raw_rows():
    model = TreeRegressor(ccp_alpha="cv", cv=TimeSeriesSplit(4)).fit(X, Y)
    plan, models, *_ = model.model_.fold_models
    predicted = [
        TreeRegressor.from_model(one).predict(X.iloc[fold.test])
        for one, fold in zip(models, plan.folds, strict=True)
    ]
    assert own_score(model).skill == pytest.approx(r2_score(Y[60:], np.concatenate(predicted)))
    assert plan.advisers() == [[4], [0, 4], [0, 1, 4], [0, 1, 2, 4]] == usual_advisers("time", 4, 1)


def test_a_fold_has_no_say_in_its_own_candidate():
    lucky, unlucky = np.array([[0.0] * 4, [1.0] * 4]), np.array([[1.2] * 4, [1.0] * 4])
    task = TreeRegressor(max_depth=1).fit(X, Y).model_.task
    scores = CandidateScores.of_losses([lucky, unlucky, unlucky], [np.ones(4)] * 3, task)
    assert choose(scores, lambda some: some.choose("best"), usual_advisers("shuffled", 3, 0)) == (
        0,
        [1, 0, 0],
    )


@pytest.mark.slow
@pytest.mark.parametrize("case", ["numbers, 300 rows", "60 groups of 5", "time, steady"])
def test_the_score_is_what_fresh_rows_give(case):
    best_size, score, folds, final = simulate(case, 120).mean(axis=0)
    assert abs(score - folds) < TOLERANCE
    assert score < final + TOLERANCE
    assert best_size > folds + 2 * TOLERANCE


@pytest.mark.parametrize("roles", [{"groups": GROUPS}, {"time": TIME}])
def test_groups_or_times_that_a_study_is_not_given_are_used_or_asked_for(roles):
    model = TreeRegressor(ccp_alpha="cv").fit(X, Y, **roles)
    assert studied_skills(model, Y) == pytest.approx([own_score(model).skill] * 3)
    forgetful = [pickle.loads(pickle.dumps(model)), ForestRegressor(n_estimators=3).fit(X, Y, **roles)]
    for one in forgetful:
        for study in (bocage.evaluate, bocage.compare, bocage.importance):
            with pytest.raises(BocageError, match=f"Give {next(iter(roles))}= again"):
                study(one, X, Y)
    with pytest.raises(BocageError, match="again"):
        bocage.evaluate(model, X[::-1], Y[::-1])


def test_a_table_with_renamed_levels_is_not_the_training_table(tmp_path):
    TreeRegressor(max_depth=1).fit(X, Y).save(tmp_path / "model.bocage")
    model = bocage.load(tmp_path / "model.bocage")
    assert bocage.evaluate(model, X, Y).basis.source == "cross-validated"
    assert bocage.evaluate(model, X.assign(kind=X["kind"] + " tree"), Y).basis.source == "supplied"
    released = replace(model.model_, fingerprint=model.model_.fingerprint[:16])
    assert bocage.evaluate(released, X, Y).basis.source == "cross-validated"


def test_figures_by_size_are_not_called_the_cross_validated_score():
    model = TreeRegressor(ccp_alpha="cv").fit(X, Y)
    unscored = bocage.describe(model.model_.with_facts(cross_validated=None))
    for text in map(str, (model.pruning_, unscored)):
        assert "folds at a fixed size" in text
        assert "cross-validated" not in text


def test_a_quantile_models_baseline_is_named_as_one():
    model = BoostingRegressor(loss="quantile", quantile=0.9, max_iter=3).fit(X, Y)
    assert list(bocage.compare(model, X, Y, baselines=["average"]).to_frame()["model"])[1] == "0.9 quantile"
