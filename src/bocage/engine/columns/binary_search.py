"""Binary search for many values at once."""

from bocage.engine.runtime.intrinsics import Pointer
from bocage.engine.runtime.jit import inner


@inner
def count_below(edges: Pointer, n_edges: int, values: Pointer, count: int, out: Pointer) -> None:
    """For each value, how many of the rising `edges` are below it. NaN has none below.

    All values take each step together and without a branch, so the processor overlaps their loads.
    """
    for row in range(count):
        out[row] = 0
    span = n_edges + 1
    while span > 1:
        half = span >> 1
        for row in range(count):
            out[row] += half * (edges[out[row] + half - 1] < values[row])
        span -= half


@inner
def rank_values(edges: Pointer, n_edges: int, exact: bool, values: Pointer, count: int, out: Pointer) -> None:
    """As `count_below`, but NaN gets `n_edges` + 1, and if `exact`, a value that is no edge gets `n_edges`.

    `edges` must end with one spare element.
    """
    count_below(edges, n_edges, values, count, out)
    for row in range(count if exact else 0):
        out[row] = out[row] if edges[out[row]] == values[row] else n_edges
    for row in range(count):
        out[row] = out[row] if values[row] == values[row] else n_edges + 1
