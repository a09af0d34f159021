import itertools
from functools import cache

import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table, shared, slow

import bocage
from bocage import BocageError, TreeClassifier, TreeRegressor
from bocage.data.dataset import learn_dataset
from bocage.engine.optimal import search, shallow
from bocage.engine.runtime.threads import ThreadBudget, watching
from bocage.learn.fitting import fit_model


def every_question(table):
    """As masks of the rows that go left."""
    for column in table:
        missing = column.is_null().to_numpy()
        values = column.drop_nulls().unique().sort().to_list()
        sizes = range(len(values) + 1)
        if column.dtype == pl.String:
            sets = [part for size in sizes for part in itertools.combinations(values, size)]
        else:
            sets = [values[:size] for size in sizes]
        for part in sets:
            left = column.is_in(list(part)).fill_null(False).to_numpy()
            yield from (left, left | missing)


def loss_of_leaf(y, weight, objective):
    if objective == "squared_error":
        return weight @ (y - np.average(y, weights=weight)) ** 2
    totals = np.bincount(y, weight)
    return totals.sum() - (totals @ totals / totals.sum() if objective == "brier" else totals.max())


def brute_force(table, y, weight, objective, depth, leaves, min_leaf):
    questions = {sum(1 << int(row) for row in np.flatnonzero(left)) for left in every_question(table)}

    @cache
    def least(rows, depth, leaves):
        if leaves == 1:
            kept = [row for row in range(len(y)) if rows >> row & 1]
            return loss_of_leaf(y[kept], weight[kept], objective)
        half = 2 ** (depth - 1)
        losses = [
            least(left, depth - 1, share) + least(rows ^ left, depth - 1, leaves - share)
            for left in {rows & question for question in questions}
            if min_leaf <= left.bit_count() <= rows.bit_count() - min_leaf
            for share in range(max(leaves - half, 1), min(leaves - 1, half) + 1)
        ]
        return min([least(rows, 0, 1), *losses])

    return least(2 ** len(y) - 1, depth, min(leaves or 2**depth, 2**depth)) / weight.sum()


def loss_of(model, table, y, weight, objective):
    leaves = model.apply(table)
    parts = [leaves == leaf for leaf in np.unique(leaves)]
    return sum(loss_of_leaf(y[part], weight[part], objective) for part in parts) / weight.sum()


def random_table(random, n_rows):
    def column(kind):
        values = [
            random.normal(size=n_rows),
            random.integers(0, 5, n_rows),
            random.choice(list("abcde")[: random.integers(2, 6)], n_rows),
        ][kind]
        gaps = np.flatnonzero(random.random(n_rows) < random.choice([0, 0.2]))
        return pl.Series(values).scatter(gaps, None)

    return pl.DataFrame({f"x{index}": column(kind) for index, kind in enumerate(random.integers(0, 3, 3))})


def optimal(objective="misclassification", **settings):
    if objective == "squared_error":
        return TreeRegressor(search="optimal", **settings)
    return TreeClassifier(search="optimal", objective=objective, **settings)


@pytest.mark.parametrize("seed", [*range(8), *map(slow, range(8, 25))])
@pytest.mark.parametrize("objective", ["misclassification", "brier", "squared_error"])
def test_the_optimum_is_that_of_brute_force(objective, seed):
    random = np.random.default_rng([seed, len(objective)])
    depth = int(random.choice([1, 2, 2, 3, 3, 3, 4]))
    n_rows = {1: 40, 2: 60, 3: 24, 4: 14}[depth]
    table = random_table(random, n_rows)
    y = (
        random.normal(size=n_rows)
        if objective == "squared_error"
        else random.integers(0, 2 + seed % 4, n_rows)
    )
    weight = random.uniform(0.1, 3, n_rows) if random.random() < 0.4 else np.ones(n_rows)
    leaves = int(random.integers(2, 2**depth + 1)) if random.random() < 0.4 else None
    min_leaf = int(random.choice([1, 1, 2, n_rows // 5]))

    model = optimal(objective, max_depth=depth, max_leaf_nodes=leaves, min_samples_leaf=min_leaf)
    model.fit(table, y, weight)

    expected = brute_force(table, y, weight, objective, depth, leaves, min_leaf)
    assert model.proven_optimal_
    assert loss_of(model, table, y, weight, objective) == pytest.approx(expected)
    assert model.search_["loss"] == pytest.approx(expected)
    assert model.get_depth() <= depth
    assert model.get_n_leaves() <= (leaves or 2**depth)
    assert np.unique(model.apply(table), return_counts=True)[1].min() >= min_leaf


@pytest.mark.slow
@pytest.mark.parametrize("objective", ["misclassification", "squared_error"])
def test_a_least_size_of_leaf_hides_no_better_tree(objective):
    """More rows can then lose less, which breaks the plain bounds."""
    for seed in range(30):
        random = np.random.default_rng(seed)
        table, min_leaf = pl.DataFrame(random.normal(size=(30, 2))), int(random.integers(2, 7))
        y, weight, depth = random.integers(0, 4, 30), np.ones(30), 2 + (seed % 5 == 0)
        model = optimal(objective, max_depth=depth, min_samples_leaf=min_leaf).fit(table, y)
        expected = brute_force(table, y, weight, objective, depth, None, min_leaf)
        assert model.search_["loss"] == pytest.approx(expected), seed


def test_a_crowded_queue_of_spans_changes_no_optimum(monkeypatch):
    def cramped(*arguments):
        buffers = shallow.new_search_buffers(*arguments)
        return buffers._replace(spans=buffers.spans[: len(buffers.spans) // 2])

    random = np.random.default_rng(0)
    X, y = random.normal(size=(3_000, 6)), random.integers(0, 3, 3_000)
    expected = optimal(max_depth=2).fit(X, y).score(X, y)
    monkeypatch.setattr(search, "new_search_buffers", cramped)
    assert optimal(max_depth=2).fit(X, y).score(X, y) == expected


@pytest.mark.parametrize("name", ["bank", "wilt"])
def test_the_optimum_is_that_of_contree(name):
    from pycontree import ConTree

    table = pl.read_parquet(shared(f"optimal/{name}.parquet"))
    X, y = table.drop("label").to_numpy(), table["label"].to_numpy()
    expected = (ConTree(max_depth=3).fit(X, y).predict(X) == y).mean()
    assert optimal(max_depth=3).fit(X, y).score(X, y) == expected


def hidden_xor(n_rows):
    """A greedy tree falls for the third column, which agrees with the target a little."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 3))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    X[:, 2] += y
    return X, y


@pytest.mark.parametrize("n_rows", [500, 2**15 - 1, 70_000])
def test_a_pair_of_questions_that_greedy_growth_misses_is_found(n_rows):
    X, y = hidden_xor(n_rows)
    model = optimal(max_depth=2).fit(X, y)
    assert model.score(X, y) == 1
    assert model.search_["greedy_loss"] == pytest.approx(
        1 - TreeClassifier(max_depth=2).fit(X, y).score(X, y)
    )
    assert model.search_["greedy_loss"] > 0.2


@pytest.mark.parametrize(("depth", "n_rows"), [(3, 1_500), (4, 60)])
def test_a_finished_search_gives_one_tree_on_any_number_of_threads(depth, n_rows):
    table = mixed_table(n_rows)
    one, three = (optimal(max_depth=depth, n_jobs=n).fit(table[FEATURES], table["tier"]) for n in (1, 3))
    assert one.proven_optimal_ and three.proven_optimal_
    assert str(bocage.describe(one)) == str(bocage.describe(three))


def test_shifting_and_scaling_the_target_changes_no_question():
    table = mixed_table(200)
    y = (table["amount"].to_numpy() * 64).round()
    trees = [
        optimal("squared_error", max_depth=2).fit(table[FEATURES], target).model_.tree
        for target in (y, y + 1e9, y * 1e-30)
    ]
    for tree in trees[1:]:
        np.testing.assert_array_equal(tree.threshold, trees[0].threshold)


@pytest.mark.parametrize("time_limit", [1e-6, 0.2])
def test_a_search_that_runs_out_of_time_is_no_worse_than_greedy(time_limit):
    table = mixed_table(3_000)
    X, y = table[FEATURES], table["tier"]
    model = optimal(max_depth=6, time_limit=time_limit).fit(X, y)
    assert not model.proven_optimal_
    assert model.search_["ended_by"] == "time_limit"
    assert model.score(X, y) >= TreeClassifier(max_depth=6).fit(X, y).score(X, y)


def test_ctrl_c_keeps_the_best_tree_so_far():
    def interrupt(_):
        raise KeyboardInterrupt

    table = mixed_table(3_000)
    with watching(lambda stage, _: interrupt if stage == "searching" else lambda _: None):
        model = optimal(max_depth=6).fit(table[FEATURES], table["tier"])
    assert model.search_["ended_by"] == "interrupt"
    assert model.search_["loss"] <= model.search_["greedy_loss"]


def test_a_category_with_many_levels_is_named_as_not_exhausted():
    random = np.random.default_rng(0)
    codes, other = random.integers(0, 30, 2_000), random.normal(size=2_000)
    table, y = pl.DataFrame({"code": codes.astype(str), "other": other}), (codes % 3 == 0) & (other > 0)
    model = optimal(max_depth=2).fit(table, y)
    assert model.search_["sampled_categories"] == ["code"]
    assert model.score(table, y) == 1


def test_a_cross_validated_score_is_that_of_optimal_trees():
    X, y = hidden_xor(300)
    y ^= np.random.default_rng(1).random(300) < 0.1
    folds = [(np.arange(150), np.arange(150, 300)), (np.arange(150, 300), np.arange(150))]
    data = learn_dataset(X, y, classify=True, threads=ThreadBudget())
    model = fit_model("tree", data, {"search": "optimal", "max_depth": 2, "cv": folds}, validate=True)
    scores = [optimal(max_depth=2).fit(X[train], y[train]).score(X[test], y[test]) for train, test in folds]
    assert bocage.describe(model).scores[1].accuracy == pytest.approx(np.mean(scores))

    hurried = fit_model(
        "tree", data, {"search": "optimal", "max_depth": 2, "time_limit": 1e-6}, validate=True
    )
    assert [score.source for score in bocage.describe(hurried).scores] == ["training"]


def test_the_proof_is_saved_but_does_not_survive_a_change_to_the_tree(tmp_path):
    model = optimal(max_depth=2).fit(*hidden_xor(200))
    model.save(tmp_path / "model")
    assert bocage.load(tmp_path / "model").search_ == model.search_
    assert not model.prune(n_leaves=1).proven_optimal_
    assert not model.collapse(1).proven_optimal_


@pytest.mark.parametrize(
    ("X", "y"), [([[1.0]], [1]), ([[1.0], [1.0]], [0, 1]), ([[np.nan], [np.nan]], [0, 1])]
)
def test_a_table_with_nothing_to_ask_gives_one_leaf(X, y):
    model = optimal(max_depth=3).fit(np.array(X), y)
    assert (model.get_n_leaves(), model.proven_optimal_) == (1, True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_depth": None}, "max_depth must be 1 to 12"),
        ({"time_limit": 0}, "time_limit must be"),
        ({"criterion": "absolute_error"}, "minimises squared error"),
        ({"ccp_alpha": "cv"}, "not from 'cv'"),
        ({"monotonic_cst": [1, 0, 0]}, "does not take monotonic_cst"),
    ],
)
def test_settings_that_the_search_cannot_honour_are_refused(settings, message):
    with pytest.raises(BocageError, match=message):
        optimal("squared_error", **{"max_depth": 2} | settings).fit(*hidden_xor(20))
