from itertools import pairwise

import numpy as np
import oracles
import pytest
from sklearn.model_selection import GroupKFold, KFold
from sklearn.tree import DecisionTreeRegressor

from bocage import BocageError, TreeClassifier, TreeRegressor


def noisy_steps(seed, n_rows=300):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3)).astype(np.float32)
    return X, 2.0 * (X[:, 0] > 0) + (X[:, 1] > 0.5) + random.normal(size=n_rows), random


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "gini", "entropy"])
def test_each_size_is_the_best_subtree_over_its_range_of_alpha(criterion, seed):
    X, y, random = noisy_steps(seed, 120)
    estimator, y = (TreeRegressor, y) if "error" in criterion else (TreeClassifier, np.digitize(y, [0.5, 2]))
    model = estimator(criterion=criterion, ccp_alpha=0).fit(X, y, random.integers(1, 3, len(y)))
    tree, alphas = model.model_.tree, np.append(model.pruning_.alpha[::-1], 10)
    for size, (low, high) in enumerate(pairwise(alphas)):
        for alpha in (low + (high - low) * 0.01, low + (high - low) * 0.99) if high > 1e-12 else ():
            cost, leaves = oracles.best_leaves(tree, alpha)
            pruned = model.prune(ccp_alpha=alpha).model_.tree
            assert pruned.n_leaves == len(leaves) == model.pruning_.n_leaves[::-1][size]
            assert oracles.best_leaves(pruned, alpha)[0] == pytest.approx(cost)


def test_the_path_equals_scikit_learns():
    X, y, _ = noisy_steps(0)
    ours, theirs = (
        tree(min_samples_leaf=5).cost_complexity_pruning_path(X, y)
        for tree in (TreeRegressor, DecisionTreeRegressor)
    )
    assert ours.ccp_alphas == pytest.approx(theirs.ccp_alphas)
    assert ours.impurities == pytest.approx(theirs.impurities)


@pytest.mark.parametrize("classify", [False, True])
def test_the_table_and_each_rule_equal_a_loop_over_alphas_and_folds(classify):
    X, y, random = noisy_steps(1, 150)
    estimator, y = (TreeClassifier, np.digitize(y, [0.5, 2])) if classify else (TreeRegressor, y)
    w, splits = random.uniform(0.5, 2, len(y)), list(KFold(3, shuffle=True, random_state=0).split(X))
    table = estimator(ccp_alpha="cv", cv=splits).fit(X, y, w).pruning_
    shares = table.alpha / estimator(max_depth=1).fit(X, y, w).model_.tree.impurity[0]
    losses = np.empty((len(table), len(y)))
    for train, test in splits:
        grown = estimator(ccp_alpha=0).fit(X[train], y[train], w[train])
        for size, share in enumerate(np.append(1e9, np.sqrt(shares[:-1] * shares[1:]))):
            model = grown.prune(ccp_alpha=share * grown.model_.tree.impurity[0])
            errors = (
                model.predict_proba(X[test]) - np.eye(3)[y[test]]
                if classify
                else (model.predict(X[test]) - y[test])[:, None]
            )
            losses[size, test] = (errors**2).sum(axis=1)

    def mean_and_error(amounts):
        mean = amounts @ w / w.sum()
        return mean, np.sqrt((amounts - mean[:, None]) ** 2 @ w**2) / w.sum()

    mean, error = mean_and_error(losses)
    assert table.cv_score == pytest.approx(1 - mean / mean[0])
    assert table.cv_error == pytest.approx(
        mean_and_error(losses - np.outer(mean / mean[0], losses[0]))[1] / mean[0], abs=1e-7
    )
    best = mean.argmin()
    margins = {"best": 0, "1se": error[best], "paired": mean_and_error(losses - losses[best])[1]}
    for rule, margin in margins.items():
        expected = table.n_leaves[np.argmax(mean <= mean[best] + margin)]
        assert estimator(ccp_alpha="cv", cv=splits, prune_rule=rule).fit(X, y, w).get_n_leaves() == expected


@pytest.mark.parametrize("constraints", [None, [1, 0, -1]])
def test_training_scores_are_those_of_the_pruned_trees(constraints):
    X, y, _ = noisy_steps(2)
    model = TreeRegressor(min_samples_leaf=10, monotonic_cst=constraints).fit(X, y)
    table = model.pruning_
    assert table.train_score == pytest.approx([model.prune(n_leaves=n).score(X, y) for n in table.n_leaves])


def test_prune_gives_a_copy_that_a_refit_reproduces():
    X, y, _ = noisy_steps(3)
    model = TreeRegressor(ccp_alpha="cv").fit(X, y)
    before, larger = model.get_n_leaves(), model.prune(n_leaves=30)
    assert before == model.get_n_leaves() == 4
    assert larger.get_n_leaves() == max(n for n in model.pruning_.n_leaves if n <= 30)
    for fitted in (model, larger):
        assert np.array_equal(
            TreeRegressor(ccp_alpha=fitted.ccp_alpha_).fit(X, y).predict(X), fitted.predict(X)
        )
    with pytest.raises(BocageError, match="either n_leaves"):
        model.prune()


def test_the_price_of_a_refined_tree_gives_it_again_at_any_size():
    X, y, _ = noisy_steps(3)
    model = TreeRegressor().fit(X, y)
    for fitted in (model, model.prune(n_leaves=3), model.prune(n_leaves=30)):
        again = TreeRegressor(search="refined", ccp_alpha=fitted.ccp_alpha_).fit(X, y)
        assert np.array_equal(again.predict(X), fitted.predict(X))


def test_a_size_given_by_the_user_is_not_pruned_unless_asked():
    X, y, _ = noisy_steps(3)
    assert TreeRegressor(max_leaf_nodes=25).fit(X, y).get_n_leaves() == 25
    assert TreeRegressor(max_depth=5).fit(X, y).get_depth() == 5
    assert TreeRegressor(max_depth=5, ccp_alpha="cv").fit(X, y).get_n_leaves() == 4


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize("levels", [None, 6])
def test_pure_noise_gives_one_leaf_or_close_even_with_every_row_doubled(estimator, copies, levels):
    sizes = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        X = random.normal(size=(400, 6)) if levels is None else random.integers(0, levels, (400, 6))
        y = random.normal(size=400)
        y = y > 0 if estimator is TreeClassifier else y
        sizes.append(
            estimator(ccp_alpha="cv").fit(np.tile(X, (copies, 1)), np.tile(y, copies)).get_n_leaves()
        )
    assert np.median(sizes) == 1
    assert max(sizes) <= 4


def test_a_splitter_gets_the_groups():
    X, y, _ = noisy_steps(0)
    model = TreeRegressor(cv=GroupKFold(4)).fit(X, y, groups=np.arange(len(y)) // 10)
    assert model.model_.sizes.folds == {"count": 4, "kind": "custom"}
