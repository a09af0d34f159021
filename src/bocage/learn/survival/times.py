"""The round times at which a survival tree keeps and reports its curves. None is a row's own."""

import math

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.errors import BocageError, Setting
from bocage.learn.settings import check, is_between
from bocage.task.kaplan_meier import events_of

#: At the usual horizon, at least this share of the rows are still followed.
_FOLLOWED_SHARE = 0.25
_MOST_EVEN_STEPS = 50
#: A step is halved while it holds more than this share of the events, and this many of them.
_CROWDED_SHARE, _CROWDED_EVENTS = 0.04, 10


def _tidy(number: float) -> float:
    return float(f"{number:.12g}")


def _round_numbers(near: float, digits: tuple[int, ...]) -> list[float]:
    power = math.floor(math.log10(near))
    return [float(f"{digit}e{exponent}") for exponent in (power - 1, power, power + 1) for digit in digits]


def horizon_of(data: Dataset, asked: float | None) -> float:
    """The time at which survival is reported."""
    last = float(data.y.max())
    if asked is None:
        latest = float(np.quantile(data.y, 1 - _FOLLOWED_SHARE, method="lower")) or last
        return max(time for time in _round_numbers(latest, (1, 2, 3, 5)) if time <= latest)
    check("horizon", asked, is_between(asked, math.ulp(0), math.inf), "a time above 0, or None")
    if asked > last:
        raise BocageError(
            Setting("horizon"),
            f" is {asked:g}, but no row is followed beyond {last:g}. Give an earlier time.",
        )
    return float(asked)


def time_grid(data: Dataset, horizon: float) -> NDArray[np.float64]:
    """Even steps from zero to past the last time, halved where events crowd, and the horizon."""
    last, is_whole = float(data.y.max()), bool((data.y == np.floor(data.y)).all())
    least = max(last / _MOST_EVEN_STEPS, float(is_whole))
    step = min(one for one in _round_numbers(least, (1, 2, 5)) if one >= least)
    grid = np.array([_tidy(step * at) for at in range(_MOST_EVEN_STEPS + 2)])
    grid = grid[: np.searchsorted(grid, last) + 1]
    # Halving a step would never part tied times. Whole ones are parted by steps of 1.
    failures = np.sort(data.y[events_of(data)]) if is_whole else np.unique(data.y[events_of(data)])
    while True:
        counts = np.diff(np.searchsorted(failures, grid, "right"))
        middles = (grid[:-1] / 2 + grid[1:] / 2)[
            counts > max(_CROWDED_SHARE * len(failures), _CROWDED_EVENTS)
        ]
        finer = np.union1d(grid, np.floor(middles) if is_whole else list(map(_tidy, middles)))
        if len(finer) == len(grid):
            return np.union1d(grid, [horizon])
        grid = finer
