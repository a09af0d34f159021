"""The gain of every cut, from rows in order rather than from a histogram.

Absolute error has no sums to add. Many classes have too many: a histogram of continuous values would be
mostly zeros. Both sweep the rows once in each direction, for the impurity of every prefix and suffix.
"""

import math

from bocage.engine.cart.criteria import keeps_order, large_enough
from bocage.engine.cart.state import ENTROPY, NO_GAIN, Buffers, Links, Node
from bocage.engine.cart.summary import HALF_SLACK
from bocage.engine.runtime.intrinsics import Pointer, shift
from bocage.engine.runtime.jit import inner


@inner
def scan_rows(
    node: Node,
    buffers: Buffers,
    links: Links | None,
    n_cuts: int,
    n_held: int,
    direction: int,
    gains: Pointer,
) -> float:
    """As `scan_histogram`, over `buffers.order` and `buffers.ends`. The last `n_held` rows stay left."""
    size, best = node.size, NO_GAIN
    for position in range(size - n_held if n_held else 0):
        buffers.order[size + position] = buffers.order[position]
    order = shift(buffers.order, size - n_held if n_held else 0)
    weights = shift(buffers.costs, 2 * size)
    for side in range(2):
        first, step = (0, 1) if side == 0 else (size - 1, -1)
        if links is not None:
            _sweep_medians(node, buffers, links, order, first, step, side * size)
        else:
            _sweep_classes(node, buffers, order, first, step, shift(buffers.costs, side * size))
    weight = 0.0
    for position in range(size):
        weight += buffers.pairs[2 * order[position]]
        weights[position] = weight
    for cut in range(n_cuts):
        count = buffers.ends[cut] + n_held
        left, right = count - 1, 2 * size - count - 1
        gain = max(node.impurity - buffers.costs[left] - buffers.costs[right], 0.0)
        allowed = large_enough(node, count, weights[left])
        if links is not None and direction:
            allowed &= keeps_order(node, direction, links.medians[left], links.medians[right])
        gains[cut] = gain if allowed else NO_GAIN
        best = max(best, gains[cut])
    return best


@inner
def _sweep_classes(
    node: Node, buffers: Buffers, order: Pointer, first: int, step: int, costs: Pointer
) -> None:
    sums, terms = buffers.running, buffers.spare
    for slot in range(node.n_sums + 1):
        sums[slot] = terms[slot] = 0.0
    weight = total = 0.0
    for count in range(node.size):
        position = order[first + count * step]
        amount, slot = buffers.pairs[2 * position], buffers.slots[position]
        if node.criterion == ENTROPY:
            # Entropy is W log W less the sum of s log s over the classes.
            term = (sums[slot] + amount) * math.log(sums[slot] + amount)
            total += term - terms[slot]
            terms[slot] = term
            costs[count] = (weight + amount) * math.log(weight + amount) - total
        else:
            # Gini is the weight of the pairs of rows that disagree, over W.
            total += 2 * amount * (weight - sums[slot])
            costs[count] = total / (weight + amount)
        sums[slot] += amount
        weight += amount


@inner
def _sweep_medians(
    node: Node, buffers: Buffers, links: Links, order: Pointer, first: int, step: int, offset: int
) -> None:
    """Take rows out of a list sorted by target, last first. The median moves by about a link each time."""
    pairs, before, after, size = buffers.pairs, links.before, links.after, node.size
    weight, total = node.weight, 0.0
    for position in range(size):
        before[position], after[position] = position - 1, position + 1
        total += pairs[2 * position] * pairs[2 * position + 1]
    middle, weight_below, total_below = 0, 0.0, 0.0
    for count in range(size - 1, -1, -1):
        while after[middle] < size and weight_below + pairs[2 * middle] < weight * (0.5 - HALF_SLACK):
            weight_below += pairs[2 * middle]
            total_below += pairs[2 * middle] * pairs[2 * middle + 1]
            middle = after[middle]
        while before[middle] >= 0 and weight_below >= weight * (0.5 - HALF_SLACK):
            middle = before[middle]
            weight_below -= pairs[2 * middle]
            total_below -= pairs[2 * middle] * pairs[2 * middle + 1]
        median = pairs[2 * middle + 1]
        buffers.costs[offset + count] = total - 2 * total_below + median * (2 * weight_below - weight)
        if after[middle] < size and weight_below + pairs[2 * middle] <= weight * (0.5 + HALF_SLACK):
            median = (median + pairs[2 * after[middle] + 1]) / 2
        links.medians[offset + count] = node.value + median

        gone = order[first + count * step]
        if gone == middle and after[gone] < size:
            middle = after[gone]
        elif gone <= middle and count:
            counted = gone if gone < middle else before[gone]
            middle = middle if gone < middle else counted
            weight_below -= pairs[2 * counted]
            total_below -= pairs[2 * counted] * pairs[2 * counted + 1]
        weight -= pairs[2 * gone]
        total -= pairs[2 * gone] * pairs[2 * gone + 1]
        if before[gone] >= 0:
            after[before[gone]] = after[gone]
        before[after[gone]] = before[gone]


@inner
def absolute_gain(node: Node, buffers: Buffers, count: float, weight: float) -> float:
    """The gain in absolute error of sending `buffers.bin_left` left, given that side's count and weight."""
    if not large_enough(node, count, weight):
        return NO_GAIN
    # A row below its side's median counts against the error, and a row above it counts for it.
    pairs, to_half = buffers.pairs, buffers.running
    to_half[0], to_half[1] = (node.weight - weight) / 2, weight / 2
    cost = 0.0
    for position in range(node.size):
        side = buffers.bin_left[buffers.bins[position]]
        below = min(to_half[side], pairs[2 * position])
        to_half[side] -= below
        cost += (pairs[2 * position] - 2 * below) * pairs[2 * position + 1]
    return max(node.impurity - cost, 0.0)
