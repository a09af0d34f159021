"""A node's value and impurity, and what each of its rows adds to a histogram.

Every criterion but absolute error is scored from a weight and a few sums:

    squared error    one sum, of weight x (target - the node's mean)
    Poisson          one sum, of weight x target
    Gini, entropy    a sum of weights for each class that the node holds

Gini is squared error on one-hot classes, so two classes need only the first form. Centring at every node
is what keeps a split exact when the target is far from zero.
"""

import math
from typing import NamedTuple

import numpy as np

from bocage.engine.cart.state import (
    ABSOLUTE,
    ENTROPY,
    FEW_ROWS,
    GINI,
    POISSON,
    SQUARED,
    Buffers,
    GrowthLimits,
    Links,
    Node,
    TrainingArrays,
)
from bocage.engine.runtime.intrinsics import Pointer, as_int, shift
from bocage.engine.runtime.jit import inner

#: Weights this close to half of the total are at the half, so that rescaling moves no median.
HALF_SLACK = 1e-12


class NodeFigures(NamedTuple):
    """The fields of a Node that come from its targets."""

    value: float
    impurity: float
    extreme: float


@inner
def summarise(
    table: TrainingArrays,
    limits: GrowthLimits,
    buffers: Buffers,
    links: Links | None,
    rows: Pointer,
    size: int,
    bounds: tuple,
) -> Node:
    """Fill the buffers' `pairs`, `slots` and `totals`. A pure node gets an impurity of exactly 0."""
    pairs, totals = buffers.pairs, buffers.totals
    first = table.target[rows[0]]
    weight = offset = 0.0
    mixed = False
    for position in range(size):
        row_weight = table.weight[rows[position]] if table.weighted else 1.0
        target = table.target[rows[position]]
        pairs[2 * position] = row_weight
        pairs[2 * position + 1] = target
        weight += row_weight
        offset += row_weight * (target - first)
        mixed |= target != first
    totals[0] = weight

    criterion, value, impurity, n_sums = limits.criterion, first, 0.0, 1
    extreme = 1.0
    if mixed:
        value = (first * weight + offset) / weight  # Correctly rounded where the sums are whole numbers.
        if links is not None:
            value, impurity = _centre_on_median(pairs, size, weight)
        elif criterion == POISSON:
            impurity = _sum_counts(buffers, size, value)
        elif criterion == SQUARED:
            impurity, extreme = _centre_on_mean(buffers, size, value, 1.0)
            if totals[1] ** 2 > 1e-24 * impurity * weight:  # The first row lies far from the mean.
                value += totals[1] / weight
        else:
            n_sums, impurity = _sum_classes(buffers, size, limits)
            if n_sums == 2 and criterion == GINI:
                for position in range(size):
                    pairs[2 * position + 1] = buffers.slots[position] - 1
                extreme = _centre_on_mean(buffers, size, totals[2] / weight, math.sqrt(2.0))[1]
                criterion, n_sums = SQUARED, 1
        impurity = max(impurity, 1e-300)

    figures = NodeFigures(value, impurity, extreme)
    node = new_node(limits, buffers, table.weighted, size, figures, criterion, n_sums, bounds)
    for slot in range(1, n_sums + 1 if node.few and n_sums > 1 else 0):
        contrasts, share = shift(buffers.contrasts, 2 * size * (slot - 1)), totals[slot] / weight
        for position in range(size):
            contrasts[2 * position] = pairs[2 * position]
            contrasts[2 * position + 1] = pairs[2 * position] * ((buffers.slots[position] == slot) - share)
    return node


@inner
def new_node(
    limits: GrowthLimits,
    buffers: Buffers,
    weighted: bool,
    size: int,
    figures: NodeFigures,
    criterion: int,
    n_sums: int,
    bounds: tuple,
) -> Node:
    """Lay out a node's bins, given its weight and sums in `buffers.totals`, which get its counts."""
    totals, counted = buffers.totals, weighted and limits.min_leaf > 1
    count_at = n_sums + 1 if counted else 0
    stride = n_sums + 1 + counted + (criterion == POISSON)
    if counted:
        totals[count_at] = size
    if criterion == POISSON:
        totals[stride - 1] = buffers.spare[0]
    # Unweighted, the weight is the count. Weighted and unlimited, any weight passes.
    min_count = float(limits.min_leaf) if limits.min_leaf > 1 else -np.inf
    few = criterion in (SQUARED, GINI) and not counted and size * max(n_sums, 2) <= 2 * FEW_ROWS
    return Node(
        size,
        (0.0, 0.0),
        totals[0],
        figures.value,
        figures.impurity,
        n_sums,
        stride,
        count_at,
        min_count,
        size - min_count,
        limits.min_leaf_weight,
        criterion,
        bounds[0],
        bounds[1],
        figures.extreme,
        few,
    )


@inner
def _centre_on_mean(buffers: Buffers, size: int, mean: float, scale: float) -> tuple[float, float]:
    """Return the impurity, and a bound on the residuals."""
    pairs = buffers.pairs
    total = squares = extreme = 0.0
    for position in range(size):
        residual = (pairs[2 * position + 1] - mean) * scale
        amount = pairs[2 * position] * residual
        pairs[2 * position + 1] = amount
        total += amount
        squares += amount * residual
        extreme = abs(residual) if abs(residual) > extreme else extreme
    buffers.totals[1] = total
    return squares - total * total / buffers.totals[0], extreme + abs(total / buffers.totals[0])


@inner
def _sum_counts(buffers: Buffers, size: int, mean: float) -> float:
    """Return half of the Poisson deviance, and leave the count of positive targets in `buffers.spare`."""
    pairs = buffers.pairs
    total = deviance = positives = 0.0
    for position in range(size):
        weight, target = pairs[2 * position], pairs[2 * position + 1]
        pairs[2 * position + 1] = weight * target
        total += weight * target
        if target > 0:
            positives += 1
            deviance += weight * target * math.log(target / mean)
    buffers.totals[1] = total
    buffers.spare[0] = positives
    return deviance


@inner
def _sum_classes(buffers: Buffers, size: int, limits: GrowthLimits) -> tuple[int, float]:
    pairs, by_class = buffers.pairs, buffers.running
    for label in range(limits.n_classes):
        by_class[label] = 0.0
    for position in range(size):
        by_class[as_int(pairs[2 * position + 1])] += pairs[2 * position]
    n_sums, impurity = deal_slots(buffers, limits)
    for position in range(size):
        buffers.slots[position] = as_int(by_class[as_int(pairs[2 * position + 1])])
        pairs[2 * position + 1] = pairs[2 * position]
    return n_sums, impurity


@inner
def deal_slots(buffers: Buffers, limits: GrowthLimits) -> tuple[int, float]:
    """Give a slot to each class present: deep nodes hold few, and a scan costs a step for each.

    Each class's weight in `buffers.running` becomes its slot. Return the number of slots, and the impurity.
    """
    totals, by_class = buffers.totals, buffers.running
    n_sums, impurity = 0, 0.0
    for label in range(limits.n_classes):
        weight = by_class[label]
        if weight > 0:
            n_sums += 1
            totals[n_sums] = weight
            by_class[label] = n_sums
            share = weight / totals[0]
            impurity += -weight * math.log(share) if limits.criterion == ENTROPY else weight * (1 - share)
    return n_sums, impurity


@inner
def _centre_on_median(pairs: Pointer, size: int, weight: float) -> tuple[float, float]:
    """Rows are in order of target. Their amounts become residuals, not multiplied by the weight."""
    middle, below = 0, pairs[0]
    while below < weight * (0.5 - HALF_SLACK):
        middle += 1
        below += pairs[2 * middle]
    median = pairs[2 * middle + 1]
    if below <= weight * (0.5 + HALF_SLACK):
        median = median / 2 + pairs[2 * middle + 3] / 2
    impurity = 0.0
    for position in range(size):
        pairs[2 * position + 1] -= median
        impurity += pairs[2 * position] * abs(pairs[2 * position + 1])
    return median, impurity


@inner
def chance_gain(node: Node, buffers: Buffers) -> float:
    """What a split that has nothing to do with the target gains on average, along its best direction."""
    if node.criterion == ABSOLUTE:
        return 0.8 * node.impurity / node.size  # Between 0.5 for Laplace noise and 1 for uniform noise.
    pairs, squares = buffers.pairs, 0.0
    if node.n_sums == 1:
        mean = buffers.totals[1] / node.weight
        for position in range(node.size):
            squares += (pairs[2 * position + 1] - pairs[2 * position] * mean) ** 2
    else:
        for position in range(node.size):
            squares += pairs[2 * position] ** 2
    return chance_from_squares(node, buffers, squares)


@inner
def chance_from_squares(node: Node, buffers: Buffers, squares: float) -> float:
    """From the sum of the rows' squared weights, each times its squared residual where there is one sum."""
    totals, row_weight, commonest = buffers.totals, squares / node.weight, 0.0
    if node.n_sums == 1:
        return row_weight / (2 * totals[1] / node.weight if node.criterion == POISSON else 1.0)
    if node.criterion == ENTROPY:
        return row_weight / 2
    for slot in range(1, node.n_sums + 1):
        commonest = max(commonest, totals[slot])
    return row_weight * min(node.impurity, commonest) / node.weight
