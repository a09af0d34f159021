"""Removing what a sheet holds around its table: empty rows, empty columns and a footer."""

import re
from collections.abc import Collection

import polars as pl

from bocage.data.files.parsing.header import Header
from bocage.data.files.parsing.levels import nameless, stripped
from bocage.data.names import listed

_FOOTER_ROWS = 10
_COMMENT = re.compile(r"# |```|\*+ ?\w|\(\d+ (?:rows?|lignes?)\b|\x1a")
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|totaux|total général|sum|somme)\s?:?")


def trimmed(
    frame: pl.DataFrame, header: Header, footer_rows: int | None, notes: list[str]
) -> tuple[pl.DataFrame, pl.Series]:
    """The table alone, and the row of the file, from 1, that each of its rows came from."""
    frame, rows = _without_empty_rows(frame, header.row + 1)
    if footer_rows is None:
        footer_rows = _noted_footer_height(frame, rows, notes)
    height = max(0, frame.height - footer_rows)
    frame, rows = frame.head(height), rows.head(height)
    empty = {name for name in header.unnamed.intersection(frame.columns) if not _filled(frame[name]).any()}
    return pl.DataFrame([column for column in frame if column.name not in empty]) if empty else frame, rows


def footer_start(frame: pl.DataFrame, first_row: int, levels: Collection[str], notes: list[str]) -> int:
    """How many rows of a table's end, from the file's `first_row`, lie above the footer that `trimmed` finds.

    A row that is labelled by one of a model's `levels` is no total.
    """
    filled, rows = _without_empty_rows(frame, first_row)
    height = _noted_footer_height(filled, rows, notes, levels)
    return rows[-height] - first_row if height else frame.height


def _without_empty_rows(frame: pl.DataFrame, first_row: int) -> tuple[pl.DataFrame, pl.Series]:
    rows = pl.int_range(first_row, first_row + frame.height, dtype=pl.UInt32, eager=True)
    filled = filled_rows(frame)
    return (frame, rows) if filled is None else (frame.filter(filled), rows.filter(filled))


def _noted_footer_height(
    frame: pl.DataFrame, rows: pl.Series, notes: list[str], levels: Collection[str] = ()
) -> int:
    if height := _footer_height(frame, rows, levels):
        first = next(str(cell) for cell in frame.row(-height) if not _is_blank(cell))
        notes.append(f"Left out the footer from row {rows[-height]}, {listed([first])} (--footer-rows).")
    return height


def _filled(column: pl.Series) -> pl.Series:
    column = nameless(column)
    return (stripped(column) != "").fill_null(False) if column.dtype == pl.String else column.is_not_null()


def filled_rows(frame: pl.DataFrame) -> pl.Series | None:
    """Which rows hold something; None if all do, which one full column is enough to show."""
    filled = None
    for column in sorted(frame, key=lambda column: (column.dtype == pl.String, column.null_count())):
        filled = _filled(column) if filled is None else filled | _filled(column)
        if filled.all():
            return None
    return filled


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _footer_height(frame: pl.DataFrame, rows: pl.Series, levels: Collection[str]) -> int:
    """How many last rows are totals, or remarks: lone phrases set off by an empty row or a sign."""
    height = 0
    for back in range(1, min(_FOOTER_ROWS, frame.height - 1) + 1):
        cells = [(index, cell) for index, cell in enumerate(frame.row(-back)) if not _is_blank(cell)]
        index, label = cells[0]
        if not isinstance(label, str) or label.strip() in levels:
            break
        if _TOTAL.fullmatch(label.strip()) and (nameless(frame.to_series(index)) == label).sum() == 1:
            height = back
        elif len(cells) > 1 or frame.width == 1:
            break
        elif _COMMENT.match(label) or (rows[-back] - rows[-back - 1] > 1 and len(label.split()) > 1):
            height = back
    return height
