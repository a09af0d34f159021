"""From Sums to splits. This only lays sums out as the engine's core expects: the core does the choosing."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.categories import search_levels
from bocage.engine.cart.column_split import ANY_MERIT, CONSTANT, Cut, MeritFloors, lowest_cut, scan_both_ways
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
    new_buffers,
)
from bocage.engine.cart.summary import NodeFigures, chance_from_squares, deal_slots, new_node
from bocage.engine.columns.ranks import Codes
from bocage.engine.nodes import LEAF
from bocage.engine.runtime.intrinsics import Pointer, as_int, pointers, shift
from bocage.engine.runtime.jit import inner, kernel


class Choices(NamedTuple):
    """The records of some nodes, with their splits filled in."""

    records: NDArray
    class_weights: NDArray[np.float64]
    #: For each split on levels, those that reach it: twice the level, plus 1 if it goes left.
    levels: NDArray[np.int32]


class _ChoiceArrays(NamedTuple):
    layout: SumsLayout
    sums: Sums
    columns: NDArray[np.int64]
    classes: NDArray[np.int64]  #: The class in each of the node's slots.
    levels: NDArray[np.int32]


def choose(sums: Sums, records: NDArray, layout: SumsLayout, limits: GrowthLimits) -> Choices:
    # No column has more bins than this stand-in has rows, so the core's buffers are large enough.
    rows, cells = np.empty(layout.n_bins.max(), np.uint32), np.empty(layout.n_bins.max())
    codes = Codes(*[layout.n_bins] * len(Codes._fields))
    buffers = new_buffers(
        TrainingArrays(codes, layout.split_kind, layout.direction, cells, cells, False, rows), limits
    )
    columns, records = columns_tried(records, limits, len(layout.n_bins)), records.copy()
    classes, levels = np.zeros(layout.n_sums + 1, np.int64), np.empty(len(sums.bins), np.int32)
    n_levels = _choose(_ChoiceArrays(layout, sums, columns, classes, levels), limits, buffers, records)
    class_weights = sums.totals[:, BY_CLASS : BY_CLASS + layout.n_sums].copy()
    return Choices(records, class_weights, levels[:n_levels].copy())


@kernel
def _choose(arrays: _ChoiceArrays, limits: GrowthLimits, buffer_arrays: Buffers, records: NDArray) -> int:
    inputs, buffers, first, n_levels = pointers(arrays), pointers(buffer_arrays), as_int(0), as_int(0)
    for number in range(len(records)):
        record, totals, extremes = records[number], arrays.sums.totals[number], arrays.sums.extremes[number]
        record["column"], record["merit"], record["first_level"], record["n_levels"] = LEAF, 0.0, n_levels, 0
        node, chance = _describe(inputs, limits, buffers, record, pointers(totals), pointers(extremes))
        record["rows"], record["weight"], record["value"] = node.size, node.weight, node.value
        record["impurity"] = node.impurity
        if record["n_tried"] and may_split(node, limits, record["depth"]):
            _split(inputs, limits, buffers, node, chance, record, first, len(arrays.layout.n_bins))
        first, n_levels = first + record["n_tried"], n_levels + record["n_levels"]
    return n_levels


@inner
def _describe(
    inputs: _ChoiceArrays,
    limits: GrowthLimits,
    buffers: Buffers,
    record: Any,
    totals: Pointer,
    extremes: Pointer,
) -> tuple:
    """What `summarise` and `chance_gain` make of a node's rows, from their totals."""
    weight, amount, centre, n_classes = totals[WEIGHT], totals[AMOUNT], record["centre"], inputs.layout.n_sums
    criterion, value, impurity, n_sums, squares = limits.criterion, extremes[1], 0.0, as_int(1), 0.0
    buffers.totals[0], buffers.totals[1], buffers.spare[0] = weight, amount, totals[POSITIVES]
    mixed = -extremes[0] < extremes[1]
    if mixed and n_classes > 1:
        for label in range(n_classes):
            buffers.running[label] = totals[BY_CLASS + label]
        n_sums, impurity = deal_slots(buffers, limits)
        for label in range(n_classes):
            inputs.classes[as_int(buffers.running[label])] = label
        value, squares = buffers.totals[n_sums] / weight, totals[W2]
        if n_sums == 2 and criterion == GINI:
            by_class = shift(totals, BY_CLASS + n_classes)
            squares = 2 * (
                by_class[inputs.classes[1]] * value**2 + by_class[inputs.classes[2]] * (1 - value) ** 2
            )
            criterion, n_sums, buffers.totals[1] = SQUARED, as_int(1), math.sqrt(2.0) * buffers.totals[2]
    elif mixed:
        if criterion == POISSON:
            value = amount / weight
            impurity = totals[LOSS] - amount * math.log(value / centre)
        else:
            value, impurity = (centre * weight + amount) / weight, totals[LOSS] - amount * amount / weight
        drift = value - centre
        squares = max(totals[W2R2] - 2 * drift * totals[W2R] + drift * drift * totals[W2], 0.0)
    figures = NodeFigures(value, max(impurity, 1e-300) if mixed else 0.0, 1.0)
    size, bounds = as_int(totals[ROWS]), (record["lower"], record["upper"])
    node = new_node(limits, buffers, inputs.layout.weighted, size, figures, criterion, n_sums, bounds)
    return node, chance_from_squares(node, buffers, squares) if mixed else 0.0


@inner
def _split(
    inputs: _ChoiceArrays,
    limits: GrowthLimits,
    buffers: Buffers,
    node: Node,
    chance: float,
    record: Any,
    first: int,
    n_columns: int,
) -> None:
    best, varied, turn, tolerance = NO_GAIN, False, 0, TIE * node.impurity
    merit_only = MeritFloors(np.inf, 0.0)
    while turn < record["n_tried"] and (turn < limits.max_columns or not varied):
        buffers.merits[turn] = _search(inputs, buffers, node, chance, first + turn, merit_only).best
        best, varied = max(best, buffers.merits[turn]), varied or buffers.merits[turn] != CONSTANT
        turn += 1
    if best < 0:
        record["column"] = LEAF if varied or turn == n_columns else TRY_MORE
        return
    index = first + first_tied(buffers.merits, best, tolerance)
    cut = _search(inputs, buffers, node, chance, index, MeritFloors(ANY_MERIT, best - tolerance))
    if cut.gain + tolerance >= limits.min_gain:
        record["column"], record["merit"] = inputs.columns[index], cut.merit if cut.merit > tolerance else 0.0
        _record(inputs, buffers, cut, record, index)


@inner
def _search(
    inputs: _ChoiceArrays, buffers: Buffers, node: Node, chance: float, index: int, floors: MeritFloors
) -> Cut:
    """As `search_column`, on list `index`. The cut's `last_left` is a position in that list."""
    layout, sums, column = inputs.layout, inputs.sums, inputs.columns[index]
    start, n_bins = sums.first[index], sums.first[index + 1] - sums.first[index]
    if n_bins < 2:
        return Cut(CONSTANT, CONSTANT, CONSTANT, 0, False)
    for position in range(n_bins):
        cell = shift(sums.cells, (start + position) * layout.width)
        out = shift(buffers.histogram, position * node.stride)
        out[0], out[1] = cell[0], cell[1]
        if layout.n_sums > 1 and node.n_sums == 1:
            out[1] = math.sqrt(2.0) * cell[1 + inputs.classes[2]]
        for slot in range(1, node.n_sums + 1 if node.n_sums > 1 else 0):
            out[slot] = cell[1 + inputs.classes[slot]]
        if node.count_at:
            out[node.count_at] = cell[layout.count_at]
        if node.criterion == POISSON:
            out[node.stride - 1] = cell[layout.width - 1]
    if layout.split_kind[column] != ORDERED:
        charged = chance if layout.split_kind[column] == MANY_LEVELS else 0.0
        merit, gain = search_levels(node, buffers, None, n_bins, charged)
        return Cut(merit, merit, gain, 0, False)
    has_missing = sums.bins[start + n_bins - 1] == layout.n_bins[column] - 1
    direction = layout.direction[column]
    best, n_second = scan_both_ways(
        node, buffers, None, buffers.histogram, n_bins, False, has_missing, direction
    )
    if best <= floors.column:
        return Cut(best, best, best, 0, False)
    last_left, missing_left, gain = lowest_cut(node, buffers, n_bins, n_second, best, floors)
    return Cut(best, gain, gain, last_left, missing_left)


@inner
def _record(inputs: _ChoiceArrays, buffers: Buffers, cut: Cut, record: Any, index: int) -> None:
    """Write down the question, and what each child will hold."""
    layout, sums, column = inputs.layout, inputs.sums, inputs.columns[index]
    start, missing = sums.first[index], layout.n_bins[column] - 1
    by_level = layout.split_kind[column] != ORDERED
    rows = left_weight = left_sum = right_weight = right_sum = 0.0
    record["missing"] = NONE_MISSING
    for position in range(sums.first[index + 1] - start):
        code, cell = sums.bins[start + position], shift(sums.cells, (start + position) * layout.width)
        left = position <= cut.last_left or (code == missing and cut.missing_left)
        left = buffers.bin_left[position] != 0 if by_level else left
        if code == missing:
            record["missing"] = MISSING_LEFT if left else MISSING_RIGHT
        elif by_level:
            inputs.levels[record["first_level"] + record["n_levels"]] = 2 * code + left
            record["n_levels"] += 1
        if left:
            rows += cell[layout.count_at]
            left_weight, left_sum = left_weight + cell[0], left_sum + cell[layout.n_sums]
        else:
            right_weight, right_sum = right_weight + cell[0], right_sum + cell[layout.n_sums]
    centre = record["centre"] if layout.criterion == SQUARED else 0.0
    record["left_rows"], record["left_weight"] = as_int(rows), left_weight
    record["left_value"] = centre + left_sum / left_weight
    record["right_value"] = centre + right_sum / right_weight
    high = sums.bins[start + cut.last_left + 1]
    record["low_bin"], record["high_bin"] = sums.bins[start + cut.last_left], -1 if high == missing else high
