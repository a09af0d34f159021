"""A survival tree's scores, and its predicted survival beside what happened."""

from collections.abc import Sequence
from typing import Any

from bocage.study.survival import SurvivalEvaluation, SurvivalGroup
from bocage.views.language.phrases import source_name
from bocage.views.language.score_names import MOST_GROUPS, basis_name, basis_notes, value_name
from bocage.views.language.survival import PrognosisWriter
from bocage.views.language.wording import Wording, capital
from bocage.views.table import Cell, Table, figure
from bocage.views.text.grid import table_text
from bocage.views.text.survival_description import score_lines
from bocage.views.text.wrapping import paragraph


def render(result: SurvivalEvaluation, words: Wording) -> str:
    writer = PrognosisWriter(result.task, result.horizon, words)
    title = words.say(
        "Survival tree for {target}, {basis}",
        target=writer.ratio.target,
        basis=basis_name(result.basis, words),
    )
    scores = [result.score, *filter(None, [result.training])]
    parts = [title, score_lines(scores, [source_name(score.source, words) for score in scores], writer)]
    parts.append(table_text(groups_table(result, result.calibration, writer)))
    if result.groups:
        parts.append(table_text(groups_table(result, result.groups, writer)))
    return "\n\n".join([*parts, *map(paragraph, basis_notes(result.basis, words))])


def group_names(result: SurvivalEvaluation, groups: Sequence[SurvivalGroup], words: Wording) -> list[str]:
    return [value_name(group.condition, result.binned, words) for group in groups if group.condition]


def groups_table(
    result: SurvivalEvaluation,
    groups: Sequence[SurvivalGroup],
    writer: PrognosisWriter,
    most: int = MOST_GROUPS,
) -> Table:
    """Of the bins of calibration, or of the groups of a column."""
    words = writer.words
    by = groups[0].condition and words.name(result.by or "")
    largest = sorted(sorted(range(len(groups)), key=lambda at: -groups[at].rows)[:most])
    shown = [groups[at] for at in largest]
    fields = {"survival": capital(writer.survival_head), "column": by or words.say("prediction")}
    table = Table(words, words.say("{survival}, by {column}", **fields))
    if len(shown) < len(groups):
        table.notes.append(
            words.say("These are the {shown} largest of {count}.", shown=most, count=words.count(len(groups)))
        )
    if by:
        table.add(by, group_names(result, shown, words), "label", by)
    table.add(words.say("rows"), (figure(group.rows, words.count) for group in shown))
    table.add(words.say("events"), (figure(group.events, words.count) for group in shown))
    table.add(words.say("predicted"), (words.percent(group.predicted, 0) for group in shown))
    actual = [writer.share(group.actual) for group in shown]
    table.add(words.say("actual"), (Cell(one.value, note=one.interval) for one in actual))
    table.add(words.say("95% interval"), (one.interval for one in actual), page_head=None)
    return table


def columns(result: SurvivalEvaluation, words: Wording) -> dict[str, Any]:
    """One line per group if there are groups, and otherwise per score."""
    groups = result.groups
    estimates = [group.actual for group in groups] or list(result.scores.values())
    table: dict[str, Any] = {"score": list(result.scores)}
    if groups:
        table = {"group": group_names(result, groups, words)}
        table |= {
            name: [getattr(group, name) for group in groups] for name in ("rows", "events", "predicted")
        }
    table["actual" if groups else "value"] = [one.value for one in estimates]
    table |= {"low": [one.low for one in estimates], "high": [one.high for one in estimates]}
    return table | {"source": [result.basis.source] * len(estimates)}
