"""The cells of a workbook's column: typed where they agree, and otherwise as a CSV would have them."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl

#: Serial numbers up to this one are times or durations, not dates.
_LONGEST_DURATION = timedelta(days=366)
#: Numbers are dates that lost their format if they are this near to dates that fill this share of the cells.
_NEAR_DAYS = 20 * 365
_DATED_SHARE = 0.25
_EXACT_INTEGERS = 2**53
_DECIMAL_COMMA = re.compile(r"[^.,]*\d,(?:\d\d?|\d{4,})(?:$|[^\d,.])")
_NUMBERS = (int, float)


def as_column(cells: Sequence[Any], kinds: set[type], day_zero: datetime, decimal: str | None) -> pl.Series:
    """Excel has one kind of number and one kind of date; tell integers, days, times and durations apart."""
    if kinds & {time, timedelta} and len(kinds) > 1:
        cells = [_as_elapsed(cell, day_zero) for cell in cells]
        kinds = kinds_of(cells)
    if kinds <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if kinds.issubset(_NUMBERS):
        numbers = pl.Series(cells, dtype=pl.Float64)
        is_whole = (numbers == numbers.floor()) & (numbers.abs() <= _EXACT_INTEGERS)
        return numbers.cast(pl.Int64) if is_whole.all() else numbers
    if kinds == {date, datetime}:
        return pl.Series([cell and _as_moment(cell) for cell in cells])
    if len(kinds) == 1:
        return pl.Series(cells)
    if decimal is None and any(_DECIMAL_COMMA.match(cell) for cell in cells if isinstance(cell, str)):
        decimal = ","
    return pl.Series([as_text(cell, decimal or ".") for cell in cells], dtype=pl.String)


def as_text(cell: Any, decimal: str = ".") -> str | None:
    match cell:
        case None | str():
            return cell
        case bool():
            return str(cell).lower()
        case float() if cell.is_integer() and abs(cell) <= _EXACT_INTEGERS:
            return str(int(cell))
        case float():
            return repr(cell).replace(".", decimal)
        case timedelta():
            hours, rest = divmod(abs(cell), timedelta(hours=1))
            return f"{'-' if cell.days < 0 else ''}{hours:02}{str(rest).removeprefix('0')}"
        case _:
            return str(cell)


def with_lost_dates(cells: Sequence[Any], kinds: set[type], day_zero: datetime) -> list[Any] | None:
    """The cells, with the serial numbers that stand among dates as dates. None if there are none."""
    if kinds.isdisjoint(_NUMBERS) or kinds.isdisjoint((date, datetime)):
        return None
    serials = [cell for cell in cells if type(cell) in _NUMBERS]
    dated = [(_as_moment(cell) - day_zero).days for cell in cells if isinstance(cell, date)]
    if len(dated) < _DATED_SHARE * (len(dated) + len(serials)):
        return None
    earliest = max(min(dated) - _NEAR_DAYS, _LONGEST_DURATION.days)
    latest = min(max(dated) + _NEAR_DAYS, (datetime.max - day_zero).days)
    if min(*dated, *serials) < earliest or max(serials) > latest:
        return None
    in_milliseconds = timedelta(days=1) / timedelta(milliseconds=1)
    return [
        day_zero + timedelta(milliseconds=round(cell * in_milliseconds)) if type(cell) in _NUMBERS else cell
        for cell in cells
    ]


def kinds_of(cells: Sequence[Any]) -> set[type]:
    return set(map(type, cells)) - {type(None)}


def _as_moment(day: date) -> datetime:
    return day if isinstance(day, datetime) else datetime.combine(day, time())


def _as_elapsed(cell: Any, day_zero: datetime) -> Any:
    """A clock's format shows 26 hours as a moment just after day zero."""
    if isinstance(cell, time):
        return datetime.combine(day_zero, cell) - day_zero
    if not isinstance(cell, date) or _as_moment(cell) - day_zero > _LONGEST_DURATION:
        return cell
    # Excel counts a 29 February 1900, so the days before it are one nearer to day zero.
    return _as_moment(cell) - day_zero - timedelta(days=_as_moment(cell) < datetime(1900, 3, 1))
