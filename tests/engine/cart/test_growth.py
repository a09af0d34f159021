import numpy as np
import oracles
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import slow

from bocage import TreeClassifier, TreeRegressor
from bocage.engine.runtime.threads import ThreadBudget

TASKS = [
    ("gini", 2),
    ("gini", 5),
    ("entropy", 2),
    ("entropy", 5),
    ("squared_error", 0),
    ("absolute_error", 0),
    ("poisson", 0),
]


def unpruned(criterion, **parameters):
    estimator = TreeClassifier if criterion in ("gini", "entropy") else TreeRegressor
    return estimator(criterion=criterion, ccp_alpha=0, **parameters)


def random_table(seed, criterion, n_classes, n_rows=45):
    """Continuous, repetitive and constant columns, then two of levels; with gaps in half of the tables."""
    random = np.random.default_rng(seed)
    X = np.column_stack(
        [
            random.normal(size=n_rows),
            random.integers(0, 4, n_rows),
            np.ones(n_rows),
            random.integers(0, 20, n_rows) * 0.1,
            random.integers(0, 3, n_rows),
            random.integers(0, 5, n_rows),
        ]
    )
    if seed % 2:
        X[random.random(X.shape) < 0.15] = np.nan
    if n_classes:
        return X, random.integers(0, n_classes, n_rows), random
    y = random.poisson(1.0, n_rows) if criterion == "poisson" else random.normal(size=n_rows).round(seed % 3)
    return X, y.astype(float), random


def same_questions(one, other):
    names = ("column", "threshold", "missing_left", "levels", "level_left")
    return all(np.array_equal(getattr(one, name), getattr(other, name), equal_nan=True) for name in names)


def assert_every_node_is_best(model, X, y, w, min_leaf=1, min_weight=0.0, max_depth=np.inf):
    tree, criterion = model.model_.tree, model.criterion
    by_level = [column.kind == "category" for column in model.model_.schema.columns]
    columns = [np.asarray(cells, float) for cells in model.model_.encode(X, ThreadBudget()).columns]
    reaching = oracles.reaching(tree, columns)
    for node, rows in reaching.items():
        here = (criterion, y[rows], w[rows])
        impurity = oracles.impurity(*here)
        assert tree.rows[node] == len(rows)
        assert tree.weight[node] * tree.impurity[node] == pytest.approx(impurity, abs=1e-9)
        options = [
            (gain, position, left)
            for position in range(X.shape[1])
            for left in oracles.candidates(X[rows, position], by_level[position])
            if (gain := oracles.gain(*here, left, min_leaf, min_weight)) is not None
        ]
        if tree.column[node] < 0:
            assert not options or len(set(y[rows])) == 1 or tree.depth[node] == max_depth
            continue
        best = max(gain for gain, _, _ in options)
        _, position, left = next(option for option in options if option[0] >= best - 1e-10 * impurity)
        taken = np.isin(rows, reaching[tree.left[node]])
        assert oracles.gain(*here, taken, min_leaf, min_weight) == pytest.approx(best, abs=1e-9 * impurity)
        assert tree.column[node] == position
        assert by_level[position] or np.array_equal(taken, left)
    leaves = model.apply(X)
    assert all((leaves[rows] == node).all() for node, rows in reaching.items() if tree.column[node] < 0)


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
@pytest.mark.parametrize("seed", range(8))
def test_every_split_is_the_first_best_that_brute_force_finds(criterion, n_classes, seed):
    X, y, random = random_table(seed, criterion, n_classes)
    w = random.uniform(0.1, 3, len(y)) if seed & 2 else np.ones(len(y))
    min_leaf, share = (3, 0.08) if seed & 4 else (1, 0.0)
    model = unpruned(
        criterion, categorical_features=[4, 5], min_samples_leaf=min_leaf, min_weight_fraction_leaf=share
    )
    model.fit(X, y, w if seed & 2 else None)
    assert_every_node_is_best(model, X, y, w, min_leaf, share * w.sum())


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
def test_large_nodes_are_split_as_brute_force_would(criterion, n_classes):
    X, y, random = random_table(1, criterion, n_classes, n_rows=700)
    w = random.uniform(0.1, 3, len(y))
    model = unpruned(criterion, categorical_features=[4, 5], max_depth=2).fit(X, y, w)
    assert_every_node_is_best(model, X, y, w, max_depth=2)


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
@pytest.mark.parametrize("common_weight", [1, 1e-20])
def test_columns_that_are_mostly_one_value_are_split_as_brute_force_would(
    criterion, n_classes, common_weight
):
    X, y, random = random_table(0, criterion, n_classes, n_rows=240)
    rare = random.random(len(y)) < 0.1
    X = np.where(rare[:, None], X[:, [0, 0, 3]] * [1, -1, 1], [0, np.nan, 1])
    w = random.uniform(0.1, 3, len(y)) * np.where(rare, 1, common_weight)
    model = unpruned(criterion, max_depth=2, min_samples_leaf=2).fit(X, y, w)
    assert_every_node_is_best(model, X, y, w, min_leaf=2, max_depth=2)


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
@pytest.mark.parametrize(("weighted", "min_leaf"), [(False, 1), (False, 4), (True, 1), (True, 4)])
def test_more_sparse_columns_than_share_a_byte_each_get_their_due(criterion, n_classes, weighted, min_leaf):
    _, y, random = random_table(0, criterion, n_classes, n_rows=150)
    X = random.integers(0, 4, (len(y), 10)).astype(float)
    X = np.where(random.random(X.shape) < 0.1, X, [0, 1, 3, np.nan, 9] * 2)
    w = random.uniform(0.1, 3, len(y)) if weighted else np.ones(len(y))
    model = unpruned(criterion, categorical_features=[8, 9], max_depth=3, min_samples_leaf=min_leaf)
    assert_every_node_is_best(model.fit(X, y, w if weighted else None), X, y, w, min_leaf, max_depth=3)


@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("gini", 3), ("squared_error", 0)])
def test_columns_that_are_searched_several_at_a_time_each_get_their_due(criterion, n_classes):
    _, y, random = random_table(0, criterion, n_classes, n_rows=60)
    X = random.integers(0, random.integers(1, 6, 21), (len(y), 21)).astype(float)
    X[::7, ::5] = np.nan
    assert_every_node_is_best(unpruned(criterion).fit(X, y), X, y, np.ones(len(y)))


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
def test_leaves_hold_shares_means_or_medians(criterion, n_classes):
    X, y, random = random_table(3, criterion, n_classes, n_rows=200)
    w = random.integers(1, 4, len(y)).astype(float)
    model = unpruned(criterion, max_depth=3).fit(X, y, w)
    leaves, values = model.apply(X), model.predict_proba(X) if n_classes else model.predict(X)
    for leaf in set(leaves):
        rows = leaves == leaf
        if n_classes:
            expected = np.bincount(y[rows], w[rows], n_classes) / w[rows].sum()
        elif criterion == "absolute_error":
            expected = oracles.median(y[rows], w[rows])
        else:
            expected = np.average(y[rows], weights=w[rows])
        assert values[rows][0] == pytest.approx(expected)


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 4},
        {"min_samples_leaf": 0.03},
        {"min_samples_split": 150},
        {"max_leaf_nodes": 12},
        {"min_impurity_decrease": 0.004},
        {"min_weight_fraction_leaf": 0.04},
        {"ccp_alpha": 0.004},
    ],
    ids=lambda limits: next(iter(limits)),
)
def test_the_training_loss_equals_scikit_learns_on_a_table_without_ties(criterion, n_classes, limits):
    random = np.random.default_rng(5)
    X, w = random.normal(size=(1_200, 4)).astype(np.float32), random.uniform(0.5, 2, 1_200)
    y = np.exp((X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=1_200)) / 3)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    limits = {"min_samples_leaf": 8} | limits
    theirs = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(criterion=criterion, **limits)
    ours = unpruned(criterion).set_params(**limits)
    losses = [
        sum(oracles.impurity(criterion, y[leaves == leaf], w[leaves == leaf]) for leaf in set(leaves))
        for leaves in (model.fit(X, y, w).apply(X) for model in (ours, theirs))
    ]
    assert losses[0] == pytest.approx(losses[1], rel=2e-3 if criterion == "absolute_error" else 1e-9)


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
@pytest.mark.parametrize("seed", range(4))
def test_integer_weights_equal_repeated_rows(criterion, n_classes, seed):
    X, y, random = random_table(seed, criterion, n_classes, n_rows=120)
    counts = random.integers(0, 4, len(y))
    weighted = unpruned(criterion, categorical_features=[4, 5]).fit(X, y, counts).model_.tree
    repeated = (
        unpruned(criterion, categorical_features=[4, 5])
        .fit(X.repeat(counts, 0), y.repeat(counts))
        .model_.tree
    )
    assert same_questions(weighted, repeated)
    assert weighted.value == pytest.approx(repeated.value)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize("seed", range(3))
def test_rescaling_or_shifting_changes_no_split(criterion, seed):
    X, y, random = random_table(seed, criterion, 0, n_rows=200)
    y, w = np.round(y * 8), random.uniform(0.5, 2, len(y))

    def grown(y, w):
        return unpruned(criterion, categorical_features=[4, 5]).fit(X, y, w).model_.tree

    changes = [
        (y * 1e-200, w),
        (y * 3e150, w),
        (y, w * 7e-120),
        (y, w * 1e200),
        *[(y + 1e9, w)] * (criterion != "poisson"),
    ]
    assert all(same_questions(grown(y, w), grown(*changed)) for changed in changes)


@pytest.mark.parametrize(
    "limits", [{"ccp_alpha": 0}, slow({"max_leaf_nodes": 40}), {"max_features": 3, "ccp_alpha": 0}, {}]
)
@pytest.mark.parametrize("n_classes", [0, 4])
def test_the_tree_is_the_same_on_any_number_of_threads(limits, n_classes):
    X, y, random = random_table(1, "squared_error", n_classes, n_rows=40_000)
    y = np.abs(y) * (X[:, 0] > 0)
    w = random.uniform(0.5, 2, len(y))
    estimator = TreeClassifier if n_classes else TreeRegressor
    one, *others = (
        estimator(n_jobs=n, categorical_features=[5], **limits).fit(X, y, w).model_.tree for n in (1, 2, 5)
    )
    assert one.n_leaves > 1
    assert all(same_questions(one, other) and np.array_equal(one.value, other.value) for other in others)


@pytest.mark.parametrize(("criterion", "n_classes"), [task for task in TASKS if task[1] <= 2])
@pytest.mark.parametrize("limits", [{}, {"max_leaf_nodes": 20}])
def test_monotonic_constraints_hold_everywhere(criterion, n_classes, limits):
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (600, 3))
    y = np.exp(np.sin(3 * X[:, 0]) + X[:, 0] - X[:, 1] * X[:, 2] / 2 + random.normal(size=600) / 2)
    X[random.random(X.shape) < 0.05] = np.nan
    model = unpruned(criterion, monotonic_cst=[1, -1, 0], **limits).fit(X, y > 1 if n_classes else y)
    predict = (lambda X: model.predict_proba(X)[:, 1]) if n_classes else model.predict
    probes = random.uniform(-2, 2, (3_000, 3))
    assert model.get_n_leaves() > 5
    for step in ([0.3, 0, 0], [0, -0.3, 0]):
        assert (predict(probes + step) >= predict(probes) - 1e-12).all()


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
def test_best_first_growth_is_the_same_node_by_node_and_cut_from_a_whole_tree(
    criterion, n_classes, monkeypatch
):
    X, y, _ = random_table(1, criterion, n_classes, n_rows=400)
    trees = []
    for cells in (0, 10**9):
        monkeypatch.setattr("bocage.engine.cart.grower._PER_LEAF", cells)
        trees.append(unpruned(criterion, max_leaf_nodes=25, categorical_features=[5]).fit(X, y).model_.tree)
    assert trees[0].n_leaves == 25
    assert same_questions(*trees)
    assert trees[0].value == pytest.approx(trees[1].value)


def test_an_unpruned_tree_solves_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert unpruned("gini").fit(X, y).predict(X).tolist() == y


def test_values_never_seen_follow_the_heavier_child():
    table = {"x": [1.0, 2.0, 3.0], "level": ["a", "b", "b"]}
    for name, unseen in (("x", None), ("level", None), ("level", "new")):
        for weights, answer in (([1, 1, 1], 1), ([5, 1, 1], 0)):
            model = unpruned("gini").fit({name: table[name]}, [0, 1, 1], weights)
            assert model.predict({name: [unseen]}) == [answer]
    assert unpruned("gini").fit([[1], [2]], [0, 1]).predict([[np.nan]]) == [0]
