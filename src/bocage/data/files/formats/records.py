"""The records of delimited UTF-8 text: their separator, where they end, and mending their quotes."""

import csv
import io
import re
from collections.abc import Iterator
from functools import cache

from bocage.data.files import bounds
from bocage.errors import BocageError, Option

_SEPARATORS = ",;\t|"
_SNIFFED_BYTES = 2**14
_LONE_RETURN = re.compile(rb"\r[^\n]")
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?\r?\n')
_QUOTED = re.compile(rb'"[^"\n]*"')
_PADDING = re.compile(rb'(?m)(?P<quoted>"[^"\n]*")|^[ \t]++|[ \t]++(?=\r?$)|(?P<gap>[ \t]{2,}|\t)')

csv.field_size_limit(max(csv.field_size_limit(), bounds.MAX_LINE_BYTES))


def with_newlines(text: bytes) -> bytes:
    """Polars ends lines at LF and CR LF, but not at a lone CR."""
    if _LONE_RETURN.search(text, 0, bounds.MAX_CELL_BYTES) and (end := text.find(b"\r")) >= 0:
        ends_a_line = text.count(b'"', 0, end) % 2 == 0 and text[end + 1 : end + 2] != b"\n"
        if ends_a_line or b"\n" not in text:
            return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text


def find_separator(text: bytes) -> str:
    sample = text[:_SNIFFED_BYTES]
    if len(text) > len(sample):
        sample = sample.rpartition(b"\n")[0] or sample
    lines = sample.decode(errors="ignore")
    if declared := _DECLARED_SEPARATOR.match(lines):
        return declared[1]
    present = [separator for separator in _SEPARATORS if separator in lines]
    if len(present) < 2:
        # With nothing to choose between, a clean file is spared a fifth of a second of imports.
        return present[0] if present else ","
    import clevercsv

    dialect = clevercsv.Detector().detect(lines, delimiters=present)
    return dialect.delimiter if dialect is not None and dialect.delimiter else present[0]


def is_aligned(text: bytes) -> bool:
    """Whether runs of spaces line the columns up, rather than stand around empty cells."""
    lines = [line for line in _QUOTED.sub(b"x", text[:_SNIFFED_BYTES]).splitlines()[:-1] if line.strip()]
    even = len({line.count(b" ") for line in lines}) == 1
    return not even or lines[0] != b" ".join(lines[0].split())


def single_spaced(text: bytes) -> bytes:
    """Aligned columns, with one space between cells and none around them."""
    return _PADDING.sub(lambda found: found["quoted"] or (b" " if found["gap"] else b""), text)


def first_records(text: bytes, separator: str, count: int, label: str) -> tuple[list[list[str]], list[int]]:
    """Up to `count` records, and the number of lines before each (the last entry follows them all)."""
    stream = io.BytesIO(text)

    def lines() -> Iterator[str]:
        while line := stream.readline(bounds.MAX_LINE_BYTES):
            if len(line) == bounds.MAX_LINE_BYTES:
                raise overlong(label)
            yield line.decode().replace("\r", "")

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    records, starts = [], [0]
    try:
        for record in reader:
            bounds.check_columns(label, len(record))
            records.append(record)
            starts.append(reader.line_num)
            if len(records) == count or stream.tell() > bounds.MAX_LINE_BYTES:
                break
    except csv.Error as error:
        raise overlong(label) from error
    return records, starts


def overlong(label: str) -> BocageError:
    return BocageError(
        f"{label} has a row of more than {bounds.MAX_LINE_BYTES >> 20} MiB, which is the limit. "
        "Look for a quote that is never closed."
    )


@cache
def _record_pattern(separator: str) -> bytes:
    """A quote opens a quoted cell only at the cell's start; elsewhere, as in 5" pipe, it is a character."""
    mark = re.escape(separator).encode()
    at_cell_start = rb"(?<![^%s\n])" % mark
    quoted = rb'"[^"]*+(?:""[^"]*+)*+"'
    # Long runs without a quote or a space are taken at once; the last two choices are single characters.
    return rb'(?:[^" \n]++|%s *+%s|(?!%s *+")[ "])*+\n' % (at_cell_start, quoted, at_cell_start)


def end_of_records(text: bytes, separator: str) -> int:
    """Where the last whole record ends. A line end inside quotes ends none."""
    if b'"' not in text:
        return text.rfind(b"\n") + 1
    match = re.match(rb"(?:%s)*+" % _record_pattern(separator), text)
    return match.end() if match else 0


def without_blank_lines(text: bytes, separator: str) -> bytes:
    """`text` must be whole records. Blank lines inside a quoted cell are kept."""
    if not re.search(rb"\n *\r?\n", text) and not re.match(rb" *\r?\n", text):
        return text
    return b"".join(re.findall(rb" *\r?\n|(%s)" % _record_pattern(separator), text))


def mended(text: bytes, separator: str, width: int, lines_before: int, label: str) -> bytes:
    """Requote text as strictly as Polars needs, or name the line that no reading can make sense of."""
    text = text if text.endswith(b"\n") else text + b"\n"
    end = end_of_records(text, separator)
    if end < len(text):
        raise unclosed_quote(lines_before + text.count(b"\n", 0, end) + 1, label)
    reader = csv.reader(io.StringIO(text.decode(), newline=""), delimiter=separator, skipinitialspace=True)
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator)
    try:
        # This runs only on text that Polars has refused.
        for record in reader:
            if any(map(str.strip, record[width:])):
                raise too_many_cells(f"Line {lines_before + reader.line_num}", label, width, separator)
            writer.writerow(record[:width])
    except csv.Error as error:
        raise overlong(label) from error
    return output.getvalue().encode()


def too_many_cells(where: str, label: str, width: int, separator: str) -> BocageError:
    return BocageError(
        f"{where} of {label} has more cells than the {width} in its header. Put quotes around cells "
        f"that hold {separator!r}, or give ",
        Option("separator"),
        " or ",
        Option("header_row"),
        ".",
    )


def unclosed_quote(line: int, label: str) -> BocageError:
    return BocageError(f"Line {line} of {label} opens a quote that is never closed. Close or remove it.")
