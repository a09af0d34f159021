"""One model's scores, then its confusions or residuals, its calibration and its groups."""

from typing import Any

import numpy as np

from bocage.study.evaluate.breakdown import Breakdown
from bocage.study.evaluate.evaluation import Confusion, Evaluation, Residuals
from bocage.task.selection import task_for
from bocage.views.language import score_names
from bocage.views.language.phrases import source_name
from bocage.views.language.score_names import Format, group_name, span
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording, capital
from bocage.views.text.grid import grid

_MOST_IN_MATRIX = 8
_MOST_CLASSES = 30


def render(result: Evaluation, words: Wording) -> str:
    title = words.say(
        "Scores for {target}: {basis}",
        target=words.name(result.target.name),
        basis=score_names.basis_name(result.basis, words),
    )
    parts = [
        "\n".join([title, *score_names.caveat_lines(result.basis.caveats, words)]),
        _scores(result, words),
    ]
    if result.confusion is not None:
        parts.append(_confusion(result, result.confusion, words))
    if result.residuals is not None:
        parts.append(_residuals(result, result.residuals, words))
    parts.append(_calibration(result, words))
    if result.by is not None:
        parts.append(_groups(result, result.by, words))
    return "\n\n".join(parts)


def _scores(result: Evaluation, words: Wording) -> str:
    training = result.training
    rows = [["", source_name(result.basis.source, words), words.say("95% interval")]]
    if training:
        rows[0].append(words.say("training"))
    for key, score in result.scores.items():
        scale = result.scores.get("mae", result.scores["overall"]) if key == "bias" else score
        show = score_names.score_format(key, result.target, [score, scale], words)
        name = score_names.score_name(key, result.loss, result.label, result.top, words)
        rows.append([name, show(score.value), span(score.low, score.high, show, words)])
        if training:
            rows[-1].append(show(training[key].value))
    return grid(rows)


def _confusion(result: Evaluation, confusion: Confusion, words: Wording) -> str:
    names = [words.label(label) for label in result.target.classes or ()]
    counts = confusion.counts
    if len(names) <= _MOST_IN_MATRIX:
        rows = [[words.say("actual ↓  answer →"), *names, words.say("recall")]]
        for name, line, recall in zip(names, counts, confusion.recall, strict=True):
            rows.append([name, *map(words.count, line), words.percent(recall)])
        return grid([*rows, [words.say("precision"), *map(words.percent, confusion.precision)]])
    heads = [words.say("actual"), words.say("most often taken for"), words.say("rows")]
    rows = [[*heads, words.say("recall"), words.say("precision")]]
    for at in np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES]):
        mistakes = np.where(np.arange(len(names)) == at, 0, counts[at])
        taken = f"{names[mistakes.argmax()]} ({words.count(mistakes.max())})" if mistakes.any() else ""
        rates = map(words.percent, (confusion.recall[at], confusion.precision[at]))
        rows.append([names[at], taken, words.count(counts[at].sum()), *rates])
    return grid(rows, "<<") + hidden_line(len(names) - _MOST_CLASSES, words)


def hidden_line(count: int, words: Wording) -> str:
    return (
        "\n" + words.say_count("… and {count} smaller one", "… and {count} smaller ones", count)
        if count > 0
        else ""
    )


def _residuals(result: Evaluation, residuals: Residuals, words: Wording) -> str:
    show = value_format(task_for(result.target), words).sized_for(residuals.quantiles.values())
    heads = [words.say("percentile"), *(words.percent(share, 0) for share in residuals.quantiles)]
    return grid([heads, [words.say("actual less predicted"), *map(show, residuals.quantiles.values())]])


def _calibration(result: Evaluation, words: Wording) -> str:
    bins = result.calibration
    show = value_format(task_for(result.target), words).sized_for(bins.actual.value)
    outcome = score_names.outcome_name(result.target, result.label, words)
    outcome = words.say("rate of right answers") if bins.of_answers else outcome
    rows = [[words.say("predicted"), words.say("actual"), words.say("95% interval"), words.say("rows")]]
    for count, predicted, actual, low, high in zip(bins.rows, bins.predicted, *bins.actual, strict=True):
        rows.append([show(predicted), show(actual), span(low, high, show, words), words.count(count)])
    return words.say("Calibration: {outcome}", outcome=outcome) + "\n" + grid(rows, ">")


def _groups(result: Evaluation, by: Breakdown, words: Wording) -> str:
    show = value_format(task_for(result.target), words).sized_for(group.actual.value for group in by.groups)
    heads = [words.say("rows"), words.say("actual"), words.say("95% interval"), words.say("predicted")]
    rows = [[words.name(by.column), *heads]]
    for group in map(by.groups.__getitem__, score_names.shown_groups(by)):
        actual = group.actual
        figures = [show(actual.value), span(actual.low, actual.high, show, words), show(group.predicted)]
        rows.append([group_name(by, group, words), words.count(group.rows), *figures])
    error = words.say(
        "Mean group error: {error}, or {weighted} with groups weighted by size.",
        error=show(by.mean_error),
        weighted=show(by.weighted_error),
    )
    table = grid(rows) + hidden_line(len(by.groups) - score_names.MOST_GROUPS, words)
    title = by_title(score_names.outcome_name(result.target, result.label, words), by, words)
    return "\n".join([title, table, error, *_order(by, words), *reversal_lines(by, show, words)])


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
            lower=group_name(by, lower, words),
            higher=group_name(by, higher, words),
            said_lower=show(lower.predicted),
            said_higher=show(higher.predicted),
            true_lower=show(lower.actual.value),
            true_higher=show(higher.actual.value),
        )
        for higher, lower in ((by.groups[one], by.groups[other]) for one, other in by.reversals)
    ]


def columns(result: Evaluation, words: Wording) -> dict[str, Any]:
    """One line per group if there are groups, and otherwise per score."""
    if (by := result.by) is not None:
        return {
            "group": [group_name(by, group, words) for group in by.groups],
            "rows": [group.rows for group in by.groups],
            "actual": [group.actual.value for group in by.groups],
            "low": [group.actual.low for group in by.groups],
            "high": [group.actual.high for group in by.groups],
            "predicted": [group.predicted for group in by.groups],
            "source": [result.basis.source] * len(by.groups),
        }
    table: dict[str, Any] = {"score": list(result.scores)}
    table |= {
        part: [getattr(score, part) for score in result.scores.values()] for part in ("value", "low", "high")
    }
    table["source"] = [result.basis.source] * len(result.scores)
    return table | (
        {"training": [score.value for score in result.training.values()]} if result.training else {}
    )
