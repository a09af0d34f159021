"""Tables whose truth is known, for the tests of findings and for `benchmarks/findings.py`."""

import numpy as np

from bocage import TreeClassifier, TreeRegressor

TARGETS = ("mean", "median", "count", "logistic", "linear rate", "three classes")
#: Each is monotone, so an additive table has no reversal either.
_CURVES = (np.exp, lambda x: 1.5 * np.tanh(2 * x), lambda x: 1.5 * (x > 0.3), lambda x: x**3 / 3)


def columns(random, n_rows, correlation):
    """Six normal columns, of which every other goes against the rest."""
    shared = random.normal(size=(n_rows, 1)) * np.sqrt(correlation) * [1, -1, 1, -1, 1, -1]
    return shared + random.normal(size=(n_rows, 6)) * np.sqrt(1 - correlation)


def additive_signal(random, x, curved):
    """The last two columns have no effect."""
    parts = [curve(x[:, at]) if curved else x[:, at] for at, curve in enumerate(_CURVES)]
    return random.uniform(0.5, 1.2, 4) * random.choice([-1, 1], 4) @ np.array(parts)


def fitted(random, x, signal, target, roles=None, **parameters):
    """A tree for an outcome that follows `signal` on the scale that `target` names."""
    n_rows, roles = len(x), roles or {}
    bounded = (signal - signal.min()) / np.ptp(signal)
    if target == "mean":
        return TreeRegressor(**parameters).fit(x, signal + random.normal(size=n_rows), **roles)
    if target == "median":
        y = signal + random.standard_t(2, n_rows)
        return TreeRegressor(criterion="absolute_error", **parameters).fit(x, y, **roles)
    if target == "count":
        years = random.uniform(0.2, 2, n_rows)
        y = random.poisson(years * np.exp(4 * bounded - 1) * random.gamma(4, 1 / 4, n_rows))
        return TreeRegressor(**parameters).fit(x, y, exposure=years, **roles)
    if target == "three classes":
        y = np.argmax(np.outer(signal, [-1, 0, 1]) + random.gumbel(size=(n_rows, 3)), axis=1)
    elif target == "logistic":
        y = signal - 1 + random.logistic(size=n_rows) > 0
    else:
        y = random.random(n_rows) < bounded
    return TreeClassifier(**parameters).fit(x, y, **roles)


def on_additive_table(seed, target, n_rows, correlation, curved, **parameters):
    random = np.random.default_rng(seed)
    x = columns(random, n_rows, correlation)
    return fitted(random, x, additive_signal(random, x, curved), target, **parameters)


def on_planted_table(seed, target, n_rows, correlation, kind, **parameters):
    """The first column reverses, or the second acts only where the first is positive."""
    random = np.random.default_rng(seed)
    x = columns(random, n_rows, correlation)
    planted = np.abs(x[:, 0]) < 0.7 if kind == "reversal" else (x[:, 0] > 0) & (x[:, 1] > 0)
    return fitted(random, x, 2.5 * planted + 0.5 * x[:, 2], target, **parameters)
