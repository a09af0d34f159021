import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from clusters import COLUMNS, partitioned, table

import bocage
from bocage import (
    BocageError,
    BoostingClassifier,
    BoostingRegressor,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)
from bocage.data import condensing

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("client")]


def assert_close(found, expected, path=""):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), path
        for key in expected:
            assert_close(found[key], expected[key], f"{path}/{key}")
    elif isinstance(expected, list):
        for at, pair in enumerate(zip(found, expected, strict=True)):
            assert_close(*pair, f"{path}/{at}")
    else:
        assert found == (pytest.approx(expected, abs=1e-9) if isinstance(expected, float) else expected), path


def fitted(model, target, **roles):
    return model.fit(table()[:500][[*COLUMNS, target, *roles.values()]], target, **roles)


def test_predictions_are_lazy_and_keep_the_index():
    frame, model = table().set_axis(range(1_000, 1_900)), fitted(BoostingClassifier(max_iter=3), "tier")
    parts = partitioned(frame, 5)
    answers, chances = model.predict(parts), model.predict_proba(parts)
    assert isinstance(answers, dd.Series)
    assert answers.compute().to_dict() == dict(zip(frame.index, model.predict(frame), strict=True))
    assert list(chances.columns) == list(model.classes_)
    np.testing.assert_array_equal(chances.compute(), model.predict_proba(frame))
    np.testing.assert_array_equal(model.decision_function(parts).compute(), model.decision_function(frame))
    with pytest.raises(BocageError, match="'age'"):
        model.predict(parts.drop(columns="age"))


@pytest.mark.parametrize(("model", "target"), [(TreeClassifier(), "tier"), (TreeRegressor(), "amount")])
def test_score_is_that_of_the_whole_table(model, target):
    frame, model = table(), fitted(model, target)
    parts = dd.from_pandas(frame, npartitions=5)
    expected = model.score(frame, frame[target], frame["weight"])
    assert model.score(parts, parts[target], parts["weight"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "target", "roles", "by"),
    [
        (TreeClassifier(max_depth=3), "bought", {"sample_weight": "weight"}, "town"),
        (TreeClassifier(max_depth=4), "tier", {}, "age"),
        (TreeRegressor(max_depth=3), "claims", {"exposure": "years"}, "day"),
        (TreeRegressor(max_depth=3, criterion="absolute_error"), "claims", {}, None),
    ],
)
def test_evaluate_and_rules_give_the_figures_of_one_machine(model, target, roles, by, tmp_path):
    fitted(model, target, **roles).save(tmp_path / "m.bocage")
    model, frame = bocage.load(tmp_path / "m.bocage"), table()[500:].sort_values([target, "town"])
    parts = partitioned(frame, 5)
    assert_close(
        bocage.evaluate(model, parts, by=by).to_dict(), bocage.evaluate(model, frame, by=by).to_dict()
    )
    assert_close(bocage.rules(model, parts).to_dict(), bocage.rules(model, frame).to_dict())


def test_the_training_table_is_scored_by_refitted_folds():
    frame, model = table()[:500], fitted(TreeClassifier(max_depth=2, cv=2), "tier")
    found = bocage.evaluate(model, partitioned(frame, 4))
    assert found.basis.source == "cross-validated"
    assert_close(found.to_dict(), bocage.evaluate(model, frame).to_dict())


def test_a_class_that_the_model_never_saw_may_fill_a_partition():
    frame, model = table()[500:], fitted(TreeClassifier(max_depth=2), "tier")
    frame.loc[frame.index[0], "tier"] = "new"
    assert_close(
        bocage.evaluate(model, partitioned(frame, 4)).to_dict(), bocage.evaluate(model, frame).to_dict()
    )


def test_scores_stay_close_when_rows_must_be_condensed(monkeypatch):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=60_000)})
    frame["y"] = 1e6 + frame["x"] + random.normal(size=len(frame))
    model = ForestRegressor(5, max_depth=8, min_samples_leaf=1, max_features=1.0).fit(frame[:5_000], "y")
    # Only the client's bound falls, so it is the last merge that condenses.
    monkeypatch.setattr(condensing, "MOST_CELLS", 200_000)
    found, expected = bocage.evaluate(model, partitioned(frame, 4)), bocage.evaluate(model, frame)
    assert found.basis == expected.basis
    assert found.scores["rmse"] != expected.scores["rmse"]
    for name in ("skill", "rmse", "mae"):
        assert vars(found.scores[name]) == pytest.approx(vars(expected.scores[name]), abs=1e-3)


def test_other_studies_do_not_pull_the_table_in():
    with pytest.raises(BocageError, match="sample in memory"):
        bocage.importance(fitted(TreeRegressor(max_depth=2), "amount"), partitioned(table(), 2), "amount")


def test_a_tree_with_formulas_predicts_and_is_evaluated_but_is_not_fitted():
    frame = table()[COLUMNS].assign(x=np.random.default_rng(0).uniform(20, 80, len(table())))
    frame = frame.assign(older=frame["age"] > frame["x"] + 5)
    model, parts = TreeClassifier(max_depth=2, pairs=True).fit(frame[:500], "older"), partitioned(frame, 4)
    assert model.model_.asks_formulas
    np.testing.assert_array_equal(model.predict(parts).compute(), model.predict(frame))
    assert model.score(parts, "older") == pytest.approx(model.score(frame, frame["older"]))
    assert_close(bocage.rules(model, parts).to_dict(), bocage.rules(model, frame).to_dict())
    found, expected = (bocage.evaluate(model, rows).scores["skill"].value for rows in (parts, frame))
    assert found == pytest.approx(expected)
    with pytest.raises(BocageError, match="one machine"):
        TreeClassifier(pairs=True).fit(parts, "older")


@pytest.mark.parametrize(
    ("model", "target", "roles", "by"),
    [
        (TreeRegressor(max_depth=3), "claims", {"exposure": "years"}, "day"),
        (TreeClassifier(max_depth=3), "tier", {"sample_weight": "weight", "groups": "week"}, "town"),
    ],
)
def test_monitoring_gives_the_figures_of_one_machine(model, target, roles, by):
    model, frame = fitted(model, target, **roles), table()[500:].sort_values([target, "town"])
    frame = frame.assign(age=frame["age"] + 30, **{target: frame[target].where(frame["size"] < 1)})
    expected = bocage.monitor(model, frame, by=by)
    assert expected.alerts
    assert_close(bocage.monitor(model, partitioned(frame, 5), by=by).to_dict(), expected.to_dict())


@pytest.mark.parametrize(
    "model", [ForestRegressor(3), BoostingRegressor(max_iter=5, early_stopping=False)], ids=repr
)
def test_an_ensemble_gets_the_bands_of_one_machine(model):
    frame = table()[[*COLUMNS, "amount"]]
    found = model.fit(partitioned(frame, 4), "amount").model_.bands
    assert_close(found, model.fit(frame, "amount").model_.bands)


def test_a_decision_is_chosen_applied_and_scored_on_partitions_as_in_memory():
    frame = table()[[*COLUMNS, "tier"]]
    parts, label = partitioned(frame, 3), frame["tier"].iloc[0]
    model = TreeClassifier(max_depth=3, cv=2).fit(frame, "tier")
    here, there = (model.with_decision(rows, label=label, recall=0.7) for rows in (frame, parts))
    assert there.predict(parts).compute().tolist() == here.predict(frame).tolist()
    policy = there.model_.record["policy"]
    assert policy["own"] == pytest.approx(here.model_.record["policy"]["own"], abs=0.01)
    assert_close(bocage.evaluate(there, parts).policy, policy)
