"""The best set of levels to send left. Missing is a level like any other.

With one sum, or two classes, the best set is a prefix of the levels in order of their mean. Otherwise
every set is tried, up to ten levels: in Gray-code order each set differs from the last by one level, so
the sets too are the prefixes of a histogram, some of whose bins are negative. Past ten levels the order
is that of the first principal component of the class shares.

A column of L levels gains about 2 (L - 1) / pi times `chance_gain` on pure noise, and new rows then lose
as much again. A column with many levels is charged for both. So that thousands of rare levels do not
hide a few telling ones, it is also tried with its rare levels pooled, for a smaller charge.
"""

import math

import numpy as np

from bocage.engine.cart.criteria import scan_histogram
from bocage.engine.cart.histograms import order_by_bin
from bocage.engine.cart.sorted_scan import absolute_gain, scan_rows
from bocage.engine.cart.state import MOST_FEW_LEVELS, NO_GAIN, POISSON, TIE, Buffers, Links, Node
from bocage.engine.runtime.intrinsics import as_int, shift
from bocage.engine.runtime.jit import inner

CHARGE_PER_LEVEL = 4 / math.pi
_MOST_UNPOOLED = 32
_POOLING_STEP = 4
_POWER_ITERATIONS = 6


@inner
def search_levels(node: Node, buffers: Buffers, links: Links | None, n_bins: int, chance: float) -> tuple:
    """Mark the best set in `buffers.bin_left`, given the histogram. Return its merit and its gain.

    `chance` is the node's `chance_gain`, or 0 for a column that pays no charge.
    """
    histogram, order, stride = buffers.histogram, buffers.level_order, node.stride
    n_levels, unconstrained = 0, True
    for index in range(n_bins):
        buffers.bin_left[index] = 0
        first = index * stride
        if histogram[first] > 0:
            order[n_levels] = index
            n_levels += 1
            unconstrained &= histogram[first + node.count_at] >= node.min_count
            unconstrained &= histogram[first] >= node.min_weight
            unconstrained &= node.criterion != POISSON or histogram[first + stride - 1] > 0
    charge = CHARGE_PER_LEVEL * chance

    if n_levels <= MOST_FEW_LEVELS and (links is not None or node.n_sums > 2 or not unconstrained):
        gain = _try_every_set(node, buffers, links, n_levels)
        return _charged(gain, charge, n_levels), gain
    if links is not None:
        _key_by_median(node, buffers, n_levels)
        _sort_levels(node, buffers, n_levels)
        gain = _try_prefixes_of_rows(node, buffers, links, n_levels)
        return _charged(gain, charge, n_levels), gain

    _key_by_projection(node, buffers, n_levels)
    _sort_levels(node, buffers, n_levels)
    best_merit = best_gain = NO_GAIN
    least_rows, n_tried = 0, 0
    while True:
        # Weights stand in for row counts here, at the node's mean weight per row.
        least = (least_rows - 0.5) * node.weight / node.size
        n_kept = _arrange(node, buffers, n_levels, least)
        n_groups = n_kept + (n_kept < n_levels)
        for pool_left in range(1 + (n_kept < n_levels) if n_groups != n_tried else 0):
            n_cuts, held = n_groups - 1 - pool_left, n_kept if pool_left else -1
            gain = scan_histogram(node, buffers, buffers.arranged, n_cuts, held, as_int(0), buffers.gains)
            merit = _charged(gain, charge, n_groups)
            if merit > best_merit + TIE * node.impurity:
                best_merit, best_gain = merit, gain
                remaining = _first_best(node, buffers, gain) + 1
                for level in range(n_levels):
                    kept = histogram[order[level] * stride] >= least
                    buffers.bin_left[order[level]] = remaining > 0 if kept else pool_left
                    remaining -= kept
        if n_levels <= _MOST_UNPOOLED or n_kept <= 2:
            return best_merit, best_gain
        least_rows, n_tried = max(least_rows, 1) * _POOLING_STEP, n_groups


@inner
def _charged(gain: float, charge: float, n_levels: int) -> float:
    return max(gain - charge * (n_levels - 1), 0.0) if gain >= 0 else NO_GAIN


@inner
def _first_best(node: Node, buffers: Buffers, best: float) -> int:
    cut = 0
    while buffers.gains[cut] < max(best - TIE * node.impurity, 0.0):
        cut += 1
    return cut


@inner
def _try_every_set(node: Node, buffers: Buffers, links: Links | None, n_levels: int) -> float:
    """The last level stays on the right, since a set and its complement are the same split."""
    histogram, order, stride = buffers.histogram, buffers.level_order, node.stride
    n_sets, best = (1 << (n_levels - 1)) - 1, NO_GAIN
    count = weight = 0.0
    for step in range(n_sets):
        level = 0
        while not (step + 1) >> level & 1:
            level += 1
        buffers.bin_left[order[level]] ^= 1
        sign, first = 1.0 if buffers.bin_left[order[level]] else -1.0, order[level] * stride
        if links is not None:
            count += sign * histogram[first + node.count_at]
            weight += sign * histogram[first]
            buffers.gains[step] = absolute_gain(node, buffers, count, weight)
            best = max(best, buffers.gains[step])
        else:
            for slot in range(stride):
                buffers.arranged[step * stride + slot] = sign * histogram[first + slot]
    if links is None:
        best = scan_histogram(node, buffers, buffers.arranged, n_sets, as_int(-1), as_int(0), buffers.gains)
    if best >= 0:
        step = _first_best(node, buffers, best) + 1
        for level in range(n_levels):
            buffers.bin_left[order[level]] = (step ^ (step >> 1)) >> level & 1
    return best


@inner
def _arrange(node: Node, buffers: Buffers, n_levels: int, least: float) -> int:
    """Copy the levels of weight `least` or more, in order, then the sum of the others. Count the former."""
    stride, pool, n_kept = node.stride, buffers.running, 0
    for slot in range(stride):
        pool[slot] = 0.0
    for level in range(n_levels):
        first = buffers.level_order[level] * stride
        kept = buffers.histogram[first] >= least
        for slot in range(stride):
            buffers.arranged[n_kept * stride + slot] = buffers.histogram[first + slot]
            pool[slot] += 0.0 if kept else buffers.histogram[first + slot]
        n_kept += kept
    for slot in range(stride):
        buffers.arranged[n_kept * stride + slot] = pool[slot]
    return n_kept


@inner
def _key_by_projection(node: Node, buffers: Buffers, n_levels: int) -> None:
    """Key each level by its mean, or by its place along the direction in which class shares vary most."""
    histogram, order, keys, stride = buffers.histogram, buffers.level_order, buffers.level_keys, node.stride
    axis, n_sums = buffers.running, node.n_sums
    for slot in range(1, n_sums + 1):
        # A start with no symmetry, so that it is never at right angles to the answer.
        axis[slot] = math.sqrt(slot + 1.0) if n_sums > 2 else 1.0 * (slot == n_sums)
    for iteration in range(_POWER_ITERATIONS + 1 if n_sums > 2 else 1):
        if iteration:
            norm = 1e-300
            for slot in range(1, n_sums + 1):
                axis[slot] = 0.0
                for level in range(n_levels):
                    axis[slot] += keys[order[level]] * histogram[order[level] * stride + slot]
                norm = max(norm, abs(axis[slot]))
            for slot in range(1, n_sums + 1):
                axis[slot] /= norm
        centre = 0.0
        for slot in range(1, n_sums + 1):
            centre += axis[slot] * buffers.totals[slot] / node.weight
        for level in range(n_levels):
            first, total = order[level] * stride, 0.0
            for slot in range(1, n_sums + 1):
                total += axis[slot] * histogram[first + slot]
            keys[order[level]] = total / histogram[first] - centre


@inner
def _sort_levels(node: Node, buffers: Buffers, n_levels: int) -> None:
    """Shell sort. Keys that differ only by rounding count as equal, and keep the order of their levels."""
    order, keys = buffers.level_order, buffers.level_keys
    scale = node.value if node.criterion == POISSON else math.sqrt(node.impurity / node.weight)
    for level in range(n_levels):
        keys[order[level]] = np.rint(keys[order[level]] / scale * 2.0**36)
    gap = n_levels
    while gap > 1:
        gap = gap * 5 // 13 | 1 if gap > 12 else 1
        for level in range(gap, n_levels):
            moving, place = order[level], level
            while place >= gap:
                other = order[place - gap]
                if keys[other] < keys[moving] or (keys[other] == keys[moving] and other < moving):
                    break
                order[place] = other
                place -= gap
            order[place] = moving


@inner
def _key_by_median(node: Node, buffers: Buffers, n_levels: int) -> None:
    to_half = buffers.arranged
    for level in range(n_levels):
        to_half[buffers.level_order[level]] = buffers.histogram[buffers.level_order[level] * node.stride] / 2
    for position in range(node.size):
        index = buffers.bins[position]
        if to_half[index] > 0:
            buffers.level_keys[index] = buffers.pairs[2 * position + 1] / math.sqrt(
                node.impurity / node.weight
            )
        to_half[index] -= buffers.pairs[2 * position] * (1 + 1e-12)


@inner
def _try_prefixes_of_rows(node: Node, buffers: Buffers, links: Links, n_levels: int) -> float:
    order, place, starts = buffers.level_order, buffers.level_keys, buffers.ends
    for level in range(n_levels):
        place[order[level]] = level
    places = shift(buffers.order, node.size)
    for position in range(node.size):
        places[position] = as_int(place[buffers.bins[position]])
    order_by_bin(places, node.size, n_levels, starts, buffers.order)
    gain = scan_rows(node, buffers, links, n_levels - 1, as_int(0), as_int(0), buffers.gains)
    for level in range(_first_best(node, buffers, gain) + 1 if gain >= 0 else 0):
        buffers.bin_left[order[level]] = 1
    return gain
