"""A tree as text: one line per branch, with each leaf's answer in columns to the right."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bocage.study.base.scores import Score
from bocage.study.describe.description import Description, ShownNode
from bocage.views.language.phrases import phrase, rule_phrase, skill_name, source_name
from bocage.views.language.score_names import drift_lines, edit_lines, folds_name, rival_name
from bocage.views.language.values import runners_up, value_format, weight_format
from bocage.views.language.wording import Wording
from bocage.views.plain import fields_of
from bocage.views.text.findings import finding_lines
from bocage.views.text.grid import grid
from bocage.views.text.policy import policy_parts
from bocage.views.text.pruning import size_lines
from bocage.views.text.summary import leak_lines, score_table
from bocage.views.text.wrapping import glued, headed, paragraph, room_beside, wrap

_NARROWEST, _WIDEST_SHARES = 30, 48
_MOST_OTHERS = 2


def render(tree: Description, words: Wording) -> str:
    root = tree.nodes[0]
    parts = [_title(tree, words), _branches(tree, words)]
    if tree.is_folded:
        shown = (len(tree.nodes) + 1) // 2
        message = words.say(
            "Showing the {shown} most useful branches of {count} leaves; the rest are folded.",
            shown=shown,
            count=words.count(tree.n_leaves),
        )
        if tree.smaller is not None:
            skill = skill_name(tree.task.loss, words)
            caption = words.say("Smaller trees would score ({skill}):", skill=skill)
            message += f"\n{caption}\n{size_lines(tree.smaller, words, with_alpha=False)}"
        parts.append(message)
    if lines := finding_lines(tree, words):
        parts.append("\n".join(lines))
    if tree.scores:
        sources = [_score_name(score, tree, words) for score in tree.scores]
        parts.append(score_table(tree.task, tree.scores, sources, words, root.observed or root.value))
    for score in [score for score in tree.scores if score.drift][-1:]:
        parts += drift_lines(score.drift, score.source, tree.task, words)
    parts += policy_parts(tree.task, [tree.policy, *(score.policy for score in tree.scores)], words)
    parts += leak_lines(tree.leaking, words)
    parts += map(paragraph, constraint_lines(tree, words) + edit_lines(tree.edited_in_view, words))
    if tree.search:
        parts.append(_search(tree.search, words))
    if not tree.beats_average:
        parts.append(words.say("This tree is no better than always answering the average."))
    if tree.rivals:
        parts.append(paragraph(_rivals(tree, words)))
    return "\n\n".join(parts)


def _rivals(tree: Description, words: Wording) -> str:
    leads = [
        words.say(
            "{gain} with {model} ({options})",
            gain=words.fixed(rival["gain"], 2),
            model=rival_name(rival, words),
            options=glued(rival["options"]),
        )
        for rival in tree.rivals
    ]
    fields = {"skill": skill_name(tree.task.loss, words), "leads": words.either(leads)}
    if tree.rivals[0]["sampled"]:
        return words.say("On a sample of the same folds, {skill} rises by about {leads}.", **fields)
    return words.say("On the same folds, {skill} rises by about {leads}.", **fields)


def constraint_lines(tree: Description, words: Wording) -> list[str]:
    if tree.breaches is None:
        return []
    values = value_format(tree.task, words, (value for one in tree.breaches for value in one.estimates))
    return [
        words.say(
            "The edits break the monotonic constraint on {name}: as it rises, the estimated {figure} goes "
            "from {before} in leaf {lower} to {after} in leaf {upper}.",
            name=words.name(breach.column),
            figure=values.name(tree.task.label(tree.task.focus())),
            before=values(breach.estimates[0]),
            after=values(breach.estimates[1]),
            lower=breach.leaves[0],
            upper=breach.leaves[1],
        )
        for breach in tree.breaches
    ] or [words.say("The edited tree keeps to its monotonic constraints.")]


def _search(search: Mapping[str, Any], words: Wording) -> str:
    if not search["proven"]:
        proof = words.say("The search was stopped before it could prove that no tree is better.")
    elif names := list(map(words.name, search["sampled_categories"])):
        proof = words.say(
            "Proven best within its limits, but for untried sets of {names}.", names=words.both(names)
        )
    else:
        proof = words.say("Proven best within its limits.")
    own, greedy = search["loss"], search["greedy_loss"]
    if search["objective"] == "misclassification":
        figures = {"own": words.percent(1 - own), "greedy": words.percent(1 - greedy)}
        against = words.say("Training accuracy is {own}, against {greedy} for the greedy tree.", **figures)
    else:
        gain = words.percent(1 - own / greedy if greedy else 0.0)
        against = words.say("Training loss is {gain} below the greedy tree's.", gain=gain)
    return f"{proof}\n{against}"


def _title(tree: Description, words: Wording) -> str:
    title = words.say(
        "Tree for {target}: {leaves}, depth {depth}, from {rows}",
        target=words.name(tree.target.name),
        leaves=words.leaves(tree.n_leaves),
        depth=words.count(tree.depth),
        rows=words.rows(tree.nodes[0].rows),
    )
    key = value_format(tree.task, words).key(tree.provenance, tree.task.label(tree.task.focus()))
    if _has_share_columns(tree, words):
        key = {
            "observed": "",
            "both": words.say(
                "Each class has its share as observed in training. The estimate is for the answer."
            ),
            "estimated": words.say("Showing each class's share: the tree's estimate, not a count of rows."),
        }[tree.provenance]
    return f"{title}\n{paragraph(key)}" if key else title


def _has_share_columns(tree: Description, words: Wording) -> bool:
    """Among many classes each has a column, if they fit. Otherwise a leaf names its next likeliest."""
    if not tree.task.follows_answers:
        return False
    names = map(words.label, tree.target.classes or ())
    return sum(max(len(name), len("100.0%")) + 2 for name in names) <= _WIDEST_SHARES


def outline(tree: Description, width: int, words: Wording) -> Iterator[list[str]]:
    """The lines of each node. A node's second child, which has an even number, closes its branch."""
    stems: list[str] = []
    for node in tree.nodes:
        text = words.say("all rows") if node.condition is None else phrase(node.condition, words)
        if node.is_end and node.n_leaves > 1:
            text += " " + glued(words.say("[{count} leaves]", count=words.count(node.n_leaves)))
        if node.condition is None:
            yield wrap(text)
            continue
        last = node.node % 2 == 0
        del stems[node.depth - 1 :]
        head = "".join(stems) + ("└─ " if last else "├─ ")
        stems.append("   " if last else "│  ")
        under = "".join(stems) + ("  " if node.is_end else "│ ")
        yield wrap(text, max(width, len(under) + _NARROWEST), head, under)


def _branches(tree: Description, words: Wording) -> str:
    root = tree.nodes[0]
    answered = {node.node: node for node in tree.nodes if node.is_end or node is root}
    values = value_format(tree.task, words, (node.value[0] for node in answered.values()))
    weighted = any(abs(node.weight - node.rows) > 1e-9 * node.rows for node in tree.nodes)
    weight = weight_format(root.weight, words)

    estimate, observed = values.heads(tree.provenance, tree.task.label(tree.task.focus()))
    heads: list[str | None] = [*values.answer_heads(), estimate, observed]
    listed = tree.task.shown_outputs if _has_share_columns(tree, words) else []
    if listed:
        heads[-2:] = estimate if observed else None, None
        heads += [words.label(tree.task.label(output)) for output in listed]
    has_others = tree.task.follows_answers and not listed
    heads += [words.say("next likeliest") if has_others else None]
    heads += [words.say("rows"), values.weight_name() if weighted else None]
    asked = words.say("count"), words.say("95% interval"), words.say("node")
    heads += [head if is_asked else None for head, is_asked in zip(asked, tree.extras, strict=True)]

    def line(node: ShownNode) -> list[str]:
        shown, shares = int(tree.task.followed(np.array(node.value))), node.observed or node.value
        others = runners_up(tree.task, shares, shown, _MOST_OTHERS) if has_others else []
        return [
            *values.answer_cells(node.value),
            values(node.value[shown]),
            values(node.observed[shown]) if node.observed else "",
            *(values(shares[output]) for output in listed),
            ", ".join(f"{words.label(tree.task.label(at))} {words.percent(shares[at], 0)}" for at in others),
            words.count(node.rows),
            weight(node.weight),
            "" if node.hits is None else words.share_of(node.hits, node.rows),
            values.between(*node.interval) if node.interval else "",
            str(node.node),
        ]

    cells = {number: line(node) for number, node in answered.items()}
    figures = headed(heads, (cells.get(node.node, []) for node in tree.nodes))
    rows = [["", *figures[0]]]
    for (first, *others), own in zip(outline(tree, room_beside(figures), words), figures[1:], strict=True):
        rows += [[first, *own], *([line] for line in others)]
    return grid(rows)


def _score_name(score: Score, tree: Description, words: Wording) -> str:
    name = source_name(score.source, words)
    if score.source == "cross-validated":
        name = words.say("folds at a fixed size") if tree.at_fixed_size else name
        return f"{name} ({folds_name(tree.folds['count'], tree.folds['kind'], words)})"
    return name


def columns(tree: Description, words: Wording) -> dict[str, Any]:
    nodes = tree.nodes
    table = fields_of(nodes, "node", "depth", "n_leaves", "rows", "weight")
    table["question"] = [node.condition and phrase(node.condition, words) for node in nodes]
    table["rule"] = [rule_phrase(node.rule, words) for node in nodes]
    names = value_format(tree.task, words).output_columns()
    table |= {name: [node.value[at] for node in nodes] for at, name in enumerate(names)}
    for at, name in enumerate(names if tree.provenance != "estimated" else ()):
        observed = "observed" + name.removeprefix("value").removeprefix("probability")
        table[observed] = [node.observed and node.observed[at] for node in nodes]
    return table
