"""Growing a tree and those of its folds, each with formulas that come from its own rows alone."""

from collections.abc import Callable

from numpy.typing import NDArray

from bocage.data.schema import Schema
from bocage.engine.nodes import Tree
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.folds import Fold, side_by_side
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.validation import FoldTree, fold_tree
from bocage.model.levels import renumbered

#: Grows a tree on some rows, or on all for None, and gives the schema that numbers its columns.
GrowWithFormulas = Callable[[ThreadBudget, NDArray | None], tuple[Tree, Schema]]


def grow_with_pairs(
    grow: GrowWithFormulas, plain: TreeGrower, folds: list[Fold], threads: ThreadBudget
) -> tuple[TreeGrower, Tree, list[FoldTree]]:
    """A grower with every formula that is asked about; then, in its columns, as `grow_with_folds`."""
    trains = [None, *(fold.train for fold in folds)]
    grown = side_by_side(lambda rows, share: grow(share, rows), trains, plain.data, threads)
    asked = (schema.columns[at].formula for tree, schema in grown for at in tree.column[tree.splits])
    grower = plain.with_formulas(list(dict.fromkeys(filter(None, asked))))
    tree, *others = (renumbered(one, schema, grower.schema) for one, schema in grown)
    held_out = [fold_tree(one, grower, fold.test, threads) for one, fold in zip(others, folds, strict=True)]
    return grower, tree, held_out
