"""Other trees of the same size, each set against the report's own tree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.apps.report import budgets
from bocage.apps.web.size_slider import RareLevels
from bocage.model.conditions import Condition, branches
from bocage.model.model import Model
from bocage.study.base.refits import fair_models, why_no_refit, without_refit
from bocage.study.base.result import Style
from bocage.study.base.rows import Rows
from bocage.study.stability.alternatives import alternatives_rows
from bocage.study.stability.disagreement import find_disagreement


@dataclass(frozen=True)
class OtherTree:
    """A tree that starts elsewhere than the report's, or does without some of its columns."""

    model: Model
    #: The two sides of its first question, and whether they name a level of few rows.
    first: tuple[Condition, Condition]
    is_private: bool
    #: The columns that it was not allowed.
    without: tuple[str, ...]
    #: Its skill less that of the report's tree, on the same rows.
    gain: float
    #: The share of the rows that the two answer differently.
    disagreement: float


@dataclass(frozen=True)
class OtherTrees:
    """The best of the trees that were tried, and what they say of the columns of the report's tree."""

    trees: Sequence[OtherTree]
    #: Skills that differ by no more than this are about as good.
    tolerance: float
    #: How many rows the trees learnt from, if only a sample.
    sampled: int | None
    #: For a number, how far apart two answers must be to differ.
    gap: float | None
    needed: Sequence[str]
    interchangeable: Sequence[tuple[str, ...]]

    @property
    def n_as_good(self) -> int:
        return sum(tree.gain >= -self.tolerance for tree in self.trees)


def find_other_trees(rows: Rows, style: Style) -> OtherTrees | None:
    """None where the tree has no fair score to set them against, or constraints that they would break."""
    model = rows.model
    if not model.used_columns or why_no_refit(model) or model.settings.get("monotonic_cst") is not None:
        return None
    taken = budgets.FOR_MANY_TREES.sample(rows.data)
    sample = without_refit(rows, taken)
    found = alternatives_rows(sample, style)
    is_first = found.starts_with_model and taken is None
    own = found.trees[0].skill if is_first else _own_skill(rows, taken)
    others = [pair for pair in zip(found.models, found.trees, strict=True) if _differs(pair[0], model)]
    dispute, shares = find_disagreement([model, *(other for other, _ in others)], sample.data)
    rare, trees = RareLevels(sample.data), []
    for (other, scored), share in zip(others, shares[1:], strict=True):
        first = branches(other.tree, other.schema, 0)
        is_private = any(map(rare.named_by, first))
        trees.append(OtherTree(other, first, is_private, scored.without, scored.skill - own, share))
    used = {model.schema.names[at] for at in model.used_inputs}
    return OtherTrees(
        trees=sorted(trees, key=lambda tree: -tree.gain),
        tolerance=found.tolerance,
        sampled=None if taken is None else len(taken),
        gap=dispute.gap,
        needed=[name for name in found.needed if name in used],
        interchangeable=[group for group in found.interchangeable if not used.isdisjoint(group)],
    )


def _differs(other: Model, model: Model) -> bool:
    if other.tree.n_leaves == 1:
        return False
    return other.tree.column[0] != model.tree.column[0] or not set(model.used_inputs) <= set(
        other.used_inputs
    )


def _own_skill(rows: Rows, taken: NDArray | None) -> float:
    """As the other trees are scored: on the rows `taken`, against each fold's root, with class weights."""
    task, factors, losses = rows.model.task, rows.model.class_weights, np.zeros(2)
    for model, held_out in fair_models(rows).folds:
        part = rows.data.take(held_out if taken is None else held_out[np.isin(held_out, taken, kind="table")])
        weights = part.weights if factors is None else part.weights * factors[part.y.astype(np.intp)]
        both = model.values(part.matrix, part.threads), model.tree.value[:1]
        losses += [weights @ task.losses(estimates, part.y) for estimates in both]
    return float(1 - losses[0] / losses[1]) if losses[1] else 0.0
