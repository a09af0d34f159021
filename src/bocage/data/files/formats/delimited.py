"""CSV and its kin -> columns of text, or of numbers where they are plainly written."""

import codecs
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from bocage.data.files import bounds
from bocage.data.files.formats import records, scanning
from bocage.data.files.formats.decoding import OTHER_ENCODINGS, Recoder
from bocage.data.files.options import FileLayout, ReadOptions
from bocage.data.files.parsing.header import Header, find_header, rows_to_search
from bocage.data.files.parsing.levels import nameless
from bocage.data.files.source import Format, Source, refuse_other_formats
from bocage.errors import BocageError, Option, Part

Numbers = dict[str, type[pl.DataType]]

_COLUMNS_PER_BLOCK = 1_000
_MOST_BLOCKS = 8
_SHORT_ROWS = "Some rows have fewer cells than the header; their last columns are missing."
_INTEGERS = re.compile(r"(?:(?:-?(?:0|[1-9]\d{0,17}))?\n)+", re.ASCII)
_DECIMALS = re.compile(r"(?:(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d+)?)?\n)+", re.ASCII)
#: A point that cannot be a thousands mark.
_DECIMAL_POINT = re.compile(r"\.(?!\d{3}\n)|(?<!\d)0\.|\d{4}\.")


@dataclass(frozen=True)
class _Head:
    """A file's first rows, under one separator."""

    separator: str
    #: Runs of spaces count as one.
    aligned: bool
    rows: list[list[str]]
    #: The number of lines before each row.
    starts: list[int]
    header: Header

    @property
    def is_one_column(self) -> bool:
        return len(self.rows[max(0, self.header.names_row - 1)]) == 1


class DelimitedFile:
    """Delimited text, open at its header."""

    format = Format.TEXT

    def __init__(
        self, source: Source, options: ReadOptions, asked: Sequence[str], trained: FileLayout
    ) -> None:
        self._label = source.label
        self._options = options
        self.notes: list[str] = []
        raw = source.blocks()
        start = next(raw, b"")
        refuse_other_formats(start, self._label)
        self._recoder = Recoder(options.encoding, trained.get("encoding"), self._label, self.notes)
        self._blocks = map(records.with_newlines, self._recoder.as_utf8(chain([start], raw)))
        self._text = next(self._blocks)

        head = self._choose_head(asked, trained)
        if head.aligned:
            self._text = records.single_spaced(self._text)
            self._blocks = map(records.single_spaced, self._blocks)
        unchanged = self._text == start.removeprefix(codecs.BOM_UTF8) and options.encoding is None
        #: The file itself, if so far it needs no recoding: Polars then maps it, and nothing is copied.
        self._path = source.path if unchanged and not head.aligned else None
        self.separator = head.separator
        if options.separator is None and self.separator not in ",\t":
            self.notes.append(f"Took {self.separator!r} as the separator (--separator).")
        self.header = replace(head.header, advice=self._advice(head.header, asked))
        self.header.require_names()
        self.notes += self.header.notes
        self._lines_before = head.starts[self.header.row]
        self._sample = head.rows[self.header.row :]
        self._refuse_spilled_cells(head.rows)

    @property
    def layout(self) -> FileLayout:
        layout: FileLayout = {**self.header.layout, "separator": self.separator}
        if encoding := self._recoder.legacy_encoding:
            layout["encoding"] = encoding
        return layout

    def _choose_head(self, asked: Sequence[str], trained: FileLayout) -> _Head:
        """Under the likeliest separator, unless training's or the space gives more of the asked columns."""
        if self._options.separator:
            return self._head(self._options.separator, asked, trained)
        separators = [records.find_separator(self._text), " "]
        if known := ReadOptions(separator=trained.get("separator")).separator:
            # Without a header, no name can show that another separator is wrong.
            is_first = trained.get("header_row") == 0 and known != " " and known.encode() in self._text
            separators.insert(0 if is_first else 1, known)
        best = self._head(separators[0], asked, trained)
        for separator in separators[1:]:
            if best.header.holds(asked):
                break
            with suppress(BocageError):
                other = self._head(separator, asked, trained)
                # A word of a longer name is not a column: the rows must be cut alike.
                is_table = len({len(row) for row in other.rows[other.header.row : -1] if row}) <= 1
                is_open = separator == known or (is_table and best.is_one_column)
                if is_open and other.header.n_held(asked) > best.header.n_held(asked):
                    best = other
        return best

    def _head(self, separator: str, asked: Sequence[str], trained: FileLayout) -> _Head:
        aligned = separator == " " and records.is_aligned(self._text)
        text = records.single_spaced(self._text) if aligned else self._text
        rows, starts = records.first_records(text, separator, rows_to_search(self._options), self._label)
        header = find_header(rows, asked, self._options, trained, self._label)
        return _Head(separator, aligned, rows, starts, header)

    def _advice(self, header: Header, asked: Sequence[str]) -> tuple[Part, ...]:
        guessed = self._options.encoding is None and self._recoder.legacy_encoding
        if guessed and not all(map(str.isascii, asked)):
            return "If the names are garbled, give ", Option("encoding"), f": {OTHER_ENCODINGS}, for example."
        if len(header.names) == 1:
            return "If the file has more than one column, give ", Option("separator"), "."
        return header.advice

    def read(self, wanted: Sequence[str], as_text: Collection[str]) -> pl.DataFrame:
        """Every column. Polars itself parses the wanted ones that look like plain numbers."""
        numbers = self._plain_numbers(set(wanted).difference(as_text))
        if self._path is not None:
            bounds.check_held(self._label, self._path.stat().st_size)
            # Whatever Polars refuses further down the file gets the closer look below.
            with suppress(pl.exceptions.PolarsError, OSError):
                return self._read_strict(self._path, self._lines_before, numbers)
        text = bounds.joined(chain([self._text], self._blocks), self._label)
        with suppress(pl.exceptions.PolarsError, OSError):
            return self._read_strict(text, self._lines_before, numbers)
        body = text[_start_of_line(text, self._lines_before) :]
        with self._explained():
            return self._read_strict(self._mended(body, self._lines_before), 1, numbers)

    def batches(self) -> Iterator[pl.DataFrame]:
        """Every column as text. A blank line is not a row, unless the file has a single column."""
        pending = self._text[_start_of_line(self._text, self._lines_before) :]
        lines_before = self._lines_before
        for block in chain([b""], self._joined_blocks(), [None]):
            pending += block or b""
            if block is None and pending and not pending.endswith(b"\n"):
                pending += b"\n"
            end = records.end_of_records(pending, self.separator)
            if block is None and end < len(pending):
                raise records.unclosed_quote(lines_before + pending.count(b"\n", 0, end) + 1, self._label)
            text, pending = pending[:end], pending[end:]
            if len(pending) > bounds.MAX_LINE_BYTES:
                raise records.overlong(self._label)
            rows = records.without_blank_lines(text, self.separator) if len(self.header.names) > 1 else text
            batch = self._parse_batch(rows, lines_before)
            self._note_short_rows(batch, np.frombuffer(rows, np.uint8))
            yield batch
            lines_before += text.count(b"\n")

    def _joined_blocks(self) -> Iterator[bytes]:
        """Each batch has a cost per column, so a wide table gets larger ones."""
        count = min(1 + len(self.header.names) // _COLUMNS_PER_BLOCK, _MOST_BLOCKS)
        while blocks := list(islice(self._blocks, count)):
            yield b"".join(blocks)

    def _refuse_spilled_cells(self, rows: Sequence[Sequence[str]]) -> None:
        """Cells beyond the header's end mean a separator inside a cell, and so columns out of step."""
        if self.header.names_row == 0:
            return
        width = len(rows[self.header.names_row - 1])
        for number, row in enumerate(self._sample, start=self.header.row + 1):
            if any(map(str.strip, row[width:])):
                raise records.too_many_cells(f"Row {number}", self._label, width, self.separator)
        self.header = self.header.first(width)

    def _plain_numbers(self, wanted: Collection[str]) -> Numbers:
        if self._options.missing:
            return {}
        found: Numbers = {}
        full_rows = [row for row in self._sample if len(row) >= len(self.header.names)]
        for name, cells in zip(self.header.names, zip(*full_rows, strict=False), strict=False):
            if name not in wanted or not any(cells):
                continue
            lines = "\n".join(cells) + "\n"
            if _INTEGERS.fullmatch(lines):
                found[name] = pl.Int64
            elif self._options.decimal != "," and _DECIMALS.fullmatch(lines) and _DECIMAL_POINT.search(lines):
                found[name] = pl.Float64
        return found

    def _read_strict(self, text: Path | bytes, skipped_lines: int, numbers: Numbers) -> pl.DataFrame:
        """Parse well-quoted UTF-8, keeping the `numbers` as text unless every cell bears the sample out."""
        start = _start_of_line(text if isinstance(text, bytes) else self._text, skipped_lines)
        content = np.frombuffer(text, np.uint8) if isinstance(text, bytes) else np.memmap(text, mode="r")
        # From the line end before the first row, so that its first cell follows an opener.
        body = np.asarray(content)[max(start - 1, 0) :]
        width = len(self.header.names)
        if not bounds.fits(len(body), width):
            bounds.check_shape(self._label, scanning.count_character(body, "\n"), width)
        if start == len(content):
            return self._parse(b"", 0, {})

        frame = None
        if numbers:
            with suppress(pl.exceptions.ComputeError):
                frame = self._parse(text, skipped_lines, numbers)
        if frame is None or self._lost_leading_zeros(frame, body):
            frame = self._parse(text, skipped_lines, {})
        self._note_short_rows(frame, body)
        return frame

    def _lost_leading_zeros(self, frame: pl.DataFrame, body: scanning.Bytes) -> bool:
        """Whether more cells start like 007 than the text columns account for."""
        in_file = scanning.count_leading_zeros(body, self.separator)
        if in_file == 0:
            return False
        pattern = f"(?:^|[{scanning.OPENERS}])0[0-9]"
        return in_file != sum(
            nameless(cells).str.count_matches(pattern).sum() for cells in frame if cells.dtype == pl.String
        )

    def _note_short_rows(self, frame: pl.DataFrame, body: scanning.Bytes) -> None:
        if _SHORT_ROWS in self.notes or not frame.to_series(-1).has_nulls():
            return
        separators = scanning.count_character(body, self.separator)
        if separators >= frame.height * (frame.width - 1):
            return
        # Blank lines and one-cell remarks have no separator, and are not short rows.
        rows = frame.select(pl.any_horizontal(pl.nth(range(1, frame.width)).is_not_null()).sum()).item()
        if separators < rows * (frame.width - 1):
            self.notes.append(_SHORT_ROWS)

    def _parse_batch(self, text: bytes, lines_before: int) -> pl.DataFrame:
        bounds.check_shape(self._label, text.count(b"\n"), len(self.header.names))
        with suppress(pl.exceptions.PolarsError, OSError):
            return self._parse(text, 0, {})
        with self._explained():
            return self._parse(self._mended(text, lines_before), 1, {})

    def _mended(self, body: bytes, lines_before: int) -> bytes:
        """Requoted, after a line to skip: Polars takes text that starts like "x^" for compressed data."""
        return b"\n" + records.mended(body, self.separator, len(self.header.names), lines_before, self._label)

    def _parse(self, text: Path | bytes, skipped_lines: int, numbers: Numbers) -> pl.DataFrame:
        schema = {name: numbers.get(name, pl.String) for name in self.header.names}
        if not text:
            return pl.DataFrame(schema=schema)
        return pl.read_csv(
            text,
            has_header=False,
            skip_lines=skipped_lines,
            separator=self.separator,
            schema=schema,
            missing_columns="insert",
            raise_if_empty=False,
            glob=False,
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except pl.exceptions.PolarsError as error:
            raise BocageError(
                f"Cannot read {self._label} as a table ({str(error).splitlines()[0]}). Check ",
                Option("separator"),
                ".",
            ) from error


def _start_of_line(text: bytes, line: int) -> int:
    position = 0
    for _ in range(line):
        position = text.find(b"\n", position) + 1 or len(text)
    return position
