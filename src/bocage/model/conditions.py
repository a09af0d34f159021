"""What a row must satisfy to take a branch. Text, pictures and exports all render this, never node arrays."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Column, Schema
from bocage.engine.nodes import LEAF, Tree


@dataclass(frozen=True)
class Condition:
    """On one column: an interval `low < x <= high` or a set of levels, and whether missing values pass."""

    column: Column
    position: int
    low: float | None = None
    high: float | None = None
    #: The indices of the levels that pass or, if `negated`, of the only ones that do not. Unseen levels
    #: therefore pass exactly when `negated`. None for an interval.
    levels: frozenset[int] | None = None
    negated: bool = False
    #: The training levels that pass, where known. For reading only: it may be shorter than `levels`.
    seen: frozenset[int] | None = None
    #: False when no value passes, as in "is missing".
    present: bool = True
    missing: bool = False
    #: Training rows with a missing value came this way, so the fact is worth printing.
    saw_missing: bool = False

    def __and__(self, deeper: "Condition") -> "Condition":
        """Merge with a condition on the same column further down the path."""
        merged = Condition(
            deeper.column,
            deeper.position,
            _tighter(max, self.low, deeper.low),
            _tighter(min, self.high, deeper.high),
            deeper.levels,
            deeper.negated,
            deeper.seen,
            self.present and deeper.present,
            self.missing and deeper.missing,
            deeper.saw_missing,
        )
        if self.levels is None or deeper.levels is None:
            return merged
        if self.negated:
            levels = self.levels | deeper.levels if deeper.negated else deeper.levels - self.levels
        else:
            levels = self.levels - deeper.levels if deeper.negated else self.levels & deeper.levels
        seen = self.seen - deeper.levels if deeper.seen is None and self.seen is not None else deeper.seen
        return replace(merged, levels=levels, negated=self.negated and deeper.negated, seen=seen)

    @property
    def passes_no_value(self) -> bool:
        """Of the training rows, only those with a missing value could pass."""
        no_level = self.seen == frozenset() or (self.levels == frozenset() and not self.negated)
        return no_level or not self.present

    def passes(self, cells: NDArray) -> NDArray[np.bool_]:
        """Apply the condition to an encoded column."""
        cells = np.asarray(cells, np.float64)
        inside = np.full(cells.shape, self.present)
        if self.levels is not None:
            inside &= np.isin(cells, list(self.levels)) != self.negated
        if self.low is not None:
            inside &= cells > self.low
        if self.high is not None:
            inside &= cells <= self.high
        return np.where(np.isnan(cells), self.missing, inside)


def _tighter(pick: Callable[[float, float], float], one: float | None, other: float | None) -> float | None:
    if one is None or other is None:
        return other if one is None else one
    return pick(one, other)


def branches(tree: Tree, schema: Schema, node: int) -> tuple[Condition, Condition]:
    """The conditions that lead from a split to its left and right children."""
    position, threshold = int(tree.column[node]), float(tree.threshold[node])
    missing_left, saw_missing = bool(tree.missing_left[node]), bool(tree.saw_missing[node])

    def side(left: bool) -> Condition:
        missing = missing_left == left
        condition = partial(
            Condition,
            schema.columns[position],
            position,
            missing=missing,
            saw_missing=saw_missing and missing,
        )
        if threshold == math.inf:
            return condition(present=left)
        if not math.isnan(threshold):
            return condition(high=threshold) if left else condition(low=threshold)
        entries = slice(tree.level_start[node], tree.level_start[node + 1])
        levels, sides = tree.levels[entries], tree.level_left[entries]
        own, others = frozenset(levels[sides == left].tolist()), frozenset(levels[sides != left].tolist())
        if tree.unseen_left[node] == left:
            return condition(levels=others, negated=True, seen=own if tree.lists_all[node] else None)
        return condition(levels=own, seen=own)

    return side(True), side(False)


#: The conditions on the way to a node, one per column, in the order in which columns are first asked about.
Rule = tuple[Condition, ...]


def narrowed(rule: Rule, condition: Condition) -> Rule:
    for at, known in enumerate(rule):
        if known.position == condition.position:
            return (*rule[:at], known & condition, *rule[at + 1 :])
    return (*rule, condition)


@dataclass(frozen=True)
class Step:
    """A node, and the way to it."""

    node: int
    depth: int
    #: The last condition on the way, as its split asks it. None for the root.
    condition: Condition | None
    rule: Rule
    is_leaf: bool


def root_step(tree: Tree) -> Step:
    return Step(0, 0, None, (), tree.n_nodes == 1)


def steps_below(tree: Tree, schema: Schema, above: Step) -> list[Step]:
    """The steps to a split's left and right children."""
    return [
        Step(child, above.depth + 1, branch, narrowed(above.rule, branch), bool(tree.column[child] == LEAF))
        for child, branch in enumerate(branches(tree, schema, above.node), int(tree.left[above.node]))
    ]


def walk_tree(tree: Tree, schema: Schema, opened: NDArray[np.bool_] | None = None) -> Iterator[Step]:
    """Visit nodes in pre-order, left first, going below only the `opened` splits if those are given."""
    waiting = [root_step(tree)]
    while waiting:
        step = waiting.pop()
        if opened is not None and not opened[step.node]:
            step = replace(step, is_leaf=True)
        yield step
        if not step.is_leaf:
            waiting += reversed(steps_below(tree, schema, step))


def path_to(tree: Tree, schema: Schema, node: int) -> list[Step]:
    """The steps from the root down to a node."""
    nodes = [node]
    while nodes[-1]:
        nodes.append(int(tree.parent[nodes[-1]]))
    steps = [root_step(tree)]
    for child in nodes[-2::-1]:
        steps.append(steps_below(tree, schema, steps[-1])[child - tree.left[steps[-1].node]])
    return steps
