"""What recurs over resamples: questions, columns and predictions."""

import math
from typing import Any

from bocage.study.stability.stability import SplitStability, Stability
from bocage.task.selection import task_for
from bocage.views.language.phrases import cell, phrase, rule_phrase
from bocage.views.language.score_names import basis_name, caveat_lines, span
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording
from bocage.views.text.grid import grid

_MOST_COLUMNS = 12
_MOST_LISTED = 3


def render(result: Stability, words: Wording) -> str:
    title = words.say(
        "Stability over {count} resamples: {basis}",
        count=words.count(result.n_resamples),
        basis=basis_name(result.basis, words),
    )
    head = "\n".join([title, *caveat_lines(result.basis.caveats, words)])
    parts = [head, _questions(result, words), _columns(result, words), _predictions(result, words)]
    return "\n\n".join(filter(None, parts))


def question_name(question: SplitStability, words: Wording) -> str:
    return phrase(question.condition, words, _MOST_LISTED)


def threshold_span(question: SplitStability, words: Wording) -> str:
    if (moves := question.threshold) is None:
        return ""
    column = question.condition.column

    def show(threshold: float) -> str:
        """As the question itself shows it: the last value to go left, where values come in steps."""
        stepped = column.kind in ("ordered", "date") or (column.kind == "number" and column.whole)
        return cell(column, math.floor(threshold) if stepped else threshold, words)

    if column.kind == "boolean":
        return ""
    return (
        words.say("fixed")
        if show(moves.low) == show(moves.high)
        else span(moves.low, moves.high, show, words)
    )


def _questions(result: Stability, words: Wording) -> str:
    if not result.questions:
        return ""
    rows = [[words.say("question"), words.say("recurs"), words.say("threshold, 9 times in 10")]]
    for question in result.questions:
        name = "  " * question.depth + question_name(question, words)
        rows.append([name, words.percent(question.recurs, 0), threshold_span(question, words)])
    if len(result.questions) == result.n_questions:
        return grid(rows)
    shown = len(result.questions)
    count = words.count(result.n_questions)
    return (
        grid(rows)
        + "\n"
        + words.say("These are the {shown} most useful of {count} questions.", shown=shown, count=count)
    )


def _columns(result: Stability, words: Wording) -> str:
    def show(share: float) -> str:
        return words.percent(share, 0)

    used = [use for use in result.columns if use.used]
    rows = [
        [
            words.say("column"),
            words.say("used"),
            words.say("asked first"),
            words.say("importance, 9 times in 10"),
        ]
    ]
    for use in used[:_MOST_COLUMNS]:
        moves = span(use.importance.low, use.importance.high, show, words)
        rows.append([words.name(use.column), show(use.used), show(use.first), moves])
    if (count := len(used) - _MOST_COLUMNS) > 0:
        return (
            grid(rows)
            + "\n"
            + words.say_count("… and {count} more column", "… and {count} more columns", count)
        )
    return grid(rows) if used else ""


def _predictions(result: Stability, words: Wording) -> str:
    if result.changed_answers is not None:
        return words.say(
            "A resample changes {share} of the answers, and moves their probability by about {spread}.",
            share=words.percent(result.changed_answers),
            spread=words.fixed(result.prediction_spread),
        )
    spread = result.prediction_spread
    between = result.between_rows or 0.0
    show = value_format(task_for(result.target), words).sized_for([10 * spread, between])
    return words.say(
        "A resample moves a prediction by about {spread}; predictions differ between rows by {between}.",
        spread=words.with_unit(result.target.name, show(spread)),
        between=words.with_unit(result.target.name, show(between)),
    )


def columns(result: Stability, words: Wording) -> dict[str, Any]:
    """One line per question; or, where there is none, per column."""
    if not (questions := result.questions):
        uses, parts = result.columns, ("low", "median", "high")
        table = {name: [getattr(use, name) for use in uses] for name in ("column", "used", "first")}
        return table | {
            f"importance_{part}": [getattr(use.importance, part) for use in uses] for part in parts
        }
    return {
        "node": [question.node for question in questions],
        "depth": [question.depth for question in questions],
        "column": [question.condition.column.name for question in questions],
        "question": [phrase(question.condition, words) for question in questions],
        "among": [rule_phrase(question.among, words) for question in questions],
        "recurs": [question.recurs for question in questions],
        "threshold": [question.condition.high for question in questions],
    } | {
        f"threshold_{part}": [getattr(question.threshold, part, None) for question in questions]
        for part in ("low", "median", "high")
    }
