"""An ensemble in brief."""

from typing import Any

from bocage.study.describe.summary import Summary
from bocage.views.language.phrases import skill_name, source_name
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording
from bocage.views.text.grid import grid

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
    return "\n\n".join(
        [title, _columns(summary, words), *([_scores(summary, words)] if summary.scores else [])]
    )


def _columns(summary: Summary, words: Wording) -> str:
    shuffled = summary.permutation
    rows = [
        [
            "",
            words.say("share of training gain"),
            *([words.say("skill lost if shuffled")] if shuffled else []),
        ]
    ]
    for name, share in list(summary.importance.items())[:_MOST_COLUMNS]:
        lost = [" ± ".join(map(words.fixed, shuffled[name]))] if shuffled else []
        rows.append([words.name(name), words.percent(share), *lost])
    if rest := list(summary.importance.values())[_MOST_COLUMNS:]:
        rows.append([words.say_count("{count} other", "{count} others", len(rest)), words.percent(sum(rest))])
    return grid(rows)


def _scores(summary: Summary, words: Wording) -> str:
    classifies = summary.task.loss == "brier"
    with_auc = any(score.auc is not None for score in summary.scores)
    rows = [
        [
            "",
            *([words.say("accuracy")] if classifies else []),
            skill_name(summary.task.loss, words),
            *(["AUC"] if with_auc else []),
        ]
    ]
    for index, score in enumerate(summary.scores):
        own = words.say("out of bag") if summary.family == "forest" else words.say("early stopping")
        name = own if summary.validated and not index else source_name(score.source, words)
        count = words.rows(score.n_rows or 0)
        accuracy = [] if score.accuracy is None else [words.percent(score.accuracy)]
        auc = [] if score.auc is None else [words.fixed(score.auc)]
        rows.append([f"{name} ({count})", *accuracy, words.fixed(score.skill), *auc])
    return grid(
        [
            *rows,
            [
                value_format(summary.task, words).baseline_name(),
                *([""] if classifies else []),
                words.fixed(0.0),
            ],
        ]
    )


def columns(summary: Summary, words: Wording) -> dict[str, Any]:
    table: dict[str, Any] = {
        "column": list(summary.importance),
        "impurity": list(summary.importance.values()),
    }
    for at, head in enumerate(("permutation", "permutation_error") if summary.permutation else ()):
        table[head] = [summary.permutation[name][at] for name in summary.importance]
    return table
