"""The hazards of some sets of rows, each in a constant ratio to one baseline, as in Cox's model.

Time is on the scale of the overall cumulative hazard, cut into periods of about as many events. Set k has
the hazard r[k] a[b] in period b, which is a Poisson model of a small table. The overall hazard alone would
not do as the baseline: it falls as the frail rows leave, which draws every ratio toward 1.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bocage.task.kaplan_meier import KaplanMeier

_MOST_PERIODS = 64
#: The baseline is drawn toward the overall hazard by this many events in all. That keeps the ratios finite
#: where all of one set fail before any of another.
_PRIOR_EVENTS = 0.1
_MOST_STEPS, _TOLERANCE = 2_000, 1e-7


class ProportionalHazards:
    """Fitted on creation, to rows that hold an event. `group` numbers the set of each row."""

    def __init__(self, table: KaplanMeier, group: NDArray, n_groups: int) -> None:
        self.table, self.group = table, group
        time, event, weight = table.data.y, table.event, table.weight
        firsts = np.unique(np.quantile(time[event], np.arange(_MOST_PERIODS) / _MOST_PERIODS, method="lower"))
        starts = table.exposures(np.nextafter(firsts, -np.inf), np.zeros(len(firsts), bool))
        self.period = np.maximum(np.searchsorted(firsts, time, "right") - 1, 0)
        #: How far each row got into its last period, and the length of each that can be outlived.
        self.rest = np.maximum(table.exposures(time, event) - starts[self.period], 0)
        self.lengths = np.append(np.diff(starts), 0.0)
        self.shape = n_groups, len(firsts)
        self.events, self.time = self._sums(weight * event), self._time_spent(weight)
        self.prior = _PRIOR_EVENTS * weight[event].mean() / len(firsts)
        by_group, by_period = self.events.sum(axis=1), self.events.sum(axis=0)
        self.baseline = np.ones(len(firsts))
        for _ in range(_MOST_STEPS):
            self.ratios = _divided(by_group, self.time @ self.baseline)
            baseline = (by_period + self.prior) / (self.ratios @ self.time + self.prior)
            baseline *= by_group.sum() / (self.time @ baseline).sum()
            if np.abs(baseline / self.baseline - 1).max() < _TOLERANCE:
                break
            self.baseline = baseline
        #: Per row, the events to expect at the baseline. Their weighted sum is that of the events.
        self.exposure = self._run_through(np.broadcast_to(self.baseline, self.shape))

    def _sums(self, amounts: NDArray) -> NDArray:
        cells = self.group.astype(np.intp) * self.shape[1] + self.period
        return np.bincount(cells, amounts, self.shape[0] * self.shape[1]).reshape(self.shape)

    def _time_spent(self, weight: NDArray) -> NDArray:
        ending = self._sums(weight)
        outliving = np.cumsum(ending[:, ::-1], axis=1)[:, ::-1] - ending
        return outliving * self.lengths + self._sums(weight * self.rest)

    def _run_through(self, rates: NDArray) -> NDArray:
        """Per row, the integral over its time of a rate by set and period."""
        cells, whole = (self.group, self.period), rates * self.lengths
        return (np.cumsum(whole, axis=1) - whole)[cells] + rates[cells] * self.rest

    @cached_property
    def _linearised(self) -> tuple[NDArray, NDArray, NDArray]:
        """By set, its events' shares by period; the baseline's covariance; and each cell's variance."""
        hazard = self.ratios[:, None] * self.baseline
        fitted = hazard * self.time
        shares = _divided(fitted, fitted.sum(axis=1, keepdims=True))
        information = np.diag(fitted.sum(axis=0) + self.prior) - fitted.T @ shares
        return shares, np.linalg.inv(information), hazard * self._time_spent(self.table.weight**2)

    def error(self, within: NDArray[np.bool_]) -> float:
        """The standard error of the hazard of some sets together, relative to that of all.

        It is the larger of the model's own and that of the units' pulls, which assumes no model but is too
        small on few events. Both allow for the baseline and the overall hazard being estimates too.
        """
        shares, covariance, variances = self._linearised
        expected, total = self.time * self.baseline, self.events.sum()
        own, own_events = expected[within].sum(axis=0), self.events[within].sum()
        if not own_events > 0:
            return 0.0
        by_period = covariance @ (own / own.sum() - expected.sum(axis=0) / total)
        through_baseline = by_period - (shares @ by_period)[:, None]
        # What an event, and a unit of time, in each cell add to the ratio's logarithm.
        per_event = (within / own_events - 1 / total)[:, None] - through_baseline
        per_time = (within / own.sum() - 1 / total)[:, None] - through_baseline * self.ratios[:, None]
        table = self.table
        pulls = table.event * per_event[self.group, self.period] - self._run_through(per_time * self.baseline)
        pulls *= table.weight
        pulls = pulls if table.data.groups is None else np.bincount(table.data.groups, pulls)
        variance = max(pulls @ pulls, np.sum(np.square(per_event) * variances))
        return float(np.sqrt(variance) * own_events / own.sum())


def _divided(top: NDArray, bottom: NDArray) -> NDArray:
    """Zero for a set that was never at risk."""
    return top / np.where(bottom > 0, bottom, np.inf)
