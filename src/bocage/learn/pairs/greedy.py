"""A greedy tree that may ask about formulas."""

import numpy as np
from numpy.typing import NDArray

from bocage.data.formulas import Formula
from bocage.data.schema import Schema
from bocage.engine.cart.grower import root_merits
from bocage.engine.nodes import Tree
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.pairs.proposal import (
    FOR_A_FOLD,
    FOR_THE_MODEL,
    LabelledRows,
    ProposalSize,
    propose_formulas,
)
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.subtrees import with_settings

_MOST_ROWS = 20_000
#: The columns that a tree of this size asks about are the most useful.
_SCOUTING_LEAVES = 24
_CLIPPED_SHARE = 0.025


def grow_with_formulas(plain: TreeGrower, threads: ThreadBudget, rows: NDArray | None) -> tuple[Tree, Schema]:
    grower = plain.with_formulas(formulas_of_rows(plain, rows, FOR_THE_MODEL if rows is None else FOR_A_FOLD))
    return grower.grow(threads, rows), grower.schema


def formulas_of_rows(grower: TreeGrower, train: NDArray | None, size: ProposalSize) -> list[Formula]:
    """Those that the real outcomes of these rows, or of all, bear out."""
    arrays, _ = grower.training_arrays(train)
    rows, random = np.sort(arrays.rows), np.random.default_rng(grower.settings.random_state)
    if len(rows) > _MOST_ROWS:
        rows = np.sort(random.choice(rows, _MOST_ROWS, replace=False))
    scout = with_settings(grower, max_depth=None, max_leaf_nodes=_SCOUTING_LEAVES, min_samples_leaf=1)
    tree, sample = scout.grow(ThreadBudget(), rows), scout.training_arrays(rows)[0]
    at_root = np.maximum(root_merits(sample, scout.limits(sample)), 0)
    gains = np.bincount(tree.column[tree.splits], tree.merit[tree.splits], len(at_root))
    y = grower.target[rows]
    if not grower.task.adds_up:
        y = np.clip(y, *np.quantile(y, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]))
    labels = grower.task.outcome_columns(y)
    labels = labels[:, labels.any(axis=0) | (labels.shape[1] == 1)]  # Without the classes that are absent.
    labelled = LabelledRows(
        grower.schema,
        grower.data.matrix.take(rows),
        labels,
        arrays.weight[rows] if arrays.weighted else np.ones(len(rows)),
        1e-3 * at_root / (at_root.max() or 1.0) + gains,
        grower.direction == 0,
    )
    return propose_formulas(labelled, grower, len(arrays.rows), size)
