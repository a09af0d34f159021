"""Working out what a column of text holds, from all of its cells."""

import json

import polars as pl

from bocage.data.files import bounds
from bocage.data.files.options import ReadOptions
from bocage.data.files.parsing import conventions, missing, moments, numerals
from bocage.data.files.parsing.cells import SCREENED_CELLS, Context, DistinctCells, Typed, spread
from bocage.data.files.parsing.levels import loose_keys, merged_levels, stripped
from bocage.data.names import listed
from bocage.errors import BocageError, Option, Part

#: Words in more than this share of the rows are part of the column, not strays.
_STRAY_SHARE = 0.25
#: With this many distinct words, or this few distinct numbers, the words may be codes or levels.
_MANY_CODES = 5
_FEW_NUMBERS = 10
_MOST_SUBHEADER_ROWS = 3
_IDENTIFIER_ROWS = 100_000
_CODE_LIKE = r"^0[0-9]|^[0-9]{19}"
#: A point that cannot be a thousands mark.
_DECIMAL_POINT = r"\.(?:[0-9]{1,2}|[0-9]{4,})$|^-?0\."
_NUMBER_LIKE = r"^(?:[^\p{L}]|[A-Z]{1,2}\p{Sc}|[A-Z]{3}\s?[-0-9]|kr|[iI]nf)"
_DATE_LIKE = r"[0-9][-/.,\s]+\w+[-/.,\s]+[0-9]|^\p{L}{3,9}\.?[-/\s][0-9]{1,2}\w*[-/,\s]+[0-9]"
_CLOCK_LIKE = r"[0-9]:[0-9]{2}|^-?P(?:[0-9]+D)?T[0-9]"


def infer(column: pl.Series, context: Context, *, force_numbers: bool = False) -> Typed:
    """Type a column of text as numbers, booleans, dates, times or durations; or else as levels."""
    if not force_numbers and _is_identifier(column):
        return _as_identifiers(column, context)
    may_be_plain = not (force_numbers or context.shown_as_percent)
    if may_be_plain and (plain := _as_plain_numbers(column, context)) is not None:
        return plain
    cells = DistinctCells(column, context)
    if force_numbers:
        return _as_numbers(cells, forced=True) or cells.typed(cells.values.cast(pl.Float64, strict=False))
    if cells.values.is_empty():
        words = _as_levels(cells)
        return words if words.values.count() else cells.typed(pl.Series(dtype=pl.Float64))
    for attempt in (_as_numbers, _as_dates, _as_months, _as_clock, _as_booleans):
        if (typed := attempt(cells)) is not None:
            return typed
    return _as_levels(cells)


def infer_text(column: pl.Series, context: Context, *, usual_missing: bool = True) -> Typed:
    """Keep a column as levels, with one spelling each."""
    return _as_levels(DistinctCells(column, context), usual_missing=usual_missing)


def as_percentages(fractions: pl.Series, options: ReadOptions) -> Typed:
    """Numbers that a workbook shows as percentages."""
    typed = Typed(numerals.as_points(fractions) if options.percent == "points" else fractions)
    _record_percent(typed, options)
    return typed


def _record_percent(typed: Typed, options: ReadOptions) -> None:
    typed.notation["percent"] = options.percent or "fraction"
    if options.percent is None:
        typed.remarks.append("Read 12% as 0.12 in {} (--percent).")


def _is_identifier(column: pl.Series) -> bool:
    """Whether a long column holds words that hardly ever repeat, and so has no levels to merge."""
    if column.count() < _IDENTIFIER_ROWS:
        return False
    sample = column.sample(4 * SCREENED_CELLS, seed=0).drop_nulls()
    if len(sample) < SCREENED_CELLS or sample.n_unique() < len(sample) or (stripped(sample) != sample).any():
        return False
    return not sample.str.contains(f"{_NUMBER_LIKE}|{_DATE_LIKE}|{_CLOCK_LIKE}").any()


def _as_identifiers(column: pl.Series, context: Context) -> Typed:
    bounds.check_cells(column, context.name)
    options = context.options
    absent = missing.among_words(column, options.missing, options.not_missing).fill_null(False)
    if not absent.any():
        return Typed(column)
    return Typed(column.set(absent, None), missing=sorted(set(column.filter(absent).unique()) - {""}))


def _as_plain_numbers(column: pl.Series, context: Context) -> Typed | None:
    """The short way through, for numbers that a program wrote: one decimal mark, and gaps such as NA."""
    options, head = context.options, column.head(SCREENED_CELLS)
    decimal = options.decimal or ("," if head.str.contains(",", literal=True).any() else ".")
    if options.missing or not _with_points(head, decimal).cast(pl.Float64, strict=False).count():
        return None
    text = _with_points(column, decimal)
    numbers = text.cast(pl.Float64, strict=False).fill_nan(None)
    gaps = stripped(column.filter(numbers.is_null()).unique(maintain_order=True).drop_nulls())
    if not missing.among_values(gaps, (), options.not_missing).all() or text.str.contains(_CODE_LIKE).any():
        return None
    spellings = [gap for gap in gaps if gap]
    integers = text.cast(pl.Int64, strict=False)
    if 0 < integers.count() == numbers.count():
        return Typed(integers, missing=spellings)
    if not text.str.contains(_DECIMAL_POINT).any():
        return None
    typed = Typed(numbers, missing=spellings)
    _record_marks(typed, decimal, grouped=False, told=options.decimal is not None)
    return typed


def _with_points(cells: pl.Series, decimal: str) -> pl.Series:
    """Swap the marks, so that a cell with a thousands mark fails to cast."""
    return cells if decimal == "." else cells.str.replace_many({",": ".", ".": ","})


def _as_numbers(cells: DistinctCells, *, forced: bool = False) -> Typed | None:
    if cells.values.is_empty() or not (forced or cells.may_be(_NUMBER_LIKE)):
        return None
    if len(cells.values) > SCREENED_CELLS and not forced and not _has_numbers(cells):
        return None
    readings = conventions.number_readings(cells.values, cells.options)
    strays = readings.best.is_null()
    if not forced:
        if cells.share(strays) >= 0.5:
            return None
        if (codes := numerals.are_codes(cells.values)).any():
            return _as_codes(cells, codes)
        if strays.any():
            return _as_codes(cells, strays) if _are_meant(cells, strays) else _refuse_strays(cells, strays)

    decimal = readings.favoured
    if decimal is None and readings.doubtful is not None:
        mark = conventions.mark_in(readings.doubtful)
        decimal = cells.context.habits.get("decimal") or cells.context.habits.get(f"lone {mark}")
        if decimal is None:
            raise conventions.ambiguous_number(cells.context.name, readings.doubtful)
    plain = readings.values[decimal or "."]
    if cells.options.missing:
        plain = plain.set(missing.are_sentinels(plain, cells.options.missing), None)
    numbers = cells.values.filter(plain.is_not_null())
    units = numerals.units(numbers)
    _refuse_mixed_units(cells, numbers, units, plain.drop_nulls())
    formatted = cells.context.shown_as_percent
    is_percent = "%" in units or formatted
    if is_percent:
        unit = cells.options.percent or "fraction"
        plain = numerals.in_percent_unit(plain, cells.values, unit, formatted=formatted)

    typed = cells.typed(numerals.to_numbers(plain))
    if decimal is not None:
        grouped = numbers.str.contains(numerals.other_mark(decimal), literal=True).any()
        _record_marks(typed, decimal, grouped=grouped, told=cells.options.decimal is not None)
    if is_percent:
        _record_percent(typed, cells.options)
    elif units:
        typed.remarks.append("Dropped the currency sign in {} (--text).")
    if forced:
        typed.notation["strays"] = "missing"
        typed.missing += cells.values.filter(strays).to_list()
    return typed


def _has_numbers(cells: DistinctCells) -> bool:
    return conventions.number_readings(cells.screened, cells.options).best.count() > 0


def _record_marks(typed: Typed, decimal: str, *, grouped: bool, told: bool) -> None:
    thousands = numerals.other_mark(decimal)
    typed.notation["decimal"] = decimal
    if grouped or told:
        typed.notation["thousands"] = thousands
    if not told and grouped:
        typed.remarks.append(f"Read {thousands!r} as a thousands mark in {{}} (--decimal).")
    elif not told and decimal == ",":
        typed.remarks.append("Read ',' as the decimal mark in {} (--decimal).")


def _refuse_mixed_units(cells: DistinctCells, numbers: pl.Series, units: list[str], plain: pl.Series) -> None:
    name = cells.context.name
    if len(units) > 1:
        raise BocageError(
            f"Column {name!r} mixes the units {listed(units)}. Convert it to one, or give ",
            Option("text", name),
            ".",
        )
    if units == ["%"] and cells.options.percent is None and not cells.context.shown_as_percent:
        bare = numbers.filter(~numbers.str.contains("%") & (plain.cast(pl.Float64) != 0))
        if len(bare):
            raise BocageError(
                f"Column {name!r} mixes percentages with numbers such as {bare[0]!r}. Give ",
                Option("percent", "fraction", is_word=True),
                " if 50% is 0.5, or ",
                Option("percent", "points", is_word=True),
                " if it is 50.",
            )


def _are_meant(cells: DistinctCells, strays: pl.Series) -> bool:
    """Whether the words among numbers are codes (V57, boat C) or levels (3+), rather than slips."""
    words = cells.values.filter(strays)
    if words.str.contains(r"^[A-Z]{1,3}[0-9]{2,}(?:\.[0-9]+)?$").all():
        return True
    if words.str.contains(r"^[-+]?[0-9]+[.,][0-9]+$").any():
        return False
    coded = words.str.contains(r"^[A-Z0-9][A-Z0-9./ -]*$").sum()
    if coded >= _MANY_CODES and 2 * coded > len(words):
        return True
    rows = cells.rows_holding(strays).sum()
    repeated_level = len(strays) - len(words) <= _FEW_NUMBERS and rows >= 3 * len(words)
    return cells.share(strays) > (_STRAY_SHARE / 5 if repeated_level else _STRAY_SHARE) and rows > 2


def _as_codes(cells: DistinctCells, telling: pl.Series) -> Typed:
    typed = _as_levels(cells)
    example = _quoted(cells.values.filter(telling).head(1).to_list())
    typed.remarks.append(f"Read {{}} as text, for codes such as {example} among its numbers (--numbers).")
    return typed


def _refuse_strays(cells: DistinctCells, strays: pl.Series) -> Typed:
    name = cells.context.name
    raise BocageError(
        f"Column {name!r} holds numbers, but also {cells.located(strays)}. Correct these cells, or give ",
        Option("numbers", name),
        " to read them as missing, or ",
        Option("text", name),
        " to read it as categories.",
        *_subheader_advice(cells, strays),
    )


def _subheader_advice(cells: DistinctCells, strays: pl.Series) -> tuple[Part, ...]:
    count = int(cells.rows_holding(strays).arg_true()[-1]) + 1
    if count > _MOST_SUBHEADER_ROWS:
        return ()
    return " If they belong to the header, as units do, give ", Option("subheader_rows", count), "."


def _as_dates(cells: DistinctCells) -> Typed | None:
    if not cells.may_be(_DATE_LIKE):
        return None
    told = cells.options.date_order
    readings = conventions.date_readings(cells.values, told)
    if not _fills(cells, readings.best, "dates", Option("date_order"), ", "):
        return None
    order = readings.favoured
    if order is None and readings.doubtful is not None:
        order = cells.context.habits.get("date_order")
        if order is None:
            raise conventions.ambiguous_date(cells.context.name, readings.doubtful)
    parsed = readings.values[order or "dmy"]
    first_year = None
    if (short := moments.have_short_year(cells.values)).any():
        first_year = cells.options.first_year or moments.likely_first_year(parsed.filter(short))
        parsed = conventions.date_readings(cells.values, order or "dmy", first_year).best
    zoned = moments.have_zone(cells.values)
    if zoned.any():
        parsed = parsed.dt.replace_time_zone("UTC")
    elif (parsed == parsed.dt.truncate("1d")).all():
        parsed = parsed.dt.date()
    typed = cells.typed(parsed)
    if order is not None:
        typed.notation["date_order"] = order
        if told is None:
            first = "day" if order == "dmy" else "month"
            typed.remarks.append(f"Read the dates in {{}} with the {first} first (--date-order).")
    if first_year is not None:
        typed.notation["first_year"] = str(first_year)
        if cells.options.first_year is None:
            years = parsed.filter(short).dt.year().sort()
            typed.remarks.append(
                f"Read the two-digit years in {{}} as {years[0]} to {years[-1]} (--first-year)."
            )
    if zoned.any() and not zoned.all():
        typed.remarks.append("Read the times without a zone in {} as UTC (--text).")
    return typed


def _as_months(cells: DistinctCells) -> Typed | None:
    """All or nothing, as seasons such as 2011-12 and 2012-13 look the same."""
    if not cells.may_be(r"[0-9]{4}") or moments.months(cells.values.head(SCREENED_CELLS)).has_nulls():
        return None
    parsed = moments.months(cells.values)
    if parsed.has_nulls():
        return None
    typed = cells.typed(parsed.dt.date())
    typed.remarks.append("Read the months in {} as their first days (--text).")
    return typed


def _as_clock(cells: DistinctCells) -> Typed | None:
    if not cells.may_be(_CLOCK_LIKE):
        return None
    times, durations = moments.times(cells.values), moments.durations(cells.values)
    parsed = times if times.count() >= durations.count() else durations
    return cells.typed(parsed) if _fills(cells, parsed, "times") else None


def _fills(cells: DistinctCells, parsed: pl.Series, kind: str, *advice: Part) -> bool:
    """Whether every cell was parsed. A few that were not are an error; many make the column text."""
    strays = parsed.is_null()
    if not strays.any():
        return True
    share = cells.share(strays)
    if share >= 0.5 or (share > _STRAY_SHARE and cells.rows_holding(strays).sum() > 2):
        return False
    name = cells.context.name
    raise BocageError(
        f"Column {name!r} holds {kind}, but also {cells.located(strays)}. Correct these cells, or give ",
        *advice,
        Option("missing"),
        " with their text, or ",
        Option("text", name),
        ".",
        *_subheader_advice(cells, strays),
    )


def _as_booleans(cells: DistinctCells) -> Typed | None:
    if len(cells.values) > SCREENED_CELLS:
        return None
    parsed = conventions.booleans(cells.values)
    return None if parsed.has_nulls() else cells.typed(parsed)


def _as_levels(cells: DistinctCells, *, usual_missing: bool = True) -> Typed:
    options = cells.options
    real = [level for level in missing.real_levels(cells.stripped) if level not in options.missing]
    kept = [*real, *options.not_missing]
    absent = missing.among_words(cells.stripped, options.missing, kept)
    if not usual_missing:
        told = cells.stripped.is_in(["", *options.missing])
        kept += cells.stripped.filter(absent & ~told).to_list()
        absent = told
        real = []
    written = cells.written.filter(~absent)
    levels = merged_levels(written, cells.column)
    changed = written != levels
    typed = Typed(spread(cells.column, written, levels) if changed.any() or absent.any() else cells.column)
    typed.spellings = dict(zip(written.filter(changed), levels.filter(changed), strict=True))
    typed.missing = cells.stripped.filter(absent & (cells.stripped != "")).to_list()
    if kept:
        typed.notation["not_missing"] = json.dumps(sorted(set(kept)))
    typed.remarks += [f"Kept {level!r} as a value in {{}} (--missing {level})." for level in real]
    if typed.spellings and levels.n_unique() < len(levels):
        typed.remarks.append("Merged spellings that differ only in case or spaces in {} (--verbatim).")
    if len(levels) <= SCREENED_CELLS and (alike := _nearly_alike(levels.unique(maintain_order=True))):
        typed.remarks.append(f"Kept {_quoted(alike)} apart in {{}}. Correct them if they are the same.")
    return typed


def _nearly_alike(levels: pl.Series) -> list[str]:
    """The first levels that differ only by closing punctuation or typographic forms."""
    keys = loose_keys(levels)
    shared = keys.filter(keys.is_duplicated() & (keys != ""))
    return levels.filter(keys == shared[0]).to_list() if len(shared) else []


def _quoted(cells: list[str]) -> str:
    """For a remark, which is a template."""
    return listed(cells).replace("{", "{{").replace("}", "}}")
