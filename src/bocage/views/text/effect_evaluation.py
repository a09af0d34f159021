"""What treating rows in the order of an effect tree gains."""

from typing import Any

from bocage.study.effect import EffectEvaluation
from bocage.views.language.effect import EffectWriter
from bocage.views.language.score_names import value_name
from bocage.views.language.wording import Wording
from bocage.views.table import Table
from bocage.views.text.effect_description import contrast_cells, contrast_heads, gains_table
from bocage.views.text.grid import table_text
from bocage.views.text.wrapping import paragraph

_MOST_GROUPS = 30


def writer_for(result: EffectEvaluation, words: Wording) -> EffectWriter:
    return EffectWriter(result.task, result.experiment, words, result.curve.gain.tolist())


def render(result: EffectEvaluation, words: Wording) -> str:
    writer = writer_for(result, words)
    parts = ["\n".join(map(paragraph, [writer.title(), writer.overall(result.overall)]))]
    if result.experiment.n_held_back:
        parts += map(table_text, [gains_table(result.uplift, writer), curve_table(result, writer)])
    else:
        parts.append(
            paragraph(f"{words.say('The tree has one leaf, so it ranks no row.')} {writer.advice()}")
        )
    return "\n\n".join([*parts, table_text(groups_table(result, writer))] if result.groups else parts)


def curve_table(result: EffectEvaluation, writer: EffectWriter) -> Table:
    words, values, curve = writer.words, writer.values, result.curve
    table = Table(words, words.say("Uplift curve: treating the best estimates first, before any cost"))
    table.add(words.say("share treated"), (words.percent(share, 0) for share in curve.share[1:]))
    table.add(words.say("gain"), map(values, curve.gain[1:]))
    table.add(words.say("95% interval"), map(values.between, curve.low[1:], curve.high[1:]))
    table.add(words.say("in random order"), map(values, curve.at_random[1:]))
    return table


def groups_table(result: EffectEvaluation, writer: EffectWriter) -> Table:
    words, groups = writer.words, result.groups
    sizes = sorted((one.measured.control_rows + one.measured.treated_rows for one in groups), reverse=True)
    least = sizes[:_MOST_GROUPS][-1]
    shown = [one for one in groups if one.measured.control_rows + one.measured.treated_rows >= least]
    shown = shown[:_MOST_GROUPS]
    caption = words.say("The effect by {column}, on the same rows", column=words.name(result.by or ""))
    table = Table(words, caption, [paragraph(writer.method())])
    if len(shown) < len(groups):
        counts = {"shown": len(shown), "count": words.count(len(groups))}
        table.notes.append(words.say("These are the {shown} largest of {count}.", **counts))
    table.add("", (value_name(one.condition, result.binned, words) for one in shown), "text")
    table.add(words.say("estimate"), (writer.values.bare(one.predicted) for one in shown))
    cells = zip(*(contrast_cells(one.measured, writer) for one in shown), strict=True)
    for head, column in zip(contrast_heads(words), cells, strict=True):
        table.add(head, column)
    return table


def columns(result: EffectEvaluation, words: Wording) -> dict[str, Any]:
    return result.curve._asdict()
