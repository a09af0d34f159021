"""The chosen node: its rule, its rival questions, and what can be done to it."""

import math
from typing import Any

import numpy as np

from bocage.apps.explorer.live_tree import LiveTree
from bocage.apps.report.charts import gain_chart
from bocage.apps.web.maps import TreeMap
from bocage.data.schema import Kind
from bocage.model.conditions import Condition
from bocage.study.splits.candidates import Splits
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.phrases import cell, phrase, question_phrase
from bocage.views.language.wording import Wording

_MOST_RIVALS, _MOST_LISTED = 4, 3
#: A dragged threshold has at least this many places to stop at.
_STOPS = 40


def panel_of(live: LiveTree, tree_map: TreeMap, answers: ColourScale, shown: int) -> dict[str, Any]:
    """`shown` numbers the node in the drawn tree; edits need its number in the model's."""
    shown = shown if shown < tree_map.slider.shown.tree.n_nodes else 0
    node = int(tree_map.slider.own[shown])
    words = answers.words
    splits = live.splits(node)
    mixed = splits.parent.impurity > 0 and bool(splits.candidates)
    editable = live.forest is None
    allowed = {"collapse": bool(splits.chosen), "split": mixed and not splits.chosen, "regrow": mixed}
    figures = live.model.figures_at(node)
    return {
        "shown": shown,
        "node": node,
        "conditions": [phrase(one, words, _MOST_LISTED) for one in splits.rule] or [words.say("all rows")],
        "answer": answers.summary(figures.estimate, figures.observed, figures.rows),
        "actions": [kind for kind, can in allowed.items() if can and editable],
        "rivals": _rivals(splits, words, editable) if mixed else [],
        "remark": _remark(splits, words, editable),
        "curve": _curve(splits, words) if mixed else "",
        "threshold": _threshold(live, tree_map, shown, splits, words) if editable and splits.chosen else None,
    }


def _rivals(splits: Splits, words: Wording, editable: bool) -> list[dict[str, Any]]:
    own = splits.chosen
    others = [
        one for one in splits.candidates if not own or (one.column, one.sides) != (own.column, own.sides)
    ]
    questions = (others if own is None else [own, *others])[:_MOST_RIVALS]
    gains = [max(one.gain - one.charge, 0.0) / splits.parent.impurity for one in questions]
    gains = [gain if gain > 1e-10 else 0.0 for gain in gains]
    return [
        {
            "column": one.column,
            "text": question_phrase(one.conditions, words, _MOST_LISTED),
            "gain": words.percent(gain, 1 if max(gains) > 0.02 or not max(gains) else 2),
            "bar": gain / (max(gains) or 1.0),
            "own": one is own,
            "enabled": editable and one is not own,
        }
        for one, gain in zip(questions, gains, strict=True)
    ]


def _remark(splits: Splits, words: Wording, editable: bool) -> str:
    if not splits.parent.impurity:
        return words.say("Every row here has the same outcome, so no question can gain anything.")
    if not splits.candidates:
        return words.say(
            "No question is allowed: the rows are too few or too alike, or a constraint forbids it."
        )
    if not editable:
        return words.say("A forest's trees may draw their columns at random, and cannot be edited.")
    if splits.ties:
        tied = [words.name(one.column) for one in (splits.candidates[0], *splits.ties)][:_MOST_RIVALS]
        return words.say("An exact tie between {columns}. Choose one to ask it.", columns=words.both(tied))
    return words.say("Gain is the share of this node's error that a question removes. Choose one to ask it.")


def _curve(splits: Splits, words: Wording) -> str:
    assert splits.leading is not None
    left = splits.leading.conditions[0]
    for curve in splits.curves:
        if curve.column == left.column.name:
            return gain_chart(curve, left.column, splits.parent.impurity, left.high, words)
    return ""


def _threshold(
    live: LiveTree, tree_map: TreeMap, shown: int, splits: Splits, words: Wording
) -> dict[str, Any] | None:
    """The stops are the multiples of `step` from `least` to `most`. Each leaves rows on both sides."""
    assert splits.chosen is not None
    left = splits.chosen.conditions[0]
    column, columns = left.column, live.learnt.matrix.columns
    if left.high is None or column.kind == Kind.BOOLEAN:
        return None
    reached = np.isfinite(columns[left.position])
    for condition in splits.rule:
        reached &= condition.passes(columns[condition.position])
    values = np.asarray(columns[left.position][reached], np.float64)
    if not len(values) or not 0 < (extent := float(values.max()) - float(values.min())) < math.inf:
        return None
    decimals = -math.floor(math.log10(extent / _STOPS))
    decimals = max(decimals, 0) if extent < 1e4 else decimals
    decimals = min(decimals, 0) if column.kind != Kind.NUMBER or column.whole else decimals
    step = 10.0**-decimals
    least = math.ceil(values.min() / step - 1e-9)
    most = math.ceil(values.max() / step - 1e-9) - 1
    if least > most:
        return None
    return {
        "value": left.high,
        "least": round(least * step, decimals),
        "most": round(most * step, decimals),
        "step": round(step, decimals),
        "name": f"{words.name(column.name)} ≤",
        "text": cell(column, math.floor(left.high) if column.kind.has_levels else left.high, words),
        "typed": column.kind == Kind.NUMBER,
        "cut": _cut(tree_map, shown, left),
    }


def _cut(tree_map: TreeMap, node: int, left: Condition) -> dict[str, Any] | None:
    """Where a node's threshold lies on the map, in the axes' units: along which, and from where to where."""
    plane, cells = tree_map.plane, tree_map.reaches[node].cells
    rows, columns = np.divmod(cells, plane.shape[1])
    for name, axis, other, across in (("x", plane.x, plane.y, rows), ("y", plane.y, plane.x, columns)):
        if axis and not axis.banded and axis.column.name == left.column.name and len(cells):
            ends = other and other.edges[[across.min(), across.max() + 1]].tolist()
            return {"axis": name, "ends": ends}
    return None
