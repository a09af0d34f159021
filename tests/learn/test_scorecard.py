import json
import zipfile
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import bocage
from bocage import BocageError, ModelFileError, ScorecardClassifier, ScorecardRegressor
from bocage.learn.scorecard.draft import CardDraft, CardQuestion
from bocage.learn.scorecard.losses import LogisticLoss, SoftmaxLoss, SquaredLoss
from bocage.model.conditions import Split

QUICK = {"cv": 2, "n_jobs": 1}


@cache
def clients(n_rows=500, seed=0):
    """A table, and a score that adds three effects."""
    random = np.random.default_rng(seed)
    age, debt = random.integers(18, 80, n_rows), random.uniform(0, 100, n_rows)
    debt[random.random(n_rows) < 0.1] = np.nan
    job = random.choice(["clerk", "farmer", "nurse", "pilot"], n_rows)
    table = pl.DataFrame({"age": age, "debt": debt, "job": job, "noise": random.normal(size=n_rows)})
    return table, 2.0 * (age > 30) + 1.5 * (age > 60) - 2.0 * (debt > 50) + 1.5 * (job == "nurse") - 1.5


def outcome(kind):
    random, score = np.random.default_rng(1), clients()[1]
    return {
        "two": np.where(random.random(500) < expit(score), "yes", "no"),
        "many": np.array(["a", "b", "c"])[np.digitize(score + random.logistic(size=500) / 2, [-1, 1])],
        "amount": score + random.normal(size=500) / 2,
        "product": 100 * np.exp(score / 2 + random.normal(size=500) / 20),
        "count": random.poisson(np.exp(score / 2)),
    }[kind]


@cache
def fitted(kind):
    estimator = ScorecardClassifier if kind in ("two", "many") else ScorecardRegressor
    given = {"criterion": "poisson"} if kind == "count" else {}
    return estimator(8, **QUICK, **given).fit(clients()[0], outcome(kind))


@pytest.mark.parametrize(
    ("kind", "link"), [("two", expit), ("amount", lambda x: x), ("product", np.exp), ("count", np.exp)]
)
def test_the_total_of_the_whole_points_gives_the_answer(kind, link):
    card, rows = fitted(kind), clients(200, 5)[0]
    points = card.points(rows)
    assert set(points.dtypes) == {pl.Int64}
    found = card.predict_proba(rows)[:, 1] if kind == "two" else card.predict(rows)
    assert found == pytest.approx(link(card.offset_ + card.step_ * points.to_numpy().sum(axis=1)), rel=1e-14)


def test_each_of_many_classes_has_its_own_total():
    card, rows = fitted("many"), clients(200, 5)[0]
    points = card.points(rows)
    totals = np.column_stack([points.select(f"^.*: {label}$").sum_horizontal() for label in "abc"])
    assert card.predict_proba(rows) == pytest.approx(softmax(card.offset_ + card.step_ * totals, axis=1))


def test_following_the_other_class_turns_the_points_round_and_predicts_the_same():
    card, rows = fitted("two"), clients()[0]
    other = card.with_label("no")
    total = other.points(rows).to_numpy().sum(axis=1)
    assert expit(other.offset_ + other.step_ * total) == pytest.approx(card.predict_proba(rows)[:, 0])
    assert other.predict_proba(rows) == pytest.approx(card.predict_proba(rows), rel=1e-12)
    assert other.with_label("yes").points(rows).equals(card.points(rows))


def test_effects_that_add_up_get_a_table_each_with_round_thresholds():
    card = fitted("amount")
    tables = dict(zip(card.points(clients()[0]).columns, card.model_.trees, strict=True))
    assert tables.keys() == {"age", "debt", "job"}
    age, debt = tables["age"], tables["debt"]
    assert sorted(np.floor(age.threshold[age.splits])) == [30, 60]
    assert 50 in debt.threshold
    fresh, truth = clients(200, 5)
    assert np.abs(card.predict(fresh) - truth).mean() < 0.15


def test_an_interaction_gets_a_table_of_both_columns():
    rows = clients()[0]
    y = 3.0 * ((rows["age"] > 50) & (rows["job"] == "pilot")).to_numpy()
    card = ScorecardRegressor(**QUICK).fit(rows, y)
    assert card.get_n_questions() == 2
    assert set(card.points(rows).columns[0].split(" × ")) == {"age", "job"}
    assert card.predict(rows) == pytest.approx(y, abs=0.05)


def test_pure_noise_gives_an_empty_card_that_answers_the_average():
    rows, y = clients()[0], np.random.default_rng(2).normal(size=500)
    card = ScorecardRegressor(6, n_jobs=1).fit(rows, y)
    assert card.get_n_questions() == card.points(rows).width == 0
    assert card.predict(rows) == pytest.approx(y.mean())


def test_the_budget_the_least_rows_and_the_constraints_hold():
    rows, y = clients()[0], outcome("amount") + np.sin(clients()[0]["age"].to_numpy() / 3) * 2
    card = ScorecardRegressor(7, min_samples_leaf=0.1, monotonic_cst={"age": 1, "debt": -1}, **QUICK).fit(
        rows, y
    )
    assert 3 <= card.get_n_questions() <= 7
    assert min(tree.rows.min() for tree in card.model_.trees) >= 50
    for name, sign in [("age", 1), ("debt", -1)]:
        answers = np.array(
            [card.predict(rows[:30].with_columns(**{name: value})) for value in range(0, 99, 3)]
        )
        assert (sign * np.diff(answers, axis=0) >= 0).all()


def test_an_exposure_gives_rates():
    (rows, score), random = clients(), np.random.default_rng(3)
    years = random.uniform(1, 9, 500)
    card = ScorecardRegressor(6, **QUICK).fit(rows, random.poisson(years * np.exp(score / 2)), exposure=years)
    assert np.abs(np.log(card.predict(rows)) - score / 2).mean() < 0.12


def test_a_seed_gives_one_card_on_any_number_of_threads():
    other = ScorecardClassifier(8, cv=2, n_jobs=3).fit(clients()[0], outcome("two"))
    assert bocage.export(other, "json") == bocage.export(fitted("two"), "json")
    assert other.model_.record == fitted("two").model_.record


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (ScorecardRegressor(0), "amount", "max_questions must be a whole number"),
        (ScorecardRegressor(criterion="absolute_error"), "amount", "Medians do not add up"),
        (ScorecardClassifier(), None, "has 50 classes"),
    ],
)
def test_what_a_card_cannot_do_is_refused(estimator, y, message):
    with pytest.raises(BocageError, match=message):
        estimator.fit(clients()[0], np.arange(500) % 50 if y is None else outcome(y))


def test_a_file_whose_observations_do_not_fit_is_refused(tmp_path):
    fitted("two").save(tmp_path / "card.bocage")
    with zipfile.ZipFile(tmp_path / "card.bocage") as old, zipfile.ZipFile(tmp_path / "bad", "w") as new:
        header = json.loads(old.read("model.json"))
        header["record"]["card"]["lines"][0]["rows"].pop()
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "model.json" else old.read(name))
    with pytest.raises(ModelFileError, match="observations do not fit"):
        bocage.load(tmp_path / "bad")


@pytest.mark.parametrize(("kind", "loss"), [("two", LogisticLoss), ("many", SoftmaxLoss)])
def test_the_effects_are_those_of_a_ridge_logistic_regression(kind, loss):
    y, score = outcome(kind), clients()[1]
    questions = [CardQuestion(0, Split(0), score <= cut) for cut in (-1, 0, 1)]
    draft = CardDraft.empty(loss((y[:, None] == np.unique(y)).astype(float), np.ones(500)), 2.0)
    for question in questions:
        draft = draft.adding(question)
    oracle = LogisticRegression(C=0.5, tol=1e-9).fit(draft.design[1:].T, y)
    assert draft.fitted().effects[:, 1:] == pytest.approx(oracle.coef_, abs=0.02)


def test_a_candidates_gain_is_what_a_joint_refit_gains():
    y, score = outcome("amount"), clients()[1]
    first, second = (CardQuestion(0, Split(0), score <= cut) for cut in (0, 1))
    draft = CardDraft.empty(SquaredLoss(y[:, None], np.ones(500)), 1e-6).adding(first)
    assert draft.gains([second])[0] == pytest.approx(draft.cost - draft.adding(second).cost, rel=1e-5)
