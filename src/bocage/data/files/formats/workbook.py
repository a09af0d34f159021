"""Writing an Excel workbook in which text is only ever text."""

import io
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import polars as pl
import xlsxwriter

from bocage.data.files.parsing.levels import nameless
from bocage.errors import BocageError

_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767
_EXACT_INTEGERS = 10**15
_FIRST_YEAR = 1900
_NUMBER_FORMATS = {
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
    pl.Duration: "[h]:mm:ss",
}
_MEASURED_ROWS, _WIDEST_COLUMN = 100, 60
_OTHER_FORMATS = "Write .csv or .parquet instead."


def write_workbook(frames: Iterator[pl.DataFrame], stream: IO[bytes]) -> None:
    """Write the frames as one sheet, under a header that stays in view."""
    zipped = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="bocage-") as folder:
        settings = {"constant_memory": True, "tmpdir": folder, "nan_inf_to_errors": True, "use_zip64": True}
        with xlsxwriter.Workbook(zipped, settings) as book:
            sheet = book.add_worksheet()
            # By default "=1+1" and "{=1+1}" would become formulas, and "http://..." a link.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            next_row = 1
            for index, frame in enumerate(frames):
                if index == 0:
                    _write_header(book, sheet, frame)
                if next_row + frame.height > _SHEET_ROWS:
                    raise BocageError(f"An Excel sheet holds {_SHEET_ROWS - 1:,} rows. {_OTHER_FORMATS}")
                for row in pl.DataFrame({column.name: _storable(column) for column in frame}).iter_rows():
                    sheet.write_row(next_row, 0, row)
                    next_row += 1
    stream.write(zipped.getbuffer())


def _write_header(book: Any, sheet: Any, frame: pl.DataFrame) -> None:
    """Columns are as wide as their first texts need, within reason."""
    schema = frame.schema
    if len(schema) > _SHEET_COLUMNS:
        raise BocageError(f"An Excel sheet holds {_SHEET_COLUMNS:,} columns. {_OTHER_FORMATS}")
    styles = {dtype: book.add_format({"num_format": code}) for dtype, code in _NUMBER_FORMATS.items()}
    for index, (name, dtype) in enumerate(schema.items()):
        texts = frame[name].head(_MEASURED_ROWS).drop_nulls() if dtype == pl.String else ()
        longest = max(map(len, [name, *texts]))
        width = min(max(longest + 2, 19 if dtype == pl.Datetime else 11), _WIDEST_COLUMN)
        sheet.set_column(index, index, width, styles.get(dtype.base_type()))
    sheet.write_row(0, 0, schema.names(), book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)


def _storable(column: pl.Series) -> pl.Series:
    """The column in a form that Excel keeps whole: as text, where its own types would alter it."""
    name, dtype = column.name, column.dtype
    column = nameless(column)
    if dtype.is_float():
        return column.fill_nan(None)
    if dtype.is_integer() and (column.cast(pl.Float64).abs() >= _EXACT_INTEGERS).any():
        return column.cast(pl.String)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return column.dt.to_string("iso")
    if dtype in (pl.Date, pl.Datetime) and (column.dt.year() < _FIRST_YEAR).any():
        return column.dt.to_string("iso")
    if dtype == pl.String and (column.str.len_chars() > _CELL_CHARACTERS).any():
        raise BocageError(
            f"Column {name!r} has a cell longer than the {_CELL_CHARACTERS:,} characters "
            f"that Excel holds. {_OTHER_FORMATS}"
        )
    return column
