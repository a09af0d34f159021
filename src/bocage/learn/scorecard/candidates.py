"""The questions that a draft might ask next, found by the refined search's kernel on its derivatives."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.engine.cart.categories import CHARGE_PER_LEVEL
from bocage.engine.cart.state import MOST_FEW_LEVELS, UNLIMITED
from bocage.engine.refined import state
from bocage.engine.refined.lookahead import GREEDY, split_node
from bocage.engine.refined.state import OpenNode, SearchTable, new_scratch
from bocage.learn.refined.guide import Guide
from bocage.learn.refined.search import TAUGHT_CHARGE, as_split
from bocage.learn.scorecard.draft import CardDraft, CardQuestion, Questions, group_tables, lines_of

#: The most columns in a table, and the most lines in one that has several columns.
MOST_COLUMNS, MOST_LINES = 3, 8
#: A question below another has many more places to choose among. It pays this many gains by chance.
_NESTING_CHARGE = 4.0


class CandidateFinder:
    """Finds the best question for each line of a draft's tables, and for each column that has no table."""

    def __init__(self, guide: Guide, n_scores: int, min_rows: int, chance: float) -> None:
        """`chance` is what one question gains by chance on the real outcomes."""
        self.guide, self.n_scores, self.min_rows = guide, n_scores, min_rows
        #: What a question pays for each level beyond two that it could choose among.
        self.charge = chance * CHARGE_PER_LEVEL * (TAUGHT_CHARGE if guide.taught else 1)
        self.nesting = chance * _NESTING_CHARGE
        stride = -(-(state.FIRST_SUM + n_scores) // state.QUAD) * state.QUAD
        self.sums = np.zeros((len(guide.weight), stride), np.float32)
        self.sums[:, state.ROWS], self.sums[: guide.data.n_rows, state.REAL_ROWS] = 1, 1
        self._tables: dict[tuple[int, ...], SearchTable] = {}
        #: A constrained column has a table to itself, where the order of its points is plain to see.
        self.free = tuple(np.flatnonzero(guide.direction == 0).tolist())
        self.scratch = new_scratch(self._table(tuple(range(len(guide.binnings)))))

    def read(self, draft: CardDraft) -> None:
        """Take the derivatives that the next questions are found from."""
        slope, curvature = draft.derivatives
        self.sums[:, state.WEIGHT] = curvature.mean(axis=0)
        self.sums[:, state.FIRST_SUM : state.FIRST_SUM + self.n_scores] = slope.T

    def on_their_own(self, questions: Questions) -> Iterator[CardQuestion]:
        """Questions that start a column's table, or cut one of its lines in two."""
        tables = {table[0].column: table for table in group_tables(questions) if not table[-1].parent}
        for column in range(len(self.guide.binnings)):
            lines = lines_of(tables.get(column, ()), len(self.sums))
            for line in lines:
                if question := self._best((column,), line):
                    yield question if len(lines) == 1 else self._within(question, line, lines)

    def below_others(self, questions: Questions) -> Iterator[CardQuestion]:
        """Questions that are asked on one side of another."""
        taken = {(question.parent, question.on_left) for question in questions}
        for parent in questions:
            tree = [question for question in questions if question.root is parent.root]
            if parent.column not in self.free or len(tree) + 1 >= MOST_LINES:
                continue
            asked = tuple(sorted({question.column for question in tree}))
            columns = asked if len(asked) >= MOST_COLUMNS else self.free
            for on_left in (True, False):
                found = None if (parent, on_left) in taken else self._best(columns, parent.side(on_left))
                if found and asked != (found.column,):
                    yield replace(found, parent=parent, on_left=on_left, charge=found.charge + self.nesting)

    def question(self, column: int, goes_left: NDArray[np.bool_], charge: float = 0.0) -> CardQuestion:
        """From the side of each of a column's bins."""
        split = as_split(int(self.guide.positions[column]), self.guide.binnings[column], goes_left)
        return CardQuestion(column, split, goes_left.take(self.guide.bins[column]), charge=charge)

    def _best(self, columns: tuple[int, ...], among: NDArray[np.bool_]) -> CardQuestion | None:
        rows = np.flatnonzero(among)
        self.scratch.rows[: len(rows)] = rows
        node = OpenNode(0, len(rows), 0, -math.inf, math.inf)
        if not columns or not (cut := split_node(self._table(columns), self.scratch, node, 0.0, GREEDY)):
            return None
        column, charge = columns[cut.column], 0.0
        if self.guide.binnings[column].by_level:
            n_levels = int(np.count_nonzero(np.bincount(self.guide.bins[column, rows])))
            charge = self.charge * (n_levels - 2) * (1.0 if n_levels > MOST_FEW_LEVELS else 0.5)
        return self.question(column, cut.goes_left > 0, charge)

    def _within(self, question: CardQuestion, line: NDArray, lines: list[NDArray]) -> CardQuestion:
        """The question that parts one of a table's `lines` as `question` does, and no other."""
        bins, binning = self.guide.bins[question.column], self.guide.binnings[question.column]
        if binning.by_level or question.split.threshold == math.inf:
            # One side of the line is set apart from all other rows.
            apart = np.bincount(bins[line & ~question.left], minlength=state.N_FLAGS) > 0
            return self.question(question.column, ~apart, question.charge)
        missing = bins == binning.n_bins
        if not missing.any() or line[missing.argmax()]:
            return question
        # Missing values go with the values whose line they share.
        shared = next(other for other in lines if other[missing.argmax()])
        goes_left = bool(question.left[shared & ~missing].any())
        split = replace(question.split, missing_left=goes_left)
        return replace(question, split=split, left=np.where(missing, goes_left, question.left))

    def _table(self, columns: tuple[int, ...]) -> SearchTable:
        if columns not in self._tables:
            binnings = [self.guide.binnings[column] for column in columns]
            self._tables[columns] = SearchTable(
                bins=self.guide.bins[list(columns)].T.ravel(),
                sums=self.sums.ravel(),
                offsets=np.cumsum([0, *(binning.n_bins + 1 for binning in binnings)], dtype=np.int64),
                by_level=np.array([binning.by_level for binning in binnings]),
                direction=self.guide.direction[list(columns)],
                n_columns=len(columns),
                n_sums=self.n_scores,
                stride=self.sums.shape[1],
                by_entropy=False,
                min_rows=float(self.min_rows),
                min_weight=0.0,
                max_depth=UNLIMITED,
                charge=2 * self.charge,  # The kernel's gains are G² / H.
            )
        return self._tables[columns]
