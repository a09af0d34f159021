"""One row's explanation. A table's are worked out as they are read, since it may have a million rows."""

import math
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import as_levels, level_text, locate_columns
from bocage.data.frames import Frame
from bocage.data.schema import UNSEEN, Column, Kind, Label
from bocage.data.values import NO_LEVEL, Values
from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import LEAF
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.conditions import Condition
from bocage.model.model import Model
from bocage.study.explain.counterfactuals import Aim, Counterfactual, nearest
from bocage.study.explain.formula_changes import nearest_by_operands
from bocage.study.explain.paths import Paths, Reason, as_met
from bocage.study.explain.shap import contributions

#: A larger table is read in place: copying it would cost more than predicting it.
_MOST_COPIED_ROWS = 100_000
_BLOCK = 64

#: "unknown" is a value that is missing where no training row's was; "stray" a level that none brought there.
NoticeKind = Literal["missing", "unknown", "unseen", "stray", "outside"]


@dataclass(frozen=True)
class Notice:
    """Something to beware of in one of a row's values."""

    column: str
    kind: NoticeKind


@dataclass(frozen=True)
class Stage:
    """A node on a row's path."""

    node: int
    #: The answer to the question that led here. None for the root.
    condition: Condition | None
    rows: int
    #: The estimated rate of the case's class, or number; and how far the question moved it.
    value: float
    shift: float
    #: The same as the node's training rows showed it. NaN if that is not known.
    observed: float


@dataclass(frozen=True)
class Case:
    """One row's answer."""

    row: int
    prediction: Label
    #: The probability of each class, or the number.
    value: tuple[float, ...]
    #: The index in `value` that the explanation follows.
    followed: int
    #: The row's values in the columns that bear on it: a level, a number as `Schema` encodes it, or None.
    cells: Mapping[str, str | float | None]
    notices: tuple[Notice, ...]


@dataclass(frozen=True)
class TreeCase(Case):
    """A row's way down a tree."""

    reason: Reason
    path: tuple[Stage, ...]
    #: The nearest other class; for a number, the nearest higher and lower answers.
    changes: tuple[Counterfactual, ...]


@dataclass(frozen=True)
class EnsembleCase(Case):
    """What each column adds to a row's score."""

    #: The score when no column is known, and what each column adds to it, the largest in size first.
    base: float
    contributions: Mapping[str, float]
    score: float


class Cases(Sequence[Case]):
    """A table's cases, each worked out when it is read."""

    def __init__(self, model: Model, frame: Frame, threads: ThreadBudget, label: int | None) -> None:
        self.model, self.n_threads, self.label = model, threads.size, label
        self.matrix = model.encode(frame, threads)
        if frame.n_rows <= _MOST_COPIED_ROWS:
            self.matrix = Matrix([np.array(cells) for cells in self.matrix.columns])
        #: Encoding forgets the text of a level that the model does not know.
        self._levels: dict[int, Values] = {}
        places = locate_columns(frame, model.schema, model.used_inputs)
        for position, place in zip(model.used_inputs, places, strict=True):
            column, cells = model.schema.columns[position], self.matrix.columns[position]
            if not column.kind.has_levels:
                continue
            unknown = cells == UNSEEN if column.kind == Kind.CATEGORY else np.isnan(cells)
            if unknown.any():
                self._levels[position] = as_levels(frame.values(place))

    def __len__(self) -> int:
        return self.matrix.n_rows

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        return self._case(rows) if isinstance(rows, int) else tuple(map(self._case, rows))

    @abstractmethod
    def _case(self, row: int) -> Case: ...

    def _encoded(self, row: int) -> dict[int, float]:
        positions = [*self.model.used_columns, *self.model.used_inputs]
        return {position: float(self.matrix.columns[position][row]) for position in positions}

    def _answer(self, row: int, value: NDArray) -> dict[str, Any]:
        task = self.model.task
        return {
            "row": row,
            "prediction": task.answers(value[None]).item(),
            "value": tuple(value.tolist()),
            "followed": int(task.followed(value)) if self.label is None else self.label,
        }

    def _cell(self, row: int, position: int) -> str | float | None:
        column, cell = self.model.schema.columns[position], float(self.matrix.columns[position][row])
        if not column.kind.has_levels:
            return None if math.isnan(cell) else cell
        if cell >= 0:
            return column.levels[int(cell)]
        given = self._levels.get(position)
        if given is None or given.cells[row] == NO_LEVEL:
            return None
        return level_text(given.labels[given.cells[row]])

    def _cells(self, row: int, positions: Iterable[int]) -> dict[str, str | float | None]:
        return {self.model.schema.names[position]: self._cell(row, position) for position in positions}

    def _notices(self, row: int, met: Mapping[int, Sequence[Condition]]) -> Iterator[Notice]:
        """`met` holds the columns that bear on the row, each with the conditions that the row met on it."""
        for position, conditions in met.items():
            column = self.model.schema.columns[position]
            if kind := _notice(column, self._cell(row, position), conditions):
                yield Notice(column.name, kind)


def _notice(column: Column, cell: str | float | None, met: Sequence[Condition]) -> NoticeKind | None:
    if cell is None:
        return "missing" if all(condition.saw_missing for condition in met) else "unknown"
    if not isinstance(cell, str):
        return "outside" if column.span and not column.span[0] <= cell <= column.span[1] else None
    level = column.level_index.get(cell, UNSEEN)
    if level == UNSEEN and column.all_levels:
        return "unseen"
    return "stray" if any(part.seen is not None and level not in part.seen for part in met) else None


class TreeCases(Cases):
    """The cases of a single tree."""

    def __init__(
        self, paths: Paths, frame: Frame, threads: ThreadBudget, label: int | None, fixed: Collection[int]
    ) -> None:
        super().__init__(paths.model, frame, threads, label)
        self.paths, self.tree, self.fixed = paths, paths.tree, fixed
        self.leaves = self.model.leaves(self.matrix, threads)
        #: By class, which nodes give it as their answer. None for a number.
        self._gives: dict[int, NDArray[np.bool_] | None] = {}

    @cached_property
    def reason_numbers(self) -> NDArray[np.int32]:
        """For each row, what `paths.reason` takes."""
        return self.paths.number_reasons(self.matrix, self.leaves)

    def _case(self, row: int) -> TreeCase:
        tree, leaf = self.tree, int(self.leaves[row])
        cells = self._encoded(row)
        answer = self._answer(row, tree.value[leaf])
        steps = self.paths.down_to(leaf)
        met: dict[int, list[Condition]] = {}
        path = [self._stage(0, None, answer["followed"], None)]
        for step in steps[1:]:
            assert step.condition is not None
            met.setdefault(step.condition.position, []).append(step.condition)
            shown = as_met(step.condition, cells[step.condition.position])
            path.append(self._stage(step.node, shown, answer["followed"], path[-1]))
        search = nearest_by_operands if self.model.asks_formulas else nearest
        found = (
            search(self.paths, cells, wanted, self.fixed, aim)
            for aim, wanted in self._aims(leaf, answer["followed"]).items()
            if (wanted & (tree.column == LEAF)).any()
        )
        changes = tuple(filter(None, found))
        operands = [at for position in met for at in self.model.schema.sources(position)]
        to_change = [condition.position for change in changes for condition in change.conditions]
        return TreeCase(
            **answer,
            cells=self._cells(row, [*met, *operands, *to_change]),
            notices=tuple(self._notices(row, met)),
            reason=self.paths.reason(int(self.reason_numbers[row])),
            path=tuple(path),
            changes=changes,
        )

    def _stage(self, node: int, condition: Condition | None, followed: int, before: Stage | None) -> Stage:
        estimate, observed, rows, _ = self.model.figures_at(node)
        value = estimate[followed]
        shift = value - before.value if before else 0.0
        return Stage(node, condition, rows, value, shift, observed[followed] if observed else math.nan)

    def _aims(self, leaf: int, followed: int) -> dict[Aim, NDArray[np.bool_]]:
        """The leaves to look for. Where none has the class, as happens to a rare one, other rates will do."""
        if followed not in self._gives:
            self._gives[followed] = self.model.task.hits(self.tree.value, np.array(followed))
        if (gives := self._gives[followed]) is not None:
            others = (gives != gives[leaf]) & (self.tree.column == LEAF)
            if others.any():
                return {"class": others}
        values = self.tree.value[:, followed]
        margin = 1e-12 * abs(values[leaf])
        return {"higher": values > values[leaf] + margin, "lower": values < values[leaf] - margin}


class EnsembleCases(Cases):
    """The cases of a forest or boosting model, worked out a block of rows at a time."""

    _block: tuple[int, NDArray, NDArray, NDArray] | None = None

    def _case(self, row: int) -> EnsembleCase:
        model = self.model
        block, place = divmod(row, _BLOCK)
        if self._block is None or self._block[0] != block:
            rows = self.matrix.take(np.arange(block * _BLOCK, min((block + 1) * _BLOCK, len(self))))
            threads = ThreadBudget(self.n_threads)
            self._block = block, model.values(rows, threads), *contributions(model, rows, threads)
        _, values, parts, base = self._block
        answer = self._answer(row, values[place])
        # Two classes may have one score, the log-odds of the second, which is minus that of the first.
        score, sign = answer["followed"], 1
        if len(base) < values.shape[1]:
            score, sign = 0, 1 if answer["followed"] else -1
        amounts = sign * parts[place, :, score]
        order = sorted(model.used_columns, key=lambda position: -abs(amounts[position]))
        return EnsembleCase(
            **answer,
            cells=self._cells(row, order),
            notices=tuple(self._notices(row, dict.fromkeys(order, ()))),
            base=float(sign * base[score]),
            contributions={model.schema.names[position]: float(amounts[position]) for position in order},
            score=float(sign * base[score] + amounts.sum()),
        )
