"""From a node's rows to its histogram, and to its children's rows."""

from typing import Any

from llvmlite import ir
from numba import types

from bocage.engine.refined.state import QUAD, OpenNode, SearchScratch, SearchTable
from bocage.engine.runtime.intrinsics import Pointer, as_int, as_vector, replaces, shift
from bocage.engine.runtime.jit import inner


def add_quad(sums: Pointer, position: int, quads: Pointer, source: int) -> None:
    """Add four adjacent floats to four others, in one instruction."""
    sums[position : position + QUAD] += quads[source : source + QUAD]


@replaces(add_quad, lambda sums, position, quads, source: types.none)
def _add_quad(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    sums, position, quads, source = arguments
    vector = ir.VectorType(ir.FloatType(), QUAD)
    target = as_vector(builder, sums, position, vector)
    addend = builder.load(as_vector(builder, quads, source, vector), align=4)
    builder.store(builder.fadd(builder.load(target, align=4), addend), target, align=4)
    return context.get_dummy_value()


@inner
def histogram_size(table: SearchTable) -> int:
    return table.offsets[table.n_columns] * table.stride


@inner
def gather(table: SearchTable, rows: Pointer, node: OpenNode, histogram: Pointer) -> None:
    n_columns, stride, offsets = table.n_columns, table.stride, table.offsets
    for index in range(histogram_size(table)):
        histogram[index] = 0
    for position in range(node.start, node.stop):
        row = as_int(rows[position])
        bins, sums = shift(table.bins, row * n_columns), shift(table.sums, row * stride)
        if stride == QUAD:
            for column in range(n_columns):
                add_quad(histogram, (offsets[column] + bins[column]) * QUAD, sums, as_int(0))
            continue
        for column in range(n_columns):
            first = (offsets[column] + bins[column]) * stride
            for slot in range(0, stride, QUAD):
                add_quad(histogram, first + slot, sums, slot)


@inner
def sum_node(table: SearchTable, histogram: Pointer, totals: Pointer) -> None:
    for slot in range(table.stride):
        totals[slot] = 0.0
        for index in range(table.offsets[1]):
            totals[slot] += histogram[index * table.stride + slot]


@inner
def partition(
    table: SearchTable, scratch: SearchScratch, node: OpenNode, column: int, goes_left: Pointer, middle: float
) -> tuple[OpenNode, OpenNode]:
    """Put the rows that go left first, and return the children. `middle` is that of the question's cut."""
    rows, right_rows, stop, n_right = scratch.rows, scratch.right_rows, node.start, 0
    for position in range(node.start, node.stop):
        row = rows[position]
        left = as_int(goes_left[table.bins[as_int(row) * table.n_columns + column]])
        rows[stop] = right_rows[n_right] = row
        stop += left
        n_right += 1 - left
    for position in range(n_right):
        rows[stop + position] = right_rows[position]
    rises, falls, depth = table.direction[column] > 0, table.direction[column] < 0, node.depth + 1
    return (
        OpenNode(node.start, stop, depth, middle if falls else node.lower, middle if rises else node.upper),
        OpenNode(stop, node.stop, depth, middle if rises else node.lower, middle if falls else node.upper),
    )
