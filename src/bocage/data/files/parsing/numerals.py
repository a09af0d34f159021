"""Numbers as people write them: 1 234,5  $1,234.50  (12)  −3  45 %."""

import polars as pl

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}(?:\s?(?:CAD?|USD?))?|USD|EUR|GBP|CAD|CHF|JPY|AUD|kr\.?|zł|Kč)"
_UNIT = rf"(?:%|{_CURRENCY})"
_DIGITS = r"[0-9.,](?:[0-9.,'’\s]*[0-9.,])?(?:[eE][-+]?[0-9]+)?"
_DRESSED = rf"^(?:{_CURRENCY}\s*)?\(?[-+−–]?\s*(?:{_CURRENCY}\s*)?{_DIGITS}-?\)?(?:\s*{_UNIT})?\)?$"
_NEGATIVE = r"^[^0-9]*[-−–]|[0-9]-|\(.*\)"
_INFINITY = r"^(?i)[-+]?inf(?:inity)?$"


def _grammar(decimal: str) -> str:
    group = rf"[{other_mark(decimal)}'’\s]"
    # Groups of two before the last are the Indian way: 12,34,567.
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    if decimal == ",":
        whole = whole.rpartition("|")[0]
    return rf"^(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def plain_forms(cells: pl.Series) -> dict[str, pl.Series]:
    """Under each decimal mark, every stripped cell as a program writes it; null where it is no number."""
    cell, digits = pl.col("cell"), pl.col("digits")
    parts = pl.DataFrame({"cell": cells}).with_columns(
        digits=pl.when(cell.str.contains(_DRESSED)).then(
            cell.str.replace("kr.", "", literal=True).str.extract(_DIGITS, 0)
        ),
        sign=pl.when(cell.str.contains(_NEGATIVE)).then(pl.lit("-")).otherwise(pl.lit("")),
    )
    forms = {}
    for decimal in ".,":
        bare = digits.str.replace_all(rf"[{other_mark(decimal)}'’\s]", "").str.replace(",", ".", literal=True)
        forms[decimal] = (
            pl.when(digits.str.contains(_grammar(decimal)))
            .then(pl.col("sign") + bare)
            .when(cell.str.contains(_INFINITY))
            .then(cell)
        )
    return parts.select(**forms).to_dict()


def to_numbers(plain: pl.Series) -> pl.Series:
    """Integers if all are, so that none is rounded; otherwise doubles."""
    integers = plain.cast(pl.Int64, strict=False)
    return integers if integers.count() == plain.count() else plain.cast(pl.Float64, strict=False)


def _scaled(plain: pl.Series, power: int) -> pl.Series:
    """Multiply plain numerals by a power of ten in decimal, so that 1.1% is the double nearest to 0.011."""
    parts = plain.str.to_lowercase().str.split_exact("e", 1).struct.unnest()
    exponent = parts.to_series(1).cast(pl.Int64, strict=False).fill_null(0) + power
    shifted = parts.to_series(0) + "e" + exponent.cast(pl.String)
    return shifted.zip_with(plain.str.contains("[0-9]"), plain)


def in_percent_unit(plain: pl.Series, cells: pl.Series, unit: str, *, formatted: bool) -> pl.Series:
    """As points or fractions. A cell without a % is in that unit, unless Excel has `formatted` a fraction."""
    signed = cells.str.contains("%")
    if unit == "fraction":
        return _scaled(plain, -2).zip_with(signed, plain)
    return plain.zip_with(signed, _scaled(plain, 2)) if formatted else plain


def as_points(fractions: pl.Series) -> pl.Series:
    return _scaled(fractions.cast(pl.String), 2).cast(pl.Float64)


def units(cells: pl.Series) -> list[str]:
    """The distinct currency and percent signs."""
    return cells.str.extract(_UNIT, 0).drop_nulls().unique(maintain_order=True).to_list()


def are_codes(cells: pl.Series) -> pl.Series:
    """Digits that a number would not keep: a leading zero, or more of them than an integer holds."""
    too_long = cells.str.contains(r"^[0-9]{19,}$") & cells.cast(pl.Int64, strict=False).is_null()
    return cells.str.contains(r"^0[0-9]+(?:\.[0-9]+)?$") | too_long
