"""A column of text as its distinct cells, which are parsed once and spread back over the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from bocage.data.files import bounds
from bocage.data.files.options import ReadOptions
from bocage.data.files.parsing import missing
from bocage.data.files.parsing.levels import stripped
from bocage.data.names import listed
from bocage.data.schema import Notation

SCREENED_CELLS = 1_000


@dataclass
class Typed:
    """A typed column, and what was assumed to get it."""

    values: pl.Series
    notation: Notation = field(default_factory=Notation)
    spellings: dict[str, str] = field(default_factory=dict)
    #: The spellings, other than a blank, that were read as missing.
    missing: list[str] = field(default_factory=list)
    #: Sentences in which `{}` stands for the columns that they are about.
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Context:
    """What is known about a column from outside it."""

    name: str
    options: ReadOptions
    #: The file's row, from 1, of each cell.
    rows: pl.Series
    #: The conventions of the rest of the file, for a column that does not show its own.
    habits: Mapping[str, str] = field(default_factory=dict)
    #: A workbook shows the column's numbers as percentages.
    shown_as_percent: bool = False


class DistinctCells:
    """A column's distinct cells."""

    def __init__(self, column: pl.Series, context: Context) -> None:
        self.column, self.context, self.options = column, context, context.options
        self.written = column.unique(maintain_order=True).drop_nulls()
        bounds.check_cells(self.written, context.name)
        self.stripped = stripped(self.written)
        self._absent = missing.among_values(self.stripped, self.options.missing, self.options.not_missing)
        #: The stripped cells that are not missing, if the column is not text.
        self.values = self.stripped.filter(~self._absent)
        self.screened = self.values.gather_every(1 + len(self.values) // SCREENED_CELLS)

    def may_be(self, pattern: str) -> bool:
        """A quick look that spares a column of words the full parsers."""
        return self.screened.str.contains(pattern).any()

    def rows_holding(self, chosen: pl.Series) -> pl.Series:
        """A mask over the rows, from one over `values`."""
        return self.column.is_in(self.written.filter(~self._absent).filter(chosen).implode()).fill_null(False)

    def share(self, chosen: pl.Series) -> float:
        """The share of the filled rows that hold the chosen `values`."""
        if not chosen.any() or chosen.all():
            return float(chosen.any())
        inside, outside = (int(self.rows_holding(mask).sum()) for mask in (chosen, ~chosen))
        return inside / (inside + outside)

    def located(self, chosen: pl.Series) -> str:
        """The first of the chosen `values`, each with its row, for a message."""
        rows = self.rows_holding(chosen)
        return located(self.column.filter(rows), self.context.rows.filter(rows))

    def typed(self, parsed: pl.Series) -> Typed:
        """Spread the parsed `values` back over the rows."""
        written = self.written.filter(~self._absent)
        absent = self.stripped.filter(self._absent & (self.stripped != ""))
        return Typed(spread(self.column, written, parsed), missing=absent.to_list())


def spread(column: pl.Series, distinct: pl.Series, values: pl.Series) -> pl.Series:
    """Give each row the value of its cell; null for a cell that is not among `distinct`."""
    if len(distinct) == len(column):
        return values
    if distinct.is_empty():
        return pl.Series(dtype=values.dtype).extend_constant(None, len(column))
    places = column.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=None)
    return values.gather(places)


def located(cells: pl.Series, rows: pl.Series) -> str:
    shown = ", ".join(f"{listed([cell])} in row {row}" for cell, row in zip(cells[:3], rows[:3], strict=True))
    return shown if len(cells) <= 3 else f"{shown} and {len(cells) - 3:,} more"
