"""A scorecard as a picture: its tables in two columns, and its scale below them."""

from itertools import accumulate

from bocage.study.describe.card import Card
from bocage.views.drawing.layout import Picture, ShapeGroup
from bocage.views.drawing.palette import DIVERGING, FAINT, GRID, INK, MUTED, PAPER, blend, ink_on
from bocage.views.drawing.shapes import Box, Mark, Part, Text, moved, text_width, wrapped
from bocage.views.language.card import CardWriter
from bocage.views.language.wording import Wording, capital
from bocage.views.table import Table

_MARGIN, _GAP, _PADDING = 20, 14, 10
_TITLE, _TEXT, _SMALL = 17, 13, 11
_LEADING, _ROW_SPACE = 17, 7
_NARROWEST_RULE, _WIDEST_RULE = 150, 274
#: Tables stand side by side if each is narrower than this.
_WIDEST_COLUMN = 560
_HEAD_FILL = "#eef1f5"


def point_colour(points: float, most: float) -> str:
    """The more points, the deeper the shade."""
    return blend(DIVERGING[3], DIVERGING[-2], points / (most or 1))


def card_picture(card: Card) -> Picture:
    words = Wording(card.style)
    writer = CardWriter(card, words)
    tables = [table for table in (writer.start_table(), *map(writer.table, card.tables)) if table]
    scale = writer.scale_table()
    widths = _column_widths(tables) if tables else [float(_WIDEST_COLUMN)]
    width = max(sum(widths), sum(_column_widths([scale])) if scale else 0)
    widths[0] += width - sum(widths)
    n_columns = 2 if width < _WIDEST_COLUMN and len(tables) > 2 else 1
    whole = max(n_columns * (width + _GAP) - _GAP, _WIDEST_COLUMN)
    widths[0] += (whole + _GAP) / n_columns - _GAP - width
    width = sum(widths)

    most = max((max(line.points) for line in writer.lines), default=0)
    head = _stack(
        [_paragraph(writer.title(), whole, _TITLE, INK), _paragraph(writer.instructions(), whole)], 2
    )
    body = _side_by_side([_table(table, widths, most) for table in tables], n_columns, width)
    below = _stack([_paragraph(one, width, _TEXT, INK) for one in writer.scale_sentences()], 4)
    below = _stack([below, *(_paragraph(note, width, _SMALL) for note in writer.notes())], 4)
    ends = [below]
    if scale:
        own = _column_widths([scale])
        ends.insert(0, _table(scale, [width - sum(own[1:]), *own[1:]], 0))
    page = _stack([head, body, _side_by_side(ends, n_columns, width)], _GAP)
    shapes = ShapeGroup("", [*moved(page.marks, _MARGIN, _MARGIN)])
    return Picture(whole + 2 * _MARGIN, page.height + 2 * _MARGIN, writer.title(), [shapes])


def _column_widths(tables: list[Table]) -> list[float]:
    """Those that suit all the tables, which have the same columns."""
    widths = [0.0] * len(tables[-1].columns)
    for table in tables:
        for at, column in enumerate(table.columns):
            texts = (text_width(cell.text, _TEXT, "points" in column.kind) for cell in column.cells)
            widths[at] = max(widths[at], text_width(column.head, _SMALL), *texts)
    widths[0] = min(max(widths[0], _NARROWEST_RULE), _WIDEST_RULE)
    return [width + 2 * _PADDING for width in widths]


def _paragraph(text: str, width: float, size: float = _TEXT, colour: str = MUTED) -> Part:
    bold, leading = size == _TITLE, size + 4
    lines = wrapped(text, width, size, bold)
    marks = (Text(0, size + at * leading, line, size, colour, bold, "start") for at, line in enumerate(lines))
    return Part(tuple(marks), len(lines) * leading)


def _stack(parts: list[Part], gap: float) -> Part:
    marks: list[Mark] = []
    top = 0.0
    for part in (part for part in parts if part.marks):
        marks += moved(part.marks, 0, top)
        top += part.height + gap
    return Part(tuple(marks), max(top - gap, 0))


def _side_by_side(parts: list[Part], n_columns: int, width: float) -> Part:
    """Down the first column, then down the second, as evenly as their order allows."""
    if n_columns == 1 or len(parts) < 2:
        return _stack(parts, _GAP)
    cuts = ((_stack(parts[:at], _GAP), _stack(parts[at:], _GAP)) for at in range(1, len(parts)))
    left, right = min(cuts, key=lambda sides: max(side.height for side in sides))
    return Part((*left.marks, *moved(right.marks, width + _GAP, 0)), max(left.height, right.height))


def _table(table: Table, widths: list[float], most_points: int) -> Part:
    edges, width = [0, *accumulate(widths)], sum(widths)
    room = widths[0] - 2 * _PADDING + 0.5
    caption = table.caption if not table.columns[0].head else capital(table.columns[0].head)
    titles = wrapped(caption, room, _TEXT, bold=True)
    top = len(titles) * _LEADING + _ROW_SPACE
    marks: list[Mark] = [Box(0.5, 0.5, width - 1, top - 0.5, _HEAD_FILL)]
    marks += [
        Text(_PADDING, (at + 1) * _LEADING, line, _TEXT, INK, True, "start") for at, line in enumerate(titles)
    ]
    for at, column in enumerate(table.columns[1:], 1):
        marks.append(
            Text(edges[at + 1] - _PADDING, top - _ROW_SPACE, column.head, _SMALL, MUTED, anchor="end")
        )
    for row, first in enumerate(table.columns[0].cells):
        lines, baseline = wrapped(first.text, room, _TEXT), top + _LEADING
        marks.append(Box(0.5, top, width - 1, 1, GRID))
        marks += [
            Text(_PADDING, baseline + at * _LEADING, line, _TEXT, anchor="start")
            for at, line in enumerate(lines)
        ]
        for at, column in enumerate(table.columns[1:], 1):
            cell, is_points = column.cells[row], "points" in column.kind
            ink = INK if is_points else MUTED
            if cell.key is not None:
                fill = point_colour(cell.key, most_points)
                marks.append(Box(edges[at] + 4, top + 3, widths[at] - 8, _LEADING + 2, fill, radius=4))
                ink = ink_on(fill)
            marks.append(Text(edges[at + 1] - _PADDING, baseline, cell.text, _TEXT, ink, is_points, "end"))
        top += len(lines) * _LEADING + _ROW_SPACE
    return Part((Box(0, 0, width, top + 1, PAPER, FAINT), *marks), top + 1)
