"""Simulated experiments whose true effects are known. They need only NumPy, so peers can read them too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

TOWNS = np.array(["Arles", "Brest", "Caen", "Dijon", "Lille", "Lyon"])


class Design(NamedTuple):
    """`base` and `effect` take the columns: normal numbers, and last the number of a town."""

    base: Callable
    effect: Callable
    n_rows: int = 4_000
    share_treated: float = 0.5
    n_columns: int = 8
    #: "normal", "heavy" or "skewed"; or "classes", where `base` and `effect` are chances.
    noise: str = "normal"
    #: Rows are treated by groups of this many, which share some of their noise and their first column.
    group_size: int = 1
    weighted: bool = False
    #: The share treated is 20% in three towns and 70% in the others.
    by_town: bool = False
    #: Each number is -1, 0 or 1, so that many rows have the same columns.
    coarse: bool = False


class Trial(NamedTuple):
    x: np.ndarray
    treated: np.ndarray
    y: np.ndarray
    effect: np.ndarray
    roles: dict

    @property
    def columns(self):
        numbers = {f"x{at}": cells for at, cells in enumerate(self.x[:-1])}
        return numbers | {"town": TOWNS[self.x[-1].astype(int)]}


def logistic(values):
    return 1 / (1 + np.exp(-values))


def strong(x):
    return 2 * x[2] + 2 * (x[3] > 0) + x[0] * x[4] + np.sin(2 * x[1]) + (x[-1] < 2)


def mild(x):
    return 0.7 * x[2] + 0.5 * np.abs(x[0])


def chance(x):
    return 0.7 * logistic(x[2] + 0.5 * x[0] - 1)


def rare(x):
    return 0.05 * logistic(x[2] - 0.5)


def friedman(x):
    u = logistic(1.7 * x)
    return 5 * np.sin(np.pi * u[0] * u[1]) + 10 * (u[2] - 0.5) ** 2 + 5 * u[3] + 2.5 * u[4]


def constant(size):
    return lambda x: np.full(x.shape[1], size)


def subgroup(x):
    return 1.0 * ((x[0] > 0) & (x[1] > 0))


VARYING = {
    "subgroup": Design(strong, lambda x: 0.2 + 1.5 * subgroup(x)),
    "step, 20% treated": Design(strong, lambda x: 1.0 * (x[0] > 0.5), share_treated=0.2),
    "slopes": Design(strong, lambda x: 0.5 + 0.6 * x[0] + 0.3 * x[1]),
    "smooth corner": Design(mild, lambda x: 2 * logistic(3 * x[0]) * logistic(3 * x[1] + 1)),
    "towns": Design(mild, lambda x: 0.6 * (x[-1] % 2) + 0.5 * (x[1] > 0)),
    "two classes": Design(chance, lambda x: 0.02 + 0.2 * subgroup(x), 10_000, noise="classes"),
    "weak": Design(mild, lambda x: 0.3 + 0.3 * (x[0] > 0)),
}
#: No choice in the learner was made on these.
UNTUNED = {
    "Friedman": Design(friedman, lambda x: logistic(1.7 * x[0]) + logistic(1.7 * x[5]) + (x[3] > 1), 6_000),
    "three steps, heavy tails": Design(
        strong, lambda x: np.where(x[5] > 0, 1.0 + (x[6] > 0.5), -0.5 * (x[0] > 0)), 3_000, 0.35, 20, "heavy"
    ),
}
CONSTANT = {
    "strong main effects": Design(strong, constant(1.0), 2_000),
    "10% treated, skewed": Design(mild, constant(0.5), 2_000, 0.1, noise="skewed"),
    "rare class": Design(rare, constant(0.01), 4_000, 0.3, noise="classes"),
    "200 rows": Design(strong, constant(1.0), 200),
    "groups": Design(mild, constant(0.5), 2_000, group_size=20),
    "weights": Design(mild, constant(0.5), 2_000, weighted=True),
    "few distinct rows": Design(chance, constant(0.1), 2_000, n_columns=4, noise="classes", coarse=True),
    "strata": Design(strong, constant(0.5), 2_000, by_town=True),
}


def simulate(design, seed, n_rows=None):
    random, n_rows = np.random.default_rng(seed), n_rows or design.n_rows
    group = np.arange(n_rows) // design.group_size
    x = random.normal(size=(design.n_columns, n_rows))
    x = np.sign(x.round()) if design.coarse else x
    x[0], x[-1] = x[0][group], random.integers(len(TOWNS), size=n_rows)
    share = np.where(x[-1] < 3, 0.2, 0.7) if design.by_town else design.share_treated
    treated, effect = random.random(n_rows)[group] < share, design.effect(x)
    mean = design.base(x) + treated * effect
    y = {
        "normal": lambda: mean + random.normal(size=n_rows),
        "heavy": lambda: mean + random.standard_t(3, n_rows),
        "skewed": lambda: mean + random.exponential(size=n_rows),
        "classes": lambda: (random.random(n_rows) < mean).astype(int),
    }[design.noise]()
    roles = {"strata": x[-1]} if design.by_town else {}
    if design.group_size > 1:
        y, roles["groups"] = y + 0.5 * random.normal(size=n_rows)[group], group
    if design.weighted:
        roles["sample_weight"] = random.lognormal(0, 0.7, n_rows)
    return Trial(x, treated, y, effect, roles)
