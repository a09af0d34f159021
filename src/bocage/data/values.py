"""One column as NumPy sees it, whichever library it came from."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Kind
from bocage.errors import BocageError, CellTypeError

NO_LEVEL = -1
SECONDS_PER_DAY = 86_400
EXACT_INTEGERS = 2**53


class Values(NamedTuple):
    """`cells` are the doubles of `schema`, in any dtype; or, with levels, indices into `labels`."""

    kind: Kind
    cells: NDArray
    #: In no particular order, unless the kind is ordered. Some may be unused, and some may not be text.
    labels: Sequence[Any] = ()
    time_zone: str | None = None

    def missing(self) -> NDArray[np.bool_]:
        return self.cells == NO_LEVEL if self.kind.has_levels else self.cells != self.cells

    def take(self, rows: NDArray) -> "Values":
        return self._replace(cells=self.cells[rows])


def from_array(array: NDArray, name: str) -> Values:
    if isinstance(array, np.ma.MaskedArray):
        array = np.array(array.tolist(), object)
    match array.dtype.kind:
        case "f":
            return Values(Kind.NUMBER, array.astype(np.float32) if array.itemsize < 4 else array)
        case "i" | "u":
            refuse_collisions(array, name)
            return Values(Kind.NUMBER, array)
        case "b":
            return Values(Kind.BOOLEAN, array)
        case "M":
            return Values(Kind.DATETIME, _seconds(array.astype("M8[us]") - np.datetime64(0, "us")))
        case "m":
            return Values(Kind.DURATION, _seconds(array.astype("m8[us]")))
        case "c":
            raise BocageError(f"Complex data not supported: column {name!r} holds complex numbers.")
    cells = array.tolist()
    try:
        index = {label: position for position, label in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        raise unreadable_cells(name, error) from None
    return from_labels(np.fromiter(map(index.__getitem__, cells), np.int64, len(cells)), list(index), name)


def _seconds(microseconds: NDArray) -> NDArray[np.float64]:
    return microseconds / np.timedelta64(1, "s")


def unreadable_cells(name: str, found: object) -> CellTypeError:
    return CellTypeError(
        f"Column {name!r} cannot be read ({found}): each cell of the argument must be a string, a number, "
        "a boolean or a time. Convert the column, or leave it out."
    )


def refuse_collisions(integers: NDArray, name: str) -> None:
    if integers.itemsize < 8 or not integers.size:
        return
    if max(int(integers.max()), -int(integers.min())) > EXACT_INTEGERS:
        distinct = np.unique(integers)
        if len(same := np.flatnonzero(np.diff(distinct.astype(np.float64)) == 0)):
            raise BocageError(
                f"Column {name!r} holds {distinct[same[0]]} and {distinct[same[0] + 1]}, which are the same "
                "number as doubles. Subtract a constant from it, turn it into text, or leave it out."
            )


def from_labels(codes: NDArray, labels: list[Any], name: str) -> Values:
    """Read a column of Python objects from its distinct ones. `codes` index them, or are `NO_LEVEL`."""
    if set(map(type, labels)) == {str}:
        return Values(Kind.CATEGORY, codes, labels)
    labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
    present = np.array([not _is_missing(label) for label in labels] + [False])
    codes = np.where(present, np.cumsum(present) - 1, NO_LEVEL)[codes]
    labels = [label for label, kept in zip(labels, present, strict=False) if kept]
    examples = {_kind_of(label, name): label for label in labels}
    if examples.keys() == {Kind.BOOLEAN, Kind.NUMBER}:
        del examples[Kind.BOOLEAN]
    if len(examples) > 1:
        one, other, *_ = examples.values()
        raise BocageError(
            f"Column {name!r} mixes values such as {one!r} and {other!r}. Make them all numbers, with NaN "
            "for the missing ones, or all text."
        )
    kind = next(iter(examples), Kind.NUMBER)
    if kind == Kind.CATEGORY:
        return Values(kind, codes, labels)
    if labels and all(type(label) is int for label in labels):
        integers = np.array(labels)
        refuse_collisions(np.array(labels, object), name)
        if integers.dtype.kind == "i" and (codes != NO_LEVEL).all():
            return Values(kind, integers[codes])
    zone = getattr(labels[0], "tzinfo", None) if kind == Kind.DATETIME else None
    cells = np.array([*map(_as_number, labels), np.nan])[codes]
    return Values(kind, cells, time_zone=zone and getattr(zone, "key", "UTC"))


def _is_missing(label: Any) -> bool:
    return label is None or (label != label) is not False  # pandas' NA answers NA.


def _kind_of(label: Any, name: str) -> Kind:
    match label:
        case str():
            return Kind.CATEGORY
        case bool():
            return Kind.BOOLEAN
        case Real() | Decimal():
            return Kind.NUMBER
        case dt.date():
            return Kind.DATETIME
        case dt.time():
            return Kind.TIME
        case dt.timedelta():
            return Kind.DURATION
    raise unreadable_cells(name, f"it holds {type(label).__name__} objects")


def _as_number(label: Any) -> float:
    match label:
        case dt.datetime():
            return (label if label.tzinfo else label.replace(tzinfo=dt.UTC)).timestamp()
        case dt.date():
            return (label - dt.date(1970, 1, 1)).total_seconds()
        case dt.time():
            return (dt.datetime.combine(dt.date.min, label, None) - dt.datetime.min).total_seconds()
        case dt.timedelta():
            return label.total_seconds()
    return float(label)
