"""An explanation as text: the answer, the reason, its steps, what would change it, and what to beware of."""

from dataclasses import replace
from typing import Any

from bocage.data.schema import Kind
from bocage.study.explain.cases import Case, EnsembleCase, Notice, TreeCase
from bocage.study.explain.counterfactuals import Counterfactual
from bocage.study.explain.explanation import Explanation
from bocage.views.language.phrases import phrase
from bocage.views.language.reasons import ReasonWriter, Scale, cell_text
from bocage.views.language.values import ValueFormat, value_format
from bocage.views.language.wording import Wording
from bocage.views.plain import plain
from bocage.views.text.grid import grid
from bocage.views.text.wrapping import paragraph, wrapped_grid

_MOST_CASES = 5
_MOST_COLUMNS = 10


def render(explanation: Explanation, words: Wording) -> str:
    writer = ReasonWriter(explanation.style)
    parts = [_case(explanation, case, writer) for case in explanation.cases[:_MOST_CASES]]
    if len(explanation) > _MOST_CASES:
        count = words.count(len(explanation))
        parts.append(
            words.say(
                "Showing {shown} of {count} rows; to_frame() has them all.", shown=_MOST_CASES, count=count
            )
        )
    return "\n\n\n".join(parts) or words.say("There is no row to explain.")


def _case(explanation: Explanation, case: Case, writer: ReasonWriter) -> str:
    words = writer.words
    parts = [f"{title(explanation, case, words)}\n{paragraph(writer.sentence(explanation, case))}"]
    if isinstance(case, TreeCase):
        parts += [
            _path(explanation, case, words),
            "\n".join(map(paragraph, _changes(explanation, case, words))),
        ]
    elif isinstance(case, EnsembleCase):
        parts.append(_contributions(explanation, case, writer))
    parts.append("\n".join(map(paragraph, _notices(explanation, case, words))))
    return "\n\n".join(filter(None, parts))


def followed_label(explanation: Explanation, case: Case) -> Any:
    classes = explanation.task.target.classes
    return None if classes is None else classes[case.followed]


def amounts_for(explanation: Explanation, case: Case, words: Wording) -> ValueFormat:
    values = [stage.value for stage in case.path] if isinstance(case, TreeCase) else case.value
    return value_format(explanation.task, words, values)


def _answer(explanation: Explanation, case: Case, value: tuple[float, ...], words: Wording) -> str:
    classes = explanation.task.target.classes
    amounts = amounts_for(explanation, case, words)
    if classes is None:
        return amounts(value[0])
    likeliest = value.index(max(value))
    shown = case.followed if len(classes) == 2 else likeliest
    return words.say(
        "{answer} ({rate}: {value})",
        answer=words.label(classes[likeliest]),
        rate=amounts.name(classes[shown]),
        value=amounts(value[shown]),
    )


def title(explanation: Explanation, case: Case, words: Wording) -> str:
    return words.say(
        "Row {row}: the answer for {target} is {answer}",
        row=words.count(case.row),
        target=words.name(explanation.task.target.name),
        answer=_answer(explanation, case, case.value, words),
    )


def _own(explanation: Explanation, case: Case, name: str, words: Wording) -> str:
    return cell_text(explanation.columns[name], case.cells[name], words)


def _path(explanation: Explanation, case: TreeCase, words: Wording) -> str:
    amounts = amounts_for(explanation, case, words)
    head = amounts.name(followed_label(explanation, case))
    rows = [["", words.say("this row"), head, words.say("change"), words.say("training rows")]]
    for stage in case.path:
        own = _own(explanation, case, stage.condition.column.name, words) if stage.condition else ""
        shift = amounts.shift(stage.shift) if stage.condition else ""
        text = phrase(stage.condition, words) if stage.condition else words.say("all rows")
        rows.append([text, own, amounts(stage.value), shift, words.count(stage.rows)])
    return wrapped_grid(rows)


def score_name(explanation: Explanation, case: Case, words: Wording) -> str:
    label = followed_label(explanation, case)
    if explanation.link == "identity":
        return (
            words.name(explanation.task.target.name)
            if label is None
            else value_format(explanation.task, words).name(label)
        )
    if explanation.link == "exp":
        return words.say("log of {target}", target=words.name(explanation.task.target.name))
    if explanation.link == "logistic":
        return words.say("log-odds of {label}", label=words.label(label))
    return words.say("score of {label}", label=words.label(label))


def named_contributions(
    explanation: Explanation, case: EnsembleCase, writer: ReasonWriter
) -> list[tuple[str, float]]:
    """The largest, then the others as one."""
    entries = list(case.contributions.items())
    count = len(entries) if len(entries) <= _MOST_COLUMNS + 1 else _MOST_COLUMNS
    named = [(writer.stated(explanation.columns, case, name), added) for name, added in entries[:count]]
    if rest := [added for _, added in entries[count:]]:
        named.append(
            (writer.words.say_count("{count} other column", "{count} other columns", len(rest)), sum(rest))
        )
    return named


def _contributions(explanation: Explanation, case: EnsembleCase, writer: ReasonWriter) -> str:
    words = writer.words
    scale = Scale(explanation, case, writer.words)
    return grid(
        [
            ["", score_name(explanation, case, words)],
            [words.say("training average"), scale.level(case.base)],
            *([name, scale.shift(added)] for name, added in named_contributions(explanation, case, writer)),
            [words.say("this row"), scale.level(case.score)],
        ]
    )


def _change(explanation: Explanation, case: TreeCase, change: Counterfactual, words: Wording) -> str:
    moves = [
        words.say(
            "{condition} (now {value})",
            condition=phrase(replace(condition, saw_missing=False), words),
            value=_own(explanation, case, condition.column.name, words),
        )
        for condition in change.conditions
    ]
    fields = {"moves": words.both(moves), "answer": _answer(explanation, case, change.value, words)}
    return {
        "class": words.say("Smallest change to another answer: if {moves}, it is {answer}.", **fields),
        "higher": words.say("Smallest change upward: if {moves}, the answer is {answer}.", **fields),
        "lower": words.say("Smallest change downward: if {moves}, the answer is {answer}.", **fields),
    }[change.aim]


def _changes(explanation: Explanation, case: TreeCase, words: Wording) -> list[str]:
    if case.changes:
        return [_change(explanation, case, change, words) for change in case.changes]
    if not explanation.fixed:
        return [words.say("No other values would alter the answer.")]
    fixed = words.both(list(map(words.name, explanation.fixed)))
    return [words.say("Without changing {columns}, no other values would alter the answer.", columns=fixed)]


def _notice(explanation: Explanation, case: Case, notice: Notice, words: Wording) -> str:
    column = explanation.columns[notice.column]
    fields = {"name": words.name(column.name), "value": _own(explanation, case, column.name, words)}
    match notice.kind:
        case "missing":
            return words.say("Note: {name} is missing.", **fields)
        case "unknown":
            return words.say(
                "Note: {name} is missing. No training row on this path lacked it, so the row takes the "
                "larger branch.",
                **fields,
            )
        case "unseen":
            return words.say("Note: {name} is {value}, which training never saw.", **fields)
        case "stray":
            return words.say(
                "Note: {name} is {value}. No training row on this path had it, so the row takes the "
                "larger branch.",
                **fields,
            )
    low, high = (cell_text(column, bound, words) for bound in column.span or ())
    return words.say(
        "Note: {name} is {value}, outside the training range ({low} to {high}). Trees do not extrapolate.",
        low=low,
        high=high,
        **fields,
    )


def _notices(explanation: Explanation, case: Case, words: Wording) -> list[str]:
    return [_notice(explanation, case, notice, words) for notice in case.notices]


def columns(explanation: Explanation, words: Wording) -> dict[str, Any]:
    writer = ReasonWriter(explanation.style)
    table: dict[str, list] = {"row": [], "prediction": [], "reason": [], "notices": []}
    for case in explanation.cases:
        record = {
            "row": case.row,
            "prediction": case.prediction,
            "reason": writer.sentence(explanation, case),
            "notices": " ".join(_notices(explanation, case, words)),
        }
        if explanation.task.target.classes:
            record |= {"label": followed_label(explanation, case), "probability": case.value[case.followed]}
        if isinstance(case, TreeCase):
            record |= {"leaf": case.path[-1].node, "change": " ".join(_changes(explanation, case, words))}
        elif isinstance(case, EnsembleCase):
            record["base"] = case.base
            record |= {
                f"contribution_{name}": case.contributions.get(name, 0.0) for name in explanation.columns
            }
        for name, value in record.items():
            table.setdefault(name, []).append(value)
    return table


def as_dict(explanation: Explanation) -> dict[str, Any]:
    """The data, with each sentence beside what it tells, and dates and times as text."""
    writer, cases = ReasonWriter(explanation.style), tuple(explanation.cases)
    words = writer.words
    whole = plain(replace(explanation, cases=cases, columns={}))
    del whole["columns"]
    for case, entry in zip(cases, whole["cases"], strict=True):
        entry["text"] = writer.sentence(explanation, case)
        for notice, text in zip(entry["notices"], _notices(explanation, case, words), strict=True):
            notice["text"] = text
        if isinstance(case, TreeCase):
            for change, found in zip(case.changes, entry["changes"], strict=True):
                found["text"] = _change(explanation, case, change, words)
        for name, cell in case.cells.items():
            kind = explanation.columns[name].kind
            if cell is not None and (kind == Kind.DATE or kind.in_seconds):
                entry["cells"][name] = _own(explanation, case, name, words)
    return whole
