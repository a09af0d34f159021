"""A greedy tree that may ask about formulas, which each fold proposes from its own rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bocage.data.formulas import Formula
from bocage.engine.cart.grower import root_merits
from bocage.engine.nodes import Tree
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.folds import Fold, side_by_side
from bocage.learn.pairs.proposal import DEEPEST, LabelledRows, propose_formulas
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.subtrees import with_settings
from bocage.learn.tree.validation import FoldTree, fold_tree

_MOST_ROWS = 20_000
#: The columns that a tree of this size asks about are the most useful.
_SCOUTING_LEAVES = 24
_CLIPPED_SHARE = 0.025


def grow_with_pairs(
    plain: TreeGrower, folds: list[Fold], threads: ThreadBudget
) -> tuple[TreeGrower, Tree, list[FoldTree]]:
    """A grower with every fold's formulas, then as `grow_with_folds`. A tree sees only its own."""
    trains = [None, *(fold.train for fold in folds)]
    proposals = threads.map(lambda rows: _propose(plain, rows), trains)
    formulas = list(dict.fromkeys(formula for own in proposals for formula in own))
    grower = plain.with_formulas(formulas)

    def grow(index: int, share: ThreadBudget) -> Tree:
        return _offered(grower, proposals[index]).grow(share, trains[index])

    tree, *others = side_by_side(grow, range(len(trains)), grower.data, threads)
    held_out = [fold_tree(one, grower, fold.test, threads) for one, fold in zip(others, folds, strict=True)]
    return grower, tree, held_out


def _offered(grower: TreeGrower, formulas: Sequence[Formula]) -> TreeGrower:
    columns = enumerate(grower.schema.columns)
    hidden = [at for at, column in columns if column.formula and column.formula not in formulas]
    return grower.without(hidden) if hidden else grower


def _propose(grower: TreeGrower, train: NDArray | None) -> list[Formula]:
    settings, seed = grower.settings, grower.settings.random_state
    arrays, _ = grower.training_arrays(train)
    limits, rows = grower.limits(arrays), np.sort(arrays.rows)
    min_share = max(limits.min_leaf / len(rows), settings.min_weight_fraction_leaf)
    if len(rows) > _MOST_ROWS:
        rows = np.sort(np.random.default_rng(seed).choice(rows, _MOST_ROWS, replace=False))
    scout = with_settings(grower, max_depth=None, max_leaf_nodes=_SCOUTING_LEAVES, min_samples_leaf=1)
    tree, sample = scout.grow(ThreadBudget(), rows), scout.training_arrays(rows)[0]
    at_root = np.maximum(root_merits(sample, scout.limits(sample)), 0)
    gains = np.bincount(tree.column[tree.splits], tree.merit[tree.splits], len(at_root))
    y = grower.target[rows]
    if grower.n_classes:
        labels = (y[:, None] == np.unique(y)).astype(np.float64)
    else:
        bounds = (None, None) if grower.task.adds_up else np.quantile(y, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
        labels = np.clip(y, *bounds)[:, None]
    labelled = LabelledRows(
        grower.schema,
        grower.data.matrix.take(rows),
        labels,
        arrays.weight[rows] if arrays.weighted else np.ones(len(rows)),
        1e-3 * at_root / (at_root.max() or 1.0) + gains,
        grower.direction == 0,
    )
    depth = min(settings.max_depth or DEEPEST, (settings.max_leaf_nodes or DEEPEST + 1) - 1)
    return propose_formulas(labelled, grower.schema.names, depth, min_share, seed)
