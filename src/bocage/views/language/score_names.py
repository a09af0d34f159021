"""Words that the texts and pictures of scores share."""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from bocage.model.conditions import Condition
from bocage.model.record import DriftRecord, RivalRecord, Source
from bocage.study.base.refits import Basis, Caveat
from bocage.study.evaluate.breakdown import Breakdown, Group
from bocage.study.evaluate.evaluation import Evaluation
from bocage.task.scorer import Estimate
from bocage.task.task import Task
from bocage.views.language.phrases import cell, phrase, skill_name, source_name
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording

if TYPE_CHECKING:  # The other commands do without what comparing loads.
    from bocage.study.compare.comparison import Comparison

Format = Callable[[float], str]

MOST_GROUPS = 20
_SHARES = ("accuracy", "balanced_accuracy", "precision", "recall")
_IN_TARGET_UNITS = ("rmse", "mae", "bias", "top", "overall")


def folds_name(count: int, kind: str | None, words: Wording) -> str:
    if kind == "groups":
        return words.say("{count} folds by group", count=count)
    if kind == "time":
        return words.say_count("{count} fold by time", "{count} folds by time", count)
    return words.say("{count} folds", count=count)


def basis_name(basis: Basis, words: Wording) -> str:
    """Such as "cross-validated (5 folds, 1,309 rows)"."""
    details = [words.rows(basis.n_rows)]
    if count := basis.n_folds:
        details.insert(0, folds_name(count, basis.fold_kind, words))
    return f"{source_name(basis.source, words)} ({', '.join(details)})"


def caveat_lines(caveats: Iterable[Caveat], words: Wording) -> list[str]:
    sentences = {
        "converted": words.say(
            "A model from another library cannot be refitted: if it learnt from these rows, they flatter it."
        ),
        "edited": words.say("An edited model cannot be refitted, so these training figures flatter it."),
        "unproven": words.say(
            "A search that was cut short cannot be repeated, so these training figures flatter it."
        ),
        "too_few_rows": words.say("There are too few rows to hold any out, so these are training figures."),
        "ignores_weights": words.say("This estimator takes no weights, so it learnt without them."),
        "class_weight": words.say(
            "Class weights move this model's estimates. Skill and calibration are scored with them undone."
        ),
        "chose_cutoff": words.say("The cutoff was chosen on these rows, so they flatter it a little."),
        "sample_weight": words.say(
            "The model was fitted with weights, which are absent here. Give them again."
        ),
        "groups": words.say("The model was fitted with groups, which are absent here. Give them again."),
        "time": words.say("The model was fitted with times, which are absent here. Give them again."),
    }
    return [sentences[caveat] for caveat in caveats]


def edit_lines(in_view: Source | None, words: Wording) -> list[str]:
    """For whoever is handed a tree that was edited with the score of these rows in view."""
    if in_view == "held-out":
        return [
            words.say(
                "This tree was edited by hand with its held-out score in view, so that score flatters it."
            )
        ]
    return (
        [words.say("This tree was edited by hand, and no rows were held out to check it.")] if in_view else []
    )


def copies_lines(count: int, words: Wording) -> list[str]:
    line = words.say_count(
        "{count} test row repeats a training row, and is left out.",
        "{count} test rows repeat training rows, far more than chance would give, and are left out.",
        count,
    )
    return [line] if count else []


def basis_notes(basis: Basis, words: Wording) -> list[str]:
    return [*caveat_lines(basis.caveats, words), *copies_lines(basis.n_copied, words)]


def drift_lines(drift: DriftRecord | None, source: Source, task: Task, words: Wording) -> list[str]:
    if drift is None:
        return []
    output = task.focus()
    output = int(np.abs(np.subtract(drift["after"], drift["before"])).argmax()) if output is None else output
    before, after = drift["before"][output], drift["after"][output]
    show = value_format(task, words, (before, after))
    fields = {"outcome": show.full_name(task.label(output)), "before": show(before), "after": show(after)}
    moved = (
        words.say(
            "The level drifted: {outcome} went from {before} in the earlier periods to {after} in the last.",
            **fields,
        )
        if source == "cross-validated"
        else words.say(
            "The level drifted: {outcome} went from {before} in training to {after} in the scored rows.",
            **fields,
        )
    )
    ranks = words.say(
        "The model still ranks the rows better than chance, but its answers suit the old level."
    )
    return [f"{moved} {ranks}" if drift["ranks"] else moved]


def score_name(key: str, result: "Evaluation | Comparison", words: Wording) -> str:
    label, top = result.label, result.top
    name = "" if label is None else words.label(label)
    outcome = words.say("mean outcome") if label is None else words.say("rate of {label}", label=name)
    return {
        "skill": skill_name(result.task.loss, words),
        "accuracy": words.say("accuracy"),
        "balanced_accuracy": words.say("balanced accuracy"),
        "log_loss": words.say("log loss"),
        "auc": words.say("AUC for {label}", label=name),
        "precision": words.say("precision for {label}", label=name),
        "recall": words.say("recall for {label}", label=name),
        "f1": words.say("F1 for {label}", label=name),
        "deviance": words.say("mean deviance"),
        "r2": "R²",
        "rmse": words.say("root mean squared error"),
        "mae": words.say("mean absolute error"),
        "bias": words.say("predicted less actual"),
        "top": words.say("{outcome}, best-ranked {share}", outcome=outcome, share=top_share(top, words)),
        "overall": words.say("{outcome}, all rows", outcome=outcome),
    }[key]


def rival_name(rival: RivalRecord, words: Wording) -> str:
    if rival["family"] == "tree":
        return words.say("a small tree") if rival["options"] == "--model tree" else words.say("a larger tree")
    names = {"scorecard": words.say("a scorecard"), "forest": words.say("a forest")}
    return names.get(rival["family"], words.say("boosting"))


def gain_verdict(low: float, high: float, words: Wording) -> tuple[str, str]:
    """What the interval of one model's lead over another says of it: as a mark, and in words."""
    if low > 0:
        return "▲", words.say("better")
    return ("▼", words.say("worse")) if high < 0 else ("≈", words.say("within chance"))


def top_share(top: float, words: Wording) -> str:
    return words.percent(top, next((n for n in range(6) if round(top, n + 2) == top), 1))


def measure_name(result: "Evaluation | Comparison", words: Wording) -> str:
    """What is set beside the model's answers in a group of rows."""
    return (
        outcome_name(result, words) if result.task.adds_up else value_format(result.task, words).full_name()
    )


def outcome_name(result: "Evaluation | Comparison", words: Wording) -> str:
    if result.label is not None:
        return words.say("rate of {label}", label=words.label(result.label))
    if not result.task.adds_up:  # The figure is a mean, though the model's answers are not.
        return words.say("mean {target}", target=words.name(result.task.target.name))
    return words.heading(result.task.target.name)


def score_format(key: str, task: Task, scores: Iterable[Estimate], words: Wording) -> Format:
    if key in _IN_TARGET_UNITS:
        return value_format(task, words).sized_for(bound for one in scores for bound in (one.value, one.high))
    return words.percent if key in _SHARES else words.fixed


def span(low: float, high: float, show: Format, words: Wording) -> str:
    return "" if math.isnan(low) else words.say("{low} to {high}", low=show(low), high=show(high))


def group_name(by: Breakdown, group: Group, words: Wording) -> str:
    return value_name(group.condition, by.binned, words)


def value_name(condition: Condition, binned: bool, words: Wording) -> str:
    """One of the groups that a column makes: by its value, or if `binned` by its range."""
    if not condition.present:
        return words.say("missing")
    if condition.levels is not None:
        return (
            words.say("other") if condition.negated else cell(condition.column, min(condition.levels), words)
        )
    if binned or condition.high is None:
        return phrase(condition, words)
    return cell(condition.column, condition.high, words)


def shown_groups(by: Breakdown) -> list[int]:
    """The largest groups: levels from the highest outcome down, and numbers in their own order."""
    largest = sorted(sorted(range(len(by.groups)), key=lambda at: -by.groups[at].share)[:MOST_GROUPS])
    if by.groups[0].condition.column.kind == "category":
        largest.sort(key=lambda at: -by.groups[at].actual.value)
    return largest
