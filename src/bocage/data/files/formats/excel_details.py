"""What a sheet holds besides its values, and calamine does not read: in .xlsx, .xls and .ods workbooks."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath
from xml.etree import ElementTree

#: A row and a column, from 0.
Place = tuple[int, int]

#: The day whose serial number is 0, in each of Excel's two calendars.
_DAY_ZERO_1900, _DAY_ZERO_1904 = datetime(1899, 12, 30), datetime(1904, 1, 1)
_BUILT_IN_PERCENT_FORMATS = {"9", "10"}
#: In a number format, a % that is quoted, escaped or padded is only a sign, and scales nothing.
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_FORMULA = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*\br="(?P<column>[A-Z]+)(?P<row>\d+)")(?P<attributes>[^>/]*)>\s*'
    rb"<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)\s*(?:<(?:\w+:)?v(?: [^>/]*)?>(?P<value>[^<]*))?"
)
#: It starts with a letter that is rare in a sheet, which makes the search ten times quicker.
_FORMULA_TAG = re.compile(rb"f(?<=[<:]f)[ >/]")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


@dataclass(frozen=True)
class SheetDetails:
    """Columns are counted from 0."""

    #: The columns that store 0.12 and show 12%. None if the formats cannot be read.
    percentages: set[int] | None = None
    #: Per column, the last row with a formula whose result was never stored.
    uncalculated: dict[int, int] = field(default_factory=dict)
    #: The first and last cell of each merged range, where calamine does not know them.
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    day_zero: datetime = _DAY_ZERO_1900


def sheet_details(workbook: bytes, sheet: str) -> SheetDetails:
    if not workbook.startswith(b"PK"):
        return _of_xls(workbook, sheet)
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _of_xlsx(archive, sheet)
        return _of_ods(archive, sheet) if is_opendocument(workbook) else SheetDetails()


def is_opendocument(workbook: bytes) -> bool:
    return workbook.startswith(b"PK") and "content.xml" in zipfile.ZipFile(io.BytesIO(workbook)).namelist()


def column_index(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    return sum((code - ord("A") + 1) * 26**power for power, code in enumerate(letters[::-1])) - 1


def _scales(number_format: str) -> bool:
    return "%" in _LITERALS.sub("", number_format)


def _of_xlsx(archive: zipfile.ZipFile, sheet: str) -> SheetDetails:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    cells = archive.read(_sheet_member(archive, book, sheet))

    def is_set(element: str, attribute: str) -> bool:
        return any(found.get(attribute) in ("1", "true") for found in book.iterfind("{*}" + element))

    return SheetDetails(
        percentages=_styled_columns(cells, _percent_styles(archive)),
        uncalculated=_uncalculated(cells, awaits_calculation=is_set("calcPr", "fullCalcOnLoad")),
        day_zero=_DAY_ZERO_1904 if is_set("workbookPr", "date1904") else _DAY_ZERO_1900,
    )


def _sheet_member(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> str:
    attributes = {entry.get("name"): entry.attrib for entry in book.iterfind("{*}sheets/*")}[sheet]
    # The namespace differs between strict and transitional workbooks.
    relation = {key.rpartition("}")[2]: value for key, value in attributes.items()}["id"]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {link.get("Id"): link.get("Target", "") for link in links}[relation]
    return str(PurePosixPath("/xl", target)).lstrip("/")


def _percent_styles(archive: zipfile.ZipFile) -> list[bytes]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = _BUILT_IN_PERCENT_FORMATS | {
        custom.get("numFmtId")
        for custom in styles.iterfind("{*}numFmts/*")
        if _scales(custom.get("formatCode", ""))
    }
    in_order = styles.iterfind("{*}cellXfs/*")
    return [b"%d" % index for index, style in enumerate(in_order) if style.get("numFmtId") in formats]


def _styled_columns(cells: bytes, styles: list[bytes]) -> set[int]:
    if not styles:
        return set()
    # A cell of one of those styles, which holds something, and not text.
    pattern = rb'<(?:\w+:)?c (?=[^>]*\bs="(?:%b)")(?![^>]*\bt="[^n])[^>]*\br="([A-Z]+)[^>/]*><(?!/)'
    return set(map(column_index, set(re.findall(pattern % b"|".join(styles), cells))))


def _uncalculated(cells: bytes, *, awaits_calculation: bool) -> dict[int, int]:
    """openpyxl stores no result. XlsxWriter stores 0 for all, and asks for a calculation on opening."""
    if not _FORMULA_TAG.search(cells):
        return {}
    empty, zero = {}, {}
    for formula in _FORMULA.finditer(cells):
        column, row, value = formula["column"], formula["row"], formula["value"]
        if value == b"0":
            zero[column] = row
        elif value or b't="str"' in formula["attributes"]:  # Empty text is a result.
            awaits_calculation = False
        else:
            empty[column] = row
    rows = zero | empty if awaits_calculation else empty
    return {column_index(column): int(row) - 1 for column, row in rows.items()}


def _of_xls(workbook: bytes, sheet: str) -> SheetDetails:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=workbook, formatting_info=True, on_demand=True, logfile=io.StringIO()
        )
        cells = book.sheet_by_name(sheet)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError, UnicodeError):
        # It is stricter than calamine, which has read the values.
        return SheetDetails()
    formats = {
        key for key, number_format in book.format_map.items() if _scales(number_format.format_str or "")
    }
    styles = {style.xf_index for style in book.xf_list if style.format_key in formats}
    percentages = {
        column
        for column in range(cells.ncols)
        if any(cell.ctype == xlrd.XL_CELL_NUMBER and cell.xf_index in styles for cell in cells.col(column))
    }
    return SheetDetails(percentages, day_zero=_DAY_ZERO_1904 if book.datemode else _DAY_ZERO_1900)


def _of_ods(archive: zipfile.ZipFile, sheet: str) -> SheetDetails:
    tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{_TABLE}table")
    table = {table.get(f"{_TABLE}name"): table for table in tables}[sheet]

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    percentages: set[int] = set()
    uncalculated, merged = {}, []
    row = 0
    for cells in table.iter(f"{_TABLE}table-row"):
        column = 0
        for cell in cells:
            kind, repeats = cell.get(f"{_OFFICE}value-type"), count(cell, "columns-repeated")
            if kind == "percentage":
                percentages.update(range(column, column + repeats))
            elif kind is None and cell.get(f"{_TABLE}formula") and len(cell) == 0:
                uncalculated[column] = row
            last = (row + count(cell, "rows-spanned") - 1, column + count(cell, "columns-spanned") - 1)
            if last != (row, column):
                merged.append(((row, column), last))
            column += repeats
        row += count(cells, "rows-repeated")
    return SheetDetails(percentages, uncalculated, merged)
