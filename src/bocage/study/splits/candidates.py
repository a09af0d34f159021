"""What `splits` finds at a node."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.data.names import listed
from bocage.data.schema import Kind
from bocage.errors import BocageError
from bocage.model.conditions import Condition, Rule
from bocage.model.record import Source
from bocage.study.base.result import Pictured
from bocage.task.task import Task


@dataclass(frozen=True)
class RowSummary:
    """A node's rows, or those on one side of a question."""

    rows: int
    weight: float
    #: Per unit of weight, as scikit-learn counts it. This and `value` are NaN without rows.
    impurity: float
    #: As observed.
    value: tuple[float, ...]
    #: With class weights, which `weight` and `impurity` also count. None if there are none.
    weighted_value: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Candidate:
    """A question that a node could ask, and what it would gain."""

    column: str
    conditions: tuple[Condition, Condition]
    sides: tuple[RowSummary, RowSummary]
    #: The node's impurity, less the weighted mean of the sides'.
    gain: float
    #: What a column of many levels gives up of its gain, for the part that chance would earn.
    charge: float = 0.0
    #: No column does better.
    is_best: bool = False
    #: The first of the column's other thresholds that gain exactly as much.
    tied_cuts: tuple[float, ...] = ()


@dataclass(frozen=True)
class GainCurve:
    """The gain of each threshold of one column."""

    column: str
    kind: Kind
    thresholds: NDArray[np.float64]
    #: NaN where a side would be too small, or would break a constraint.
    gains: NDArray[np.float64]
    #: Of the rows with a value, the share at or below each threshold.
    shares: NDArray[np.float64]
    #: How many thresholds there are, if the curve holds fewer.
    n_cuts: int


@dataclass(frozen=True)
class Lookalike:
    """A condition on another column that picks out nearly the rows that go left."""

    condition: Condition
    #: The weighted share of rows that the two send the same way.
    agreement: float


@dataclass(frozen=True, eq=False, repr=False)
class Splits(Pictured):
    """The questions open to one node."""

    view = "splits"

    task: Task
    #: The rows do not all count for one.
    weighted: bool
    criterion: str
    source: Source
    node: int
    rule: Rule
    parent: RowSummary
    #: The tree's own question, on these rows. None at a leaf.
    chosen: Candidate | None
    #: The best question of each column that has one, the best first.
    candidates: tuple[Candidate, ...]
    asked: tuple[Candidate, ...]
    #: Those of the ordered columns, in the order of `candidates`.
    curves: tuple[GainCurve, ...]
    #: Of the `leading` question, the closest first.
    lookalikes: tuple[Lookalike, ...]
    #: The tree's search chose each question for what follows it, rather than for its own gain.
    looks_ahead: bool = False

    @property
    def rank(self) -> int | None:
        """Of the tree's question by its own gain, among the best of the other columns. The first is 1."""
        if (chosen := self.chosen) is None:
            return None
        merit = chosen.gain - sum(one.charge for one in self.candidates if one.column == chosen.column)
        others = (one for one in self.candidates if one.column != chosen.column)
        return 1 if chosen.is_best else 1 + sum(one.gain - one.charge > merit for one in others)

    @property
    def leading(self) -> Candidate | None:
        """The tree's question or, at a leaf, the one that it would ask next."""
        return self.chosen or next(iter(self.candidates), None)

    @property
    def takes_first(self) -> bool:
        """The leading question is the one that greedy growth takes. An edit or a wider search may not."""
        leading = self.leading
        return any(
            leading and (first.column, first.sides) == (leading.column, leading.sides)
            for first in self.candidates[:1]
        )

    @property
    def ties(self) -> tuple[Candidate, ...]:
        """The best questions of the columns that are exactly as good as the first."""
        return tuple(question for question in self.candidates[1:] if question.is_best)

    def curve(self, column: str) -> GainCurve:
        for curve in self.curves:
            if curve.column == column:
                return curve
        having = listed([curve.column for curve in self.curves], 20) or "none"
        raise BocageError(f"Column {column!r} has no thresholds at this node. Those that do: {having}.")
