"""A table and its target, encoded: all that a learner or a study reads."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data import outcomes
from bocage.data.encoding import ROWS_PER_THREAD, encode_column, learn_column, locate_columns, widen_column
from bocage.data.frames import Frame, open_frame, read_series
from bocage.data.names import find_column
from bocage.data.partitioned import require_in_memory
from bocage.data.schema import Column, Kind, Schema, Target
from bocage.data.values import Values, refuse_collisions
from bocage.engine.columns.matrix import Matrix, hash_rows
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError

#: What a column can be besides a feature or the target, by the name of its argument.
ROLES = ("sample_weight", "groups", "exposure", "time")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of weight zero are already gone."""

    schema: Schema
    matrix: Matrix
    target: Target
    #: A number, or a class's index. Given an exposure, the count divided by it.
    y: NDArray[np.float64]
    #: The sample weight times the exposure. None when every row counts for one.
    weight: NDArray[np.float64] | None = None
    exposure: NDArray[np.float64] | None = None
    groups: NDArray[np.intp] | None = None
    time: NDArray | None = None
    #: For each role in use, the name of its column, or None if it came as a bare array.
    roles: Mapping[str, str | None] = field(default_factory=dict)
    #: Which of the caller's rows these are. None when they are all there.
    kept: NDArray[np.bool_] | None = None
    threads: ThreadBudget = field(default_factory=ThreadBudget)
    #: Where each row stands for several that are alike, whose weights it sums: how many they are, and the
    #: sum of their squared weights over the square of that sum. Only scores read these.
    repeats: NDArray[np.int64] | None = None
    concentration: NDArray[np.float64] | None = None

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> NDArray[np.float64]:
        return np.ones(self.n_rows) if self.weight is None else self.weight

    def count_rows(self, group: NDArray | None = None, n_groups: int = 0) -> NDArray[np.int64]:
        """How many of the caller's rows each group has. By default all are in one."""
        group = np.zeros(self.n_rows, np.intp) if group is None else group
        return np.bincount(group, self.repeats, n_groups).astype(np.int64)

    @cached_property
    def row_hashes(self) -> NDArray[np.uint64]:
        """Equal for rows whose features are equal."""
        return hash_rows(self.matrix, self.threads)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for the same features and target, in any order of rows and from any library."""
        counts = self.y if self.exposure is None else np.round(self.y * self.exposure, 6)
        halves = self.row_hashes.view(np.uint32).reshape(-1, 2).T
        return f"{hash_rows(Matrix([*halves, counts]), self.threads).sum():016x}"

    @cached_property
    def checksum(self) -> int:
        """Unlike the fingerprint, it also depends on the rows' order, weights, groups and times."""
        total = zlib.crc32(repr((sorted(self.roles), self.target.classes)).encode())
        for array in (self.row_hashes, self.y, self.weight, self.groups, self.time):
            total = total if array is None else zlib.crc32(np.ascontiguousarray(array).data, total)
        return total

    def without_features(self) -> "Dataset":
        """For scoring, where taking rows need not copy the table."""
        return replace(self, matrix=Matrix([self.y]))

    def take(self, rows: NDArray) -> "Dataset":
        """Some rows, given by number or by mask."""
        names = ("y", "weight", "exposure", "groups", "time", "repeats", "concentration")
        arrays = {name: getattr(self, name) for name in names}
        taken: dict[str, Any] = {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, matrix=self.matrix.take(rows), kept=None, **taken)


class Inputs:
    """A frame, with the target and roles that came as its columns or beside it."""

    def __init__(self, table: Any, y: Any, roles: Mapping[str, Any]) -> None:
        require_in_memory(table)
        self.frame = frame = open_frame(table)
        if not frame.n_rows:
            raise outcomes.NoRowsError("The table has no rows.")
        self.taken: set[int] = set()
        self.names: dict[str, str | None] = {}
        given = {"y": y} | {role: cells for role, cells in roles.items() if cells is not None}
        self.values = {role: self._read(role, cells) for role, cells in given.items()}
        self.weight: NDArray | None = None
        self.exposure: NDArray | None = None
        self.kept: NDArray | None = None
        if "sample_weight" in given:
            weight = outcomes.read_weight(self.values["sample_weight"], self.name("sample_weight"))
            self.kept = None if weight.all() else weight > 0
            self.weight = weight if self.kept is None else weight[self.kept]
            self.values = {role: self._keep(values) for role, values in self.values.items()}
        if "exposure" in given:
            self.exposure = outcomes.read_exposure(self.values["exposure"], self.name("exposure"))

    def narrow(self, chosen: NDArray[np.bool_]) -> None:
        """Keep only some of the rows that are kept so far."""
        kept = np.ones(self.frame.n_rows, bool) if self.kept is None else self.kept.copy()
        kept[kept] = chosen
        self.kept = kept
        self.values = {role: values.take(chosen) for role, values in self.values.items()}
        if self.weight is not None:
            self.weight = self.weight[chosen]
        if self.exposure is not None:
            self.exposure = self.exposure[chosen]

    def name(self, role: str) -> str:
        return self.names[role] or role

    def _read(self, role: str, cells: Any) -> Values:
        frame, names = self.frame, self.frame.names or []
        if isinstance(cells, str):
            self.names[role] = name = find_column(cells, names)
            self.taken.add(names.index(name))
            return frame.values(names.index(name))
        label = getattr(cells, "name", None)
        self.names[role] = label = label if isinstance(label, str) and label else None
        if role != "y" and isinstance(cells, Real):
            cells = np.full(frame.n_rows, cells)
        values = read_series(cells, label or role)
        if len(values.cells) != frame.n_rows:
            raise BocageError(
                f"The table has {frame.n_rows:,} rows, but {role} has {len(values.cells):,}: inconsistent "
                "numbers of samples."
            )
        if role != "y" and label in names:
            if _same(values, frame.values(names.index(label))):
                self.taken.add(names.index(label))
            else:
                self.names[role] = None
        return values

    def _keep(self, values: Values) -> Values:
        return values if self.kept is None else values.take(self.kept)

    def feature_positions(self) -> list[int]:
        frame = self.frame
        positions = [position for position in range(frame.n_columns) if position not in self.taken]
        if not positions:
            raise BocageError(
                f"The table has no column to learn from: 0 feature(s) (shape=({frame.n_rows}, 0)) while a "
                "minimum of 1 is required."
            )
        return positions

    def column(self, position: int) -> Values:
        return self._keep(self.frame.values(position))

    def dataset(
        self, schema: Schema, matrix: Matrix, target: Target, y: NDArray, threads: ThreadBudget
    ) -> Dataset:
        weight, values = self.weight, self.values
        if self.exposure is not None:
            if target.classes is not None:
                raise BocageError("An exposure goes with a count, but the target is a set of classes.")
            y = y / self.exposure
            weight = self.exposure if weight is None else weight * self.exposure
        groups = outcomes.read_groups(values["groups"]) if "groups" in values else None
        time = outcomes.read_time(values["time"], self.name("time")) if "time" in values else None
        roles = {role: name for role, name in self.names.items() if role != "y"}
        return Dataset(
            schema, matrix, target, y, weight, self.exposure, groups, time, roles, self.kept, threads
        )


def _same(one: Values, other: Values) -> bool:
    if one.kind.has_levels and other.kind.has_levels:
        labels = [np.array([*values.labels, None], object)[values.cells] for values in (one, other)]
        return np.array_equal(*labels)
    return np.array_equal(one.cells, other.cells, equal_nan=True)


def learn_dataset(
    table: Any, y: Any, *, classify: bool, categorical: Any = None, threads: ThreadBudget, **roles: Any
) -> Dataset:
    """Encode a training table. The target and each of `ROLES` is a column's name, or a series of its own."""
    inputs = Inputs(table, y, roles)
    frame, positions = inputs.frame, inputs.feature_positions()
    marked = marked_positions(categorical, frame)
    if frame.block is not None and not marked:
        if frame.block.dtype.kind in "iu":
            for position in positions:
                refuse_collisions(frame.block[:, position], frame.name(position))
        kind = Kind.BOOLEAN if frame.block.dtype == bool else Kind.NUMBER
        columns: Sequence[Column] = [Column(frame.name(position), kind) for position in positions]
        matrix = inputs.frame.matrix(positions, inputs.kept)
    else:
        learned = threads.at_most(frame.n_rows // ROWS_PER_THREAD).map(
            lambda at: learn_column(frame.name(at), inputs.column(at), at in marked), positions
        )
        columns = [column for column, _ in learned]
        matrix = Matrix([cells for _, cells in learned])
    target, outcome = outcomes.learn_target(inputs.values["y"], inputs.name("y"), classify)
    return inputs.dataset(Schema(tuple(columns), frame.names is not None), matrix, target, outcome, threads)


def match_dataset(
    table: Any, y: Any, schema: Schema, target: Target, *, threads: ThreadBudget, **roles: Any
) -> Dataset:
    """Encode rows as a model's were. The result's schema and target also know the levels that are new."""
    return match_inputs(Inputs(table, y, roles), schema, target, threads)


def match_inputs(inputs: Inputs, schema: Schema, target: Target, threads: ThreadBudget) -> Dataset:
    positions = locate_columns(inputs.frame, schema)
    if inputs.frame.block is not None and schema.all_numbers:
        matrix = inputs.frame.matrix(positions, inputs.kept)
    else:

        def encode(index: int) -> tuple[Column, NDArray]:
            values = inputs.column(positions[index])
            column = widen_column(schema.columns[index], values)
            return column, encode_column(column, values)

        encoded = threads.at_most(inputs.frame.n_rows // ROWS_PER_THREAD).map(encode, range(len(positions)))
        schema = replace(schema, columns=tuple(column for column, _ in encoded))
        matrix = Matrix([cells for _, cells in encoded])
    return inputs.dataset(schema, matrix, *outcomes.encode_target(target, inputs.values["y"]), threads)


def marked_positions(categorical: Any, frame: Frame) -> set[int]:
    """Read `categorical_features`: names, positions or a mask."""
    if categorical is None or (isinstance(categorical, str) and categorical == "from_dtype"):
        return set()
    marks = np.atleast_1d(categorical)
    names = [frame.name(position) for position in range(frame.n_columns)]
    if marks.dtype.kind in "UO" or not marks.size:
        return {names.index(find_column(str(name), names)) for name in marks}
    if marks.dtype == bool and marks.shape == (frame.n_columns,):
        return set(np.flatnonzero(marks).tolist())
    if marks.dtype.kind in "iu" and marks.min() >= 0 and marks.max() < frame.n_columns:
        return set(marks.tolist())
    raise BocageError(
        f"categorical_features must be names, positions below {frame.n_columns} or a mask of that length, "
        f"not {categorical!r}."
    )
