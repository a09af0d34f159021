"""Refusing a file that is too large, before it exhausts memory: Polars then aborts, rather than raises."""

import io
from collections.abc import Iterable

import polars as pl

from bocage.data.limits import MAX_COLUMNS, MAX_ROWS
from bocage.data.memory import usable_memory
from bocage.errors import BocageError, Option

MAX_CELL_BYTES = 2**20
MAX_LINE_BYTES = 2**24
MAX_DECOMPRESSED_BYTES = 2**34
#: Repetitive real tables expand some 40 times; a run of one byte, 1,000 times.
MAX_EXPANSION = 400
#: Below this size a file may expand by any factor.
HARMLESS_BYTES = 2**26

#: Text is held as bytes, as cells and as typed columns at once.
_COPIES_OF_TEXT = 3
_BYTES_PER_CELL = 16


def check_columns(label: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise BocageError(
            f"{label} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. Save fewer columns."
        )


def fits(rows: int, columns: int) -> bool:
    return rows * columns * _BYTES_PER_CELL <= usable_memory()


def check_shape(label: str, rows: int, columns: int) -> None:
    """For a table that is about to be held whole."""
    check_columns(label, columns)
    if rows > MAX_ROWS:
        raise BocageError(f"{label} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Use a sample of it.")
    if not fits(rows, columns):
        raise too_large(label, f"{rows:,} rows of {columns:,} columns")


def check_expansion(label: str, packed: int, unpacked: int) -> None:
    if unpacked > max(HARMLESS_BYTES, packed * MAX_EXPANSION):
        raise BocageError(
            f"{label} expands more than {MAX_EXPANSION} times, which is the limit. "
            "If it is a real table, save it as plain CSV."
        )


def check_held(label: str, size: int) -> None:
    """For text that is about to be held whole."""
    if size > MAX_DECOMPRESSED_BYTES:
        raise BocageError(
            f"{label} holds more than {MAX_DECOMPRESSED_BYTES >> 30} GiB of text, which is the limit. "
            "Save it as Parquet, or use a sample of it."
        )
    if size * _COPIES_OF_TEXT > usable_memory():
        raise too_large(label, f"over {size >> 20:,} MiB of text")


def joined(blocks: Iterable[bytes], label: str) -> bytes:
    """The blocks as one, refused as soon as they are too many."""
    held = io.BytesIO()
    for block in blocks:
        check_held(label, held.tell() + len(block))
        held.write(block)
    return held.getvalue()


def check_cells(column: pl.Series, name: str) -> None:
    if (column.str.len_bytes() > MAX_CELL_BYTES).any():
        raise BocageError(
            f"Column {name!r} has a cell of more than {MAX_CELL_BYTES >> 20} MiB, which is the limit. "
            "Leave the column out with ",
            Option("ignore"),
            ".",
        )


def too_large(label: str, size: str) -> BocageError:
    return BocageError(f"{label} ({size}) does not fit in memory. Use a sample of it, or fewer columns.")
