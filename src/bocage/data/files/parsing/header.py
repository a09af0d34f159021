"""Which of a sheet's first rows is its header, and the column names that it gives."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import median_high

from bocage.data.files.options import FileLayout, ReadOptions
from bocage.data.names import fold, listed
from bocage.errors import BocageError, Option, Part

#: How many rows are searched, and sampled for the kind of each column.
_HEAD_ROWS = 200

Row = Sequence[str]

_VALUE = re.compile(r"[-+]?\d[\d.,:/ -]*")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")
#: Qualtrics follows the names with the questions, then with a row of these.
_SURVEY_KEY = re.compile(r"""\{["']ImportId["']:""")
_NO_HEADER = (
    "If the file has no header, give ",
    Option("header_row", 0),
    ": its columns are then column_1, column_2 and so on.",
)


@dataclass(frozen=True)
class Header:
    """Where a file names its columns, and the names that they get."""

    #: The header's last row, from 1, which is also the number of rows before the data.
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
    #: The columns in which pandas stored a table's index.
    index: frozenset[str] = frozenset()
    #: The levels of the columns that a Parquet file marks as ordered, once they are read.
    orders: Mapping[str, Sequence[object]] = field(default_factory=dict)
    #: Why a column cannot be read, for those that cannot.
    faults: Mapping[str, str] = field(default_factory=dict)
    #: The rows under the names that are not data, by column.
    subheader: Sequence[dict[str, str]] = ()
    #: Why the names cannot be trusted, if they cannot.
    doubt: tuple[Part, ...] = ()
    #: The option that is likeliest to help when a column is not found.
    advice: tuple[Part, ...] = ()

    @classmethod
    def of_names(cls, names: list[str]) -> "Header":
        """For a format that keeps its names apart from its rows."""
        repeated = frozenset(name for name, count in Counter(names).items() if count > 1)
        return cls(0, names, frozenset(), repeated, [])

    @property
    def names_row(self) -> int:
        return self.row - len(self.subheader)

    @property
    def layout(self) -> FileLayout:
        layout: FileLayout = {"header_row": self.names_row}
        if self.names_row == 0:
            layout["widths"] = [len(self.names)]
        if self.subheader:
            layout["subheader"] = list(self.subheader)
        return layout

    def first(self, width: int) -> "Header":
        return replace(self, names=self.names[:width])

    def n_held(self, asked: Sequence[str]) -> int:
        return len(set(map(fold, asked)).intersection(map(fold, self.names)))

    def holds(self, asked: Sequence[str]) -> bool:
        return self.n_held(asked) == len(set(map(fold, asked)))

    def require_names(self) -> None:
        if self.doubt:
            raise BocageError(*self.doubt)


def rows_to_search(options: ReadOptions) -> int:
    return _HEAD_ROWS + (options.header_row or 0) + (options.subheader_rows or 0)


def find_header(
    rows: Sequence[Row], asked: Sequence[str], options: ReadOptions, trained: FileLayout, label: str
) -> Header:
    """Find the header among the first rows: where the user says, or with the asked names, or by its shape."""
    if not any(map(_filled, rows)):
        raise BocageError(f"{label} is empty. It needs a row of column names, then the data.")
    width, given = max(map(len, rows)), options.header_row
    if given is None:
        header = _found(rows, asked, width, trained, label)
    elif given > len(rows):
        raise BocageError(Option("header_row"), f" is {given}, but {label} has {len(rows)} rows.")
    else:
        header = _named(given, rows[given - 1] if given else [], width, [])
    header = replace(header, advice=_advice(rows, asked, header))
    return _with_subheader(header, rows[header.row :], options.subheader_rows, trained.get("subheader", []))


def _found(rows: Sequence[Row], asked: Sequence[str], width: int, trained: FileLayout, label: str) -> Header:
    index = _header_index(rows, asked)
    header = _named(index + 1, rows[index], width, [])
    if trained.get("header_row") == 0 and not set(asked).intersection(map(str.strip, rows[index])):
        return _headless(width, trained.get("widths", [width]), label)
    notes = []
    if any(map(_filled, rows[:index])):
        notes.append(f"Took row {index + 1} as the header, and skipped what is above it (--header-row).")
    # Several names, or those that a model knows, are not in a row by chance.
    is_certain = header.holds(asked) and (bool(trained) or len(set(asked)) > 1)
    if not is_certain and _is_data(rows[index], rows[index + 1 :]):
        doubt = (
            f"Row {index + 1} of {label} looks like data, not like the names of columns. ",
            *_NO_HEADER,
            " If that row is its header, give ",
            Option("header_row", index + 1),
            ".",
        )
        return replace(header, doubt=doubt)
    if not (is_certain or notes) and all(map(_VALUE.fullmatch, _filled(rows[index]))):
        notes.append("Took the first row as the header, though it holds numbers (--header-row 0).")
    return replace(header, notes=[*notes, *header.notes])


def _headless(width: int, trained_widths: Sequence[int], label: str) -> Header:
    header = _named(0, [], width, ["Read the file without a header, as in training (--header-row)."])
    if width in trained_widths:
        return header
    doubt = (
        f"{label} has {width} columns, and the training file, which had no header, had "
        f"{max(trained_widths, default=0)}. If the columns are in the same places, give ",
        Option("header_row", 0),
        ".",
    )
    return replace(header, doubt=doubt)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is like those below it: its numbers head numbers, and its words recur below."""
    below = [other for other in below if other != row]  # Joined files repeat their header.
    values, recurs = [], []
    for position, cell in enumerate(map(str.strip, row)):
        column = _filled([other[position] for other in below if position < len(other)])
        if not cell or not column:
            continue
        holds_values = 2 * sum(1 for other in column if _VALUE.fullmatch(other)) > len(column)
        if _VALUE.fullmatch(cell) and holds_values:
            values.append(cell)
        elif cell not in column and (holds_values or _VALUE.fullmatch(cell)):
            return False
        else:
            recurs.append(cell in column)
    if recurs:
        return any(recurs) if values else all(recurs)
    return all(map(_NUMBER.fullmatch, values)) and not _in_order(values)


def _in_order(numerals: Sequence[str]) -> bool:
    """As numbers are that name columns: years, positions or wavelengths."""
    steps = list(pairwise(float(numeral.replace(",", ".")) for numeral in numerals))
    return all(left < right for left, right in steps) or all(left > right for left, right in steps)


def _advice(rows: Sequence[Row], asked: Sequence[str], header: Header) -> tuple[Part, ...]:
    if header.holds(asked):
        return ()
    absent = set(map(fold, asked)).difference(map(fold, header.names))
    holders = [number for number, row in enumerate(rows, start=1) if absent.intersection(map(fold, row))]
    if len(holders) == 1:
        return f"If the header is row {holders[0]}, give ", Option("header_row", holders[0]), "."
    made_up = any(re.fullmatch(r"column_\d+", name) for name in absent)
    return _NO_HEADER if header.row and (made_up or not _all_words(header.names)) else ()


def _with_subheader(
    header: Header, below: Sequence[Row], given: int | None, trained: Sequence[Mapping[str, str]]
) -> Header:
    """Take in the rows under the names that are not data: as told, or a survey's, or those of training."""
    rows = [dict(zip(header.names, row, strict=False)) for row in below[: max(given or 0, len(trained), 2)]]
    count, notes = given, header.notes
    if count is None:
        keys = [at for at, row in enumerate(rows, start=1) if any(map(_SURVEY_KEY.match, row.values()))]
        repeats = [_repeats(row, known) for row, known in zip(rows, trained, strict=False)]
        count = max([*keys, [*repeats, False].index(False)])
        if count:
            which = "the row" if count == 1 else f"the {count} rows"
            notes = [*notes, f"Left out {which} under the header, as part of it (--subheader-rows)."]
    subheader = rows[:count]
    return replace(header, row=header.row + len(subheader), subheader=subheader, notes=notes)


def _repeats(row: Mapping[str, str], known: Mapping[str, str]) -> bool:
    shared = row.keys() & known.keys()
    return any(known[name] for name in shared) and all(row[name] == known[name] for name in shared)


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
