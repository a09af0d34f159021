"""Proposing formulas, by growing the top of a tree in which they compete with the plain columns.

At each node a formula must gain more than the best plain question, by a margin that chance would seldom give
the best of so many. The margin is counted in units of what one question gains by chance, and is wider for a
coefficient than for a ratio, a sum or a difference.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.formulas import Formula, as_operand
from bocage.data.names import fold
from bocage.data.schema import Kind, Schema
from bocage.engine.columns.matrix import Matrix
from bocage.learn.pairs.candidates import (
    BestCuts,
    best_cuts,
    first_candidates,
    is_short,
    lines_near,
    results_of,
)
from bocage.learn.settings import row_count
from bocage.learn.tree.grower import TreeGrower

_MOST_OPERANDS, _MOST_RIVALS, _MOST_FORMULAS, _MOST_OUTPUTS = 8, 20, 12, 3
_FEWEST_ROWS = 12
#: The margins of a new formula, and what a coefficient of one digit or of two adds to it.
_NEW_FORMULA, _SHORT_COEFFICIENT, _LONG_COEFFICIENT = 10.0, 4.0, 14.0
#: Under a teacher, one formula at least must clear its margin this many times over.
_DOUBT = 2.0
#: So many lines get round coefficients, and compete with so many plain formulas.
_TUNED_LINES, _PLAIN_FINALISTS = 2, 3
#: How far from a line's coefficient each step of tuning looks, and whether only at short ones.
_TUNING_STEPS = ((2.0, True), (1.25, False))
#: A node's noise is drawn toward the whole table's spread, as by this many rows.
_PRIOR_ROWS = 1
_FEWEST_OF_A_LEVEL = 10


class ProposalSize(NamedTuple):
    """How many levels of a tree propose formulas, and on at most how many rows a node is scored."""

    depth: int
    node_rows: int


#: The second is for folds, whose trees are then a little worse, so that their score flatters nothing.
FOR_THE_MODEL, FOR_A_FOLD = ProposalSize(5, 1_500), ProposalSize(3, 400)


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """The rows that formulas are proposed from."""

    schema: Schema
    matrix: Matrix
    #: By row and output.
    labels: NDArray[np.float64]
    weight: NDArray[np.float64]
    #: Per column, above 0 if it is worth reading; and whether it is an input under no constraint.
    usefulness: NDArray[np.float64]
    is_free: NDArray[np.bool_]
    #: Made-up rows bring no more evidence than the real ones: what a question gains by chance on those.
    chance: float = 0.0
    #: Where a teacher gave the labels: the first rows, which are real, with their own outcomes.
    real: "LabelledRows | None" = None

    @cached_property
    def variance(self) -> float:
        deviations = self.labels - np.average(self.labels, axis=0, weights=self.weight)
        return float(np.average(np.square(deviations).sum(axis=1), weights=self.weight))


class _Choice(NamedTuple):
    """A formula, with its gain, and that gain less its margin."""

    gain: float
    merit: float
    formula: Formula


def propose_formulas(
    rows: LabelledRows, grower: TreeGrower, n_training_rows: int, size: ProposalSize
) -> list[Formula]:
    """For a tree within the grower's limits, the most useful first."""
    settings = grower.settings
    least_rows = row_count(settings.min_samples_leaf, n_training_rows)
    min_share = max(least_rows / n_training_rows, settings.min_weight_fraction_leaf)
    proposer = _Proposer(rows, grower.schema.names, min_share, size.node_rows)
    if len(proposer.names) < 2:
        return []
    # In a random order, the first rows of any node are a sample of it.
    nodes = [np.random.default_rng(settings.random_state).permutation(rows.matrix.n_rows)]
    for _ in range(min(size.depth, settings.max_depth or size.depth, settings.budget(1) - 1)):
        nodes = [child for node in nodes for child in proposer.split(node)]
    if not proposer.is_sure:
        return []
    return sorted(proposer.surplus, key=proposer.surplus.__getitem__, reverse=True)[:_MOST_FORMULAS]


class _Proposer:
    """Splits nodes, and keeps what each formula has gained beyond the plain columns."""

    def __init__(
        self, rows: LabelledRows, taken_names: Iterable[str], min_share: float, node_rows: int
    ) -> None:
        self.node_rows = node_rows
        self.rows, self.min_share, self.taken = rows, min_share, set(map(fold, taken_names))
        ranked = [
            at for at in np.argsort(-rows.usefulness, kind="stable").tolist() if rows.usefulness[at] > 0
        ]
        self.rivals = ranked[:_MOST_RIVALS]
        chosen = sorted([at for at in self.rivals if self._may_be_operand(at)][:_MOST_OPERANDS])
        self.names = [rows.schema.names[at] for at in chosen]
        #: A row of cells for each of `names`.
        self.operands = as_operand([rows.matrix.columns[at] for at in chosen])
        self.surplus: dict[Formula, float] = {}
        #: Some formula is beyond doubt. Without one, the others are taken for chance.
        self.is_sure = False

    def _may_be_operand(self, position: int) -> bool:
        """A number with more than two values."""
        if self.rows.schema.columns[position].kind != Kind.NUMBER or not self.rows.is_free[position]:
            return False
        cells = self.rows.matrix.columns[position]
        return bool(((cells > np.fmin.reduce(cells)) & (cells < np.fmax.reduce(cells))).any())

    def split(self, node: NDArray[np.intp]) -> list[NDArray[np.intp]]:
        """A node's children, under the best question of either kind."""
        if (scorer := self._scorer(self.rows, node)) is None:
            return []
        cells = np.array([scorer.plain_cells(at) for at in self.rivals])
        plain = scorer.cuts(cells[:, : len(scorer.sample)])
        best, plain_gain = int(plain.gain.argmax()), float(plain.gain.max())
        found = scorer.best_of(scorer.finalists(plain_gain))
        if found and found.merit > plain_gain + 1e-9 * scorer.loss:
            self.is_sure |= scorer.is_beyond_doubt(found, plain_gain)
            formula = self._tuned(found.formula, node)
            self.surplus[formula] = self.surplus.get(formula, 0.0) + (found.merit - plain_gain) / scorer.share
            results = results_of([formula], self.names, self.operands[:, node])
            left = scorer.cuts(results[:, : len(scorer.sample)]).sends_left(0, results[0])
        else:
            left = plain.sends_left(best, cells[best])
        return [node[left], node[~left]] if 0 < left.sum() < len(node) else []

    def _scorer(self, rows: LabelledRows, node: NDArray[np.intp]) -> "_NodeScorer | None":
        """None if no question can be asked there."""
        least_rows = self.min_share * rows.matrix.n_rows
        if len(node) < max(_FEWEST_ROWS, 2 * least_rows) or not np.ptp(rows.labels[node], axis=0).any():
            return None
        return _NodeScorer(self, rows, node, least_rows)

    def _tuned(self, line: Formula, node: NDArray[np.intp]) -> Formula:
        """A nearby coefficient, if the real outcomes call for it. A teacher blurs a line too much to say."""
        if line.coefficient is None or line in self.surplus:
            return line
        real = self.rows.real or self.rows
        scorer = self._scorer(real, node[node < real.matrix.n_rows])
        for reach, short in _TUNING_STEPS:
            found = scorer and scorer.best_of([line, *lines_near(line, reach, short=short)], line)
            line = found.formula if found else line
        return line

    def margin(self, formula: Formula) -> float:
        if formula in self.surplus:
            return 0.0
        if formula.coefficient is None or formula.is_plain:
            return _NEW_FORMULA
        return _NEW_FORMULA + (_SHORT_COEFFICIENT if is_short(formula.coefficient) else _LONG_COEFFICIENT)


class _NodeScorer:
    """Scores questions on a sample of one node's rows."""

    def __init__(
        self, proposer: _Proposer, rows: LabelledRows, node: NDArray[np.intp], least_rows: float
    ) -> None:
        self.proposer, self.rows, self.node, self.sample = proposer, rows, node, node[: proposer.node_rows]
        self.share = len(self.sample) / len(node)
        self.min_rows = max(round(least_rows * self.share), 1)
        self.weight, labels = rows.weight[self.sample], rows.labels[self.sample]
        residuals = labels - np.average(labels, axis=0, weights=self.weight)
        # Of many classes, the few mixtures that vary most stand for all. Two classes have only one.
        spreads, axes = np.linalg.eigh((residuals.T * self.weight) @ residuals)
        n_outputs = min(max(labels.shape[1] - 1, 1), _MOST_OUTPUTS)
        self.residuals = (residuals @ axes[:, ::-1][:, :n_outputs]).T
        self.loss = float(spreads[-n_outputs:].sum())
        self.operands = proposer.operands[:, self.sample]

    def cuts(self, cells: NDArray) -> BestCuts:
        return best_cuts(cells, self.residuals, self.weight, self.min_rows)

    def plain_cells(self, position: int) -> NDArray[np.float64]:
        """For all the node's rows. A category's levels are put in the order of their outcomes."""
        rows = self.rows
        cells = np.asarray(rows.matrix.columns[position][self.node], np.float64)
        if rows.schema.columns[position].kind != Kind.CATEGORY:
            return cells
        codes = np.nan_to_num(cells + 1).astype(np.intp)
        counts, weights, sums = (
            np.bincount(codes[: len(self.sample)], amounts, codes.max() + 1)
            for amounts in (None, self.weight, self.weight * self.residuals[0])
        )
        return np.where(counts >= _FEWEST_OF_A_LEVEL, sums / np.maximum(weights, 1e-300), 0.0)[codes]

    def _gains(self, formulas: list[Formula]) -> NDArray[np.float64]:
        return self.cuts(results_of(formulas, self.proposer.names, self.operands)).gain

    def chance(self, gain: float) -> float:
        """What a question gains by chance, given the noise that a question of this gain leaves."""
        total, squares = self.weight.sum(), self.weight @ self.weight
        prior = _PRIOR_ROWS * squares / total
        noise = (max(self.loss - gain, 0.0) + prior * self.rows.variance) / (total + prior)
        return max(noise * squares / total, self.rows.chance * self.share)

    def is_beyond_doubt(self, found: _Choice, plain_gain: float) -> bool:
        """The smaller a node, the more of a teacher's slope there is noise that it has learnt."""
        doubt = _DOUBT * self.rows.chance * self.share * math.sqrt(self.rows.matrix.n_rows / len(self.node))
        margin = self.proposer.margin(found.formula)
        return margin > 0 and found.gain - plain_gain > margin * doubt

    def finalists(self, plain_gain: float) -> list[Formula]:
        """The formulas so far; and the best new ones, with round coefficients, if any may earn its margin."""
        known = list(self.proposer.surplus)
        if self.loss - plain_gain < _NEW_FORMULA * self.chance(self.loss):
            return known
        formulas = list(first_candidates(self.proposer.names, self.operands, self.residuals[0], self.weight))
        gains = self._gains(formulas) if formulas else np.zeros(1)
        if gains.max() - plain_gain < _NEW_FORMULA * self.chance(gains.max()) / 2:
            return known
        ranked = [formulas[at] for at in np.argsort(-gains, kind="stable").tolist()]
        lines: dict[tuple[str, str], Formula] = {}
        for line in (one for one in ranked if one.coefficient is not None):
            lines.setdefault(line.operands, line)
        rounded = [
            one for line in list(lines.values())[:_TUNED_LINES] for one in lines_near(line, 2, short=True)
        ]
        plain = [one for one in ranked if one.is_plain][:_PLAIN_FINALISTS]
        # Of equals the first wins, and a difference is defined in more rows than a ratio.
        return [*known, *sorted(plain, key=lambda one: one.coefficient is None), *rounded]

    def best_of(self, formulas: list[Formula], holder: Formula | None = None) -> _Choice | None:
        """By gain less margin. Any other must beat the `holder` by the margin of a coefficient."""
        formulas = [one for one in dict.fromkeys(formulas) if fold(one.text()) not in self.proposer.taken]
        if not formulas:
            return None
        gains, margins = self._gains(formulas), np.array(list(map(self.proposer.margin, formulas)))
        margins -= _SHORT_COEFFICIENT * np.array([one == holder for one in formulas])
        merits = gains - self.chance(gains.max()) * margins
        # Of two ways to write one line, the first is kept, whatever the rounding.
        place = int(np.argmax(merits >= merits.max() - 1e-9 * self.loss))
        return _Choice(float(gains[place]), float(merits[place]), formulas[place])
