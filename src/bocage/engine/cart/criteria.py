"""Choosing: the gain of every cut of a histogram, from summed statistics alone.

With W the node's weight, L and R its children's, and for each sum its total S and its left part s:

    squared error, Gini    gain = W / (L R) x the sum of (s - L S / W)^2
    entropy, Poisson       gain = the sum of s log(s W / (L S)) + (S - s) log((S - s) W / (R S))

Neither form subtracts one large impurity from another, so small gains keep their digits.
"""

import math

from bocage.engine.cart.state import ENTROPY, NO_GAIN, POISSON, SQUARED, Buffers, Node
from bocage.engine.runtime.intrinsics import Pointer
from bocage.engine.runtime.jit import inner

#: A child's weight, found by subtraction, is known to no better than this share of the node's.
_LEAST_SHARE = 2.0**-52


@inner
def least_weight(node: Node) -> float:
    return node.min_weight * (1 - 1e-12) - node.weight * 1e-12


@inner
def large_enough(node: Node, count: float, weight: float) -> bool:
    """Whether a left child of this count and weight, and the right child that it leaves, are allowed."""
    least = least_weight(node)
    return (
        (count >= node.min_count) & (count <= node.max_count) & (min(weight, node.weight - weight) >= least)
    )


@inner
def keeps_order(node: Node, direction: int, left: float, right: float) -> bool:
    """Whether two children's values satisfy a monotonic constraint."""
    return (
        direction * (right - left) >= 0 and node.lower <= min(left, right) and max(left, right) <= node.upper
    )


@inner
def scan_histogram(
    node: Node, buffers: Buffers, histogram: Pointer, n_cuts: int, held: int, direction: int, gains: Pointer
) -> float:
    """Write the gain of sending bins 0 to k left, for each k below `n_cuts`, and return the greatest.

    Bin `held`, unless it is negative, goes left throughout.
    """
    stride, totals, best = node.stride, buffers.totals, NO_GAIN
    least = node.weight * _LEAST_SHARE
    if node.criterion == SQUARED and direction == 0:
        # The commonest case by far, kept in registers and free of branches.
        weight = total = count = 0.0
        if held >= 0:
            first = held * stride
            weight, total, count = histogram[first], histogram[first + 1], histogram[first + node.count_at]
        mean = totals[1] / node.weight
        for cut in range(n_cuts):
            weight += histogram[cut * stride]
            total += histogram[cut * stride + 1]
            count += histogram[cut * stride + node.count_at]
            excess, product = total - weight * mean, weight * (node.weight - weight)
            gain = excess * excess * node.weight / (product if product > least * least else math.inf)
            gain = gain if large_enough(node, count, weight) else NO_GAIN
            gains[cut] = gain
            best = gain if gain > best else best
        return best

    left, shares = buffers.running, buffers.spare
    for slot in range(stride):
        left[slot] = histogram[held * stride + slot] if held >= 0 else 0.0
        shares[slot] = totals[slot] / node.weight
    for cut in range(n_cuts):
        gains[cut] = NO_GAIN
        if histogram[cut * stride] == 0:
            continue
        for slot in range(stride):
            left[slot] += histogram[cut * stride + slot]
        if not large_enough(node, left[node.count_at], left[0]):
            continue
        if node.criterion == POISSON and not 0 < left[stride - 1] < totals[stride - 1]:
            continue
        left_weight, right_weight = max(left[0], least), max(node.weight - left[0], least)
        if direction:
            centre = node.value - shares[1] if node.criterion == SQUARED else 0.0
            left_value = centre + left[node.n_sums] / left_weight
            right_value = centre + (totals[node.n_sums] - left[node.n_sums]) / right_weight
            if not keeps_order(node, direction, left_value, right_value):
                continue
        gain = 0.0
        if node.criterion in (ENTROPY, POISSON):
            for slot in range(1, node.n_sums + 1):
                gain += _surprise(left[slot], left_weight * shares[slot])
                gain += _surprise(totals[slot] - left[slot], right_weight * shares[slot])
        else:
            for slot in range(1, node.n_sums + 1):
                gain += (left[slot] - left_weight * shares[slot]) ** 2
            gain *= node.weight / (left_weight * right_weight)
        gains[cut] = gain
        best = max(best, gain)
    return best


@inner
def _surprise(found: float, expected: float) -> float:
    # The linear terms sum to zero over a split. They keep each term positive and cancel rounding errors.
    return (found * math.log(found / expected) if found > 0 else 0.0) - (found - expected)
