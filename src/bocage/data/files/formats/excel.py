"""A sheet of an Excel workbook -> columns: typed where all their cells agree, and text otherwise."""

import io
import logging
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl

from bocage.data.files import bounds
from bocage.data.files.formats import excel_cells
from bocage.data.files.formats.excel_styles import percent_columns
from bocage.data.files.options import ReadOptions
from bocage.data.files.parsing.header import HEAD_ROWS, Header, find_header
from bocage.data.files.source import Source
from bocage.data.names import fold, listed
from bocage.errors import BocageError

_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    KeyError,
    ParseError,
)
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')

# Otherwise every empty column prints a warning on standard error.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


class ExcelFile:
    """A workbook, open at one sheet's header."""

    def __init__(self, source: Source, options: ReadOptions, asked: Sequence[str]) -> None:
        self._label = source.label
        self._options = options
        self.notes: list[str] = []
        content = source.whole()
        with self._explained():
            _check_archive(content, self._label)
            self._book = fastexcel.read_excel(content)
            self._sheet, self.header = self._choose_sheet(asked)
            self.header = replace(self.header, percentages=self._percentages(content))
        self.notes += self.header.notes

    def read(self, wanted: Sequence[str], as_text: Collection[str]) -> pl.DataFrame:
        """Every column."""
        with self._explained():
            try:
                frame = self._cells_as(None)
            except fastexcel.UnsupportedColumnTypeCombinationError:  # Durations among other cells.
                frame = self._cells_as("string")
            cells_as = cache(self._cells_as)
            columns = [self._restored(column, index, cells_as) for index, column in enumerate(frame)]
        return pl.DataFrame(dict(zip(self.header.names, columns, strict=True)))

    def batches(self) -> Iterator[pl.DataFrame]:
        yield self.read(self.header.names, ())

    def _load(self, sheet: str, **settings: Any) -> Any:
        return self._book.load_sheet(sheet, header_row=None, **settings)

    def _cells_as(self, dtype: str | None) -> pl.DataFrame:
        """The rows below the header, with null for a cell that cannot be of that type."""
        sheet = self._load(self._sheet, skip_rows=self.header.row, schema_sample_rows=None, dtypes=dtype)
        return sheet.to_polars()

    def _restored(self, column: pl.Series, index: int, cells_as: Callable[[str], pl.DataFrame]) -> pl.Series:
        if column.dtype != pl.String:
            return excel_cells.narrowed(column)
        mixed = excel_cells.MixedColumn(column, lambda dtype: cells_as(dtype).to_series(index))
        if mixed.restore_dates():
            name = listed([self.header.names[index]])
            self.notes.append(f"Read the numbers among the dates in {name} as dates that lost their format.")
        mixed.restore_clock_times()
        mixed.restore_digits(self._options.decimal)
        return mixed.text

    def _percentages(self, content: bytes) -> frozenset[str]:
        if not content.startswith(b"PK") or not (letters := percent_columns(content, self._sheet)):
            return frozenset()
        numbers = set(map(_column_number, letters))
        columns = self._load(self._sheet, n_rows=1, dtypes="string").selected_columns
        return frozenset(
            name
            for name, column in zip(self.header.names, columns, strict=True)
            if column.absolute_index + 1 in numbers
        )

    def _choose_sheet(self, asked: Sequence[str]) -> tuple[str, Header]:
        """The sheet named, or else the first that holds the most asked columns."""
        sheets = self._book.sheet_names
        given = self._options.sheet
        wanted = set(map(fold, asked))
        found: list[tuple[int, str, Header]] = []
        for sheet in sheets if given is None else [_find_sheet(given, sheets, self._label)]:
            count = HEAD_ROWS + (self._options.header_row or 0)
            head = self._load(sheet, skip_rows=0, n_rows=count, dtypes="string").to_polars()
            if head.is_empty():
                continue
            header = find_header(head.fill_null("").rows(), asked, self._options.header_row, self._label)
            # A cover sheet has a title and some notes, in one column.
            is_table = len(header.names) > 1 and head.height > header.row
            found.append((2 * len(wanted.intersection(map(fold, header.names))) + is_table, sheet, header))
            if found[-1][0] > 2 * len(wanted):
                break
        if not found:
            where = self._label if given is None else f"Sheet {given!r} of {self._label}"
            raise BocageError(f"{where} is empty. It needs a row of column names, then the data.")
        _, sheet, header = max(found, key=lambda candidate: candidate[0])
        if given is None and len(sheets) > 1:
            self.notes.append(f"Read sheet {sheet!r}, of {listed(sheets)} (--sheet).")
        return sheet, header

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BocageError:
            raise
        except _DAMAGE as error:
            raise BocageError(
                f"{self._label} is not a readable Excel workbook: it may be damaged, locked by a password, "
                "or another kind of archive. Open it and save it again as .xlsx or .csv."
            ) from error


def _find_sheet(given: str, sheets: Sequence[str], label: str) -> str:
    for sheet in sheets:
        if fold(sheet) == fold(given):
            return sheet
    if given.isdecimal() and 1 <= int(given) <= len(sheets):
        return sheets[int(given) - 1]
    raise BocageError(f"{label} has no sheet {given!r}. Give --sheet one of {listed(sheets, 20)}.")


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((code - ord("A") + 1) * 26**power for power, code in enumerate(letters[::-1]))


def _check_archive(content: bytes, label: str) -> None:
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        bounds.check_expansion(label, len(content), size)
        bounds.check_held(label, size)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as member:
                    extent = _EXTENT.search(member.read(2**12))
                if extent:
                    columns = _column_number(extent[1])
                    rows = int(extent[2])
                    # The reader holds the whole rectangle that the cells span, and then its own copy.
                    if not bounds.fits(rows, 2 * columns):
                        raise bounds.too_large(label, f"{rows:,} rows of {columns:,} columns")
