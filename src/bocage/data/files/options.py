"""What a user can say about a file, in place of what the reader would assume."""

import codecs
from dataclasses import dataclass
from typing import Literal, TypedDict, get_args

from bocage.errors import BocageError, Option

DateOrder = Literal["dmy", "mdy", "ymd"]
Percent = Literal["points", "fraction"]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|"}
_FIRST_YEARS = range(1_000, 9_900)


class FileLayout(TypedDict, total=False):
    """How a model's training file was read. Another file is read alike, unless it shows otherwise."""

    #: An encoding other than Unicode's.
    encoding: str
    separator: str
    #: From 1; 0 if there was no header.
    header_row: int
    #: Without a header, how many columns a file has if they are in the same places.
    widths: list[int]
    #: The rows under the header that were not data, by column.
    subheader: list[dict[str, str]]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. Whatever is left out is worked out from the file.

    Parameters
    ----------
    encoding
        Text encoding, such as utf-8 or cp1250.
    separator
        The character between cells, or "tab".
    sheet
        Excel sheet, by name or by number from 1.
    header_row
        The row that holds the column names, from 1; 0 if there is none.
    subheader_rows
        How many rows under the header, such as units, are not data.
    footer_rows
        How many rows at the end, such as totals, are not data.
    decimal
        The decimal mark, "." or ",".
    percent
        Whether 12% is 0.12 (fraction) or 12 (points).
    date_order
        The order of day, month and year in dates such as 01/02/2024.
    first_year
        The earliest year that two digits stand for: with 1930, 30 is 1930 and 29 is 2029.
    missing
        More spellings of a missing value, such as -999.
    not_missing
        Usual spellings of a missing value that are real values here, such as NA.
    text
        Columns to read as text, whatever they hold.
    numbers
        Columns to read as numbers; their other cells become missing.
    verbatim
        Text columns to keep exactly as written, with their case and spaces.
    """

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    subheader_rows: int | None = None
    footer_rows: int | None = None
    decimal: str | None = None
    percent: Percent | None = None
    date_order: DateOrder | None = None
    first_year: int | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    verbatim: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("missing", "not_missing", "text", "numbers", "verbatim"):
            given = getattr(self, name) or ()
            values = (given,) if isinstance(given, str | int | float) else given
            object.__setattr__(self, name, tuple(str(value) for value in values))
        if self.sheet is not None:
            object.__setattr__(self, "sheet", str(self.sheet))
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
                raise BocageError(
                    Option("separator"), f" takes one character, such as ';', or tab; not {separator!r}."
                )
            object.__setattr__(self, "separator", separator)
        _require_one_of("decimal", self.decimal, (".", ","))
        _require_one_of("percent", self.percent, get_args(Percent))
        _require_one_of("date_order", self.date_order, get_args(DateOrder))
        for name in ("header_row", "subheader_rows", "footer_rows"):
            count = getattr(self, name)
            if count is not None and (not isinstance(count, int) or count < 0):
                raise BocageError(Option(name), f" takes a whole number, 0 or more; not {count!r}.")
        if self.first_year is not None and self.first_year not in _FIRST_YEARS:
            raise BocageError(
                Option("first_year"), f" takes a year of four digits, such as 1930; not {self.first_year!r}."
            )
        if self.encoding is not None:
            require_text_encoding(self.encoding)


def _require_one_of(option: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise BocageError(Option(option), f" takes {' or '.join(map(repr, choices))}; not {value!r}.")


def require_text_encoding(encoding: str) -> None:
    try:
        "a".encode(codecs.lookup(encoding).name)
    except LookupError:
        raise BocageError(Option("encoding", encoding), " is unknown. Try utf-8, utf-16 or cp1252.") from None
