"""What was observed in a tree's training rows, as against `Tree.value`, which is what the tree estimates.

Smoothing, a constraint, class weights and resampling all move the estimates, and none moves the
observations. A bare `Tree` has estimates only.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Column, Kind, Schema
from bocage.engine.nodes import Tree
from bocage.model.record import is_refined
from bocage.task.moments import Moments
from bocage.task.task import Task

#: What a tree can show: observations that are also its estimates, the two apart, or estimates only.
Provenance = Literal["observed", "both", "estimated"]


class NodeReading(NamedTuple):
    """All that is shown of one node."""

    #: What the tree predicts: class probabilities, or one number.
    estimate: tuple[float, ...]
    #: The same as the training rows showed it. None if that is not known.
    observed: tuple[float, ...] | None
    rows: int
    #: NaN if it is not known.
    weight: float


@dataclass(frozen=True, eq=False)
class ObservedTree(Tree):
    """A tree with its observations, which follow it through pruning and any change of schema."""

    #: Per column, at most how many values the search could choose among; 0 for any number.
    n_values: tuple[int, ...] = field(default=())
    #: None where the nodes' own figures are the observations.
    moments: Moments | None = None

    @classmethod
    def of(cls, tree: Tree, schema: Schema, moments: Moments | None = None) -> Self:
        n_values = tuple(map(_count_values, schema.columns))
        arrays: dict[str, Any] = tree.arrays()
        return cls(**arrays, n_values=n_values, moments=moments)

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (*self.arrays().values(), self.n_values, self.moments)

    def collapsed(self, keeps_split: NDArray[np.bool_]) -> tuple[Self, NDArray[np.intp]]:
        tree, kept = super().collapsed(keeps_split)
        return replace(tree, n_values=self.n_values, moments=self.moments and self.moments.take(kept)), kept

    def observations(self, task: Task) -> Moments:
        if self.moments is not None:
            return self.moments
        error = task.node_errors(self)
        n_units = np.where(task.nodes_hold_errors & (self.rows > 0), self.rows, np.nan)
        return Moments(self.rows, self.weight, self.value, error, n_units)


def _count_values(column: Column) -> int:
    if column.kind.has_levels:
        return len(column.levels) if column.all_levels else 0
    if column.kind == Kind.BOOLEAN:
        return 2
    if column.whole and column.span is not None and column.span[1] - column.span[0] < 2**31:
        return int(column.span[1] - column.span[0]) + 1
    return 0


def has_constraints(settings: Mapping[str, Any]) -> bool:
    signs = settings.get("monotonic_cst")
    return bool(np.any(list(signs.values()) if isinstance(signs, Mapping) else signs))


def moves_estimates(settings: Mapping[str, Any]) -> bool:
    """Whether a tree with these settings may answer other than what its rows show."""
    is_weighted = settings.get("class_weight") is not None or settings.get("bootstrap", False)
    return is_refined(settings) or is_weighted or has_constraints(settings)


def has_equal_rows(nodes: Tree | Moments) -> bool:
    return np.allclose(nodes.weight, nodes.rows, rtol=1e-9, atol=0)


def from_nodes(tree: Tree, schema: Schema, settings: Mapping[str, Any], roles: Mapping[str, Any]) -> Tree:
    """As much as the nodes tell of a tree whose rows are gone: one of format 1, or of another library."""
    is_weighted = "sample_weight" in roles or "exposure" in roles
    # Weights that no role accounts for may be a resample's, or a class's.
    if moves_estimates(settings) or not (is_weighted or has_equal_rows(tree)):
        return tree
    if not is_weighted and "groups" not in roles:
        return ObservedTree.of(tree, schema)
    error, n_units = np.full(tree.value.shape, np.nan), np.full(tree.n_nodes, np.nan)
    return ObservedTree.of(tree, schema, Moments(tree.rows, tree.weight, tree.value, error, n_units))
