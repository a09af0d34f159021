"""The smallest change to a row that takes it to a leaf with another answer.

A change costs first the number of columns that it touches, then how far it moves them. Conditions only
narrow on the way down, so neither cost ever falls, and the first such leaf that a cheapest-first search
meets is the nearest.
"""

import heapq
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bocage.model.conditions import Condition, Rule
from bocage.study.explain.paths import Paths

Aim = Literal["class", "higher", "lower"]


@dataclass(frozen=True)
class Counterfactual:
    """A change to a row that alters its answer."""

    aim: Aim
    #: What the columns to change would have to satisfy.
    conditions: Rule
    #: The sum of their moves, each as a share of its column's training range. Another level counts for 1.
    distance: float
    #: The leaf that the row would reach.
    node: int
    value: tuple[float, ...]


def distance_to(condition: Condition, cell: float) -> float | None:
    """None if the cell passes. Infinite if only a missing value would: forgetting one changes nothing."""
    column, low, high, levels = condition.column, condition.low, condition.high, condition.levels
    if math.isnan(cell):
        passes = condition.missing
    elif levels is not None:
        passes = (cell in levels) != condition.negated
    else:
        passes = condition.present and (low is None or cell > low) and (high is None or cell <= high)
    if passes:
        return None
    if condition.passes_no_value or (low is not None and high is not None and low >= high):
        return math.inf
    if math.isnan(cell) or levels is not None:
        return 1.0
    bound = high if high is not None and cell > high else low
    assert bound is not None
    least, greatest = (0, len(column.levels) - 1) if column.levels else column.span or (math.inf, -math.inf)
    if not 0 < greatest - least < math.inf:
        return 1 - 1 / (1 + abs(bound - cell) / (abs(cell) or 1.0)) if math.isfinite(cell) else 1.0
    return min(abs(bound - min(max(cell, least), greatest)) / (greatest - least), 1.0)


def nearest(
    paths: Paths, cells: Mapping[int, float], wanted: NDArray[np.bool_], fixed: Collection[int], aim: Aim
) -> Counterfactual | None:
    """The cheapest way for a row, given by column position, to reach a leaf that is marked in `wanted`."""
    frontier: list[tuple[int, float, int, dict[int, float]]] = [(0, 0.0, 0, {})]
    while frontier:
        _, distance, node, moves = heapq.heappop(frontier)
        if (step := paths.step(node)).is_leaf:
            if wanted[node]:
                conditions = tuple(condition for condition in step.rule if condition.position in moves)
                return Counterfactual(aim, conditions, distance, node, tuple(paths.tree.value[node].tolist()))
            continue
        left, position = int(paths.tree.left[node]), int(paths.tree.column[node])
        for child in (left, left + 1):
            merged = next(condition for condition in paths.step(child).rule if condition.position == position)
            if (move := distance_to(merged, cells[position])) is None:
                heapq.heappush(frontier, (len(moves), distance, child, moves))
            elif move < math.inf and position not in fixed:
                more = moves | {position: move}
                heapq.heappush(frontier, (len(more), sum(more.values()), child, more))
    return None
