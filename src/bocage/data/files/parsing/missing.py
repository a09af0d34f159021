"""The spellings of a missing value."""

import math
from collections.abc import Collection

import polars as pl

from bocage.data.files.parsing import numerals

#: Missing in a column of any kind. Case counts, as Na and Nan are an element and a name.
_ANYWHERE = frozenset(
    {"NA", "N/A", "n/a", "N/a", "N.A.", "n.a.", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "NaT"}
    | {"NULL", "null", "Null", "(null)", "\\N", "?", "-", "--", "–", "—", "."}
    | {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#VALEUR!", "#NOM?", "#NOMBRE!"}
    | {"#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#GETTING_DATA"}
)
#: Missing among numbers and dates, in any case. Among words, "None" and "unknown" are answers.
_AMONG_VALUES = sorted(
    {spelling.lower() for spelling in _ANYWHERE}
    | {"none", "nil", "missing", "unknown", "(blank)", "(vide)", "n.a", "n/d", "nd", "n.d.", "s.o.", "s/o"}
    | {"-nan", "..", "...", "…", "---"}
)


def among_values(cells: pl.Series, extra: Collection[str], kept: Collection[str]) -> pl.Series:
    """Which stripped cells are missing, in a column of numbers, dates or booleans."""
    usual = cells.str.to_lowercase().is_in(_AMONG_VALUES) & ~cells.is_in(list(kept))
    return usual | _as_told(cells, extra)


def among_words(cells: pl.Series, extra: Collection[str], kept: Collection[str]) -> pl.Series:
    """Which stripped cells are missing, in a column of text."""
    usual = cells.is_in(["", *_ANYWHERE.difference(kept)])
    return usual | _as_told(cells, extra) if extra else usual


def real_levels(cells: pl.Series) -> list[str]:
    """The usual spellings of missing that the other distinct, stripped cells show to be levels."""
    suspects = set(cells.filter(cells.is_in(["NA", "-"])))
    levels = []
    if "NA" in suspects:
        others = cells.filter(~among_words(cells, (), ()))
        # Namibia among countries, or North America among regions.
        codes = others.str.contains(r"^(?:[A-Z]{2}|EMEA|APAC|LATAM)$").sum()
        if 2 * codes > len(others) and not set(others.head(3)) <= {"OK", "KO", "NO", "SI"}:
            levels.append("NA")
    if "-" in suspects and (cells == "+").any():
        levels.append("-")
    return levels


def without_sentinels(column: pl.Series, extra: Collection[str]) -> pl.Series:
    """A typed column in which NaN, and any number that the user calls missing, is null."""
    # Any NaN makes the sum NaN, and a sum is ten times cheaper to ask for than `is_nan`.
    if column.dtype.is_float() and math.isnan(column.sum()):
        column = column.fill_nan(None)
    if extra and column.dtype.is_numeric():
        column = column.set(are_sentinels(column, extra), None)
    return column


def are_sentinels(numbers: pl.Series, extra: Collection[str]) -> pl.Series:
    """Which numbers, or plain numerals, the user calls missing. Either decimal mark will do for saying so."""
    forms = numerals.plain_forms(pl.Series(list(extra), dtype=pl.String).str.strip_chars())
    sentinels = forms["."].fill_null(forms[","]).cast(pl.Float64, strict=False).drop_nulls()
    return numbers.cast(pl.Float64, strict=False).is_in(sentinels.implode()).fill_null(False)


def _as_told(cells: pl.Series, extra: Collection[str]) -> pl.Series:
    told = cells.is_in(["", *(spelling.strip() for spelling in extra)])
    if not extra:
        return told
    # -999 is also written -999.0, but the code 099 is not 99.
    return told | (are_sentinels(cells, extra) & ~cells.str.contains("^0[0-9]"))
