"""An explanation as text: the answer, the reason, its steps, what would change it, and what to beware of."""

from dataclasses import replace
from typing import Any

from bocage.data.schema import Kind
from bocage.study.explain.cases import Case, EnsembleCase, Notice, TreeCase
from bocage.study.explain.counterfactuals import Counterfactual
from bocage.study.explain.explanation import Explanation
from bocage.study.explain.points import CardCase
from bocage.views.language.phrases import phrase, rule_phrase
from bocage.views.language.reasons import ReasonWriter, cell_text, step_format
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording
from bocage.views.plain import plain
from bocage.views.text.grid import grid
from bocage.views.text.wrapping import headed, paragraph, wrapped_grid

_MOST_CASES = 5
_MOST_COLUMNS = 10


def render(explanation: Explanation, words: Wording) -> str:
    writer = ReasonWriter(explanation.style)
    parts = [CaseWriter(explanation, case, writer).text() for case in explanation.cases[:_MOST_CASES]]
    if len(explanation) > _MOST_CASES:
        counts = {"shown": _MOST_CASES, "count": words.count(len(explanation))}
        parts.append(words.say("Showing {shown} of {count} rows; to_frame() has them all.", **counts))
    return "\n\n\n".join(parts) or words.say("There is no row to explain.")


class CaseWriter:
    """Words the parts of one row's explanation, for its text, its picture, its frame and its JSON."""

    def __init__(self, explanation: Explanation, case: Case, reasons: ReasonWriter) -> None:
        self.explanation, self.case, self.reasons, self.words = explanation, case, reasons, reasons.words
        self.label = explanation.task.label(case.followed)
        self.steps = self.values = step_format(explanation, case, self.words)
        if not isinstance(case, TreeCase):
            self.values = value_format(explanation.task, self.words, case.value)

    def text(self) -> str:
        parts = [f"{self.title()}\n{paragraph(self.sentence())}"]
        if isinstance(self.case, TreeCase):
            parts += [self._path(self.case), "\n".join(map(paragraph, self.changes(self.case)))]
        elif isinstance(self.case, EnsembleCase):
            parts.append(self._contribution_table(self.case))
        elif isinstance(self.case, CardCase):
            parts.append(self._points_table(self.case))
        parts.append("\n".join(map(paragraph, self.notices())))
        return "\n\n".join(filter(None, parts))

    def title(self) -> str:
        return self.words.say(
            "Row {row}: the answer for {target} is {answer}",
            row=self.words.count(self.case.row),
            target=self.values.target,
            answer=self._answer(self.case.value),
        )

    def sentence(self) -> str:
        return self.reasons.sentence(self.explanation, self.case)

    def cell(self, name: str) -> str:
        return cell_text(self.explanation.columns[name], self.case.cells[name], self.words)

    def _answer(self, value: tuple[float, ...]) -> str:
        """Among many classes, the share shown is the answer's own, whichever class is followed."""
        output = None if self.explanation.task.focus() is None else self.case.followed
        moved = not isinstance(self.case, TreeCase) or self.explanation.provenance != "observed"
        return self.values.answer(value, output, moved=moved)

    def _path(self, case: TreeCase) -> str:
        words, values = self.words, self.values
        estimate, observed = values.heads(self.explanation.provenance, self.label)
        heads = [
            "",
            words.say("this row"),
            estimate,
            words.say("change"),
            observed,
            words.say("training rows"),
        ]
        rows = []
        for stage in case.path:
            question, cell, shift = words.say("all rows"), "", ""
            if condition := stage.condition:
                question, cell = phrase(condition, words), self.cell(condition.column.name)
                shift = values.shift(stage.shift)
            figures = [values(stage.value), shift, values(stage.observed), words.count(stage.rows)]
            rows.append([question, cell, *figures])
        return wrapped_grid(headed(heads, rows))

    def score_name(self) -> str:
        words, link = self.words, self.explanation.link
        if link == "identity":
            return self.values.target if self.label is None else self.values.name(self.label)
        if link == "exp":
            return words.say("log of {target}", target=self.values.target)
        if link == "logistic":
            return words.say("log-odds of {label}", label=words.label(self.label))
        return words.say("score of {label}", label=words.label(self.label))

    def contributions(self, case: EnsembleCase) -> list[tuple[str, float]]:
        """The largest, then the others as one."""
        entries, columns = list(case.contributions.items()), self.explanation.columns
        count = len(entries) if len(entries) <= _MOST_COLUMNS + 1 else _MOST_COLUMNS
        named = [(self.reasons.stated(columns, case, name), added) for name, added in entries[:count]]
        if rest := [added for _, added in entries[count:]]:
            others = self.words.say_count("{count} other column", "{count} other columns", len(rest))
            named.append((others, sum(rest)))
        return named

    def _contribution_table(self, case: EnsembleCase) -> str:
        rows = [["", self.score_name()], [self.words.say("training average"), self.steps(case.base)]]
        rows += [[name, self.steps.shift(added)] for name, added in self.contributions(case)]
        return grid([*rows, [self.words.say("this row"), self.steps(case.score)]])

    def points_heads(self, case: CardCase) -> list[str]:
        words, task = self.words, self.explanation.task
        if self.label is None:
            return [words.say("points")]
        labels = [self.label] if case.rival is None else [self.label, task.label(case.rival)]
        return [words.say("points for {label}", label=words.label(label)) for label in labels]

    def _points_table(self, case: CardCase) -> str:
        words, steps = self.words, self.steps
        gain = (
            words.say("against the average") if case.rival is None else words.say("lead, against the average")
        )
        rows = [["", words.say("this row"), *self.points_heads(case), gain]]
        rows += [[words.say("start"), "", *map(words.exact, case.starts), ""]] if any(case.starts) else []
        for line in case.lines:
            cells = ", ".join(self.cell(condition.column.name) for condition in line.rule)
            rows.append(
                [rule_phrase(line.rule, words), cells, *map(str, line.points), steps.shift(line.gain)]
            )
        rows.append([words.say("total"), "", *map(words.exact, case.totals), steps.shift(case.gain)])
        return wrapped_grid(rows) if case.lines else ""

    def change(self, change: Counterfactual) -> str:
        words = self.words
        moves = [
            words.say(
                "{condition} (now {value})",
                condition=phrase(replace(condition, saw_missing=False), words),
                value=self.cell(condition.column.name),
            )
            for condition in change.conditions
        ]
        fields = {"moves": words.both(moves), "answer": self._answer(change.value)}
        return {
            "class": words.say("Smallest change to another answer: if {moves}, it is {answer}.", **fields),
            "higher": words.say("Smallest change upward: if {moves}, the answer is {answer}.", **fields),
            "lower": words.say("Smallest change downward: if {moves}, the answer is {answer}.", **fields),
        }[change.aim]

    def changes(self, case: TreeCase) -> list[str]:
        words = self.words
        if case.changes:
            return list(map(self.change, case.changes))
        if not self.explanation.fixed:
            return [words.say("No other values would alter the answer.")]
        held = words.both(list(map(words.name, self.explanation.fixed)))
        return [
            words.say("Without changing {columns}, no other values would alter the answer.", columns=held)
        ]

    def notices(self) -> list[str]:
        return list(map(self._notice, self.case.notices))

    def _notice(self, notice: Notice) -> str:
        words, column = self.words, self.explanation.columns[notice.column]
        fields = {"name": words.name(column), "value": self.cell(column.name)}
        match notice.kind:
            case "missing":
                return words.say("Note: {name} is missing.", **fields)
            case "unknown":
                return words.say(
                    "Note: {name} is missing. At a question where no training row lacked it, the row takes "
                    "the default branch.",
                    **fields,
                )
            case "unseen":
                return words.say("Note: {name} is {value}, which training never saw.", **fields)
            case "stray":
                return words.say(
                    "Note: {name} is {value}. At a question where no training row had it, the row takes "
                    "the default branch.",
                    **fields,
                )
        low, high = (cell_text(column, bound, words) for bound in column.span or ())
        return words.say(
            "Note: {name} is {value}, outside the training range ({low} to {high}). "
            "Trees do not extrapolate.",
            low=low,
            high=high,
            **fields,
        )


def columns(explanation: Explanation, words: Wording) -> dict[str, Any]:
    reasons = ReasonWriter(explanation.style)
    table: dict[str, list] = {"row": [], "prediction": [], "reason": [], "notices": []}
    for case in explanation.cases:
        writer = CaseWriter(explanation, case, reasons)
        record = {"row": case.row, "prediction": case.prediction, "reason": writer.sentence()}
        record["notices"] = " ".join(writer.notices())
        if writer.label is not None:
            record |= {"label": writer.label, "probability": case.value[case.followed]}
        if isinstance(case, TreeCase):
            record |= {"leaf": case.path[-1].node, "change": " ".join(writer.changes(case))}
        elif isinstance(case, EnsembleCase):
            record["base"] = case.base
            for name in explanation.columns:
                record[f"contribution_{name}"] = case.contributions.get(name, 0.0)
        elif isinstance(case, CardCase):
            record |= {"total": case.totals[0]} | {
                f"points_{line.table}": line.points[0] for line in case.lines
            }
        for name, value in record.items():
            table.setdefault(name, []).append(value)
    return table


def as_dict(explanation: Explanation) -> dict[str, Any]:
    """The data, with each sentence beside what it tells, and dates and times as text."""
    reasons, cases = ReasonWriter(explanation.style), tuple(explanation.cases)
    whole = plain(replace(explanation, cases=cases, columns={}), reasons.words)
    del whole["columns"]
    for case, entry in zip(cases, whole["cases"], strict=True):
        writer = CaseWriter(explanation, case, reasons)
        entry["text"] = writer.sentence()
        for notice, text in zip(entry["notices"], writer.notices(), strict=True):
            notice["text"] = text
        if isinstance(case, TreeCase):
            for change, found in zip(case.changes, entry["changes"], strict=True):
                found["text"] = writer.change(change)
        for name, cell in case.cells.items():
            kind = explanation.columns[name].kind
            if cell is not None and (kind == Kind.DATE or kind.in_seconds):
                entry["cells"][name] = writer.cell(name)
    return whole
