import pickle

import numpy as np
import pytest

from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import LEAF, Tree, left_children
from bocage.engine.predict import deep, shallow
from bocage.engine.predict.packing import PackedTrees
from bocage.engine.runtime.threads import ThreadBudget

#: Columns 0 and 1 hold numbers; the others hold this many levels.
N_LEVELS = {2: 5, 3: 62, 4: 300}


def random_tree(random, n_splits, width, columns=5):
    asks = []
    while len(asks) < 2 * sum(asks) + 1:
        last_chance = len(asks) == 2 * sum(asks)
        asks.append(sum(asks) < n_splits and (last_chance or random.random() < 0.7))
    asks, size = np.array(asks), len(asks)
    column = np.where(asks, random.integers(0, columns, size), LEAF).astype(np.int32)
    threshold = np.where(random.random(size) < 0.05, np.inf, random.normal(size=size).round(3))
    lists = [np.flatnonzero(random.random(N_LEVELS.get(at, 0)) < 0.5) for at in column]
    levels = np.concatenate(lists).astype(np.int32)
    pure = np.eye(width)[random.integers(0, width, size)]
    return Tree(
        column=column,
        left=left_children(asks),
        threshold=np.where(column > 1, np.nan, threshold),
        missing_left=random.random(size) < 0.5,
        saw_missing=asks,
        unseen_left=random.random(size) < 0.5,
        lists_all=asks,
        level_start=np.cumsum([0, *map(len, lists)]),
        levels=levels,
        level_left=random.random(len(levels)) < 0.5,
        value=np.where(random.random((size, 1)) < 0.5, pure, random.normal(size=(size, width))),
        rows=np.ones(size, np.int64),
        weight=np.ones(size),
        impurity=np.zeros(size),
        merit=np.zeros(size),
    )


def random_rows(random, count):
    numbers = [random.normal(size=count).round(3) for _ in range(2)]
    numbers[0][:2] = [np.inf, -np.inf][:count]
    cells = np.array([*numbers, *(random.integers(-1, size + 20, count) for size in N_LEVELS.values())])
    return np.where(random.random(cells.shape) < 0.1, np.nan, cells)


def leaf_by_hand(tree, row):
    node = 0
    while tree.column[node] != LEAF:
        cell, listed = row[tree.column[node]], slice(*tree.level_start[node : node + 2])
        if np.isnan(cell):
            left = tree.missing_left[node]
        elif np.isnan(tree.threshold[node]):
            found = tree.level_left[listed][tree.levels[listed] == cell]
            left = found[0] if len(found) else tree.unseen_left[node]
        else:
            left = cell <= tree.threshold[node]
        node = tree.left[node] + (not left)
    return node


def sums_by_hand(trees, first_score, cells, n_scores):
    totals = np.zeros((cells.shape[1], n_scores))
    for tree, first in zip(trees, first_score, strict=True):
        leaves = [leaf_by_hand(tree, row) for row in cells.T]
        totals[:, first : first + tree.value.shape[1]] += tree.value[leaves]
    return totals


@pytest.mark.parametrize("width", [1, 2, 4])
@pytest.mark.parametrize(("largest", "kind"), [(127, shallow.ShallowTrees), (400, deep.DeepTrees)])
def test_sums_equal_a_walk_by_hand_to_the_last_bit(width, largest, kind):
    random = np.random.default_rng(width)
    trees = [random_tree(random, size, width) for size in (0, 1, largest, 30, 0, 9)]
    first_score, cells = [0, 1, 0, 2, 1, 0], random_rows(random, 300)
    packed = PackedTrees(trees, first_score)
    assert isinstance(packed.packed, kind)
    assert kind is shallow.ShallowTrees or packed.packed.tops
    found = packed.sum_leaves(Matrix(cells), width + 2, ThreadBudget())
    assert np.array_equal(found, sums_by_hand(trees, first_score, cells, width + 2))


def test_a_column_may_have_more_thresholds_than_a_byte_can_number():
    random = np.random.default_rng(0)
    trees, cells = [random_tree(random, 100, 1, columns=1) for _ in range(9)], random_rows(random, 200)
    packed = PackedTrees(trees, [0] * 9)
    assert len(packed.packed.edges) > 600
    assert np.array_equal(
        packed.sum_leaves(Matrix(cells), 1, ThreadBudget()), sums_by_hand(trees, [0] * 9, cells, 1)
    )


def test_trees_that_fit_neither_packing_are_walked_one_by_one(monkeypatch):
    monkeypatch.setattr(deep, "LINK_BITS", 6)
    monkeypatch.setattr(shallow, "_MOST_TABLE_BYTES", 10)
    random = np.random.default_rng(0)
    trees, cells = [random_tree(random, 40, 2) for _ in range(3)], random_rows(random, 50)
    packed = PackedTrees(trees, [0] * 3)
    assert packed.packed is None
    assert np.array_equal(
        packed.sum_leaves(Matrix(cells), 2, ThreadBudget()), sums_by_hand(trees, [0] * 3, cells, 2)
    )


@pytest.mark.parametrize("size", [20, 200])
def test_a_row_gets_the_same_sum_alone_in_a_batch_and_on_any_threads(size, monkeypatch):
    monkeypatch.setattr(deep, "_MOST_TILE_BYTES", 30_000)
    random = np.random.default_rng(size)
    packed = PackedTrees([random_tree(random, size, 1) for _ in range(12)], [0] * 12)
    cells = random_rows(random, 7_001)
    whole = packed.sum_leaves(Matrix(cells), 1, ThreadBudget())
    assert np.array_equal(
        whole, pickle.loads(pickle.dumps(packed)).sum_leaves(Matrix(cells), 1, ThreadBudget(3))
    )
    assert np.array_equal(whole[-1:], packed.sum_leaves(Matrix(cells[:, -1:]), 1, ThreadBudget(3)))
    assert packed.sum_leaves(Matrix(cells[:, :0]), 1, ThreadBudget()).shape == (0, 1)


def test_trees_of_one_leaf_read_no_column():
    random = np.random.default_rng(0)
    trees = [random_tree(random, 0, 1) for _ in range(2)]
    found = PackedTrees(trees, [0, 0]).sum_leaves(Matrix(np.zeros((1, 3))), 1, ThreadBudget())
    assert (found == trees[0].value + trees[1].value).all()


def test_a_matrix_without_a_column_that_is_asked_about_is_refused():
    packed = PackedTrees([random_tree(np.random.default_rng(0), 50, 1)], [0])
    with pytest.raises(ValueError, match="not there"):
        packed.sum_leaves(Matrix(np.zeros((2, 3))), 1, ThreadBudget())
