"""Seeded tables whose truth is known, and how often the intervals of their rules hold it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import bocage

FEATURES = ["a", "b", "c", "d", "e"]
GROUP_SIZE = 12
SIGNALS = {
    "noise": lambda X: 0 * X.a,
    "steps": lambda X: 1.0 * (X.a > 0) + 0.8 * (X.b > 0.5) - 0.7,
    "slopes": lambda X: 0.5 * X.a + 0.3 * X.b,
}


class Design(NamedTuple):
    """How outcomes are drawn about their truth, and what the fit is told."""

    outcome: str
    roles: tuple[str, ...] = ()
    criterion: str | None = None


DESIGNS = {
    "shares": Design("share"),
    "means": Design("mean"),
    "medians": Design("mean", criterion="absolute_error"),
    "weighted shares": Design("share", ("sample_weight",)),
    "weighted means": Design("mean", ("sample_weight",)),
    "grouped shares": Design("share", ("groups",)),
    "grouped means": Design("mean", ("groups",)),
    "Poisson counts": Design("count", ("exposure",)),
    "overdispersed counts": Design("overdispersed", criterion="poisson"),
    "amounts": Design("amount", ("exposure",)),
}


def draw(design, signal, n_rows, seed):
    """A table with its outcome `y`, each row's expected outcome `truth`, and a column for each role."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n_rows, len(FEATURES))), columns=FEATURES)
    group, shared = np.arange(n_rows) // GROUP_SIZE, 0.0
    if "groups" in design.roles:
        # Some columns describe the group, as does a part of the outcome.
        table[["a", "c"]] = table[["a", "c"]].to_numpy()[group]
        shared = random.normal(size=n_rows)[group]
    exposure = random.uniform(0.2, 2, n_rows) if "exposure" in design.roles else 1.0
    roles = {"groups": group, "exposure": exposure, "sample_weight": random.lognormal(0, 0.8, n_rows)}
    effect = SIGNALS[signal](table).to_numpy()
    if design.outcome == "share":
        truth = expit(1.5 * effect + 1.5 * shared - 0.7)
        y = random.random(n_rows) < truth
    elif design.outcome == "mean":
        truth = effect + 0.8 * shared
        y = truth + random.normal(size=n_rows)
    else:
        truth = np.exp(effect)
        mixing = random.gamma(0.5, 2, n_rows) if design.outcome == "overdispersed" else 1.0
        y = random.poisson(truth * exposure * mixing)
        if design.outcome == "amount":
            y, truth = random.gamma(2 * y, 500), truth * 1000
    return table.assign(y=y, truth=truth, **{role: roles[role] for role in design.roles})


def fit(design, table, **settings):
    kind = bocage.TreeClassifier if design.outcome == "share" else bocage.TreeRegressor
    model = kind(n_jobs=1, **settings | ({"criterion": design.criterion} if design.criterion else {}))
    return model.fit(table[[*FEATURES, *design.roles, "y"]], "y", **{role: role for role in design.roles})


def truths(design, model, population):
    """By leaf, the figure of a population. Leaves that hardly any of it reaches are left out."""
    leaves = pd.Series(model.apply(population))
    if design.criterion == "absolute_error":
        figures = population.y.groupby(leaves).median()
    else:
        weight = population.get("exposure", pd.Series(1.0, population.index))
        figures = (population.truth * weight).groupby(leaves).sum() / weight.groupby(leaves).sum()
    return figures[leaves.value_counts().reindex(figures.index) >= 20].to_dict()


def coverage(name, signal, n_tables, n_rows=1000, n_population=20_000, **settings):
    """By source, "training" or "supplied", whether each rule's interval holds the truth."""
    design, held = DESIGNS[name], {"training": [], "supplied": []}
    population = draw(design, signal, n_population, 0)
    for seed in range(1, n_tables + 1):
        model = fit(design, draw(design, signal, n_rows, 2 * seed), **settings)
        truth = truths(design, model, population)
        for leaf in bocage.rules(model, draw(design, signal, n_rows, 2 * seed + 1)).leaves:
            for source, hits in held.items():
                figures = getattr(leaf, source)
                if leaf.node in truth and not np.isnan(figures.low):
                    hits.append(figures.low <= truth[leaf.node] <= figures.high)
    return held


def bin_coverage(name, n_tables, n_rows=1000):
    """The same for the bins of calibration and of a staircase, and for groups, where all share one truth."""
    design, held = DESIGNS[name], {"calibration": [], "groups": [], "map bins": []}
    truth = draw(design, "noise", 200_000, 0).truth.mean()
    model = fit(design, draw(design, "slopes", n_rows, 1), max_depth=3)
    for seed in range(2, n_tables + 2):
        table = draw(design, "noise", n_rows, seed)
        found = bocage.evaluate(model, table, by="c")
        bins = bocage.regions(model, "a", X=table).bins
        bounds = {
            "calibration": zip(found.calibration.actual.low, found.calibration.actual.high, strict=True),
            "groups": [(group.actual.low, group.actual.high) for group in found.by.groups],
            "map bins": zip(bins.low, bins.high, strict=True),
        }
        for kind, pairs in bounds.items():
            held[kind] += [low <= truth <= high for low, high in pairs if not np.isnan(low)]
    return {kind: float(np.mean(hits)) for kind, hits in held.items()}
