"""The values of a grown tree's leaves, and adding them to the rows' scores."""

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.shards import bounds_of
from bocage.engine.boosting.state import BoostingLimits, Shards, TargetArrays
from bocage.engine.runtime.intrinsics import Pointer, as_int, shift, signed_bits
from bocage.engine.runtime.jit import inner

#: Scores are updated this many rows at a time, leaf by leaf, so that they stay in the cache meanwhile.
_WINDOW = 1 << 16


@inner
def weight_scale(limits: BoostingLimits) -> float:
    """Weights are summed as whole numbers too, once multiplied by this."""
    return np.float64(1 << min(62 - limits.count_bits, 52))


@inner
def _whole_weight(outcome: TargetArrays, row: int, scale: float) -> int:
    return as_int(np.ceil(outcome.weight[row] * scale)) if outcome.weighted else 1


@inner
def leaf_quantile(
    shards: Shards, outcome: TargetArrays, limits: BoostingLimits, leaf: int, start: int
) -> float:
    """The weighted quantile of a leaf's residuals, by selection. Between two, it is their middle."""
    values, weights = shift(shards.residuals, start), shift(shards.cells, start)
    count, total, scale = 0, 0, weight_scale(limits)
    for shard in range(shards.n_shards):
        bounds = bounds_of(shards, shard, leaf)
        for position in range(bounds[0], bounds[1]):
            row = as_int(shards.rows[position])
            values[count] = outcome.y[row] - outcome.scores[row]
            weights[count] = _whole_weight(outcome, row, scale)
            total += weights[count]
            count += 1
    wanted, passed, above = outcome.quantile * total, 0, np.inf
    while count:
        pivot = values[(signed_bits(values[0]) >> 8 & 0xFFFFFFFFFF ^ count >> 1) % count]
        below = equal = 0
        for position in range(count):
            below += weights[position] * (values[position] < pivot)
            equal += weights[position] * (values[position] == pivot)
        goes_down = below > 0 and passed + below >= wanted
        if not goes_down and passed + below + equal >= wanted:
            if passed + below + equal > wanted:
                return pivot
            for position in range(count):
                above = min(above, values[position] if values[position] > pivot else above)
            return pivot / 2 + above / 2 if above < np.inf else pivot
        above, passed = (pivot, passed) if goes_down else (above, passed + below + equal)
        sign, n_kept = -1.0 if goes_down else 1.0, 0
        for position in range(count):
            value = values[position]
            values[n_kept], weights[n_kept] = value, weights[position]
            n_kept += sign * value > sign * pivot
        count = n_kept
    return 0.0


@inner
def bound_children(nodes: NDArray, parent: int, direction: int, middle: float) -> None:
    """Under a monotonic constraint, `middle` parts all that lies below one child from the other's."""
    node = nodes[parent]
    for side in range(2):
        child, sign = nodes[node["left"] + side], direction * (2 * side - 1)
        child["low"] = middle if sign > 0 else node["low"]
        child["high"] = middle if sign < 0 else node["high"]


@inner
def restore_monotony(nodes: NDArray, n_nodes: int, limits: BoostingLimits) -> None:
    """Quantiles replace the steps that growth kept in order, so they are bounded afresh."""
    for index in range(n_nodes - 1, -1, -1):
        first = nodes[index]["left"]
        if first:
            left, right = nodes[first], nodes[first + 1]
            total = left["value"] * left["rows"] + right["value"] * right["rows"]
            nodes[index]["value"] = total / nodes[index]["rows"]
    for index in range(n_nodes):
        node = nodes[index]
        node["value"] = min(max(node["value"], node["low"]), node["high"])
        if node["left"]:
            middle = (nodes[node["left"]]["value"] + nodes[node["left"] + 1]["value"]) / 2
            middle = min(max(middle, node["low"]), node["high"])
            bound_children(nodes, index, limits.direction[node["column"]], middle)


@inner
def weigh_leaves(
    shards: Shards, shard: int, outcome: TargetArrays, limits: BoostingLimits, nodes: NDArray, count: int
) -> None:
    scale = weight_scale(limits)
    for leaf in range(count):
        bounds, total = bounds_of(shards, shard, leaf), 0
        for position in range(bounds[0], bounds[0] if nodes[leaf]["left"] else bounds[1]):
            total += _whole_weight(outcome, as_int(shards.rows[position]), scale)
        shards.weights[shard * shards.max_nodes + leaf] = total


@inner
def add_leaves(shards: Shards, shard: int, nodes: NDArray, count: int, scores: Pointer, n_rows: int) -> None:
    """This uses the leaves' bounds up."""
    rows = shards.rows
    for limit in range(_WINDOW, n_rows + _WINDOW, _WINDOW):
        for leaf in range(count):
            bounds, value = bounds_of(shards, shard, leaf), nodes[leaf]["value"]
            for side in range(0, 0 if nodes[leaf]["left"] else 4, 2):
                position, stop = bounds[side], bounds[side + 1]
                while position < stop and rows[position] < limit:
                    scores[rows[position]] += value
                    position += 1
                bounds[side] = position
