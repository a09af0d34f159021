"""Choosing between two ways to read a column: the decimal mark, or the order of day and month."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from bocage.data.files.options import ReadOptions
from bocage.data.files.parsing import moments, numerals
from bocage.errors import BocageError, Option

TRUE_WORDS = ("true", "vrai", "wahr", "verdadero")
FALSE_WORDS = ("false", "faux", "falsch", "falso")


class AmbiguousError(BocageError):
    """A column can be read in two ways, and nothing in it says which."""


@dataclass(frozen=True)
class Readings:
    """The same cells under each convention, and what the cells themselves say about the choice."""

    values: Mapping[str, pl.Series]
    #: The convention that reads more cells than the other, if one does.
    favoured: str | None
    #: A cell that both conventions read, and differently.
    doubtful: str | None

    @classmethod
    def compare(cls, cells: pl.Series, values: Mapping[str, pl.Series]) -> "Readings":
        if len(values) == 1:
            return cls(values, next(iter(values)), None)
        (one, first), (other, second) = values.items()
        favoured = None
        if first.count() != second.count():
            favoured = one if first.count() > second.count() else other
        differing = cells.filter(first != second)
        return cls(values, favoured, differing[0] if len(differing) else None)

    @property
    def best(self) -> pl.Series:
        return self.values[self.favoured or next(iter(self.values))]


def number_readings(cells: pl.Series, options: ReadOptions) -> Readings:
    forms = numerals.plain_forms(cells)
    return Readings.compare(cells, {options.decimal: forms[options.decimal]} if options.decimal else forms)


def date_readings(
    cells: pl.Series, order: str | None, first_year: int = moments.POSIX_FIRST_YEAR
) -> Readings:
    return Readings.compare(cells, moments.instants(cells, (order,) if order else ("dmy", "mdy"), first_year))


def booleans(cells: pl.Series, true: tuple[str, ...] = (), false: tuple[str, ...] = ()) -> pl.Series:
    meaning = dict.fromkeys(TRUE_WORDS + true, True) | dict.fromkeys(FALSE_WORDS + false, False)
    return cells.str.to_lowercase().replace_strict(meaning, default=None, return_dtype=pl.Boolean)


def mark_in(doubtful: str) -> str:
    """The one mark of a number such as 1,234."""
    return "," if "," in doubtful else "."


def ambiguous_number(column: str, cell: str) -> AmbiguousError:
    mark = mark_in(cell)
    return AmbiguousError(
        f"In column {column!r}, the {mark!r} of {cell!r} could mark decimals or thousands. Give ",
        Option("decimal", mark),
        " for decimals, or ",
        Option("decimal", numerals.other_mark(mark)),
        " for thousands.",
    )


def ambiguous_date(column: str, cell: str) -> AmbiguousError:
    return AmbiguousError(
        f"In column {column!r}, {cell!r} could start with the day or the month. Give ",
        Option("date_order", "dmy", is_word=True),
        " or ",
        Option("date_order", "mdy", is_word=True),
        "; or ",
        Option("text", column),
        " if these are not dates.",
    )
