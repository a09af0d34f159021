"""Which of a sheet's first rows is its header, and the column names that it gives."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_high

from bocage.data.names import fold, listed
from bocage.errors import BocageError

#: How many rows are searched, and sampled for the kind of each column.
HEAD_ROWS = 200

Row = Sequence[str]

_VALUE = re.compile(r"[-+]?\d[\d.,:/ -]*")


@dataclass(frozen=True)
class Header:
    """Where a file names its columns, and the names that they get."""

    #: The header's row, from 1, which is also the number of rows before the data.
    row: int
    #: One distinct name per column.
    names: list[str]
    #: The names made up for columns that have none.
    unnamed: frozenset[str]
    #: The names that stand over more than one column.
    repeated: frozenset[str]
    notes: list[str]
    #: The columns of a workbook whose numbers are fractions, shown as percentages.
    percentages: frozenset[str] = frozenset()

    @classmethod
    def of_names(cls, names: list[str]) -> "Header":
        """For a format that keeps its names apart from its rows."""
        return cls(0, names, frozenset(), frozenset(), [])

    def first(self, width: int) -> "Header":
        return replace(self, names=self.names[:width])


def find_header(rows: Sequence[Row], asked: Sequence[str], given: int | None, label: str) -> Header:
    """Find the header among the first rows: where the user says, or with the asked names, or by its shape."""
    if not any(map(_filled, rows)):
        raise BocageError(f"{label} is empty. It needs a row of column names, then the data.")
    width = max(map(len, rows))
    if given is not None:
        if given > len(rows):
            raise BocageError(f"--header-row is {given}, but {label} has {len(rows)} rows.")
        return _named(given, rows[given - 1] if given else [], width, [])
    index = _header_index(rows, asked)
    notes = []
    if any(map(_filled, rows[:index])):
        notes.append(f"Took row {index + 1} as the header, and skipped what is above it (--header-row).")
    elif not asked and all(map(_VALUE.fullmatch, _filled(rows[index]))):
        notes.append("Took the first row as the header, though it holds numbers (--header-row 0).")
    return _named(index + 1, rows[index], width, notes)


def _filled(row: Row) -> list[str]:
    return [stripped for cell in row if (stripped := cell.strip())]


def _all_words(row: Row) -> bool:
    return not any(map(_VALUE.fullmatch, _filled(row)))


def _header_index(rows: Sequence[Row], asked: Sequence[str]) -> int:
    by_shape = _header_by_shape(rows)
    wanted = set(map(fold, asked))

    def held(index: int) -> int:
        return len(wanted.intersection(map(fold, rows[index])))

    if held(by_shape) == len(wanted):
        return by_shape
    holders = [index for index in range(len(rows)) if held(index)]
    # A row of data can hold one asked name by chance, as a level.
    plausible = [
        index for index in holders if held(index) > 1 or (len(holders) == 1 and _all_words(rows[index]))
    ]
    return max([by_shape, *plausible, *(index for index in holders if index < by_shape)], key=held)


def _header_by_shape(rows: Sequence[Row]) -> int:
    """The first row as wide as the table. Titles are narrower; so is a header with unnamed columns."""
    widths = {index: width for index, row in enumerate(rows) if (width := len(_filled(row)))}
    order = list(widths)
    usual = median_high(widths.values())
    position = next(place for place, index in enumerate(order) if widths[index] >= usual)
    found = order[position]
    if position > 0:
        above = order[position - 1]
        nearly_as_wide = widths[above] >= max(2, usual / 2) or (usual == 2 and not rows[above][0].strip())
        if nearly_as_wide and _all_words(rows[above]) and not _all_words(rows[found]):
            return above
    return found


def _named(row: int, cells: Row, width: int, notes: list[str]) -> Header:
    written = [cell.strip() for cell in cells] + [""] * (width - len(cells))
    taken = set(written)
    names: dict[str, None] = {}
    unnamed = set()
    last_suffix: Counter[str] = Counter()
    for position, name in enumerate(written, start=1):
        unique = stem = name or f"column_{position}"
        while unique in names or (unique != name and unique in taken):
            last_suffix[stem] += 1
            unique = f"{stem}_{last_suffix[stem] + 1}"
        names[unique] = None
        if not name:
            unnamed.add(unique)
    repeated = [name for name, count in Counter(written).items() if name and count > 1]
    if repeated:
        notes = [*notes, f"The header repeats {listed(repeated)}; later copies are numbered from _2."]
    return Header(row, list(names), frozenset(unnamed), frozenset(repeated), notes)
