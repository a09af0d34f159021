"""A model's decision in a sentence, and what it costs and catches."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from bocage.model.record import PolicyRecord
from bocage.task.decision import Decision
from bocage.task.task import Task
from bocage.views.language.phrases import source_name
from bocage.views.language.score_names import span
from bocage.views.language.wording import Wording, decimals_for
from bocage.views.table import Table
from bocage.views.text.grid import table_text
from bocage.views.text.wrapping import paragraph

_MOST_NAMED_COSTS = 6


def policy_parts(task: Task, policies: Iterable[PolicyRecord | None], words: Wording) -> list[str]:
    """Nothing for a model that answers the likeliest class."""
    if task.decision is None:
        return []
    tables = [table_text(policy_table(task, policy, words)) for policy in policies if policy]
    return [paragraph(policy_sentence(task, words)), *tables]


def policy_sentence(task: Task, words: Wording) -> str:
    decision = task.decision
    assert decision is not None
    label = words.label(task.label(decision.output))
    if decision.cutoff is None:
        rule = words.say("Decision: answer the class that should cost least.")
    elif decision.cutoff == 0:
        rule = words.say("Decision: answer {label} for every row.", label=label)
    else:
        rule = words.say(
            "Decision: answer {label} where its probability is at least {cutoff}.",
            label=label,
            cutoff=_percent(decision.cutoff, words, rounded=decision.goal == "costs"),
        )
    return " ".join(filter(None, [rule, _reason(task, decision, words), _undoing(decision, words)]))


def _undoing(decision: Decision, words: Wording) -> str:
    if (cutoff := decision.weighted_cutoff) is not None:
        return words.say(
            "Class weights are undone first, so the answer changes at an estimate of about {cutoff}.",
            cutoff=words.percent(cutoff),
        )
    return words.say("Class weights are undone first.") if decision.class_weights else ""


def _percent(share: float, words: Wording, *, rounded: bool = False) -> str:
    """With all of its decimals, or with three digits."""
    most = max(0, -math.floor(math.log10(share))) if rounded else 12
    decimals = next((n for n in range(most) if abs(round(100 * share, n) - 100 * share) < 1e-12), most)
    return words.percent(share, decimals)


def _reason(task: Task, decision: Decision, words: Wording) -> str:
    if decision.costs:
        return _costs(task, decision.costs, words)
    if decision.target is None:
        return ""
    target = _percent(decision.target, words)
    if decision.goal == "share":
        return words.say("That acts on at most {target} of the rows.", target=target)
    if decision.goal == "precision":
        return words.say("That was chosen for a precision of {target}.", target=target)
    if decision.cutoff == 0:
        return words.say("No higher cutoff reaches a recall of {target}.", target=target)
    return words.say("That was chosen for a recall of {target}.", target=target)


def _costs(task: Task, costs: tuple[tuple[float, ...], ...], words: Wording) -> str:
    """Among many classes, only the costs that are not the usual 0 and 1."""
    names = [words.label(label) for label in task.classes]
    cells = [
        (cost, actual, answer)
        for actual, line in enumerate(costs)
        for answer, cost in enumerate(line)
        if cost != (actual != answer) or (cost and len(costs) == 2)
    ]
    cells.sort(key=lambda cell: -abs(cell[0]))
    named = [
        words.say(
            "{cost} for {actual} answered as {answer}",
            cost=words.exact(cost),
            actual=names[actual],
            answer=names[answer],
        )
        for cost, actual, answer in cells[:_MOST_NAMED_COSTS]
    ]
    if len(cells) > _MOST_NAMED_COSTS:
        named.append(words.say_count("{count} other", "{count} others", len(cells) - _MOST_NAMED_COSTS))
    elif len(costs) > 2:
        named.append(words.say("1 for each remaining error"))
    return words.say("The costs are {costs}.", costs=words.both(named))


def cost_format(policy: PolicyRecord, words: Wording) -> Callable[[float], str]:
    decimals = decimals_for(policy[name]["cost"] or 0.0 for name in ("own", "everyone", "no_one"))
    return lambda cost: words.fixed(cost, decimals)


def policy_table(task: Task, policy: PolicyRecord, words: Wording) -> Table:
    assert task.decision is not None
    label, record = words.label(task.label(task.decision.output)), _with_nan(policy)
    basis = f"{source_name(policy['source'], words)} ({words.rows(policy['n_rows'])})"
    table = Table(words, words.say("Acting on {label}: {basis}", label=label, basis=basis), own=0)
    rivals = {
        "likeliest": words.say("the likeliest class"),
        "everyone": words.say("acting on everyone"),
        "no_one": words.say("acting on no one"),
    }
    table.add("", [words.say("this decision"), words.say("95% interval"), *rivals.values()], "text")
    heads = {
        "share": words.say("acted on"),
        "recall": words.say("recall"),
        "precision": words.say("precision"),
    }
    if policy["own"]["cost"] is not None:
        heads["cost"] = words.say("cost per row")
    for name, head in heads.items():
        show = cost_format(policy, words) if name == "cost" else words.percent
        interval = span(record["low"][name], record["high"][name], show, words)
        table.add(head, [show(record["own"][name]), interval, *(show(record[one][name]) for one in rivals)])
    return table


def _with_nan(policy: PolicyRecord) -> dict[str, Any]:
    return {
        name: {key: math.nan if figure is None else figure for key, figure in figures.items()}
        for name, figures in policy.items()
        if isinstance(figures, dict)
    }


def outcome_sentence(task: Task, policy: PolicyRecord, where: str, words: Wording) -> str:
    """The table's main figures. `where` names the rows."""
    assert task.decision is not None
    record, show = _with_nan(policy), cost_format(policy, words)
    caught = words.say(
        "{where}, it acts on {share} of them and catches {recall} of those that are {label}.",
        where=where,
        share=words.percent(record["own"]["share"], 0),
        recall=words.percent(record["own"]["recall"], 0),
        label=words.label(task.label(task.decision.output)),
    )
    if policy["own"]["cost"] is None:
        return caught
    cost = words.say(
        "That costs {own} per row, against {everyone} for acting on everyone and {no_one} for acting on no "
        "one.",
        **{name: show(record[name]["cost"]) for name in ("own", "everyone", "no_one")},
    )
    return f"{caught} {cost}"
