"""A scorecard as text: its tables one under another, then its scale."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bocage.study.describe.card import Card
from bocage.views.language.card import CardWriter, line_clauses, table_name
from bocage.views.language.phrases import source_name
from bocage.views.language.score_names import drift_lines, folds_name
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording
from bocage.views.table import Table
from bocage.views.text.grid import table_text, text_rows
from bocage.views.text.policy import policy_parts, policy_sentence
from bocage.views.text.summary import leak_lines, score_table
from bocage.views.text.wrapping import paragraph, wrapped_grid


def render(card: Card, words: Wording) -> str:
    writer, scale = CardWriter(card, words), []
    parts = [f"{writer.title()}\n{paragraph(writer.instructions())}"]
    if card.tables:
        tables = [writer.start_table(), *map(writer.table, card.tables)]
        parts += [_stacked([table for table in tables if table]), "\n".join(map(paragraph, writer.notes()))]
    if table := writer.scale_table():
        table.caption = ""
        scale = [table_text(table)]
    parts += [*scale, "\n".join(map(paragraph, writer.scale_sentences()))]
    if card.scores:
        names = [source_name(score.source, words) for score in card.scores]
        if card.folds:
            names[0] += f" ({folds_name(card.folds['count'], card.folds['kind'], words)})"
        parts.append(score_table(card.task, card.scores, names, words, card.average))
        parts += drift_lines(card.scores[-1].drift, card.scores[-1].source, card.task, words)
    parts += policy_parts(card.task, [card.policy, *(score.policy for score in card.scores)], words)
    parts += leak_lines(card.leaking, words)
    if card.tables and not card.beats_average:
        parts.append(words.say("This scorecard is no better than always answering the average."))
    return "\n\n".join(filter(None, parts))


def _stacked(tables: list[Table]) -> str:
    """Under one set of heads. Every line names its columns, so a blank line is enough to part two tables."""
    rows: list[Sequence[str]] = [[column.head for column in tables[-1].columns]]
    for table in tables:
        rows += [*text_rows(table.columns), [""]]
    return wrapped_grid(rows[:-1])


def columns(card: Card, words: Wording) -> dict[str, Any]:
    """One row per line of the card."""
    lines = [(table, line) for table in card.tables for line in table.lines]
    found: dict[str, Any] = {
        "table": [table.name for table, _ in lines],
        "rule": [" ".join(line_clauses(line.rule, words)) for _, line in lines],
    }
    names = [f"points_{label}" for label in card.task.classes] if card.starts else ["points"]
    found |= {name: [line.points[score] for _, line in lines] for score, name in enumerate(names)}
    outputs = np.array([card.task.focus(line.label) for _, line in lines], np.intp)
    found |= value_format(card.task, words).class_column("label", outputs)
    sources = {
        "training": ("rows", "weight", "value"),
        "supplied": ("rows", "weight", "value", "low", "high"),
    }
    for source, figures in sources.items():
        observed = [one for _, line in lines if (one := getattr(line, source))]
        for name in figures if observed or source == "training" else ():
            numbers = (getattr(one, name) for one in observed)
            found[f"{source}_{name}"] = [None if math.isnan(number) else number for number in numbers]
    return found


def sheet_columns(card: Card, words: Wording) -> dict[str, list]:
    """The card as a sheet to add up from: its lines, its start, then how to read a total."""
    writer, frame = CardWriter(card, words), columns(card, words)
    names = (
        table_name([line.rule for line in table.lines], words) for table in card.tables for _ in table.lines
    )
    table, rule = words.say("table"), words.say("rule")
    sheet: dict[str, list] = {table: list(names), rule: frame["rule"]}
    heads = [words.say("points for {label}", label=name) for name in writer.class_names] or [
        words.say("points")
    ]
    heads = [f"{head} ({place + 1})" if heads.count(head) > 1 else head for place, head in enumerate(heads)]
    for head, score in zip(heads, writer.scores, strict=True):
        sheet[head] = [float(line.points[score]) for line in writer.lines]
    if card.starts and card.label is None:
        sheet[words.say("commonest")] = [words.label(line.label) for line in writer.lines]
    sheet |= {words.say("observed"): frame["training_value"], words.say("rows"): frame["training_rows"]}
    if "supplied_value" in frame:
        sheet |= {
            words.say("supplied"): frame["supplied_value"],
            words.say("supplied rows"): frame["supplied_rows"],
        }

    def append(cells: dict[str, Any]) -> None:
        for head, column in sheet.items():
            column.append(cells.get(head))

    if card.starts and card.tables:
        starts = {head: card.starts[score] for head, score in zip(heads, writer.scores, strict=True)}
        append({table: words.say("start"), rule: words.say("every row starts with"), **starts})
    append({})
    decision = [policy_sentence(card.task, words)] if card.task.decision else []
    for sentence in (writer.instructions(), *writer.scale_sentences(), *decision, *writer.notes()):
        append({table: words.say("note"), rule: sentence})
    if scale := writer.scale_table():
        append({})
        for band, total, estimate in zip(
            card.bands, scale.columns[0].cells, scale.columns[1].cells, strict=True
        ):
            text = words.say("a total of {total} gives {estimate}", total=total.text, estimate=estimate.text)
            seen = {words.say("observed"): band.training.value, words.say("rows"): band.training.rows}
            append({table: words.say("scale"), rule: text, **seen})
    return sheet
