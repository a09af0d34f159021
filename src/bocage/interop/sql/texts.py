"""Questions on a column of text, which an engine may have loaded as booleans, numbers or dates."""

import math
import re
import string
from collections.abc import Callable, Iterator, Sequence

from bocage.data import encoding
from bocage.data.schema import Column
from bocage.interop.levels import is_distinctive, usual_forms
from bocage.interop.sql.dialects import Dialect

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_LIKE_A_MOMENT = re.compile(r"\s*\d+([-/. ]\w+[-/. ]\d|:\d)")
#: The dates and times that come back as the same text.
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d|(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d*")
_LARGEST_EXACT = 2**53


def among(cell: str, literals: Sequence[str], negated: bool = False) -> str:
    literals = list(dict.fromkeys(literals))
    if len(literals) == 1:
        return f"{cell} {'<>' if negated else '='} {literals[0]}"
    return f"{cell} {'NOT IN' if negated else 'IN'} ({', '.join(literals)})"


def _truth(text: str) -> str | None:
    """The text of the boolean that a level becomes."""
    truth = encoding.truth_meant(text)
    return None if truth is None else str(truth).lower()


def _number(text: str) -> float | None:
    number = encoding.number_meant(text)
    return number if number is not None and math.isfinite(number) else None


def _exact_number(text: str) -> float | None:
    number = _number(text)
    return number if number is not None and abs(number) < _LARGEST_EXACT else None


class TextColumn:
    """Writes the tests of one column's levels. `cell` is the column in SQL, and `literal` writes a double."""

    def __init__(self, dialect: Dialect, column: Column, cell: str, literal: Callable[[float], str]) -> None:
        self._dialect, self._column, self._cell, self._literal = dialect, column, cell, literal

    def is_among(self, texts: Sequence[str], negated: bool) -> str:
        """The test that a cell is one of these spellings or, if `negated`, none of them."""
        as_text = [among(cell, literals, negated) for cell, literals in self._as_text(texts) if literals]
        test = f"({(' AND ' if negated else ' OR ').join(as_text)})" if as_text[1:] else as_text[0]
        typed = [
            f"WHEN {has_type.format(self._cell)} THEN {among(cell, literals, negated)}"
            for has_type, cell, literals in self._as_typed(texts)
            if literals
        ]
        return f"CASE {' '.join(typed)} ELSE {test} END" if typed else test

    def _as_text(self, texts: Sequence[str]) -> list[tuple[str, list[str]]]:
        dialect, column = self._dialect, self._column
        exact, folded = [], []
        for text in texts:
            if not is_distinctive(column, text):
                exact.append(text)
                continue
            for form in usual_forms(column, text):
                form = form.strip(" ")
                folded.append(form.lower() if dialect.folds_accents else form.translate(_ASCII_LOWER))
            if text.lower() != "".join(letter.lower()[0] for letter in text):
                exact.append(text)  # Engines differ on a dotted I and a final sigma.
        if dialect.typing is None:
            # Without a test of the type, a boolean is known by its text.
            folded += [truth for truth in map(_truth, texts) if truth and truth not in column.key_index]
        return [
            (cell.format(self._cell), [dialect.text(text + dialect.text_end) for text in listed])
            for cell, listed in ((dialect.as_folded, folded), (dialect.as_text, exact))
        ]

    def _as_typed(self, texts: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
        """For each type, its test, the cell, and what the spellings have become."""
        dialect, typing = self._dialect, self._dialect.typing
        if typing is None:
            return
        # Through text, since a cast must be valid whichever type the column has.
        text = f"CAST({self._cell} AS TEXT)"
        if typing.boolean:
            yield typing.boolean, text, [dialect.text(truth) for truth in map(_truth, texts) if truth]
        numbers = [number for number in map(_number, texts) if number is not None]
        if all(abs(number) < _LARGEST_EXACT for number in numbers):
            yield typing.number, dialect.as_double.format(text), list(map(self._literal, numbers))

    def lossy_types(self) -> Iterator[str]:
        """Tests for the types that would no longer tell the column's levels apart."""
        typing, index = self._dialect.typing, self._column.level_index
        if typing is None:
            return

        def merges(meaning: Callable[[str], object]) -> bool:
            pairs = {(meaning(text), level) for text, level in index.items() if meaning(text) is not None}
            return len(dict(pairs)) < len(pairs)

        if typing.boolean and merges(_truth):
            yield typing.boolean
        long_codes = [text for text in index if _number(text) != _exact_number(text)]
        # Long codes compare as text, which an integer keeps only if it is written plainly.
        plain = all(_PLAIN_INTEGER.fullmatch(text) for text in index if _number(text) is not None)
        if merges(_exact_number) or (long_codes and not plain):
            yield typing.number
        elif long_codes:
            yield typing.inexact
        moments = filter(_LIKE_A_MOMENT.match, index)
        if typing.temporal and not all(map(_ISO_MOMENT.fullmatch, moments)):
            yield typing.temporal
