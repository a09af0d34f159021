"""From Values to the doubles that the engine reads: as training finds them, or as a Schema dictates."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.frames import Frame
from bocage.data.names import find_column
from bocage.data.schema import UNSEEN, Column, Kind, Schema
from bocage.data.values import NO_LEVEL, SECONDS_PER_DAY, Values
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError

_QUANTITIES = (Kind.NUMBER, Kind.BOOLEAN)
_MOMENTS = (Kind.DATE, Kind.DATETIME)
_TRUTHS = {"false": 0.0, "true": 1.0}
_TRUE_WORDS, _FALSE_WORDS = ("true", "t", "yes", "y", "on", "1"), ("false", "f", "no", "n", "off", "0")
#: Below this many rows, threads cost more than they save.
ROWS_PER_THREAD = 10_000


def level_text(label: Any) -> str:
    """A label as a level. The float 3.0 and the integer 3 are the same level, "3"."""
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def truth_meant(level: str) -> bool | None:
    """The boolean that a database or a reader makes of a level such as "yes" or "f"."""
    word = level.strip().lower()
    return word in _TRUE_WORDS if word in _TRUE_WORDS + _FALSE_WORDS else None


def number_meant(level: str) -> float | None:
    """The number that it makes of a level such as "007" or "True"."""
    return _TRUTHS.get(level.lower(), _number_in(level))


def are_numbers(labels: Sequence[Any]) -> bool:
    """Whether there are labels, and all are codes such as 3 or 2.5."""
    return bool(labels) and all(type(label) in (int, float) for label in labels)


def as_levels(values: Values) -> Values:
    """Read numbers as labels."""
    if values.kind.has_levels:
        return values
    distinct, codes = np.unique(values.cells, return_inverse=True)
    labels = distinct[distinct == distinct].tolist()
    return Values(Kind.CATEGORY, np.where(codes < len(labels), codes, NO_LEVEL), labels)


def _as_labels(values: Values) -> Values:
    """As `as_levels`, but booleans stay booleans, even where gaps have made floats of them."""
    levels = as_levels(values)
    return levels._replace(labels=list(map(bool, levels.labels))) if values.kind == Kind.BOOLEAN else levels


def count_labels(values: Values) -> dict[Any, int]:
    """The rows of each label that has any."""
    counts = np.bincount(values.cells.astype(np.intp) + 1, minlength=len(values.labels) + 1)[1:]
    return {label: count for label, count in zip(values.labels, counts.tolist(), strict=True) if count}


def used_labels(values: Values) -> list[Any]:
    return list(count_labels(values))


def learn_column(name: str, values: Values, categorical: bool) -> tuple[Column, NDArray]:
    """Describe a training column, and encode it."""
    if categorical and values.kind == Kind.NUMBER:
        values = as_levels(values)
    elif categorical and values.kind == Kind.ORDERED:
        values = values._replace(kind=Kind.CATEGORY)
    column = Column(name, values.kind, time_zone=values.time_zone)
    if values.kind.has_levels:
        labels = values.labels if values.kind == Kind.ORDERED else used_labels(values)
        numeric = are_numbers(labels)
        if values.kind == Kind.CATEGORY:
            labels = sorted(labels, key=None if numeric else level_text)
        column = replace(column, levels=tuple(dict.fromkeys(map(level_text, labels))), numeric_levels=numeric)
    elif values.kind == Kind.DATETIME and not values.time_zone:
        # pandas has no type for dates: they are its times at midnight.
        with np.errstate(invalid="ignore"):
            column = column if (values.cells % SECONDS_PER_DAY > 0).any() else Column(name, Kind.DATE)
    return column, encode_column(column, values)


def widen_column(column: Column, values: Values) -> Column:
    """The same column, knowing every level that `values` hold as well."""
    if column.left_out:
        return column
    if column.kind.has_levels and not column.levels and not column.all_levels:
        found = learn_column(column.name, values, column.kind == Kind.CATEGORY)[0]
        return replace(column, levels=found.levels) if found.kind == column.kind else column
    if column.kind != Kind.CATEGORY:
        return column
    levels = {*column.levels, *(_canonical(column, label) for label in unlisted_labels(column, values))}
    numeric = column.numeric_levels and all(_number_in(level) is not None for level in levels)
    return replace(column, levels=tuple(sorted(levels, key=float if numeric else None)))


def unlisted_labels(column: Column, values: Values) -> dict[Any, int]:
    """The rows of each label that is none of the column's levels."""
    counts = count_labels(_as_labels(values))
    found = _find_levels(column, list(counts))
    return {label: count for (label, count), at in zip(counts.items(), found, strict=True) if at is None}


def blank_cells(n_rows: int) -> NDArray:
    return np.broadcast_to(np.nan, n_rows)


def encode_column(column: Column, values: Values) -> NDArray:
    if column.left_out:
        return blank_cells(len(values.cells))
    kinds = (column.kind, values.kind)
    if column.kind.has_levels and (values.kind.has_levels or values.kind in _QUANTITIES):
        return _encode_levels(column, _as_labels(values))
    if column.kind in _MOMENTS and values.kind in _MOMENTS:
        if bool(column.time_zone) == bool(values.time_zone):
            return np.floor(values.cells / SECONDS_PER_DAY) if column.kind == Kind.DATE else values.cells
    elif column.kind == values.kind or all(kind in _QUANTITIES for kind in kinds):
        return values.cells
    elif column.kind in _QUANTITIES and values.labels and not any(isinstance(x, str) for x in values.labels):
        return np.array([*values.labels, np.nan], np.float64)[values.cells]
    if values.missing().all():
        return np.full(len(values.cells), np.nan)
    example = f", such as {used_labels(values)[0]!r}" if values.kind.has_levels else ""
    raise BocageError(
        f"Column {column.name!r} held {_kind_in_words(column.kind, column.time_zone)} in training, but now "
        f"holds {_kind_in_words(values.kind, values.time_zone)}{example}. Convert it."
    )


def _kind_in_words(kind: Kind, time_zone: str | None) -> str:
    if kind == Kind.DATETIME:
        return "times with a time zone" if time_zone else "dates or times without a time zone"
    return "text" if kind.has_levels else f"{kind}s"


def _number_in(level: str) -> float | None:
    try:
        return float(level)
    except ValueError:
        return None


def _canonical(column: Column, label: Any) -> str:
    if column.numeric_levels and isinstance(label, str) and not label.lstrip("-").isdigit():
        number = _number_in(label)
        return label if number is None else level_text(number)
    return level_text(int(label) if column.numeric_levels and isinstance(label, bool) else label)


def _find_level(column: Column, label: Any) -> int | None:
    """By its exact spelling, or else by its likeness to one level alone."""
    index, text = column.level_index, _canonical(column, label)
    return index[text] if text in index else column.key_index.get(column.level_key(text))


def _find_levels(column: Column, labels: Sequence[Any]) -> list[int | None]:
    index = column.level_index
    if column.numeric_levels or not labels or any(type(label) not in (int, float, bool) for label in labels):
        return [index[label] if label in index else _find_level(column, label) for label in labels]
    # A reader that saw only "007" has made a number of it, and of "True" a boolean.
    meanings: dict[float | None, list[str]] = {}
    meant = truth_meant if all(type(label) is bool for label in labels) else number_meant
    for level in column.levels:
        meanings.setdefault(meant(level), []).append(level)
    if column.all_levels and meanings.keys() == {None}:
        raise BocageError(
            f"Column {column.name!r} held text in training, such as {column.levels[0]!r}, but now holds "
            f"numbers, such as {labels[0]!r}. Give it the same text."
        )
    for label in labels:
        if len(levels := meanings.get(label, [])) > 1:
            raise BocageError(
                f"The number {label} in column {column.name!r} could be the level {levels[0]!r} or "
                f"{levels[1]!r}. Read the column as text."
            )
    return [index[meanings[label][0]] if label in meanings else None for label in labels]


def refuse_fractions(name: str, values: Values) -> None:
    """For the codes of a converted model, whose library would read 2.7 as 2."""
    for label in used_labels(values):
        if (number := _number_in(str(label))) is not None and number % 1 > 0:
            raise BocageError(
                f"Column {name!r} holds {label}, but the model's category codes are whole numbers. Drop "
                "the fractions, as the library that fitted it does."
            )


def _encode_levels(column: Column, values: Values) -> NDArray:
    if column.whole and column.kind == Kind.CATEGORY:
        refuse_fractions(column.name, values)
    unseen = UNSEEN if column.kind == Kind.CATEGORY else np.nan
    found = [unseen if at is None else at for at in _find_levels(column, values.labels)]
    dtype = np.float32 if len(column.levels) < 2**24 else np.float64
    return np.array([*found, np.nan], dtype).take(values.cells)


def locate_columns(
    frame: Frame, schema: Schema, needed: Iterable[int] | None = None, owner: str = "the model"
) -> list[int]:
    """Where the schema's inputs are in the frame: the `needed` ones, or else all."""
    schema = schema.inputs
    needed = range(len(schema.columns)) if needed is None else needed
    names = frame.names
    if frame.is_numbered and schema.named and all(map(str.isdigit, schema.names)):
        # pandas' own labels name the columns too, if training had some of them.
        labels = list(map(str, range(frame.n_columns)))
        names = labels if set(schema.names) <= set(labels) else None
    if schema.named and names is not None:
        position = {name: at for at, name in enumerate(names)}
        wanted = map(schema.names.__getitem__, needed)
        return [position[name if name in position else find_column(name, names)] for name in wanted]
    if frame.n_columns != len(schema.columns):
        raise BocageError(
            f"X has {frame.n_columns} features, but {owner} is expecting {len(schema.columns)} features "
            "as input."
        )
    if schema.numbered and names is not None and set(names) == set(map(str, range(len(names)))):
        position = {name: at for at, name in enumerate(names)}
        return [position[str(label)] for label in needed]
    return list(needed)


def with_derived(matrix: Matrix, schema: Schema, needed: Sequence[int] | None = None) -> Matrix:
    """The schema's inputs, which `matrix` starts with, then its derived columns: zeros where not `needed`."""
    if not schema.derived:
        return matrix
    columns = list(matrix.columns[: len(schema.inputs.columns)])
    for position, column in enumerate(schema.derived, len(columns)):
        if column.formula and (needed is None or position in needed):
            columns.append(column.formula(*(columns[at] for at in schema.sources(position))))
        else:
            columns.append(np.broadcast_to(0.0, matrix.n_rows))
    return Matrix(columns)


def encode_frame(
    frame: Frame,
    schema: Schema,
    threads: ThreadBudget,
    needed: Sequence[int] | None = None,
    owner: str = "the model",
) -> Matrix:
    """Encode the schema's columns. Those that are not `needed` may be absent, and may be left as zeros."""
    if schema.derived:
        behind = None if needed is None else schema.inputs_behind(needed)
        return with_derived(encode_frame(frame, schema.inputs, threads, behind, owner), schema, needed)
    if frame.block is not None and schema.all_numbers and _holds_all(frame, schema):
        return frame.matrix(locate_columns(frame, schema, owner=owner))
    needed = range(len(schema.columns)) if needed is None else needed
    positions = dict(zip(needed, locate_columns(frame, schema, needed, owner), strict=True))
    columns = [np.broadcast_to(0.0, frame.n_rows)] * len(schema.columns)

    def encode(index: int) -> None:
        columns[index] = encode_column(schema.columns[index], frame.values(positions[index]))

    threads.at_most(frame.n_rows // ROWS_PER_THREAD).map(encode, list(positions))
    return Matrix(columns)


def _holds_all(frame: Frame, schema: Schema) -> bool:
    return not schema.named or frame.names is None or set(frame.names).issuperset(schema.names)
