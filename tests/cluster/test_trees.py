import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from clusters import COLUMNS, assert_learns_as_one_machine, assert_same_model, partitioned, table
from drifting import fading
from sklearn.base import clone
from sklearn.model_selection import KFold
from support import FEATURES

import bocage
from bocage import BocageError, TreeClassifier, TreeRegressor
from bocage.cluster.runtime import workers
from bocage.cluster.tree import levelwise
from bocage.learn.copies import SAMPLED_ROWS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("client")]


@pytest.mark.parametrize("count", [1, 7, 64])
def test_any_partitioning_gives_the_tree_of_one_machine(count):
    # Sorted, so that most partitions lack classes and levels.
    frame = table().sort_values(["tier", "town"])
    found = assert_learns_as_one_machine(TreeClassifier(max_depth=4, ccp_alpha="cv"), frame, "tier", count)
    assert found.get_n_leaves() > 3
    assert found.model_.record["cluster"] == {"binned_columns": [], "leaf_bound": None}


@pytest.mark.parametrize(
    ("model", "target", "roles"),
    [
        (TreeRegressor(ccp_alpha="cv"), "amount", {}),
        (TreeRegressor(max_depth=6, min_samples_leaf=7), "amount", {"sample_weight": "weight"}),
        (
            TreeRegressor(search="greedy", max_leaf_nodes=17, min_weight_fraction_leaf=0.02),
            "claims",
            {"sample_weight": "weight"},
        ),
        (TreeRegressor(max_depth=4, ccp_alpha="cv"), "claims", {"exposure": "years"}),
        (TreeRegressor(max_depth=4, ccp_alpha="cv", monotonic_cst={"age": 1, "size": -1}), "amount", {}),
        (TreeRegressor(max_depth=5, max_features=2, min_impurity_decrease=0.004), "amount", {}),
        (TreeRegressor(max_depth=3, ccp_alpha="cv"), "amount", {"groups": "family"}),
        (TreeRegressor(max_depth=3, ccp_alpha="cv"), "amount", {"time": "week"}),
        (TreeClassifier(max_depth=3, ccp_alpha="cv"), "bought", {"time": "week", "groups": "family"}),
        (TreeClassifier(max_depth=3, ccp_alpha="cv", class_weight="balanced"), "tier", {"groups": "family"}),
        (TreeClassifier(max_depth=7, categorical_features=["age"]), "tier", {"sample_weight": "weight"}),
        (TreeClassifier(max_depth=5, criterion="entropy", min_samples_leaf=0.01), "tier", {}),
        (TreeClassifier(max_depth=4, criterion="entropy", monotonic_cst={"age": 1}), "bought", {}),
        (TreeClassifier(ccp_alpha=0.002, class_weight={True: 3}), "bought", {}),
    ],
)
def test_every_setting_and_role_means_what_it_does_on_one_machine(model, target, roles):
    assert_learns_as_one_machine(model, table(), target, 4, **roles)


def test_copies_of_a_row_share_a_fold_across_partitions():
    found = assert_learns_as_one_machine(
        TreeRegressor(max_depth=3, ccp_alpha="cv"), pd.concat([table(300)] * 2), "amount"
    )
    assert found.model_.sizes.folds["kind"] == "copies"


@pytest.mark.parametrize("roles", [["groups"], ["time"], ["groups", "time"]])
def test_copies_in_other_groups_or_at_other_times_get_the_folds_of_one_machine(roles):
    frame = (
        pd.concat([table(200)] * 2)
        .sample(frac=1, random_state=0)
        .assign(groups=np.arange(400) // 4, time=range(400))
    )
    model = TreeRegressor(max_depth=2, ccp_alpha="cv")
    assert_learns_as_one_machine(model, frame, "amount", **{role: role for role in roles})


def test_drift_is_told_and_pruned_for_as_on_one_machine():
    found = assert_learns_as_one_machine(
        TreeClassifier(ccp_alpha="cv"), fading(), "y", columns=["a"], time="t"
    )
    assert found.get_n_leaves() == 2
    assert found.model_.record["drift"]["ranks"]


@pytest.mark.parametrize("copies", [1, 2])
def test_a_table_too_long_to_list_gets_the_same_folds(copies):
    random, n_rows = np.random.default_rng(0), SAMPLED_ROWS + 3_000
    frame = pd.DataFrame(random.integers(0, 3_000, (n_rows, 3)), columns=list("abc")).drop_duplicates()
    frame["y"] = (frame["a"] + random.integers(0, 3_000, len(frame))) // 2_000
    model = TreeClassifier(max_depth=3, ccp_alpha="cv")
    found = assert_learns_as_one_machine(model, pd.concat([frame] * copies), "y", columns=list("abc"))
    assert found.model_.sizes.folds["kind"] == ("copies" if copies > 1 else "shuffled")


def test_a_target_far_from_zero_keeps_its_splits():
    assert_learns_as_one_machine(TreeRegressor(max_depth=4), table().eval("claims = claims + 1e12"), "claims")


def test_a_level_too_large_for_one_task_is_examined_in_several(monkeypatch):
    monkeypatch.setattr(workers, "_MOST_TASK_BYTES", 25_000)
    assert_learns_as_one_machine(TreeRegressor(max_depth=4), table(), "amount")


def test_a_tree_without_limits_stops_at_the_stated_bound_and_says_so(monkeypatch):
    monkeypatch.setattr(levelwise, "MOST_LEAVES", 20)
    frame = table()[[*COLUMNS, "amount"]]
    found = TreeRegressor(ccp_alpha=0.0).fit(partitioned(frame, 4), "amount")
    expected = TreeRegressor(search="greedy", max_leaf_nodes=20).fit(frame, "amount")
    assert found.model_.record["cluster"]["leaf_bound"] == 20
    np.testing.assert_array_equal(found.apply(frame), expected.apply(frame))


def test_a_column_of_many_values_gets_the_same_bins_however_it_is_cut(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"many": np.sort(random.lognormal(size=30_000)), "few": np.arange(30_000) % 8_192})
    frame["y"] = (frame["many"] > 1.5) + (frame["few"] > 4_000) + random.normal(size=len(frame))
    one, other = (TreeRegressor(max_depth=2).fit(partitioned(frame, count), "y") for count in (1, 7))
    assert_same_model(one, other)
    assert (
        one.score(frame, frame["y"])
        > TreeRegressor(max_depth=2).fit(frame, "y").score(frame, frame["y"]) - 0.002
    )
    # The thresholds send every training row where growth counted it.
    tree = one.model_.tree
    np.testing.assert_array_equal(np.bincount(one.apply(frame)), tree.rows * (tree.column < 0))
    one.save(tmp_path / "m.bocage")
    assert bocage.load(tmp_path / "m.bocage").model_.record["cluster"]["binned_columns"] == ["many"]


def test_series_beside_the_table_serve_as_target_and_weight():
    frame, model = table(), TreeRegressor(max_depth=3)
    parts = dd.from_pandas(frame, npartitions=3)
    found = clone(model).fit(parts[FEATURES], parts["amount"], parts["weight"])
    assert_same_model(found, model.fit(frame[FEATURES], frame["amount"], frame["weight"]))


@pytest.mark.parametrize("y", [[0, 1], [0, 1, 0]])
def test_tiny_tables_give_the_same_trees(y):
    frame = pd.DataFrame({"x": np.arange(len(y)), "gap": np.nan, "y": y})
    kinds = TreeClassifier, TreeRegressor
    for model in (kind(ccp_alpha=size) for kind in kinds for size in ("auto", "cv")):
        assert_same_model(clone(model).fit(dd.from_pandas(frame, npartitions=2), "y"), model.fit(frame, "y"))


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        (TreeRegressor(criterion="absolute_error"), {}, "cannot be learnt on a cluster"),
        (TreeRegressor(search="optimal", max_depth=2), {}, "optimal search needs the rows on one machine"),
        (TreeRegressor(cv=KFold(3)), {}, "cv must be a number of folds"),
        (TreeRegressor(), {"y": np.zeros(900)}, "y must be a Dask Series"),
        (TreeRegressor(), {"y": "size"}, r"missing \(NaN\).*partition \d"),
        (TreeRegressor(), {"y": "amont"}, "amount"),
        (TreeRegressor(), {"sample_weight": 0}, "no rows, or none with a weight"),
    ],
)
def test_what_a_cluster_cannot_do_is_refused_with_a_reason(model, change, message):
    with pytest.raises(BocageError, match=message):
        model.fit(partitioned(table(), 4), **{"y": "amount", **change})


def test_a_single_row_gives_a_leaf_that_is_sure():
    frame = dd.from_pandas(pd.DataFrame({"x": [1], "y": ["a"]}), npartitions=1)
    assert TreeClassifier().fit(frame, "y").predict_proba([[2]]).tolist() == [[1.0]]


def test_partitions_that_disagree_on_a_column_are_refused():
    parts = [pd.DataFrame({"x": x, "y": [0.0, 1.0]}) for x in ([1.0, 2.0], pd.to_datetime(["2020", "2021"]))]
    frame = dd.from_map(lambda index: parts[index], [0, 1], meta=parts[0], enforce_metadata=False)
    with pytest.raises(BocageError, match="'x' holds datetime values in one partition and number values"):
        TreeRegressor().fit(frame, "y")


@pytest.mark.parametrize(
    ("estimator", "target", "roles"),
    [
        (TreeClassifier(max_depth=3, class_weight={0: 1, 1: 5}), "event", {"groups": "g"}),
        (TreeRegressor(max_depth=3), "count", {"exposure": "w"}),
    ],
)
def test_observations_are_those_of_one_machine(estimator, target, roles):
    random = np.random.default_rng(0)
    x, count = random.integers(12, size=900), random.poisson(1.0, 900)
    count += x > 6
    table = pd.DataFrame({"x": x, "count": count, "event": (count > 1).astype(int)})
    table = table.assign(g=random.integers(50, size=900), w=random.uniform(0.5, 2, 900))
    table = table[["x", target, *roles.values()]]
    model = clone(estimator).fit(table, target, **roles)
    here = model.model_.observed
    there = clone(estimator).fit(dd.from_pandas(table, npartitions=3), target, **roles).model_.observed
    for own, expected in zip(there, here, strict=True):
        assert own == pytest.approx(expected)
    tables = table[:600], dd.from_pandas(table[:600], npartitions=3)
    local, remote = (bocage.rules(model, rows).to_frame()["supplied_low"].to_numpy() for rows in tables)
    assert remote == pytest.approx(local)
    local, remote = (bocage.evaluate(model, rows).scores["overall"].low for rows in tables)
    assert remote == pytest.approx(local)
