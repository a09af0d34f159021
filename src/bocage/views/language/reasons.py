"""A row's answer in one sentence."""

from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from bocage.data.schema import Column
from bocage.model.conditions import Condition
from bocage.study.base.result import Style
from bocage.study.explain.cases import Case, EnsembleCase, TreeCase, TreeCases
from bocage.study.explain.explanation import Explanation
from bocage.study.explain.paths import Reason
from bocage.study.explain.points import CardCase
from bocage.views.language import phrases
from bocage.views.language.values import ValueFormat, signed, value_format
from bocage.views.language.wording import Wording

if TYPE_CHECKING:
    import polars as pl

_MOST_CONTRIBUTIONS = 3
#: A reason names so many lines of a scorecard each way, if they are this many points from the average.
_MOST_LINES, _LEAST_POINTS = 2, 0.5
#: Nobody typed a formula's value, so its last digits mean nothing.
_FORMULA_DIGITS = 7


def cell_text(column: Column, cell: str | float | None, words: Wording) -> str:
    if isinstance(cell, str):
        return phrases.level_name(column, cell, words)
    if column.formula and cell is not None:
        cell = float(f"{cell:.{_FORMULA_DIGITS}g}")
    return phrases.cell(column, np.nan if cell is None else cell, words)


class _ScoreFormat(ValueFormat):
    """An ensemble's scores before their link, which have no unit."""

    def __call__(self, value: float) -> str:
        return self.words.fixed(value, min(self.decimals, 3))

    def shift(self, difference: float) -> str:
        return signed(self(difference), difference)


class _PointsFormat(_ScoreFormat):
    """Points against an average, which is not whole."""

    def __call__(self, value: float) -> str:
        return self.words.exact(round(value, 1) + 0.0)


def step_format(explanation: Explanation, case: Case, words: Wording) -> ValueFormat:
    """For the steps from the average to a row: the values along its path, or its score and contributions."""
    if isinstance(case, TreeCase):
        return value_format(explanation.task, words, (stage.value for stage in case.path))
    if isinstance(case, CardCase):
        return _PointsFormat(explanation.task, words)
    assert isinstance(case, EnsembleCase)
    if explanation.link == "identity":
        return value_format(explanation.task, words, [case.base, case.score])
    return _ScoreFormat(explanation.task, words, [case.base, case.score, *case.contributions.values()])


class ReasonWriter:
    """Remembers what it has written, by identity: rules share conditions, and batches share reasons."""

    def __init__(self, style: Style) -> None:
        self.words = Wording(style)
        self._sentences: dict[tuple[Reason, int], str] = {}
        self._phrases: dict[int, tuple[Condition, str]] = {}

    def column(self, explanation: Explanation) -> "pl.Series":
        import polars as pl

        cases = explanation.cases
        if not isinstance(cases, TreeCases):
            return pl.Series("reason", [self.sentence(explanation, case) for case in cases], pl.String)
        numbers = cases.reason_numbers
        texts: list[str | None] = [None] * (int(numbers.max(initial=0)) + 1)
        reached = np.zeros(len(texts), bool)
        reached[numbers] = True
        for number in np.flatnonzero(reached).tolist():
            texts[number] = self._of_leaf(explanation, cases.paths.reason(number), cases.label)
        return pl.Series("reason", texts, pl.String).gather(numbers.view(np.uint32))

    def sentence(self, explanation: Explanation, case: Case) -> str:
        if isinstance(case, TreeCase):
            return self._of_leaf(explanation, case.reason, case.followed)
        if isinstance(case, CardCase):
            return self._of_points(explanation, case)
        assert isinstance(case, EnsembleCase)
        words = self.words
        scale = step_format(explanation, case, words)
        parts = [
            f"{self.stated(explanation.columns, case, name)} ({scale.shift(added)})"
            for name, added in islice(case.contributions.items(), _MOST_CONTRIBUTIONS)
            if added
        ]
        if not parts:
            return words.say("No column moves the answer from the average.")
        return words.say("What counts most: {columns}.", columns=words.both(parts))

    def _of_points(self, explanation: Explanation, case: CardCase) -> str:
        words, scale = self.words, step_format(explanation, case, self.words)
        if not case.lines:
            return words.say("No column moves the answer from the average.")

        def most(sign: int) -> str:
            ranked = sorted(case.lines, key=lambda line: -sign * line.gain)[:_MOST_LINES]
            lines = [line for line in ranked if sign * line.gain >= _LEAST_POINTS]
            return "; ".join(
                f"{phrases.rule_phrase(line.rule, words)} ({scale.shift(line.gain)})" for line in lines
            )

        gained, lost = most(1), most(-1)
        total, *other = map(words.exact, case.totals)
        if case.rival is None:
            mean = scale(case.lead - case.gain)
            sentences = [
                words.say("The total is {total}, against {mean} on average.", total=total, mean=mean)
            ]
        else:
            label, rival = (words.label(explanation.task.label(at)) for at in (case.followed, case.rival))
            fields = {"label": label, "total": total, "other": other[0], "rival": rival}
            sentences = [
                words.say("The total for {label} is {total}, against {other} for {rival}.", **fields)
            ]
        sentences += [words.say("Gained most: {lines}.", lines=gained)] if gained else []
        sentences += [words.say("Lost most: {lines}.", lines=lost)] if lost else []
        return " ".join(sentences)

    def stated(self, columns: Mapping[str, Column], case: Case, name: str) -> str:
        words = self.words
        if case.cells[name] is None:
            return words.say("{name} is missing", name=words.name(name))
        return f"{words.name(name)} = {cell_text(columns[name], case.cells[name], words)}"

    def _phrase(self, condition: Condition) -> str:
        if id(condition) not in self._phrases:
            # Holding the condition keeps its id from passing to another.
            self._phrases[id(condition)] = condition, phrases.phrase(condition, self.words)
        return self._phrases[id(condition)][1]

    def _of_leaf(self, explanation: Explanation, reason: Reason, followed: int | None) -> str:
        followed = int(explanation.task.followed(np.array(reason.value))) if followed is None else followed
        if (key := (reason, followed)) not in self._sentences:
            words = self.words
            fact = self._fact(explanation, reason, followed)
            rule = phrases.all_of(list(map(self._phrase, reason.rule)), words)
            # Opening on a word of ours also keeps a spreadsheet from taking a column's name for a formula.
            self._sentences[key] = (
                words.say("Where {rule}, {fact}.", rule=rule, fact=fact)
                if reason.rule
                else words.say("Overall, {fact}.", fact=fact)
            )
        return self._sentences[key]

    def _fact(self, explanation: Explanation, reason: Reason, followed: int) -> str:
        """What the leaf's rows showed, then the estimate if it reads otherwise."""
        words, task, estimate = self.words, explanation.task, reason.value[followed]
        label = task.label(followed)
        if reason.observed is None:
            values = value_format(task, words, [estimate])
            return words.say(
                "the tree's estimate is {value} ({name})",
                value=values(estimate),
                name=values.full_name(label),
            )
        observed = reason.observed[followed]
        values = value_format(task, words, [observed])
        fact = values.fact(observed, reason.rows, label, explanation.weighted)
        fact = values.detailed(fact, reason.details)
        if explanation.provenance == "both":
            values = value_format(task, words, [estimate])
        if explanation.provenance == "observed" or values(estimate) == values(observed):
            return fact
        return words.say("{fact}; the tree's estimate is {value}", fact=fact, value=values(estimate))
