"""From Sums to splits. This only lays sums out as the engine's core expects: the core does the choosing."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.categories import search_levels
from bocage.engine.cart.column_split import CONSTANT, Cut, lowest_cut, scan_both_ways
from bocage.engine.cart.expand import may_split
from bocage.engine.cart.node_split import first_tied
from bocage.engine.cart.partitions.gather import columns_tried
from bocage.engine.cart.partitions.state import (
    AMOUNT,
    BY_CLASS,
    LOSS,
    POSITIVES,
    ROWS,
    TRY_MORE,
    W2,
    W2R,
    W2R2,
    WEIGHT,
    Sums,
    SumsLayout,
)
from bocage.engine.cart.state import (
    GINI,
    MANY_LEVELS,
    MISSING_LEFT,
    MISSING_RIGHT,
    NO_GAIN,
    NONE_MISSING,
    ORDERED,
    POISSON,
    SQUARED,
    TIE,
    Buffers,
    GrowthLimits,
    Node,
    TrainingArrays,
    new_work,
)
from bocage.engine.cart.summary import chance_from_squares, deal_slots, new_node
from bocage.engine.columns.ranks import Codes
from bocage.engine.columns.thresholds import round_threshold, round_threshold_slowly
from bocage.engine.nodes import LEAF
from bocage.engine.runtime.intrinsics import Pointer, as_int, pointers, shift
from bocage.engine.runtime.jit import inner, kernel


class Choices(NamedTuple):
    buds: NDArray
    class_weights: NDArray[np.float64]
    #: For each split on levels, those that reach it: twice the level, plus 1 if it goes left.
    levels: NDArray[np.int32]


class _ChoiceArrays(NamedTuple):
    layout: SumsLayout
    sums: Sums
    columns: NDArray[np.int64]
    classes: NDArray[np.int64]  #: The class in each of the node's slots.
    levels: NDArray[np.int32]


def choose(sums: Sums, buds: NDArray, layout: SumsLayout, rules: GrowthLimits) -> Choices:
    # No column has more bins than this stand-in has rows, so the core's buffers are large enough.
    rows, cells = np.empty(layout.n_bins.max(), np.uint32), np.empty(layout.n_bins.max())
    codes = Codes(*[layout.n_bins] * 4)
    work = new_work(
        TrainingArrays(codes, layout.split_kind, layout.direction, cells, cells, False, rows), rules
    )
    columns, buds = columns_tried(buds, rules, len(layout.n_bins)), buds.copy()
    classes, levels = np.zeros(layout.n_sums + 1, np.int64), np.empty(len(sums.bins), np.int32)
    n_levels = _choose(_ChoiceArrays(layout, sums, columns, classes, levels), rules, work, buds)
    return Choices(buds, sums.totals[:, BY_CLASS : BY_CLASS + layout.n_sums].copy(), levels[:n_levels].copy())


@kernel
def _choose(arrays: _ChoiceArrays, rules: GrowthLimits, buffers: Buffers, buds: NDArray) -> int:
    bench, work, first, n_levels = pointers(arrays), pointers(buffers), as_int(0), as_int(0)
    for number in range(len(buds)):
        bud, totals, extremes = buds[number], arrays.sums.totals[number], arrays.sums.extremes[number]
        bud["column"], bud["merit"], bud["first_level"], bud["n_levels"] = LEAF, 0.0, n_levels, 0
        node, chance = _describe(bench, rules, work, bud, pointers(totals), pointers(extremes))
        bud["rows"], bud["weight"], bud["value"] = node.size, node.weight, node.value
        bud["impurity"] = node.impurity
        if bud["n_tried"] and may_split(node, rules, bud["depth"]):
            _split(bench, rules, work, node, chance, bud, first, len(arrays.layout.n_bins))
        first, n_levels = first + bud["n_tried"], n_levels + bud["n_levels"]
    return n_levels


@inner
def _describe(
    bench: _ChoiceArrays, rules: GrowthLimits, work: Buffers, bud: Any, totals: Pointer, extremes: Pointer
) -> tuple:
    """What `summarise` and `chance_gain` make of a node's rows, from their totals."""
    weight, amount, centre, n_classes = totals[WEIGHT], totals[AMOUNT], bud["centre"], bench.layout.n_sums
    criterion, value, impurity, n_sums, squares = rules.criterion, extremes[1], 0.0, as_int(1), 0.0
    work.totals[0], work.totals[1], work.spare[0] = weight, amount, totals[POSITIVES]
    mixed = -extremes[0] < extremes[1]
    if mixed and n_classes > 1:
        for label in range(n_classes):
            work.running[label] = totals[BY_CLASS + label]
        n_sums, impurity = deal_slots(work, rules)
        for label in range(n_classes):
            bench.classes[as_int(work.running[label])] = label
        value, squares = work.totals[n_sums] / weight, totals[W2]
        if n_sums == 2 and criterion == GINI:
            by_class = shift(totals, BY_CLASS + n_classes)
            squares = 2 * (
                by_class[bench.classes[1]] * value**2 + by_class[bench.classes[2]] * (1 - value) ** 2
            )
            criterion, n_sums, work.totals[1] = SQUARED, as_int(1), math.sqrt(2.0) * work.totals[2]
    elif mixed:
        if criterion == POISSON:
            value = amount / weight
            impurity = totals[LOSS] - amount * math.log(value / centre)
        else:
            value, impurity = (centre * weight + amount) / weight, totals[LOSS] - amount * amount / weight
        drift = value - centre
        squares = max(totals[W2R2] - 2 * drift * totals[W2R] + drift * drift * totals[W2], 0.0)
    figures, bounds = (value, max(impurity, 1e-300) if mixed else 0.0, 1.0), (bud["lower"], bud["upper"])
    size = as_int(totals[ROWS])
    node = new_node(rules, work, bench.layout.weighted, size, figures, criterion, n_sums, bounds)
    return node, chance_from_squares(node, work, squares) if mixed else 0.0


@inner
def _split(
    bench: _ChoiceArrays,
    rules: GrowthLimits,
    work: Buffers,
    node: Node,
    chance: float,
    bud: Any,
    first: int,
    n_columns: int,
) -> None:
    best, varied, turn, tolerance = NO_GAIN, False, 0, TIE * node.impurity
    while turn < bud["n_tried"] and (turn < rules.max_columns or not varied):
        work.merits[turn] = _search(bench, work, node, chance, first + turn, (np.inf, 0.0)).best
        best, varied = max(best, work.merits[turn]), varied or work.merits[turn] != CONSTANT
        turn += 1
    if best < 0:
        bud["column"] = LEAF if varied or turn == n_columns else TRY_MORE
        return
    index = first + first_tied(work.merits, best, tolerance)
    cut = _search(bench, work, node, chance, index, (NO_GAIN / 2, best - tolerance))
    if cut.gain + tolerance >= rules.min_gain:
        bud["column"], bud["merit"] = bench.columns[index], cut.merit if cut.merit > tolerance else 0.0
        _record(bench, work, cut, bud, index)


@inner
def _search(bench: _ChoiceArrays, work: Buffers, node: Node, chance: float, index: int, bar: tuple) -> Cut:
    """As `search_column`, on list `index`. The cut's `last_left` is a position in that list."""
    layout, sums, column = bench.layout, bench.sums, bench.columns[index]
    start, n_bins = sums.first[index], sums.first[index + 1] - sums.first[index]
    if n_bins < 2:
        return Cut(CONSTANT, CONSTANT, CONSTANT, 0, False)
    for position in range(n_bins):
        cell, out = (
            shift(sums.cells, (start + position) * layout.width),
            shift(work.histogram, position * node.stride),
        )
        out[0], out[1] = cell[0], cell[1]
        if layout.n_sums > 1 and node.n_sums == 1:
            out[1] = math.sqrt(2.0) * cell[1 + bench.classes[2]]
        for slot in range(1, node.n_sums + 1 if node.n_sums > 1 else 0):
            out[slot] = cell[1 + bench.classes[slot]]
        if node.count_at:
            out[node.count_at] = cell[layout.count_at]
        if node.criterion == POISSON:
            out[node.stride - 1] = cell[layout.width - 1]
    if layout.split_kind[column] != ORDERED:
        charged = chance if layout.split_kind[column] == MANY_LEVELS else 0.0
        merit, gain = search_levels(node, work, None, n_bins, charged)
        return Cut(merit, merit, gain, 0, False)
    has_missing, direction = (
        sums.bins[start + n_bins - 1] == layout.n_bins[column] - 1,
        layout.direction[column],
    )
    best, n_second = scan_both_ways(node, work, None, work.histogram, n_bins, False, has_missing, direction)
    if best <= bar[0]:
        return Cut(best, best, best, 0, False)
    last_left, missing_left, gain = lowest_cut(node, work, n_bins, n_second, best, bar)
    return Cut(best, gain, gain, last_left, missing_left)


@inner
def _record(bench: _ChoiceArrays, work: Buffers, cut: Cut, bud: Any, index: int) -> None:
    """Write down the question, and what each child will hold."""
    layout, sums, column = bench.layout, bench.sums, bench.columns[index]
    start, missing = sums.first[index], layout.n_bins[column] - 1
    by_level = layout.split_kind[column] != ORDERED
    rows = left_weight = left_sum = right_weight = right_sum = 0.0
    bud["missing"] = NONE_MISSING
    for position in range(sums.first[index + 1] - start):
        code, cell = sums.bins[start + position], shift(sums.cells, (start + position) * layout.width)
        left = position <= cut.last_left or (code == missing and cut.missing_left)
        left = work.bin_left[position] != 0 if by_level else left
        if code == missing:
            bud["missing"] = MISSING_LEFT if left else MISSING_RIGHT
        elif by_level:
            bench.levels[bud["first_level"] + bud["n_levels"]] = 2 * code + left
            bud["n_levels"] += 1
        if left:
            rows += cell[layout.count_at]
            left_weight, left_sum = left_weight + cell[0], left_sum + cell[layout.n_sums]
        else:
            right_weight, right_sum = right_weight + cell[0], right_sum + cell[layout.n_sums]
    centre = bud["centre"] if layout.criterion == SQUARED else 0.0
    bud["left_rows"], bud["left_weight"] = as_int(rows), left_weight
    bud["left_value"], bud["right_value"] = centre + left_sum / left_weight, centre + right_sum / right_weight
    high = sums.bins[start + cut.last_left + 1]
    bud["low_bin"], bud["high_bin"] = sums.bins[start + cut.last_left], -1 if high == missing else high


def thresholds_between(low: NDArray, high: NDArray, in_seconds: bool) -> NDArray[np.float64]:
    found = np.empty(len(low))
    _round_thresholds(low, high, in_seconds, found)
    for index in np.flatnonzero(np.isnan(found)):
        found[index] = round_threshold_slowly(float(low[index]), float(high[index]))
    return found


@kernel
def _round_thresholds(low: NDArray, high: NDArray, in_seconds: bool, out: NDArray) -> None:
    for index in range(len(low)):
        out[index] = round_threshold(low[index], high[index], in_seconds)
