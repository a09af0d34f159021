"""Opening a table, whatever its format."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Protocol

import polars as pl

from bocage.data.files.formats.delimited import DelimitedFile
from bocage.data.files.options import FileLayout, ReadOptions
from bocage.data.files.parsing.header import Header
from bocage.data.files.source import Format, open_source
from bocage.data.names import find_column, match_column
from bocage.errors import BocageError


class TableFile(Protocol):
    """A table whose header is known. Read it once, by `read` or by `batches`."""

    format: Format
    header: Header
    #: What has been assumed so far.
    notes: list[str]

    @property
    def layout(self) -> FileLayout:
        """How it was read, once it has been."""

    def read(self, wanted: Sequence[str], as_text: Collection[str]) -> pl.DataFrame:
        """At least the wanted columns. Text in the columns `as_text` is left unparsed."""

    def batches(self) -> Iterator[pl.DataFrame]:
        """Every column as the file holds it, in one batch or more."""


@contextmanager
def open_table(
    path: str | os.PathLike[str], options: ReadOptions, asked: Sequence[str], trained: FileLayout
) -> Iterator[TableFile]:
    with open_source(path) as source:
        if source.format is Format.EXCEL:
            from bocage.data.files.formats.excel import ExcelFile

            yield ExcelFile(source, options, asked, trained)
        elif source.format is Format.PARQUET:
            from bocage.data.files.formats.parquet import ParquetFile

            with closing(ParquetFile(source)) as file:
                yield file
        else:
            yield DelimitedFile(source, options, asked, trained)


def locate(name: str, header: Header) -> str:
    """The one column that a user means by `name`."""
    found = find_column(name, header.names, *header.advice)
    if found in header.repeated:
        raise BocageError(f"More than one column is named {found!r}. Rename or remove the others.")
    if found in header.faults:
        raise BocageError(header.faults[found])
    return found


def present(names: Sequence[str], header: Header) -> set[str]:
    """The columns that `names` stand for, passing over absent ones."""
    return {found for name in names if (found := match_column(name, header.names)) is not None}
