"""An effect tree as text: the overall effect, then each segment with its two arms."""

from typing import Any

from bocage.study.effect import ArmContrast, EffectDescription, EffectNode, Uplift
from bocage.views.language.effect import EffectWriter
from bocage.views.language.wording import Wording
from bocage.views.table import Bars, Table
from bocage.views.text import description
from bocage.views.text.grid import table_text
from bocage.views.text.wide_branches import wide_branches
from bocage.views.text.wrapping import paragraph


def writer_for(tree: EffectDescription, words: Wording) -> EffectWriter:
    return EffectWriter(tree.task, tree.experiment, words, (node.value[0] for node in tree.nodes))


def render(tree: EffectDescription, words: Wording) -> str:
    writer = writer_for(tree, words)
    parts = ["\n".join(map(paragraph, [writer.title(), writer.overall(), writer.variation()]))]
    if tree.n_leaves == 1:
        parts.append("\n".join(map(paragraph, [writer.advice(), writer.method()])))
    else:
        parts += [_branches(tree, writer), "\n".join(map(paragraph, segment_notes(writer)))]
    parts += [table_text(gains_table(uplift, writer)) for uplift in tree.scores]
    return "\n\n".join(parts)


def segment_notes(writer: EffectWriter) -> list[str]:
    words = writer.words
    arms = words.say("Each arm shows its outcome, and its rows in brackets.")
    return [
        f"{writer.sources()} {arms} {writer.method()}",
        words.say("* Treating is expected to pay, since {condition}.", condition=writer.threshold()),
    ]


def contrast_heads(words: Wording) -> list[str]:
    return [words.say("control"), words.say("treated"), words.say("effect"), words.say("95% interval")]


def contrast_cells(found: ArmContrast, writer: EffectWriter) -> list[str]:
    return [*writer.arms(found), writer.values.bare(found.effect.value), writer.interval(found.effect)]


def marked_estimate(estimate: float, is_worth_treating: bool, writer: EffectWriter) -> str:
    return writer.values.bare(estimate) + ("*" if is_worth_treating else " ")


def _branches(tree: EffectDescription, writer: EffectWriter) -> str:
    words, numbered = writer.words, tree.extras.leaf_numbers

    def line(node: EffectNode) -> list[str]:
        estimate = marked_estimate(node.value[0], node.is_worth_treating, writer)
        measured = contrast_cells(node.measured, writer)
        return [estimate, words.count(node.rows), *measured, *[str(node.node)] * numbered]

    heads = [
        ["", "", words.say("held back:")],
        [words.say("estimate"), words.say("rows"), *contrast_heads(words), *[words.say("node")] * numbered],
    ]
    return wide_branches(tree, heads, [[line(node)] if node.is_end else [] for node in tree.nodes], words)


def gains_table(uplift: Uplift, writer: EffectWriter) -> Table:
    words, values = writer.words, writer.values
    names, gains = zip(*writer.gains(uplift), strict=True)
    table = Table(words, writer.basis(uplift), [paragraph(writer.gain_notes(uplift))])
    table.add("", names, "text")
    table.add(words.say("gain"), (values(gain.value) for gain in gains))
    bars = Bars(bound for gain in gains for bound in (gain.value, gain.low, gain.high))
    table.add("", (bars.cell(gain.value, gain.low, gain.high) for gain in gains), "bar minor")
    table.add(words.say("95% interval"), map(writer.interval, gains))
    return table


def contrast_columns(contrasts: list[ArmContrast], prefix: str = "") -> dict[str, Any]:
    import polars as pl

    names = ("control_rows", "control_outcome", "treated_rows", "treated_outcome")
    table = {name: [getattr(one, name) for one in contrasts] for name in names}
    for name, bound in (("effect", "value"), ("low", "low"), ("high", "high")):
        table[name] = [getattr(one.effect, bound) for one in contrasts]
    series = {prefix + name: pl.Series(cells) for name, cells in table.items()}
    return {name: cells.fill_nan(None) if cells.dtype.is_float() else cells for name, cells in series.items()}


def columns(tree: EffectDescription, words: Wording) -> dict[str, Any]:
    table = description.columns(tree, words)
    del table["weight"]
    table["treat"] = [node.is_worth_treating for node in tree.nodes]
    return table | contrast_columns([node.measured for node in tree.nodes])
