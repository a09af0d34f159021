"""Dates, times and durations as people write them. Each parser gives null for a cell that it cannot read."""

from itertools import pairwise

import polars as pl

_MONTH_NAMES = (
    "jan january janv janvier",
    "feb february fév févr février fev fevr fevrier",
    "mar march mars",
    "apr april avr avril",
    "may mai",
    "jun june juin",
    "jul july juil juillet",
    "aug august août aout",
    "sep sept september septembre",
    "oct october octobre",
    "nov november novembre",
    "dec december déc décembre decembre",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, start=1) for name in names.split()}
#: The earliest year that two digits stand for, in POSIX and in Excel.
POSIX_FIRST_YEAR, _EXCEL_FIRST_YEAR = 1969, 1930

_CLOCK = (
    r"(?<hours>[0-9]{1,6}):(?<minutes>[0-5][0-9])(?::(?<seconds>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)?"
    r"(?:\s?(?<half>[ap])\.?m\.?)?"
)
_ZONE = r"(?<zone>z|utc|gmt|(?<zone_sign>[-+])(?<zone_hours>[0-9]{2}):?(?<zone_minutes>[0-9]{2})?)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun|lun|mardi|mer|jeu|ven|sam|dim)[a-z]*\.?,?\s)?"
_DAY = r"(?<a>[0-9]{1,4}|\p{L}{3,9})(?:st|nd|rd|th|er)?[-/.\s]+(?<b>[0-9]{1,2}|\p{L}{3,9})(?:st|nd|rd|th)?"
_MOMENT = rf"^{_WEEKDAY}{_DAY}[-/.,\s]+(?<c>[0-9]{{1,4}})(?:(?:t|,?\s+){_CLOCK}\s?{_ZONE}?)?$"
#: Version and section numbers, such as 1.2.10, and numbers in groups, such as 1 12 2020.
_NOT_A_DATE = r"^(?:[0-9]\.[0-9]+|[0-9]{2}\.[0-9])\.[0-9]{1,2}$|^[0-9\s]+$"
_SHORT_YEAR = r"^(?:[0-9]{1,2}|\p{L}+)[-/.\s]+\w+[-/.,\s]+[0-9]{2}(?:$|\s)"
_ELAPSED = rf"^(?<minus>-)?(?:(?<days>[0-9]{{1,6}}) days?,? \+?)?{_CLOCK}$"
_ISO_ELAPSED = (
    r"^(?<minus>-)?p(?:(?<days>[0-9]{1,6})d)?(?:t(?:(?<hours>[0-9]{1,6})h)?(?:(?<minutes>[0-9]{1,6})m)?"
    r"(?:(?<seconds>[0-9]{1,9})(?:\.(?<fraction>[0-9]+))?s)?)?$"
)
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S", 26: "%Y-%m-%d %H:%M:%S%.6f"}

_SECOND = 10**6
_MINUTE = 60 * _SECOND
_HOUR = 60 * _MINUTE
_WHOLE_DAY = 24 * _HOUR


def instants(
    cells: pl.Series, orders: tuple[str, ...], first_year: int = POSIX_FIRST_YEAR
) -> dict[str, pl.Series]:
    """The cells as datetimes under each order of day, month and year; in UTC where they give a zone."""
    iso = _plain_iso(cells)
    if iso is not None:
        return dict.fromkeys(orders, iso)
    parts = _parts(cells.set(cells.str.contains(_NOT_A_DATE), None), _MOMENT)
    sign = pl.when(pl.col("zone_sign") == "-").then(-1).otherwise(1)
    offset = sign * (_count("zone_hours") * _HOUR + _count("zone_minutes") * _MINUTE)
    since_midnight = pl.when(_count("hours") < 24).then(_microseconds() - offset).cast(pl.Duration("us"))
    return parts.select(**{order: _day(order, first_year) + since_midnight for order in orders}).to_dict()


def months(cells: pl.Series) -> pl.Series:
    """2024-03, 03/2024 and March 2024, as midnight on the first day."""
    first_days = cells.str.replace(r"^([0-9]{4})-([0-9]{2})$", "$1-$2-01")
    first_days = first_days.str.replace(r"^([0-9]{2}/|\p{L}+\.?[-\s])([0-9]{4})$", "01/${1}${2}")
    return instants(first_days.set(first_days == cells, None), ("dmy",))["dmy"]


def have_zone(cells: pl.Series) -> pl.Series:
    return cells.str.contains(r"(?i):[0-9.,]+\s?(?:[ap]m\s?)?(?:z|utc|gmt|[-+][0-9]{2}:?(?:[0-9]{2})?)$")


def have_short_year(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_SHORT_YEAR)


def likely_first_year(days: pl.Series) -> int:
    """Where the hundred years start that keep these days together, if only two digits of each year count.

    On a circle of a hundred years, the turn from latest to earliest lies in the widest gap. The gap at
    Excel's turn is preferred unless it is under half as wide.
    """
    years = sorted({_EXCEL_FIRST_YEAR + (year - _EXCEL_FIRST_YEAR) % 100 for year in days.dt.year().unique()})
    gap_before = {year: year - previous for previous, year in pairwise([years[-1] - 100, *years])}
    earliest = max(years, key=gap_before.__getitem__)
    if 2 * gap_before[years[0]] >= gap_before[earliest]:
        earliest = years[0]
    gap = gap_before[earliest]
    if earliest + 100 - gap >= POSIX_FIRST_YEAR + 100:
        earliest -= 100
    # Later files get as much room on either side.
    return earliest - gap // 2


def times(cells: pl.Series) -> pl.Series:
    of_day = pl.when(_count("hours") < 24, pl.col("hours").is_not_null()).then(_microseconds() * 1000)
    return _parts(cells, f"^{_CLOCK}$").select(of_day.cast(pl.Time)).to_series()


def durations(cells: pl.Series) -> pl.Series:
    """26:30:00, "1 day, 2:30:00" and P1DT2H30M."""
    minus, days = pl.col("minus").is_not_null(), _count("days") * _WHOLE_DAY
    sign = pl.when(minus).then(-1).otherwise(1)
    # In "-1 days +23:00:00", the minus is the days' alone.
    signed = (
        pl.when(pl.col("days").is_null())
        .then(sign * _microseconds())
        .otherwise(sign * days + _microseconds())
    )
    clock = _parts(cells, _ELAPSED).select(pl.when(pl.col("hours").is_not_null()).then(signed))
    has_part = pl.any_horizontal(pl.col("days", "hours", "minutes", "seconds").is_not_null())
    iso_parts = _parts(cells, _ISO_ELAPSED).with_columns(half=pl.lit(None, pl.String))
    iso = iso_parts.select(pl.when(has_part).then(sign * (days + _microseconds())))
    return clock.to_series().fill_null(iso.to_series()).cast(pl.Duration("us"))


def _plain_iso(cells: pl.Series) -> pl.Series | None:
    """The short way through, for a column that a program wrote."""
    first = cells.drop_nulls().first()
    if not isinstance(first, str) or first[4:5] != "-" or len(first) not in _ISO_FORMATS:
        return None
    layout = _ISO_FORMATS[len(first)].replace(" ", "T" if "T" in first else " ")
    parsed = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
    whole = parsed.count() == cells.count() and (cells.str.len_bytes() == len(first)).all()
    return parsed if whole else None


def _parts(cells: pl.Series, pattern: str) -> pl.DataFrame:
    return cells.str.to_lowercase().str.extract_groups(pattern).struct.unnest()


def _count(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64).fill_null(0)


def _microseconds() -> pl.Expr:
    hours, half = _count("hours"), pl.col("half")
    hours = pl.when(half.is_null()).then(hours).when(hours <= 12).then(hours % 12 + 12 * (half == "p"))
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    return hours * _HOUR + _count("minutes") * _MINUTE + _count("seconds") * _SECOND + fraction


def _day(order: str, first_year: int) -> pl.Expr:
    """Midnight on the day. A four-digit year in front, or a month's name, settles the order by itself."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    named_first, named_second = a.is_in(list(_MONTHS)), b.is_in(list(_MONTHS))
    year_first = (a.str.len_bytes() == 4) & ~named_first
    if order == "ymd":
        year_first |= ~named_first & (c.str.len_bytes() < 4)
    month_first = named_first | ~named_second if order == "mdy" else named_first
    year = pl.when(year_first).then(a).otherwise(c)
    month = pl.when(month_first & ~year_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    in_full = (first_year + (year.cast(pl.Int64, strict=False) - first_year) % 100).cast(pl.String)
    year = pl.when(year.str.len_bytes() == 2).then(in_full).when(year.str.len_bytes() == 4).then(year)
    month = month.replace({name: str(number) for name, number in _MONTHS.items()})
    iso = pl.concat_str(year, month.str.zfill(2), day.str.zfill(2), separator="-")
    return iso.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
