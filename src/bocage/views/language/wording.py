"""Messages and numbers in the reader's language.

Messages are written in English where they are used, as `words.say("{count} rows", count=...)`. Their
translations are the gettext catalogues in `locale/<lang>/`, one per area.
"""

import gettext
import io
import math
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from bocage.data.encoding import level_text
from bocage.data.schema import Column
from bocage.study.base.result import Style

#: Per language: the decimal mark, the thousands mark, and what comes before a percent sign.
_MARKS = {"en": (".", ",", ""), "fr": (",", "\u202f", "\u202f")}


@cache
def _translations(lang: str) -> gettext.NullTranslations:
    translations = gettext.NullTranslations()
    for source in sorted(Path(__file__).with_name("locale").glob(f"{lang}/*.po")):
        from babel.messages import mofile, pofile

        compiled = io.BytesIO()
        with source.open("rb") as stream:
            mofile.write_mo(compiled, pofile.read_po(stream, lang))
        translations.add_fallback(gettext.GNUTranslations(io.BytesIO(compiled.getvalue())))
    return translations


def printable(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in "\xa0\u202f\u200c\u200d" else repr(char)[1:-1] for char in text
    )


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


class Wording:
    """Writes messages, names and numbers in a result's style."""

    def __init__(self, style: Style | None = None) -> None:
        self.style = style = style or Style()
        self._translations = _translations(style.lang)
        decimal, thousands, self._before_percent = _MARKS[style.lang]
        self.marks = {"decimal": decimal, "thousands": thousands}
        self._marks = str.maketrans({".": decimal, ",": thousands})

    def say(self, message: str, /, **fields: Any) -> str:
        return self._translations.gettext(message).format(**fields)

    def say_count(self, one: str, many: str, count: int, /, **fields: Any) -> str:
        """The form that suits `count`, which is also the field of that name."""
        return self._translations.ngettext(one, many, count).format(count=self.count(count), **fields)

    def name(self, column: str | Column) -> str:
        """What to call a column. A formula is written with its operands' display names, unless it has one."""
        if isinstance(column, Column):
            if column.formula and column.name not in (self.style.names or {}):
                return column.formula.text(self.name, self.exact)
            column = column.name
        return printable((self.style.names or {}).get(column, column))

    def with_unit(self, column: str, quantity: str) -> str:
        unit = (self.style.units or {}).get(column)
        return f"{quantity} {printable(unit)}" if unit else quantity

    def heading(self, column: str, text: str | None = None) -> str:
        """For an axis or a field: the column's name, or `text`, with its unit in brackets."""
        text = self.name(column) if text is None else text
        unit = (self.style.units or {}).get(column)
        return f"{text} ({printable(unit)})" if unit else text

    def rows(self, count: int) -> str:
        return self.say_count("{count} row", "{count} rows", count)

    def share_of(self, some: int, rows: int) -> str:
        return self.say("{some} of {all}", some=self.count(some), all=self.count(rows))

    def leaves(self, count: int) -> str:
        return self.say_count("{count} leaf", "{count} leaves", count)

    def questions(self, count: int) -> str:
        return self.say_count("{count} question", "{count} questions", count)

    def label(self, label: Any) -> str:
        """A class."""
        return self.level(self.style.target, label)

    def level(self, column: str, level: Any) -> str:
        """One of a column's levels or truth values, under its display name if it has one."""
        level = self.style.levels.get(column, {}).get(level_text(level), level)
        if isinstance(level, bool):
            return self.say("true") if level else self.say("false")
        return printable(level) if isinstance(level, str) else self.exact(level)

    def count(self, count: float) -> str:
        return self.fixed(count, 0)

    def fixed(self, number: float, decimals: int = 3) -> str:
        if math.isnan(number):
            return "–"
        if abs(number) >= 1e15 or decimals > 12:
            return f"{number:.4g}".translate(self._marks)
        return f"{number:z,.{decimals}f}".translate(self._marks)

    def exact(self, number: float) -> str:
        """The shortest text that reads back as this number. No thousands mark: it may be a year."""
        return str(number).removesuffix(".0").translate(self._marks)

    def percent(self, share: float, decimals: int = 1) -> str:
        """Never 0% for some, nor 100% for not all."""
        if math.isnan(share):
            return "–"
        step = 10.0**-decimals
        if 0 < share * 100 < step / 2:
            return f"<{self.percent(step / 100, decimals)}"
        if 0 < 100 - share * 100 < step / 2 and share < 1 - 1e-12:
            return f">{self.percent(1 - step / 100, decimals)}"
        return f"{self.fixed(share * 100, decimals)}{self._before_percent}%"

    def either(self, items: Sequence[str]) -> str:
        *some, last = items
        return self.say("{some} or {last}", some=", ".join(some), last=last) if some else last

    def both(self, items: Sequence[str]) -> str:
        *some, last = items
        return self.say("{some} and {last}", some=", ".join(some), last=last) if some else last


def decimals_for(numbers: Iterable[float]) -> int:
    """Enough for four digits of the largest number, and for two of the differences between them."""
    finite = [number for number in numbers if math.isfinite(number)]
    largest = max(map(abs, finite), default=0.0)
    if not largest or all(float(number).is_integer() for number in finite):
        return 0
    spread = min(max(finite) - min(finite), largest)
    for_spread = 1 - math.floor(math.log10(spread)) if spread > 1e-12 * largest else 0
    return max(3 - math.floor(math.log10(largest)), for_spread, 0)
