"""Rules as a ranked table. Under each rule's training figures come those of the supplied rows."""

import math
from dataclasses import fields
from itertools import pairwise, zip_longest
from typing import Any

from bocage.study.describe.rules import Figures, Leaf, Rules
from bocage.views.language.phrases import clauses, phrase, rule_phrase
from bocage.views.language.values import amount, value_format, weight_format
from bocage.views.language.wording import Wording
from bocage.views.text.grid import grid
from bocage.views.text.wrapping import paragraph, room_beside, wrap_clauses

_NARROWEST_RULE = 32


def shown_leaves(rules: Rules, most: int | None) -> list[Leaf | None]:
    """Both ends of the ranking, with None for each gap; or the largest rules, if each has its own class.

    The largest of the contradicted rules come before any other.
    """
    leaves = rules.leaves
    if most is None or len(leaves) <= most:
        return list(leaves)
    by_size = sorted(range(len(leaves)), key=lambda at: -leaves[at].training.rows)
    contradicted = [at for at in by_size if leaves[at].contradicted][: most // 3]
    ends = [at for turn in range(most) for at in (2 * turn, 2 * turn + 1, len(leaves) - 1 - turn)]
    kept = sorted(list(dict.fromkeys(contradicted + (ends if rules.overall else by_size)))[:most])
    shown: list[Leaf | None] = []
    for before, at in pairwise([-1, *kept]):
        shown += [None, leaves[at]] if rules.overall and at > before + 1 else [leaves[at]]
    return shown


def title(rules: Rules, words: Wording) -> str:
    count = words.say_count("{count} rule", "{count} rules", len(rules))
    values = value_format(rules.task, words)
    if rules.overall is None:
        return words.say("{rules} for {target}, by answer", rules=count, target=values.target)
    return words.say("{rules}, by {value}", rules=count, value=values.full_name(rules.label))


def render(rules: Rules, words: Wording) -> str:
    shown = shown_leaves(rules, rules.max_rules)
    notes = "\n".join(map(paragraph, _notes(rules, shown, words)))
    return "\n\n".join([title(rules, words), _table(rules, shown, words), notes])


def _ranked_value(leaf: Leaf) -> float:
    return leaf.estimate if math.isnan(leaf.training.value) else leaf.training.value


def _table(rules: Rules, shown: list[Leaf | None], words: Wording) -> str:
    listed = [*shown, rules.overall] if rules.overall and len(rules) > 1 else shown
    first = rules.leaves[0]
    amounts = value_format(rules.task, words, (_ranked_value(leaf) for leaf in listed if leaf))
    is_observed = rules.provenance != "estimated"
    # The figures that decide which columns there are.
    fullest = first.training if is_observed else first.supplied or first.training
    has_figures = is_observed or first.supplied is not None
    weights = (
        (leaf.training if is_observed else leaf.supplied or leaf.training).weight for leaf in rules.leaves
    )
    weight = weight_format(sum(weights), words)
    own_class, compared = rules.overall is None, first.supplied is not None
    value_head = amounts.short_name() if rules.provenance == "observed" else words.say("observed")
    heads = {
        "label": words.say("answer") if own_class else None,
        "source": "" if compared else None,
        "rows": words.say("rows"),
        "weight": amounts.weight_name() if amounts.shows_weight and has_figures else None,
        "estimate": None if rules.provenance == "observed" else words.say("estimate"),
        "value": value_head if has_figures else None,
        "interval": words.say("95% interval") if has_figures else None,
        "lift": None if math.isnan(fullest.lift) else words.say("lift"),
        "covered": None if own_class or not has_figures else words.say("covered"),
        "captured": None if math.isnan(fullest.captured) else words.say("captured"),
        "mark": "",
    }

    def line(leaf: Leaf, figures: Figures) -> list[str]:
        is_training = figures is leaf.training
        cells = {
            "label": words.label(leaf.label) if own_class and is_training else "",
            "source": words.say("training") if is_training else words.say("supplied"),
            "rows": words.count(figures.rows),
            "weight": weight(figures.weight),
            "estimate": amounts(leaf.estimate) if is_training else "",
            "value": amounts(figures.value),
            "interval": amounts.between(figures.low, figures.high),
            "lift": amount(figures.lift, 2, words),
            "covered": words.percent(figures.covered, 0),
            "captured": words.percent(figures.captured, 0),
            "mark": "!" if leaf.contradicted and not is_training else "",
        }
        return [cells[name] for name, head in heads.items() if head is not None]

    head = [text for text in heads.values() if text is not None]
    blocks = [
        [line(leaf, own) for own in (leaf.training, leaf.supplied) if own] if leaf else [] for leaf in listed
    ]
    leaf_head = words.say("leaf")
    width = room_beside([[leaf_head, *row] for block in [[head], *blocks] for row in block], _NARROWEST_RULE)
    rows = [[leaf_head, words.say("rule"), *head]]
    for leaf, block in zip(listed, blocks, strict=True):
        if leaf is None:
            rows.append(["", "…"])
            continue
        number = "" if leaf is rules.overall else str(leaf.node)
        lines = wrap_clauses(clauses([phrase(condition, words) for condition in leaf.rule], words), width)
        for index, (text, figures) in enumerate(zip_longest(lines, block)):
            rows.append(["" if index else number, text or "", *(figures or [])])
    return grid(rows, "><" + "<" * sum([own_class, compared]))


def _notes(rules: Rules, shown: list[Leaf | None], words: Wording) -> list[str]:
    first = rules.leaves[0]
    notes = []
    if (count := sum(leaf is not None for leaf in shown)) < len(rules):
        notes.append(
            words.say("Showing {shown} of {count} rules.", shown=count, count=words.count(len(rules)))
        )
    if not math.isnan(first.training.captured):
        by_class = words.say("Captured: the share of its class that a rule holds, with those above it.")
        notes.append(value_format(rules.task, words).coverage_note() if rules.overall else by_class)
    if rules.provenance == "both":
        notes.append(words.say("The estimate is what the tree predicts. All other figures are observed."))
    if rules.provenance == "estimated":
        notes.append(words.say("This model holds estimates only, not what its training rows showed."))
    elif first.supplied is None:
        notes.append(_training_note(rules, words))
    elif n_contradicted := sum(leaf.contradicted for leaf in rules.leaves):
        notes.append(
            words.say_count(
                "! The supplied rows contradict {count} rule: the two intervals do not meet.",
                "! The supplied rows contradict {count} rules: the two intervals do not meet.",
                n_contradicted,
            )
        )
    else:
        notes.append(words.say("The supplied rows contradict no rule."))
    if rules.overall and rules.overall.contradicted and len(rules) > 1:
        notes.append(words.say("! Taken together, the supplied rows differ from the training rows."))
    return notes


def _training_note(rules: Rules, words: Wording) -> str:
    if all(math.isnan(leaf.training.low) for leaf in rules.leaves):
        return words.say("These are training figures, which flatter the extremes. Check them on other rows.")
    return words.say("These are training figures, which flatter the extremes. The intervals allow for that.")


def columns(rules: Rules, words: Wording) -> dict[str, Any]:
    leaves = rules.leaves
    table: dict[str, Any] = {
        "leaf": [leaf.node for leaf in leaves],
        "rule": [rule_phrase(leaf.rule, words, most_listed=2**31) for leaf in leaves],
    }
    outputs = [rules.task.focus(leaf.label) or 0 for leaf in leaves]
    values = value_format(rules.task, words)
    table |= values.class_column("label", outputs)
    for source in ("training", "supplied") if leaves[0].supplied else ("training",):
        for item in fields(Figures):
            numbers = (getattr(getattr(leaf, source), item.name) for leaf in leaves)
            name = values.weight_column if item.name == "weight" else item.name
            table[f"{source}_{name}"] = [None if math.isnan(number) else number for number in numbers]
    if leaves[0].supplied:
        table["contradicted"] = [leaf.contradicted for leaf in leaves]
    return table | {"estimate": [leaf.estimate for leaf in leaves]}


def file_headers(words: Wording) -> dict[str, str]:
    """What a file of rules calls each of the `columns`. In English, it is their own names."""
    figures = {
        "rows": words.say("rows"),
        "weight": words.say("weight"),
        "exposure": words.say("exposure"),
        "value": words.say("value"),
        "low": words.say("low"),
        "high": words.say("high"),
        "lift": words.say("lift"),
        "covered": words.say("covered"),
        "captured": words.say("captured"),
    }
    return {
        "leaf": words.say("leaf"),
        "rule": words.say("rule"),
        "label": words.say("label"),
        "contradicted": words.say("contradicted"),
        "estimate": words.say("estimate"),
        **{f"training_{name}": words.say("training_{figure}", figure=text) for name, text in figures.items()},
        **{f"supplied_{name}": words.say("supplied_{figure}", figure=text) for name, text in figures.items()},
    }
