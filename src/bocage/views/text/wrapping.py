"""Keeping text within the width of a terminal."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import compress

from bocage.views.text.grid import grid

WIDTH = 100
#: Stands for a space at which a line may not end. Users' text cannot hold it: it is not printable.
GLUE = "\x00"
_COMPARISON = re.compile(r"(?:(?<=\d) \S+)? [≤≥<>=] ")


def wrap(text: str, width: int = WIDTH, first: str = "", later: str = "") -> list[str]:
    """Lines that start with `first`, then with `later`. A comparison stays on one line."""
    lines = textwrap.wrap(
        _COMPARISON.sub(lambda found: glued(found[0]), text),
        width,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace(GLUE, " ") for line in lines] or [first]


def glued(text: str) -> str:
    return text.replace(" ", GLUE)


def paragraph(text: str) -> str:
    return "\n".join(wrap(text))


def wrap_clauses(clauses: Sequence[str], width: int) -> list[str]:
    """Break between clauses, and inside only those that are too long for a line, which start their own."""
    lines: list[str] = []
    for clause in clauses:
        if lines and len(lines[-1]) + 1 + len(clause) <= width:
            lines[-1] += f" {clause}"
        else:
            lines += wrap(clause, width)
    return lines or [""]


def headed(heads: Sequence[str | None], rows: Iterable[Sequence[str]]) -> list[list[str]]:
    """The heads and the rows, without the columns whose head is None."""
    kept = [head is not None for head in heads]
    return [[head for head in heads if head is not None], *(list(compress(row, kept)) for row in rows)]


def wrapped_grid(rows: Sequence[Sequence[str]]) -> str:
    """A grid whose first column wraps in the room that the others leave."""
    width = room_beside([row[1:] for row in rows])
    lines = []
    for text, *figures in rows:
        first, *others = wrap(text, width, later="  ")
        lines += [[first, *figures], *([line] for line in others)]
    return grid(lines)


def room_beside(rows: Sequence[Sequence[str]], least: int = 30) -> int:
    """The width that a grid of these rows leaves for one more column."""
    return max(WIDTH - 2 - max(map(len, grid(rows, ">").split("\n"))), least)
