"""The chosen node: its rule, its figures, the questions that it could ask, and what can be done to it."""

from typing import Any

import numpy as np

from bocage.apps.explorer.edits import varies
from bocage.apps.explorer.live_tree import LiveTree, follow, rows_at
from bocage.apps.explorer.node_tables import NodeTables
from bocage.apps.explorer.question import question_of
from bocage.apps.report.charts import gain_chart
from bocage.apps.web.maps import TreeMap
from bocage.model.conditions import Condition
from bocage.study.base.rows import Rows
from bocage.study.splits.candidates import Splits
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.phrases import phrase, question_phrase
from bocage.views.language.wording import Wording, capital
from bocage.views.text.splits import charge_note, why_not_best

_MOST_TIED, _MOST_LISTED = 4, 3
_CURVE, _CURVE_ON_A_PLANE = (330, 100), (230, 54)


def panel_of(
    live: LiveTree,
    held_out: Rows | None,
    tree_map: TreeMap,
    answers: ColourScale,
    chosen: str,
    on_plane: bool,
) -> dict[str, Any]:
    """Of the node at the path `chosen`, or of the nearest above it. `held_out` has the tree on show."""
    node, path = follow(live.model.tree, chosen)
    shown = follow(tree_map.slider.shown.tree, path)[0]
    words, splits, figures = answers.words, live.splits(node), NodeTables(live, held_out, answers)
    mixed = splits.parent.impurity > 0 and bool(splits.candidates)
    editable = live.forest is None
    allowed = {"collapse": bool(splits.chosen), "split": mixed and not splits.chosen, "regrow": mixed}
    return {
        "path": path,
        "shown": shown,
        "title": _title(path, splits, words),
        "conditions": [_condition(one, words) for one in splits.rule] or [[words.say("all rows")]],
        "answer": _answer(live, node, answers),
        "colour": answers.colour(live.model.tree.value[node].tolist()),
        "figures": figures.table(node),
        "branches": figures.branches(node, path),
        "measure": capital(figures.measure_name(node)),
        "actions": [kind for kind, can in allowed.items() if can and editable],
        "question": question_of(live, node, tree_map, shown, answers) if editable and splits.chosen else None,
        "curve": _curve(splits, words, _CURVE_ON_A_PLANE if on_plane else _CURVE) if mixed else "",
        "rivals": _rivals(live, splits, words),
        "remark": _remark(splits, words, editable, "edits" not in live.model.record),
    }


def _title(path: str, splits: Splits, words: Wording) -> str:
    if not path:
        return words.say("Root")
    if splits.chosen:
        return words.say("Node at depth {depth}", depth=len(path))
    return words.say("Leaf at depth {depth}", depth=len(path))


def _condition(condition: Condition, words: Wording) -> list[str]:
    """In brief, and then with every level if that says more."""
    lengths = _MOST_LISTED, max(len(condition.column.levels), _MOST_LISTED)
    return list(dict.fromkeys(phrase(condition, words, most) for most in lengths))


def _answer(live: LiveTree, node: int, answers: ColourScale) -> str:
    words, task, value = answers.words, live.model.task, live.model.tree.value[node]
    label = task.label(int(task.followed(value)))
    figure = answers.number(value[int(task.followed(value))])
    if label is None:
        return words.say("Answers {answer}", answer=figure)
    answer = words.say("Answers {answer}", answer=answers.answer_name(value.tolist()))
    if answers.provenance == "observed":
        return answer
    estimate = words.say("estimate {value}", value=figure)
    return f"{answer} · {estimate}"


def _rivals(live: LiveTree, splits: Splits, words: Wording) -> list[dict[str, Any]]:
    """The node's own question, each column's best, and then the columns that growth would not ask about."""
    own, editable = splits.chosen, live.forest is None
    others = [
        one for one in splits.candidates if not own or (one.column, one.sides) != (own.column, own.sides)
    ]
    questions = others if own is None else [own, *others]
    gains = [max(one.gain - one.charge, 0.0) / (splits.parent.impurity or 1.0) for one in questions]
    gains = [gain if gain > 1e-10 else 0.0 for gain in gains]
    most = max(gains, default=0.0)
    rivals = [
        {
            "column": one.conditions[0].position,
            "text": question_phrase(one.conditions, words, _MOST_LISTED),
            "gain": words.percent(gain, 1 if most > 0.02 or not most else 2),
            "bar": gain / (most or 1.0),
            "own": one is own,
            "enabled": editable and one is not own,
        }
        for one, gain in zip(questions, gains, strict=True)
    ]
    listed = {rival["column"] for rival in rivals}
    reached = rows_at(Rows(live.model, live.learnt), splits.node)
    for position, column in enumerate(live.model.schema.columns):
        if position not in listed:
            can = varies(np.asarray(live.learnt.matrix.columns[position][reached], np.float64))
            name = words.name(column)
            text = name if can else words.say("{name} (one value here)", name=name)
            rivals.append(
                {
                    "column": position,
                    "text": text,
                    "gain": "–",
                    "bar": 0,
                    "own": False,
                    "enabled": editable and can,
                }
            )
    return rivals


def _remark(splits: Splits, words: Wording, editable: bool, is_learnt: bool) -> str:
    if not editable:
        return words.say("A forest's trees may draw their columns at random, and cannot be edited.")
    if not splits.parent.impurity:
        return words.say("Every row here has the same outcome, so no question can gain anything.")
    if not splits.candidates:
        return words.say(
            "No question is allowed: the rows are too few or too alike, or a constraint forbids it."
        )
    if splits.ties:
        tied = [words.name(one.column) for one in (splits.candidates[0], *splits.ties)][:_MOST_TIED]
        return words.say("An exact tie between {columns}. Choose one to ask it.", columns=words.both(tied))
    remarks = [
        words.say("Gain is the share of this node's error that a question removes. Choose one to ask it.")
    ]
    if splits.looks_ahead and splits.chosen and not splits.chosen.is_best and is_learnt:
        remarks.append(why_not_best(splits, words))
    return " ".join(remarks + charge_note(splits.candidates, words))


def _curve(splits: Splits, words: Wording, size: tuple[int, int]) -> str:
    assert splits.leading is not None
    left = splits.leading.conditions[0]
    for curve in splits.curves:
        if curve.column == left.column.name:
            return gain_chart(curve, left.column, splits.parent.impurity, left.high, words, size)
    return ""
