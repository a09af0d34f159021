"""A threshold as the page writes it in a box, and as it is read back."""

import datetime as dt
import math
import re
from zoneinfo import ZoneInfo

from babel.numbers import parse_decimal

from bocage.apps.explorer.state import Refusal
from bocage.data.schema import Column, Kind
from bocage.views.language.phrases import cell
from bocage.views.language.wording import Wording

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
#: Where the comma is the decimal mark, "1.500" could be 1.5 or 1500.
_GROUPED_BY_POINTS = re.compile(r"[-+−]?[1-9]\d{0,2}\.\d{3}")


def write_threshold(column: Column, threshold: float, words: Wording) -> str:
    """As the tree's branch reads: the last step on the left, where the column's values are steps."""
    if column.kind in (Kind.ORDERED, Kind.DATE) or (column.kind == Kind.NUMBER and column.whole):
        threshold = float(math.floor(threshold))
    if column.kind in (Kind.NUMBER, Kind.DURATION):
        return words.exact(threshold)
    if column.kind == Kind.ORDERED:
        return column.levels[int(threshold)]
    text = cell(column, threshold, words)
    return text.rpartition(" ")[0] if column.time_zone else text


def read_threshold(column: Column, text: str, words: Wording) -> float:
    try:
        if math.isfinite(value := _encoded(column, text.strip(), words)):
            return value
    except (ValueError, KeyError):
        pass
    expected = {
        Kind.DATE: words.say("a date such as {example}", example="2024-03-31"),
        Kind.DATETIME: words.say("a date such as {example}", example="2024-03-31 18:30"),
        Kind.TIME: words.say("a time such as {example}", example="18:30"),
        Kind.ORDERED: words.say("one of the column's levels"),
    }.get(column.kind, words.say("a number such as {example}", example=words.exact(12.5)))
    raise Refusal(words.say("“{text}” cannot be read. Type {expected}.", text=text, expected=expected))


def _encoded(column: Column, text: str, words: Wording) -> float:
    if column.kind == Kind.ORDERED:
        return column.level_index[text] + 0.5
    if column.kind == Kind.DATE:
        return (dt.date.fromisoformat(text) - _EPOCH.date()).days
    if column.kind == Kind.DATETIME:
        moment = dt.datetime.fromisoformat(text)
        zone = moment.tzinfo or (ZoneInfo(column.time_zone) if column.time_zone else dt.UTC)
        return moment.replace(tzinfo=zone).timestamp()
    if column.kind == Kind.TIME:
        return dt.datetime.combine(_EPOCH, dt.time.fromisoformat(text), dt.UTC).timestamp()
    if words.marks["decimal"] != "." and _GROUPED_BY_POINTS.fullmatch(text):
        return math.nan
    # Strictly, so that an English "1,5" is refused rather than taken for 15.
    return float(parse_decimal("".join(text.split()).replace("−", "-"), words.style.lang, strict=True))
