"""From a Growth, which speaks of rows and codes, to a Tree, which speaks of values and levels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.grower import Growth
from bocage.engine.cart.state import MISSING_LEFT, NONE_MISSING, ORDERED, TrainingArrays
from bocage.engine.columns.matrix import Cells, Matrix, read_cell
from bocage.engine.columns.thresholds import round_threshold, round_threshold_slowly
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.runtime.intrinsics import as_int, pointers, prefetch
from bocage.engine.runtime.jit import kernel
from bocage.engine.runtime.threads import ThreadBudget


class _TreeArrays(NamedTuple):
    source: NDArray[np.int32]
    start: NDArray[np.int32]
    column: NDArray[np.int32]
    left: NDArray[np.int32]
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    saw_missing: NDArray[np.bool_]
    unseen_left: NDArray[np.bool_]
    lists_all: NDArray[np.bool_]
    value: NDArray[np.float64]
    rows: NDArray[np.int64]
    weight: NDArray[np.float64]
    impurity: NDArray[np.float64]
    merit: NDArray[np.float64]


class _Cuts(NamedTuple):
    """The splits that need a threshold, with the rows whose values it lies between."""

    node: NDArray[np.int32]
    low_row: NDArray[np.int32]
    high_row: NDArray[np.int32]


_AHEAD, _BLOCK = 8, 256
_LAYOUT_TYPES = ("i4", "i4", "i4", "i4", "f8", "?", "?", "?", "?", "f8", "i8", "f8", "f8", "f8")


def assemble(
    growth: Growth,
    table: TrainingArrays,
    matrix: Matrix,
    in_seconds: NDArray[np.bool_],
    n_classes: int,
    threads: ThreadBudget,
    repeats: NDArray | None = None,
) -> Tree:
    """`repeats` gives, per row of the table, how many rows it stands for."""
    out = _TreeArrays(*(np.zeros(growth.n_nodes, dtype) for dtype in _LAYOUT_TYPES))
    cuts = _Cuts(*np.empty((3, growth.n_nodes // 2), np.int32))
    n_cuts = _lay_out(growth.nodes, table.split_kind, out, cuts)

    def set_thresholds(span: tuple[int, int]) -> None:
        _set_thresholds(
            cuts, *span, matrix.cells, in_seconds, np.empty(2 * _BLOCK), out.column, out.threshold
        )

    threads.map(set_thresholds, threads.spans(n_cuts, 4_000, 2_000_000))
    for cut in np.flatnonzero(np.isnan(out.threshold[cuts.node[:n_cuts]])):
        node, *neighbours = (array[cut] for array in cuts)
        out.threshold[node] = round_threshold_slowly(
            *map(float, matrix.columns[out.column[node]][neighbours])
        )

    if n_classes not in (0, 2):
        value = np.zeros((growth.n_nodes, n_classes))
        _share_classes(out, growth.rows, table.target, table.weight, table.weighted, value)
    else:
        value = np.column_stack([1 - out.value, out.value]) if n_classes == 2 else out.value[:, None]
    listing = _list_levels(out, np.flatnonzero(np.isnan(out.threshold)), growth.rows, table, matrix)
    if repeats is not None:
        before = np.append(0, np.cumsum(repeats[growth.rows]))
        out.rows[:] = before[out.start + out.rows] - before[out.start]
    shared: dict = {name: getattr(out, name) for name in out._fields[2:]}
    return Tree(**(shared | dict(listing, value=value)))


@kernel
def _lay_out(nodes: NDArray, split_kind: NDArray, layout: _TreeArrays, cuts: _Cuts) -> int:
    """Return the number of `cuts`."""
    out, n_placed, n_cuts = pointers(layout), 1, 0
    for node in range(len(layout.source)):
        if node + _AHEAD < n_placed:  # The nodes are in another order, so each would miss the cache.
            prefetch(pointers(nodes), as_int(out.source[node + _AHEAD]))
            prefetch(pointers(nodes), as_int(out.source[node + _AHEAD]) + 2)
        source = out.source[node]
        record = nodes[source]
        column = as_int(record["column"])
        out.column[node], out.rows[node], out.weight[node] = column, record["rows"], record["weight"]
        out.value[node], out.impurity[node] = record["value"], record["impurity"] / record["weight"]
        if column == LEAF:
            continue
        out.merit[node] = record["merit"] / nodes[0]["impurity"]
        out.left[node] = n_placed
        out.source[n_placed], out.source[n_placed + 1] = source + 1, source + record["to_right"]
        out.start[n_placed] = out.start[node]
        out.start[n_placed + 1] = out.start[node] + nodes[source + 1]["rows"]
        n_placed += 2
        heavier_left = nodes[source + 1]["weight"] >= record["weight"] * (0.5 - 1e-12)
        out.saw_missing[node] = record["missing"] != NONE_MISSING
        out.missing_left[node] = record["missing"] == MISSING_LEFT if out.saw_missing[node] else heavier_left
        if split_kind[column] != ORDERED:
            out.threshold[node], out.unseen_left[node] = np.nan, heavier_left
        elif record["high_row"] < 0:
            out.threshold[node] = np.inf
        else:
            cuts.node[n_cuts] = node
            cuts.low_row[n_cuts], cuts.high_row[n_cuts] = record["low_row"], record["high_row"]
            n_cuts += 1
    return n_cuts


@kernel
def _set_thresholds(
    cut_arrays: _Cuts,
    start: int,
    stop: int,
    cells: Cells,
    in_seconds: NDArray,
    ends: NDArray,
    column: NDArray,
    threshold: NDArray,
) -> None:
    cuts, values = pointers(cut_arrays), pointers(cells)
    for first in range(start, stop, _BLOCK):
        count = min(_BLOCK, stop - first)
        # Apart from the rounding, whose branches would make each read wait for the one before.
        for index in range(count):
            own = as_int(column[cuts.node[first + index]])
            ends[2 * index] = read_cell(values, own, as_int(cuts.low_row[first + index]))
            ends[2 * index + 1] = read_cell(values, own, as_int(cuts.high_row[first + index]))
        for index in range(count):
            node = cuts.node[first + index]
            threshold[node] = round_threshold(ends[2 * index], ends[2 * index + 1], in_seconds[column[node]])


@kernel
def _share_classes(
    layout: _TreeArrays, rows: NDArray, target: NDArray, weight: NDArray, weighted: bool, value: NDArray
) -> None:
    for node in range(len(layout.column) - 1, -1, -1):
        if layout.column[node] == LEAF:
            for position in range(layout.start[node], layout.start[node] + layout.rows[node]):
                value[node, as_int(target[rows[position]])] += weight[rows[position]] if weighted else 1.0
            continue
        left = layout.left[node]
        for label in range(value.shape[1]):
            value[node, label] = value[left, label] + value[left + 1, label]
    for node in range(len(layout.column)):
        for label in range(value.shape[1]):
            value[node, label] /= layout.weight[node]


def _list_levels(
    out: _TreeArrays, splits: NDArray, rows: NDArray, table: TrainingArrays, matrix: Matrix
) -> dict[str, NDArray]:
    n_listed = np.zeros(len(out.column) + 1, np.int64)
    entries = np.empty(0, np.int64)
    if len(splits):
        n_codes = table.codes.n_codes[out.column[splits]]
        entries = np.empty(np.minimum(n_codes, out.rows[splits]).sum(), np.int64)
        n_levels = max(int(np.nanmax(matrix.columns[column])) for column in np.unique(out.column[splits])) + 1
        last_seen = np.full(n_levels, -1, np.int64)
        entries = np.sort(
            entries[: _find_levels(out, splits, rows, matrix.cells, last_seen, entries, n_listed)]
        )
    return {
        "level_start": np.cumsum(n_listed) if len(splits) else n_listed,
        "levels": (entries >> 1 & 0x7FFFFFFF).astype(np.int32),
        "level_left": (entries & 1).astype(bool),
    }


@kernel
def _find_levels(
    layout: _TreeArrays,
    splits: NDArray,
    rows: NDArray,
    cells: Cells,
    last_seen: NDArray,
    entries: NDArray,
    n_listed: NDArray,
) -> int:
    """List the lighter child's levels, which routing needs, and the other's only if that reads shorter."""
    count = 0
    for node in splits:
        column, first, n_lighter = as_int(layout.column[node]), count, 0
        for heavier in range(2):
            goes_left = layout.unseen_left[node] == (heavier == 1)
            child = layout.left[node] + (not goes_left)
            for position in range(layout.start[child], layout.start[child] + layout.rows[child]):
                level = read_cell(pointers(cells), column, as_int(rows[position]))
                if level == level and last_seen[as_int(level)] != node:
                    last_seen[as_int(level)] = node
                    entries[count] = node << 32 | as_int(level) << 1 | goes_left
                    count += 1
            n_lighter = n_lighter if heavier else count - first
        layout.lists_all[node] = count - first <= 2 * n_lighter
        if not layout.lists_all[node]:
            count = first + n_lighter
        n_listed[node + 1] = count - first
    return count
