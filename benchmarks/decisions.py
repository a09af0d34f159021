"""Whether decisions do on fresh rows what they were asked to.

    python benchmarks/decisions.py targets [TABLES]    a recall, a precision and a share, on simulated tables
    python benchmarks/decisions.py costs [SPLITS]      costs, on two-class tables of ../shared/data/quality

`targets` fails if a target is missed on average, or if the figure that was told flatters the model, by more
than 0.01 beyond two standard errors of the simulation. `costs` fails unless a tree that is grown for its
costs is cheaper, over all the tables, than the default tree that is given them afterwards.
"""

import sys
import warnings

import numpy as np
import polars as pl
from quality import FOLDER
from sklearn.base import clone

import bocage

TARGETS = {"recall": 0.9, "precision": 0.6, "share": 0.2}
MODELS = {
    "default tree": bocage.TreeClassifier(n_jobs=1),
    "overgrown tree": bocage.TreeClassifier(ccp_alpha=0.0, min_samples_leaf=10, n_jobs=1),
    "weighted tree": bocage.TreeClassifier(ccp_alpha="cv", class_weight="balanced", n_jobs=1),
    "forest": bocage.ForestClassifier(n_estimators=40, min_samples_leaf=5, n_jobs=1),
    "boosting": bocage.BoostingClassifier(max_iter=60, learning_rate=0.1, max_leaf_nodes=6, n_jobs=1),
}
#: What missing a row of the rarer class costs, where a false alarm costs 1.
MISSES = {"credit": 5, "adult": 8, "bank": 10, "crashes": 25, "lending": 20, "churn": 8, "spam": 0.15}
MISSES |= {"cells": 5, "hmda": 8, "attrition": 6, "oj": 5, "titanic": 5}
N_ROWS, MOST_TRAINING_ROWS, TOLERANCE = 2_000, 2_500, 0.01


def simulated(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 6))
    odds = np.exp(-1.6 + 1.2 * X[:, 0] + 0.7 * X[:, 1] + (X[:, 2] > 0.5) * X[:, 3])
    return X, random.random(n_rows) < odds / (1 + odds)


def trial(model: bocage.TreeClassifier, seed: int, fresh: tuple) -> list[list[float]]:
    """By target: what fresh rows show, then the figure that was told and the ends of its interval."""
    X, y = simulated(N_ROWS, seed)
    model, found = clone(model).fit(X, y), []
    for goal, target in TARGETS.items():
        try:
            decided = model.with_decision(X, y, label=True, **{goal: target})
        except bocage.BocageError:
            found.append([np.nan] * 4)
            continue
        acts, policy = decided.predict(fresh[0]), bocage.describe(decided).policy
        truth = {"recall": acts[fresh[1]], "precision": fresh[1][acts], "share": acts}[goal].mean()
        found.append([truth, *(policy[part][goal] for part in ("own", "low", "high"))])
    return found


def targets(n_tables: int = 40) -> int:
    warnings.simplefilter("ignore", bocage.BocageWarning)
    fresh, failed = simulated(50_000, 2**31), False
    print(f"{'':32}{'fresh':>7}{'5% worst':>9}{'told':>7}{'under':>7}{'over':>7}{'refused':>9}")
    for name, model in MODELS.items():
        trials = np.array([trial(model, seed, fresh) for seed in range(n_tables)])
        for (goal, target), found in zip(TARGETS.items(), trials.swapaxes(0, 1), strict=True):
            truth, told, low, high = found[~np.isnan(found[:, 0])].T
            worse = 1 if goal == "share" else -1
            for gap in (worse * (truth - target), worse * (truth - told)):
                failed |= gap.mean() > TOLERANCE + 2 * gap.std() / len(gap) ** 0.5
            worst = np.quantile(truth, 0.5 + 0.45 * worse)
            print(
                f"{name:17}{goal:10}{target:<5}{truth.mean():7.3f}{worst:9.3f}{told.mean():7.3f}"
                f"{np.mean(truth < low):7.0%}{np.mean(truth > high):7.0%}{n_tables - len(truth):9}"
            )
    return int(failed)


def held_out_costs(table: pl.DataFrame, miss: float, seed: int) -> list[float]:
    """Of the likeliest class, of costs given afterwards and of costs given to the fit; then two sizes."""
    rare, common = table["target"].value_counts().sort("count")["target"]
    table = table.sample(fraction=1, shuffle=True, seed=seed)
    n_train = min(MOST_TRAINING_ROWS, 2 * len(table) // 3)
    train, test, costs = table[:n_train], table[n_train:], {(rare, common): miss}
    usual = bocage.TreeClassifier(n_jobs=1).fit(train, "target")
    grown = bocage.TreeClassifier(costs=costs, n_jobs=1).fit(train, "target")
    is_rare = test["target"].to_numpy() == rare
    acts = [model.predict(test) == rare for model in (usual, usual.with_decision(costs=costs), grown)]
    paid = [float(np.where(one, ~is_rare, miss * is_rare).mean()) for one in acts]
    return [*paid, usual.get_n_leaves(), grown.get_n_leaves()]


def costs(n_splits: int = 4) -> int:
    print(f"{'':12}{'likeliest':>10}{'afterwards':>11}{'grown':>8}   leaves")
    means, seeds = [], range(100, 100 + n_splits)
    for name, miss in MISSES.items():
        table = pl.read_parquet(FOLDER / f"{name}.parquet").drop("fold")
        means.append(np.mean([held_out_costs(table, miss, seed) for seed in seeds], axis=0))
        print("{:12}{:10.3f}{:11.3f}{:8.3f}   {:.1f} and {:.1f}".format(name, *means[-1]), flush=True)
    likeliest, afterwards, grown, before, after = np.exp(np.log(means).mean(axis=0))
    print(
        f"Geometric means: costs afterwards save {1 - afterwards / likeliest:.1%}. Growing for them saves "
        f"{1 - grown / afterwards:.1%} more, with {after / before:.0%} of the leaves."
    )
    return int(grown >= afterwards)


if __name__ == "__main__":
    sys.exit({"targets": targets, "costs": costs}[sys.argv[1]](*map(int, sys.argv[2:])))
