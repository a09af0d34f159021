"""An effect tree's segments, ranked. Under each one's held-back figures come those of the supplied rows."""

from itertools import zip_longest
from typing import Any

from bocage.study.effect import EffectRules, EffectSegment
from bocage.views.language.effect import EffectWriter
from bocage.views.language.phrases import clauses, phrase, rule_phrase
from bocage.views.language.wording import Wording
from bocage.views.text.effect_description import (
    contrast_cells,
    contrast_columns,
    contrast_heads,
    marked_estimate,
    segment_notes,
)
from bocage.views.text.grid import grid
from bocage.views.text.wrapping import paragraph, room_beside, wrap_clauses

_NARROWEST_RULE = 22


def writer_for(rules: EffectRules, words: Wording) -> EffectWriter:
    return EffectWriter(rules.task, rules.experiment, words, (leaf.estimate for leaf in rules.leaves))


def render(rules: EffectRules, words: Wording) -> str:
    writer, shown = writer_for(rules, words), rules.leaves[: rules.max_rules]
    notes = segment_notes(writer) if len(rules) > 1 else [writer.advice(), writer.method()]
    if len(shown) < len(rules):
        counts = {"shown": len(shown), "count": words.count(len(rules))}
        notes.insert(0, words.say("Showing {shown} of {count} rules.", **counts))
    if count := sum(leaf.contradicted for leaf in rules.leaves):
        notes.append(
            words.say_count(
                "! The supplied rows contradict {count} rule: the two intervals do not meet.",
                "! The supplied rows contradict {count} rules: the two intervals do not meet.",
                count,
            )
        )
    elif shown[0].supplied:
        notes.append(words.say("The supplied rows contradict no rule."))
    opening = "\n".join(map(paragraph, [writer.title(), writer.overall(), writer.variation()]))
    return "\n\n".join([opening, _table(shown, writer), "\n".join(map(paragraph, notes))])


def _table(shown: tuple[EffectSegment, ...], writer: EffectWriter) -> str:
    words = writer.words

    def block(leaf: EffectSegment) -> list[list[str]]:
        estimate = marked_estimate(leaf.estimate, leaf.is_worth_treating, writer)
        lines = [[estimate, words.count(leaf.rows), *contrast_cells(leaf.measured, writer)]]
        if leaf.supplied:
            mark = "!" if leaf.contradicted else ""
            lines.append([words.say("supplied"), "", *contrast_cells(leaf.supplied, writer), mark])
        return lines

    heads = [["", "", words.say("held back:")]] if writer.facts.n_held_back else []
    heads.append([words.say("estimate"), words.say("rows"), *contrast_heads(words)])
    blocks, leaf_head = list(map(block, shown)), words.say("leaf")
    width = room_beside([[leaf_head, *row] for rows in [heads, *blocks] for row in rows], _NARROWEST_RULE)
    rows = [*(["", "", *head] for head in heads[:-1]), [leaf_head, words.say("rule"), *heads[-1]]]
    for leaf, figures in zip(shown, blocks, strict=True):
        lines = wrap_clauses(clauses([phrase(condition, words) for condition in leaf.rule], words), width)
        for index, (text, cells) in enumerate(zip_longest(lines, figures)):
            rows.append(["" if index else str(leaf.node), text or "", *(cells or [])])
    return grid(rows, "><")


def columns(rules: EffectRules, words: Wording) -> dict[str, Any]:
    leaves = rules.leaves
    table: dict[str, Any] = {
        "leaf": [leaf.node for leaf in leaves],
        "rule": [rule_phrase(leaf.rule, words, most_listed=2**31) for leaf in leaves],
        "estimate": [leaf.estimate for leaf in leaves],
        "rows": [leaf.rows for leaf in leaves],
        "treat": [leaf.is_worth_treating for leaf in leaves],
    }
    table |= contrast_columns([leaf.measured for leaf in leaves])
    if supplied := [leaf.supplied for leaf in leaves if leaf.supplied]:
        table |= contrast_columns(supplied, "supplied_")
        table["contradicted"] = [leaf.contradicted for leaf in leaves]
    return table


def file_headers(words: Wording) -> dict[str, str]:
    """What a file of rules calls each of the `columns`. In English, it is their own names."""
    figures = {
        "control_rows": words.say("control_rows"),
        "control_outcome": words.say("control_outcome"),
        "treated_rows": words.say("treated_rows"),
        "treated_outcome": words.say("treated_outcome"),
        "effect": words.say("effect"),
        "low": words.say("low"),
        "high": words.say("high"),
    }
    return figures | {
        "leaf": words.say("leaf"),
        "rule": words.say("rule"),
        "estimate": words.say("estimate"),
        "rows": words.say("rows"),
        "treat": words.say("treat"),
        "contradicted": words.say("contradicted"),
        **{f"supplied_{name}": words.say("supplied_{figure}", figure=text) for name, text in figures.items()},
    }
