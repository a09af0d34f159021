"""A result's table, built once. `views.text.grid` prints it, and the report's template draws it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from bocage.views.drawing.palette import MAIN, PAPER, blend
from bocage.views.language.score_names import Format, span
from bocage.views.language.wording import Wording, capital

#: A page folds a sortable table of more rows, to its first dozen.
_MOST_UNFOLDED = 24
_BAR_COLOUR = blend(MAIN, PAPER, 0.3)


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
    """Printing shows its text and its indent. The rest is for a page."""

    text: str = ""
    #: The number that it sorts by.
    key: float | None = None
    #: In small type, under the text.
    note: str = ""
    bar: Bar | None = None
    #: The node of the tree that the cell leads to.
    node: int | None = None
    indent: int = 0
    #: A list under the text, such as a rule's conditions.
    items: tuple[str, ...] = ()
    #: The name by which links lead to the cell.
    anchor: str = ""


def figure(value: float, show: Format, note: str = "") -> Cell:
    return Cell(show(value), float(value) if math.isfinite(value) else None, note)


class TableColumn(NamedTuple):
    """Some cells, and their headings in print and on a page. None keeps the column off the page."""

    head: str
    page_head: str | None
    #: "text", "label", "number" or "bar", which is not printed; with "minor" if a phone can do without it.
    kind: str
    cells: list[Cell]


@dataclass
class Table:
    """Columns of cells, with a caption above and notes below."""

    words: Wording
    caption: str = ""
    notes: list[str] = field(default_factory=list)
    sortable: bool = False
    #: The row that stands out.
    own: int | None = None
    columns: list[TableColumn] = field(default_factory=list)

    def add(
        self, head: str, cells: Iterable[Cell | str], kind: str = "number", page_head: str | None = ""
    ) -> None:
        """A page shows `head` with a capital, unless `page_head` has plainer words for it or is None."""
        filled = [Cell(cell) if isinstance(cell, str) else cell for cell in cells]
        self.columns.append(TableColumn(head, capital(head) if page_head == "" else page_head, kind, filled))

    def add_intervals(self, bounds: Iterable[tuple[float, float]], show: Format) -> None:
        """In print only: a page has them as whiskers, or under their figures."""
        spans = (span(low, high, show, self.words) for low, high in bounds)
        self.add(self.words.say("95% interval"), spans, page_head=None)

    def put_last(self, position: int) -> None:
        self.columns.append(self.columns.pop(position))

    @property
    def more(self) -> str:
        """The text of the button that unfolds the table, if it is folded."""
        count = len(self.columns[0].cells)
        folded = self.sortable and count > _MOST_UNFOLDED
        return self.words.say("Show all {count}", count=self.words.count(count)) if folded else ""


class Bars:
    """Bars that grow from `origin`, on one scale that holds all of `values`."""

    def __init__(self, values: Iterable[float], origin: float = 0.0) -> None:
        finite = [origin, *(value for value in values if math.isfinite(value))]
        self.origin, self.low, self.high = origin, min(finite), max(finite)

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
        colour: str = _BAR_COLOUR,
        tick: float = math.nan,
    ) -> Cell:
        if math.isnan(value):
            return Cell()
        whisker = None if math.isnan(low + high) else self._stretch(low, high)
        mark = None if math.isnan(tick) else self._place(tick)
        return Cell(bar=Bar(*self._stretch(self.origin, value), colour, whisker, mark))
