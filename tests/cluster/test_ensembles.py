import numpy as np
import pandas as pd
import pytest
from clusters import COLUMNS, assert_learns_as_one_machine, partitioned, table

from bocage import (
    BocageError,
    BocageWarning,
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeRegressor,
)
from bocage.cluster.tree import forests

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("client")]

#: A table that fits on no worker has nothing chosen out of bag.
GIVEN = {"min_samples_leaf": 1, "max_features": 1}


@pytest.fixture
def too_large(monkeypatch):
    monkeypatch.setattr(forests, "_MEMORY_SHARE", 0)


@pytest.mark.parametrize(
    ("model", "target", "roles"),
    [
        (ForestClassifier(5, oob_score=True), "tier", {"groups": "family"}),
        (ForestRegressor(3, criterion="squared_error", keep_targets=True), "claims", {"exposure": "years"}),
    ],
)
def test_a_forest_on_a_table_that_fits_is_the_forest_of_one_machine(model, target, roles):
    assert "cluster" not in assert_learns_as_one_machine(model, table(), target, **roles).model_.record


@pytest.mark.usefixtures("too_large")
@pytest.mark.parametrize(
    ("model", "target", "roles"),
    [
        (
            ForestClassifier(3, max_depth=6, **GIVEN, oob_score=True),
            "tier",
            {"groups": "family"},
        ),
        (
            ForestRegressor(
                3, max_depth=4, **GIVEN | {"max_features": None}, max_samples=500, oob_score=True
            ),
            "amount",
            {"sample_weight": "weight"},
        ),
    ],
)
def test_a_forest_grown_level_by_level_is_that_forest_too(model, target, roles):
    found = assert_learns_as_one_machine(model, table(), target, **roles)
    expected = model.fit(table()[[*COLUMNS, target, *roles.values()]], target, **roles)
    assert "cluster" in found.model_.record
    assert found.oob_score_ == pytest.approx(expected.oob_score_)


@pytest.mark.usefixtures("too_large")
def test_a_forest_refuses_to_keep_the_targets_of_a_table_that_fits_nowhere():
    with pytest.raises(BocageError, match="keep_targets"):
        ForestRegressor(keep_targets=True).fit(partitioned(table(), 2), "amount")


FIXED = {"max_iter": 3, "early_stopping": False, "min_samples_leaf": 5}


@pytest.mark.parametrize(
    ("model", "target", "roles"),
    [
        (BoostingRegressor(**FIXED, max_leaf_nodes=12, max_features=0.5, subsample=0.7), "amount", {}),
        (BoostingRegressor(**FIXED, max_depth=3, monotonic_cst={"age": 1}), "claims", {"exposure": "years"}),
        (BoostingRegressor("tweedie", **FIXED, interaction_cst="pairwise"), "claims", {"exposure": "years"}),
        (BoostingClassifier(), "bought", {"groups": "family"}),
        (BoostingClassifier(**FIXED, max_leaf_nodes=6, class_weight="balanced"), "tier", {}),
        (
            BoostingClassifier(max_iter=2, max_depth=2),
            "bought",
            {"groups": "family", "sample_weight": "weight"},
        ),
    ],
)
def test_boosting_gives_the_model_of_one_machine(model, target, roles):
    assert_learns_as_one_machine(model, table(), target, **roles)


def test_boosting_stops_where_one_machine_does():
    model = BoostingRegressor(learning_rate=1.0, max_depth=2, early_stopping=True, n_iter_no_change=1)
    found = assert_learns_as_one_machine(model, table(), "amount", time="week")
    expected = model.fit(table()[[*COLUMNS, "amount", "week"]], "amount", time="week")
    assert 1 < found.n_iter_ < 20
    np.testing.assert_allclose(found.validation_score_, expected.validation_score_)
    assert found.model_.record["held_out"] == pytest.approx(expected.model_.record["held_out"])


def test_boosting_bins_a_long_column_about_as_well_as_one_machine():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.lognormal(size=70_000)})
    frame["y"] = np.sin(3 * frame["x"]) + random.normal(scale=0.1, size=len(frame))
    model = BoostingRegressor(max_iter=2, learning_rate=1.0, max_depth=4, early_stopping=True)
    expected = model.fit(frame, "y").score(frame, frame["y"])
    assert model.fit(partitioned(frame, 4), "y").score(frame, frame["y"]) > expected - 0.02
    assert model.model_.record["held_out"]["n_rows"] == pytest.approx(7_000, abs=30)


@pytest.mark.parametrize(
    "model", [BoostingRegressor("absolute_error"), ForestRegressor(criterion="absolute_error")]
)
def test_absolute_error_is_refused(model):
    with pytest.raises(BocageError, match="cannot be learnt on a cluster"):
        model.fit(partitioned(table(), 2), "amount")


@pytest.mark.parametrize(
    "model", [TreeRegressor(max_depth=3), ForestRegressor(2), BoostingRegressor(max_iter=3)], ids=repr
)
def test_text_that_names_the_rows_is_left_out_as_on_one_machine(model):
    size = np.random.default_rng(0).integers(50, size=300)
    frame = pd.DataFrame({"name": [f"row {row}" for row in range(300)], "size": size, "y": size % 7})
    with pytest.warns(BocageWarning, match="Left out 'name'"):
        model.fit(partitioned(frame, 3), "y")
    assert model.feature_importances_.tolist() == [0, 1]
    assert model.model_.schema.columns[0].levels == ()
