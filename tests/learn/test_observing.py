import pickle

import numpy as np
import pandas as pd
import pytest

import bocage
from bocage.learn import observing
from bocage.model.plain import from_plain, to_plain


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 600))
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "w": random.uniform(0.2, 3, 600),
            "g": random.integers(40, size=600),
            "event": (np.sin(2 * x) + z / 2 + random.normal(size=600) > 0.7).astype(int),
            "count": random.poisson(np.exp(np.sin(2 * x))),
        }
    )


FITS = {
    "plain": ("event", {}, {}),
    "class weights": ("event", {"class_weight": {0: 1, 1: 5}}, {}),
    "monotone": ("event", {"monotonic_cst": {"x": 1}}, {}),
    "optimal": ("event", {"search": "optimal", "max_depth": 2, "class_weight": "balanced"}, {}),
    "weights": ("event", {}, {"sample_weight": "w"}),
    "groups": ("event", {}, {"groups": "g", "sample_weight": "w"}),
    "mean": ("count", {}, {}),
    "poisson": ("count", {"criterion": "poisson"}, {}),
    "exposure": ("count", {}, {"exposure": "w"}),
    "median": ("count", {"criterion": "absolute_error"}, {}),
}


def fit(table, name, **more):
    target, settings, roles = FITS[name]
    kind = bocage.TreeClassifier if target == "event" else bocage.TreeRegressor
    model = kind(**{"max_leaf_nodes": 8, "ccp_alpha": 0.0, "search": "greedy"} | settings | more)
    return model.fit(table[["x", "z", *roles.values()]], table[target], **roles)


def check_against_rows(model, table, name):
    (target, _, roles), tree, observed = FITS[name], model.model_.tree, model.model_.observed
    reached = np.arange(tree.n_nodes)[:, None] == model.apply(table)
    for node in tree.splits[::-1]:
        reached[node] = reached[list(tree.children(node))].any(axis=0)
    for node, rows in enumerate(table[mask] for mask in reached):
        weight = rows.w if "w" in roles.values() else pd.Series(1.0, rows.index)
        y = rows[target] / rows.w if "exposure" in roles else rows[target]
        assert (observed.rows[node], observed.weight[node]) == pytest.approx((len(rows), weight.sum()))
        mean = np.average(y, weights=weight)
        assert observed.value[node, -1] == pytest.approx(y.median() if name == "median" else mean)
        pulls = (weight * (y - mean)).groupby(rows.g if "groups" in roles else rows.index).sum()
        error, expected = observed.error[node, -1], np.linalg.norm(pulls) / weight.sum()
        if name in ("weights", "exposure"):
            # Raised, if at all, toward the error under weights that are unrelated to the outcomes.
            unrelated = np.sqrt(np.average((y - mean) ** 2, weights=weight) * weight @ weight) / weight.sum()
            assert expected - 1e-7 <= error <= max(expected, unrelated) + 1e-7
        elif name != "median":
            assert error == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("name", FITS)
def test_observations_are_those_of_the_rows_at_every_size_and_after_saving(table, name, tmp_path):
    model = fit(table, name)
    small = model.prune(3)
    small.save(tmp_path / "tree.bocage")
    regrown = pickle.loads(pickle.dumps(small)).prune(8)
    copied = type(model).from_model(pickle.loads(pickle.dumps(small.model_)))
    for one in (model, small, bocage.load(tmp_path / "tree.bocage"), regrown, copied):
        check_against_rows(one, table, name)


def test_observations_follow_edits(table):
    model = fit(table, "class weights")
    edited = model.set_question(0, table, column="z", threshold=0.3)
    for one in (edited, edited.collapse(1), model.regrow(2, table, max_depth=1)):
        check_against_rows(one, table, "class weights")


@pytest.mark.parametrize("name", ["plain", "mean"])
def test_a_plain_fit_makes_no_pass(table, name, monkeypatch):
    monkeypatch.delattr(observing, "observe")
    check_against_rows(fit(table, name, max_leaf_nodes=None, max_depth=5), table, name)


@pytest.mark.parametrize("name", FITS)
def test_version_1_gives_observations_only_where_nothing_moved_its_values(table, name):
    model = fit(table, name).prune(4).model_
    plain = to_plain(model) | {"version": 1}
    del plain["observed"]
    plain["sizes"].pop("observed", None)
    observed = from_plain(plain).observed
    if name in ("class weights", "monotone", "optimal"):
        assert observed is None
    else:
        assert observed.value == pytest.approx(model.observed.value)
        assert np.isfinite(observed.n_units).all() == (name in ("plain", "mean"))
