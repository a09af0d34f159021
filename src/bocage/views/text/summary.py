"""An ensemble in brief."""

from collections.abc import Sequence
from typing import Any

from bocage.study.base.scores import Score
from bocage.study.describe.summary import Summary
from bocage.task.task import Task
from bocage.views.language.phrases import skill_name, source_name
from bocage.views.language.score_names import drift_lines
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording
from bocage.views.text.grid import grid
from bocage.views.text.policy import policy_parts
from bocage.views.text.wrapping import headed

_MOST_COLUMNS = 12


def render(summary: Summary, words: Wording) -> str:
    size = {
        "target": words.name(summary.task.target.name),
        "trees": words.say_count("{count} tree", "{count} trees", summary.n_trees),
        "leaves": words.count(summary.mean_leaves),
    }
    title = (
        words.say("Forest for {target}: {trees}, with {leaves} leaves on average", **size)
        if summary.family == "forest"
        else words.say("Boosting for {target}: {trees}, with {leaves} leaves on average", **size)
    )
    parts = [title, _columns(summary, words)]
    if summary.scores:
        names = [source_name(score.source, words) for score in summary.scores]
        if summary.validated and not summary.is_blend:
            names[0] = words.say("out of bag") if summary.family == "forest" else words.say("early stopping")
        parts.append(score_table(summary.task, summary.scores, names, words))
        parts += drift_lines(summary.scores[-1].drift, summary.scores[-1].source, summary.task, words)
    parts += policy_parts(summary.task, [summary.policy, *(score.policy for score in summary.scores)], words)
    return "\n\n".join(parts)


def _columns(summary: Summary, words: Wording) -> str:
    shuffled = summary.permutation
    heads = [
        "",
        words.say("share of training gain"),
        words.say("skill lost if shuffled") if shuffled else None,
    ]
    rows = [
        [words.name(name), words.percent(share), " ± ".join(map(words.fixed, shuffled.get(name, ())))]
        for name, share in list(summary.importance.items())[:_MOST_COLUMNS]
    ]
    if rest := list(summary.importance.values())[_MOST_COLUMNS:]:
        rows.append([words.say_count("{count} other", "{count} others", len(rest)), words.percent(sum(rest))])
    return grid(headed(heads, rows))


def score_table(
    task: Task, scores: Sequence[Score], names: Sequence[str], words: Wording, root: Sequence[float] = ()
) -> str:
    """Scores over the baseline's. A tree gives its `root`'s estimate, and has room for standard errors."""
    heads = [
        "",
        None if all(score.accuracy is None for score in scores) else words.say("accuracy"),
        skill_name(task.loss, words),
        "" if root else None,
        None if all(score.auc is None for score in scores) else "AUC",
    ]
    rows = [
        [
            f"{name} ({words.rows(score.n_rows)})" if score.n_rows else name,
            "" if score.accuracy is None else words.percent(score.accuracy),
            words.fixed(score.skill),
            "" if score.error is None else f"± {words.fixed(score.error)}",
            "" if score.auc is None else words.fixed(score.auc),
        ]
        for score, name in zip(scores, names, strict=True)
    ]
    accuracy = words.percent(max(root)) if root else ""
    return grid(headed(heads, [*rows, [value_format(task, words).baseline_name(), accuracy, words.fixed(0)]]))


def leak_lines(leaking: Sequence[str], words: Wording) -> list[str]:
    if not leaking:
        return []
    names = words.both(list(map(words.name, leaking)))
    return [words.say("These scores may be too good: possible leak through {names}.", names=names)]


def columns(summary: Summary, words: Wording) -> dict[str, Any]:
    table: dict[str, Any] = {
        "column": list(summary.importance),
        "impurity": list(summary.importance.values()),
    }
    for at, head in enumerate(("permutation", "permutation_error") if summary.permutation else ()):
        table[head] = [summary.permutation[name][at] for name in summary.importance]
    return table
