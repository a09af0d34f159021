"""The two importances, side by side."""

from typing import Any

from bocage.study.evaluate.importance import ColumnImportance, Importance
from bocage.views.language.phrases import skill_name
from bocage.views.language.score_names import Format, basis_name, caveat_lines
from bocage.views.language.wording import Wording, capital
from bocage.views.plain import fields_of
from bocage.views.table import Bars, Table
from bocage.views.text.grid import table_text

_MOST_LINES = 25


def more_columns(count: int, words: Wording) -> list[str]:
    line = words.say_count("… and {count} more column", "… and {count} more columns", count)
    return [line] if count > 0 else []


def importance_table(entries: list[ColumnImportance], show: Format, words: Wording) -> Table:
    table, lost = Table(words), [entry.permutation for entry in entries]
    bars = Bars(bound for one in lost for bound in (one.value, one.high))
    shares = (words.percent(entry.impurity) for entry in entries)
    table.add("", (words.name(entry.column) for entry in entries), "text", capital(words.say("column")))
    table.add(words.say("impurity"), shares, "number minor", capital(words.say("share of training gain")))
    table.add("", (bars.cell(one.value, one.low, one.high) for one in lost), "bar")
    losses = (show(one.value) for one in lost)
    table.add(words.say("shuffled"), losses, page_head=capital(words.say("score lost")))
    table.add_intervals(((one.low, one.high) for one in lost), show)
    table.add("", ("" if one.low > 0 else words.say("no clear use") for one in lost), page_head=None)
    return table


def render(result: Importance, words: Wording) -> str:
    used = [entry for entry in result.columns if entry.is_used or abs(entry.permutation.value) > 0]
    decimals = 4 if max((abs(entry.permutation.value) for entry in used), default=1) < 0.1 else 3

    def show(value: float) -> str:
        return words.fixed(value, decimals)

    lines = [words.say("Importance of the columns")]
    if used:
        lines.append(table_text(importance_table(used[:_MOST_LINES], show, words)))
    lines += more_columns(len(used) - _MOST_LINES, words)
    if count := sum(not entry.is_used for entry in result.columns):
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
        skill=skill_name(result.task.loss, words),
        basis=basis_name(result.basis, words),
    )
    impurity = words.say("Impurity: the column's share of what the splits removed in training.")
    return "\n".join([*lines, "", impurity, shuffled, *caveat_lines(result.basis.caveats, words)])


def columns(result: Importance, words: Wording) -> dict[str, Any]:
    entries = result.columns
    return {
        **fields_of(entries, "column", "impurity"),
        "permutation": [entry.permutation.value for entry in entries],
        **fields_of([entry.permutation for entry in entries], "low", "high"),
        "spread": [entry.spread for entry in entries],
        "source": [result.basis.source] * len(entries),
    }
