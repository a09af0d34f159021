"""Lining text up in columns."""

import unicodedata
from collections.abc import Sequence

from bocage.views.table import Table, TableColumn


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def grid(rows: Sequence[Sequence[str]], align: str = "<") -> str:
    """`align` has "<" or ">" for the first columns; the others go right."""
    n_columns = max(map(len, rows))
    widths = [max((_width(row[at]) for row in rows if len(row) > at), default=0) for at in range(n_columns)]

    def padded(text: str, width: int, side: str) -> str:
        padding = " " * (width - _width(text))
        return text + padding if side == "<" else padding + text

    sides = align.ljust(n_columns, ">")
    return "\n".join("  ".join(map(padded, row, widths, sides)).rstrip() for row in rows)


def text_rows(columns: Sequence[TableColumn]) -> list[tuple[str, ...]]:
    texts = (["  " * cell.indent + cell.text for cell in column.cells] for column in columns)
    return list(zip(*texts, strict=True))


def table_text(table: Table) -> str:
    columns = [column for column in table.columns if not column.kind.startswith("bar")]
    rows = [tuple(column.head for column in columns), *text_rows(columns)]
    align = "".join(">" if column.kind.startswith("number") else "<" for column in columns)
    return "\n".join(filter(None, [table.caption, grid(rows, align), *table.notes]))
