"""From one part's rows to Sums, and from the Sums of several parts to one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.node_split import draw_column
from bocage.engine.cart.partitions.state import (
    AMOUNT,
    BY_CLASS,
    LOSS,
    POSITIVES,
    ROWS,
    W2,
    W2R,
    W2R2,
    WEIGHT,
    Sums,
    SumsLayout,
)
from bocage.engine.cart.state import POISSON, GrowthLimits
from bocage.engine.columns.matrix import Cells, Matrix, read_cell
from bocage.engine.runtime.intrinsics import Pointer, add_pair, as_int, pointers, popcount, shift
from bocage.engine.runtime.jit import inner, kernel

_ONE = np.uint64(1)


class _Scratch(NamedTuple):
    """A dense histogram, with a bit for each bin that may hold rows. Both are zero between uses."""

    histogram: NDArray[np.float64]
    touched: NDArray[np.uint64]


class _NodeRows(NamedTuple):
    target: NDArray[np.float64]
    weight: NDArray[np.float64]
    order: NDArray[np.uint32]  #: Node by node.
    ends: NDArray[np.int64]
    pairs: NDArray[np.float64]  #: As in `state.Buffers`, and so are the next two.
    slots: NDArray[np.uint16]
    keys: NDArray[np.uint32]


def _new_scratch(layout: SumsLayout) -> _Scratch:
    n_bins = int(layout.n_bins.max())
    return _Scratch(np.zeros(n_bins * layout.width), np.zeros(n_bins // 64 + 1, np.uint64))


def columns_tried(records: NDArray, limits: GrowthLimits, n_columns: int) -> NDArray[np.int64]:
    """The column of each list of a histogram."""
    columns = np.empty(records["n_tried"].sum(), np.int64)
    _list_columns(records, limits, np.empty(n_columns, np.int64), columns)
    return columns


@kernel
def _list_columns(records: NDArray, limits: GrowthLimits, tried: NDArray, columns: NDArray) -> None:
    count, n_columns = 0, len(tried)
    for record in records:
        for column in range(n_columns):
            tried[column] = column
        for turn in range(record["n_tried"]):
            if limits.max_columns < n_columns:
                other = draw_column(limits, record["start"], record["rows"], turn, n_columns)
                tried[turn], tried[other] = tried[other], tried[turn]
            columns[count] = tried[turn]
            count += 1


def gather(
    bins: Matrix,
    target: NDArray,
    weight: NDArray,
    place: NDArray,
    records: NDArray,
    layout: SumsLayout,
    limits: GrowthLimits,
) -> Sums:
    """`place` holds each row's position among `records`, or -1. Rows of weight zero do not count."""
    ends, order = np.zeros(len(records), np.int64), np.empty(len(place), np.uint32)
    _order_rows(place, weight, ends, order)
    sizes, columns = np.diff(ends, prepend=0), columns_tried(records, limits, bins.n_columns)
    largest = sizes.max()
    room = np.minimum(np.repeat(sizes, records["n_tried"]), layout.n_bins[columns]).sum()
    buffers = np.empty(2 * largest), np.empty(largest, np.uint16), np.empty(largest, np.uint32)
    sums = Sums(
        np.zeros((len(records), BY_CLASS + 2 * layout.n_sums)),
        np.full((len(records), 2), -np.inf),
        *_new_lists(len(columns), room, layout),
    )
    rows = _NodeRows(target, weight, order, ends, *buffers)
    _gather(bins.cells, rows, records, columns, layout, _new_scratch(layout), sums)
    return _trimmed(sums, layout)


def _new_lists(n_lists: int, room: int, layout: SumsLayout) -> tuple[NDArray, NDArray, NDArray]:
    return np.zeros(n_lists + 1, np.int64), np.empty(room, np.int32), np.empty(room * layout.width)


def _trimmed(sums: Sums, layout: SumsLayout) -> Sums:
    count = sums.first[-1]
    return sums._replace(bins=sums.bins[:count].copy(), cells=sums.cells[: count * layout.width].copy())


@kernel
def _order_rows(place: NDArray, weight: NDArray, ends: NDArray, order: NDArray) -> None:
    for row in range(len(place)):
        if place[row] >= 0 and weight[row] > 0:
            ends[place[row]] += 1
    start = 0
    for node in range(len(ends)):
        ends[node], start = start, start + ends[node]
    for row in range(len(place)):
        if place[row] >= 0 and weight[row] > 0:
            order[ends[place[row]]] = row
            ends[place[row]] += 1


@kernel
def _gather(
    table: Cells,
    arrays: _NodeRows,
    records: NDArray,
    columns: NDArray,
    plan: SumsLayout,
    spare: _Scratch,
    out: Sums,
) -> None:
    cells, rows, layout = pointers(table), pointers(arrays), pointers(plan)
    scratch, sums, start, index = pointers(spare), pointers(out), 0, 0
    for node in range(len(records)):
        order, size = shift(rows.order, start), rows.ends[node] - start
        start += size
        totals, extremes = out.totals[node], out.extremes[node]
        _total(rows, order, size, records[node]["centre"], layout, pointers(totals), pointers(extremes))
        for _ in range(records[node]["n_tried"]):
            n_bins = layout.n_bins[columns[index]]
            for position in range(size):
                code = read_cell(cells, columns[index], as_int(order[position]))
                rows.keys[position] = as_int(code) if code == code else n_bins - 1
            _add_rows(rows, size, n_bins, layout, scratch)
            _emit(scratch, n_bins, layout.width, sums, as_int(index))
            index += 1


@inner
def _total(
    rows: _NodeRows,
    order: Pointer,
    size: int,
    centre: float,
    layout: SumsLayout,
    totals: Pointer,
    extremes: Pointer,
) -> None:
    totals[ROWS] = size
    for position in range(size):
        weight, target = rows.weight[order[position]], rows.target[order[position]]
        residual, slot = target - centre, 0
        amount = weight * residual
        if layout.n_sums > 1:
            slot, amount = as_int(target), weight
            totals[BY_CLASS + slot] += weight
            totals[BY_CLASS + layout.n_sums + slot] += weight * weight
        elif layout.criterion == POISSON:
            amount = weight * target
            totals[LOSS] += amount * math.log(target / centre) if target > 0 else 0.0
            totals[POSITIVES] += target > 0
        else:
            totals[LOSS] += amount * residual
        rows.pairs[2 * position], rows.pairs[2 * position + 1], rows.slots[position] = (
            weight,
            amount,
            slot + 1,
        )
        totals[WEIGHT] += weight
        totals[AMOUNT] += amount
        totals[W2] += weight * weight
        totals[W2R] += weight * weight * residual
        totals[W2R2] += (weight * residual) ** 2
        extremes[0], extremes[1] = max(extremes[0], -target), max(extremes[1], target)


@inner
def _add_rows(rows: _NodeRows, size: int, n_bins: int, layout: SumsLayout, scratch: _Scratch) -> None:
    for position in range(size):
        cell = shift(scratch.histogram, rows.keys[position] * layout.width)
        if layout.n_sums == 1:
            add_pair(cell, as_int(0), rows.pairs, 2 * position)
        else:
            cell[0] += rows.pairs[2 * position]
            cell[rows.slots[position]] += rows.pairs[2 * position]
        if layout.count_at:
            cell[layout.count_at] += 1.0
        if layout.criterion == POISSON:
            cell[layout.width - 1] += rows.pairs[2 * position + 1] > 0
    for index in range(min(size, n_bins)):
        _touch(scratch, as_int(rows.keys[index]) if size < n_bins else index)


@inner
def _touch(scratch: _Scratch, code: int) -> None:
    scratch.touched[code >> 6] |= _ONE << np.uint64(code & 63)


@inner
def _emit(scratch: _Scratch, n_bins: int, width: int, sums: Sums, index: int) -> None:
    """Move the bins that hold rows from the scratch histogram to list `index`."""
    count = sums.first[index]
    for word in range((n_bins + 63) >> 6):
        bits = scratch.touched[word]
        scratch.touched[word] = 0
        while bits:
            code = 64 * word + as_int(popcount((bits ^ (bits - _ONE)) >> _ONE))
            bits &= bits - _ONE
            cell = shift(scratch.histogram, code * width)
            if cell[0] > 0:
                sums.bins[count] = code
                for slot in range(width):
                    sums.cells[count * width + slot], cell[slot] = cell[slot], 0.0
                count += 1
    sums.first[index + 1] = count


def add_up(parts: Sequence[Sums], layout: SumsLayout) -> Sums:
    totals, extremes, firsts, bins, cells = zip(*parts, strict=True)
    offsets = np.cumsum([0, *map(len, bins)])
    room = np.minimum(np.diff(firsts).sum(axis=0), layout.n_bins.max()).sum()
    sums = Sums(
        np.sum(totals, axis=0), np.max(extremes, axis=0), *_new_lists(len(firsts[0]) - 1, room, layout)
    )
    first = np.array(firsts) + offsets[:-1, None]
    _add_up(first, np.concatenate(bins), np.concatenate(cells), layout.width, _new_scratch(layout), sums)
    return _trimmed(sums, layout)


@kernel
def _add_up(first: NDArray, bins: NDArray, cells: NDArray, width: int, spare: _Scratch, out: Sums) -> None:
    scratch = pointers(spare)
    for index in range(first.shape[1] - 1):
        n_bins = 0
        for part in range(len(first)):
            for entry in range(first[part, index], first[part, index + 1]):
                code = as_int(bins[entry])
                n_bins = max(n_bins, code + 1)
                _touch(scratch, code)
                for slot in range(width):
                    scratch.histogram[code * width + slot] += cells[entry * width + slot]
        _emit(scratch, as_int(n_bins), width, pointers(out), index)
