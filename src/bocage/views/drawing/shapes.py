"""The three shapes of which a tree's picture is made, in pixels from the top left, and the size of text."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from bocage.views.drawing.palette import INK

FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"

#: Widths in ems, rounded up from those of Helvetica and its likes.
_WIDTHS = {
    char: width
    for chars, width in (
        ("ijl'|\u202f", 0.23),
        (" \xa0.,:;!/\\[]ftI", 0.28),
        ('r()-"', 0.36),
        ("cksvxyzJ", 0.5),
        ("0123456789abdeghnopqu_$?#L", 0.56),
        ("≤≥<>=+FTZ", 0.61),
        ("ABEKPSVXY&", 0.67),
        ("CDHNRUw", 0.73),
        ("GOQ", 0.78),
        ("mM", 0.84),
        ("%", 0.89),
        ("W@…→", 1.0),
    )
    for char in chars
}
_BOLDER = 1.08
_PIECES = re.compile(r"[≤≥<>=] [^ _]+ ?|[^ _/]+[ _/]?|.")


@dataclass(frozen=True)
class Box:
    """A rectangle, from its top left corner."""

    x: float
    y: float
    width: float
    height: float
    fill: str
    stroke: str | None = None
    radius: float = 0


@dataclass(frozen=True)
class Text:
    """One line of text."""

    x: float
    #: The baseline.
    y: float
    text: str
    size: float
    colour: str = INK
    bold: bool = False
    anchor: Literal["start", "middle", "end"] = "middle"

    @property
    def width(self) -> float:
        return text_width(self.text, self.size, self.bold)


@dataclass(frozen=True)
class Branch:
    """Leaves (x, y) downward, curves over to (to_x, bend), then runs straight down to `end`."""

    x: float
    y: float
    to_x: float
    bend: float
    end: float
    thickness: float
    colour: str


Mark = Box | Text
Shape = Mark | Branch


@dataclass(frozen=True)
class Part:
    """Marks about x = 0, from y = 0 down to `height`."""

    marks: tuple[Mark, ...] = ()
    height: float = 0


def moved(marks: tuple[Mark, ...], right: float, down: float) -> list[Mark]:
    return [replace(mark, x=mark.x + right, y=mark.y + down) for mark in marks]


@lru_cache(maxsize=4096)
def text_width(text: str, size: float, bold: bool = False) -> float:
    ems = sum(
        _WIDTHS.get(char, 1.0 if unicodedata.east_asian_width(char) in "WF" else 0.72)
        for char in unicodedata.normalize("NFD", text)
        if not unicodedata.combining(char)
    )
    return ems * size * (_BOLDER if bold else 1)


def wrapped(text: str, width: float, size: float, bold: bool = False) -> list[str]:
    """Lines no wider than `width`, broken after a space or an underscore where there is one."""

    def fits(line: str) -> bool:
        return text_width(line.rstrip(), size, bold) <= width

    lines = [""]
    for piece in _PIECES.findall(text):
        words = [piece] if fits(piece) else re.findall(r"\S+ ?| ", piece)
        for part in (part for word in words for part in ([word] if fits(word) else word)):
            if lines[-1] and not fits(lines[-1] + part):
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]


def clipped(text: str, width: float, size: float, most_lines: int, bold: bool = False) -> list[str]:
    """As `wrapped`, ending in an ellipsis if there would be more lines than `most_lines`."""
    lines = wrapped(text, width, size, bold)
    if len(lines) <= most_lines:
        return lines
    last = lines[most_lines - 1]
    while last and text_width(last + "…", size, bold) > width:
        last = last[:-1]
    return [*lines[: most_lines - 1], last + "…"]
