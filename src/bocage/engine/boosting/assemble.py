"""From grown trees, which speak of bins, to Trees, which speak of values and levels. All at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.boosting.binning import Binning
from bocage.engine.boosting.booster import Grown
from bocage.engine.boosting.choose import gain_of
from bocage.engine.boosting.state import NODE
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.runtime.jit import kernel


class Scaling(NamedTuple):
    """What undoes the scaling that growth worked under."""

    value_exponent: int
    weight_exponent: int
    #: Twice the loss before the first round. Merits are shares of it, so they add up across trees.
    first_loss: float


class _BoostedArrays(NamedTuple):
    source: NDArray[np.int64]
    left: NDArray[np.int32]
    value: NDArray[np.float64]
    weight: NDArray[np.float64]
    gain: NDArray[np.float64]
    gain_below: NDArray[np.float64]


def assemble(grown: Sequence[Grown], binnings: Sequence[Binning], units: Scaling) -> tuple[Tree, ...]:
    """An inner node's value is the mean of its leaves; its impurity, the gain still to come below it."""
    records = np.frombuffer(b"".join(tree.nodes for tree in grown), NODE)
    starts = np.cumsum([0, *(len(tree.nodes) // NODE.itemsize for tree in grown)], dtype=np.int64)
    out = _BoostedArrays(*(np.zeros(len(records), dtype) for dtype in ("i8", "i4", "f8", "f8", "f8", "f8")))
    _lay_out(records, starts, np.array([tree.gain_unit * tree.share for tree in grown]), out)
    out.value[:] *= np.repeat([tree.share for tree in grown], np.diff(starts))

    asks = out.left > 0
    column = np.where(asks, records["column"][out.source], LEAF).astype(np.int32)
    by_level = asks & np.array([binning.by_level for binning in binnings])[column]
    edges = np.concatenate([part for binning in binnings for part in (binning.edges, [np.inf])])
    first_edge = np.cumsum([0, *(binning.n_bins for binning in binnings)])
    threshold, ordered = np.where(by_level, np.nan, 0.0), asks & ~by_level
    threshold[ordered] = edges[first_edge[column[ordered]] + records["cut"][out.source[ordered]]]

    right_bins = records["right_bins"][out.source[by_level]].astype("<i8")
    goes_right = np.unpackbits(right_bins.view(np.uint8), axis=1, bitorder="little").view(bool)
    others_bin = np.diff(first_edge)[column[by_level], None] - 1
    others_right = np.take_along_axis(goes_right, others_bin, axis=1)
    split, listed_bin = np.nonzero((goes_right != others_right) & (np.arange(256) < others_bin))
    listing = np.flatnonzero(by_level)[split]
    levels = edges[first_edge[column[listing]] + listed_bin].astype(np.int32)
    level_left, unseen_left = others_right[split, 0], np.zeros(len(records), bool)
    unseen_left[by_level] = ~others_right[:, 0]
    level_start = np.append(0, np.cumsum(np.bincount(listing, minlength=len(records))))

    weight = np.maximum(out.weight, np.finfo(np.float64).tiny)  # A round may have drawn no row at all.
    per_node = {
        "column": column,
        "left": out.left,
        "threshold": threshold,
        "missing_left": records["missing_left"][out.source] & asks,
        "saw_missing": records["saw_missing"][out.source] & asks,
        "unseen_left": unseen_left,
        "lists_all": np.zeros(len(records), bool),
        "value": np.ldexp(out.value, units.value_exponent)[:, None],
        "rows": records["rows"][out.source],
        "weight": np.maximum(np.ldexp(weight, units.weight_exponent), np.finfo(np.float64).tiny),
        "impurity": out.gain_below / weight,
        "merit": out.gain / units.first_loss,
    }
    trees = []
    for start, stop in zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True):
        first, last = level_start[start], level_start[stop]
        trees.append(
            Tree(
                **{name: array[start:stop] for name, array in per_node.items()},
                level_start=level_start[start : stop + 1] - first,
                levels=levels[first:last],
                level_left=level_left[first:last],
            )
        )
    return tuple(trees)


@kernel
def _lay_out(records: NDArray, starts: NDArray, gain_units: NDArray, out: _BoostedArrays) -> None:
    for tree in range(len(gain_units)):
        start, stop, n_placed = starts[tree], starts[tree + 1], 1
        out.source[start] = start
        for node in range(start, stop):
            record = records[out.source[node]]
            out.value[node], out.weight[node] = record["value"], record["weight"]
            if record["left"]:
                out.left[node], out.gain[node] = n_placed, gain_of(record["choice"]) * gain_units[tree]
                out.source[start + n_placed] = start + record["left"]
                out.source[start + n_placed + 1] = start + record["left"] + 1
                n_placed += 2
        for node in range(stop - 1, start - 1, -1):
            if out.left[node]:
                left, right = start + out.left[node], start + out.left[node] + 1
                out.weight[node] = out.weight[left] + out.weight[right]
                total = out.value[left] * out.weight[left] + out.value[right] * out.weight[right]
                out.value[node] = total / out.weight[node]
                out.gain_below[node] = out.gain[node] + out.gain_below[left] + out.gain_below[right]
