"""Kaplan and Meier's curve of some right-censored rows, with its 95% band.

At a tie, events come before censorings: a row that is censored at a time was at risk at that time.
"""

from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from bocage.data.dataset import Dataset
from bocage.task.intervals import Interval, Z, share_interval


def events_of(data: Dataset) -> NDArray[np.bool_]:
    assert data.event is not None
    return data.event


class KaplanMeier:
    """Arrays have an entry for zero, and for each distinct time of the rows. There is at least one row."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.event = data, events_of(data)
        self.weight = data.weights / data.weights.max()
        self.times, places = np.unique(np.append(data.y, 0.0), return_inverse=True)
        self._place = places[:-1]
        self.failed = np.bincount(self._place, self.weight * self.event)
        self.censored = np.bincount(self._place, self.weight * ~self.event)
        self.at_risk = np.cumsum((self.failed + self.censored)[::-1])[::-1]
        #: The weight that outlives each time's events.
        self.spared = np.append(self.at_risk[1:], 0.0) + self.censored
        self.survival = np.cumprod(self.spared / self.at_risk)

    def at(self, values: NDArray, times: ArrayLike, start: float = 1.0) -> NDArray[np.float64]:
        """Read a step function, which is `start` before zero."""
        return np.append(start, values)[np.searchsorted(self.times, times, "right")]

    def follows_to(self, time: float) -> bool:
        """Whether the curve is known that far: some row was followed so long, or all had the event."""
        return bool(time <= self.times[-1] or self.survival[-1] == 0)

    @property
    def uncensored(self) -> NDArray[np.float64]:
        """The same curve for censoring: the chance of still being followed."""
        return np.cumprod(1 - self.censored / np.where(self.spared > 0, self.spared, 1.0), dtype=np.float64)

    def exposures(self, times: NDArray, event: NDArray) -> NDArray[np.float64]:
        """The hazard that any rows have run through: a scale of time on which this curve's hazard is 1.

        A row runs through only part of its event's step, as much as on average if the hazard were constant
        within it. As with Efron's method, ties then draw no hazard ratio toward 1.
        """
        steps = np.log(self.at_risk / np.where(self.spared > 0, self.spared, self.at_risk))
        mean_part = 1 - steps * self.spared / np.where(self.failed > 0, self.failed, 1.0)
        correction = np.where(self.failed > 0, mean_part - steps, 0.0)
        place = np.minimum(np.searchsorted(self.times, times), len(self.times) - 1)
        is_tied = event & (self.times[place] == times)
        return self.at(np.cumsum(steps), times, 0.0) + is_tied * correction[place]

    @cached_property
    def _effective_rows(self) -> NDArray[np.float64]:
        """As many equal, uncensored rows as would know the curve as well. For such rows it is Greenwood's.

        A unit pulls the cumulative hazard by A - C R: A is the pull of its rows that have ended, R the weight
        of its others, and C the pull of one unit of weight that is still at risk. The sums over units of A²,
        A R and R² change only when a row ends, so one pass gives the variance at every time.
        """
        per_event = 1 / np.where(self.spared > 0, self.spared, np.inf)
        common = np.cumsum(per_event * self.failed / self.at_risk)
        pull = self.weight * (self.event * per_event[self._place] - common[self._place])
        units = np.arange(len(pull)) if self.data.groups is None else self.data.groups
        order = np.lexsort((self._place, units))
        place, pull, weight = self._place[order], pull[order], self.weight[order]
        is_first = np.diff(units[order], prepend=-1) != 0
        unit = np.cumsum(is_first) - 1

        def within_unit(amounts: NDArray) -> NDArray:
            totals = np.cumsum(amounts)
            return totals - (totals - amounts)[is_first][unit]

        whole = np.bincount(unit, weight)
        ended, left = within_unit(pull), whole[unit] - within_unit(weight)
        before = ended - pull, left + weight
        changes = ended**2 - before[0] ** 2, ended * left - before[0] * before[1], left**2 - before[1] ** 2
        pulls, mixed, weights = (np.cumsum(np.bincount(place, change)) for change in changes)
        weights += whole @ whole
        variance = pulls - 2 * common * mixed + common**2 * weights
        n_units = whole.sum() ** 2 / (whole @ whole)
        # Without a spread to measure, count the units: those at risk stand for the share that is left.
        still = self.at_risk**2 / np.maximum(np.append(whole @ whole, weights[:-1]), 1e-300)
        counted = np.clip(still / np.maximum(np.append(1.0, self.survival[:-1]), 1e-300), 1, n_units)
        is_measured = (variance > 1e-12 / len(pull)) & (self.survival > 0) & (self.survival < 1)
        rows = (1 - self.survival) / np.where(is_measured, self.survival * variance, 1.0)
        if self.data.groups is not None or self.data.weight is not None:
            freedom = max(n_units - 1, 1)
            rows *= freedom / n_units * (Z / scipy.special.stdtrit(freedom, 0.975)) ** 2
        return np.where(is_measured, rows, counted)

    def band(self, least_factor: float = 1.0, most_factor: float = 1.0) -> Interval:
        """Wilson's interval at each time, after Rothman (1978), for a hazard that is within these factors."""
        value, low, high = share_interval(self.survival, self._effective_rows)
        return Interval(value, low**most_factor, high**least_factor)

    def median_of(self, curve: NDArray) -> float:
        """The first time at which a curve is at or below one half. NaN if it never is."""
        reached = np.flatnonzero(curve <= 0.5 + 1e-12)
        return float(self.times[reached[0]]) if len(reached) else np.nan
