"""The two importances, side by side."""

from typing import Any

from bocage.study.evaluate.importance import Importance
from bocage.views.language.phrases import skill_name
from bocage.views.language.score_names import basis_name, caveat_lines, span
from bocage.views.language.wording import Wording
from bocage.views.text.grid import grid

_MOST_LINES = 25


def render(result: Importance, words: Wording) -> str:
    used = [entry for entry in result.columns if entry.impurity or abs(entry.permutation.value) > 0]
    decimals = 4 if max((abs(entry.permutation.value) for entry in used), default=1) < 0.1 else 3

    def show(value: float) -> str:
        return words.fixed(value, decimals)

    rows = [["", words.say("impurity"), words.say("shuffled"), words.say("95% interval")]]
    for entry in used[:_MOST_LINES]:
        lost = entry.permutation
        figures = [words.percent(entry.impurity), show(lost.value), span(lost.low, lost.high, show, words)]
        rows.append([words.name(entry.column), *figures, "" if lost.low > 0 else words.say("no clear use")])
    lines = [words.say("Importance of the columns"), *([grid(rows)] if used else [])]
    if (count := len(used) - _MOST_LINES) > 0:
        lines.append(words.say_count("… and {count} more column", "… and {count} more columns", count))
    if count := len(result.columns) - len(used):
        lines.append(
            words.say_count(
                "The model does without {count} column, which may still bear on the target.",
                "The model does without {count} columns, which may still bear on the target.",
                count,
            )
        )
    shuffled = words.say(
        "Shuffled: what shuffling the column takes from a score of {score} ({skill}); {basis}.",
        score=show(result.skill),
        skill=skill_name(result.loss, words),
        basis=basis_name(result.basis, words),
    )
    impurity = words.say("Impurity: the column's share of what the splits removed in training.")
    return "\n".join([*lines, "", impurity, shuffled, *caveat_lines(result.basis.caveats, words)])


def columns(result: Importance, words: Wording) -> dict[str, Any]:
    entries = result.columns
    return {
        "column": [entry.column for entry in entries],
        "impurity": [entry.impurity for entry in entries],
        "permutation": [entry.permutation.value for entry in entries],
        "low": [entry.permutation.low for entry in entries],
        "high": [entry.permutation.high for entry in entries],
        "spread": [entry.spread for entry in entries],
        "source": [result.basis.source] * len(entries),
    }
