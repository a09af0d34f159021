"""Reading a column as the kind that a model expects, whatever its other cells hold."""

import json
import math
import re

import polars as pl

from bocage.data.files import bounds
from bocage.data.files.options import ReadOptions
from bocage.data.files.parsing import conventions, missing, moments, numerals
from bocage.data.files.parsing.cells import located, spread
from bocage.data.files.parsing.levels import level_keys, loose_keys, nameless, stripped
from bocage.data.names import listed
from bocage.data.schema import Column, Kind
from bocage.errors import BocageError

_NATIVE = {
    Kind.BOOLEAN: pl.Boolean,
    Kind.DATE: pl.Date,
    Kind.DATETIME: pl.Datetime,
    Kind.TIME: pl.Time,
    Kind.DURATION: pl.Duration,
}
_EXPECTED = {
    Kind.NUMBER: "numbers",
    Kind.BOOLEAN: "true or false",
    Kind.DATE: "dates",
    Kind.DATETIME: "dates and times",
    Kind.TIME: "times",
    Kind.DURATION: "durations",
}
_DAYS_PER_YEAR, _SECONDS_PER_DAY = 365.2425, 86_400
_POINT_AND_THREE_DIGITS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"


class Caster:
    """Types one column of a file, batch after batch.

    A cell that reads two ways follows the options, then the training file, then the column's other cells.
    Where the last two disagree it is an error, so a row's value never depends on the rows around it.
    """

    def __init__(
        self,
        column: Column,
        options: ReadOptions,
        *,
        lenient: bool,
        verbatim: bool,
        shown_as_percent: bool = False,
    ) -> None:
        self._column, self._options = column, options
        notation = column.notation
        self._lenient = lenient or notation.get("strays") == "missing"
        self._verbatim = verbatim or "verbatim" in notation
        self._missing = [*options.missing, *_spellings(notation.get("missing"))]
        self._kept = [*options.not_missing, *_spellings(notation.get("not_missing"))]
        self._shown_as_percent = shown_as_percent
        self._percent = options.percent or notation.get("percent")
        self._doubts_points = options.decimal is None and _counts_in_thousands(column)
        #: Set once a cell has nearly been one of the model's levels.
        self.near_miss: str | None = None
        #: The convention that the file's own cells have shown so far.
        self._shown: str | None = None

    def cast(self, cells: pl.Series, first_row: int) -> pl.Series:
        return self._cast(nameless(cells), first_row).alias(self._column.name)

    def _cast(self, cells: pl.Series, first_row: int) -> pl.Series:
        kind, dtype = self._column.kind, cells.dtype
        if kind is Kind.NUMBER and (dtype.is_numeric() or dtype == pl.Boolean) and dtype != pl.Decimal:
            return self._in_training_unit(missing.without_sentinels(cells.cast(pl.Float64), self._missing))
        is_naive = isinstance(dtype, pl.Datetime) and dtype.time_zone is None
        if dtype == _NATIVE.get(kind) and not (is_naive and self._column.time_zone):
            return cells
        text = self._as_text(cells)
        if kind is Kind.NUMBER and (numbers := self._plain_numbers(text)) is not None:
            return self._in_training_unit(numbers)
        bounds.check_cells(text, self._column.name)
        written = text.unique(maintain_order=True).drop_nulls()
        if kind.has_levels:
            return spread(text, written, self._levels(written))
        written = written.filter(~missing.among_values(stripped(written), self._missing, self._kept))
        parsed = self._parse(stripped(written))
        if parsed.has_nulls() and not self._lenient:
            strays = text.is_in(written.filter(parsed.is_null()).implode()).fill_null(False)
            raise self._misfit(located(text.filter(strays), strays.arg_true().cast(pl.Int64) + first_row))
        return spread(text, written, parsed.fill_nan(None) if kind is Kind.NUMBER else parsed)

    def _as_text(self, cells: pl.Series) -> pl.Series:
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            raise BocageError(f"Column {self._column.name!r} holds {cells.dtype}, not one value per cell.")
        if cells.dtype == pl.Duration:
            return cells.dt.to_string("iso")
        if cells.dtype.is_float():
            # Integer codes become doubles as soon as one is missing.
            return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return cells.cast(pl.String)

    def _misfit(self, where: str) -> BocageError:
        kind, name = self._column.kind, self._column.name
        advice = "--missing with their text"
        if kind is Kind.NUMBER:
            advice = f"--numbers {name!r} to read them as missing"
        elif kind in (Kind.DATE, Kind.DATETIME):
            advice = f"--date-order, or {advice}"
        return BocageError(
            f"The model expects {_EXPECTED[kind]} in column {name!r}, but it holds {where}. "
            f"Correct these cells, or give {advice}."
        )

    def _plain_numbers(self, text: pl.Series) -> pl.Series | None:
        """The short way through, for a column that a program wrote."""
        if (self._options.decimal or self._shown or self._column.notation.get("decimal")) == ",":
            return None
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.count() < text.count():
            return None
        if self._doubts_points and text.str.contains(_POINT_AND_THREE_DIGITS).any():
            return None
        return missing.without_sentinels(numbers, self._missing)

    def _parse(self, cells: pl.Series) -> pl.Series:
        match self._column.kind:
            case Kind.NUMBER:
                return self._numbers(cells)
            case Kind.BOOLEAN:
                return conventions.booleans(cells, ("1", "1.0", "yes", "oui"), ("0", "0.0", "no", "non"))
            case Kind.TIME:
                return moments.times(cells)
            case Kind.DURATION:
                return moments.durations(cells)
            case Kind.DATE:
                return self._instants(cells).dt.date()
            case _:
                return self._in_zone(cells, self._instants(cells))

    def _trained_decimal(self, doubtful: str) -> str | None:
        """The training file's decimal mark, if that file shows what this cell's mark means."""
        notation, mark = self._column.notation, conventions.mark_in(doubtful)
        if mark == "." and self._doubts_points and "thousands" not in notation:
            return None
        if "decimal" not in notation:
            return "." if mark == "." else None
        return notation["decimal"] if mark in (notation["decimal"], notation.get("thousands")) else None

    def _numbers(self, cells: pl.Series) -> pl.Series:
        readings = conventions.number_readings(cells, self._options)
        self._shown = self._shown or readings.favoured
        if readings.doubtful is None:
            plain = pl.DataFrame(dict(readings.values)).select(pl.coalesce(pl.all())).to_series()
        else:
            decimal = self._agreed(self._trained_decimal(readings.doubtful), readings.favoured)
            if decimal is None:
                raise conventions.ambiguous_number(self._column.name, readings.doubtful)
            plain = readings.values[decimal].fill_null(readings.values[numerals.other_mark(decimal)])
        if self._missing:
            # Null would mean a cell that is no number.
            plain = plain.set(missing.are_sentinels(plain, self._missing), "NaN")
        signed = cells.str.contains("%") & plain.is_not_null()
        if signed.any() and self._percent is None:
            raise self._unknown_percent_unit()
        self._check_percent_unit(plain.filter(~signed).cast(pl.Float64, strict=False).drop_nans())
        if self._percent is not None:
            plain = numerals.in_percent_unit(plain, cells, self._percent, formatted=self._shown_as_percent)
        numbers = plain.cast(pl.Float64, strict=False)
        if self._lenient:
            return numbers
        return numbers.fill_null(conventions.booleans(cells).cast(pl.Float64))

    def _in_training_unit(self, numbers: pl.Series) -> pl.Series:
        self._check_percent_unit(numbers)
        return (
            numerals.as_points(numbers) if self._shown_as_percent and self._percent == "points" else numbers
        )

    def _check_percent_unit(self, unsigned: pl.Series) -> None:
        """Refuse numbers without a % that the training range shows may be a hundred times off."""
        if self._column.span is None or not (self._percent or self._shown_as_percent):
            return
        largest = max(1.0, *map(abs, self._column.span))
        if self._percent is None and largest > 1:
            raise self._unknown_percent_unit()
        if self._percent == "fraction" and not (self._shown_as_percent or self._options.percent):
            beyond = unsigned.filter(unsigned.abs() > largest)
            if len(beyond):
                raise BocageError(
                    f"Column {self._column.name!r} held percentages in training, where 12% is 0.12, but now "
                    f"holds {beyond[0]:g}. Add the % signs, or give --percent fraction to keep such numbers."
                )

    def _unknown_percent_unit(self) -> BocageError:
        return BocageError(
            f"Column {self._column.name!r} holds percentages, but had none in training. "
            "Give --percent fraction if 50% is 0.5, or --percent points if it is 50."
        )

    def _instants(self, cells: pl.Series) -> pl.Series:
        trained = self._column.notation.get("date_order")
        order = self._options.date_order or ("ymd" if trained == "ymd" else None)
        first_year = self._options.first_year or _first_year(self._column)
        readings = conventions.date_readings(cells, order, first_year)
        self._shown = self._shown or readings.favoured
        if readings.doubtful is None:
            return readings.best.fill_null(moments.months(cells))
        agreed = self._agreed(trained, readings.favoured)
        if agreed is None:
            raise conventions.ambiguous_date(self._column.name, readings.doubtful)
        return readings.values[agreed]

    def _agreed(self, trained: str | None, favoured: str | None) -> str | None:
        opinions = {trained, self._shown, favoured} - {None}
        return opinions.pop() if len(opinions) == 1 else None

    def _in_zone(self, cells: pl.Series, instants: pl.Series) -> pl.Series:
        """A time without a zone is on the clock of the training column."""
        zone = self._column.time_zone
        if zone is None:
            return instants
        local = instants.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        stated = instants.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return stated.zip_with(moments.have_zone(cells), local)

    def _levels(self, written: pl.Series) -> pl.Series:
        """The level of each distinct cell: by its exact spelling, then its likeness, then its number."""
        column = self._column
        known = pl.Series([*column.levels, *column.spellings], dtype=pl.String)
        meant = pl.Series([*column.levels, *column.spellings.values()], dtype=pl.String)
        levels = _looked_up(written, known, meant)
        if self._verbatim:
            return levels.fill_null(written.replace(["", *self._missing], None))
        cells = stripped(written)
        absent = missing.among_words(cells, self._missing, self._kept)
        alike = _looked_up(level_keys(cells), level_keys(known), meant)
        if column.numeric_levels:
            as_number = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
            alike = alike.fill_null(_looked_up(as_number, known.cast(pl.Float64, strict=False), meant))
        levels = levels.fill_null(_looked_up(cells, known, meant))
        self._note_near_miss(cells.filter(levels.is_null() & alike.is_null() & ~absent), known)
        return levels.fill_null(alike.fill_null(cells).set(absent, None))

    def _note_near_miss(self, unknown: pl.Series, known: pl.Series) -> None:
        if self.near_miss or unknown.is_empty():
            return
        nearest = _looked_up(loose_keys(unknown), loose_keys(known), known)
        if nearest.count():
            at = nearest.is_not_null().arg_true()[0]
            self.near_miss = (
                f"Read {listed([unknown[at]])} in {listed([self._column.name])} as another level than "
                f"{listed([nearest[at]])}. Correct it if they are the same."
            )


def _counts_in_thousands(column: Column) -> bool:
    """Whether training saw values like 1541 and none like 1.541, which is how some places write it."""
    if column.span is None:
        return False
    low, high = column.span
    return low >= 1_000 or (column.whole and max(-low, high) >= 1_000)


def _looked_up(keys: pl.Series, known: pl.Series, meant: pl.Series) -> pl.Series:
    """What each key means; null where it is unknown, or could mean two things."""
    table = pl.DataFrame({"key": known, "meant": meant}).unique().unique("key", keep="none")
    return keys.to_frame("key").join(table, on="key", how="left", maintain_order="left")["meant"]


def _first_year(column: Column) -> int:
    """As in training; or, if years were written in full there, so that its dates are in the middle."""
    recorded = column.notation.get("first_year")
    if recorded is None:
        per_year = _DAYS_PER_YEAR * (1 if column.kind is Kind.DATE else _SECONDS_PER_DAY)
        first, last = (1970 + end // per_year for end in column.span or (-math.inf, math.inf))
        room = 99 - (last - first)
        return int(first - room // 2) if room >= 0 and 1_100 < first < 9_800 else moments.POSIX_FIRST_YEAR
    if not re.fullmatch("[0-9]{4}", recorded):
        raise BocageError("The model's record of two-digit years is damaged. Fit the model again.")
    return int(recorded)


def _spellings(recorded: str | None) -> list[str]:
    """A list in a column's notation, which comes from a model file and so may be anything."""
    try:
        return [str(spelling) for spelling in json.loads(recorded or "[]")]
    except (ValueError, TypeError, RecursionError) as error:
        raise BocageError("The model's record of missing values is damaged. Fit the model again.") from error
