"""The growth kernel: split open nodes, depth first, until a budget of work is spent."""

from typing import NamedTuple

from numpy.typing import NDArray

from bocage.engine.cart.column_split import Cut, partition
from bocage.engine.cart.node_split import Turns, choose_split
from bocage.engine.cart.state import NO_GAIN, TIE, Buffers, GrowthLimits, Links, Node, TrainingArrays
from bocage.engine.cart.summary import summarise
from bocage.engine.nodes import LEAF
from bocage.engine.runtime.intrinsics import as_int, pointers, shift
from bocage.engine.runtime.jit import compact_kernel, inner

# What a call does with a node: all of it; only score some columns; or split on scores already in `buffers`.
SEARCH, SCORE, COMMIT = range(3)

#: Taking the smaller child first keeps the stack within the logarithm of the number of rows.
STACK_ROOM = 64


class Orders(NamedTuple):
    """What one call of `expand` is to do."""

    budget: int  #: Return after about this many rows have been visited.
    mode: int = SEARCH
    first_column: int = 0
    stop_column: int = 0


@inner
def room_for(n_rows: int, levels: int) -> int:
    """The most nodes that a subtree can have."""
    return 2 * min(n_rows, 1 << min(levels, 32)) - 1


@inner
def may_split(node: Node, limits: GrowthLimits, depth: int) -> bool:
    return (
        node.impurity > 0
        and depth < limits.max_depth
        and node.size >= max(limits.min_split, 2 * limits.min_leaf)
        and node.weight >= 2 * limits.min_leaf_weight * (1 - 1e-12)
    )


@compact_kernel
def expand(
    arrays: TrainingArrays,
    limits: GrowthLimits,
    buffer_arrays: Buffers,
    lists: Links | None,
    nodes: NDArray,
    stack: NDArray,
    height: int,
    orders: Orders,
) -> tuple[int, int, int]:
    """Work on the top of `stack`. Return its new height, the splits made and the rows that reached a leaf."""
    table, buffers = pointers(arrays), pointers(buffer_arrays)
    n_columns = len(arrays.split_kind)
    first, last = (orders.first_column, orders.stop_column) if orders.mode else (0, n_columns)
    turns = Turns(as_int(first), as_int(last), n_columns, orders.mode == COMMIT)
    spent = n_splits = n_settled = 0
    while height and spent < orders.budget:
        entry = stack[height - 1]
        number, start, stop, depth = entry["node"], entry["start"], entry["stop"], entry["depth"]
        lower, upper, size = entry["lower"], entry["upper"], stop - start
        spent += size
        rows = shift(table.rows, start)
        node = summarise(table, limits, buffers, pointers(lists), rows, size, (lower, upper))
        tolerance = TIE * node.impurity
        column, cut = as_int(LEAF), Cut(NO_GAIN, NO_GAIN, NO_GAIN, 0, False)
        if may_split(node, limits, depth):
            column, cut = choose_split(table, limits, node, buffers, pointers(lists), start, turns)
        if orders.mode == SCORE:
            return height, 0, 0

        height -= 1
        record = nodes[number]
        record["column"], record["rows"], record["weight"] = LEAF, size, node.weight
        record["value"] = min(max(node.value, lower), upper)
        record["impurity"], record["merit"] = node.impurity, 0.0
        if column == LEAF or cut.gain + tolerance < limits.min_gain:
            n_settled += size
            continue
        n_left, side, low_row, high_row = partition(table, buffers, column, cut, rows, size)
        n_splits += 1
        to_right = 1 + room_for(n_left, limits.max_depth - depth - 1)
        record["column"], record["missing"], record["to_right"] = column, side, to_right
        record["low_row"], record["high_row"] = low_row, high_row
        record["merit"] = cut.merit if cut.merit > tolerance else 0.0

        middle, direction = 0.0, table.direction[column]
        for child in range(2 if direction else 0):
            part, count = (shift(rows, n_left), size - n_left) if child else (rows, n_left)
            middle += (
                summarise(table, limits, buffers, pointers(lists), part, count, (lower, upper)).value / 2
            )
        middle = min(max(middle, lower), upper)
        for child in range(2):
            entry = stack[height + (child ^ (2 * n_left <= size))]
            entry["node"], entry["depth"] = number + (to_right if child else 1), depth + 1
            entry["start"], entry["stop"] = (start + n_left, stop) if child else (start, start + n_left)
            rises = direction * (2 * child - 1)
            entry["lower"], entry["upper"] = middle if rises > 0 else lower, middle if rises < 0 else upper
        height += 2
    return height, n_splits, n_settled
