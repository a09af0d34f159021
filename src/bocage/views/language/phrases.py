"""Conditions, cells and scores in the table's own words."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from bocage.data.schema import Column, Kind
from bocage.model.conditions import Condition, Rule
from bocage.model.record import Source
from bocage.views.language.wording import Wording

MOST_LISTED = 5
_MOST_NAMED = 4
_LONGEST_LEVEL = 60
_LAST_EXACT_WHOLE = 2.0**53
_EPOCH = dt.datetime(1970, 1, 1)
_NEEDS_QUOTES = re.compile(
    r"^$|^\s|\s$|,| (or|ou|nor|ni|and|et) |^(not|non|neither|none of|ni) |^(missing|manquant)$"
)


def level_name(column: Column, level: str, words: Wording) -> str:
    """Quoted where it could be taken for a list, or for part of the sentence."""
    text = words.level(column.name, level)
    text = text if len(text) <= _LONGEST_LEVEL else text[: _LONGEST_LEVEL - 1] + "…"
    return f'"{text}"' if _NEEDS_QUOTES.search(text) else text


def cell(column: Column, value: float, words: Wording) -> str:
    """An encoded value as its column would show it."""
    if math.isnan(value):
        return words.say("missing")
    if column.kind.has_levels:
        is_known = 0 <= value < len(column.levels)
        return level_name(column, column.levels[int(value)], words) if is_known else words.say("other")
    if column.kind == Kind.BOOLEAN and value in (0, 1):
        return words.level(column.name, bool(value))
    try:
        if column.kind == Kind.DATE:
            return (_EPOCH + dt.timedelta(days=value)).date().isoformat()
        if column.kind.in_seconds:
            return _clock(column, value, words)
    except (OverflowError, ValueError):
        pass  # Beyond the calendar, the number is all there is.
    return words.with_unit(column.name, words.exact(float(value)))


def _clock(column: Column, seconds: float, words: Wording) -> str:
    if column.kind == Kind.DURATION:
        days, rest = divmod(abs(seconds), 86_400)
        amounts = (days, rest // 3_600, rest // 60 % 60, round(rest % 60, 9))
        units = (words.say("d"), "h", "min", "s")
        parts = [
            f"{words.exact(amount)} {unit}" for amount, unit in zip(amounts, units, strict=True) if amount
        ]
        return ("-" if seconds < 0 else "") + (" ".join(parts) or "0 s")
    moment = _EPOCH + dt.timedelta(seconds=seconds)
    if column.time_zone:
        moment = moment.replace(tzinfo=dt.UTC).astimezone(ZoneInfo(column.time_zone))
    precision = "auto" if seconds % 60 else "minutes"
    if column.kind == Kind.TIME:
        return moment.time().isoformat(precision)
    text = moment.replace(tzinfo=None).isoformat(" ", precision)
    return f"{text} {moment:%Z}" if column.time_zone else text


def phrase(condition: Condition, words: Wording, most_listed: int = MOST_LISTED) -> str:
    """Such as "age ≤ 9.5", "1.07 < distance ≤ 6.55", "job is student or retired" or "age is missing"."""
    name = words.name(condition.column)
    if condition.passes_no_value:
        return words.say("{name} is missing", name=name)
    if not condition.levels and condition.low is None and condition.high is None:
        return words.say("{name} is not missing", name=name)
    or_missing = condition.missing and condition.saw_missing
    if condition.levels is None:
        text = _interval(condition, name, words)
        return words.say("{condition} or missing", condition=text) if or_missing else text
    seen = condition.seen
    if lists_what_passes(condition):
        levels = _levels(condition.column, condition.levels if seen is None else seen, words, most_listed)
        return words.say(
            "{name} is {levels}",
            name=name,
            levels=words.either(levels + ([words.say("missing")] if or_missing else [])),
        )
    levels = _levels(condition.column, condition.levels, words, most_listed)
    text = _none_of(name, levels, len(condition.levels), words)
    return words.say("{condition}, or is missing", condition=text) if or_missing else text


def lists_what_passes(condition: Condition) -> bool:
    """Whether a condition on levels is worded by those that pass, rather than by those that do not."""
    seen = condition.seen
    return not condition.negated or (seen is not None and len(seen) <= len(condition.levels or ()))


def _none_of(name: str, levels: list[str], count: int, words: Wording) -> str:
    """Never "is not a or b", which can be read two ways."""
    if count == 1:
        return words.say("{name} is not {level}", name=name, level=levels[0])
    if count == len(levels) == 2:
        return words.say("{name} is neither {one} nor {other}", name=name, one=levels[0], other=levels[1])
    return words.say("{name} is none of {levels}", name=name, levels=words.either(levels))


def question_phrase(sides: Sequence[Condition], words: Wording, most_listed: int) -> str:
    """A question as its first side; or, if it is about levels, as whichever side is shorter."""
    candidates = sides if sides[0].levels else sides[:1]
    return min((phrase(side, words, most_listed) for side in candidates), key=len)


def rule_phrase(rule: Rule, words: Wording, most_listed: int = MOST_LISTED) -> str:
    return all_of([phrase(condition, words, most_listed) for condition in rule], words)


def all_of(phrases: Sequence[str], words: Wording) -> str:
    return " ".join(clauses(phrases, words))


def clauses(phrases: Sequence[str], words: Wording) -> list[str]:
    """The phrases of a rule, each after the first with its "and", and in brackets if it holds an "or"."""
    if len(phrases) < 2:
        return list(phrases) or [words.say("all rows")]
    alternative = words.either(["", ""])
    joint = words.both(["", ""]).lstrip()
    first, *others = (f"({part})" if alternative in part else part for part in phrases)
    return [first, *(joint + part for part in others)]


def _levels(column: Column, indices: frozenset[int], words: Wording, most: int) -> list[str]:
    """The largest first, where their rows are known."""
    rows = (column.coverage and column.coverage.level_rows) or {}
    ranked = sorted(indices, key=lambda index: (-rows.get(column.levels[index], 0), index))
    names = [cell(column, index, words) for index in ranked[: max(most, MOST_LISTED)]]
    if len(indices) <= most:
        return names
    brief = [*names[: most - 1], words.say_count("{count} other", "{count} others", len(indices) - most + 1)]
    # "a, b or 2 others" is no better than "a, b, c or d".
    if len(names) == len(indices) and len(words.either(names)) <= len(words.either(brief)):
        return names
    return brief


def _interval(condition: Condition, name: str, words: Wording) -> str:
    column, low, high = condition.column, condition.low, condition.high
    stepped = column.kind in (Kind.ORDERED, Kind.DATE, Kind.BOOLEAN)

    def is_step(bound: float) -> bool:
        return stepped or (column.kind == Kind.NUMBER and column.whole and abs(bound) < _LAST_EXACT_WHOLE)

    closed = low is not None and is_step(low)
    low = math.floor(low) + 1.0 if closed and low is not None else low
    high = float(math.floor(high)) if high is not None and is_step(high) else high
    if column.kind == Kind.BOOLEAN:
        return words.say("{name} is {levels}", name=name, levels=words.level(column.name, low is not None))
    if column.kind == Kind.ORDERED:
        first = low or 0
        last = len(column.levels) - 1 if high is None else high
        if first == last:
            return words.say("{name} is {levels}", name=name, levels=cell(column, first, words))
    if high is None:
        return f"{name} {'≥' if closed else '>'} {cell(column, low or 0.0, words)}"
    if low is None:
        return f"{name} ≤ {cell(column, high, words)}"
    if closed and low == high:
        return f"{name} = {cell(column, high, words)}"
    return f"{cell(column, low, words)} {'≤' if closed else '<'} {name} ≤ {cell(column, high, words)}"


def named(columns: Sequence[str | Column], words: Wording) -> str:
    """Such as "age, sex, fare and 2 other columns"."""
    if len(columns) <= _MOST_NAMED:
        return words.both(list(map(words.name, columns)))
    shown = columns[: _MOST_NAMED - 1]
    rest = words.say_count("{count} other column", "{count} other columns", len(columns) - len(shown))
    return words.both([*map(words.name, shown), rest])


def skill_name(loss: str, words: Wording) -> str:
    return {
        "brier": words.say("Brier skill"),
        "squared_error": "R²",
        "absolute_error": words.say("absolute error removed"),
        **dict.fromkeys(("poisson", "gamma", "tweedie"), words.say("deviance explained")),
    }.get(loss.partition(" ")[0], words.say("pinball loss removed"))


def source_name(source: Source, words: Wording) -> str:
    return {
        "training": words.say("training"),
        "cross-validated": words.say("cross-validated"),
        "held-out": words.say("held-out"),
        "supplied": words.say("supplied rows"),
    }[source]
