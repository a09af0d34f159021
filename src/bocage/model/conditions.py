"""What a row must satisfy to take a branch. Text, pictures and exports all render this, never node arrays."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Column, Kind, Schema
from bocage.engine.columns.thresholds import thresholds_between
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


@dataclass(frozen=True)
class Split:
    """A question about one column: which of its encoded values go left. It yields a Condition per side."""

    position: int
    #: Values up to this go left. Infinity asks "is missing"; NaN asks about `levels`.
    threshold: float = math.nan
    #: The levels that go left or, if `negated`, the only ones that go right.
    levels: frozenset[int] = frozenset()
    negated: bool = False
    #: None leaves it to the rows: the side that scores best, or the heavier one if none is missing.
    missing_left: bool | None = None
    #: For reading only: whether training rows had a missing value, and their other levels where known.
    saw_missing: bool = field(default=False, compare=False)
    other_levels: frozenset[int] | None = field(default=None, compare=False)

    @classmethod
    def at(cls, tree: Tree, node: int) -> "Split":
        position, threshold = int(tree.column[node]), float(tree.threshold[node])
        missing_left, saw_missing = bool(tree.missing_left[node]), bool(tree.saw_missing[node])
        if not math.isnan(threshold):
            return cls(position, threshold, missing_left=missing_left, saw_missing=saw_missing)
        entries, negated = slice(*tree.level_start[node : node + 2]), bool(tree.unseen_left[node])
        listed = tree.levels[entries]
        levels = frozenset(listed[tree.level_left[entries] != negated].tolist())
        others = frozenset(listed.tolist()) - levels if tree.lists_all[node] else None
        return cls(position, math.nan, levels, negated, missing_left, saw_missing, others)

    @classmethod
    def between(
        cls, schema: Schema, position: int, left: NDArray, right: NDArray, heavier_left: bool
    ) -> "Split":
        """The split that a tree would store to part these cells. What they lack goes to the heavier side."""
        gaps_left, gaps_right, kind = np.isnan(left), np.isnan(right), schema.columns[position].kind
        saw_missing = bool(gaps_left.any() or gaps_right.any())
        missing_left = bool(gaps_left.any()) if saw_missing else heavier_left
        left, right = left[~gaps_left], right[~gaps_right]
        if kind == Kind.CATEGORY:
            lighter, heavier = map(levels_in, (right, left) if heavier_left else (left, right))
            return cls(position, math.nan, lighter, heavier_left, missing_left, saw_missing, heavier)
        threshold = math.inf
        if len(right):
            threshold = thresholds_between([left.max()], [right.min()], kind.in_seconds).item()
        return cls(position, threshold, missing_left=missing_left, saw_missing=saw_missing)

    @property
    def by_level(self) -> bool:
        return math.isnan(self.threshold)

    def sends_left(self, cells: NDArray[np.float64]) -> NDArray[np.bool_]:
        left = np.isin(cells, list(self.levels)) != self.negated if self.by_level else cells <= self.threshold
        return np.where(np.isnan(cells), bool(self.missing_left), left)

    def conditions(self, schema: Schema) -> tuple[Condition, Condition]:
        """Those that lead left and right."""
        column = schema.columns[self.position]
        return self._condition(column, True), self._condition(column, False)

    def _condition(self, column: Column, left: bool) -> Condition:
        missing = bool(self.missing_left) == left
        condition = partial(
            Condition, column, self.position, missing=missing, saw_missing=self.saw_missing and missing
        )
        if self.threshold == math.inf:
            return condition(present=left)
        if not self.by_level:
            return condition(high=self.threshold) if left else condition(low=self.threshold)
        negated = self.negated == left
        return condition(
            levels=self.levels, negated=negated, seen=self.other_levels if negated else self.levels
        )


def levels_in(cells: NDArray) -> frozenset[int]:
    """The distinct levels among cells of which none is missing."""
    return frozenset(np.flatnonzero(np.bincount(cells.astype(np.intp))).tolist())


def branches(tree: Tree, schema: Schema, node: int) -> tuple[Condition, Condition]:
    """The conditions that lead from a node to its left and right children."""
    return Split.at(tree, node).conditions(schema)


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
