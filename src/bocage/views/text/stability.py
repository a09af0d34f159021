"""What recurs over resamples: questions, columns and predictions."""

import math
from collections.abc import Sequence
from typing import Any

from bocage.study.stability.stability import ColumnUse, SplitStability, Stability
from bocage.task.selection import task_for
from bocage.views.language.phrases import cell, phrase, rule_phrase
from bocage.views.language.score_names import Format, basis_name, caveat_lines, span
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording, capital
from bocage.views.plain import fields_of
from bocage.views.table import Bars, Cell, Table
from bocage.views.text.grid import table_text
from bocage.views.text.importance import more_columns

_MOST_COLUMNS = 12
_MOST_LISTED = 3


def render(result: Stability, words: Wording) -> str:
    title = words.say(
        "Stability over {count} resamples: {basis}",
        count=words.count(result.n_resamples),
        basis=basis_name(result.basis, words),
    )
    head = "\n".join([title, *caveat_lines(result.basis.caveats, words), *search_lines(result, words)])
    parts = [head, _questions(result, words), _columns(result, words), _predictions(result, words)]
    return "\n\n".join(filter(None, parts))


def search_lines(result: Stability, words: Wording) -> list[str]:
    line = words.say(
        "Each resample repeats a quick form of the refined search, which may ask in another order."
    )
    return [line] if result.is_refined else []


def question_name(question: SplitStability, words: Wording) -> str:
    return phrase(question.condition, words, _MOST_LISTED)


def threshold_span(question: SplitStability, words: Wording) -> str:
    column, moves = question.condition.column, question.threshold
    if moves is None or column.kind == "boolean":
        return ""

    def show(threshold: float) -> str:
        """As the question itself shows it: the last value to go left, where values come in steps."""
        stepped = column.kind in ("ordered", "date") or (column.kind == "number" and column.whole)
        return cell(column, math.floor(threshold) if stepped else threshold, words)

    fixed = show(moves.low) == show(moves.high)
    return words.say("fixed") if fixed else span(moves.low, moves.high, show, words)


def questions_table(questions: Sequence[SplitStability], words: Wording) -> Table:
    def name(question: SplitStability) -> Cell:
        rule = rule_phrase(question.among, words, _MOST_LISTED)
        among = words.say("where {rule}", rule=rule) if question.among else ""
        return Cell(question_name(question, words), note=among, indent=question.depth)

    table, bars = Table(words), Bars([1.0])
    table.add(words.say("question"), map(name, questions), "text")
    table.add("", (bars.cell(question.recurs) for question in questions), "bar")
    table.add(words.say("recurs"), (words.percent(question.recurs, 0) for question in questions))
    thresholds = (threshold_span(question, words) for question in questions)
    table.add(words.say("threshold, 9 times in 10"), thresholds, "number minor")
    return table


def _questions(result: Stability, words: Wording) -> str:
    table = questions_table(result.questions, words)
    if (shown := len(result.questions)) < result.n_questions:
        fields = {"shown": shown, "count": words.count(result.n_questions)}
        table.notes = [words.say("These are the {shown} most useful of {count} questions.", **fields)]
    return table_text(table) if shown else ""


def uses_table(uses: Sequence[ColumnUse], show: Format, words: Wording) -> Table:
    table, ranges = Table(words), [use.importance for use in uses]
    bars, spans = Bars(one.high for one in ranges), (span(one.low, one.high, show, words) for one in ranges)
    table.add(words.say("column"), (words.name(use.column) for use in uses), "text")
    table.add(words.say("used"), (show(use.used) for use in uses), page_head=None)
    table.add(words.say("asked first"), (show(use.first) for use in uses), page_head=None)
    table.add("", (bars.cell(one.median, one.low, one.high) for one in ranges), "bar")
    plainly = capital(words.say("share of training gain"))
    table.add(words.say("importance, 9 times in 10"), spans, page_head=plainly)
    return table


def _columns(result: Stability, words: Wording) -> str:
    used = [use for use in result.columns if use.used]
    table = uses_table(used[:_MOST_COLUMNS], lambda share: words.percent(share, 0), words)
    table.notes = more_columns(len(used) - _MOST_COLUMNS, words)
    return table_text(table) if used else ""


def _predictions(result: Stability, words: Wording) -> str:
    if result.changed_answers is not None:
        return words.say(
            "A resample changes {share} of the answers, and moves their probability by about {spread}.",
            share=words.percent(result.changed_answers),
            spread=words.fixed(result.prediction_spread),
        )
    spread = result.prediction_spread
    between = result.between_rows or 0.0
    show = value_format(task_for(result.task.target), words).sized_for([10 * spread, between])
    return words.say(
        "A resample moves a prediction by about {spread}; predictions differ between rows by {between}.",
        spread=words.with_unit(result.task.target.name, show(spread)),
        between=words.with_unit(result.task.target.name, show(between)),
    )


def columns(result: Stability, words: Wording) -> dict[str, Any]:
    """One line per question; or, where there is none, per column."""
    if not (questions := result.questions):
        table = fields_of(result.columns, "column", "used", "first")
        ranges = [use.importance for use in result.columns]
        return table | fields_of(ranges, "low", "median", "high", prefix="importance_")
    return {
        **fields_of(questions, "node", "depth"),
        "column": [question.condition.column.name for question in questions],
        "question": [phrase(question.condition, words) for question in questions],
        "among": [rule_phrase(question.among, words) for question in questions],
        "recurs": [question.recurs for question in questions],
        "threshold": [question.condition.high for question in questions],
    } | {
        f"threshold_{part}": [getattr(question.threshold, part, None) for question in questions]
        for part in ("low", "median", "high")
    }
