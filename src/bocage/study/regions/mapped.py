"""What gets mapped, a Bocage model or any other estimator, with the rows that came with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset, match_dataset
from bocage.data.encoding import encode_frame, learn_column, locate_columns, widen_column
from bocage.data.frames import Frame, open_frame
from bocage.data.names import find_column, match_column
from bocage.data.schema import Column, Kind, Schema, Target
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.model.conditions import Condition, branches
from bocage.model.levels import with_schema
from bocage.model.model import Model, as_model
from bocage.study.base.rows import bind
from bocage.study.regions.surfaces import Surface, find_surface
from bocage.task.selection import task_for
from bocage.task.task import Task

#: An ensemble's first trees show its range and its levels well enough.
_TREES_READ = 3


@dataclass(frozen=True, eq=False)
class MappedModel:
    """A model or an estimator, and the rows to show over it, if any."""

    schema: Schema
    task: Task
    #: One of these two.
    model: Model | None
    estimator: Any = None
    frame: Frame | None = None
    matrix: Matrix | None = None
    #: The rows with their outcomes, where those are known.
    data: Dataset | None = None
    #: An estimator that was given pandas rows is asked in pandas.
    pandas: bool = False
    #: An axis names no level of fewer rows than this, unless the model does.
    fewest_rows: int = 1
    #: What `surface` has found, by column names. Maps of the same rows may share it.
    surfaces: dict[tuple[str, ...], Surface | None] = field(default_factory=dict)

    @classmethod
    def on_rows(cls, model: Model, data: Dataset, frame: Frame | None, **options: Any) -> "MappedModel":
        return cls(data.schema, model.task, model, None, frame, data.matrix, data, **options)

    @property
    def is_tree(self) -> bool:
        return self.model is not None and self.model.ensemble is None

    @cached_property
    def used(self) -> list[Column]:
        columns = self.schema.columns
        return list(columns) if self.model is None else [columns[at] for at in self.model.used_inputs]

    def column(self, name: str | int) -> tuple[Column, NDArray | None]:
        """A feature, or any other column of the rows, with its encoded values if there are rows."""
        names = self.schema.inputs.names
        if isinstance(name, int) and not 0 <= name < len(names):
            raise BocageError(f"There is no column {name}: the model has {len(names)}, numbered from 0.")
        others = list((self.frame and self.frame.names) or ())
        if isinstance(name, int):
            name = names[name]
        elif name not in names:
            name = find_column(name, list(dict.fromkeys([*names, *others])))
        if name in names:
            at = names.index(name)
            return self.schema.columns[at], None if self.matrix is None else self.matrix.columns[at]
        assert self.frame is not None
        column, cells = learn_column(name, self.frame.values(others.index(name)), False)
        return column, cells if self.data is None or self.data.kept is None else cells[self.data.kept]

    def cells(self, name: str) -> NDArray:
        """A column's encoded values, given that there are rows."""
        return np.asarray(self.column(name)[1])

    def surface(self, *columns: Column) -> Surface | None:
        """The third column as a function of the first two, if the rows show it to be one."""
        if self.matrix is None or any(one.kind != Kind.NUMBER for one in columns):
            return None
        if (names := tuple(one.name for one in columns)) not in self.surfaces:
            self.surfaces[names] = find_surface(*map(self.cells, names))
        return self.surfaces[names]

    def is_operand(self, column: Column) -> bool:
        """Whether the model asks about a formula of this column, whose cuts are slanted."""
        asked = (self.schema.columns[at].formula for at in (self.model.used_columns if self.model else ()))
        return any(formula and column.name in formula.operands for formula in asked)

    def questions(self, column: Column) -> list[Condition]:
        """Both sides of each question about a column, from the root down."""
        if self.model is None or column.name not in self.schema.names:
            return []
        position = self.schema.names.index(column.name)
        return [
            side
            for tree in self.model.trees[:_TREES_READ]
            for node in np.flatnonzero(tree.column == position).tolist()
            for side in branches(tree, self.schema, node)
        ]

    def values(self, known: Mapping[str, NDArray], n_rows: int) -> NDArray[np.float64]:
        """The answers for rows given as encoded columns, which must include the `used` ones."""
        columns = [known.get(name, np.zeros(n_rows)) for name in self.schema.names]
        if self.model is not None:
            return self.model.values(Matrix(columns), ThreadBudget())
        table = self._table(columns)
        if hasattr(self.estimator, "predict_proba") and hasattr(self.estimator, "classes_"):
            return np.asarray(self.estimator.predict_proba(table), np.float64)
        answers = np.reshape(self.estimator.predict(table), (n_rows, 1))
        classes = getattr(self.estimator, "classes_", None)
        return np.asarray(answers if classes is None else answers == np.asarray(classes), np.float64)

    def _table(self, columns: list[NDArray]) -> Any:
        decoded = list(map(_decoded, self.schema.columns, columns))
        if not self.schema.named:
            return np.column_stack(decoded)
        if self.pandas:
            import pandas as pd

            return pd.DataFrame(dict(zip(self.schema.names, decoded, strict=True)))
        import polars as pl

        lists = [cells.tolist() if cells.dtype == object else cells for cells in decoded]
        return pl.DataFrame(dict(zip(self.schema.names, lists, strict=True)))


def _decoded(column: Column, cells: NDArray) -> NDArray:
    if column.kind.has_levels:
        levels = [float(level) for level in column.levels] if column.numeric_levels else column.levels
        return np.array([*levels, None], object)[np.nan_to_num(cells, nan=-1).astype(np.intp)]
    if column.kind in (Kind.DATE, Kind.DATETIME):
        return np.floor(cells).astype("M8[D]" if column.kind == Kind.DATE else "M8[s]").astype("M8[us]")
    return cells.astype(bool) if column.kind == Kind.BOOLEAN and not np.isnan(cells).any() else cells


def read_mapped(model: Any, table: Any, target: Any, axes: list[str | int], **roles: Any) -> MappedModel:
    frame = None if table is None else open_frame(table)
    try:
        inside = as_model(model)
    except BocageError:
        inside = None  # Any other estimator is mapped through its answers.
    if inside is not None:
        inside.task.require("regions")
        return _own(inside, frame, target, roles)
    mapped = _foreign(model, frame, target, axes)
    if frame is None:
        return mapped
    mapped = replace(mapped, frame=frame, pandas=hasattr(table, "iloc"))
    schema = replace(mapped.schema, named=frame.names is not None)
    if target is None:
        return replace(mapped, matrix=encode_frame(frame, schema, ThreadBudget()))
    data = match_dataset(frame, target, schema, mapped.task.target, threads=ThreadBudget(), **roles)
    return replace(mapped, task=task_for(mapped.task.target, roles=data.roles), matrix=data.matrix, data=data)


def _own(model: Model, frame: Frame | None, target: Any, roles: dict[str, Any]) -> MappedModel:
    if frame is None:
        return MappedModel(model.schema, model.task, model)
    if target is not None or match_column(model.target.name, frame.names or ()):
        rows = bind(model, frame, target, **roles)
        return MappedModel.on_rows(rows.model, rows.data, frame)
    found = zip(model.schema.inputs.columns, locate_columns(frame, model.schema), strict=True)
    widened = (widen_column(column, frame.values(at)) for column, at in found)
    schema = replace(model.schema, columns=(*widened, *model.schema.derived))
    matrix = encode_frame(frame, schema, ThreadBudget())
    return MappedModel(schema, model.task, with_schema(model, schema), None, frame, matrix)


def _foreign(estimator: Any, frame: Frame | None, target: Any, axes: list[str | int]) -> MappedModel:
    if not hasattr(estimator, "predict") or not hasattr(estimator, "n_features_in_"):
        raise BocageError(f"Expected a fitted estimator, not {type(estimator).__name__}. Call fit first.")
    named, count = hasattr(estimator, "feature_names_in_"), estimator.n_features_in_
    if named:
        names = list(map(str, estimator.feature_names_in_))
    elif frame is not None and frame.names:
        names = [name for name in frame.names if not (isinstance(target, str) and name == target)]
    else:
        by_name = frame is None and count == len(axes) and all(isinstance(axis, str) for axis in axes)
        names = list(map(str, axes)) if by_name else [f"x{at}" for at in range(count)]
    if len(names) != count:
        raise BocageError(f"X has {len(names)} features, but the estimator was fitted on {count}.")
    schema = Schema(tuple(map(Column, names)), named)
    if frame is not None:
        found = zip(names, locate_columns(frame, replace(schema, named=True)), strict=True)
        schema = Schema(tuple(learn_column(name, frame.values(at), False)[0] for name, at in found), named)
    classes = tuple(np.asarray(estimator.classes_).tolist()) if hasattr(estimator, "classes_") else None
    name = target if isinstance(target, str) else getattr(target, "name", None)
    return MappedModel(schema, task_for(Target(str(name or "y"), classes)), None, estimator)
