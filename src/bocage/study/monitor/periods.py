"""The periods that a date or a column makes of a table that is read only once.

Rows are counted by *key*: their day, or their value. Keys become periods when all of them are known.
"""

import datetime as dt
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import as_levels
from bocage.data.schema import Kind
from bocage.data.values import NO_LEVEL, SECONDS_PER_DAY, Values
from bocage.errors import BocageError
from bocage.study.evaluate.breakdown import Grouping

_MOST_KEYS = 100_000
#: Up to this many distinct numbers, such as weeks, each is a period. More are cut into deciles.
_MOST_NUMBERS = 120
_MOST_GROUPED = 1_000_000
_EPOCH = dt.date(1970, 1, 1)
#: The names of days, weeks, months, quarters and years. The first that gives at most so many is taken.
_CALENDARS: tuple[tuple[int, Callable[[dt.date], str]], ...] = (
    (31, dt.date.isoformat),
    (16, lambda day: "{:04}-W{:02}".format(*day.isocalendar())),
    (48, lambda day: f"{day.year:04}-{day.month:02}"),
    (40, lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}"),
    (dt.MAXYEAR, lambda day: f"{day.year:04}"),
)


class PeriodKeys(NamedTuple):
    """The distinct values of a column, with None for a missing one. A date is a number of days."""

    name: str | None
    kind: Kind
    values: list[Any]

    @classmethod
    def one(cls, n_rows: int) -> tuple["PeriodKeys", NDArray[np.intp]]:
        return cls(None, Kind.NUMBER, [None]), np.zeros(n_rows, np.intp)

    @classmethod
    def of(cls, name: str, values: Values) -> tuple["PeriodKeys", NDArray[np.intp]]:
        """The keys, and that of each row."""
        if values.kind in (Kind.DATE, Kind.DATETIME):
            values = Values(Kind.DATE, _days(values))
        levels = as_levels(values)
        keys = cls(name, values.kind, [*levels.labels, None])._checked()
        return keys, np.where(levels.missing(), len(levels.labels), levels.cells).astype(np.intp)

    @classmethod
    def merge(cls, parts: Sequence["PeriodKeys"]) -> tuple["PeriodKeys", list[NDArray[np.intp]]]:
        """All the keys, and where those of each part are among them."""
        # A column of nothing but gaps does not show its kind.
        kinds = {part.kind for part in parts if len(part.values) > 1} or {parts[0].kind}
        if len(kinds) > 1:
            one, other, *_ = sorted(kinds)
            raise BocageError(f"Column {parts[0].name!r} holds {one} values, then {other} ones. Convert it.")
        values = list(dict.fromkeys(value for part in parts for value in part.values))
        index = {value: at for at, value in enumerate(values)}
        places = [np.array([index[value] for value in part.values]) for part in parts]
        return cls(parts[0].name, kinds.pop(), values)._checked(), places

    def _checked(self) -> "PeriodKeys":
        if len(self.values) > _MOST_KEYS:
            raise BocageError(
                f"Column {self.name!r} has over {_MOST_KEYS:,} distinct values, which is too many to give "
                "periods. Round it, or give a date."
            )
        return self

    def periods(self, rows: NDArray) -> tuple[Grouping, NDArray[np.intp]]:
        """From the rows of each key: the periods, and that of each key."""
        present = [value for value in self.values if value is not None]
        is_present = np.array([value is not None for value in self.values])
        codes = np.where(is_present, np.cumsum(is_present) - 1, NO_LEVEL)
        if self.kind == Kind.DATE:
            labels, places = _calendar(present)
            values = Values(Kind.ORDERED, np.append(places, NO_LEVEL)[codes], labels)
        elif self.kind.has_levels:
            values = Values(self.kind, codes, present)
        else:
            values = Values(self.kind, np.array([*present, np.nan], np.float64)[codes])
        repeats = np.ceil(rows * min(_MOST_GROUPED / rows.sum(), 1)).astype(np.intp)
        grouping = Grouping(
            self.name or "", values.take(np.repeat(np.arange(len(rows)), repeats)), _MOST_NUMBERS
        )
        return grouping, grouping.codes_of(values)


def _days(values: Values) -> NDArray[np.float64]:
    """A moment belongs to its day in its own time zone."""
    if values.kind == Kind.DATE:
        return values.cells
    if not values.time_zone:
        return np.floor(values.cells / SECONDS_PER_DAY)
    import polars as pl

    milliseconds = pl.Series(np.floor(values.cells * 1_000)).fill_nan(None).cast(pl.Int64)
    days = milliseconds.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(values.time_zone).dt.date()
    return days.to_physical().cast(pl.Float64).to_numpy()


def _calendar(days: Sequence[float]) -> tuple[list[str], NDArray[np.intp]]:
    """The periods' names in order, and that of each day."""
    first, last = (dt.date.min - _EPOCH).days, (dt.date.max - _EPOCH).days
    dates = [_EPOCH + dt.timedelta(days=min(max(day, first), last)) for day in days]
    name = next(name for most, name in _CALENDARS if len(set(map(name, dates))) <= most)
    labels, places = np.unique(list(map(name, dates)), return_inverse=True)
    return labels.tolist(), places
