"""The shapes of which a tree's picture is made, in pixels from the top left, and the size of text."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, TypeVar

from bocage.views.drawing.palette import INK, PAPER

FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"

#: The sizes of a tree's labels and of its notes, which is the least there is, and the height of a line.
TEXT, SMALL, LEADING = 12, 11, 13.5

#: Widths in ems, rounded up from those of DejaVu Sans: Matplotlib's font, and the widest that stands in for
#: Helvetica. Text that fits in it fits in the others.
_WIDTHS = {
    char: width
    for chars, width in (
        ("\u202f", 0.2),
        ("ijl'", 0.28),
        ("IJ,. \xa0’", 0.32),
        ("/:;\\|f", 0.36),
        ("-t()[]", 0.4),
        ("r!", 0.42),
        ('"*_`', 0.5),
        ("sz?cL", 0.55),
        ("kFvxy", 0.6),
        ("aeoPTY", 0.62),
        ("0123456789bdghnpquES${}", 0.64),
        ("KABCRVXZ", 0.7),
        ("UHNDG&OQ", 0.79),
        ("w#+<=>^~≤≥≈→−×M", 0.86),
        ("%mW@…œŒ", 1.0),
    )
    for char in chars
}
_BOLDER = 1.15
_PIECES = re.compile(r"[≤≥<>=] [^ _]+ ?|[^ _/]+?(?<=[^\W\d])-(?=\D)|[^ _/]+[ _/]?|.")

Anchor = Literal["start", "middle", "end"]
Point = tuple[float, float]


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
    anchor: Anchor = "middle"

    @property
    def width(self) -> float:
        return text_width(self.text, self.size, self.bold)


@dataclass(frozen=True)
class Line:
    """Straight strokes from point to point."""

    points: tuple[Point, ...]
    colour: str = INK
    thickness: float = 1.5


@dataclass(frozen=True)
class Branch:
    """A path. The first step is its start; each other is a line, or a Bézier curve of 2 or 3 points."""

    steps: tuple[tuple[Point, ...], ...]
    thickness: float
    colour: str


Mark = Box | Text | Line
Shape = Mark | Branch
_Moved = TypeVar("_Moved", bound=Shape)


@dataclass(frozen=True)
class Part:
    """Marks that go together, from y = 0 down to `height`."""

    marks: tuple[Mark, ...] = ()
    height: float = 0
    width: float = 0


def moved(shapes: Iterable[_Moved], right: float, down: float) -> list[_Moved]:
    def shifted(points: tuple[Point, ...]) -> tuple[Point, ...]:
        return tuple((x + right, y + down) for x, y in points)

    def place(shape: Shape) -> dict[str, Any]:
        if isinstance(shape, Branch):
            return {"steps": tuple(map(shifted, shape.steps))}
        if isinstance(shape, Line):
            return {"points": shifted(shape.points)}
        return {"x": shape.x + right, "y": shape.y + down}

    return [replace(shape, **place(shape)) for shape in shapes]


def boxed(
    lines: list[str],
    size: float,
    padding: float,
    stroke: str | None,
    *,
    colour: str = INK,
    fill: str = PAPER,
    bold: bool = False,
    margin: float = 2,
) -> Part:
    """Centred lines on a rounded box about x = 0, with `padding` at their sides and `margin` above."""
    baseline = margin + LEADING / 2 + size / 3
    texts = [Text(0, baseline + LEADING * at, line, size, colour, bold) for at, line in enumerate(lines)]
    width, height = max(text.width for text in texts) + 2 * padding, LEADING * len(lines) + 2 * margin
    return Part((Box(-width / 2, 0, width, height, fill, stroke, 6 + margin), *texts), height, width)


@lru_cache(maxsize=4096)
def text_width(text: str, size: float, bold: bool = False) -> float:
    ems = sum(
        _WIDTHS.get(char, 1.0 if unicodedata.east_asian_width(char) in "WF" else 0.76)
        for char in unicodedata.normalize("NFD", text)
        if not unicodedata.combining(char)
    )
    return ems * size * (_BOLDER if bold else 1)


def longest_word(text: str, size: float, bold: bool = False) -> float:
    """The least width at which `wrapped` breaks no word."""
    words = (word for piece in _PIECES.findall(text) for word in piece.split(" "))
    return max((text_width(word, size, bold) for word in words), default=0)


def wrapped(text: str, width: float, size: float, bold: bool = False) -> list[str]:
    """Lines no wider than `width`, broken where possible after a space, an underscore or a word's hyphen."""

    def fits(line: str) -> bool:
        return text_width(line.rstrip(), size, bold) <= width

    if fits(text):
        return [text.strip()]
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
