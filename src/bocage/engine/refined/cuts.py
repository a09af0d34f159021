"""The best question on one column, from its histogram. `scratch.totals` must hold the node's sums.

Cuts are ranked by squared error, which needs no logarithm. Under entropy, the best then gets its own gain.
"""

import math

from bocage.engine.cart.state import MOST_FEW_LEVELS
from bocage.engine.refined.state import (
    FIRST_SUM,
    QUAD,
    REAL_ROWS,
    ROWS,
    WEIGHT,
    BinCut,
    OpenNode,
    SearchScratch,
    SearchTable,
)
from bocage.engine.runtime.intrinsics import Pointer, as_int, shift
from bocage.engine.runtime.jit import inner

_POWER_ITERATIONS = 4
#: Sums are single floats, so a side that weighs less than this share of its node is rounding error.
_LEAST_SHARE = 1e-6
_NONE = -1


@inner
def best_cut(
    table: SearchTable,
    scratch: SearchScratch,
    histogram: Pointer,
    node: OpenNode,
    column: int,
    shares: tuple[float, float],
    goes_left: Pointer,
) -> BinCut:
    """Among the questions whose left side has a share of the weight within `shares`. Fills `goes_left`."""
    stride, order, by_level = table.stride, scratch.order, table.by_level[column]
    bins = shift(histogram, table.offsets[column] * stride)
    missing = table.offsets[column + 1] - table.offsets[column] - 1
    n_used = 0
    for index in range(missing + by_level):
        order[n_used] = index
        n_used += bins[index * stride + ROWS] > 0
    if by_level:
        _sort_levels(table, scratch, bins, n_used)

    has_missing = not by_level and bins[missing * stride + ROWS] > 0
    held, direction = as_int(_NONE), table.direction[column]
    gain, last = _scan(table, scratch, bins, node, direction, n_used - 1 + has_missing, held, shares)
    if has_missing:
        other_gain, other_last = _scan(table, scratch, bins, node, direction, n_used - 1, missing, shares)
        if other_gain > gain:
            gain, last, held = other_gain, other_last, missing
    if last == _NONE:
        return BinCut(0.0, 0.0, 0.0)

    left, totals = scratch.running, scratch.totals
    for slot in range(WEIGHT, FIRST_SUM + table.n_sums):
        total = float(bins[held * stride + slot]) if held != _NONE else 0.0
        for place in range(last + 1):
            total += bins[order[place] * stride + slot]
        left[slot] = total
    share = left[WEIGHT] / totals[WEIGHT]
    if by_level:
        goes_left_by_default = share >= 0.5
        for index in range(missing + 1):
            goes_left[index] = goes_left_by_default
        for place in range(n_used):
            goes_left[order[place]] = place <= last
    else:
        # The cut falls midway through any empty bins.
        edge = (order[last] + order[last + 1] - 1) // 2 if last + 1 < n_used else missing - 1
        for index in range(missing):
            goes_left[index] = index <= edge
        goes_left[missing] = held != _NONE if has_missing else share >= 0.5
    gain = _entropy_gain(table, left, totals) if table.by_entropy else gain
    if by_level:
        gain -= table.charge * (n_used - 2) * (1.0 if n_used > MOST_FEW_LEVELS else 0.5)
    left_value, right_value = _values(table, left, totals)
    return BinCut(max(gain, 0.0), share, (left_value + right_value) / 2)


@inner
def _scan(
    table: SearchTable,
    scratch: SearchScratch,
    bins: Pointer,
    node: OpenNode,
    direction: int,
    n_cuts: int,
    held: int,
    shares: tuple[float, float],
) -> tuple[float, int]:
    """The greatest gain of a prefix of `order`, with bin `held` on the left, and where that prefix ends."""
    stride, order, left, totals = table.stride, scratch.order, scratch.running, scratch.totals
    total = totals[WEIGHT]
    least = max(table.min_weight, _LEAST_SHARE * total)
    lightest, heaviest = max(least, shares[0] * total), min(total - least, shares[1] * total)
    fewest, most = table.min_rows, totals[REAL_ROWS] - table.min_rows
    for slot in range(stride):
        left[slot] = bins[held * stride + slot] if held != _NONE else 0.0
    best, last = 0.0, as_int(_NONE)

    if table.n_sums == 1 and direction == 0:
        # The commonest case by far, kept in registers and free of divisions.
        count, weight, amount, mean = (
            left[REAL_ROWS],
            left[WEIGHT],
            left[FIRST_SUM],
            totals[FIRST_SUM] / total,
        )
        for place in range(n_cuts):
            first = order[place] * QUAD
            count += bins[first + REAL_ROWS]
            weight += bins[first + WEIGHT]
            amount += bins[first + FIRST_SUM]
            excess, product = (amount - weight * mean) ** 2, weight * (total - weight)
            if excess > best * product and fewest <= count <= most and lightest <= weight <= heaviest:
                best, last = excess / product, place
        return best * total, last

    for place in range(n_cuts):
        first = order[place] * stride
        for slot in range(stride):
            left[slot] += bins[first + slot]
        weight = left[WEIGHT]
        if not (fewest <= left[REAL_ROWS] <= most and lightest <= weight <= heaviest):
            continue
        excess, product, share = 0.0, weight * (total - weight), weight / total
        for slot in range(FIRST_SUM, FIRST_SUM + table.n_sums):
            excess += (left[slot] - share * totals[slot]) ** 2
        if excess > best * product and (direction == 0 or _keeps_order(table, node, direction, left, totals)):
            best, last = excess / product, place
    return best * total, last


@inner
def _values(table: SearchTable, left: Pointer, totals: Pointer) -> tuple[float, float]:
    """Of the two children, in the last sum, which is the one that a constraint is about."""
    slot = FIRST_SUM + table.n_sums - 1
    return left[slot] / left[WEIGHT], (totals[slot] - left[slot]) / (totals[WEIGHT] - left[WEIGHT])


@inner
def _keeps_order(table: SearchTable, node: OpenNode, direction: int, left: Pointer, totals: Pointer) -> bool:
    one, other = _values(table, left, totals)
    return direction * (other - one) >= 0 and node.lower <= min(one, other) and max(one, other) <= node.upper


@inner
def _entropy_gain(table: SearchTable, left: Pointer, totals: Pointer) -> float:
    gain, share = 0.0, left[WEIGHT] / totals[WEIGHT]
    for slot in range(FIRST_SUM, FIRST_SUM + table.n_sums):
        total, right = totals[slot], totals[slot] - left[slot]
        if left[slot] > 0 and right > 0:
            gain += left[slot] * math.log(left[slot] / (share * total))
            gain += right * math.log(right / ((1 - share) * total))
        elif total > 0:
            gain -= total * math.log(share if left[slot] > 0 else 1 - share)
    return gain


@inner
def _sort_levels(table: SearchTable, scratch: SearchScratch, bins: Pointer, n_used: int) -> None:
    """By their mean or, with several sums, along the direction in which their shares differ most."""
    stride, order, keys, axis, totals = (
        table.stride,
        scratch.order,
        scratch.keys,
        scratch.running,
        scratch.totals,
    )
    first_sum, stop = FIRST_SUM, FIRST_SUM + table.n_sums
    for slot in range(first_sum, stop):
        axis[slot] = math.sqrt(slot)  # A start with no symmetry is never at right angles to the answer.
    for iteration in range(_POWER_ITERATIONS if table.n_sums > 2 and n_used > 2 else 1):
        for slot in range(first_sum, stop if iteration else first_sum):
            axis[slot] = 0.0
            for place in range(n_used):
                axis[slot] += keys[order[place]] * bins[order[place] * stride + slot] / totals[WEIGHT]
        centre = 0.0
        for slot in range(first_sum, stop):
            centre += axis[slot] * totals[slot] / totals[WEIGHT]
        for place in range(n_used):
            first, key = order[place] * stride, 0.0
            for slot in range(first_sum, stop):
                key += axis[slot] * bins[first + slot]
            keys[order[place]] = key / max(bins[first + WEIGHT], 1e-30) - centre
    for place in range(1, n_used):
        moving = order[place]
        while place > 0 and keys[order[place - 1]] > keys[moving]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = moving
