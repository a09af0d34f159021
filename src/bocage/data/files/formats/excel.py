"""A sheet of a workbook -> columns: typed where all their cells agree, and text otherwise."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any
from xml.etree.ElementTree import ParseError

import polars as pl
import python_calamine as calamine

from bocage.data.files import bounds
from bocage.data.files.formats import excel_cells
from bocage.data.files.formats.excel_details import column_index, is_opendocument, sheet_details
from bocage.data.files.options import FileLayout, ReadOptions
from bocage.data.files.parsing.header import Header, find_header, rows_to_search
from bocage.data.files.source import Format, Source
from bocage.data.names import fold, listed
from bocage.errors import BocageError, Option, Part

_DAMAGE = (
    calamine.CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    KeyError,
    ParseError,
)
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
#: The rectangle that the cells span is held by calamine, as Python's objects, and as columns.
_COPIES_OF_CELLS = 4


class ExcelFile:
    """A workbook, open at one sheet's header."""

    format = Format.EXCEL

    def __init__(
        self, source: Source, options: ReadOptions, asked: Sequence[str], trained: FileLayout
    ) -> None:
        self._label = source.label
        self._options = options
        self.notes: list[str] = []
        content = source.whole()
        with self._explained():
            _check_archive(content, self._label)
            self._knows_merges = not is_opendocument(content)
            self._book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
            self._sheet, self.header = self._choose_sheet(asked, trained)
            self._details = sheet_details(content, self._sheet.name)
        self._margin = _margin(self._sheet)
        self.header.require_names()
        self.header = replace(self.header, percentages=self._percentages(), faults=self._faults())
        self.notes += self.header.notes
        self.layout = self.header.layout

    def read(self, wanted: Sequence[str], as_text: Collection[str]) -> pl.DataFrame:
        """Every column."""
        with self._explained():
            rows = _rows(self._sheet)
        self._fill_merged(rows)
        names, width = self.header.names, len(rows[0])
        # Slices of one list are far quicker to make than a transposition by `zip`.
        cells = list(chain.from_iterable(rows[self.header.row :]))
        columns = zip(names, (cells[at::width] for at in range(width)), strict=True)
        return pl.DataFrame({name: self._typed(name, column) for name, column in columns})

    def batches(self) -> Iterator[pl.DataFrame]:
        yield self.read(self.header.names, ())

    def _typed(self, name: str, cells: Sequence[Any]) -> pl.Series:
        day_zero = self._details.day_zero
        kinds = excel_cells.kinds_of(cells)
        if str in kinds and "" in cells:  # As a formula leaves a cell blank.
            cells = [None if cell == "" else cell for cell in cells]
            kinds = excel_cells.kinds_of(cells)
        if dates := excel_cells.with_lost_dates(cells, kinds, day_zero):
            cells, kinds = dates, excel_cells.kinds_of(dates)
            self.notes.append(
                f"Read the numbers among the dates in {listed([name])} as dates that lost their format."
            )
        return excel_cells.as_column(cells, kinds, day_zero, self._options.decimal)

    def _fill_merged(self, rows: list[list[Any]]) -> None:
        """A merged cell holds for each row and column that has data besides it. So a remark fills none."""
        ranges = self._sheet.merged_cell_ranges if self._knows_merges else self._details.merged
        if not ranges:
            return
        width, data = len(self.header.names), rows[self.header.row :]
        in_use = {column for column in range(width) if any(row[column] is not None for row in data)}
        filled = set()
        for (top, left), (bottom, right) in ranges:
            first, end = left - self._margin, right - self._margin + 1
            if not (self.header.row <= top < len(rows) and 0 <= first < width):
                continue
            for row in rows[top : bottom + 1]:
                if any(cell is not None for cell in row[:first] + row[end:]):
                    covered = [
                        column for column in range(first, end) if column in in_use and row[column] is None
                    ]
                    for column in covered:
                        row[column] = rows[top][first]
                    filled.update(covered)
        if filled:
            names = [self.header.names[column] for column in sorted(filled)]
            self.notes.append(f"Gave each part of a merged cell its value, in {listed(names)}.")

    def _percentages(self) -> frozenset[str]:
        columns = self._details.percentages
        if columns is None and self._options.percent == "points":
            raise BocageError(
                f"Cannot tell which cells of {self._label} are percentages, as ",
                Option("percent", "points", is_word=True),
                " needs. Save it as .xlsx.",
            )
        named = enumerate(self.header.names, start=self._margin)
        return frozenset(name for column, name in named if column in (columns or ()))

    def _faults(self) -> dict[str, str]:
        return {
            name: f"Column {name!r} holds formulas whose results are not stored in {self._label}, as in row "
            f"{row + 1}. Open the workbook in a spreadsheet, calculate it and save it again."
            for column, name in enumerate(self.header.names, start=self._margin)
            if (row := self._details.uncalculated.get(column, -1)) >= self.header.row
        }

    def _choose_sheet(self, asked: Sequence[str], trained: FileLayout) -> tuple[Any, Header]:
        """The sheet named, or else the first visible one that holds the most asked columns."""
        sheets = self._book.sheet_names
        given = self._options.sheet
        candidates = self._visible_sheets() if given is None else [_find_sheet(given, sheets, self._label)]
        best: tuple[int, Any, Header] | None = None
        for name in candidates:
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=self._knows_merges)
            if sheet.end:
                _check_extent(self._label, sheet.end[0] + 1, sheet.end[1] + 1)
            rows = _rows(sheet, rows_to_search(self._options))
            head = [[excel_cells.as_text(cell) or "" for cell in row] for row in rows]
            if not any(cell.strip() for row in head for cell in row):
                continue
            header = find_header(head, asked, self._options, trained, self._label)
            # A cover sheet has a title and some notes, in one column.
            is_table = len(header.names) > 1 and len(head) > header.row
            score = 2 * header.n_held(asked) + is_table
            if best is None or score > best[0]:
                best = (score, sheet, header)
            if score > 2 * len(set(map(fold, asked))):
                break
        if best is None:
            where = self._label if given is None else f"Sheet {given!r} of {self._label}"
            has_hidden = given is None and candidates != sheets
            hint: list[Part] = [" Only ", Option("sheet"), " reads a hidden sheet."] if has_hidden else []
            raise BocageError(f"{where} is empty. It needs a row of column names, then the data.", *hint)
        _, sheet, header = best
        if given is None and len(sheets) > 1:
            self.notes.append(f"Read sheet {sheet.name!r}, of {listed(sheets)} (--sheet).")
            advice = f"That is sheet {sheet.name!r}; ", Option("sheet"), f" chooses among {listed(sheets)}."
            header = replace(header, advice=header.advice or advice)
        return sheet, header

    def _visible_sheets(self) -> list[str]:
        return [
            sheet.name
            for sheet in self._book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]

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


def _margin(sheet: Any) -> int:
    """How many empty columns come before the first cell."""
    return sheet.start[1] if sheet.start else 0


def _rows(sheet: Any, count: int | None = None) -> list[list[Any]]:
    """From the sheet's first row, without its margin. An error, such as #N/A, is an empty cell."""
    rows = sheet.to_python(skip_empty_area=False, nrows=count, empty_as_none=True)
    margin = _margin(sheet)
    return [row[margin:] for row in rows] if margin else rows


def _find_sheet(given: str, sheets: Sequence[str], label: str) -> str:
    for sheet in sheets:
        if fold(sheet) == fold(given):
            return sheet
    if given.isdecimal() and 1 <= int(given) <= len(sheets):
        return sheets[int(given) - 1]
    raise BocageError(
        f"{label} has no sheet {given!r}. Give ", Option("sheet"), f" one of {listed(sheets, 20)}."
    )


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
                    _check_extent(label, int(extent[2]), column_index(extent[1]) + 1)


def _check_extent(label: str, rows: int, columns: int) -> None:
    if not bounds.fits(rows, _COPIES_OF_CELLS * columns):
        raise bounds.too_large(label, f"{rows:,} rows of {columns:,} columns")
