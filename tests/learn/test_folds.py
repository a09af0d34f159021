import numpy as np
import pytest

from bocage import BocageError, TreeClassifier, TreeRegressor
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.folds import hold_out_rows, make_folds

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 2))


def dataset(y, X=X, classify=False, **roles):
    return learn_dataset(X[: len(y)], y, classify=classify, threads=ThreadBudget(), **roles)


def all_splits(data):
    return [*make_folds(data, 5, 0).folds, hold_out_rows(data, 0.25, 0)]


def test_every_row_is_judged_once_by_a_tree_that_did_not_see_it():
    folds = make_folds(dataset(X[:, 0]), 5, 0).folds
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(200))
    assert all(sorted([*fold.train, *fold.test]) == list(range(200)) for fold in folds)


def test_a_group_stays_on_one_side():
    groups = RANDOM.integers(0, 30, 200)
    for train, test in all_splits(dataset(X[:, 0] > 0, classify=True, groups=groups)):
        assert not set(groups[train]) & set(groups[test])


def test_with_a_time_every_judged_row_is_later_than_every_learnt_one():
    time = RANDOM.integers(0, 40, 200)
    splits = all_splits(dataset(X[:, 0], time=time))
    assert len(splits) == 6
    assert all(time[train].max() < time[test].min() for train, test in splits)


def test_groups_stop_a_tree_from_memorising_them():
    groups = np.arange(600) // 6
    features, y = (
        RANDOM.normal(size=(100, 3))[groups],
        RANDOM.normal(size=100)[groups] + RANDOM.normal(size=600) / 9,
    )
    assert TreeRegressor(ccp_alpha="cv").fit(features, y).get_n_leaves() > 30
    for search in ("greedy", "refined"):
        assert TreeRegressor(search=search).fit(features, y, groups=groups).get_n_leaves() <= 3


def test_a_held_out_share_is_stratified():
    y = np.arange(200) < 20
    test = hold_out_rows(dataset(y, classify=True), 0.25, 0).test
    assert (len(test), y[test].sum()) == (50, 5)


@pytest.mark.parametrize(
    ("y", "count"), [([0] * 50 + [1] * 3, 3), ([0] * 50 + [1] * 50 + [2], 5), ([0] * 9 + [1], 2)]
)
def test_folds_shrink_for_a_rare_second_class(y, count):
    assert len(make_folds(dataset(y, classify=True), 5, 0).folds) == count
    assert TreeClassifier().fit(X[: len(y)], y).predict_proba(X).shape == (200, max(y) + 1)


@pytest.mark.parametrize(
    ("roles", "message"), [({"groups": [1] * 200}, "same group"), ({"time": [1] * 200}, "share one time")]
)
def test_rows_that_cannot_be_held_out_get_an_error(roles, message):
    with pytest.raises(BocageError, match=message):
        TreeRegressor().fit(X, X[:, 0], **roles)
