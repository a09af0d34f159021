"""A model's answers as SQL expressions, each a list of lines."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bocage.errors import BocageError
from bocage.interop.outline import Clause, NestedCases, indented
from bocage.interop.sql.dialects import Dialect
from bocage.interop.sql.predicates import Predicates
from bocage.model.ensemble import Ensemble
from bocage.model.model import Model
from bocage.task.decision import Decision

Lines = list[str]

#: SQLite and DuckDB refuse a sum 1,000 terms deep, and SQLite a call of 128 arguments, so longer ones nest.
_LONGEST_LIST = 100
#: EXP overflows or underflows a little beyond this, which several engines treat as an error.
_LARGEST_EXPONENT = 700.0


def too_large(dialect: Dialect, limit: str) -> BocageError:
    return BocageError(
        f"The model is too large for {dialect.title}, which takes {limit}. Fit fewer or smaller trees, or "
        "export it as ONNX or Python."
    )


def check_size(dialect: Dialect, n_bytes: int) -> None:
    if n_bytes > dialect.most_bytes:
        raise too_large(dialect, f"a query of at most {dialect.most_bytes:,} bytes")


def _case(cases: str | list[Clause]) -> Lines:
    if isinstance(cases, str):
        return [cases]
    lines = []
    for tests, then in cases:
        head = f"WHEN {' AND '.join(tests)} THEN" if tests else "ELSE"
        lines += [f"{head} {then}"] if isinstance(then, str) else [head, *indented(_case(then))]
    return ["CASE", *indented(lines), "END"]


def _within(before: str, lines: Lines, after: str) -> Lines:
    lines = [before + lines[0], *lines[1:]]
    lines[-1] += after
    return lines


def _joined(marks: tuple[str, str, str], items: list[Lines]) -> Lines:
    before, between, after = marks
    lines = [line for item in items[:-1] for line in (*item[:-1], item[-1] + between)]
    return [before, *indented(lines + items[-1]), after]


def _listed(marks: tuple[str, str, str], items: list[Lines]) -> Lines:
    """A sum or a call, which may be taken in parts."""
    if len(items) > _LONGEST_LIST:
        starts = range(0, len(items), _LONGEST_LIST)
        return _listed(marks, [_listed(marks, items[start : start + _LONGEST_LIST]) for start in starts])
    return _joined(marks, items) if items[1:] else items[0]


def _sum(terms: list[Lines]) -> Lines:
    return _listed(("(", " +", ")"), terms)


class Expressions:
    """Writes one model's leaf, prediction or estimates."""

    def __init__(self, model: Model, predicates: Predicates) -> None:
        self.model, self.predicates, self.dialect = model, predicates, predicates.dialect
        self._written = 0

    @cached_property
    def _outlines(self) -> list[NestedCases]:
        return [NestedCases(tree, self.model.schema, self.predicates) for tree in self.model.trees]

    def leaf(self) -> Lines:
        return self._tree(0, [str(node) for node in range(self.model.tree.n_nodes)])

    def prediction(self) -> Lines:
        model, ensemble = self.model, self.model.ensemble
        if ensemble is None:
            answers = model.task.answers(model.tree.value).tolist()
            return self._tree(0, list(map(self.predicates.label, answers)))
        if model.target.classes is None:
            return self.value(0)
        labels = [self.predicates.label(label) for label in model.target.classes]
        if len(labels) == 1:
            return labels
        if decision := model.task.decision:
            return self._decided(ensemble, decision, labels)
        # Every link keeps the order of the scores, and the first class wins a tie.
        scores = [self._score(ensemble, score) for score in range(len(ensemble.base))]
        if len(labels) == 2:
            first, second = (["0"], scores[0]) if ensemble.link == "logistic" else scores
            test = [*second[:-1], f"{second[-1]} > {first[0]}", *first[1:]]
            return _within("CASE WHEN ", test, f" THEN {labels[1]} ELSE {labels[0]} END")
        return self._best(scores, labels)

    def _decided(self, ensemble: Ensemble, decision: Decision, labels: list[str]) -> Lines:
        """As `Decision.answers`. Each of its comparisons is one of weighted sums of the probabilities."""
        factors, output = self.model.task.chance_factors, decision.output
        if decision.least_chance is None:
            savings = -factors * decision.ranked_costs.T
            return self._best([self._weighted(ensemble, line) for line in savings], labels)
        others = [other for other in range(len(labels)) if other != output]
        if len(others) == 1:
            own = decision.least_chance * factors[others[0]]
            other = (1 - decision.least_chance) * factors[output]
            test = _within("", self.value(output), f" >= {self.dialect.double(float(own / (own + other)))}")
            return _within("CASE WHEN ", test, f" THEN {labels[output]} ELSE {labels[others[0]]} END")
        chances = np.diag(factors)
        test = self._weighted(ensemble, chances[output] - decision.least_chance * factors)
        otherwise = self._best(
            [self._weighted(ensemble, chances[at]) for at in others], [labels[at] for at in others]
        )
        return [
            *_within("CASE WHEN ", test, f" >= 0 THEN {labels[output]} ELSE"),
            *indented(otherwise),
            "END",
        ]

    def _weighted(self, ensemble: Ensemble, weights: NDArray) -> Lines:
        """A weighted sum of the probabilities of many classes, up to a factor that all such sums share."""
        terms = []
        for output in np.flatnonzero(weights).tolist():
            # Softmax's divisor is that factor, and can be left out unless the odds overflow.
            is_odds = ensemble.link == "softmax" and not self._may_overflow(ensemble)
            amount = self._exp(ensemble, self._score(ensemble, output)) if is_odds else self.value(output)
            terms.append(_within(f"({self.dialect.double(float(weights[output]))} * ", amount, ")"))
        return _sum(terms or [[self.dialect.double(0.0)]])

    def _best(self, scores: list[Lines], labels: list[str]) -> Lines:
        if self.dialect.best:
            # Shorter than the CASE below, whose operand some engines copy for every class.
            before, opening, closing, after = self.dialect.best
            entries = [
                _within(opening, score, closing.format(-place, label))
                for place, (score, label) in enumerate(zip(scores, labels, strict=True))
            ]
            return _joined((before, ",", after), entries)
        lines = [*_listed(self.dialect.greatest, scores)]
        for score, label in zip(scores[:-1], labels, strict=False):
            lines += _within("WHEN ", score, f" THEN {label}")
        return ["CASE", *indented([*lines, f"ELSE {labels[-1]}"]), "END"]

    def value(self, output: int) -> Lines:
        """The predicted number, or the probability of one class."""
        ensemble = self.model.ensemble
        if ensemble is None:
            return self._numbers(0, output)
        if ensemble.link == "identity":
            return self._score(ensemble, output)
        if ensemble.link == "exp":
            return self._exp(ensemble, self._score(ensemble, output))
        # A class's probability is 1 / (1 + the sum over the others of exp(their score - its score)).
        if ensemble.link == "logistic":
            gaps = [_within("-(" if output else "(", self._score(ensemble, 0), ")")]
        else:
            others = [self._score(ensemble, score) for score in range(len(ensemble.base))]
            own = others.pop(output)
            gaps = [_listed(("(", " -", ")"), [other, own]) for other in others]
        one = self.dialect.double(1.0)
        return _within(f"({one} / ", _sum([[one], *(self._exp(ensemble, gap) for gap in gaps)]), ")")

    def _tree(self, index: int, answers: Sequence[str]) -> Lines:
        lines = _case(self._outlines[index].cases(answers))
        self._written += sum(map(len, lines))
        check_size(self.dialect, self._written)  # Give up early on a model that is far too large.
        return lines

    def _numbers(self, index: int, output: int) -> Lines:
        return self._tree(
            index, list(map(self.dialect.double, self.model.trees[index].value[:, output].tolist()))
        )

    def _score(self, ensemble: Ensemble, score: int) -> Lines:
        """In the order of `Ensemble.scores`, so that rounding breaks ties between classes alike."""
        trees, double = self.model.trees, self.dialect.double
        terms = [
            self._numbers(index, score - first)
            for index, first in enumerate(ensemble.first_score)
            if 0 <= score - first < trees[index].value.shape[1]
        ]
        total = _sum(terms or [[double(0.0)]])
        rest = f" / {len(trees)}" if ensemble.combine == "mean" else ""
        rest += f" * {double(ensemble.step)}" if ensemble.step != 1 else ""
        rest += f" + {double(float(ensemble.base[score]))}" if ensemble.base[score] else ""
        return _within("(", total, f"{rest})") if rest else total

    def _exp(self, ensemble: Ensemble, exponent: Lines) -> Lines:
        if self._may_overflow(ensemble):
            exponent = _listed(self.dialect.least, [exponent, [self.dialect.double(_LARGEST_EXPONENT)]])
            exponent = _listed(self.dialect.greatest, [exponent, [self.dialect.double(-_LARGEST_EXPONENT)]])
        return _within("EXP(", exponent, ")")

    def _may_overflow(self, ensemble: Ensemble) -> bool:
        return 2 * (np.abs(ensemble.base).max() + abs(ensemble.step) * self._reach) > _LARGEST_EXPONENT

    @cached_property
    def _reach(self) -> float:
        """No score is further than this from its base."""
        return sum(float(np.abs(tree.value).max()) for tree in self.model.trees)
