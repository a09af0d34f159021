"""A node's choice as text: the sum behind its question, then the questions that it passed over."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from bocage.study.splits.candidates import Candidate, Lookalike, RowSummary, Splits
from bocage.views.language.phrases import cell, phrase, rule_phrase, source_name
from bocage.views.language.values import amount, value_format
from bocage.views.language.wording import Wording, decimals_for
from bocage.views.plain import fields_of
from bocage.views.text.wrapping import headed, paragraph, wrapped_grid

_MOST_CANDIDATES = 8
_MOST_LOOKALIKES = 5


def criterion_name(splits: Splits, words: Wording) -> str:
    return {
        "gini": "Gini",
        "squared_error": words.say("variance"),
        "absolute_error": words.say("absolute error"),
        "poisson": words.say("half deviance"),
    }.get(splits.criterion, words.say("entropy"))


def title(splits: Splits, words: Wording) -> str:
    source = words.say("training rows") if splits.source == "training" else source_name(splits.source, words)
    rule = rule_phrase(splits.rule, words)
    return words.say(
        "Questions at node {node} ({rule}), on {source}", node=splits.node, rule=rule, source=source
    )


def render(splits: Splits, words: Wording) -> str:
    parts = [paragraph(title(splits, words))]
    gains = [question.gain for question in (*splits.candidates[:1], *splits.asked)]
    # Three digits of the best gain, so that the sum can be redone from what is printed.
    scale = max(gains, default=0.0)
    for_gain = 2 - math.floor(math.log10(scale)) if 0 < scale < math.inf else 0
    decimals = max(decimals_for([splits.parent.impurity]), for_gain)
    impurity = partial(words.fixed, decimals=decimals)
    if leading := splits.leading:
        parts.append(_sum(splits, leading, impurity, words))
    lists = {
        words.say("best of each column"): splits.candidates[:_MOST_CANDIDATES],
        words.say("your questions"): splits.asked,
    }
    parts += [_ranking(splits, listed, head, impurity, words) for head, listed in lists.items() if listed]
    parts.append("\n".join(map(paragraph, _remarks(splits, words))))
    return "\n\n".join(filter(None, parts))


def _sum(splits: Splits, question: Candidate, impurity: Callable[[float], str], words: Wording) -> str:
    task, parent = splits.task, splits.parent
    groups = (parent, *question.sides)
    amounts = value_format(task, words, (group.value[0] for group in groups))
    shown = int(task.followed(np.array(parent.value)))
    weight_decimals = decimals_for(group.weight for group in groups)

    def weight(group: RowSummary) -> str:
        return amount(group.weight, weight_decimals, words)

    weight_head = amounts.weight_name() if splits.weighted else None
    heads = [
        "",
        words.say("rows"),
        weight_head,
        amounts.name(task.label(shown)),
        words.say("with class weights") if parent.weighted_value else None,
        criterion_name(splits, words),
    ]
    names = [words.say("the node"), *(phrase(condition, words) for condition in question.conditions)]

    def values(group: RowSummary) -> list[str]:
        return [amounts(value[shown]) for value in (group.value, group.weighted_value or group.value)]

    rows = [
        [name, words.count(group.rows), weight(group), *values(group), impurity(group.impurity)]
        for name, group in zip(names, groups, strict=True)
    ]
    terms = " + ".join(f"{weight(side)} × {impurity(side.impurity)}" for side in question.sides if side.rows)
    total = f"{impurity(parent.impurity)} − ({terms}) / {weight(parent)} = {impurity(question.gain)}"
    return f"{wrapped_grid(headed(heads, rows))}\n{words.say('gain')} = {total}"


def _ranking(
    splits: Splits,
    questions: Sequence[Candidate],
    head: str,
    impurity: Callable[[float], str],
    words: Wording,
) -> str:
    after = words.say("{criterion} after", criterion=criterion_name(splits, words))
    charged = words.say("after charge") if any(question.charge for question in questions) else None
    heads = [head, words.say("rows (yes / no)"), after, words.say("gain"), charged, ""]
    rows = []
    marks = tie, chosen = words.say("tie"), words.say("chosen")
    for question in questions:
        mark = tie if question.is_best and splits.ties else ""
        if splits.chosen and (question.column, question.sides) == (splits.chosen.column, splits.chosen.sides):
            mark = chosen
        rows.append(
            [
                phrase(question.conditions[0], words),
                " / ".join(words.count(side.rows) for side in question.sides),
                impurity(splits.parent.impurity - question.gain),
                impurity(question.gain),
                impurity(question.gain - question.charge),
                f"← {mark}".ljust(len(max(marks, key=len)) + 2) if mark else "",
            ]
        )
    return wrapped_grid(headed(heads, rows))


def _remarks(splits: Splits, words: Wording) -> list[str]:
    if not splits.candidates:
        if splits.parent.impurity:
            return [
                words.say(
                    "No question is allowed: the rows are too few or too alike, or a constraint forbids it."
                )
            ]
        return [words.say("Every row here has the same outcome, so no question can gain anything.")]
    best = splits.candidates[0]
    remarks = []
    if (n_hidden := len(splits.candidates) - _MOST_CANDIDATES) > 0:
        remarks.append(
            words.say_count(
                "{count} more column is not shown.", "{count} more columns are not shown.", n_hidden
            )
        )
    if splits.chosen is None:
        remarks.append(
            words.say("This node is a leaf. The sum is that of the question that it would ask next.")
        )
    elif not splits.chosen.is_best:
        remarks += [why_not_best(splits, words), _rank(splits, words)]
    if tied := [phrase(question.conditions[0], words) for question in splits.ties[:_MOST_CANDIDATES]]:
        questions = words.both([phrase(best.conditions[0], words), *tied])
        tie = words.say("Exact tie between {questions}.", questions=questions)
        rule = words.say("The tree takes the first column, but any would do.")
        remarks.append(f"{tie} {rule}" if splits.takes_first else tie)
    if cuts := [cell(best.conditions[0].column, cut, words) for cut in best.tied_cuts]:
        fields = {"name": words.name(best.conditions[0].column), "cuts": words.either(cuts)}
        tie = words.say("Cutting {name} at {cuts} gains exactly as much.", **fields)
        remarks.append(f"{tie} {words.say('The lowest threshold wins.')}" if splits.takes_first else tie)
    remarks += charge_note(splits.candidates[:_MOST_CANDIDATES], words)
    return remarks + [_lookalike(one, splits.weighted, words) for one in splits.lookalikes[:_MOST_LOOKALIKES]]


def charge_note(questions: Sequence[Candidate], words: Wording) -> list[str]:
    note = words.say("A column of many levels is charged for what chance alone would gain it.")
    return [note] if any(question.charge for question in questions) else []


def why_not_best(splits: Splits, words: Wording) -> str:
    if not splits.looks_ahead:
        return words.say("On these rows, the tree's question is not the one that gains most.")
    return words.say("This question was chosen for what follows it, not for its own gain alone.")


def _rank(splits: Splits, words: Wording) -> str:
    assert splits.chosen is not None
    if splits.rank == 1:
        return words.say("By its own gain it beats every other column, but not the best cut of its own.")
    count = len({splits.chosen.column, *(one.column for one in splits.candidates)})
    return words.say("By its own gain it ranks {rank} of {count} columns.", rank=splits.rank, count=count)


def _lookalike(lookalike: Lookalike, weighted: bool, words: Wording) -> str:
    fields = {"condition": phrase(lookalike.condition, words), "share": words.percent(lookalike.agreement)}
    if weighted:
        return words.say("Look-alike: {condition} sends {share} of the weight the same way.", **fields)
    return words.say("Look-alike: {condition} sends {share} of the rows the same way.", **fields)


def columns(splits: Splits, words: Wording) -> dict[str, Any]:
    questions = (*splits.candidates, *splits.asked)
    agreement = {lookalike.condition.column.name: lookalike.agreement for lookalike in splits.lookalikes}
    table: dict[str, Any] = {
        "column": [question.column for question in questions],
        "question": [phrase(question.conditions[0], words, most_listed=2**31) for question in questions],
        "threshold": [question.conditions[0].high for question in questions],
    }
    table |= fields_of(questions, "gain", "charge", "is_best")
    for at, side in enumerate(("left_", "right_")):
        table |= fields_of([one.sides[at] for one in questions], "rows", "weight", "impurity", prefix=side)
    table["asked"] = [at >= len(splits.candidates) for at in range(len(questions))]
    return table | {"lookalike_agreement": [agreement.get(question.column) for question in questions]}
