"""Made-up times to an event, and slow, obvious versions of the statistics of such times."""

import numpy as np
import pandas as pd


def patients(n_rows=400, seed=0, ratios=(1, 2.5, 6), whole=True):
    """The hazard steps up at an age of 60, and again at stage 3. Whole days give many ties."""
    random = np.random.default_rng(seed)
    age, stage = random.uniform(30, 90, n_rows), random.integers(1, 5, n_rows)
    hazard = np.take(ratios, (age > 60) * (1 + (stage > 2))) / 100
    fails, leaves = random.exponential(1 / hazard), random.uniform(0, 150, n_rows)
    if whole:
        fails, leaves = np.ceil(fails), np.ceil(leaves)
    columns = {"age": age, "stage": stage, "ward": random.choice(list("abc"), n_rows)}
    return pd.DataFrame(columns | {"days": np.minimum(fails, leaves), "died": fails <= leaves})


def kaplan_meier(days, died, times, weight=None):
    days, died = np.asarray(days), np.asarray(died)
    weight = np.ones(len(days)) if weight is None else np.asarray(weight)
    steps = {
        day: 1 - weight[died & (days == day)].sum() / weight[days >= day].sum() for day in set(days[died])
    }
    return np.array([np.prod([step for day, step in steps.items() if day <= time]) for time in times])


def harrell(days, died, risk, weight=None):
    days, died, risk = (np.asarray(one)[:, None] for one in (days, died, risk))
    pairs = died & ((days < days.T) | ((days == days.T) & ~died.T))
    pairs = pairs * (1 if weight is None else np.outer(weight, weight))
    return (pairs * ((risk > risk.T) + (risk == risk.T) / 2)).sum() / pairs.sum()


def integrated_brier(days, died, curves, times):
    """Graf's, with `curves` by row and time."""
    days, died = np.asarray(days), np.asarray(died)
    # Censorings come after the events of their own day.
    followed = kaplan_meier(days + 0.25 * ~died, ~died, [*(times + 0.5), *(days - 0.5)])
    at_times, at_failure = followed[: len(times)], followed[len(times) :, None]
    is_alive = days[:, None] > times
    losses = np.where(is_alive, (1 - curves) ** 2 / at_times, died[:, None] * curves**2 / at_failure)
    return np.trapezoid(losses.mean(axis=0), times) / times[-1]
