"""Proposing formulas, by growing the top of a tree in which they compete with the plain columns.

At each node a formula must gain more than the best plain question, by a margin that chance would seldom give
the best of so many. The margin is counted in units of what one question gains by chance, and is wider for a
coefficient than for a ratio, a sum or a difference.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.formulas import LARGEST, Formula
from bocage.data.names import fold
from bocage.data.schema import Kind, Schema
from bocage.engine.columns.matrix import Matrix
from bocage.learn.pairs.candidates import BestCuts, best_cuts, first_candidates, is_short, lines_near

_MOST_OPERANDS, _MOST_RIVALS, _MOST_FORMULAS, _MOST_OUTPUTS = 8, 20, 8, 3
DEEPEST = 4
#: A node is scored on at most so many of its rows, and only if it has the fewest.
_MOST_ROWS, _FEWEST_ROWS = 1_500, 12
#: The margins of a new formula, and what a coefficient of one digit or of two adds to it.
_NEW_FORMULA, _SHORT_COEFFICIENT, _LONG_COEFFICIENT = 10.0, 4.0, 14.0
#: The lines of so many pairs have their coefficients tuned.
_TUNED_LINES, _PLAIN_FINALISTS = 2, 3
#: A node's noise is drawn toward the whole table's spread, as by this many rows.
_PRIOR_ROWS = 1
_FEWEST_OF_A_LEVEL = 10


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """The rows that formulas are proposed from."""

    schema: Schema
    matrix: Matrix
    #: By row and output.
    labels: NDArray[np.float64]
    weight: NDArray[np.float64]
    #: Per column, above 0 if it is worth reading; and whether it is free of monotonic constraints.
    usefulness: NDArray[np.float64]
    is_free: NDArray[np.bool_]
    #: Made-up rows bring no more evidence than the real ones: what a question gains by chance on those.
    chance: float = 0.0


class _Choice(NamedTuple):
    """A question's column or formula, with its gain less its margin."""

    merit: float
    formula: Formula | None
    cuts: BestCuts
    place: int


def propose_formulas(
    rows: LabelledRows, taken_names: Iterable[str], depth: int, min_share: float, seed: int
) -> list[Formula]:
    """The most useful first. `min_share` is the least share of the rows in a leaf."""
    proposer = _Proposer(rows, taken_names, min_share)
    if len(proposer.operands) < 2:
        return []
    # In a random order, the first rows of any node are a sample of it.
    nodes = [np.random.default_rng(seed).permutation(rows.matrix.n_rows)]
    for _ in range(min(depth, DEEPEST)):
        nodes = [child for node in nodes for child in proposer.split(node)]
    return [formula for formula, _ in proposer.surplus.most_common(_MOST_FORMULAS)]


class _Proposer:
    """Splits nodes, and keeps what each formula has gained beyond the plain columns."""

    def __init__(self, rows: LabelledRows, taken_names: Iterable[str], min_share: float) -> None:
        self.rows, self.min_share, self.taken = rows, min_share, set(map(fold, taken_names))
        ranked = [
            at for at in np.argsort(-rows.usefulness, kind="stable").tolist() if rows.usefulness[at] > 0
        ]
        self.rivals = ranked[:_MOST_RIVALS]
        self.operands: dict[str, NDArray[np.float64]] = {}
        for at in sorted([at for at in self.rivals if self._may_be_operand(at)][:_MOST_OPERANDS]):
            cells = np.asarray(rows.matrix.columns[at], np.float64)
            self.operands[rows.schema.names[at]] = np.where(np.abs(cells) < LARGEST, cells, np.nan)
        self.surplus: Counter[Formula] = Counter()

    def _may_be_operand(self, position: int) -> bool:
        """A number with more than two values."""
        if self.rows.schema.columns[position].kind != Kind.NUMBER or not self.rows.is_free[position]:
            return False
        cells = self.rows.matrix.columns[position]
        return bool(((cells > np.fmin.reduce(cells)) & (cells < np.fmax.reduce(cells))).any())

    @cached_property
    def variance(self) -> float:
        labels, weight = self.rows.labels, self.rows.weight
        deviations = labels - np.average(labels, axis=0, weights=weight)
        return float(np.average(np.square(deviations).sum(axis=1), weights=weight))

    def split(self, node: NDArray[np.intp]) -> list[NDArray[np.intp]]:
        """A node's children, under the best question of either kind."""
        least_rows = self.min_share * self.rows.matrix.n_rows
        if len(node) < max(_FEWEST_ROWS, 2 * least_rows) or not np.ptp(self.rows.labels[node], axis=0).any():
            return []
        scorer = _NodeScorer(self, node, least_rows)
        cells = np.array([scorer.plain_cells(at) for at in self.rivals])
        plain = scorer.cuts(cells[:, : len(scorer.sample)])
        best = _Choice(float(plain.gain.max()), None, plain, int(plain.gain.argmax()))
        found = scorer.best_formula(best.merit)
        if found and found.formula and found.merit > best.merit * (1 + 1e-9):
            self.surplus[found.formula] += (found.merit - best.merit) / scorer.share  # type: ignore[assignment]
            left = found.cuts.sends_left(found.place, self.cells(found.formula, node))
        else:
            left = plain.sends_left(best.place, cells[best.place])
        return [node[left], node[~left]] if 0 < left.sum() < len(node) else []

    def cells(self, formula: Formula, rows: NDArray) -> NDArray[np.float64]:
        return formula(*(self.operands[name][rows] for name in formula.operands))

    def margin(self, formula: Formula) -> float:
        if formula in self.surplus:
            return 0.0
        if formula.coefficient is None or formula.is_plain:
            return _NEW_FORMULA
        return _NEW_FORMULA + (_SHORT_COEFFICIENT if is_short(formula.coefficient) else _LONG_COEFFICIENT)


class _NodeScorer:
    """Scores questions on a sample of one node's rows."""

    def __init__(self, proposer: _Proposer, node: NDArray[np.intp], least_rows: float) -> None:
        self.proposer, self.node, self.sample = proposer, node, node[:_MOST_ROWS]
        self.share = len(self.sample) / len(node)
        self.min_rows = max(round(least_rows * self.share), 1)
        self.weight, labels = proposer.rows.weight[self.sample], proposer.rows.labels[self.sample]
        residuals = labels - np.average(labels, axis=0, weights=self.weight)
        # Of many classes, the few mixtures that vary most stand for all. Two classes have only one.
        spreads, axes = np.linalg.eigh((residuals.T * self.weight) @ residuals)
        n_outputs = min(max(labels.shape[1] - 1, 1), _MOST_OUTPUTS)
        self.residuals, self.loss = (
            (residuals @ axes[:, ::-1][:, :n_outputs]).T,
            float(spreads[-n_outputs:].sum()),
        )
        self.operands = {name: cells[self.sample] for name, cells in proposer.operands.items()}

    def cuts(self, cells: NDArray) -> BestCuts:
        return best_cuts(cells, self.residuals, self.weight, self.min_rows)

    def plain_cells(self, position: int) -> NDArray[np.float64]:
        """For all the node's rows. A category's levels are put in the order of their outcomes."""
        rows = self.proposer.rows
        cells = np.asarray(rows.matrix.columns[position][self.node], np.float64)
        if rows.schema.columns[position].kind != Kind.CATEGORY:
            return cells
        codes = np.nan_to_num(cells + 1).astype(np.intp)
        counts, weights, sums = (
            np.bincount(codes[: len(self.sample)], amounts, codes.max() + 1)
            for amounts in (None, self.weight, self.weight * self.residuals[0])
        )
        return np.where(counts >= _FEWEST_OF_A_LEVEL, sums / np.maximum(weights, 1e-300), 0.0)[codes]

    def _scored(self, formulas: list[Formula]) -> BestCuts:
        return self.cuts(np.array([one(*map(self.operands.__getitem__, one.operands)) for one in formulas]))

    def _chance(self, gain: float) -> float:
        """What a question gains by chance, given the noise that a question of this gain leaves."""
        total, squares = self.weight.sum(), self.weight @ self.weight
        prior = _PRIOR_ROWS * squares / total
        noise = (max(self.loss - gain, 0.0) + prior * self.proposer.variance) / (total + prior)
        return max(noise * squares / total, self.proposer.rows.chance * self.share)

    def best_formula(self, plain_gain: float) -> _Choice | None:
        """None if no formula gains more than the best plain question."""
        proposer, names = self.proposer, list(self.operands)
        table = np.array(list(self.operands.values()))
        formulas = [*proposer.surplus, *first_candidates(names, table, self.residuals[0], self.weight)]
        gains = self._scored(formulas).gain if formulas else np.zeros(0)
        ranked = [formulas[at] for at in np.argsort(-gains, kind="stable").tolist()]
        lines = {frozenset(one.operands): one for one in ranked[::-1] if one.coefficient is not None}
        plain = [one for one in ranked if one.is_plain][:_PLAIN_FINALISTS]
        # Of equals the first wins, and a difference is defined in more rows than a ratio.
        finalists = [*proposer.surplus, *sorted(plain, key=lambda one: one.coefficient is None)]
        for line in sorted(lines.values(), key=ranked.index)[:_TUNED_LINES]:
            finalists += lines_near(line, 2.0, short=True)
        if (best := self._best_of(finalists, plain_gain)) and best.formula and best.formula.coefficient:
            return self._best_of([best.formula, *lines_near(best.formula, 1.15, short=False)], plain_gain)
        return best

    def _best_of(self, formulas: list[Formula], plain_gain: float) -> _Choice | None:
        formulas = [one for one in dict.fromkeys(formulas) if fold(one.text()) not in self.proposer.taken]
        if not formulas or (cuts := self._scored(formulas)).gain.max() <= plain_gain:
            return None
        margins = np.array(list(map(self.proposer.margin, formulas)))
        merits = cuts.gain - self._chance(cuts.gain.max()) * margins
        # Of two ways to write one line, the first is kept, whatever the rounding.
        place = int(np.argmax(merits >= merits.max() - 1e-9 * self.loss))
        return _Choice(float(merits[place]), formulas[place], cuts, place)
