"""The ways down a tree, each worked out once however many rows take it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import UNSEEN, Column, Kind
from bocage.engine.columns.matrix import Matrix
from bocage.model.conditions import Condition, Rule, Step, root_step, steps_below
from bocage.model.model import Model

_FRACTION = 0.5


@dataclass(frozen=True, eq=False)
class Reason:
    """A leaf's rule, worded so that it is true of the rows that it explains, and the leaf's figures."""

    rule: Rule
    #: The leaf's estimate, and what its training rows showed if that is known.
    value: tuple[float, ...]
    observed: tuple[float, ...] | None
    rows: int
    #: As `Model.details_at`.
    details: Mapping[str, Any]


def as_met(condition: Condition, cell: float) -> Condition:
    """The same test, without the shorthand that would misdescribe a value unlike those of training."""
    column = condition.column
    if math.isnan(cell):
        return condition if condition.saw_missing else replace(condition, saw_missing=True)
    if condition.seen is not None and cell not in condition.seen:
        return replace(condition, seen=None)
    if column.whole and math.isfinite(cell) and cell % 1:
        return replace(condition, column=replace(column, whole=False))
    return condition


def _for_any_level(condition: Condition) -> Condition:
    """A level that the column knows may pass without being `seen`. Then only the exact list is true."""
    if condition.negated and condition.seen is not None and condition.levels is not None:
        is_complete = len(condition.seen | condition.levels) == len(condition.column.levels)
        return condition if is_complete else replace(condition, seen=None)
    return condition


def _odd_rows(column: Column, cells: NDArray) -> list[tuple[float, NDArray[np.bool_]]]:
    """The rows that `as_met` may reword a condition for, by a value that stands for theirs."""
    if cells.dtype.kind != "f":
        return []
    odd = [(math.nan, np.isnan(cells))]
    if column.kind == Kind.CATEGORY:
        odd.append((UNSEEN, cells == UNSEEN))
    elif column.whole:
        odd.append((_FRACTION, cells > np.floor(cells)))
    return odd


class Paths:
    """A tree's steps and reasons, kept as they are first asked for."""

    def __init__(self, model: Model) -> None:
        self.model, self.tree = model, model.tree
        self._steps = {0: root_step(self.tree)}
        #: By number: a leaf's is its node, and reworded ones follow the last node.
        self._reasons: dict[int, Reason] = {}
        self._reworded: dict[tuple[int, int, float], int] = {}
        self._n_numbers = self.tree.n_nodes

    def step(self, node: int) -> Step:
        tree, waiting = self.tree, [node]
        while waiting[-1] not in self._steps:
            waiting.append(int(tree.parent[waiting[-1]]))
        for parent in waiting[:0:-1]:
            below = steps_below(tree, self.model.schema, self._steps[parent])
            self._steps |= {step.node: step for step in below}
        return self._steps[node]

    def down_to(self, node: int) -> list[Step]:
        steps = [self.step(node)]
        while steps[-1].node:
            steps.append(self._steps[int(self.tree.parent[steps[-1].node])])
        return steps[::-1]

    def reason(self, number: int) -> Reason:
        if number not in self._reasons:
            rule = tuple(map(_for_any_level, self.step(number).rule))
            figures = self.model.figures_at(number)
            self._reasons[number] = Reason(
                rule, figures.estimate, figures.observed, figures.rows, self.model.details_at(number)
            )
        return self._reasons[number]

    def number_reasons(self, matrix: Matrix, leaves: NDArray[np.int32]) -> NDArray[np.int32]:
        """For each row, the number of its `reason`. The work is per leaf, but for a few passes."""
        numbers = leaves.copy()
        for position in self.model.used_columns:
            for cell, odd in _odd_rows(self.model.schema.columns[position], matrix.columns[position]):
                if len(rows := np.flatnonzero(odd)):
                    before, after = numbers[rows], np.zeros(self._n_numbers, np.int32)
                    for number in np.flatnonzero(np.bincount(before)).tolist():
                        after[number] = self._reword(number, position, cell)
                    numbers[rows] = after[before]
        return numbers

    def _reword(self, number: int, position: int, cell: float) -> int:
        if (key := (number, position, cell)) not in self._reworded:
            reason = self.reason(number)
            rule = tuple(as_met(part, cell) if part.position == position else part for part in reason.rule)
            self._reworded[key] = number if rule == reason.rule else self._n_numbers
            if rule != reason.rule:
                self._reasons[self._n_numbers] = replace(reason, rule=rule)
                self._n_numbers += 1
        return self._reworded[key]
