"""A table and its target, encoded: all that a learner or a study reads."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data import outcomes
from bocage.data.coverage import count_missing, coverage_of, find_identifiers, left_out
from bocage.data.encoding import (
    ROWS_PER_THREAD,
    as_levels,
    blank_cells,
    encode_column,
    learn_column,
    level_text,
    locate_columns,
    widen_column,
    with_derived,
)
from bocage.data.formulas import Formula
from bocage.data.frames import Frame, open_frame, read_series, refuse_reordered
from bocage.data.memory import reuse_freed_memory
from bocage.data.names import find_column, listed
from bocage.data.parameters import plain_setting
from bocage.data.partitioned import require_in_memory
from bocage.data.schema import Column, Coverage, Kind, Schema, Target
from bocage.data.values import Values, refuse_collisions
from bocage.engine.columns.equal_keys import Numbering, number_keys
from bocage.engine.columns.matrix import Matrix, hash_rows
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError, warn

#: What a column can be besides a feature or the target, by the name of its argument.
ROLES = ("sample_weight", "groups", "exposure", "time", "event", "treatment", "strata")
#: The roles that are part of the outcome: without them, the target cannot be read.
OUTCOME_ROLES = ("event", "treatment")
#: In fewer rows, a feature may equal the target by design or by chance.
_FEWEST_COPIED_ROWS = 100
_PROBED_STEPS = 16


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
    #: Whether the duration in `y` ended with the event. Otherwise it was censored.
    event: NDArray[np.bool_] | None = None
    #: Whether the row is in the treated one of `target.arms`.
    treatment: NDArray[np.bool_] | None = None
    #: The set of rows within which its treatment was drawn.
    strata: NDArray[np.intp] | None = None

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
        return hash_rows(self.without_formulas().matrix, self.threads)

    @cached_property
    def equal_rows(self) -> Numbering:
        """Rows whose features are equal share a number."""
        return number_keys(self.row_hashes)

    @cached_property
    def whole_row_hashes(self) -> NDArray[np.uint64]:
        """Equal for rows whose features and `y` are equal."""
        return with_targets(self.row_hashes, self.y, self.threads)

    @cached_property
    def identical_rows(self) -> Numbering:
        return number_keys(self.whole_row_hashes)

    @cached_property
    def rows_hash(self) -> int:
        """Of the encoded features and the target, in any order of rows. Those of a table's parts add up."""
        if self.exposure is None:
            hashes = self.whole_row_hashes
        else:
            hashes = with_targets(self.row_hashes, np.round(self.y * self.exposure, 6), self.threads)
        for flags in (self.event, self.treatment):
            hashes = hashes if flags is None else with_targets(hashes, flags.astype(np.float64), self.threads)
        return int(hashes.sum())

    @cached_property
    def fingerprint(self) -> str:
        """Equal for the same features and target, in any order of rows and from any library."""
        return fingerprint_of(self.rows_hash, self.schema)

    @cached_property
    def ordered_hash(self) -> int:
        """Of the features and the target, row after row."""
        return zlib.crc32(np.ascontiguousarray(self.y).data, zlib.crc32(self.row_hashes.data))

    @cached_property
    def checksum(self) -> int:
        """Unlike the fingerprint, it also depends on the rows' order, weights and other roles."""
        total = zlib.crc32(repr(sorted(self.roles)).encode(), self.ordered_hash)
        for array in (self.weight, self.groups, self.time, self.event, self.treatment):
            total = total if array is None else zlib.crc32(np.ascontiguousarray(array).data, total)
        return total

    def with_formulas(self, formulas: Sequence[Formula]) -> "Dataset":
        """With these derived columns, in place of any that it has."""
        if not formulas:
            return self.without_formulas()
        schema = self.schema.inputs.with_formulas(formulas)
        return replace(self, schema=schema, matrix=with_derived(self.matrix, schema))

    def without_formulas(self) -> "Dataset":
        """The user's own columns. Formulas were chosen on a model's rows, so no other fit may have them."""
        if not self.schema.derived:
            return self
        schema = self.schema.inputs
        return replace(self, schema=schema, matrix=Matrix(self.matrix.columns[: len(schema.columns)]))

    def keeping(self, chosen: NDArray[np.bool_]) -> "Dataset":
        """Some rows, still knowing which of the caller's they are."""
        kept = np.ones(self.n_rows, bool) if self.kept is None else self.kept.copy()
        kept[kept] = chosen
        return replace(self.take(chosen), kept=kept)

    def without_features(self) -> "Dataset":
        """For scoring, where taking rows need not copy the table."""
        return replace(self, matrix=Matrix([self.y]))

    def leaving_out(self, names: Collection[str]) -> "Dataset":
        """The same table, on which no model asks about these columns."""
        if not names:
            return self
        columns, matrix = list(self.schema.columns), self.matrix
        for position in map(self.schema.names.index, names):
            columns[position] = left_out(columns[position])
            matrix = matrix.with_column(position, blank_cells(self.n_rows))
        return replace(self, schema=replace(self.schema, columns=tuple(columns)), matrix=matrix)

    def select(self, positions: Sequence[int] | NDArray) -> "Dataset":
        """Some of the features. A derived one becomes an input, since its operands may be gone."""
        columns = (self.schema.columns[at] for at in positions)
        schema = replace(
            self.schema, columns=tuple(replace(one, formula=None) if one.formula else one for one in columns)
        )
        return replace(self, schema=schema, matrix=Matrix([self.matrix.columns[at] for at in positions]))

    def take(self, rows: NDArray) -> "Dataset":
        """Some rows, given by number or by mask."""
        names = ("y", "weight", "repeats", "concentration", *ROLES[1:])
        arrays = {name: getattr(self, name) for name in names}
        taken: dict[str, Any] = {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, matrix=self.matrix.take(rows), kept=None, **taken)


def with_targets(hashes: NDArray[np.uint64], y: NDArray, threads: ThreadBudget) -> NDArray[np.uint64]:
    """From hashes of the rows' features, those of the whole rows."""
    halves = hashes.view(np.uint32).reshape(-1, 2).T
    return hash_rows(Matrix([*halves, y]), threads)


def fingerprint_of(rows_hash: int, schema: Schema) -> str:
    """Rows hold their levels by number, so the levels' names follow the hash of the rows."""
    levels = "\n".join("\t".join(column.levels) for column in schema.inputs.columns)
    return f"{rows_hash % 2**64:016x}-{zlib.crc32(levels.casefold().encode(errors='replace')):08x}"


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
            with outcomes.numbered_among(self.kept):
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
            self._take(role, names.index(name))
            return frame.values(names.index(name))
        label = getattr(cells, "name", None)
        is_name = (isinstance(label, str) and label) or (label is not None and str(label) in names)
        self.names[role] = label = str(label) if is_name else None
        if role != "y" and isinstance(cells, Real):
            cells = np.full(frame.n_rows, cells)
        values = read_series(cells, label or role)
        if len(values.cells) != frame.n_rows:
            raise BocageError(
                f"The table has {frame.n_rows:,} rows, but {role} has {len(values.cells):,}: inconsistent "
                "numbers of samples."
            )
        refuse_reordered(frame, cells, role)
        if label in names:
            if _same(values, frame.values(names.index(label))):
                self._take(role, names.index(label))
            elif role != "y":
                self.names[role] = None
        return values

    def _take(self, role: str, position: int) -> None:
        if role != "strata":  # An effect may well vary between them.
            self.taken.add(position)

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
        with outcomes.numbered_among(self.kept):
            groups = outcomes.read_groups(values["groups"]) if "groups" in values else None
            time = outcomes.read_time(values["time"], self.name("time")) if "time" in values else None
            roles = {role: name for role, name in self.names.items() if role != "y"}
            data = Dataset(
                schema, matrix, target, y, weight, self.exposure, groups, time, roles, self.kept, threads
            )
            if "event" in values:
                outcomes.check_durations(y, target.name)
                data = replace(data, event=outcomes.read_event(values["event"], self.name("event")))
            if "treatment" in values:
                treatment = outcomes.read_treatment(values["treatment"], self.name("treatment"), target.arms)
                data = replace(data, treatment=treatment)
            if "strata" in values:
                data = replace(data, strata=outcomes.read_strata(values["strata"], self.name("strata")))
        return data


def _same(one: Values, other: Values) -> bool:
    """Whether two columns hold the same values, be it as numbers, categories or text."""
    if not (one.kind.has_levels or other.kind.has_levels):
        return np.array_equal(one.cells, other.cells, equal_nan=True)
    one, other = as_levels(one), as_levels(other)
    texts = [np.array([*map(level_text, side.labels), None], object)[side.cells] for side in (one, other)]
    return np.array_equal(*texts)


def _copies_of_target(inputs: Inputs, positions: Sequence[int], data: Dataset, y: NDArray) -> list[str]:
    """The features that are the target itself, which came beside the table without its column's name."""
    frame = inputs.frame
    if frame.names is None or len(y) < _FEWEST_COPIED_ROWS or len(positions) < 2 or y.min() == y.max():
        return []
    # A copy changes value just where the target does, which rules out the other columns unread.
    steps = np.flatnonzero(y[1:] != y[:-1])[:_PROBED_STEPS]
    flats = np.flatnonzero(y[1:] == y[:-1])[:_PROBED_STEPS]
    rows = np.concatenate([steps, flats])
    probed = np.concatenate([rows, rows + 1])
    before, after = np.split(np.array([column[probed] for column in data.matrix.columns]), 2, axis=1)
    follows = ((before != after) == (y[rows] != y[rows + 1])).all(axis=1)
    if not (target := inputs.values["y"]).kind.has_levels:
        # Continuous columns all change at every row, but a copy also has the same numbers.
        has_levels = [column.kind.has_levels for column in data.schema.columns]
        follows &= (before == target.cells[rows]).all(axis=1) | has_levels
    alike = compress(positions, follows)
    return [frame.name(at) for at in alike if _same(inputs.values["y"], inputs.column(at))]


def learn_dataset(
    table: Any,
    y: Any,
    *,
    classify: bool,
    categorical: Any = None,
    control: Any = None,
    threads: ThreadBudget,
    **roles: Any,
) -> Dataset:
    """Encode a training table. The target and each of `ROLES` is a column's name, or a series of its own.

    Text that only names the rows is left out, unless it is marked as `categorical`. `control` is the level
    of the treatment that stands for none.
    """
    reuse_freed_memory()
    inputs = Inputs(table, y, roles)
    frame, positions = inputs.frame, inputs.feature_positions()
    marked = marked_positions(categorical, frame)
    if frame.block is not None and not marked:
        columns, matrix = _learn_block(inputs, positions)
    else:
        columns, matrix = _learn_columns(inputs, positions, marked, threads)
    cells, name = inputs.values["y"], inputs.name("y")
    if "treatment" not in inputs.values:
        target, outcome = outcomes.learn_target(cells, name, classify, inputs.weight)
    else:
        target, outcome = outcomes.learn_response(cells, name, inputs.weight)
        arms = outcomes.learn_arms(inputs.values["treatment"], inputs.name("treatment"), control)
        target = replace(target, arms=arms)
    schema = Schema(tuple(columns), frame.names is not None, frame.is_numbered)
    data = inputs.dataset(schema, matrix, target, outcome, threads)
    copies = [] if isinstance(y, str) else _copies_of_target(inputs, positions, data, outcome)
    if copies:
        warn(f"Left out {listed(copies)}, which holds the target itself in every row.")
    return data.leaving_out([*copies, *find_identifiers(columns, set(map(frame.name, marked)))])


def _learn_block(inputs: Inputs, positions: Sequence[int]) -> tuple[list[Column], Matrix]:
    frame = inputs.frame
    assert frame.block is not None
    if frame.block.dtype.kind in "iu":
        for position in positions:
            refuse_collisions(frame.block[:, position], frame.name(position))
    kind = Kind.BOOLEAN if frame.block.dtype == bool else Kind.NUMBER
    matrix = frame.matrix(positions, inputs.kept)
    block = np.asarray(matrix.columns)
    gaps = np.isnan(block).sum(axis=1).tolist() if count_missing(block) else [0] * len(positions)
    coverage = {count: Coverage(matrix.n_rows, count) for count in set(gaps)}
    pairs = zip(positions, gaps, strict=True)
    return [Column(frame.name(at), kind, coverage=coverage[count]) for at, count in pairs], matrix


def _learn_columns(
    inputs: Inputs, positions: Sequence[int], marked: set[int], threads: ThreadBudget
) -> tuple[list[Column], Matrix]:
    def learn(position: int) -> tuple[Column, NDArray]:
        column, cells = learn_column(inputs.frame.name(position), inputs.column(position), position in marked)
        return replace(column, coverage=coverage_of(column, cells)), cells

    learned = threads.at_most(inputs.frame.n_rows // ROWS_PER_THREAD).map(learn, positions)
    return [column for column, _ in learned], Matrix([cells for _, cells in learned])


def match_dataset(
    table: Any, y: Any, schema: Schema, target: Target, *, threads: ThreadBudget, **roles: Any
) -> Dataset:
    """Encode rows as a model's were. The result's schema and target also know the levels that are new."""
    return match_inputs(Inputs(table, y, roles), schema, target, threads)


def match_inputs(inputs: Inputs, schema: Schema, target: Target, threads: ThreadBudget) -> Dataset:
    frame = inputs.frame
    if frame.block is not None and schema.all_numbers:
        matrix = frame.matrix(locate_columns(frame, schema), inputs.kept)
    else:
        needed = [index for index, column in enumerate(schema.inputs.columns) if not column.left_out]
        positions = dict(zip(needed, locate_columns(frame, schema, needed), strict=True))

        def encode(index: int) -> tuple[Column, NDArray]:
            if index not in positions:
                return schema.columns[index], blank_cells(len(inputs.values["y"].cells))
            values = inputs.column(positions[index])
            column = widen_column(schema.columns[index], values)
            return column, encode_column(column, values)

        encoded = threads.at_most(frame.n_rows // ROWS_PER_THREAD).map(
            encode, range(len(schema.inputs.columns))
        )
        schema = replace(schema, columns=(*(column for column, _ in encoded), *schema.derived))
        matrix = Matrix([cells for _, cells in encoded])
    matrix = with_derived(matrix, schema)
    return inputs.dataset(schema, matrix, *outcomes.encode_target(target, inputs.values["y"]), threads)


def marked_positions(categorical: Any, frame: Frame) -> set[int]:
    """Read `categorical_features`: names, positions or a mask."""
    categorical = plain_setting("categorical_features", categorical)
    if categorical is None or categorical == "from_dtype":
        return set()
    marks = categorical if isinstance(categorical, list) else [categorical]
    names, types = [frame.name(position) for position in range(frame.n_columns)], set(map(type, marks))
    if types == {bool} and len(marks) == len(names):
        return set(np.flatnonzero(marks).tolist())
    if types == {int} and all(0 <= mark < len(names) for mark in marks):
        return set(marks)
    if all(isinstance(mark, str) or str(mark) in names for mark in marks):
        return {names.index(find_column(str(mark), names)) for mark in marks}
    raise BocageError(
        f"categorical_features must be names, positions below {frame.n_columns} or a mask of that length, "
        f"not {categorical!r}."
    )
