"""What a model knows about its columns.

The engine sees every cell as one double, NaN when missing:

    kind       the double
    number     the value
    boolean    0 or 1
    category   the index in `levels`, which are sorted; -1 for any other level
    ordered    the index in `levels`, which keep the user's order; any other level counts as missing
    date       days since 1970-01-01
    datetime   seconds since 1970-01-01, in UTC if the column has a time zone
    time       seconds since midnight
    duration   seconds

The user's own columns are the inputs. Derived columns, each a formula of two inputs, may follow them.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from bocage.data.formulas import Formula
from bocage.errors import BocageError

UNSEEN = -1
_WHOLE_DECIMAL = re.compile(r"(-?[0-9]+)\.0+")
#: One whose whole part a float32 holds exactly.
_SMALL_NUMBER = re.compile(r"-?[0-9]{1,6}(\.[0-9]+)?(e-[0-9]+)?")

Label = str | int | float | bool


class Kind(StrEnum):
    """What a column holds."""

    NUMBER = "number"
    BOOLEAN = "boolean"
    CATEGORY = "category"
    ORDERED = "ordered"
    DATE = "date"
    DATETIME = "datetime"
    TIME = "time"
    DURATION = "duration"

    @property
    def has_levels(self) -> bool:
        return self in (Kind.CATEGORY, Kind.ORDERED)

    @property
    def in_seconds(self) -> bool:
        return self in (Kind.DATETIME, Kind.TIME, Kind.DURATION)


class Notation(TypedDict, total=False):
    """How a file wrote a column, so that a one-row file is read as the training file was."""

    decimal: str
    thousands: str
    percent: str
    date_order: str
    #: The earliest year that two digits stand for.
    first_year: str
    #: "missing", where stray text among numbers counts as missing.
    strays: str
    #: "yes", where the text is kept as it stands.
    verbatim: str
    #: JSON lists of the spellings that do, and do not, stand for a missing value.
    missing: str
    not_missing: str


@dataclass(frozen=True)
class Coverage:
    """How the training rows filled a column, which is what later tables are compared with."""

    n_rows: int
    n_missing: int
    #: The rows of each level that the column lists. The rest held a level that a saved model leaves out.
    level_rows: Mapping[str, int] | None = None

    @property
    def n_unlisted(self) -> int:
        return 0 if self.level_rows is None else self.n_rows - self.n_missing - sum(self.level_rows.values())

    @property
    def missing_share(self) -> float:
        return self.n_missing / self.n_rows

    @property
    def unlisted_share(self) -> float:
        return self.n_unlisted / self.n_rows

    def listing(self, levels: Collection[str]) -> "Coverage":
        """The same for a column that lists only these levels."""
        if self.level_rows is None:
            return self
        return replace(self, level_rows={name: n for name, n in self.level_rows.items() if name in levels})


@dataclass(frozen=True)
class Column:
    """One feature."""

    name: str
    kind: Kind = Kind.NUMBER
    levels: tuple[str, ...] = ()
    #: False once levels that no question names have been dropped, as they are in a saved model.
    all_levels: bool = True
    #: The levels are numbers written as text, such as integer codes marked as categories.
    numeric_levels: bool = False
    #: Other spellings seen in training, each with the level that it stands for.
    spellings: Mapping[str, str] = field(default_factory=dict)
    #: Every training value is a whole number. A category that says so takes no other code.
    whole: bool = False
    #: The least and greatest training values, where known.
    span: tuple[float, float] | None = None
    time_zone: str | None = None
    notation: Notation = field(default_factory=Notation)
    #: None where training is not known: in a converted model, or one saved in format 1.
    coverage: Coverage | None = field(default=None, compare=False)
    #: No model may ask about it, so its cells are all read as missing.
    left_out: bool = False
    #: How a derived column is worked out. None for an input.
    formula: Formula | None = None

    def with_extent(self, low: float, high: float, whole: bool) -> "Column":
        """As `dataclasses.replace`, which would be a tenth of the time to fit a small, wide table."""
        copy = object.__new__(Column)
        vars(copy).update(vars(self), span=(low, high), whole=whole)
        return copy

    @cached_property
    def level_index(self) -> dict[str, int]:
        """The index of each level, under every spelling."""
        index = {level: position for position, level in enumerate(self.levels)}
        return {spelling: index[level] for spelling, level in self.spellings.items()} | index

    @property
    def is_verbatim(self) -> bool:
        """Its levels match only as they were spelt in training."""
        return "verbatim" in self.notation

    def level_key(self, level: str) -> str:
        """The form that the usual ways to write one level share."""
        if self.is_verbatim:
            return level
        key = unicodedata.normalize("NFC", level).strip().lower()
        if whole := _WHOLE_DECIMAL.fullmatch(key):
            return whole[1]
        return f"{np.float32(key):.9g}" if self.numeric_levels and _SMALL_NUMBER.fullmatch(key) else key

    @cached_property
    def key_index(self) -> dict[str, int | None]:
        """The index of the level that has each `level_key`. None where two levels share it."""
        index: dict[str, int | None] = {}
        for spelling, position in self.level_index.items():
            key = self.level_key(spelling)
            index[key] = position if index.get(key, position) == position else None
        return index


@dataclass(frozen=True)
class Target:
    """The column to predict: classes, or a number when `classes` is None."""

    name: str
    classes: tuple[Label, ...] | None = None
    #: The class that results follow. Without one, they follow the second of two, and none among more.
    label: Label | None = None
    #: The classes of an ordered target, in its order. `classes` are always sorted, as scikit-learn's are.
    order: tuple[Label, ...] | None = None
    #: In an experiment, the levels of the treatment: the control's, then the treated arm's.
    arms: tuple[str, str] | None = None
    #: In an experiment whose outcome has two classes: the one that is read as 0, then the one read as 1.
    counted: tuple[Label, Label] | None = None

    @property
    def n_outputs(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def aligned(self, estimates: NDArray, other: "Target") -> NDArray:
        """The `estimates` of a model of the `other` target, in the order of this one's classes."""
        classes, given = self.classes or (), other.classes or ()
        if classes == given:
            return estimates
        if stray := [label for label in given if label not in classes]:
            raise BocageError(
                f"One model predicts the class {stray[0]!r}, which the first does not know. Put it first."
            )
        spread = np.zeros((len(estimates), len(classes)))
        spread[:, list(map(classes.index, given))] = estimates
        return spread


@dataclass(frozen=True)
class Schema:
    """The features, in training order."""

    columns: tuple[Column, ...]
    #: False for a model fitted on an array, whose columns are matched by position.
    named: bool = True
    #: Those positions were also pandas' labels, which a reordered frame carries along.
    numbered: bool = False

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def inputs(self) -> "Schema":
        """The columns that a table must supply."""
        return replace(self, columns=tuple(column for column in self.columns if column.formula is None))

    @property
    def derived(self) -> tuple[Column, ...]:
        return self.columns[len(self.inputs.columns) :]

    @property
    def formulas(self) -> list[Formula]:
        return [column.formula for column in self.columns if column.formula]

    def with_formulas(self, formulas: Iterable[Formula]) -> "Schema":
        added = (Column(formula.text(), formula=formula) for formula in formulas)
        return replace(self, columns=(*self.columns, *added))

    def sources(self, position: int) -> tuple[int, ...]:
        """The inputs behind a column: a formula's two operands, or else the column itself."""
        formula = self.columns[position].formula
        return (position,) if formula is None else tuple(map(self.names.index, formula.operands))

    def inputs_behind(self, positions: Iterable[int]) -> list[int]:
        return sorted({at for position in positions for at in self.sources(position)})

    def by_input(self, amounts: NDArray, axis: int = 0) -> NDArray[np.float64]:
        """From an amount per column to one per input. A formula's goes in halves to its two operands."""
        if not self.derived:
            return amounts
        amounts, count = np.moveaxis(amounts, axis, 0), len(self.inputs.columns)
        credited = amounts[:count].copy()
        for position in range(count, len(amounts)):
            credited[list(self.sources(position))] += amounts[position] / 2
        return np.moveaxis(credited, 0, axis)

    @cached_property
    def all_numbers(self) -> bool:
        return all(
            column.kind in (Kind.NUMBER, Kind.BOOLEAN) and not column.left_out for column in self.columns
        )
