"""Equally good trees: a line for each, then what they need and where they disagree."""

from typing import Any

from bocage.study.stability.alternatives import Alternative, Alternatives
from bocage.views.language.phrases import phrase, rule_phrase, skill_name
from bocage.views.language.wording import Wording, decimals_for
from bocage.views.plain import fields_of
from bocage.views.table import Table
from bocage.views.text.grid import table_text

_MOST_COLUMNS = _MOST_LEVELS = 3


def render(found: Alternatives, words: Wording) -> str:
    # A tree's columns go on a line of their own, or the table would be wider than a terminal.
    table = trees_table(found, words)
    uses = table.columns.pop(2).cells
    head, *lines = table_text(table).split("\n")
    indent = " " * (len(str(len(lines))) + 4)
    trees = [f"{line}\n{indent}{cell.text}".rstrip() for line, cell in zip(lines, uses, strict=True)]
    parts = [headline(found, words), "\n".join([head, *trees]), "\n".join(findings(found, words))]
    return "\n\n".join(part for part in parts if part)


def headline(found: Alternatives, words: Wording) -> str:
    fields = {
        "target": words.name(found.task.target.name),
        "skill": skill_name(found.task.loss, words),
        "tolerance": words.fixed(found.tolerance),
    }
    if found.trees[0].first is None:
        return words.say("This tree asks no question, so it has no alternative.")
    if len(found.trees) == 1:
        title = words.say(
            "No really different tree was found that predicts {target} as well ({skill} within {tolerance}).",
            **fields,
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
    lines = [title, f"{how} {first}"]
    if found.refined_skill is not None:
        own = words.say(
            "Your refined tree scores {score}. All these trees are greedy, and are compared with tree 1.",
            score=words.fixed(found.refined_skill),
        )
        lines.append(own)
    return "\n".join(lines)


def trees_table(found: Alternatives, words: Wording) -> Table:
    table, trees = Table(words, own=0), found.trees
    firsts = (phrase(tree.first, words, _MOST_LEVELS) if tree.first else "–" for tree in trees)
    table.add("", (str(at + 1) for at in range(len(trees))), "label")
    table.add(words.say("first question"), firsts, "text")
    table.add(words.say("main columns"), (_main_columns(tree, words) for tree in trees), "text minor")
    table.add(words.say("leaves"), (words.count(tree.n_leaves) for tree in trees), "number minor")
    if accuracies := [words.percent(tree.accuracy) for tree in trees if tree.accuracy is not None]:
        table.add(words.say("accuracy"), accuracies, "number minor")
    skills = (f"{words.fixed(tree.skill)} ± {words.fixed(tree.error)}" for tree in trees)
    table.add(skill_name(found.task.loss, words), skills)
    if trees[1:]:
        table.add(words.say("disagrees on"), ["", *(words.percent(tree.disagreement) for tree in trees[1:])])
    return table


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
    fields = {"rows": words.rows(len(dispute.rows)), "share": words.percent(dispute.share)}
    if dispute.gap is not None:
        gap = words.with_unit(found.task.target.name, words.fixed(dispute.gap, decimals_for([dispute.gap])))
        lines = [words.say("Their answers are more than {gap} apart on {rows} ({share}).", gap=gap, **fields)]
    elif len(dispute.rows):
        lines = [words.say("They give different answers on {rows} ({share}).", **fields)]
    else:
        lines = [words.say("They give the same answer on every row.")]
    if region := dispute.hotbed:
        lines.append(
            words.say(
                "Above all where {rule}: {disputed} of {count} rows.",
                rule=rule_phrase(region.rule, words, _MOST_LEVELS),
                disputed=words.count(region.n_disputed),
                count=words.count(region.n_rows),
            )
        )
    return lines


def columns(found: Alternatives, words: Wording) -> dict[str, Any]:
    accuracy = [] if found.trees[0].accuracy is None else ["accuracy"]
    return {
        "tree": list(range(1, len(found.trees) + 1)),
        "first_question": [tree.first and phrase(tree.first, words) for tree in found.trees],
        "columns": [list(tree.columns) for tree in found.trees],
        "without": [list(tree.without) for tree in found.trees],
    } | fields_of(found.trees, "n_leaves", "skill", "error", *accuracy, "disagreement")
