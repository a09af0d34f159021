"""Harrell's concordance and Graf's integrated Brier score, each with a 95% interval."""

import numpy as np
from numpy.typing import NDArray

from bocage.task.kaplan_meier import KaplanMeier, events_of
from bocage.task.scorer import Estimate, Scorer


def concordance(scorer: Scorer, risk: NDArray, fold: NDArray | None = None) -> Estimate:
    """Of the pairs in which one row is known to fail first, the share in which it has the higher risk.

    Equal risks count for half. Rows are paired within a `fold`, since each has a model of its own.
    """
    data, weight = scorer.data, scorer.weight
    event = events_of(data)
    # A censoring comes after the events of its own time, and two events at one time make no pair.
    moment = 2 * np.unique(data.y, return_inverse=True)[1] + ~event
    rank = np.unique(risk, return_inverse=True)[1]
    fold = np.zeros(len(risk), np.intp) if fold is None else fold
    as_first = event * _pairs(moment, rank, fold, weight)
    as_second = _pairs(moment.max() - moment, rank.max() - rank, fold, weight * event)
    right, pairs = weight * (as_first + as_second)
    if not pairs.sum() > 0:
        return Estimate()
    value = float(right.sum() / pairs.sum())
    # Each pair has been counted for both of its rows.
    found = scorer.student(value, 2 * (right - value * pairs) / pairs.sum())
    return Estimate(value, *np.clip([found.low, found.high], 0, 1).tolist())


def _pairs(moment: NDArray, rank: NDArray, fold: NDArray, weight: NDArray) -> NDArray[np.float64]:
    """Per row, the weight of its fold's later rows: those of lower rank and half of its equals; and all.

    A lower rank first differs from the row's own at a bit that the row has set, so each bit takes one sort.
    """
    span, n_bits = int(moment.max()) + 1, int(rank.max()).bit_length()
    cell = fold.astype(np.int64) << n_bits | rank

    def later(shift: int, flipped: int) -> NDArray:
        own = cell >> shift
        order = np.argsort(own * span + moment)
        keys, totals = (own * span + moment)[order], np.append(0.0, np.cumsum(weight[order]))
        start, found = (own[order] ^ flipped) * span, np.empty(len(order))
        first, stop = (np.searchsorted(keys, start + end, "right") for end in (moment[order], span - 1))
        found[order] = totals[stop] - totals[first]
        return found

    lower = sum((rank >> bit & 1) * later(bit, 1) for bit in range(n_bits))
    return np.array([lower + later(0, 0) / 2, later(n_bits, 0)])


def brier_losses(table: KaplanMeier, times: NDArray, curves: NDArray, curve_of: NDArray) -> NDArray:
    """Per row of the table, the squared error of its curve, averaged over `times` by the trapezoid rule.

    Rows whose fate is known at a time also stand for those that were censored by then.
    """
    ended, followed = table.data.y, table.uncensored
    widths = np.convolve(np.diff(times), [0.5, 0.5]) / np.ptp(times) if len(times) > 1 else np.ones(1)
    # A row that failed had only to escape the censorings before its own time.
    at_failure = table.event / table.at(followed, np.nextafter(ended, -np.inf))
    alive = np.cumsum(np.square(1 - curves) * widths / table.at(followed, times), axis=1)
    failed = np.cumsum((np.square(curves) * widths)[:, ::-1], axis=1)[:, ::-1]
    n_outlived = np.searchsorted(times, ended)
    while_alive = np.pad(alive, ((0, 0), (1, 0)))[curve_of, n_outlived]
    return while_alive + at_failure * np.pad(failed, ((0, 0), (0, 1)))[curve_of, n_outlived]
