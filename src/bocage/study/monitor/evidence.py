"""Whether a difference between training and new rows is beyond chance, and whether it is large.

Evidence is given in standard errors. Counts may be fractions: they are of independent units, not of rows.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtri, ndtri, xlogy

from bocage.task.intervals import Interval, Z
from bocage.task.moments import Moments

#: An empty cell counts for this many rows in an index, which would otherwise be infinite.
_EMPTY = 0.5
#: Cells in which fewer rows are expected are pooled, for Pearson's test to hold.
_FEWEST_EXPECTED = 5


def needed_errors(chance: float, n_tests: int) -> float:
    """What any of so many two-sided tests reaches with at most this chance, after Bonferroni."""
    return float(-ndtri(chance / (2 * max(n_tests, 1))))


def filled_shares(counts: NDArray) -> NDArray[np.float64]:
    filled = np.where(counts > 0, counts, _EMPTY)
    return filled / filled.sum()


def psi_terms(then: NDArray, now: NDArray) -> NDArray[np.float64]:
    """Each cell's part of the population stability index. NaN if either side has no row."""
    if not (then.any() and now.any()):
        return np.full(len(then), np.nan)
    terms, either = np.zeros(len(then)), (then > 0) | (now > 0)
    before, after = filled_shares(then[either]), filled_shares(now[either])
    terms[either] = (after - before) * np.log(after / before)
    return terms


def share_errors(then: ArrayLike, n_then: ArrayLike, now: ArrayLike, n_now: ArrayLike) -> NDArray[np.float64]:
    """How far a share has risen: the signed root of the likelihood ratio, with Yates's correction."""
    then, n_then, now, n_now = (np.asarray(count, np.float64) for count in (then, n_then, now, n_now))
    with np.errstate(invalid="ignore", divide="ignore"):
        pooled = (then + now) / (n_then + n_now)
        excess = now - pooled * n_now
        excess = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
        expected = np.array([pooled * n_now, (1 - pooled) * n_now, pooled * n_then, (1 - pooled) * n_then])
        seen = expected + np.array([excess, -excess, -excess, excess])
        ratio = 2 * (xlogy(seen, seen) - xlogy(seen, expected)).sum(axis=0)
        return np.sign(excess) * np.sqrt(np.maximum(ratio, 0))


class Allowance(NamedTuple):
    """An index that needs no change to explain it. It adds to a distance as roots of indices do."""

    psi: float = 0.0

    def raised(self, least_psi: float) -> float:
        return (math.sqrt(least_psi) + math.sqrt(self.psi)) ** 2

    def errors(self, n_then: float, n_now: float) -> float:
        return math.sqrt(self.psi / (1 / n_then + 1 / n_now))


def has_shifted(then: NDArray, now: NDArray, chance: float, least_psi: float, allowance: Allowance) -> bool:
    """Whether two sets of counts differ beyond chance, by an index of `least_psi` more than chance gives."""
    n_then, n_now = float(then.sum()), float(now.sum())
    if not (n_then > 0 and n_now > 0):
        return False
    expected = (then + now) * min(n_then, n_now) / (n_then + n_now)
    then, now = _pooled(expected, then, now)
    if (freedom := len(then) - 1) < 1:
        return False
    noise = 1 / n_then + 1 / n_now
    pearson = (np.square(now / n_now - then / n_then) * (n_then + n_now) / (then + now)).sum() / noise
    is_clear = math.sqrt(pearson) > math.sqrt(chdtri(freedom, chance)) + allowance.errors(n_then, n_now)
    return bool(is_clear and psi_terms(then, now).sum() - freedom * noise >= allowance.raised(least_psi))


def _pooled(expected: NDArray, *sides: NDArray) -> list[NDArray]:
    """Neighbours are joined, as they tend to move together."""
    pools, pool, filled = np.zeros(len(expected), np.intp), 0, 0.0
    for at, count in enumerate(expected.tolist()):
        pools[at], filled = pool, filled + count
        if filled >= _FEWEST_EXPECTED:
            pool, filled = pool + 1, 0.0
    return [np.bincount(np.minimum(pools, max(pool - 1, 0)), counts) for counts in sides]


class Outcomes(NamedTuple):
    """What one table showed in all its rows and then in each segment, with a column per output."""

    moments: Moments
    intervals: Interval
    #: How many times the variance of a figure is that which its interval allows for.
    inflation: float = 1.0

    @property
    def spread(self) -> NDArray[np.float64]:
        """The standard deviation of one unit's outcome."""
        return self.moments.error * np.sqrt(self.moments.n_units)[:, None]

    def margin(self, upward: NDArray[np.bool_], other: "Outcomes") -> NDArray[np.float64]:
        """The reach toward the other side, whose spread sets a floor: few rows may agree by chance."""
        value, low, high = self.intervals
        floor = Z * np.nan_to_num(other.spread) / np.sqrt(self.moments.n_units)[:, None]
        return np.maximum(np.where(upward, high - value, value - low), floor) * math.sqrt(self.inflation)


def outcome_errors(then: Outcomes, now: Outcomes) -> NDArray[np.float64]:
    """How far apart the two sides are, from the arms of their intervals, as in Newcombe's method."""
    gap = now.intervals.value - then.intervals.value
    with np.errstate(invalid="ignore", divide="ignore"):
        return Z * np.abs(gap) / np.hypot(then.margin(gap > 0, now), now.margin(gap < 0, then))
