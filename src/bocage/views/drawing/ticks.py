"""The ticks of a map's axis, and whether two axes measure the same thing."""

import datetime as dt
import math

import numpy as np

from bocage.data.schema import Column, Kind
from bocage.data.values import SECONDS_PER_DAY
from bocage.study.regions.axis import Axis
from bocage.views.language.phrases import cell
from bocage.views.language.wording import Wording

_CLOCK_STEPS = (1, 5, 15, 30, 60, 300, 900, 1_800, 3_600, 7_200, 10_800, 21_600, 43_200)
_EPOCH = dt.date(1970, 1, 1)
#: Days from the epoch that a calendar can name.
_CALENDAR = (-719_000, 2_932_000)


def ticks(axis: Axis, words: Wording, count: int = 7) -> list[tuple[float, str]]:
    """Each tick's place and text."""
    column = axis.column
    if axis.banded:
        names = [cell(column, value, words) for value in axis.cells.tolist()]
        for band, levels in axis.pools.items():
            names[band] = words.say_count("{count} other", "{count} others", len(levels))
        return [(float(at), name) for at, name in enumerate(names)]
    marks = value_ticks(column, *axis.limits, words, count)
    if not axis.has_missing:
        return marks
    clear = axis.limits[1] - (axis.edges[-1] - axis.limits[1]) / 2
    return [*(mark for mark in marks if mark[0] < clear), (float(axis.middles[-1]), words.say("missing"))]


def value_ticks(
    column: Column, low: float, high: float, words: Wording, count: int
) -> list[tuple[float, str]]:
    if column.kind == Kind.DATE or column.kind.in_seconds:
        return _time_ticks(column, low, high, words, max(count // 2, 2))
    return number_ticks(low, high, words, count)


def number_ticks(
    low: float, high: float, words: Wording, count: int, percent: bool = False
) -> list[tuple[float, str]]:
    step = round_step((high - low) / count)
    decimals = max(-math.floor(math.log10(step * (100 if percent else 1)) + 1e-9), 0)

    def text(value: float) -> str:
        if percent:
            return words.percent(value, decimals)
        if not decimals and max(-low, high) < 1e4:
            return words.exact(round(value))  # No thousands mark: these may be years.
        return words.fixed(value, decimals)

    return [(value, text(value)) for value in _multiples(step, low, high)]


def round_step(rough: float) -> float:
    """The next of 1, 2, 5, 10, 20..."""
    power = 10.0 ** math.floor(math.log10(rough))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * (1 - 1e-9))


def _multiples(step: float, low: float, high: float) -> list[float]:
    return [at * step for at in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def _time_ticks(
    column: Column, low: float, high: float, words: Wording, count: int
) -> list[tuple[float, str]]:
    day = 1 if column.kind == Kind.DATE else SECONDS_PER_DAY
    rough = (high - low) / count
    dated = column.kind in (Kind.DATE, Kind.DATETIME) and _CALENDAR[0] < low / day < high / day < _CALENDAR[1]
    if dated and rough > 20 * day:
        whole_years = 12 * max(int(round_step(rough / day / 365)), 1)
        months = next((n for n in (1, 2, 3, 6) if n * 30.5 * day >= rough), whole_years)
        first, last = (_EPOCH + dt.timedelta(days=end / day) for end in (low, high))
        starts = _multiples(months, 12 * first.year + first.month, 12 * last.year + last.month - 1)
        dates = [dt.date(int(month // 12), int(month % 12) + 1, 1) for month in starts]
        return [((date - _EPOCH).days * day, date.isoformat()[: 7 if months < 12 else 4]) for date in dates]
    clock = () if column.kind == Kind.DATE else _CLOCK_STEPS
    whole_days = day * max(round_step(rough / day), 1)
    step = next((n for n in clock if n >= rough), whole_days)
    return [(value, cell(column, value, words)) for value in _multiples(step, low, high)]


def is_to_scale(x: Axis, y: Axis | None, curved: bool) -> bool:
    """Axes from which a column is derived, and whose ranges are alike, are coordinates."""
    if y is None or not curved or x.banded or y.banded:
        return False
    return bool(0.25 < np.ptp(x.edges) / np.ptp(y.edges) < 4)
