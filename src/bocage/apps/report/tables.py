"""Sections, and their tables, whose cells can hold a bar and sort by a number of their own."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from bocage.apps.report.charts import Chart
from bocage.views.drawing.palette import MAIN
from bocage.views.language.wording import Wording, capital

_FIRST_ROWS = 12


@dataclass(frozen=True)
class Bar:
    """In percent of the cell's width."""

    start: float
    width: float
    colour: str
    #: The start and width of an interval, and the place of a value to compare with.
    whisker: tuple[float, float] | None
    tick: float | None


@dataclass(frozen=True)
class Cell:
    text: str = ""
    key: float | None = None
    #: In small type, under the text.
    note: str = ""
    bar: Bar | None = None
    #: The node of the tree that the cell leads to.
    node: int | None = None


@dataclass(frozen=True)
class Head:
    text: str
    #: "text", "number" or "bar"; with "minor" if a phone can do without it.
    kind: str = "number"


@dataclass(frozen=True)
class Table:
    heads: list[Head]
    rows: list[list[Cell]]
    caption: str = ""
    notes: list[str] = field(default_factory=list)
    sortable: bool = False
    #: The row that stands out.
    own: int | None = None
    #: The text of the button that shows the rows after the first dozen.
    more: str = ""


@dataclass(frozen=True)
class Section:
    id: str
    heading: str
    lead: str
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    points: list[str] = field(default_factory=list)


def headings(*heads: tuple[str, str]) -> list[Head]:
    return [Head(capital(text), kind) for text, kind in heads]


def more_button(count: int, words: Wording) -> str:
    return words.say("Show all {count}", count=words.count(count)) if count > _FIRST_ROWS else ""


def left_off(shown: int, count: int, words: Wording) -> list[str]:
    text = words.say("These are the {shown} largest of {count}.", shown=shown, count=words.count(count))
    return [text] if shown < count else []


def number(text: str, key: float, note: str = "") -> Cell:
    return Cell(text, float(key) if math.isfinite(key) else None, note)


class Bars:
    """Bars that grow from `origin`, on one scale that holds all of `values`."""

    def __init__(self, values: Iterable[float], origin: float = 0.0) -> None:
        finite = [origin, *(value for value in values if math.isfinite(value))]
        self.origin = origin
        self.low = min(finite)
        self.high = max(finite)

    def _place(self, value: float) -> float:
        return round(100 * min(max((value - self.low) / (self.high - self.low or 1), 0), 1), 1)

    def _stretch(self, one: float, other: float) -> tuple[float, float]:
        start, stop = sorted(map(self._place, (one, other)))
        return start, round(stop - start, 1)

    def cell(
        self,
        value: float,
        low: float = math.nan,
        high: float = math.nan,
        colour: str = MAIN,
        tick: float = math.nan,
    ) -> Cell:
        if math.isnan(value):
            return Cell()
        whisker = None if math.isnan(low + high) else self._stretch(low, high)
        bar = Bar(
            *self._stretch(self.origin, value),
            colour,
            whisker,
            None if math.isnan(tick) else self._place(tick),
        )
        return Cell(bar=bar)
