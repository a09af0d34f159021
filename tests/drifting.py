"""Tables whose base rate drifts."""

import numpy as np
import pandas as pd


def drifting(n_rows=6_000, seed=0):
    """`a` always ranks the rows. Their rate leaps in the last period."""
    random, period = np.random.default_rng(seed), np.arange(n_rows) * 6 // n_rows
    a = random.integers(0, 2, n_rows)
    level = np.array([0.05, 0.1, 0.05, 0.1, 0.05, 0.4])[period]
    return pd.DataFrame({"a": a, "t": np.arange(n_rows), "y": random.random(n_rows) < level * (0.5 + a)})


def fading(n_rows=12_000, seed=0):
    """`a` always ranks the rows, but later by so much less than at first that a tree's answers lose."""
    random, first = np.random.default_rng(seed), np.arange(n_rows) < n_rows // 6
    a = random.integers(0, 2, n_rows)
    rate = np.where(first, 0.05 + 0.9 * a, 0.03 + 0.05 * a)
    return pd.DataFrame({"a": a, "t": np.arange(n_rows), "y": random.random(n_rows) < rate})
