"""Undoing what the Excel reader blurs: kinds of number and of date, and the cells of a mixed column."""

from collections.abc import Callable
from datetime import date, timedelta

import polars as pl

#: The day on which a time without a date falls, in each of Excel's two calendars.
_DAY_ZEROS = (date(1899, 12, 31), date(1904, 1, 1))
_DAY_MILLISECONDS = 86_400_000
#: Cells no later than this after day zero are times or durations, not dates.
_LONGEST_DURATION = timedelta(days=366)
#: Numbers are dates that lost their format if they are this near to dates that fill this share of the cells.
_NEAR_DAYS = 20 * 365
_DATED_SHARE = 0.25
_NUMBER = r"^-?\d+(?:\.\d+)?$"
_MOMENT = r"^\d{4}-\d\d-\d\d"
_EARLY_MOMENT = r"^(?:1899|1900|1904)-\d\d-\d\d "
_DECIMAL_COMMA = r"^[^.,]*\d,(?:\d\d?|\d{4,})(?:$|[^\d,.])"


def narrowed(column: pl.Series) -> pl.Series:
    """Excel has one kind of number and one kind of date; tell integers, days and times apart."""
    if column.dtype == pl.Null or column.count() == 0:
        return column.cast(pl.String)
    if column.dtype == pl.Float64 and ((column == column.floor()) & (column.abs() <= 2**53)).all():
        return column.cast(pl.Int64)
    if column.dtype == pl.Datetime:
        if any((column.dt.date() == day).all() for day in _DAY_ZEROS):
            return column.dt.time()
        if (column == column.dt.truncate("1d")).all():
            return column.dt.date()
    return column.dt.cast_time_unit("us") if column.dtype.is_temporal() else column


class MixedColumn:
    """A column that came as `text`, in which the cells of other types get the form that a CSV would have."""

    def __init__(self, text: pl.Series, read_as: Callable[[str], pl.Series]) -> None:
        self.text = text
        #: The same cells as another of fastexcel's types. That reads the sheet again, so screen first.
        self._read_as = read_as

    def restore_dates(self) -> bool:
        """Write as dates the serial numbers that stand among dates, and tell whether there were any."""
        if not (self._holds(_NUMBER) and self._holds(_MOMENT)):
            return False
        serials = self._numbers()
        # Only a cell with the format of a date or a time has a duration, which is its serial number.
        elapsed = self._read_as("duration")
        dated = (elapsed.dt.total_milliseconds() / _DAY_MILLISECONDS).drop_nulls().to_numpy()
        if not serials.count() or len(dated) < _DATED_SHARE * (len(dated) + serials.count()):
            return False
        earliest = max(dated.min() - _NEAR_DAYS, _LONGEST_DURATION.days)
        if dated.min() < earliest or not serials.is_between(earliest, dated.max() + _NEAR_DAYS).all():
            return False
        day_zero = (self._read_as("datetime") - elapsed).drop_nulls()[0]
        moments = (serials * _DAY_MILLISECONDS).round().cast(pl.Int64).cast(pl.Duration("ms")) + day_zero
        self.text = moments.dt.to_string("%F %T%.f").fill_null(self.text)
        return True

    def restore_clock_times(self) -> None:
        """Times and durations arrive as moments after day zero."""
        if not self._holds(_EARLY_MOMENT):
            return
        elapsed = self._read_as("duration")
        if elapsed.count() and (elapsed <= _LONGEST_DURATION).all():
            within_hour = (pl.Series([0], dtype=pl.Datetime("ms")) + elapsed).dt.to_string(":%M:%S%.f")
            hours = elapsed.dt.total_hours().cast(pl.String).str.zfill(2)
            self.text = (hours + within_hour).fill_null(self.text)

    def restore_digits(self, decimal: str | None) -> None:
        """Numbers arrive cut to nine decimals. Write them whole, with the decimal mark of the text."""
        if not self._holds(_NUMBER):
            return
        numbers = self._numbers()
        was_cut = (self.text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
        has_commas = decimal == "," or (decimal is None and self._holds(_DECIMAL_COMMA))
        self.text = numbers.cast(pl.String).zip_with(was_cut, self.text)
        if has_commas:
            with_commas = self.text.str.replace(".", ",", literal=True)
            self.text = with_commas.zip_with(numbers.is_not_null(), self.text)

    def _holds(self, pattern: str) -> bool:
        return self.text.str.contains(pattern).any()

    def _numbers(self) -> pl.Series:
        """The cells stored as numbers. Text cannot be read as true or false, but can be as a number."""
        is_number = self._read_as("boolean").is_not_null() & self.text.str.contains(_NUMBER)
        return self._read_as("float").set(~is_number.fill_null(False), None)
