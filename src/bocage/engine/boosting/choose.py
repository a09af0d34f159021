"""The best split of one column, from its running sums alone.

A leaf with gradient G and hessian H takes the step v = -G / (H + l2), and lowers twice the loss by
-(2 G v + (H + l2) v²), which is G² / (H + l2) unless bounds clip v. A split gains its children's sum of that,
less its own.

Levels are put in order of their steps, shrunk towards the node's, and cut like numbers. That order is
itself fitted, so L levels gain about 2 L / pi times the `dispersion` on noise, and are charged for it.
"""

from typing import Any, NamedTuple

import numpy as np

from bocage.engine.boosting.intrinsics import STRIDE, padded
from bocage.engine.runtime.draws import below
from bocage.engine.runtime.intrinsics import (
    LANES,
    Pointer,
    as_int,
    count_smaller,
    double_of,
    shift,
    signed_bits,
)
from bocage.engine.runtime.jit import inner

#: A choice is the bits of a gain, whose lowest are replaced by the side of missing values and the cut.
CHOICE_BITS = 9
_GAIN_MASK = -1 << CHOICE_BITS
_MISSING_RIGHT = 256
#: A gain below this share of the node's own is a rounding error.
_NOISE = 1e-12

_CHARGE_PER_LEVEL = 0.64
_FREE_LEVELS = 4
#: Past `_FREE_LEVELS`, levels with fewer rows in the node than this move together, as one pool.
_LEAST_LEVEL_ROWS = 10
#: A level's step is shrunk as if it had this many more rows, all typical of the node.
_SHRINKAGE_ROWS = 10.0
_POOL = 256
_ROOM = _POOL + 2 * LANES


class GainTerms(NamedTuple):
    """What judging a node's splits takes, in the units of its cells."""

    gradient: int
    packed: int
    count_bits: int
    min_rows: int
    min_hessian: int
    l2: float  #: Above zero, so that no cut divides by zero.
    dispersion: float
    constrained: bool
    low: float
    high: float
    own_drop: float  #: What a split must beat, as `with_own_drop` sets it.


@inner
def packed_part(sums: Pointer, n_bins: int) -> Pointer:
    """The running sums of hessians and rows, which follow those of gradients."""
    return shift(sums, padded(n_bins + 1))


@inner
def rows_in(terms: GainTerms, packed: int) -> int:
    return packed & ((1 << terms.count_bits) - 1)


@inner
def step_of(terms: GainTerms, gradient: int, packed: int) -> float:
    hessian = max(packed >> terms.count_bits, terms.min_hessian) + terms.l2
    return min(max(-gradient / hessian, terms.low), terms.high)


@inner
def _drop(terms: GainTerms, gradient: int, packed: int, step: float) -> float:
    return -step * (2.0 * gradient + ((packed >> terms.count_bits) + terms.l2) * step)


@inner
def with_own_drop(terms: GainTerms) -> GainTerms:
    own = _drop(terms, terms.gradient, terms.packed, step_of(terms, terms.gradient, terms.packed))
    return GainTerms(*terms[:-1], own + _NOISE * abs(own))


@inner
def _leaves_enough(terms: GainTerms, packed: int) -> bool:
    """Whether a left child and its sibling both have the rows and the hessian of a leaf."""
    spare_rows = rows_in(terms, terms.packed) - 2 * terms.min_rows
    spare_hessian = (terms.packed >> terms.count_bits) - 2 * terms.min_hessian
    rows, hessian = rows_in(terms, packed) - terms.min_rows, (packed >> terms.count_bits) - terms.min_hessian
    return (rows | spare_rows - rows | hessian | spare_hessian - hessian) >= 0


@inner
def gain_of(choice: int) -> float:
    return double_of(choice & _GAIN_MASK)


@inner
def _useful_cuts(terms: GainTerms, packeds: Pointer, count: int, extra: int) -> tuple[int, int]:
    """In a small node, or a skewed column, many cuts at each end leave too few rows on one side."""
    first, most_rows = 0, rows_in(terms, terms.packed) - terms.min_rows
    while count - first > STRIDE and rows_in(terms, packeds[first + STRIDE - 1] + extra) < terms.min_rows:
        first += STRIDE
    while count - first >= STRIDE and rows_in(terms, packeds[count - STRIDE] + extra) > most_rows:
        count -= STRIDE
    return first, count


@inner
def _offered_cuts(terms: GainTerms, packeds: Pointer, count: int, extra: int, draw: int) -> tuple[int, int]:
    """The useful cuts; or, if there is a `draw`, one of those that leave enough rows on both sides."""
    first, stop = _useful_cuts(terms, packeds, count, extra)
    if not draw:
        return first, stop
    while first < stop and rows_in(terms, packeds[first] + extra) < terms.min_rows:
        first += 1
    while first < stop and rows_in(terms, terms.packed - packeds[stop - 1] - extra) < terms.min_rows:
        stop -= 1
    if first == stop:
        return first, stop
    first += as_int(below(stop - first, np.uint64(draw)))
    return first, first + 1


@inner
def _best_cut(
    terms: GainTerms,
    gradients: Pointer,
    packeds: Pointer,
    cuts: tuple[int, int],
    extra: tuple[int, int],
    direction: int,
) -> int:
    """The best of a range of cuts, each of which sends a running sum and `extra` left. Zero if none gains."""
    (first, count), best = cuts, 0
    if terms.constrained:
        for cut in range(first, count):
            gradient, packed = gradients[cut] + extra[0], packeds[cut] + extra[1]
            other_gradient, other_packed = terms.gradient - gradient, terms.packed - packed
            left, right = step_of(terms, gradient, packed), step_of(terms, other_gradient, other_packed)
            drop = _drop(terms, gradient, packed, left) + _drop(terms, other_gradient, other_packed, right)
            allowed = _leaves_enough(terms, packed) & ((right - left) * direction >= 0)
            best = max(best, signed_bits(drop - terms.own_drop) & _GAIN_MASK | 255 - cut if allowed else 0)
    else:
        total_hessian = np.float64(terms.packed >> terms.count_bits)
        for cut in range(first, count):
            left, packed = np.float64(gradients[cut] + extra[0]), packeds[cut] + extra[1]
            right, hessian = terms.gradient - left, np.float64(packed >> terms.count_bits)
            left_hessian, right_hessian = hessian + terms.l2, total_hessian - hessian + terms.l2
            drop = (left**2 * right_hessian + right**2 * left_hessian) / (left_hessian * right_hessian)
            choice = signed_bits(drop - terms.own_drop) & _GAIN_MASK | 255 - cut
            best = max(best, choice if _leaves_enough(terms, packed) else 0)
    return best if best >> CHOICE_BITS else 0


@inner
def _bin_sum(running: Pointer, index: int) -> int:
    return running[index] - (running[index - 1] if index else 0)


@inner
def _order_levels(terms: GainTerms, sums: Pointer, n_bins: int, scratch: Pointer, keys: Pointer) -> int:
    """Count the groups: levels, and the pool. Leave their running sums, then their bins, in `scratch`."""
    packeds, n_present = packed_part(sums, n_bins), 0
    group_gradient, group_packed = shift(scratch, 3 * _ROOM), shift(scratch, 4 * _ROOM)
    group_bin, ranks = shift(scratch, 5 * _ROOM), shift(keys, _ROOM)
    for index in range(n_bins + 1):
        n_present += _bin_sum(packeds, index) != 0
    least = _LEAST_LEVEL_ROWS if n_present > _FREE_LEVELS else 1
    count, pool_gradient, pool_packed = 0, terms.gradient, terms.packed
    for index in range(n_bins + 1):
        gradient, packed = _bin_sum(sums, index), _bin_sum(packeds, index)
        group_gradient[count], group_packed[count], group_bin[count] = gradient, packed, index
        kept = as_int(rows_in(terms, packed) >= least)
        pool_gradient, pool_packed = pool_gradient - kept * gradient, pool_packed - kept * packed
        count += kept
    group_gradient[count], group_packed[count], group_bin[count] = pool_gradient, pool_packed, _POOL
    count += pool_packed != 0

    hessian = (terms.packed >> terms.count_bits) + 1.0
    mean, prior = terms.gradient / hessian, _SHRINKAGE_ROWS * hessian / rows_in(terms, terms.packed)
    for group in range(count):
        curvature = group_packed[group] >> terms.count_bits
        bits = signed_bits((mean * curvature - group_gradient[group]) / (curvature + prior)) >> 32
        keys[group] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) & -256 | group
    count_smaller(keys, count, ranks)
    for group in range(count):
        rank = as_int(ranks[group])
        scratch[rank], scratch[_ROOM + rank] = group_gradient[group], group_packed[group]
        scratch[2 * _ROOM + rank] = group_bin[group]
    gradient = packed = 0
    for rank in range(count):
        gradient, packed = gradient + scratch[rank], packed + scratch[_ROOM + rank]
        scratch[rank], scratch[_ROOM + rank] = gradient, packed
    return count


@inner
def best_of_levels(
    terms: GainTerms, sums: Pointer, n_bins: int, single: bool, scratch: Pointer, keys: Pointer
) -> int:
    """The best split of a column of levels, as an integer that grows with its gain. Zero if there is none."""
    count, zero = _order_levels(terms, sums, n_bins, scratch, keys), as_int(0)
    packeds, nothing = shift(scratch, _ROOM), (zero, zero)
    if single and count > 1:
        lowest = _best_cut(terms, scratch, packeds, (zero, zero + 1), nothing, zero)
        return max(lowest, _best_cut(terms, scratch, packeds, (count - 2, count - 1), nothing, zero))
    choice = _best_cut(terms, scratch, packeds, _useful_cuts(terms, packeds, count - 1, zero), nothing, zero)
    gain = gain_of(choice) - _CHARGE_PER_LEVEL * terms.dispersion * max(count - _FREE_LEVELS, 0)
    return signed_bits(gain) & _GAIN_MASK | choice & 255 if gain > 0 else 0


@inner
def best_of_order(terms: GainTerms, sums: Pointer, n_bins: int, direction: int, draw: int) -> int:
    """Likewise, of an ordered column. Unless it is zero, `draw` picks the one cut that is tried."""
    packeds, zero = packed_part(sums, n_bins), as_int(0)
    # Cuts in the padding leave no row on the right, so they lose. A draw must not fall there.
    count = n_bins if draw else padded(n_bins)
    missing = _bin_sum(sums, n_bins), _bin_sum(packeds, n_bins)
    cuts = _offered_cuts(terms, packeds, count, zero, draw)
    choice = _best_cut(terms, sums, packeds, cuts, (zero, zero), direction)
    choice |= _MISSING_RIGHT if choice else 0
    if not missing[1]:
        return choice
    cuts = _offered_cuts(terms, packeds, count, missing[1], draw)
    return max(choice, _best_cut(terms, sums, packeds, cuts, missing, direction))


@inner
def settle_order(
    terms: GainTerms, sums: Pointer, n_bins: int, node: Any, goes_right: Pointer
) -> tuple[int, int]:
    """Spell out the node's choice on an ordered column. Return the left child's cell."""
    packeds, cut = packed_part(sums, n_bins), 255 - (node["choice"] & 255)
    gradient, packed = sums[cut], packeds[cut]
    last = cut
    while last < n_bins - 1 and packeds[last + 1] == packed:
        last += 1
    # Across empty bins, cut in the middle; with no value on the right, ask "is missing".
    cut = node["cut"] = last if last == n_bins - 1 else (cut + last) >> 1
    node["saw_missing"] = _bin_sum(packeds, n_bins) != 0
    if node["saw_missing"]:
        node["missing_left"] = node["choice"] & _MISSING_RIGHT == 0
    else:
        node["missing_left"] = 2 * rows_in(terms, packed) >= rows_in(terms, terms.packed)
    for index in range(n_bins):
        goes_right[index] = index > cut
    goes_right[n_bins] = not node["missing_left"]
    if node["missing_left"]:
        return gradient + _bin_sum(sums, n_bins), packed + _bin_sum(packeds, n_bins)
    return gradient, packed


@inner
def settle_levels(
    terms: GainTerms,
    sums: Pointer,
    n_bins: int,
    node: Any,
    goes_right: Pointer,
    scratch: Pointer,
    keys: Pointer,
) -> tuple[int, int]:
    """Spell out the node's choice on a column of levels. Return the left child's cell."""
    packeds, cut = packed_part(sums, n_bins), 255 - (node["choice"] & 255)
    count, order = _order_levels(terms, sums, n_bins, scratch, keys), shift(scratch, 2 * _ROOM)
    gradient, packed = scratch[cut], scratch[_ROOM + cut]
    larger_right = 2 * rows_in(terms, packed) < rows_in(terms, terms.packed)
    pool_right = larger_right
    for rank in range(count):
        pool_right = rank > cut if order[rank] == _POOL else pool_right
    for index in range(n_bins + 1):
        goes_right[index] = pool_right if _bin_sum(packeds, index) else larger_right
    for rank in range(count):
        if order[rank] != _POOL:
            goes_right[order[rank]] = rank > cut
    for index in range(n_bins - 1):
        # A level that the node did not see is treated as one that the table does not have.
        goes_right[index] = goes_right[index if _bin_sum(packeds, index) else n_bins - 1]
    for word in range(4):
        node["right_bins"][word] = 0
    for index in range(n_bins):
        node["right_bins"][index >> 6] |= as_int(goes_right[index]) << (index & 63)
    node["saw_missing"], node["missing_left"] = _bin_sum(packeds, n_bins) != 0, goes_right[n_bins] == 0
    return gradient, packed
