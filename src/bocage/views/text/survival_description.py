"""A survival tree as text: one line per branch, and under each leaf's figures their intervals."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import Any

from bocage.study.survival import Prognosis, SurvivalDescription, SurvivalNode, SurvivalScore
from bocage.views.language.phrases import phrase, rule_phrase, source_name
from bocage.views.language.score_names import folds_name
from bocage.views.language.survival import FigureText, PrognosisWriter
from bocage.views.language.wording import Wording
from bocage.views.text.grid import grid
from bocage.views.text.summary import leak_lines
from bocage.views.text.wide_branches import wide_branches
from bocage.views.text.wrapping import paragraph, wrap

#: A column's head wraps at this width, unless its figures are wider.
_HEAD_WIDTH = 12


def render(tree: SurvivalDescription, words: Wording) -> str:
    writer = PrognosisWriter(tree.task, tree.horizon, words)
    under = words.say("Under each figure is its 95% interval, which allows for the search.")
    parts = [f"{title(tree, words)}\n{paragraph(writer.key(tree.provenance == 'both'))}"]
    parts.append(f"{_branches(tree, writer)}\n{paragraph(under)}")
    if tree.scores:
        names = [score_name(score, tree, words) for score in tree.scores]
        parts.append(score_lines(tree.scores, names, writer))
    return "\n\n".join([*parts, *map(paragraph, cautions(tree, words))])


def title(tree: SurvivalDescription, words: Wording) -> str:
    return words.say(
        "Survival tree for {target}: {leaves}, depth {depth}, from {rows}",
        target=words.name(tree.target.name),
        leaves=words.leaves(tree.n_leaves),
        depth=words.count(tree.depth),
        rows=words.rows(tree.nodes[0].rows),
    )


def cautions(tree: SurvivalDescription, words: Wording) -> list[str]:
    lines = leak_lines(tree.leaking, words)
    if not tree.beats_average:
        lines.append(words.say("Nothing shows that this tree tells early events from late ones."))
    elif tree.has_rough_curves:
        lines.append(
            words.say(
                "This tree ranks the rows, but its curves predict worse than one curve for all. Fewer leaves "
                "may give better curves."
            )
        )
    return lines


def head_lines(heads: Sequence[str]) -> list[list[str]]:
    """Long heads go on several lines, which end together."""
    columns = [wrap(head, _HEAD_WIDTH)[::-1] for head in heads]
    return [list(line) for line in zip_longest(*columns, fillvalue="")][::-1]


def figure_lines(figures: Sequence[FigureText]) -> list[list[str]]:
    return [list(line) for line in zip(*figures, strict=True) if any(line)]


def _branches(tree: SurvivalDescription, writer: PrognosisWriter) -> str:
    words, has_risk, numbered = writer.words, tree.provenance == "both", tree.extras.leaf_numbers

    def lines(node: SurvivalNode) -> list[list[str]]:
        if node.node and not node.is_end:
            return []
        risk, number = FigureText(writer.ratio(node.value[0])), FigureText(str(node.node))
        return figure_lines([*[risk] * has_risk, *writer.figures(node.prognosis), *[number] * numbered])

    heads = head_lines([*[words.say("risk")] * has_risk, *writer.heads, *[words.say("node")] * numbered])
    return wide_branches(tree, heads, list(map(lines, tree.nodes)), words)


def score_name(score: SurvivalScore, tree: SurvivalDescription, words: Wording) -> str:
    name = source_name(score.source, words)
    if score.source == "cross-validated":
        return f"{name} ({folds_name(tree.folds['count'], tree.folds['kind'], words)})"
    return name


def score_lines(scores: Sequence[SurvivalScore], names: Sequence[str], writer: PrognosisWriter) -> str:
    rows = [["", *line] for line in head_lines(writer.score_heads())]
    for score, name in zip(scores, names, strict=True):
        rows += figure_lines([FigureText(name), *writer.scores(score)])
    return f"{grid(rows)}\n{paragraph(writer.score_key(scores))}"


def prognosis_columns(found: Sequence[Prognosis], prefix: str = "") -> dict[str, Any]:
    import polars as pl

    table: dict[str, Any] = {name: [getattr(one, name) for one in found] for name in ("rows", "events")}
    for name in ("hazard_ratio", "median", "survival"):
        for part in ("value", "low", "high"):
            numbers = (asdict(getattr(one, name))[part] for one in found)
            cells = pl.Series(
                [None if math.isnan(number) else number for number in numbers], dtype=pl.Float64
            )
            table[f"{name}_{part}".removesuffix("_value")] = cells
    return {prefix + name: cells for name, cells in table.items()}


def columns(tree: SurvivalDescription, words: Wording) -> dict[str, Any]:
    nodes = tree.nodes
    table: dict[str, Any] = {
        name: [getattr(one, name) for one in nodes] for name in ("node", "depth", "n_leaves")
    }
    table["question"] = [node.condition and phrase(node.condition, words) for node in nodes]
    table["rule"] = [rule_phrase(node.rule, words) for node in nodes]
    table["risk"] = [node.value[0] for node in nodes]
    return (
        table
        | prognosis_columns([node.prognosis for node in nodes])
        | {"horizon": [tree.horizon] * len(nodes)}
    )
