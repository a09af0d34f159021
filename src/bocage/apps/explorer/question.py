"""What can be adjusted in the chosen node's question: its threshold, its levels, and its missing values."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.apps.explorer.live_tree import LiveTree, rows_at
from bocage.apps.explorer.typed_values import write_threshold
from bocage.apps.web.maps import TreeMap
from bocage.data.schema import Column, Kind
from bocage.model.conditions import Split
from bocage.study.base.rows import Rows
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.phrases import cell
from bocage.views.language.wording import Wording

#: A dragged threshold has at least this many places to stop at.
_STOPS = 40
_FEW_LEVELS = 20


def question_of(
    live: LiveTree, node: int, tree_map: TreeMap, shown: int, answers: ColourScale
) -> dict[str, Any]:
    """`shown` numbers the node in the drawn tree."""
    split, words = Split.at(live.model.tree, node), answers.words
    column, cells = live.model.schema.columns[split.position], live.cells(node, split.position)
    has_threshold = column.kind not in (Kind.CATEGORY, Kind.BOOLEAN)
    threshold = _threshold(column, split, cells[np.isfinite(cells)], words) if has_threshold else None
    return {
        "threshold": threshold and threshold | {"cut": _cut(tree_map, shown, column)},
        "levels": _levels(live, node, split, answers) if column.kind == Kind.CATEGORY else None,
        "missing": _missing(split, cells, words),
    }


def _threshold(column: Column, split: Split, values: NDArray, words: Wording) -> dict[str, Any] | None:
    """The stops are the multiples of `step` from `least` to `most`. Each leaves rows on both sides."""
    if not len(values) or not 0 < (extent := float(values.max()) - float(values.min())) < math.inf:
        return None
    decimals = -math.floor(math.log10(extent / _STOPS))
    decimals = max(decimals, 0) if extent < 1e4 else decimals
    decimals = min(decimals, 0) if column.kind != Kind.NUMBER or column.whole else decimals
    step = 10.0**-decimals
    least = math.ceil(values.min() / step - 1e-9)
    most = max(math.ceil(values.max() / step - 1e-9) - 1, least)
    is_set = math.isfinite(split.threshold)
    return {
        "value": split.threshold if is_set else None,
        "least": round(least * step, decimals),
        "most": round(most * step, decimals),
        "step": round(step, decimals),
        "name": f"{words.name(column)} ≤",
        "text": write_threshold(column, split.threshold, words) if is_set else "",
        "unit": "s" if column.kind == Kind.DURATION else column.time_zone or "",
    }


def _cut(tree_map: TreeMap, node: int, column: Column) -> dict[str, Any] | None:
    """Where a node's threshold lies on the map, in the axes' units: along which, and from where to where."""
    plane, cells = tree_map.plane, tree_map.reaches[node].cells
    rows, columns = np.divmod(cells, plane.shape[1])
    for name, axis, other, across in (("x", plane.x, plane.y, rows), ("y", plane.y, plane.x, columns)):
        if axis and not axis.banded and axis.column.name == column.name and len(cells):
            ends = other and other.edges[[across.min(), across.max() + 1]].tolist()
            return {"axis": name, "ends": ends}
    return None


def _levels(live: LiveTree, node: int, split: Split, answers: ColourScale) -> dict[str, Any]:
    """Every level of the node's rows: by the figure that is followed or, of many, the largest first."""
    model, data, words = live.model, live.data, answers.words
    column, cells = model.schema.columns[split.position], data.matrix.columns[split.position]
    reached = rows_at(Rows(model, data), node) & (cells >= 0)
    levels, group = np.unique(np.asarray(cells[reached], np.float64), return_inverse=True)
    data, output = data.without_features().take(reached), int(model.task.followed(model.tree.value[node]))
    values = model.task.measures(data.y, data.weights, group, len(levels))[:, output]
    counts, sides = np.bincount(group), split.sends_left(levels)
    listed = [
        {
            "level": int(levels[at]),
            "name": cell(column, levels[at], words),
            "left": bool(sides[at]),
            "figure": answers.number(values[at]),
            "rows": words.rows(int(counts[at])),
        }
        for at in np.argsort(values if len(levels) <= _FEW_LEVELS else -counts, kind="stable")
    ]
    left, right = words.say("Any other level goes left."), words.say("Any other level goes right.")
    return {"name": words.name(column), "listed": listed, "note": left if split.negated else right}


def _missing(split: Split, cells: NDArray, words: Wording) -> dict[str, Any]:
    missing = np.isnan(cells)
    side = "left" if split.missing_left else "right"
    if not missing.any():
        return {"side": side, "sides": ["left", "right"], "note": words.say("none in training")}
    is_alone = not (split.sends_left(cells[~missing]) == split.missing_left).any()
    return {
        "side": "alone" if is_alone else side,
        "sides": ["alone"] if is_alone else ["left", "right", "alone"],
        "note": words.rows(int(missing.sum())),
    }
