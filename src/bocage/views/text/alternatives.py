"""Equally good trees: a line for each, then what they need and where they disagree."""

from typing import Any

from bocage.study.stability.alternatives import Alternative, Alternatives
from bocage.views.language.phrases import phrase, rule_phrase, skill_name
from bocage.views.language.wording import Wording, decimals_for
from bocage.views.text.grid import grid

_MOST_COLUMNS = _MOST_LEVELS = 3


def render(found: Alternatives, words: Wording) -> str:
    # A tree's columns go on a line of their own, or the table would be wider than a terminal.
    rows = table(found, words)
    head, *lines = grid([[*row[:2], *row[3:]] for row in rows], "<<").split("\n")
    indent = " " * (len(rows[-1][0]) + 4)
    trees = [f"{line}\n{indent}{row[2]}".rstrip() for line, row in zip(lines, rows[1:], strict=True)]
    parts = [headline(found, words), "\n".join([head, *trees]), "\n".join(findings(found, words))]
    return "\n\n".join(part for part in parts if part)


def headline(found: Alternatives, words: Wording) -> str:
    fields = {
        "target": words.name(found.target.name),
        "skill": skill_name(found.loss, words),
        "tolerance": words.fixed(found.tolerance),
    }
    if found.trees[0].first is None:
        return words.say("This tree asks no question, so it has no alternative.")
    if len(found.trees) == 1:
        title = words.say(
            "No really different tree predicts {target} as well ({skill} within {tolerance}).", **fields
        )
    else:
        title = words.say_count(
            "{count} other tree predicts {target} about as well ({skill} within {tolerance}).",
            "{count} other trees predict {target} about as well ({skill} within {tolerance}).",
            len(found.trees) - 1,
            **fields,
        )
    how = words.say("Scores are cross-validated on {count} folds.", count=found.folds["count"])
    if found.starts_with_model:
        first = words.say("Tree 1 is your tree.")
    elif found.sampled:
        first = words.say(
            "Tree 1 is not yours: all are grown on a random sample of {count} rows.",
            count=words.count(found.sampled),
        )
    else:
        first = words.say("Tree 1 is not yours: it is grown greedily on these rows, to the same size.")
    return f"{title}\n{how} {first}"


def table(found: Alternatives, words: Wording) -> list[list[str]]:
    """A row of headings, then a row per tree."""
    classifies = found.target.classes is not None
    heads = [words.say("first question"), words.say("main columns"), words.say("leaves")]
    scores = [*([words.say("accuracy")] if classifies else []), skill_name(found.loss, words)]
    rows = [["", *heads, *scores, words.say("disagrees on")]]
    for number, tree in enumerate(found.trees, 1):
        rows.append(
            [
                str(number),
                phrase(tree.first, words, _MOST_LEVELS) if tree.first else "–",
                _main_columns(tree, words),
                words.count(tree.n_leaves),
                *([] if tree.accuracy is None else [words.percent(tree.accuracy)]),
                f"{words.fixed(tree.skill)} ± {words.fixed(tree.error)}",
                words.percent(tree.disagreement) if number > 1 else "",
            ]
        )
    return rows if found.trees[1:] else [row[:-1] for row in rows]


def _main_columns(tree: Alternative, words: Wording) -> str:
    names = [words.name(name) for name in tree.columns]
    text = ", ".join(names[:_MOST_COLUMNS]) + (", …" if len(names) > _MOST_COLUMNS else "")
    text = text and words.say("uses {columns}", columns=text)
    if not tree.without:
        return text
    return words.say(
        "{columns} (without {others})", columns=text, others=words.both(list(map(words.name, tree.without)))
    )


def findings(found: Alternatives, words: Wording) -> list[str]:
    """Whole sentences: the needed columns, the interchangeable ones, and the disputed rows."""
    lines = []
    if found.needed:
        needed = [f"{words.name(name)} ({words.fixed(lost)})" for name, lost in found.needed.items()]
        lines.append(
            words.say("Needed, with the score lost without each: {columns}.", columns=words.both(needed))
        )
    elif found.trees[1:]:
        lines.append(words.say("No single column is needed."))
    for group in found.interchangeable:
        names = words.either(list(map(words.name, group)))
        lines.append(words.say("Interchangeable: {columns}. One is needed, and any will do.", columns=names))
    return lines + (_dispute(found, words) if found.trees[1:] else [])


def _dispute(found: Alternatives, words: Wording) -> list[str]:
    dispute = found.dispute
    fields = {
        "rows": words.rows(len(dispute.rows)),
        "share": words.percent(dispute.share),
    }
    if dispute.gap is not None:
        gap = words.with_unit(found.target.name, words.fixed(dispute.gap, decimals_for([dispute.gap])))
        lines = [words.say("Their answers are more than {gap} apart on {rows} ({share}).", gap=gap, **fields)]
    elif len(dispute.rows):
        lines = [words.say("They give different answers on {rows} ({share}).", **fields)]
    else:
        lines = [words.say("They give the same answer on every row.")]
    if hotbed := dispute.hotbed:
        lines.append(
            words.say(
                "Above all where {rule}: {disputed} of {count} rows.",
                rule=rule_phrase(hotbed.rule, words, _MOST_LEVELS),
                disputed=words.count(hotbed.n_disputed),
                count=words.count(hotbed.n_rows),
            )
        )
    return lines


def columns(found: Alternatives, words: Wording) -> dict[str, Any]:
    figures = [
        "n_leaves",
        "skill",
        "error",
        *(["accuracy"] if found.target.classes is not None else []),
        "disagreement",
    ]
    return {
        "tree": list(range(1, len(found.trees) + 1)),
        "first_question": [tree.first and phrase(tree.first, words) for tree in found.trees],
        "columns": [list(tree.columns) for tree in found.trees],
        "without": [list(tree.without) for tree in found.trees],
    } | {name: [getattr(tree, name) for tree in found.trees] for name in figures}
