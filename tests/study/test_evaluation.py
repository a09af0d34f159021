from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.model_selection import KFold, cross_val_predict
from support import FEATURES, mixed_table

import bocage
from bocage import BocageError, TreeClassifier, TreeRegressor, evaluate
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.task.numbers import Mean
from bocage.task.scorer import Scorer

TRAIN, TEST = mixed_table(400), mixed_table(300, seed=1)


def fitted(estimator, target, **roles):
    return estimator.fit(TRAIN[FEATURES], TRAIN[target], **roles)


def values(result):
    return {name: score.value for name, score in result.scores.items()}


def noise(n_rows=300):
    random = np.random.default_rng(0)
    return pl.DataFrame({"a": random.random(n_rows), "b": random.random(n_rows), "t": random.random(n_rows)})


@pytest.mark.parametrize("target", ["bought", "tier"])
def test_class_scores_match_scikit_learn(target):
    model, weight = fitted(TreeClassifier(max_depth=3), target), np.random.default_rng(0).random(300)
    result = evaluate(model, TEST, sample_weight=weight)
    y, answer, options = TEST[target].to_numpy(), model.predict(TEST), {"sample_weight": weight}
    chance = model.predict_proba(TEST)[:, list(model.classes_).index(result.label)]
    is_label, says_label = y == result.label, answer == result.label
    expected = {
        "accuracy": metrics.accuracy_score(y, answer, **options),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, answer, **options),
        "auc": metrics.roc_auc_score(is_label, chance, **options),
        "precision": metrics.precision_score(is_label, says_label, **options),
        "recall": metrics.recall_score(is_label, says_label, **options),
        "f1": metrics.f1_score(is_label, says_label, **options),
    }
    assert {name: values(result)[name] for name in expected} == pytest.approx(expected)
    assert result.confusion.counts * weight.mean() == pytest.approx(
        metrics.confusion_matrix(y, answer, **options)
    )
    assert result.basis.source == "supplied"


def test_number_scores_match_scikit_learn():
    model, weight = fitted(TreeRegressor(max_depth=3), "amount"), np.random.default_rng(0).random(300)
    found = values(evaluate(model, TEST, sample_weight=weight))
    peers = {
        "skill": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }
    for name, peer in peers.items():
        assert found[name] == pytest.approx(peer(TEST["amount"], model.predict(TEST), sample_weight=weight))


def test_counts_are_scored_per_unit_of_exposure():
    random = np.random.default_rng(0)
    x, years = random.random(600), random.uniform(0.2, 2, 600)
    table = pl.DataFrame({"x": x, "years": years, "claims": random.poisson(years * (1 + 3 * (x > 0.5)))})
    model, rest = TreeRegressor(max_depth=1).fit(table[:300], "claims", exposure="years"), table[300:]
    found = values(evaluate(model, rest))
    assert found["overall"] == pytest.approx(rest["claims"].sum() / rest["years"].sum())
    assert found["skill"] == pytest.approx(
        metrics.d2_tweedie_score(
            rest["claims"] / rest["years"], model.predict(rest), sample_weight=rest["years"], power=1
        )
    )


@pytest.mark.parametrize("grouped", [False, True])
def test_intervals_cover_the_truth_nineteen_times_in_twenty(grouped):
    random, covered = np.random.default_rng(0), []
    data = learn_dataset(np.zeros((600, 1)), np.zeros(600), classify=False, threads=ThreadBudget())
    units = np.arange(600) // (3 if grouped else 1)
    for _ in range(400):
        signal, error, side = random.normal(size=(3, 600))[:, units]
        scorer = Scorer(replace(data, y=signal + error, groups=units if grouped else None))
        found = [
            (Mean(scorer.data.target).skill(scorer, signal[:, None]), 0.5),
            (scorer.share(signal > 0), 0.5),
            (scorer.auc(signal + (side > 0), side > 0), 0.76025),
        ]
        covered.append([score.low <= truth <= score.high for score, truth in found])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)


def test_the_training_table_gets_refitted_folds():
    table, folds = noise(), KFold(4)
    model = TreeRegressor(ccp_alpha=0).fit(table, "t")
    result = evaluate(model, table, cv=folds)
    predicted = cross_val_predict(model, table["a", "b"].to_numpy(), table["t"].to_numpy(), cv=folds)
    assert (result.basis.source, result.basis.n_folds) == ("cross-validated", 4)
    assert result.scores["skill"].value == pytest.approx(metrics.r2_score(table["t"], predicted))
    assert result.training["skill"].value == pytest.approx(1)


def test_a_loaded_model_knows_its_training_table_in_any_order(tmp_path):
    fitted(TreeRegressor(max_depth=2), "amount").save(tmp_path / "m")
    assert evaluate(bocage.load(tmp_path / "m"), TRAIN.reverse()).basis.source == "cross-validated"


def test_a_model_pruned_on_given_splits_can_be_refitted():
    model = fitted(TreeRegressor(cv=list(KFold(3).split(TRAIN))), "amount")
    assert evaluate(model, TRAIN).basis.n_folds == 3


@pytest.mark.parametrize(
    ("change", "source"), [({"fingerprint": None}, "supplied"), ({"record": {"edits": [{}]}}, "training")]
)
def test_a_model_that_cannot_be_refitted_says_so(change, source):
    model = replace(fitted(TreeRegressor(max_depth=2), "amount").model_, **change)
    first = bocage.compare(model, TRAIN, baselines=["average"]).models[0]
    assert first.basis.source == source
    for result in (evaluate(model, TRAIN), bocage.importance(model, TRAIN)):
        assert result.basis.source == source
        assert "cannot be refitted" in str(result)
    for study in (bocage.stability, bocage.depth_curve):
        with pytest.raises(BocageError, match="cannot be repeated"):
            study(model, TRAIN)


def test_forgetting_the_groups_of_the_fit_is_refused():
    model = fitted(TreeRegressor(max_depth=2), "amount", groups=np.arange(400) // 4)
    with pytest.raises(BocageError, match="fitted with groups"):
        evaluate(model, TRAIN)
    assert "fitted with groups" in str(evaluate(model, TRAIN, cv=KFold(3)))
    assert evaluate(model, TRAIN, groups=np.arange(400) // 4).basis.fold_kind == "groups"


def test_tied_rows_share_the_best_ranked_places():
    table = pl.DataFrame({"x": [2] * 2 + [1] * 8 + [0] * 30, "t": [9.0] * 2 + [8.0, 0.0] * 4 + [0.0] * 30})
    model = TreeRegressor(ccp_alpha=0).fit(table, "t")
    for rows in (pl.concat([table, table]), pl.concat([table, table]).reverse()):
        assert evaluate(model, rows).scores["top"].value == pytest.approx((9 + 4) / 2)


def test_a_tree_without_questions_ranks_nothing_in_cross_validation():
    found = values(evaluate(fitted(TreeClassifier(ccp_alpha=1), "bought"), TRAIN))
    assert (found["auc"], found["top"]) == pytest.approx((0.5, found["overall"]))


@pytest.mark.parametrize("column", FEATURES)
def test_groups_hold_the_rows_that_their_conditions_describe(column):
    model = fitted(TreeRegressor(max_depth=3), "amount")
    by = evaluate(model, TEST, by=column).by
    data = learn_dataset(TEST[[column]], TEST["amount"], classify=False, threads=ThreadBudget())
    for group in by.groups:
        inside = group.condition.passes(data.matrix.columns[0])
        expected = (inside.sum(), data.y[inside].mean(), model.predict(TEST)[inside].mean())
        assert (group.rows, group.actual.value, group.predicted) == pytest.approx(expected)
    assert sum(group.rows for group in by.groups) == 300
    assert by.mean_error == pytest.approx(np.mean([abs(g.actual.value - g.predicted) for g in by.groups]))


def test_a_class_that_the_model_never_saw_counts_as_wrong():
    known = TRAIN.filter(pl.col("tier") != "mid")
    model = TreeClassifier(max_depth=2).fit(known[FEATURES], known["tier"])
    assert evaluate(model, TEST).scores["accuracy"].value == np.mean(
        model.predict(TEST) == TEST["tier"].to_numpy()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "no"}, "There is no class"),
        ({"top": 10}, "a share"),
        ({"by": "twon"}, "town"),
        ({"by": [1]}, "300 rows"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(BocageError, match=message):
        evaluate(fitted(TreeClassifier(max_depth=1), "tier"), TEST, **options)


@pytest.mark.parametrize(("size", "n_reversed"), [(2, 0), (20, 1)])
def test_a_reversal_takes_more_than_a_few_rows(size, n_reversed):
    model = TreeRegressor(ccp_alpha=0).fit({"x": [0, 1], "t": [0, 1]}, "t")
    by = evaluate(model, {"x": [0, 1] * size, "t": [1, 0] * size}, by="x").by
    assert (by.in_order, by.n_reversed) == (False, n_reversed)


@pytest.mark.parametrize(
    ("classes", "label"), [([1.0, 2.0], "1"), ([1.0, 2.0], "1.0"), (["No", "Yes"], " no")]
)
def test_every_study_reads_a_label_alike(classes, label):
    X, y = np.arange(20)[:, None], np.repeat(classes, 10)
    model = bocage.TreeClassifier().fit(X, y)
    assert (
        bocage.evaluate(model, X, y, label=label).label
        == bocage.rules(model, label=label).label
        == classes[0]
    )


def test_a_group_of_counts_gets_an_interval_from_their_own_spread():
    table = noise().with_columns(t=np.random.default_rng(1).negative_binomial(1, 0.2, 300), g=pl.lit("all"))
    model = TreeRegressor(criterion="poisson", max_depth=1).fit(table["a", "b"], table["t"])
    (group,) = evaluate(model, table, by="g").by.groups
    low, high = stats.ttest_1samp(table["t"], 0).confidence_interval()
    # As wide as Student's, which is twice Poisson's here, and skewed as counts are.
    assert group.actual.high - group.actual.low == pytest.approx(high - low, rel=0.02)
    assert low < group.actual.low < group.actual.value < high < group.actual.high
