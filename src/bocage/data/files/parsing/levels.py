"""Spellings of one level: those that differ only in case or in the spaces around them."""

import polars as pl

#: White space, with the invisible characters that come along when text is pasted.
_PADDING = " \0\t\r\n\x0b\x0c\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"


def nameless(column: pl.Series) -> pl.Series:
    """Polars takes a name such as ^a$ for a pattern, even in a method of the column itself."""
    return column.alias("")


def stripped(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(_PADDING)


def level_keys(cells: pl.Series) -> pl.Series:
    """The form that all spellings of a level share."""
    lowered = stripped(cells).str.normalize("NFC").str.to_lowercase()
    return lowered.str.replace_many({"\r\n": "\n", "\xa0": " ", "\u202f": " "})


def loose_keys(cells: pl.Series) -> pl.Series:
    """Also without closing punctuation and typographic forms: too loose to merge by, but worth a note."""
    return level_keys(cells).str.normalize("NFKC").str.strip_chars_end(".,;:")


def merged_levels(spellings: pl.Series, column: pl.Series) -> pl.Series:
    """The level of each distinct spelling: its commonest form in the column, stripped."""
    keys = level_keys(spellings)
    if keys.n_unique() == len(keys):
        return stripped(spellings)
    counts = column.alias("spelling").value_counts(name="rows")
    table = pl.DataFrame({"spelling": spellings, "form": stripped(spellings), "key": keys})
    table = table.join(counts, on="spelling", how="left", maintain_order="left")
    table = table.with_columns(pl.col("rows").sum().over("form"))
    commonest = pl.col("form").sort_by("rows", "form", descending=[True, False]).first()
    return table.select(commonest.over("key")).to_series()
