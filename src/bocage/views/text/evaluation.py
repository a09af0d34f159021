"""One model's scores, then its confusions or residuals, its calibration and its groups."""

from typing import Any

import numpy as np

from bocage.study.evaluate.breakdown import Breakdown, Group
from bocage.study.evaluate.evaluation import Confusion, Evaluation, Residuals
from bocage.task.selection import task_for
from bocage.views.drawing.palette import MAIN, PAPER, blend
from bocage.views.language import score_names
from bocage.views.language.phrases import source_name
from bocage.views.language.score_names import Format, group_name, measure_name, span
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording, capital
from bocage.views.plain import fields_of
from bocage.views.table import Bars, Table, figure
from bocage.views.text.grid import grid, table_text
from bocage.views.text.policy import policy_parts

_MOST_IN_MATRIX = 8
_MOST_CLASSES = 30
_BAR_COLOUR = blend(MAIN, PAPER, 0.5)


def render(result: Evaluation, words: Wording) -> str:
    title = words.say(
        "Scores for {target}: {basis}",
        target=words.name(result.task.target.name),
        basis=score_names.basis_name(result.basis, words),
    )
    head = "\n".join([title, *score_names.caveat_lines(result.basis.caveats, words)])
    parts = [head, _scores(result, words)]
    parts += score_names.drift_lines(result.drift, result.basis.source, result.task, words)
    parts += policy_parts(result.task, [result.policy], words)
    if result.confusion is not None:
        parts.append(_confusion(result, result.confusion, words))
    if result.residuals is not None:
        parts.append(_residuals(result, result.residuals, words))
    parts.append(_calibration(result, words))
    if result.by is not None:
        parts.append(_groups(result, result.by, words))
    return "\n\n".join(parts)


def _scores(result: Evaluation, words: Wording) -> str:
    scores, training = result.scores, result.training
    rows = [["", source_name(result.basis.source, words), words.say("95% interval")]]
    if training:
        rows[0].append(words.say("training"))
    for key, score in scores.items():
        scale = scores.get("mae", scores["overall"]) if key == "bias" else score
        show = score_names.score_format(key, result.task, [score, scale], words)
        name = score_names.score_name(key, result, words)
        rows.append([name, show(score.value), span(score.low, score.high, show, words)])
        if training:
            rows[-1].append(show(training[key].value))
    return grid(rows)


def _confusion(result: Evaluation, confusion: Confusion, words: Wording) -> str:
    names = [words.label(label) for label in result.task.classes]
    counts = confusion.counts
    kept = confusion.commonest(_MOST_CLASSES, result.task)
    if len(names) <= _MOST_IN_MATRIX:
        rows = [[words.say("actual ↓  answer →"), *(names[at] for at in kept), words.say("recall")]]
        for at in kept:
            rows.append([names[at], *map(words.count, counts[at, kept]), words.percent(confusion.recall[at])])
        return grid([*rows, [words.say("precision"), *map(words.percent, confusion.precision[kept])]])
    mistakes = (counts - np.diag(counts.diagonal()))[kept]
    taken = (f"{names[row.argmax()]} ({words.count(row.max())})" if row.any() else "" for row in mistakes)
    table = Table(words, notes=smaller_ones(len(names) - _MOST_CLASSES, words))
    table.add(words.say("actual"), (names[at] for at in kept), "text")
    table.add(words.say("most often taken for"), taken, "text")
    table.add(words.say("rows"), map(words.count, counts[kept].sum(axis=1)))
    table.add(words.say("recall"), map(words.percent, confusion.recall[kept]))
    table.add(words.say("precision"), map(words.percent, confusion.precision[kept]))
    return table_text(table)


def smaller_ones(count: int, words: Wording) -> list[str]:
    line = words.say_count("… and {count} smaller one", "… and {count} smaller ones", count)
    return [line] if count > 0 else []


def _residuals(result: Evaluation, residuals: Residuals, words: Wording) -> str:
    show = value_format(task_for(result.task.target), words).sized_for(residuals.quantiles.values())
    heads = [words.say("percentile"), *(words.percent(share, 0) for share in residuals.quantiles)]
    return grid([heads, [words.say("actual less predicted"), *map(show, residuals.quantiles.values())]])


def calibrated_name(result: Evaluation, words: Wording) -> str:
    of_answers = result.calibration.of_answers
    return words.say("rate of right answers") if of_answers else measure_name(result, words)


def _calibration(result: Evaluation, words: Wording) -> str:
    bins = result.calibration
    show = value_format(result.task, words).sized_for(bins.actual.value)
    table = Table(words, words.say("Calibration: {outcome}", outcome=calibrated_name(result, words)))
    table.add(words.say("predicted"), map(show, bins.predicted))
    table.add(words.say("actual"), map(show, bins.actual.value))
    table.add_intervals(zip(bins.actual.low, bins.actual.high, strict=True), show)
    table.add(words.say("rows"), map(words.count, bins.rows))
    return table_text(table)


def groups_table(by: Breakdown, groups: list[Group], show: Format, words: Wording) -> Table:
    table, column = Table(words, sortable=True), words.name(by.column)
    actual = [group.actual for group in groups]
    scale = Bars(bound for group in groups for bound in (group.actual.value, group.predicted))
    bars = (scale.cell(one.actual.value, colour=_BAR_COLOUR, tick=one.predicted) for one in groups)
    seen = (figure(one.value, show, span(one.low, one.high, show, words)) for one in actual)
    table.add(column, (group_name(by, group, words) for group in groups), "text", column)
    table.add(words.say("rows"), (figure(group.rows, words.count) for group in groups))
    table.add("", bars, "bar minor")
    table.add(words.say("actual"), seen)
    table.add_intervals(((one.low, one.high) for one in actual), show)
    table.add(words.say("predicted"), (figure(group.predicted, show) for group in groups))
    return table


def _groups(result: Evaluation, by: Breakdown, words: Wording) -> str:
    show = value_format(result.task, words).sized_for(group.actual.value for group in by.groups)
    table = groups_table(by, [by.groups[at] for at in score_names.shown_groups(by)], show, words)
    error = words.say(
        "Mean group error: {error}, or {weighted} with groups weighted by size.",
        error=show(by.mean_error),
        weighted=show(by.weighted_error),
    )
    table.caption = by_title(measure_name(result, words), by, words)
    hidden = smaller_ones(len(by.groups) - score_names.MOST_GROUPS, words)
    table.notes = [*hidden, error, *_order(by, words), *reversal_lines(by, show, words)]
    return table_text(table)


def by_title(outcome: str, by: Breakdown, words: Wording) -> str:
    return capital(words.say("by {column}: {outcome}", column=words.name(by.column), outcome=outcome))


def _order(by: Breakdown, words: Wording) -> list[str]:
    if by.in_order:
        return [words.say("The groups come out in the right order.")] if by.n_pairs else []
    line = words.say(
        "Pairs of groups in the right order: {right} of {count}.",
        right=words.count(by.n_in_order),
        count=words.count(by.n_pairs),
    )
    return [line if by.n_reversed else f"{line} {words.say('None is reversed beyond chance.')}"]


def reversal_lines(by: Breakdown, show: Format, words: Wording) -> list[str]:
    return [
        words.say(
            "Ranks {lower} ({said_lower}) over {higher} ({said_higher}); in fact {true_lower} and "
            "{true_higher}.",
            **terms,
        )
        for terms in reversal_terms(by, show, words)
    ]


def reversal_terms(by: Breakdown, show: Format, words: Wording) -> list[dict[str, str]]:
    """For each pair of groups that a model ranks wrongly, what a sentence needs of them."""
    return [
        {
            "lower": group_name(by, lower, words),
            "higher": group_name(by, higher, words),
            "said_lower": show(lower.predicted),
            "said_higher": show(higher.predicted),
            "true_lower": show(lower.actual.value),
            "true_higher": show(higher.actual.value),
        }
        for higher, lower in ((by.groups[one], by.groups[other]) for one, other in by.reversals)
    ]


def columns(result: Evaluation, words: Wording) -> dict[str, Any]:
    """One line per group if there are groups, and otherwise per score."""
    if (by := result.by) is not None:
        return {
            "group": [group_name(by, group, words) for group in by.groups],
            "rows": [group.rows for group in by.groups],
            "actual": [group.actual.value for group in by.groups],
            **fields_of([group.actual for group in by.groups], "low", "high"),
            "predicted": [group.predicted for group in by.groups],
            "source": [result.basis.source] * len(by.groups),
        }
    table = {"score": list(result.scores)} | fields_of(list(result.scores.values()), "value", "low", "high")
    table["source"] = [result.basis.source] * len(result.scores)
    if result.training:
        table["training"] = [score.value for score in result.training.values()]
    return table
